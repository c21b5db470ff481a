//! Delimited text.

use std::borrow::Cow;

use csv::{ByteRecord, Reader, ReaderBuilder};
use memchr::{memchr, memchr2, memchr2_iter};

use super::sheet::{Block, Sheet};
use super::{Options, too_many_columns};
use crate::error::{Error, Place, Result};

/// A block and its cells fit in a core's own cache.
const BLOCK_BYTES: usize = 256 << 10;

pub struct Csv<'a> {
    text: &'a str,
    delimiter: u8,
    names: Vec<Cow<'a, str>>,
    /// The offsets at which blocks start, and the end of the last.
    cuts: Vec<usize>,
}

impl<'a> Csv<'a> {
    pub fn open(text: &'a str, options: &Options, max_columns: usize) -> Result<Self> {
        let delimiter = options.delimiter()?.unwrap_or_else(|| likely_delimiter(text));
        let mut reader = reader(text.as_bytes(), delimiter);
        let mut header = ByteRecord::new();
        reader.read_byte_record(&mut header).map_err(Error::internal)?;
        if header.len() > max_columns {
            return Err(too_many_columns(max_columns));
        }
        let names = header.iter().map(|name| String::from_utf8_lossy(name).into_owned().into());
        let mut csv = Self { text, delimiter, names: names.collect(), cuts: Vec::new() };
        csv.cuts = csv.cut(reader.position().byte() as usize)?;
        Ok(csv)
    }

    /// Cuts the text from `start` on into blocks, at line ends that are outside quotes.
    fn cut(&self, start: usize) -> Result<Vec<usize>> {
        let bytes = self.text.as_bytes();
        let size = BLOCK_BYTES.max(1024 * self.names.len());
        let (mut cuts, mut due, mut at) = (vec![start], start + size, 0);
        while at < bytes.len() {
            let quote = memchr(b'"', &bytes[at..]).map_or(bytes.len(), |found| at + found);
            while let Some(found) =
                bytes.get(due.max(at)..quote).and_then(|x| memchr2(b'\n', b'\r', x))
            {
                cuts.push(due.max(at) + found);
                due = due.max(at) + found + size;
            }
            let opens_cell = quote < bytes.len() && (quote == 0 || self.ends_cell(quote - 1));
            at = if opens_cell { self.after_quoted_cell(quote)? } else { quote + 1 };
        }
        cuts.push(bytes.len());
        Ok(cuts)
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

    fn refusal(&self, offset: usize, problem: &str) -> Error {
        let line = line_at(self.text, offset);
        Error::data(format!("On line {line}, the row {problem}."))
            .at(Place { line: Some(line), ..Place::default() })
    }

    /// Gives `visit` each row between two cuts, and the offset at which it starts.
    fn each_row(
        &self,
        from: usize,
        to: usize,
        mut visit: impl FnMut(&ByteRecord, usize) -> Result<()>,
    ) -> Result<()> {
        let bytes = self.text.as_bytes();
        let is_break = |byte: &&u8| matches!(byte, b'\n' | b'\r');
        let (mut reader, mut record) =
            (reader(&bytes[from..to], self.delimiter), ByteRecord::new());
        while reader.read_byte_record(&mut record).map_err(Error::internal)? {
            let after = from + record.position().map_or(0, |position| position.byte() as usize);
            let start = after + bytes[after..].iter().take_while(is_break).count();
            if self.names.len() == 1 {
                // In a file of one column, a blank line is a missing cell.
                let gap = start - bytes[..start].iter().rev().take_while(is_break).count();
                for _ in 1..line_breaks(&bytes[gap..start]) {
                    visit(&ByteRecord::from(vec![""]), gap)?;
                }
            }
            visit(&record, start)?;
        }
        Ok(())
    }
}

impl Sheet for Csv<'_> {
    fn names(&self) -> &[Cow<'_, str>] {
        &self.names
    }

    fn blocks(&self) -> usize {
        self.cuts.len() - 1
    }

    fn block(&self, index: usize) -> Result<Cow<'_, Block>> {
        let (from, to, width) = (self.cuts[index], self.cuts[index + 1], self.names.len());
        let (text, cells) = (Vec::with_capacity(to - from), Vec::with_capacity((to - from) / 4));
        let mut block = Block { text, cells, rows: Vec::new() };
        self.each_row(from, to, |record, offset| {
            let is_blank = |cell: &[u8]| cell.trim_ascii().is_empty();
            if record.len() < width && record.iter().all(is_blank) {
                return Ok(());
            }
            if record.len() < width
                || (record.len() > width && !record.iter().skip(width).all(is_blank))
            {
                let problem = format!(
                    "has {} cells where the header has {width}. Mend the row, put quotes around \
                     cells that hold the delimiter, or name the `delimiter`",
                    record.len()
                );
                return Err(self.refusal(offset, &problem));
            }
            let mut start = block.text.len();
            block.text.extend_from_slice(record.as_slice());
            block.cells.extend(record.iter().map(|cell| {
                start += cell.len();
                start - cell.len()..start
            }));
            block.end_row();
            Ok(())
        })?;
        Ok(Cow::Owned(block))
    }

    fn locate(&self, row: usize, column: usize) -> (Place, String) {
        let (mut passed, mut found) = (0, 0);
        // The rows were read once already, so this cannot fail.
        let _ = self.each_row(self.cuts[0], self.text.len(), |record, offset| {
            found = if passed <= row { offset } else { found };
            passed += usize::from(record.len() >= self.names.len());
            Ok(())
        });
        let line = line_at(self.text, found);
        let place =
            Place { line: Some(line), column: Some(self.names[column].to_string()), pointer: None };
        (place, format!("line {line}"))
    }
}

fn reader(bytes: &[u8], delimiter: u8) -> Reader<&[u8]> {
    ReaderBuilder::new().delimiter(delimiter).has_headers(false).flexible(true).from_reader(bytes)
}

/// The delimiter that cuts the most of the first rows as it cuts the header.
fn likely_delimiter(text: &str) -> u8 {
    let start = &text.as_bytes()[..text.len().min(1 << 20)];
    let present =
        [b',', b'|', b';', b'\t'].into_iter().filter(|&byte| memchr(byte, start).is_some());
    let agreement = |&delimiter: &u8| {
        let rows = reader(start, delimiter).into_byte_records().take(20);
        let widths: Vec<usize> = rows.flatten().map(|row| row.len()).collect();
        let header = widths.first().copied().unwrap_or(1);
        (widths.iter().filter(|&&width| width == header && header > 1).count(), header)
    };
    present
        .map(|byte| (agreement(&byte), byte))
        .filter(|best| best.0.0 > 0)
        .max()
        .map_or(b',', |best| best.1)
}

fn line_breaks(bytes: &[u8]) -> usize {
    memchr2_iter(b'\n', b'\r', bytes).filter(|&at| !bytes[at..].starts_with(b"\r\n")).count()
}

pub fn line_at(text: &str, offset: usize) -> usize {
    line_breaks(&text.as_bytes()[..offset]) + 1
}
