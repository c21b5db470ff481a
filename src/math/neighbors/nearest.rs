//! The nearest points of each query. Ties go to the earlier point.

use ndarray::Array2;

use super::Index;
use super::pack::{Lineup, Queries, Visitor};
use crate::math::distance::{PANEL, Reach};
use crate::math::flat_mut;

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub struct Neighbor {
    /// The norm's square, not yet its distance.
    pub squared_distance: f64,
    pub point: u32,
}

impl Neighbor {
    pub(super) const UNFOUND: Self = Self { squared_distance: f64::INFINITY, point: u32::MAX };
}

impl Index {
    /// The `k` nearest points of each query, nearest first. `k` is at most the number of points.
    /// `keep_going` is asked often, and its error ends the search.
    pub fn search<E: Send>(
        &self,
        queries: &Array2<f64>,
        k: usize,
        keep_going: impl Fn() -> Result<(), E> + Sync,
    ) -> Result<Array2<Neighbor>, E> {
        let start = |queries: &mut Queries| Nearest {
            k,
            found: vec![Neighbor::UNFOUND; queries.ids.len() * k],
        };
        let mut by_query = Array2::from_elem((queries.nrows(), k), Neighbor::UNFOUND);
        for (ids, nearest) in Lineup::new(self, queries).walk(|_| true, start, keep_going)? {
            for (&query, found) in ids.iter().zip(nearest.found.chunks(k)) {
                flat_mut(&mut by_query)[query as usize * k..][..k].copy_from_slice(found);
            }
        }
        Ok(by_query)
    }
}

struct Nearest {
    k: usize,
    found: Vec<Neighbor>,
}

impl Visitor for Nearest {
    #[inline(always)]
    fn visit(&mut self, queries: &mut Queries, slot: usize, leaf: usize, reaches: &Reach) {
        let points = queries.index.leaf(leaf);
        // Positive floats sort as their bits do, so one minimum finds the nearest and its slot.
        // Taking the nearest first tightens the limit soonest.
        let mut keys = [0; PANEL];
        for (candidate, (key, reach)) in (0..).zip(keys.iter_mut().zip(reaches)) {
            let is_filled = candidate < points.len() as u32;
            *key = if is_filled {
                reach.to_bits() & !(PANEL as u32 - 1) | candidate
            } else {
                u32::MAX
            };
        }
        let mut next = 0;
        loop {
            // Keys that have had their turn wrap round to the top. A plain minimum vectorises, where a filter would not.
            let least = keys.iter().fold(u32::MAX, |least, key| least.min(key.wrapping_sub(next)));
            let (nearest, is_spent) = least.overflowing_add(next);
            if is_spent || nearest & !(PANEL as u32 - 1) > queries.limits[slot].to_bits() {
                break;
            }
            self.offer(queries, slot, points[nearest as usize % PANEL]);
            next = nearest + 1;
        }
    }
}

impl Nearest {
    /// Measures `point` exactly, and keeps it if it is among the query's nearest so far.
    #[inline(always)]
    fn offer(&mut self, queries: &mut Queries, slot: usize, point: u32) {
        let k = self.k;
        let found = &mut self.found[slot * k..][..k];
        let neighbor = Neighbor { squared_distance: queries.square(slot, point), point };
        if neighbor < found[k - 1] {
            let mut rank = k - 1;
            while rank > 0 && neighbor < found[rank - 1] {
                found[rank] = found[rank - 1];
                rank -= 1;
            }
            found[rank] = neighbor;
            queries.limit(slot, found[k - 1].squared_distance);
        }
    }
}

#[cfg(test)]
mod tests {
    use ndarray::s;

    use super::*;
    use crate::math::norm::Norm;
    use crate::math::random::{normal, seeded};
    use crate::math::row;

    fn assert_exact(all: &Array2<f64>, k: usize) {
        for norm in [
            Norm::Euclidean,
            Norm::Manhattan,
            Norm::Chebyshev,
            Norm::Minkowski(1.5),
            Norm::Minkowski(3.0),
        ] {
            assert_exact_by(all, k, norm);
        }
    }

    fn assert_exact_by(all: &Array2<f64>, k: usize, norm: Norm) {
        let (queries, points) =
            (all.slice(s![..70, ..]).to_owned(), all.slice(s![70.., ..]).to_owned());
        let found =
            Index::new(points.clone(), norm).search(&queries, k, || Ok::<(), ()>(())).unwrap();
        for query in 0..queries.nrows() {
            let measure = |point| Neighbor {
                squared_distance: norm.square(row(&queries, query), row(&points, point as usize)),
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
        assert_exact_by(&(flat + normal(&mut random, (4300, 64)) * 0.5), 5, Norm::Euclidean);
    }
}
