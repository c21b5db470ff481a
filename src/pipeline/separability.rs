//! Whether a table's classes can be parted, and by what: a plane, a curved surface, or nothing.

use ndarray::{Array2, Axis, concatenate, s};
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::features;
use super::goal::Goal;
use crate::error::{Code, Error, Result, Warning};
use crate::learn::metrics::BayesError;
use crate::learn::{Classes, Data, Encoder, FitCtx, Inputs, Preprocess, Task, Weights};
use crate::limits::Limits;
use crate::math::neighbors::Index;
use crate::math::norm::Norm;
use crate::math::random::sample;
use crate::math::separation::{Classed, Finding};
use crate::math::twins::Twins;
use crate::math::{pick, row};
use crate::table::{Column, Table};

/// Neighbours are sought among at most so many rows, for at most so many of them.
const NEIGHBOR_ROWS: usize = 20_000;
const LEFT_OUT_ROWS: usize = 4000;
const VOTERS: usize = 7;
/// Among fewer rows, neighbours tell nothing.
const FEWEST_ROWS: usize = 20;

#[derive(Default, Deserialize, JsonSchema)]
#[schemars(inline)]
pub struct Question {
    /// The column of classes.
    target: String,
    /// Column names with commas between. Default: every column but the target, identifiers and free text.
    features: Option<String>,
    /// Columns to leave out, with commas between.
    exclude: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Linear,
    Nonlinear,
    Overlapping,
}

#[derive(Serialize, JsonSchema)]
pub struct Separability {
    /// The worst of the pairs'.
    verdict: Verdict,
    /// What kind of model to try.
    advice: &'static str,
    target: String,
    features: Vec<String>,
    classes: Vec<Value>,
    rows: usize,
    #[serde(flatten)]
    neighbors: Neighbors,
    pairs: Vec<Pair>,
    warnings: Vec<Warning>,
}

#[derive(Serialize, JsonSchema)]
struct Pair {
    classes: [Value; 2],
    verdict: Verdict,
    /// One that parts the two classes, if there is any.
    plane: Option<Plane>,
    /// The share of rows on the wrong side of a plane that is about the best.
    linear_error: f64,
    #[serde(flatten)]
    neighbors: Neighbors,
}

/// The sum is above 0 for every row of the second class, and below 0 for every row of the first.
#[derive(Serialize, JsonSchema)]
struct Plane {
    intercept: f64,
    /// In the columns' own units.
    coefficients: Map<String, Value>,
    /// The distance to the nearest row, in standard deviations.
    margin: f64,
}

#[derive(Serialize, JsonSchema)]
struct Neighbors {
    /// The share of rows whose nearest other row is of another class.
    leave_one_out_error: f64,
    /// The same for the vote of the seven nearest.
    vote_error: f64,
    /// Bounds on the error of the best possible classifier. They hold for many rows.
    bayes_error: BayesError,
}

impl Question {
    /// `borrow` hears how many bytes the work needs, and may refuse.
    pub fn answer<L>(
        &self,
        table: &Table,
        limits: &Limits,
        borrow: impl FnOnce(f64) -> Result<L>,
        ctx: &FitCtx,
    ) -> Result<Separability> {
        if self.target.is_empty() {
            return Err(Error::new(
                Code::InvalidRequest,
                "`target` is required: add `?target=` and the column of classes.",
            ));
        }
        let (mut warnings, at) = (Vec::new(), table.position(&self.target, "/target")?);
        let target = [&table.columns[at]];
        let goal = Goal::of_classes("separability", Task::Classification, &target, limits)?;
        let truth = goal.truth(&target, table.rows, &mut warnings)?;
        let list = |names: &String| {
            Vec::from_iter(names.split(',').filter(|name| !name.is_empty()).map(str::to_owned))
        };
        let (named, excluded) =
            (self.features.as_ref().map(list), self.exclude.as_ref().map(list).unwrap_or_default());
        let chosen = features::choose((named.as_deref(), &excluded), table, &[at], &mut warnings)?;
        let columns = Vec::from_iter(chosen.into_iter().map(|at| &table.columns[at]));
        let data = Data {
            inputs: Inputs { columns: &columns, rows: &truth.rows },
            target: &truth.target,
            classes: Classes::default(),
            weights: Weights::EQUAL,
            preprocess: Preprocess::default(),
        };
        let count = truth.outputs.len();
        let pairs = Vec::from_iter((0..count).flat_map(|a| (a + 1..count).map(move |b| [a, b])));
        check_pairs(pairs.len(), limits)?;
        let shape = data.shape();
        let _loan = borrow(
            shape.inputs
                * (64.0 * shape.rows
                    + 200.0 * shape.inputs.min(shape.rows)
                    + 100.0 * pairs.len() as f64),
        )?;

        let encoder = data.encoder();
        let study = Study {
            points: data
                .rows_by_class()
                .iter()
                .map(|rows| encoder.encode(&Inputs { rows, ..data.inputs }))
                .collect(),
            input_names: encoder
                .input_names(&Vec::from_iter(columns.iter().map(|column| column.select(&[])))),
            classes: &truth.outputs,
            // With many pairs, each gets fewer rows.
            most_rows: (20 * NEIGHBOR_ROWS / pairs.len()).clamp(500, NEIGHBOR_ROWS),
            encoder,
            ctx,
        };
        let size = |pair: &[usize; 2]| {
            pair.iter().map(|&class| study.points[class].nrows()).sum::<usize>()
        };
        let pairs_found =
            pairs.par_iter().map(|&pair| study.pair(pair)).collect::<Result<Vec<_>>>()?;
        let is_idle = |(pair, found): (_, &Pair)| {
            size(pair)
                < if found.plane.is_some() { 2 * (study.encoder.width() + 1) } else { FEWEST_ROWS }
        };
        if pairs.iter().zip(&pairs_found).any(is_idle) {
            let message = "Some pairs have so few rows for their inputs that any labels could be parted, so their verdicts say little of new rows.";
            warnings.push(Warning::new("few_rows", message));
        }
        let verdict = pairs_found.iter().map(|pair| pair.verdict).max().unwrap_or(Verdict::Linear);
        let (points, codes) = study.joined(&Vec::from_iter(0..count), NEIGHBOR_ROWS);
        if 10 * Twins::of(&points).firsts.len() < 9 * points.nrows() {
            let message = "Many rows have the same features as another, which is then their nearest. If they are mere copies, the neighbours' errors are too low.";
            warnings.push(Warning::new("duplicate_rows", message));
        }
        Ok(Separability {
            verdict,
            advice: crate::algorithms::advice(
                verdict == Verdict::Overlapping,
                pairs_found.iter().any(Pair::is_curved),
            ),
            target: target[0].name.clone(),
            features: columns.iter().map(|column: &&Column| column.name.clone()).collect(),
            rows: truth.rows.len(),
            neighbors: Neighbors::of(points, &codes, count, ctx)?,
            classes: truth.outputs.clone(),
            pairs: pairs_found,
            warnings,
        })
    }
}

fn check_pairs(pairs: usize, limits: &Limits) -> Result<()> {
    if pairs == 0 {
        return Err(Error::data("The target has only one class, so there is nothing to part."));
    }
    if pairs > limits.max_fits {
        let detail = format!(
            "There are {pairs} pairs of classes, and the limit is {} (--max-fits). Merge classes.",
            limits.max_fits
        );
        return Err(Error::new(Code::LimitExceeded, detail));
    }
    Ok(())
}

struct Study<'a> {
    encoder: Encoder,
    input_names: Vec<String>,
    classes: &'a [Value],
    /// Of each class.
    points: Vec<Array2<f64>>,
    most_rows: usize,
    ctx: &'a FitCtx<'a>,
}

impl Study<'_> {
    /// About `most` of the points of `classes`, and the place among those of each one's class.
    fn joined(&self, classes: &[usize], most: usize) -> (Array2<f64>, Vec<u32>) {
        let all: usize = classes.iter().map(|&class| self.points[class].nrows()).sum();
        let part = |&class: &usize| {
            let own = &self.points[class];
            pick(
                own,
                &sample(
                    &mut self.ctx.random(),
                    own.nrows(),
                    (own.nrows() * most.min(all)).div_ceil(all),
                ),
            )
        };
        let parts = Vec::from_iter(classes.iter().map(part));
        let codes = (0..)
            .zip(&parts)
            .flat_map(|(code, part)| std::iter::repeat_n(code, part.nrows()))
            .collect();
        let points = concatenate(Axis(0), &Vec::from_iter(parts.iter().map(|part| part.view())))
            .expect("the parts are equally wide");
        (points, codes)
    }

    fn pair(&self, pair: [usize; 2]) -> Result<Pair> {
        let (points, codes) = self.joined(&pair, usize::MAX);
        let (all, keep_going) =
            (Classed { points: &points, codes: &codes, classes: 2 }, || self.ctx.keep_going());
        let (finding, weights) = all.separate(keep_going)?;
        let minority = self.points[pair[0]].nrows().min(self.points[pair[1]].nrows()) as f64
            / codes.len() as f64;
        let errors = all.errors(&weights);
        let plane = match finding {
            Finding::Separable => Some(self.plane(all.widen(weights, keep_going)?)),
            _ => None,
        };
        let is_tiny = self.points.iter().map(|own| own.nrows()).sum::<usize>() < FEWEST_ROWS;
        let has_clash = || {
            let twins = Twins::of(&points);
            twins
                .owners
                .iter()
                .zip(&codes)
                .any(|(&owner, &code)| codes[twins.firsts[owner]] != code)
        };
        let (some, their_codes) = self.joined(&pair, self.most_rows);
        let mut found = Pair {
            classes: pair.map(|class| self.classes[class].clone()),
            verdict: if plane.is_some() { Verdict::Linear } else { Verdict::Overlapping },
            plane,
            linear_error: minority.min(errors as f64 / codes.len() as f64),
            neighbors: Neighbors::of(some, &their_codes, 2, self.ctx)?,
        };
        let is_parted = if is_tiny {
            !has_clash()
        } else {
            found.neighbors.error() <= (found.linear_error / 2.0).min(minority / 4.0)
        };
        if is_parted {
            found.verdict = found.verdict.min(Verdict::Nonlinear);
        }
        Ok(found)
    }

    fn plane(&self, (weights, lead): (Array2<f64>, f64)) -> Plane {
        let (gaps, width) = (&weights.column(1) - &weights.column(0), self.encoder.width());
        let length = gaps.slice(s![..width]).pow2().sum().sqrt();
        let (intercept, coefficients) = self.encoder.equation(
            &self.input_names,
            gaps.iter().map(|gap| gap / length),
            gaps[width] / length,
        );
        Plane { intercept, coefficients, margin: lead / length }
    }
}

impl Pair {
    /// Whether neighbours do clearly better than a plane.
    fn is_curved(&self) -> bool {
        self.verdict == Verdict::Nonlinear || self.neighbors.error() < 0.8 * self.linear_error
    }
}

impl Neighbors {
    fn of(points: Array2<f64>, codes: &[u32], classes: usize, ctx: &FitCtx) -> Result<Self> {
        // Equal rows are found in their order, which must not be that of their classes.
        let mut order = Vec::from_iter(0..codes.len());
        rand::seq::SliceRandom::shuffle(&mut order[..], &mut ctx.random());
        let members = sample(&mut ctx.random(), order.len(), LEFT_OUT_ROWS);
        let others = Index::new(pick(&points, &order), Norm::Euclidean).others(
            &members,
            VOTERS.min(order.len() - 1),
            || ctx.keep_going(),
        )?;
        let error = |voters: usize| {
            let is_wrong = |&(at, &member): &(usize, &usize)| {
                let votes = Vec::from_iter(
                    row(&others, at)
                        .iter()
                        .take(voters)
                        .map(|other| codes[order[other.point as usize]]),
                );
                let winner = votes
                    .iter()
                    .rev()
                    .max_by_key(|&class| votes.iter().filter(|&vote| vote == class).count());
                winner != Some(&codes[order[member]])
            };
            members.iter().enumerate().filter(is_wrong).count() as f64 / members.len() as f64
        };
        Ok(Self {
            leave_one_out_error: error(1),
            vote_error: error(VOTERS),
            bayes_error: BayesError::from_nearest_neighbor(error(1), classes),
        })
    }

    fn error(&self) -> f64 {
        self.leave_one_out_error.min(self.vote_error)
    }
}
