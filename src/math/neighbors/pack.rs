//! Queries on their way through the tree, up to a panel of them together.

use std::ops::Range;

use ndarray::Array2;
use rayon::prelude::*;

use super::{Content, Index, Node};
use crate::math::distance::{PANEL, Panel, Reach, mask, rounding, slots};
use crate::math::norm::{Norm, term};
use crate::math::simd::vectorised;
use crate::math::{grain, row};

/// What a kind of search does with the leaves that come within a query's limit.
pub trait Visitor: Send {
    /// Those of `members` that may have business in these `leaves`.
    #[inline(always)]
    fn wanted(&self, _queries: &Queries, _leaves: &Range<usize>, members: u64) -> u64 {
        members
    }

    /// `reaches` are the quick squared distances from the query in `slot` to the leaf's points.
    fn visit(&mut self, queries: &mut Queries, slot: usize, leaf: usize, reaches: &Reach);
}

/// Queries, in the order of the leaves that they fall in.
pub struct Lineup<'a> {
    index: &'a Index,
    queries: &'a Array2<f64>,
    sketches: Array2<f32>,
    order: Vec<u32>,
}

pub struct Queries<'a> {
    pub index: &'a Index,
    pub ids: Vec<u32>,
    exact: Vec<&'a [f64]>,
    lengths: Reach,
    rounding: f32,
    /// A point whose sketch is farther than this, squared, is of no use to a query.
    pub limits: Reach,
}

impl<'a> Lineup<'a> {
    pub fn new(index: &'a Index, queries: &'a Array2<f64>) -> Self {
        let sketches = index.sketcher.sketch(queries);
        let mut homes: Vec<(u64, u32)> = (0..queries.nrows() as u32)
            .into_par_iter()
            .with_min_len(grain(100))
            .map(|query| (index.root.home(row(&sketches, query as usize)).0, query))
            .collect();
        homes.sort_unstable();
        Self { index, queries, sketches, order: homes.into_iter().map(|home| home.1).collect() }
    }

    /// The index's own points.
    pub fn own(index: &'a Index) -> Self {
        let sketches = index.sketcher.sketch(&index.points);
        Self { index, queries: &index.points, sketches, order: index.order.clone() }
    }

    /// Takes the queries that are `chosen` through the tree. Gives each pack's, and the visitor that `start` made for it.
    pub fn walk<V: Visitor, E: Send>(
        &self,
        chosen: impl Fn(usize) -> bool,
        start: impl Fn(&mut Queries) -> V + Sync,
        keep_going: impl Fn() -> Result<(), E> + Sync,
    ) -> Result<Vec<(Vec<u32>, V)>, E> {
        let order: Vec<u32> =
            self.order.iter().copied().filter(|&query| chosen(query as usize)).collect();
        let walk = |ids: &[u32]| {
            let mut pack = Pack::new(self, ids);
            let mut visitor = start(&mut pack.queries);
            pack.walk(&mut visitor, &keep_going).map(|()| (pack.queries.ids, visitor))
        };
        order.par_chunks(PANEL).map(walk).collect()
    }
}

impl Queries<'_> {
    /// The exact square of the distance to `point`.
    #[inline(always)]
    pub fn square(&self, slot: usize, point: u32) -> f64 {
        self.index.norm.square(self.exact[slot], row(&self.index.points, point as usize))
    }

    /// A distance with this `square` among the sketches, and how far rounding can move it.
    #[inline(always)]
    fn sketched(&self, slot: usize, square: f64) -> (f32, f32) {
        let radius = (square.sqrt() * self.index.sketcher.factor) as f32;
        (radius, self.rounding * (radius + self.lengths[slot]))
    }

    /// From now on, only points within this `square` matter.
    #[inline(always)]
    pub fn limit(&mut self, slot: usize, square: f64) {
        let (radius, slack) = self.sketched(slot, square);
        self.limits[slot] = (radius + slack).powi(2).max(f32::MIN_POSITIVE);
    }

    #[inline(always)]
    pub fn dismiss(&mut self, slot: usize) {
        self.limits[slot] = -1.0;
    }

    /// A bit for each of the leaf's points that is within the limit, going by the `reaches`.
    #[inline(always)]
    pub fn candidates(&self, slot: usize, leaf: usize, reaches: &Reach) -> u64 {
        let limit = self.limits[slot];
        mask(|at| reaches[at] <= limit) & u64::MAX >> (PANEL - self.index.leaf(leaf).len())
    }

    /// Those of the leaf's points `among` these that are exactly within `square`, which is the query's limit.
    #[inline(always)]
    pub fn within(
        &self,
        (slot, leaf, reaches): (usize, usize, &Reach),
        square: f64,
        among: u64,
    ) -> u64 {
        let candidates = self.candidates(slot, leaf, reaches) & among;
        if candidates == 0 {
            return 0;
        }
        let (radius, slack) = self.sketched(slot, square);
        // A sketch far out has been cut short, and says only how near its point may be.
        let is_faithful =
            self.index.sketcher.is_faithful() && !matches!(self.index.norm, Norm::Minkowski(_));
        let inner = if is_faithful && radius + self.lengths[slot] < 1e15 {
            (radius - slack).max(0.0).powi(2)
        } else {
            0.0
        };
        let mut found = candidates & mask(|at| reaches[at] < inner);
        for at in slots(candidates & !found) {
            found |= u64::from(self.square(slot, self.index.leaf(leaf)[at]) <= square) << at;
        }
        found
    }
}

struct Pack<'a> {
    queries: Queries<'a>,
    sketches: Vec<&'a [f32]>,
    panel: Panel,
    /// The leaf of each query, which it scans before all others.
    homes: Vec<&'a Node>,
    reaches: Vec<Reach>,
}

impl<'a> Pack<'a> {
    fn new(lineup: &'a Lineup, ids: &[u32]) -> Self {
        let index = lineup.index;
        let exact = ids.iter().map(|&id| row(lineup.queries, id as usize)).collect();
        let sketches: Vec<&[f32]> =
            ids.iter().map(|&id| row(&lineup.sketches, id as usize)).collect();
        let (mut panel, mut lengths) = (Panel::new(index.root.bounds.len()), [0.0; PANEL]);
        for (slot, sketch) in sketches.iter().enumerate() {
            panel.set(slot, sketch.iter().copied());
            lengths[slot] = match index.norm.term() {
                term::SIZES => sketch.iter().map(|value| value.abs()).sum(),
                _ => sketch.iter().map(|value| value * value).sum::<f32>().sqrt(),
            };
        }
        let homes = sketches.iter().map(|sketch| index.root.home(sketch).1).collect();
        let queries = Queries {
            index,
            ids: ids.to_vec(),
            exact,
            lengths,
            rounding: rounding(lineup.sketches.ncols()),
            limits: [f32::INFINITY; PANEL],
        };
        Self { queries, sketches, panel, homes, reaches: vec![[0.0; PANEL]; ids.len()] }
    }

    fn walk<E>(
        &mut self,
        visitor: &mut impl Visitor,
        keep_going: impl Fn() -> Result<(), E>,
    ) -> Result<(), E> {
        vectorised(
            #[inline(always)]
            || {
                let (everyone, mut first) = (u64::MAX >> (PANEL - self.homes.len()), 0);
                while let Some(&home) = self.homes.get(first) {
                    let count = self.homes[first..]
                        .iter()
                        .take_while(|other| std::ptr::eq(**other, home))
                        .count();
                    let members = visitor.wanted(
                        &self.queries,
                        &home.leaves,
                        u64::MAX >> (PANEL - count) << first,
                    );
                    self.scan(visitor, home, members);
                    first += count;
                }
                let mut pending = vec![(&self.queries.index.root, everyone)];
                while let Some((node, members)) = pending.pop() {
                    keep_going()?;
                    let members = visitor.wanted(
                        &self.queries,
                        &node.leaves,
                        members & self.within_reach(node),
                    );
                    match &node.content {
                        _ if members == 0 => {}
                        Content::Split { dimension, at, sides } => {
                            let values = &self.panel.coordinates()[*dimension];
                            let above = members & mask(|slot| values[slot] >= *at);
                            let near = usize::from(2 * above.count_ones() > members.count_ones());
                            pending.extend([(&sides[1 - near], members), (&sides[near], members)]);
                        }
                        Content::Leaf(_) => {
                            let away =
                                slots(members).filter(|&i| !std::ptr::eq(self.homes[i], node));
                            self.scan(visitor, node, away.fold(0, |away, slot| away | 1 << slot));
                        }
                    }
                }
                Ok(())
            },
        )
    }

    /// The queries for which `node`'s box could hold a point within the limit.
    #[inline(always)]
    fn within_reach(&self, node: &Node) -> u64 {
        let limits = &self.queries.limits;
        let sums = match self.queries.index.norm.term() {
            term::SIZES => self.over_gaps(node, |sum, gap| sum + gap.abs()),
            term::LARGEST => {
                self.over_gaps(node, |sum, gap| if gap.abs() > sum { gap.abs() } else { sum })
            }
            _ => {
                let squares = self.over_gaps(node, |sum, gap| sum + gap * gap);
                return mask(|slot| squares[slot] <= limits[slot]);
            }
        };
        mask(|slot| sums[slot] * sums[slot] <= limits[slot])
    }

    /// For each query, folds its gaps to `node`'s box.
    #[inline(always)]
    fn over_gaps(&self, node: &Node, add: impl Fn(f32, f32) -> f32) -> Reach {
        let mut sums = [0.0; PANEL];
        for (values, &(low, high)) in self.panel.coordinates().iter().zip(&node.bounds) {
            for (sum, &value) in sums.iter_mut().zip(values) {
                let inside = if value < low { low } else { value };
                *sum = add(*sum, value - if inside > high { high } else { inside });
            }
        }
        sums
    }

    #[inline(always)]
    fn scan(&mut self, visitor: &mut impl Visitor, leaf: &Node, members: u64) {
        let Content::Leaf(panel) = &leaf.content else { return };
        let mut sketches: [&[f32]; PANEL] = [&[]; PANEL];
        for (sketch, slot) in sketches.iter_mut().zip(slots(members)) {
            *sketch = self.sketches[slot];
        }
        panel.distances(
            self.queries.index.norm.term(),
            &sketches[..members.count_ones() as usize],
            &mut self.reaches,
        );
        for (reaches, slot) in self.reaches.iter().zip(slots(members)) {
            visitor.visit(&mut self.queries, slot, leaf.leaves.start, reaches);
        }
    }
}

/// Those of `members` for which `holds` is true.
#[inline(always)]
pub fn those(members: u64, holds: impl Fn(usize) -> bool) -> u64 {
    slots(members).fold(0, |kept, slot| kept | u64::from(holds(slot)) << slot)
}
