//! A trained model, with all that it needs to outlive its dataset.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::chain::Chain;
use super::goal::{Goal, Truth};
use super::{Distances, Predictions, View};
use crate::error::{Code, Error, Result, Warning, listed, quoted};
use crate::ingest::conform;
use crate::learn::metrics::Scores;
use crate::learn::{
    ClusterReport, Clustering, Footprint, Inputs, Model, Monitor, Names, Note, Task,
};
use crate::table::{Cell, Column, Kind, Table, Values};

#[derive(Serialize, Deserialize)]
pub struct Predictor {
    /// The feature columns, without rows.
    pub features: Table,
    /// For each feature, the codes of the levels that only the test rows had.
    untrained: Vec<Vec<u32>>,
    /// The numeric features that had only one value in training, by position.
    constants: Vec<(usize, f64)>,
    goal: Goal,
    model: Chain,
}

impl Predictor {
    pub(super) fn new(features: Table, trained_on: &Inputs, goal: Goal, model: Chain) -> Self {
        let untrained = |column: &&Column| {
            let Values::Labels(labels) = &column.values else { return Vec::new() };
            let counts = labels.counts(trained_on.rows.iter().map(|&row| row as usize));
            (0..labels.levels.len() as u32).filter(|&code| counts[code as usize] == 0).collect()
        };
        let constant = |(at, column): (usize, &&Column)| {
            let mut keys = trained_on
                .rows
                .iter()
                .map(|&row| column.key(row as usize))
                .filter(|key| !key.is_nan());
            keys.next()
                .filter(|&first| !column.kind.is_labels() && keys.all(|key| key == first))
                .map(|first| (at, first))
        };
        Self {
            features,
            constants: trained_on.columns.iter().enumerate().filter_map(constant).collect(),
            untrained: trained_on.columns.iter().map(untrained).collect(),
            goal,
            model,
        }
    }

    pub fn footprint(&self) -> Footprint {
        let model = self.model.footprint();
        // Each output is a number, and then its text.
        let answer_bytes = 32 * (self.goal.width() + 1);
        Footprint {
            bytes: model.bytes + self.features.memory(),
            bytes_per_row: model.bytes_per_row + answer_bytes,
            ..model
        }
    }

    /// The model as a request wants to see it.
    pub fn view(&self, view: View) -> Result<Viewed<'_>> {
        let monitor = Monitor::default();
        let recut = |cut| {
            self.clustering()?;
            let detail = "Only a hierarchy can be cut anew. Train again with another `k`, or use `agglomerative`.";
            let outcome = self
                .model
                .last
                .cut(cut, &monitor.context(0))
                .ok_or_else(|| Error::new(Code::InvalidRequest, detail))?;
            outcome.map_err(|error| Error::new(error.code, error.detail))
        };
        let all_distances = view.distances == Distances::All && self.clustering().map(|_| true)?;
        Ok(Viewed {
            predictor: self,
            recut: view.cutting.cut()?.map(recut).transpose()?,
            all_distances,
        })
    }

    /// The columns that an evaluation needs: the features, and then the targets.
    /// A clusterer is compared with the column `label`, or else with the one that it was trained with.
    pub fn labelled_columns(&self, label: Option<&str>) -> Result<Table> {
        let targets = match label {
            None => self.goal.columns.clone(),
            Some(name) if self.goal.task == Task::Clustering => {
                let values = Values::Labels(crate::table::LabelsBuilder::default().finish());
                vec![Column { name: name.to_owned(), kind: Kind::Category, values }]
            }
            Some(_) => {
                let detail =
                    "`label` is only for clusterers. This model is scored against its own target.";
                return Err(Error::new(Code::InvalidRequest, detail));
            }
        };
        let columns = [&self.features.columns[..], &targets].concat();
        Ok(Table { rows: 0, columns, dialect: self.features.dialect.clone() })
    }

    /// Refuses a table of [`labelled_columns`](Self::labelled_columns) that cannot be scored.
    pub fn check_labelled(&self, table: &Table, warnings: &mut Vec<Warning>) -> Result<()> {
        self.feature_columns(table, warnings);
        self.truth(table, warnings).map(drop)
    }

    pub fn evaluate(&self, table: &Table, monitor: &Monitor) -> Result<Scores> {
        let truth = self.truth(table, &mut Vec::new())?;
        let inputs =
            Inputs { columns: &self.feature_columns(table, &mut Vec::new()), rows: &truth.rows };
        self.model.score(&inputs, &self.model.answer(&inputs, &monitor.context(0))?.output, &truth)
    }

    pub fn details(&self) -> Result<Value> {
        let outputs: Vec<Value> = self.goal.outputs().into_iter().map(Cell::to_json).collect();
        self.model.details(&Names { features: &self.features.columns, outputs: &outputs })
    }

    pub fn clustering(&self) -> Result<&Clustering> {
        self.model.last.clustering().ok_or_else(|| {
            let detail = format!(
                "This is a {} model, so it has no clusters. See its `details`.",
                self.goal.task
            );
            Error::new(Code::InvalidRequest, detail)
        })
    }

    fn truth(&self, table: &Table, warnings: &mut Vec<Warning>) -> Result<Truth> {
        let targets: Vec<&Column> = table.columns[self.features.columns.len()..].iter().collect();
        self.goal.truth(&targets, table.rows, warnings)
    }

    fn feature_columns<'a>(
        &self,
        table: &'a Table,
        warnings: &mut Vec<Warning>,
    ) -> Vec<&'a Column> {
        for ((column, known), untrained) in
            table.columns.iter().zip(&self.features.columns).zip(&self.untrained)
        {
            let (Values::Labels(labels), Values::Labels(known)) = (&column.values, &known.values)
            else {
                continue;
            };
            let is_unseen = |code: &&u32| {
                **code as usize >= known.levels.len() || untrained.binary_search(code).is_ok()
            };
            let unseen: indexmap::IndexSet<_> = labels
                .codes
                .iter()
                .filter(is_unseen)
                .filter_map(|&code| labels.levels.get(code as usize))
                .collect();
            if !unseen.is_empty() {
                let (name, unseen) = (quoted(&column.name), listed(unseen));
                let message = format!(
                    "In column {name}, training never saw {unseen}. Such a cell counts as none of the known categories."
                );
                warnings.push(Warning::new("unseen_category", message));
            }
        }
        let varies = |&&(at, constant): &&(usize, f64)| {
            (0..table.rows).any(|row| (table.columns[at].key(row) - constant).abs() > 0.0)
        };
        let names = Vec::from_iter(
            self.constants.iter().filter(varies).map(|&(at, _)| &table.columns[at].name),
        );
        if !names.is_empty() {
            let message = format!(
                "Training saw only one value of {}, so the other values here are ignored.",
                listed(names)
            );
            warnings.push(Warning::new("unseen_value", message));
        }
        table.columns[..self.features.columns.len()].iter().collect()
    }
}

pub struct Viewed<'a> {
    predictor: &'a Predictor,
    recut: Option<Box<dyn Model>>,
    all_distances: bool,
}

impl<'a> Viewed<'a> {
    fn model(&self) -> &dyn Model {
        self.recut.as_deref().unwrap_or(&*self.predictor.model.last)
    }

    fn clustering(&self) -> Result<&Clustering> {
        self.model().clustering().map_or_else(|| self.predictor.clustering(), Ok)
    }

    /// The memory that each row of an answer needs.
    pub fn bytes_per_row(&self) -> usize {
        let centers =
            self.model().clustering().filter(|_| self.all_distances).map_or(0, Clustering::count);
        self.predictor.footprint().bytes_per_row + 48 * centers
    }

    /// `table` starts with columns like the predictor's `features`.
    pub fn predict(&self, table: &Table, warnings: &mut Vec<Warning>) -> Result<Predictions<'a>> {
        let (Predictor { goal, model, .. }, rows) =
            (self.predictor, Vec::from_iter(0..table.rows as u32));
        let inputs =
            Inputs { columns: &self.predictor.feature_columns(table, warnings), rows: &rows };
        let mut answers = model.answer_by(self.model(), &inputs, &Monitor::default().context(0))?;
        answers.notes.extend(self.center_distances(&inputs)?);
        let predictions = Predictions::new(goal, answers);
        warnings.extend(predictions.warnings());
        Ok(predictions)
    }

    fn center_distances(&self, inputs: &Inputs) -> Result<Option<Note>> {
        let measure = || {
            let (clustering, monitor) = (self.clustering()?, Monitor::default());
            self.predictor
                .model
                .through(inputs, &monitor.context(0), |inputs| clustering.center_distances(inputs))
        };
        self.all_distances.then(measure).transpose()
    }

    pub fn clusters(&self) -> Result<ClusterReport> {
        Ok(self
            .clustering()?
            .report(&self.predictor.model.last_features(&self.predictor.features.columns)))
    }

    /// The cluster of each training row. `dataset` is the one that they are from, unless it is gone.
    pub fn assignments(&self, dataset: Option<&'a Table>) -> Result<Predictions<'a>> {
        let clustering = self.clustering()?;
        let (mut answers, rows) = (clustering.assignments(), clustering.offsets());
        answers.notes.extend(self.model().training_notes());
        if self.all_distances {
            let detail = "The dataset has been deleted, so its rows cannot be measured again. Send them to `predict` with `distances=all`.";
            let table = conform(
                dataset.ok_or_else(|| Error::new(Code::Conflict, detail))?,
                &self.predictor.features,
            )?;
            answers.notes.extend(self.center_distances(&Inputs {
                columns: &Vec::from_iter(&table.columns),
                rows: &rows,
            })?);
        }
        Ok(Predictions::new(&self.predictor.goal, answers)
            .beside(dataset.map(|table| (table, rows))))
    }
}
