//! Limited-memory BFGS with a backtracking line search (Liu and Nocedal, 1989).

use std::collections::VecDeque;
use std::ops::ControlFlow;

use ndarray::Array1;

const HISTORY: usize = 12;

pub struct Minimum {
    pub point: Array1<f64>,
    pub converged: bool,
}

/// Descends from `point` until no slope exceeds `tolerance`, or for `iterations` steps.
/// `objective` gives the value and the gradient. `after_step` sees each step's number, value and point.
pub fn minimise<E>(
    mut point: Array1<f64>,
    (iterations, tolerance): (usize, f64),
    objective: impl Fn(&Array1<f64>) -> Result<(f64, Array1<f64>), E>,
    mut after_step: impl FnMut(usize, f64, &Array1<f64>) -> Result<ControlFlow<()>, E>,
) -> Result<Minimum, E> {
    let (mut value, mut gradient) = objective(&point)?;
    let mut history = VecDeque::new();
    for iteration in 1..=iterations {
        let direction = direction(&gradient, &history);
        let slope = direction.dot(&gradient);
        let try_length = |length: f64| {
            let next = &point + &(&direction * length);
            let (next_value, next_gradient) = objective(&next)?;
            let is_lower = next_value < value + 1e-4 * length * slope;
            Ok(is_lower.then_some((next, next_value, next_gradient)))
        };
        let accepted = (0..30).find_map(|halvings| try_length(0.5_f64.powi(halvings)).transpose());
        // Where no step lowers the value, rounding is all that is left.
        let Some((next, next_value, next_gradient)) = accepted.transpose()? else {
            return Ok(Minimum { point, converged: true });
        };
        let (moved, turned) = (&next - &point, &next_gradient - &gradient);
        let curvature = moved.dot(&turned);
        if curvature > 0.0 {
            history.truncate(HISTORY - 1);
            history.push_front(Pair { moved, turned, curvature });
        }
        (point, value, gradient) = (next, next_value, next_gradient);
        let is_enough = after_step(iteration, value, &point)?.is_break();
        if is_enough || gradient.iter().all(|slope| slope.abs() <= tolerance) {
            return Ok(Minimum { point, converged: true });
        }
    }
    Ok(Minimum { point, converged: false })
}

/// One past step, and how the gradient changed along it.
struct Pair {
    moved: Array1<f64>,
    turned: Array1<f64>,
    curvature: f64,
}

/// The two-loop recursion. `history` has the newest pair first.
fn direction(gradient: &Array1<f64>, history: &VecDeque<Pair>) -> Array1<f64> {
    let mut direction = -gradient;
    let mut shares = Vec::with_capacity(history.len());
    for pair in history {
        let share = pair.moved.dot(&direction) / pair.curvature;
        direction.scaled_add(-share, &pair.turned);
        shares.push(share);
    }
    if let Some(newest) = history.front() {
        direction *= newest.curvature / newest.turned.dot(&newest.turned);
    }
    for (pair, share) in history.iter().zip(shares).rev() {
        let correction = share - pair.turned.dot(&direction) / pair.curvature;
        direction.scaled_add(correction, &pair.moved);
    }
    direction
}
