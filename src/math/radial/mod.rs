//! A layer of radial units, and the one routine that sums their answers.
//!
//! Everything is measured in *reach*: the squared distance to a unit over its squared spread.

mod units;

use ndarray::{Array2, ArrayView2};
use rayon::prelude::*;

use self::units::Query;
pub use self::units::{Basis, Units};
use crate::math::distance::{dot, unit_factor};
use crate::math::{flat, flat_mut, grain, row};

/// So many queries meet a block of units while it is in cache.
const PACK: usize = 48;
/// `f32` leaves an answer's third digit alone up to this reach, and for points within so many spreads of the origin:
/// the first when it sums squared differences, and the second when it takes the shorter way through products.
const QUICK_REACH: f64 = 1024.0;
const QUICK_SPREADS: [f64; 2] = [512.0, 32.0];

/// Units with weights.
pub struct Layer {
    exact: Units<f64>,
    /// With their spread.
    quick: Option<(Units<f32>, f64)>,
}

impl Layer {
    /// `weights` has a row for each unit, and a column for each sum.
    pub fn new(
        basis: Basis,
        centers: &Array2<f64>,
        spreads: &[f64],
        weights: ArrayView2<f64>,
    ) -> Self {
        Self { exact: Units::new(basis, centers, spreads).weighted(weights), quick: None }
    }

    /// Gaussian units of one spread whose sums are only compared with each other, so that nothing cancels.
    /// If they are many, `f32` serves the rows for which it is precise enough.
    pub fn for_shares(centers: &Array2<f64>, spread: f64, weights: ArrayView2<f64>) -> Self {
        let spreads = vec![spread; centers.nrows()];
        let layer = Self::new(Basis::Gaussian, centers, &spreads, weights);
        let suits_f32 = centers.len() > 4096 && (1e-20..1e20).contains(&layer.exact.gains[0]);
        let quick = || {
            let typical = (dot(flat(centers), flat(centers)) / centers.nrows() as f64).sqrt();
            let units = match typical < QUICK_SPREADS[1] * spread / 2.0 {
                true => Units::by_products(centers, spread),
                false => Units::new(Basis::Gaussian, centers, &spreads),
            };
            (units.weighted(weights), spread)
        };
        Self { quick: suits_f32.then(quick), ..layer }
    }

    /// For each point a number r, and then the weighted sums of the units' answers over 2^−r.
    /// With Gaussian units r is the reach of the nearest, so the sums never underflow.
    /// `without` may name, for a point, a unit that takes no part.
    pub fn sums<E: Send>(
        &self,
        points: &Array2<f64>,
        without: impl Fn(usize) -> Option<usize> + Sync,
        keep_going: impl Fn() -> Result<(), E> + Sync,
    ) -> Result<Array2<f64>, E> {
        let width = 1 + self.exact.weights.len();
        let mut all = Array2::zeros((points.nrows(), width));
        let packs = flat_mut(&mut all).par_chunks_mut(PACK * width).enumerate();
        let work = PACK * self.exact.count * points.ncols() / 8;
        packs.with_min_len(grain(work)).try_for_each(|(pack, sums)| {
            let queries = (pack * PACK..).zip(sums.chunks_mut(width));
            let mut queries: Vec<Query> = queries
                .map(|(at, sums)| Query { point: row(points, at), without: without(at), sums })
                .collect();
            if let Some((quick, spread)) = &self.quick {
                quick.sum(&mut queries, &keep_going)?;
                queries.retain_mut(|Query { point, sums, .. }| {
                    let (square, by_products) =
                        (dot(point, point) / (spread * spread), quick.squares.is_some());
                    sums[0] += if by_products { square } else { 0.0 };
                    let is_near = sums[0] <= QUICK_REACH
                        && square.sqrt() <= QUICK_SPREADS[usize::from(by_products)];
                    !(is_near && sums.iter().all(|sum| sum.is_finite()))
                });
            }
            self.exact.sum(&mut queries, &keep_going)
        })?;
        Ok(all)
    }
}

/// The median distance from a point to the nearest other, among some of the points that have no twin.
pub fn spacing<E: Send>(
    points: &Array2<f64>,
    keep_going: impl Fn() -> Result<(), E> + Sync,
) -> Result<Option<f64>, E> {
    let (count, unit) = (points.nrows(), 1.0 / unit_factor(points));
    let members: Vec<usize> = (0..count).step_by(count / 256 + 1).collect();
    let no_weights = Array2::zeros((count, 0));
    let layer = Layer::new(Basis::Gaussian, points, &vec![unit; count], no_weights.view());
    let some = points.select(ndarray::Axis(0), &members);
    let mut reaches = flat(&layer.sums(&some, |at| Some(members[at]), keep_going)?).to_vec();
    reaches.retain(|&reach| reach > 0.0 && reach < f64::MAX);
    Ok(crate::math::moments::median(&mut reaches).map(|reach| reach.sqrt() * unit))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::distance::squared;
    use crate::math::random::{normal, seeded};

    #[test]
    fn sums_equal_the_plain_ones_near_and_far() {
        let mut random = seeded(0);
        let (centers, weights) =
            (normal(&mut random, (2500, 3)), normal(&mut random, (2500, 1)).abs());
        for (spread, distance) in [(0.3, 1.0), (0.3, 5.0), (0.3, 1e4), (0.05, 1.0)] {
            let layer = Layer::for_shares(&centers, spread, weights.view());
            let points = normal(&mut random, (50, 3)) * distance;
            let sums = layer.sums(&points, Some, || Ok::<(), ()>(())).unwrap();
            for at in 0..50 {
                let reach =
                    |unit| squared(row(&points, at), row(&centers, unit)) / (spread * spread);
                let others = (0..2500).filter(|&unit| unit != at);
                let nearest = others.clone().map(reach).fold(f64::MAX, f64::min);
                let plain: f64 =
                    others.map(|x| weights[(x, 0)] * (nearest - reach(x)).exp2()).sum();
                let found = sums[(at, 1)] * (nearest - sums[(at, 0)]).exp2();
                assert!((found / plain - 1.0).abs() < 1e-3, "{found} is not {plain}");
            }
        }
    }
}
