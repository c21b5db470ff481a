//! Epochs of training: how each is made, and how much to penalise the weights.

use rand::RngExt;
use rand::seq::SliceRandom;
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::descent::Descent;
use super::examples::Examples;
use super::network::Network;
use super::second_order;
use super::watch::{Outcome, Watch};
use crate::error::{Code, Error, Result};
use crate::learn::FitCtx;
use crate::math::dense::combine;
use crate::math::optimizer::{Rule, Step};

/// A loss this many times the first means that the weights have run away.
const RUNAWAY: f64 = 1e3;
const PENALTIES: [f64; 11] = [100.0, 30.0, 10.0, 3.0, 1.0, 0.3, 0.1, 0.01, 1e-3, 1e-5, 1e-7];
const FIRST_PENALTY: usize = 3;
const WEAK_PENALTY: usize = 7;
const FOLDS: usize = 5;
/// Folds are tried until so many rows have been held out.
const ENOUGH_HELD_OUT: usize = 800;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Optimizer {
    Adam,
    Sgd,
    Lbfgs,
    Lm,
}

impl Optimizer {
    pub fn takes_batches(self) -> bool {
        matches!(self, Self::Adam | Self::Sgd)
    }
}

/// How to train, with every choice made.
#[derive(Clone, Copy)]
pub struct Schedule {
    pub optimizer: Optimizer,
    pub learning_rate: f64,
    pub momentum: f64,
    pub epochs: usize,
    pub batch_size: usize,
    pub l2: f64,
    pub dropout: f64,
    pub early_stopping: bool,
    pub goal: f64,
}

impl Schedule {
    /// Trains on `rows`, which come in a random order.
    pub fn train(
        &self,
        start: &Network,
        examples: &Examples,
        rows: &[u32],
        ctx: &FitCtx,
    ) -> Result<Outcome> {
        let watch = Watch::new(self, examples, rows, ctx);
        match self.optimizer {
            Optimizer::Adam => self.descend(Rule::Adam, start, watch),
            Optimizer::Sgd => self.descend(Rule::Momentum(self.momentum as f32), start, watch),
            Optimizer::Lbfgs => second_order::lbfgs(start, watch),
            Optimizer::Lm => second_order::levenberg_marquardt(start, watch),
        }
    }

    fn descend(&self, rule: Rule, start: &Network, mut watch: Watch) -> Result<Outcome> {
        let Watch { examples, rows, ctx, .. } = watch;
        let l2 = (self.l2 / rows.len() as f64) as f32;
        let step = Step { rule, rate: self.learning_rate as f32, l2 };
        let probe = |network: &Network| examples.mean_loss(network, &rows[..rows.len().min(256)]);
        let runaway =
            RUNAWAY * probe(start).max(1.0) / (1.0 - self.dropout).powi(start.layers.len() as i32);
        let (mut order, mut random) = (rows.to_vec(), ctx.random());
        let (mut descent, mut average) =
            (Descent::new(start.clone(), self.batch_size), Average::new(start));

        for epoch in 1..=self.epochs {
            order.shuffle(&mut random);
            let mut loss = 0.0;
            for batch in order.chunks(self.batch_size) {
                ctx.keep_going()?;
                if self.dropout > 0.0 {
                    descent.drop_out(self.dropout, || random.random());
                }
                loss += descent.step(examples, batch, step) / rows.len() as f64;
                self.check_loss(loss, runaway, epoch)?;
                average.follow(&descent.network);
            }
            average.catch_up(&descent.network);
            if watch.epoch(&average.network, loss)?.is_break() {
                break;
            }
        }
        let outcome = watch.finish(average.network);
        // The last step's damage has not shown in any batch yet.
        self.check_loss(probe(&outcome.network), runaway, outcome.report.epochs_run)?;
        Ok(outcome)
    }

    fn check_loss(&self, loss: f64, runaway: f64, epoch: usize) -> Result<()> {
        if loss <= runaway {
            return Ok(());
        }
        let detail = format!(
            "Training diverged in epoch {epoch}: the learning rate {} is too large. \
             Lower `learning_rate`, and keep the inputs scaled.",
            self.learning_rate
        );
        Err(Error::new(Code::FitFailed, detail).at_pointer("/params/learning_rate"))
    }

    /// Walks the penalties for as long as the cross-validated loss of shorter fits falls.
    pub fn best_penalty(
        &self,
        start: &Network,
        examples: &Examples,
        rows: &[u32],
        ctx: &FitCtx,
    ) -> Result<f64> {
        let size = rows.len().div_ceil(FOLDS);
        let folds = rows.len().div_ceil(size).min(ENOUGH_HELD_OUT.div_ceil(size));
        let mut losses = [None; PENALTIES.len()];
        let mut loss_at = |index: usize| {
            if let Some(loss) = losses[index] {
                return Ok(loss);
            }
            let brief = Self { l2: PENALTIES[index], epochs: self.epochs.div_ceil(2), ..*self };
            let ctx = ctx.nth(losses.iter().flatten().count().min(4), 5);
            let fold_loss = |fold: usize| {
                let held = fold * size..rows.len().min((fold + 1) * size);
                let kept = [&rows[..held.start], &rows[held.end..]].concat();
                let network = brief.train(start, examples, &kept, &ctx.nth(fold, folds))?.network;
                Ok(examples.mean_loss(&network, &rows[held.clone()]) * held.len() as f64)
            };
            let each = (0..folds).into_par_iter().map(fold_loss).collect::<Result<Vec<_>>>()?;
            Result::<f64>::Ok(*losses[index].insert(each.iter().sum()))
        };
        let mut best = FIRST_PENALTY;
        // Where strong penalties all leave nothing learned, no step shows the way, so a weak one is tried too.
        while let Some(better) = [best + 1, best.wrapping_sub(1), WEAK_PENALTY]
            .into_iter()
            .filter(|&next| next < PENALTIES.len())
            .find_map(|next| {
                loss_at(best).and_then(|now| Ok((loss_at(next)? < now).then_some(next))).transpose()
            })
        {
            best = better?;
        }
        Ok(PENALTIES[best])
    }
}

/// A running mean of the weights over about the last tenth of the steps (Polyak and Juditsky, 1992).
/// It evens out the noise that each batch leaves in them.
struct Average {
    network: Network,
    steps: usize,
    unseen: usize,
}

impl Average {
    fn new(network: &Network) -> Self {
        Self { network: network.clone(), steps: 0, unseen: 0 }
    }

    fn follow(&mut self, current: &Network) {
        self.steps += 1;
        self.unseen += 1;
        if self.unseen == 16 {
            self.catch_up(current);
        }
    }

    fn catch_up(&mut self, current: &Network) {
        let share = (10.0 * std::mem::take(&mut self.unseen) as f32 / self.steps as f32).min(1.0);
        for (mean, current) in self.network.layers.iter_mut().zip(&current.layers) {
            combine(mean.lines_mut().zip(current.lines()), |mean, x| mean + share * (x - mean));
        }
    }
}
