//! Encoded rows, and how well a network does on them.

use ndarray::Array1;
use rayon::prelude::*;

use super::descent::{SHARD_ROWS, WORK_PER_SHARD};
use super::network::{Head, Network, Pass};
use crate::error::Result;
use crate::learn::{Data, Encoder, FitCtx, Target, Weights};
use crate::math::dense::{Dense, transposed_product};
use crate::math::prefetch;

pub struct Examples {
    pub inputs: Dense,
    /// What is wanted of the outputs.
    pub target: Target,
    /// With a mean of 1.
    pub weights: Weights,
    /// For each numeric target, the offset and the factor that make it from an output.
    pub units: Vec<(f64, f64)>,
}

impl Examples {
    pub fn new(data: &Data, encoder: &Encoder, head: Head) -> Self {
        let (mut inputs, mut target) =
            (Dense::zeros(data.rows(), encoder.width() + 1), data.targets());
        let band = inputs.band(data.rows());
        encoder.encode_into(&data.inputs, band.values, band.stride);
        let mut units = target.standardise();
        if let (Head::Logistic, Target::Numbers(values)) = (head, &mut target) {
            // A logistic unit never reaches 0 or 1, so the targets go between 0.1 and 0.9.
            for (mut column, (offset, factor)) in values.columns_mut().into_iter().zip(&mut units) {
                let (low, high) =
                    column.fold((0.0, 0.0), |(low, high), &x| (x.min(low), x.max(high)));
                let width = (high - low).max(1.0) / 0.8;
                column.mapv_inplace(|value| (value - low) / width + 0.1);
                (*offset, *factor) = (*offset + *factor * (low - 0.1 * width), *factor * width);
            }
        }
        Self { inputs, target, weights: data.row_weights().relative(), units }
    }

    pub fn forward(&self, network: &Network, pass: &mut Pass, members: &[u32]) {
        pass.rows = members.len();
        prefetch(members.iter().map(|&member| self.inputs.row(member as usize)));
        for (at, &member) in members.iter().enumerate() {
            pass.signals[0].row_mut(at).copy_from_slice(self.inputs.row(member as usize));
        }
        network.forward(pass);
    }

    /// Takes `members` forward through `network`, and returns their summed loss.
    pub fn score(&self, network: &Network, pass: &mut Pass, members: &[u32], share: f32) -> f64 {
        self.forward(network, pass, members);
        network.loss(pass, (&self.target, &self.weights), members, share)
    }

    /// The mean over `members` of what `total` gives for a shard of them.
    fn mean(
        &self,
        network: &Network,
        members: &[u32],
        total: impl Fn(&mut Pass, &[u32]) -> f64 + Sync,
    ) -> f64 {
        let shards = members
            .par_chunks(SHARD_ROWS)
            .with_min_len(WORK_PER_SHARD / SHARD_ROWS / network.weight_count() + 1);
        let totals = shards
            .map_init(|| network.pass(SHARD_ROWS, true), |pass, members| total(pass, members));
        totals.collect::<Vec<_>>().iter().sum::<f64>() / members.len() as f64
    }

    pub fn mean_loss(&self, network: &Network, members: &[u32]) -> f64 {
        self.mean(network, members, |pass, members| self.score(network, pass, members, 1.0))
    }

    /// What a `goal` is compared with.
    pub fn error(&self, network: &Network, members: &[u32]) -> f64 {
        let outputs = network.outputs() as f64;
        let Target::Numbers(wanted) = &self.target else {
            let factor = if network.head == Head::Softmax { 1.0 } else { 2.0 / outputs };
            return factor * self.mean_loss(network, members);
        };
        let output = |sum: f64| {
            if network.head == Head::Logistic { 1.0 / (1.0 + (-sum).exp()) } else { sum }
        };
        self.mean(network, members, |pass, members| {
            self.forward(network, pass, members);
            let sums = &pass.signals[network.layers.len()];
            let square = |(at, unit): (usize, usize)| {
                let miss = output(sums.row(at)[unit].into()) - wanted[(members[at] as usize, unit)];
                self.weights.of(members[at] as usize) * (miss * self.units[unit].1).powi(2)
            };
            ndarray::indices((members.len(), self.units.len())).into_iter().map(square).sum::<f64>()
                / outputs
        })
    }

    /// The loss summed over `members`, and its slope by each of the network's flat weights.
    pub fn gradient(
        &self,
        network: &Network,
        members: &[u32],
        ctx: &FitCtx,
    ) -> Result<(f64, Array1<f64>)> {
        let flipped = network.flipped();
        let share = (members.len().div_ceil(16))
            .max(SHARD_ROWS)
            .max(WORK_PER_SHARD / network.weight_count());
        let parts = members.par_chunks(share).map(|members| {
            let (mut pass, mut loss) = (network.pass(SHARD_ROWS, true), 0.0);
            let mut sums: Vec<_> =
                network.layers.iter().map(|x| Dense::zeros(x.rows(), x.columns())).collect();
            for members in members.chunks(SHARD_ROWS) {
                ctx.keep_going()?;
                loss += self.score(network, &mut pass, members, 1.0);
                network.backward(&mut pass, &flipped);
                for (at, sum) in sums.iter_mut().enumerate() {
                    let rows = sum.rows();
                    transposed_product(
                        sum.band(rows),
                        (&pass.signals[at], 0),
                        &pass.slopes[at],
                        pass.rows,
                        true,
                    );
                }
            }
            Ok((loss, Network::flat(&sums)))
        });
        let parts = parts.collect::<Result<Vec<_>>>()?.into_iter();
        Ok(parts.reduce(|all, part| (all.0 + part.0, all.1 + part.1)).expect("there are rows"))
    }
}
