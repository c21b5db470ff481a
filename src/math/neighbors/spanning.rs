//! The minimum spanning tree, by Borůvka's rounds: every part joins its nearest other.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::pack::{Lineup, Queries, Visitor, those};
use super::{Index, Neighbor};
use crate::math::distance::{PANEL, Reach, slots};
use crate::math::sets::Sets;

/// What the parts are in one round.
struct Round<'a> {
    floors: &'a [f64],
    roots: Vec<u32>,
    /// For each leaf that lies in one part: that part, and the first later leaf that does not.
    runs: Vec<Option<(u32, usize)>>,
    /// By root, the bits of the least square of an edge out of the part so far. Squares sort as their bits do.
    bounds: Vec<AtomicU64>,
}

impl Index {
    /// The edges, each with the square of its length. That is at least the `floors` of both its ends.
    /// Ties go to the earlier points. `advance` hears how many edges there are.
    pub fn spanning_tree<E: Send>(
        &self,
        floors: &[f64],
        advance: impl Fn(usize) -> Result<(), E> + Sync,
    ) -> Result<Vec<(f64, u32, u32)>, E> {
        let (count, lineup) = (self.order.len(), Lineup::own(self));
        let (sets, mut edges) = (Sets::new(count), Vec::new());
        // Each point's nearest in another part. Once that is out of date or was not found, it is still a lower bound.
        let mut nearest: Vec<Neighbor> = floors
            .iter()
            .map(|&floor| Neighbor { squared_distance: floor, point: u32::MAX })
            .collect();
        while edges.len() + 1 < count {
            let round = Round::new(self, floors, sets.roots());
            let is_current = |point: usize, own: Neighbor| {
                round.roots.get(own.point as usize).is_some_and(|&root| root != round.roots[point])
            };
            for (point, own) in
                nearest.iter().enumerate().filter(|(point, own)| is_current(*point, **own))
            {
                round.tighten(point, own.squared_distance);
            }
            let could_lead = |point: usize| {
                !is_current(point, nearest[point])
                    && nearest[point].squared_distance <= round.bound(point)
            };
            let start = |queries: &mut Queries| {
                for slot in 0..queries.ids.len() {
                    let point = queries.ids[slot] as usize;
                    if could_lead(point) {
                        queries.limit(slot, round.bound(point))
                    } else {
                        queries.dismiss(slot)
                    }
                }
                Foreign { round: &round, found: [Neighbor::UNFOUND; PANEL] }
            };
            for (ids, foreign) in lineup.walk(could_lead, start, || advance(edges.len()))? {
                for (point, found) in ids.into_iter().map(|id| id as usize).zip(foreign.found) {
                    let squared_distance = round.bound(point).max(nearest[point].squared_distance);
                    let is_best =
                        found.point != u32::MAX && found.squared_distance <= round.bound(point);
                    nearest[point] = if is_best {
                        found
                    } else {
                        Neighbor { squared_distance, point: u32::MAX }
                    };
                }
            }
            let mut best: Vec<Option<(f64, u32, u32)>> = vec![None; count];
            for (point, own) in
                (0..).zip(&nearest).filter(|(point, own)| is_current(*point as usize, **own))
            {
                let (edge, best) = (
                    (own.squared_distance, own.point.min(point), own.point.max(point)),
                    &mut best[round.roots[point as usize] as usize],
                );
                *best = Some(best.filter(|best| *best < edge).unwrap_or(edge));
            }
            edges.extend(best.into_iter().flatten().filter(|edge| sets.join(edge.1, edge.2)));
        }
        Ok(edges)
    }
}

impl<'a> Round<'a> {
    fn new(index: &Index, floors: &'a [f64], roots: Vec<u32>) -> Self {
        let mut runs: Vec<Option<(u32, usize)>> = vec![None; index.root.leaves.end + 1];
        for (leaf, points) in index.order.chunks(PANEL).enumerate().rev() {
            let root = roots[points[0] as usize];
            if points.iter().all(|&point| roots[point as usize] == root) {
                runs[leaf] =
                    Some(runs[leaf + 1].filter(|next| next.0 == root).unwrap_or((root, leaf + 1)));
            }
        }
        let bounds = roots.iter().map(|_| AtomicU64::new(f64::INFINITY.to_bits())).collect();
        Self { floors, roots, runs, bounds }
    }

    #[inline(always)]
    fn bound(&self, point: usize) -> f64 {
        f64::from_bits(self.bounds[self.roots[point] as usize].load(Relaxed))
    }

    #[inline(always)]
    fn tighten(&self, point: usize, square: f64) {
        self.bounds[self.roots[point] as usize].fetch_min(square.to_bits(), Relaxed);
    }
}

struct Foreign<'a> {
    round: &'a Round<'a>,
    found: [Neighbor; PANEL],
}

impl Visitor for Foreign<'_> {
    #[inline(always)]
    fn wanted(&self, queries: &Queries, leaves: &Range<usize>, members: u64) -> u64 {
        match self.round.runs[leaves.start] {
            Some((root, end)) if end >= leaves.end => {
                those(members, |slot| self.round.roots[queries.ids[slot] as usize] != root)
            }
            _ => members,
        }
    }

    #[inline(always)]
    fn visit(&mut self, queries: &mut Queries, slot: usize, leaf: usize, reaches: &Reach) {
        let (Round { floors, roots, .. }, own) = (self.round, queries.ids[slot] as usize);
        for at in slots(queries.candidates(slot, leaf, reaches)) {
            let point = queries.index.leaf(leaf)[at];
            if roots[point as usize] == roots[own] || reaches[at] > queries.limits[slot] {
                continue;
            }
            let squared_distance =
                queries.square(slot, point).max(floors[own]).max(floors[point as usize]);
            let neighbor = Neighbor { squared_distance, point };
            if neighbor < self.found[slot] {
                self.found[slot] = neighbor;
                self.round.tighten(own, squared_distance);
                queries.limit(slot, self.round.bound(own));
            }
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
    fn the_tree_is_kruskals() {
        let mut random = seeded(0);
        let points = normal(&mut random, (500, 3)).mapv(|x| (x * 6.0).round() + 30.0 * x.signum());
        for (norm, floor) in
            [(Norm::Euclidean, 0.0), (Norm::Euclidean, 9.0), (Norm::Manhattan, 20.0)]
        {
            let floors =
                Vec::from_iter(normal(&mut random, (500, 1)).mapv(|x| (x.abs() * floor).round()));
            let edge = |a: usize, b: usize| {
                (
                    norm.square(row(&points, a), row(&points, b)).max(floors[a]).max(floors[b]),
                    a as u32,
                    b as u32,
                )
            };
            let (mut all, sets) = (
                Vec::from_iter((0..500).flat_map(|b| (0..b).map(move |a| edge(a, b)))),
                Sets::new(500),
            );
            let mut found = Index::new(points.clone(), norm)
                .spanning_tree(&floors, |_| Ok::<(), ()>(()))
                .unwrap();
            [&mut all, &mut found]
                .into_iter()
                .for_each(|edges| edges.sort_by(|a, b| a.partial_cmp(b).unwrap()));
            all.retain(|edge| sets.join(edge.1, edge.2));
            assert_eq!(found, all);
        }
    }
}
