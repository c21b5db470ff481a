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
    choices: Mutex<Map<String, Value>>,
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

    /// The parameters that were left for the fit to choose.
    pub fn choices(&self) -> Map<String, Value> {
        self.choices.lock().clone()
    }

    pub fn context(&self, seed: u64) -> FitCtx<'_> {
        FitCtx { monitor: self, seed, start: 0.0, length: 1.0, role: Role::Served }
    }
}

#[derive(Clone, Copy)]
pub struct FitCtx<'a> {
    monitor: &'a Monitor,
    seed: u64,
    /// The part of the job's progress that belongs to this fit.
    start: f64,
    length: f64,
    role: Role,
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Served,
    Fold(usize),
    /// A fit that only helps to choose something, and leaves no trace.
    Trial,
}

impl FitCtx<'_> {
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
        if is_kept && self.role != Role::Trial {
            let fold = if let Role::Fold(fold) = self.role { Some(fold) } else { None };
            let finite = values.iter().filter(|(_, value)| value.is_finite());
            let values = finite.map(|&(name, value)| (name.to_owned(), value)).collect();
            self.monitor.curve.lock().push(CurvePoint { step, fold, values });
        }
        self.advance(step, total)
    }

    pub fn warn(&self, code: &str, message: impl Into<String>) {
        if self.role == Role::Served {
            self.monitor.warnings.lock().push(Warning::new(code, message));
        }
    }

    /// Shows, in the model's `params`, the value that the fit chose for one.
    pub fn resolve(&self, param: &str, value: impl Serialize) {
        if self.role == Role::Served {
            self.monitor.choices.lock().insert(param.to_owned(), serde_json::json!(value));
        }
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

    pub fn fold(&self, number: usize) -> Self {
        Self { role: Role::Fold(number), ..*self }
    }

    pub fn trial(&self) -> Self {
        Self { role: Role::Trial, ..*self }
    }
}
