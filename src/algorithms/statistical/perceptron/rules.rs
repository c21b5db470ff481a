//! Four ways to correct the weights of a linear machine (Duda, Hart and Stork, chapter 5).

use ndarray::{Array2, ArrayView2};
use rand::seq::SliceRandom;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::learn::{FitCtx, Weights};
use crate::math::distance::dot;
use crate::math::random::Random;
use crate::math::separation::{Classed, Whitened, rival};
use crate::math::simd::vectorised;
use crate::math::{flat, prefetch, row};

/// So many rows are fetched from memory at once.
const RUN: usize = 16;
const ROWS_BETWEEN_CHECKS: usize = 4096;

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Rule {
    #[default]
    FixedIncrement,
    Relaxation,
    WidrowHoff,
    HoKashyap,
}

#[derive(Clone, Copy)]
pub struct Setup {
    pub rule: Rule,
    pub rate: f64,
    pub margin: f64,
    pub shuffle: bool,
}

pub trait Trainer {
    /// Goes through the rows once, and returns the number of corrections.
    fn epoch(&mut self, ctx: &FitCtx) -> Result<usize>;

    /// Weights that are worth judging, as [`Classed`] takes them.
    fn candidates(&self) -> Vec<Array2<f64>>;
}

impl Setup {
    pub fn trainer<'a>(
        self,
        rows: Classed<'a>,
        weights: &'a Weights,
        ctx: &FitCtx,
    ) -> Result<Box<dyn Trainer + 'a>> {
        if self.rule == Rule::HoKashyap {
            let whitened = Whitened::of(rows.points, || ctx.keep_going())?;
            let weights = Classed { points: &whitened.points, ..rows }.zeros();
            return Ok(Box::new(HoKashyap {
                rows,
                whitened,
                weights,
                rate: 1.0,
                later_rate: self.rate,
            }));
        }
        let size = rows.classes * (rows.points.ncols() + 1);
        Ok(Box::new(RowByRow {
            setup: self,
            rows,
            row_weights: weights,
            typical_square: 1.0
                + dot(flat(rows.points), flat(rows.points)) / rows.codes.len() as f64,
            order: (0..rows.codes.len() as u32).collect(),
            random: ctx.random(),
            weights: vec![0.0; size],
            lags: vec![0.0; size],
            visits: 0.0,
        }))
    }
}

struct RowByRow<'a> {
    setup: Setup,
    rows: Classed<'a>,
    row_weights: &'a Weights,
    /// The mean squared length of a row, with the 1 for its bias.
    typical_square: f64,
    order: Vec<u32>,
    random: Random,
    /// One class after another, each with its bias last.
    weights: Vec<f64>,
    /// The sum of all changes, each times the visit at which it came. It gives the mean weights with no work on other visits.
    lags: Vec<f64>,
    visits: f64,
}

impl RowByRow<'_> {
    #[inline(always)]
    fn correct(&mut self, class: usize, point: &[f64], step: f64) {
        let own = class * (point.len() + 1)..(class + 1) * (point.len() + 1);
        for (weights, step) in
            [(&mut self.weights[own.clone()], step), (&mut self.lags[own], step * self.visits)]
        {
            weights.iter_mut().zip(point).for_each(|(weight, x)| *weight += step * x);
            weights[point.len()] += step;
        }
    }

    /// Returns whether it corrected.
    #[inline(always)]
    fn visit(&mut self, at: usize, scores: &mut [f64]) -> bool {
        let Setup { rule, rate, margin, .. } = self.setup;
        let (point, own, weight) =
            (row(self.rows.points, at), self.rows.codes[at] as usize, self.row_weights.of(at));
        for (score, weights) in scores.iter_mut().zip(self.weights.chunks_exact(point.len() + 1)) {
            *score = dot(&weights[..point.len()], point) + weights[point.len()];
        }
        self.visits += 1.0;
        if rule == Rule::WidrowHoff {
            // A step that falls settles on least squares, and none may overshoot its own row.
            let fading = (1.0 + self.visits / self.order.len() as f64).sqrt();
            let gain =
                (weight * rate / fading / self.typical_square).min(1.0 / (1.0 + dot(point, point)));
            for (class, score) in scores.iter().enumerate() {
                self.correct(class, point, gain * (margin * f64::from(class == own) - score));
            }
            return true;
        }
        let (other, theirs) = rival(scores, own);
        let lack = margin - (scores[own] - theirs);
        if lack < 0.0 {
            return false;
        }
        let step = match rule {
            Rule::Relaxation => (weight * rate).min(2.0) * lack / (2.0 + 2.0 * dot(point, point)),
            _ => weight * rate,
        };
        self.correct(own, point, step);
        self.correct(other, point, -step);
        true
    }
}

impl Trainer for RowByRow<'_> {
    fn epoch(&mut self, ctx: &FitCtx) -> Result<usize> {
        if self.setup.shuffle {
            self.order.shuffle(&mut self.random);
        }
        let (order, points, mut scores, mut corrections) =
            (self.order.clone(), self.rows.points, vec![0.0; self.rows.classes], 0);
        for some in order.chunks(ROWS_BETWEEN_CHECKS) {
            ctx.keep_going()?;
            vectorised(
                #[inline(always)]
                || {
                    for run in some.chunks(RUN) {
                        prefetch(run.iter().map(|&at| row(points, at as usize)));
                        prefetch(run.iter().map(|&at| &self.rows.codes[at as usize..][..1]));
                        for &at in run {
                            corrections += usize::from(self.visit(at as usize, &mut scores));
                        }
                    }
                },
            );
        }
        Ok(corrections)
    }

    /// The last weights, and their mean over all visits (Freund and Schapire, 1999).
    fn candidates(&self) -> Vec<Array2<f64>> {
        let shape = (self.rows.classes, self.rows.points.ncols() + 1);
        let [last, lags] = [&self.weights, &self.lags]
            .map(|values| ArrayView2::from_shape(shape, values).expect("a vector for each class"));
        [last.to_owned(), &last - &lags / (self.visits + 1.0)]
            .map(|weights| weights.t().as_standard_layout().into_owned())
            .into()
    }
}

/// Least squares toward margins that may only grow.
struct HoKashyap<'a> {
    rows: Classed<'a>,
    whitened: Whitened,
    /// For the whitened points.
    weights: Array2<f64>,
    /// The first step is a whole one, to the plain least-squares solution.
    rate: f64,
    later_rate: f64,
}

impl Trainer for HoKashyap<'_> {
    fn epoch(&mut self, _ctx: &FitCtx) -> Result<usize> {
        let shortfall =
            Classed { points: &self.whitened.points, ..self.rows }.shortfall(self.weights.view());
        self.weights
            .scaled_add(-std::mem::replace(&mut self.rate, self.later_rate), &shortfall.slopes);
        Ok(shortfall.short)
    }

    fn candidates(&self) -> Vec<Array2<f64>> {
        vec![self.whitened.restore(self.weights.view())]
    }
}
