//! The `f32` matrix product under neural networks. It packs nothing and allocates nothing,
//! so it is as quick on a batch of 32 small rows as on large shapes.

use std::ops::Range;

use pulp::{Simd, WithSimd};
use serde::{Deserialize, Serialize};

use super::simd::{Aligned, LINE, vectorised};

/// A matrix whose rows are padded to whole cache lines. The padding never reaches a result.
#[derive(Clone, Serialize, Deserialize)]
#[serde(into = "Stored", from = "Stored")]
pub struct Dense {
    values: Aligned,
    rows: usize,
    columns: usize,
    stride: usize,
}

/// Some rows of a [`Dense`], open for writing.
pub struct Band<'a> {
    pub values: &'a mut [f32],
    pub stride: usize,
}

impl Dense {
    pub fn zeros(rows: usize, columns: usize) -> Self {
        let lines = columns.div_ceil(LINE);
        // A power of two would make the rows of a column compete for the same few cache sets.
        let stride = LINE * if lines.is_multiple_of(8) { lines + 1 } else { lines };
        Self { values: Aligned::zeros(rows * stride), rows, columns, stride }
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn columns(&self) -> usize {
        self.columns
    }

    #[inline]
    pub fn row(&self, row: usize) -> &[f32] {
        &self.values[row * self.stride..][..self.columns]
    }

    #[inline]
    pub fn row_mut(&mut self, row: usize) -> &mut [f32] {
        &mut self.values[row * self.stride..][..self.columns]
    }

    /// Each row as whole lines, so that a loop over it needs no remainder.
    #[inline(always)]
    pub fn lines(&self) -> impl Iterator<Item = &[[f32; LINE]]> {
        let lines = self.columns.div_ceil(LINE);
        self.values.as_chunks().0.chunks_exact(self.stride / LINE).map(move |row| &row[..lines])
    }

    #[inline(always)]
    pub fn lines_mut(&mut self) -> impl Iterator<Item = &mut [[f32; LINE]]> {
        let (lines, stride) = (self.columns.div_ceil(LINE), self.stride / LINE);
        self.values.as_chunks_mut().0.chunks_exact_mut(stride).map(move |row| &mut row[..lines])
    }

    /// All values, with the padding.
    pub fn values(&self) -> &[f32] {
        &self.values
    }

    pub fn clear_padding(&mut self, rows: usize) {
        for row in self.values.chunks_exact_mut(self.stride).take(rows) {
            row[self.columns..].fill(0.0);
        }
    }

    pub fn band(&mut self, rows: usize) -> Band<'_> {
        Band { values: &mut self.values[..rows * self.stride], stride: self.stride }
    }

    pub fn bands(&mut self, rows: usize) -> impl Iterator<Item = Band<'_>> {
        let stride = self.stride;
        self.values.chunks_mut(rows * stride).map(move |values| Band { values, stride })
    }

    /// Becomes the transpose of as many of `other`'s rows as fit.
    pub fn transpose_from(&mut self, other: &Self) {
        let (from, stride) = (other.values(), other.stride);
        // A strip's source lines stay in the first-level cache while it is written out.
        for first in (0..self.columns).step_by(LINE) {
            let strip = &from[first * stride..(first + LINE).min(self.columns) * stride];
            for (row, to) in self.values.chunks_exact_mut(self.stride).enumerate() {
                for (to, from) in to[first..].iter_mut().zip(strip.chunks_exact(stride)) {
                    *to = from[row];
                }
            }
        }
    }
}

#[derive(Serialize, Deserialize)]
struct Stored {
    shape: (usize, usize),
    #[serde(with = "crate::codec::array")]
    values: Vec<f32>,
}

impl From<Dense> for Stored {
    fn from(dense: Dense) -> Self {
        let values = (0..dense.rows).flat_map(|row| dense.row(row)).copied().collect();
        Self { shape: (dense.rows, dense.columns), values }
    }
}

impl From<Stored> for Dense {
    fn from(Stored { shape: (rows, columns), values }: Stored) -> Self {
        let mut dense = Self::zeros(rows, columns);
        for (row, values) in values.chunks_exact(columns).enumerate() {
            dense.row_mut(row).copy_from_slice(values);
        }
        dense
    }
}

/// Replaces each value of the first rows by what `merge` makes of it and its twin in the second.
#[inline(always)]
pub fn combine<'a>(
    rows: impl Iterator<Item = (&'a mut [[f32; LINE]], &'a [[f32; LINE]])>,
    merge: impl Fn(f32, f32) -> f32,
) {
    vectorised(
        #[inline(always)]
        move || {
            for (lines, twins) in rows {
                for (line, twin) in lines.iter_mut().zip(twins) {
                    let (mut merged, twin) = (*line, *twin);
                    for lane in 0..LINE {
                        merged[lane] = merge(merged[lane], twin[lane]);
                    }
                    // Keeps the compiler from vectorising across lines, by gathers.
                    *std::hint::black_box(line) = merged;
                }
            }
        },
    );
}

/// `out = left · right`, over as many rows as `out` has.
pub fn product(out: Band, left: &Dense, right: &Dense) {
    let depth = 0..right.rows;
    pulp::Arch::new().dispatch(Product::<false> { out, left, first: 0, right, depth, add: false });
}

/// `out = leftᵀ · right` over the first `depth` rows of both, or `out +=` with `add`.
/// The rows of `out` stand for the columns of `left` from `first` on.
pub fn transposed_product(
    out: Band,
    (left, first): (&Dense, usize),
    right: &Dense,
    depth: usize,
    add: bool,
) {
    pulp::Arch::new().dispatch(Product::<true> { out, left, first, right, depth: 0..depth, add });
}

struct Product<'a, const TRANSPOSED: bool> {
    out: Band<'a>,
    left: &'a Dense,
    first: usize,
    right: &'a Dense,
    depth: Range<usize>,
    add: bool,
}

/// So many rows of a strip of `right` stay in the first-level cache.
const DEPTH_BLOCK: usize = 128;

impl<const TRANSPOSED: bool> WithSimd for Product<'_, TRANSPOSED> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        let vectors = self.right.columns.div_ceil(S::F32_LANES);
        let depth = self.depth.end;
        let block = depth.div_ceil((depth / DEPTH_BLOCK).max(1)).max(1);
        for start in (0..depth).step_by(block) {
            self.depth = start..depth.min(start + block);
            let mut vector = 0;
            while vector < vectors {
                vector += match vectors - vector {
                    4.. if S::REGISTER_COUNT >= 32 => self.strip::<S, 6, 4>(simd, vector),
                    2.. => self.strip::<S, 6, 2>(simd, vector),
                    _ => self.strip::<S, 8, 1>(simd, vector),
                };
            }
            self.add = true;
        }
    }
}

impl<const TRANSPOSED: bool> Product<'_, TRANSPOSED> {
    /// Fills `WIDE` vectors of every row, and returns `WIDE`.
    #[inline(always)]
    fn strip<S: Simd, const TALL: usize, const WIDE: usize>(
        &mut self,
        simd: S,
        at: usize,
    ) -> usize {
        let rows = self.out.values.len() / self.out.stride;
        let mut row = 0;
        while row < rows {
            row += match rows - row {
                left if left >= TALL => self.tile::<S, TALL, WIDE>(simd, row, at),
                4.. => self.tile::<S, 4, WIDE>(simd, row, at),
                2.. => self.tile::<S, 2, WIDE>(simd, row, at),
                _ => self.tile::<S, 1, WIDE>(simd, row, at),
            };
        }
        WIDE
    }

    /// Sums `TALL` rows by `WIDE` vectors in registers, and returns `TALL`.
    #[inline(always)]
    fn tile<S: Simd, const TALL: usize, const WIDE: usize>(
        &mut self,
        simd: S,
        row: usize,
        at: usize,
    ) -> usize {
        let Self { left, right, .. } = *self;
        let (start, depth) = (self.depth.start, self.depth.len());
        let (out, out_stride) =
            (S::as_mut_simd_f32s(self.out.values).0, self.out.stride / S::F32_LANES);
        let right_stride = right.stride / S::F32_LANES;
        let right = &S::as_simd_f32s(&right.values).0[start * right_stride + at..];

        let mut sums = [[simd.splat_f32s(0.0); WIDE]; TALL];
        let mut left_rows: [&[f32]; TALL] = [&[]; TALL];
        for i in 0..TALL {
            if self.add {
                sums[i].copy_from_slice(&out[(row + i) * out_stride + at..][..WIDE]);
            }
            if !TRANSPOSED {
                left_rows[i] = &left.values[(row + i) * left.stride + start..][..depth];
            }
        }
        let (left_stride, left) = (left.stride, left.values());
        let corner = start * left_stride + self.first + row;
        for step in 0..depth {
            let right = &right[step * right_stride..][..WIDE];
            let across =
                if TRANSPOSED { &left[corner + step * left_stride..][..TALL] } else { &[] };
            for i in 0..TALL {
                let factor =
                    simd.splat_f32s(if TRANSPOSED { across[i] } else { left_rows[i][step] });
                for j in 0..WIDE {
                    sums[i][j] = simd.mul_add_e_f32s(factor, right[j], sums[i][j]);
                }
            }
        }
        for (i, sums) in sums.iter().enumerate() {
            out[(row + i) * out_stride + at..][..WIDE].copy_from_slice(sums);
        }
        TALL
    }
}

#[cfg(test)]
mod tests {
    use ndarray::Array2;

    use super::*;
    use crate::math::random::{normal, seeded};

    fn dense(matrix: &Array2<f64>) -> Dense {
        Stored { shape: matrix.dim(), values: matrix.iter().map(|&x| x as f32).collect() }.into()
    }

    #[test]
    fn products_match_ndarray_on_every_tile_shape() {
        let mut random = seeded(0);
        for (rows, depth, columns) in [(1, 1, 1), (13, 5, 17), (23, 300, 113), (32, 17, 128)] {
            let left = normal(&mut random, (rows, depth));
            let right = normal(&mut random, (depth, columns));
            let mut flipped = Dense::zeros(depth, rows);
            flipped.transpose_from(&dense(&left));
            let mut outs = [Dense::zeros(rows, columns), Dense::zeros(rows, columns)];
            product(outs[0].band(rows), &dense(&left), &dense(&right));
            transposed_product(outs[1].band(rows), (&flipped, 0), &dense(&right), depth, false);
            for ((row, column), expected) in left.dot(&right).indexed_iter() {
                for out in &outs {
                    assert!((f64::from(out.row(row)[column]) - expected).abs() < 1e-3);
                }
            }
        }
    }
}
