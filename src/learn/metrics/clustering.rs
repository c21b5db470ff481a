use std::collections::BTreeMap;

use ndarray::{Array1, Array2};
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{defined, mean};
use crate::learn::NOISE;
use crate::math::distance::PANEL;
use crate::math::norm::Norm;
use crate::math::panels::Panels;
use crate::math::pick;
use crate::math::random::{sample, seeded};
use crate::math::simd::Aligned;
use crate::math::{grain, row};

const SILHOUETTE_SAMPLE: usize = 2000;
/// Davies and Bouldin compare every cluster with every other.
const MOST_COMPARED: usize = 5000;

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct ClusteringScores {
    #[serde(flatten)]
    pub compactness: Compactness,
    #[serde(flatten)]
    pub agreement: Agreement,
}

/// How tight and how far apart the clusters are, after scaling. Noise takes no part.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Compactness {
    pub rows: usize,
    /// The sum of the squared distances from rows to their centres.
    pub inertia: f64,
    /// Measured on at most 2,000 sampled rows.
    pub silhouette: Option<f64>,
    pub davies_bouldin: Option<f64>,
    pub calinski_harabasz: Option<f64>,
}

/// How well the clusters match a column of labels. Null without one.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Agreement {
    pub adjusted_rand: Option<f64>,
    /// Mutual information over the mean of the two entropies.
    pub nmi: Option<f64>,
}

impl Compactness {
    /// `distances` are from each point to its centre. Noise takes no part.
    pub fn of(
        points: &Array2<f64>,
        norm: Norm,
        centers: &Array2<f64>,
        labels: &[u32],
        distances: &[f64],
    ) -> Self {
        Self {
            silhouette: silhouette(points, norm, labels),
            ..Self::by_centers(norm, centers, labels, distances)
        }
    }

    /// All but the silhouette.
    pub fn by_centers(
        norm: Norm,
        centers: &Array2<f64>,
        labels: &[u32],
        distances: &[f64],
    ) -> Self {
        let (mut sizes, mut reaches) =
            (Array1::<f64>::zeros(centers.nrows()), vec![0.0; centers.nrows()]);
        let mut inertia = 0.0;
        for (&label, distance) in labels.iter().zip(distances).filter(|row| *row.0 != NOISE) {
            sizes[label as usize] += 1.0;
            reaches[label as usize] += distance;
            inertia += distance * distance;
        }
        let used: Vec<usize> =
            (0..centers.nrows()).filter(|&cluster| sizes[cluster] > 0.0).collect();
        let (rows, count) = (sizes.sum(), used.len() as f64);
        let middle = (sizes.dot(centers) / rows).to_vec();
        let between: f64 = used
            .iter()
            .map(|&at| sizes[at] * norm.distance(row(centers, at), &middle).powi(2))
            .sum();
        let worst_likeness = |&a: &usize| {
            let likeness = |&b: &usize| {
                (reaches[a] / sizes[a] + reaches[b] / sizes[b])
                    / norm.distance(row(centers, a), row(centers, b))
            };
            used.iter().filter(|&&b| b != a).map(likeness).reduce(f64::max)
        };
        Self {
            rows: labels.len(),
            inertia,
            silhouette: None,
            davies_bouldin: mean(
                used.iter().filter(|_| used.len() <= MOST_COMPARED).filter_map(worst_likeness),
            ),
            calinski_harabasz: defined(between / (count - 1.0) / (inertia / (rows - count))),
        }
    }
}

/// The mean silhouette of a sample (Rousseeuw, 1987). A row alone in its cluster scores 0.
pub fn silhouette(points: &Array2<f64>, norm: Norm, labels: &[u32]) -> Option<f64> {
    let mut members = sample(&mut seeded(0), labels.len(), SILHOUETTE_SAMPLE);
    members.retain(|&member| labels[member] != NOISE);
    members.sort_by_key(|&member| labels[member]);
    let clusters: Vec<&[usize]> = members.chunk_by(|&a, &b| labels[a] == labels[b]).collect();
    if clusters.len() < 2 || clusters.len() == members.len() {
        return None;
    }
    let panels = Panels::new(&pick(points, &members), 1.0);
    let score = |distances: &mut Aligned<f64>, &member: &usize| {
        panels.distances(norm, (row(points, member), 0), distances);
        let (mut own, mut nearest, mut rest) = (f64::NAN, f64::INFINITY, &distances[..]);
        for cluster in &clusters {
            let sum: f64 =
                ndarray::aview1(rest.split_off(..cluster.len()).unwrap_or_default()).sum();
            if labels[cluster[0]] == labels[member] {
                own = sum / (cluster.len() - 1) as f64;
            } else {
                nearest = nearest.min(sum / cluster.len() as f64);
            }
        }
        defined((nearest - own) / own.max(nearest)).unwrap_or(0.0)
    };
    let scores = members.par_iter().with_min_len(grain(members.len() * points.ncols() / 4));
    mean(
        scores
            .map_init(|| Aligned::zeros(members.len().next_multiple_of(PANEL)), score)
            .collect::<Vec<_>>(),
    )
}

impl Agreement {
    /// Each pair is a row's cluster and its label.
    pub fn of(pairs: impl Iterator<Item = (u32, u32)>) -> Self {
        let mut tallies: [BTreeMap<(u32, u32), f64>; 3] = Default::default();
        for (cluster, label) in pairs {
            for (tally, key) in tallies.iter_mut().zip([(cluster, label), (cluster, 0), (0, label)])
            {
                *tally.entry(key).or_default() += 1.0;
            }
        }
        let rows: f64 = tallies[0].values().sum();
        let total = |term: &dyn Fn(f64) -> f64| {
            tallies.each_ref().map(|x| x.values().map(|&n| term(n)).sum::<f64>())
        };

        let [both, clustered, labelled] = total(&|count| count * (count - 1.0));
        let by_chance = clustered * labelled / (rows * (rows - 1.0));
        let [joint, of_clusters, of_labels] = total(&|count| -count / rows * (count / rows).ln());
        Self {
            adjusted_rand: defined((both - by_chance) / (clustered.midpoint(labelled) - by_chance)),
            nmi: defined(
                (of_clusters + of_labels - joint).max(0.0) / of_clusters.midpoint(of_labels),
            ),
        }
    }
}
