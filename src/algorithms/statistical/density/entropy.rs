//! The density that assumes the least, beyond a range, a mean and a variance (Jaynes, 1957).

use std::ops::ControlFlow;

use ndarray::{Array1, array};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::sample::{Axis, Interval};
use crate::error::Result;
use crate::learn::FitCtx;
use crate::math::lbfgs::minimise;
use crate::math::softmax;

/// An open end is integrated out to so many units from the mean.
const REACH: f64 = 40.0;

/// What is known of one column.
#[derive(Clone, Copy)]
pub struct Known {
    pub range: Interval,
    pub observed: Interval,
    pub mean: Option<f64>,
    pub variance: Option<f64>,
}

/// Within its range, exp(a·t + b·t² − `log_integral`) / `unit`, where t is the gap to `center` in units.
#[derive(Serialize, Deserialize)]
pub struct Exponential {
    range: Interval,
    center: f64,
    unit: f64,
    a: f64,
    b: f64,
    log_integral: f64,
}

impl Exponential {
    pub fn fit(Known { range, observed, mean, variance }: Known, ctx: &FitCtx) -> Result<Self> {
        let Some(center) = mean else {
            return Ok(Self {
                range,
                center: range.low,
                unit: range.length(),
                a: 0.0,
                b: 0.0,
                log_integral: 0.0,
            });
        };
        let room = (center - range.low).min(range.high - center);
        let is_too_wide = range.length().is_infinite() && variance > Some(room * room);
        if is_too_wide {
            ctx.warn("variance_not_kept", "With one open end, no density of greatest entropy varies more than the exponential does, so that one is used.");
        }
        let variance = variance.filter(|_| !is_too_wide);
        let unit = variance.map_or(room, f64::sqrt).max(1e-100);
        if range.low.is_infinite() && range.high.is_infinite() {
            return Ok(Self {
                range,
                center,
                unit,
                a: 0.0,
                b: -0.5,
                log_integral: std::f64::consts::TAU.ln() / 2.0,
            });
        }
        let gap = |value: f64| (value - center) / unit;
        let reach = REACH.max(gap(observed.high).max(-gap(observed.low)).min(1000.0) + 1.0);
        let window = Interval { low: gap(range.low).max(-reach), high: gap(range.high).min(reach) };

        // Simpson's rule. The dual is convex, and its slopes are the misses of the mean and the variance.
        let steps = 2 * (25.0 * window.length()).max(500.0) as usize;
        let nodes = Array1::linspace(window.low, window.high, steps + 1);
        let weight = |at: usize| if at.is_multiple_of(steps) { 1.0 } else { (2 + 2 * (at % 2)) as f64 } * window.length() / (3 * steps) as f64;
        let (log_weights, squares, curves) = (
            Array1::from_shape_fn(steps + 1, |at| weight(at).ln()),
            nodes.pow2(),
            f64::from(variance.is_some()),
        );
        let dual = |point: &Array1<f64>| {
            let mut shares = (&log_weights + &nodes * point[0] + &squares * point[1]).to_vec();
            let (log_integral, shares) = (softmax(&mut shares), Array1::from(shares));
            ctx.keep_going().map(|()| {
                (
                    log_integral - point[1],
                    array![shares.dot(&nodes), curves * (shares.dot(&squares) - 1.0)],
                )
            })
        };
        let go_on = |_, _, _: &_| Ok(ControlFlow::Continue(()));
        let least = minimise(array![0.0, -0.5 * curves], (300, 1e-9), dual, go_on)?.point;
        let (a, b, log_integral) = (least[0], least[1], dual(&least)?.0 + least[1]);

        // Where the density has not died out at the window's edge, it must end there to have an integral of 1.
        let end = |edge: f64, own: f64| {
            let has_died = b <= 0.0
                && edge * (a + 2.0 * b * edge) < 0.0
                && a * edge + b * edge * edge - log_integral < -20.0;
            if has_died || edge == gap(own) { own } else { center + edge * unit }
        };
        Ok(Self {
            range: Interval { low: end(window.low, range.low), high: end(window.high, range.high) },
            center,
            unit,
            a,
            b,
            log_integral,
        })
    }

    pub fn add_log_densities<'a>(&self, values: impl Iterator<Item = &'a f64>, logs: &mut [f64]) {
        let level = self.log_integral + self.unit.ln();
        for (log, &value) in logs.iter_mut().zip(values) {
            let gap = ((value - self.center) / self.unit).clamp(-1e100, 1e100);
            *log += if self.range.holds(value) {
                (self.a + self.b * gap) * gap - level
            } else {
                f64::NEG_INFINITY
            };
        }
    }

    /// The log density is `constant` + `linear`·(x − `center`) + `quadratic`·(x − `center`)².
    pub fn describe(&self, axis: &Axis) -> Value {
        let gain = axis.factor / self.unit;
        json!({
            "column": axis.name,
            "range": axis.ends(self.range),
            "center": axis.in_units(self.center),
            "constant": gain.ln() - self.log_integral,
            "linear": self.a * gain,
            "quadratic": self.b * gain * gain,
        })
    }
}
