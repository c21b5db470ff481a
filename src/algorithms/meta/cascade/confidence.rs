//! By confidence: a stage answers the rows that it is sure of, and passes on the rest (Alpaydin and Kaynak, 1998).

use ndarray::Array2;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::super::member::Scope;
use super::stage::{FEWEST_ROWS, Stage, cross_answers, share};
use crate::error::Result;
use crate::learn::{Answers, Configured, Data, FitCtx, Inputs, Names, Note, NoteKind, Output};
use crate::math::{argmax, flat_mut, row};

#[derive(Serialize, Deserialize)]
pub struct Relay {
    class_count: usize,
    confidence: f64,
    pub stages: Vec<Stage>,
}

fn is_sure(shares: &[f64], confidence: f64) -> bool {
    shares.iter().any(|&share| share >= confidence)
}

impl Relay {
    /// `columns` has the features of each stage that may be tried.
    pub fn fit(
        base: &Configured,
        data: &Data,
        confidence: f64,
        columns: &[Option<Vec<usize>>],
        ctx: &FitCtx,
    ) -> Result<Self> {
        let codes = data.target.codes().unwrap_or_default();
        let mut relay = Self { class_count: data.target.width(), confidence, stages: Vec::new() };
        // The rows that are left, and how well the last stage does on them.
        let (mut rows, mut to_beat) = (data.inputs.rows.to_vec(), f64::MIN);
        for (index, own_columns) in columns.iter().enumerate() {
            let (own, ctx) = (data.with_rows(&rows), ctx.nth(index, columns.len()));
            let has_more_features = columns.get(index + 1).is_some_and(|next| next != own_columns);
            // A model is too sure of its own training rows, so rows are passed on by models that have not seen them.
            let shares = match rows.len() {
                FEWEST_ROWS.. => {
                    cross_answers(base, &own, own_columns.as_deref(), &ctx.part(0.0..0.5))?
                }
                _ => None,
            };
            let accuracy = |shares: &Array2<f64>, places: &[usize]| {
                share(
                    places
                        .iter()
                        .map(|&at| argmax(row(shares, at)) == codes[rows[at] as usize] as usize),
                )
            };
            let validation_score =
                shares.as_ref().map(|shares| accuracy(shares, &Vec::from_iter(0..rows.len())));
            if index > 0 && validation_score.is_none_or(|score| score <= to_beat) {
                if has_more_features { continue } else { break }
            }
            let scope = Scope::of(&own).with_columns(own_columns.clone());
            let stage = Stage::fit(scope, base, &own, relay.stages.len() + 1, &ctx.part(0.5..1.0))?;
            relay.stages.push(Stage { validation_score, ..stage });
            let Some(shares) = shares else { break };
            let doubtful: Vec<usize> =
                (0..rows.len()).filter(|&at| !is_sure(row(&shares, at), confidence)).collect();
            if doubtful.len() == rows.len() && !has_more_features {
                break;
            }
            (to_beat, rows) =
                (accuracy(&shares, &doubtful), doubtful.iter().map(|&at| rows[at]).collect());
        }
        if relay.stages.len() == 1 {
            let message = "No second stage did better on the rows that the first is unsure of, so the cascade has one stage.";
            ctx.warn("one_stage", message);
        }
        Ok(relay)
    }

    pub fn predict(&self, inputs: &Inputs, ctx: &FitCtx) -> Result<Answers> {
        let (count, width) = (inputs.rows.len(), self.class_count);
        let (mut shares, mut notes) = (Array2::zeros((count, width)), Vec::new());
        let (mut deciders, mut left) = (vec![0.0; count], Vec::from_iter(0..count));
        for (index, Stage { member, .. }) in self.stages.iter().enumerate() {
            let rows: Vec<u32> = left.iter().map(|&at| inputs.rows[at]).collect();
            let answers = member.predict(&Inputs { rows: &rows, ..*inputs }, ctx)?;
            Note::raise_flags(&mut notes, count, &answers.notes, left.iter().copied().enumerate());
            let (classes, own) = (member.scope.groups.concat(), answers.output.into_matrix());
            for (&at, own) in left.iter().zip(own.outer_iter()) {
                // A class that this stage never met keeps what the last one gave it.
                let shares = &mut flat_mut(&mut shares)[at * width..][..width];
                let mass =
                    if index == 0 { 1.0 } else { classes.iter().map(|&class| shares[class]).sum() };
                classes.iter().zip(own).for_each(|(&class, share)| shares[class] = mass * share);
                deciders[at] = (index + 1) as f64;
            }
            left.retain(|&at| !is_sure(row(&shares, at), self.confidence));
            if left.is_empty() {
                break;
            }
        }
        notes.insert(0, Note::new("stage", NoteKind::Number, deciders));
        Ok(Answers { output: Output::Probabilities(shares), notes })
    }

    pub fn details(&self, names: &Names) -> Result<Value> {
        let rows =
            |index: usize| self.stages.get(index).map_or(0.0, |stage| stage.member.rows as f64);
        let describe = |(index, stage): (usize, &Stage)| {
            stage.describe(json!({"stage": index + 1, "share_answered": (rows(index) - rows(index + 1)) / rows(0)}), names)
        };
        Ok(
            json!({"by": "confidence", "stages": self.stages.iter().enumerate().map(describe).collect::<Result<Vec<_>>>()?}),
        )
    }
}
