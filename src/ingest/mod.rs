//! Bytes → typed columns.
//!
//! A format's reader only cuts a file into cells of text. What the cells mean is decided
//! in one place for all formats, so a row reads the same however it was sent.

mod columns;
mod conform;
mod csv;
mod json;
mod options;
mod sheet;
mod typing;
mod words;

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8};
use rayon::prelude::*;

pub use conform::conform;
pub use options::Options;
pub use typing::looks_like_classes;

use self::columns::Want;
use self::sheet::Sheet;
use self::typing::Typist;
use self::words::Markers;
use crate::error::{Code, Error, Place, Result, Warning, quoted};
use crate::math::grain;
use crate::table::Table;

/// A request's body, before its cells are given types.
pub enum Upload<'a> {
    Rows(Box<dyn Sheet + 'a>),
    /// The body was `{"dataset": REF}`.
    Dataset(String),
}

/// Decodes `bytes` as UTF-8, unless a byte-order mark or the `encoding` option says otherwise.
pub fn decode<'a>(bytes: &'a [u8], options: &Options) -> Result<Cow<'a, str>> {
    let encoding = options.encoding.as_deref().map_or(Ok(UTF_8), |label| {
        Encoding::for_label(label.as_bytes()).ok_or_else(|| {
            let detail = format!("{} is not a known `encoding`. Try windows-1252.", quoted(label));
            Error::new(Code::InvalidRequest, detail)
        })
    })?;
    let (text, used, is_malformed) = encoding.decode(bytes);
    match is_malformed.then(|| text.find('\u{fffd}')).flatten().or_else(|| text.find('\0')) {
        None => Ok(text),
        Some(offset) => {
            let line = csv::line_at(&text, offset);
            let detail = format!(
                "Line {line} is not {} text. Send CSV or JSON as UTF-8, or name the file's \
                 `encoding`, as in `?encoding=windows-1252`.",
                used.name()
            );
            Err(Error::data(detail).at(Place { line: Some(line), ..Place::default() }))
        }
    }
}

/// Tells the format of `text` from its content.
pub fn open<'a>(text: &'a str, options: &Options, max_columns: usize) -> Result<Upload<'a>> {
    if text.trim_start().is_empty() {
        return Err(Error::data("The body is empty. Send a file with `--data-binary @FILE`."));
    }
    if json::is_json(text) {
        return json::open(text, max_columns);
    }
    Ok(Upload::Rows(Box::new(csv::Csv::open(text, options, max_columns)?)))
}

/// Reads every column, and decides its type from all of its cells.
pub fn read(sheet: &dyn Sheet, options: &Options) -> Result<(Table, Vec<Warning>)> {
    let (names, mut warnings) = sheet::unique_names(sheet.names());
    let kinds = options.kinds(&names)?;
    let markers = options.markers();
    let typist = Typist::new(sheet, options, Markers::new(markers.as_deref()));
    let wants: Vec<_> = (0..names.len())
        .map(|at| match kinds[at] {
            Some(kind) => Want::for_kind(at, kind),
            None if sheet.is_quoted(at) => Want::Words(at),
            None => Want::PlainNumbers(at),
        })
        .collect();
    let (rows, raw) = columns::read(sheet, &wants, &typist.markers)?;
    if rows == 0 {
        return Err(no_rows());
    }
    let typed = raw.into_par_iter().enumerate().with_min_len(grain(rows));
    let typed: Vec<_> =
        typed.map(|(at, raw)| typist.column(&names[at], raw, kinds[at], at)).collect();
    let (columns, notes): (_, Vec<_>) = typed.into_iter().collect::<Result<(Vec<_>, Vec<_>)>>()?;
    warnings.extend(notes.into_iter().flatten());
    Ok((Table { rows, columns, markers }, warnings))
}

/// Reads the columns that `like` has, with its types and its codes for labels.
pub fn read_like(
    sheet: &dyn Sheet,
    options: &Options,
    like: &Table,
) -> Result<(Table, Vec<Warning>)> {
    let positions = conform::positions(sheet.names(), like)?;
    let markers = options.markers().or_else(|| like.markers.clone());
    let typist = Typist::new(sheet, options, Markers::new(markers.as_deref()));
    let mut wants = Vec::with_capacity(positions.len());
    for (&at, column) in positions.iter().zip(&like.columns) {
        if let Some(row) = sheet.first_row_without(at) {
            let (place, words) = sheet.locate(row, at);
            let name = quoted(&column.name);
            let detail = format!("There is no {name} in {words}. Send null if it is not known.");
            return Err(Error::data(detail).at(place));
        }
        wants.push(Want::for_kind(at, column.kind));
    }
    let (rows, raw) = columns::read(sheet, &wants, &typist.markers)?;
    if rows == 0 {
        return Err(no_rows());
    }
    let (mut columns, mut warnings) = (Vec::with_capacity(raw.len()), Vec::new());
    for ((raw, like), at) in raw.into_iter().zip(&like.columns).zip(positions) {
        let (column, warning) = typist.column_like(like, raw, at)?;
        columns.push(column);
        warnings.extend(warning);
    }
    Ok((Table { rows, columns, markers }, warnings))
}

fn no_rows() -> Error {
    Error::data(
        "There are no data rows. With curl, send a file with `--data-binary @FILE`, \
         because `-d` removes its line breaks.",
    )
}

fn too_many_columns(limit: usize) -> Error {
    let detail = format!("The table has more than {limit} columns, the limit (--max-columns).");
    Error::new(Code::LimitExceeded, detail)
}
