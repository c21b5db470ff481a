//! Moves centres and spreads down the gradient. The weights are solved anew
//! at every step, which keeps them at their best (Golub and Pereyra, 1973).

use std::ops::ControlFlow;

use ndarray::{Array1, Array2, Axis, s};

use super::layers::{Examples, Hidden, Network};
use super::output::System;
use crate::error::Result;
use crate::learn::FitCtx;
use crate::math::lbfgs::minimise;
use crate::math::linalg::{cross_product, product};

const MOST_ROWS: usize = 25_000;
const BLOCK: usize = 1024;
const PATIENCE: usize = 15;

/// The layer that did best on a fifth of the rows, which were held out.
pub fn refine(
    start: &Hidden,
    examples: &Examples,
    (l2, epochs): (f64, usize),
    ctx: &FitCtx,
) -> Result<Hidden> {
    let [kept, held] = examples.split(MOST_ROWS, ctx);
    let held = if held.rows() > 0 { &held } else { &kept };
    let (unit, inner) = (start.spreads[0], ctx.part(0.0..0.0));
    // For each unit, how many spreads its centre has moved, and then the logarithm of how its spread has grown.
    let (count, width) = start.centers.dim();
    let solve = |point: &Array1<f64>| {
        let moves =
            point.view().into_shape_with_order((count, width + 1)).expect("a row for each unit");
        let spreads = moves
            .column(width)
            .iter()
            .map(|growth| unit * growth.clamp(-20.0, 20.0).exp())
            .collect();
        let hidden = Hidden {
            centers: &start.centers + &moves.slice(s![.., ..width]) * unit,
            spreads,
            ..*start
        };
        let system = System::new::<f64>(&hidden, &kept, &inner)?;
        Result::<_>::Ok(
            system.equations.solve(l2).map(|solution| system.solved(hidden, solution).network),
        )
    };
    let zeros = Array1::zeros(count * (width + 1));
    let Some(first) = solve(&zeros)? else { return Ok(start.clone()) };
    let size = slopes(&first, &kept, (l2, unit), ctx)?.0.max(f64::MIN_POSITIVE);
    let mut best = (first.misses(held, ctx)?.sum(), 0, first.hidden);

    let latest = std::cell::Cell::new(None);
    let objective = |point: &Array1<f64>| {
        let Some(network) = solve(point)? else { return Ok((f64::INFINITY, zeros.clone())) };
        let (value, gradient) = slopes(&network, &kept, (l2, unit), ctx)?;
        latest.set(Some(network));
        Ok((value / size, gradient.into_iter().map(|slope| slope / size).collect()))
    };
    let after_step = |epoch, value: f64, _: &_| {
        let network = latest.take().expect("a step is taken to the point that was tried last");
        let misses = network.misses(held, ctx)?.sum();
        let losses = [
            ("loss", value * size / kept.rows() as f64),
            ("validation_loss", misses / held.rows() as f64),
        ];
        ctx.record(epoch, epochs, &losses)?;
        if misses < best.0 {
            best = (misses, epoch, network.hidden);
        }
        Result::<_>::Ok(if epoch > best.1 + PATIENCE {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        })
    };
    minimise(zeros.clone(), (epochs, 1e-8), objective, after_step)?;
    Ok(best.2)
}

/// The penalised sum of squares, and for each unit its slopes by the centre, in steps of `unit`, and by the log spread.
fn slopes(
    network: &Network,
    examples: &Examples,
    (l2, unit): (f64, f64),
    ctx: &FitCtx,
) -> Result<(f64, Array2<f64>)> {
    let Network { hidden, weights, biases, .. } = network;
    let (count, width) = hidden.centers.dim();
    let (mut value, mut slopes) = (l2 * weights.pow2().sum(), Array2::zeros((count, width + 1)));
    let gains: Array1<f64> =
        hidden.spreads.iter().map(|spread| 2.0 * unit / (spread * spread)).collect();
    let blocks = examples
        .points
        .axis_chunks_iter(Axis(0), BLOCK)
        .zip(examples.wanted.axis_chunks_iter(Axis(0), BLOCK));
    for (points, wanted) in blocks {
        let answers = hidden.answers(&points.to_owned(), ctx)?;
        let misses = product(answers.view(), weights.view()) + ndarray::aview1(biases) - wanted;
        value += misses.pow2().sum();
        let mut by_reach = product(misses.view(), weights.t());
        for (mut by_reach, answers) in by_reach.outer_iter_mut().zip(answers.outer_iter()) {
            for (at, (slope, &answer)) in by_reach.iter_mut().zip(answers).enumerate() {
                let (steepness, reach) = hidden.basis.slope_and_reach(answer);
                *slope *= 2.0 * steepness;
                slopes[(at, width)] -= 2.0 * reach * *slope;
            }
        }
        let pulls = &hidden.centers * &by_reach.sum_axis(Axis(0)).insert_axis(Axis(1))
            - cross_product(by_reach.view(), points);
        slopes
            .slice_mut(s![.., ..width])
            .scaled_add(1.0, &(pulls * gains.view().insert_axis(Axis(1))));
    }
    Ok((value, slopes))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::learn::Monitor;
    use crate::math::radial::Basis;
    use crate::math::random::{normal, seeded};

    #[test]
    fn slopes_match_finite_differences() {
        let (mut random, monitor) = (seeded(0), Monitor::default());
        let [points, wanted, centers, weights] =
            [(9, 2), (9, 3), (4, 2), (4, 3)].map(|shape| normal(&mut random, shape));
        let examples = Examples { points, wanted };
        for basis in [Basis::Gaussian, Basis::Multiquadric, Basis::InverseMultiquadric] {
            let at = |(unit, column): (usize, usize), nudge: f64| {
                let mut hidden = Hidden::new(basis, centers.clone(), 1.5);
                match hidden.centers.get_mut((unit, column)) {
                    Some(coordinate) => *coordinate += 1.5 * nudge,
                    None => hidden.spreads[unit] *= nudge.exp(),
                }
                let network = Network::new(hidden, weights.clone(), &Array1::ones(3));
                slopes(&network, &examples, (0.1, 1.5), &monitor.context(0)).unwrap()
            };
            for (place, analytic) in at((0, 0), 0.0).1.indexed_iter() {
                assert!((analytic - (at(place, 1e-6).0 - at(place, -1e-6).0) / 2e-6).abs() < 1e-5);
            }
        }
    }
}
