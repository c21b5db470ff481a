//! Lloyd's iteration for k-means.
//!
//! Each point remembers how much nearer its centre is than any other, and is measured again only
//! when the centres have moved by as much (Hamerly, 2010). The result is that of plain Lloyd.

use ndarray::{Array1, Array2, Axis, s};
use rayon::prelude::*;

use super::centers::{Centers, squares_to_own};
use super::distance::{PANEL, squared};
use super::norm::Norm;
use super::random::Random;
use super::row;
use super::seeding::draw;
use crate::math::pick;

pub struct Lloyd<'a> {
    points: &'a Array2<f64>,
    pub centers: Array2<f64>,
    pub labels: Vec<u32>,
    /// At least how much nearer each point's centre is than any other.
    leads: Vec<f64>,
    /// How much each cluster's members may have lost of their lead since they were last looked at.
    drift: Vec<f64>,
    tally: Tally,
}

/// The sum and the number of each cluster's members, or a change in them.
struct Tally {
    sums: Array2<f64>,
    sizes: Vec<isize>,
    moved: usize,
}

const UNASSIGNED: u32 = u32::MAX;
/// A point is far off when its squared distance is this many times the mean.
const FAR: f64 = 4.0;

impl Tally {
    fn zeros(shape: (usize, usize)) -> Self {
        Self { sums: Array2::zeros(shape), sizes: vec![0; shape.0], moved: 0 }
    }

    fn record_move(&mut self, point: &[f64], from: u32, to: u32) {
        self.moved += 1;
        for (cluster, sign) in [(from, -1), (to, 1)] {
            if let Some(size) = self.sizes.get_mut(cluster as usize) {
                *size += sign;
                let sums = &mut super::flat_mut(&mut self.sums)[cluster as usize * point.len()..];
                sums.iter_mut().zip(point).for_each(|(sum, value)| *sum += sign as f64 * value);
            }
        }
    }
}

impl<'a> Lloyd<'a> {
    pub fn new(points: &'a Array2<f64>, centers: Array2<f64>) -> Self {
        let (labels, leads) = (vec![UNASSIGNED; points.nrows()], vec![0.0; points.nrows()]);
        let (drift, tally) = (vec![0.0; centers.nrows()], Tally::zeros(centers.dim()));
        Self { points, centers, labels, leads, drift, tally }
    }

    /// Gives every point to its nearest centre, and returns how many changed cluster.
    pub fn assign<E: Send>(
        &mut self,
        keep_going: impl Fn() -> Result<(), E> + Sync,
    ) -> Result<usize, E> {
        let centers = Centers::new(&self.centers);
        let (points, drift, shape) = (self.points, &self.drift, self.centers.dim());
        let share = (points.nrows() / 32).max(4096).max(16 * drift.len());
        let shares = self.labels.par_chunks_mut(share).zip(self.leads.par_chunks_mut(share));
        let changes = shares.enumerate().map(|(index, (labels, leads))| {
            let first = index * share;
            let (mut doubtful, mut count) = (vec![0; labels.len()], 0);
            for (at, (lead, &label)) in leads.iter_mut().zip(&*labels).enumerate() {
                *lead -= drift.get(label as usize).unwrap_or(&0.0);
                doubtful[count] = (first + at) as u32;
                count += usize::from(*lead <= 0.0);
            }
            let (mut change, mut scratch) = (Tally::zeros(shape), centers.scratch());
            for members in doubtful[..count].chunks(PANEL) {
                keep_going()?;
                let nearest = centers.nearest(points, members, &mut scratch);
                for (&point, (label, lead)) in members.iter().zip(nearest) {
                    let at = point as usize - first;
                    if label != labels[at] {
                        change.record_move(row(points, point as usize), labels[at], label);
                    }
                    (labels[at], leads[at]) = (label, lead);
                }
            }
            Ok(change)
        });
        let mut moved = 0;
        for change in changes.collect::<Result<Vec<Tally>, E>>()? {
            self.tally.sums += &change.sums;
            self.tally.sizes.iter_mut().zip(change.sizes).for_each(|(size, more)| *size += more);
            moved += change.moved;
        }
        self.drift.fill(0.0);
        Ok(moved)
    }

    /// The mean and the size of each cluster that has members.
    pub fn clusters(&self) -> Vec<(Array1<f64>, f64)> {
        let clusters =
            self.tally.sums.outer_iter().zip(&self.tally.sizes).filter(|cluster| *cluster.1 > 0);
        clusters.map(|(sum, &size)| (&sum / size as f64, size as f64)).collect()
    }

    /// The clusters, and up to `count` more made of points that are far from every centre.
    pub fn clusters_with_far_points(
        mut self,
        count: usize,
        random: &mut Random,
    ) -> Vec<(Array1<f64>, f64)> {
        let gaps = squares_to_own(self.points, &self.centers, &self.labels);
        let total: f64 = gaps.iter().sum();
        let drawn: Vec<usize> = (0..count).map(|_| draw(&gaps, total, random)).collect();
        let far: Vec<usize> = (0..gaps.len())
            .filter(|&point| gaps[point] * gaps.len() as f64 > FAR * total)
            .collect();
        let (seeds, first) = (pick(self.points, &drawn), self.centers.nrows());
        let mut tally = Tally::zeros((first + count, self.centers.ncols()));
        tally.sums.slice_mut(s![..first, ..]).assign(&self.tally.sums);
        tally.sizes[..first].copy_from_slice(&self.tally.sizes);
        for (seed, &point) in
            Centers::new(&seeds).assign(&pick(self.points, &far)).into_iter().zip(&far)
        {
            if squared(row(self.points, point), row(&seeds, seed as usize)) < gaps[point] {
                tally.record_move(row(self.points, point), self.labels[point], first as u32 + seed);
            }
        }
        self.tally = tally;
        self.clusters()
    }

    pub fn has_empty_cluster(&self) -> bool {
        self.tally.sizes.contains(&0)
    }

    /// The sum and the number of each cluster's members.
    pub fn totals(&self) -> (&Array2<f64>, &[isize]) {
        (&self.tally.sums, &self.tally.sizes)
    }

    /// Moves each centre to the mean of its members.
    pub fn recenter(&mut self, norm: Norm) {
        self.fill_empty_clusters();
        let (sums, sizes) = self.totals();
        let mut means = Array2::from_shape_fn(sums.dim(), |at| sums[at] / sizes[at.0] as f64);
        norm.settle(&mut means);
        self.move_to(means);
    }

    pub fn move_to(&mut self, centers: Array2<f64>) {
        let moves = (&centers - &self.centers).pow2().sum_axis(Axis(1)).sqrt();
        let largest = moves.iter().copied().fold(0.0, f64::max);
        self.drift.iter_mut().zip(&moves).for_each(|(drift, own)| *drift += own + largest);
        self.centers = centers;
    }

    /// An empty cluster takes the point that is farthest from its centre.
    fn fill_empty_clusters(&mut self) {
        while let Some(empty) = self.tally.sizes.iter().position(|&size| size == 0) {
            let mut gaps = squares_to_own(self.points, &self.centers, &self.labels);
            for (gap, &label) in gaps.iter_mut().zip(&self.labels) {
                *gap = if self.tally.sizes[label as usize] > 1 { *gap } else { -1.0 };
            }
            let point = super::argmax(&gaps);
            self.tally.record_move(row(self.points, point), self.labels[point], empty as u32);
            (self.labels[point], self.leads[point]) = (empty as u32, 0.0);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::random::{normal, seeded};
    use crate::math::seeding::spread_out;

    #[test]
    fn skipping_by_bounds_changes_no_label() {
        let mut random = seeded(0);
        let near = normal(&mut random, (5000, 7));
        for points in [near.mapv(|x| x + 1e9 * x.signum()), near] {
            let go = || Ok::<(), ()>(());
            let mut lloyd = Lloyd::new(&points, spread_out(&points, 150, &mut random, go).unwrap());
            for _ in 0..15 {
                lloyd.assign(go).unwrap();
                let centers = Centers::new(&lloyd.centers);
                let plain = (0..5000).map(|point| centers.exactly_nearest(row(&points, point)));
                assert_eq!(lloyd.labels, plain.collect::<Vec<_>>());
                lloyd.recenter(Norm::Euclidean);
            }
        }
    }

    #[test]
    fn an_empty_cluster_takes_the_farthest_point() {
        let points = ndarray::array![[0.0], [1.0], [9.0]];
        let mut lloyd = Lloyd::new(&points, ndarray::array![[0.0], [100.0]]);
        lloyd.assign(|| Ok::<(), ()>(())).unwrap();
        lloyd.recenter(Norm::Euclidean);
        assert_eq!(lloyd.centers, ndarray::array![[0.5], [9.0]]);
    }
}
