//! Brings new rows to the columns, types and label codes that a model was trained on.

use std::sync::Arc;

use super::cells;
use crate::error::{Error, Place, Result, listed, quoted, suggestion};
use crate::table::{Kind, Labels, MISSING, Table, Values, find_name};

/// Refuses a stored dataset whose upload lost a difference that the model's levels depend on.
pub fn check_spelling(table: &Table, positions: &[usize], like: &Table) -> Result<()> {
    for (column, like) in positions.iter().map(|&at| &table.columns[at]).zip(&like.columns) {
        let Values::Labels(known) = &like.values else { continue };
        let refuse = |loss: String, option: &str| {
            let detail = format!(
                "In column {}, the dataset {loss}. Upload it again with `{option}`.",
                quoted(&column.name)
            );
            Err(Error::data(detail)
                .at(Place { column: Some(column.name.clone()), ..Place::default() }))
        };
        let has_gaps = || (0..table.rows).any(|row| column.key(row).is_nan());
        if let Some(level) = table
            .dialect
            .marked
            .iter()
            .find(|marker| known.levels.contains(marker))
            .filter(|_| has_gaps())
        {
            return refuse(
                format!("read {} as missing, and to the model it is a category", quoted(level)),
                "missing=",
            );
        }
        let mut numbers = foldhash::HashSet::default();
        let mut spelt_as_numbers =
            known.levels.iter().filter_map(|level| cells::number(level.as_bytes()));
        if column.kind == Kind::Number
            && !spelt_as_numbers.all(|number| numbers.insert(number.to_bits()))
        {
            let loss = "holds numbers, and the model has categories that differ only in how a number is spelt";
            return refuse(loss.to_owned(), &format!("types={}:category", column.name));
        }
    }
    Ok(())
}

/// Where each of `like`'s columns is among `names`.
pub fn positions(names: &[impl AsRef<str>], like: &Table) -> Result<Vec<usize>> {
    let (mut positions, mut absent) = (Vec::with_capacity(like.columns.len()), Vec::new());
    let mut by_name = None;
    for column in &like.columns {
        // Columns mostly come in the order of training.
        let next = Some(positions.last().map_or(0, |last| last + 1));
        let spelt = next
            .filter(|&at| names.get(at).is_some_and(|name| name.as_ref() == column.name))
            .or_else(|| {
                let index = || {
                    names
                        .iter()
                        .map(AsRef::as_ref)
                        .enumerate()
                        .rev()
                        .map(|x| (x.1, x.0))
                        .collect::<foldhash::HashMap<_, _>>()
                };
                by_name.get_or_insert_with(index).get(&*column.name).copied()
            });
        let is_taken = |&at: &usize| {
            names[at].as_ref() != column.name
                && like.columns.iter().any(|x| x.name == names[at].as_ref())
        };
        match spelt.or_else(|| find_name(names, &column.name).filter(|at| !is_taken(at))) {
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
    let spelt = known.binary_search_by_key(&cells::folded(word), |level| cells::folded(level));
    spelt.ok().or_else(|| {
        let number =
            cells::number(word.as_bytes()).filter(|&x| !cells::is_code(word.as_bytes(), x))?;
        let mut equal =
            (0..known.len()).filter(|&at| cells::number(known[at].as_bytes()) == Some(number));
        equal.next().filter(|_| equal.next().is_none())
    })
}
