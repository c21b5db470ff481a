//! By classes: those that get confused are first told from the rest as one, and then from each other.

use ndarray::Array2;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::super::member::Scope;
use super::stage::{FEWEST_ROWS, Stage, cross_answers, part_of, share, some_rows};
use crate::error::Result;
use crate::learn::{Answers, Configured, Data, FitCtx, Inputs, Names, Note, NoteKind, Output};
use crate::math::{argmax, row};

/// Confusion is measured on at most so many rows.
const VALIDATION_ROWS: usize = 16_000;

/// A stage comes after the one that leads to it.
#[derive(Serialize, Deserialize)]
pub struct Tree {
    class_count: usize,
    pub stages: Vec<Stage>,
    /// For each stage but the first, the stage and the group that lead to it.
    parents: Vec<(usize, usize)>,
}

impl Tree {
    /// A row passes at most `depth` stages.
    pub fn fit(
        base: &Configured,
        data: &Data,
        (confusion, depth): (f64, usize),
        ctx: &FitCtx,
    ) -> Result<Self> {
        let (class_count, codes) = (data.target.width(), data.target.codes().unwrap_or_default());
        let mut tree = Self { class_count, stages: Vec::new(), parents: Vec::new() };
        let mut pending = std::collections::VecDeque::from([(data.inputs.rows.to_vec(), 1)]);
        while let Some((rows, level)) = pending.pop_front() {
            let (index, own) = (tree.stages.len(), data.with_rows(&rows));
            let (mut scope, ctx) = (Scope::of(&own), part_of(ctx, index));
            let mut validation_score = None;
            if scope.groups.len() > 2 && level < depth && rows.len() >= FEWEST_ROWS {
                let some = some_rows(&own, VALIDATION_ROWS, &ctx);
                if let Some(shares) =
                    cross_answers(base, &data.with_rows(&some), None, &ctx.part(0.0..0.5))?
                {
                    let verdicts: Vec<[usize; 2]> = some
                        .iter()
                        .enumerate()
                        .map(|(at, &x)| [codes[x as usize] as usize, argmax(row(&shares, at))])
                        .collect();
                    scope.groups = confused(&scope.groups, &verdicts, class_count, confusion);
                    let groups = scope.group_of_each(class_count);
                    validation_score =
                        Some(share(verdicts.iter().map(|&[a, b]| groups[a] == groups[b])));
                }
            }
            for (group, classes) in
                scope.groups.iter().enumerate().filter(|group| group.1.len() > 1)
            {
                let members =
                    rows.iter().filter(|&&row| classes.contains(&(codes[row as usize] as usize)));
                pending.push_back((members.copied().collect(), level + 1));
                tree.parents.push((index, group));
            }
            let stage = Stage::fit(scope, base, &own, index + 1, &ctx.part(0.5..1.0))?;
            tree.stages.push(Stage { validation_score, ..stage });
        }
        if tree.stages.len() == 1 {
            let message = "No group of classes stands out as confused, so the cascade has one stage. Lower `confusion`, or try another `by`.";
            ctx.warn("one_stage", message);
        }
        Ok(tree)
    }

    fn parent(&self, stage: usize) -> Option<(usize, usize)> {
        stage.checked_sub(1).map(|at| self.parents[at])
    }

    /// A class is as likely as its group, times its share within the group.
    pub fn predict(&self, inputs: &Inputs, ctx: &FitCtx) -> Result<Answers> {
        let count = inputs.rows.len();
        let (mut shares, mut all_notes) = (Array2::ones((count, self.class_count)), Vec::new());
        let known = self.stages[0].member.scope.groups.concat();
        (0..self.class_count)
            .filter(|class| !known.contains(class))
            .for_each(|class| shares.column_mut(class).fill(0.0));
        for stage in &self.stages {
            let Answers { output, notes } = stage.member.predict(inputs, ctx)?;
            let by_group = output.into_matrix();
            for (group, classes) in stage.member.scope.groups.iter().enumerate() {
                classes.iter().for_each(|&class| {
                    shares
                        .column_mut(class)
                        .zip_mut_with(&by_group.column(group), |all, x| *all *= x)
                });
            }
            all_notes.push(notes);
        }
        let winners: Vec<usize> = shares.outer_iter().map(argmax).collect();
        let (mut deciders, mut flags) = (vec![0.0; count], Vec::new());
        for (index, (stage, notes)) in self.stages.iter().zip(&all_notes).enumerate() {
            let classes = stage.member.scope.groups.concat();
            let passed = (0..count).filter(|&at| classes.contains(&winners[at]));
            passed.clone().for_each(|at| deciders[at] = (index + 1) as f64);
            Note::raise_flags(&mut flags, count, notes, passed.map(|at| (at, at)));
        }
        flags.insert(0, Note::new("stage", NoteKind::Number, deciders));
        Ok(Answers { output: Output::Probabilities(shares), notes: flags })
    }

    pub fn details(&self, names: &Names) -> Result<Value> {
        let describe = |(index, stage): (usize, &Stage)| {
            stage.describe(
                json!({"stage": index + 1, "after": self.parent(index).map(|x| x.0 + 1)}),
                names,
            )
        };
        Ok(
            json!({"by": "classes", "stages": self.stages.iter().enumerate().map(describe).collect::<Result<Vec<_>>>()?}),
        )
    }
}

/// Joins the `singles` that are taken for each other in over `least` of their rows. Each of `verdicts` has a true
/// and an answered class. Where that would join them all, only the links that stand out from the rest count.
fn confused(
    singles: &[Vec<usize>],
    verdicts: &[[usize; 2]],
    class_count: usize,
    least: f64,
) -> Vec<Vec<usize>> {
    let mut counts = Array2::<f64>::zeros((class_count, class_count));
    verdicts.iter().for_each(|&pair| counts[pair] += 1.0);
    let sizes = counts.sum_axis(ndarray::Axis(1));
    let rate =
        |a: usize, b: usize| (counts[(a, b)] + counts[(b, a)]) / (sizes[a] + sizes[b]).max(1.0);
    let join = |bar: f64| {
        let mut groups: Vec<Vec<usize>> = Vec::new();
        for class in singles.concat() {
            let (linked, apart): (Vec<_>, _) =
                groups.into_iter().partition(|x| x.iter().any(|&other| rate(class, other) > bar));
            groups = apart;
            groups.push([linked.concat(), vec![class]].concat());
        }
        groups.iter_mut().for_each(|group| group.sort_unstable());
        groups.sort_unstable();
        groups
    };
    let strongest =
        (0..class_count).flat_map(|a| (0..a).map(move |b| rate(a, b))).fold(0.0, f64::max);
    let splits =
        [least, least.max(strongest / 2.0)].into_iter().map(join).find(|groups| groups.len() > 1);
    splits.unwrap_or_else(|| singles.to_vec())
}
