//! Delimited text.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use csv::{ByteRecord, Reader, ReaderBuilder};
use memchr::{memchr, memchr2, memchr2_iter};

use super::arff::Attribute;
use super::layout::{Head, Row};
use super::{Bounds, aligned, at_line, delimiter};
use crate::error::{Error, Place, Result, Warning, quoted};
use crate::ingest::cells::{agreed, numerals};
use crate::ingest::sheet::{Block, Blocks, Plain, Sheet, Want};
use crate::ingest::{Options, columns, no_rows};
use crate::table::{Decimal, Kind, Table, Values};

/// A block and its cells fit in a core's own cache.
const BLOCK_BYTES: usize = 256 << 10;
/// The reader would need many times a line's size for its cells.
const LONGEST_LINE: usize = 16 << 20;
/// The layout is judged from so many rows at each end, and from fewer if they hold so many cells.
const JUDGED_ROWS: usize = 60;
const JUDGED_CELLS: usize = 100_000;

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

    /// Finds the names, and narrows the blocks to the data.
    fn find_table(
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
            options.footer.unwrap_or_else(|| head.footer(&tail, header.names.len())),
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
            }
        }
        if options.footer.is_none() {
            self.note_skipped(footer, "as totals or notes", "`footer=0` keeps every row");
        }
        let proofs =
            data.iter().flat_map(|row| &row.cells).filter(|cell| cell.contains(['.', ',']));
        self.decimal =
            agreed(proofs.take(2000).map(|cell| numerals::read(cell)?.readings.proves()))
                .map(|at| Decimal::ALL[at]);
        self.names = header.names.into_iter().map(Cow::from).collect();
        let content = &self.text[..footer.first().map_or(self.text.len(), |row| row.start)];
        let last = content
            .trim_end_matches(|c: char| c.is_whitespace() || c == char::from(self.delimiter))
            .len();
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
    fn keep(&mut self, start: usize, end: usize) {
        let mut cuts = vec![start];
        for &cut in self.cuts.iter().filter(|&&cut| cut < end) {
            if cut > cuts[cuts.len() - 1] + 1024 * self.names.len() {
                cuts.push(cut);
            }
        }
        cuts.push(end);
        self.cuts = cuts;
    }

    /// Cuts the text from `start` on into blocks, at line ends that are outside quotes.
    fn cut(&self, start: usize) -> Result<Vec<usize>> {
        let bytes = self.text.as_bytes();
        let (mut cuts, mut due, mut at) = (vec![start], start + BLOCK_BYTES, start);
        while at < bytes.len() {
            let quote = memchr(b'"', &bytes[at..]).map_or(bytes.len(), |found| at + found);
            while let Some(found) =
                bytes.get(due.max(at)..quote).and_then(|x| memchr2(b'\n', b'\r', x))
            {
                cuts.push(due.max(at) + found);
                due = due.max(at) + found + BLOCK_BYTES;
            }
            let opens_cell = quote < bytes.len() && (quote == start || self.ends_cell(quote - 1));
            at = if opens_cell { self.after_quoted_cell(quote)? } else { quote + 1 };
        }
        cuts.push(bytes.len());
        match cuts.windows(2).find(|block| block[1] - block[0] > LONGEST_LINE) {
            Some(block) => Err(self.refusal(
                block[1],
                "is over 16 MiB long. With curl, send a file with `--data-binary`, not `-d`",
            )),
            None => Ok(cuts),
        }
    }

    fn ends_cell(&self, offset: usize) -> bool {
        self.text
            .as_bytes()
            .get(offset)
            .is_none_or(|byte| [self.delimiter, b'\n', b'\r'].contains(byte))
    }

    fn after_quoted_cell(&self, opening: usize) -> Result<usize> {
        let bytes = self.text.as_bytes();
        let mut at = opening + 1;
        while let Some(found) = memchr(b'"', &bytes[at..]) {
            at += found + 1;
            if bytes.get(at) == Some(&b'"') {
                at += 1;
            } else if self.ends_cell(at) || memchr2(b'\n', b'\r', &bytes[opening..at]).is_none() {
                return Ok(at);
            } else {
                // This quote opens a later cell, and the rows between would be lost in this one.
                break;
            }
        }
        Err(self.refusal(opening, "opens a quote that is never closed. Close it, or remove it"))
    }

    /// The line of a text or the row of a workbook, and the words for it.
    fn place_of(&self, offset: usize) -> (usize, String) {
        let before = &self.text.as_bytes()[..offset];
        let (word, breaks) = match self.origin {
            Origin::Workbook(_) => {
                ("row", before.split(|&byte| byte == b'"').step_by(2).map(line_breaks).sum())
            }
            _ => ("line", line_breaks(before)),
        };
        (breaks + 1, format!("{word} {}", breaks + 1))
    }

    fn refusal(&self, offset: usize, problem: &str) -> Error {
        let (line, words) = self.place_of(offset);
        at_line(line, format!("The row at {words} {problem}."))
    }

    /// Gives `visit` each record between two offsets, its own offset, and the number of blank lines before it.
    fn each_record<B>(
        &self,
        from: usize,
        to: usize,
        mut visit: impl FnMut(&ByteRecord, usize, usize) -> ControlFlow<B>,
    ) -> Option<B> {
        let bytes = self.text.as_bytes();
        let is_break = |byte: &&u8| matches!(byte, b'\n' | b'\r');
        let (mut reader, mut record) =
            (reader(&bytes[from..to], self.delimiter), ByteRecord::new());
        // Reading from memory, with rows of any length, cannot fail.
        while reader.read_byte_record(&mut record).unwrap_or(false) {
            let after = from + record.position().map_or(0, |position| position.byte() as usize);
            let start = after + bytes[after..].iter().take_while(is_break).count();
            let gap = start - bytes[..start].iter().rev().take_while(is_break).count();
            let blanks = if start - gap > 1 { line_breaks(&bytes[gap..start]) - 1 } else { 0 };
            if let ControlFlow::Break(outcome) = visit(&record, start, blanks) {
                return Some(outcome);
            }
        }
        None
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

pub fn reader(bytes: &[u8], delimiter: u8) -> Reader<&[u8]> {
    ReaderBuilder::new().delimiter(delimiter).has_headers(false).flexible(true).from_reader(bytes)
}

fn is_blank(cell: &[u8]) -> bool {
    cell.trim_ascii().is_empty()
}

fn line_ends(bytes: &[u8]) -> impl Iterator<Item = usize> {
    memchr2_iter(b'\n', b'\r', bytes).filter(|&at| !bytes[at..].starts_with(b"\r\n"))
}

pub fn line_breaks(bytes: &[u8]) -> usize {
    line_ends(bytes).count()
}

fn after_lines(text: &str, count: usize) -> usize {
    count
        .checked_sub(1)
        .map_or(0, |last| line_ends(text.as_bytes()).nth(last).map_or(text.len(), |end| end + 1))
}
