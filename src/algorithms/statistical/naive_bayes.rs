//! `naive_bayes`: Bayes's rule, with the features taken as independent within each class.

use ndarray::{Array2, Axis};
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::levels::Levels;
use crate::error::Result;
use crate::learn::{
    Answers, Count, Data, FitCtx, Footprint, Inputs, Learner, Model, Names, Output, Priors, Shape,
    Weights, gives_rows_away,
};
use crate::math::simd::vectorised;
use crate::math::{grain, row, softmax};
use crate::table::{Column, Numbers, Values};

const BAND: usize = 1024;
/// As a share of the column's own.
const LEAST_VARIANCE: f64 = 1e-9;
/// A count of 0 speaks this strongly against a class, so that a row which rules out every class still gets an answer.
const LEAST_SHARE: f64 = 1e-100;

/// Naive Bayes: a Gaussian for each number and counts for each category, class by class. Missing cells are skipped.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Params {
    /// How likely each class is beforehand: as `observed` in the training rows, `equal`, or a number for each class.
    priors: Priors,
    /// Added to the count of each level of a category, in each class. 1 is Laplace's rule.
    #[schemars(range(min = 0, max = 1e100))]
    smoothing: f64,
    /// This share of a column's variance is added to each class's.
    #[schemars(range(min = 0, max = 1e100))]
    variance_smoothing: f64,
}

impl Default for Params {
    fn default() -> Self {
        Self { priors: Priors::default(), smoothing: 1.0, variance_smoothing: 0.0 }
    }
}

#[derive(Serialize, Deserialize)]
pub struct NaiveBayes {
    sizes: Vec<f64>,
    priors: Vec<f64>,
    /// For each feature.
    likelihoods: Vec<Likelihood>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Likelihood {
    /// Of `(value − center) × factor`. A constant column has a factor of 0.
    Gaussian { center: f64, factor: f64, bells: Vec<Bell> },
    /// With a row for each level, and a column for each class.
    Counted {
        levels: Levels,
        #[serde(with = "crate::codec::matrix")]
        log_shares: Array2<f64>,
    },
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Bell {
    mean: f64,
    deviation: f64,
    log_peak: f64,
}

/// The training rows, with the class and the weight of each.
struct Examples<'a> {
    rows: &'a [u32],
    codes: &'a [u32],
    classes: usize,
    weights: Weights,
}

impl Params {
    fn counted(&self, levels: Levels, column: &Column, examples: &Examples) -> Likelihood {
        let mut counts = Array2::from_elem((levels.count(), examples.classes), self.smoothing);
        for (at, (&row, &code)) in examples.rows.iter().zip(examples.codes).enumerate() {
            if let Some(slot) = levels.slot(column, row) {
                counts[(slot, code as usize)] += examples.weights.of(at);
            }
        }
        let shares = &counts / &counts.sum_axis(Axis(0));
        let even = 1.0 / levels.count() as f64;
        let log_shares =
            shares.mapv(|share| if share.is_nan() { even } else { share.max(LEAST_SHARE) }.ln());
        Likelihood::Counted { levels, log_shares }
    }

    fn gaussian(
        &self,
        numbers: &Numbers,
        (center, factor): (f64, f64),
        examples: &Examples,
    ) -> Likelihood {
        let (mut sums, mut values) = (vec![[0.0; 3]; examples.classes], [0.0; BAND]);
        for (band, (rows, codes)) in
            examples.rows.chunks(BAND).zip(examples.codes.chunks(BAND)).enumerate()
        {
            numbers.gather(rows, &mut values[..rows.len()]);
            for (at, (value, &code)) in
                values.iter().zip(codes).enumerate().filter(|cell| !cell.1.0.is_nan())
            {
                let (z, weight) =
                    ((value - center) * factor, examples.weights.of(band * BAND + at));
                let [size, sum, squares] = sums[code as usize];
                sums[code as usize] = [size + weight, sum + weight * z, squares + weight * z * z];
            }
        }
        let scatter = |&[size, sum, squares]: &[f64; 3]| (squares - sum * sum / size).max(0.0);
        let all: f64 = sums.iter().map(|sums| sums[0]).sum();
        let pooled = Some(sums.iter().map(scatter).sum::<f64>() / all)
            .filter(|&x| x > LEAST_VARIANCE / 1e4)
            .unwrap_or(LEAST_VARIANCE);
        let bell = |sums: &[f64; 3]| {
            // A class that has shown no spread in n rows is granted that of one more row.
            let variance = (scatter(sums) / sums[0]).max(pooled / (sums[0] + 1.0));
            let (mean, variance) =
                if sums[0] > 0.0 { (sums[1] / sums[0], variance) } else { (0.0, 1.0) };
            let deviation = (variance + self.variance_smoothing).sqrt();
            Bell { mean, deviation, log_peak: -deviation.ln() }
        };
        Likelihood::Gaussian { center, factor, bells: sums.iter().map(bell).collect() }
    }
}

impl Learner for Params {
    fn check(&self, data: &Data) -> Result<()> {
        self.priors.check(data)
    }

    fn takes_weights(&self) -> bool {
        true
    }

    fn memory(&self, Shape { rows, inputs, outputs }: Shape) -> f64 {
        100.0 * rows + 64.0 * inputs * outputs
    }

    fn fit(&self, data: &Data, ctx: &FitCtx) -> Result<Box<dyn Model>> {
        let (encoder, targets) = (data.standardiser(), data.targets());
        let (codes, classes) = (targets.codes().unwrap_or_default(), targets.width());
        let examples =
            Examples { rows: data.inputs.rows, codes, classes, weights: data.row_weights() };
        let (scalings, spans) = (encoder.scalings(), Vec::from_iter(encoder.spans()));
        let likelihood = |(at, column): (usize, &&Column)| {
            ctx.keep_going()?;
            Ok(match (Levels::of(&encoder, at, column), &column.values) {
                (Some(levels), _) => self.counted(levels, column, &examples),
                (None, Values::Numbers(numbers)) => {
                    self.gaussian(numbers, scalings[spans[at].start], &examples)
                }
                (None, Values::Labels(_)) => unreachable!("labels have levels"),
            })
        };
        let columns =
            data.inputs.columns.par_iter().enumerate().with_min_len(grain(2 * data.rows()));
        let (likelihoods, sizes) = (
            columns.map(likelihood).collect::<Result<_>>()?,
            examples.weights.by_class(codes, classes),
        );
        Ok(Box::new(NaiveBayes { priors: self.priors.shares(data, &sizes)?, sizes, likelihoods }))
    }
}

impl Likelihood {
    /// Adds to `scores`, which hold all of `rows` for one class after another. `values` is room for one class's.
    fn add(&self, column: &Column, rows: &[u32], scores: &mut [f64], values: &mut [f64]) {
        match (self, &column.values) {
            (Self::Counted { levels, log_shares }, _) => {
                for (at, slot) in rows
                    .iter()
                    .enumerate()
                    .filter_map(|(at, &row)| Some((at, levels.slot(column, row)?)))
                {
                    scores[at..]
                        .iter_mut()
                        .step_by(rows.len())
                        .zip(row(log_shares, slot))
                        .for_each(|(score, log)| *score += log);
                }
            }
            (&Self::Gaussian { center, factor, ref bells }, Values::Numbers(numbers))
                if factor > 0.0 =>
            {
                numbers.gather(rows, values);
                vectorised(
                    #[inline(always)]
                    move || {
                        for (scores, &Bell { mean, deviation, log_peak }) in
                            scores.chunks_mut(rows.len()).zip(bells)
                        {
                            let gain = deviation.recip();
                            for (score, value) in scores.iter_mut().zip(&*values) {
                                let gap = ((value - center) * factor - mean) * gain;
                                *score += if value.is_nan() {
                                    0.0
                                } else {
                                    log_peak - (gap * gap).min(1e300) / 2.0
                                };
                            }
                        }
                    },
                );
            }
            _ => {}
        }
    }

    fn describe(&self, column: &Column, class: usize) -> Value {
        match *self {
            Self::Gaussian { center, factor: 0.0, .. } => json!({"mean": center, "std": 0}),
            Self::Gaussian { center, factor, ref bells } => {
                json!({"mean": center + bells[class].mean / factor, "std": bells[class].deviation / factor})
            }
            Self::Counted { ref levels, ref log_shares } => {
                let shares = levels.cells(column).zip(log_shares.column(class));
                json!({"probabilities": Map::from_iter(shares.map(|(level, log)| (level.to_string(), log.exp().into())))})
            }
        }
    }

    fn size(&self) -> usize {
        match self {
            Self::Gaussian { bells, .. } => 3 * bells.len(),
            Self::Counted { log_shares, .. } => log_shares.len(),
        }
    }
}

impl Model for NaiveBayes {
    fn keeps_rows(&self) -> bool {
        self.sizes.iter().copied().any(gives_rows_away)
    }

    fn predict(&self, inputs: &Inputs, ctx: &FitCtx) -> Result<Answers> {
        let (classes, work) = (self.priors.len(), self.footprint().work_per_row);
        let shares = inputs.in_bands((classes, work), ctx, |Inputs { columns, rows }, out| {
            let mut scores = Vec::from_iter(
                self.priors.iter().flat_map(|prior| std::iter::repeat_n(prior.ln(), rows.len())),
            );
            let mut values = vec![0.0; rows.len()];
            for (likelihood, column) in self.likelihoods.iter().zip(*columns) {
                likelihood.add(column, rows, &mut scores, &mut values);
            }
            for (at, shares) in out.chunks_mut(classes).enumerate() {
                shares
                    .iter_mut()
                    .zip(scores[at..].iter().step_by(rows.len()))
                    .for_each(|(share, score)| *share = *score);
                softmax(shares);
            }
        })?;
        Ok(Output::Probabilities(shares).into())
    }

    fn footprint(&self) -> Footprint {
        let values: usize = self.likelihoods.iter().map(Likelihood::size).sum();
        Footprint {
            bytes: 8 * values,
            work_per_row: (self.likelihoods.len() + 16) * self.priors.len(),
            bytes_per_row: 0,
        }
    }

    fn details(&self, names: &Names) -> Result<Value> {
        let class = |(at, name): (usize, &Value)| {
            let features = self.likelihoods.iter().zip(names.features);
            let features = Map::from_iter(
                features.map(|(own, column)| (column.name.clone(), own.describe(column, at))),
            );
            json!({"class": name, "rows": Count(self.sizes[at]), "prior": self.priors[at], "features": features})
        };
        Ok(json!({"classes": Vec::from_iter(names.outputs.iter().enumerate().map(class))}))
    }
}
