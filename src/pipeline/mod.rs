//! Table → split → fit → score, and rows → predictions.

mod chain;
mod features;
mod goal;
mod plan;
mod policy;
mod predictions;
mod predictor;
mod request;
mod scoring;
mod separability;
mod split;
mod train;
mod view;

pub use plan::{Description, Plan};
pub use predictions::{Predictions, PredictionsJson};
pub use predictor::{Predictor, Viewed};
pub use request::{Preprocess, TargetNames, Test, Train};
pub use scoring::Scoring;
pub use separability::{Question, Separability};
pub use train::{Metrics, Trained};
pub use view::{Cutting, Distances, View};
