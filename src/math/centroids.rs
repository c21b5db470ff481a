//! Weighted points that merge, and the search for the cheapest partner of each.
//! Quick costs in `f32` rule out what is plainly dear, and exact ones decide.

use bytemuck::{cast_slice, cast_slice_mut};
use ndarray::Array2;
use pulp::{Simd, WithSimd};
use rayon::prelude::*;

use super::distance::{self, PANEL, mask, rounding, squared};
use super::norm::term;
use super::panels::{Panels, padded, panel_least};
use super::simd::Aligned;
use super::{grain, row};

/// So many queries meet a block of the points while it is in cache, a tile of them at a time.
const PACK: usize = 32;
const TILE: usize = 4;
const BLOCK: usize = 8 * PANEL;

/// Merging two costs twice their squared distance over the sum of their lightnesses.
/// Each is known by the id that it started with, and those that are left fill the first slots.
pub struct Centroids {
    points: Array2<f64>,
    lightnesses: Vec<f64>,
    /// The same by slot, with the points times `factor`.
    panels: Panels<f32>,
    quick_lightnesses: Aligned,
    factor: f64,
    ids: Vec<u32>,
    slots: Vec<usize>,
}

impl Centroids {
    pub fn new(points: &Array2<f64>, lightnesses: impl ExactSizeIterator<Item = f64>) -> Self {
        let (count, lightnesses) = (points.nrows(), Vec::from_iter(lightnesses));
        let factor = 1.0 / points.fold(1e-300, |largest: f64, value| largest.max(value.abs()));
        Self {
            points: points.clone(),
            panels: Panels::new(points, factor),
            quick_lightnesses: padded(lightnesses.iter().copied()),
            lightnesses,
            factor,
            ids: (0..count as u32).collect(),
            slots: (0..count).collect(),
        }
    }

    /// Those that are left.
    pub fn ids(&self) -> &[u32] {
        &self.ids
    }

    /// `kept` moves this `share` of the way to `gone`, and takes on a new `lightness`.
    pub fn merge(&mut self, [kept, gone]: [u32; 2], share: f64, lightness: f64) {
        let [kept, gone] = [kept, gone].map(|id| id as usize);
        let step = (&self.points.row(gone) - &self.points.row(kept)) * share;
        self.points.row_mut(kept).scaled_add(1.0, &step);
        self.lightnesses[kept] = lightness;
        self.place(kept, self.slots[kept]);
        self.place(self.ids[self.ids.len() - 1] as usize, self.slots[gone]);
        self.ids.swap_remove(self.slots[gone]);
    }

    fn place(&mut self, id: usize, slot: usize) {
        self.panels
            .set(slot, row(&self.points, id).iter().map(|value| (value * self.factor) as f32));
        (self.quick_lightnesses[slot], self.slots[id]) = (self.lightnesses[id] as f32, slot);
    }

    #[inline(always)]
    fn cost(&self, a: u32, b: u32) -> f64 {
        let [a, b] = [a, b].map(|id| id as usize);
        2.0 * squared(row(&self.points, a), row(&self.points, b))
            / (self.lightnesses[a] + self.lightnesses[b])
    }

    /// For each of `queries`, the least cost and the partner that has it. Ties go to the lower id.
    pub fn cheapest<E: Send>(
        &self,
        queries: &[u32],
        keep_going: impl Fn() -> Result<(), E> + Sync,
    ) -> Result<Vec<(f64, u32)>, E> {
        let mut found = vec![(f64::INFINITY, u32::MAX); queries.len()];
        let packs = found.par_chunks_mut(PACK).zip(queries.par_chunks(PACK));
        packs.with_min_len(grain(self.ids.len() * PACK)).try_for_each(|(found, queries)| {
            let search = |(&id, best)| {
                let point = self.panels.point(self.slots[id as usize]);
                let length = point.iter().map(|x| x * x).sum::<f32>().sqrt();
                let slack = length * (2.0 / self.lightnesses[id as usize]).sqrt() as f32;
                Query { id, point, slack, limit: f32::MAX, best }
            };
            pulp::Arch::new().dispatch(Search {
                centroids: self,
                queries: queries.iter().zip(found).map(search).collect(),
            });
            keep_going()
        })?;
        Ok(found)
    }
}

struct Search<'a> {
    centroids: &'a Centroids,
    queries: Vec<Query<'a>>,
}

struct Query<'a> {
    id: u32,
    point: Vec<f32>,
    /// What its own length adds to the rounding of a cost's root.
    slack: f32,
    /// A quick cost above this cannot be the best.
    limit: f32,
    best: &'a mut (f64, u32),
}

impl Query<'_> {
    /// The most that rounding can make of `cost`.
    #[inline(always)]
    fn at_most(&self, cost: f32) -> f32 {
        let root = cost.sqrt();
        (root + 2.0 * rounding(self.point.len()) * (root + self.slack)).powi(2) + 1e-30
    }
}

impl WithSimd for Search<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        let (count, mut room) = (self.centroids.ids.len(), Aligned::zeros(TILE * BLOCK));
        for first in (0..count).step_by(BLOCK) {
            let (size, mut done) = (BLOCK.min(count - first).next_multiple_of(PANEL), 0);
            while done < self.queries.len() {
                done += match self.queries.len() - done {
                    TILE.. if S::REGISTER_COUNT >= 32 => {
                        self.tile::<S, TILE>(simd, done, first, &mut room[..TILE * size])
                    }
                    _ => self.tile::<S, 1>(simd, done, first, &mut room[..size]),
                };
            }
        }
    }
}

impl Search<'_> {
    /// Lets `COUNT` queries from `done` on meet the slots from `first` on, for whose costs there is `room`. Returns `COUNT`.
    #[inline(always)]
    fn tile<S: Simd, const COUNT: usize>(
        &mut self,
        simd: S,
        done: usize,
        first: usize,
        room: &mut [f32],
    ) -> usize {
        let Centroids { panels, quick_lightnesses, ids, slots, .. } = self.centroids;
        let (size, queries) = (room.len() / COUNT, &mut self.queries[done..done + COUNT]);
        let mut parts = room.chunks_exact_mut(size);
        let out: [_; COUNT] =
            std::array::from_fn(|_| cast_slice_mut(parts.next().unwrap_or_default()));
        let own = std::array::from_fn(|at| &queries[at].point[..]);
        panels.measure::<_, _, { term::SQUARES }>(simd, (own, first / PANEL), out, |square, _| {
            square
        });

        let others: &[S::f32s] = cast_slice(&quick_lightnesses[first..first + size]);
        for (costs, query) in room.chunks_exact_mut(size).zip(queries) {
            let slot = slots[query.id as usize];
            let own = simd.splat_f32s(quick_lightnesses[slot]);
            for (cost, &other) in cast_slice_mut::<_, S::f32s>(costs).iter_mut().zip(others) {
                *cost = simd.div_f32s(simd.add_f32s(*cost, *cost), simd.add_f32s(own, other));
            }
            costs[size.min(ids.len() - first)..].fill(f32::INFINITY);
            if let Some(cost) = costs.get_mut(slot.wrapping_sub(first)) {
                *cost = f32::INFINITY;
            }
            let least = panel_least(simd, costs);
            if least > query.limit {
                continue;
            }
            let limit = query.limit.min(query.at_most(query.at_most(least)));
            query.limit = limit;
            for (costs, ids) in costs.as_chunks::<PANEL>().0.iter().zip(ids[first..].chunks(PANEL))
            {
                for at in distance::slots(mask(|at| costs[at] <= limit)) {
                    let offer = (self.centroids.cost(query.id, ids[at]), ids[at]);
                    *query.best = if offer < *query.best { offer } else { *query.best };
                }
            }
        }
        COUNT
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::random::{normal, seeded};

    #[test]
    fn the_cheapest_partner_is_exact_even_where_single_precision_fails() {
        let near = normal(&mut seeded(0), (700, 5));
        for points in [near.mapv(|x| x + 1e9 * x.signum()), near.mapv(f64::round), near] {
            let mut centroids =
                Centroids::new(&points, (0..700).map(|id| 1.0 / f64::from(1 + id % 9)));
            (0..50).for_each(|id| centroids.merge([id, 699 - 3 * id], 0.25, 0.01));
            let ids = centroids.ids();
            for (&id, found) in
                ids.iter().zip(centroids.cheapest(ids, || Ok::<(), ()>(())).unwrap())
            {
                let offers = ids
                    .iter()
                    .filter(|&&other| other != id)
                    .map(|&other| (centroids.cost(id, other), other));
                assert_eq!(Some(found), offers.min_by(|a, b| a.partial_cmp(b).unwrap()));
            }
        }
    }
}
