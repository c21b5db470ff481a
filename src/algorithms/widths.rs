//! How every method with radial units searches for their width.

use ndarray::{Array2, Axis};
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::learn::FitCtx;
use crate::math::radial::spacing;

const MOST_DOUBLINGS: f64 = 16.0;

#[derive(Serialize, Deserialize)]
pub struct Candidate {
    pub spread: f64,
    pub error: f64,
}

/// The two lengths between which a spread is looked for.
#[derive(Clone, Copy)]
pub struct Lengths {
    /// The typical distance from a point to the nearest other.
    pub spacing: f64,
    /// The root mean square distance from the points' mean.
    pub radius: f64,
}

impl Lengths {
    pub fn of(points: &Array2<f64>, ctx: &FitCtx) -> Result<Self> {
        let radius =
            Some(points.var_axis(Axis(0), 0.0).sum().sqrt()).filter(|&x| x > 1e-150).unwrap_or(1.0);
        // Where every point has a twin, the values are few and far apart.
        let spacing = spacing(points, || ctx.keep_going())?.unwrap_or(radius / 16.0);
        Ok(Self { spacing, radius })
    }
}

/// Tries spreads from `low` to `high` by doubling, and then closer to the best, `refinements` times.
/// Returns them all, best first. The error can rise before it falls, so no part of the range is skipped.
pub fn try_spreads(
    (low, high): (f64, f64),
    refinements: i32,
    ctx: &FitCtx,
    mut error: impl FnMut(f64) -> Result<f64>,
) -> Result<Vec<Candidate>> {
    let doublings = (high / low).log2().max(1.0);
    let steps = doublings.ceil().min(MOST_DOUBLINGS) as i32;
    let ratio = (doublings / f64::from(steps)).exp2();
    let mut tried: Vec<Candidate> = Vec::new();
    let mut attempt = |spread: f64, tried: &mut Vec<Candidate>| {
        // Three digits are as good, and can be typed into a request.
        let spread = crate::math::rounded(spread, 3);
        let error = Some(error(spread)?).filter(|error| !error.is_nan()).unwrap_or(f64::INFINITY);
        tried.insert(tried.partition_point(|x| x.error <= error), Candidate { spread, error });
        let total = (steps + 1 + 2 * refinements) as usize;
        ctx.record(tried.len(), total, &[("spread", spread), ("error", error)])
    };
    for step in (0..=steps).rev() {
        attempt(low * ratio.powi(step), &mut tried)?;
    }
    for round in 1..=refinements {
        let (best, ratio) = (tried[0].spread, ratio.powf(0.5_f64.powi(round)));
        attempt(best * ratio, &mut tried)?;
        attempt(best / ratio, &mut tried)?;
    }
    Ok(tried)
}
