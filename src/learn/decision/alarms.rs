//! Neyman–Pearson decisions. The threshold is an order statistic of the negative rows that the model has not seen,
//! so its promise rests on no property of the model (Tong, Feng and Li, 2018).

use super::{Decider, Labelled, Way, log_odds};
use crate::error::{Error, Result};
use crate::learn::{FitCtx, Weights};

const USUAL_CONFIDENCE: f64 = 0.9;

#[derive(Clone, Copy)]
pub struct AlarmLimit {
    pub alpha: f64,
    pub confidence: Option<f64>,
}

impl AlarmLimit {
    /// The most of so many `negatives` that may be alarms, and the chance that the true rate is then within `alpha`.
    /// That chance is a binomial tail, whatever the scores' distribution.
    fn allowance(self, negatives: f64) -> (f64, f64) {
        let (count, doubt) = (negatives.round(), 1.0 - self.confidence.unwrap_or(USUAL_CONFIDENCE));
        let mut log_chance = count * (-self.alpha).ln_1p();
        let (mut allowed, mut tail) = (0.0, log_chance.exp());
        loop {
            log_chance +=
                ((count - allowed) / (allowed + 1.0) * self.alpha / (1.0 - self.alpha)).ln();
            if tail + log_chance.exp() > doubt || allowed + 1.0 >= count {
                return (allowed, 1.0 - tail);
            }
            (allowed, tail) = (allowed + 1.0, tail + log_chance.exp());
        }
    }

    /// Refuses unless the strictest threshold keeps the rate: with the confidence that was asked for, or else on average.
    pub fn check(self, negatives: &[u32], weights: &Weights) -> Result<()> {
        let count = weights.select(negatives).effective(negatives.len()).round().max(0.0);
        let (needed, least) = match self.confidence {
            Some(sure) => {
                ((-sure).ln_1p() / (-self.alpha).ln_1p(), 1.0 - (1.0 - sure).powf(1.0 / count))
            }
            None => (1.0 / self.alpha - 1.0, 1.0 / (count + 1.0)),
        };
        let needed = (needed - 1e-9).ceil().max(1.0);
        if count >= needed {
            return Ok(());
        }
        let detail = format!(
            "An `alpha` of {} needs {needed} rows that are not `positive` held out to set the threshold, and there are {count}. \
             Add rows, raise `fraction`, or raise `alpha` to {}.",
            self.alpha,
            crate::math::rounded(1.05 * least, 2).min(1.0)
        );
        Err(Error::invalid("/decision/alpha", detail))
    }
}

impl Decider {
    /// Returns the confidence that the rows allowed.
    pub fn set_alarm_limit(&mut self, limit: AlarmLimit, held: &Labelled, ctx: &FitCtx) -> f64 {
        let positive = self.positive.unwrap_or_default();
        let places = Vec::from_iter(
            (0..).zip(&held.codes).filter(|row| *row.1 as usize != positive).map(|row| row.0),
        );
        let weights = held.weights.select(&places).relative();
        let odds =
            |&at: &u32| log_odds(crate::math::row(&held.probabilities, at as usize), positive);
        let mut negatives =
            Vec::from_iter(places.iter().map(odds).zip((0..).map(|at| weights.of(at))));
        negatives.sort_unstable_by(|a, b| b.0.total_cmp(&a.0));

        let count = weights.effective(places.len());
        let (allowed, confidence) = limit.allowance(count);
        let mut left = allowed * (places.len() as f64 / count);
        let first_too_many = negatives.iter().find(|(_, weight)| {
            left -= weight;
            left < 0.0
        });
        let cut = first_too_many.map_or(f64::NEG_INFINITY, |row| row.0);
        self.way = Way::Odds(cut);

        if confidence < limit.confidence.unwrap_or(USUAL_CONFIDENCE) {
            let message = format!(
                "With {count:.0} negative rows held out, false alarms stay within `alpha` on average, but only with a confidence of {confidence:.2}. Add rows, or raise `alpha`."
            );
            ctx.warn("low_confidence", message);
        }
        let alarms = negatives.iter().filter(|row| row.0 > cut).count() as f64;
        if negatives.iter().filter(|row| row.0 == cut).count() > 1
            && alarms < allowed / 2.0
            && cut.is_finite()
            || cut == f64::INFINITY
        {
            let message = "Many rows tie at the threshold, so there are far fewer alarms than `alpha` allows, true ones too. Use a model with finer probabilities.";
            ctx.warn("tied_probabilities", message);
        }
        confidence
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn allowances_are_those_of_the_binomial_table() {
        let limit = AlarmLimit { alpha: 0.05, confidence: Some(0.95) };
        // 59 and 93 are Wilks's sample sizes for the largest and the second largest value.
        assert_eq!(
            [59.0, 92.0, 93.0, 1000.0].map(|rows| limit.allowance(rows).0),
            [0.0, 0.0, 1.0, 38.0]
        );
        assert!(limit.allowance(58.0).1 < 0.95 && limit.allowance(59.0).1 > 0.95);
        assert!((limit.allowance(1e6).0 - 49_641.0).abs() < 2.0);
    }
}
