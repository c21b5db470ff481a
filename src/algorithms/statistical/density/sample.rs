//! The numbers that a density is estimated from, and what a request says of each column.

use std::collections::BTreeMap;

use ndarray::Array2;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result, pointer_to, quoted, suggestion};
use crate::learn::Weights;
use crate::math::moments::{Extremes, extremes};
use crate::math::simd::vectorised;
use crate::table::{Column, Values, find_name};

/// So near an end, in deviations, counts as inside. Rounding must not push the extreme rows out.
const SLACK: f64 = 1e-9;

/// An object with an entry for some columns, or one value for all.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum ByColumn<T> {
    Named(BTreeMap<String, T>),
    All(T),
}

/// The least and the greatest value. Null leaves an end open.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct Ends(#[schemars(length(min = 2, max = 2))] pub Vec<Option<f64>>);

/// The entry of the parameter `name` for each of `columns`.
pub fn entries<T: Clone>(
    given: &Option<ByColumn<T>>,
    name: &str,
    columns: &[&Column],
) -> Result<Vec<Option<T>>> {
    let named = match given {
        None => return Ok(vec![None; columns.len()]),
        Some(ByColumn::All(value)) => return Ok(vec![Some(value.clone()); columns.len()]),
        Some(ByColumn::Named(named)) => named,
    };
    let (names, mut entries) =
        (Vec::from_iter(columns.iter().map(|column| &column.name)), vec![None; columns.len()]);
    for (column, value) in named {
        let at = find_name(&names, column).ok_or_else(|| {
            let detail = format!(
                "{} is not among the numeric features that vary. {}",
                quoted(column),
                suggestion(column, &names)
            );
            Error::invalid(&pointer_to(&format!("/params/{name}"), column), detail)
        })?;
        entries[at] = Some(value.clone());
    }
    Ok(entries)
}

pub fn extremes_of(column: &Column, rows: &[u32]) -> Extremes {
    let (mut all, mut values) = (extremes(&[]), [0.0; 1024]);
    let Values::Numbers(numbers) = &column.values else { return all };
    for rows in rows.chunks(values.len()) {
        numbers.gather(rows, &mut values[..rows.len()]);
        let own = vectorised(
            #[inline(always)]
            || extremes(&values[..rows.len()]),
        );
        all = Extremes {
            count: all.count + own.count,
            min: all.min.min(own.min),
            max: all.max.max(own.max),
        };
    }
    all
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Interval {
    pub low: f64,
    pub high: f64,
}

impl Interval {
    pub fn length(self) -> f64 {
        self.high - self.low
    }

    pub fn holds(self, value: f64) -> bool {
        (self.low - SLACK..=self.high + SLACK).contains(&value)
    }

    /// From 0 at the low end to 1 at the high.
    pub fn share(self, value: f64) -> f64 {
        (value - self.low) / self.length()
    }

    /// With the ends of `other` in place of open ones.
    pub fn closed_by(self, other: Self) -> Self {
        let end = |own: f64, other| if own.is_finite() { own } else { other };
        Self { low: end(self.low, other.low), high: end(self.high, other.high) }
    }
}

/// A column's name, and the centre and the factor by which it was scaled.
pub struct Axis<'a> {
    pub name: &'a str,
    pub center: f64,
    pub factor: f64,
}

impl Axis<'_> {
    pub fn scaled(&self, value: f64) -> f64 {
        (value - self.center) * self.factor
    }

    /// Null for an open end.
    pub fn in_units(&self, scaled: f64) -> serde_json::Value {
        let value = self.center + scaled / self.factor;
        // Scaling there and back leaves a last digit that the user never wrote.
        (if value.abs() < 1e-13 * self.center.abs() {
            0.0
        } else {
            crate::math::rounded(value, 14)
        })
        .into()
    }

    pub fn ends(&self, interval: Interval) -> [serde_json::Value; 2] {
        [interval.low, interval.high].map(|end| self.in_units(end))
    }
}

/// Everything here is scaled.
pub struct Sample<'a> {
    pub axes: Vec<Axis<'a>>,
    pub points: Array2<f64>,
    /// With a mean of 1.
    pub weights: Weights,
    /// For each column: the range that the request gave, open where it gave none, and the range of the rows.
    pub given: Vec<Interval>,
    pub observed: Vec<Interval>,
}

impl Sample<'_> {
    /// The most distinct values that any of `columns` has, counted up to a limit. Finer detail than that would be only their rounding.
    pub fn resolution(&self, columns: std::ops::Range<usize>) -> usize {
        const ENOUGH: usize = 10_000;
        let distinct = |column| {
            let mut seen = foldhash::HashSet::default();
            self.points
                .column(column)
                .iter()
                .filter(|value| seen.insert(value.to_bits()))
                .take(ENOUGH)
                .count()
        };
        columns.map(distinct).max().unwrap_or(1)
    }

    pub fn closed_ranges(&self) -> Vec<Interval> {
        self.given
            .iter()
            .zip(&self.observed)
            .map(|(given, &observed)| given.closed_by(observed))
            .collect()
    }
}
