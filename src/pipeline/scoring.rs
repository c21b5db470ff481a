//! Comparing a model's answers with the right ones.

use serde::{Deserialize, Serialize};

use super::chain::Chain;
use super::goal::{Goal, Truth};
use crate::error::{Code, Error, Result, Warning};
use crate::learn::decision::{Decider, Decision, Labelled};
use crate::learn::metrics::{
    ClassificationScores, Curves, DensityScores, RegressionScores, Scores,
};
use crate::learn::{Inputs, Monitor, Output, Target, Task};
use crate::table::{Column, Kind, LabelsBuilder, Numbers, Table, Values};

/// What an evaluation asks for.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Scoring {
    /// The column that a clusterer is compared with, in place of the one that it was trained with.
    pub label: Option<String>,
    pub weight: Option<String>,
    pub decision: Option<Decision>,
}

impl Scoring {
    /// The columns that it needs: the `features`, the targets and the weights.
    pub(super) fn columns(&self, features: &Table, goal: &Goal) -> Result<Table> {
        let refuse = |detail| Err(Error::new(Code::InvalidRequest, detail));
        if self.label.is_some() && goal.task != Task::Clustering {
            return refuse(
                "`label` is only for clusterers. This model is scored against its own target.",
            );
        }
        if self.weight.is_some()
            && matches!(goal.task, Task::Clustering | Task::Transform)
            && !goal.learns_from_target()
        {
            return refuse("The scores of clusters and of components take no `weight`. Remove it.");
        }
        let column = |name: &String, kind, values| Column { name: name.clone(), kind, values };
        let targets = match &self.label {
            Some(name) => vec![column(
                name,
                Kind::Category,
                Values::Labels(LabelsBuilder::default().finish()),
            )],
            None => goal.columns.clone(),
        };
        let weight = self
            .weight
            .iter()
            .map(|name| column(name, Kind::Number, Values::Numbers(Numbers::pack(&[]))));
        let columns = features.columns.iter().cloned().chain(targets).chain(weight).collect();
        Ok(Table { rows: 0, columns, dialect: features.dialect.clone() })
    }

    /// Reads a table of those [`columns`](Self::columns), which start with so many `features`.
    pub(super) fn truth(
        &self,
        table: &Table,
        features: usize,
        goal: &Goal,
        warnings: &mut Vec<Warning>,
    ) -> Result<Truth> {
        let mut targets = Vec::from_iter(&table.columns[features..]);
        let weight = targets.pop_if(|_| self.weight.is_some());
        goal.truth(&targets, table.rows, warnings)?.weighed_by(weight)
    }
}

/// A model's answers for some rows, and the right ones.
pub struct Exam<'a> {
    pub model: &'a Chain,
    /// The one that decided.
    pub decider: Option<&'a Decider>,
    pub inputs: Inputs<'a>,
    pub truth: &'a Truth,
    pub with_curves: bool,
}

impl Exam<'_> {
    pub fn score(&self, output: Output) -> Result<Scores> {
        let Self { model, decider, inputs, truth, with_curves } = *self;
        let (monitor, weights) = (Monitor::default(), truth.weights.select(inputs.rows));
        let ctx = monitor.context(0);
        if let Some(projection) = model.last.projection() {
            return model
                .through(&inputs, &ctx, |inputs| Scores::Transform(projection.scores(inputs)));
        }
        match (output, truth.target.select(inputs.rows), decider, model.last.clustering()) {
            (
                Output::Decided(probabilities, decisions),
                Target::Classes { codes, .. },
                Some(decider),
                _,
            ) => {
                let rows = Labelled { probabilities, codes, weights };
                let scores = ClassificationScores::of(&rows, &decisions, decider, &truth.outputs);
                let curves = if with_curves {
                    Curves::of_each_class(&rows, &truth.outputs)
                } else {
                    Vec::new()
                };
                Ok(Scores::Classification(Box::new(ClassificationScores { curves, ..scores })))
            }
            (Output::Numbers(predicted), Target::Numbers(actual), ..) => Ok(Scores::Regression(
                RegressionScores::of(&actual, &predicted, &weights, &truth.outputs),
            )),
            (Output::Numbers(logs), ..) => Ok(Scores::Density(DensityScores {
                rows: logs.nrows(),
                log_likelihood: weights.means(&logs)[0],
            })),
            (Output::Clusters(clusters), labels, _, Some(clustering)) => {
                model.through(&inputs, &ctx, |x| {
                    Scores::Clustering(clustering.scores(x, &clusters, &labels))
                })
            }
            _ => unreachable!("a model answers as its task demands"),
        }
    }
}
