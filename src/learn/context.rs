//! The line between a running fit and whoever watches it.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::error::{Code, Error, Result, Warning};
use crate::math::random::{Random, seeded};

/// A curve keeps about so many points of each fit, however many steps it takes.
const CURVE_POINTS: usize = 1000;

/// One point of a learning curve.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct CurvePoint {
    /// The epoch or iteration, counted from 1.
    pub step: usize,
    /// The cross-validation fold, counted from 1. Absent for the model that is served.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fold: Option<usize>,
    /// The stage of a cascade or of a fit in several parts, counted from 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stage: Option<usize>,
    /// The start from new weights, counted from 1. Absent when there is only one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub restart: Option<usize>,
    /// Such as `loss` and `validation_loss`.
    #[serde(flatten)]
    pub values: BTreeMap<String, f64>,
}

/// What a job has reported so far.
#[derive(Default)]
pub struct Monitor {
    cancelled: AtomicBool,
    progress: AtomicU64,
    curve: Mutex<Vec<CurvePoint>>,
    warnings: Mutex<Vec<Warning>>,
}

impl Monitor {
    pub fn cancel(&self) {
        self.cancelled.store(true, Relaxed);
    }

    pub fn progress(&self) -> f64 {
        f64::from_bits(self.progress.load(Relaxed))
    }

    /// The curve from its point number `first` on.
    pub fn curve(&self, first: usize) -> Vec<CurvePoint> {
        self.curve.lock().get(first..).unwrap_or_default().to_vec()
    }

    pub fn warnings(&self) -> Vec<Warning> {
        self.warnings.lock().clone()
    }

    pub fn context(&self, seed: u64) -> FitCtx<'_> {
        let line = Some(Line::default());
        FitCtx { monitor: self, seed, start: 0.0, length: 1.0, line, warns: true, choices: None }
    }
}

/// The parameters that were left for a fit to choose.
pub(super) type Choices = Mutex<Map<String, Value>>;

#[derive(Clone, Copy)]
pub struct FitCtx<'a> {
    monitor: &'a Monitor,
    seed: u64,
    /// The part of the job's progress that belongs to this fit.
    start: f64,
    length: f64,
    line: Option<Line>,
    warns: bool,
    choices: Option<&'a Choices>,
}

/// Which of a job's learning curves a fit draws.
#[derive(Clone, Copy, Default)]
struct Line {
    fold: Option<usize>,
    stage: Option<usize>,
    restart: Option<usize>,
}

impl<'a> FitCtx<'a> {
    /// The same stream on every call.
    pub fn random(&self) -> Random {
        seeded(self.seed)
    }

    /// Fails once the job is cancelled. Loops call this every few milliseconds.
    pub fn keep_going(&self) -> Result<()> {
        match self.monitor.cancelled.load(Relaxed) {
            true => Err(Error::new(Code::Cancelled, "The job was cancelled.")),
            false => Ok(()),
        }
    }

    /// Reports that `done` of `total` steps are done, and fails once the job is cancelled.
    pub fn advance(&self, done: usize, total: usize) -> Result<()> {
        let progress = self.start + self.length * (done as f64 / total.max(1) as f64).min(1.0);
        // Positive floats sort as their bits do, so progress never falls.
        self.monitor.progress.fetch_max(progress.to_bits(), Relaxed);
        self.keep_going()
    }

    /// Adds to the learning curve, and advances.
    pub fn record(&self, step: usize, total: usize, values: &[(&str, f64)]) -> Result<()> {
        let is_kept = step == total
            || step.is_multiple_of((step / (CURVE_POINTS / 4) + 1).next_power_of_two());
        if let Some(Line { fold, stage, restart }) = self.line.filter(|_| is_kept) {
            let finite = values.iter().filter(|(_, value)| value.is_finite());
            let values = finite.map(|&(name, value)| (name.to_owned(), value)).collect();
            self.monitor.curve.lock().push(CurvePoint { step, fold, stage, restart, values });
        }
        self.advance(step, total)
    }

    pub fn warn(&self, code: &str, message: impl Into<String>) {
        let (warning, mut warnings) = (Warning::new(code, message), self.monitor.warnings.lock());
        if self.warns && !warnings.contains(&warning) {
            warnings.push(warning);
        }
    }

    /// Shows, in the model's `params`, the value that the fit chose for one.
    pub fn resolve(&self, param: &str, value: impl Serialize) {
        if let Some(choices) = self.choices {
            choices.lock().insert(param.to_owned(), serde_json::json!(value));
        }
    }

    pub(super) fn choosing_into(&self, choices: &'a Choices) -> Self {
        Self { choices: Some(choices), ..*self }
    }

    /// The context of a stage that takes `share` of this one's progress.
    pub fn part(&self, share: Range<f64>) -> Self {
        let start = self.start + self.length * share.start;
        Self { start, length: self.length * (share.end - share.start), ..*self }
    }

    /// The context of stage `index` of `count` equal ones.
    pub fn nth(&self, index: usize, count: usize) -> Self {
        self.part(index as f64 / count as f64..(index + 1) as f64 / count as f64)
    }

    /// A fit that is only scored, so its warnings concern no model that is served.
    pub fn fold(&self, number: usize) -> Self {
        let line = self.line.map(|line| Line { fold: Some(number), ..line });
        Self { line, warns: false, ..*self }
    }

    /// The stages of a stage keep its number.
    pub fn stage(&self, number: usize) -> Self {
        let line = self.line.map(|line| Line { stage: line.stage.or(Some(number)), ..line });
        Self { line, ..*self }
    }

    pub fn restart(&self, number: usize) -> Self {
        Self { line: self.line.map(|line| Line { restart: Some(number), ..line }), ..*self }
    }

    /// With other random numbers for each `number`.
    pub fn reseeded(&self, number: usize) -> Self {
        Self { seed: self.seed ^ (number as u64).reverse_bits(), ..*self }
    }

    /// A fit that draws no curve.
    pub fn unrecorded(&self) -> Self {
        Self { line: None, ..*self }
    }

    /// A fit that only helps to choose something, and leaves no trace.
    pub fn trial(&self) -> Self {
        Self { line: None, warns: false, choices: None, ..*self }
    }
}
