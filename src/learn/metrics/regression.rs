use ndarray::{Array2, ArrayView2, Axis, s};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{NORMAL_95, defined, mean};
use crate::learn::Weights;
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
    /// Holds the RMSE on all such rows with about 95% confidence.
    pub rmse_interval: Option<[f64; 2]>,
    pub mae: Option<f64>,
    pub r2: Option<f64>,
    pub max_error: Option<f64>,
}

impl RegressionScores {
    pub fn of(
        truth: &Array2<f64>,
        predicted: &Array2<f64>,
        weights: &Weights,
        targets: &[Value],
    ) -> Self {
        let misses = (truth - predicted).abs();
        let score_target = |(at, target): (usize, &Value)| {
            let mut errors = Errors::of(misses.slice(s![.., at..=at]), weights);
            let own = truth.slice(s![.., at..=at]);
            let gaps = &own - Moments::of(&truth.column(at).to_vec()).mean;
            let spread = Errors::of((&gaps - weights.means(&gaps)).abs().view(), weights).rmse;
            errors.r2 = errors
                .rmse
                .zip(spread)
                .and_then(|(rmse, spread)| defined(1.0 - (rmse / spread).powi(2)));
            TargetScores { target: target.clone(), errors }
        };
        let by_target: Vec<_> = targets.iter().enumerate().map(score_target).collect();
        let r2 = mean(by_target.iter().filter_map(|target| target.errors.r2));
        Self {
            rows: truth.nrows(),
            overall: Errors { r2, ..Errors::of(misses.view(), weights) },
            by_target,
        }
    }
}

impl Errors {
    /// `misses` has a column for each target.
    fn of(misses: ArrayView2<f64>, weights: &Weights) -> Self {
        // Measured in the largest, no square overflows.
        let largest = misses.fold(0.0, |largest: f64, &miss| largest.max(miss));
        let scaled = &misses / largest.max(f64::MIN_POSITIVE);
        let by_row = |values: &Array2<f64>| {
            (values.sum_axis(Axis(1)) / values.ncols() as f64).insert_axis(Axis(1))
        };
        let squares = by_row(&scaled.pow2());
        let square = weights.means(&squares)[0];
        let (rmse, rows) = (largest * square.sqrt(), weights.effective(misses.nrows()));
        let variation = weights.means(&(squares / square - 1.0).pow2())[0];
        // Squared misses are skewed, so the interval is that of their logarithm, widened for few rows.
        let reach = (NORMAL_95 + 10.0 / rows) * (variation / (rows - 1.0)).sqrt();
        let factor = if square > 0.0 { (reach / 2.0).exp() } else { 1.0 };
        Self {
            rmse: defined(rmse),
            rmse_interval: defined(rmse * factor)
                .filter(|_| rows > 1.0)
                .map(|high| [rmse / factor, high]),
            mae: defined(largest * weights.means(&by_row(&scaled))[0]),
            r2: None,
            max_error: defined(largest),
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
        let scores = RegressionScores::of(
            &truth,
            &Array2::from_elem((3, 1), 1e9 + 1.0),
            Weights::EQUAL,
            &["y".into()],
        )
        .overall;
        assert!(scores.r2.unwrap().abs() < 1e-12);
        assert!((scores.rmse.unwrap() - (2.0_f64 / 3.0).sqrt()).abs() < 1e-12);
        assert!((scores.mae.unwrap() - 2.0 / 3.0).abs() < 1e-12);
        assert_eq!(scores.max_error, Some(1.0));
    }

    #[test]
    fn r2_of_a_constant_target_is_undefined() {
        let scores = RegressionScores::of(
            &array![[4.0], [4.0]],
            &array![[4.0], [5.0]],
            Weights::EQUAL,
            &["y".into()],
        );
        assert_eq!(scores.overall.r2, None);
    }
}
