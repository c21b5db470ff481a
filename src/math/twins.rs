//! Points that are equal.

use ndarray::Array2;

use super::row;
use crate::math::pick;

pub struct Twins {
    /// The first of each set of equal points.
    pub firsts: Vec<usize>,
    /// For each point, its set.
    pub owners: Vec<usize>,
}

impl Twins {
    pub fn of(points: &Array2<f64>) -> Self {
        let (mut seen, mut firsts) = (foldhash::HashMap::<&[u64], usize>::default(), Vec::new());
        let owner = |at| {
            *seen.entry(bytemuck::cast_slice(row(points, at))).or_insert_with(|| {
                firsts.push(at);
                firsts.len() - 1
            })
        };
        Self { owners: (0..points.nrows()).map(owner).collect(), firsts }
    }

    pub fn distinct(&self, points: &Array2<f64>) -> Array2<f64> {
        pick(points, &self.firsts)
    }

    pub fn sizes(&self) -> Vec<f64> {
        let mut sizes = vec![0.0; self.firsts.len()];
        self.owners.iter().for_each(|&owner| sizes[owner] += 1.0);
        sizes
    }
}
