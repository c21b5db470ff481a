//! What can be asked of `mlp`, and what is chosen when it is not.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::network::{Activation, Head};
use super::training::{Optimizer, Schedule};
use crate::error::{Code, Error, Result};
use crate::learn::{FitCtx, Shape, Task};
use crate::limits::in_words;

const FEWEST_ROWS: usize = 20;
const LARGE_TABLE: usize = 10_000;
/// One step of Levenberg–Marquardt solves a system with a row and a column for each weight.
const MOST_LM_WEIGHTS: f64 = 4000.0;
/// Above so many multiplications in a step, L-BFGS gets to the same weights sooner.
const QUICK_LM: f64 = 1e7;

/// A multilayer perceptron: the general-purpose neural network.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Params {
    /// The number of units in each hidden layer. Default: `[128, 128]`; `[32]` for `lbfgs`, and `[10]` for `lm`.
    #[schemars(length(max = 32), inner(range(min = 1, max = 65_536)))]
    hidden: Option<Vec<usize>>,
    /// The function of the hidden units: `relu`, `tanh` or `logistic`. Default: `relu`; `tanh` for `lbfgs` and `lm`.
    activation: Option<Activation>,
    /// The output units: `softmax` with cross-entropy, or `logistic` or `identity` with squared error.
    /// Default: `softmax` for classes, and `identity` for numbers.
    output: Option<Head>,
    /// `adam`, `sgd`, `lbfgs`, or `lm` (Levenberg–Marquardt). Default: `sgd` with `momentum`; `adam` with `epochs`, `learning_rate`,
    /// `batch_size` or `dropout`; else, as the network and the table grow, `lm`, then `lbfgs`, then `adam`.
    optimizer: Option<Optimizer>,
    /// The size of the steps. Default: 0.003 for `adam` and 0.01 for `sgd`.
    #[schemars(range(max = 1e30), extend("exclusiveMinimum" = 0))]
    learning_rate: Option<f64>,
    /// The share of its last step that `sgd` repeats. Default: 0.9.
    #[schemars(range(min = 0), extend("exclusiveMaximum" = 1))]
    momentum: Option<f64>,
    /// The most passes over the rows. In each, `lbfgs` and `lm` take one step. Default: by the size of the problem.
    #[schemars(range(min = 1, max = 10_000_000))]
    epochs: Option<usize>,
    /// The rows in each step of `adam` or `sgd`. Default: by the size of the table.
    #[schemars(range(min = 1))]
    batch_size: Option<usize>,
    /// The penalty on the squared weights, against the loss summed over all rows. Default: 0 with a `goal`,
    /// 1 with early stopping, else cross-validated; but 1e-5 a row, up to 0.01, below 20 rows or if `adam` or `sgd` is given `epochs`.
    #[schemars(range(min = 0, max = 1e12))]
    l2: Option<f64>,
    /// The share of hidden units that each row silences in each step of `adam` or `sgd`.
    #[schemars(range(min = 0, max = 0.95))]
    dropout: f64,
    /// Holds out a tenth of the rows, stops when their loss no longer falls, and keeps the best epoch.
    /// Default: on from 10,000 rows, unless `epochs` or `goal` is given.
    early_stopping: Option<bool>,
    /// Training ends once its rows' error is below this: the mean squared error in the target's units,
    /// or under `softmax` the mean cross-entropy.
    #[schemars(range(min = 0))]
    goal: f64,
    /// The number of starts from new weights; the best is kept. Default: 1; 3 for `lbfgs` and `lm` where that is quick.
    #[schemars(range(min = 1, max = 1000))]
    restarts: Option<usize>,
}

/// The parameters, with nothing left open but perhaps the penalty.
pub struct Setup {
    pub hidden: Vec<usize>,
    pub activation: Activation,
    pub restarts: usize,
    pub schedule: Schedule,
    /// If the penalty is to be cross-validated, the optimizer that does it.
    pub trial_optimizer: Option<Optimizer>,
}

impl Params {
    fn hidden(&self) -> &[usize] {
        self.hidden.as_deref().unwrap_or(match self.optimizer {
            Some(Optimizer::Lm) => &[10],
            Some(Optimizer::Lbfgs) => &[32],
            _ => &[128, 128],
        })
    }

    fn weights(&self, shape: Shape) -> f64 {
        let hidden = self.hidden().iter().map(|&units| units as f64);
        let sizes: Vec<f64> =
            [shape.inputs].into_iter().chain(hidden).chain([shape.outputs]).collect();
        sizes.windows(2).map(|pair| (pair[0] + 1.0) * pair[1]).sum()
    }

    /// About how many multiplications one step of `optimizer` over all rows takes.
    fn work(&self, optimizer: Optimizer, shape: Shape) -> f64 {
        let weights = self.weights(shape);
        match optimizer {
            Optimizer::Lm => weights * weights * (shape.rows * shape.outputs + 2.0 * weights),
            _ => 3.0 * weights * shape.rows,
        }
    }

    /// The bytes that Levenberg–Marquardt needs for its systems.
    pub(super) fn curvature_memory(&self, shape: Shape) -> f64 {
        let weights = self.weights(shape).min(MOST_LM_WEIGHTS);
        weights * (56.0 * weights + 16_384.0)
    }

    fn optimizer(&self, shape: Shape) -> Optimizer {
        let counts = self.epochs.or(self.batch_size);
        let asks_for_batches =
            counts.is_some() || self.learning_rate.is_some() || self.dropout > 0.0;
        self.optimizer.unwrap_or(if self.momentum.is_some() {
            Optimizer::Sgd
        } else if asks_for_batches || shape.rows >= LARGE_TABLE as f64 {
            Optimizer::Adam
        } else if self.work(Optimizer::Lm, shape) <= QUICK_LM {
            Optimizer::Lm
        } else if self.weights(shape) <= MOST_LM_WEIGHTS {
            Optimizer::Lbfgs
        } else {
            Optimizer::Adam
        })
    }

    pub(super) fn head(&self, task: Task) -> Head {
        self.output.unwrap_or(if task == Task::Classification {
            Head::Softmax
        } else {
            Head::Identity
        })
    }

    pub(super) fn setup(&self, shape: Shape) -> Setup {
        let (rows, optimizer) = (shape.rows as usize, self.optimizer(shape));
        let batch_size = self
            .batch_size
            .unwrap_or((rows / 32).next_power_of_two().clamp(16, 256))
            .min(rows)
            .max(1);
        let epochs_for = |steps: usize| steps / rows.div_ceil(batch_size).max(1);
        let work = self.work(optimizer, shape);
        let usual_epochs = match optimizer {
            Optimizer::Lm => {
                ((1e12 / work) as usize).clamp(20, if self.goal > 0.0 { 1000 } else { 200 })
            }
            Optimizer::Lbfgs => {
                ((1e12 / work) as usize).clamp(100, if self.goal > 0.0 { 5000 } else { 500 })
            }
            _ if rows < LARGE_TABLE => {
                epochs_for(2000).max(100) * if self.goal > 0.0 { 10 } else { 1 }
            }
            _ => epochs_for(20_000).clamp(10, 300),
        };
        let is_open_ended = self.epochs.is_none() && self.goal == 0.0;
        let early_stopping =
            rows > 1 && self.early_stopping.unwrap_or(is_open_ended && rows >= LARGE_TABLE);
        let l2 = self.l2.or((self.goal > 0.0).then_some(0.0));
        let schedule = Schedule {
            optimizer,
            learning_rate: self.learning_rate.unwrap_or(if optimizer == Optimizer::Sgd {
                0.01
            } else {
                0.003
            }),
            momentum: self.momentum.unwrap_or(0.9),
            epochs: self.epochs.unwrap_or(usual_epochs),
            batch_size,
            l2: l2.unwrap_or(if early_stopping { 1.0 } else { (1e-5 * shape.rows).min(0.01) }),
            dropout: self.dropout,
            early_stopping,
            goal: self.goal,
        };
        let is_quick = !optimizer.takes_batches() && work * schedule.epochs as f64 <= 2e10;
        let usual_activation =
            if optimizer.takes_batches() { Activation::Relu } else { Activation::Tanh };
        // A small table has no rows to spare for early stopping, and cross-validation is cheap there.
        let is_small = (FEWEST_ROWS..LARGE_TABLE).contains(&rows);
        let has_time = self.epochs.is_none() || !optimizer.takes_batches();
        let chooses_penalty = is_small && has_time && l2.is_none() && !early_stopping;
        Setup {
            hidden: self.hidden().to_vec(),
            activation: self.activation.unwrap_or(usual_activation),
            restarts: self.restarts.unwrap_or(if is_quick { 3 } else { 1 }),
            schedule,
            trial_optimizer: chooses_penalty.then_some(
                if work > QUICK_LM && optimizer == Optimizer::Lm {
                    Optimizer::Lbfgs
                } else {
                    optimizer
                },
            ),
        }
    }

    pub(super) fn resolve(&self, setup: &Setup, head: Head, ctx: &FitCtx) {
        let Setup { hidden, activation, restarts, schedule, .. } = setup;
        ctx.resolve("hidden", hidden);
        ctx.resolve("activation", activation);
        ctx.resolve("output", head);
        ctx.resolve("restarts", restarts);
        ctx.resolve("optimizer", schedule.optimizer);
        ctx.resolve("momentum", schedule.momentum);
        ctx.resolve("epochs", schedule.epochs);
        ctx.resolve("l2", schedule.l2);
        ctx.resolve("early_stopping", schedule.early_stopping);
        if schedule.optimizer.takes_batches() {
            ctx.resolve("learning_rate", schedule.learning_rate);
            ctx.resolve("batch_size", schedule.batch_size);
        } else if self.learning_rate.is_some() || self.batch_size.is_some() {
            let message = "This optimizer steps over all rows and finds each step's size, so it uses no `learning_rate` or `batch_size`.";
            ctx.warn("unused_parameter", message);
        }
    }

    pub(super) fn check_for(&self, task: Task, shape: Shape) -> Result<()> {
        if let (Head::Softmax, Task::Regression) | (Head::Identity, Task::Classification) =
            (self.head(task), task)
        {
            let detail = "Classes need a `softmax` or `logistic` output, and numbers an `identity` or `logistic` one.";
            return Err(Error::invalid("/params/output", detail));
        }
        let (optimizer, weights) = (self.optimizer(shape), self.weights(shape));
        if self.dropout > 0.0 && !optimizer.takes_batches() {
            let detail = "`lbfgs` and `lm` need the same network in every step. Remove `dropout`, or use `adam`.";
            return Err(Error::invalid("/params/dropout", detail));
        }
        if optimizer == Optimizer::Lm && weights > MOST_LM_WEIGHTS {
            let detail = format!(
                "Levenberg–Marquardt takes networks of up to {MOST_LM_WEIGHTS} weights. This one has about {weights}, \
                 and each copy of its system would need {} of memory. Use fewer `hidden` units, or the optimizer `lbfgs` or `adam`.",
                in_words(8.0 * weights * weights)
            );
            return Err(Error::new(Code::LimitExceeded, detail).at_pointer("/params/optimizer"));
        }
        Ok(())
    }
}
