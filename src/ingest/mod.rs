//! Bytes → typed columns.
//!
//! A format's reader only cuts a file into cells. What the cells mean is decided in one place
//! for all formats, so a row reads the same however it was sent.

mod cells;
mod columns;
mod conform;
mod formats;
mod inference;
mod options;
mod sheet;
mod typing;

use rayon::prelude::*;

pub use formats::{Bounds, is_packed};
pub use inference::looks_like_classes;
pub use options::Options;
pub use sheet::unique_names;

use self::formats::{Stored, Upload, decode};
use self::sheet::{Sheet, Want};
use self::typing::Typist;
use crate::error::{Code, Error, Place, Result, Warning, quoted};
use crate::math::grain;
use crate::table::{Cell, Column, Dialect, Kind, Table, Values};

pub type Read = (Table, Vec<Warning>);

/// What a request holds in place of rows, if it is `{"dataset": REF}`.
pub enum Sent {
    Rows(Read),
    Dataset(String),
}

/// Reads every column of a file, and decides its type from all of its cells.
pub fn read(bytes: &[u8], options: &Options, bounds: &Bounds) -> Result<Read> {
    formats::open(bytes, options, bounds, None, |upload, decision| match (upload, decision) {
        (Upload::Rows(sheet), None) => read_sheet(sheet, options),
        (Upload::Dataset(_), _) => {
            Err(Error::invalid("/dataset", "An upload must hold the `rows` themselves."))
        }
        _ => Err(Error::invalid(
            "/decision",
            "An upload takes no `decision`. Send it when you train or predict.",
        )),
    })
}

/// Reads the columns that `like` has, with its types and its codes for labels.
/// Also gives the `decision` that a JSON body may hold.
pub fn read_like(
    bytes: &[u8],
    options: &Options,
    bounds: &Bounds,
    like: &Table,
) -> Result<(Sent, Option<serde_json::Value>)> {
    formats::open(bytes, options, bounds, Some(like), |upload, decision| match upload {
        Upload::Rows(sheet) => Ok((Sent::Rows(read_sheet_like(sheet, options, like)?), decision)),
        Upload::Dataset(reference) => Ok((Sent::Dataset(reference), decision)),
    })
}

/// A request's body as JSON.
pub fn parse_json(bytes: &[u8]) -> Result<serde_json::Value> {
    serde_json::from_str(&decode(bytes, &Options::default())?).map_err(|cause| {
        let place = Place { line: Some(cause.line()), ..Place::default() };
        Error::new(Code::MalformedRequest, format!("The body is not JSON: {cause}.")).at(place)
    })
}

/// A stored dataset's rows, in the columns of `like`.
pub fn conform(table: &Table, like: &Table) -> Result<Table> {
    let sheet = Stored::new(
        table,
        like.dialect.markers != table.dialect.markers && like.dialect.markers.is_some(),
    );
    conform::check_spelling(table, &conform::positions(sheet.names(), like)?, like)?;
    let (table, _) = read_sheet_like(&sheet, &Options::default(), like)?;
    Ok(table)
}

fn read_sheet(sheet: &dyn Sheet, options: &Options) -> Result<Read> {
    let (mut names, renamings) = sheet::unique_names(sheet.names());
    let kinds = options.kinds(&names)?;
    let want = |(position, kind): (usize, Option<Kind>)| Want {
        position,
        kind: kind.or(sheet.declared_kind(position)),
    };
    let wants: Vec<_> = kinds.into_iter().enumerate().map(want).collect();
    let (typist, rows, raw) = Typist::read(sheet, options, &wants, None)?;

    let typed = raw.into_par_iter().zip(&wants).zip(names.par_drain(..)).with_min_len(grain(rows));
    // Collected whole, so that the error is that of the first bad column.
    let typed: Vec<_> = typed.map(|((raw, &want), name)| typist.column(name, raw, want)).collect();
    let (mut columns, mut notes) = (Vec::new(), Vec::new());
    let has_header = sheet.names().iter().any(|name| !name.is_empty());
    for ((typed, renaming), written) in typed.into_iter().zip(renamings).zip(sheet.names()) {
        let (column, warnings) = typed?;
        // With neither a name nor a value, it is only the margin of a spreadsheet.
        if !(has_header && written.is_empty() && (0..rows).all(|row| column.key(row).is_nan())) {
            columns.push(column);
            notes.extend(renaming.into_iter().chain(warnings));
        }
    }
    if options.footer.is_none() && !sheet.has_null() {
        check_for_sums(sheet, &columns, rows)?;
    }
    let warnings = sheet.warnings().into_iter().chain(typist.decimal_warning()).chain(notes);
    Ok((Table { rows, columns, dialect: typist.dialect() }, Warning::few_of_each(warnings)))
}

fn read_sheet_like(sheet: &dyn Sheet, options: &Options, like: &Table) -> Result<Read> {
    let mut wants = Vec::with_capacity(like.columns.len());
    for (position, column) in
        conform::positions(sheet.names(), like)?.into_iter().zip(&like.columns)
    {
        if let Some(row) = sheet.first_row_without(position) {
            let (place, words) = sheet.locate(row, position);
            let detail = format!(
                "There is no {} in {words}. Send null if it is not known.",
                quoted(&column.name)
            );
            return Err(Error::data(detail).at(place));
        }
        wants.push(Want { position, kind: Some(column.kind) });
    }
    let (typist, rows, raw) = Typist::read(sheet, options, &wants, Some(&like.dialect))?;
    let (mut columns, mut warnings) = (Vec::with_capacity(raw.len()), sheet.warnings());
    for ((raw, like), want) in raw.into_iter().zip(&like.columns).zip(wants) {
        let values = match raw {
            Values::Labels(words) => {
                typist.values_like(like, &words, want.position, &mut warnings)?
            }
            numbers => numbers,
        };
        columns.push(Column { name: like.name.clone(), kind: like.kind, values });
    }
    Ok((Table { rows, columns, dialect: Dialect::default() }, Warning::few_of_each(warnings)))
}

/// Refuses a last row that holds the sums of the rows above, under no label or one such as `All`.
fn check_for_sums(sheet: &dyn Sheet, columns: &[Column], rows: usize) -> Result<()> {
    let last = rows - 1;
    let is_label = |text: &str| {
        text.to_lowercase()
            .split(' ')
            .any(|word| ["all", "overall", "sum", "total"].contains(&word))
    };
    let mut filled = columns.iter().filter(|column| match column.cell(last) {
        Cell::Text(text) => !is_label(text),
        cell => cell != Cell::Missing,
    });
    let is_sum = |column: &Column| {
        let terms =
            || (0..last).map(|row| column.key(row)).filter(|term| !term.is_nan() && *term != 0.0);
        let is_close = || (terms().sum::<f64>() / column.key(last) - 1.0).abs() < 1e-4;
        column.kind == Kind::Number && terms().nth(2).is_some() && is_close()
    };
    // One sum in a table of one column is as likely to be chance.
    if columns.len() < 2 || filled.clone().next().is_none() || !filled.all(is_sum) {
        return Ok(());
    }
    let (place, words) = sheet.locate(last, 0);
    let detail = format!(
        "The numbers in {words} are the sums of those above. Add `footer=1` to leave that row out, or `footer=0` to keep it."
    );
    Err(Error::data(detail).at(Place { column: None, ..place }))
}

fn no_rows() -> Error {
    Error::data(
        "There are no data rows. With curl, send a file with `--data-binary @FILE`, because `-d` removes its line breaks.",
    )
}
