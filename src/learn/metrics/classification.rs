use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::curves::{Curves, auc};
use super::{NORMAL_95, defined, mean};
use crate::learn::Count;
use crate::learn::decision::{Decider, Labelled, REJECTED};

/// A sure and wrong answer costs as if it had left this much probability for the truth.
const LEAST_PROBABILITY: f64 = 1e-15;

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct ClassificationScores {
    pub rows: usize,
    /// A row that is rejected is not right.
    pub accuracy: f64,
    /// Holds the accuracy on all such rows with 95% confidence.
    pub accuracy_interval: [f64; 2],
    /// The mean recall of the classes that occur.
    pub balanced_accuracy: Option<f64>,
    /// The mean F1 of the classes that occur or are predicted.
    pub f1_macro: Option<f64>,
    pub log_loss: Option<f64>,
    /// The area under the ROC curve. With more than two classes, the mean of each against the rest.
    pub auc: Option<f64>,
    /// Matthews' correlation coefficient.
    pub mcc: Option<f64>,
    /// The mean cost of a decision, under the `loss` and `reject` of the `decision`.
    pub risk: Option<f64>,
    #[serde(flatten)]
    pub rejections: Option<Rejections>,
    #[serde(flatten)]
    pub alarms: Option<Alarms>,
    /// The model's classes, and then any label that it never saw.
    pub classes: Vec<Value>,
    /// A row for each true class, and a column for each predicted one. Rejected rows are in none.
    pub confusion: Vec<Vec<Count>>,
    pub by_class: Vec<ClassScores>,
    /// For each class. Only an evaluation has them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub curves: Vec<Curves>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Rejections {
    /// The share of rows for which nothing was decided.
    pub reject_rate: f64,
    pub accuracy_when_decided: Option<f64>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Alarms {
    pub positive: Value,
    /// The share of the other classes' rows that were taken for `positive`.
    pub false_alarm_rate: Option<f64>,
    /// The share of the `positive` rows that were found.
    pub power: Option<f64>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct ClassScores {
    pub class: Value,
    /// The number of rows that truly are of this class.
    pub support: Count,
    pub precision: Option<f64>,
    pub recall: Option<f64>,
    pub f1: Option<f64>,
    /// The mean cost of a decision, given that the row is of this class.
    pub risk: Option<f64>,
}

#[derive(Debug, Clone, Copy, Serialize, JsonSchema)]
pub struct BayesError {
    pub lower: f64,
    pub upper: f64,
}

impl BayesError {
    /// What the nearest neighbour's `error` among so many `classes` tells, given many rows (Cover and Hart, 1967).
    pub fn from_nearest_neighbor(error: f64, classes: usize) -> Self {
        let chance = 1.0 - 1.0 / classes as f64;
        Self {
            lower: chance * (1.0 - (1.0 - error / chance).max(0.0).sqrt()),
            upper: error.min(chance),
        }
    }
}

/// The weights of one class's rows, and what their decisions cost.
struct Tally {
    actual: f64,
    predicted: f64,
    hits: f64,
    rejected: f64,
    cost: f64,
}

impl ClassificationScores {
    /// The rows' codes are positions in `classes`, of which their probabilities may know only the first.
    pub fn of(rows: &Labelled, decisions: &[u32], decider: &Decider, classes: &[Value]) -> Self {
        let (mut confusion, mut rejected) =
            (vec![vec![Count(0.0); classes.len()]; classes.len()], vec![0.0; classes.len()]);
        let mut surprise = 0.0;
        for ((shares, truth, weight), &decided) in rows.rows().zip(decisions) {
            match decided {
                REJECTED => rejected[truth] += weight,
                _ => confusion[truth][decided as usize].0 += weight,
            }
            surprise -= weight * shares.get(truth).map_or(0.0, |&p| p).max(LEAST_PROBABILITY).ln();
        }
        let tally = |(class, own): (usize, &Vec<Count>)| {
            let costs =
                own.iter().zip((0..).map(decider.costs(class))).map(|(count, cost)| count.0 * cost);
            Tally {
                actual: own.iter().map(|count| count.0).sum::<f64>() + rejected[class],
                predicted: confusion.iter().map(|row| row[class].0).sum(),
                hits: own[class].0,
                rejected: rejected[class],
                cost: costs.sum::<f64>() + rejected[class] * decider.reject().unwrap_or_default(),
            }
        };
        let tallies = Vec::from_iter(confusion.iter().enumerate().map(tally));
        let total: f64 = tallies.iter().map(|tally| tally.actual).sum();
        let share = |term: &dyn Fn(&Tally) -> f64| tallies.iter().map(term).sum::<f64>() / total;

        let by_class =
            Vec::from_iter(tallies.iter().zip(classes).map(|(tally, class)| tally.scores(class)));
        let (accuracy, reject_rate) = (share(&|x| x.hits), share(&|x| x.rejected));
        let spreads = (1.0 - share(&|x| x.actual / total * x.actual))
            * (1.0 - share(&|x| x.predicted / total * x.predicted) - reject_rate.powi(2));
        let alarms = |class: usize| {
            let Tally { actual, predicted, hits, .. } = tallies[class];
            Alarms {
                positive: classes[class].clone(),
                false_alarm_rate: defined((predicted - hits) / (total - actual)),
                power: by_class[class].recall,
            }
        };
        Self {
            rows: decisions.len(),
            accuracy,
            accuracy_interval: wilson(accuracy, rows.weights.effective(decisions.len())),
            balanced_accuracy: mean(by_class.iter().filter_map(|class| class.recall)),
            f1_macro: mean(by_class.iter().filter_map(|class| class.f1)),
            log_loss: defined(surprise / total + 0.0),
            auc: auc(rows, classes.len()),
            mcc: defined((accuracy - share(&|x| x.actual / total * x.predicted)) / spreads.sqrt())
                .map(|x| x.clamp(-1.0, 1.0)),
            risk: defined(share(&|x| x.cost)),
            rejections: decider.reject().map(|_| Rejections {
                reject_rate,
                accuracy_when_decided: defined(accuracy / share(&|x| x.predicted)),
            }),
            alarms: decider.positive.map(alarms),
            classes: classes.to_vec(),
            confusion,
            by_class,
            curves: Vec::new(),
        }
    }
}

impl Tally {
    fn scores(&self, class: &Value) -> ClassScores {
        let Self { actual, predicted, hits, cost, .. } = *self;
        let [precision, recall, f1] =
            [predicted, actual, actual.midpoint(predicted)].map(|x| defined(hits / x));
        ClassScores {
            class: class.clone(),
            support: Count(actual),
            precision,
            recall,
            f1,
            risk: defined(cost / actual),
        }
    }
}

/// Wilson's interval (1927) for a `share` of so many `rows`. Unlike the usual one, it holds near 0 and 1.
fn wilson(share: f64, rows: f64) -> [f64; 2] {
    let pull = NORMAL_95 * NORMAL_95 / rows;
    let reach = (pull * share * (1.0 - share).max(0.0) + pull * pull / 4.0).sqrt();
    let [low, high] = [-reach, reach].map(|reach| (share + pull / 2.0 + reach) / (1.0 + pull));
    [low.clamp(0.0, share), high.min(1.0).max(share)]
}

#[cfg(test)]
mod tests {
    use ndarray::{Array2, array};

    use super::*;

    fn scores(truth: &[u32], probabilities: Array2<f64>) -> ClassificationScores {
        let classes = Vec::from_iter((0..probabilities.ncols()).map(Value::from));
        let (decider, rows) = (
            Decider::likeliest(classes.len()),
            Labelled { probabilities, codes: truth.to_vec(), weights: Default::default() },
        );
        ClassificationScores::of(&rows, &decider.decide(&rows.probabilities), &decider, &classes)
    }

    fn binary(truth: &[u32], scores: &[f64]) -> ClassificationScores {
        let probability = |(row, class)| if class == 1 { scores[row] } else { 1.0 - scores[row] };
        self::scores(truth, Array2::from_shape_fn((scores.len(), 2), probability))
    }

    #[test]
    fn auc_ranks_tiny_scores_and_halves_ties() {
        assert_eq!(binary(&[0, 0, 1, 1], &[1e-20, 2e-20, 3e-20, 4e-20]).auc, Some(1.0));
        assert_eq!(binary(&[0, 0, 1, 1], &[0.3; 4]).auc, Some(0.5));
        assert_eq!(binary(&[1, 1], &[0.3, 0.6]).auc, None);
    }

    #[test]
    fn a_worked_example() {
        let scores = binary(&[0, 0, 0, 1, 1], &[0.1, 0.4, 0.6, 0.35, 0.8]);
        assert_eq!(serde_json::json!(scores.confusion).to_string(), "[[2,1],[1,1]]");
        let likelihood: f64 = 0.9 * 0.6 * 0.4 * 0.35 * 0.8;
        let expected = [7.0 / 12.0, 7.0 / 12.0, -likelihood.ln() / 5.0, 4.0 / 6.0, 1.0 / 6.0];
        let found =
            [scores.balanced_accuracy, scores.f1_macro, scores.log_loss, scores.auc, scores.mcc];
        for (found, expected) in found.into_iter().zip(expected) {
            assert!((found.unwrap() - expected).abs() < 1e-12, "{found:?} is not {expected}");
        }
    }

    #[test]
    fn classes_that_are_never_predicted_still_count() {
        let always_a = array![[1.0, 0.0, 0.0], [1.0, 0.0, 0.0], [1.0, 0.0, 0.0]];
        let scores = scores(&[0, 1, 2], always_a);
        assert_eq!(scores.confusion, [[1.0, 0.0, 0.0].map(Count); 3]);
        assert_eq!(scores.balanced_accuracy, Some(1.0 / 3.0));
        assert_eq!((scores.by_class[1].precision, scores.mcc), (None, None));
    }
}
