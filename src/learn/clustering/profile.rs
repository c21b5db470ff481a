//! What sets each cluster apart from the rest of the rows.

use ndarray::{Array2, Axis};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::means;
use crate::error::listed;
use crate::learn::{Encoder, FitCtx, Inputs, Scale};
use crate::math::{flat, row};
use crate::table::{Cell, Column, Kind};

const TRAITS_SHOWN: usize = 5;
const LEVELS_SHOWN: usize = 3;

/// Of the encoded inputs.
#[derive(Serialize, Deserialize)]
pub struct Profile {
    /// A row for each cluster.
    #[serde(with = "crate::codec::matrix")]
    pub means: Array2<f64>,
    /// The mean and the deviation over all rows.
    overall: Vec<(f64, f64)>,
    rows: usize,
    /// The largest square.
    #[serde(skip)]
    peaks: Vec<f64>,
}

/// A feature in which a cluster differs from the other rows.
#[derive(Serialize, JsonSchema)]
pub struct Trait {
    feature: String,
    /// For a category: the level that the cluster has more of. `mean` and `rest` are then its shares.
    #[serde(skip_serializing_if = "Option::is_none")]
    level: Option<Value>,
    /// Within the cluster, in the user's units.
    mean: Value,
    /// Among the other rows.
    rest: Value,
    /// `mean` less `rest`, in deviations of all rows.
    difference: f64,
}

#[derive(Serialize, JsonSchema)]
pub struct Level {
    level: Value,
    share: f64,
}

impl Profile {
    pub fn new(encoded: &Array2<f64>, labels: &[u32], count: usize) -> Self {
        let (rows, width) = encoded.dim();
        let mut peaks = vec![0.0; width];
        let moments = || {
            let (mut sums, mut squares) = (vec![0.0; width], vec![0.0; width]);
            for point in flat(encoded).chunks(width) {
                for (((sum, square), peak), x) in
                    sums.iter_mut().zip(&mut squares).zip(&mut peaks).zip(point)
                {
                    (*sum, *square, *peak) =
                        (*sum + x, *square + x * x, if x * x > *peak { x * x } else { *peak });
                }
            }
            let moments = |(sum, square): (f64, f64)| {
                (
                    sum / rows as f64,
                    ((square - sum * (sum / rows as f64)) / rows as f64).max(0.0).sqrt(),
                )
            };
            sums.into_iter().zip(squares).map(moments).collect()
        };
        let (means, overall) = rayon::join(|| means(encoded, labels, count), moments);
        Self { means, overall, rows, peaks }
    }

    /// One far value widens its column's scale, until the other rows hardly differ in it.
    pub fn warn_of_lone_values(&self, encoder: &Encoder, inputs: &Inputs, ctx: &FitCtx) {
        let is_swamped =
            |at: usize| self.peaks[at] > self.overall[at].1.powi(2) * self.rows as f64 / 2.0;
        let columns = inputs
            .columns
            .iter()
            .zip(encoder.spans())
            .filter(|(column, span)| column.kind == Kind::Number && is_swamped(span.start));
        let names = Vec::from_iter(columns.map(|column| &column.0.name));
        if !names.is_empty() && self.rows >= 30 && encoder.scale != Scale::None {
            let message = format!(
                "One row holds over half of the variance of {}, so scaling leaves the other rows almost alike there. Find it by `outlier`, and cluster again without it.",
                listed(names)
            );
            ctx.warn("lone_value", message);
        }
    }

    /// The features that differ most in this `cluster` of so many rows.
    pub fn traits(
        &self,
        (cluster, size): (usize, usize),
        encoder: &Encoder,
        features: &[Column],
    ) -> Vec<Trait> {
        if size == 0 || size == self.rows {
            return Vec::new();
        }
        let (own, scalings) = (self.means.index_axis(Axis(0), cluster), encoder.scalings());
        let rest = |at: usize| {
            (self.overall[at].0 * self.rows as f64 - own[at] * size as f64)
                / (self.rows - size) as f64
        };
        let difference = |at: usize| {
            Some((own[at] - rest(at)) / self.overall[at].1).filter(|x| x.is_finite()).unwrap_or(0.0)
        };
        let strongest = |span: std::ops::Range<usize>| {
            span.rev().max_by(|&a, &b| difference(a).total_cmp(&difference(b)))
        };
        let mut inputs: Vec<_> = encoder
            .spans()
            .enumerate()
            .filter_map(|(feature, span)| Some((feature, span.start, strongest(span)?)))
            .collect();
        inputs.retain(|input| difference(input.2).abs() > 1e-9);
        inputs.sort_by(|a, b| difference(b.2).abs().total_cmp(&difference(a.2).abs()));
        let describe = |(feature, first, at): (usize, usize, usize)| {
            let (column, (center, factor)) = (&features[feature], scalings[at]);
            let in_units = |value: f64| match column.kind {
                Kind::Number | Kind::Datetime => {
                    Cell::of_number(column.kind, center + value / factor).to_json()
                }
                _ => {
                    Cell::Number(((center + value / factor) * 1e12).round().abs() / 1e12).to_json()
                }
            };
            let level =
                encoder.levels(feature, column).get(at - first).map(|level| level.to_json());
            Trait {
                feature: column.name.clone(),
                level,
                mean: in_units(own[at]),
                rest: in_units(rest(at)),
                difference: difference(at),
            }
        };
        inputs.into_iter().take(TRAITS_SHOWN).map(describe).collect()
    }

    /// For each category or boolean, its commonest levels in this `cluster`.
    pub fn categories(
        &self,
        cluster: usize,
        encoder: &Encoder,
        features: &[Column],
    ) -> Map<String, Value> {
        let scalings = encoder.scalings();
        let commonest = |((feature, column), span): ((usize, &Column), std::ops::Range<usize>)| {
            let means = &row(&self.means, cluster)[span.clone()];
            let shares = if column.kind == Kind::Boolean {
                let (center, factor) = scalings[span.start];
                let share = center + if factor > 0.0 { means[0] / factor } else { 0.0 };
                vec![(Cell::Boolean(true), share), (Cell::Boolean(false), 1.0 - share)]
            } else {
                encoder.levels(feature, column).into_iter().zip(means.iter().copied()).collect()
            };
            let present = shares.into_iter().filter(|level| level.1 > 1e-9);
            let mut levels = Vec::from_iter(
                present.map(|(level, share)| Level { level: level.to_json(), share }),
            );
            levels.sort_by(|a, b| b.share.total_cmp(&a.share));
            levels.truncate(LEVELS_SHOWN);
            (!levels.is_empty()).then(|| (column.name.clone(), serde_json::json!(levels)))
        };
        features.iter().enumerate().zip(encoder.spans()).filter_map(commonest).collect()
    }
}
