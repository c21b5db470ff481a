//! What every algorithm shares: the traits, the registry, encoding and metrics.

mod answers;
mod calibration;
mod classes;
mod clustering;
mod context;
mod data;
pub mod decision;
mod encoder;
pub mod metrics;
mod projection;
mod registry;
mod space;
mod weights;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use answers::{Answers, Note, NoteKind, Output};
pub use calibration::{Calibration, Calibrator, sharpness};
pub use classes::{Amount, ByClass, ClassName, Classes, Priors, class_text, find_class};
pub use clustering::{
    ClusterReport, Clustering, Cut, NOISE, Partition, cluster_number, is_tiny, means,
};
pub use context::{CurvePoint, FitCtx, Monitor};
pub use data::{Data, Inputs, Names, Target};
pub use encoder::{Encoder, Impute, Preprocess, Scale};
pub use projection::Projection;
pub use registry::{Algorithm, Configured, Fitted, Registry, SavedModel};
pub use space::{Measure, Remembered, Space};
pub use weights::{Count, Weights};

use crate::error::Result;

/// Whether a group of so many rows is so small that its mean and spread all but give them away.
pub fn gives_rows_away(size: f64) -> bool {
    size > 0.0 && size < 5.0
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Task {
    Classification,
    Regression,
    Clustering,
    Transform,
    Density,
}

impl Task {
    pub fn is_supervised(self) -> bool {
        matches!(self, Self::Classification | Self::Regression)
    }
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

    /// Whether a fit heeds the rows' weights.
    fn takes_weights(&self) -> bool {
        false
    }

    /// Whether it learns from classes, although its task is not to predict them.
    fn needs_classes(&self) -> bool {
        false
    }

    /// The scaling for a request that names none.
    fn usual_scale(&self) -> Scale {
        Scale::Standard
    }

    /// About how many bytes a fit needs at its peak.
    fn memory(&self, shape: Shape) -> f64;

    /// What to ask for instead, when there is not so much memory.
    fn smaller(&self) -> Option<&'static str> {
        None
    }

    /// At most how many models a fit trains, counting those of nested learners.
    fn fits(&self, _shape: Shape) -> f64 {
        1.0
    }

    /// The number of components or clusters, if that is known before the fit.
    fn components(&self) -> Option<usize> {
        None
    }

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
    fn predict(&self, inputs: &Inputs, ctx: &FitCtx) -> Result<Answers>;

    fn footprint(&self) -> Footprint;

    /// What it learned, in the user's names and units.
    fn details(&self, names: &Names) -> Result<Value>;

    /// Whether it holds training rows, or something about each. Then only those who may see the rows may see what it learned.
    fn keeps_rows(&self) -> bool {
        true
    }

    fn clustering(&self) -> Option<&Clustering> {
        None
    }

    /// What a clusterer says of its training rows, beside what its clustering does.
    fn training_notes(&self) -> Vec<Note> {
        Vec::new()
    }

    /// The same hierarchy, cut elsewhere.
    fn cut(&self, _cut: Cut, _ctx: &FitCtx) -> Option<Result<Box<dyn Model>>> {
        None
    }

    fn projection(&self) -> Option<&Projection> {
        None
    }
}

/// What a model costs to keep and to ask.
#[derive(Debug, Clone, Copy, Default)]
pub struct Footprint {
    pub bytes: usize,
    /// At most about so many operations answer one row.
    pub work_per_row: usize,
    /// The memory that each row of a batch needs.
    pub bytes_per_row: usize,
}

/// The cost of keeping several models, and of asking one after another.
impl std::iter::Sum for Footprint {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), |all, part| Self {
            bytes: all.bytes + part.bytes,
            work_per_row: all.work_per_row + part.work_per_row,
            bytes_per_row: all.bytes_per_row.max(part.bytes_per_row),
        })
    }
}

pub trait Save {
    fn save(&self) -> Result<Vec<u8>>;
}

impl<T: Serialize> Save for T {
    fn save(&self) -> Result<Vec<u8>> {
        crate::codec::encode(self)
    }
}
