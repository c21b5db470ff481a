//! What each wrong decision costs.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::error::{Error, Result};
use crate::learn::{Amount, ByClass};
use crate::math::argmax;

const POINTER: &str = "/decision/loss";

/// For one true class: the cost of any wrong decision, or of each decision.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
#[schemars(inline)]
pub enum Costs {
    Any(Amount),
    Each(ByClass<Amount>),
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Loss {
    /// The cost of missing each class, whatever is decided in its place.
    Misses(Vec<f64>),
    /// A row for each true class, and a column for each decision.
    Matrix(Vec<Vec<f64>>),
}

impl Loss {
    pub fn zero_one(classes: usize) -> Self {
        Self::Misses(vec![1.0; classes])
    }

    pub fn read(given: &ByClass<Costs>, classes: &[Value]) -> Result<Self> {
        let entries =
            Vec::from_iter(given.entries(classes, POINTER, |_| false)?.into_iter().flatten());
        let miss = |entry: &(&Costs, String)| {
            if let Costs::Any(cost) = entry.0 { Some(cost.0) } else { None }
        };
        let row = |(truth, (costs, pointer)): (usize, &(&Costs, String))| match costs {
            Costs::Any(cost) => {
                Ok((0..classes.len()).map(|at| cost.0 * f64::from(at != truth)).collect())
            }
            Costs::Each(costs) => {
                costs.amounts(classes, pointer, |at| (at == truth).then_some(0.0))
            }
        };
        let loss = match entries.iter().map(miss).collect() {
            Some(misses) => Self::Misses(misses),
            None => Self::Matrix(entries.iter().enumerate().map(row).collect::<Result<_>>()?),
        };
        if loss.worst() == 0.0 {
            return Err(Error::invalid(
                POINTER,
                "Every cost in `loss` is 0, so all decisions are as good. Raise one.",
            ));
        }
        Ok(loss)
    }

    pub fn classes(&self) -> usize {
        match self {
            Self::Misses(costs) => costs.len(),
            Self::Matrix(rows) => rows.len(),
        }
    }

    pub fn worst(&self) -> f64 {
        match self {
            Self::Misses(costs) => costs.iter().copied().fold(0.0, f64::max),
            Self::Matrix(rows) => rows.iter().flatten().copied().fold(0.0, f64::max),
        }
    }

    /// None for a true class that the loss does not know.
    pub fn of(&self, truth: usize, decided: usize) -> Option<f64> {
        match self {
            Self::Misses(costs) => costs.get(truth).map(|cost| cost * f64::from(truth != decided)),
            Self::Matrix(rows) => rows.get(truth).map(|row| row[decided]),
        }
    }

    /// The operations that [`best`](Self::best) takes.
    pub fn work(&self) -> usize {
        self.classes().pow(if matches!(self, Self::Matrix(_)) { 2 } else { 1 })
    }

    /// The decision with the least expected loss under the classes' `shares`, and that loss. It writes to `room`.
    pub fn best(&self, shares: impl Iterator<Item = f64>, room: &mut [f64]) -> (usize, f64) {
        match self {
            Self::Misses(costs) => {
                room.iter_mut()
                    .zip(shares)
                    .zip(costs)
                    .for_each(|((stake, share), cost)| *stake = share * cost);
                let best = argmax(&*room);
                room[best] = 0.0;
                (best, room.iter().sum())
            }
            Self::Matrix(rows) => {
                room.fill(0.0);
                for (share, costs) in shares.zip(rows) {
                    room.iter_mut().zip(costs).for_each(|(gain, cost)| *gain -= share * cost);
                }
                let best = argmax(&*room);
                (best, -room[best])
            }
        }
    }
}
