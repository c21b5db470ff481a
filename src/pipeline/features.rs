//! Which columns a model learns from.

use crate::error::{Error, Result, Warning, listed, quoted};
use crate::learn::Encoder;
use crate::table::{Cell, Column, Kind, Table, Values};

/// The positions of the features. `reserved` holds the targets, the weights and the columns that steer splits.
pub fn choose(
    (named, exclude): (Option<&[String]>, &[String]),
    table: &Table,
    reserved: &[usize],
    warnings: &mut Vec<Warning>,
) -> Result<Vec<usize>> {
    let excluded = positions(table, exclude, "/exclude")?;
    let mut features = match named {
        Some(names) => {
            let features = positions(table, names, "/features")?;
            if let Some(at) = features.iter().position(|feature| reserved.contains(feature)) {
                let name = quoted(&names[at]);
                let detail = format!(
                    "{name} is the `target`, `weight`, `group` or `order_by`, so it cannot be a feature. Remove it."
                );
                return Err(Error::invalid(&format!("/features/{at}"), detail));
            }
            features
        }
        None => (0..table.columns.len()).filter(|at| !reserved.contains(at)).collect(),
    };
    features.retain(|at| !excluded.contains(at));

    let mut skipped = Vec::new();
    if named.is_none() {
        let is_usable = |&at: &usize| {
            table.columns[at].kind != Kind::Text && !is_identifier(&table.columns[at])
        };
        (features, skipped) = features.into_iter().partition(is_usable);
    }
    let note = (!skipped.is_empty()).then(|| {
        let names = listed(skipped.iter().map(|&at| &table.columns[at].name));
        format!(
            "Left out as identifiers or free text: {names}. List a column in `features` to use it, or name it as `group` to keep its rows together."
        )
    });
    if features.is_empty() {
        let way_out = note.unwrap_or_else(|| "Keep at least one feature.".to_owned());
        return Err(Error::invalid(
            "/features",
            format!("No column is left to learn from. {way_out}"),
        ));
    }
    warnings.extend(note.map(|message| Warning::new("columns_left_out", message)));
    let is_crowded = |column: &&Column| matches!(&column.values, Values::Labels(x) if x.levels.len() > Encoder::MOST_LEVELS);
    warnings.extend(features.iter().map(|&at| &table.columns[at]).filter(is_crowded).map(
        |column| {
            let (name, most) = (quoted(&column.name), Encoder::MOST_LEVELS);
            Warning::new(
                "rare_levels_merged",
                format!("In column {name}, all but the {most} commonest levels count as one."),
            )
        },
    ));
    Ok(features)
}

/// The columns that the list at `pointer` names, each only once.
pub fn positions(table: &Table, names: &[String], pointer: &str) -> Result<Vec<usize>> {
    let mut is_named = vec![false; table.columns.len()];
    let position = |(index, name): (usize, &String)| {
        let pointer = format!("{pointer}/{index}");
        let at = table.position(name, &pointer)?;
        match std::mem::replace(&mut is_named[at], true) {
            true => Err(Error::invalid(
                &pointer,
                format!("{} is listed twice. Keep one.", quoted(name)),
            )),
            false => Ok(at),
        }
    };
    names.iter().enumerate().map(position).collect()
}

/// A column that only tells rows or subjects apart. In a sorted file it would give the answer away.
/// Its values alone cannot show that, since x = 1, 2, 3… may be a measurement, so its name must too.
fn is_identifier(column: &Column) -> bool {
    let (name, lower) = (column.name.as_str(), column.name.to_lowercase());
    let words: Vec<_> =
        lower.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let is_id = matches!(words[..], ["id", ..] | [.., "id" | "uuid" | "guid"])
        || name.ends_with("Id")
        || name.ends_with("ID");
    let is_counter = matches!(
        words[..],
        [] | ["unnamed", ..]
            | ["index" | "idx" | "key" | "row" | "rowid" | "rownum" | "rownames"]
            | ["row" | "record", "index" | "number" | "num" | "names"]
            | ["index", "level", _]
            | [.., "no" | "nr"]
    );
    let is_unnamed = matches!(words[..], ["column", number] if number.parse::<usize>().is_ok());
    if !(is_id || is_counter || is_unnamed) || column.rows() < 2 {
        return false;
    }
    // A nameless column must also be about as dense as row numbers are.
    let reach = if is_unnamed { 10.0 * column.rows() as f64 } else { f64::INFINITY };
    let can_name_a_row = |row| match column.cell(row) {
        Cell::Number(number) => number.fract() == 0.0 && number.abs() <= reach,
        cell => matches!(cell, Cell::Text(_) | Cell::Missing),
    };
    // A patient's id repeats in each of her rows. A few ids, such as those of shops, are categories.
    let enough = (column.rows() * 9).div_ceil(10).min(if is_id { 21 } else { usize::MAX });
    (0..column.rows()).all(can_name_a_row) && column.distinct_keys().len() >= enough
}
