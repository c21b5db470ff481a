//! Which centre each point is near. Quick distances decide, and exact ones settle close calls.

use std::convert::Infallible;

use ndarray::Array2;
use rayon::prelude::*;

use super::distance::{PANEL, Panel, Reach, dot, rounding, squared, to_f32, unit_factor};
use super::norm::{Norm, term};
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
        scratch.panel.distances(term::SQUARES, &centers, &mut scratch.reaches);
    }

    /// How far a quick `distance` can be from the exact one.
    #[inline(always)]
    fn slack(&self, distance: f32) -> f32 {
        rounding(self.exact.ncols()) * (distance + self.longest) + 1e-18
    }

    /// For up to a panel of points: the nearest centre, and at least how much farther the next is.
    pub fn nearest(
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
    pub fn exactly_nearest(&self, point: &[f64]) -> u32 {
        let mut best = (0, f64::INFINITY);
        for (index, center) in (0..).zip(flat(self.exact).chunks(point.len())) {
            let distance = squared(point, center);
            best = if distance < best.1 { (index, distance) } else { best };
        }
        best.0
    }

    /// Gives `judge` a panel of points at a time, and collects its verdict on each point.
    fn by_panel<T: Copy + Default + Send, E: Send>(
        &self,
        points: &Array2<f64>,
        judge: impl Fn(&[u32], &mut Scratch) -> Result<[T; PANEL], E> + Sync,
    ) -> Result<Vec<T>, E> {
        let mut verdicts = vec![T::default(); points.nrows()];
        verdicts
            .par_chunks_mut(PANEL)
            .enumerate()
            .with_min_len(grain(self.exact.len() * PANEL / 16))
            .try_for_each_init(
                || self.scratch(),
                |scratch, (panel, verdicts)| {
                    let members: [u32; PANEL] =
                        std::array::from_fn(|slot| (panel * PANEL + slot) as u32);
                    let count = verdicts.len();
                    verdicts.copy_from_slice(&judge(&members[..count], scratch)?[..count]);
                    Ok(())
                },
            )?;
        Ok(verdicts)
    }

    /// The nearest centre of each point.
    pub fn assign(&self, points: &Array2<f64>) -> Vec<u32> {
        let Ok(nearest) = self.try_assign(points, || Ok::<(), Infallible>(()));
        nearest
    }

    /// `keep_going` is asked often, and its error ends the search.
    pub fn try_assign<E: Send>(
        &self,
        points: &Array2<f64>,
        keep_going: impl Fn() -> Result<(), E> + Sync,
    ) -> Result<Vec<u32>, E> {
        self.by_panel(points, |members, scratch| {
            keep_going().map(|()| self.nearest(points, members, scratch).map(|x| x.0))
        })
    }

    /// For each point, whether it lies within the radius of more than one centre.
    pub fn overlaps<E: Send>(
        &self,
        points: &Array2<f64>,
        radii: &[f64],
        keep_going: impl Fn() -> Result<(), E> + Sync,
    ) -> Result<Vec<bool>, E> {
        self.by_panel(points, |members, scratch| {
            keep_going()?;
            Ok(vectorised(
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
            ))
        })
    }
}

/// The distance from each point to the centre that `labels` gives it, or NaN if there is no such centre.
pub fn distances_to_own(
    points: &Array2<f64>,
    centers: &Array2<f64>,
    labels: &[u32],
    norm: Norm,
) -> Vec<f64> {
    // A mean of equal points misses them by rounding, which must not count as a distance.
    let roundings: Vec<f64> =
        flat(centers).chunks(points.ncols()).map(|center| 1e-26 * dot(center, center)).collect();
    flat(points)
        .par_chunks(points.ncols())
        .zip(labels)
        .with_min_len(grain(points.ncols()))
        .map(|(point, &label)| {
            let Some(&rounding) = roundings.get(label as usize) else { return f64::NAN };
            let square = vectorised(
                #[inline(always)]
                || norm.square(point, row(centers, label as usize)),
            );
            if square > rounding { norm.distance_of(square) } else { 0.0 }
        })
        .collect()
}

/// The squared Euclidean distance from each point to the centre that `labels` gives it.
pub fn squares_to_own(points: &Array2<f64>, centers: &Array2<f64>, labels: &[u32]) -> Vec<f64> {
    distances_to_own(points, centers, labels, Norm::Euclidean)
        .into_iter()
        .map(|distance| distance * distance)
        .collect()
}
