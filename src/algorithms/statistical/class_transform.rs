//! `class_transform`: coordinates in which each class is tight (Sebestyen, 1962), and far from the others (Fisher, 1936).

use ndarray::{Array1, Array2, Axis, aview1, s};
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::class_moments::{ClassMoments, Covariance, diagonal};
use crate::error::{Code, Error, Result};
use crate::learn::{
    Answers, Data, FitCtx, Footprint, Inputs, Learner, Model, Names, Projection, Shape,
};
use crate::math::linalg::{eigen, product, whitening};

/// An input varies within classes by at least this share of its whole variance, so that no weight is infinite.
const FLOOR: f64 = 1e-9;

/// A transform that learns from classes: feature weights that tighten them, or Fisher's discriminants.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Params {
    /// `weights` scales each input, for the least mean square distance within classes. `fisher` also rotates,
    /// to keep classes apart. Default: `fisher`, unless `constraint` is given.
    method: Option<Method>,
    /// For `weights`: whether their `sum` or their `product` is 1. Default: `product`.
    constraint: Option<Constraint>,
    /// For `fisher`: the number of components. Default: all, which is one less than there are classes.
    #[schemars(range(min = 1))]
    components: Option<usize>,
    /// For `fisher`: the share by which correlations within classes are lowered. Default: 0 with ten rows for each input, and more with fewer.
    #[schemars(range(min = 0, max = 1))]
    shrinkage: Option<f64>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Method {
    Weights,
    Fisher,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Constraint {
    Sum,
    Product,
}

#[derive(Serialize, Deserialize)]
pub struct ClassTransform {
    method: Method,
    projection: Projection,
    /// For each component, its scatter between classes over that within them.
    ratios: Vec<f64>,
    before: Distances,
    after: Distances,
}

/// The mean square distance between two rows of one class, and of two.
#[derive(Serialize, Deserialize)]
struct Distances {
    within_class: f64,
    between_class: f64,
}

impl Distances {
    /// `scatters` has each class's summed squared distance to its mean, and `gaps` are [`ClassMoments::gaps`].
    fn new(moments: &ClassMoments, scatters: &Array1<f64>, gaps: &Array2<f64>) -> Self {
        let (size, sizes) = (moments.size(), aview1(&moments.sizes));
        let across = size * (scatters.sum() + gaps.pow2().sum()) - sizes.dot(scatters);
        Self {
            within_class: 2.0 * scatters.sum() / moments.freedom(),
            between_class: 2.0 * across / (size * size - sizes.dot(&sizes)),
        }
    }
}

impl Params {
    fn method(&self) -> Method {
        self.method.unwrap_or(if self.constraint.is_some() {
            Method::Weights
        } else {
            Method::Fisher
        })
    }

    fn weights(&self, moments: &ClassMoments, ctx: &FitCtx) -> Array2<f64> {
        let constraint = self.constraint.unwrap_or(Constraint::Product);
        ctx.resolve("constraint", constraint);
        let (within, all) = (diagonal(&moments.pooled) / moments.size(), moments.variances());
        let power = if constraint == Constraint::Sum { 1.0 } else { 0.5 };
        let logs = Vec::from_iter(
            within
                .iter()
                .zip(&all)
                .map(|(within, &all)| (all > 0.0).then(|| -power * within.max(FLOOR * all).ln())),
        );
        let mut present = Vec::from_iter(logs.iter().copied().flatten());
        let level = match constraint {
            Constraint::Sum => crate::math::softmax(&mut present),
            Constraint::Product => present.iter().sum::<f64>() / present.len() as f64,
        };
        Array2::from_diag(&Array1::from_iter(
            logs.iter().map(|log| log.map_or(0.0, |log| (log - level).exp())),
        ))
    }

    /// Axes along which the classes have a variance of 1 and no correlation, those that part them best first.
    fn fisher(&self, moments: &ClassMoments, ctx: &FitCtx) -> Result<Array2<f64>> {
        let (classes, width) = moments.means.dim();
        let usual =
            crate::math::rounded((width as f64 / moments.freedom() - 0.1).clamp(0.0, 0.9), 2);
        let (shrinkage, count) =
            (self.shrinkage.unwrap_or(usual), self.components.unwrap_or(width.min(classes - 1)));
        ctx.resolve("shrinkage", shrinkage);
        let mut within = &moments.pooled * ((1.0 - shrinkage) / moments.freedom());
        within
            .diag_mut()
            .assign(&(diagonal(&moments.pooled) / moments.freedom() + moments.variances() * FLOOR));
        let axes = whitening(&within).and_then(|(white, _)| {
            let gaps = product(moments.gaps().view(), white.view());
            let turns = eigen(&product(gaps.t(), gaps.view()))?
                .1
                .slice(s![.., ..count])
                .as_standard_layout()
                .into_owned();
            Some(product(white.view(), turns.view()))
        });
        axes.ok_or_else(|| {
            Error::new(Code::FitFailed, "No discriminants were found. Scale the inputs.")
        })
    }
}

impl Learner for Params {
    fn check(&self, data: &Data) -> Result<()> {
        if data.target.codes().is_none() {
            return Err(Error::invalid(
                "/target",
                "`class_transform` learns from classes, so it goes only before a classifier. Use `pca`.",
            ));
        }
        let foreign = match self.method() {
            Method::Fisher => self.constraint.map(|_| "constraint"),
            Method::Weights => {
                self.components.map(|_| "components").or(self.shrinkage.map(|_| "shrinkage"))
            }
        };
        if let Some(name) = foreign {
            let detail = format!(
                "`{name}` does not go with the `method` {}. Remove it.",
                json!(self.method())
            );
            return Err(Error::invalid(&format!("/params/{name}"), detail));
        }
        let classes = data.target.width();
        if self.components >= Some(classes) {
            let detail = format!(
                "{classes} classes have at most {} discriminants. Lower `components`.",
                classes - 1
            );
            return Err(Error::invalid("/params/components", detail));
        }
        Projection::check(self.components, data)
    }

    fn takes_weights(&self) -> bool {
        true
    }

    fn needs_classes(&self) -> bool {
        true
    }

    fn memory(&self, Shape { rows, inputs, outputs }: Shape) -> f64 {
        8.0 * inputs * (3.0 * rows + 16.0 * inputs + 8.0 * outputs)
    }

    fn components(&self) -> Option<usize> {
        self.components
    }

    fn fit(&self, data: &Data, ctx: &FitCtx) -> Result<Box<dyn Model>> {
        let (method, encoder) = (self.method(), data.encoder());
        let form = if method == Method::Fisher { Covariance::Shared } else { Covariance::Diagonal };
        let moments = ClassMoments::of(data, &encoder, form, &ctx.part(0.0..0.6))?;
        let axes = if method == Method::Fisher {
            self.fisher(&moments, ctx)?
        } else {
            self.weights(&moments, ctx)
        };
        ctx.resolve("method", method);
        if method == Method::Fisher {
            ctx.resolve("components", axes.ncols());
        }

        // Each class's scatter along the inputs, and then along the components.
        let (mut before, mut after) = (
            Array1::zeros(moments.sizes.len()),
            Array2::zeros((moments.sizes.len(), axes.ncols())),
        );
        let unit = data.weight_unit();
        for (class, rows) in data.rows_by_class().iter().enumerate() {
            let sums = |rows: &[u32]| {
                let mut gaps =
                    encoder.encode(&Inputs { rows, ..data.inputs }) - moments.means.row(class);
                data.weights.select(rows).scale_by_roots(&mut gaps);
                let along = if method == Method::Fisher {
                    product(gaps.view(), axes.view())
                } else {
                    &gaps * &axes.diag()
                };
                ctx.keep_going().map(|()| (gaps.pow2().sum(), along.pow2().sum_axis(Axis(0))))
            };
            for (all, along) in rows.par_chunks(1024).map(sums).collect::<Result<Vec<_>>>()? {
                before[class] += all / unit;
                after.row_mut(class).scaled_add(1.0 / unit, &along);
            }
        }
        let gaps = product(moments.gaps().view(), axes.view());
        Ok(Box::new(ClassTransform {
            method,
            ratios: (gaps.pow2().sum_axis(Axis(0)) / after.sum_axis(Axis(0))).to_vec(),
            before: Distances::new(&moments, &before, &moments.gaps()),
            after: Distances::new(&moments, &after.sum_axis(Axis(1)), &gaps),
            projection: Projection::along(
                encoder,
                (aview1(&moments.sizes).dot(&moments.means) / moments.size()).to_vec(),
                axes,
            ),
        }))
    }
}

impl Model for ClassTransform {
    fn keeps_rows(&self) -> bool {
        false
    }

    fn predict(&self, inputs: &Inputs, ctx: &FitCtx) -> Result<Answers> {
        self.projection.predict(inputs, ctx)
    }

    fn footprint(&self) -> Footprint {
        self.projection.footprint()
    }

    fn details(&self, names: &Names) -> Result<Value> {
        let mut details = self.projection.describe_inputs(names);
        (details["before"], details["after"]) = (json!(self.before), json!(self.after));
        let inputs = self.projection.input_names(names);
        let by_input = |values: ndarray::ArrayView1<f64>| {
            Map::from_iter(inputs.iter().cloned().zip(values.iter().map(|&x| x.into())))
        };
        let component = |(at, ratio): (usize, &f64)| {
            let loadings = by_input(self.projection.axes().column(at));
            json!({"name": Projection::component_name(at), "eigenvalue": ratio, "share": ratio / self.ratios.iter().sum::<f64>(), "loadings": loadings})
        };
        match self.method {
            Method::Weights => details["weights"] = by_input(self.projection.axes().diag()).into(),
            Method::Fisher => {
                details["components"] = self.ratios.iter().enumerate().map(component).collect()
            }
        }
        Ok(details)
    }

    fn projection(&self) -> Option<&Projection> {
        Some(&self.projection)
    }
}
