//! What every clusterer reports about the groups that it found.

use ndarray::{Array2, Axis};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::metrics::{Agreement, ClusteringScores, Compactness};
use super::{Encoder, Inputs, Scale, Target};
use crate::math::centers::{Centers, distances_to_own};
use crate::math::distance::squared;
use crate::math::row;
use crate::table::{Column, MISSING, Numbers};

const DISPUTED_ROWS_SHOWN: usize = 1000;

#[derive(Serialize, Deserialize)]
pub struct Clustering {
    pub encoder: Encoder,
    #[serde(with = "crate::codec::matrix")]
    pub centers: Array2<f64>,
    clusters: Vec<Extent>,
    disputed: Disputed,
    /// The cluster of each training row.
    assignments: Numbers,
    pub compactness: Compactness,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
struct Extent {
    size: usize,
    /// The distance from the centre to the farthest member.
    radius: f64,
    /// The root mean square distance from the centre to the members.
    std: f64,
}

/// The training rows that lie within the radius of more than one cluster.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
struct Disputed {
    count: usize,
    /// The first 1,000 of them, as offsets into the dataset.
    rows: Vec<u32>,
}

#[derive(Serialize, JsonSchema)]
pub struct ClusterReport {
    /// The scaling after which distances are measured.
    scale: Scale,
    clusters: Vec<Cluster>,
    /// The distance between each pair of centres.
    distances: Vec<Vec<f64>>,
    disputed: Disputed,
}

#[derive(Serialize, JsonSchema)]
struct Cluster {
    id: usize,
    /// In the user's units. A category shows its commonest level.
    center: Map<String, Value>,
    #[serde(flatten)]
    extent: Extent,
}

impl Clustering {
    /// `points` encode the table's `rows`. Clusters are numbered by falling size, then by first row.
    pub fn new(
        encoder: Encoder,
        rows: &[u32],
        points: &Array2<f64>,
        centers: &Array2<f64>,
        labels: &[u32],
    ) -> Self {
        let (order, labels) = renumber(labels, centers.nrows());
        let centers = centers.select(Axis(0), &order);
        let squares = distances_to_own(points, &centers, &labels);
        let mut clusters = vec![Extent::default(); centers.nrows()];
        for (&label, &square) in labels.iter().zip(&squares) {
            let extent = &mut clusters[label as usize];
            *extent = Extent {
                size: extent.size + 1,
                radius: extent.radius.max(square),
                std: extent.std + square,
            };
        }
        for extent in &mut clusters {
            extent.radius = extent.radius.sqrt();
            extent.std = (extent.std / extent.size.max(1) as f64).sqrt();
        }
        let radii: Vec<f64> = clusters.iter().map(|extent| extent.radius).collect();
        let overlaps = Centers::new(&centers).overlaps(points, &radii);
        let disputed = || rows.iter().zip(&overlaps).filter(|row| *row.1).map(|row| *row.0);
        Self {
            disputed: Disputed {
                count: disputed().count(),
                rows: disputed().take(DISPUTED_ROWS_SHOWN).collect(),
            },
            assignments: Numbers::pack(
                &labels.iter().map(|&label| label.into()).collect::<Vec<_>>(),
            ),
            compactness: Compactness::of(points, &centers, &labels, &squares),
            encoder,
            centers,
            clusters,
        }
    }

    pub fn assignments(&self) -> Vec<u32> {
        self.assignments.to_vec().into_iter().map(|label| label as u32).collect()
    }

    /// `labels` are those of the training rows.
    pub fn training_scores(&self, labels: &Target) -> ClusteringScores {
        ClusteringScores {
            compactness: self.compactness.clone(),
            agreement: agreement(&self.assignments(), labels),
        }
    }

    /// Scores other rows, which were given `clusters` and truly have `labels`.
    pub fn scores(&self, inputs: &Inputs, clusters: &[u32], labels: &Target) -> ClusteringScores {
        let points = self.encoder.encode(inputs);
        let squares = distances_to_own(&points, &self.centers, clusters);
        let compactness = Compactness::of(&points, &self.centers, clusters, &squares);
        ClusteringScores { compactness, agreement: agreement(clusters, labels) }
    }

    pub fn memory(&self) -> usize {
        self.assignments.memory() + self.centers.len() * size_of::<f64>()
    }

    pub fn report(&self, features: &[Column]) -> ClusterReport {
        let center = |id| row(&self.centers, id);
        let cluster = |(id, extent): (usize, &Extent)| Cluster {
            id,
            center: self.encoder.decode(center(id), features),
            extent: extent.clone(),
        };
        let ids = || 0..self.clusters.len();
        ClusterReport {
            scale: self.encoder.scale,
            clusters: self.clusters.iter().enumerate().map(cluster).collect(),
            distances: ids()
                .map(|a| ids().map(|b| squared(center(a), center(b)).sqrt()).collect())
                .collect(),
            disputed: self.disputed.clone(),
        }
    }
}

fn agreement(clusters: &[u32], labels: &Target) -> Agreement {
    let Target::Classes { codes, .. } = labels else { return Agreement::default() };
    Agreement::of(
        clusters.iter().copied().zip(codes.iter().copied()).filter(|pair| pair.1 != MISSING),
    )
}

/// The old number of each new cluster, and the new labels.
fn renumber(labels: &[u32], count: usize) -> (Vec<usize>, Vec<u32>) {
    let (mut sizes, mut firsts) = (vec![0; count], vec![usize::MAX; count]);
    for (row, &label) in labels.iter().enumerate().rev() {
        sizes[label as usize] += 1;
        firsts[label as usize] = row;
    }
    let mut order: Vec<usize> = (0..count).collect();
    order.sort_by_key(|&old| (std::cmp::Reverse(sizes[old]), firsts[old]));
    let mut numbers = vec![0; count];
    (0..).zip(&order).for_each(|(new, &old)| numbers[old] = new);
    (order, labels.iter().map(|&old| numbers[old as usize]).collect())
}
