//! An expansion in cosines, whose coefficients are their means over the rows (Čencov, 1962).
//! What falls below zero is cut off, and the rest is brought back to an integral of 1.

use std::f64::consts::{PI, SQRT_2};

use ndarray::{Array2, ArrayView2, Axis as Dimension, s};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::sample::{Axis, Interval, Sample};
use crate::error::Result;
use crate::learn::FitCtx;
use crate::math::linalg::product;
use crate::math::{flat, flat_mut, pick};

const BAND: usize = 512;
/// For one, two and three columns together: the most terms along each that are tried, and that may be asked for.
const USUAL_TERMS: [usize; 3] = [64, 24, 12];
pub const MOST_TERMS: [usize; 3] = [1000, 100, 24];

#[derive(Serialize, Deserialize)]
pub struct Series {
    /// The first of its columns, which are adjacent.
    first: usize,
    ranges: Vec<Interval>,
    /// A row for each term of the first column, and a column for each product of terms of the others.
    #[serde(with = "crate::codec::matrix")]
    coefficients: Array2<f64>,
    /// Of the part above zero.
    integral: f64,
}

/// A row for each of `shares`, which lie between 0 and 1: 1, √2·cos(πu), √2·cos(2πu) and so on.
fn cosines(shares: impl ExactSizeIterator<Item = f64>, terms: usize) -> Array2<f64> {
    let mut all = Array2::ones((shares.len(), terms));
    for (values, share) in flat_mut(&mut all).chunks_mut(terms).zip(shares) {
        let first = (PI * share).cos();
        let (mut before, mut last) = (first, 1.0);
        for value in &mut values[1..] {
            (before, last) = (last, 2.0 * first * last - before);
            *value = SQRT_2 * last;
        }
    }
    all
}

/// The cosines of the first column, and the products of those of the others.
fn bases(points: ArrayView2<f64>, ranges: &[Interval], terms: usize) -> (Array2<f64>, Array2<f64>) {
    let own =
        |at: usize| cosines(points.column(at).into_iter().map(|&x| ranges[at].share(x)), terms);
    let times = |all: Array2<f64>, next: Array2<f64>| {
        Array2::from_shape_fn((all.nrows(), all.ncols() * terms), |(row, at)| {
            all[(row, at / terms)] * next[(row, at % terms)]
        })
    };
    (
        own(0),
        (1..ranges.len())
            .map(own)
            .reduce(times)
            .unwrap_or_else(|| Array2::ones((points.nrows(), 1))),
    )
}

impl Series {
    /// Of so many `columns` from `first` on. There can be three at most.
    pub fn fit(
        sample: &Sample,
        (first, columns): (usize, usize),
        terms: Option<usize>,
        ctx: &FitCtx,
    ) -> Result<Self> {
        let (ranges, tried) = (
            sample.closed_ranges()[first..first + columns].to_vec(),
            terms.unwrap_or_else(|| {
                USUAL_TERMS[columns - 1].min(sample.resolution(first..first + columns))
            }),
        );
        let (points, rows) =
            (sample.points.slice(s![.., first..first + columns]), sample.points.nrows());
        let share = rows.div_ceil(16).next_multiple_of(BAND);
        let zeros = || Array2::zeros((tried, tried.pow(columns as u32 - 1)));
        let sums = (0..rows.div_ceil(share)).into_par_iter().map(|index| {
            (index * share..rows.min((index + 1) * share)).step_by(BAND).try_fold(
                zeros(),
                |sum, start| {
                    let (own, mut others) =
                        bases(points.slice(s![start..rows.min(start + BAND), ..]), &ranges, tried);
                    (start..)
                        .zip(others.outer_iter_mut())
                        .for_each(|(at, mut row)| row *= sample.weights.of(at));
                    ctx.keep_going().map(|()| sum + product(own.t(), others.view()))
                },
            )
        });
        let all =
            sums.collect::<Result<Vec<_>>>()?.into_iter().fold(zeros(), |all, part| all + part)
                / rows as f64;

        // A term helps if its square is over twice its variance, which is about 1/n (Kronmal and Tarter, 1968).
        let highest = |at: usize| {
            (0..columns as u32)
                .map(|column| at / tried.pow(column) % tried)
                .max()
                .unwrap_or_default()
        };
        let (mut gains, cost) = (vec![0.0; tried], 2.0 / sample.weights.effective(rows));
        all.iter()
            .enumerate()
            .for_each(|(at, coefficient)| gains[highest(at)] += coefficient * coefficient - cost);
        (1..tried).for_each(|at| gains[at] += gains[at - 1]);
        let with_terms = |terms: usize| {
            let kept = Vec::from_iter(
                all.iter().enumerate().filter(|term| highest(term.0) < terms).map(|term| *term.1),
            );
            let coefficients = Array2::from_shape_vec((terms, kept.len() / terms), kept)
                .expect("each column has as many terms");
            Self {
                first,
                integral: positive_integral(&coefficients, columns),
                ranges: ranges.clone(),
                coefficients,
            }
        };
        let mut series = with_terms(terms.unwrap_or(crate::math::argmax(&gains) + 1));
        // Many equal values ask for ever more terms, whose ripples then dip below zero at other rows.
        let some =
            pick(&sample.points, &crate::math::random::sample(&mut ctx.random(), rows, BAND));
        while terms.is_none()
            && series.terms() > 1
            && series.rows_at_zero(&some) > some.nrows() / 50
        {
            series = with_terms(2 * series.terms() / 3);
        }
        Ok(series)
    }

    fn rows_at_zero(&self, points: &Array2<f64>) -> usize {
        let mut logs = vec![0.0; points.nrows()];
        self.add_log_densities(points, &mut logs);
        logs.iter().filter(|log| log.is_infinite()).count()
    }

    pub fn terms(&self) -> usize {
        self.coefficients.nrows()
    }

    pub fn size(&self) -> usize {
        self.coefficients.len()
    }

    pub fn add_log_densities(&self, points: &Array2<f64>, logs: &mut [f64]) {
        let own = points.slice(s![.., self.first..self.first + self.ranges.len()]);
        let (first, others) = bases(own, &self.ranges, self.terms());
        let values =
            (product(first.view(), self.coefficients.view()) * others).sum_axis(Dimension(1));
        let volume =
            self.integral * self.ranges.iter().map(|range| range.length()).product::<f64>();
        for ((log, value), point) in logs.iter_mut().zip(values).zip(own.outer_iter()) {
            let is_inside = self.ranges.iter().zip(point).all(|(range, &x)| range.holds(x));
            *log += if is_inside { (value.max(0.0) / volume).ln() } else { f64::NEG_INFINITY };
        }
    }

    pub fn describe(&self, axes: &[Axis]) -> Value {
        let ranges = axes[self.first..]
            .iter()
            .zip(&self.ranges)
            .map(|(axis, &range)| (axis.name, json!(axis.ends(range))));
        json!({"ranges": Value::from_iter(ranges), "terms": self.terms(), "coefficients": flat(&self.coefficients), "integral": self.integral})
    }
}

/// By the midpoint rule, on a grid that is reached one column at a time.
fn positive_integral(coefficients: &Array2<f64>, columns: usize) -> f64 {
    let terms = coefficients.nrows();
    let steps = [(128 * terms).min(16_384), 12 * terms, 6 * terms][columns - 1];
    let basis = cosines((0..steps).map(|step| (step as f64 + 0.5) / steps as f64), terms);
    let values = (0..columns).fold(coefficients.clone(), |values, _| {
        let by_term = values
            .view()
            .into_shape_with_order((terms, values.len() / terms))
            .expect("the values are in row order");
        product(by_term.t(), basis.t())
    });
    values.fold(0.0, |sum, value| sum + value.max(0.0)) / values.len() as f64
}
