//! Columns that already have types, such as a stored dataset's, as a sheet.

use std::borrow::Cow;

use rayon::prelude::*;

use crate::error::{Place, Result};
use crate::ingest::sheet::{Plain, Sheet, Want};
use crate::table::{Cell, Column, Kind, Labels, LabelsBuilder, Numbers, Table, Values};

pub struct Stored<'a> {
    table: &'a Table,
    names: Vec<Cow<'a, str>>,
    /// Whether named markers, such as -999, are still among the numbers.
    has_markers: bool,
    declares_labels: bool,
}

impl<'a> Stored<'a> {
    pub fn new(table: &'a Table, has_markers: bool) -> Self {
        let names = table.columns.iter().map(|column| column.name.as_str().into()).collect();
        Self { table, names, has_markers, declares_labels: true }
    }

    /// For a file whose strings may yet be categories, free text, dates or numbers.
    pub fn inferring_labels(self) -> Self {
        Self { declares_labels: false, ..self }
    }
}

impl Sheet for Stored<'_> {
    fn names(&self) -> &[Cow<'_, str>] {
        &self.names
    }

    fn read(&self, wants: &[Want], plain: Plain) -> Result<(usize, Vec<Values>)> {
        let values = |want: &Want| {
            let column = &self.table.columns[want.position];
            match &column.values {
                Values::Numbers(_) if want.kind != Some(column.kind) => {
                    Values::Labels(spelt_out(column))
                }
                Values::Numbers(numbers) if self.has_markers && plain.markers.named.is_some() => {
                    let unmarked = numbers
                        .to_vec()
                        .into_iter()
                        .map(|x| if plain.markers.is_named_number(x) { f64::NAN } else { x });
                    Values::Numbers(Numbers::pack(&unmarked.collect::<Vec<_>>()))
                }
                values => values.clone(),
            }
        };
        Ok((self.table.rows, wants.par_iter().map(values).collect()))
    }

    fn locate(&self, row: usize, column: usize) -> (Place, String) {
        (
            Place { column: Some(self.names[column].to_string()), ..Place::default() },
            format!("row {}", row + 1),
        )
    }

    fn declared_kind(&self, column: usize) -> Option<Kind> {
        Some(self.table.columns[column].kind)
            .filter(|kind| self.declares_labels || !kind.is_labels())
    }

    fn has_null(&self) -> bool {
        true
    }

    fn is_quoted(&self, column: usize) -> bool {
        self.table.columns[column].kind.is_labels()
    }

    fn has_own_numbers(&self, column: usize) -> bool {
        !self.is_quoted(column)
    }
}

fn spelt_out(column: &Column) -> Labels {
    let mut words = LabelsBuilder::default();
    for cell in (0..column.rows()).map(|row| column.cell(row)) {
        words.push((cell != Cell::Missing).then(|| cell.to_string()).as_deref());
    }
    words.finish()
}
