//! What every format's reader gives: names, and cells of text.

use std::borrow::Cow;
use std::ops::Range;

use foldhash::HashSet;

use crate::error::{Place, Result, Warning, quoted};

pub trait Sheet: Sync {
    /// The columns' names as they are written.
    fn names(&self) -> &[Cow<'_, str>];

    /// Rows come in blocks, which can be read side by side, and more than once.
    fn blocks(&self) -> usize;

    fn block(&self, index: usize) -> Result<Cow<'_, Block>>;

    /// Where a cell is: for programs, and in words such as "line 9".
    fn locate(&self, row: usize, column: usize) -> (Place, String);

    /// Whether the format has a null of its own, so that a word such as `NA` is only a word.
    fn has_null(&self) -> bool {
        false
    }

    /// Whether the format marks all of a column's cells as strings.
    fn is_quoted(&self, _column: usize) -> bool {
        false
    }

    /// The first row that leaves a column out altogether.
    fn first_row_without(&self, _column: usize) -> Option<usize> {
        None
    }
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

/// Gives every column a name of its own.
pub fn unique_names(written: &[Cow<str>]) -> (Vec<String>, Vec<Warning>) {
    let mut taken: HashSet<String> = written.iter().map(|name| name.trim().to_owned()).collect();
    let mut repeats = foldhash::HashMap::<&str, usize>::default();
    let (mut names, mut warnings) = (Vec::new(), Vec::new());
    for (position, name) in (1..).zip(written.iter().map(|name| name.trim())) {
        let repeat = repeats.entry(name).or_default();
        *repeat += 1;
        if *repeat == 1 && !name.is_empty() {
            names.push(name.to_owned());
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
        warnings.push(Warning::new("column_named", message));
        names.push(fresh);
    }
    (names, warnings)
}
