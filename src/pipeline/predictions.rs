//! A model's answers in the user's terms, as JSON or as CSV.

use schemars::JsonSchema;
use serde::{Serialize, Serializer};
use serde_json::Value;

use super::goal::Goal;
use crate::error::Result;
use crate::learn::Output;
use crate::math::{argmax, flat, row};
use crate::table::{Cell, CsvWriter};

pub struct Predictions<'a> {
    goal: &'a Goal,
    output: Output,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Predictions")]
pub struct PredictionsJson<'a> {
    /// For each row, in order: a class, a number, a list with a number for each target, or a cluster.
    #[schemars(with = "Vec<Value>")]
    predictions: Answers<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Vec<Value>>")]
    classes: Option<Vec<Cell<'a>>>,
    /// For each row, the probability of each of `classes`.
    #[serde(skip_serializing_if = "Option::is_none")]
    probabilities: Option<Vec<&'a [f64]>>,
}

struct Answers<'a>(&'a Predictions<'a>);

impl Serialize for Answers<'_> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        match &self.0.output {
            Output::Clusters(clusters) => clusters.serialize(to),
            Output::Numbers(values) if values.ncols() == 1 => flat(values).serialize(to),
            Output::Numbers(values) => to.collect_seq(flat(values).chunks(values.ncols())),
            Output::Probabilities(shares) => to.collect_seq(
                flat(shares).chunks(shares.ncols()).map(|shares| self.0.goal.class(argmax(shares))),
            ),
        }
    }
}

impl<'a> Predictions<'a> {
    pub(super) fn new(goal: &'a Goal, output: Output) -> Self {
        Self { goal, output }
    }

    pub fn as_json(&self) -> PredictionsJson<'_> {
        let probabilities = match &self.output {
            Output::Probabilities(shares) => Some(flat(shares).chunks(shares.ncols()).collect()),
            _ => None,
        };
        let classes = probabilities.is_some().then(|| self.goal.outputs());
        PredictionsJson { predictions: Answers(self), classes, probabilities }
    }

    pub fn to_csv(&self) -> Result<Vec<u8>> {
        let each =
            |prefix| self.goal.outputs().iter().map(|name| format!("{prefix}_{name}")).collect();
        let (header, count): (Vec<String>, _) = match &self.output {
            Output::Probabilities(shares) => {
                ([vec!["prediction".to_owned()], each("probability")].concat(), shares.nrows())
            }
            Output::Numbers(values) if values.ncols() > 1 => (each("prediction"), values.nrows()),
            Output::Numbers(values) => (vec!["prediction".to_owned()], values.nrows()),
            Output::Clusters(clusters) => (vec!["prediction".to_owned()], clusters.len()),
        };
        let mut csv = CsvWriter::default();
        csv.row(header.iter().map(|name| Cell::Text(name)))?;
        for at in 0..count {
            let (first, numbers) = match &self.output {
                Output::Probabilities(shares) => {
                    (Some(self.goal.class(argmax(row(shares, at)))), row(shares, at))
                }
                Output::Numbers(values) => (None, row(values, at)),
                Output::Clusters(clusters) => (Some(Cell::Number(clusters[at].into())), &[][..]),
            };
            csv.row(first.into_iter().chain(numbers.iter().copied().map(Cell::Number)))?;
        }
        csv.finish()
    }
}
