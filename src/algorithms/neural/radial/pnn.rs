//! `pnn`: a Parzen density for each class, times its prior (Specht, 1990).

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::patterns::{Patterns, Setup};
use crate::error::Result;
use crate::learn::{Data, FitCtx, Learner, Model, Priors, Shape};

/// A probabilistic neural network: each training row votes for its class, weighted by nearness.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Params {
    #[serde(flatten)]
    setup: Setup,
    /// How likely each class is beforehand: as `observed` in the training rows, `equal`, or a number for each class.
    priors: Priors,
}

impl Learner for Params {
    fn check(&self, data: &Data) -> Result<()> {
        self.priors.check(data)
    }

    fn takes_weights(&self) -> bool {
        true
    }

    fn memory(&self, shape: Shape) -> f64 {
        Setup::memory(shape, 0.0) + 32.0 * shape.outputs * (8192.0 + 64.0 * shape.inputs)
    }

    fn fit(&self, data: &Data, ctx: &FitCtx) -> Result<Box<dyn Model>> {
        let sizes = data.class_sizes();
        let priors = self.priors.shares(data, &sizes)?;
        let each =
            priors.iter().zip(&sizes).map(|(prior, size)| prior / size.max(f64::MIN_POSITIVE));
        let classes = data.rows_by_class().into_iter().zip(each).collect();
        Ok(Box::new(Patterns::fit(self.setup, data, classes, ctx)?))
    }
}
