//! Columns → a matrix: imputation, one-hot coding and scaling, fitted on training rows only.

use ndarray::Array2;
use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{FitCtx, Inputs};
use crate::error::Result;
use crate::math::moments::{Moments, median};
use crate::math::simd::vectorised;
use crate::math::{argmax, flat, flat_mut, grain};
use crate::table::{Cell, Column, Kind, Labels, MISSING, Numbers, Values};

/// A column with no gaps needs its median only for later rows, so a sample of this size will do.
const MEDIAN_SAMPLE: usize = 2048;
/// Rows are encoded this many at a time, which keeps their part of the matrix in cache.
const BAND: usize = 128;

#[derive(Debug, Clone, Copy, Default)]
pub struct Preprocess {
    pub scale: Scale,
    pub impute: Impute,
}

/// How numbers are scaled: to a deviation of 1, to a range of 1, or not at all. They are always centred.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Scale {
    #[default]
    Standard,
    Minmax,
    None,
}

/// What stands in for a missing number. A missing category is a level of its own.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Impute {
    #[default]
    Median,
    Mean,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Encoder {
    pub scale: Scale,
    codings: Vec<Coding>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Coding {
    /// The input is `(value − center) × factor`. Numbers are centred under every scaling: that
    /// changes no distance and no family of models, and keeps far-off values precise in `f32`.
    /// `origin` is the value that the scaling's textbook form sends to zero.
    Number { fill: f64, center: f64, factor: f64, origin: f64 },
    /// The code of each input's level, in rising order. A missing cell counts as `fill`:
    /// a level of its own if training had any, and else the commonest.
    OneHot { codes: Vec<u32>, fill: u32 },
}

/// A type of float that inputs can be written as.
pub trait Input: Copy + Send + bytemuck::Zeroable {
    /// Cuts a value short where later arithmetic would overflow.
    fn bounded(value: f64) -> Self;
}

impl Input for f32 {
    #[inline(always)]
    fn bounded(value: f64) -> Self {
        crate::math::distance::to_f32(value)
    }
}

impl Input for f64 {
    #[inline(always)]
    fn bounded(value: f64) -> Self {
        value.clamp(-1e140, 1e140)
    }
}

impl Encoder {
    /// Only the commonest levels of a category get an input each. The others share having none.
    pub const MOST_LEVELS: usize = 256;

    pub fn fit(inputs: &Inputs, preprocess: Preprocess) -> Self {
        let columns = inputs.columns.par_iter().with_min_len(grain(inputs.rows.len()));
        let codings = columns.map_init(Vec::new, |buffer, column| match &column.values {
            Values::Labels(labels) => Coding::for_labels(labels, inputs.rows),
            Values::Numbers(numbers) => {
                buffer.resize(inputs.rows.len(), 0.0);
                numbers.gather(inputs.rows, buffer);
                // Booleans stay one apart, as the inputs of a category do.
                let scale =
                    if column.kind == Kind::Boolean { Scale::None } else { preprocess.scale };
                Coding::for_numbers(buffer, Preprocess { scale, ..preprocess })
            }
        });
        Self { scale: preprocess.scale, codings: codings.collect() }
    }

    /// The most inputs that `column` can become.
    pub fn most_inputs(column: &Column) -> usize {
        match &column.values {
            Values::Labels(labels) => Self::MOST_LEVELS.min(labels.levels.len() + 1),
            Values::Numbers(_) => 1,
        }
    }

    pub fn width(&self) -> usize {
        self.codings.iter().map(Coding::width).sum()
    }

    pub fn encode(&self, inputs: &Inputs) -> Array2<f64> {
        let mut matrix = Array2::zeros((inputs.rows.len(), self.width()));
        self.encode_into(inputs, flat_mut(&mut matrix), self.width());
        matrix
    }

    /// What `answer` makes of the encoded rows, which it gets a band at a time, so that they are never held whole.
    /// An answer has `width` numbers, and takes about `work` operations.
    pub fn answer_in_bands(
        &self,
        inputs: &Inputs,
        (width, work): (usize, usize),
        ctx: &FitCtx,
        answer: impl Fn(Array2<f64>) -> Array2<f64> + Sync,
    ) -> Result<Array2<f64>> {
        inputs.in_bands((width, work + self.width()), ctx, |band, out| {
            out.copy_from_slice(flat(&answer(self.encode(band))));
        })
    }

    /// Writes a row of inputs at every `stride` of `out`, which must hold zeros.
    pub fn encode_into<T: Input>(&self, inputs: &Inputs, out: &mut [T], stride: usize) {
        let bands = out.par_chunks_mut(BAND * stride).zip(inputs.rows.par_chunks(BAND));
        bands.with_min_len(grain(BAND * stride)).for_each(|(out, rows)| {
            let (mut first, mut buffer) = (0, [0.0; BAND]);
            for (coding, column) in self.codings.iter().zip(inputs.columns) {
                let out = &mut out[first..];
                match (coding, &column.values) {
                    (Coding::OneHot { codes, fill }, Values::Labels(labels)) => {
                        for (out, &row) in out.chunks_mut(stride).zip(rows) {
                            let code = &labels.codes[row as usize];
                            if let Ok(slot) =
                                codes.binary_search(if *code == MISSING { fill } else { code })
                            {
                                out[slot] = T::bounded(1.0);
                            }
                        }
                    }
                    (_, Values::Numbers(numbers)) => {
                        let buffer = &mut buffer[..rows.len()];
                        coding.scale(numbers, rows, buffer);
                        for (at, &value) in buffer.iter().enumerate() {
                            out[at * stride] = T::bounded(value);
                        }
                    }
                    _ => unreachable!("rows are conformed to the model's columns"),
                }
                first += coding.width();
            }
        });
    }

    /// The name of each input: a column's, or `column=level`.
    pub fn input_names(&self, features: &[Column]) -> Vec<String> {
        let names = |(coding, column): (&Coding, &Column)| match coding {
            Coding::Number { .. } => vec![column.name.clone()],
            Coding::OneHot { codes, .. } => codes
                .iter()
                .map(|&code| format!("{}={}", column.name, level(column, code)))
                .collect(),
        };
        self.codings.iter().zip(features).flat_map(names).collect()
    }

    /// For each input, the `center` and `factor` that make it from the user's units.
    pub fn scalings(&self) -> Vec<(f64, f64)> {
        let scalings = |coding: &Coding| match *coding {
            Coding::Number { center, factor, .. } => vec![(center, factor)],
            Coding::OneHot { .. } => vec![(0.0, 1.0); coding.width()],
        };
        self.codings.iter().flat_map(scalings).collect()
    }

    /// `intercept` plus the inputs times their `weights`, in the user's units: its intercept, and the coefficient of each of `input_names`.
    pub fn equation(
        &self,
        input_names: &[String],
        weights: impl Iterator<Item = f64>,
        mut intercept: f64,
    ) -> (f64, Map<String, Value>) {
        let mut coefficients = Map::new();
        for ((name, (center, factor)), weight) in
            input_names.iter().zip(self.scalings()).zip(weights)
        {
            coefficients.insert(name.clone(), (weight * factor).into());
            intercept -= weight * factor * center;
        }
        (intercept, coefficients)
    }

    /// For each input, what to add to undo the centring that angles cannot do with.
    pub fn offsets(&self) -> Vec<f64> {
        let offsets = |coding: &Coding| match *coding {
            Coding::Number { center, origin, .. } if self.scale == Scale::None => {
                vec![f64::bounded(center - origin)]
            }
            Coding::Number { center, factor, origin, .. } => vec![(center - origin) * factor],
            Coding::OneHot { .. } => vec![0.0; coding.width()],
        };
        self.codings.iter().flat_map(offsets).collect()
    }

    /// For each feature, the places of its inputs.
    pub fn spans(&self) -> impl Iterator<Item = std::ops::Range<usize>> {
        self.codings
            .iter()
            .scan(0, |end, coding| Some(std::mem::replace(end, *end + coding.width())..*end))
    }

    /// For each input of a category, the code of its level.
    pub fn level_codes(&self, feature: usize) -> &[u32] {
        if let Coding::OneHot { codes, .. } = &self.codings[feature] { codes } else { &[] }
    }

    /// For each input of a category, its level.
    pub fn levels<'a>(&self, feature: usize, column: &'a Column) -> Vec<Cell<'a>> {
        self.level_codes(feature).iter().map(|&code| level(column, code)).collect()
    }

    /// Each input's name, and how it is made from the user's units.
    pub fn describe(&self, features: &[Column]) -> Vec<Value> {
        let inputs = self.input_names(features).into_iter().zip(self.scalings());
        let describe =
            |(name, (center, factor))| json!({"name": name, "center": center, "factor": factor});
        inputs.map(describe).collect()
    }

    /// A point among the inputs, as a row in the user's units. A category shows its likeliest level.
    pub fn decode(&self, mut point: &[f64], features: &[Column]) -> Map<String, Value> {
        let cell = |(coding, column): (&Coding, &Column)| {
            let inputs =
                point.split_off(..coding.width()).expect("the point is as wide as the encoder");
            let value = match *coding {
                Coding::OneHot { ref codes, .. } => level(column, codes[argmax(inputs)]),
                Coding::Number { center, factor, .. } => {
                    let value = center + if factor == 0.0 { 0.0 } else { inputs[0] / factor };
                    Cell::of_number(
                        column.kind,
                        if column.kind == Kind::Boolean { value.round() } else { value },
                    )
                }
            };
            (column.name.clone(), value.to_json())
        };
        self.codings.iter().zip(features).map(cell).collect()
    }
}

fn level(column: &Column, code: u32) -> Cell<'_> {
    if code == MISSING { Cell::Missing } else { column.cell_of(code.into()) }
}

impl Coding {
    fn for_numbers(values: &[f64], preprocess: Preprocess) -> Self {
        let moments = Moments::of(values);
        let fill = match preprocess.impute {
            Impute::Mean => moments.mean,
            Impute::Median => {
                let step =
                    if moments.count < values.len() { 1 } else { values.len() / MEDIAN_SAMPLE + 1 };
                let present = values.iter().step_by(step).copied().filter(|value| !value.is_nan());
                median(&mut present.collect::<Vec<_>>()).unwrap_or_default()
            }
        };
        let unit = match preprocess.scale {
            Scale::Standard => moments.std,
            Scale::Minmax => moments.max - moments.min,
            Scale::None => 1.0,
        };
        // A constant or empty column has nothing to teach, so it scales to zero.
        // Values that differ only by rounding, as 0.3 and 0.1 + 0.2 do, are constant too.
        let varies = moments.max - moments.min > 4.0 * f64::EPSILON * moments.mean.abs();
        let factor = Some(1.0 / unit).filter(|factor| varies && factor.is_finite()).unwrap_or(0.0);
        // A whole centre keeps whole numbers whole, and so keeps ties between distances exact.
        let keeps_whole = preprocess.scale == Scale::None && moments.max - moments.min >= 1.0;
        Self::Number {
            fill,
            center: if keeps_whole { moments.mean.round() } else { moments.mean },
            factor,
            origin: match preprocess.scale {
                Scale::Standard => moments.mean,
                Scale::Minmax => moments.min,
                Scale::None => 0.0,
            },
        }
    }

    fn for_labels(labels: &Labels, rows: &[u32]) -> Self {
        let counts = labels.counts(rows.iter().map(|&row| row as usize));
        let mut present: Vec<usize> = (0..counts.len()).filter(|&code| counts[code] > 0).collect();
        present.sort_by_key(|&code| std::cmp::Reverse(counts[code]));
        let fill = if counts[labels.levels.len()] > 0 { MISSING } else { present[0] as u32 };
        present.truncate(Encoder::MOST_LEVELS);
        present.sort_unstable();
        let code = |code| if code == labels.levels.len() { MISSING } else { code as u32 };
        Self::OneHot { codes: present.into_iter().map(code).collect(), fill }
    }

    fn width(&self) -> usize {
        match self {
            Self::Number { .. } => 1,
            Self::OneHot { codes, .. } => codes.len(),
        }
    }

    fn scale(&self, numbers: &Numbers, rows: &[u32], out: &mut [f64]) {
        let Self::Number { fill, center, factor, .. } = *self else { return };
        numbers.gather(rows, out);
        vectorised(
            #[inline(always)]
            || {
                for value in out {
                    let offset = (if value.is_nan() { fill } else { *value }) - center;
                    // Adding zero turns −0 into 0, so that equal points have equal bits.
                    *value = if factor == 0.0 { 0.0 } else { offset * factor + 0.0 };
                }
            },
        );
    }
}
