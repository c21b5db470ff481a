//! What a learner is given: columns as they are, and the rows of them that it may see.

use ndarray::Array2;
use rayon::prelude::*;
use serde_json::Value;

use super::{Classes, Encoder, FitCtx, Output, Preprocess, Shape, Task, Weights};
use crate::error::Result;
use crate::math::moments::Moments;
use crate::math::{flat_mut, grain};
use crate::table::Column;

/// Some rows of the feature columns, without a copy.
#[derive(Clone, Copy)]
pub struct Inputs<'a> {
    pub columns: &'a [&'a Column],
    pub rows: &'a [u32],
}

/// What is to be learned, for every row of the table.
#[derive(Debug, Clone)]
pub enum Target {
    None,
    Classes {
        codes: Vec<u32>,
        count: usize,
    },
    /// A column for each target.
    Numbers(Array2<f64>),
}

#[derive(Clone, Copy)]
pub struct Data<'a> {
    pub inputs: Inputs<'a>,
    pub target: &'a Target,
    pub classes: Classes<'a>,
    /// For every row of the table.
    pub weights: &'a Weights,
    pub preprocess: Preprocess,
}

/// The user's words for what a model knows only by position.
pub struct Names<'a> {
    /// The feature columns, without rows.
    pub features: &'a [Column],
    /// The classes, or the names of the numeric targets.
    pub outputs: &'a [Value],
}

impl Inputs<'_> {
    /// A matrix with `width` numbers for each row, which `fill` writes a band of rows at a time, at about `work` operations a row.
    pub fn in_bands(
        &self,
        (width, work): (usize, usize),
        ctx: &FitCtx,
        fill: impl Fn(&Inputs, &mut [f64]) + Sync,
    ) -> Result<Array2<f64>> {
        const BAND: usize = 128;
        let mut answers = Array2::zeros((self.rows.len(), width));
        let bands =
            flat_mut(&mut answers).par_chunks_mut(BAND * width).zip(self.rows.par_chunks(BAND));
        bands.with_min_len(grain(BAND * work / 4)).try_for_each(|(out, rows)| {
            fill(&Inputs { rows, ..*self }, out);
            ctx.keep_going()
        })?;
        Ok(answers)
    }
}

impl Target {
    /// The targets of `rows`, in that order.
    pub fn select(&self, rows: &[u32]) -> Self {
        match self {
            Self::None => Self::None,
            Self::Classes { codes, count } => Self::Classes {
                codes: rows.iter().map(|&row| codes[row as usize]).collect(),
                count: *count,
            },
            Self::Numbers(values) => Self::Numbers(Array2::from_shape_fn(
                (rows.len(), values.ncols()),
                |(at, column)| values[(rows[at] as usize, column)],
            )),
        }
    }

    /// The number of classes or of numeric targets.
    pub fn width(&self) -> usize {
        match self {
            Self::None => 0,
            Self::Classes { count, .. } => *count,
            Self::Numbers(values) => values.ncols(),
        }
    }

    /// The numbers, or for each class a column that is 1 in its rows.
    pub fn into_matrix(self) -> Array2<f64> {
        match self {
            Self::Numbers(values) => values,
            Self::Classes { codes, count } => {
                let is_member = |(row, class)| codes[row] as usize == class;
                Array2::from_shape_fn((codes.len(), count), |at| is_member(at).into())
            }
            Self::None => unreachable!("only supervised learners ask"),
        }
    }

    /// The class of each row, if there are classes.
    pub fn codes(&self) -> Option<&[u32]> {
        if let Self::Classes { codes, .. } = self { Some(codes) } else { None }
    }

    /// Brings each numeric target to mean 0 and deviation 1. Returns the means and deviations.
    pub fn standardise(&mut self) -> Vec<(f64, f64)> {
        let Self::Numbers(values) = self else { return Vec::new() };
        let standardise = |mut column: ndarray::ArrayViewMut1<f64>| {
            let Moments { mean, std, .. } = Moments::of(&column.to_vec());
            column.mapv_inplace(|value| if std > 0.0 { (value - mean) / std } else { 0.0 });
            (mean, std)
        };
        values.columns_mut().into_iter().map(standardise).collect()
    }
}

impl Task {
    /// `values` as the probabilities of a classifier, or else as numbers.
    pub fn output(self, values: Array2<f64>) -> Output {
        match self {
            Self::Classification => Output::Probabilities(values),
            _ => Output::Numbers(values),
        }
    }
}

impl<'a> Data<'a> {
    /// What a supervised learner is asked for.
    pub fn task(&self) -> Task {
        if self.target.codes().is_some() { Task::Classification } else { Task::Regression }
    }

    pub fn with_rows(&self, rows: &'a [u32]) -> Self {
        Self { inputs: Inputs { rows, ..self.inputs }, ..*self }
    }

    /// The rows that may be seen of each class. There are none without classes.
    pub fn rows_by_class(&self) -> Vec<Vec<u32>> {
        let Target::Classes { codes, count } = self.target else { return Vec::new() };
        let mut classes = vec![Vec::new(); *count];
        self.inputs.rows.iter().for_each(|&row| classes[codes[row as usize] as usize].push(row));
        classes
    }

    pub fn rows(&self) -> usize {
        self.inputs.rows.len()
    }

    /// The targets of the rows that may be seen, in their order.
    pub fn targets(&self) -> Target {
        self.target.select(self.inputs.rows)
    }

    /// The weights of the rows that may be seen, in their order, as numbers of repeats.
    /// Shares of a whole would stand for hardly any rows, so they are raised to a mean of 1.
    pub fn row_weights(&self) -> Weights {
        self.weights.select(self.inputs.rows).in_unit(self.weight_unit())
    }

    /// What [`row_weights`](Self::row_weights) divides the table's weights by.
    pub fn weight_unit(&self) -> f64 {
        self.weights.select(self.inputs.rows).mean().min(1.0)
    }

    /// The summed [`row_weights`](Self::row_weights) of each class.
    pub fn class_sizes(&self) -> Vec<f64> {
        self.row_weights().by_class(self.targets().codes().unwrap_or_default(), self.target.width())
    }

    /// The same rows, for a learner that is to see only their features.
    pub fn features_only(&self) -> Self {
        Self { target: &Target::None, weights: Weights::EQUAL, ..*self }
    }

    /// An encoder that gives every number a deviation of 1, for a learner to which units mean nothing.
    pub fn standardiser(&self) -> Encoder {
        Encoder::fit(&self.inputs, Preprocess { scale: super::Scale::Standard, ..self.preprocess })
    }

    /// An encoder fitted on these rows alone.
    pub fn encoder(&self) -> Encoder {
        Encoder::fit(&self.inputs, self.preprocess)
    }

    pub fn shape(&self) -> Shape {
        let inputs =
            self.inputs.columns.iter().map(|column| Encoder::most_inputs(column)).sum::<usize>();
        Shape {
            rows: self.rows() as f64,
            inputs: inputs as f64,
            outputs: self.target.width() as f64,
        }
    }
}
