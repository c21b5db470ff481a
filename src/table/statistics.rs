//! What a dataset's description says about each column.

use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Cell, Column, Kind, Table, Values};
use crate::math::moments::Moments;
use crate::math::random::seeded;

const COMMONEST_LEVELS: usize = 10;
const QUANTILE_SAMPLE: usize = 10_000;
const BINS: usize = 10;

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct ColumnSummary {
    pub name: String,
    #[serde(rename = "type")]
    pub kind: Kind,
    /// The number of missing cells.
    pub missing: usize,
    #[serde(flatten)]
    pub statistics: Statistics,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Statistics {
    /// The least number, or the earliest datetime.
    #[serde(skip_serializing_if = "Option::is_none")]
    min: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    max: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    mean: Option<f64>,
    /// The sample standard deviation.
    #[serde(skip_serializing_if = "Option::is_none")]
    std: Option<f64>,
    /// At `0.05`, `0.25`, `0.5`, `0.75` and `0.95`, from at most 10,000 sampled rows.
    #[serde(skip_serializing_if = "Option::is_none")]
    quantiles: Option<serde_json::Map<String, Value>>,
    /// The number of cells in each of ten equal steps from `min` to `max`.
    #[serde(skip_serializing_if = "Option::is_none")]
    histogram: Option<[usize; BINS]>,
    /// The number of different categories, booleans or texts.
    #[serde(skip_serializing_if = "Option::is_none")]
    distinct: Option<usize>,
    /// The ten commonest categories or booleans.
    #[serde(skip_serializing_if = "Option::is_none")]
    levels: Option<Vec<Level>>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
struct Level {
    value: Value,
    count: usize,
}

impl Table {
    pub fn summary(&self) -> Vec<ColumnSummary> {
        self.columns.par_iter().map(Column::summary).collect()
    }
}

impl Column {
    fn summary(&self) -> ColumnSummary {
        let (present, statistics) = match &self.values {
            Values::Labels(labels) => {
                let counts = &labels.counts(0..self.rows())[..labels.levels.len()];
                (counts.iter().sum(), self.level_statistics(counts))
            }
            Values::Numbers(numbers) if self.kind == Kind::Boolean => {
                let values = numbers.to_vec();
                let counts = [0.0, 1.0].map(|key| values.iter().filter(|&&x| x == key).count());
                (counts.iter().sum(), self.level_statistics(&counts))
            }
            Values::Numbers(numbers) => {
                let values = numbers.to_vec();
                let moments = Moments::of(&values);
                (moments.count, self.number_statistics(&values, &moments))
            }
        };
        let (name, kind) = (self.name.clone(), self.kind);
        ColumnSummary { name, kind, missing: self.rows() - present, statistics }
    }

    fn level_statistics(&self, counts: &[usize]) -> Statistics {
        let mut keys: Vec<usize> = (0..counts.len()).filter(|&key| counts[key] > 0).collect();
        keys.sort_by_key(|&key| std::cmp::Reverse(counts[key]));
        let level =
            |&key: &usize| Level { value: self.cell_of(key as f64).to_json(), count: counts[key] };
        let commonest = keys.iter().take(COMMONEST_LEVELS).map(level);
        Statistics {
            distinct: Some(keys.len()),
            levels: (self.kind != Kind::Text).then(|| commonest.collect()),
            ..Statistics::default()
        }
    }

    fn number_statistics(&self, values: &[f64], moments: &Moments) -> Statistics {
        let count = moments.count as f64;
        let cell = |value| (count > 0.0).then(|| Cell::of_number(self.kind, value).to_json());
        let is_number = self.kind == Kind::Number;
        Statistics {
            min: cell(moments.min),
            max: cell(moments.max),
            mean: (is_number && count > 0.0).then_some(moments.mean),
            std: (is_number && count > 1.0).then(|| moments.std * (count / (count - 1.0)).sqrt()),
            quantiles: (count > 0.0).then(|| quantiles(values, self.kind)),
            histogram: (count > 0.0).then(|| histogram(values, moments)),
            ..Statistics::default()
        }
    }
}

/// Each lies between its two nearest values, as R's and NumPy's do.
fn quantiles(values: &[f64], kind: Kind) -> serde_json::Map<String, Value> {
    let present: Vec<f64> = values.iter().copied().filter(|value| !value.is_nan()).collect();
    let sampled =
        rand::seq::index::sample(&mut seeded(0), present.len(), present.len().min(QUANTILE_SAMPLE));
    let mut sorted: Vec<f64> = sampled.into_iter().map(|at| present[at]).collect();
    sorted.sort_unstable_by(f64::total_cmp);
    let quantile = |share: f64| {
        let place = share * (sorted.len() - 1) as f64;
        let (low, high) = (sorted[place as usize], sorted[place.ceil() as usize]);
        let value = low + (high / 2.0 - low / 2.0) * 2.0 * place.fract();
        (share.to_string(), Cell::of_number(kind, value.clamp(low.min(high), high)).to_json())
    };
    [0.05, 0.25, 0.5, 0.75, 0.95].into_iter().map(quantile).collect()
}

fn histogram(values: &[f64], &Moments { min, max, .. }: &Moments) -> [usize; BINS] {
    let (mut counts, bins_per_half) = ([0; BINS], BINS as f64 / (max / 2.0 - min / 2.0));
    for value in values.iter().filter(|value| !value.is_nan()) {
        counts[(((value / 2.0 - min / 2.0) * bins_per_half) as usize).min(BINS - 1)] += 1;
    }
    counts
}
