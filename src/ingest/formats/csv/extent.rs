//! Narrows delimited text to its table, and says what that left out.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::ops::ControlFlow;

use super::Csv;
use super::records::is_blank;
use crate::error::{Result, Warning, quoted};
use crate::ingest::cells::{agreed, number, numerals};
use crate::ingest::formats::Bounds;
use crate::ingest::formats::layout::{Head, Row};
use crate::ingest::{Options, no_rows};
use crate::table::{Decimal, Table};

/// The layout is judged from so many rows at each end, and from fewer if they hold so many cells.
const JUDGED_ROWS: usize = 60;
const JUDGED_CELLS: usize = 100_000;

impl Csv<'_> {
    /// Finds the names, and narrows the blocks to the data.
    pub(super) fn find_table(
        &mut self,
        options: &Options,
        bounds: &Bounds,
        like: Option<&Table>,
    ) -> Result<()> {
        let (mut rows, mut cells) = (Vec::new(), 0);
        self.each_filled_row(self.cuts[0], bounds, |row| {
            cells += row.cells.len();
            rows.push(row);
            rows.len() < JUDGED_ROWS && (rows.len() < 6 || cells < JUDGED_CELLS)
        })?;
        if rows.is_empty() {
            return Err(no_rows());
        }
        let head = Head::new(&rows);
        let header = head.header(options.header_rows()?, like);
        let data = rows.get(header.end..).filter(|data| !data.is_empty());
        let Some(data) = data else {
            // A row of nothing but delimiters can still be asked about.
            let end = self.after_row(rows[rows.len() - 1].start);
            self.names = header.names.into_iter().map(Cow::from).collect();
            self.keep(end, self.text.len());
            return Ok(());
        };
        let start = if header.end == 0 {
            data[0].start
        } else {
            self.after_row(rows[header.end - 1].start)
        };

        let (mut tail, kept) =
            (VecDeque::new(), rows.len().saturating_add(options.footer.unwrap_or(0)));
        let last_blocks =
            if options.footer > Some(JUDGED_ROWS) { 0 } else { self.cuts.len().saturating_sub(3) };
        self.each_filled_row(self.cuts[last_blocks].max(start), bounds, |row| {
            tail.push_back(row);
            tail.drain(..tail.len().saturating_sub(kept));
            true
        })?;
        let tail = Vec::from(tail);
        let footer = &tail[tail.len().saturating_sub(
            options.footer.unwrap_or_else(|| head.footer(&tail, header.names.len(), like)),
        )..];

        self.note_skipped(
            &rows[..header.first],
            "above the table",
            "`skip` and `header` say where it starts",
        );
        if options.header.is_none() {
            self.note_skipped(
                &rows[header.end.min(header.first + 1)..header.end],
                "as a second header row",
                "`header=true` keeps it as data",
            );
            if header.end == header.first {
                let message = "The first row looks like data, so there is no header. `header=true` takes it for names.";
                self.warnings.push(Warning::new("no_header", message));
            } else if like.is_none()
                && header.names.iter().any(|name| number(name.as_bytes()).is_some())
            {
                let message = "The first row holds numbers, and is taken for names. `header=false` keeps it as data.";
                self.warnings.push(Warning::new("numeric_header", message));
            }
        }
        if options.footer.is_none() {
            self.note_skipped(footer, "as totals or notes", "`footer=0` keeps every row");
        }
        let marked =
            data.iter().flat_map(|row| &row.cells).filter(|cell| cell.contains(['.', ',']));
        let proofs: Vec<usize> =
            marked.take(2000).filter_map(|cell| numerals::read(cell)?.readings.proves()).collect();
        // Where commas part the cells, a stray `1,2` is more likely a list than the file's way with decimals.
        let is_enough = |&decimal: &Decimal| {
            decimal == Decimal::Point || self.delimiter != b',' || 2 * proofs.len() > data.len()
        };
        self.decimal =
            agreed(proofs.iter().copied().map(Some)).map(|at| Decimal::ALL[at]).filter(is_enough);
        self.names = header.names.into_iter().map(Cow::from).collect();
        let content = &self.text[..footer.first().map_or(self.text.len(), |row| row.start)];
        let is_padding = |c: char| {
            if c == char::from(self.delimiter) { !self.keeps_empty_rows } else { c.is_whitespace() }
        };
        let last = content.trim_end_matches(is_padding).len();
        let end = content[last..].find(['\n', '\r']).map_or(content.len(), |found| last + found);
        self.keep(start, end.max(start));
        Ok(())
    }

    fn note_skipped(&mut self, rows: &[Row], why: &str, way_out: &str) {
        let Some(first) = rows.first() else { return };
        let more =
            if rows.len() > 1 { format!(" and {} more", rows.len() - 1) } else { String::new() };
        let (place, cells) = (self.place_of(first.start).1, quoted(first.cells.join(" ").trim()));
        self.warnings.push(Warning::new(
            "rows_skipped",
            format!("Read past {place} ({cells}){more} {why}; {way_out}."),
        ));
    }

    /// Keeps only the blocks between two offsets, and joins them until each is worth its columns.
    pub(super) fn keep(&mut self, start: usize, end: usize) {
        let mut cuts = vec![start];
        for &cut in self.cuts.iter().filter(|&&cut| cut < end) {
            if cut > cuts[cuts.len() - 1] + 1024 * self.names.len() {
                cuts.push(cut);
            }
        }
        cuts.push(end);
        self.cuts = cuts;
    }

    /// The offset of the line end after the row at `start`.
    fn after_row(&self, start: usize) -> usize {
        let next = self.each_record(start, self.text.len(), |_, at, _| {
            if at > start { ControlFlow::Break(at) } else { ControlFlow::Continue(()) }
        });
        self.text[..next.unwrap_or(self.text.len())].trim_end_matches(['\n', '\r']).len()
    }

    /// Gives `visit` each row from `start` on that is not blank, for as long as it says to go on.
    fn each_filled_row(
        &self,
        start: usize,
        bounds: &Bounds,
        mut visit: impl FnMut(Row) -> bool,
    ) -> Result<()> {
        let mut follows_blank = false;
        let stop = self.each_record(start, self.text.len(), |record, start, blanks| {
            let was_blank = std::mem::replace(&mut follows_blank, record.iter().all(is_blank));
            if let Err(refusal) = bounds
                .allow_columns(record.len() - usize::from(is_blank(&record[record.len() - 1])))
            {
                return ControlFlow::Break(Err(refusal));
            }
            let cells = || {
                record.iter().map(|cell| String::from_utf8_lossy(cell).trim().to_owned()).collect()
            };
            let starts_quoted = self.text.as_bytes()[start] == b'"';
            let goes_on = follows_blank
                || visit(Row {
                    cells: cells(),
                    start,
                    follows_blank: was_blank || blanks > 0,
                    starts_quoted,
                });
            if goes_on { ControlFlow::Continue(()) } else { ControlFlow::Break(Ok(())) }
        });
        stop.unwrap_or(Ok(()))
    }
}
