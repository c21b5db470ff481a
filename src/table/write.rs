//! Rows on their way out, as CSV or as JSON objects.

use std::{fmt::Write, ops::Range};

use serde::{Serialize, Serializer};

use super::{Cell, Table};
use crate::error::{Error, Result};

/// Writes CSV that a spreadsheet opens with text still text.
pub struct CsvWriter {
    writer: csv::Writer<Vec<u8>>,
    field: String,
}

impl Default for CsvWriter {
    fn default() -> Self {
        Self { writer: csv::Writer::from_writer(Vec::new()), field: String::new() }
    }
}

impl CsvWriter {
    pub fn row<'a>(&mut self, cells: impl IntoIterator<Item = Cell<'a>>) -> Result<()> {
        for cell in cells {
            self.field.clear();
            if matches!(cell, Cell::Text(text) if looks_like_formula(text)) {
                self.field.push('\'');
            }
            write!(self.field, "{cell}").map_err(Error::internal)?;
            self.writer.write_field(&self.field).map_err(Error::internal)?;
        }
        self.writer.write_record(None::<&str>).map_err(Error::internal)
    }

    pub fn finish(self) -> Result<Vec<u8>> {
        self.writer.into_inner().map_err(Error::internal)
    }
}

fn looks_like_formula(text: &str) -> bool {
    let is_number = || text.parse().is_ok_and(f64::is_finite);
    text.len() > 1 && text.trim_start().starts_with(['=', '+', '-', '@']) && !is_number()
}

impl Table {
    pub fn to_csv(&self, rows: Range<usize>) -> Result<Vec<u8>> {
        let mut csv = CsvWriter::default();
        csv.row(self.columns.iter().map(|column| Cell::Text(&column.name)))?;
        for row in rows {
            csv.row(self.columns.iter().map(|column| column.cell(row)))?;
        }
        csv.finish()
    }
}

/// Serialises as a list of `{column: value}`.
pub struct Records<'a>(pub &'a Table, pub Range<usize>);

struct Record<'a>(&'a Table, usize);

impl Serialize for Records<'_> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_seq(self.1.clone().map(|row| Record(self.0, row)))
    }
}

impl Serialize for Record<'_> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_map(self.0.columns.iter().map(|column| (&column.name, column.cell(self.1))))
    }
}
