//! A mixture of Gaussians, and one step of expectation–maximisation (Dempster, Laird and Rubin, 1977).

use std::f64::consts::TAU;

use ndarray::{Array1, Array2, ArrayView2, Axis};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::super::soft::sum_by_blocks;
use crate::error::{Code, Error, Result};
use crate::learn::FitCtx;
use crate::math::distance::dot;
use crate::math::linalg::{product, whitening};
use crate::math::simd::vectorised;
use crate::math::{flat, flat_mut, row, softmax};

/// A row adds nothing to a component that it belongs to by less.
const NEGLIGIBLE: f64 = 1e-12;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Covariance {
    Full,
    Shared,
    Diagonal,
    Spherical,
}

impl Covariance {
    pub fn is_matrix(self) -> bool {
        matches!(self, Self::Full | Self::Shared)
    }
}

#[derive(Serialize, Deserialize)]
pub struct Mixture {
    pub kind: Covariance,
    #[serde(with = "crate::codec::matrix")]
    pub means: Array2<f64>,
    pub components: Vec<Component>,
}

#[derive(Serialize, Deserialize)]
pub struct Component {
    pub weight: f64,
    /// A matrix, or else only its diagonal as one row. The whitening has the same shape.
    #[serde(with = "crate::codec::matrix")]
    pub covariance: Array2<f64>,
    #[serde(with = "crate::codec::matrix")]
    whitening: Array2<f64>,
    /// The logarithm of the weighted density at the mean.
    log_peak: f64,
}

/// Over the rows, weighted by their memberships in one component: the sums of 1, of their gaps to its mean, and of those gaps' products.
struct Sums(f64, Array1<f64>, Array2<f64>);

/// Each of `points` less `mean`, times its factor. A point without one is left out.
fn gaps(
    points: ArrayView2<f64>,
    mean: &[f64],
    factor: impl Fn(usize) -> Option<f64>,
) -> Array2<f64> {
    let mut gaps = Vec::with_capacity(points.len());
    vectorised(
        #[inline(always)]
        || {
            for (at, point) in
                points.to_slice().expect("blocks have no gaps").chunks(mean.len()).enumerate()
            {
                if let Some(factor) = factor(at) {
                    gaps.extend(point.iter().zip(mean).map(|(x, mean)| (x - mean) * factor));
                }
            }
        },
    );
    Array2::from_shape_vec((gaps.len() / mean.len(), mean.len()), gaps).expect("the rows are whole")
}

impl Mixture {
    /// Each point's memberships, and the logarithm of the density at it.
    pub fn memberships(&self, points: ArrayView2<f64>) -> (Array2<f64>, Vec<f64>) {
        let mut logs = Array2::zeros((points.nrows(), self.components.len()));
        for (at, (Component { whitening, log_peak, .. }, mut logs)) in
            self.components.iter().zip(logs.columns_mut()).enumerate()
        {
            let gaps = gaps(points, row(&self.means, at), |_| Some(1.0));
            let white = if self.kind.is_matrix() {
                product(gaps.view(), whitening.view())
            } else {
                gaps * whitening
            };
            vectorised(
                #[inline(always)]
                || {
                    for (log, white) in logs.iter_mut().zip(flat(&white).chunks(points.ncols())) {
                        *log = log_peak - dot(white, white).min(1e300) / 2.0;
                    }
                },
            );
        }
        let densities =
            flat_mut(&mut logs).chunks_mut(self.components.len()).map(softmax).collect();
        (logs, densities)
    }

    /// The mixture that fits `points` best, given the `memberships` of each block of them; also the sum of the
    /// numbers that come with those. The new means are near the `old`, and `floors` are added to the variances.
    pub fn maximise(
        kind: Covariance,
        (points, floors): (&Array2<f64>, &Array1<f64>),
        old: &Array2<f64>,
        memberships: impl Fn(usize, ArrayView2<f64>) -> (Array2<f64>, Vec<f64>) + Sync,
        ctx: &FitCtx,
    ) -> Result<(Self, f64)> {
        let measure = |first, block: ArrayView2<f64>| {
            let (shares, logs) = memberships(first, block);
            let sums = |at: usize| {
                let root = |point: usize| {
                    Some(shares[(point, at)]).filter(|&share| share > NEGLIGIBLE).map(f64::sqrt)
                };
                let (gaps, roots) = (
                    gaps(block, row(old, at), root),
                    Array1::from_iter((0..block.nrows()).filter_map(root)),
                );
                let products = match kind.is_matrix() {
                    true => product(gaps.t(), gaps.view()),
                    false => gaps.pow2().sum_axis(Axis(0)).insert_axis(Axis(0)),
                };
                Sums(
                    roots.dot(&roots),
                    product(roots.view().insert_axis(Axis(0)), gaps.view()).remove_axis(Axis(0)),
                    products,
                )
            };
            ((0..old.nrows()).map(sums).collect::<Vec<_>>(), logs.iter().sum::<f64>())
        };
        let add = |a: (Vec<Sums>, f64), b: (Vec<Sums>, f64)| {
            (
                a.0.into_iter()
                    .zip(b.0)
                    .map(|(a, b)| Sums(a.0 + b.0, a.1 + b.1, a.2 + b.2))
                    .collect(),
                a.1 + b.1,
            )
        };
        let (sums, total) = sum_by_blocks(points, measure, add, ctx)?;

        let (mut means, mut parts) = (old.clone(), Vec::new());
        for (mut mean, Sums(size, gaps, products)) in means.outer_iter_mut().zip(sums) {
            let size = size.max(NEGLIGIBLE);
            let shift = (gaps / size).insert_axis(Axis(0));
            mean += &shift.row(0);
            let own = if kind.is_matrix() { &shift.t() * &shift } else { shift.pow2() };
            parts.push((size / points.nrows() as f64, products / size - own));
        }
        if kind == Covariance::Shared {
            let pooled = parts
                .iter()
                .fold(Array2::zeros(parts[0].1.dim()), |sum, (weight, own)| sum + own * *weight);
            parts.iter_mut().for_each(|part| part.1.assign(&pooled));
        }
        let components = parts
            .into_iter()
            .map(|(weight, covariance)| Component::new(kind, weight, covariance, floors));
        Ok((Self { kind, means, components: components.collect::<Result<_>>()? }, total))
    }

    /// The number of free parameters, over so many inputs that vary.
    pub fn parameters(&self, inputs: f64) -> f64 {
        let (count, matrix) = (self.components.len() as f64, inputs * (inputs + 1.0) / 2.0);
        count * (1.0 + inputs) - 1.0
            + match self.kind {
                Covariance::Full => count * matrix,
                Covariance::Shared => matrix,
                Covariance::Diagonal => count * inputs,
                Covariance::Spherical => count,
            }
    }
}

impl Component {
    /// An input whose floor is 0 is constant, and takes no part.
    fn new(
        kind: Covariance,
        weight: f64,
        mut covariance: Array2<f64>,
        floors: &Array1<f64>,
    ) -> Result<Self> {
        let inputs = floors.iter().filter(|&&floor| floor > 0.0).count() as f64;
        let mut variances =
            if kind.is_matrix() { covariance.diag_mut() } else { covariance.row_mut(0) };
        variances.zip_mut_with(floors, |variance, &floor| {
            *variance = if floor > 0.0 { variance.max(0.0) + floor } else { 0.0 }
        });
        if kind == Covariance::Spherical {
            let mean = variances.sum() / inputs;
            variances.mapv_inplace(|variance| if variance > 0.0 { mean } else { 0.0 });
        }
        let (whitening, log_determinant) = if kind.is_matrix() {
            whitening(&covariance).ok_or_else(|| {
                Error::new(Code::FitFailed, "A covariance cannot be inverted. Scale the inputs.")
            })?
        } else {
            let logs =
                covariance.iter().filter(|&&variance| variance > 0.0).map(|variance| variance.ln());
            (
                covariance
                    .mapv(|variance| if variance > 0.0 { variance.sqrt().recip() } else { 0.0 }),
                logs.sum(),
            )
        };
        Ok(Self {
            weight,
            covariance,
            whitening,
            log_peak: weight.ln() - (log_determinant + inputs * TAU.ln()) / 2.0,
        })
    }
}
