//! Which character parts the cells.

use std::cmp::{Ordering, Reverse};

use super::aligned;
use super::csv::reader;
use crate::ingest::cells::numerals;

/// Stands for runs of spaces.
pub const SPACES: u8 = b' ';
/// From the likeliest inside a cell to the least likely.
const MARKS: [u8; 4] = [b',', b'|', b';', b'\t'];
const SAMPLE_BYTES: usize = 1 << 20;
const SAMPLE_ROWS: usize = 60;

/// Excel's first line `sep=;`, and its length.
pub fn declared(text: &str) -> Option<(u8, usize)> {
    let line = text.split_inclusive(['\n', '\r']).next()?;
    match line.trim_end_matches(['\n', '\r']).trim_matches('"').as_bytes() {
        [b's', b'e', b'p', b'=', delimiter] if *delimiter != b'"' => Some((*delimiter, line.len())),
        _ => None,
    }
}

/// The delimiter that leaves the fewest rows of another width than the rest. Of equals it is the one less likely inside a cell.
pub fn likely(text: &str) -> u8 {
    let lines = memchr::memchr2_iter(b'\n', b'\r', text.as_bytes())
        .take_while(|&end| end < SAMPLE_BYTES)
        .take(4 * SAMPLE_ROWS);
    let end = if text.len() < 4096 {
        text.len()
    } else {
        lines.last().unwrap_or(text.floor_char_boundary(SAMPLE_BYTES))
    };
    let sample = &text[..end];
    let marked = MARKS.into_iter().filter(|&byte| sample.as_bytes().contains(&byte));
    let best = marked
        .map(|byte| (Cut::new(sample, byte), byte))
        .filter(|(cut, _)| cut.width > 1)
        .max_by_key(|(cut, _)| (Reverse(cut.rows - cut.agreeing), !cut.has_loose_quotes));
    let (best, delimiter) = best.unwrap_or((Cut::default(), b','));
    // A comma may yet be the decimal mark of aligned numbers.
    let is_plain = match delimiter {
        b',' => {
            best.agreeing == best.rows
                && !best.last_row.iter().any(|cell| cell.trim().contains(' '))
        }
        _ => 2 * best.agreeing > best.rows,
    };
    if is_plain && best.rows > 0 {
        return delimiter;
    }
    // Words have spaces too, so only rows that all agree and hold numbers count as aligned.
    let spaced = Cut::new(&aligned::with_tabs(sample), b'\t');
    let numbers = spaced.last_row.iter().filter(|cell| numerals::read(cell).is_some()).count();
    let is_better = match (spaced.agreeing * best.rows.max(1)).cmp(&(best.agreeing * spaced.rows)) {
        Ordering::Greater => numbers > 0 && (best.width < 2 || 2 * numbers > spaced.width),
        order => order.is_eq() && numbers == spaced.width,
    };
    let is_listed = spaced.last_row.iter().any(|cell| cell.ends_with(','));
    if is_better && !is_listed && spaced.width > 1 && !spaced.is_under_one_name {
        SPACES
    } else {
        delimiter
    }
}

/// How one delimiter cuts the sample.
#[derive(Default)]
struct Cut {
    rows: usize,
    /// The commonest width, and the number of rows that have it. None do if it is 1.
    width: usize,
    agreeing: usize,
    last_row: Vec<String>,
    /// A wrong delimiter leaves the quotes of the right one inside the cells.
    has_loose_quotes: bool,
    /// As are `1 200` and `2.5 kg` under the one word that names their column.
    is_under_one_name: bool,
}

impl Cut {
    fn new(sample: &str, delimiter: u8) -> Self {
        let records = reader(sample.as_bytes(), delimiter).into_records().flatten();
        let rows: Vec<_> =
            records.filter(|row| !row[0].starts_with("# ")).take(SAMPLE_ROWS).collect();
        let count = |width: usize| rows.iter().filter(|row| row.len() == width).count();
        let (agreeing, width) =
            rows.iter().map(|row| (count(row.len()), row.len())).max().unwrap_or_default();
        let usual = || rows.iter().filter(|row| row.len() == width);
        let last_row: Vec<String> =
            usual().next_back().into_iter().flatten().map(str::to_owned).collect();
        let has_digits =
            |row: &csv::StringRecord| row.as_slice().contains(|c: char| c.is_ascii_digit());
        Self {
            rows: rows.len(),
            width,
            agreeing: if width > 1 { agreeing } else { 0 },
            has_loose_quotes: usual().flatten().any(|cell| {
                cell.as_bytes().windows(2).any(|pair| pair[1] == b'"' && MARKS.contains(&pair[0]))
            }),
            is_under_one_name: (rows.len() > 1 && rows[0].len() == 1 && has_digits(&rows[1]))
                || (last_row.len() == 2
                    && numerals::read(&last_row.join(" ")).is_some_and(|x| !x.unit.is_empty())),
            last_row,
        }
    }
}
