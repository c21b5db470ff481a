//! `f64` products and solvers. This file alone views ndarray's matrices as faer's.

use std::ops::Range;

use faer::linalg::matmul::matmul;
use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::linalg::solvers::{DenseSolveCore, Solve};
use faer::linalg::triangular_solve::{
    solve_lower_triangular_in_place, solve_upper_triangular_in_place,
};
use faer::reborrow::{Reborrow, ReborrowMut};
use faer::{Accum, MatMut, MatRef, Par, Side};
use ndarray::{Array2, ArrayView2, Axis, s};
use rayon::prelude::*;

use super::real::Real;
use super::simd::vectorised;
use super::{flat_mut, grain};

/// `matrix` is in row order, or is the transpose of one that is.
fn view<'a>(matrix: ArrayView2<'a, f64>) -> MatRef<'a, f64> {
    let (rows, columns) = matrix.dim();
    match matrix.to_slice() {
        Some(values) => MatRef::from_row_major_slice(values, rows, columns),
        None => {
            let values = matrix.reversed_axes().to_slice().expect("the matrix has no gaps");
            MatRef::from_column_major_slice(values, rows, columns)
        }
    }
}

/// A view for faer's solvers, whose rounding would otherwise depend on the number of threads.
fn for_solver(matrix: &Array2<f64>) -> MatRef<'_, f64> {
    faer::set_global_parallelism(Par::Seq);
    view(matrix.view())
}

fn owned(matrix: MatRef<f64>) -> Array2<f64> {
    Array2::from_shape_fn(matrix.shape(), |(row, column)| matrix[(row, column)])
}

fn multiply_into(out: &mut [f64], left: MatRef<f64>, right: MatRef<f64>) {
    let out = MatMut::from_row_major_slice_mut(out, left.nrows(), right.ncols());
    matmul(out, Accum::Replace, left, right, 1.0, Par::Seq);
}

/// `left · right`, on all cores when `left` has many rows.
pub fn product(left: ArrayView2<f64>, right: ArrayView2<f64>) -> Array2<f64> {
    const BAND: usize = 256;
    let (left, right) = (view(left), view(right));
    let mut out = Array2::zeros((left.nrows(), right.ncols()));
    flat_mut(&mut out)
        .par_chunks_mut(BAND * right.ncols())
        .with_min_len(grain(BAND * right.nrows() * right.ncols() / 16))
        .enumerate()
        .for_each(|(band, out)| {
            multiply_into(out, left.subrows(band * BAND, out.len() / right.ncols()), right);
        });
    out
}

/// `leftᵀ · right`, on all cores, for matrices with many more rows than columns.
pub fn cross_product(left: ArrayView2<f64>, right: ArrayView2<f64>) -> Array2<f64> {
    let rows = left.nrows();
    if rows <= 4096.max(4 * left.ncols()) {
        return product(left.t(), right);
    }
    let half =
        |rows| cross_product(left.slice_axis(Axis(0), rows), right.slice_axis(Axis(0), rows));
    let (upper, lower) = rayon::join(|| half((..rows / 2).into()), || half((rows / 2..).into()));
    upper + lower
}

/// `XᵀX` for an X of this shape that is never held whole: `fill` writes a range of its rows at a time.
/// Those are multiplied as `T`, and summed in `f64`.
pub fn gram<T: Real, E: Send>(
    (rows, width): (usize, usize),
    fill: impl Fn(Range<usize>, &mut [T]) -> Result<(), E> + Sync,
) -> Result<Array2<f64>, E> {
    const BLOCK: usize = 512;
    let shares = ((1 << 22) / (width * width)).clamp(2, 16).min(rows.div_ceil(8 * BLOCK).max(2));
    let share = rows.div_ceil(shares).max(BLOCK);
    let sums = (0..rows.div_ceil(share)).into_par_iter().map(|index| {
        let (mut sum, end) = (vec![0.0; width * width], rows.min((index + 1) * share));
        let (mut block, mut part) =
            (vec![T::zero(); BLOCK.min(rows) * width], vec![T::zero(); width * width]);
        for first in (index * share..end).step_by(BLOCK) {
            let count = BLOCK.min(end - first);
            fill(first..first + count, &mut block[..count * width])?;
            let x = MatRef::from_column_major_slice(&block[..count * width], width, count);
            let out = MatMut::from_column_major_slice_mut(&mut part, width, width);
            let (half, whole) = (BlockStructure::TriangularLower, BlockStructure::Rectangular);
            triangular::matmul(
                out,
                half,
                Accum::Replace,
                x,
                whole,
                x.transpose(),
                whole,
                T::one(),
                Par::Seq,
            );
            vectorised(
                #[inline(always)]
                || {
                    for (at, (sum, part)) in
                        sum.chunks_mut(width).zip(part.chunks(width)).enumerate()
                    {
                        sum[at..].iter_mut().zip(&part[at..]).for_each(|(sum, x)| *sum += x.wide());
                    }
                },
            );
        }
        Ok(sum)
    });
    let mut upper = Array2::zeros((width, width));
    for sum in sums.collect::<Result<Vec<_>, E>>()? {
        flat_mut(&mut upper).iter_mut().zip(sum).for_each(|(all, part)| *all += part);
    }
    Ok(Array2::from_shape_fn((width, width), |(a, b)| upper[(a.min(b), a.max(b))]))
}

/// The R of X = QR, for an X that [`gram`] would take. It has X's `XᵀX`, at X's own precision.
pub fn triangle<E>(
    (rows, width): (usize, usize),
    fill: impl Fn(Range<usize>, &mut [f64]) -> Result<(), E>,
) -> Result<Array2<f64>, E> {
    let (block, mut triangle) = (width.max(1024), Array2::zeros((0, width)));
    for first in (0..rows).step_by(block) {
        let range = first..rows.min(first + block);
        let mut stack = Array2::zeros((triangle.nrows() + range.len(), width));
        let (above, below) = flat_mut(&mut stack).split_at_mut(triangle.len());
        above.copy_from_slice(super::flat(&triangle));
        fill(range, below)?;
        triangle =
            if stack.nrows() > width { owned(for_solver(&stack).qr().thin_R()) } else { stack };
    }
    Ok(triangle)
}

/// The inverse of a symmetric matrix and the solution for `right`, or None unless it is positive definite.
pub fn inverse(matrix: &Array2<f64>, right: &Array2<f64>) -> Option<(Array2<f64>, Array2<f64>)> {
    let factors = for_solver(matrix).llt(Side::Lower).ok()?;
    // It is symmetric, and its transpose is quicker to copy.
    Some((owned(factors.inverse().transpose()), owned(factors.solve(view(right.view())).as_ref())))
}

/// A symmetric matrix as L·Lᵀ. It is factored in place, on all cores, and can be interrupted.
pub struct Cholesky(Array2<f64>);

impl Cholesky {
    /// None unless `matrix` is positive definite.
    pub fn new<E: Send>(
        mut matrix: Array2<f64>,
        advance: impl Fn(usize, usize) -> Result<(), E> + Sync,
    ) -> Result<Option<Self>, E> {
        const BAND: usize = 256;
        faer::set_global_parallelism(Par::Seq);
        let size = matrix.nrows();
        for first in (0..size).step_by(BAND) {
            let count = BAND.min(size - first);
            let (own, below) = flat_mut(&mut matrix)[first * size..].split_at_mut(count * size);
            let (done, rest) =
                MatMut::from_row_major_slice_mut(own, count, size).split_at_col_mut(first);
            let (done, mut corner) = (done.rb(), rest.subcols_mut(0, count));
            matmul(corner.rb_mut(), Accum::Add, done, done.transpose(), -1.0, Par::Seq);
            let Ok(factors) = corner.llt(Side::Lower) else { return Ok(None) };
            corner.copy_from(factors.L());
            below.par_chunks_mut(BAND * size).try_for_each(|band| {
                let rows = band.len() / size;
                let (left, rest) =
                    MatMut::from_row_major_slice_mut(band, rows, size).split_at_col_mut(first);
                let mut part = rest.subcols_mut(0, count);
                matmul(part.rb_mut(), Accum::Add, left.rb(), done.transpose(), -1.0, Par::Seq);
                solve_lower_triangular_in_place(factors.L(), part.transpose_mut(), Par::Seq);
                advance(first, size)
            })?;
        }
        Ok(Some(Self(matrix)))
    }

    pub fn solve(&self, mut right: Array2<f64>) -> Array2<f64> {
        let (lower, (rows, columns)) = (view(self.0.view()), right.dim());
        let mut unknowns = MatMut::from_row_major_slice_mut(flat_mut(&mut right), rows, columns);
        solve_lower_triangular_in_place(lower, unknowns.rb_mut(), Par::Seq);
        solve_upper_triangular_in_place(lower.transpose(), unknowns, Par::Seq);
        right
    }
}

/// Orthonormal columns that span those of `matrix`.
pub fn orthonormal(matrix: &Array2<f64>) -> Array2<f64> {
    owned(for_solver(matrix).qr().compute_thin_Q().as_ref())
}

/// The eigenvalues of a symmetric matrix in falling order, and the eigenvectors as columns.
pub fn eigen(matrix: &Array2<f64>) -> Option<(Vec<f64>, Array2<f64>)> {
    let eigen = for_solver(matrix).self_adjoint_eigen(Side::Lower).ok()?;
    let values = eigen.S().column_vector().iter().rev().copied().collect();
    let vectors = owned(eigen.U()).slice(s![.., ..;-1]).as_standard_layout().into_owned();
    Some((values, vectors))
}

/// `XᵀX` for `points` less `means`.
pub fn scatter<E: Send>(
    points: &Array2<f64>,
    means: &[f64],
    keep_going: impl Fn() -> Result<(), E> + Sync,
) -> Result<Array2<f64>, E> {
    gram(points.dim(), |rows, out: &mut [f64]| {
        for (at, out) in rows.zip(out.chunks_mut(means.len())) {
            out.iter_mut()
                .zip(super::row(points, at))
                .zip(means)
                .for_each(|((out, x), mean)| *out = x - mean);
        }
        keep_going()
    })
}

/// A matrix that gives points of this `covariance` a unit one, and the logarithm of the covariance's determinant.
/// Directions that do not vary are dropped from both. It works on the correlations, so that no column's unit matters.
pub fn whitening(covariance: &Array2<f64>) -> Option<(Array2<f64>, f64)> {
    let shrinks = covariance
        .diag()
        .mapv(|variance| if variance > 0.0 { variance.sqrt().recip() } else { 0.0 });
    let (values, vectors) = eigen(&(covariance * &shrinks * shrinks.view().insert_axis(Axis(1))))?;
    let gains: ndarray::Array1<f64> = values
        .iter()
        .map(|&x| if x > 1e-12 * values[0].max(1.0) { x.sqrt().recip() } else { 0.0 })
        .collect();
    let logs = shrinks.iter().chain(&gains).filter(|&&x| x > 0.0).map(|x| -2.0 * x.ln()).sum();
    Some((vectors * &gains * shrinks.insert_axis(Axis(1)), logs))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::flat;
    use crate::math::random::{normal, seeded};

    #[test]
    fn blocks_change_neither_a_gram_matrix_nor_a_solution() {
        let mut random = seeded(0);
        let (x, unknowns) = (normal(&mut random, (1300, 530)), normal(&mut random, (530, 2)));
        let fill = |rows: Range<usize>, out: &mut [f64]| {
            out.copy_from_slice(&flat(&x)[rows.start * 530..rows.end * 530]);
            Ok::<(), ()>(())
        };
        let right = x.t().dot(&x.dot(&unknowns));
        let factors = Cholesky::new(gram(x.dim(), fill).unwrap(), |_, _| Ok::<(), ()>(()));
        let found = factors.unwrap().unwrap().solve(right);
        assert!((found - unknowns).iter().all(|miss| miss.abs() < 1e-10));
    }
}
