//! `pnn`: a Parzen density for each class, times its prior (Specht, 1990).

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::patterns::{Patterns, Setup};
use crate::error::Result;
use crate::learn::{Data, FitCtx, Learner, Model, Shape};

/// A probabilistic neural network: each training row votes for its class, weighted by nearness.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Params {
    #[serde(flatten)]
    setup: Setup,
    /// How likely each class is beforehand: as `observed` in the training rows, or `equal`.
    priors: Priors,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Priors {
    #[default]
    Observed,
    Equal,
}

impl Learner for Params {
    fn memory(&self, shape: Shape) -> f64 {
        Setup::memory(shape, 0.0) + 32.0 * shape.outputs * (8192.0 + 64.0 * shape.inputs)
    }

    fn fit(&self, data: &Data, ctx: &FitCtx) -> Result<Box<dyn Model>> {
        let weigh = |rows: Vec<u32>| {
            let weight =
                if self.priors == Priors::Equal { 1.0 / rows.len().max(1) as f64 } else { 1.0 };
            (rows, weight)
        };
        let classes = data.rows_by_class().into_iter().map(weigh).collect();
        Ok(Box::new(Patterns::fit(self.setup, data, classes, ctx)?))
    }
}
