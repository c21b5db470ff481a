//! What planes and nearest neighbours make of each pair of classes.

use ndarray::{Array2, Axis, concatenate, s};
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Map, Value};

use crate::error::{Result, Warning};
use crate::learn::metrics::BayesError;
use crate::learn::{Data, Encoder, FitCtx, Inputs};
use crate::math::neighbors::Index;
use crate::math::norm::Norm;
use crate::math::random::sample;
use crate::math::separation::{Classed, Finding};
use crate::math::twins::Twins;
use crate::math::{pick, row};

/// Neighbours are sought among at most so many rows, for at most so many of them.
const NEIGHBOR_ROWS: usize = 20_000;
const LEFT_OUT_ROWS: usize = 4000;
const VOTERS: usize = 7;
/// Among fewer rows, neighbours tell nothing.
const FEWEST_ROWS: usize = 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Linear,
    Nonlinear,
    Overlapping,
}

#[derive(Serialize, JsonSchema)]
pub struct Pair {
    classes: [Value; 2],
    pub verdict: Verdict,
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
pub struct Neighbors {
    /// The share of rows whose nearest other row is of another class.
    leave_one_out_error: f64,
    /// The same for the vote of the seven nearest.
    vote_error: f64,
    /// Bounds on the error of the best possible classifier. They hold for many rows.
    bayes_error: BayesError,
}

pub struct Study<'a> {
    encoder: Encoder,
    input_names: Vec<String>,
    classes: &'a [Value],
    /// Of each class.
    points: Vec<Array2<f64>>,
    most_rows: usize,
    ctx: &'a FitCtx<'a>,
}

impl<'a> Study<'a> {
    pub fn new(data: &Data<'a>, ctx: &'a FitCtx) -> Self {
        let (encoder, classes) = (data.encoder(), data.classes.names);
        let encode = |rows: &Vec<u32>| encoder.encode(&Inputs { rows, ..data.inputs });
        let features = Vec::from_iter(data.inputs.columns.iter().map(|column| column.select(&[])));
        Self {
            points: data.rows_by_class().iter().map(encode).collect(),
            input_names: encoder.input_names(&features),
            // With many pairs, each gets fewer rows.
            most_rows: (40 * NEIGHBOR_ROWS / classes.len().pow(2)).clamp(500, NEIGHBOR_ROWS),
            classes,
            encoder,
            ctx,
        }
    }

    pub fn pairs(&self, warnings: &mut Vec<Warning>) -> Result<Vec<Pair>> {
        let count = self.classes.len();
        let pairs = Vec::from_iter((0..count).flat_map(|a| (a + 1..count).map(move |b| [a, b])));
        let found = pairs.par_iter().map(|&pair| self.pair(pair)).collect::<Result<Vec<_>>>()?;
        // Up to twice as many rows as inputs, a plane parts most labellings (Cover, 1965).
        let needed = |found: &Pair| {
            if found.plane.is_some() { 2 * (self.encoder.width() + 1) } else { FEWEST_ROWS }
        };
        if pairs
            .iter()
            .zip(&found)
            .any(|(&[a, b], found)| self.points[a].nrows() + self.points[b].nrows() < needed(found))
        {
            let message = "Some pairs have so few rows for their inputs that any labels could be parted, so their verdicts say little of new rows.";
            warnings.push(Warning::new("few_rows", message));
        }
        Ok(found)
    }

    /// Among all classes at once.
    pub fn neighbors(&self, warnings: &mut Vec<Warning>) -> Result<Neighbors> {
        let (points, codes) = self.joined(&Vec::from_iter(0..self.classes.len()), NEIGHBOR_ROWS);
        if 10 * Twins::of(&points).firsts.len() < 9 * points.nrows() {
            let message = "Many rows have the same features as another, which is then their nearest. If they are mere copies, the neighbours' errors are too low.";
            warnings.push(Warning::new("duplicate_rows", message));
        }
        Neighbors::of(points, &codes, self.classes.len(), self.ctx)
    }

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
    pub fn is_curved(&self) -> bool {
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
