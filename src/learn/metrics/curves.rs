//! How one class's probability ranks the rows: areas and curves.

use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{defined, mean};
use crate::learn::Count;
use crate::learn::decision::{Labelled, log_odds};
use crate::math::grain;

const MOST_POINTS: usize = 200;
/// With many classes, each gets fewer points.
const POINTS_IN_ALL: usize = 5000;
const BINS: usize = 10;

/// One class against all the others.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Curves {
    pub class: Value,
    pub auc: Option<f64>,
    pub average_precision: Option<f64>,
    /// From the highest threshold to the lowest; at most about 200 points, evenly spaced along the curve.
    pub roc: Vec<RocPoint>,
    /// At the same thresholds.
    pub precision_recall: Vec<PrecisionPoint>,
    /// Ten equal ranges of probability, less those that hold no row.
    pub calibration: Vec<CalibrationBin>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct RocPoint {
    /// The class is decided from this probability on. Null where it never is.
    pub threshold: Option<f64>,
    pub false_positive_rate: Option<f64>,
    pub true_positive_rate: Option<f64>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct PrecisionPoint {
    pub threshold: f64,
    pub precision: f64,
    pub recall: Option<f64>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct CalibrationBin {
    /// The mean probability.
    pub predicted: f64,
    /// The share of rows that were of the class.
    pub observed: f64,
    pub rows: Count,
}

/// The weights of the rows with at least some probability, which are of the class and which are not.
#[derive(Clone, Copy, Default)]
struct Step {
    threshold: f64,
    hits: f64,
    misses: f64,
}

/// A step before any row, and then one for each distinct probability, from the highest down.
struct Ranking(Vec<Step>);

impl Ranking {
    fn of(rows: &Labelled, class: usize) -> Self {
        // Probabilities that have all but rounded to 1 still differ in what they leave to the others.
        let key = |shares: &[f64]| {
            if shares[class] < 1.0 - 1e-9 { shares[class] } else { log_odds(shares, class) }
        };
        let signed = |(shares, truth, weight): (&[f64], usize, f64)| {
            (key(shares), if truth == class { weight } else { -weight })
        };
        let mut scored = Vec::from_iter(rows.rows().map(signed));
        scored.sort_unstable_by(|a, b| b.0.total_cmp(&a.0));
        let steps = scored.chunk_by(|a, b| a.0 == b.0).scan(Step::default(), |step, tied| {
            for &(key, weight) in tied {
                let threshold = if key < 1.0 { key } else { 1.0 / (1.0 + (-key).exp()) };
                *step = Step {
                    threshold,
                    hits: step.hits + weight.max(0.0),
                    misses: step.misses - weight.min(0.0),
                };
            }
            Some(*step)
        });
        Self([Step { threshold: f64::NAN, ..Step::default() }].into_iter().chain(steps).collect())
    }

    fn all(&self) -> Step {
        self.0[self.0.len() - 1]
    }

    fn sum(&self, term: impl Fn(Step, Step) -> f64) -> f64 {
        self.0.windows(2).map(|pair| term(pair[0], pair[1])).sum()
    }

    /// The chance that a row of the class outscores another, with a tie counting half.
    fn auc(&self) -> Option<f64> {
        let wins = self.sum(|last, step| {
            (step.misses - last.misses) * (last.hits.midpoint(step.hits) / self.all().hits)
        });
        defined(wins / self.all().misses)
    }

    fn average_precision(&self) -> Option<f64> {
        defined(self.sum(|last, step| (step.hits - last.hits) * step.precision()) / self.all().hits)
    }

    /// The first and the last step, and between them the first in each of `count` stretches of the ROC curve.
    fn thinned(&self, count: usize) -> Vec<Step> {
        let all = self.all();
        let share = |part: f64, whole: f64| if whole > 0.0 { part / whole } else { 0.0 };
        let stretch = |step: &Step| {
            (share(step.hits, all.hits).midpoint(share(step.misses, all.misses)) * count as f64)
                as usize
        };
        if self.0.len() <= count {
            return self.0.clone();
        }
        self.0.chunk_by(|a, b| stretch(a) == stretch(b)).map(|steps| steps[0]).collect()
    }
}

impl Step {
    fn precision(self) -> f64 {
        self.hits / (self.hits + self.misses)
    }
}

/// The mean of each class's area against the rest. Of two classes, the second is the positive one.
pub fn auc(rows: &Labelled, classes: usize) -> Option<f64> {
    let positives = (usize::from(classes == 2)..rows.probabilities.ncols()).into_par_iter();
    let areas = positives
        .with_min_len(grain(20 * rows.codes.len()))
        .filter_map(|class| Ranking::of(rows, class).auc());
    mean(areas.collect::<Vec<_>>())
}

impl Curves {
    pub fn of_each_class(rows: &Labelled, classes: &[Value]) -> Vec<Self> {
        let count = rows.probabilities.ncols();
        let points = (POINTS_IN_ALL / count).clamp(BINS, MOST_POINTS);
        let curves = |class: usize| {
            let ranking = Ranking::of(rows, class);
            let (all, steps) = (ranking.all(), ranking.thinned(points));
            let roc = |step: &Step| RocPoint {
                threshold: defined(step.threshold),
                false_positive_rate: defined(step.misses / all.misses),
                true_positive_rate: defined(step.hits / all.hits),
            };
            let precision = |step: &Step| PrecisionPoint {
                threshold: step.threshold,
                precision: step.precision(),
                recall: defined(step.hits / all.hits),
            };
            Self {
                class: classes[class].clone(),
                auc: ranking.auc(),
                average_precision: ranking.average_precision(),
                roc: steps.iter().map(roc).collect(),
                precision_recall: steps[1..].iter().map(precision).collect(),
                calibration: calibration(rows, class),
            }
        };
        (0..count).into_par_iter().with_min_len(grain(20 * rows.codes.len())).map(curves).collect()
    }
}

fn calibration(rows: &Labelled, class: usize) -> Vec<CalibrationBin> {
    let mut bins = [(0.0, 0.0, 0.0); BINS];
    for (shares, truth, weight) in rows.rows() {
        let bin = &mut bins[((shares[class] * BINS as f64) as usize).min(BINS - 1)];
        *bin = (
            bin.0 + weight,
            bin.1 + weight * shares[class],
            bin.2 + weight * f64::from(truth == class),
        );
    }
    let bin = |(weight, predicted, hits)| CalibrationBin {
        predicted: predicted / weight,
        observed: hits / weight,
        rows: Count(weight),
    };
    bins.into_iter().filter(|bin| bin.0 > 0.0).map(bin).collect()
}
