//! A trained model, with all that it needs to outlive its dataset.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::chain::Chain;
use super::goal::Goal;
use super::policy::only_for_classifiers;
use super::scoring::Exam;
use super::{Distances, Predictions, Scoring, View};
use crate::error::{Code, Error, Result, Warning, listed, quoted};
use crate::ingest::conform;
use crate::learn::decision::{Decider, Decision};
use crate::learn::metrics::{Curves, Scores};
use crate::learn::{
    ClusterReport, Clustering, Footprint, Inputs, Model, Monitor, Names, Note, gives_rows_away,
};
use crate::table::{Column, Table, Values};

#[derive(Serialize, Deserialize)]
pub struct Predictor {
    /// The feature columns, without rows.
    pub features: Table,
    /// For each feature, the codes of the levels that only the test rows had.
    untrained: Vec<Vec<u32>>,
    /// The numeric features that had only one value in training, by position.
    constants: Vec<(usize, f64)>,
    /// Whether the rows were so few, in all or for some level of a category, that even weights would tell of single ones.
    singles_out_rows: bool,
    goal: Goal,
    model: Chain,
    /// Of a classifier on its test rows.
    curves: Vec<Curves>,
}

impl Predictor {
    pub(super) fn new(
        features: Table,
        trained_on: &Inputs,
        goal: Goal,
        model: Chain,
        curves: Vec<Curves>,
    ) -> Self {
        let count = |column: &&Column| {
            let Values::Labels(labels) = &column.values else { return Vec::new() };
            labels.counts(trained_on.rows.iter().map(|&row| row as usize))[..labels.levels.len()]
                .to_vec()
        };
        let counts = Vec::from_iter(trained_on.columns.iter().map(count));
        let untrained = |counts: &Vec<usize>| {
            (0..counts.len() as u32).filter(|&code| counts[code as usize] == 0).collect()
        };
        let spare_rows = trained_on.rows.len().saturating_sub(counts.len()).max(1);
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
            untrained: counts.iter().map(untrained).collect(),
            singles_out_rows: counts
                .iter()
                .flatten()
                .chain([&spare_rows])
                .any(|&size| gives_rows_away(size as f64)),
            goal,
            model,
            curves,
        }
    }

    pub fn keeps_rows(&self) -> bool {
        self.singles_out_rows
            || self.model.extract.iter().chain([&self.model.last]).any(|model| model.keeps_rows())
    }

    /// A few distances to a centre tell where it is, and a tiny cluster's centre is as good as its rows.
    pub fn distances_tell_rows(&self) -> bool {
        self.model
            .last
            .clustering()
            .is_some_and(|clustering| clustering.sizes().any(|size| gives_rows_away(size as f64)))
    }

    pub fn footprint(&self) -> Footprint {
        let model = self.model.footprint();
        // Each output is a number, and then its text.
        let answer_bytes = 32 * (self.goal.width() + 1);
        Footprint {
            bytes: model.bytes
                + self.features.memory()
                + self.curves.iter().map(|x| 96 * x.roc.len()).sum::<usize>(),
            work_per_row: model.work_per_row
                + self.model.decider().map_or(0, Decider::work_per_row),
            bytes_per_row: model.bytes_per_row + answer_bytes,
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
            decider: None,
        })
    }

    /// What `decision` makes of the model's own rule.
    pub fn decider(
        &self,
        decision: Option<&Decision>,
        warnings: &mut Vec<Warning>,
    ) -> Result<Option<Decider>> {
        let overriding = |decision: &Decision| {
            let own = self.model.decider().ok_or_else(|| only_for_classifiers("decision"))?;
            decision.overriding(&self.goal.output_names(), own, warnings)
        };
        decision.map(overriding).transpose()
    }

    /// The columns that an evaluation needs.
    pub fn labelled_columns(&self, scoring: &Scoring) -> Result<Table> {
        scoring.columns(&self.features, &self.goal)
    }

    /// Refuses a table of [`labelled_columns`](Self::labelled_columns) that cannot be scored.
    pub fn check_labelled(
        &self,
        table: &Table,
        scoring: &Scoring,
        warnings: &mut Vec<Warning>,
    ) -> Result<()> {
        self.decider(scoring.decision.as_ref(), warnings)?;
        scoring
            .truth(table, self.feature_columns(table, warnings).len(), &self.goal, warnings)
            .map(drop)
    }

    pub fn evaluate(&self, table: &Table, scoring: &Scoring, monitor: &Monitor) -> Result<Scores> {
        let (model, known) = (&self.model, &mut Vec::new());
        let (columns, decider) =
            (self.feature_columns(table, known), self.decider(scoring.decision.as_ref(), known)?);
        let truth = &scoring.truth(table, columns.len(), &self.goal, known)?;
        let (inputs, decider) =
            (Inputs { columns: &columns, rows: &truth.rows }, decider.as_ref().or(model.decider()));
        let answers = model.answer_by((&*model.last, decider), &inputs, &monitor.context(0))?;
        Exam { model, decider, inputs, truth, with_curves: true }.score(answers.output)
    }

    pub fn details(&self) -> Result<Value> {
        self.model.details(&Names {
            features: &self.features.columns,
            outputs: &self.goal.output_names(),
        })
    }

    pub fn curves(&self) -> Result<&[Curves]> {
        let detail = "Only a classifier that was tested has curves of its own. To draw them on other rows, send those to `evaluations`.";
        Some(&self.curves[..])
            .filter(|curves| !curves.is_empty())
            .ok_or_else(|| Error::new(Code::InvalidRequest, detail))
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
    decider: Option<Decider>,
}

impl<'a> Viewed<'a> {
    /// With another decision rule than the model's own, if there is one.
    pub fn deciding_by(self, decider: Option<Decider>) -> Self {
        Self { decider, ..self }
    }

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
        let decider = self.decider.as_ref().or(model.decider());
        let mut answers =
            model.answer_by((self.model(), decider), &inputs, &Monitor::default().context(0))?;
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
