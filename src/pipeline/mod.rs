//! Table → split → fit → score, and rows → predictions.

mod chain;
mod features;
mod goal;
mod plan;
mod predictions;
mod predictor;
mod request;
mod split;
mod train;

pub use plan::{Description, Plan};
pub use predictions::{Predictions, PredictionsJson};
pub use predictor::Predictor;
pub use request::Train;
pub use train::{Metrics, Trained};
