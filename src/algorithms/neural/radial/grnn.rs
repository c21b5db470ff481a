//! `grnn`: the kernel-weighted mean of the training targets (Specht, 1991).

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::patterns::{Patterns, Setup};
use crate::error::Result;
use crate::learn::{Data, FitCtx, Learner, Model, Shape};

/// A general regression network: the mean of the training targets, weighted by nearness.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Params {
    #[serde(flatten)]
    setup: Setup,
}

impl Learner for Params {
    fn takes_weights(&self) -> bool {
        true
    }

    fn memory(&self, shape: Shape) -> f64 {
        Setup::memory(shape, shape.outputs)
    }

    fn fit(&self, data: &Data, ctx: &FitCtx) -> Result<Box<dyn Model>> {
        Ok(Box::new(Patterns::fit(self.setup, data, vec![(data.inputs.rows.to_vec(), 1.0)], ctx)?))
    }
}
