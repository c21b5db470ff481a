//! `rbf`: a layer of radial units under a linear one, trained in two stages (Broomhead and Lowe, 1988; Moody and Darken, 1989).

mod exact;
mod greedy;
mod layers;
mod output;
mod refine;

use ndarray::{Array2, s};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use self::exact::Interpolation;
use self::layers::{Examples, Hidden, Network};
use self::output::Solved;
use super::super::prototypes::{Competition, distinct};
use super::super::readout::Readout;
use crate::algorithms::widths::{Candidate, Lengths, try_spreads};
use crate::error::{Error, Result};
use crate::learn::{
    Answers, Data, Encoder, FitCtx, Footprint, Inputs, Learner, Model, Names, Shape,
};
use crate::math::radial::Basis;
use crate::math::row;

const MOST_CHOSEN_CENTERS: usize = 1500;
const MOST_CHOSEN_REFINED: usize = 100;
/// Spreads are tried on at most so many rows and centres.
const TRIAL_ROWS: usize = 4000;
const TRIAL_CENTERS: usize = 500;
/// Fewer rows cannot tell signal from noise, and are taken at their word.
const FEWEST_ROWS: usize = 12;
/// Without a goal, `greedy` chooses on at most so many rows.
const GREEDY_ROWS: usize = 10_000;
const CALIBRATION_ROWS: usize = 1000;

/// A radial basis function network: a weighted sum of bumps around centres.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Params {
    /// A unit's answer at distance d: `gaussian` 2^−(d/s)², `multiquadric` √(d² + s²), `inverse_multiquadric`, one over that, or `inverse_quadratic` 1/(d² + s²).
    basis: Basis,
    /// The most units. Default: 60% of the rows, up to 1,500; with `refine` a tenth, up to 100; with a `goal` all, up to 1,500.
    #[schemars(range(min = 1))]
    centers: Option<usize>,
    /// Where the centres come from: `kmeans`, `random` rows, `all` rows (exact interpolation), or `greedy`
    /// (orthogonal least squares). Default: `kmeans`, or `greedy` with a `goal`.
    selection: Option<Selection>,
    /// The width s of the units, after scaling. Default: the one with the least estimated error on unseen rows.
    #[schemars(extend("exclusiveMinimum" = 0))]
    spread: Option<f64>,
    /// The ridge on the output weights. Default: by generalised cross-validation; 0 with `all` or a `goal`, and 0.001 below 12 rows.
    #[schemars(range(min = 0, max = 1e100))]
    l2: Option<f64>,
    /// `greedy` adds units until the mean squared error, in the target's units, is below this. Default: it adds those that help.
    #[schemars(range(min = 0))]
    goal: Option<f64>,
    /// Then moves the centres, each unit's spread and the weights by gradient, while that helps on rows held out.
    refine: bool,
    /// The most steps that `refine` takes.
    #[schemars(range(min = 1, max = 100_000))]
    epochs: usize,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Selection {
    Kmeans,
    Random,
    All,
    Greedy,
}

impl Default for Params {
    fn default() -> Self {
        Self {
            basis: Basis::Gaussian,
            centers: None,
            selection: None,
            spread: None,
            l2: None,
            goal: None,
            refine: false,
            epochs: 100,
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Rbf {
    encoder: Encoder,
    readout: Readout,
    network: Network,
    /// The spreads that were tried, best first.
    candidates: Vec<Candidate>,
    effective_parameters: Option<f64>,
}

impl Params {
    fn selection(&self) -> Selection {
        self.selection.unwrap_or(if self.goal.is_some() {
            Selection::Greedy
        } else {
            Selection::Kmeans
        })
    }

    fn centers(&self, rows: usize) -> usize {
        let usual = if self.goal().is_some() {
            MOST_CHOSEN_CENTERS
        } else if self.refine {
            (rows / 10).clamp(4, MOST_CHOSEN_REFINED)
        } else {
            (rows * 3 / 5).clamp(FEWEST_ROWS, MOST_CHOSEN_CENTERS)
        };
        self.centers.unwrap_or(usual).min(rows)
    }

    /// The number of units whose equations are summed.
    fn candidates(&self, rows: usize) -> usize {
        match self.selection() {
            Selection::All => rows,
            Selection::Greedy => self.centers(rows).max(MOST_CHOSEN_CENTERS).min(rows),
            _ => self.centers(rows),
        }
    }

    fn goal(&self) -> Option<f64> {
        self.goal.filter(|_| self.selection() == Selection::Greedy)
    }

    fn l2(&self, rows: usize) -> Option<f64> {
        self.l2.or(self.goal().map(|_| 0.0)).or((rows < FEWEST_ROWS).then_some(1e-3))
    }

    fn try_spreads(
        &self,
        centers: &Array2<f64>,
        examples: &Examples,
        ctx: &FitCtx,
    ) -> Result<Vec<Candidate>> {
        let (some, inner) = (examples.sample(TRIAL_ROWS, ctx), ctx.part(0.0..0.0));
        let count = self.centers(examples.rows()).min(TRIAL_CENTERS).min(centers.nrows());
        let centers = centers.slice(s![..count, ..]).to_owned();
        let range = (
            Lengths::of(&centers, ctx)?.spacing / 2.0,
            4.0 * Lengths::of(&some.points, ctx)?.radius,
        );
        try_spreads(range, 1, ctx, |spread| {
            match Solved::new(
                Hidden::new(self.basis, centers.clone(), spread),
                &some,
                self.l2,
                &inner,
            ) {
                Ok(solved) => Ok(solved.generalised_error()),
                Err(_) => ctx.keep_going().map(|()| f64::INFINITY),
            }
        })
    }

    /// Stage one places the units, and stage two weighs them.
    fn two_stages(
        &self,
        examples: &Examples,
        readout: &Readout,
        ctx: &FitCtx,
    ) -> Result<(Solved, Vec<Candidate>)> {
        let (rows, selection) = (examples.rows(), self.selection());
        let centers = match selection {
            Selection::Kmeans => Competition::brief(self.centers(rows))
                .settle(&examples.points, &ctx.part(0.0..0.1).trial())?,
            _ => distinct(&examples.points, self.candidates(rows), ctx),
        };
        let (candidates, spread) = match self.spread {
            Some(spread) => (Vec::new(), spread),
            None if rows < FEWEST_ROWS => (Vec::new(), Lengths::of(&centers, ctx)?.spacing),
            None => {
                let candidates =
                    self.try_spreads(&centers, examples, &ctx.part(0.1..0.4).stage(1))?;
                let best = candidates[0].spread;
                (candidates, best)
            }
        };
        ctx.resolve("spread", spread);
        let (hidden, ctx) = (Hidden::new(self.basis, centers, spread), ctx.part(0.4..1.0).stage(2));
        if selection != Selection::Greedy {
            let solved = Solved::new(hidden, examples, self.l2(rows), &ctx)?;
            let error = readout.mean_squared_error(&solved.solution.misses, rows as f64);
            ctx.record(1, 1, &[("error", error)])?;
            return Ok((solved, candidates));
        }
        let some = examples.sample(if self.goal.is_some() { rows } else { GREEDY_ROWS }, &ctx);
        let limits = (self.centers(rows), self.goal.or((rows < FEWEST_ROWS).then_some(0.0)));
        let network = greedy::choose(&hidden, &some, limits, readout, &ctx.part(0.0..0.9))?;
        let solved = Solved::new(network.hidden.clone(), examples, self.l2(rows), &ctx)?;
        let is_precise = self.l2(rows) == Some(0.0) && some.rows() == rows;
        Ok((if is_precise { solved.with_network(network) } else { solved }, candidates))
    }

    fn interpolate(
        &self,
        encoder: Encoder,
        mut readout: Readout,
        examples: &Examples,
        ctx: &FitCtx,
    ) -> Result<Rbf> {
        let interpolation = Interpolation { basis: self.basis, l2: self.l2.unwrap_or(0.0) };
        let (network, candidates) = interpolation.fit(examples, self.spread, ctx)?;
        let spread = network.hidden.spreads[0];
        if readout.has_classes() {
            let [scores, wanted] = interpolation.held_out_scores(examples, spread, ctx)?;
            readout.calibrate(&scores, &wanted);
        }
        let error =
            readout.mean_squared_error(&network.misses(examples, ctx)?, examples.rows() as f64);
        ctx.record(1, 1, &[("error", error)])?;
        ctx.resolve("spread", spread);
        ctx.resolve("l2", interpolation.l2);
        Ok(Rbf { encoder, readout, network, candidates, effective_parameters: None })
    }

    fn approximate(
        &self,
        encoder: Encoder,
        mut readout: Readout,
        examples: &Examples,
        ctx: &FitCtx,
    ) -> Result<Rbf> {
        let share = if self.refine { 0.3 } else { 1.0 };
        let (mut solved, candidates) =
            self.two_stages(examples, &readout, &ctx.part(0.0..share))?;
        if self.refine {
            let limits = (solved.solution.l2, self.epochs);
            let hidden = refine::refine(
                &solved.network.hidden,
                examples,
                limits,
                &ctx.part(share..0.9).stage(3),
            )?;
            solved = Solved::new(hidden, examples, self.l2(examples.rows()), &ctx.part(0.9..1.0))?;
        }
        if readout.has_classes() {
            let some = examples.sample(CALIBRATION_ROWS, ctx);
            readout.calibrate(&solved.left_out_scores(&some, ctx)?, &some.wanted);
        }
        if let Some(goal) = self.goal.filter(|&goal| goal > 0.0)
            && readout
                .mean_squared_error(&solved.network.misses(examples, ctx)?, examples.rows() as f64)
                > goal
        {
            ctx.warn(
                "goal_not_reached",
                "The error stayed above `goal`. Raise it or `centers`, or lower `spread`.",
            );
        }
        ctx.resolve("l2", solved.solution.l2);
        let effective_parameters = Some(solved.solution.freedom);
        Ok(Rbf { encoder, readout, network: solved.network, candidates, effective_parameters })
    }
}

impl Learner for Params {
    fn check(&self, data: &Data) -> Result<()> {
        let refuse =
            |name: &str, detail: &str| Err(Error::invalid(&format!("/params/{name}"), detail));
        match self.selection() {
            Selection::All if self.refine => refuse(
                "refine",
                "Exact interpolation leaves no error to refine. Remove `refine`, or use another `selection`.",
            ),
            Selection::All if self.centers.is_some_and(|count| count < data.rows()) => refuse(
                "centers",
                "`all` puts a unit on every row. Remove `centers`, or use another `selection`.",
            ),
            Selection::Kmeans | Selection::Random | Selection::All if self.goal > Some(0.0) => {
                refuse(
                    "goal",
                    "Only the `selection` `greedy` adds units until a `goal`. Use it, or remove `goal`.",
                )
            }
            _ => Ok(()),
        }
    }

    fn memory(&self, Shape { rows, inputs, outputs }: Shape) -> f64 {
        let units = self.candidates(rows as usize) as f64;
        let system = match self.selection() {
            Selection::All => units * (units + 5.0 * inputs + 8.0 * outputs + 512.0),
            _ => (units + outputs) * (10.0 * (units + outputs) + 8192.0) + 4.0 * (1 << 22) as f64,
        };
        8.0 * (rows * 3.0 * (inputs + outputs + 1.0) + 30.0 * units * inputs + system)
    }

    fn smaller(&self) -> Option<&'static str> {
        Some(match self.selection() {
            Selection::All => {
                "Exact interpolation solves a system with a row and a column for each row of the table. \
                 Use the `selection` `kmeans` or `greedy`, with a few thousand `centers` at most."
            }
            _ => "Use fewer `centers`, rows or columns.",
        })
    }

    fn fit(&self, data: &Data, ctx: &FitCtx) -> Result<Box<dyn Model>> {
        let (encoder, (readout, wanted)) = (data.encoder(), Readout::new(data));
        let examples = Examples { points: encoder.encode(&data.inputs), wanted };
        let rbf = match self.selection() {
            Selection::All => self.interpolate(encoder, readout, &examples, ctx)?,
            _ => self.approximate(encoder, readout, &examples, ctx)?,
        };
        ctx.resolve("goal", self.goal.unwrap_or(0.0));
        ctx.resolve("selection", self.selection());
        ctx.resolve("centers", rbf.network.hidden.count());
        Ok(Box::new(rbf))
    }
}

impl Model for Rbf {
    fn predict(&self, inputs: &Inputs, ctx: &FitCtx) -> Result<Answers> {
        Ok(self.readout.output(self.network.scores(&self.encoder.encode(inputs), ctx)?).into())
    }

    fn footprint(&self) -> Footprint {
        let Network { hidden, weights, .. } = &self.network;
        let (values, widths) =
            (hidden.centers.len() + weights.len(), hidden.centers.ncols() + weights.ncols());
        Footprint { bytes: 16 * values, work_per_row: values, bytes_per_row: 8 * (widths + 1) }
    }

    fn details(&self, names: &Names) -> Result<Value> {
        let Network { hidden, weights, biases, .. } = &self.network;
        let unit = |(at, &spread): (usize, &f64)| {
            // Inside, the other bases are measured in spreads.
            let factor = match hidden.basis {
                Basis::Gaussian => 1.0,
                Basis::Multiquadric => 1.0 / spread,
                Basis::InverseMultiquadric => spread,
                Basis::InverseQuadratic => spread * spread,
            };
            let weights = row(weights, at)
                .iter()
                .enumerate()
                .map(|(output, x)| x * factor * self.readout.unit(output).1);
            let center = self.encoder.decode(row(&hidden.centers, at), names.features);
            json!({"center": center, "spread": spread, "weights": weights.collect::<Vec<_>>()})
        };
        let mut outputs = self.readout.name_outputs(names);
        for (at, (output, bias)) in outputs.iter_mut().zip(biases).enumerate() {
            let (offset, factor) = self.readout.unit(at);
            output.insert("bias".to_owned(), (offset + factor * bias).into());
        }
        Ok(json!({
            "basis": hidden.basis,
            "scale": self.encoder.scale,
            "effective_parameters": self.effective_parameters,
            "sharpness": self.readout.sharpness(),
            "candidates": self.candidates,
            "inputs": self.encoder.describe(names.features),
            "outputs": outputs,
            "units": hidden.spreads.iter().enumerate().map(unit).collect::<Vec<_>>(),
        }))
    }
}
