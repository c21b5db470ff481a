//! `hebb`: linear neurons that find the principal components by Hebb's rule (Oja, 1982; Sanger, 1989).

use ndarray::{Array1, Array2, Axis, s};
use rand::RngExt;
use rand::seq::SliceRandom;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::learn::{Data, FitCtx, Learner, Model, Projection, Shape};
use crate::math::distance::dot;
use crate::math::linalg::{orthonormal, product};
use crate::math::simd::vectorised;
use crate::math::{flat_mut, row};

const MOST_CHOSEN: usize = 32;
const USUAL_STEPS: usize = 200_000;
/// The mean square of each neuron's input is followed over about so many rows.
const MEMORY: f64 = 256.0;

/// A Hebbian network: principal components learned one row at a time, with no covariance matrix.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Params {
    /// The number of neurons. One follows Oja's rule, and several Sanger's. Default: the fewest, up to 32, that keep `variance`.
    #[schemars(range(min = 1))]
    components: Option<usize>,
    /// The share of the variance to keep, if `components` is left out.
    #[schemars(range(max = 1), extend("exclusiveMinimum" = 0))]
    variance: f64,
    /// The first rate η, times the mean square of a neuron's input. It falls to 0 by the last epoch.
    #[schemars(range(max = 1), extend("exclusiveMinimum" = 0))]
    learning_rate: f64,
    /// The passes over the rows. Default: enough to see 200,000 rows, and at least 2.
    #[schemars(range(min = 1, max = 10_000_000))]
    epochs: Option<usize>,
}

impl Default for Params {
    fn default() -> Self {
        Self { components: None, variance: 0.95, learning_rate: 0.05, epochs: None }
    }
}

impl Learner for Params {
    fn check(&self, data: &Data) -> Result<()> {
        Projection::check(self.components, data)
    }

    fn memory(&self, Shape { rows, inputs, .. }: Shape) -> f64 {
        let count = self.components.unwrap_or(MOST_CHOSEN) as f64;
        8.0 * (rows * (inputs + count + 1.0) + 5.0 * inputs * count)
    }

    fn components(&self) -> Option<usize> {
        self.components
    }

    fn fit(&self, data: &Data, ctx: &FitCtx) -> Result<Box<dyn Model>> {
        let find = |points: &Array2<f64>, total: f64| {
            let trained =
                self.components.unwrap_or(MOST_CHOSEN.min(points.ncols()).min(points.nrows()));
            // The rule brings the weights only close to orthonormal.
            let axes = orthonormal(&self.train(points, trained, total, ctx)?.reversed_axes());
            let squares = product(points.view(), axes.view()).pow2().sum_axis(Axis(0));
            let variances = (squares / (points.nrows() - 1).max(1) as f64).to_vec();
            let count = self
                .components
                .or(Projection::fewest(&variances, self.variance * total))
                .unwrap_or(trained);
            ctx.resolve("components", count);
            if self.components.is_none()
                && count == MOST_CHOSEN
                && variances.iter().sum::<f64>() < self.variance * total
            {
                ctx.warn(
                    "variance_not_reached",
                    "32 components keep less than `variance`. Set `components`, or use `pca`.",
                );
            }
            Ok((axes.slice(s![.., ..count]).as_standard_layout().into_owned(), variances))
        };
        Ok(Box::new(Projection::fit(data, false, find)?))
    }
}

impl Params {
    /// A row of weights for each of `count` neurons.
    fn train(
        &self,
        points: &Array2<f64>,
        count: usize,
        variance: f64,
        ctx: &FitCtx,
    ) -> Result<Array2<f64>> {
        let ((rows, width), mut random) = (points.dim(), ctx.random());
        let epochs = self.epochs.unwrap_or(USUAL_STEPS.div_ceil(rows).clamp(2, 10_000));
        ctx.resolve("epochs", epochs);
        let start = Array2::from_shape_simple_fn((width, count), || random.random::<f64>() - 0.5);
        let mut weights = orthonormal(&start).t().as_standard_layout().into_owned();
        let (mut powers, mut rest) = (Array1::from_elem(count, variance), vec![0.0; width]);
        let (mut order, mut steps) = (Vec::from_iter(0..rows), 0);
        for epoch in 1..=epochs {
            order.shuffle(&mut random);
            let mut unexplained = 0.0;
            for &at in &order {
                ctx.keep_going()?;
                // Falling by the square spends long at low rates, which evens out the noise.
                let rate =
                    self.learning_rate * (1.0 - steps as f64 / (epochs * rows) as f64).powi(2);
                steps += 1;
                rest.copy_from_slice(row(points, at));
                let neurons = flat_mut(&mut weights).chunks_mut(width).zip(&mut powers);
                unexplained += present(&mut rest, neurons, rate);
            }
            ctx.record(
                epoch,
                epochs,
                &[("unexplained_variance", unexplained / rows as f64 / variance)],
            )?;
        }
        Ok(weights)
    }
}

/// Shows a row to each neuron in turn: Δw = η·y·(x − y·w), where x is the `rest` that the earlier ones have left.
/// Each neuron has its weights, and the mean square of its input. Returns the square of what all have left.
fn present<'a>(
    rest: &mut [f64],
    neurons: impl Iterator<Item = (&'a mut [f64], &'a mut f64)>,
    rate: f64,
) -> f64 {
    vectorised(
        #[inline(always)]
        || {
            for (weights, power) in neurons {
                let (output, square) = (dot(weights, rest), dot(rest, rest));
                *power += (square - *power) / MEMORY;
                // However far off a row is, it must not throw the weights over.
                let change = output * rate / power.max(2.0 * rate * square).max(f64::MIN_POSITIVE);
                for (weight, rest) in weights.iter_mut().zip(&mut *rest) {
                    *rest -= output * *weight;
                    *weight += change * *rest;
                }
            }
            dot(rest, rest)
        },
    )
}
