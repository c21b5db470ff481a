//! Short `f32` stand-ins for points, which are never farther apart than the points themselves.
//!
//! Wide data such as images varies mostly along a few directions. A sketch holds a point's
//! coordinates along those, and the length of what is left over.

use ndarray::{Array2, s};
use rand::RngExt;
use rayon::prelude::*;

use crate::math::distance::{squared, to_f32, unit_factor};
use crate::math::linalg::{cross_product, eigen, orthonormal, product};
use crate::math::norm::Norm;
use crate::math::pick;
use crate::math::random::{sample, seeded};
use crate::math::simd::vectorised;
use crate::math::{flat, flat_mut, grain};

/// Narrower points, or fewer, are quick enough to compare whole.
const LEAST_DIMENSIONS: usize = 48;
const LEAST_POINTS: usize = 4096;
const MOST_DIRECTIONS: usize = 192;
const SAMPLE: usize = 2048;
/// A sketch takes directions until it holds the first share of the variance.
/// Below the second, its bound is too loose to save work.
const WANTED_SHARE: f64 = 0.95;
const LEAST_SHARE: f64 = 0.85;

pub struct Sketcher {
    /// Distances between sketches are in these multiples of the points' own.
    pub factor: f64,
    directions: Option<Array2<f64>>,
}

impl Sketcher {
    pub fn fit(points: &Array2<f64>, norm: Norm) -> Self {
        let is_large = points.ncols() >= LEAST_DIMENSIONS && points.nrows() >= LEAST_POINTS;
        let directions =
            (is_large && norm.is_euclidean()).then(|| main_directions(points)).flatten();
        Self { factor: unit_factor(points), directions }
    }

    /// Whether sketches are as far apart as their points, but for rounding.
    pub fn is_faithful(&self) -> bool {
        self.directions.is_none()
    }

    pub fn sketch(&self, points: &Array2<f64>) -> Array2<f32> {
        let projected = self.directions.as_ref().map(|basis| product(points.view(), basis.view()));
        let kept = projected.as_ref().unwrap_or(points);
        let width = kept.ncols() + usize::from(projected.is_some());
        let origin = vec![0.0; points.ncols()];
        let mut sketches = Array2::zeros((points.nrows(), width));
        flat_mut(&mut sketches)
            .par_chunks_mut(width)
            .zip(flat(kept).par_chunks(kept.ncols()).zip(flat(points).par_chunks(points.ncols())))
            .with_min_len(grain(points.ncols()))
            .for_each(|(sketch, (kept, point))| {
                for (to, from) in sketch.iter_mut().zip(kept) {
                    *to = to_f32(from * self.factor);
                }
                if let Some(remainder) = sketch.get_mut(kept.len()) {
                    let left_over = vectorised(
                        #[inline(always)]
                        || squared(point, &origin) - squared(kept, &origin[..kept.len()]),
                    );
                    *remainder = to_f32(left_over.max(0.0).sqrt() * self.factor);
                }
            });
        sketches
    }
}

/// The principal directions of a sample, by subspace iteration (Halko, Martinsson and Tropp, 2011).
fn main_directions(points: &Array2<f64>) -> Option<Array2<f64>> {
    let mut random = seeded(0);
    let sample = pick(points, &sample(&mut random, points.nrows(), SAMPLE));
    let shape = (points.ncols(), MOST_DIRECTIONS.min(points.ncols() / 2));
    let mut basis = Array2::from_shape_simple_fn(shape, || random.random_range(-1.0..1.0));
    for _ in 0..2 {
        let along = product(sample.view(), basis.view());
        basis = orthonormal(&cross_product(sample.view(), along.view()));
    }
    let along = product(sample.view(), basis.view());
    let (variances, turn) = eigen(&cross_product(along.view(), along.view()))?;
    let total: f64 = sample.iter().map(|value| value * value).sum();
    let (mut count, mut held) = (0, 0.0);
    while count < variances.len() && held < WANTED_SHARE * total {
        held += variances[count];
        count += 1;
    }
    let turn = turn.slice(s![.., ..count]).as_standard_layout().into_owned();
    (held > LEAST_SHARE * total).then(|| product(basis.view(), turn.view()))
}
