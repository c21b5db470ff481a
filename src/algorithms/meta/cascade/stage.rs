//! One stage of a cascade, and how it is judged.

use ndarray::{Array2, Axis};
use rand::seq::SliceRandom;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::super::member::{Member, Scope};
use crate::error::Result;
use crate::learn::metrics::RegressionScores;
use crate::learn::{Configured, Data, FitCtx, Inputs, Names, Target};
use crate::math::argmax;
use crate::math::random::sample;

const SCORED_ROWS: usize = 2000;
/// A later stage needs at least so many rows.
pub const FEWEST_ROWS: usize = 20;

#[derive(Serialize, Deserialize)]
pub struct Stage {
    pub member: Member,
    /// Accuracy or R², on a sample of its training rows.
    pub train_score: Option<f64>,
    /// The accuracy of like models on rows that they had not seen.
    pub validation_score: Option<f64>,
}

impl Stage {
    /// Stages are numbered from 1.
    pub fn fit(
        scope: Scope,
        base: &Configured,
        data: &Data,
        number: usize,
        ctx: &FitCtx,
    ) -> Result<Self> {
        let member = scope.fit(base, data, &ctx.stage(number))?;
        let rows = some_rows(data, SCORED_ROWS, ctx);
        let answers =
            member.predict(&Inputs { rows: &rows, ..data.inputs }, ctx)?.output.into_matrix();
        let train_score = match data.target.select(&rows) {
            Target::Classes { codes, count } => {
                let groups = member.scope.group_of_each(count);
                Some(share(
                    answers
                        .outer_iter()
                        .zip(codes)
                        .map(|(shares, code)| argmax(shares) == groups[code as usize]),
                ))
            }
            actual => {
                RegressionScores::of(
                    &actual.into_matrix(),
                    &answers,
                    &data.weights.select(&rows),
                    &vec![Value::Null; answers.ncols()],
                )
                .overall
                .r2
            }
        };
        Ok(Self { member, train_score, validation_score: None })
    }

    /// `heading` is an object with what the kind of cascade has to say.
    pub fn describe(&self, mut heading: Value, names: &Names) -> Result<Value> {
        heading["train_score"] = json!(self.train_score);
        heading["validation_score"] = json!(self.validation_score);
        self.member.describe(heading, names)
    }
}

pub fn some_rows(data: &Data, most: usize, ctx: &FitCtx) -> Vec<u32> {
    sample(&mut ctx.random(), data.rows(), most)
        .into_iter()
        .map(|at| data.inputs.rows[at])
        .collect()
}

/// The share of `verdicts` that are true.
pub fn share(verdicts: impl ExactSizeIterator<Item = bool>) -> f64 {
    let count = verdicts.len().max(1);
    verdicts.filter(|&verdict| verdict).count() as f64 / count as f64
}

/// The part of the progress for stage `index`, when it is not known how many will follow.
pub fn part_of<'a>(ctx: &FitCtx<'a>, index: usize) -> FitCtx<'a> {
    let start = |index: usize| 1.0 - 0.5_f64.powi(index as i32);
    ctx.part(start(index)..start(index + 1))
}

/// For each row, the probability of each class, from a model of the half of the rows that it is not in.
/// None if `base` cannot be fitted on so few.
pub fn cross_answers(
    base: &Configured,
    data: &Data,
    columns: Option<&[usize]>,
    ctx: &FitCtx,
) -> Result<Option<Array2<f64>>> {
    let (rows, codes) = (data.inputs.rows, data.target.codes().unwrap_or_default());
    let mut order = Vec::from_iter(0..rows.len());
    order.shuffle(&mut ctx.random());
    order.sort_by_key(|&at| codes[rows[at] as usize]);
    let places = [0, 1].map(|half| Vec::from_iter(order.iter().copied().skip(half).step_by(2)));
    let halves = places.each_ref().map(|places| Vec::from_iter(places.iter().map(|&at| rows[at])));
    let answer = |half: usize| {
        let (seen, ctx) = (data.with_rows(&halves[1 - half]), ctx.trial());
        let scope = Scope::of(&seen).with_columns(columns.map(<[usize]>::to_vec));
        if scope.check(base, &seen).is_err() {
            return Ok(None);
        }
        let member = scope.fit(base, &seen, &ctx)?;
        let shares = member
            .predict(&Inputs { rows: &halves[half], ..data.inputs }, &ctx)?
            .output
            .into_matrix();
        Result::<_>::Ok(Some((member.scope.groups, shares)))
    };
    let mut all = Array2::zeros((rows.len(), data.target.width()));
    for (places, answered) in
        places.iter().zip(<[_; 2]>::from(rayon::join(|| answer(0), || answer(1))))
    {
        let Some((groups, shares)) = answered? else { return Ok(None) };
        for (group, shares) in groups.iter().zip(shares.axis_iter(Axis(1))) {
            places.iter().zip(shares).for_each(|(&at, &share)| all[(at, group[0])] = share);
        }
    }
    Ok(Some(all))
}
