//! `mlp`: a multilayer perceptron, trained by backpropagation (Rumelhart, Hinton and Williams, 1986).

use ndarray::Array2;
use rand::seq::SliceRandom;
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::descent::Examples;
use super::network::{Activation, Head, Network};
use super::training::{Outcome, Schedule};
use crate::error::Result;
use crate::learn::{
    Data, Encoder, FitCtx, Footprint, Inputs, Learner, Model, Names, Output, Shape, Target,
};
use crate::math::dense::Dense;
use crate::math::optimizer::Rule;
use crate::math::{flat_mut, grain, softmax};

const FEWEST_ROWS: usize = 20;
const LARGE_TABLE: usize = 10_000;
const PREDICTED_ROWS: usize = 96;

/// A multilayer perceptron: the general-purpose neural network.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Params {
    /// The number of units in each hidden layer.
    #[schemars(length(max = 32), inner(range(min = 1, max = 65_536)))]
    hidden: Vec<usize>,
    /// The function of the hidden units.
    activation: Activation,
    /// Adam, or plain gradient descent with `momentum`.
    optimizer: Optimizer,
    /// The size of the steps. Default: 0.003 for `adam` and 0.01 for `sgd`.
    #[schemars(range(max = 1e30), extend("exclusiveMinimum" = 0))]
    learning_rate: Option<f64>,
    /// The share of its last step that `sgd` repeats.
    #[schemars(range(min = 0), extend("exclusiveMaximum" = 1))]
    momentum: f64,
    /// The most passes over the rows. Default: by the size of the table.
    #[schemars(range(min = 1, max = 10_000_000))]
    epochs: Option<usize>,
    /// The rows in each step. Default: by the size of the table.
    #[schemars(range(min = 1))]
    batch_size: Option<usize>,
    /// The penalty on the squared weights, against the loss summed over all rows. Default: 1 with early
    /// stopping; otherwise chosen by cross-validation, or 0.01 if `epochs` is given.
    #[schemars(range(min = 0, max = 1e12))]
    l2: Option<f64>,
    /// Holds out a tenth of the rows, stops when their loss no longer falls, and keeps the best epoch.
    /// Default: on from 10,000 rows, unless `epochs` is given.
    early_stopping: Option<bool>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Optimizer {
    Adam,
    Sgd,
}

impl Default for Params {
    fn default() -> Self {
        Self {
            hidden: vec![128, 128],
            activation: Activation::Relu,
            optimizer: Optimizer::Adam,
            learning_rate: None,
            momentum: 0.9,
            epochs: None,
            batch_size: None,
            l2: None,
            early_stopping: None,
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Mlp {
    encoder: Encoder,
    network: Network,
    /// The mean and deviation of each numeric target.
    target_units: Vec<(f64, f64)>,
    epochs_run: usize,
    best_epoch: usize,
}

impl Params {
    /// A small table has no rows to spare for early stopping, and cross-validation is cheap there.
    fn chooses_penalty(&self, rows: usize) -> bool {
        let is_left_open =
            self.l2.is_none() && self.epochs.is_none() && self.early_stopping != Some(true);
        is_left_open && (FEWEST_ROWS..LARGE_TABLE).contains(&rows)
    }

    fn schedule(&self, rows: usize) -> Schedule {
        let batch_size =
            self.batch_size.unwrap_or((rows / 32).next_power_of_two().clamp(16, 256)).min(rows);
        let epochs_for = |steps: usize| steps / rows.div_ceil(batch_size);
        let usual_epochs = if rows < LARGE_TABLE {
            epochs_for(2000).max(100)
        } else {
            epochs_for(20_000).clamp(10, 300)
        };
        let (rule, usual_rate) = match self.optimizer {
            Optimizer::Adam => (Rule::Adam, 0.003),
            Optimizer::Sgd => (Rule::Momentum(self.momentum as f32), 0.01),
        };
        let early_stopping =
            rows > 1 && self.early_stopping.unwrap_or(self.epochs.is_none() && rows >= LARGE_TABLE);
        Schedule {
            rule,
            learning_rate: self.learning_rate.unwrap_or(usual_rate),
            epochs: self.epochs.unwrap_or(usual_epochs),
            batch_size,
            l2: self.l2.unwrap_or(if early_stopping { 1.0 } else { 0.01 }),
            early_stopping,
        }
    }
}

impl Learner for Params {
    fn memory(&self, Shape { rows, inputs, outputs }: Shape) -> f64 {
        let schedule = self.schedule(rows as usize);
        let hidden = self.hidden.iter().map(|&units| units as f64);
        let widths: Vec<f64> =
            [inputs].into_iter().chain(hidden).chain([outputs]).map(|x| x + 16.0).collect();
        let weights: f64 = widths.windows(2).map(|pair| pair[0] * pair[1]).sum();
        let per_fit =
            10.0 * weights + 4.0 * (schedule.batch_size + 512) as f64 * widths.iter().sum::<f64>();
        4.0 * (rows * widths[0]
            + per_fit * if self.chooses_penalty(rows as usize) { 5.0 } else { 1.0 })
    }

    fn fit(&self, data: &Data, ctx: &FitCtx) -> Result<Box<dyn Model>> {
        let encoder = data.encoder();
        let mut examples = Examples {
            inputs: Dense::zeros(data.rows(), encoder.width() + 1),
            target: data.targets(),
        };
        let band = examples.inputs.band(data.rows());
        encoder.encode_into(&data.inputs, band.values, band.stride);
        let target_units = examples.target.standardise();

        let mut random = ctx.random();
        let head = if matches!(examples.target, Target::Classes { .. }) {
            Head::Softmax
        } else {
            Head::Identity
        };
        let sizes = [&[encoder.width()], &self.hidden[..], &[examples.target.width()]].concat();
        let start = Network::new(&sizes, self.activation, head, &mut random);
        let mut rows: Vec<u32> = (0..data.rows() as u32).collect();
        rows.shuffle(&mut random);

        let (mut schedule, mut ctx) = (self.schedule(rows.len()), *ctx);
        if self.chooses_penalty(rows.len()) {
            schedule.l2 =
                schedule.best_penalty(&start, &examples, &rows, &ctx.part(0.0..0.8).trial())?;
            ctx = ctx.part(0.8..1.0);
        }
        json!(schedule)
            .as_object()
            .into_iter()
            .flatten()
            .for_each(|(name, value)| ctx.resolve(name, value));
        let Outcome { network, best_epoch, epochs_run } =
            schedule.train(&start, &examples, &rows, &ctx)?;
        Ok(Box::new(Mlp { encoder, network, target_units, epochs_run, best_epoch }))
    }
}

impl Model for Mlp {
    fn predict(&self, inputs: &Inputs, ctx: &FitCtx) -> Result<Output> {
        let (network, width) = (&self.network, self.network.outputs());
        let mut answers = Array2::zeros((inputs.rows.len(), width));
        let bands = flat_mut(&mut answers)
            .par_chunks_mut(PREDICTED_ROWS * width)
            .zip(inputs.rows.par_chunks(PREDICTED_ROWS));
        bands.with_min_len(grain(network.weight_count())).try_for_each_init(
            || network.pass(inputs.rows.len().min(PREDICTED_ROWS), false),
            |pass, (answers, rows)| {
                pass.rows = rows.len();
                let band = pass.signals[0].band(rows.len());
                band.values.fill(0.0);
                self.encoder.encode_into(&Inputs { rows, ..*inputs }, band.values, band.stride);
                network.forward(pass);
                for (at, answer) in answers.chunks_mut(width).enumerate() {
                    let sums = pass.signals[network.layers.len()].row(at);
                    answer.iter_mut().zip(sums).for_each(|(answer, &sum)| *answer = sum.into());
                    answer
                        .iter_mut()
                        .zip(&self.target_units)
                        .for_each(|(x, (mean, std))| *x = mean + std * *x);
                    if network.head == Head::Softmax {
                        softmax(answer);
                    }
                }
                ctx.keep_going()
            },
        )?;
        Ok(if network.head == Head::Softmax {
            Output::Probabilities(answers)
        } else {
            Output::Numbers(answers)
        })
    }

    fn footprint(&self) -> Footprint {
        let weights = self.network.weight_count();
        Footprint { bytes: 4 * weights, work_per_row: weights, bytes_per_row: 0 }
    }

    fn details(&self, names: &Names) -> Result<Value> {
        let layer = |layer: &Dense| {
            let weights: Vec<_> = (0..layer.rows() - 1).map(|row| layer.row(row)).collect();
            json!({"units": layer.columns(), "weights": weights, "biases": layer.row(layer.rows() - 1)})
        };
        let inputs =
            self.encoder.input_names(names.features).into_iter().zip(self.encoder.scalings());
        let inputs = inputs.map(
            |(name, (center, factor))| json!({"name": name, "center": center, "factor": factor}),
        );
        let output = |(at, name)| match self.target_units.get(at) {
            Some((mean, std)) => json!({"target": name, "mean": mean, "std": std}),
            None => json!({"class": name}),
        };
        Ok(json!({
            "activation": self.network.activation,
            "link": self.network.head,
            "epochs_run": self.epochs_run,
            "best_epoch": self.best_epoch,
            "inputs": inputs.collect::<Vec<_>>(),
            "outputs": names.outputs.iter().enumerate().map(output).collect::<Vec<_>>(),
            "layers": self.network.layers.iter().map(layer).collect::<Vec<_>>(),
        }))
    }
}
