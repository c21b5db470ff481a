//! `pca`: the eigenvectors of the covariance matrix (Pearson, 1901; Hotelling, 1933).

use ndarray::{Array2, s};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::error::{Code, Error, Result};
use crate::learn::{Data, FitCtx, Learner, Model, Projection, Shape};
use crate::math::linalg::{eigen, orthonormal, product, scatter};

/// Principal components: the few directions in which the rows vary most, found exactly.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Params {
    /// The number of components. Default: the fewest that keep `variance`.
    #[schemars(range(min = 1))]
    components: Option<usize>,
    /// The share of the variance to keep, if `components` is left out.
    #[schemars(range(max = 1), extend("exclusiveMinimum" = 0))]
    variance: f64,
    /// Scales each component to a variance of 1.
    whiten: bool,
}

impl Default for Params {
    fn default() -> Self {
        Self { components: None, variance: 0.95, whiten: false }
    }
}

impl Learner for Params {
    fn check(&self, data: &Data) -> Result<()> {
        Projection::check(self.components, data)
    }

    fn memory(&self, Shape { rows, inputs, .. }: Shape) -> f64 {
        let size = inputs.min(rows);
        8.0 * (2.0 * rows * inputs + size * (8.0 * size + 4.0 * inputs))
    }

    fn smaller(&self) -> Option<&'static str> {
        Some("Use fewer columns, or `hebb`, which needs no covariance matrix.")
    }

    fn components(&self) -> Option<usize> {
        self.components
    }

    fn fit(&self, data: &Data, ctx: &FitCtx) -> Result<Box<dyn Model>> {
        let find = |points: &Array2<f64>, total: f64| {
            // With more inputs than rows, the rows' products have the same eigenvalues, and are fewer.
            let is_wide = points.ncols() > points.nrows();
            let flipped = is_wide.then(|| points.t().as_standard_layout().into_owned());
            let tall = flipped.as_ref().unwrap_or(points);
            let products = scatter(tall, &vec![0.0; tall.ncols()], || ctx.keep_going())?;
            let (values, vectors) = eigen(&products).ok_or_else(|| {
                Error::new(Code::FitFailed, "No eigenvectors were found. Scale the inputs.")
            })?;
            let variances: Vec<f64> =
                values.iter().map(|x| x.max(0.0) / (points.nrows() - 1).max(1) as f64).collect();
            let count = self
                .components
                .or(Projection::fewest(&variances, self.variance * total))
                .unwrap_or(values.len());
            ctx.resolve("components", count);
            let mut left = total;
            for (step, variance) in (1..=count).zip(&variances) {
                left -= variance;
                ctx.record(step, count, &[("unexplained_variance", left.max(0.0) / total)])?;
            }
            let vectors = vectors.slice(s![.., ..count]).as_standard_layout().into_owned();
            let axes =
                if is_wide { orthonormal(&product(tall.view(), vectors.view())) } else { vectors };
            Ok((axes, variances))
        };
        Ok(Box::new(Projection::fit(data, self.whiten, find)?))
    }
}
