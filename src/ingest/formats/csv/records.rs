//! Cuts delimited text into blocks and records, and says where each is.

use std::ops::ControlFlow;

use csv::{ByteRecord, Reader, ReaderBuilder};
use memchr::{memchr, memchr2, memchr2_iter};

use super::{Csv, Origin};
use crate::error::{Error, Result};
use crate::ingest::formats::at_line;

/// A block and its cells fit in a core's own cache.
const BLOCK_BYTES: usize = 256 << 10;
/// The reader would need many times a line's size for its cells.
const LONGEST_LINE: usize = 16 << 20;
impl Csv<'_> {
    /// Cuts the text from `start` on into blocks, at line ends that are outside quotes.
    pub(super) fn cut(&self, start: usize) -> Result<Vec<usize>> {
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
    pub(super) fn place_of(&self, offset: usize) -> (usize, String) {
        let before = &self.text.as_bytes()[..offset];
        let (word, breaks) = match self.origin {
            Origin::Workbook(_) => {
                ("row", before.split(|&byte| byte == b'"').step_by(2).map(line_breaks).sum())
            }
            _ => ("line", line_breaks(before)),
        };
        (breaks + 1, format!("{word} {}", breaks + 1))
    }

    pub(super) fn refusal(&self, offset: usize, problem: &str) -> Error {
        let (line, words) = self.place_of(offset);
        at_line(line, format!("The row at {words} {problem}."))
    }

    /// Gives `visit` each record between two offsets, its own offset, and the number of blank lines before it.
    pub(super) fn each_record<B>(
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
}

pub fn reader(bytes: &[u8], delimiter: u8) -> Reader<&[u8]> {
    ReaderBuilder::new().delimiter(delimiter).has_headers(false).flexible(true).from_reader(bytes)
}

pub(super) fn is_blank(cell: &[u8]) -> bool {
    cell.trim_ascii().is_empty()
}

/// Python's `csv` on Windows ends a line with two carriage returns.
fn line_ends(bytes: &[u8]) -> impl Iterator<Item = usize> {
    memchr2_iter(b'\n', b'\r', bytes)
        .filter(|&at| !bytes[at..].starts_with(b"\r\n") && !bytes[at..].starts_with(b"\r\r\n"))
}

pub fn line_breaks(bytes: &[u8]) -> usize {
    line_ends(bytes).count()
}

pub(super) fn after_lines(text: &str, count: usize) -> usize {
    count
        .checked_sub(1)
        .map_or(0, |last| line_ends(text.as_bytes()).nth(last).map_or(text.len(), |end| end + 1))
}
