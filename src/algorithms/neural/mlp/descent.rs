//! Mini-batch gradient descent on all cores.
//!
//! Threads meet twice in a step. First each takes some of the batch's rows forward and back.
//! Then each takes some of the weights, sums their gradient over all rows, and moves them
//! while it is in cache. No gradient is ever merged between threads.

use rayon::prelude::*;

use super::examples::Examples;
use super::network::{Dropout, Network, Pass};
use crate::math::dense::{Band, Dense, transposed_product};
use crate::math::optimizer::{Slots, Step};

/// Less work than so many multiplications is not worth another thread.
pub const WORK_PER_SHARD: usize = 1 << 20;
pub const SHARD_ROWS: usize = 64;
const WEIGHTS_PER_BAND: usize = 3072;

pub struct Descent {
    pub network: Network,
    flipped: Vec<Dense>,
    memories: Vec<Memory>,
    /// The batch's rows, cut into shards.
    passes: Vec<Pass>,
    shard_rows: usize,
    steps: usize,
}

/// What the optimizer keeps for one layer.
struct Memory {
    velocity: Dense,
    squares: Dense,
}

thread_local! {
    /// A band's gradient is used at once, so each thread writes all of them to the same place.
    static GRADIENT: std::cell::RefCell<crate::math::simd::Aligned> = Default::default();
}

impl Descent {
    pub fn new(network: Network, batch_size: usize) -> Self {
        let shard_rows = SHARD_ROWS.max(WORK_PER_SHARD / network.weight_count());
        let shard_rows = batch_size.div_ceil((batch_size / shard_rows).max(1));
        let like = |layer: &Dense| Dense::zeros(layer.rows(), layer.columns());
        Self {
            flipped: network.flipped(),
            memories: network
                .layers
                .iter()
                .map(|x| Memory { velocity: like(x), squares: like(x) })
                .collect(),
            passes: (0..batch_size.div_ceil(shard_rows))
                .map(|_| network.pass(shard_rows, true))
                .collect(),
            shard_rows,
            steps: 0,
            network,
        }
    }

    /// Makes the next steps drop units. `seed` gives a random number on each call.
    pub fn drop_out(&mut self, share: f64, mut seed: impl FnMut() -> u32) {
        for pass in &mut self.passes {
            pass.dropout = Some(Dropout { keep: 1.0 - share as f32, seed: seed() });
        }
    }

    /// Moves the weights once, down the mean loss of `batch`. Returns the summed loss before the move.
    pub fn step(&mut self, examples: &Examples, batch: &[u32], step: Step) -> f64 {
        self.steps += 1;
        for (flipped, layer) in self.flipped.iter_mut().zip(&self.network.layers[1..]) {
            flipped.transpose_from(layer);
        }
        let (network, flipped) = (&self.network, &self.flipped);
        let passes = &mut self.passes[..batch.len().div_ceil(self.shard_rows)];
        let shards = passes.par_iter_mut().zip(batch.par_chunks(self.shard_rows));
        let losses = shards.map(|(pass, members)| {
            let loss = examples.score(network, pass, members, 1.0 / batch.len() as f32);
            network.backward(pass, flipped);
            loss
        });
        let loss = losses.collect::<Vec<_>>().iter().sum();

        let (passes, step) = (&*passes, step.numbered(self.steps));
        let least = if passes.len() > 1 {
            1
        } else {
            (WORK_PER_SHARD / batch.len() / WEIGHTS_PER_BAND).max(1)
        };
        let mut bands = Vec::new();
        for (at, (layer, memory)) in
            self.network.layers.iter_mut().zip(&mut self.memories).enumerate()
        {
            let rows = (WEIGHTS_PER_BAND / layer.columns() / 24).max(1) * 24;
            let memories = memory.velocity.bands(rows).zip(memory.squares.bands(rows));
            for (index, (weights, (velocity, squares))) in
                layer.bands(rows).zip(memories).enumerate()
            {
                let slots = Slots {
                    weights: weights.values,
                    velocity: velocity.values,
                    squares: squares.values,
                };
                bands.push((at, index * rows, weights.stride, slots));
            }
        }
        bands.into_par_iter().with_min_len(least).for_each(|(layer, first, stride, slots)| {
            GRADIENT.with_borrow_mut(|gradient| {
                let gradient = gradient.first(slots.weights.len());
                for (index, pass) in passes.iter().enumerate() {
                    let (out, inputs) = (Band { values: gradient, stride }, &pass.signals[layer]);
                    transposed_product(
                        out,
                        (inputs, first),
                        &pass.slopes[layer],
                        pass.rows,
                        index > 0,
                    );
                }
                let biases_from = (passes[0].signals[layer].columns() - 1 - first) * stride;
                step.apply(slots, gradient, biases_from);
            });
        });
        loss
    }
}

#[cfg(test)]
mod tests {
    use ndarray::array;

    use super::super::network::{Activation, Head};
    use super::*;
    use crate::learn::Target;
    use crate::math::optimizer::Rule;
    use crate::math::random::{normal, seeded};

    fn dense(rows: &[&[f32]]) -> Dense {
        let mut dense = Dense::zeros(rows.len(), rows[0].len());
        (0..).zip(rows).for_each(|(at, row)| dense.row_mut(at).copy_from_slice(row));
        dense
    }

    #[test]
    fn one_plain_step_gives_the_textbook_weights() {
        let hidden = dense(&[&[0.2, -0.3], &[0.4, 0.1], &[-0.5, 0.2], &[-0.4, 0.2]]);
        let layers = vec![hidden, dense(&[&[-0.3], &[-0.2], &[0.1]])];
        let network = Network { layers, activation: Activation::Logistic, head: Head::Logistic };
        let examples = Examples {
            inputs: dense(&[&[1.0, 0.0, 1.0, 1.0]]),
            target: Target::Numbers(array![[1.0]]),
            weights: Default::default(),
            units: Vec::new(),
        };
        let output = 1.0 - (2.0 * examples.mean_loss(&network, &[0])).sqrt();
        let mut descent = Descent::new(network, 1);
        descent.step(&examples, &[0], Step { rule: Rule::Momentum(0.0), rate: 0.9, l2: 0.0 });
        let [hidden, last] = &descent.network.layers[..] else { panic!() };
        let found = [
            output as f32,
            last.row(0)[0],
            last.row(1)[0],
            last.row(2)[0],
            hidden.row(0)[0],
            hidden.row(0)[1],
        ];
        for (found, expected) in
            found.into_iter().zip([0.4739, -0.2608, -0.1380, 0.2181, 0.1921, -0.3059])
        {
            assert!((found - expected).abs() < 1e-4, "{found} is not {expected}");
        }
    }

    #[test]
    fn gradients_match_finite_differences() {
        let mut random = seeded(0);
        let mut inputs = Dense::zeros(5, 4);
        normal(&mut random, (5, 4))
            .indexed_iter()
            .for_each(|((i, j), &x)| inputs.row_mut(i)[j] = x as f32);
        let (classes, batch) =
            (Target::Classes { codes: vec![0, 2, 1, 1, 0], count: 3 }, [0, 1, 2, 3, 4]);
        let numbers = Target::Numbers(normal(&mut random, (5, 3)));
        for (head, target) in
            [(Head::Softmax, &classes), (Head::Logistic, &classes), (Head::Identity, &numbers)]
        {
            let examples = Examples {
                inputs: inputs.clone(),
                target: target.clone(),
                weights: Default::default(),
                units: Vec::new(),
            };
            for activation in [Activation::Relu, Activation::Tanh, Activation::Logistic] {
                let network = Network::new(&[3, 4, 3, 3], activation, head, &mut random);
                for share in [0.0, 0.3] {
                    // The same seed drops the same units, so the loss stays a smooth function.
                    let step = |network: &Network| {
                        let mut descent = Descent::new(network.clone(), batch.len());
                        descent.drop_out(share, || 7);
                        let plain = Step { rule: Rule::Momentum(0.0), rate: 1.0, l2: 0.0 };
                        (
                            descent.step(&examples, &batch, plain) / 5.0,
                            Network::flat(&descent.network.layers),
                        )
                    };
                    let weights = Network::flat(&network.layers);
                    let analytic = &weights - &step(&network).1;
                    for (at, analytic) in analytic.into_iter().enumerate() {
                        let [up, down] = [1e-3, -1e-3].map(|nudge| {
                            let mut nudged = weights.clone();
                            nudged[at] += nudge;
                            step(&network.with_weights(&nudged)).0
                        });
                        let miss = analytic - (up - down) / 2e-3;
                        assert!(miss.abs() < 5e-4, "{head:?} {activation:?} {share} {at}");
                    }
                }
            }
        }
    }
}
