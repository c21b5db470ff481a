//! `mlp`: a multilayer perceptron, trained by backpropagation (Rumelhart, Hinton and Williams, 1986).

mod descent;
mod examples;
mod network;
mod params;
mod second_order;
mod training;
mod watch;

use ndarray::Array2;
use rand::seq::SliceRandom;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use self::examples::Examples;
use self::network::{Head, Network};
pub use self::params::Params;
use self::params::Setup;
use self::training::{Optimizer, Schedule};
use self::watch::{Outcome, Report};
use crate::error::Result;
use crate::learn::{
    Answers, Data, Encoder, FitCtx, Footprint, Inputs, Learner, Model, Names, Shape, Task,
};
use crate::math::dense::Dense;
use crate::math::{flat_mut, grain, softmax};

const PREDICTED_ROWS: usize = 96;

#[derive(Serialize, Deserialize)]
pub struct Mlp {
    encoder: Encoder,
    network: Network,
    task: Task,
    /// For each numeric target, the offset and the factor that make it from an output.
    target_units: Vec<(f64, f64)>,
    report: Report,
    /// The loss by which each start was judged.
    restarts: Vec<f64>,
}

impl Learner for Params {
    fn check(&self, data: &Data) -> Result<()> {
        self.check_for(data.task(), data.shape())
    }

    fn takes_weights(&self) -> bool {
        true
    }

    fn memory(&self, shape: Shape) -> f64 {
        let Setup { hidden, schedule, trial_optimizer, .. } = self.setup(shape);
        let hidden = hidden.iter().map(|&units| units as f64);
        let widths: Vec<f64> = [shape.inputs]
            .into_iter()
            .chain(hidden)
            .chain([shape.outputs])
            .map(|x| x + 16.0)
            .collect();
        let weights: f64 = widths.windows(2).map(|pair| pair[0] * pair[1]).sum();
        let signals = |rows: usize| 4.0 * (rows + 512) as f64 * widths.iter().sum::<f64>();
        let per_fit = match schedule.optimizer {
            Optimizer::Adam | Optimizer::Sgd => 10.0 * weights + signals(schedule.batch_size),
            Optimizer::Lbfgs => 130.0 * weights + signals(512),
            Optimizer::Lm => self.curvature_memory(shape) / 4.0 + signals(512),
        };
        4.0 * (shape.rows * widths[0] + per_fit * if trial_optimizer.is_some() { 5.0 } else { 1.0 })
    }

    fn smaller(&self) -> Option<&'static str> {
        Some(
            "Use fewer rows, columns or `hidden` units. Of the optimizers, `adam` needs the least.",
        )
    }

    fn fit(&self, data: &Data, ctx: &FitCtx) -> Result<Box<dyn Model>> {
        let (encoder, head) = (data.encoder(), self.head(data.task()));
        let examples = Examples::new(data, &encoder, head);
        let mut setup = self.setup(data.shape());
        let sizes = [&[encoder.width()], &setup.hidden[..], &[examples.target.width()]].concat();
        let mut random = ctx.random();
        let mut start = Network::new(&sizes, setup.activation, head, &mut random);
        let mut rows: Vec<u32> = (0..data.rows() as u32).collect();
        rows.shuffle(&mut random);

        let mut ctx = *ctx;
        if let Some(optimizer) = setup.trial_optimizer {
            let (schedule, trial) =
                (Schedule { optimizer, ..setup.schedule }, ctx.part(0.0..0.8).trial());
            setup.schedule.l2 = schedule.best_penalty(&start, &examples, &rows, &trial)?;
            ctx = ctx.part(0.8..1.0);
        }
        let (mut best, mut restarts): (Option<Outcome>, _) = (None, Vec::new());
        for restart in 0..setup.restarts {
            let own = ctx.nth(restart, setup.restarts);
            let own = if setup.restarts > 1 { own.restart(restart + 1) } else { own };
            let outcome = setup.schedule.train(&start, &examples, &rows, &own)?;
            restarts.push(outcome.loss);
            if outcome.reached_goal() || best.as_ref().is_none_or(|best| outcome.loss < best.loss) {
                best = Some(outcome);
            }
            if best.as_ref().is_some_and(Outcome::reached_goal) {
                break;
            }
            start = Network::new(&sizes, setup.activation, head, &mut random);
        }
        let best = best.expect("there is at least one start");
        if setup.schedule.goal > 0.0 && !best.reached_goal() {
            let message = "The error stayed above `goal`. Raise it, use the optimizer `lm` on a small network, or allow more `hidden` units, `epochs` or `restarts`.";
            ctx.warn("goal_not_reached", message);
        }
        self.resolve(&setup, head, &ctx);
        let Outcome { network, report, .. } = best;
        let (task, target_units) = (data.task(), examples.units);
        Ok(Box::new(Mlp { encoder, network, task, target_units, report, restarts }))
    }
}

impl Mlp {
    /// Turns the last layer's sums into probabilities, or into the targets' units.
    fn finish(&self, sums: &mut [f64]) {
        let log_logistic = |x: f64| x.min(0.0) - (-x.abs()).exp().ln_1p();
        if self.network.head == Head::Logistic {
            sums.iter_mut().for_each(|x| *x = log_logistic(*x));
        }
        if self.task == Task::Classification {
            softmax(sums);
        }
        for (x, (offset, factor)) in sums.iter_mut().zip(&self.target_units) {
            *x = offset + factor * if self.network.head == Head::Logistic { x.exp() } else { *x };
        }
    }
}

impl Model for Mlp {
    fn keeps_rows(&self) -> bool {
        false
    }

    fn predict(&self, inputs: &Inputs, ctx: &FitCtx) -> Result<Answers> {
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
                    self.finish(answer);
                }
                ctx.keep_going()
            },
        )?;
        Ok(self.task.output(answers).into())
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
        let output = |(at, name)| match self.target_units.get(at) {
            Some((offset, factor)) => json!({"target": name, "offset": offset, "factor": factor}),
            None => json!({"class": name}),
        };
        Ok(json!({
            "activation": self.network.activation,
            "output": self.network.head,
            "epochs_run": self.report.epochs_run,
            "best_epoch": self.report.best_epoch,
            "stopped_by": self.report.stopped_by,
            "restarts": self.restarts,
            "inputs": self.encoder.describe(names.features),
            "outputs": names.outputs.iter().enumerate().map(output).collect::<Vec<_>>(),
            "layers": self.network.layers.iter().map(layer).collect::<Vec<_>>(),
        }))
    }
}
