//! The linkages that need only each cluster's centre and size, and so only linear memory.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use ndarray::Array2;

use super::super::dendrogram::Edge;
use crate::error::Result;
use crate::learn::FitCtx;
use crate::math::centroids::Centroids;

/// Under Ward's cost no merge brings a cluster nearer to a third, so all pairs that are
/// each other's nearest can merge at once, and their searches run side by side.
pub fn ward(points: &Array2<f64>, mut sizes: Vec<f64>, ctx: &FitCtx) -> Result<Vec<Edge>> {
    let (count, mut edges) = (sizes.len(), Vec::new());
    let mut clusters = Centroids::new(points, sizes.iter().map(|size| size.recip()));
    let (mut nearest, mut has_merged) = (vec![(0.0, 0); count], vec![false; count]);
    let mut stale = clusters.ids().to_vec();
    while clusters.ids().len() > 1 {
        let found = clusters.cheapest(&stale, || ctx.advance(edges.len(), count))?;
        stale.iter().zip(found).for_each(|(&id, found)| nearest[id as usize] = found);
        let partner = |id: u32| nearest[id as usize].1;
        let pair = |&id: &u32| [id.min(partner(id)), id.max(partner(id))];
        let mut pairs: Vec<[u32; 2]> =
            stale.iter().filter(|&&id| partner(partner(id)) == id).map(pair).collect();
        if pairs.is_empty() {
            // Ties can make a ring, and the cheapest of all is always right.
            pairs.extend(
                clusters
                    .ids()
                    .iter()
                    .min_by(|&&a, &&b| nearest[a as usize].0.total_cmp(&nearest[b as usize].0))
                    .map(pair),
            );
        }
        pairs.sort_unstable();
        pairs.dedup();
        for &[kept, gone] in &pairs {
            let [a, b] = [kept, gone].map(|id| id as usize);
            edges.push((nearest[a].0.max(nearest[b].0).sqrt(), kept, gone));
            (sizes[a], has_merged[a], has_merged[b]) = (sizes[a] + sizes[b], true, true);
            clusters.merge([kept, gone], sizes[b] / sizes[a], sizes[a].recip());
        }
        stale = clusters
            .ids()
            .iter()
            .copied()
            .filter(|&id| has_merged[id as usize] || has_merged[partner(id) as usize])
            .collect();
        pairs.as_flattened().iter().for_each(|&id| has_merged[id as usize] = false);
    }
    Ok(edges)
}

/// Merges the two nearest centres, one pair at a time (Müllner, 2011). Without `sizes`, the new centre lies midway.
pub fn centroid(
    points: &Array2<f64>,
    mut sizes: Option<Vec<f64>>,
    ctx: &FitCtx,
) -> Result<Vec<Edge>> {
    let (count, mut edges) = (points.nrows(), Vec::new());
    let mut clusters = Centroids::new(points, std::iter::repeat_n(1.0, count));
    // How many merges there had been when each cluster last changed, or the most for one that is gone.
    let mut changes = vec![0; count];
    // A cost's bits, which sort as it does; a cluster and its nearest; and how many merges there had been.
    let mut offers = BinaryHeap::new();
    let mut stale = clusters.ids().to_vec();
    while clusters.ids().len() > 1 {
        let found = clusters.cheapest(&stale, || ctx.advance(edges.len(), count))?;
        offers.extend(
            stale
                .drain(..)
                .zip(found)
                .map(|(id, (cost, partner))| Reverse((cost.to_bits(), id, partner, edges.len()))),
        );
        let Reverse((cost, id, partner, when)) = offers.pop().expect("every cluster has an offer");
        if changes[id as usize] > when {
            continue;
        }
        // An outdated cost is still a lower bound, since a newer cluster has its own offer. So it could wait until now.
        if changes[partner as usize] > when {
            stale.push(id);
            continue;
        }
        let [kept, gone] = [id.min(partner), id.max(partner)];
        let share = sizes.as_mut().map_or(0.5, |sizes| {
            sizes[kept as usize] += sizes[gone as usize];
            sizes[gone as usize] / sizes[kept as usize]
        });
        clusters.merge([kept, gone], share, 1.0);
        edges.push((f64::from_bits(cost).sqrt(), kept, gone));
        (changes[kept as usize], changes[gone as usize]) = (edges.len(), usize::MAX);
        stale.push(kept);
    }
    Ok(edges)
}
