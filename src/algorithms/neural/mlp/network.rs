//! Layers of units, and the passes through them.
//!
//! Every matrix of inputs ends in a column of ones, so a layer's biases are its last row of weights.

use ndarray::Array1;
use rand::RngExt;
use rten_simd::SimdUnaryOp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::learn::{Target, Weights};
use crate::math::dense::{Dense, combine, product};
use crate::math::random::Random;
use crate::math::row;
use crate::math::simd::vectorised;

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Activation {
    Relu,
    Tanh,
    Logistic,
}

/// What the last layer's sums become, and the loss that goes with it.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Head {
    /// Softmax, with cross-entropy.
    Softmax,
    /// Logistic outputs, with half the squared error.
    Logistic,
    /// The sums as they are, with half the squared error.
    Identity,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Network {
    /// Each has a row for every input and for the bias, and a column for every unit.
    pub layers: Vec<Dense>,
    pub activation: Activation,
    pub head: Head,
}

/// Working memory for some rows on their way through a network.
pub struct Pass {
    /// The number of rows in use.
    pub rows: usize,
    /// The inputs of each layer, and then the last layer's sums.
    pub signals: Vec<Dense>,
    /// For each layer, the slope of the loss by its sums.
    pub slopes: Vec<Dense>,
    pub dropout: Option<Dropout>,
}

/// Silences hidden units at random, and lets the others make up for them (Srivastava and others, 2014).
#[derive(Clone, Copy)]
pub struct Dropout {
    /// The share of units that stay.
    pub keep: f32,
    pub seed: u32,
}

impl Dropout {
    /// Hashing a counter vectorises, where drawing from a generator would not.
    fn apply(self, outputs: &mut [f32], layer: usize) {
        let scramble = |bits: u32| {
            let bits = (bits ^ bits >> 16).wrapping_mul(0x85eb_ca6b);
            (bits ^ bits >> 13).wrapping_mul(0xc2b2_ae35)
        };
        let first = scramble(self.seed.wrapping_add(layer as u32));
        let (bar, gain) = ((f64::from(self.keep) * f64::from(u32::MAX)) as u32, 1.0 / self.keep);
        vectorised(
            #[inline(always)]
            move || {
                for (at, output) in outputs.iter_mut().enumerate() {
                    let stays = scramble(first.wrapping_add(at as u32)) <= bar;
                    *output *= if stays { gain } else { 0.0 };
                }
            },
        );
    }
}

impl Activation {
    pub fn apply(self, values: &mut [f32]) {
        match self {
            Self::Tanh => rten_vecmath::Tanh {}.map_mut(values),
            Self::Logistic => rten_vecmath::Sigmoid {}.map_mut(values),
            Self::Relu => vectorised(
                #[inline(always)]
                || {
                    for value in values {
                        *value = if *value < 0.0 { 0.0 } else { *value };
                    }
                },
            ),
        }
    }

    /// Multiplies each slope by the derivative at the unit's output.
    /// Dropout has made that output 0, or has divided it by `keep`.
    fn chain(self, slopes: &mut Dense, outputs: &Dense, rows: usize, keep: f32) {
        let (pairs, gain) = (slopes.lines_mut().zip(outputs.lines()).take(rows), 1.0 / keep);
        let at_zero = if keep < 1.0 { 0.0 } else { 1.0 };
        // The closures own their factors, since a branch that reads memory would not vectorise.
        match self {
            Self::Relu => {
                combine(pairs, move |slope, output| slope * if output > 0.0 { gain } else { 0.0 })
            }
            Self::Tanh => combine(pairs, move |slope, output| {
                let derivative = gain - keep * output * output;
                slope * if output == 0.0 { at_zero } else { derivative }
            }),
            Self::Logistic => {
                combine(pairs, move |slope, output| slope * output * (1.0 - keep * output))
            }
        }
    }
}

impl Network {
    /// `sizes` runs from the inputs to the outputs. Weights start as Glorot and Bengio (2010) advise.
    pub fn new(sizes: &[usize], activation: Activation, head: Head, random: &mut Random) -> Self {
        let layer = |pair: &[usize]| {
            let bound = (6.0 / (pair[0] + pair[1]) as f32).sqrt();
            let mut weights = Dense::zeros(pair[0] + 1, pair[1]);
            for row in 0..weights.rows() {
                weights.row_mut(row).fill_with(|| bound * (2.0 * random.random::<f32>() - 1.0));
            }
            weights
        };
        Self { layers: sizes.windows(2).map(layer).collect(), activation, head }
    }

    pub fn weight_count(&self) -> usize {
        self.layers.iter().map(|layer| layer.rows() * layer.columns()).sum()
    }

    /// All weights, layer by layer and row by row.
    pub fn flat(layers: &[Dense]) -> Array1<f64> {
        let rows = layers.iter().flat_map(|layer| (0..layer.rows()).map(|row| layer.row(row)));
        rows.flatten().map(|&weight| f64::from(weight)).collect()
    }

    /// The same network with other [`flat`](Self::flat) weights.
    pub fn with_weights(&self, weights: &Array1<f64>) -> Self {
        let (mut network, mut weights) = (self.clone(), weights.iter());
        for layer in &mut network.layers {
            for row in 0..layer.rows() {
                layer
                    .row_mut(row)
                    .iter_mut()
                    .zip(&mut weights)
                    .for_each(|(own, &x)| *own = x as f32);
            }
        }
        network
    }

    /// For each of the [`flat`](Self::flat) weights 1, and for each bias, which bears no penalty, 0.
    pub fn penalised(&self) -> Array1<f64> {
        let marks = |layer: &Dense| {
            let (count, units) = (layer.rows() * layer.columns(), layer.columns());
            (0..count).map(move |at| f64::from(at < count - units))
        };
        self.layers.iter().flat_map(marks).collect()
    }

    /// The transposed weights, without biases, of every layer but the first.
    pub fn flipped(&self) -> Vec<Dense> {
        let flip = |layer: &Dense| {
            let mut flipped = Dense::zeros(layer.columns(), layer.rows() - 1);
            flipped.transpose_from(layer);
            flipped
        };
        self.layers[1..].iter().map(flip).collect()
    }

    pub fn outputs(&self) -> usize {
        self.layers.last().map_or(0, Dense::columns)
    }

    /// Room for up to `rows` rows. Only a pass that goes back needs slopes.
    pub fn pass(&self, rows: usize, with_slopes: bool) -> Pass {
        let widths = self.layers.iter().map(Dense::rows).chain([self.outputs()]);
        let sloped = self.layers.iter().filter(|_| with_slopes);
        Pass {
            rows,
            signals: widths.map(|width| Dense::zeros(rows, width)).collect(),
            slopes: sloped.map(|layer| Dense::zeros(rows, layer.columns())).collect(),
            dropout: None,
        }
    }

    /// From the first of `pass.signals` to the last.
    pub fn forward(&self, pass: &mut Pass) {
        for (at, layer) in self.layers.iter().enumerate() {
            let [inputs, sums] =
                pass.signals.get_disjoint_mut([at, at + 1]).expect("a signal for each side");
            for row in 0..pass.rows {
                inputs.row_mut(row)[layer.rows() - 1] = 1.0;
            }
            product(sums.band(pass.rows), inputs, layer);
            if at + 1 < self.layers.len() {
                self.activation.apply(sums.band(pass.rows).values);
                if let Some(dropout) = pass.dropout {
                    dropout.apply(sums.band(pass.rows).values, at);
                }
            }
        }
    }

    /// The loss summed over a pass that went forward, whose rows are `members` of `target`.
    /// Sets the last layer's slopes to `share` times that loss's.
    pub fn loss(
        &self,
        pass: &mut Pass,
        (target, weights): (&Target, &Weights),
        members: &[u32],
        share: f32,
    ) -> f64 {
        let (sums, slopes) =
            (&pass.signals[self.layers.len()], &mut pass.slopes[self.layers.len() - 1]);
        let band = slopes.band(pass.rows).values;
        band.copy_from_slice(&sums.values()[..band.len()]);
        let mut loss = 0.0;
        match (self.head, target) {
            (Head::Softmax, Target::Classes { codes, .. }) => {
                for (at, &member) in members.iter().enumerate() {
                    let scores = slopes.row_mut(at);
                    let top = scores.iter().fold(f32::MIN, |top, &x| if x > top { x } else { top });
                    loss += weights.of(member as usize)
                        * f64::from(top - scores[codes[member as usize] as usize]);
                    // Far smaller odds would only make subnormal, slow numbers.
                    scores.iter_mut().for_each(|score| *score = (*score - top).max(-30.0));
                }
                rten_vecmath::Exp {}.map_mut(slopes.band(pass.rows).values);
                for (at, &member) in members.iter().enumerate() {
                    let odds = slopes.row_mut(at);
                    let total: f32 = odds.iter().sum();
                    let weight = weights.of(member as usize);
                    loss += weight * f64::from(total.ln());
                    let share = share * weight as f32;
                    let factor = share / total;
                    odds.iter_mut().for_each(|odds| *odds *= factor);
                    odds[codes[member as usize] as usize] -= share;
                }
            }
            _ => {
                if self.head == Head::Logistic {
                    Activation::Logistic.apply(band);
                }
                for (at, &member) in members.iter().enumerate() {
                    let weight = weights.of(member as usize);
                    let share = share * weight as f32;
                    for (unit, slope) in slopes.row_mut(at).iter_mut().enumerate() {
                        let wanted = match target {
                            Target::Numbers(values) => row(values, member as usize)[unit] as f32,
                            Target::Classes { codes, .. } => {
                                f32::from(u8::from(codes[member as usize] as usize == unit))
                            }
                            Target::None => unreachable!("networks are supervised"),
                        };
                        let (miss, output) = (*slope - wanted, *slope);
                        loss += weight * f64::from(miss).powi(2) / 2.0;
                        *slope = share
                            * miss
                            * if self.head == Head::Logistic {
                                output * (1.0 - output)
                            } else {
                                1.0
                            };
                    }
                }
            }
        }
        slopes.clear_padding(pass.rows);
        loss
    }

    /// From the last of `pass.slopes` to the first, through the [`flipped`](Self::flipped) weights.
    pub fn backward(&self, pass: &mut Pass, flipped: &[Dense]) {
        for at in (1..self.layers.len()).rev() {
            let [earlier, later] =
                pass.slopes.get_disjoint_mut([at - 1, at]).expect("a slope for each layer");
            product(earlier.band(pass.rows), later, &flipped[at - 1]);
            let keep = pass.dropout.map_or(1.0, |dropout| dropout.keep);
            self.activation.chain(earlier, &pass.signals[at], pass.rows, keep);
        }
    }
}
