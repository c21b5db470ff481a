//! Exact searches among neighbours, for narrow and wide points alike.
//!
//! A k-d tree is built over the points' sketches. Queries that lie close together walk it as a pack,
//! so where little can be pruned the search becomes a blocked product. Boxes and sketches only rule
//! points out: what is left is measured exactly.

mod nearest;
mod pack;
mod sketch;
mod spanning;
mod within;

use std::ops::Range;

use ndarray::Array2;

pub use self::nearest::Neighbor;
use self::sketch::Sketcher;
pub use self::within::Labels;
use super::distance::{PANEL, Panel};
use super::norm::Norm;
use super::{flat, row};

/// Boxes bound only so many leading coordinates; later ones rule out little.
const BOX_DIMENSIONS: usize = 32;

pub struct Index {
    points: Array2<f64>,
    norm: Norm,
    sketcher: Sketcher,
    root: Node,
    /// The points, leaf after leaf. Every leaf but the last is a full panel.
    order: Vec<u32>,
}

struct Node {
    /// The least and the greatest value of each coordinate.
    bounds: Vec<(f32, f32)>,
    leaves: Range<usize>,
    content: Content,
}

enum Content {
    Leaf(Panel),
    Split { dimension: usize, at: f32, sides: Box<[Node; 2]> },
}

impl Index {
    pub fn new(points: Array2<f64>, norm: Norm) -> Self {
        let sketcher = Sketcher::fit(&points, norm);
        let mut members: Vec<_> = (0..points.nrows() as u32).map(|point| (0.0, point)).collect();
        let root = Node::build(&sketcher.sketch(&points), &mut members, 0);
        Self {
            points,
            norm,
            sketcher,
            root,
            order: members.into_iter().map(|member| member.1).collect(),
        }
    }

    pub fn points(&self) -> &Array2<f64> {
        &self.points
    }

    /// For each of `members`, the `k` nearest of the other points.
    pub fn others<E: Send>(
        &self,
        members: &[usize],
        k: usize,
        keep_going: impl Fn() -> Result<(), E> + Sync,
    ) -> Result<Array2<Neighbor>, E> {
        let found = self.search(&super::pick(self.points(), members), k + 1, keep_going)?;
        let others = |(at, &member): (usize, &usize)| {
            super::row(&found, at)
                .iter()
                .copied()
                .filter(move |other| other.point as usize != member)
                .take(k)
        };
        let all = members.iter().enumerate().flat_map(others).collect();
        Ok(Array2::from_shape_vec((members.len(), k), all).expect("each has as many"))
    }

    pub fn norm(&self) -> Norm {
        self.norm
    }

    #[inline(always)]
    fn leaf(&self, leaf: usize) -> &[u32] {
        &self.order[leaf * PANEL..self.order.len().min((leaf + 1) * PANEL)]
    }
}

impl Node {
    /// Each member is a point, beside room for its coordinate along the split. `first` numbers the first leaf.
    fn build(sketches: &Array2<f32>, members: &mut [(f32, u32)], first: usize) -> Self {
        let leaves = first..first + members.len().div_ceil(PANEL);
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
            return Self { bounds, leaves, content: Content::Leaf(panel) };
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
        let sides: [Self; 2] = rayon::join(
            || Self::build(sketches, low, first),
            || Self::build(sketches, high, first + middle / PANEL),
        )
        .into();
        let both = sides[0].bounds.iter().zip(&sides[1].bounds);
        let bounds = both.map(|(a, b)| (a.0.min(b.0), a.1.max(b.1))).collect();
        Self { bounds, leaves, content: Content::Split { dimension, at, sides: Box::new(sides) } }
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
    crate::math::argmax(spreads.iter().take(origin.len()))
}
