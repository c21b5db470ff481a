//! The model of every linear transform: a row's coordinates along some axes.

use ndarray::{Array1, Array2, Axis, aview1};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::metrics::TransformScores;
use super::{Answers, Data, Encoder, FitCtx, Footprint, Inputs, Model, Names, Output};
use crate::error::{Error, Result};
use crate::math::argmax;
use crate::math::linalg::{orthonormal, product};

#[derive(Serialize, Deserialize)]
pub struct Projection {
    encoder: Encoder,
    means: Vec<f64>,
    /// A column for each component.
    #[serde(with = "crate::codec::matrix")]
    axes: Array2<f64>,
    /// Of the training rows along each axis, and then along those that were found but not kept.
    variances: Vec<f64>,
    total_variance: f64,
    whiten: bool,
}

impl Projection {
    /// Refuses more `components` than `data` has directions.
    pub fn check(components: Option<usize>, data: &Data) -> Result<()> {
        let Some(count) = components else { return Ok(()) };
        let (rows, inputs) = (data.rows(), data.encoder().width());
        if count <= rows.min(inputs) {
            return Ok(());
        }
        let detail = format!(
            "`components` is {count}, but there are only {inputs} inputs and {rows} rows. Lower it."
        );
        Err(Error::invalid("/params/components", detail))
    }

    /// How many of `variances` it takes to reach `wanted`.
    pub fn fewest(variances: &[f64], wanted: f64) -> Option<usize> {
        let mut left = wanted * (1.0 - 1e-12);
        let reach = |variance: &f64| {
            left -= variance;
            left <= 0.0
        };
        variances.iter().position(reach).map(|last| last + 1)
    }

    /// `find` gets the centred rows and their variance. It gives the axes, and the variances along them and perhaps further ones.
    pub fn fit(
        data: &Data,
        whiten: bool,
        find: impl FnOnce(&Array2<f64>, f64) -> Result<(Array2<f64>, Vec<f64>)>,
    ) -> Result<Self> {
        let encoder = data.encoder();
        let mut points = encoder.encode(&data.inputs);
        let means = points.sum_axis(Axis(0)) / points.nrows() as f64;
        points -= &means;
        let squares = points.fold(0.0, |sum, x| sum + x * x);
        let total_variance = squares / (points.nrows() - 1).max(1) as f64;
        let (axes, variances) = find(&points, total_variance)?;
        Ok(Self { variances, total_variance, whiten, ..Self::along(encoder, means.to_vec(), axes) })
    }

    /// For axes that were found by other means than their variance.
    pub fn along(encoder: Encoder, means: Vec<f64>, mut axes: Array2<f64>) -> Self {
        // An axis could as well point the other way, so a rule picks the sign.
        for mut axis in axes.columns_mut() {
            axis *= axis[argmax(&axis.abs())].signum();
        }
        Self { encoder, means, axes, variances: Vec::new(), total_variance: 0.0, whiten: false }
    }

    pub fn axes(&self) -> &Array2<f64> {
        &self.axes
    }

    pub fn input_names(&self, names: &Names) -> Vec<String> {
        self.encoder.input_names(names.features)
    }

    /// The start of its details: how rows become the inputs that the axes measure.
    pub fn describe_inputs(&self, names: &Names) -> Value {
        let mut inputs = self.encoder.describe(names.features);
        inputs.iter_mut().zip(&self.means).for_each(|(input, &mean)| input["mean"] = mean.into());
        json!({"scale": self.encoder.scale, "inputs": inputs})
    }

    pub fn component_name(at: usize) -> String {
        format!("component_{}", at + 1)
    }

    pub fn width(&self) -> usize {
        self.axes.ncols()
    }

    fn centred(&self, inputs: &Inputs) -> Array2<f64> {
        self.encoder.encode(inputs) - aview1(&self.means)
    }

    pub fn scores(&self, inputs: &Inputs) -> TransformScores {
        let points = self.centred(inputs);
        let basis = orthonormal(&self.axes);
        let restored = product(product(points.view(), basis.view()).view(), basis.t());
        let (all, lost) = (points.pow2().sum(), (restored - &points).pow2().sum());
        TransformScores {
            rows: points.nrows(),
            explained_variance: (all > 0.0).then(|| 1.0 - lost / all),
            reconstruction_rmse: (lost / points.nrows() as f64).sqrt(),
        }
    }
}

impl Model for Projection {
    fn keeps_rows(&self) -> bool {
        false
    }

    fn predict(&self, inputs: &Inputs, ctx: &FitCtx) -> Result<Answers> {
        let project =
            |points: Array2<f64>| product((points - aview1(&self.means)).view(), self.axes.view());
        let mut components =
            self.encoder.answer_in_bands(inputs, (self.width(), self.axes.len()), ctx, project)?;
        if self.whiten {
            // An axis that holds only rounding has nothing to blow up.
            let is_real = |variance| variance > 1e-14 * self.total_variance;
            let factors = self.variances[..self.width()]
                .iter()
                .map(|&x| if is_real(x) { x.sqrt().recip() } else { 0.0 });
            components *= &factors.collect::<Array1<f64>>();
        }
        Ok(Output::Numbers(components).into())
    }

    fn footprint(&self) -> Footprint {
        let (count, (inputs, components)) = (self.axes.len(), self.axes.dim());
        Footprint {
            bytes: 8 * count,
            work_per_row: count,
            bytes_per_row: 8 * inputs + 32 * components,
        }
    }

    fn details(&self, names: &Names) -> Result<Value> {
        let inputs = self.encoder.input_names(names.features);
        let component = |(at, variance): (usize, &f64)| {
            let axis = self.axes.column(at);
            let loadings: Map<_, _> =
                inputs.iter().cloned().zip(axis.iter().map(|&x| x.into())).collect();
            json!({
                "name": Self::component_name(at),
                "eigenvalue": variance,
                "explained_variance": variance / self.total_variance,
                "loadings": loadings,
            })
        };
        let mut details = self.describe_inputs(names);
        (details["whiten"], details["eigenvalues"]) = (json!(self.whiten), json!(self.variances));
        details["components"] =
            self.variances[..self.width()].iter().enumerate().map(component).collect();
        Ok(details)
    }

    fn projection(&self) -> Option<&Projection> {
        Some(self)
    }
}
