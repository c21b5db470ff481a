//! What every format's reader gives: names, and cells of text.

use std::borrow::Cow;
use std::ops::Range;

use foldhash::HashSet;

use super::cells::Markers;
use crate::error::{Place, Result, Warning, quoted};
use crate::table::{Decimal, Kind, Values};

/// The column at a position, and its type if that is known.
#[derive(Clone, Copy)]
pub struct Want {
    pub position: usize,
    pub kind: Option<Kind>,
}

/// What it takes to read a plain number.
#[derive(Clone, Copy)]
pub struct Plain<'a> {
    pub markers: Markers<'a>,
    pub decimal: Option<Decimal>,
}

pub trait Sheet: Sync {
    /// The columns' names as they are written.
    fn names(&self) -> &[Cow<'_, str>];

    /// The number of rows, and each wanted column: as numbers if that leaves nothing to decide, and else as words.
    fn read(&self, wants: &[Want], plain: Plain) -> Result<(usize, Vec<Values>)>;

    /// Where a cell is: for programs, and in words such as "line 9".
    fn locate(&self, row: usize, column: usize) -> (Place, String);

    /// What was passed over or chosen in reading.
    fn warnings(&self) -> Vec<Warning> {
        Vec::new()
    }

    fn declared_kind(&self, _column: usize) -> Option<Kind> {
        None
    }

    /// The decimal mark that the first rows show.
    fn decimal(&self) -> Option<Decimal> {
        None
    }

    /// Such a file has decimal points, unless it shows otherwise.
    fn is_comma_separated(&self) -> bool {
        false
    }

    /// Whether the format has a null of its own, so that a word such as `NA` is only a word.
    fn has_null(&self) -> bool {
        false
    }

    /// Whether the format marks all of a column's cells as strings.
    fn is_quoted(&self, _column: usize) -> bool {
        false
    }

    /// Whether the format has numbers of its own in a column, so that `1.200` is never a thousand.
    fn has_own_numbers(&self, column: usize) -> bool;

    /// The first row that leaves a column out altogether.
    fn first_row_without(&self, _column: usize) -> Option<usize> {
        None
    }
}

/// A sheet of text, whose rows come in blocks that can be read side by side, and more than once.
pub trait Blocks: Sheet {
    fn count(&self) -> usize;

    fn block(&self, index: usize) -> Result<Cow<'_, Block>>;
}

#[derive(Clone, Default)]
pub struct Block {
    pub text: Vec<u8>,
    /// Where each cell is in `text`, row after row.
    pub cells: Vec<Range<usize>>,
    /// Where each row is in `cells`. A row's last cells may be left out when they are empty.
    pub rows: Vec<Range<usize>>,
}

impl Block {
    pub fn end_row(&mut self) {
        self.rows.push(self.rows.last().map_or(0, |row| row.end)..self.cells.len());
    }

    /// A column's cells, without outer spaces.
    pub fn column(&self, column: usize) -> impl Iterator<Item = &[u8]> {
        self.rows.iter().map(move |row| match self.cells[row.clone()].get(column) {
            Some(cell) => self.text[cell.clone()].trim_ascii(),
            None => &[],
        })
    }
}

/// Gives every column a name of its own, with a warning if that is new.
pub fn unique_names(written: &[Cow<str>]) -> (Vec<String>, Vec<Option<Warning>>) {
    let mut taken: HashSet<String> = written.iter().map(|name| name.trim().to_owned()).collect();
    let mut repeats = foldhash::HashMap::<&str, usize>::default();
    let (mut names, mut warnings) = (Vec::new(), Vec::new());
    for (position, name) in (1..).zip(written.iter().map(|name| name.trim())) {
        let repeat = repeats.entry(name).or_default();
        *repeat += 1;
        if *repeat == 1 && !name.is_empty() {
            names.push(name.to_owned());
            warnings.push(None);
            continue;
        }
        let mut fresh = match name {
            "" => format!("column_{position}"),
            _ => format!("{name}_{repeat}"),
        };
        while !taken.insert(fresh.clone()) {
            fresh.push('_');
        }
        let cause = if name.is_empty() {
            "has no name".into()
        } else {
            format!("repeats the name {}", quoted(name))
        };
        let message = format!("Column {position} {cause}, so it is called {}.", quoted(&fresh));
        warnings.push(Some(Warning::new("column_named", message)));
        names.push(fresh);
    }
    (names, warnings)
}
