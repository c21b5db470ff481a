//! Where k-means starts: k-means++ seeds (Arthur and Vassilvitskii, 2007).

use ndarray::{Array1, Array2};
use rand::RngExt;
use rayon::prelude::*;

use super::distance::squared;
use super::random::Random;
use super::simd::vectorised;
use super::{flat, grain, row};
use crate::math::pick;

/// A position, with a chance in proportion to its gap. `total` is the sum of the gaps.
pub fn draw(gaps: &[f64], total: f64, random: &mut Random) -> usize {
    let mut left = total * random.random::<f64>();
    let is_reached = |gap: &f64| {
        left -= gap;
        left < 0.0
    };
    gaps.iter().position(is_reached).unwrap_or_else(|| super::argmax(gaps))
}

/// `k` distinct points, spread out, or fewer if there are no more. Each is the best of a few draws.
pub fn spread_out<E>(
    points: &Array2<f64>,
    k: usize,
    random: &mut Random,
    keep_going: impl Fn() -> Result<(), E>,
) -> Result<Array2<f64>, E> {
    let with_seed = |gaps: &[f64], seed: usize| {
        let mut gaps = gaps.to_vec();
        let total = vectorised(
            #[inline(always)]
            || {
                let mut total = 0.0;
                for (gap, point) in gaps.iter_mut().zip(flat(points).chunks(points.ncols())) {
                    *gap = gap.min(squared(point, row(points, seed)));
                    total += *gap;
                }
                total
            },
        );
        (total, seed, gaps)
    };
    let first = random.random_range(0..points.nrows());
    let (mut total, _, mut gaps) = with_seed(&vec![f64::INFINITY; points.nrows()], first);
    let mut chosen = vec![first];
    while chosen.len() < k && total > 0.0 {
        keep_going()?;
        let draws: Vec<usize> =
            (0..2 + (k as f64).ln() as usize).map(|_| draw(&gaps, total, random)).collect();
        let tried = draws
            .into_par_iter()
            .with_min_len(grain(points.len()))
            .map(|seed| with_seed(&gaps, seed));
        let best = tried.min_by(|a, b| a.0.total_cmp(&b.0)).expect("there are at least two draws");
        chosen.push(best.1);
        (total, gaps) = (best.0, best.2);
    }
    Ok(pick(points, &chosen))
}

/// Joins clusters, each a mean and a size, until `k` are left. The pairs that add
/// the least to the sum of squares go first (Ward, 1963).
pub fn merge_down<E: Send>(
    mut clusters: Vec<(Array1<f64>, f64)>,
    k: usize,
    keep_going: impl Fn() -> Result<(), E> + Sync,
) -> Result<Array2<f64>, E> {
    while clusters.len() > k {
        let cheapest_pair = |a: usize| {
            let cost = |b: usize| {
                let [(mean_a, size_a), (mean_b, size_b)] = [&clusters[a], &clusters[b]];
                let [mean_a, mean_b] =
                    [mean_a, mean_b].map(|mean| mean.as_slice().unwrap_or_default());
                (squared(mean_a, mean_b) * size_a * size_b / (size_a + size_b), a, b)
            };
            keep_going().map(|()| (0..a).map(cost).min_by(|x, y| x.0.total_cmp(&y.0)))
        };
        let pairs: Result<Vec<_>, E> =
            (0..clusters.len()).into_par_iter().map(cheapest_pair).collect();
        let mut pairs: Vec<_> = pairs?.into_iter().flatten().collect();
        pairs.sort_by(|x, y| x.0.total_cmp(&y.0));
        // A cluster that has just changed waits for the next round, when its costs are known again.
        let mut has_changed = vec![false; clusters.len()];
        for &(_, a, b) in &pairs[..clusters.len() - k] {
            if !has_changed[a] && !has_changed[b] {
                let ((mean_a, size_a), (mean_b, size_b)) =
                    (std::mem::take(&mut clusters[a]), &clusters[b]);
                clusters[b] =
                    ((mean_a * size_a + mean_b * *size_b) / (size_a + size_b), size_a + size_b);
                (has_changed[a], has_changed[b]) = (true, true);
            }
        }
        clusters.retain(|cluster| cluster.1 > 0.0);
    }
    Ok(Array2::from_shape_fn((clusters.len(), clusters[0].0.len()), |(at, column)| {
        clusters[at].0[column]
    }))
}
