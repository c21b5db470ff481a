//! The merges that lead from single rows to one cluster.

use ndarray::Array2;
use serde::{Deserialize, Serialize};

use crate::math::sets::Sets;
use crate::math::twins::Twins;

/// A merge: its height, and any one member of each side.
pub type Edge = (f64, u32, u32);

/// Rows are the first nodes, and each merge makes one more, as in SciPy.
#[derive(Serialize, Deserialize)]
pub struct Dendrogram {
    /// The two nodes of each merge, the lower first, and how many rows they hold.
    #[serde(with = "crate::codec::array")]
    pub merges: Vec<[u32; 3]>,
    #[serde(with = "crate::codec::array")]
    pub heights: Vec<f64>,
    /// The number of distinct rows.
    pub distinct: usize,
}

/// Orders `edges` by height. Where heights tie, the order that they came in stays.
pub fn sorted(mut edges: Vec<Edge>) -> Vec<Edge> {
    edges.sort_by(|a, b| a.0.total_cmp(&b.0));
    edges
}

impl Dendrogram {
    /// Equal points merge first, at height 0. `grow` merges the distinct ones, of which it hears how often each occurs.
    pub fn grow<E>(
        points: &Array2<f64>,
        grow: impl FnOnce(Array2<f64>, Vec<f64>) -> Result<Vec<Edge>, E>,
    ) -> Result<Self, E> {
        let twins = Twins::of(points);
        let edges = if twins.firsts.len() > 1 {
            grow(twins.distinct(points), twins.sizes())?
        } else {
            Vec::new()
        };
        Ok(Self::new(&twins, twin_edges(&twins, |_| 0.0).chain(among_all(&twins, edges))))
    }

    /// `edges` are between rows, in the order of their merges.
    pub fn new(twins: &Twins, edges: impl Iterator<Item = Edge>) -> Self {
        let rows = twins.owners.len();
        let (sets, mut nodes) = (Sets::new(rows), Vec::from_iter(0..rows as u32));
        let mut dendrogram =
            Self { merges: Vec::new(), heights: Vec::new(), distinct: twins.firsts.len() };
        for (node, (height, a, b)) in (rows as u32..).zip(edges) {
            let [left, right] = [a, b].map(|member| nodes[sets.root(member) as usize]);
            let size = |node: u32| {
                (node as usize).checked_sub(rows).map_or(1, |merge| dendrogram.merges[merge][2])
            };
            dendrogram.merges.push([left.min(right), left.max(right), size(left) + size(right)]);
            dendrogram.heights.push(height);
            sets.join(a, b);
            nodes[sets.root(a) as usize] = node;
        }
        dendrogram
    }

    pub fn rows(&self) -> usize {
        self.merges.len() + 1
    }

    pub fn size(&self, node: u32) -> usize {
        (node as usize).checked_sub(self.rows()).map_or(1, |merge| self.merges[merge][2] as usize)
    }

    /// The labels that are left when the last merges are undone, until there are `count`.
    pub fn cut_into(&self, count: usize) -> Vec<u32> {
        self.labels(|merge| merge + count < self.rows())
    }

    /// The labels of the subtrees in which no merge is above `height`.
    pub fn cut_at(&self, height: f64) -> Vec<u32> {
        // Between centroids, a merge can be lower than one beneath it.
        let mut is_low = vec![true; self.rows()];
        for (&[left, right, _], own) in self.merges.iter().zip(&self.heights) {
            is_low.push(*own <= height && is_low[left as usize] && is_low[right as usize]);
        }
        self.labels(|merge| is_low[self.rows() + merge])
    }

    /// Numbered from 0 without gaps.
    fn labels(&self, is_kept: impl Fn(usize) -> bool) -> Vec<u32> {
        let mut tops = Vec::from_iter(0..(self.rows() + self.merges.len()) as u32);
        for (merge, &[left, right, _]) in
            self.merges.iter().enumerate().rev().filter(|merge| is_kept(merge.0))
        {
            let top = tops[self.rows() + merge];
            (tops[left as usize], tops[right as usize]) = (top, top);
        }
        let mut seen = indexmap::IndexSet::with_hasher(foldhash::fast::RandomState::default());
        tops[..self.rows()].iter().map(|top| seen.insert_full(top).0 as u32).collect()
    }

    /// SciPy's linkage matrix.
    pub fn matrix(&self) -> Vec<(u32, u32, f64, u32)> {
        self.merges
            .iter()
            .zip(&self.heights)
            .map(|(&[left, right, size], &height)| (left, right, height, size))
            .collect()
    }
}

/// An edge from each row to the first that equals it, at the `height` of their distinct point.
pub fn twin_edges<'a>(
    twins: &'a Twins,
    height: impl Fn(usize) -> f64 + 'a,
) -> impl Iterator<Item = Edge> + 'a {
    let edges = (0..)
        .zip(&twins.owners)
        .map(move |(row, &owner)| (height(owner), twins.firsts[owner] as u32, row));
    edges.filter(|edge| edge.1 != edge.2)
}

/// Edges between distinct points, as edges between rows.
pub fn among_all(twins: &Twins, edges: Vec<Edge>) -> impl Iterator<Item = Edge> {
    edges.into_iter().map(|(height, a, b)| {
        (height, twins.firsts[a as usize] as u32, twins.firsts[b as usize] as u32)
    })
}
