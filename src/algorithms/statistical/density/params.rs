//! What a request can ask of a density, and what can be refused of that.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::entropy::Known;
use super::histogram::MOST_BINS;
use super::sample::{Axis, ByColumn, Ends, Interval, Sample, entries, extremes_of};
use super::series::MOST_TERMS;
use crate::error::{Error, Result, quoted};
use crate::math::moments::Extremes;
use crate::table::Column;

/// A probability density. It answers the logarithm, so rare rows get the lowest numbers.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Params {
    /// Default: the one that the other parameters suggest, or else `parzen`.
    pub method: Option<Method>,
    /// For `parzen`: the deviation of each Gaussian window, after scaling. Default: the likeliest, leaving rows out.
    #[schemars(range(min = 1e-300, max = 1e300))]
    pub bandwidth: Option<f64>,
    /// For `histogram`: the number of bins along each column. Default: chosen by cross-validation.
    #[schemars(range(min = 1, max = MOST_BINS))]
    pub bins: Option<usize>,
    /// For `series`: the number of cosines along each column, with the constant. Default: as many as lower the error.
    #[schemars(range(min = 1, max = MOST_TERMS[0]))]
    pub terms: Option<usize>,
    /// For `maximum_entropy`: what is known beside the range: nothing (0), the mean (1), or the variance too (2). Default: 2, or 1 if only `mean` is given.
    #[schemars(range(max = 2))]
    moments: Option<usize>,
    /// Not for `parzen`: `[least, greatest]`, for all columns or by column. Default, and for null: the rows' own, or no end if the moments need none.
    range: Option<ByColumn<Ends>>,
    /// For `maximum_entropy`: a known mean, for all columns or by column. Default: the rows' own.
    mean: Option<ByColumn<f64>>,
    /// For `maximum_entropy`: a known variance, for all columns or by column. Default: the rows' own.
    variance: Option<ByColumn<f64>>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Method {
    Parzen,
    Histogram,
    Series,
    MaximumEntropy,
}

fn refusal(name: &str, detail: String) -> Error {
    Error::invalid(&format!("/params/{name}"), detail)
}

impl Params {
    /// The parameters that were given and belong to one method.
    fn particular(&self) -> impl Iterator<Item = (&'static str, Method)> {
        let all = [
            ("bandwidth", self.bandwidth.is_some(), Method::Parzen),
            ("bins", self.bins.is_some(), Method::Histogram),
            ("terms", self.terms.is_some(), Method::Series),
            ("moments", self.moments.is_some(), Method::MaximumEntropy),
            ("mean", self.mean.is_some(), Method::MaximumEntropy),
            ("variance", self.variance.is_some(), Method::MaximumEntropy),
        ];
        all.into_iter().filter(|param| param.1).map(|param| (param.0, param.2))
    }

    pub fn method(&self) -> Method {
        self.method.or(self.particular().next().map(|param| param.1)).unwrap_or(Method::Parzen)
    }

    pub fn moments(&self) -> usize {
        self.moments.unwrap_or(if self.mean.is_some() && self.variance.is_none() { 1 } else { 2 })
    }

    pub fn has_given_moments(&self) -> bool {
        self.mean.is_some() || self.variance.is_some()
    }

    pub fn check_names(&self, columns: usize) -> Result<()> {
        let method = self.method();
        let foreign = self.particular().find(|param| param.1 != method).map(|param| param.0);
        if method == Method::Parzen && self.range.is_some() {
            return Err(refusal("range", "The windows of `parzen` have no `range`. Name the `method` `histogram`, `series` or `maximum_entropy`.".to_owned()));
        }
        if let Some(name) = foreign {
            return Err(refusal(
                name,
                format!(
                    "`{name}` does not go with the `method` {}. Remove it, or change `method`.",
                    json!(method)
                ),
            ));
        }
        let unused = [("mean", self.mean.is_some(), 1), ("variance", self.variance.is_some(), 2)];
        if let Some((name, _, needed)) =
            unused.into_iter().find(|&(_, is_given, needed)| is_given && self.moments() < needed)
        {
            return Err(refusal(
                name,
                format!("`{name}` needs `moments` of {needed}. Remove it, or raise `moments`."),
            ));
        }
        if let Some(&most) =
            MOST_TERMS.get(columns.wrapping_sub(1)).filter(|&&most| self.terms > Some(most))
        {
            return Err(refusal(
                "terms",
                format!("A series over {columns} columns takes at most {most} `terms`. Lower it."),
            ));
        }
        Ok(())
    }

    /// The range that was given for each of `columns`, in its own units.
    fn given_ranges(&self, columns: &[&Column]) -> Result<impl Iterator<Item = Option<Interval>>> {
        let range = |Ends(ends)| Interval {
            low: ends[0].unwrap_or(f64::NEG_INFINITY),
            high: ends[1].unwrap_or(f64::INFINITY),
        };
        Ok(entries(&self.range, "range", columns)?.into_iter().map(move |ends| ends.map(range)))
    }

    pub fn check_ranges(&self, columns: &[&Column], rows: &[u32]) -> Result<()> {
        for (range, column) in self
            .given_ranges(columns)?
            .zip(columns)
            .filter_map(|(range, column)| Some((range?, column)))
        {
            let Extremes { min, max, .. } = extremes_of(column, rows);
            if min < range.low || max > range.high {
                let detail = format!(
                    "{} runs from {} to {}, which its `range` must hold. Widen it.",
                    quoted(&column.name),
                    json!(min),
                    json!(max)
                );
                return Err(refusal("range", detail));
            }
        }
        Ok(())
    }

    /// Scaled, and open where none was given.
    pub fn ranges(&self, columns: &[&Column], axes: &[Axis]) -> Result<Vec<Interval>> {
        let scaled = |(range, axis): (Option<Interval>, &Axis)| {
            let Interval { low, high } =
                range.unwrap_or(Interval { low: f64::NEG_INFINITY, high: f64::INFINITY });
            let [low, high] = [low, high].map(|end| {
                if end.is_finite() { axis.scaled(end).clamp(-1e100, 1e100) } else { end }
            });
            Interval { low, high }
        };
        Ok(self.given_ranges(columns)?.zip(axes).map(scaled).collect())
    }

    pub fn known(&self, columns: &[&Column], sample: &Sample) -> Result<Vec<Known>> {
        let (means, variances) =
            (entries(&self.mean, "mean", columns)?, entries(&self.variance, "variance", columns)?);
        let own_means = sample.weights.means(&sample.points);
        let own_variances = sample.weights.means(&(&sample.points - &own_means).pow2());
        let known = |(at, axis): (usize, &Axis)| {
            let (given, observed, name) =
                (sample.given[at], sample.observed[at], quoted(axis.name));
            let needs_ends = self.moments() == 0
                || self.moments() == 1 && given.low.is_infinite() && given.high.is_infinite();
            let range = if needs_ends { given.closed_by(observed) } else { given };
            let mean =
                means[at].map_or(own_means[at], |mean| axis.scaled(mean).clamp(-1e100, 1e100));
            let variance = variances[at].map_or(own_variances[at], |variance| {
                (variance * axis.factor * axis.factor).min(1e200)
            });
            if mean <= range.low || mean >= range.high {
                return Err(refusal(
                    "mean",
                    format!(
                        "The `mean` of {name} must lie inside its `range`, {}.",
                        json!(axis.ends(range))
                    ),
                ));
            }
            let most = (mean - range.low) * (range.high - mean);
            if self.moments() == 2 && (variance <= 0.0 || variance >= most * (1.0 - 1e-9)) {
                let most = crate::math::rounded(most / axis.factor / axis.factor, 6);
                return Err(refusal(
                    "variance",
                    format!(
                        "With its mean and `range`, the `variance` of {name} must lie between 0 and {most}."
                    ),
                ));
            }
            Ok(Known {
                range,
                observed,
                mean: (self.moments() > 0).then_some(mean),
                variance: (self.moments() > 1).then_some(variance),
            })
        };
        sample.axes.iter().enumerate().map(known).collect()
    }
}
