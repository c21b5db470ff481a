//! `gaussian_bayes`: Bayes's rule over normal classes, regularised as Friedman (1989) proposed.

mod bells;

use ndarray::Array2;
use rand::seq::SliceRandom;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use self::bells::{Bell, Bells, Estimate};
use super::class_moments::{ClassMoments, Covariance, diagonal};
use crate::error::{Error, Result};
use crate::learn::{
    Answers, Count, Data, Encoder, FitCtx, Footprint, Inputs, Learner, Model, Names, Output,
    Priors, Shape, gives_rows_away,
};
use crate::math::random::sample;
use crate::math::{flat, softmax_rows};

const SHRINKAGES: [f64; 8] = [0.0, 0.001, 0.01, 0.03, 0.1, 0.3, 0.6, 1.0];
const POOLINGS: [f64; 3] = [0.0, 0.1, 0.5];
const FOLDS: usize = 5;
/// Folds are tried until so many rows have been held out.
const ENOUGH_HELD_OUT: usize = 2000;
/// Fewer rows cannot choose.
const FEWEST_ROWS: usize = 10;
/// The most operations that finding axes may take, for a form to be tried unasked.
const MOST_WORK: f64 = 1e10;
const WIDEST_SHOWN: usize = 100;

/// A normal distribution for each class: quadratic or linear discriminant analysis.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Params {
    /// A `full` covariance for each class, one `shared` by all, or a `diagonal` one for each. Default: chosen by cross-validation.
    covariance: Option<Covariance>,
    /// How far each covariance moves toward the variances within classes, with no correlations. Default: chosen by cross-validation.
    #[schemars(range(min = 0, max = 1))]
    shrinkage: Option<f64>,
    /// How far each class's covariance first moves toward the shared one. Default: chosen with `covariance`, or 0 if that is given.
    #[schemars(range(min = 0, max = 1))]
    pooling: Option<f64>,
    /// `bayesian` allows for the doubt in each mean and covariance, which gives small classes heavier tails.
    estimate: Estimate,
    /// How likely each class is beforehand: as `observed` in the training rows, `equal`, or a number for each class.
    priors: Priors,
}

#[derive(Serialize, Deserialize)]
pub struct GaussianBayes {
    encoder: Encoder,
    priors: Vec<f64>,
    bells: Bells,
    shrunk: Vec<Bell>,
}

/// A kind of covariance, and its pooling.
type Form = (Covariance, f64);

impl Params {
    /// The simplest first.
    fn forms(&self, Shape { inputs, outputs, .. }: Shape) -> Vec<Form> {
        if self.covariance.is_some() || self.pooling.is_some() {
            return vec![(
                self.covariance.unwrap_or(Covariance::Full),
                self.pooling.unwrap_or(0.0),
            )];
        }
        let can_afford = |matrices: f64| matrices * inputs.powi(3) <= MOST_WORK;
        let shared = can_afford(1.0).then_some((Covariance::Shared, 0.0));
        let full =
            POOLINGS.into_iter().rev().filter(|_| can_afford(outputs * POOLINGS.len() as f64));
        shared
            .into_iter()
            .chain([(Covariance::Diagonal, 0.0)])
            .chain(full.map(|pooling| (Covariance::Full, pooling)))
            .collect()
    }

    /// The form and the shrinkage whose probabilities have the least squared error on rows held out.
    fn choose(&self, data: &Data, encoder: &Encoder, ctx: &FitCtx) -> Result<(Form, f64)> {
        let (forms, shrinkages) = (
            self.forms(data.shape()),
            self.shrinkage.map_or(SHRINKAGES.to_vec(), |given| vec![given]),
        );
        if forms.len() * shrinkages.len() == 1 || data.rows() < FEWEST_ROWS {
            return Ok((forms[0], self.shrinkage.unwrap_or(SHRINKAGES[2])));
        }
        let (codes, priors) = (
            data.target.codes().unwrap_or_default(),
            self.priors.shares(data, &data.class_sizes())?,
        );
        let enough = (FOLDS * ENOUGH_HELD_OUT).max(50 * encoder.width() * data.target.width());
        let mut rows = Vec::from_iter(
            sample(&mut ctx.random(), data.rows(), enough)
                .into_iter()
                .map(|at| data.inputs.rows[at]),
        );
        rows.shuffle(&mut ctx.random());
        rows.sort_by_key(|&row| codes[row as usize]);

        let (folds, mut errors) = (
            FOLDS.min((FOLDS * ENOUGH_HELD_OUT).div_ceil(rows.len())),
            Array2::<f64>::zeros((forms.len(), shrinkages.len())),
        );
        let parts = FOLDS.max(rows.len() / ENOUGH_HELD_OUT);
        for fold in 0..folds {
            let side = |is_held| {
                let mut own = Vec::from_iter(
                    rows.iter()
                        .enumerate()
                        .filter(|(at, _)| (at % parts == fold) == is_held)
                        .map(|x| *x.1),
                );
                own.sort_unstable();
                own
            };
            let (kept, held, ctx) = (side(false), side(true), ctx.nth(fold, folds));
            let (kept, held) = (data.with_rows(&kept), data.with_rows(&held));
            let (points, truth) = (encoder.encode(&held.inputs), held.targets().into_matrix());
            let mut moments: Option<(Covariance, ClassMoments)> = None;
            for (&form, mut errors) in forms.iter().zip(errors.outer_iter_mut()) {
                let known =
                    moments.take().filter(|known| known.0 == form.0).map(|known| Ok(known.1));
                let own =
                    known.unwrap_or_else(|| ClassMoments::of(&kept, encoder, form.0, &ctx))?;
                let bells = Bells::new(&own, form, &ctx)?;
                let choices = Vec::from_iter(
                    shrinkages
                        .iter()
                        .map(|&shrinkage| bells.shrunk(shrinkage, self.estimate, &priors)),
                );
                let all = bells
                    .log_densities(&points, &Vec::from_iter(choices.iter().map(Vec::as_slice)));
                for (error, mut shares) in errors.iter_mut().zip(all) {
                    softmax_rows(&mut shares);
                    *error += held.row_weights().means(&(shares - &truth).pow2()).sum();
                }
                moments = Some((form.0, own));
            }
        }
        let least = errors.fold(f64::INFINITY, |least, &error| least.min(error));
        let best =
            flat(&errors).iter().position(|&error| error <= least + 1e-9).unwrap_or_default();
        Ok((forms[best / shrinkages.len()], shrinkages[best % shrinkages.len()]))
    }
}

impl Learner for Params {
    fn check(&self, data: &Data) -> Result<()> {
        if self.covariance == Some(Covariance::Shared) && self.pooling > Some(0.0) {
            return Err(Error::invalid(
                "/params/pooling",
                "A `shared` covariance is pooled already. Remove `pooling`.",
            ));
        }
        self.priors.check(data)
    }

    fn takes_weights(&self) -> bool {
        true
    }

    fn memory(&self, shape: Shape) -> f64 {
        let Shape { rows, inputs, outputs } = shape;
        let values = |(form, _): Form| match form {
            Covariance::Full => (4.0 * outputs + 16.0) * inputs * inputs,
            Covariance::Shared => 16.0 * inputs * inputs,
            Covariance::Diagonal => 0.0,
        };
        let held = rows.min(2.0 * ENOUGH_HELD_OUT as f64) * (3.0 * inputs + 12.0 * outputs);
        100.0 * rows
            + 8.0
                * (self.forms(shape).into_iter().map(values).fold(0.0, f64::max)
                    + held
                    + 16.0 * inputs * outputs)
    }

    fn smaller(&self) -> Option<&'static str> {
        Some("Use fewer columns, or the `covariance` `diagonal`.")
    }

    fn fit(&self, data: &Data, ctx: &FitCtx) -> Result<Box<dyn Model>> {
        let encoder = data.standardiser();
        let (form, shrinkage) = self.choose(data, &encoder, &ctx.part(0.0..0.6))?;
        ctx.resolve("covariance", form.0);
        ctx.resolve("pooling", form.1);
        ctx.resolve("shrinkage", shrinkage);
        let bells =
            Bells::new(&ClassMoments::of(data, &encoder, form.0, &ctx.part(0.6..1.0))?, form, ctx)?;
        let priors = self.priors.shares(data, &bells.sizes)?;
        Ok(Box::new(GaussianBayes {
            shrunk: bells.shrunk(shrinkage, self.estimate, &priors),
            encoder,
            priors,
            bells,
        }))
    }
}

impl Model for GaussianBayes {
    fn keeps_rows(&self) -> bool {
        self.bells.sizes.iter().copied().any(gives_rows_away)
    }

    fn predict(&self, inputs: &Inputs, ctx: &FitCtx) -> Result<Answers> {
        let shares = self.encoder.answer_in_bands(
            inputs,
            (self.priors.len(), self.bells.size()),
            ctx,
            |points| {
                let mut shares = self.bells.log_densities(&points, &[&self.shrunk]).swap_remove(0);
                softmax_rows(&mut shares);
                shares
            },
        )?;
        Ok(Output::Probabilities(shares).into())
    }

    fn footprint(&self) -> Footprint {
        Footprint {
            bytes: 8 * self.bells.size(),
            work_per_row: self.bells.size(),
            bytes_per_row: 0,
        }
    }

    fn details(&self, names: &Names) -> Result<Value> {
        let (all, scalings) = (self.encoder.input_names(names.features), self.encoder.scalings());
        let inputs = Vec::from_iter(self.bells.units.iter().map(|&(at, _)| all[at].clone()));
        let center = |at: usize| scalings[self.bells.units[at].0].0;
        let unit = |at: usize| {
            Some(scalings[self.bells.units[at].0].1.recip())
                .filter(|unit| unit.is_finite())
                .unwrap_or(0.0)
        };
        let by_input = |value: &dyn Fn(usize) -> f64| {
            Map::from_iter((0..inputs.len()).map(|at| (inputs[at].clone(), value(at).into())))
        };
        let class = |(at, name): (usize, &Value)| {
            let (means, covariance) = self.bells.moments(at, &self.shrunk[at]);
            let variances = diagonal(&covariance);
            let entries = |a: usize| {
                Vec::from_iter((0..inputs.len()).map(|b| covariance[(a, b)] * unit(a) * unit(b)))
            };
            let is_shown = covariance.is_square() && inputs.len() <= WIDEST_SHOWN;
            json!({
                "class": name,
                "rows": Count(self.bells.sizes[at]),
                "prior": self.priors[at],
                "mean": by_input(&|at| center(at) + means[at] * unit(at)),
                "std": by_input(&|at| variances[at].sqrt() * unit(at)),
                "covariance": is_shown.then(|| Vec::from_iter((0..inputs.len()).map(entries))),
            })
        };
        Ok(
            json!({"inputs": inputs, "classes": Vec::from_iter(names.outputs.iter().enumerate().map(class))}),
        )
    }
}
