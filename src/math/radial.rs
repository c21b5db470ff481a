//! A layer of radial units, and the one routine that sums their answers.
//!
//! Everything is measured in *reach*: the squared distance to a unit over its squared spread.

use bytemuck::{cast_slice, cast_slice_mut};
use ndarray::{Array2, ArrayView2};
use pulp::{Simd, WithSimd};
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::distance::{PANEL, unit_factor};
use super::panels::{Panels, padded, panel_dot, panel_least};
use super::real::{Real, Vector};
use super::simd::Aligned;
use super::{flat, flat_mut, grain, row};

/// So many queries meet a block of units while it is in cache.
const PACK: usize = 48;
const BLOCK_PANELS: usize = 16;
/// Up to this reach, and with coordinates of up to so many spreads, `f32` leaves an answer's third digit alone.
const QUICK_REACH: f64 = 1024.0;
const QUICK_SPREADS: f64 = 256.0;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Basis {
    Gaussian,
    Multiquadric,
    InverseMultiquadric,
}

impl Basis {
    /// Turns reaches into answers: 2^−(reach − `nearest`), √(1 + reach), or one over that.
    #[inline(always)]
    fn answer<T: Real, S: Simd>(self, simd: S, reaches: &mut [T], nearest: T) {
        let (one, nearest) = (T::one().splat(simd), nearest.splat(simd));
        let reaches: &mut [Vector<T, S>] = cast_slice_mut(reaches);
        if self == Self::Gaussian {
            for reach in reaches {
                *reach = T::halvings(simd, T::minus(simd, *reach, nearest));
            }
        } else {
            for reach in reaches {
                let root = T::root(simd, T::plus(simd, one, *reach));
                *reach = if self == Self::Multiquadric { root } else { T::over(simd, one, root) };
            }
        }
    }

    /// At a unit that gave `answer`: the slope of the answer by the reach, and the reach.
    pub fn slope_and_reach(self, answer: f64) -> (f64, f64) {
        match self {
            Self::Gaussian => (-std::f64::consts::LN_2 * answer, -answer.log2()),
            Self::Multiquadric => (0.5 / answer, answer * answer - 1.0),
            Self::InverseMultiquadric => (-0.5 * answer.powi(3), answer.powi(-2) - 1.0),
        }
    }
}

pub struct Units<T> {
    basis: Basis,
    count: usize,
    /// Brings the centres to about unit size, where no square overflows.
    factor: f64,
    centers: Panels<T>,
    /// One over each squared spread.
    gains: Aligned<T>,
    /// For each sum, the weight of every unit.
    weights: Vec<Aligned<T>>,
}

impl<T: Real> Units<T> {
    pub fn new(basis: Basis, centers: &Array2<f64>, spreads: &[f64]) -> Self {
        let factor = unit_factor(centers);
        let gain = |spread: &f64| (spread * factor).powi(-2).clamp(1e-100, 1e100);
        let (count, gains) = (centers.nrows(), padded(spreads.iter().map(gain)));
        Self {
            basis,
            count,
            factor,
            centers: Panels::new(centers, factor),
            gains,
            weights: Vec::new(),
        }
    }

    fn weighted(self, weights: ArrayView2<f64>) -> Self {
        let weights = weights.columns().into_iter().map(|x| padded(x.iter().copied())).collect();
        Self { weights, ..self }
    }

    #[inline(always)]
    fn scaled(&self, value: f64) -> T {
        T::of((value * self.factor).clamp(-1e50, 1e50))
    }

    /// Fills each of `out` with the reaches from one of `points` to the panels from `first` on.
    #[inline(always)]
    fn reaches<S: Simd, const COUNT: usize>(
        &self,
        simd: S,
        points_and_first: ([&[T]; COUNT], usize),
        out: [&mut [Vector<T, S>]; COUNT],
    ) {
        let gains: &[Vector<T, S>] = cast_slice(&self.gains);
        self.centers.measure(
            simd,
            points_and_first,
            out,
            #[inline(always)]
            |square, at| T::times(simd, square, gains[at]),
        );
    }

    /// Writes the answers of all units to each of `points`, at every `stride` of `out`.
    pub fn answer(&self, points: &[f64], out: &mut [T], stride: usize) {
        let points: Vec<T> = points.iter().map(|&value| self.scaled(value)).collect();
        pulp::Arch::new().dispatch(Answer { units: self, points: &points, out, stride });
    }

    fn sum<E>(&self, pack: &mut [Query], keep_going: impl Fn() -> Result<(), E>) -> Result<(), E> {
        let Some(width) = pack.first().map(|query| query.point.len()) else { return Ok(()) };
        let points: Vec<T> = pack.iter().flat_map(|x| x.point).map(|&x| self.scaled(x)).collect();
        let size = (PANEL * (1024 / width).clamp(1, BLOCK_PANELS)).min(self.gains.len());
        let mut room = Aligned::zeros(2 * size);
        for query in &mut *pack {
            query.sums.fill(0.0);
            query.sums[0] = T::max_value().wide();
        }
        for first in (0..self.count).step_by(size) {
            keep_going()?;
            let room = &mut room[..2 * size.min(self.gains.len() - first)];
            pulp::Arch::new().dispatch(Sum { units: self, pack, points: &points, first, room });
        }
        Ok(())
    }

    /// Adds to a query's sums the units from `first` on, whose `reaches` are given.
    #[inline(always)]
    fn add<S: Simd>(&self, simd: S, query: &mut Query, first: usize, reaches: &mut [T]) {
        let real = reaches.len().min(self.count - first);
        reaches[real..].fill(T::max_value());
        if let Some(reach) =
            query.without.and_then(|unit| reaches.get_mut(unit.checked_sub(first)?))
        {
            *reach = T::max_value();
        }
        let (nearest, sums) = query.sums.split_first_mut().expect("the first is the reach");
        let least =
            if self.basis == Basis::Gaussian { panel_least(simd, reaches).wide() } else { 0.0 };
        if least < *nearest {
            let fading = (least - *nearest).exp2();
            sums.iter_mut().for_each(|sum| *sum *= fading);
            *nearest = least;
        }
        self.basis.answer(simd, reaches, T::of(*nearest));
        for (sum, weights) in sums.iter_mut().zip(&self.weights) {
            *sum += panel_dot(simd, reaches, &weights[first..]).wide();
        }
    }
}

struct Answer<'a, T> {
    units: &'a Units<T>,
    points: &'a [T],
    out: &'a mut [T],
    stride: usize,
}

impl<T: Real> WithSimd for Answer<'_, T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { units, points, out, stride } = self;
        let (width, mut room) =
            (points.len() / (out.len() / stride), Aligned::zeros(2 * units.gains.len()));
        for (points, out) in points.chunks(2 * width).zip(out.chunks_mut(2 * stride)) {
            let (a, b) = room.split_at_mut(units.gains.len());
            let pair = [&points[..width], &points[points.len() - width..]];
            units.reaches(simd, (pair, 0), [cast_slice_mut(a), cast_slice_mut(b)]);
            for (out, answers) in out.chunks_mut(stride).zip([a, b]) {
                units.basis.answer(simd, answers, T::zero());
                out[..units.count].copy_from_slice(&answers[..units.count]);
            }
        }
    }
}

/// A pack of queries meets the units from `first` on, two queries at a time, for whose reaches there is `room`.
struct Sum<'a, 'b, T> {
    units: &'a Units<T>,
    pack: &'a mut [Query<'b>],
    points: &'a [T],
    first: usize,
    room: &'a mut [T],
}

impl<T: Real> WithSimd for Sum<'_, '_, T> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { units, pack, points, first, room } = self;
        let (width, (a, b)) = (points.len() / pack.len(), room.split_at_mut(room.len() / 2));
        for (queries, points) in pack.chunks_mut(2).zip(points.chunks(2 * width)) {
            let pair = [&points[..width], &points[points.len() - width..]];
            units.reaches(simd, (pair, first / PANEL), [cast_slice_mut(a), cast_slice_mut(b)]);
            for (query, reaches) in queries.iter_mut().zip([&mut *a, &mut *b]) {
                units.add(simd, query, first, reaches);
            }
        }
    }
}

struct Query<'a> {
    point: &'a [f64],
    without: Option<usize>,
    sums: &'a mut [f64],
}

/// Units with weights.
pub struct Layer {
    exact: Units<f64>,
    quick: Option<Units<f32>>,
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
        let quick = || Units::new(Basis::Gaussian, centers, &spreads).weighted(weights);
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
            if let Some(quick) = &self.quick {
                quick.sum(&mut queries, &keep_going)?;
                let bound = QUICK_SPREADS / f64::from(quick.gains[0]).sqrt() / quick.factor;
                queries.retain(|query| {
                    query.sums[0] > QUICK_REACH || query.point.iter().any(|x| x.abs() > bound)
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
    Ok(super::moments::median(&mut reaches).map(|reach| reach.sqrt() * unit))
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
        let layer = Layer::for_shares(&centers, 0.3, weights.view());
        for distance in [1.0, 30.0, 1e4] {
            let points = normal(&mut random, (50, 3)) * distance;
            let sums = layer.sums(&points, Some, || Ok::<(), ()>(())).unwrap();
            for at in 0..50 {
                let reach = |unit| squared(row(&points, at), row(&centers, unit)) / 0.09;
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
