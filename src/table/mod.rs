//! Typed columns: what a file becomes, and what learners read.

mod cell;
mod dialect;
mod labels;
mod numbers;
mod statistics;
mod write;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use cell::Cell;
pub use dialect::{DateOrder, Decimal, Dialect};
pub use labels::{Labels, LabelsBuilder, MISSING};
pub use numbers::Numbers;
pub use statistics::ColumnSummary;
pub use write::{CsvWriter, Records};

use crate::error::{Error, Result, quoted, suggestion};

#[derive(Debug, Serialize, Deserialize)]
pub struct Table {
    pub rows: usize,
    pub columns: Vec<Column>,
    pub dialect: Dialect,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Column {
    pub name: String,
    pub kind: Kind,
    pub values: Values,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Number,
    Category,
    Boolean,
    Datetime,
    Text,
}

/// Categories and text are labels. Booleans are 0 and 1, and datetimes are seconds since 1970.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Values {
    Numbers(Numbers),
    Labels(Labels),
}

impl Kind {
    pub fn is_labels(self) -> bool {
        matches!(self, Self::Category | Self::Text)
    }
}

impl Table {
    /// The column that a request names at `pointer`.
    pub fn position(&self, name: &str, pointer: &str) -> Result<usize> {
        let names: Vec<_> = self.columns.iter().map(|column| column.name.as_str()).collect();
        find_name(&names, name).ok_or_else(|| {
            let hint = suggestion(name, &names);
            Error::invalid(pointer, format!("The dataset has no column {}. {hint}", quoted(name)))
        })
    }

    pub fn memory(&self) -> usize {
        self.columns.iter().map(Column::memory).sum()
    }
}

/// Where `wanted` is among `names`: as spelt, or else the only match but for case and outer spaces.
pub fn find_name(names: &[impl AsRef<str>], wanted: &str) -> Option<usize> {
    names.iter().position(|name| name.as_ref() == wanted).or_else(|| {
        let wanted = wanted.trim().to_lowercase();
        let mut alike =
            (0..names.len()).filter(|&at| names[at].as_ref().trim().to_lowercase() == wanted);
        alike.next().filter(|_| alike.next().is_none())
    })
}

impl Column {
    pub fn rows(&self) -> usize {
        match &self.values {
            Values::Numbers(numbers) => numbers.count(),
            Values::Labels(labels) => labels.codes.len(),
        }
    }

    /// A number that sorts and compares as the cell does, or NaN where the cell is missing.
    pub fn key(&self, row: usize) -> f64 {
        match &self.values {
            Values::Numbers(numbers) => numbers.get(row),
            Values::Labels(labels) if labels.codes[row] == MISSING => f64::NAN,
            Values::Labels(labels) => labels.codes[row].into(),
        }
    }

    pub fn cell(&self, row: usize) -> Cell<'_> {
        self.cell_of(self.key(row))
    }

    /// The cell that has this [`key`](Self::key).
    pub fn cell_of(&self, key: f64) -> Cell<'_> {
        match &self.values {
            Values::Labels(labels) if !key.is_nan() => Cell::Text(&labels.levels[key as usize]),
            _ => Cell::of_number(self.kind, key),
        }
    }

    /// The keys that occur, in rising order.
    pub fn distinct_keys(&self) -> Vec<f64> {
        let present = (0..self.rows()).map(|row| self.key(row)).filter(|key| !key.is_nan());
        let distinct: foldhash::HashSet<u64> = present.map(|key| (key + 0.0).to_bits()).collect();
        let mut keys: Vec<f64> = distinct.into_iter().map(f64::from_bits).collect();
        keys.sort_by(f64::total_cmp);
        keys
    }

    /// A copy that holds only `rows`. Labels keep their codes.
    pub fn select(&self, rows: &[u32]) -> Self {
        let values = match &self.values {
            Values::Numbers(numbers) => Values::Numbers(numbers.select(rows)),
            Values::Labels(labels) => Values::Labels(Labels {
                levels: labels.levels.clone(),
                codes: rows.iter().map(|&row| labels.codes[row as usize]).collect(),
            }),
        };
        Self { name: self.name.clone(), kind: self.kind, values }
    }

    pub fn memory(&self) -> usize {
        match &self.values {
            Values::Numbers(numbers) => numbers.memory(),
            Values::Labels(labels) => labels.memory(),
        }
    }
}
