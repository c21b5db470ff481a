//! The labels that a method found, and how they become numbered clusters.

use ndarray::Array2;

use super::NOISE;
use crate::math::{flat, flat_mut};

/// What a method found, in its own numbering.
pub struct Partition {
    pub labels: Vec<u32>,
    /// Unless they are the members' means.
    pub centers: Option<Array2<f64>>,
    /// The centres among the encoded inputs, for a space that is not plain.
    pub shown: Option<Array2<f64>>,
    /// Whether the method can call a row noise.
    pub has_noise: bool,
}

impl Partition {
    pub fn new(labels: Vec<u32>) -> Self {
        Self { labels, centers: None, shown: None, has_noise: false }
    }

    pub fn with_centers(self, centers: Array2<f64>) -> Self {
        Self { centers: Some(centers), ..self }
    }

    pub fn shown_as(self, shown: Option<Array2<f64>>) -> Self {
        Self { shown, ..self }
    }

    pub fn with_noise(self) -> Self {
        Self { has_noise: true, ..self }
    }

    /// The old number of each new cluster, and the new number of each old. They go by falling size, then by first row.
    pub(super) fn renumbering(&self) -> (Vec<usize>, Vec<u32>) {
        let members = || self.labels.iter().enumerate().filter(|row| *row.1 != NOISE);
        let count = self.centers.as_ref().map_or_else(
            || members().map(|row| *row.1 as usize + 1).max().unwrap_or(0),
            Array2::nrows,
        );
        let (mut sizes, mut firsts) = (vec![0; count], vec![usize::MAX; count]);
        for (row, &label) in members().rev() {
            sizes[label as usize] += 1;
            firsts[label as usize] = row;
        }
        let mut order: Vec<usize> =
            (0..count).filter(|&old| sizes[old] > 0 || self.centers.is_some()).collect();
        order.sort_by_key(|&old| (std::cmp::Reverse(sizes[old]), firsts[old]));
        let mut numbers = vec![NOISE; count];
        (0..).zip(&order).for_each(|(new, &old)| numbers[old] = new);
        (order, numbers)
    }
}

/// The mean of the `points` with each of so many `labels`, or zeros if there are none.
pub fn means(points: &Array2<f64>, labels: &[u32], count: usize) -> Array2<f64> {
    let (width, mut sizes) = (points.ncols(), vec![0.0_f64; count]);
    let mut sums = Array2::zeros((count, width));
    let values = flat_mut(&mut sums);
    for (point, &label) in flat(points).chunks(width).zip(labels).filter(|row| *row.1 != NOISE) {
        sizes[label as usize] += 1.0;
        values[label as usize * width..]
            .iter_mut()
            .zip(point)
            .for_each(|(sum, x): (&mut f64, _)| *sum += x);
    }
    sums.outer_iter_mut().zip(sizes).for_each(|(mut sum, size)| sum /= size.max(1.0));
    sums
}
