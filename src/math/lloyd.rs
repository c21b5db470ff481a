//! Lloyd's iteration for k-means, from k-means++ seeds (Arthur and Vassilvitskii, 2007).
//!
//! Each point remembers how much nearer its centre is than any other, and is measured again only
//! when the centres have moved by as much (Hamerly, 2010). The result is that of plain Lloyd.

use ndarray::{Array2, Axis};
use rand::RngExt;
use rayon::prelude::*;

use super::distance::{PANEL, Panel, Reach, rounding, squared, to_f32, unit_factor};
use super::random::{Random, sample};
use super::simd::vectorised;
use super::{flat, grain, row};

/// Centres, ready to be compared with a panel of points at a time.
pub struct Centers<'a> {
    exact: &'a Array2<f64>,
    rounded: Array2<f32>,
    factor: f64,
    /// The length of the longest centre, which bounds the rounding.
    longest: f32,
}

/// Working memory for comparing a panel of points with every centre.
pub struct Scratch {
    panel: Panel,
    reaches: Vec<Reach>,
}

impl<'a> Centers<'a> {
    pub fn new(exact: &'a Array2<f64>) -> Self {
        let factor = unit_factor(exact);
        let rounded = exact.mapv(|value| to_f32(value * factor));
        let longest =
            rounded.outer_iter().map(|center| center.dot(&center).sqrt()).fold(0.0, f32::max);
        Self { exact, rounded, factor, longest }
    }

    pub fn scratch(&self) -> Scratch {
        Scratch {
            panel: Panel::new(self.exact.ncols()),
            reaches: vec![[0.0; PANEL]; self.exact.nrows()],
        }
    }

    /// Fills `scratch.reaches` with the quick distances from each centre to up to a panel of points.
    #[inline(always)]
    fn measure(&self, points: &Array2<f64>, members: &[u32], scratch: &mut Scratch) {
        scratch.panel.fill(points, members, self.factor);
        let centers: Vec<_> = flat(&self.rounded).chunks(self.rounded.ncols()).collect();
        scratch.panel.distances(&centers, &mut scratch.reaches);
    }

    /// How far a quick `distance` can be from the exact one.
    #[inline(always)]
    fn slack(&self, distance: f32) -> f32 {
        rounding(self.exact.ncols()) * (distance + self.longest) + 1e-18
    }

    /// For up to a panel of points: the nearest centre, and at least how much farther the next is.
    fn nearest(
        &self,
        points: &Array2<f64>,
        members: &[u32],
        scratch: &mut Scratch,
    ) -> [(u32, f64); PANEL] {
        vectorised(
            #[inline(always)]
            || {
                self.measure(points, members, scratch);
                let (mut best, mut second, mut winner) =
                    ([f32::MAX; PANEL], [f32::MAX; PANEL], [0; PANEL]);
                for (center, reach) in (0..).zip(&scratch.reaches) {
                    for slot in 0..PANEL {
                        let wins = reach[slot] < best[slot];
                        let loser = if wins { best[slot] } else { reach[slot] };
                        second[slot] = if loser < second[slot] { loser } else { second[slot] };
                        winner[slot] = if wins { center } else { winner[slot] };
                        best[slot] = if wins { reach[slot] } else { best[slot] };
                    }
                }
                let mut leads = [0.0; PANEL];
                for slot in 0..PANEL {
                    let (best, second) = (best[slot].sqrt(), second[slot].sqrt());
                    leads[slot] = f64::from(second - best - 2.0 * self.slack(second)) / self.factor;
                }
                let mut nearest = [(0, 0.0); PANEL];
                for (slot, &point) in members.iter().enumerate() {
                    nearest[slot] = if leads[slot] > 0.0 {
                        (winner[slot], leads[slot])
                    } else {
                        (self.exactly_nearest(row(points, point as usize)), 0.0)
                    };
                }
                nearest
            },
        )
    }

    #[inline(always)]
    fn exactly_nearest(&self, point: &[f64]) -> u32 {
        let mut best = (0, f64::INFINITY);
        for (index, center) in (0..).zip(flat(self.exact).chunks(point.len())) {
            let distance = squared(point, center);
            best = if distance < best.1 { (index, distance) } else { best };
        }
        best.0
    }

    /// Gives `judge` a panel of points at a time, and collects its verdict on each point.
    fn by_panel<T: Copy + Default + Send>(
        &self,
        points: &Array2<f64>,
        judge: impl Fn(&[u32], &mut Scratch) -> [T; PANEL] + Sync,
    ) -> Vec<T> {
        let mut verdicts = vec![T::default(); points.nrows()];
        verdicts
            .par_chunks_mut(PANEL)
            .enumerate()
            .with_min_len(grain(self.exact.len() * PANEL / 16))
            .for_each_init(
                || self.scratch(),
                |scratch, (panel, verdicts)| {
                    let members: [u32; PANEL] =
                        std::array::from_fn(|slot| (panel * PANEL + slot) as u32);
                    let count = verdicts.len();
                    verdicts.copy_from_slice(&judge(&members[..count], scratch)[..count]);
                },
            );
        verdicts
    }

    /// The nearest centre of each point.
    pub fn assign(&self, points: &Array2<f64>) -> Vec<u32> {
        self.by_panel(points, |members, scratch| {
            self.nearest(points, members, scratch).map(|x| x.0)
        })
    }

    /// For each point, whether it lies within the radius of more than one centre.
    pub fn overlaps(&self, points: &Array2<f64>, radii: &[f64]) -> Vec<bool> {
        self.by_panel(points, |members, scratch| {
            vectorised(
                #[inline(always)]
                || {
                    self.measure(points, members, scratch);
                    let (mut surely, mut maybe) = ([0_u32; PANEL], [0_u32; PANEL]);
                    for (reach, radius) in scratch.reaches.iter().zip(radii) {
                        let radius = (radius * self.factor) as f32;
                        let inner = (radius - self.slack(radius)).max(0.0).powi(2);
                        let outer = (radius + self.slack(radius)).powi(2);
                        for slot in 0..PANEL {
                            surely[slot] += u32::from(reach[slot] < inner);
                            maybe[slot] += u32::from(reach[slot] <= outer);
                        }
                    }
                    let holders = |point: &[f64]| {
                        let centers = flat(self.exact).chunks(point.len()).zip(radii);
                        centers
                            .filter(|&(center, &radius)| squared(point, center).sqrt() <= radius)
                            .count()
                    };
                    std::array::from_fn(|slot| {
                        let is_close_call = slot < members.len() && maybe[slot] > 1;
                        surely[slot] > 1
                            || (is_close_call && holders(row(points, members[slot] as usize)) > 1)
                    })
                },
            )
        })
    }
}

/// The squared distance from each point to the centre that `labels` gives it.
pub fn distances_to_own(points: &Array2<f64>, centers: &Array2<f64>, labels: &[u32]) -> Vec<f64> {
    flat(points)
        .par_chunks(points.ncols())
        .zip(labels)
        .with_min_len(grain(points.ncols()))
        .map(|(point, &label)| {
            vectorised(
                #[inline(always)]
                || squared(point, row(centers, label as usize)),
            )
        })
        .collect()
}

/// `k` distinct points, spread out, or fewer if there are no more. Each is the best of a few draws.
pub fn seeds<E>(
    points: &Array2<f64>,
    k: usize,
    random: &mut Random,
    keep_going: impl Fn() -> Result<(), E>,
) -> Result<Array2<f64>, E> {
    let pool = points.select(Axis(0), &sample(random, points.nrows(), 2048.max(64 * k)));
    let seeds = seeds_among(&pool, k, random, &keep_going)?;
    // A sample can miss rare points.
    if seeds.nrows() < k { seeds_among(points, k, random, &keep_going) } else { Ok(seeds) }
}

fn seeds_among<E>(
    points: &Array2<f64>,
    k: usize,
    random: &mut Random,
    keep_going: impl Fn() -> Result<(), E>,
) -> Result<Array2<f64>, E> {
    let with_seed = |gaps: &[f64], seed: usize| {
        let mut gaps = gaps.to_vec();
        let total = vectorised(
            #[inline(always)]
            || {
                let mut total = 0.0;
                for (gap, point) in gaps.iter_mut().zip(flat(points).chunks(points.ncols())) {
                    *gap = gap.min(squared(point, row(points, seed)));
                    total += *gap;
                }
                total
            },
        );
        (total, seed, gaps)
    };
    let first = random.random_range(0..points.nrows());
    let (mut total, _, mut gaps) = with_seed(&vec![f64::INFINITY; points.nrows()], first);
    let mut chosen = vec![first];
    while chosen.len() < k && total > 0.0 {
        keep_going()?;
        let mut draw = |_| {
            let mut left = total * random.random::<f64>();
            let is_reached = |gap: &f64| {
                left -= gap;
                left < 0.0
            };
            gaps.iter().position(is_reached).unwrap_or_else(|| super::argmax(&gaps))
        };
        let draws: Vec<usize> = (0..2 + (k as f64).ln() as usize).map(&mut draw).collect();
        let tried = draws
            .into_par_iter()
            .with_min_len(grain(points.len()))
            .map(|seed| with_seed(&gaps, seed));
        let best = tried.min_by(|a, b| a.0.total_cmp(&b.0)).expect("there are at least two draws");
        chosen.push(best.1);
        (total, gaps) = (best.0, best.2);
    }
    Ok(points.select(Axis(0), &chosen))
}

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
        let (points, drift) = (self.points, &self.drift);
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
            let (mut change, mut scratch) = (Tally::zeros(centers.exact.dim()), centers.scratch());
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

    pub fn has_empty_cluster(&self) -> bool {
        self.tally.sizes.contains(&0)
    }

    /// Moves each centre to the mean of its members.
    pub fn recenter(&mut self) {
        self.fill_empty_clusters();
        let mut moves = Vec::with_capacity(self.drift.len());
        for (cluster, mut center) in self.centers.outer_iter_mut().enumerate() {
            let mean = &self.tally.sums.row(cluster) / self.tally.sizes[cluster] as f64;
            moves.push((&mean - &center).pow2().sum().sqrt());
            center.assign(&mean);
        }
        let largest = moves.iter().copied().fold(0.0, f64::max);
        self.drift.iter_mut().zip(&moves).for_each(|(drift, own)| *drift += own + largest);
    }

    /// An empty cluster takes the point that is farthest from its centre.
    fn fill_empty_clusters(&mut self) {
        while let Some(empty) = self.tally.sizes.iter().position(|&size| size == 0) {
            let mut gaps = distances_to_own(self.points, &self.centers, &self.labels);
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

    #[test]
    fn skipping_by_bounds_changes_no_label() {
        let mut random = seeded(0);
        let near = normal(&mut random, (5000, 7));
        for points in [near.mapv(|x| x + 1e9 * x.signum()), near] {
            let go = || Ok::<(), ()>(());
            let mut lloyd = Lloyd::new(&points, seeds(&points, 150, &mut random, go).unwrap());
            for _ in 0..15 {
                lloyd.assign(go).unwrap();
                let centers = Centers::new(&lloyd.centers);
                let plain = (0..5000).map(|point| centers.exactly_nearest(row(&points, point)));
                assert_eq!(lloyd.labels, plain.collect::<Vec<_>>());
                lloyd.recenter();
            }
        }
    }

    #[test]
    fn an_empty_cluster_takes_the_farthest_point() {
        let points = ndarray::array![[0.0], [1.0], [9.0]];
        let mut lloyd = Lloyd::new(&points, ndarray::array![[0.0], [100.0]]);
        lloyd.assign(|| Ok::<(), ()>(())).unwrap();
        lloyd.recenter();
        assert_eq!(lloyd.centers, ndarray::array![[0.5], [9.0]]);
    }
}
