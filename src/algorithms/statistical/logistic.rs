//! Multinomial logistic regression by L-BFGS, with the penalty chosen by cross-validation.

use std::ops::ControlFlow;

use ndarray::{Array1, Array2, ArrayView2, Axis, s};
use rayon::prelude::*;

use crate::error::Result;
use crate::learn::{FitCtx, Weights};
use crate::math::lbfgs::{Minimum, minimise};
use crate::math::linalg::product;
use crate::math::pick;
use crate::math::random::sample;
use crate::math::{flat_mut, softmax};

const FOLDS: usize = 5;
const CHOICE_ROWS: usize = 5000;
/// From strong to weak, so that each fit starts from the last.
const CANDIDATES: [f64; 11] = [1000.0, 300.0, 100.0, 30.0, 10.0, 3.0, 1.0, 0.3, 0.1, 0.03, 0.01];
const BAND: usize = 512;

/// The weights and intercepts for centred `x`.
pub fn fit(
    mut x: Array2<f64>,
    (codes, classes, weights): (Vec<u32>, usize, Weights),
    l2: Option<f64>,
    max_iterations: usize,
    ctx: &FitCtx,
) -> Result<(Array2<f64>, Array1<f64>)> {
    // Descent is quick only among inputs of like size. The penalty stays that of the given units.
    let squares = x.fold_axis(Axis(0), 0.0, |sum, value| sum + value * value) / x.nrows() as f64;
    let shrinks = squares.mapv(|square| if square > 0.0 { 1.0 / square.sqrt() } else { 0.0 });
    x *= &shrinks;
    let problem = Problem { x, codes, classes, weights, penalties: shrinks.pow2() };
    let (l2, ctx) = match l2 {
        Some(l2) => (l2, *ctx),
        None => (problem.best_penalty(&ctx.part(0.0..0.6).trial())?, ctx.part(0.6..1.0)),
    };
    ctx.resolve("l2", l2);
    let minimum = problem.solve(l2, &problem.zeros(), (max_iterations, 1e-5), &ctx)?;
    if !minimum.converged {
        ctx.warn(
            "not_converged",
            "The fit was still improving at `max_iterations`. Raise it, or raise `l2`.",
        );
    }
    let (weights, intercepts) = problem.split(&minimum.point);
    Ok((&weights * &shrinks.insert_axis(Axis(1)), intercepts.row(0).to_owned()))
}

struct Problem {
    x: Array2<f64>,
    codes: Vec<u32>,
    classes: usize,
    weights: Weights,
    /// What a unit of `l2` costs the weights of each input.
    penalties: Array1<f64>,
}

impl Problem {
    /// A point holds a row of weights for each input, and then the intercepts.
    fn zeros(&self) -> Array1<f64> {
        Array1::zeros((self.x.ncols() + 1) * self.classes)
    }

    fn split<'a>(&self, point: &'a Array1<f64>) -> (ArrayView2<'a, f64>, ArrayView2<'a, f64>) {
        let matrix = point.view().into_shape_with_order((self.x.ncols() + 1, self.classes));
        matrix.expect("a point has this shape").split_at(Axis(0), self.x.ncols())
    }

    fn select(&self, rows: &[usize]) -> Self {
        let codes = rows.iter().map(|&row| self.codes[row]).collect();
        Self {
            x: pick(&self.x, rows),
            codes,
            classes: self.classes,
            weights: self.weights.select(&Vec::from_iter(rows.iter().map(|&row| row as u32))),
            penalties: self.penalties.clone(),
        }
    }

    /// The cross-entropy summed over all rows, and its gradient.
    fn loss(&self, point: &Array1<f64>) -> (f64, Array1<f64>) {
        let (weights, intercepts) = self.split(point);
        let band = BAND.max(self.codes.len() / 64);
        let bands =
            self.x.axis_chunks_iter(Axis(0), band).into_par_iter().zip(self.codes.par_chunks(band));
        let parts = bands.enumerate().map(|(index, (x, codes))| {
            let (mut misses, mut loss) = (product(x, weights) + intercepts, 0.0);
            let rows = flat_mut(&mut misses).chunks_mut(self.classes).zip(codes);
            for (at, (scores, &code)) in (index * band..).zip(rows) {
                let weight = self.weights.of(at);
                loss -= weight * (scores[code as usize] - softmax(scores));
                scores[code as usize] -= 1.0;
                scores.iter_mut().for_each(|miss| *miss *= weight);
            }
            let slopes = product(x.t(), misses.view());
            (loss, slopes.into_iter().chain(misses.sum_axis(Axis(0))).collect::<Array1<f64>>())
        });
        let parts: Vec<_> = parts.collect();
        parts.into_iter().fold((0.0, self.zeros()), |sum, part| (sum.0 + part.0, sum.1 + part.1))
    }

    fn solve(
        &self,
        l2: f64,
        start: &Array1<f64>,
        limits: (usize, f64),
        ctx: &FitCtx,
    ) -> Result<Minimum> {
        let rows = self.codes.len() as f64 * self.weights.mean();
        let mut costs = self.zeros();
        let by_weight = self
            .penalties
            .iter()
            .flat_map(|penalty| std::iter::repeat_n(l2 * penalty / rows, self.classes));
        costs.slice_mut(s![..-(self.classes as isize)]).assign(&by_weight.collect::<Array1<f64>>());
        // Heavily penalised weights are measured in smaller steps, so that all curve alike.
        let steps = costs.mapv(|cost| (1.0 + 10.0 * cost).sqrt().recip());
        let objective = |scaled: &Array1<f64>| {
            let point = scaled * &steps;
            let ((loss, gradient), pull) = (self.loss(&point), &costs * &point);
            Ok((loss / rows + pull.dot(&point) / 2.0, (gradient / rows + pull) * &steps))
        };
        let record = |iteration, loss, _: &_| {
            ctx.record(iteration, limits.0, &[("loss", loss)]).map(ControlFlow::Continue)
        };
        let minimum = minimise(start / &steps, limits, objective, record)?;
        Ok(Minimum { point: minimum.point * &steps, ..minimum })
    }

    /// Weakens the penalty for as long as that helps on rows that were held out.
    fn best_penalty(&self, ctx: &FitCtx) -> Result<f64> {
        let mut rows = sample(&mut ctx.random(), self.codes.len(), CHOICE_ROWS);
        rand::seq::SliceRandom::shuffle(&mut rows[..], &mut ctx.random());
        rows.sort_by_key(|&row| self.codes[row]);
        // A class of one row cannot be both learned and tested, so it is never held out.
        let is_testable = |at: usize| {
            [at.wrapping_sub(1), at + 1]
                .iter()
                .any(|&x| rows.get(x).is_some_and(|&x| self.codes[x] == self.codes[rows[at]]))
        };
        let fold = |fold| {
            let (held, kept): (Vec<_>, Vec<_>) =
                (0..rows.len()).partition(|&at| at % FOLDS == fold && is_testable(at));
            let [held, kept] = [held, kept]
                .map(|side| self.select(&side.iter().map(|&at| rows[at]).collect::<Vec<_>>()));
            (kept, held, self.zeros())
        };
        let mut folds: Vec<_> = (0..FOLDS).map(fold).collect();
        // Candidates are meant for inputs of unit size; the typical input says what size these are.
        let mut sizes: Vec<f64> =
            self.penalties.iter().filter(|&&x| x > 0.0).map(|x| x.recip()).collect();
        let unit = crate::math::moments::median(&mut sizes)
            .map_or(1.0, |size| 10_f64.powi((size.log10() / 3.0) as i32 * 3))
            * 10_f64.powi(self.weights.mean().log10() as i32);

        let mut best = (f64::INFINITY, 0);
        for (index, l2) in CANDIDATES.into_iter().enumerate() {
            let ctx = ctx.nth(index, CANDIDATES.len());
            let losses = folds.par_iter_mut().map(|(kept, held, point)| {
                *point = kept.solve(l2 * unit, point, (100, 3e-4), &ctx)?.point;
                Ok(held.loss(point).0)
            });
            let loss: f64 = losses.collect::<Result<Vec<_>>>()?.iter().sum();
            if loss <= best.0 {
                best = (loss, index);
            } else if index > best.1 + 1 {
                break;
            }
        }
        Ok(CANDIDATES[best.1] * unit)
    }
}
