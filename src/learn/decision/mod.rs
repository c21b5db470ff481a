//! From probabilities to a class.

mod alarms;
mod loss;
mod minimax;
mod request;

use ndarray::Array2;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub use self::alarms::AlarmLimit;
use self::loss::Loss;
pub use self::request::{Decision, Rule, Terms};
use super::Weights;
use crate::math::{argmax, flat, grain};

/// In place of a class, for a row that is too risky to decide.
pub const REJECTED: u32 = u32::MAX;

/// Rows, with their true classes and a model's probabilities.
pub struct Labelled {
    pub probabilities: Array2<f64>,
    pub codes: Vec<u32>,
    pub weights: Weights,
}

impl Labelled {
    /// The probabilities, the class and the weight of each row.
    pub fn rows(&self) -> impl Iterator<Item = (&[f64], usize, f64)> {
        let rows = flat(&self.probabilities).chunks(self.probabilities.ncols()).zip(&self.codes);
        rows.enumerate().map(|(at, (shares, &code))| (shares, code as usize, self.weights.of(at)))
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Decider {
    way: Way,
    loss: Loss,
    pub positive: Option<usize>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Way {
    Likeliest,
    LeastRisk {
        reject: Option<f64>,
    },
    /// The least risk under this loss, after each probability is multiplied by its class's factor.
    OtherPriors(Vec<f64>, Loss),
    /// The positive class from this probability on.
    Threshold(f64),
    /// The positive class above these [`log_odds`].
    Odds(f64),
}

/// They still tell rows apart where the probability has rounded to 1.
pub fn log_odds(shares: &[f64], class: usize) -> f64 {
    let rest: f64 = shares[..class].iter().chain(&shares[class + 1..]).sum();
    shares[class].ln() - rest.ln()
}

impl Decider {
    pub fn likeliest(classes: usize) -> Self {
        Self { way: Way::Likeliest, loss: Loss::zero_one(classes), positive: None }
    }

    fn rule(&self) -> Rule {
        match self.way {
            Way::Likeliest => Rule::MinError,
            Way::LeastRisk { .. } => Rule::MinRisk,
            Way::OtherPriors(..) => Rule::Minimax,
            Way::Threshold(_) => Rule::Threshold,
            Way::Odds(_) => Rule::NeymanPearson,
        }
    }

    /// The cost of deciding nothing, where that is allowed.
    pub fn reject(&self) -> Option<f64> {
        if let Way::LeastRisk { reject } = self.way { reject } else { None }
    }

    /// What each decision costs when a row is of the class `truth`. One that training never saw costs the worst.
    pub fn costs(&self, truth: usize) -> impl Fn(usize) -> f64 {
        let worst = if self.loss.of(truth, 0).is_some() { 0.0 } else { self.loss.worst() };
        move |decided| match decided < self.loss.classes() {
            true => self.loss.of(truth, decided).unwrap_or(worst),
            false => 0.0,
        }
    }

    pub fn work_per_row(&self) -> usize {
        self.loss.work()
    }

    pub fn decide(&self, probabilities: &Array2<f64>) -> Vec<u32> {
        let width = probabilities.ncols();
        let rows = flat(probabilities).par_chunks(width).with_min_len(grain(self.work_per_row()));
        rows.map_init(|| vec![0.0; width], |room, shares| self.decide_one(shares, room)).collect()
    }

    fn decide_one(&self, shares: &[f64], room: &mut [f64]) -> u32 {
        let positive = self.positive.unwrap_or_default();
        let mut alarm_or_best_other = |is_alarm: bool| {
            room.copy_from_slice(shares);
            room[positive] = if is_alarm { f64::INFINITY } else { -1.0 };
            argmax(&*room)
        };
        (match &self.way {
            Way::Likeliest => argmax(shares),
            Way::Threshold(threshold) => alarm_or_best_other(shares[positive] >= *threshold),
            Way::Odds(cut) => alarm_or_best_other(log_odds(shares, positive) > *cut),
            Way::OtherPriors(factors, loss) => {
                loss.best(shares.iter().zip(factors).map(|(share, factor)| share * factor), room).0
            }
            Way::LeastRisk { reject } => match self.loss.best(shares.iter().copied(), room) {
                (_, risk) if reject.is_some_and(|cost| risk > cost) => return REJECTED,
                (class, _) => class,
            },
        }) as u32
    }

    /// What the rule found on the rows held out for it, which weigh `sizes` by class.
    pub fn findings(&self, sizes: &[f64]) -> Value {
        match &self.way {
            Way::Odds(cut) => {
                // A threshold counts a probability that equals it as an alarm, and the odds do not.
                let threshold = ((1.0 + 1e-12) / (1.0 + (-cut).exp())).max(1e-300);
                json!({"threshold": (threshold < 1.0).then_some(threshold), "log_odds": cut})
            }
            Way::OtherPriors(factors, _) => {
                let mut priors =
                    Vec::from_iter(factors.iter().zip(sizes).map(|(factor, size)| factor * size));
                crate::math::normalise(&mut priors);
                json!({"priors": priors})
            }
            _ => json!({}),
        }
    }
}
