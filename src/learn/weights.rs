//! How much each row counts.

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result, quoted};
use crate::table::{Cell, Column, Kind};

const HEAVIEST: f64 = 1e100;

/// A weight for each row, or none where all count alike.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Weights(Vec<f64>);

/// A sum of weights. It reads as a whole number where it is one.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize, schemars::JsonSchema)]
#[schemars(inline)]
pub struct Count(pub f64);

impl Serialize for Count {
    fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        // The stored form does not read a whole number back as a float.
        if to.is_human_readable() {
            Cell::Number(self.0).serialize(to)
        } else {
            to.serialize_f64(self.0)
        }
    }
}

impl Weights {
    pub const EQUAL: &Self = &Self(Vec::new());

    /// Reads the weights of `rows`, and drops those that weigh nothing.
    pub fn read(column: &Column, rows: &mut Vec<u32>) -> Result<Self> {
        let refuse = |detail: String| Err(Error::invalid("/weight", detail));
        let name = quoted(&column.name);
        if column.kind != Kind::Number {
            return refuse(format!("Weights are numbers, and {name} holds none. Check its type."));
        }
        let weights = Vec::from_iter((0..column.rows()).map(|row| column.key(row)));
        if let Some(row) =
            rows.iter().find(|&&row| !(0.0..=HEAVIEST).contains(&weights[row as usize]))
        {
            return refuse(format!(
                "Row {} needs a weight in {name} from 0 to {HEAVIEST:e}. Fill it in.",
                row + 1
            ));
        }
        rows.retain(|&row| weights[row as usize] > 0.0);
        if rows.is_empty() {
            return refuse(format!("Every weight in {name} is 0. Choose another column."));
        }
        Ok(Self(weights))
    }

    pub fn are_equal(&self) -> bool {
        self.0.is_empty()
    }

    #[inline(always)]
    pub fn of(&self, row: usize) -> f64 {
        self.0.get(row).copied().unwrap_or(1.0)
    }

    /// The weights of `rows`, in that order.
    pub fn select(&self, rows: &[u32]) -> Self {
        let rows = if self.are_equal() { &[] } else { rows };
        Self(rows.iter().map(|&row| self.0[row as usize]).collect())
    }

    pub fn mean(&self) -> f64 {
        if self.are_equal() { 1.0 } else { self.0.iter().sum::<f64>() / self.0.len() as f64 }
    }

    /// The same proportions, with a mean of 1.
    pub fn relative(&self) -> Self {
        self.in_unit(self.mean())
    }

    pub fn in_unit(&self, unit: f64) -> Self {
        Self(self.0.iter().map(|weight| weight / unit).collect())
    }

    /// How many rows of equal weight tell as much as these `count` do (Kish, 1965).
    pub fn effective(&self, count: usize) -> f64 {
        let squares: f64 = self.relative().0.iter().map(|weight| weight * weight).sum();
        if self.are_equal() { count as f64 } else { (count as f64).powi(2) / squares }
    }

    /// The weight of each of `count` classes, where `codes` has the class of each row.
    pub fn by_class(&self, codes: &[u32], count: usize) -> Vec<f64> {
        let mut totals = vec![0.0; count];
        codes.iter().enumerate().for_each(|(row, &code)| totals[code as usize] += self.of(row));
        totals
    }

    /// The weighted mean of each column.
    pub fn means(&self, values: &ndarray::Array2<f64>) -> ndarray::Array1<f64> {
        let sums = match self.are_equal() {
            true => values.sum_axis(ndarray::Axis(0)),
            false => ndarray::aview1(&self.relative().0).dot(values),
        };
        sums / values.nrows() as f64
    }

    /// Multiplies each row by the root of its weight, which makes plain least squares weighted.
    pub fn scale_by_roots(&self, values: &mut ndarray::Array2<f64>) {
        values.outer_iter_mut().zip(&self.0).for_each(|(mut row, weight)| row *= weight.sqrt());
    }
}
