//! What follows a classifier's fit: calibration, class weights and the decision rule, in that order.

use ndarray::{Array2, aview1};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::request::{ClassWeights, Train};
use super::split::{Lineup, Split};
use crate::error::{Error, Result, Warning};
use crate::learn::decision::{AlarmLimit, Decider, Decision, Labelled, Rule};
use crate::learn::metrics::ClassificationScores;
use crate::learn::{Calibration, Calibrator, Data, FitCtx};
use crate::math::{flat_mut, normalise};

const FOLDS: usize = 5;
/// Folds are fitted until so many rows have been held out.
const ENOUGH_TO_CALIBRATE: usize = 10_000;

/// What a request asks for, checked against the classes.
pub struct Policy {
    pub decision: Decision,
    calibration: Calibration,
    class_weights: Option<ClassWeights>,
    decider: Decider,
}

/// A policy that has been fitted.
#[derive(Serialize, Deserialize)]
pub struct Judge {
    calibrator: Option<Calibrator>,
    /// Each class's probability is multiplied by its factor, which is what weighing its rows comes to (Elkan, 2001).
    factors: Option<Vec<f64>>,
    pub decider: Decider,
    /// What it adds to a model's details.
    pub findings: serde_json::Map<String, Value>,
}

impl Policy {
    /// None unless there are `classes` to predict.
    pub fn new(
        request: &Train,
        classes: Option<&[Value]>,
        warnings: &mut Vec<Warning>,
    ) -> Result<Option<Self>> {
        let Some(classes) = classes else {
            let asked = [
                ("decision", request.decision.is_some()),
                ("class_weights", request.class_weights.is_some()),
                ("calibration", request.calibration != Calibration::None),
            ];
            return asked
                .into_iter()
                .find(|field| field.1)
                .map_or(Ok(None), |(field, _)| Err(only_for_classifiers(field)));
        };
        let decision = request.decision.clone().unwrap_or_default();
        let decider = decision.decider(classes, &Decider::likeliest(classes.len()), warnings)?;
        let policy = Self {
            decision: decision.resolved(classes, &decider),
            calibration: request.calibration,
            class_weights: request.class_weights.clone(),
            decider,
        };
        policy.factors(classes, &vec![1.0; classes.len()])?;
        Ok(Some(policy))
    }

    fn factors(&self, classes: &[Value], sizes: &[f64]) -> Result<Option<Vec<f64>>> {
        let factors = match &self.class_weights {
            None => return Ok(None),
            Some(ClassWeights::Given(given)) => {
                given.amounts(classes, "/class_weights", |_| Some(1.0))?
            }
            Some(ClassWeights::Balanced(_)) => {
                let even = sizes.iter().sum::<f64>() / sizes.len() as f64;
                sizes.iter().map(|&size| if size > 0.0 { even / size } else { 1.0 }).collect()
            }
        };
        match factors.iter().all(|&factor| factor >= 1e-100) {
            true => Ok(Some(factors)),
            false => Err(Error::invalid(
                "/class_weights",
                "Each of `class_weights` must be more than 0. To ignore a class, remove its rows.",
            )),
        }
    }

    fn alarm_limit(&self) -> Option<AlarmLimit> {
        self.decision.alpha.map(|alpha| AlarmLimit { alpha, confidence: self.decision.confidence })
    }

    fn negatives(&self, data: &Data, rows: &[u32]) -> Vec<u32> {
        let codes = data.target.codes().unwrap_or_default();
        rows.iter()
            .copied()
            .filter(|&row| Some(codes[row as usize] as usize) != self.decider.positive)
            .collect()
    }

    /// A promise holds only for the very model that it was measured on, so that one is not fitted again.
    pub fn serves_last_fit(&self) -> bool {
        self.decision.needs_held_out_rows()
    }

    pub fn most_fits(&self) -> usize {
        1 + FOLDS * usize::from(self.calibration != Calibration::None && !self.serves_last_fit())
    }

    /// The splits of `data` on whose test rows the policy is to be fitted.
    pub fn splits<'a>(
        &self,
        data: &Data,
        lineup: impl FnOnce() -> Result<Lineup<'a>>,
    ) -> Result<Vec<Split>> {
        let splits = if self.serves_last_fit() {
            vec![
                lineup()?
                    .holdout(self.decision.fraction.unwrap_or_else(|| self.usual_fraction(data))),
            ]
        } else if self.calibration != Calibration::None {
            let lineup = lineup()?;
            let (folds, needed) = (
                FOLDS.min(lineup.most_folds()),
                (FOLDS * ENOUGH_TO_CALIBRATE).div_ceil(data.rows()),
            );
            (0..folds).rev().take(needed).map(|index| lineup.fold(index, folds)).collect()
        } else {
            return Ok(Vec::new());
        };
        if let Some(limit) = self.alarm_limit() {
            limit.check(&self.negatives(data, &splits[0].test), data.weights)?;
        }
        let has_classes = |rows: &[u32]| {
            data.with_rows(rows).class_sizes().iter().filter(|&&size| size > 0.0).count() > 1
        };
        let splits = Vec::from_iter(splits.into_iter().filter(|split| has_classes(&split.train)));
        let held = Vec::from_iter(splits.iter().flat_map(|split| split.test.iter().copied()));
        if !has_classes(&held)
            && (self.decision.rule() != Rule::NeymanPearson
                || held.is_empty()
                || self.calibration != Calibration::None)
        {
            let field = if self.serves_last_fit() { "decision" } else { "calibration" };
            let detail = format!(
                "This `{field}` is set on rows that are held out, and there are too few of each class, or too few groups, to spare any. Add rows, or remove it."
            );
            return Err(Error::invalid(&format!("/{field}"), detail));
        }
        Ok(splits)
    }

    /// What a rule can tell depends on the errors among the held-out rows: it needs a few, and gains little past some hundreds.
    fn usual_fraction(&self, data: &Data) -> f64 {
        let errors = match self.decision.alpha {
            Some(alpha) => alpha * self.negatives(data, data.inputs.rows).len() as f64,
            None => {
                0.1 * data
                    .rows_by_class()
                    .iter()
                    .map(Vec::len)
                    .filter(|&rows| rows > 0)
                    .min()
                    .unwrap_or_default() as f64
            }
        };
        if errors < 15.0 && self.decision.alpha.is_some() {
            0.5
        } else {
            (1000.0 / errors).clamp(0.1, 1.0 / 3.0)
        }
    }

    /// `held` has the answers for the test rows of the [`splits`](Self::splits) of `data`.
    pub fn fit(&self, data: &Data, held: Option<Labelled>, ctx: &FitCtx) -> Result<Judge> {
        let classes = data.classes.names;
        let calibrator =
            held.as_ref().map(|held| self.calibration.fit(held, ctx)).transpose()?.flatten();
        let sizes = if self.class_weights.is_some() || held.is_some() {
            data.class_sizes()
        } else {
            Vec::new()
        };
        let factors = self.factors(classes, &sizes)?;
        let findings =
            factors.iter().map(|factors| ("class_weights".to_owned(), json!(factors))).collect();
        let mut judge = Judge { calibrator, factors, decider: self.decider.clone(), findings };
        let Some(mut held) = held.filter(|_| self.serves_last_fit()) else { return Ok(judge) };

        judge.adjust(&mut held.probabilities);
        let confidence =
            self.alarm_limit().map(|limit| judge.decider.set_alarm_limit(limit, &held, ctx));
        if confidence.is_none() {
            judge.decider.set_minimax(&held, ctx)?;
        }
        let scores = ClassificationScores::of(
            &held,
            &judge.decider.decide(&held.probabilities),
            &judge.decider,
            classes,
        );
        let weighted = sizes
            .iter()
            .enumerate()
            .map(|(class, size)| size * judge.factors.as_ref().map_or(1.0, |x| x[class]));
        let mut found = judge.decider.findings(&Vec::from_iter(weighted));
        found["held_out_rows"] = scores.rows.into();
        match scores.alarms.zip(confidence) {
            Some((alarms, confidence)) => {
                (found["confidence"], found["false_alarm_rate"], found["power"]) =
                    (json!(confidence), json!(alarms.false_alarm_rate), json!(alarms.power));
            }
            None => {
                found["risks"] = scores.by_class.iter().map(|class| json!(class.risk)).collect()
            }
        }
        judge.findings.insert("decision".to_owned(), found);
        Ok(judge)
    }
}

pub fn only_for_classifiers(field: &str) -> Error {
    Error::invalid(&format!("/{field}"), format!("Only a classifier takes `{field}`. Remove it."))
}

impl Judge {
    pub fn adjust(&self, probabilities: &mut Array2<f64>) {
        if let Some(calibrator) = &self.calibrator {
            calibrator.apply(probabilities);
        }
        if let Some(factors) = &self.factors {
            *probabilities *= &aview1(factors);
            flat_mut(probabilities).chunks_mut(factors.len()).for_each(normalise);
        }
    }
}
