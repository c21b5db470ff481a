//! A Gaussian window on every row (Parzen, 1962).

use std::f64::consts::{LN_2, TAU};
use std::sync::OnceLock;

use ndarray::{Array1, Array2};
use serde::{Deserialize, Serialize};

use super::sample::Sample;
use crate::algorithms::widths::{Lengths, try_spreads};
use crate::error::Result;
use crate::learn::FitCtx;
use crate::math::radial::{Basis, Layer};
use crate::math::random::sample;
use crate::math::twins::Twins;
use crate::math::{flat, pick};

const LEFT_OUT_ROWS: usize = 1000;
/// The least likely rows are left out of the choice, since a few outliers would widen every window.
const TRIMMED_SHARE: f64 = 0.005;

#[derive(Serialize, Deserialize)]
pub struct Parzen {
    pub bandwidth: f64,
    #[serde(with = "crate::codec::matrix")]
    pub centers: Array2<f64>,
    /// One column, which sums to 1.
    #[serde(with = "crate::codec::matrix")]
    shares: Array2<f64>,
    #[serde(skip)]
    layer: OnceLock<Layer>,
}

fn spread(bandwidth: f64) -> f64 {
    bandwidth * (2.0 * LN_2).sqrt()
}

impl Parzen {
    pub fn fit(sample: &Sample, bandwidth: Option<f64>, ctx: &FitCtx) -> Result<Self> {
        let twins = Twins::of(&sample.points);
        let mut shares = Array2::zeros((twins.firsts.len(), 1));
        for (at, &owner) in twins.owners.iter().enumerate() {
            shares[(owner, 0)] += sample.weights.of(at) / twins.owners.len() as f64;
        }
        let parzen = Self {
            bandwidth: 1.0,
            centers: twins.distinct(&sample.points),
            shares,
            layer: OnceLock::new(),
        };
        Ok(Self {
            bandwidth: bandwidth.map_or_else(|| parzen.likeliest_bandwidth(ctx), Ok)?,
            ..parzen
        })
    }

    /// The twins of a row that is left out count as far away as the nearest other, or else rounded values would ask for windows of no width.
    fn likeliest_bandwidth(&self, ctx: &FitCtx) -> Result<f64> {
        let members = sample(&mut ctx.random(), self.centers.nrows(), LEFT_OUT_ROWS);
        let (points, Lengths { spacing, radius }) =
            (pick(&self.centers, &members), Lengths::of(&self.centers, ctx)?);
        let one_row = self.shares.fold(1.0, |least: f64, &share| least.min(share));
        let surprise = |bandwidth| {
            let layer = Layer::for_shares(&self.centers, spread(bandwidth), self.shares.view());
            let mut sums = layer.sums(&points, |at| Some(members[at]), || ctx.keep_going())?;
            sums.column_mut(1)
                .iter_mut()
                .zip(&members)
                .for_each(|(sum, &at)| *sum += self.shares[(at, 0)] - one_row);
            let logs = self.logs(&sums, bandwidth);
            let mut rows = Vec::from_iter(
                logs.into_iter().zip(members.iter().map(|&at| self.shares[(at, 0)])),
            );
            rows.sort_by(|a, b| a.0.total_cmp(&b.0));
            let kept = &rows[(TRIMMED_SHARE * rows.len() as f64).round() as usize..];
            Ok(-kept.iter().map(|(log, share)| log * share).sum::<f64>()
                / kept.iter().map(|row| row.1).sum::<f64>())
        };
        let root = (self.centers.ncols() as f64).sqrt();
        Ok(try_spreads((spacing / 2.0 / root, radius / root), 2, ctx, surprise)?[0].spread)
    }

    fn logs(&self, sums: &Array2<f64>, bandwidth: f64) -> Array1<f64> {
        let log_volume = self.centers.ncols() as f64 * (bandwidth.ln() + TAU.ln() / 2.0);
        flat(sums).chunks(2).map(|sums| sums[1].ln() - sums[0] * LN_2 - log_volume).collect()
    }

    pub fn log_densities(&self, points: &Array2<f64>, ctx: &FitCtx) -> Result<Array1<f64>> {
        let spreads = || vec![spread(self.bandwidth); self.centers.nrows()];
        let layer = self.layer.get_or_init(|| {
            Layer::new(Basis::Gaussian, &self.centers, &spreads(), self.shares.view())
        });
        Ok(self.logs(&layer.sums(points, |_| None, || ctx.keep_going())?, self.bandwidth))
    }
}
