//! The linkages that need the distance of every pair, by the nearest-neighbour chain (Murtagh, 1983).

use ndarray::Array2;
use rayon::prelude::*;

use super::super::dendrogram::Edge;
use crate::error::Result;
use crate::learn::FitCtx;
use crate::math::distance::PANEL;
use crate::math::norm::Norm;
use crate::math::panels::Panels;
use crate::math::simd::Aligned;
use crate::math::{grain, row};

/// For each point, its distances to the later ones.
struct Pairs {
    distances: Vec<f64>,
    /// The place of a point's distance to a later one is its start plus that one.
    starts: Vec<usize>,
}

impl Pairs {
    fn new(points: &Array2<f64>, norm: Norm, ctx: &FitCtx) -> Result<Self> {
        let (count, panels) = (points.nrows(), Panels::new(points, 1.0));
        let mut distances = vec![0.0; count * (count - 1) / 2];
        let mut rest = &mut distances[..];
        let rows: Vec<&mut [f64]> =
            (1..=count).filter_map(|after| rest.split_off_mut(..count - after)).collect();
        let fill = |room: &mut Aligned<f64>, (at, out): (usize, &mut [f64])| {
            let first = at / PANEL;
            panels.distances(norm, (row(points, at), first), &mut room[first * PANEL..]);
            out.copy_from_slice(&room[at + 1..count]);
            ctx.keep_going()
        };
        let room = || Aligned::zeros(count.next_multiple_of(PANEL));
        rows.into_par_iter()
            .enumerate()
            .with_min_len(grain(points.len() / 8))
            .try_for_each_init(room, fill)?;
        let starts =
            (0..count).map(|at| (at * count - at * (at + 1) / 2).wrapping_sub(at + 1)).collect();
        Ok(Self { distances, starts })
    }

    #[inline]
    fn place(&self, a: usize, b: usize) -> usize {
        self.starts[a.min(b)].wrapping_add(a.max(b))
    }
}

/// `update` gives a merged cluster's distance to a third, from those of its two parts and the second's share of the rows.
pub fn merge(
    (points, norm): (&Array2<f64>, Norm),
    mut sizes: Vec<f64>,
    update: impl Fn([f64; 2], f64) -> f64,
    ctx: &FitCtx,
) -> Result<Vec<Edge>> {
    let (mut pairs, count) = (Pairs::new(points, norm, ctx)?, sizes.len());
    let (mut left, mut chain, mut edges) = (Vec::from_iter(0..count), Vec::new(), Vec::new());
    // Gathered first, so that the waits for memory overlap.
    let mut gathered = Vec::with_capacity(count);
    while left.len() > 1 {
        ctx.advance(edges.len(), count)?;
        if chain.is_empty() {
            chain.push(left[0]);
        }
        let (own, before) =
            (chain[chain.len() - 1], chain.len().checked_sub(2).map(|at| chain[at]));
        gathered.clear();
        gathered.extend(left.iter().map(|&other| {
            if other == own { f64::INFINITY } else { pairs.distances[pairs.place(own, other)] }
        }));
        let least = crate::math::moments::extremes(&gathered).min;
        // A tie goes to the one before, so that the chain cannot close a ring.
        let Some(other) =
            before.filter(|&before| pairs.distances[pairs.place(own, before)] == least)
        else {
            chain
                .extend(gathered.iter().position(|&distance| distance == least).map(|at| left[at]));
            continue;
        };
        chain.truncate(chain.len() - 2);
        let (gone, kept, size) = (own.min(other), own.max(other), sizes[own] + sizes[other]);
        let share = sizes[other] / size;
        for (&third, &from_own) in
            left.iter().zip(&gathered).filter(|x| *x.0 != own && *x.0 != other)
        {
            let (from_other, place) =
                (pairs.distances[pairs.place(other, third)], pairs.place(kept, third));
            pairs.distances[place] = update([from_own, from_other], share);
        }
        sizes[kept] = size;
        left.retain(|&cluster| cluster != gone);
        edges.push((least, gone as u32, kept as u32));
    }
    Ok(edges)
}
