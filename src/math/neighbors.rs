//! Exact nearest neighbours, for narrow and wide points alike.
//!
//! A k-d tree is built over the points' sketches. Queries that lie close together walk it as a pack,
//! so where little can be pruned the search becomes a blocked product. Boxes and sketches only rule
//! points out: what is left is measured exactly, and ties go to the earlier point.

use ndarray::Array2;
use rayon::prelude::*;

use super::distance::{PANEL, Panel, Reach, mask, rounding, slots, squared};
use super::simd::vectorised;
use super::sketch::Sketcher;
use super::{flat, grain, row};

/// Boxes bound only so many leading coordinates; later ones rule out little.
const BOX_DIMENSIONS: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub struct Neighbor {
    pub squared_distance: f64,
    pub point: u32,
}

pub struct Index {
    points: Array2<f64>,
    sketcher: Sketcher,
    root: Node,
}

struct Node {
    /// The least and the greatest value of each coordinate.
    bounds: Vec<(f32, f32)>,
    content: Content,
}

enum Content {
    Leaf { panel: Panel, points: Vec<u32> },
    Split { dimension: usize, at: f32, sides: Box<[Node; 2]> },
}

impl Index {
    pub fn new(points: Array2<f64>) -> Self {
        let sketcher = Sketcher::fit(&points);
        let mut members: Vec<_> = (0..points.nrows() as u32).map(|point| (0.0, point)).collect();
        let root = Node::build(&sketcher.sketch(&points), &mut members);
        Self { points, sketcher, root }
    }

    pub fn points(&self) -> &Array2<f64> {
        &self.points
    }

    /// The `k` nearest points of each query, nearest first. `k` is at most the number of points.
    /// `keep_going` is asked often, and its error ends the search.
    pub fn search<E: Send>(
        &self,
        queries: &Array2<f64>,
        k: usize,
        keep_going: impl Fn() -> Result<(), E> + Sync,
    ) -> Result<Array2<Neighbor>, E> {
        let sketches = self.sketcher.sketch(queries);
        let mut order: Vec<(u64, usize)> = (0..queries.nrows())
            .into_par_iter()
            .with_min_len(grain(100))
            .map(|query| (self.root.home(row(&sketches, query)).0, query))
            .collect();
        order.sort_unstable();

        let unfound = Neighbor { squared_distance: f64::INFINITY, point: u32::MAX };
        let mut found = vec![unfound; queries.nrows() * k];
        order.par_chunks(PANEL).zip(found.par_chunks_mut(PANEL * k)).try_for_each(
            |(members, found)| {
                let exact = members.iter().map(|member| row(queries, member.1)).collect();
                let sketches = members.iter().map(|member| row(&sketches, member.1)).collect();
                Pack::new(self, exact, sketches, found).search(&keep_going)
            },
        )?;

        let mut by_query = Array2::from_elem((queries.nrows(), k), unfound);
        for (&(_, query), found) in order.iter().zip(found.chunks(k)) {
            super::flat_mut(&mut by_query)[query * k..][..k].copy_from_slice(found);
        }
        Ok(by_query)
    }
}

impl Node {
    /// Each member is a point, beside room for its coordinate along the split.
    fn build(sketches: &Array2<f32>, members: &mut [(f32, u32)]) -> Self {
        if members.len() <= PANEL {
            let mut panel = Panel::new(sketches.ncols());
            for (slot, member) in members.iter().enumerate() {
                panel.set(slot, row(sketches, member.1 as usize).iter().copied());
            }
            let extent = |values: &[f32; PANEL]| {
                let widen = |(low, high): (f32, f32), &x: &f32| (low.min(x), high.max(x));
                values[..members.len()].iter().fold((f32::MAX, f32::MIN), widen)
            };
            let bounds = panel.coordinates().iter().take(BOX_DIMENSIONS).map(extent).collect();
            let points = members.iter().map(|member| member.1).collect();
            return Self { bounds, content: Content::Leaf { panel, points } };
        }
        let dimension = widest_dimension(sketches, members);
        let (values, width) = (flat(sketches), sketches.ncols());
        for member in members.iter_mut() {
            member.0 = values[member.1 as usize * width + dimension];
        }
        // Cutting at a multiple of the panel leaves every leaf but one full.
        let middle = members.len().div_ceil(2 * PANEL) * PANEL;
        let at = members.select_nth_unstable_by(middle, |a, b| a.0.total_cmp(&b.0)).1.0;
        let (low, high) = members.split_at_mut(middle);
        let sides: [Self; 2] =
            rayon::join(|| Self::build(sketches, low), || Self::build(sketches, high)).into();
        let both = sides[0].bounds.iter().zip(&sides[1].bounds);
        let bounds = both.map(|(a, b)| (a.0.min(b.0), a.1.max(b.1))).collect();
        Self { bounds, content: Content::Split { dimension, at, sides: Box::new(sides) } }
    }

    /// The leaf that `sketch` falls in, and the path to it as a number that sorts leaves in order.
    fn home(&self, sketch: &[f32]) -> (u64, &Self) {
        let (mut node, mut path, mut bit) = (self, 0, 63);
        while let Content::Split { dimension, at, sides } = &node.content {
            let is_high = sketch[*dimension] >= *at;
            (node, path, bit) =
                (&sides[usize::from(is_high)], path | u64::from(is_high) << bit, bit - 1);
        }
        (path, node)
    }
}

fn widest_dimension(sketches: &Array2<f32>, members: &[(f32, u32)]) -> usize {
    let (mut sums, mut squares) = ([0.0; BOX_DIMENSIONS], [0.0; BOX_DIMENSIONS]);
    let origin = row(sketches, members[0].1 as usize);
    let sample = members.iter().step_by(members.len() / 32);
    let count = sample.len() as f64;
    for member in sample {
        let offsets = row(sketches, member.1 as usize).iter().zip(origin).map(|(x, o)| x - o);
        for ((sum, square), offset) in sums.iter_mut().zip(&mut squares).zip(offsets) {
            *sum += f64::from(offset);
            *square += f64::from(offset).powi(2);
        }
    }
    let spreads: [f64; BOX_DIMENSIONS] =
        std::array::from_fn(|i| squares[i] - sums[i].powi(2) / count);
    super::argmax(spreads.iter().take(origin.len()))
}

/// Up to a panel of queries on their way through the tree.
struct Pack<'a> {
    index: &'a Index,
    exact: Vec<&'a [f64]>,
    sketches: Vec<&'a [f32]>,
    panel: Panel,
    /// The leaf of each query, which it scans before all others.
    homes: Vec<&'a Node>,
    lengths: Reach,
    /// A point whose sketch is farther than this, squared, cannot be among a query's nearest.
    limits: Reach,
    k: usize,
    found: &'a mut [Neighbor],
    reaches: Vec<Reach>,
}

impl<'a> Pack<'a> {
    fn new(
        index: &'a Index,
        exact: Vec<&'a [f64]>,
        sketches: Vec<&'a [f32]>,
        found: &'a mut [Neighbor],
    ) -> Self {
        let (mut panel, mut lengths) = (Panel::new(index.root.bounds.len()), [0.0; PANEL]);
        for (slot, sketch) in sketches.iter().enumerate() {
            panel.set(slot, sketch.iter().copied());
            lengths[slot] = sketch.iter().map(|value| value * value).sum::<f32>().sqrt();
        }
        let homes = sketches.iter().map(|sketch| index.root.home(sketch).1).collect();
        let (limits, reaches) = ([f32::INFINITY; PANEL], vec![[0.0; PANEL]; exact.len()]);
        let k = found.len() / exact.len();
        Self { index, exact, sketches, panel, homes, lengths, limits, k, found, reaches }
    }

    fn search<E>(mut self, keep_going: impl Fn() -> Result<(), E>) -> Result<(), E> {
        vectorised(
            #[inline(always)]
            || {
                for slot in 0..self.homes.len() {
                    self.scan(self.homes[slot], 1 << slot);
                }
                let everyone = u64::MAX >> (PANEL - self.homes.len());
                let mut pending = vec![(&self.index.root, everyone)];
                while let Some((node, members)) = pending.pop() {
                    keep_going()?;
                    let members = members & self.within_reach(node);
                    match &node.content {
                        _ if members == 0 => {}
                        Content::Split { dimension, at, sides } => {
                            let values = &self.panel.coordinates()[*dimension];
                            let above = members & mask(|slot| values[slot] >= *at);
                            let near = usize::from(2 * above.count_ones() > members.count_ones());
                            pending.extend([(&sides[1 - near], members), (&sides[near], members)]);
                        }
                        Content::Leaf { .. } => {
                            let away =
                                slots(members).filter(|&i| !std::ptr::eq(self.homes[i], node));
                            self.scan(node, away.fold(0, |away, slot| away | 1 << slot));
                        }
                    }
                }
                Ok(())
            },
        )
    }

    /// The queries for which `node`'s box could hold a nearer point.
    #[inline(always)]
    fn within_reach(&self, node: &Node) -> u64 {
        let mut sums = [0.0; PANEL];
        for (values, &(low, high)) in self.panel.coordinates().iter().zip(&node.bounds) {
            for (sum, &value) in sums.iter_mut().zip(values) {
                let inside = if value < low { low } else { value };
                let gap = value - if inside > high { high } else { inside };
                *sum += gap * gap;
            }
        }
        mask(|slot| sums[slot] <= self.limits[slot])
    }

    #[inline(always)]
    fn scan(&mut self, leaf: &Node, members: u64) {
        let Content::Leaf { panel, points } = &leaf.content else { return };
        let mut sketches: [&[f32]; PANEL] = [&[]; PANEL];
        for (sketch, slot) in sketches.iter_mut().zip(slots(members)) {
            *sketch = self.sketches[slot];
        }
        panel.distances(&sketches[..members.count_ones() as usize], &mut self.reaches);
        for (position, slot) in slots(members).enumerate() {
            // Positive floats sort as their bits do, so one minimum finds the nearest and its slot.
            // Taking the nearest first tightens the limit soonest.
            let mut keys = [0; PANEL];
            for (candidate, (key, reach)) in (0..).zip(keys.iter_mut().zip(&self.reaches[position]))
            {
                let is_filled = candidate < points.len() as u32;
                *key = if is_filled {
                    reach.to_bits() & !(PANEL as u32 - 1) | candidate
                } else {
                    u32::MAX
                };
            }
            let mut next = 0;
            loop {
                let nearest = keys.iter().fold(u32::MAX, |least, &key| {
                    least.min(if key >= next { key } else { u32::MAX })
                });
                if nearest & !(PANEL as u32 - 1) > self.limits[slot].to_bits() {
                    break;
                }
                self.offer(slot, points[nearest as usize % PANEL]);
                next = nearest + 1;
            }
        }
    }

    /// Measures `point` exactly, and keeps it if it is among the query's nearest so far.
    #[inline(always)]
    fn offer(&mut self, slot: usize, point: u32) {
        let k = self.k;
        let found = &mut self.found[slot * k..][..k];
        let squared_distance = squared(self.exact[slot], row(&self.index.points, point as usize));
        let neighbor = Neighbor { squared_distance, point };
        if neighbor < found[k - 1] {
            let mut rank = k - 1;
            while rank > 0 && neighbor < found[rank - 1] {
                found[rank] = found[rank - 1];
                rank -= 1;
            }
            found[rank] = neighbor;
            let radius = (found[k - 1].squared_distance.sqrt() * self.index.sketcher.factor) as f32;
            let slack = rounding(self.sketches[slot].len()) * (radius + self.lengths[slot]);
            self.limits[slot] = (radius + slack).powi(2).max(f32::MIN_POSITIVE);
        }
    }
}

#[cfg(test)]
mod tests {
    use ndarray::s;

    use super::*;
    use crate::math::random::{normal, seeded};

    fn assert_exact(all: &Array2<f64>, k: usize) {
        let (queries, points) =
            (all.slice(s![..70, ..]).to_owned(), all.slice(s![70.., ..]).to_owned());
        let found = Index::new(points.clone()).search(&queries, k, || Ok::<(), ()>(())).unwrap();
        for query in 0..queries.nrows() {
            let measure = |point| Neighbor {
                squared_distance: squared(row(&queries, query), row(&points, point as usize)),
                point,
            };
            let mut expected: Vec<_> = (0..points.nrows() as u32).map(measure).collect();
            expected.sort_by(|a, b| a.partial_cmp(b).unwrap());
            assert_eq!(row(&found, query), &expected[..k]);
        }
    }

    #[test]
    fn search_equals_measuring_every_point() {
        let mut random = seeded(0);
        for (shape, k) in [((71, 1), 1), ((900, 3), 5), ((600, 40), 100)] {
            let points = normal(&mut random, shape);
            assert_exact(&points, k);
            assert_exact(&points.mapv(f64::round), k);
            assert_exact(&points.mapv(|x| x + 1e9 * x.signum()), k);
            assert_exact(&(&points * 1e-40), k);
        }
    }

    #[test]
    fn search_through_sketches_is_exact_too() {
        let mut random = seeded(1);
        let flat = normal(&mut random, (4300, 6)).dot(&normal(&mut random, (6, 64)));
        assert_exact(&(flat + normal(&mut random, (4300, 64)) * 0.5), 5);
    }
}
