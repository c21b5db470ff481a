//! Distances: exact ones in `f64`, and quick ones in `f32` that rule out what is plainly far.

use ndarray::Array2;
use pulp::{Simd, WithSimd};

use super::norm::term;
use super::real::{Real, Vector};
use super::simd::Aligned;
use super::{prefetch, row};

/// The exact squared distance. It gives the same bits on every processor.
#[inline(always)]
pub fn squared(a: &[f64], b: &[f64]) -> f64 {
    let ((a_runs, a_rest), (b_runs, b_rest)) = (a.as_chunks::<16>(), b.as_chunks::<16>());
    let mut sum = 0.0;
    if !a_runs.is_empty() {
        let mut sums = [0.0; 16];
        for (a, b) in a_runs.iter().zip(b_runs) {
            for lane in 0..16 {
                sums[lane] += (a[lane] - b[lane]) * (a[lane] - b[lane]);
            }
        }
        for width in [8, 4, 2, 1] {
            for lane in 0..width {
                sums[lane] += sums[lane + width];
            }
        }
        sum = sums[0];
    }
    for (a, b) in a_rest.iter().zip(b_rest) {
        sum += (a - b) * (a - b);
    }
    sum
}

/// How far an `f32` distance over `dimensions` can be from the exact one, as a share of
/// the distance plus the length of either point.
pub fn rounding(dimensions: usize) -> f32 {
    (dimensions + 8) as f32 * f32::EPSILON / 2.0
}

/// A factor that brings `points` to about unit size, where `f32` neither overflows nor underflows.
pub fn unit_factor(points: &Array2<f64>) -> f64 {
    let spaced = points.outer_iter().step_by(points.nrows() / 256 + 1);
    let largest = spaced.flatten().fold(0.0, |largest: f64, value| largest.max(value.abs()));
    if largest > 1e-300 { 1.0 / largest } else { 1.0 }
}

/// Cuts a coordinate short where its square would overflow. Distances can only shrink by that.
#[inline(always)]
pub fn to_f32(value: f64) -> f32 {
    (value as f32).clamp(-1e16, 1e16)
}

/// The points in a panel.
pub const PANEL: usize = 64;

/// Squared distances from one point to each of a panel's.
pub type Reach = [f32; PANEL];

/// Up to [`PANEL`] points, coordinate by coordinate, so that one instruction serves many of them.
#[derive(Clone)]
pub struct Panel(Aligned);

impl Panel {
    pub fn new(dimensions: usize) -> Self {
        Self(Aligned::zeros(dimensions * PANEL))
    }

    #[inline(always)]
    pub fn set(&mut self, slot: usize, point: impl Iterator<Item = f32>) {
        for (coordinates, value) in self.0.as_chunks_mut::<PANEL>().0.iter_mut().zip(point) {
            coordinates[slot % PANEL] = value;
        }
    }

    /// Sets the first slots to the rows `members` of `points`, times `factor`.
    /// It stays out of the dispatch, where its stores would become scatters, which are slower.
    #[inline(never)]
    pub fn fill(&mut self, points: &Array2<f64>, members: &[u32], factor: f64) {
        let width = points.ncols();
        prefetch(members.iter().map(|&member| row(points, member as usize)));
        let coordinates = &mut self.0.as_chunks_mut::<PANEL>().0[..width];
        for (quarter, four) in members.chunks(4).enumerate() {
            let [a, b, c, d] =
                [0, 1, 2, 3].map(|at| &row(points, four[at % four.len()] as usize)[..width]);
            for (at, values) in coordinates.iter_mut().enumerate() {
                values.as_chunks_mut().0[quarter % (PANEL / 4)] =
                    [a[at], b[at], c[at], d[at]].map(|x| to_f32(x * factor));
            }
        }
    }

    /// For each coordinate, its value at every point.
    #[inline(always)]
    pub fn coordinates(&self) -> &[[f32; PANEL]] {
        self.0.as_chunks().0
    }

    /// Fills one of `out` for each of `others`, with the squares of the distances that this `term` makes.
    pub fn distances(&self, term: u8, others: &[&[f32]], out: &mut [Reach]) {
        let (panel, arch) = (self, pulp::Arch::new());
        match term {
            term::SIZES => arch.dispatch(Distances::<{ term::SIZES }> { panel, others, out }),
            term::LARGEST => arch.dispatch(Distances::<{ term::LARGEST }> { panel, others, out }),
            _ => arch.dispatch(Distances::<{ term::SQUARES }> { panel, others, out }),
        }
    }
}

struct Distances<'a, const TERM: u8> {
    panel: &'a Panel,
    others: &'a [&'a [f32]],
    out: &'a mut [Reach],
}

impl<const TERM: u8> WithSimd for Distances<'_, TERM> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        let mut done = 0;
        while done < self.others.len() {
            done += match self.others.len() - done {
                4.. if S::REGISTER_COUNT >= 32 => self.tile::<S, 4>(simd, done),
                2.. => self.tile::<S, 2>(simd, done),
                _ => self.tile::<S, 1>(simd, done),
            };
        }
    }
}

impl<const TERM: u8> Distances<'_, TERM> {
    /// Serves `COUNT` of the others, and returns `COUNT`.
    #[inline(always)]
    fn tile<S: Simd, const COUNT: usize>(&mut self, simd: S, first: usize) -> usize {
        let mut others: [&[f32]; COUNT] = [&[]; COUNT];
        others.copy_from_slice(&self.others[first..first + COUNT]);
        for at in (0..PANEL / S::F32_LANES).step_by(WIDE) {
            let sums = squares::<_, _, _, TERM>(simd, self.panel.coordinates(), at, others);
            for (i, sums) in sums.iter().enumerate() {
                S::as_mut_simd_f32s(&mut self.out[first + i]).0[at..at + WIDE]
                    .copy_from_slice(sums);
            }
        }
        COUNT
    }
}

/// So many vectors of a panel are measured at a time.
pub const WIDE: usize = 4;

/// The squared distances from each of `others` to [`WIDE`] vectors of a panel's points, from vector `at` on.
/// With the `TERM` of products it gives dot products: a shorter way, which cancels where points are close.
#[inline(always)]
pub fn squares<T: Real, S: Simd, const COUNT: usize, const TERM: u8>(
    simd: S,
    coordinates: &[[T; PANEL]],
    at: usize,
    mut others: [&[T]; COUNT],
) -> [[Vector<T, S>; WIDE]; COUNT] {
    for other in &mut others {
        *other = &other[..coordinates.len()];
    }
    let each = size_of::<[T; PANEL]>() / size_of::<Vector<T, S>>();
    let vectors: &[Vector<T, S>] = bytemuck::cast_slice(coordinates.as_flattened());
    let mut sums = [[T::zero().splat(simd); WIDE]; COUNT];
    for (dimension, values) in (0..coordinates.len()).zip(vectors.chunks_exact(each)) {
        let values = &values[at..at + WIDE];
        for i in 0..COUNT {
            let other = others[i][dimension].splat(simd);
            for j in 0..WIDE {
                let gap = T::minus(simd, values[j], other);
                sums[i][j] = match TERM {
                    term::PRODUCTS => T::fused(simd, [values[j], other, sums[i][j]]),
                    term::SIZES => T::plus(simd, T::size(simd, gap), sums[i][j]),
                    term::LARGEST => T::greater(simd, T::size(simd, gap), sums[i][j]),
                    _ => T::fused(simd, [gap, gap, sums[i][j]]),
                };
            }
        }
    }
    if matches!(TERM, term::SIZES | term::LARGEST) {
        for sum in sums.as_flattened_mut() {
            *sum = T::times(simd, *sum, *sum);
        }
    }
    sums
}

/// The dot product, for use inside a dispatch.
#[inline(always)]
pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    let ((a_runs, a_rest), (b_runs, b_rest)) = (a.as_chunks::<8>(), b.as_chunks::<8>());
    let mut sums = [0.0; 8];
    for (a, b) in a_runs.iter().zip(b_runs) {
        for lane in 0..8 {
            sums[lane] += a[lane] * b[lane];
        }
    }
    sums.iter().sum::<f64>() + a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum::<f64>()
}

/// The sum of the squared gaps, each times its weight, for use inside a dispatch.
#[inline(always)]
pub fn weighted_squared(a: &[f64], b: &[f64], weights: &[f64]) -> f64 {
    let [a, b, weights] = [a, b, weights].map(|values| values.as_chunks::<4>());
    let mut sums = [0.0; 4];
    for ((a, b), weights) in a.0.iter().zip(b.0).zip(weights.0) {
        for lane in 0..4 {
            sums[lane] += (a[lane] - b[lane]) * (a[lane] - b[lane]) * weights[lane];
        }
    }
    let rest =
        a.1.iter().zip(b.1).zip(weights.1).map(|((a, b), weight)| (a - b) * (a - b) * weight);
    sums.iter().sum::<f64>() + rest.sum::<f64>()
}

/// A bit for each slot at which `holds` is true.
#[inline(always)]
pub fn mask(holds: impl Fn(usize) -> bool) -> u64 {
    let mut bits = 0;
    for slot in 0..PANEL {
        bits |= u64::from(holds(slot)) << slot;
    }
    bits
}

/// The positions of the set bits.
#[inline(always)]
pub fn slots(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let slot = (mask != 0).then(|| mask.trailing_zeros() as usize % PANEL);
        mask &= mask.wrapping_sub(1);
        slot
    })
}
