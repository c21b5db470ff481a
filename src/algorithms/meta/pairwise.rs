//! `pairwise`: a classifier for each pair of classes (Knerr, Personnaz and Dreyfus, 1990).

use ndarray::Array2;
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::member::{Member, Scope};
use crate::algorithms::Nested;
use crate::error::Result;
use crate::learn::{
    Answers, Configured, Data, FitCtx, Footprint, Inputs, Learner, Model, Names, Note, NoteKind,
    Output, Shape, Task,
};
use crate::math::random::sample;
use crate::math::{argmax, flat_mut, grain, small};

const PAIRS_AT_ONCE: usize = 8;
const SCORED_ROWS: usize = 500;
/// Rows are answered in bands that hold about so many probabilities of pairs.
const BAND_VALUES: usize = 1 << 21;

/// One classifier for each pair of classes, joined by vote.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Params {
    /// The classifier of each pair. Default: an `mlp` of 32 hidden units, whose penalty is cross-validated where that is quick.
    base: Option<Nested>,
}

#[derive(Serialize, Deserialize)]
pub struct Pairwise {
    class_count: usize,
    pairs: Vec<Pair>,
}

#[derive(Serialize, Deserialize)]
struct Pair {
    member: Member,
    /// On a sample of its training rows.
    accuracy: f64,
}

impl Params {
    fn nested(&self, shape: Shape) -> Nested {
        let l2 = (shape.rows * shape.outputs > 100_000.0).then_some(1);
        self.base.clone().unwrap_or_else(|| {
            Nested::new("mlp", &json!({"hidden": [32], "optimizer": "adam", "l2": l2}))
        })
    }

    fn base(&self, data: &Data) -> Result<Configured> {
        self.nested(data.shape()).configure("/params/base", Task::Classification)
    }
}

/// The scope and the rows of the classifier for two of `classes`.
fn pair(classes: &[Vec<u32>], [a, b]: [usize; 2]) -> (Scope, Vec<u32>) {
    let mut rows = [&classes[a][..], &classes[b]].concat();
    rows.sort_unstable();
    (Scope { groups: vec![vec![a], vec![b]], columns: None }, rows)
}

fn present(classes: &[Vec<u32>]) -> Vec<usize> {
    (0..classes.len()).filter(|&class| !classes[class].is_empty()).collect()
}

impl Learner for Params {
    fn check(&self, data: &Data) -> Result<()> {
        let (base, classes) = (self.base(data)?, data.rows_by_class());
        let mut by_size = present(&classes);
        by_size.sort_by_key(|&class| classes[class].len());
        let [a, b, ..] = by_size[..] else { return Ok(()) };
        let (scope, rows) = pair(&classes, [a, b]);
        scope.check(&base, &data.with_rows(&rows))
    }

    fn takes_weights(&self) -> bool {
        true
    }

    fn memory(&self, shape: Shape) -> f64 {
        // All the pairs' models are kept, and between them they see each row once for each other class.
        let typical =
            Shape { rows: (2.0 * shape.rows / shape.outputs).ceil(), outputs: 2.0, ..shape };
        let pairs = shape.outputs * (shape.outputs - 1.0) / 2.0;
        self.nested(shape).estimate(|base| {
            let kept = (base.memory(typical) - base.memory(Shape { rows: 1.0, ..typical }))
                .min(60.0 * typical.rows * shape.inputs);
            base.memory(Shape { outputs: 2.0, ..shape })
                + pairs.min(PAIRS_AT_ONCE as f64) * base.memory(typical)
                + pairs * kept.max(0.0)
        })
    }

    fn smaller(&self) -> Option<&'static str> {
        Some("Merge classes, use a smaller `base`, or train the `base` by itself.")
    }

    fn fits(&self, shape: Shape) -> f64 {
        shape.outputs * (shape.outputs - 1.0) / 2.0
            * self.nested(shape).estimate(|base| base.fits(Shape { outputs: 2.0, ..shape }))
    }

    fn fit(&self, data: &Data, ctx: &FitCtx) -> Result<Box<dyn Model>> {
        let (base, classes) = (self.base(data)?, data.rows_by_class());
        ctx.resolve("base", self.nested(data.shape()));
        let present = present(&classes);
        let all: Vec<[usize; 2]> = present
            .iter()
            .flat_map(|&a| present.iter().filter(move |&&b| a < b).map(move |&b| [a, b]))
            .collect();
        let fit = |&two: &[usize; 2], ctx: &FitCtx| {
            let (scope, rows) = pair(&classes, two);
            let member = scope.fit(&base, &data.with_rows(&rows), ctx)?;
            let some: Vec<u32> = sample(&mut ctx.random(), rows.len(), SCORED_ROWS)
                .into_iter()
                .map(|at| rows[at])
                .collect();
            let shares =
                member.predict(&Inputs { rows: &some, ..data.inputs }, ctx)?.output.into_matrix();
            let codes = data.target.codes().unwrap_or_default();
            let right = some
                .iter()
                .zip(shares.outer_iter())
                .filter(|(row, shares)| two[argmax(shares)] == codes[**row as usize] as usize);
            Ok(Pair { accuracy: right.count() as f64 / some.len() as f64, member })
        };
        let mut pairs = Vec::new();
        for some in all.chunks(PAIRS_AT_ONCE) {
            let inner = ctx.nth(pairs.len(), all.len()).unrecorded();
            for pair in
                some.par_iter().map(|two| fit(two, &inner)).collect::<Result<Vec<Pair>>>()?
            {
                ctx.record(pairs.len() + 1, all.len(), &[("error", 1.0 - pair.accuracy)])?;
                pairs.push(pair);
            }
        }
        Ok(Box::new(Pairwise { class_count: classes.len(), pairs }))
    }
}

impl Pairwise {
    /// Counts one row's `votes`, and finds the `shares` that agree best with each pair's (Wu, Lin and Weng, 2004).
    /// `firsts` gives, for each pair, the probability of its first class.
    fn couple(&self, firsts: impl Iterator<Item = f64>, shares: &mut [f64], votes: &mut [f64]) {
        let count = self.class_count;
        let mut matrix = vec![0.0; count * count];
        for (pair, first) in self.pairs.iter().zip(firsts) {
            let [a, b] = [0, 1].map(|side| pair.member.scope.groups[side][0]);
            votes[if first >= 0.5 { a } else { b }] += 1.0;
            let first = first.clamp(1e-7, 1.0 - 1e-7);
            matrix[a * count + a] += (1.0 - first).powi(2);
            matrix[b * count + b] += first * first;
            // The added 1 says that the shares sum to a constant. A class that has no pair stays out.
            matrix[b * count + a] = 1.0 - first * (1.0 - first);
            (shares[a], shares[b]) = (1.0, 1.0);
        }
        (0..count).for_each(|class| matrix[class * count + class] += shares[class]);
        small::solve(&mut matrix, shares);
        shares.iter_mut().for_each(|share| *share = share.max(0.0));

        // The vote decides, so a winner that is not the likeliest is levelled with those above it.
        let winner = (0..count)
            .rev()
            .max_by(|&a, &b| votes[a].total_cmp(&votes[b]).then(shares[a].total_cmp(&shares[b])))
            .unwrap_or(0);
        if winner != argmax(&*shares) {
            let leaders: Vec<usize> =
                (0..count).filter(|&class| shares[class] >= shares[winner]).collect();
            let level =
                leaders.iter().map(|&class| shares[class]).sum::<f64>() / leaders.len() as f64;
            leaders.iter().for_each(|&class| shares[class] = level);
            shares[winner] *= 1.0 + 1e-9;
        }
        let total: f64 = shares.iter().sum();
        shares.iter_mut().for_each(|share| *share /= total);
    }
}

impl Model for Pairwise {
    fn keeps_rows(&self) -> bool {
        self.pairs.iter().any(|pair| pair.member.keeps_rows())
    }

    fn predict(&self, inputs: &Inputs, ctx: &FitCtx) -> Result<Answers> {
        let (count, band) = (self.class_count, BAND_VALUES / self.pairs.len().max(64));
        let (mut shares, mut notes) = (Array2::zeros((inputs.rows.len(), count)), Vec::new());
        let mut votes = shares.clone();
        let bands = flat_mut(&mut shares)
            .chunks_mut(band * count)
            .zip(flat_mut(&mut votes).chunks_mut(band * count));
        for (index, (rows, (shares, votes))) in inputs.rows.chunks(band).zip(bands).enumerate() {
            let work = rows.len() * self.pairs[0].member.footprint().work_per_row;
            let ask = |pair: &Pair| pair.member.predict(&Inputs { rows, ..*inputs }, ctx);
            let answers: Vec<Answers> = self
                .pairs
                .par_iter()
                .with_min_len(grain(work / 16))
                .map(ask)
                .collect::<Result<_>>()?;
            let mut firsts = Vec::new();
            for answer in answers {
                Note::raise_flags(
                    &mut notes,
                    inputs.rows.len(),
                    &answer.notes,
                    (0..rows.len()).zip(index * band..),
                );
                firsts.push(answer.output.into_matrix());
            }
            let each = shares.par_chunks_mut(count).zip(votes.par_chunks_mut(count)).enumerate();
            each.with_min_len(grain(count.pow(3))).try_for_each(|(at, (shares, votes))| {
                self.couple(firsts.iter().map(|pair| pair[(at, 0)]), shares, votes);
                ctx.keep_going()
            })?;
        }
        notes.insert(0, Note { name: "votes", kind: NoteKind::List, values: votes });
        Ok(Answers { output: Output::Probabilities(shares), notes })
    }

    fn footprint(&self) -> Footprint {
        let all: Footprint = self.pairs.iter().map(|pair| pair.member.footprint()).sum();
        Footprint {
            bytes_per_row: all.bytes_per_row + 24 * self.class_count,
            work_per_row: all.work_per_row + 1000 * self.pairs.len(),
            ..all
        }
    }

    fn details(&self, names: &Names) -> Result<Value> {
        let describe =
            |pair: &Pair| pair.member.describe(json!({"train_accuracy": pair.accuracy}), names);
        Ok(json!({"pairs": self.pairs.iter().map(describe).collect::<Result<Vec<_>>>()?}))
    }
}
