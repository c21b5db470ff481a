//! One step of Adam (Kingma and Ba, 2015) or of gradient descent with momentum.

use super::simd::vectorised;

#[derive(Clone, Copy)]
pub enum Rule {
    Adam,
    Momentum(f32),
}

/// A run of weights, and what the optimizer remembers about each.
pub struct Slots<'a> {
    pub weights: &'a mut [f32],
    pub velocity: &'a mut [f32],
    pub squares: &'a mut [f32],
}

#[derive(Clone, Copy)]
pub struct Step {
    pub rule: Rule,
    pub rate: f32,
    /// The penalty's gradient is this times the weight.
    pub l2: f32,
}

const BETA1: f32 = 0.9;
const BETA2: f32 = 0.999;
const EPSILON: f32 = 1e-8;
/// Values that fade away are cut to zero here, before they turn subnormal and slow.
const NEGLIGIBLE: f32 = 1e-18;

#[inline(always)]
fn flushed(value: f32) -> f32 {
    if value.abs() < NEGLIGIBLE { 0.0 } else { value }
}

impl Step {
    /// The step with this `number`, counted from 1. Adam's bias correction goes into the rate.
    pub fn numbered(self, number: usize) -> Self {
        let faded = |beta: f32| 1.0 - beta.powi(number.min((20.0 / (1.0 - beta)) as usize) as i32);
        match self.rule {
            Rule::Adam => Self { rate: self.rate * faded(BETA2).sqrt() / faded(BETA1), ..self },
            Rule::Momentum(_) => self,
        }
    }

    /// The slots from `biases_from` on are biases, which bear no penalty.
    pub fn apply(self, mut slots: Slots, gradient: &[f32], biases_from: usize) {
        let split = biases_from.min(gradient.len());
        self.apply_to(&mut slots, gradient, 0..split);
        Self { l2: 0.0, ..self }.apply_to(&mut slots, gradient, split..gradient.len());
    }

    fn apply_to(self, slots: &mut Slots, gradient: &[f32], range: std::ops::Range<usize>) {
        let (Self { rule, rate, l2 }, count) = (self, range.len());
        let (gradient, weights) = (&gradient[range.clone()], &mut slots.weights[range.clone()]);
        let (velocity, squares) = (&mut slots.velocity[range.clone()], &mut slots.squares[range]);
        vectorised(
            #[inline(always)]
            || match rule {
                Rule::Adam => {
                    for i in 0..count {
                        let slope = gradient[i] + l2 * weights[i];
                        velocity[i] = flushed(BETA1 * velocity[i] + (1.0 - BETA1) * slope);
                        let square = slope * slope + NEGLIGIBLE * NEGLIGIBLE * 1e6;
                        squares[i] = BETA2 * squares[i] + (1.0 - BETA2) * square;
                        let change = rate * velocity[i] / (squares[i].sqrt() + EPSILON);
                        weights[i] = flushed(weights[i] - change);
                    }
                }
                Rule::Momentum(momentum) => {
                    for i in 0..count {
                        velocity[i] =
                            flushed(momentum * velocity[i] + gradient[i] + l2 * weights[i]);
                        weights[i] = flushed(weights[i] - rate * velocity[i]);
                    }
                }
            },
        );
    }
}
