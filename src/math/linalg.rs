//! `f64` products and solvers. This file alone views ndarray's matrices as faer's.

use faer::linalg::solvers::DenseSolveCore;
use faer::{Accum, MatMut, MatRef, Par, Side};
use ndarray::{Array2, ArrayView2, Axis, s};
use rayon::prelude::*;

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

fn owned(matrix: MatRef<f64>) -> Array2<f64> {
    Array2::from_shape_fn(matrix.shape(), |(row, column)| matrix[(row, column)])
}

fn multiply_into(out: &mut [f64], left: MatRef<f64>, right: MatRef<f64>) {
    let out = MatMut::from_row_major_slice_mut(out, left.nrows(), right.ncols());
    faer::linalg::matmul::matmul(out, Accum::Replace, left, right, 1.0, Par::Seq);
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

/// The inverse of a symmetric matrix, or None unless it is positive definite.
pub fn inverse(matrix: &Array2<f64>) -> Option<Array2<f64>> {
    Some(owned(view(matrix.view()).llt(Side::Lower).ok()?.inverse().as_ref()))
}

/// Orthonormal columns that span those of `matrix`.
pub fn orthonormal(matrix: &Array2<f64>) -> Array2<f64> {
    owned(view(matrix.view()).qr().compute_thin_Q().as_ref())
}

/// The eigenvalues of a symmetric matrix in falling order, and the eigenvectors as columns.
pub fn eigen(matrix: &Array2<f64>) -> Option<(Vec<f64>, Array2<f64>)> {
    let eigen = view(matrix.view()).self_adjoint_eigen(Side::Lower).ok()?;
    let values = eigen.S().column_vector().iter().rev().copied().collect();
    let vectors = owned(eigen.U()).slice(s![.., ..;-1]).as_standard_layout().into_owned();
    Some((values, vectors))
}
