//! What follows each epoch under every optimizer: the curve, when to stop, and which weights to keep.

use std::ops::ControlFlow;

use serde::{Deserialize, Serialize};

use super::examples::Examples;
use super::network::Network;
use super::training::Schedule;
use crate::error::Result;
use crate::learn::FitCtx;

/// Early stopping waits so many epochs for a better one, and a quarter of those already run.
const PATIENCE: usize = 20;

pub struct Watch<'a> {
    pub schedule: &'a Schedule,
    pub examples: &'a Examples,
    /// The rows to train on.
    pub rows: &'a [u32],
    pub ctx: &'a FitCtx<'a>,
    held: &'a [u32],
    /// The least loss on the rows held out, or else the least error if there is a goal, and the weights that had it.
    best: Option<(f64, Network)>,
    loss: f64,
    report: Report,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Report {
    pub epochs_run: usize,
    pub best_epoch: usize,
    pub stopped_by: Stop,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stop {
    Epochs,
    Goal,
    EarlyStopping,
    Convergence,
}

pub struct Outcome {
    pub network: Network,
    /// What the best epoch was judged by, or else the loss on the training rows with the penalty.
    pub loss: f64,
    pub report: Report,
}

impl Outcome {
    pub fn reached_goal(&self) -> bool {
        self.report.stopped_by == Stop::Goal
    }
}

impl<'a> Watch<'a> {
    pub fn new(
        schedule: &'a Schedule,
        examples: &'a Examples,
        rows: &'a [u32],
        ctx: &'a FitCtx,
    ) -> Self {
        let (held, rows) = rows.split_at(if schedule.early_stopping {
            rows.len().div_ceil(10).min(5000)
        } else {
            0
        });
        let report = Report { epochs_run: 0, best_epoch: 0, stopped_by: Stop::Convergence };
        Self { schedule, examples, rows, ctx, held, best: None, loss: f64::INFINITY, report }
    }

    /// Takes in an epoch that had the mean `loss` and ended with `network`, and says whether to go on.
    pub fn epoch(&mut self, network: &Network, loss: f64) -> Result<ControlFlow<()>> {
        let (epoch, Schedule { epochs, goal, .. }) = (self.report.epochs_run + 1, *self.schedule);
        (self.report.epochs_run, self.loss) = (epoch, loss);
        let held_loss = if self.held.is_empty() {
            f64::NAN
        } else {
            self.examples.mean_loss(network, self.held)
        };
        let error = if goal > 0.0 { self.examples.error(network, self.rows) } else { f64::NAN };
        self.ctx.record(
            epoch,
            epochs,
            &[("loss", loss), ("validation_loss", held_loss), ("error", error)],
        )?;

        let judged = if self.held.is_empty() { error } else { held_loss };
        if judged.is_nan()
            || error < goal
            || judged < self.best.as_ref().map_or(f64::INFINITY, |best| best.0)
        {
            self.best = (!judged.is_nan()).then(|| (judged, network.clone())).or(self.best.take());
            self.report.best_epoch = epoch;
        }
        let is_stale = epoch > self.report.best_epoch + PATIENCE + self.report.best_epoch / 4;
        self.report.stopped_by = if error < goal {
            Stop::Goal
        } else if is_stale && !self.held.is_empty() {
            Stop::EarlyStopping
        } else if epoch == epochs {
            Stop::Epochs
        } else {
            return Ok(ControlFlow::Continue(()));
        };
        Ok(ControlFlow::Break(()))
    }

    pub fn finish(self, last: Network) -> Outcome {
        let (loss, network) = self.best.unwrap_or_else(|| {
            let squares = Network::flat(&last.layers).pow2().dot(&last.penalised());
            (self.loss + self.schedule.l2 * squares / 2.0 / self.rows.len() as f64, last)
        });
        Outcome { network, loss, report: self.report }
    }
}
