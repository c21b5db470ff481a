//! Questions about the points within a radius. No list of neighbours is ever held, so memory does not grow with it.

use std::ops::Range;

use ndarray::Array2;

use super::Index;
use super::pack::{Lineup, Queries, Visitor, those};
use crate::math::distance::{PANEL, Reach, slots};
use crate::math::sets::Sets;

impl Index {
    /// For each point, whether at least `enough` lie within this `square`, counting itself.
    pub fn crowded<E: Send>(
        &self,
        square: f64,
        enough: usize,
        keep_going: impl Fn() -> Result<(), E> + Sync,
    ) -> Result<Vec<bool>, E> {
        let start = |queries: &mut Queries| Count {
            square: limit_all(queries, square),
            enough,
            counts: [0; PANEL],
        };
        let mut crowded = vec![false; self.order.len()];
        for (ids, count) in Lineup::own(self).walk(|_| true, start, keep_going)? {
            ids.iter()
                .zip(count.counts)
                .for_each(|(&id, count)| crowded[id as usize] = count >= enough);
        }
        Ok(crowded)
    }

    /// Joins any two of the `chosen` points that lie within this `square`.
    pub fn connect<E: Send>(
        &self,
        square: f64,
        chosen: &[bool],
        keep_going: impl Fn() -> Result<(), E> + Sync,
    ) -> Result<Sets, E> {
        let (sets, lineup) = (Sets::new(chosen.len()), Lineup::own(self));
        let mut places = vec![0; chosen.len()];
        (0..).zip(&self.order).for_each(|(place, &point)| places[point as usize] = place);
        // Joining within each leaf first leaves it only a few parts, each of which one point can stand for.
        for is_local in [true, false] {
            let parts = |points: &[u32]| {
                let mut parts: Vec<(u32, u64)> = Vec::new();
                for (at, &point) in
                    points.iter().enumerate().filter(|point| chosen[*point.1 as usize])
                {
                    let root = if is_local { 0 } else { sets.root(point) };
                    match parts.iter_mut().find(|part| part.0 == root) {
                        Some(part) => part.1 |= 1 << at,
                        None => parts.push((root, 1 << at)),
                    }
                }
                parts
            };
            let parts = &self.order.chunks(PANEL).map(parts).collect::<Vec<_>>();
            let start = |queries: &mut Queries| {
                let places = queries.ids.iter().map(|&id| places[id as usize]).collect();
                Connect { square: limit_all(queries, square), sets: &sets, parts, places, is_local }
            };
            lineup.walk(|point| chosen[point], start, &keep_going)?;
        }
        Ok(sets)
    }

    /// For each query, the least of the `labels` of the points within this `square`, or else `u32::MAX`.
    pub fn least_label<E: Send>(
        &self,
        queries: &Array2<f64>,
        square: f64,
        labels: &Labels,
        keep_going: impl Fn() -> Result<(), E> + Sync,
    ) -> Result<Vec<u32>, E> {
        let start = |queries: &mut Queries| Least {
            square: limit_all(queries, square),
            labels,
            found: [u32::MAX; PANEL],
        };
        let mut found = vec![u32::MAX; queries.nrows()];
        for (ids, least) in Lineup::new(self, queries).walk(|_| true, start, keep_going)? {
            ids.iter().zip(least.found).for_each(|(&id, label)| found[id as usize] = label);
        }
        Ok(found)
    }

    /// `labels` has one for each point.
    pub fn arrange(&self, labels: &[u32]) -> Labels {
        let by_place: Vec<u32> = self.order.iter().map(|&point| labels[point as usize]).collect();
        Labels {
            least: by_place
                .chunks(PANEL)
                .map(|leaf| leaf.iter().copied().min().unwrap_or(u32::MAX))
                .collect(),
            by_place,
        }
    }
}

/// A label for each point, in the order of the leaves, and the least of each leaf.
pub struct Labels {
    by_place: Vec<u32>,
    least: Vec<u32>,
}

fn limit_all(queries: &mut Queries, square: f64) -> f64 {
    (0..queries.ids.len()).for_each(|slot| queries.limit(slot, square));
    square
}

struct Count {
    square: f64,
    enough: usize,
    counts: [usize; PANEL],
}

impl Visitor for Count {
    #[inline(always)]
    fn visit(&mut self, queries: &mut Queries, slot: usize, leaf: usize, reaches: &Reach) {
        self.counts[slot] +=
            queries.within((slot, leaf, reaches), self.square, u64::MAX).count_ones() as usize;
        if self.counts[slot] >= self.enough {
            queries.dismiss(slot);
        }
    }
}

struct Connect<'a> {
    square: f64,
    sets: &'a Sets,
    /// For each leaf, the chosen points that are known to be joined: one of them, and the bits of all.
    parts: &'a [Vec<(u32, u64)>],
    /// Of each query among the points, leaf after leaf.
    places: Vec<usize>,
    is_local: bool,
}

impl Visitor for Connect<'_> {
    /// Of two points, only the earlier looks for the later.
    #[inline(always)]
    fn wanted(&self, queries: &Queries, leaves: &Range<usize>, members: u64) -> u64 {
        let own = |slot: usize| self.places[slot] / PANEL;
        if self.is_local {
            return those(members, |slot| leaves.contains(&own(slot)));
        }
        let members = those(members, |slot| own(slot) + 1 < leaves.end);
        match self.parts[leaves.start][..] {
            [] if leaves.len() == 1 => 0,
            [(point, _)] if leaves.len() == 1 => {
                let root = self.sets.root(point);
                those(members, |slot| self.sets.root(queries.ids[slot]) != root)
            }
            _ => members,
        }
    }

    #[inline(always)]
    fn visit(&mut self, queries: &mut Queries, slot: usize, leaf: usize, reaches: &Reach) {
        let (own, parts) = (queries.ids[slot], &self.parts[leaf]);
        if self.is_local {
            let later = parts[0].1 & u64::MAX << (self.places[slot] % PANEL) << 1;
            for at in slots(queries.within((slot, leaf, reaches), self.square, later)) {
                self.sets.join(own, queries.index.leaf(leaf)[at]);
            }
            return;
        }
        let near = queries.within((slot, leaf, reaches), self.square, u64::MAX);
        for &(point, _) in parts.iter().filter(|part| part.1 & near != 0) {
            self.sets.join(own, point);
        }
    }
}

struct Least<'a> {
    square: f64,
    labels: &'a Labels,
    found: [u32; PANEL],
}

impl Visitor for Least<'_> {
    #[inline(always)]
    fn wanted(&self, _queries: &Queries, leaves: &Range<usize>, members: u64) -> u64 {
        let least = if leaves.len() == 1 { self.labels.least[leaves.start] } else { 0 };
        those(members, |slot| least < self.found[slot])
    }

    #[inline(always)]
    fn visit(&mut self, queries: &mut Queries, slot: usize, leaf: usize, reaches: &Reach) {
        for at in slots(queries.within((slot, leaf, reaches), self.square, u64::MAX)) {
            self.found[slot] = self.found[slot].min(self.labels.by_place[leaf * PANEL + at]);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::norm::Norm;
    use crate::math::random::{normal, seeded};
    use crate::math::row;

    #[test]
    fn answers_equal_those_from_every_pair() {
        let (points, go) =
            (normal(&mut seeded(0), (700, 2)).mapv(|x| (x * 20.0).round()), || Ok::<(), ()>(()));
        for (norm, square) in [
            (Norm::Euclidean, 9.0),
            (Norm::Manhattan, 16.0),
            (Norm::Chebyshev, 4.0),
            (Norm::Minkowski(3.0), 10.0),
            (Norm::Euclidean, 1e6),
        ] {
            let near = |a: usize| {
                Vec::from_iter(
                    (0..700).filter(|&b| norm.square(row(&points, a), row(&points, b)) <= square),
                )
            };
            let (index, near) =
                (Index::new(points.clone(), norm), Vec::from_iter((0..700).map(near)));
            let crowded = index.crowded(square, 5, go).unwrap();
            assert_eq!(crowded, Vec::from_iter(near.iter().map(|near| near.len() >= 5)));

            let sets = Sets::new(700);
            for a in (0..700).filter(|&a| crowded[a]) {
                near[a]
                    .iter()
                    .filter(|&&b| crowded[b])
                    .for_each(|&b| _ = sets.join(a as u32, b as u32));
            }
            let roots = index.connect(square, &crowded, go).unwrap().roots();
            assert_eq!(roots, sets.roots());
            let least = near.iter().filter_map(|near| near.iter().map(|&b| roots[b]).min());
            assert_eq!(
                index.least_label(&points, square, &index.arrange(&roots), go).unwrap(),
                Vec::from_iter(least)
            );
        }
    }
}
