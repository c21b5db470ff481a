//! Choosing centres one at a time, by orthogonal least squares (Chen, Cowan and Grant, 1991).
//!
//! It works on the units' answers themselves, since normal equations would lose the digits that a tight goal needs.

use ndarray::{Array1, Array2, Axis, s};
use rayon::prelude::*;

use super::super::super::readout::Readout;
use super::layers::{Examples, Hidden, Network};
use crate::error::Result;
use crate::learn::FitCtx;
use crate::math::distance::dot;
use crate::math::linalg::triangle;
use crate::math::pick;
use crate::math::simd::vectorised;
use crate::math::{argmax, flat_mut, grain, row};

/// Without a goal, as many units again are tried after the best, and so many more. So are two
/// for each input, since wide units bend a surface only once there are enough to cancel their slopes.
const PATIENCE: usize = 20;
/// A candidate is new while the chosen units leave this share of its square.
const NEW: f64 = 1e-20;

/// The network of at most `most` of the `candidates`: no more than reach `goal` or, without one, than help. It has no ridge.
pub fn choose(
    candidates: &Hidden,
    examples: &Examples,
    (most, goal): (usize, Option<f64>),
    readout: &Readout,
    ctx: &FitCtx,
) -> Result<Network> {
    let (count, rows) = (candidates.count(), examples.rows() as f64);
    let mut vectors = condensed(candidates, examples, &ctx.part(0.0..0.7))?;
    let (bias, targets) = (count, count + 1..vectors.nrows());
    let sizes: Vec<f64> = vectors.outer_iter().map(|vector| vector.dot(&vector)).collect();
    // For each unit taken, how much of it every vector had.
    let (mut taken, mut shares) = (vec![bias], vec![take(&mut vectors, bias)]);
    let mut best = (f64::INFINITY, 0);
    for step in 1..=most.min(count) {
        let gain = |at: usize| {
            let own = row(&vectors, at);
            vectorised(
                #[inline(always)]
                || match dot(own, own) {
                    left if left > NEW * sizes[at] => {
                        targets.clone().map(|x| dot(own, row(&vectors, x)).powi(2)).sum::<f64>()
                            / left
                    }
                    _ => -1.0,
                },
            )
        };
        let gains: Vec<f64> =
            (0..count).into_par_iter().with_min_len(grain(vectors.ncols())).map(gain).collect();
        let next = argmax(&gains);
        if gains[next] < 0.0 {
            break;
        }
        taken.push(next);
        shares.push(take(&mut vectors, next));

        let misses = vectors.slice(s![targets.clone(), ..]).pow2().sum_axis(Axis(1));
        let error = readout.mean_squared_error(&misses, rows);
        ctx.part(0.7..1.0).record(step, most, &[("error", error)])?;
        // Being picked as the best of many costs a unit about as much freedom again as its weight does.
        let generalised = misses.sum() / (1.0 - (2 * step + 1) as f64 / rows).max(0.0).powi(2);
        if goal.is_some() || step == 1 || generalised < best.0 {
            best = (generalised, step);
        }
        if goal.is_some_and(|goal| error < goal)
            || step > 2 * (best.1 + examples.points.ncols()) + PATIENCE
        {
            break;
        }
    }
    taken.truncate(best.1 + 1);
    let mut weights = Array2::zeros((taken.len().max(2), targets.len()));
    for at in (0..taken.len()).rev() {
        let mut own = shares[at].slice(s![targets.clone()]).to_owned();
        (at + 1..taken.len())
            .for_each(|later| own.scaled_add(-shares[at][taken[later]], &weights.row(later)));
        weights.row_mut(at).assign(&own);
    }
    // Where no unit helps, one with no weight stands in.
    taken.resize(weights.nrows(), 0);
    let hidden = Hidden::new(
        candidates.basis,
        pick(&candidates.centers, &taken[1..]),
        candidates.spreads[0],
    );
    Ok(Network::new(hidden, weights.slice(s![1.., ..]).to_owned(), &weights.row(0).to_owned()))
}

/// A vector for each unit, for the bias and for each target. They are short, but have the products of the whole columns.
fn condensed(candidates: &Hidden, examples: &Examples, ctx: &FitCtx) -> Result<Array2<f64>> {
    let (units, count) = (candidates.units::<f64>(), candidates.count());
    let width = count + 1 + examples.wanted.ncols();
    let triangle = triangle((examples.rows(), width), |range, block| {
        units.answer(examples.points_in(&range), block, width);
        for (at, out) in range.clone().zip(block.chunks_mut(width)) {
            out[count] = 1.0;
            out[count + 1..].copy_from_slice(row(&examples.wanted, at));
        }
        ctx.advance(range.start, examples.rows())
    })?;
    Ok(triangle.t().as_standard_layout().into_owned())
}

/// Takes from every vector its part along the `chosen` one, and says how many times that one it was.
fn take(vectors: &mut Array2<f64>, chosen: usize) -> Array1<f64> {
    let direction = row(vectors, chosen).to_vec();
    let square = dot(&direction, &direction);
    let take = |vector: &mut [f64]| {
        vectorised(
            #[inline(always)]
            || {
                let share = dot(vector, &direction) / square;
                vector.iter_mut().zip(&direction).for_each(|(own, x)| *own -= share * x);
                share
            },
        )
    };
    flat_mut(vectors)
        .par_chunks_mut(direction.len())
        .with_min_len(grain(direction.len()))
        .map(take)
        .collect::<Vec<_>>()
        .into()
}
