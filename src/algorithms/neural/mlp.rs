//! `mlp`: a multilayer perceptron, trained by backpropagation (Rumelhart, Hinton and Williams, 1986).

use ndarray::Array2;
use rand::seq::SliceRandom;
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::descent::{Descent, Examples};
use super::network::{Activation, Head, Network};
use crate::error::{Code, Error, Result};
use crate::learn::{
    Data, Encoder, FitCtx, Footprint, Inputs, Learner, Model, Names, Output, Shape, Target,
};
use crate::math::dense::{Dense, combine};
use crate::math::optimizer::{Rule, Step};
use crate::math::{flat_mut, grain, softmax};

/// A loss this many times the first means that the weights have run away.
const RUNAWAY: f64 = 1e4;
const PREDICTED_ROWS: usize = 96;

/// A multilayer perceptron: the general-purpose neural network.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Params {
    /// The number of units in each hidden layer. Default: by the size of the table.
    #[schemars(length(max = 32), inner(range(min = 1, max = 65_536)))]
    hidden: Option<Vec<usize>>,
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
    /// The penalty on the squared weights, against the loss summed over all rows.
    #[schemars(range(min = 0, max = 1e12))]
    l2: Option<f64>,
    /// Holds out some rows, stops when their loss no longer falls, and keeps the best epoch.
    /// Default: on, unless `epochs` is given or there are under 100 rows.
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
            hidden: None,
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

/// The parameters, with every choice made.
#[derive(Serialize)]
struct Schedule {
    hidden: Vec<usize>,
    learning_rate: f64,
    epochs: usize,
    batch_size: usize,
    l2: f64,
    early_stopping: bool,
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

fn knob(name: &str, default: f64) -> f64 {
    std::env::var(name).map_or(default, |x| x.parse().unwrap())
}

impl Params {
    fn schedule(&self, rows: usize) -> Schedule {
        let batch_size = self
            .batch_size
            .unwrap_or((rows / knob("BDIV", 32.0) as usize).next_power_of_two().clamp(16, 256))
            .min(rows);
        let steps_per_epoch = rows.div_ceil(batch_size);
        let width = knob("W", 128.0) as usize;
        Schedule {
            hidden: self.hidden.clone().unwrap_or_else(|| vec![width; knob("D", 2.0) as usize]),
            learning_rate: self.learning_rate.unwrap_or(if self.optimizer == Optimizer::Adam {
                knob("LR", 0.003)
            } else {
                0.01
            }),
            epochs: self
                .epochs
                .unwrap_or((knob("STEPS", 30000.0) as usize / steps_per_epoch).clamp(10, 500)),
            batch_size,
            l2: self.l2.unwrap_or(knob("L2", 1.0)),
            early_stopping: rows > 1
                && self.early_stopping.unwrap_or(self.epochs.is_none() && rows >= 100),
        }
    }
}

impl Learner for Params {
    fn memory(&self, Shape { rows, inputs, outputs }: Shape) -> f64 {
        let schedule = self.schedule(rows as usize);
        let hidden = schedule.hidden.iter().map(|&units| units as f64);
        let widths: Vec<f64> =
            [inputs].into_iter().chain(hidden).chain([outputs]).map(|x| x + 16.0).collect();
        let weights: f64 = widths.windows(2).map(|pair| pair[0] * pair[1]).sum();
        4.0 * (rows * widths[0]
            + 10.0 * weights
            + 4.0 * (schedule.batch_size + 512) as f64 * widths.iter().sum::<f64>())
    }

    fn fit(&self, data: &Data, ctx: &FitCtx) -> Result<Box<dyn Model>> {
        let schedule = self.schedule(data.rows());
        json!(schedule)
            .as_object()
            .into_iter()
            .flatten()
            .for_each(|(name, value)| ctx.resolve(name, value));
        let encoder = data.encoder();
        let mut examples = Examples {
            inputs: Dense::zeros(data.rows(), encoder.width() + 1),
            target: data.targets(),
        };
        let band = examples.inputs.band(data.rows());
        encoder.encode_into(&data.inputs, band.values, band.stride);
        let target_units = examples.target.standardise();

        let head = if matches!(examples.target, Target::Classes { .. }) {
            Head::Softmax
        } else {
            Head::Identity
        };
        let sizes = [&[encoder.width()], &schedule.hidden[..], &[examples.target.width()]].concat();
        let network = Network::new(&sizes, self.activation, head, &mut ctx.random());
        let rule = if self.optimizer == Optimizer::Adam {
            Rule::Adam
        } else {
            Rule::Momentum(self.momentum as f32)
        };
        let (network, best_epoch, epochs_run) = schedule.train(network, rule, &examples, ctx)?;
        Ok(Box::new(Mlp { encoder, network, target_units, epochs_run, best_epoch }))
    }
}

impl Schedule {
    /// The trained network, the epoch that it is from, and the number of epochs run.
    fn train(
        &self,
        network: Network,
        rule: Rule,
        examples: &Examples,
        ctx: &FitCtx,
    ) -> Result<(Network, usize, usize)> {
        let mut random = ctx.random();
        let mut rows: Vec<u32> = (0..examples.inputs.rows() as u32).collect();
        let held = if self.early_stopping {
            rows.len().div_ceil(knob("VDIV", 8.0) as usize).min(5000)
        } else {
            0
        };
        rows.shuffle(&mut random);
        let held = rows.split_off(rows.len() - held);
        let step = Step {
            rule,
            rate: self.learning_rate as f32,
            l2: (self.l2 / rows.len() as f64) as f32,
        };
        let mut average = Average::new(&network);
        let mut best = (f64::INFINITY, network.clone(), 0);
        let first_loss = examples.mean_loss(&network, &rows[..rows.len().min(256)]).max(1.0);
        let mut descent = Descent::new(network, self.batch_size);

        let mut epoch = 0;
        while epoch < self.epochs {
            epoch += 1;
            rows.shuffle(&mut random);
            let mut loss = 0.0;
            for batch in rows.chunks(self.batch_size) {
                ctx.keep_going()?;
                loss += descent.step(examples, batch, step) / rows.len() as f64;
                if loss.is_nan() || loss > RUNAWAY * first_loss {
                    return Err(self.divergence(epoch));
                }
                average.follow(&descent.network);
            }
            average.catch_up(&descent.network);
            if held.is_empty() {
                ctx.record(epoch, self.epochs, &[("loss", loss)])?;
                continue;
            }
            let held_loss = examples.mean_loss(&average.network, &held);
            ctx.record(epoch, self.epochs, &[("loss", loss), ("validation_loss", held_loss)])?;
            if held_loss < best.0 {
                best = (held_loss, average.network.clone(), epoch);
            } else if epoch > best.2 + knob("PAT", 20.0) as usize + best.2 / 4 {
                break;
            }
        }
        let (network, best_epoch) =
            if held.is_empty() { (average.network, epoch) } else { (best.1, best.2) };
        // The last step's damage has not shown in any batch yet.
        let last_loss = examples.mean_loss(&network, &rows[..rows.len().min(256)]);
        if last_loss <= RUNAWAY * first_loss {
            Ok((network, best_epoch, epoch))
        } else {
            Err(self.divergence(epoch))
        }
    }

    fn divergence(&self, epoch: usize) -> Error {
        let detail = format!(
            "Training diverged in epoch {epoch}: the learning rate {} is too large. \
             Lower `learning_rate`, and keep the inputs scaled.",
            self.learning_rate
        );
        Error::new(Code::FitFailed, detail).at_pointer("/params/learning_rate")
    }
}

/// A running mean of the weights over about the last tenth of the steps (Polyak and Juditsky, 1992).
/// It evens out the noise that each batch leaves in them.
struct Average {
    network: Network,
    steps: usize,
    unseen: usize,
}

impl Average {
    fn new(network: &Network) -> Self {
        Self { network: network.clone(), steps: 0, unseen: 0 }
    }

    fn follow(&mut self, current: &Network) {
        self.steps += 1;
        self.unseen += 1;
        if self.unseen == 16 {
            self.catch_up(current);
        }
    }

    fn catch_up(&mut self, current: &Network) {
        let share = (knob("AVG", 10.0) as f32 * std::mem::take(&mut self.unseen) as f32
            / self.steps as f32)
            .min(1.0);
        for (mean, current) in self.network.layers.iter_mut().zip(&current.layers) {
            combine(mean.lines_mut().zip(current.lines()), |mean, x| mean + share * (x - mean));
        }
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
