//! How good a model's answers are. A metric that is undefined is null.

mod classification;
mod clustering;
mod curves;
mod regression;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use classification::{BayesError, ClassificationScores};
pub use clustering::{Agreement, ClusteringScores, Compactness, silhouette};
pub use curves::Curves;
pub use regression::RegressionScores;

/// 95% of a normal distribution lies within so many deviations of its mean.
const NORMAL_95: f64 = 1.959_963_985;

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Scores {
    Classification(Box<ClassificationScores>),
    Regression(RegressionScores),
    Clustering(ClusteringScores),
    Transform(TransformScores),
    Density(DensityScores),
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct DensityScores {
    pub rows: usize,
    /// The mean of the rows' log densities, in the columns' own units.
    pub log_likelihood: f64,
}

impl Scores {
    /// Of the metrics of any task that are one number.
    pub fn names() -> &'static [String] {
        static NAMES: std::sync::LazyLock<Vec<String>> = std::sync::LazyLock::new(|| {
            let schema = crate::checked::schema_of::<Scores>();
            let fields = schema["anyOf"]
                .as_array()
                .into_iter()
                .flatten()
                .filter_map(|task| task["properties"].as_object())
                .flatten();
            fields
                .filter(|(_, field)| field["format"] == "double")
                .map(|(name, _)| name.clone())
                .collect()
        });
        &NAMES
    }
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
