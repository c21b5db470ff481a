use ndarray::{Array2, ArrayView1};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{defined, mean};
use crate::math::moments::Moments;

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct RegressionScores {
    pub rows: usize,
    /// Over all targets. `r2` is the mean of theirs.
    #[serde(flatten)]
    pub overall: Errors,
    pub by_target: Vec<TargetScores>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct TargetScores {
    pub target: Value,
    #[serde(flatten)]
    pub errors: Errors,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Errors {
    pub rmse: Option<f64>,
    pub mae: Option<f64>,
    pub r2: Option<f64>,
    pub max_error: Option<f64>,
}

impl RegressionScores {
    pub fn of(truth: &Array2<f64>, predicted: &Array2<f64>, targets: &[Value]) -> Self {
        let misses = (truth - predicted).abs();
        let score_target = |(at, target): (usize, &Value)| {
            let mut errors = Errors::of(misses.column(at));
            let spread = Moments::of(&truth.column(at).to_vec()).std;
            errors.r2 = errors.rmse.and_then(|rmse| defined(1.0 - (rmse / spread).powi(2)));
            TargetScores { target: target.clone(), errors }
        };
        let by_target: Vec<_> = targets.iter().enumerate().map(score_target).collect();
        let r2 = mean(by_target.iter().filter_map(|target| target.errors.r2));
        Self {
            rows: truth.nrows(),
            overall: Errors { r2, ..Errors::of(misses.flatten().view()) },
            by_target,
        }
    }
}

impl Errors {
    fn of(misses: ArrayView1<f64>) -> Self {
        let Moments { mean, std, max, .. } = Moments::of(&misses.to_vec());
        Self {
            rmse: defined(mean.hypot(std)),
            mae: defined(mean),
            r2: None,
            max_error: defined(max),
        }
    }
}

#[cfg(test)]
mod tests {
    use ndarray::array;

    use super::*;

    #[test]
    fn far_off_values_do_not_cancel() {
        let truth = array![[1e9], [1e9 + 1.0], [1e9 + 2.0]];
        let scores =
            RegressionScores::of(&truth, &Array2::from_elem((3, 1), 1e9 + 1.0), &["y".into()])
                .overall;
        assert!(scores.r2.unwrap().abs() < 1e-12);
        assert!((scores.rmse.unwrap() - (2.0_f64 / 3.0).sqrt()).abs() < 1e-12);
        assert!((scores.mae.unwrap() - 2.0 / 3.0).abs() < 1e-12);
        assert_eq!(scores.max_error, Some(1.0));
    }

    #[test]
    fn r2_of_a_constant_target_is_undefined() {
        let scores =
            RegressionScores::of(&array![[4.0], [4.0]], &array![[4.0], [5.0]], &["y".into()]);
        assert_eq!(scores.overall.r2, None);
    }
}
