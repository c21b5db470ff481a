//! How good a model's answers are. A metric that is undefined is null.

mod classification;
mod clustering;
mod regression;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use classification::ClassificationScores;
pub use clustering::{Agreement, ClusteringScores, Compactness, silhouette};
pub use regression::RegressionScores;

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Scores {
    Classification(ClassificationScores),
    Regression(RegressionScores),
    Clustering(ClusteringScores),
    Transform(TransformScores),
}

/// How much of the scaled inputs a transform's components keep.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct TransformScores {
    pub rows: usize,
    /// The share of the squared distance from the training rows' mean.
    pub explained_variance: Option<f64>,
    /// The root mean square distance from a row to what its components restore.
    pub reconstruction_rmse: f64,
}

fn defined(value: f64) -> Option<f64> {
    value.is_finite().then_some(value)
}

fn mean(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let (sum, count) =
        values.into_iter().fold((0.0, 0.0), |(sum, count), x| (sum + x, count + 1.0));
    defined(sum / count)
}
