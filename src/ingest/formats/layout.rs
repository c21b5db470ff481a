//! Where the table is among a file's rows: under titles and notes, above totals and sources.
//!
//! The evidence is in the columns of numbers, dates and booleans. A header has words where they have values.

use crate::ingest::cells::{self, Markers, dates, numerals};
use crate::table::{Table, Values};

const TOTALS: [&str; 10] = [
    "total",
    "totals",
    "grand total",
    "sum",
    "summe",
    "gesamt",
    "totale",
    "totaal",
    "итого",
    "всего",
];
/// These are also the names of ordinary categories.
const AVERAGES: [&str; 4] = ["average", "mean", "avg", "median"];

/// A row that is not blank.
#[derive(Clone)]
pub struct Row {
    pub cells: Vec<String>,
    /// Its offset in the text.
    pub start: usize,
    pub follows_blank: bool,
    pub starts_quoted: bool,
}

impl Row {
    fn cell(&self, column: usize) -> &str {
        self.cells.get(column).map_or("", String::as_str)
    }

    fn filled(&self) -> impl Iterator<Item = &String> {
        self.cells.iter().filter(|cell| !cell.is_empty())
    }

    fn is_comment(&self) -> bool {
        (self.cells[0].starts_with("# ") && !self.cells[0].starts_with("# of "))
            || (self.cells[0].starts_with('#') || self.cells[0].starts_with("```"))
                && self.cells.len() == 1
    }

    fn repeats_a_cell(&self) -> bool {
        self.filled().collect::<foldhash::HashSet<_>>().len() < self.filled().count()
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Class {
    Missing,
    Number,
    Date,
    Boolean,
    Word,
}

fn class(cell: &str) -> Class {
    match () {
        () if cells::number(cell.as_bytes()).is_some() => Class::Number,
        () if Markers::default().is_missing_among_numbers(cell) => Class::Missing,
        () if cells::boolean(cell).is_some() => Class::Boolean,
        () if dates::read(cell, dates::ShortYear::Unsaid).is_some() => Class::Date,
        () if numerals::read(cell).is_some() => Class::Number,
        () => Class::Word,
    }
}

type Pattern<'a> = &'a dyn Fn(&[f64]) -> bool;

/// Which rows at the top are not data.
pub struct Header {
    /// The rows before this are a title or notes.
    pub first: usize,
    /// The rows from this on are data.
    pub end: usize,
    /// Empty where a column has no name.
    pub names: Vec<String>,
}

/// The first rows of a file, and what their lower half shows of the columns.
pub struct Head<'a> {
    rows: &'a [Row],
    /// The number of columns that the data fills.
    used: usize,
    /// The columns that hold numbers, dates or booleans.
    typed: Vec<(usize, Class)>,
}

impl<'a> Head<'a> {
    pub fn new(rows: &'a [Row]) -> Self {
        let mut lower: Vec<&Row> = rows[(rows.len() / 2).max(1).min(rows.len())..].iter().collect();
        let width = lower.iter().map(|row| row.cells.len()).max().unwrap_or(0);
        // Notes under a short table are no evidence.
        let fullest = lower.iter().map(|row| row.filled().count()).max().unwrap_or(0);
        lower.retain(|row| fullest < 3 || row.filled().count() > 1);
        let usual_class = |column| {
            let classes: Vec<Class> = lower
                .iter()
                .map(|row| class(row.cell(column)))
                .filter(|&x| x != Class::Missing)
                .collect();
            let is_usual = |class: &Class| {
                2 * classes.iter().filter(|&x| x == class).count() >= classes.len().max(1)
            };
            [Class::Number, Class::Date, Class::Boolean]
                .into_iter()
                .find(is_usual)
                .map(|class| (column, class))
        };
        let used = (0..width)
            .filter(|&column| lower.iter().any(|row| !row.cell(column).is_empty()))
            .count();
        Self { rows, used, typed: (0..width).filter_map(usual_class).collect() }
    }

    /// `asked` is the number of header rows, if the user gave it. `like` has the names that a model expects.
    pub fn header(&self, asked: Option<usize>, like: Option<&Table>) -> Header {
        let top =
            self.rows.iter().take_while(|row| row.is_comment()).count().min(self.rows.len() - 1);
        let first = if asked == Some(0) { top } else { self.first_row(top) };
        let count = asked.unwrap_or_else(|| self.header_rows(first)).min(self.rows.len() - first);
        let found = self.named(first, count, asked.is_none());
        let Some(like) = like.filter(|_| asked.is_none()) else { return found };

        // A few rows to predict are little evidence, but the model knows its names.
        let wanted: foldhash::HashSet<String> =
            like.columns.iter().map(|column| column.name.to_lowercase()).collect();
        let known = |names: &[String]| {
            names.iter().filter(|name| wanted.contains(&name.to_lowercase())).count()
        };
        match (0..self.rows.len()).rev().max_by_key(|&at| known(&self.rows[at].cells)) {
            Some(at) if known(&self.rows[at].cells) > known(&found.names) => {
                self.named(at, 1, false)
            }
            _ => found,
        }
    }

    /// How many of a row's cells in typed columns are of their column's class, and how many are of another.
    fn fit(&self, row: &Row) -> (usize, usize) {
        let classes = self
            .typed
            .iter()
            .map(|&(column, usual)| (class(row.cell(column)), usual))
            .filter(|x| x.0 != Class::Missing);
        classes.fold((0, 0), |(same, other), (own, usual)| {
            (same + usize::from(own == usual), other + usize::from(own != usual))
        })
    }

    fn is_wordy(&self, row: &Row) -> bool {
        matches!(self.fit(row), (0, 1..))
    }

    fn is_full(&self, row: &Row) -> bool {
        let filled = row.filled().count();
        2 * filled > self.used || (row.cell(0).is_empty() && filled + 1 == self.used)
    }

    /// The first row from `top` on that belongs to the table.
    fn first_row(&self, top: usize) -> usize {
        let rows = self.rows;
        let is_data = |row: &Row| {
            self.is_full(row)
                && matches!(self.fit(row), (1.., 0))
                && !row.cell(0).ends_with([':', '='])
        };
        let mut above_data = (top + 1..rows.len()).take_while(|&at| !is_data(&rows[at - 1]));
        if let Some(at) = above_data.find(|&at| {
            rows[at].follows_blank && self.is_full(&rows[at]) && self.is_wordy(&rows[at])
        }) && (self.used > 1 || rows[top].cells[0].contains(' '))
        {
            return at;
        }
        let is_metadata =
            |row: &Row| row.cell(0).ends_with([':', '=']) && row.filled().count() <= 2;
        let Some(full) =
            (top..rows.len()).find(|&at| self.is_full(&rows[at]) && !is_metadata(&rows[at]))
        else {
            return top;
        };
        let is_apart = rows[full].follows_blank
            || (self.typed.is_empty() && rows[top].cells.len() == rows[full].cells.len());
        let has_names =
            !self.typed.is_empty() && self.header_rows(full) > 0 && self.fit(&rows[full]) != (0, 0);
        match full {
            _ if !is_apart && !has_names => top,
            // Repeated names have their groups in the row above.
            _ if full > top
                && rows[full].repeats_a_cell()
                && !rows[full].follows_blank
                && rows[full - 1].filled().count() > 1 =>
            {
                full - 1
            }
            _ => full,
        }
    }

    fn header_rows(&self, first: usize) -> usize {
        let (row, below) = (&self.rows[first], &self.rows[first + 1..]);
        let recurs =
            |(column, cell): (usize, &String)| below.iter().any(|other| other.cell(column) == cell);
        let is_data = match self.fit(row) {
            _ if self.typed.is_empty() => {
                below.len() > 2 && row.cells.iter().enumerate().all(recurs)
            }
            (1.., 0) => !self.has_numbers_for_names(row, below),
            _ => false,
        };
        let [second, _, ..] = below else { return usize::from(!is_data) };
        let is_bracketed =
            |cell: &String| cell.starts_with(['(', '[']) && cell.ends_with([')', ']']);
        // Units leave the columns of words blank, and groups leave gaps above the names or repeat.
        let says_nothing = |(column, cell): (usize, &String)| {
            class(cell) == Class::Missing
                || is_bracketed(cell)
                || self.typed.binary_search_by_key(&column, |x| x.0).is_ok()
        };
        let has_units = second.cells.iter().enumerate().all(says_nothing)
            && (self.fit(second).1 > 1
                || second.filled().any(is_bracketed)
                || self.typed.len() < self.used);
        let has_groups = row.repeats_a_cell()
            || (1..second.cells.len())
                .any(|at| row.cell(at).is_empty() && !second.cell(at).is_empty());
        let is_reading = |cell: &String| {
            cell.parse::<f64>().is_ok()
                || (cell.starts_with(|c: char| c.is_ascii_digit() || "<>".contains(c))
                    && !cell.contains('/'))
        };
        let is_second_header =
            (has_units || has_groups) && self.is_wordy(second) && !second.filled().any(is_reading);
        if is_data { 0 } else { 1 + usize::from(is_second_header) }
    }

    /// As are years, wavelengths, or pandas' 0, 1, 2.
    fn has_numbers_for_names(&self, row: &Row, below: &[Row]) -> bool {
        let numbers = |row: &Row| -> Vec<f64> {
            self.typed.iter().filter_map(|x| cells::number(row.cell(x.0).as_bytes())).collect()
        };
        let are_years = |x: &[f64]| {
            !x.is_empty() && x.iter().all(|x| x.fract() == 0.0 && (1900.0..2100.0).contains(x))
        };
        let are_counted =
            |x: &[f64]| x.len() > 1 && x.iter().enumerate().all(|(at, &x)| x == at as f64);
        let are_even = |x: &[f64]| {
            x.len() > 3
                && x[0] != x[1]
                && x.windows(3).all(|x| ((x[2] - x[1]) / (x[1] - x[0]) - 1.0).abs() < 1e-6)
        };
        let are_sorted = |x: &[f64]| {
            x.len() > 9 && (x.is_sorted_by(|a, b| a < b) || x.is_sorted_by(|a, b| a > b))
        };
        let are_steps = |x: &[f64]| {
            x.len() > 2 && x.is_sorted_by(|a, b| a < b) && x.iter().all(|x| x.fract() == 0.0)
        };
        let patterns: [Pattern; 4] = [&are_years, &are_counted, &are_even, &are_sorted];
        let (own, others): (_, Vec<_>) = (numbers(row), below.iter().map(numbers).collect());
        let has_fractions = others.iter().flatten().any(|x| x.fract() != 0.0);
        let is_telling = |pattern: Pattern| {
            pattern(&own) && 4 * others.iter().filter(|other| pattern(other)).count() < others.len()
        };
        if are_steps(&own)
            && !others.is_empty()
            && others
                .iter()
                .all(|other| other.iter().filter(|x| x.fract() != 0.0).count() * 2 > other.len())
        {
            return true;
        }
        // A row of 0, 1 is ordinary among whole numbers.
        patterns.into_iter().any(is_telling)
            && (own.len() > 2 || are_years(&own) || has_fractions || row.cell(0).is_empty())
    }

    fn named(&self, first: usize, count: usize, may_use_comment: bool) -> Header {
        let (rows, end) = (&self.rows[first..first + count], first + count);
        let data = &self.rows[end..];
        let mut names = match rows {
            [] => vec![String::new(); self.rows[first].cells.len()],
            [only] => only.cells.clone(),
            [upper, lower, ..]
                if !upper.repeats_a_cell()
                    && (0..lower.cells.len())
                        .all(|at| lower.cell(at).is_empty() || !upper.cell(at).is_empty()) =>
            {
                upper.cells.clone()
            }
            [upper, lower, ..] => joined(upper, lower),
        };
        // NumPy and gnuplot write the header as a comment.
        if let Some(comment) = self.rows[..first]
            .last()
            .filter(|row| count == 0 && may_use_comment && row.is_comment())
        {
            let line = comment.cells.join("\t");
            let words = line.trim_start_matches('#').trim().split(if comment.cells.len() > 1 {
                &['\t'][..]
            } else {
                &[' ']
            });
            let words: Vec<String> =
                words.filter(|word| !word.is_empty()).map(str::to_owned).collect();
            if words.len() == names.len() {
                return Header { first: first - 1, end, names: words };
            }
        }
        // Under two header rows, pandas gives the index's name a row of its own.
        if let Some(index) = data
            .first()
            .filter(|row| count == 2 && names[0].is_empty() && row.filled().eq([&row.cells[0]]))
        {
            names[0] = index.cells[0].clone();
            return Header { first, end: end + 1, names };
        }
        // R leaves the column of row names out of the header.
        let is_row_name = |(at, row): (usize, &Row)| {
            row.starts_quoted || (names.len() > 1 && row.cells[0] == (at + 1).to_string())
        };
        let is_longer = |row: &Row| row.cells.len() == names.len() + 1;
        if data.len() > 1
            && data.iter().all(is_longer)
            && data.iter().enumerate().all(is_row_name)
            && data.iter().any(|row| !row.cell(names.len()).is_empty())
        {
            names.insert(0, String::new());
        }
        while names.len() > 1
            && names[names.len() - 1].is_empty()
            && data.iter().all(|row| row.cell(names.len() - 1).is_empty())
            && count > 0
        {
            names.pop();
        }
        Header { first, end, names }
    }

    /// How many of the last rows are totals or notes. `tail` ends with the file's last row, and holds no header.
    pub fn footer(&self, tail: &[Row], width: usize, like: Option<&Table>) -> usize {
        // A row that a model could be asked about is answered.
        let is_level = |cell: &String| {
            let mut columns = like.iter().flat_map(|like| &like.columns);
            columns.any(|column| matches!(&column.values, Values::Labels(labels) if labels.levels.contains(cell)))
        };
        let is_asked = |row: &Row| {
            row.filled().any(is_level) || (row.cells.len() == width && row.filled().count() == 1)
        };
        if like.is_some() && tail.last().is_some_and(is_asked) {
            return 0;
        }
        let is_note =
            |row: &Row| row.filled().count() == 1 && class(row.cell(0)) == Class::Word && width > 1;
        let noted = tail.len() - tail.iter().rev().take_while(|row| is_note(row)).count();
        let is_apart = |&at: &usize| {
            tail[at].follows_blank
                || tail[at].is_comment()
                || (at > 1 && self.is_total(&tail[at - 1], &tail[..at - 1]))
        };
        // A short last row with nothing to set it apart may be a file that was cut off.
        let mut end = (noted..tail.len()).find(is_apart).unwrap_or(tail.len());
        while end > 1 && self.is_total(&tail[end - 1], &tail[..end - 1]) {
            end -= 1;
        }
        tail.len() - end
    }

    fn is_total(&self, row: &Row, above: &[Row]) -> bool {
        let Some(column) = row.cells.iter().position(|cell| !cell.is_empty()) else { return false };
        let label = row.cells[column].trim_end_matches(':').to_lowercase();
        let others = || above.iter().chain(self.rows).filter(|other| other.start < row.start);
        let is_new = || others().all(|other| other.cell(column) != row.cells[column]);
        let labels_rows = || {
            above.iter().map(|x| x.cell(column)).collect::<foldhash::HashSet<_>>().len()
                == above.len()
        };
        let has_number = || row.cells[column + 1..].iter().any(|cell| class(cell) == Class::Number);
        (TOTALS.contains(&&*label)
            || (AVERAGES.contains(&&*label) && above.len() > 5 && labels_rows()))
            && is_new()
            && has_number()
    }
}

/// The lower row's names, each after its group from the upper row where it would not be unique alone.
fn joined(upper: &Row, lower: &Row) -> Vec<String> {
    let (mut group, needs_group) = ("", lower.repeats_a_cell());
    let name = |column: usize| {
        group = Some(upper.cell(column)).filter(|name| !name.is_empty()).unwrap_or(group);
        match lower.cell(column) {
            "" => upper.cell(column).to_owned(),
            name if needs_group => format!("{group} {name}").trim().to_owned(),
            name => name.to_owned(),
        }
    };
    (0..upper.cells.len().max(lower.cells.len())).map(name).collect()
}
