//! Brings new rows to the columns, types and label codes that a model was trained on.

use std::sync::Arc;

use super::typing::Typist;
use super::words::{self, Markers};
use crate::error::{Error, Place, Result, listed, quoted, suggestion};
use crate::table::{Cell, Column, Labels, LabelsBuilder, MISSING, Table, Values, find_name};

/// A stored dataset's rows, in the columns of `like`.
pub fn conform(table: &Table, like: &Table) -> Result<Table> {
    let names: Vec<_> = table.columns.iter().map(|column| &column.name).collect();
    let typist = Typist::for_dataset(Markers::new(like.markers.as_deref()));
    let is_read_alike = like.markers.is_none() || like.markers == table.markers;
    let conformed = positions(&names, like)?.into_iter().zip(&like.columns).map(|(at, like)| {
        let column = &table.columns[at];
        // A named marker, such as -999, is found only among words.
        let raw = match (column.kind == like.kind && is_read_alike) || column.kind.is_labels() {
            true => column.values.clone(),
            false => Values::Labels(spelt_out(column)),
        };
        Ok(typist.column_like(like, raw, at)?.0)
    });
    Ok(Table { rows: table.rows, columns: conformed.collect::<Result<_>>()?, markers: None })
}

fn spelt_out(column: &Column) -> Labels {
    let mut words = LabelsBuilder::default();
    for cell in (0..column.rows()).map(|row| column.cell(row)) {
        words.push((cell != Cell::Missing).then(|| cell.to_string()).as_deref());
    }
    words.finish()
}

/// Where each of `like`'s columns is among `names`.
pub fn positions(names: &[impl AsRef<str>], like: &Table) -> Result<Vec<usize>> {
    let (mut positions, mut absent) = (Vec::with_capacity(like.columns.len()), Vec::new());
    for column in &like.columns {
        // Columns mostly come in the order of training.
        let next = positions.last().map_or(0, |last| last + 1);
        let is_next = names.get(next).is_some_and(|name| name.as_ref() == column.name);
        let is_taken = |&at: &usize| {
            names[at].as_ref() != column.name
                && like.columns.iter().any(|x| x.name == names[at].as_ref())
        };
        match is_next
            .then_some(next)
            .or_else(|| find_name(names, &column.name).filter(|at| !is_taken(at)))
        {
            Some(at) => positions.push(at),
            None => absent.push(column.name.as_str()),
        }
    }
    let Some(&first) = absent.first() else { return Ok(positions) };
    let spare: Vec<_> =
        (0..names.len()).filter(|at| !positions.contains(at)).map(|at| &names[at]).collect();
    let mut detail = format!("The rows lack {}, which the model needs.", listed(&absent));
    if suggestion(first, &spare).starts_with("Did") {
        detail += &format!(" Is {} misspelt? The rows have {}.", quoted(first), listed(&spare));
    }
    detail += " Add each such column, with null or an empty cell where the value is not known.";
    let places = absent
        .iter()
        .take(20)
        .map(|&name| Place { column: Some(name.to_owned()), ..Place::default() });
    Err(places.fold(Error::data(detail), Error::at))
}

/// Gives `words` the codes that they have among `known`. Unseen words get the codes after those.
pub fn recode(words: &Labels, known: &Arc<[String]>, is_missing: impl Fn(&str) -> bool) -> Labels {
    let mut unseen = Vec::new();
    let mut code = |word: &String| match find_level(known, word) {
        Some(code) => code as u32,
        None if is_missing(word) => MISSING,
        None => {
            unseen.push(word.clone());
            (known.len() + unseen.len() - 1) as u32
        }
    };
    let codes = words.spread(&words.levels.iter().map(&mut code).collect::<Vec<_>>(), MISSING);
    let levels = if unseen.is_empty() {
        known.clone()
    } else {
        known.iter().cloned().chain(unseen).collect()
    };
    Labels { levels, codes }
}

/// The level spelt as `word`, or else the only one that is the same number: 8.0 is `8`, and 501 is `00501`.
fn find_level(known: &[String], word: &str) -> Option<usize> {
    let spelt = known.binary_search_by_key(&words::folded(word), |level| words::folded(level));
    spelt.ok().or_else(|| {
        let number =
            words::number(word.as_bytes()).filter(|&x| !words::is_code(word.as_bytes(), x))?;
        let mut equal =
            (0..known.len()).filter(|&at| words::number(known[at].as_bytes()) == Some(number));
        equal.next().filter(|_| equal.next().is_none())
    })
}
