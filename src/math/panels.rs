//! Many points, laid out for measuring the distance from one point to all of them.

use bytemuck::{cast_slice, cast_slice_mut};
use ndarray::Array2;
use pulp::{Simd, WithSimd};

use super::distance::{PANEL, WIDE, squares};
use super::flat;
use super::norm::{Norm, term};
use super::real::{Real, Vector};
use super::simd::Aligned;

/// `values`, and then zeros up to a whole panel.
pub fn padded<T: Real>(values: impl ExactSizeIterator<Item = f64>) -> Aligned<T> {
    let mut padded = Aligned::zeros(values.len().next_multiple_of(PANEL));
    padded.iter_mut().zip(values).for_each(|(padded, value)| *padded = T::of(value));
    padded
}

pub struct Panels<T> {
    /// For each panel and coordinate, the value at every point.
    coordinates: Aligned<T>,
    width: usize,
}

impl<T: Real> Panels<T> {
    /// Holds `points` times `factor`.
    pub fn new(points: &Array2<f64>, factor: f64) -> Self {
        let width = points.ncols();
        let coordinates = Aligned::zeros(points.nrows().next_multiple_of(PANEL) * width);
        let mut panels = Self { coordinates, width };
        for (at, point) in flat(points).chunks(width).enumerate() {
            panels.set(at, point.iter().map(|value| T::of(value * factor)));
        }
        panels
    }

    pub fn set(&mut self, at: usize, point: impl Iterator<Item = T>) {
        let runs = &mut self.coordinates.as_chunks_mut::<PANEL>().0[at / PANEL * self.width..];
        runs.iter_mut().zip(point).for_each(|(run, value)| run[at % PANEL] = value);
    }

    pub fn point(&self, at: usize) -> Vec<T> {
        let runs =
            &self.coordinates.as_chunks::<PANEL>().0[at / PANEL * self.width..][..self.width];
        runs.iter().map(|run| run[at % PANEL]).collect()
    }

    pub fn width(&self) -> usize {
        self.width
    }

    /// For each of `points`, fills its `out` with the [`squares`] of the panels from `first` on,
    /// after `finish`, which also gets the place of the vector among all.
    #[inline(always)]
    pub fn measure<S: Simd, const COUNT: usize, const TERM: u8>(
        &self,
        simd: S,
        (points, first): ([&[T]; COUNT], usize),
        mut out: [&mut [Vector<T, S>]; COUNT],
        finish: impl Fn(Vector<T, S>, usize) -> Vector<T, S>,
    ) {
        let each = PANEL * size_of::<T>() / size_of::<Vector<T, S>>();
        let runs = self.coordinates.as_chunks::<PANEL>().0;
        for at in (0..out[0].len()).step_by(WIDE) {
            let panel = &runs[(first + at / each) * self.width..][..self.width];
            let sums = squares::<_, _, _, TERM>(simd, panel, at % each, points);
            for (out, sums) in out.iter_mut().zip(sums) {
                for (lane, out) in out[at..at + WIDE].iter_mut().enumerate() {
                    *out = finish(sums[lane], first * each + at + lane);
                }
            }
        }
    }
}

impl Panels<f64> {
    /// Fills `out`, which holds whole panels, with the distances from `point` to the panels from `first` on.
    pub fn distances(&self, norm: Norm, (point, first): (&[f64], usize), out: &mut [f64]) {
        let (panels, arch) = (self, pulp::Arch::new());
        match norm {
            Norm::Minkowski(_) => {
                (first * PANEL..)
                    .zip(out)
                    .for_each(|(at, out)| *out = norm.distance(point, &self.point(at)));
            }
            Norm::Manhattan => {
                arch.dispatch(Distances::<{ term::SIZES }> { panels, norm, point, first, out })
            }
            Norm::Chebyshev => {
                arch.dispatch(Distances::<{ term::LARGEST }> { panels, norm, point, first, out })
            }
            _ => arch.dispatch(Distances::<{ term::SQUARES }> { panels, norm, point, first, out }),
        }
    }
}

struct Distances<'a, const TERM: u8> {
    panels: &'a Panels<f64>,
    norm: Norm,
    point: &'a [f64],
    first: usize,
    out: &'a mut [f64],
}

impl<const TERM: u8> WithSimd for Distances<'_, TERM> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let (is_angular, half) = (self.norm == Norm::Angular, simd.splat_f64s(0.5));
        self.panels.measure::<_, _, TERM>(
            simd,
            ([self.point], self.first),
            [cast_slice_mut(self.out)],
            #[inline(always)]
            |square, _| {
                if is_angular { simd.mul_f64s(square, half) } else { simd.sqrt_f64s(square) }
            },
        );
    }
}

/// The dot product of values that hold whole panels.
#[inline(always)]
pub fn panel_dot<T: Real, S: Simd>(simd: S, a: &[T], b: &[T]) -> T {
    let [a, b] = [a, b].map(|values| cast_slice::<T, Vector<T, S>>(values).as_chunks::<WIDE>().0);
    let mut sums = [T::zero().splat(simd); WIDE];
    for (a, b) in a.iter().zip(b) {
        for lane in 0..WIDE {
            sums[lane] = T::fused(simd, [a[lane], b[lane], sums[lane]]);
        }
    }
    T::total(simd, T::plus(simd, T::plus(simd, sums[0], sums[1]), T::plus(simd, sums[2], sums[3])))
}

/// The least of values that hold whole panels.
#[inline(always)]
pub fn panel_least<T: Real, S: Simd>(simd: S, values: &[T]) -> T {
    let mut least = T::max_value().splat(simd);
    for &[a, b, c, d] in cast_slice(values).as_chunks::<WIDE>().0 {
        least =
            T::lesser(simd, least, T::lesser(simd, T::lesser(simd, a, b), T::lesser(simd, c, d)));
    }
    T::least(simd, least)
}
