//! `density`: how likely a row is. Numbers are estimated together, and each category by itself.

mod entropy;
mod histogram;
mod params;
mod parzen;
mod sample;
mod series;

use std::f64::consts::PI;

use ndarray::{Array2, Axis as Dimension};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use self::entropy::Exponential;
use self::histogram::Histogram;
use self::params::Method;
pub use self::params::Params;
use self::parzen::Parzen;
use self::sample::{Axis, Interval, Sample, extremes_of};
use self::series::{MOST_TERMS, Series};
use super::levels::Levels;
use crate::error::Result;
use crate::learn::{
    Answers, Data, Encoder, FitCtx, Footprint, Inputs, Learner, Model, Names, Note, NoteKind,
    Output, Shape,
};
use crate::math::flat;
use crate::table::{Column, Kind};

/// This share of the mass goes to a wide Cauchy density, so that no logarithm is infinite and farther rows are still rarer.
const BACKGROUND: f64 = 1e-9;
const OUTSIDE: NoteKind =
    NoteKind::Flag("the estimate is 0 there, so their log density is that of a faint background.");

#[derive(Serialize, Deserialize)]
pub struct Density {
    quantities: Option<Quantities>,
    categories: Vec<Category>,
}

#[derive(Serialize, Deserialize)]
struct Quantities {
    /// The numeric features that vary, by position.
    features: Vec<usize>,
    encoder: Encoder,
    estimate: Estimate,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Estimate {
    Parzen(Box<Parzen>),
    Histogram(Histogram),
    /// One for all columns, or one for each.
    Series(Vec<Series>),
    MaximumEntropy(Vec<Exponential>),
}

#[derive(Serialize, Deserialize)]
struct Category {
    feature: usize,
    levels: Levels,
    /// Of each level, and last of any other.
    shares: Vec<f64>,
}

fn picked<'a>(columns: &[&'a Column], features: &[usize]) -> Vec<&'a Column> {
    features.iter().map(|&at| columns[at]).collect()
}

fn axes<'a>(encoder: &Encoder, columns: &[&'a Column]) -> Vec<Axis<'a>> {
    let axis =
        |(column, (center, factor)): (&&'a Column, _)| Axis { name: &column.name, center, factor };
    columns.iter().zip(encoder.scalings()).map(axis).collect()
}

/// The numeric features that vary among the rows of `data`.
fn varying(data: &Data, encoder: &Encoder) -> Vec<usize> {
    let (scalings, columns) = (encoder.scalings(), data.inputs.columns);
    let varies = |(at, span): &(usize, std::ops::Range<usize>)| {
        Levels::of(encoder, *at, columns[*at]).is_none() && scalings[span.start].1 > 0.0
    };
    encoder.spans().enumerate().filter(varies).map(|feature| feature.0).collect()
}

impl Params {
    /// Filled cells would pile up at the median, so only whole rows count, if most are.
    fn sample<'a>(
        &self,
        data: &Data,
        columns: &[&'a Column],
        ctx: Option<&FitCtx>,
    ) -> Result<(Encoder, Sample<'a>)> {
        let all = Data { inputs: Inputs { columns, ..data.inputs }, ..*data };
        let encoder =
            if self.method() == Method::Parzen { all.encoder() } else { all.standardiser() };
        let is_whole = |&row: &u32| columns.iter().all(|column| !column.key(row as usize).is_nan());
        let has_gaps = columns
            .par_iter()
            .any(|column| extremes_of(column, data.inputs.rows).count < data.rows());
        let whole = Vec::from_iter(
            data.inputs.rows.iter().copied().filter(|row| !has_gaps || is_whole(row)),
        );
        let varies = |column: &&Column| {
            whole.iter().any(|&row| column.key(row as usize) != column.key(whole[0] as usize))
        };
        let own = if 2 * whole.len() >= data.rows() && columns.iter().all(varies) {
            all.with_rows(&whole)
        } else {
            all
        };
        if let Some(ctx) = ctx.filter(|_| whole.len() < data.rows()) {
            let fate = if own.rows() < data.rows() {
                "were left out of the density of the numbers"
            } else {
                "were filled in, which makes the fill values too likely"
            };
            ctx.warn(
                "rows_with_gaps",
                format!(
                    "{} of {} rows lack a number, and {fate}.",
                    data.rows() - whole.len(),
                    data.rows()
                ),
            );
        }

        let (points, axes) = (encoder.encode(&own.inputs), axes(&encoder, columns));
        let mut observed =
            vec![Interval { low: f64::INFINITY, high: f64::NEG_INFINITY }; columns.len()];
        for point in flat(&points).chunks(columns.len()) {
            observed.iter_mut().zip(point).for_each(|(range, &x)| {
                *range = Interval { low: range.low.min(x), high: range.high.max(x) }
            });
        }
        let given = self.ranges(columns, &axes)?;
        Ok((
            encoder,
            Sample { axes, points, weights: own.row_weights().relative(), given, observed },
        ))
    }

    fn estimate(&self, columns: &[&Column], sample: &Sample, ctx: &FitCtx) -> Result<Estimate> {
        Ok(match self.method() {
            Method::Parzen => {
                let parzen = Parzen::fit(sample, self.bandwidth, ctx)?;
                ctx.resolve("bandwidth", parzen.bandwidth);
                Estimate::Parzen(Box::new(parzen))
            }
            Method::Histogram => Estimate::Histogram(Histogram::fit(sample, self.bins, ctx)),
            Method::Series => {
                let together = if columns.len() <= MOST_TERMS.len() { columns.len() } else { 1 };
                if together < columns.len() {
                    ctx.warn("independent_columns", "A series spans at most three columns, so these are taken as independent. `parzen` sees how they go together.");
                }
                let parts = (0..columns.len())
                    .step_by(together)
                    .map(|first| Series::fit(sample, (first, together), self.terms, ctx));
                let parts = parts.collect::<Result<Vec<_>>>()?;
                ctx.resolve("terms", parts.iter().map(Series::terms).max());
                Estimate::Series(parts)
            }
            Method::MaximumEntropy => {
                ctx.resolve("moments", self.moments());
                let parts = self
                    .known(columns, sample)?
                    .into_iter()
                    .map(|known| Exponential::fit(known, ctx));
                Estimate::MaximumEntropy(parts.collect::<Result<_>>()?)
            }
        })
    }
}

impl Learner for Params {
    fn check(&self, data: &Data) -> Result<()> {
        let is_quantity = |column: &&Column| matches!(column.kind, Kind::Number | Kind::Datetime);
        let varies = |column: &&Column| {
            let mut values = data
                .inputs
                .rows
                .iter()
                .map(|&row| column.key(row as usize))
                .filter(|value| !value.is_nan());
            values.next().is_some_and(|first| values.any(|value| value != first))
        };
        let columns =
            Vec::from_iter(data.inputs.columns.iter().copied().filter(is_quantity).filter(varies));
        self.check_names(columns.len())?;
        self.check_ranges(&columns, data.inputs.rows)?;
        if self.has_given_moments() {
            let columns = picked(data.inputs.columns, &varying(data, &data.standardiser()));
            return columns.first().map_or(Ok(()), |_| {
                self.known(&columns, &self.sample(data, &columns, None)?.1).map(drop)
            });
        }
        Ok(())
    }

    fn takes_weights(&self) -> bool {
        true
    }

    fn memory(&self, Shape { rows, inputs, .. }: Shape) -> f64 {
        rows * (48.0 * inputs + 96.0) + if self.method() == Method::Series { 2e8 } else { 0.0 }
    }

    fn fit(&self, data: &Data, ctx: &FitCtx) -> Result<Box<dyn Model>> {
        let (encoder, weights) = (data.standardiser(), data.row_weights());
        let category = |(feature, column): (usize, &&Column)| {
            let levels = Levels::of(&encoder, feature, column)?;
            // Half a row each leaves room for a level that is yet to be seen.
            let mut shares = vec![0.5; levels.count() + 1];
            for (at, &row) in data
                .inputs
                .rows
                .iter()
                .enumerate()
                .filter(|row| !column.key(*row.1 as usize).is_nan())
            {
                shares[levels.slot(column, row).unwrap_or(levels.count())] += weights.of(at);
            }
            crate::math::normalise(&mut shares);
            Some(Category { feature, levels, shares })
        };
        let features = varying(data, &encoder);
        let quantities = |features: Vec<usize>| {
            let columns = picked(data.inputs.columns, &features);
            let (encoder, sample) = self.sample(data, &columns, Some(ctx))?;
            Result::<_>::Ok(Quantities {
                estimate: self.estimate(&columns, &sample, ctx)?,
                features,
                encoder,
            })
        };
        ctx.resolve("method", self.method());
        Ok(Box::new(Density {
            quantities: Some(features)
                .filter(|features| !features.is_empty())
                .map(quantities)
                .transpose()?,
            categories: data.inputs.columns.iter().enumerate().filter_map(category).collect(),
        }))
    }
}

impl Estimate {
    fn size(&self) -> usize {
        match self {
            Self::Parzen(parzen) => parzen.centers.len() + parzen.centers.nrows(),
            Self::Histogram(histogram) => histogram.size(),
            Self::Series(parts) => parts.iter().map(Series::size).sum(),
            Self::MaximumEntropy(parts) => 8 * parts.len(),
        }
    }

    /// For each of `points`, the log density with the background, and 1 if that is all there is.
    fn bounded_log_densities(&self, points: &Array2<f64>) -> Array2<f64> {
        let (mut logs, rows) = (vec![0.0; points.nrows()], flat(points).chunks(points.ncols()));
        match self {
            Self::Parzen(_) => unreachable!("windows reach everywhere"),
            Self::Histogram(histogram) => logs = histogram.log_densities(rows.clone()),
            Self::Series(parts) => {
                parts.iter().for_each(|part| part.add_log_densities(points, &mut logs))
            }
            Self::MaximumEntropy(parts) => {
                parts
                    .iter()
                    .zip(points.columns())
                    .for_each(|(part, values)| part.add_log_densities(values.iter(), &mut logs));
            }
        }
        let background = |point: &[f64]| {
            BACKGROUND.ln() - point.iter().map(|z| (PI * (1.0 + z * z)).ln()).sum::<f64>()
        };
        let answer = |(log, point): (f64, _)| {
            if log.is_finite() { [log, 0.0] } else { [background(point), 1.0] }
        };
        logs.into_iter().zip(rows).map(answer).collect::<Vec<_>>().into()
    }
}

impl Model for Density {
    fn predict(&self, inputs: &Inputs, ctx: &FitCtx) -> Result<Answers> {
        let (mut logs, mut notes) = (ndarray::Array1::zeros(inputs.rows.len()), Vec::new());
        if let Some(Quantities { features, encoder, estimate }) = &self.quantities {
            let own = Inputs { columns: &picked(inputs.columns, features), ..*inputs };
            if let Estimate::Parzen(parzen) = estimate {
                logs = parzen.log_densities(&encoder.encode(&own), ctx)?;
            } else {
                let work = self.footprint().work_per_row;
                let answers = encoder.answer_in_bands(&own, (2, work), ctx, |points| {
                    estimate.bounded_log_densities(&points)
                })?;
                notes.push(Note::new("outside", OUTSIDE, answers.column(1).to_vec()));
                logs.assign(&answers.column(0));
            }
            logs += encoder.scalings().iter().map(|(_, factor)| factor.ln()).sum::<f64>();
        }
        for Category { feature, levels, shares } in &self.categories {
            let column = inputs.columns[*feature];
            for (log, &row) in
                logs.iter_mut().zip(inputs.rows).filter(|row| !column.key(*row.1 as usize).is_nan())
            {
                *log += shares[levels.slot(column, row).unwrap_or(levels.count())].ln();
            }
        }
        Ok(Answers { output: Output::Numbers(logs.insert_axis(Dimension(1))), notes })
    }

    fn footprint(&self) -> Footprint {
        let Some(Quantities { features, estimate, .. }) = &self.quantities else {
            return Footprint {
                bytes: 4096 * self.categories.len(),
                work_per_row: 32 * self.categories.len(),
                bytes_per_row: 8,
            };
        };
        let work = if let Estimate::Histogram(_) = estimate { 0 } else { estimate.size() };
        Footprint {
            bytes: 16 * estimate.size() + 4096 * self.categories.len(),
            work_per_row: work + 32 * (features.len() + self.categories.len()),
            bytes_per_row: 8 * features.len() + 64,
        }
    }

    fn details(&self, names: &Names) -> Result<Value> {
        let mut details = self.quantities.as_ref().map_or(json!({}), |Quantities { features, encoder, estimate }| {
            let axes = axes(encoder, &picked(&Vec::from_iter(names.features), features));
            match estimate {
                Estimate::Parzen(parzen) => json!({
                    "scale": encoder.scale,
                    "bandwidths": Value::from_iter(axes.iter().map(|axis| (axis.name, parzen.bandwidth / axis.factor))),
                    "window_count": parzen.centers.nrows(),
                }),
                Estimate::Histogram(histogram) => histogram.describe(&axes),
                Estimate::Series(parts) => json!({"series": Vec::from_iter(parts.iter().map(|part| part.describe(&axes)))}),
                Estimate::MaximumEntropy(parts) => {
                    json!({"columns": Vec::from_iter(parts.iter().zip(&axes).map(|(part, axis)| part.describe(axis)))})
                }
            }
        });
        let category = |Category { feature, levels, shares }: &Category| {
            let column = &names.features[*feature];
            let shares = levels
                .cells(column)
                .zip(shares)
                .map(|(level, &share)| (level.to_string(), share.into()));
            (column.name.clone(), Map::from_iter(shares))
        };
        details["categories"] = self.categories.iter().map(category).collect();
        Ok(details)
    }
}
