//! `perceptron`: a weight vector for each class, corrected until it makes no errors (Rosenblatt, 1958).
//! Where that cannot be, the best weights stay in a pocket (Gallant, 1990).

mod rules;

use std::f64::consts::SQRT_2;

use ndarray::{Array2, Axis, s};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use self::rules::{Rule, Setup};
use super::linear::Linear;
use crate::error::{Error, Result};
use crate::learn::{
    Answers, Data, FitCtx, Footprint, Inputs, Learner, Model, Names, Shape, Target, Weights,
    sharpness,
};
use crate::math::distance::dot;
use crate::math::random::sample;
use crate::math::separation::{Classed, Finding, scores};
use crate::math::{flat, pick};

/// Weights are judged on at most so many rows, until they make no error there.
const JUDGED_ROWS: usize = 20_000;
const SHARPENED_ROWS: usize = 500;
/// So many epochs without a gain raise the question whether the rows are separable at all.
const PATIENCE: usize = 5;
const MOST_EPOCHS: f64 = 1000.0;
/// The operations after which a rule is not given more epochs unasked.
const MOST_WORK: f64 = 2e9;

/// A linear classifier that corrects itself on each error. It finds out whether the classes are separable.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Params {
    /// `fixed_increment` adds a wrong row to the weights, and `relaxation` as much of it as reaches the margin.
    /// `widrow_hoff` descends the squared error, and `ho_kashyap` solves least squares toward growing margins.
    rule: Rule,
    /// The size of a correction; below 2 for all rules but `fixed_increment`. Default: 1; 1.5 for `relaxation` and `ho_kashyap`; 0.2 for `widrow_hoff`.
    #[schemars(range(min = 1e-12, max = 1e12))]
    learning_rate: Option<f64>,
    /// For `fixed_increment`: the lead that a row's class must exceed to be left alone.
    #[schemars(range(min = 0, max = 1e12))]
    margin: f64,
    /// The most passes over the rows. Default: as many as help, and then a solver finishes rows that are separable.
    #[schemars(range(min = 1, max = 100_000_000))]
    epochs: Option<usize>,
    /// Takes the rows in a new order in each epoch.
    shuffle: bool,
}

impl Default for Params {
    fn default() -> Self {
        Self {
            rule: Rule::default(),
            learning_rate: None,
            margin: 0.0,
            epochs: None,
            shuffle: true,
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Perceptron {
    linear: Linear,
    report: Report,
}

#[derive(Default, Serialize, Deserialize)]
struct Report {
    /// Null where the solver could not tell.
    separable: Option<bool>,
    training_errors: usize,
    corrections: usize,
    epochs_run: usize,
    best_epoch: usize,
    finished_by_solver: bool,
    novikoff: Option<Novikoff>,
}

/// `fixed_increment` makes at most `bound` corrections on rows within `radius` that a plane parts by `margin` (Novikoff, 1962).
#[derive(Serialize, Deserialize)]
struct Novikoff {
    radius: f64,
    margin: f64,
    bound: f64,
}

impl Params {
    fn setup(&self) -> Setup {
        let (rate, margin) = match self.rule {
            Rule::FixedIncrement => (1.0, self.margin),
            Rule::Relaxation | Rule::HoKashyap => (1.5, 1.0),
            Rule::WidrowHoff => (0.2, 1.0),
        };
        Setup {
            rule: self.rule,
            rate: self.learning_rate.unwrap_or(rate),
            margin,
            shuffle: self.shuffle,
        }
    }

    /// The best weights that the rule reaches.
    fn train(
        &self,
        rows: Classed,
        weights: &Weights,
        report: &mut Report,
        ctx: &FitCtx,
    ) -> Result<Array2<f64>> {
        let mut trainer = self.setup().trainer(rows, weights, ctx)?;
        let judged = sample(&mut ctx.random(), rows.codes.len(), JUDGED_ROWS);
        let (points, codes) =
            (pick(rows.points, &judged), Vec::from_iter(judged.iter().map(|&at| rows.codes[at])));
        let error = |candidate: &Array2<f64>| {
            let leads = Classed { points: &points, codes: &codes, ..rows }.margins(candidate);
            let wrong = leads
                .iter()
                .zip(&judged)
                .filter(|row| *row.0 <= 0.0)
                .map(|row| weights.of(*row.1))
                .sum::<f64>()
                + 0.0;
            (
                wrong / judged.len() as f64,
                wrong == 0.0 && rows.margins(candidate).iter().all(|&lead| lead > self.margin),
            )
        };
        let work = (rows.points.len() * rows.classes) as f64;
        let epochs = self
            .epochs
            .unwrap_or((MOST_WORK / work).clamp(4.0 * PATIENCE as f64, MOST_EPOCHS) as usize);
        let (mut pocket, mut last_gain, mut solved) = ((f64::INFINITY, rows.zeros()), 0, None);
        for epoch in 1..=epochs {
            report.corrections += trainer.epoch(ctx)?;
            report.epochs_run = epoch;
            for candidate in trainer.candidates() {
                let (error, is_done) = error(&candidate);
                last_gain = if error < pocket.0 - 0.001 { epoch } else { last_gain };
                if error <= pocket.0 {
                    (pocket, report.best_epoch) = ((error, candidate), epoch);
                }
                if is_done {
                    ctx.record(epoch, epoch, &[("error", 0.0)])?;
                    return Ok(pocket.1);
                }
            }
            ctx.record(epoch, epochs, &[("error", pocket.0)])?;
            if self.epochs.is_none() && epoch >= last_gain + PATIENCE && solved.is_none() {
                let found = solved.insert(rows.separate(|| ctx.keep_going())?);
                // Least squares does not aim at the errors, so more of it would not end them.
                if found.0 != Finding::Separable || self.rule == Rule::WidrowHoff {
                    break;
                }
            }
        }
        let (finding, plane) = solved.map_or_else(|| rows.separate(|| ctx.keep_going()), Ok)?;
        report.separable = (finding != Finding::Undecided).then_some(finding == Finding::Separable);
        report.finished_by_solver =
            finding == Finding::Separable && self.epochs.is_none() && rows.errors(&pocket.1) > 0;
        Ok(if report.finished_by_solver { plane } else { pocket.1 })
    }

    fn novikoff(
        &self,
        rows: Classed,
        plane: &Array2<f64>,
        weights: &Weights,
        ctx: &FitCtx,
    ) -> Result<Novikoff> {
        let square = 1.0
            + flat(rows.points).chunks(rows.points.ncols()).map(|x| dot(x, x)).fold(0.0, f64::max);
        // A correction moves two vectors, which makes all lengths √2 times those of the two-class textbook case.
        let margin = rows.widen(plane.clone(), || ctx.keep_going())?.1 / SQRT_2;
        let (least, most) = (0..rows.codes.len())
            .map(|at| weights.of(at))
            .fold((f64::MAX, 0.0), |(a, b), x| (x.min(a), x.max(b)));
        let bound = (most * square + self.margin / self.setup().rate) / (least * margin * margin);
        Ok(Novikoff { radius: square.sqrt(), margin, bound })
    }
}

impl Report {
    fn warn(&self, rows: usize, ctx: &FitCtx) {
        let kept = format!(
            "The best weights were kept, which get {} of {rows} training rows wrong.",
            self.training_errors
        );
        match self.separable {
            _ if self.finished_by_solver => {
                let message = format!(
                    "The classes are separable, but the rule had not parted them after {} epochs, so a solver found the weights. Give `epochs` to keep the rule's own.",
                    self.epochs_run
                );
                ctx.warn("finished_by_solver", message);
            }
            _ if self.training_errors == 0 => {}
            Some(false) => {
                ctx.warn("not_separable", format!("The classes are not linearly separable. {kept}"))
            }
            Some(true) => ctx.warn(
                "not_converged",
                format!("The classes are separable, but `epochs` ran out. {kept}"),
            ),
            None => ctx.warn(
                "not_converged",
                format!("No weights were found that part the classes. {kept}"),
            ),
        }
    }
}

impl Learner for Params {
    fn check(&self, data: &Data) -> Result<()> {
        if self.rule != Rule::FixedIncrement && self.margin > 0.0 {
            return Err(Error::invalid(
                "/params/margin",
                "Only under `fixed_increment` does `margin` change the result. Remove it, or change `rule`.",
            ));
        }
        if self.rule != Rule::FixedIncrement && self.setup().rate >= 2.0 {
            let detail = format!(
                "Under the rule {}, a `learning_rate` of 2 or more overshoots for ever. Lower it.",
                json!(self.rule)
            );
            return Err(Error::invalid("/params/learning_rate", detail));
        }
        if self.rule == Rule::HoKashyap && !data.weights.are_equal() {
            return Err(Error::invalid(
                "/weight",
                "The rule `ho_kashyap` cannot weigh rows. Remove `weight`, or change `rule`.",
            ));
        }
        Ok(())
    }

    fn takes_weights(&self) -> bool {
        true
    }

    fn memory(&self, Shape { rows, inputs, outputs }: Shape) -> f64 {
        let (copies, solved) = (
            if self.rule == Rule::HoKashyap { 3.0 } else { 1.0 },
            rows.min(JUDGED_ROWS as f64 + 64.0 * inputs),
        );
        8.0 * (rows * (copies * inputs + 3.0 * outputs + 4.0)
            + inputs * (5.0 * solved + 8.0 * inputs.min(rows) + 40.0 * outputs))
    }

    fn fit(&self, data: &Data, ctx: &FitCtx) -> Result<Box<dyn Model>> {
        let (encoder, targets, weights) =
            (data.encoder(), data.targets(), data.row_weights().relative());
        let points = encoder.encode(&data.inputs);
        let rows = Classed {
            points: &points,
            codes: targets.codes().unwrap_or_default(),
            classes: targets.width(),
        };
        let mut report = Report::default();
        let plane = self.train(rows, &weights, &mut report, ctx)?;
        report.training_errors = rows.errors(&plane);
        if report.training_errors == 0 {
            (report.separable, report.novikoff) =
                (Some(true), Some(self.novikoff(rows, &plane, &weights, ctx)?));
        }
        report.warn(data.rows(), ctx);
        ctx.resolve("learning_rate", self.setup().rate);
        ctx.resolve("epochs", self.epochs.unwrap_or(report.epochs_run));

        let (weights, intercepts) =
            (plane.slice(s![..-1, ..]).to_owned(), plane.slice(s![-1, ..]).to_vec());
        let sharpness = Some(sharpness_for(&points, &targets, &plane, ctx));
        Ok(Box::new(Perceptron {
            linear: Linear { encoder, weights, intercepts, sharpness },
            report,
        }))
    }
}

fn sharpness_for(points: &Array2<f64>, targets: &Target, plane: &Array2<f64>, ctx: &FitCtx) -> f64 {
    let some = sample(&mut ctx.random(), points.nrows(), SHARPENED_ROWS.max(20 * targets.width()));
    let scores = scores(&pick(points, &some), plane.view());
    let size = scores.std_axis(Axis(1), 0.0).mean().unwrap_or_default();
    let shrink = Some(0.3 / size).filter(|shrink| shrink.is_normal()).unwrap_or(1.0);
    shrink
        * sharpness(
            &(scores * shrink),
            &targets.select(&Vec::from_iter(some.iter().map(|&at| at as u32))).into_matrix(),
        )
}

impl Model for Perceptron {
    fn keeps_rows(&self) -> bool {
        false
    }

    fn predict(&self, inputs: &Inputs, ctx: &FitCtx) -> Result<Answers> {
        self.linear.predict(inputs, ctx)
    }

    fn footprint(&self) -> Footprint {
        self.linear.footprint()
    }

    fn details(&self, names: &Names) -> Result<Value> {
        let mut details = json!(self.report);
        details["scale"] = json!(self.linear.encoder.scale);
        details["sharpness"] = json!(self.linear.sharpness);
        details["equations"] = self.linear.details(names)?["equations"].take();
        Ok(details)
    }
}
