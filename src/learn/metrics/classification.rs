use ndarray::Array2;
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{defined, mean};
use crate::math::{argmax, grain};

/// A sure and wrong answer costs as if it had left this much probability for the truth.
const LEAST_PROBABILITY: f64 = 1e-15;

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct ClassificationScores {
    pub rows: usize,
    pub accuracy: f64,
    /// The mean recall of the classes that occur.
    pub balanced_accuracy: Option<f64>,
    /// The mean F1 of the classes that occur or are predicted.
    pub f1_macro: Option<f64>,
    pub log_loss: Option<f64>,
    /// The area under the ROC curve. With more than two classes, the mean of each against the rest.
    pub auc: Option<f64>,
    /// Matthews' correlation coefficient.
    pub mcc: Option<f64>,
    /// The model's classes, and then any label that it never saw.
    pub classes: Vec<Value>,
    /// A row for each true class, and a column for each predicted one.
    pub confusion: Vec<Vec<usize>>,
    pub by_class: Vec<ClassScores>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct ClassScores {
    pub class: Value,
    /// The number of rows that truly are of this class.
    pub support: usize,
    pub precision: Option<f64>,
    pub recall: Option<f64>,
    pub f1: Option<f64>,
}

impl ClassificationScores {
    /// `truth` holds positions in `classes`, of which `probabilities` may know only the first.
    pub fn of(truth: &[u32], probabilities: &Array2<f64>, classes: &[Value]) -> Self {
        let mut confusion = vec![vec![0; classes.len()]; classes.len()];
        for (&class, row) in truth.iter().zip(probabilities.outer_iter()) {
            confusion[class as usize][argmax(row)] += 1;
        }
        let rows = truth.len() as f64;
        let (mut right, mut chance, mut true_squares, mut predicted_squares) = (0.0, 0.0, 0.0, 0.0);
        let mut score_class = |(at, class): (usize, &Value)| {
            let support: usize = confusion[at].iter().sum();
            let predicted = confusion.iter().map(|row| row[at]).sum::<usize>() as f64;
            let (hits, actual) = (confusion[at][at] as f64, support as f64);
            right += hits;
            chance += actual * predicted;
            true_squares += actual * actual;
            predicted_squares += predicted * predicted;
            let [precision, recall, f1] =
                [predicted, actual, actual.midpoint(predicted)].map(|x| defined(hits / x));
            ClassScores { class: class.clone(), support, precision, recall, f1 }
        };
        let by_class: Vec<_> = classes.iter().enumerate().map(&mut score_class).collect();
        let spread = ((rows * rows - true_squares) * (rows * rows - predicted_squares)).sqrt();
        let loss = |(row, &class): (usize, &u32)| {
            -probabilities
                .get((row, class as usize))
                .map_or(0.0, |&p| p)
                .max(LEAST_PROBABILITY)
                .ln()
                + 0.0
        };
        Self {
            rows: truth.len(),
            accuracy: right / rows,
            balanced_accuracy: mean(by_class.iter().filter_map(|class| class.recall)),
            f1_macro: mean(by_class.iter().filter_map(|class| class.f1)),
            log_loss: mean(truth.iter().enumerate().map(loss)),
            auc: auc(truth, probabilities, classes.len()),
            mcc: defined((right * rows - chance) / spread),
            classes: classes.to_vec(),
            confusion,
            by_class,
        }
    }
}

fn auc(truth: &[u32], probabilities: &Array2<f64>, classes: usize) -> Option<f64> {
    // Of two classes the second is the positive one.
    let positives = usize::from(classes == 2)..probabilities.ncols();
    let areas =
        positives.into_par_iter().with_min_len(grain(20 * truth.len())).filter_map(|class| {
            let is_positive = truth.iter().map(|&actual| actual as usize == class);
            area_under_curve(probabilities.column(class).iter().copied().zip(is_positive).collect())
        });
    mean(areas.collect::<Vec<_>>())
}

/// The chance that a positive row outscores a negative one, with a tie counting half.
fn area_under_curve(mut scored: Vec<(f64, bool)>) -> Option<f64> {
    scored.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let (mut wins, mut positives, mut negatives) = (0.0, 0.0, 0.0);
    for tied in scored.chunk_by(|a, b| a.0 == b.0) {
        let tied_positives = tied.iter().filter(|row| row.1).count() as f64;
        let tied_negatives = tied.len() as f64 - tied_positives;
        wins += tied_positives * (negatives + tied_negatives / 2.0);
        positives += tied_positives;
        negatives += tied_negatives;
    }
    defined(wins / (positives * negatives))
}

#[cfg(test)]
mod tests {
    use ndarray::array;

    use super::*;

    fn binary(truth: &[u32], scores: &[f64]) -> ClassificationScores {
        let probability = |(row, class)| if class == 1 { scores[row] } else { 1.0 - scores[row] };
        let probabilities = Array2::from_shape_fn((scores.len(), 2), probability);
        ClassificationScores::of(truth, &probabilities, &[0.into(), 1.into()])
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
        assert_eq!(scores.confusion, [[2, 1], [1, 1]]);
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
        let scores =
            ClassificationScores::of(&[0, 1, 2], &always_a, &["a".into(), "b".into(), "c".into()]);
        assert_eq!(scores.confusion, [[1, 0, 0]; 3]);
        assert_eq!(scores.balanced_accuracy, Some(1.0 / 3.0));
        assert_eq!((scores.by_class[1].precision, scores.mcc), (None, None));
    }
}
