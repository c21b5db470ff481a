//! Exact interpolation: a unit on every distinct row (Powell, 1987; Micchelli, 1986).

use ndarray::{Array1, Array2, Axis};

use super::super::super::prototypes::Pooled;
use super::layers::{Examples, Hidden, Network};
use crate::algorithms::widths::{Candidate, Lengths, try_spreads};
use crate::error::{Code, Error, Result};
use crate::learn::FitCtx;
use crate::math::linalg::Cholesky;
use crate::math::radial::Basis;

/// A miss of up to so many deviations of the target counts as none.
const EXACT: f64 = 1e-10;
const TRIAL_ROWS: usize = 1000;
const MOST_NARROWINGS: usize = 12;

pub struct Interpolation {
    pub basis: Basis,
    pub l2: f64,
}

impl Interpolation {
    /// Also gives the spreads that were tried, if `spread` was left out.
    pub fn fit(
        &self,
        examples: &Examples,
        spread: Option<f64>,
        ctx: &FitCtx,
    ) -> Result<(Network, Vec<Candidate>)> {
        let distinct = distinct(examples);
        if distinct.rows() < examples.rows() {
            let message = "Some rows have the same features, so the network passes through the mean of their targets.";
            ctx.warn("duplicate_rows", message);
        }
        let (mut candidates, mut width) = (Vec::new(), spread.unwrap_or(1.0));
        if spread.is_none() {
            let [kept, held] = distinct.split(TRIAL_ROWS, ctx);
            let (sparse, dense) = (
                Lengths::of(&kept.points, ctx)?.spacing,
                Lengths::of(&distinct.points, ctx)?.spacing,
            );
            // The sample's rows lie farther apart, so it is tried with wider units.
            candidates =
                try_spreads((dense, 16.0 * dense), 1, &ctx.part(0.0..0.2).trial(), |spread| {
                    let (network, miss) =
                        self.solve(&kept, spread * sparse / dense, &ctx.part(0.0..0.0))?;
                    let error = network.misses(&held, ctx)?.sum() / held.rows().max(1) as f64;
                    Ok(if miss < EXACT { error } else { f64::INFINITY })
                })?;
            let best =
                Some(&candidates[0]).filter(|best| best.error.is_finite() && held.rows() > 0);
            width = best.map_or(dense, |best| best.spread);
        }
        let mut solved = self.solve(&distinct, width, &ctx.part(0.2..1.0))?;
        for _ in 0..MOST_NARROWINGS {
            if spread.is_some() || solved.1 < EXACT {
                break;
            }
            width /= 2.0;
            solved = self.solve(&distinct, width, ctx)?;
        }
        if solved.1 > 100.0 * EXACT {
            let message = format!(
                "At this `spread` the units are too alike to interpolate exactly: a target is missed by {:.0e} of its deviation. Lower `spread`.",
                solved.1
            );
            ctx.warn("not_exact", message);
        }
        Ok((solved.0, candidates))
    }

    /// The scores of some rows from a network that has not seen them, and what is wanted of them.
    pub fn held_out_scores(
        &self,
        examples: &Examples,
        spread: f64,
        ctx: &FitCtx,
    ) -> Result<[Array2<f64>; 2]> {
        let [kept, held] = examples.split(2 * TRIAL_ROWS, ctx);
        let network = self.solve(&distinct(&kept), spread, &ctx.part(1.0..1.0))?.0;
        Ok([network.scores(&held.points, ctx)?, held.wanted])
    }

    /// The network, and by how much it misses its equations at most.
    fn solve(&self, examples: &Examples, spread: f64, ctx: &FitCtx) -> Result<(Network, f64)> {
        let hidden = Hidden::new(self.basis, examples.points.clone(), spread);
        let sign = if self.basis == Basis::Multiquadric { -1.0 } else { 1.0 };
        let factors = self.factor(&hidden, sign, ctx)?;
        let centred = |matrix: &Array2<f64>| {
            let means = matrix.sum_axis(Axis(0)) / matrix.nrows() as f64;
            (matrix - &means, means)
        };
        let mut best: Option<(Network, f64)> = None;
        let (mut weights, mut misses) =
            (Array2::zeros(examples.wanted.dim()), centred(&examples.wanted).0);
        // Solving again for what was missed wins back digits that rounding took.
        for _ in 0..4 {
            weights += &(factors.solve(misses) * sign);
            let unbiased =
                Network::new(hidden.clone(), weights.clone(), &Array1::zeros(weights.ncols()));
            let biases;
            (misses, biases) = centred(
                &(&examples.wanted
                    - unbiased.scores(&examples.points, ctx)?
                    - &weights * (sign * self.l2)),
            );
            let worst = misses.fold(0.0, |worst: f64, miss| worst.max(miss.abs()));
            if best.as_ref().is_none_or(|best| worst < best.1) {
                best = Some((Network::new(unbiased.hidden, unbiased.weights, &biases), worst));
            }
            if worst < EXACT / 1000.0 {
                break;
            }
        }
        Ok(best.expect("the first round is kept"))
    }

    /// With a bias, the weights sum to zero. Centring the matrix both ways says so, and leaves it positive
    /// definite for every basis, up to its `sign`. Where rounding spoils that, the least ridge that mends it is added.
    fn factor(&self, hidden: &Hidden, sign: f64, ctx: &FitCtx) -> Result<Cholesky> {
        let count = hidden.count() as f64;
        for jitter in [0.0, 1e-16, 1e-14, 1e-12, 1e-9, 1e-6] {
            let mut matrix = hidden.answers(&hidden.centers, ctx)?;
            let means = matrix.sum_axis(Axis(0)) / count;
            let grand = means.sum() / count;
            for (mut row, own) in matrix.outer_iter_mut().zip(&means) {
                row.zip_mut_with(&means, |entry, other| {
                    *entry = sign * (*entry - own - other + grand) + grand / count
                });
            }
            matrix.diag_mut().mapv_inplace(|entry| entry + self.l2 + jitter * count * grand);
            if let Some(factors) = Cholesky::new(matrix, |done, all| ctx.advance(done, all))? {
                return Ok(factors);
            }
        }
        Err(Error::new(
            Code::FitFailed,
            "No interpolation exists at this `spread`. Change it, or raise `l2`.",
        ))
    }
}

fn distinct(examples: &Examples) -> Examples {
    let pooled = Pooled::twins(&examples.points, &examples.wanted);
    Examples { wanted: pooled.means(), points: pooled.centers }
}
