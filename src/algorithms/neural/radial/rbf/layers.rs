//! A radial layer, and the linear layer on top of it.

use ndarray::{Array1, Array2, Axis, aview1};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::learn::FitCtx;
use crate::math::pick;
use crate::math::radial::{Basis, Layer, Units};
use crate::math::random::sample;
use crate::math::{flat, flat_mut, grain};

/// Encoded rows, and the scores that are wanted for each.
pub struct Examples {
    pub points: Array2<f64>,
    pub wanted: Array2<f64>,
}

impl Examples {
    pub fn rows(&self) -> usize {
        self.points.nrows()
    }

    pub fn points_in(&self, rows: &std::ops::Range<usize>) -> &[f64] {
        &flat(&self.points)[rows.start * self.points.ncols()..rows.end * self.points.ncols()]
    }

    pub fn select(&self, rows: &[usize]) -> Self {
        Self { points: pick(&self.points, rows), wanted: pick(&self.wanted, rows) }
    }

    pub fn sample(&self, most: usize, ctx: &FitCtx) -> Self {
        self.select(&sample(&mut ctx.random(), self.rows(), most))
    }

    /// Of at most `most` rows: four fifths to fit, and a fifth to check on.
    pub fn split(&self, most: usize, ctx: &FitCtx) -> [Self; 2] {
        let rows = rand::seq::index::sample(&mut ctx.random(), self.rows(), most.min(self.rows()))
            .into_vec();
        let (held, kept) = rows.split_at(rows.len() / 5);
        [self.select(kept), self.select(held)]
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Hidden {
    pub basis: Basis,
    #[serde(with = "crate::codec::matrix")]
    pub centers: Array2<f64>,
    #[serde(with = "crate::codec::array")]
    pub spreads: Vec<f64>,
}

impl Hidden {
    pub fn new(basis: Basis, centers: Array2<f64>, spread: f64) -> Self {
        Self { basis, spreads: vec![spread; centers.nrows()], centers }
    }

    pub fn count(&self) -> usize {
        self.spreads.len()
    }

    pub fn units<T: crate::math::real::Real>(&self) -> Units<T> {
        Units::new(self.basis, &self.centers, &self.spreads)
    }

    /// A row for each of `points`, and a column for each unit.
    pub fn answers(&self, points: &Array2<f64>, ctx: &FitCtx) -> Result<Array2<f64>> {
        const BAND: usize = 64;
        let (units, mut answers) = (self.units(), Array2::zeros((points.nrows(), self.count())));
        let bands = flat_mut(&mut answers).par_chunks_mut(BAND * self.count());
        let bands = bands.zip(flat(points).par_chunks(BAND * points.ncols()));
        bands.with_min_len(grain(BAND * self.centers.len())).try_for_each(|(out, points)| {
            units.answer(points, out, self.count());
            ctx.keep_going()
        })?;
        Ok(answers)
    }
}

#[derive(Serialize, Deserialize)]
pub struct Network {
    pub hidden: Hidden,
    /// A row for each unit, and a column for each score.
    #[serde(with = "crate::codec::matrix")]
    pub weights: Array2<f64>,
    pub biases: Vec<f64>,
    #[serde(skip)]
    layer: std::sync::OnceLock<Layer>,
}

impl Network {
    pub fn new(hidden: Hidden, weights: Array2<f64>, biases: &Array1<f64>) -> Self {
        Self { hidden, weights, biases: biases.to_vec(), layer: std::sync::OnceLock::new() }
    }

    pub fn scores(&self, points: &Array2<f64>, ctx: &FitCtx) -> Result<Array2<f64>> {
        let Hidden { basis, centers, spreads } = &self.hidden;
        let layer =
            self.layer.get_or_init(|| Layer::new(*basis, centers, spreads, self.weights.view()));
        let sums = layer.sums(points, |_| None, || ctx.keep_going())?;
        let score = |(at, output): (usize, usize)| sums[(at, 1 + output)] * (-sums[(at, 0)]).exp2();
        Ok(Array2::from_shape_fn((points.nrows(), self.biases.len()), score) + aview1(&self.biases))
    }

    /// The sum of the squared misses of each score.
    pub fn misses(&self, examples: &Examples, ctx: &FitCtx) -> Result<Array1<f64>> {
        Ok((self.scores(&examples.points, ctx)? - &examples.wanted).pow2().sum_axis(Axis(0)))
    }
}
