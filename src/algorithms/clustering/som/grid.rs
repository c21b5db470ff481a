//! Where the units of a map lie. They are numbered row by row.

use ndarray::Array2;
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::math::simd::vectorised;
use crate::math::{flat_mut, grain, row};

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Topology {
    #[default]
    Rectangular,
    Hexagonal,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Grid {
    pub width: usize,
    pub height: usize,
    pub topology: Topology,
}

impl Grid {
    pub fn units(self) -> usize {
        self.width * self.height
    }

    /// A unit's column and row.
    pub fn cell(self, unit: usize) -> [usize; 2] {
        [unit % self.width, unit / self.width]
    }

    /// Neighbours are 1 apart. On a hexagonal map, odd rows are shifted by half of that.
    pub fn position(self, unit: usize) -> [f64; 2] {
        let [x, y] = self.cell(unit);
        match self.topology {
            Topology::Rectangular => [x as f64, y as f64],
            Topology::Hexagonal => [x as f64 + (y % 2) as f64 / 2.0, y as f64 * 0.75_f64.sqrt()],
        }
    }

    pub fn distance(self, a: usize, b: usize) -> f64 {
        let ([ax, ay], [bx, by]) = (self.position(a), self.position(b));
        (ax - bx).hypot(ay - by)
    }

    /// The units that share a side with this one.
    pub fn neighbors(self, unit: usize) -> impl Iterator<Item = usize> {
        let near = unit.saturating_sub(self.width + 1)..self.units().min(unit + self.width + 2);
        near.filter(move |&other| other != unit && self.distance(unit, other) < 1.01)
    }

    /// For each unit, the sum of the rows of `values`, weighted by a Gaussian of this `radius` around it.
    /// That is a product of one along the map's rows and one across them, so it takes two short sums in place of a long one.
    pub fn blur(self, values: &Array2<f64>, radius: f64) -> Array2<f64> {
        let weights = |count: usize, step: f64| {
            Vec::from_iter((0..count).map(|at| (-(at as f64 * step / radius).powi(2) / 2.0).exp()))
        };
        let (along, across) =
            (weights(2 * self.width + 1, 0.5), weights(self.height, self.position(self.width)[1]));
        let shift = |y: usize| if self.topology == Topology::Hexagonal { y % 2 } else { 0 };
        // Each map row is blurred at every half step, since the rows of a hexagonal map are shifted against each other.
        let halves = 2 * self.width;
        let by_row = sums(values, self.height * halves, |at| {
            let (half, y, along) = (at % halves, at / halves, &along);
            (0..self.width)
                .map(move |x| (y * self.width + x, along[half.abs_diff(2 * x + shift(y))]))
        });
        sums(&by_row, self.units(), |unit| {
            let ([x, y], across) = (self.cell(unit), &across);
            (0..self.height)
                .map(move |other| (other * halves + 2 * x + shift(y), across[y.abs_diff(other)]))
        })
    }

    /// `values`, one for each unit, as the rows of the map.
    pub fn arrange<T>(self, values: impl Fn(usize) -> T) -> Vec<Vec<T>> {
        (0..self.height)
            .map(|y| (0..self.width).map(|x| values(y * self.width + x)).collect())
            .collect()
    }
}

/// So many weighted sums of the rows of `values`.
fn sums<I: Iterator<Item = (usize, f64)>>(
    values: &Array2<f64>,
    count: usize,
    terms: impl Fn(usize) -> I + Sync,
) -> Array2<f64> {
    let mut sums = Array2::zeros((count, values.ncols()));
    let each = flat_mut(&mut sums).par_chunks_mut(values.ncols()).enumerate();
    each.with_min_len(grain(8 * values.ncols())).for_each(|(at, sum)| {
        vectorised(
            #[inline(always)]
            || {
                for (source, weight) in terms(at).filter(|term| term.1 > 1e-100) {
                    sum.iter_mut().zip(row(values, source)).for_each(|(sum, x)| *sum += weight * x);
                }
            },
        );
    });
    sums
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::random::{normal, seeded};

    #[test]
    fn blurring_in_two_steps_equals_the_plain_sum() {
        for (width, height, topology) in [
            (5, 2, Topology::Hexagonal),
            (1, 4, Topology::Hexagonal),
            (3, 4, Topology::Rectangular),
        ] {
            let grid = Grid { width, height, topology };
            let values = normal(&mut seeded(0), (grid.units(), 2));
            let weights = Array2::from_shape_fn([grid.units(); 2], |(a, b)| {
                (-(grid.distance(a, b) / 1.3).powi(2) / 2.0).exp()
            });
            assert!(
                (grid.blur(&values, 1.3) - weights.dot(&values))
                    .iter()
                    .all(|miss| miss.abs() < 1e-12)
            );
        }
    }
}
