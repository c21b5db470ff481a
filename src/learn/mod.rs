//! What every algorithm shares: the traits, the registry, encoding and metrics.

mod clustering;
mod context;
mod data;
mod encoder;
pub mod metrics;
mod registry;

use ndarray::Array2;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use clustering::{ClusterReport, Clustering};
pub use context::{CurvePoint, FitCtx, Monitor};
pub use data::{Data, Inputs, Names, Target};
pub use encoder::{Encoder, Impute, Preprocess, Scale};
pub use registry::{Algorithm, Configured, Registry, SavedModel};

use crate::error::Result;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Task {
    Classification,
    Regression,
    Clustering,
}

impl std::fmt::Display for Task {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.serialize(out)
    }
}

/// An algorithm with checked parameters.
pub trait Learner: Send + Sync {
    /// Refuses, at submission, what cannot work on these rows.
    fn check(&self, _data: &Data) -> Result<()> {
        Ok(())
    }

    /// About how many bytes a fit needs at its peak.
    fn memory(&self, shape: Shape) -> f64;

    fn fit(&self, data: &Data, ctx: &FitCtx) -> Result<Box<dyn Model>>;
}

/// The size of a problem after encoding. Floats, so that absurd sizes cannot overflow.
#[derive(Debug, Clone, Copy)]
pub struct Shape {
    pub rows: f64,
    pub inputs: f64,
    pub outputs: f64,
}

/// What a fit gives.
pub trait Model: Save + Send + Sync {
    fn predict(&self, inputs: &Inputs, ctx: &FitCtx) -> Result<Output>;

    fn footprint(&self) -> Footprint;

    /// What it learned, in the user's names and units.
    fn details(&self, names: &Names) -> Result<Value>;

    fn clustering(&self) -> Option<&Clustering> {
        None
    }
}

/// What a model costs to keep and to ask.
#[derive(Debug, Clone, Copy)]
pub struct Footprint {
    pub bytes: usize,
    /// At most about so many operations answer one row.
    pub work_per_row: usize,
    /// The memory that each row of a batch needs.
    pub bytes_per_row: usize,
}

pub trait Save {
    fn save(&self) -> Result<Vec<u8>>;
}

impl<T: Serialize> Save for T {
    fn save(&self) -> Result<Vec<u8>> {
        crate::codec::encode(self)
    }
}

/// A model's answers, a row for each row asked.
#[derive(Debug, Clone, PartialEq)]
pub enum Output {
    /// A column for each class.
    Probabilities(Array2<f64>),
    /// A column for each target.
    Numbers(Array2<f64>),
    Clusters(Vec<u32>),
}

impl Output {
    /// The first row whose answer is NaN or infinite.
    pub fn first_not_finite(&self) -> Option<usize> {
        let (Self::Probabilities(values) | Self::Numbers(values)) = self else { return None };
        crate::math::flat(values).iter().position(|x| !x.is_finite()).map(|at| at / values.ncols())
    }

    /// The rows of `parts`, which are of one kind, one after another.
    pub fn joined(parts: Vec<Self>) -> Option<Self> {
        parts.into_iter().reduce(|mut all, part| {
            match (&mut all, part) {
                (Self::Clusters(all), Self::Clusters(part)) => all.extend(part),
                (Self::Probabilities(all), Self::Probabilities(part))
                | (Self::Numbers(all), Self::Numbers(part)) => {
                    all.append(ndarray::Axis(0), part.view()).expect("the parts are equally wide");
                }
                _ => unreachable!("the parts are of one kind"),
            }
            all
        })
    }
}
