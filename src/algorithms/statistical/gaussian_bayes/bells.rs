//! A Gaussian or a Student density for each class.
//!
//! Inputs are measured in their deviation within classes, and covariances are kept along their own axes.
//! Shrinking toward the identity then only moves the variances, so any amount can be tried at little cost.

use ndarray::{Array1, Array2, Axis, aview1};
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::super::class_moments::{ClassMoments, Covariance, diagonal};
use crate::error::{Code, Error, Result};
use crate::learn::FitCtx;
use crate::math::linalg::{eigen, product};
use crate::math::simd::vectorised;
use crate::math::{flat, row};

/// No variance is less than this share of a larger one, so singular covariances have an inverse.
const FLOOR: f64 = 1e-9;

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Estimate {
    #[default]
    MaximumLikelihood,
    Bayesian,
}

#[derive(Serialize, Deserialize)]
pub struct Bells {
    pub sizes: Vec<f64>,
    /// The inputs that vary, each with one over its deviation within classes.
    pub units: Vec<(usize, f64)>,
    /// One for each class, or one for all.
    spreads: Vec<Spread>,
    /// The mean of each class, along the axes of its spread.
    #[serde(with = "crate::codec::matrix")]
    centers: Array2<f64>,
}

#[derive(Serialize, Deserialize)]
struct Spread {
    /// Empty where they are the inputs themselves.
    #[serde(with = "crate::codec::matrix")]
    axes: Array2<f64>,
    variances: Vec<f64>,
    rows: f64,
    /// The rows, less one for each mean that was taken from them.
    freedom: f64,
}

/// One class's density, once the shrinkage is known.
#[derive(Serialize, Deserialize)]
pub struct Bell {
    /// One over the variance along each axis.
    precisions: Vec<f64>,
    /// Student's degrees of freedom, unless it is Gaussian.
    freedom: Option<f64>,
    /// With the prior, and up to a constant.
    log_peak: f64,
}

impl Spread {
    fn along(&self, scaled: &Array2<f64>) -> Array2<f64> {
        if self.axes.is_empty() { scaled.clone() } else { product(scaled.view(), self.axes.view()) }
    }
}

impl Bells {
    /// `pooling` is the share of the pooled covariance in each class's own.
    pub fn new(
        moments: &ClassMoments,
        (form, pooling): (Covariance, f64),
        ctx: &FitCtx,
    ) -> Result<Self> {
        let (within, all) = (diagonal(&moments.pooled) / moments.size(), moments.variances());
        let unit = |at: usize| (at, within[at].max(FLOOR * all[at]).sqrt().recip());
        let mut units = Vec::from_iter((0..all.len()).filter(|&at| all[at] > 1e-20).map(unit));
        units.extend(units.is_empty().then_some((0, 0.0)));

        let spread = |own: &Array2<f64>, rows: f64, freedom: f64| {
            ctx.keep_going()?;
            // One row shows no spread, so it borrows that of the others.
            let (pooling, all) = (if rows > 1.0 { pooling } else { 1.0 }, moments.size());
            let blend = own * ((1.0 - pooling) / rows.max(1.0)) + &moments.pooled * (pooling / all);
            let entry =
                |(a, b): (usize, usize)| blend[(units[a].0, units[b].0)] * units[a].1 * units[b].1;
            let (variances, axes) = if form == Covariance::Diagonal {
                let variances = diagonal(&blend);
                (
                    units.iter().map(|&(at, unit)| variances[at] * unit * unit).collect(),
                    Array2::zeros((0, 0)),
                )
            } else {
                eigen(&Array2::from_shape_fn((units.len(), units.len()), entry)).ok_or_else(
                    || {
                        Error::new(
                            Code::FitFailed,
                            "A covariance cannot be inverted. Use the `covariance` `diagonal`.",
                        )
                    },
                )?
            };
            Ok(Spread { axes, variances, rows, freedom })
        };
        let spreads = match form {
            Covariance::Shared => vec![spread(&moments.pooled, moments.size(), moments.freedom())?],
            _ => {
                let classes = moments
                    .scatters
                    .par_iter()
                    .zip(&moments.sizes)
                    .with_min_len(crate::math::grain(units.len().pow(3)));
                classes
                    .map(|(own, &rows)| spread(own, rows, (rows - 1.0).max(0.0)))
                    .collect::<Result<_>>()?
            }
        };
        let mut bells =
            Self { sizes: moments.sizes.clone(), units, spreads, centers: Array2::zeros((0, 0)) };
        let mut centers = bells.scaled(&moments.means);
        for (class, mut center) in centers.axis_chunks_iter_mut(Axis(0), 1).enumerate() {
            let along = bells.spread(class).along(&center.to_owned());
            center.assign(&along);
        }
        bells.centers = centers;
        Ok(bells)
    }

    fn spread(&self, class: usize) -> &Spread {
        &self.spreads[class % self.spreads.len()]
    }

    fn scaled(&self, points: &Array2<f64>) -> Array2<f64> {
        let mut values = Vec::with_capacity(points.nrows() * self.units.len());
        for point in flat(points).chunks(points.ncols()) {
            values.extend(self.units.iter().map(|&(at, unit)| point[at] * unit));
        }
        Array2::from_shape_vec((points.nrows(), self.units.len()), values)
            .expect("the rows are whole")
    }

    /// The Bayesian estimate has a flat prior for the mean, and for the covariance the
    /// weakest inverse Wishart whose mean is the identity. It predicts with a Student density.
    pub fn shrunk(&self, shrinkage: f64, estimate: Estimate, priors: &[f64]) -> Vec<Bell> {
        let bell = |(class, prior): (usize, &f64)| {
            let Spread { axes, variances, rows, freedom } = self.spread(class);
            let freedom = (estimate == Estimate::Bayesian).then_some(freedom + 3.0);
            let precision = |variance: &f64| {
                let variance = ((1.0 - shrinkage) * variance + shrinkage).max(FLOOR);
                let widened = |freedom| {
                    (rows * variance + 1.0) / freedom * (1.0 + 1.0 / self.sizes[class].max(1.0))
                };
                freedom.map_or(variance, widened).recip()
            };
            let (precisions, count) =
                (Vec::from_iter(variances.iter().map(precision)), variances.len() as f64);
            let joint = if axes.is_empty() { 1.0 } else { count };
            let student = |freedom: f64| {
                let half = freedom.min(1e9) / 2.0;
                count / joint * (libm::lgamma(half + joint / 2.0) - libm::lgamma(half))
                    - count / 2.0 * half.ln()
            };
            let log_peak = prior.ln()
                + precisions.iter().map(|x| x.ln()).sum::<f64>() / 2.0
                + freedom.map_or(0.0, student);
            Bell { precisions, freedom, log_peak }
        };
        priors.iter().enumerate().map(bell).collect()
    }

    /// For each of `choices`, which has a bell for each class: the logarithms of the joint densities at `points`.
    pub fn log_densities(&self, points: &Array2<f64>, choices: &[&[Bell]]) -> Vec<Array2<f64>> {
        let scaled = self.scaled(points);
        let mut all = vec![Array2::zeros((points.nrows(), self.sizes.len())); choices.len()];
        let mut along = Array2::zeros((0, 0));
        for class in 0..self.sizes.len() {
            if let Some(spread) = self.spreads.get(class) {
                along = spread.along(&scaled);
            }
            let (center, is_joint) =
                (row(&self.centers, class), !self.spread(class).axes.is_empty());
            for (logs, bells) in all.iter_mut().zip(choices) {
                vectorised(
                    #[inline(always)]
                    || {
                        for (log, point) in
                            logs.column_mut(class).iter_mut().zip(flat(&along).chunks(center.len()))
                        {
                            *log = bells[class].log_density(point, center, is_joint);
                        }
                    },
                );
            }
        }
        all
    }

    /// The mean and the covariance of a class among the inputs that vary, in the encoder's units. A diagonal covariance is one row.
    pub fn moments(&self, class: usize, bell: &Bell) -> (Array1<f64>, Array2<f64>) {
        let (axes, center) = (&self.spread(class).axes, aview1(row(&self.centers, class)));
        let deviations = Array1::from_iter(
            self.units.iter().map(|&(_, unit)| if unit > 0.0 { unit.recip() } else { 0.0 }),
        );
        let variances = aview1(&bell.precisions).recip()
            * bell.freedom.map_or(1.0, |freedom| freedom / (freedom - 2.0));
        if axes.is_empty() {
            return (&center * &deviations, (variances * deviations.pow2()).insert_axis(Axis(0)));
        }
        let axes = axes * &deviations.insert_axis(Axis(1));
        (axes.dot(&center), product((&axes * &variances).view(), axes.t()))
    }

    pub fn size(&self) -> usize {
        self.spreads.iter().map(|spread| spread.axes.len()).sum::<usize>() + 3 * self.centers.len()
    }
}

impl Bell {
    #[inline(always)]
    fn log_density(&self, point: &[f64], center: &[f64], is_joint: bool) -> f64 {
        let square =
            || crate::math::distance::weighted_squared(point, center, &self.precisions).min(1e300);
        self.log_peak
            - match self.freedom {
                None => square() / 2.0,
                Some(freedom) if is_joint => {
                    (freedom + point.len() as f64) / 2.0 * (square() / freedom).ln_1p()
                }
                Some(freedom) => {
                    let squares = point
                        .iter()
                        .zip(center)
                        .zip(&self.precisions)
                        .map(|((x, mean), precision)| (x - mean).powi(2) * precision);
                    (freedom + 1.0) / 2.0
                        * squares.map(|square| (square.min(1e300) / freedom).ln_1p()).sum::<f64>()
                }
            }
    }
}
