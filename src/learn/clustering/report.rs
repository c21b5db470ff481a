//! A clustering as users read it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::Clustering;
use super::extent::Extent;
use super::profile::{Level, Trait};
use crate::learn::Scale;
use crate::learn::space::Distance;
use crate::math::row;
use crate::table::Column;

const MOST_IN_MATRIX: usize = 1000;

#[derive(Serialize, JsonSchema)]
pub struct ClusterReport {
    /// The scaling after which distances are measured.
    scale: Scale,
    /// The `distance` that measures them.
    measure: Distance,
    clusters: Vec<Cluster>,
    /// The number of training rows that are in no cluster.
    noise: usize,
    /// The distance between each pair of centres. Null for over 1,000 clusters.
    distances: Option<Vec<Vec<f64>>>,
    disputed: Disputed,
}

#[derive(Serialize, JsonSchema)]
struct Cluster {
    id: usize,
    /// In the user's units. A category shows its commonest level.
    center: Map<String, Value>,
    #[serde(flatten)]
    extent: Extent,
    /// Up to five features that set it apart from the other rows, the strongest first.
    traits: Vec<Trait>,
    /// For each category or boolean, its three commonest levels.
    #[schemars(with = "std::collections::BTreeMap<String, Vec<Level>>")]
    categories: Map<String, Value>,
}

/// The training rows that lie within the radius of more than one cluster.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Disputed {
    pub count: usize,
    /// The first 1,000 of them, as offsets into the dataset.
    pub rows: Vec<u32>,
}

impl Clustering {
    fn center(&self, id: usize, features: &[Column]) -> Map<String, Value> {
        self.space.encoder.decode(row(&self.shown, id), features)
    }

    /// In the user's units.
    pub fn centers(&self, features: &[Column]) -> Vec<Map<String, Value>> {
        (0..self.count()).map(|id| self.center(id, features)).collect()
    }

    pub fn report(&self, features: &[Column]) -> ClusterReport {
        let (encoder, center) = (&self.space.encoder, |id| row(&self.centers, id));
        let cluster = |(id, extent): (usize, &Extent)| Cluster {
            id,
            center: self.center(id, features),
            extent: extent.clone(),
            traits: self.profile.traits((id, extent.size), encoder, features),
            categories: if extent.size > 0 {
                self.profile.categories(id, encoder, features)
            } else {
                Map::new()
            },
        };
        let from =
            |a| (0..self.count()).map(|b| self.space.norm.distance(center(a), center(b))).collect();
        ClusterReport {
            scale: encoder.scale,
            measure: self.space.distance,
            clusters: self.clusters.iter().enumerate().map(cluster).collect(),
            noise: self.noise(),
            distances: (self.count() <= MOST_IN_MATRIX)
                .then(|| (0..self.count()).map(from).collect()),
            disputed: self.disputed.clone(),
        }
    }
}
