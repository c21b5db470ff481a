//! Numerics that know nothing of tables. Every SIMD kernel lives here.
//!
//! Work is cut into pieces by the size of the problem, never by the number of threads,
//! and partial sums are added in order. So a result is the same on any number of threads.

pub mod centers;
pub mod centroids;
pub mod dense;
pub mod distance;
pub mod lbfgs;
pub mod linalg;
pub mod lloyd;
pub mod moments;
pub mod neighbors;
pub mod norm;
pub mod optimizer;
pub mod panels;
pub mod radial;
pub mod random;
pub mod real;
pub mod ridge;
pub mod seeding;
pub mod separation;
pub mod sets;
pub mod simd;
pub mod small;
pub mod twins;

/// The fewest items worth handing to another thread, when each takes about `work` operations.
/// A small request thus stays on the thread that it came in on.
pub fn grain(work: usize) -> usize {
    50_000 / work.max(1) + 1
}

/// The position of the largest value, or of the first of several.
pub fn argmax<'a>(values: impl IntoIterator<Item = &'a f64>) -> usize {
    let best = values.into_iter().enumerate().reduce(|a, b| if b.1 > a.1 { b } else { a });
    best.map_or(0, |(position, _)| position)
}

/// Turns scores into probabilities, and returns the logarithm of the sum of their exponentials.
pub fn softmax(scores: &mut [f64]) -> f64 {
    let top = scores.iter().copied().fold(f64::MIN, f64::max);
    scores.iter_mut().for_each(|score| *score = (*score - top).exp());
    let sum: f64 = scores.iter().sum();
    scores.iter_mut().for_each(|score| *score /= sum);
    top + sum.ln()
}

/// [`softmax`] for each row.
pub fn softmax_rows(scores: &mut ndarray::Array2<f64>) {
    let width = scores.ncols();
    for scores in flat_mut(scores).chunks_mut(width) {
        softmax(scores);
    }
}

/// Brings `values` to a sum of 1, unless all are 0.
pub fn normalise(values: &mut [f64]) {
    let sum: f64 = values.iter().sum();
    if sum > 0.0 {
        values.iter_mut().for_each(|value| *value /= sum);
    }
}

/// `value` with so many significant `digits`.
pub fn rounded(value: f64, digits: usize) -> f64 {
    format!("{value:.*e}", digits - 1).parse().unwrap_or(value)
}

/// Asks for all of `rows` before any is used, which lets the waits for memory overlap.
#[inline(always)]
pub fn prefetch<'a, T: bytemuck::Pod>(rows: impl Iterator<Item = &'a [T]>) {
    let lines = rows.flat_map(|row| bytemuck::cast_slice::<T, u8>(row).chunks(64));
    std::hint::black_box(lines.fold(0, |bits, line| bits ^ line[0]));
}

/// The values of a matrix that was made here, row after row.
pub fn flat<T>(matrix: &ndarray::Array2<T>) -> &[T] {
    matrix.as_slice().expect("matrices are made in row order")
}

pub fn flat_mut<T>(matrix: &mut ndarray::Array2<T>) -> &mut [T] {
    matrix.as_slice_mut().expect("matrices are made in row order")
}

/// A matrix of these `rows`. It is several times as quick as ndarray's `select`.
pub fn pick<T: Copy>(matrix: &ndarray::Array2<T>, rows: &[usize]) -> ndarray::Array2<T> {
    let mut values = Vec::with_capacity(rows.len() * matrix.ncols());
    rows.iter().for_each(|&at| values.extend_from_slice(row(matrix, at)));
    ndarray::Array2::from_shape_vec((rows.len(), matrix.ncols()), values)
        .expect("the rows are whole")
}

#[inline(always)]
pub fn row<T>(matrix: &ndarray::Array2<T>, row: usize) -> &[T] {
    &flat(matrix)[row * matrix.ncols()..][..matrix.ncols()]
}
