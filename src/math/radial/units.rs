//! Radial units in one precision, and the kernels that measure and sum them.

use bytemuck::{cast_slice, cast_slice_mut};
use ndarray::{Array2, ArrayView2};
use pulp::{Simd, WithSimd};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::math::distance::{PANEL, WIDE, dot, unit_factor};
use crate::math::flat;
use crate::math::norm::term;
use crate::math::panels::{Panels, padded, panel_dot, panel_least};
use crate::math::real::{Real, Vector};
use crate::math::simd::Aligned;

const BLOCK_PANELS: usize = 16;
/// So many queries share each load of the units' coordinates.
const TILE: usize = 4;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Basis {
    Gaussian,
    Multiquadric,
    InverseMultiquadric,
    InverseQuadratic,
}

impl Basis {
    /// Turns reaches into answers: 2^−(reach − `nearest`), √(1 + reach), one over that, or 1 / (1 + reach).
    #[inline(always)]
    fn answer<T: Real, S: Simd>(self, simd: S, reaches: &mut [T], nearest: T) {
        let (one, nearest) = (T::one().splat(simd), nearest.splat(simd));
        let reaches: &mut [Vector<T, S>] = cast_slice_mut(reaches);
        if self == Self::Gaussian {
            for some in reaches.as_chunks_mut::<WIDE>().0 {
                for reach in some {
                    *reach = T::halvings(simd, T::minus(simd, *reach, nearest));
                }
            }
        } else if self == Self::InverseQuadratic {
            for reach in reaches {
                *reach = T::over(simd, one, T::plus(simd, one, *reach));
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
            Self::InverseQuadratic => (-answer * answer, answer.recip() - 1.0),
        }
    }
}

pub struct Units<T> {
    basis: Basis,
    pub(super) count: usize,
    /// Brings the centres to about unit size, where no square overflows.
    factor: f64,
    centers: Panels<T>,
    /// One over each squared spread.
    pub(super) gains: Aligned<T>,
    /// If there are these, the squared lengths of the centres in spreads, a reach is found through a dot product.
    /// It then lacks the point's own squared length.
    pub(super) squares: Option<Aligned<T>>,
    /// For each sum, the weight of every unit.
    pub(super) weights: Vec<Aligned<T>>,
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
            squares: None,
            weights: Vec::new(),
        }
    }

    pub(super) fn by_products(centers: &Array2<f64>, spread: f64) -> Self {
        let squares = flat(centers).chunks(centers.ncols()).map(|x| dot(x, x) / (spread * spread));
        Self {
            basis: Basis::Gaussian,
            count: centers.nrows(),
            factor: -2.0 / spread,
            centers: Panels::new(centers, 1.0 / spread),
            gains: Aligned::zeros(0),
            squares: Some(padded(squares)),
            weights: Vec::new(),
        }
    }

    fn padded_count(&self) -> usize {
        self.count.next_multiple_of(PANEL)
    }

    pub(super) fn weighted(self, weights: ArrayView2<f64>) -> Self {
        let weights = weights.columns().into_iter().map(|x| padded(x.iter().copied())).collect();
        Self { weights, ..self }
    }

    #[inline(always)]
    fn scaled(&self, value: f64) -> T {
        T::of((value * self.factor).clamp(-1e50, 1e50))
    }

    /// For each of up to [`TILE`] `points`, fills an equal part of `room` with the reaches of the units from `first` on.
    #[inline(always)]
    fn reaches<S: Simd>(&self, simd: S, points: &[T], first: usize, room: &mut [T]) {
        let (width, room) = (self.centers.width(), cast_slice_mut::<T, Vector<T, S>>(room));
        let mut parts = room.chunks_exact_mut(room.len() / TILE);
        if points.len() == TILE * width && S::REGISTER_COUNT >= 32 {
            let points = std::array::from_fn(|at| &points[at * width..][..width]);
            let out: [_; TILE] = std::array::from_fn(|_| parts.next().unwrap_or_default());
            return self.tile(simd, (points, first / PANEL), out);
        }
        for (point, out) in points.chunks(width).zip(parts) {
            self.tile(simd, ([point], first / PANEL), [out]);
        }
    }

    #[inline(always)]
    fn tile<S: Simd, const COUNT: usize>(
        &self,
        simd: S,
        points_and_first: ([&[T]; COUNT], usize),
        out: [&mut [Vector<T, S>]; COUNT],
    ) {
        if let Some(squares) = &self.squares {
            let squares: &[Vector<T, S>] = cast_slice(squares);
            return self.centers.measure::<_, _, { term::PRODUCTS }>(
                simd,
                points_and_first,
                out,
                #[inline(always)]
                |product, at| T::plus(simd, product, squares[at]),
            );
        }
        let gains: &[Vector<T, S>] = cast_slice(&self.gains);
        self.centers.measure::<_, _, { term::SQUARES }>(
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

    pub(super) fn sum<E>(
        &self,
        pack: &mut [Query],
        keep_going: impl Fn() -> Result<(), E>,
    ) -> Result<(), E> {
        let Some(width) = pack.first().map(|query| query.point.len()) else { return Ok(()) };
        let points: Vec<T> = pack.iter().flat_map(|x| x.point).map(|&x| self.scaled(x)).collect();
        let size =
            (PANEL * (1024 / width).clamp(1, BLOCK_PANELS)).min(self.padded_count().max(PANEL));
        let mut room = Aligned::zeros(TILE * size);
        for query in &mut *pack {
            query.sums.fill(0.0);
            query.sums[0] = T::max_value().wide();
        }
        for first in (0..self.count).step_by(size) {
            keep_going()?;
            let room = &mut room[..TILE * size.min(self.padded_count() - first)];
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
        if self.basis == Basis::Gaussian && (1..=2).contains(&sums.len()) {
            // One or two sums are the usual case, and are taken while the answers are still in registers.
            let [a, b] = [0, sums.len() - 1]
                .map(|at| cast_slice::<T, Vector<T, S>>(&self.weights[at][first..]));
            let (offset, mut both) = (T::of(*nearest).splat(simd), [T::zero().splat(simd); 2]);
            for ((&reach, &a), &b) in cast_slice(reaches).iter().zip(a).zip(b) {
                let answer = T::halvings(simd, T::minus(simd, reach, offset));
                both = [T::fused(simd, [answer, a, both[0]]), T::fused(simd, [answer, b, both[1]])];
            }
            for (sum, lanes) in sums.iter_mut().zip(both) {
                *sum += T::total(simd, lanes).wide();
            }
            return;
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
            (units.centers.width(), Aligned::zeros(TILE * units.padded_count()));
        for (points, out) in points.chunks(TILE * width).zip(out.chunks_mut(TILE * stride)) {
            units.reaches(simd, points, 0, &mut room);
            for (out, answers) in out.chunks_mut(stride).zip(room.chunks_mut(units.padded_count()))
            {
                units.basis.answer(simd, answers, T::zero());
                out[..units.count].copy_from_slice(&answers[..units.count]);
            }
        }
    }
}

/// A pack of queries meets the units from `first` on, a tile at a time, for whose reaches there is `room`.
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
        let (width, size) = (units.centers.width(), room.len() / TILE);
        for (queries, points) in pack.chunks_mut(TILE).zip(points.chunks(TILE * width)) {
            units.reaches(simd, points, first, room);
            for (query, reaches) in queries.iter_mut().zip(room.chunks_mut(size)) {
                units.add(simd, query, first, reaches);
            }
        }
    }
}

pub(super) struct Query<'a> {
    pub(super) point: &'a [f64],
    pub(super) without: Option<usize>,
    pub(super) sums: &'a mut [f64],
}
