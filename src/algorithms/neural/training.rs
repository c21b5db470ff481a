//! Epochs of descent: when to stop, which weights to keep, and how much to penalise them.

use rand::seq::SliceRandom;
use rayon::prelude::*;
use serde::Serialize;

use super::descent::{Descent, Examples};
use super::network::Network;
use crate::error::{Code, Error, Result};
use crate::learn::FitCtx;
use crate::math::dense::combine;
use crate::math::optimizer::{Rule, Step};

/// A loss this many times the first means that the weights have run away.
const RUNAWAY: f64 = 1e3;
/// Early stopping waits so many epochs for a better one, and a quarter of those already run.
const PATIENCE: usize = 20;
const PENALTIES: [f64; 9] = [100.0, 30.0, 10.0, 3.0, 1.0, 0.3, 0.1, 0.01, 0.001];
const FIRST_PENALTY: usize = 3;
const FOLDS: usize = 5;
/// Folds are tried until so many rows have been held out.
const ENOUGH_HELD_OUT: usize = 800;

/// How to train, with every choice made.
#[derive(Clone, Copy, Serialize)]
pub struct Schedule {
    #[serde(skip)]
    pub rule: Rule,
    pub learning_rate: f64,
    pub epochs: usize,
    pub batch_size: usize,
    pub l2: f64,
    pub early_stopping: bool,
}

pub struct Outcome {
    pub network: Network,
    pub best_epoch: usize,
    pub epochs_run: usize,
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
        let (held, rows) =
            rows.split_at(if self.early_stopping { rows.len().div_ceil(10).min(5000) } else { 0 });
        let step = Step {
            rule: self.rule,
            rate: self.learning_rate as f32,
            l2: (self.l2 / rows.len() as f64) as f32,
        };
        let probe = |network: &Network| examples.mean_loss(network, &rows[..rows.len().min(256)]);
        let runaway = RUNAWAY * probe(start).max(1.0);
        let (mut order, mut random) = (rows.to_vec(), ctx.random());
        let (mut descent, mut average) =
            (Descent::new(start.clone(), self.batch_size), Average::new(start));
        let (mut best, mut least) =
            (Outcome { network: start.clone(), best_epoch: 0, epochs_run: 0 }, f64::INFINITY);

        for epoch in 1..=self.epochs {
            order.shuffle(&mut random);
            let mut loss = 0.0;
            for batch in order.chunks(self.batch_size) {
                ctx.keep_going()?;
                loss += descent.step(examples, batch, step) / rows.len() as f64;
                self.check_loss(loss, runaway, epoch)?;
                average.follow(&descent.network);
            }
            average.catch_up(&descent.network);
            best.epochs_run = epoch;
            if held.is_empty() {
                ctx.record(epoch, self.epochs, &[("loss", loss)])?;
                continue;
            }
            let held_loss = examples.mean_loss(&average.network, held);
            ctx.record(epoch, self.epochs, &[("loss", loss), ("validation_loss", held_loss)])?;
            if held_loss < least {
                (least, best.network, best.best_epoch) =
                    (held_loss, average.network.clone(), epoch);
            } else if epoch > best.best_epoch + PATIENCE + best.best_epoch / 4 {
                break;
            }
        }
        if best.best_epoch == 0 {
            (best.network, best.best_epoch) = (average.network, best.epochs_run);
        }
        // The last step's damage has not shown in any batch yet.
        self.check_loss(probe(&best.network), runaway, best.epochs_run)?;
        Ok(best)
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
        let mut tried = 0;
        let mut loss_at = |index: usize| {
            let (brief, ctx) = (
                Self { l2: PENALTIES[index], epochs: self.epochs.div_ceil(2), ..*self },
                ctx.nth(tried.min(4), 5),
            );
            tried += 1;
            let fold_loss = |fold: usize| {
                let held = fold * size..rows.len().min((fold + 1) * size);
                let kept = [&rows[..held.start], &rows[held.end..]].concat();
                let network = brief.train(start, examples, &kept, &ctx.nth(fold, folds))?.network;
                Ok(examples.mean_loss(&network, &rows[held.clone()]) * held.len() as f64)
            };
            Result::<f64>::Ok(
                (0..folds).into_par_iter().map(fold_loss).collect::<Result<Vec<_>>>()?.iter().sum(),
            )
        };
        let mut best = (loss_at(FIRST_PENALTY)?, FIRST_PENALTY);
        for direction in [1, -1] {
            while let Some(next) =
                best.1.checked_add_signed(direction).filter(|&next| next < PENALTIES.len())
            {
                match loss_at(next)? {
                    loss if loss < best.0 => best = (loss, next),
                    _ => break,
                }
            }
            if best.1 != FIRST_PENALTY {
                break;
            }
        }
        Ok(PENALTIES[best.1])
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
