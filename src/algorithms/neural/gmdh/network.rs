//! Polynomials of inputs and of each other. Values are kept by variable, not by row.

use serde::{Deserialize, Serialize};

use crate::math::moments::{Extremes, extremes};
use crate::math::simd::vectorised;

/// A value may leave its training range by this share of that range.
const MARGIN: f64 = 0.25;

/// The inputs are the first variables, and each node is one more.
#[derive(Serialize, Deserialize)]
pub struct Network {
    /// The last is the output.
    pub nodes: Vec<Node>,
    /// The best criterion of each layer, or of each number of terms.
    pub levels: Vec<Level>,
    /// The one that was kept, counted from 1.
    pub level: usize,
}

#[derive(Serialize, Deserialize)]
pub struct Level {
    pub criterion: f64,
    pub candidates: usize,
}

#[derive(Serialize, Deserialize)]
pub struct Node {
    pub terms: Vec<Term>,
    pub range: Range,
}

#[derive(Serialize, Deserialize)]
pub struct Term {
    pub coefficient: f64,
    /// None, one or two variables.
    pub factors: Vec<usize>,
}

/// Polynomials explode away from their training rows, so each variable is held within such a range.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Range(pub f64, pub f64);

impl Range {
    pub fn around(values: &[f64]) -> Self {
        let Extremes { min, max, .. } = extremes(values);
        let margin = MARGIN * (max - min) + 1e-9;
        Self(min - margin, max + margin)
    }

    /// Sets `is_clamped` to 1 for each value that it has to move.
    fn clamp(self, values: &mut [f64], is_clamped: &mut [f64]) {
        for (value, is_clamped) in values.iter_mut().zip(is_clamped) {
            if !(self.0..=self.1).contains(value) {
                (*value, *is_clamped) = (value.max(self.0).min(self.1), 1.0);
            }
        }
    }
}

/// Pairs up `coefficients` and `factors`, and leaves out the terms that came to nothing.
pub fn terms(coefficients: &[f64], factors: impl Iterator<Item = Vec<usize>>) -> Vec<Term> {
    let terms = coefficients
        .iter()
        .zip(factors)
        .map(|(&coefficient, factors)| Term { coefficient, factors });
    terms.filter(|term| term.coefficient.abs() > 1e-12).collect()
}

/// The polynomial's value in each of so many `rows`.
pub fn evaluate<'a>(
    terms: &[Term],
    rows: usize,
    variable: impl Fn(usize) -> &'a [f64],
) -> Vec<f64> {
    let mut sums = vec![0.0; rows];
    vectorised(
        #[inline(always)]
        || {
            for &Term { coefficient, ref factors } in terms {
                match factors[..] {
                    [] => sums.iter_mut().for_each(|sum| *sum += coefficient),
                    [a] => sums
                        .iter_mut()
                        .zip(variable(a))
                        .for_each(|(sum, a)| *sum += coefficient * a),
                    [a, b, ..] => {
                        let pairs = variable(a).iter().zip(variable(b));
                        sums.iter_mut()
                            .zip(pairs)
                            .for_each(|(sum, (a, b))| *sum += coefficient * a * b);
                    }
                }
            }
        },
    );
    sums
}

impl Network {
    /// The variables that some term uses, in rising order.
    pub fn used(&self) -> std::collections::BTreeSet<usize> {
        self.nodes
            .iter()
            .flat_map(|node| &node.terms)
            .flat_map(|term| term.factors.clone())
            .collect()
    }

    /// The output for `points`, whose inputs have `ranges`. Sets `is_clamped` where a value had to be held back.
    pub fn output(&self, points: &[f64], ranges: &[Range], is_clamped: &mut [f64]) -> Vec<f64> {
        let mut variables = vec![Vec::new(); ranges.len()];
        for input in self.used().into_iter().take_while(|&variable| variable < ranges.len()) {
            variables[input] = points.chunks(ranges.len()).map(|point| point[input]).collect();
            ranges[input].clamp(&mut variables[input], is_clamped);
        }
        for node in &self.nodes {
            let mut values = evaluate(&node.terms, is_clamped.len(), |at| &variables[at]);
            node.range.clamp(&mut values, is_clamped);
            variables.push(values);
        }
        variables.pop().expect("there is a node")
    }
}
