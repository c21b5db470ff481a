//! `gmdh`: the group method of data handling (Ivakhnenko, 1971).

mod combinatorial;
mod criterion;
mod formula;
mod multilayer;
mod network;

use ndarray::{Array2, s};
use rand::seq::SliceRandom;
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use self::criterion::Judge;
use self::formula::Variable;
use self::network::{Level, Network, Range};
use super::readout::Readout;
use crate::error::{Code, Error, Result};
use crate::learn::{
    Answers, Data, Encoder, FitCtx, Footprint, Inputs, Learner, Model, Names, Note, NoteKind, Shape,
};
use crate::math::{flat, flat_mut, grain, row};

const MOST_COMBINED_INPUTS: usize = 30;
const CALIBRATION_ROWS: usize = 2000;
const BAND: usize = 1024;
const CLAMPED: NoteKind = NoteKind::Flag(
    "they lie far outside what training saw, where a polynomial explodes, so their values were held within the `ranges` in the details.",
);

/// A self-organising polynomial network, whose result is a formula.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Params {
    /// `multilayer` grows layers of polynomials of pairs. `combinatorial` finds the best subset of the terms of one polynomial.
    mode: Mode,
    /// The terms: `linear` has a and b, `bilinear` also a·b, and `quadratic` also a² and b².
    polynomial: Polynomial,
    /// `regularity` is the error on the checking rows, `unbiasedness` the disagreement between
    /// fits on the two parts, and `mixed` a weighted sum.
    criterion: Criterion,
    /// The weight of unbiasedness in the `mixed` criterion.
    #[schemars(range(min = 0, max = 1))]
    mix: f64,
    /// The share of the rows that check, drawn at random. The others fit.
    #[schemars(extend("exclusiveMinimum" = 0, "exclusiveMaximum" = 1))]
    checking: f64,
    /// How many of the best go on to the next layer or size. Default: as many as there are inputs; 100 for `combinatorial`.
    #[schemars(range(min = 1, max = 20_000))]
    keep: Option<usize>,
    /// The most layers of `multilayer`.
    #[schemars(range(min = 1, max = 100))]
    max_layers: usize,
    /// Each layer sees the inputs too, beside the last layer's outputs.
    reuse_inputs: bool,
    /// The most terms of `combinatorial`, beside the constant.
    #[schemars(range(min = 1, max = 100))]
    max_terms: usize,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Mode {
    Multilayer,
    Combinatorial,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Polynomial {
    Linear,
    Bilinear,
    Quadratic,
}

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Criterion {
    Regularity,
    Unbiasedness,
    Mixed,
}

impl Default for Params {
    fn default() -> Self {
        Self {
            mode: Mode::Multilayer,
            polynomial: Polynomial::Quadratic,
            criterion: Criterion::Regularity,
            mix: 0.5,
            checking: 0.4,
            keep: None,
            max_layers: 20,
            reuse_inputs: true,
            max_terms: 30,
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Gmdh {
    encoder: Encoder,
    readout: Readout,
    mode: Mode,
    ranges: Vec<Range>,
    /// One for each target or class.
    networks: Vec<Network>,
}

/// The search for one output's network.
struct Search<'a> {
    params: &'a Params,
    /// A row for each input.
    inputs: &'a Array2<f64>,
    target: &'a [f64],
    judge: Judge,
    keep: usize,
}

impl Params {
    fn keep(&self, inputs: usize) -> usize {
        self.keep.unwrap_or(if self.mode == Mode::Multilayer { inputs } else { 100 })
    }

    fn judge(&self, rows: usize) -> Judge {
        let checking = ((rows as f64 * self.checking).round() as usize).max(1).min(rows - 1);
        let mix = match self.criterion {
            Criterion::Regularity => 0.0,
            Criterion::Unbiasedness => 1.0,
            Criterion::Mixed => self.mix,
        };
        Judge::new(mix, [rows - checking, checking])
    }
}

impl Learner for Params {
    fn check(&self, data: &Data) -> Result<()> {
        let inputs = if self.mode == Mode::Combinatorial { data.encoder().width() } else { 0 };
        if inputs <= MOST_COMBINED_INPUTS {
            return Ok(());
        }
        let detail = format!(
            "A combinatorial search takes up to {MOST_COMBINED_INPUTS} inputs, and these features make {inputs}, whose subsets fit in no memory. \
             Use the `mode` `multilayer`, or fewer `features`."
        );
        Err(Error::new(Code::LimitExceeded, detail).at_pointer("/params/mode"))
    }

    fn memory(&self, Shape { rows, inputs, outputs }: Shape) -> f64 {
        let keep = self.keep(inputs as usize) as f64;
        let search = match self.mode {
            Mode::Multilayer => {
                rows * (2.0 * keep).max(keep.min(self.max_layers as f64) * self.max_layers as f64)
            }
            Mode::Combinatorial => (2e5 + 500.0 * keep) * (self.max_terms as f64 + 10.0) + 1e7,
        };
        8.0 * (2.0 * rows * (inputs + outputs) + search)
    }

    fn smaller(&self) -> Option<&'static str> {
        Some("Lower `keep`, or use fewer rows or columns.")
    }

    fn fit(&self, data: &Data, ctx: &FitCtx) -> Result<Box<dyn Model>> {
        let mut rows = data.inputs.rows.to_vec();
        rows.shuffle(&mut ctx.random());
        // Scaling changes no polynomial, and keeps the powers within reach of each other.
        let (encoder, data) = (data.standardiser(), data.with_rows(&rows));
        let (points, (readout, wanted)) = (encoder.encode(&data.inputs), Readout::new(&data));
        let inputs = &points.t().as_standard_layout().into_owned();
        let keep = self.keep(encoder.width());
        ctx.resolve("keep", keep);
        let search = |output: usize| {
            let (target, judge) = (&wanted.column(output).to_vec()[..], self.judge(rows.len()));
            let own = ctx.nth(output, wanted.ncols());
            let ctx = if wanted.ncols() > 1 { own.stage(output + 1) } else { own };
            let search = Search { params: self, inputs, target, judge, keep };
            match self.mode {
                Mode::Multilayer => search.multilayer(&ctx),
                Mode::Combinatorial => search.combinatorial(&ctx),
            }
        };
        let networks = (0..wanted.ncols()).map(search).collect::<Result<_>>()?;
        let ranges = (0..encoder.width()).map(|input| Range::around(row(inputs, input))).collect();
        let mut gmdh = Gmdh { encoder, readout, mode: self.mode, ranges, networks };
        if gmdh.readout.has_classes() {
            let first = self
                .judge(rows.len())
                .fitting_rows()
                .max(rows.len().saturating_sub(CALIBRATION_ROWS));
            let scores = gmdh.scores(&points.slice(s![first.., ..]).to_owned(), ctx)?.0;
            gmdh.readout.calibrate(&scores, &wanted.slice(s![first.., ..]).to_owned());
        }
        Ok(Box::new(gmdh))
    }
}

impl Gmdh {
    /// Also gives 1 for each point that was clamped.
    fn scores(&self, points: &Array2<f64>, ctx: &FitCtx) -> Result<(Array2<f64>, Vec<f64>)> {
        let width = self.networks.len();
        let (mut scores, mut clamped) =
            (Array2::zeros((points.nrows(), width)), vec![0.0; points.nrows()]);
        let bands =
            flat_mut(&mut scores).par_chunks_mut(BAND * width).zip(clamped.par_chunks_mut(BAND));
        let bands = bands.zip(flat(points).par_chunks(BAND * points.ncols()));
        bands.with_min_len(grain(BAND * self.footprint().work_per_row)).try_for_each(
            |((scores, clamped), points)| {
                for (at, network) in self.networks.iter().enumerate() {
                    let output = network.output(points, &self.ranges, clamped);
                    scores
                        .chunks_mut(width)
                        .zip(output)
                        .for_each(|(scores, value)| scores[at] = value);
                }
                ctx.keep_going()
            },
        )?;
        Ok((scores, clamped))
    }

    fn variables(&self, names: &Names) -> Vec<Variable> {
        let inputs =
            self.encoder.input_names(names.features).into_iter().zip(self.encoder.scalings());
        let variable = |((name, (center, factor)), &range): ((_, (_, f64)), _)| Variable {
            name,
            center,
            unit: 1.0 / factor,
            range,
        };
        inputs.zip(&self.ranges).map(variable).collect()
    }
}

impl Model for Gmdh {
    fn keeps_rows(&self) -> bool {
        false
    }

    fn predict(&self, inputs: &Inputs, ctx: &FitCtx) -> Result<Answers> {
        let (scores, clamped) = self.scores(&self.encoder.encode(inputs), ctx)?;
        Ok(Answers {
            output: self.readout.output(scores),
            notes: vec![Note::new("clamped", CLAMPED, clamped)],
        })
    }

    fn footprint(&self) -> Footprint {
        let terms: usize =
            self.networks.iter().flat_map(|x| &x.nodes).map(|node| node.terms.len()).sum();
        Footprint {
            bytes: 64 * (terms + self.ranges.len()),
            work_per_row: 4 * terms,
            bytes_per_row: 8 * self.ranges.len() + 32,
        }
    }

    fn details(&self, names: &Names) -> Result<Value> {
        let (key, list) =
            if self.mode == Mode::Multilayer { ("layer", "layers") } else { ("terms", "sizes") };
        let mut equations = self.readout.name_outputs(names);
        for (at, (equation, network)) in equations.iter_mut().zip(&self.networks).enumerate() {
            let name = names.outputs[at]
                .as_str()
                .filter(|_| !self.readout.has_classes())
                .unwrap_or("score");
            let (offset, factor) = self.readout.unit(at);
            equation.extend(formula::describe(
                network,
                self.variables(names),
                (name, offset, factor),
            ));
            let level = |(number, Level { criterion, candidates }): (usize, &Level)| json!({key: number, "criterion": criterion, "candidates": candidates, "is_best": number == network.level});
            equation.insert(list.to_owned(), (1..).zip(&network.levels).map(level).collect());
        }
        Ok(json!({"sharpness": self.readout.sharpness(), "equations": equations}))
    }
}
