//! Training that steps over all rows at once, along the loss's curvature.

use std::ops::Range;

use ndarray::{Array1, Array2, Axis};

use super::network::{Head, Network, Pass};
use super::watch::{Outcome, Watch};
use crate::error::Result;
use crate::math::lbfgs::minimise;
use crate::math::linalg::{Cholesky, gram};
use crate::math::softmax;

/// No step is found once the damping is so many times the curvature.
const MOST_DAMPING: f64 = 1e6;
/// An epoch that lowers the objective by less than this share is a slow one, and so many in a row end the fit.
const SLOW_GAIN: f64 = 1e-5;
const SLOW_EPOCHS: usize = 5;

pub fn lbfgs(start: &Network, mut watch: Watch) -> Result<Outcome> {
    let Watch { schedule, examples, rows, ctx, .. } = watch;
    let (count, costs) = (rows.len() as f64, start.penalised() * schedule.l2);
    let penalty = |weights: &Array1<f64>| weights.pow2().dot(&costs) / 2.0 / count;
    let objective = |weights: &Array1<f64>| {
        let (loss, gradient) = examples.gradient(&start.with_weights(weights), rows, ctx)?;
        Ok((loss / count + penalty(weights), (gradient + &costs * weights) / count))
    };
    let after_step = |_, value: f64, weights: &_| {
        watch.epoch(&start.with_weights(weights), value - penalty(weights))
    };
    let minimum =
        minimise(Network::flat(&start.layers), (schedule.epochs, 1e-7), objective, after_step)?;
    Ok(watch.finish(start.with_weights(&minimum.point)))
}

/// Damped Gauss–Newton steps (Hagan and Menhaj, 1994).
pub fn levenberg_marquardt(start: &Network, mut watch: Watch) -> Result<Outcome> {
    let Watch { schedule, examples, rows, ctx, .. } = watch;
    let (mut network, penalised) = (start.clone(), start.penalised());
    let (l2, mut damping, mut slow_epochs) = (schedule.l2, 1e-2, 0);
    for _ in 0..schedule.epochs {
        let (weights, mut curvature) =
            (Network::flat(&network.layers), curvature(&network, &watch)?);
        let (loss, gradient) = examples.gradient(&network, rows, ctx)?;
        let size = curvature.diag().mean().unwrap_or_default().max(1e-30);
        curvature.diag_mut().scaled_add(l2, &penalised);
        let objective =
            |loss: f64, weights: &Array1<f64>| loss + l2 * weights.pow2().dot(&penalised) / 2.0;
        let (before, slope) = (objective(loss, &weights), gradient + &penalised * &weights * l2);

        let mut step = None;
        while step.is_none() && damping < MOST_DAMPING {
            let mut damped = curvature.clone();
            damped.diag_mut().mapv_inplace(|entry| entry + damping * size);
            step = Cholesky::new(damped, |_, _| ctx.keep_going())?.and_then(|factors| {
                let moved = &weights - &factors.solve(slope.clone().insert_axis(Axis(1))).column(0);
                let moved_network = network.with_weights(&moved);
                let loss = examples.mean_loss(&moved_network, rows);
                let after = objective(loss * rows.len() as f64, &moved);
                (after < before).then_some((moved_network, loss, after))
            });
            damping = if step.is_some() { (damping / 4.0).max(1e-14) } else { damping * 3.0 };
        }
        let Some((moved, loss, after)) = step else { break };
        network = moved;
        slow_epochs = if before - after < SLOW_GAIN * before { slow_epochs + 1 } else { 0 };
        if watch.epoch(&network, loss)?.is_break() || slow_epochs == SLOW_EPOCHS {
            break;
        }
    }
    Ok(watch.finish(network))
}

/// JᵀJ, where J has a row for each output at each example, and a column for each weight.
fn curvature(network: &Network, watch: &Watch) -> Result<Array2<f64>> {
    let (flipped, outputs, width) = (network.flipped(), network.outputs(), network.weight_count());
    gram((watch.rows.len() * outputs, width), |range: Range<usize>, block: &mut [f64]| {
        let members: Vec<u32> = range.clone().map(|at| watch.rows[at / outputs]).collect();
        let mut pass = network.pass(members.len(), true);
        watch.examples.forward(network, &mut pass, &members);
        range.enumerate().for_each(|(row, at)| seed(network, &mut pass, row, at % outputs));
        network.backward(&mut pass, &flipped);
        for (row, mut out) in block.chunks_mut(width).enumerate() {
            let root = watch.examples.weights.of(members[row] as usize).sqrt();
            for (signals, slopes) in pass.signals.iter().zip(&pass.slopes) {
                for &signal in signals.row(row) {
                    let units =
                        out.split_off_mut(..slopes.columns()).expect("a place for each weight");
                    units
                        .iter_mut()
                        .zip(slopes.row(row))
                        .for_each(|(out, &x)| *out = root * f64::from(signal) * f64::from(x));
                }
            }
        }
        watch.ctx.keep_going()
    })
}

/// Sets the last slopes of `row` to those of one `output`. For softmax they are
/// a square root of the cross-entropy's curvature (Schraudolph, 2002).
fn seed(network: &Network, pass: &mut Pass, row: usize, output: usize) {
    let last = network.layers.len();
    let (sums, slopes) = (pass.signals[last].row(row), pass.slopes[last - 1].row_mut(row));
    match network.head {
        Head::Identity => slopes[output] = 1.0,
        Head::Logistic => slopes[output] = 0.25 / (sums[output] / 2.0).cosh().powi(2),
        Head::Softmax => {
            let mut shares: Vec<f64> = sums.iter().map(|&sum| sum.into()).collect();
            softmax(&mut shares);
            for (unit, slope) in slopes.iter_mut().enumerate() {
                *slope =
                    (shares[output].sqrt() * (f64::from(unit == output) - shares[unit])) as f32;
            }
        }
    }
}
