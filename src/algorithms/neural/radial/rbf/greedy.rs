//! Choosing centres one at a time, by orthogonal least squares (Chen, Cowan and Grant, 1991).

use ndarray::{Array1, Array2, Axis, s};

use super::super::super::readout::Readout;
use crate::error::Result;
use crate::learn::FitCtx;
use crate::math::argmax;
use crate::math::ridge::{Equations, JITTER};

/// Without a goal, so many more units are tried after the best.
const PATIENCE: usize = 20;

/// The candidates in `equations` to keep: at most `most`, and no more than reach `goal` or, without one, than help.
pub fn choose(
    equations: &Equations,
    (most, goal): (usize, f64),
    readout: &Readout,
    ctx: &FitCtx,
) -> Result<Vec<usize>> {
    let Equations { gram, rows, .. } = equations;
    let most = most.min(gram.nrows());
    // What the chosen units leave of each candidate's square, of its products with the targets, and of the targets.
    let (mut squares, mut products, mut misses) =
        (&gram.diag() * (1.0 + JITTER), equations.right.clone(), equations.squares.clone());
    let (mut directions, mut chosen) = (Array2::<f64>::zeros((most, gram.nrows())), Vec::new());
    let mut best = (f64::INFINITY, 0);
    for count in 1..=most {
        let gain = |at: usize| {
            let is_new = squares[at] > 10.0 * JITTER * gram[(at, at)].abs();
            if is_new { products.row(at).dot(&products.row(at)) / squares[at] } else { -1.0 }
        };
        let next = argmax(&(0..gram.nrows()).map(gain).collect::<Vec<_>>());
        if gain(next) < 0.0 {
            break;
        }
        let (length, mut direction): (_, Array1<f64>) =
            (squares[next].sqrt(), gram.row(next).to_owned());
        for earlier in directions.slice(s![..count - 1, ..]).outer_iter() {
            direction.scaled_add(-earlier[next], &earlier);
        }
        direction /= length;
        let explained = &products.row(next) / length;
        products -= &(&direction.view().insert_axis(Axis(1)) * &explained);
        squares -= &direction.pow2();
        misses -= &explained.pow2();
        squares[next] = 0.0;
        directions.row_mut(count - 1).assign(&direction);
        chosen.push(next);

        let error = readout.mean_squared_error(&misses, *rows);
        ctx.record(count, most, &[("error", error)])?;
        // Being picked as the best of many costs a unit about as much freedom again as its weight does.
        let generalised =
            misses.sum().max(0.0) / (1.0 - (2 * count + 1) as f64 / rows).max(0.0).powi(2);
        if goal > 0.0 || count == 1 || generalised < best.0 {
            best = (generalised, count);
        }
        if error < goal || count > best.1 + PATIENCE {
            break;
        }
    }
    chosen.truncate(best.1);
    Ok(if chosen.is_empty() { vec![0] } else { chosen })
}
