//! Delimited text.

mod extent;
mod records;

use std::borrow::Cow;
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use csv::ByteRecord;

pub use self::records::{line_breaks, reader};

use self::records::{after_lines, is_blank};
use super::arff::Attribute;
use super::{Bounds, aligned, delimiter};
use crate::error::{Place, Result, Warning};
use crate::ingest::sheet::{Block, Blocks, Plain, Sheet, Want};
use crate::ingest::{Options, columns};
use crate::table::{Decimal, Kind, Table, Values};

/// What the text was made from.
pub enum Origin {
    Text,
    Workbook(Option<Warning>),
    Arff(Vec<Attribute>),
}

pub struct Csv<'a> {
    text: Cow<'a, str>,
    origin: Origin,
    delimiter: u8,
    names: Vec<Cow<'a, str>>,
    /// The offsets at which blocks start, and the end of the last.
    cuts: Vec<usize>,
    decimal: Option<Decimal>,
    warnings: Vec<Warning>,
    /// Answers are matched to rows by position, so rows to predict are kept even when empty.
    keeps_empty_rows: bool,
    /// How many empty rows each block left out.
    empty_rows: Vec<AtomicUsize>,
}

impl<'a> Csv<'a> {
    pub fn open(
        mut text: Cow<'a, str>,
        origin: Origin,
        options: &Options,
        bounds: &Bounds,
        like: Option<&Table>,
    ) -> Result<Self> {
        let (mut start, mut delimiter) = (after_lines(&text, options.skip), b',');
        if matches!(origin, Origin::Text) {
            let declared = delimiter::declared(&text[start..]);
            delimiter = options
                .delimiter()?
                .or(declared.map(|x| x.0))
                .unwrap_or_else(|| delimiter::likely(&text[start..]));
            let lines = options.skip.saturating_add(usize::from(declared.is_some()));
            if delimiter == delimiter::SPACES {
                (text, delimiter) = (aligned::with_tabs(&text).into(), b'\t');
            } else if let Some(unpadded) = aligned::without_padded_quotes(&text, delimiter.into()) {
                text = unpadded.into();
            }
            start = after_lines(&text, lines);
        }
        let keeps_empty_rows = like.is_some() || matches!(origin, Origin::Arff(_));
        let (names, cuts, warnings, empty_rows) = Default::default();
        let mut csv = Self {
            text,
            origin,
            delimiter,
            names,
            cuts,
            decimal: None,
            warnings,
            keeps_empty_rows,
            empty_rows,
        };
        csv.cuts = csv.cut(start)?;
        match &csv.origin {
            Origin::Arff(attributes) => {
                csv.names =
                    attributes.iter().map(|attribute| attribute.name.clone().into()).collect();
                csv.keep(
                    start + csv.text[start..].bytes().take_while(|&byte| byte == b'\n').count(),
                    csv.text.len(),
                );
            }
            _ => csv.find_table(options, bounds, like)?,
        }
        csv.empty_rows = csv.cuts.iter().map(|_| AtomicUsize::new(0)).collect();
        Ok(csv)
    }

    /// Gives `visit` each row of data between two offsets, with its own. Returns how many empty rows were left out.
    fn each_row(
        &self,
        from: usize,
        to: usize,
        mut visit: impl FnMut(&ByteRecord, usize),
    ) -> Result<usize> {
        let (width, mut left_out) = (self.names.len(), 0);
        let ragged = self.each_record(from, to, |record, offset, blanks| {
            // In a file of one column, a blank line is a missing cell.
            if width == 1
                && !matches!(self.origin, Origin::Arff(_))
                && (self.keeps_empty_rows || from < offset - blanks)
            {
                (0..blanks).for_each(|_| visit(&ByteRecord::from(vec![""]), offset - 1));
            }
            if width > 1
                && record.iter().all(is_blank)
                && (record.len() < width || !self.keeps_empty_rows)
            {
                left_out += usize::from(record.len() > 1);
            } else if record.len() == width
                || (record.len() > width && record.iter().skip(width).all(is_blank))
            {
                visit(record, offset);
            } else {
                return ControlFlow::Break((offset, record.len()));
            }
            ControlFlow::Continue(())
        });
        let Some((offset, cells)) = ragged else { return Ok(left_out) };
        let problem = format!(
            "has {cells} cells where the header has {width}. Mend the row, put quotes around cells that hold \
             the delimiter, or name the `delimiter`, the lines to `skip` or the rows of the `footer`"
        );
        Err(self.refusal(offset, &problem))
    }
}

impl Blocks for Csv<'_> {
    fn count(&self) -> usize {
        self.cuts.len() - 1
    }

    fn block(&self, index: usize) -> Result<Cow<'_, Block>> {
        let (from, to) = (self.cuts[index], self.cuts[index + 1]);
        let (text, cells) = (Vec::with_capacity(to - from), Vec::with_capacity((to - from) / 4));
        let mut block = Block { text, cells, rows: Vec::new() };
        let left_out = self.each_row(from, to, |record, _| {
            let mut start = block.text.len();
            block.text.extend_from_slice(record.as_slice());
            block.cells.reserve(record.len());
            for cell in record.iter().take(self.names.len()) {
                block.cells.push(start..start + cell.len());
                start += cell.len();
            }
            block.end_row();
        })?;
        self.empty_rows[index].store(left_out, Relaxed);
        Ok(Cow::Owned(block))
    }
}

impl Sheet for Csv<'_> {
    fn names(&self) -> &[Cow<'_, str>] {
        &self.names
    }

    fn read(&self, wants: &[Want], plain: Plain) -> Result<(usize, Vec<Values>)> {
        columns::read(self, wants, plain)
    }

    fn locate(&self, row: usize, column: usize) -> (Place, String) {
        let (mut passed, mut found) = (0, 0);
        // The rows were read once already, so this cannot fail.
        let _ = self.each_row(self.cuts[0], self.cuts[self.cuts.len() - 1], |_, offset| {
            found = if passed <= row { offset } else { found };
            passed += 1;
        });
        let (line, words) = self.place_of(found);
        (
            Place { line: Some(line), column: Some(self.names[column].to_string()), pointer: None },
            words,
        )
    }

    fn warnings(&self) -> Vec<Warning> {
        let empty: usize = self.empty_rows.iter().map(|count| count.load(Relaxed)).sum();
        let empty = (empty > 0).then(|| {
            Warning::new(
                "rows_skipped",
                format!("Read past the rows in which every cell is empty: {empty}."),
            )
        });
        let chosen =
            if let Origin::Workbook(warning) = &self.origin { warning.clone() } else { None };
        chosen.into_iter().chain(self.warnings.iter().cloned()).chain(empty).collect()
    }

    fn declared_kind(&self, column: usize) -> Option<Kind> {
        if let Origin::Arff(attributes) = &self.origin { attributes[column].kind } else { None }
    }

    fn decimal(&self) -> Option<Decimal> {
        self.decimal
    }

    fn is_comma_separated(&self) -> bool {
        self.delimiter == b','
    }

    fn has_null(&self) -> bool {
        matches!(self.origin, Origin::Arff(_))
    }

    fn has_own_numbers(&self, _column: usize) -> bool {
        !matches!(self.origin, Origin::Text)
    }
}
