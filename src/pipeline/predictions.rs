//! A model's answers in the user's terms, as JSON or as CSV.

use ndarray::Array2;
use schemars::JsonSchema;
use serde::{Serialize, Serializer};
use serde_json::{Map, Value};

use super::goal::Goal;
use crate::error::{Result, Warning};
use crate::ingest::unique_names;
use crate::learn::decision::REJECTED;
use crate::learn::{Answers, Note, NoteKind, Output, Projection, Task, cluster_number};
use crate::math::{flat, row};
use crate::table::{Cell, CsvWriter, Kind, Table};

pub struct Predictions<'a> {
    goal: &'a Goal,
    output: Output,
    notes: Vec<Note>,
    /// A table whose columns CSV shows too, and the row of it that each answer is for.
    source: Option<(&'a Table, Vec<u32>)>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Predictions")]
pub struct PredictionsJson<'a> {
    /// For each row, in order: a class (null if rejected), a number, a log density, a cluster (−1 for noise), or a list of targets or of components.
    #[schemars(with = "Vec<Value>")]
    predictions: Decisions<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Vec<Value>>")]
    classes: Option<Vec<Cell<'a>>>,
    /// For each row, the probability of each of `classes`.
    #[serde(skip_serializing_if = "Option::is_none")]
    probabilities: Option<Vec<&'a [f64]>>,
    /// An algorithm may add lists with an item for each row, such as a clusterer's `distance`, `outlier` and `outside`.
    #[serde(flatten)]
    #[schemars(with = "Map<String, Value>")]
    notes: Notes<'a>,
}

struct Decisions<'a>(&'a Predictions<'a>);

impl Serialize for Decisions<'_> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        match &self.0.output {
            Output::Clusters(clusters) => {
                to.collect_seq(clusters.iter().map(|&x| cluster_number(x) as i64))
            }
            Output::Numbers(values) if self.0.is_one_number(values) => flat(values).serialize(to),
            Output::Numbers(values) => to.collect_seq(flat(values).chunks(values.ncols())),
            Output::Decided(_, classes) => {
                to.collect_seq(classes.iter().map(|&class| self.0.class(class)))
            }
            Output::Probabilities(_) => unreachable!("a classifier has a decision rule"),
        }
    }
}

struct Notes<'a>(&'a [Note]);

impl Serialize for Notes<'_> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_map(self.0.iter().map(|note| (note.name, note)))
    }
}

impl Serialize for Note {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let rows = (0..self.values.nrows()).map(|at| cells(self, at));
        match self.kind {
            NoteKind::List => to.collect_seq(rows.map(Vec::from_iter)),
            _ => to.collect_seq(rows.flatten()),
        }
    }
}

fn cells(note: &Note, at: usize) -> impl Iterator<Item = Cell<'_>> {
    let kind = if matches!(note.kind, NoteKind::Flag(_) | NoteKind::Boolean) {
        Kind::Boolean
    } else {
        Kind::Number
    };
    row(&note.values, at).iter().map(move |&value| Cell::of_number(kind, value))
}

impl<'a> Predictions<'a> {
    pub(super) fn new(goal: &'a Goal, Answers { output, notes }: Answers) -> Self {
        Self { goal, output, notes, source: None }
    }

    /// With nothing but the answers themselves.
    pub fn bare(self) -> Self {
        Self { notes: Vec::new(), ..self }
    }

    pub(super) fn beside(self, source: Option<(&'a Table, Vec<u32>)>) -> Self {
        Self { source, ..self }
    }

    /// One for each flag that some row has.
    pub(super) fn warnings(&self) -> impl Iterator<Item = Warning> {
        self.notes.iter().filter_map(|Note { name, kind, values }| {
            let NoteKind::Flag(what) = kind else { return None };
            let (count, all) = (values.sum(), values.nrows());
            let message = || format!("`{name}` marks {count} of {all} rows: {what}");
            (count > 0.0).then(|| Warning::new(name, message()))
        })
    }

    fn class(&self, code: u32) -> Cell<'_> {
        if code == REJECTED { Cell::Missing } else { self.goal.class(code as usize) }
    }

    fn is_one_number(&self, values: &Array2<f64>) -> bool {
        values.ncols() == 1 && self.goal.task != Task::Transform
    }

    pub fn as_json(&self) -> PredictionsJson<'_> {
        let probabilities = match &self.output {
            Output::Decided(shares, _) => Some(flat(shares).chunks(shares.ncols()).collect()),
            _ => None,
        };
        let classes = probabilities.is_some().then(|| self.goal.outputs());
        PredictionsJson {
            predictions: Decisions(self),
            classes,
            probabilities,
            notes: Notes(&self.notes),
        }
    }

    fn csv_header(&self) -> Vec<String> {
        let outputs = self.goal.outputs();
        let each = |prefix| outputs.iter().map(|name| format!("{prefix}_{name}")).collect();
        let mut header: Vec<String> = match &self.output {
            Output::Decided(..) => [vec!["prediction".to_owned()], each("probability")].concat(),
            Output::Numbers(values) if self.goal.task == Task::Transform => {
                (0..values.ncols()).map(Projection::component_name).collect()
            }
            Output::Numbers(values) if values.ncols() > 1 => each("prediction"),
            _ => vec!["prediction".to_owned()],
        };
        for note in &self.notes {
            header.extend(match note.kind {
                NoteKind::List if outputs.is_empty() => (0..note.values.ncols())
                    .map(|cluster| format!("{}_{cluster}", note.name))
                    .collect(),
                NoteKind::List => each(note.name),
                _ => vec![note.name.to_owned()],
            });
        }
        let columns = self.source.iter().flat_map(|source| &source.0.columns);
        header.extend(columns.map(|column| column.name.clone()));
        unique_names(&header.iter().map(Into::into).collect::<Vec<_>>()).0
    }

    pub fn to_csv(&self) -> Result<Vec<u8>> {
        let count = match &self.output {
            Output::Probabilities(values)
            | Output::Decided(values, _)
            | Output::Numbers(values) => values.nrows(),
            Output::Clusters(clusters) => clusters.len(),
        };
        let mut csv = CsvWriter::default();
        csv.row(self.csv_header().iter().map(|name| Cell::Text(name)))?;
        for at in 0..count {
            let (first, numbers) = match &self.output {
                Output::Decided(shares, classes) => {
                    (Some(self.class(classes[at])), row(shares, at))
                }
                Output::Probabilities(values) | Output::Numbers(values) => (None, row(values, at)),
                Output::Clusters(clusters) => {
                    (Some(Cell::Number(cluster_number(clusters[at]))), &[][..])
                }
            };
            let answer = first.into_iter().chain(numbers.iter().copied().map(Cell::Number));
            let source = self.source.iter().flat_map(|(table, rows)| {
                table.columns.iter().map(|column| column.cell(rows[at] as usize))
            });
            csv.row(
                answer.chain(self.notes.iter().flat_map(|note| cells(note, at))).chain(source),
            )?;
        }
        csv.finish()
    }
}
