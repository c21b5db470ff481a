//! By regimes: a clusterer finds the operating modes, and each mode gets a model of its own.

use std::collections::BTreeMap;

use ndarray::Array2;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::super::member::{Member, Scope};
use super::stage::{FEWEST_ROWS, Stage};
use crate::error::Result;
use crate::learn::{
    Answers, Configured, Data, FitCtx, Inputs, NOISE, Names, Note, NoteKind, Output, Task,
    cluster_number,
};

#[derive(Serialize, Deserialize)]
pub struct Regimes {
    task: Task,
    width: usize,
    pub clusterer: Member,
    /// One for each of `modes`. Then one of all rows, if a row can be in another mode or in none.
    pub stages: Vec<Stage>,
    modes: Vec<u32>,
}

impl Regimes {
    pub fn fit(
        base: &Configured,
        (clusterer, scope): (&Configured, Scope),
        data: &Data,
        ctx: &FitCtx,
    ) -> Result<Self> {
        let clusterer =
            scope.fit(clusterer, &data.features_only(), &ctx.part(0.0..0.1).unrecorded())?;
        let (task, width) = (data.task(), data.target.width());
        let mut regimes = Self { task, width, clusterer, stages: Vec::new(), modes: Vec::new() };
        let (all, mut has_rest) = (regimes.places_by_mode(&data.inputs, ctx)?, false);
        let ctx = ctx.part(0.1..1.0);
        for (index, (&mode, places)) in all.iter().enumerate() {
            let rows: Vec<u32> = places.iter().map(|&at| data.inputs.rows[at]).collect();
            let (own, number) = (data.with_rows(&rows), regimes.stages.len() + 1);
            let scope = Scope::of(&own);
            if mode == NOISE || rows.len() < FEWEST_ROWS || scope.check(base, &own).is_err() {
                has_rest |= mode != NOISE;
                continue;
            }
            regimes.stages.push(Stage::fit(scope, base, &own, number, &ctx.nth(index, all.len()))?);
            regimes.modes.push(mode);
        }
        if has_rest {
            ctx.warn("small_modes", "Some modes have too few rows for a model of their own, so a model of all rows answers for them.");
        }
        if has_rest || regimes.clusterer.has_gaps() {
            regimes.stages.push(Stage::fit(
                Scope::of(data),
                base,
                data,
                regimes.stages.len() + 1,
                &ctx,
            )?);
        }
        Ok(regimes)
    }

    fn places_by_mode(&self, inputs: &Inputs, ctx: &FitCtx) -> Result<BTreeMap<u32, Vec<usize>>> {
        let Output::Clusters(modes) = self.clusterer.predict(inputs, ctx)?.output else {
            unreachable!("a model answers as its task demands")
        };
        let mut places = BTreeMap::<u32, Vec<usize>>::new();
        modes
            .into_iter()
            .enumerate()
            .for_each(|(at, mode)| places.entry(mode).or_default().push(at));
        Ok(places)
    }

    pub fn predict(&self, inputs: &Inputs, ctx: &FitCtx) -> Result<Answers> {
        let count = inputs.rows.len();
        let (mut values, mut modes, mut notes) =
            (Array2::zeros((count, self.width)), vec![0.0; count], Vec::new());
        for (mode, places) in self.places_by_mode(inputs, ctx)? {
            let member = &self.stages
                [self.modes.binary_search(&mode).unwrap_or(self.stages.len() - 1)]
            .member;
            let rows: Vec<u32> = places.iter().map(|&at| inputs.rows[at]).collect();
            let answers = member.predict(&Inputs { rows: &rows, ..*inputs }, ctx)?;
            Note::raise_flags(
                &mut notes,
                count,
                &answers.notes,
                places.iter().copied().enumerate(),
            );
            for ((at, output), &value) in answers.output.into_matrix().indexed_iter() {
                values[(
                    places[at],
                    member.scope.groups.get(output).map_or(output, |group| group[0]),
                )] = value;
                modes[places[at]] = cluster_number(mode);
            }
        }
        notes.insert(0, Note::new("mode", NoteKind::Number, modes));
        Ok(Answers { output: self.task.output(values), notes })
    }

    pub fn details(&self, names: &Names) -> Result<Value> {
        let describe = |(index, stage): (usize, &Stage)| {
            stage.describe(json!({"stage": index + 1, "mode": self.modes.get(index)}), names)
        };
        Ok(json!({
            "by": "regimes",
            "clusterer": self.clusterer.describe(json!({}), names)?,
            "stages": self.stages.iter().enumerate().map(describe).collect::<Result<Vec<_>>>()?,
        }))
    }
}
