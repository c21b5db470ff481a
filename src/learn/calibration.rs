//! Making probabilities mean what they say. A little doubt in each label keeps a model
//! that never errs from claiming certainty (Platt, 1999).

use std::ops::ControlFlow;

use ndarray::{Array1, Array2};
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::FitCtx;
use super::decision::{Labelled, log_odds};
use crate::error::Result;
use crate::math::lbfgs::minimise;
use crate::math::{flat_mut, grain, normalise, softmax};

/// Log odds beyond these are those of probabilities that have rounded to 0.
const SUREST: f64 = 750.0;
const PULL: f64 = 0.1;

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Calibration {
    #[default]
    None,
    Sigmoid,
    Isotonic,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Calibrator {
    /// The softmax of `slope × ln(p + floor) + bias`.
    Sigmoid { slope: f64, floor: f64, biases: Vec<f64> },
    /// For each class, rising pairs of log odds and the share of rows that then were of it, joined by lines.
    Isotonic(Vec<Vec<(f64, f64)>>),
}

/// The factor under which the softmax of `scores` makes the classes that `wanted` marks likeliest.
/// It lies between 0.5 and 130, which suits scores of about unit size.
pub fn sharpness(scores: &Array2<f64>, wanted: &Array2<f64>) -> f64 {
    let (doubt, classes) = (1.0 / (wanted.nrows() + 2) as f64, wanted.ncols());
    let labels = wanted * (1.0 - doubt) + doubt / classes as f64;
    let agreement = (scores * &labels).sum();
    let loss = |sharpness: f64| {
        let spans =
            flat_mut(&mut (scores * sharpness)).chunks_mut(classes).map(softmax).sum::<f64>();
        spans - sharpness * agreement
    };
    // The loss is convex, so each search ends at its first rise.
    let (mut sharpness, mut least) = (4.0, loss(4.0));
    for ratio in [2.0, 0.5, 1.3, 1.0 / 1.3] {
        while let Some(lower) = Some(ratio * sharpness)
            .filter(|x| (0.5..130.0).contains(x))
            .map(loss)
            .filter(|&x| x < least)
        {
            (sharpness, least) = (ratio * sharpness, lower);
        }
    }
    sharpness
}

impl Calibration {
    /// `held` are rows that the model has not seen.
    pub fn fit(self, held: &Labelled, ctx: &FitCtx) -> Result<Option<Calibrator>> {
        Ok(match self {
            Self::None => None,
            Self::Sigmoid => Some(sigmoid(held, ctx)?),
            Self::Isotonic => {
                let classes = (0..held.probabilities.ncols()).into_par_iter();
                let steps = classes.map(|class| ctx.keep_going().map(|()| isotonic(held, class)));
                Some(Calibrator::Isotonic(steps.collect::<Result<_>>()?))
            }
        })
    }
}

fn sigmoid(held: &Labelled, ctx: &FitCtx) -> Result<Calibrator> {
    let (rows, classes) = held.probabilities.dim();
    // A vote of 0 among a few neighbours is only one step below a vote of 1.
    let least = held.probabilities.iter().copied().filter(|&share| share > 0.0).fold(1.0, f64::min);
    let floor =
        if held.probabilities.iter().any(|&share| share == 0.0) { least / 2.0 } else { 0.0 }
            .max(1e-300);
    let logs = held.probabilities.mapv(|share| (share + floor).ln());
    let unit = (logs.pow2().sum() / logs.len() as f64).sqrt().max(1e-3);
    let (weights, doubt) = (held.weights.relative(), 1.0 / (rows + 2) as f64);
    let objective = |point: &Array1<f64>| {
        // The slope is an exponential with a faint pull toward 1, so that few or odd rows cannot turn the ranking over.
        let (slope, pull) =
            (point[classes].exp(), PULL / rows as f64 * (point[classes] - unit.ln()));
        let (mut loss, mut shares) =
            (pull * (point[classes] - unit.ln()) / 2.0, vec![0.0; classes]);
        let mut slopes =
            Array1::from_shape_fn(1 + classes, |at| if at == classes { pull } else { 0.0 });
        for (at, (logs, &code)) in logs.outer_iter().zip(&held.codes).enumerate() {
            let score = |class: usize| slope * logs[class] / unit + point[class];
            shares.iter_mut().enumerate().for_each(|(class, share)| *share = score(class));
            let weight = weights.of(at) / rows as f64;
            loss += weight * softmax(&mut shares);
            for (class, share) in shares.iter().enumerate() {
                let label =
                    (1.0 - doubt) * f64::from(class == code as usize) + doubt / classes as f64;
                loss -= weight * label * score(class);
                slopes[class] += weight * (share - label);
                slopes[classes] += weight * (share - label) * slope * logs[class] / unit;
            }
        }
        ctx.keep_going().map(|()| (loss, slopes))
    };
    let go_on = |_, _, _: &_| Ok(ControlFlow::Continue(()));
    let mut biases =
        minimise(Array1::zeros(1 + classes), (200, 1e-7), objective, go_on)?.point.to_vec();
    Ok(Calibrator::Sigmoid { slope: biases.pop().unwrap_or_default().exp() / unit, floor, biases })
}

/// Pools adjacent violators (Ayer and others, 1955), and puts a knot at each end of each pool.
fn isotonic(held: &Labelled, class: usize) -> Vec<(f64, f64)> {
    let score = |(shares, truth, weight)| {
        (log_odds(shares, class).clamp(-SUREST, SUREST), f64::from(truth == class), weight)
    };
    let mut rows: Vec<(f64, f64, f64)> = held.rows().map(score).collect();
    rows.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let mut pools: Vec<Pool> = Vec::new();
    for tied in rows.chunk_by(|a, b| a.0 == b.0) {
        let (weight, hits) = tied
            .iter()
            .fold((0.0, 0.0), |sums, &(_, hit, weight)| (sums.0 + weight, sums.1 + weight * hit));
        let mut pool = Pool { ends: [tied[0].0; 2], weight, hits };
        while let Some(last) =
            pools.pop_if(|last| last.hits / last.weight >= pool.hits / pool.weight)
        {
            pool = Pool {
                ends: [last.ends[0], pool.ends[1]],
                weight: last.weight + pool.weight,
                hits: last.hits + pool.hits,
            };
        }
        pools.push(pool);
    }
    let doubt = 1.0 / (rows.len() + 2) as f64;
    let share = |pool: &Pool| {
        (1.0 - doubt) * pool.hits / pool.weight + doubt / held.probabilities.ncols() as f64
    };
    pools.iter().flat_map(|pool| pool.ends.map(|odds| (odds, share(pool)))).collect()
}

/// The rows between two log odds.
struct Pool {
    ends: [f64; 2],
    weight: f64,
    hits: f64,
}

impl Calibrator {
    pub fn apply(&self, probabilities: &mut Array2<f64>) {
        let width = probabilities.ncols();
        let rows = flat_mut(probabilities).par_chunks_mut(width).with_min_len(grain(50 * width));
        rows.for_each(|shares| match self {
            Self::Sigmoid { slope, floor, biases } => {
                shares
                    .iter_mut()
                    .zip(biases)
                    .for_each(|(share, bias)| *share = slope * (*share + floor).ln() + bias);
                softmax(shares);
            }
            Self::Isotonic(knots) => {
                let mapped = Vec::from_iter(
                    knots
                        .iter()
                        .enumerate()
                        .map(|(class, knots)| between(knots, log_odds(shares, class))),
                );
                shares.copy_from_slice(&mapped);
                normalise(shares);
            }
        });
    }
}

fn between(knots: &[(f64, f64)], x: f64) -> f64 {
    let after = knots.partition_point(|knot| knot.0 <= x);
    match (knots[..after].last(), knots.get(after)) {
        (Some(low), Some(high)) => low.1 + (high.1 - low.1) * (x - low.0) / (high.0 - low.0),
        (low, high) => low.or(high).map_or(1.0, |knot| knot.1),
    }
}
