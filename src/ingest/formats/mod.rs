//! Tells a file's format from its content, and opens it as a sheet.
//!
//! Formats that people lay out by hand become delimited text first, so that titles, headers
//! and totals are found in one way.

mod aligned;
mod archive;
mod arff;
mod csv;
mod delimiter;
mod json;
mod layout;
mod parquet;
mod stored;
mod workbook;

use std::borrow::Cow;
use std::panic::{AssertUnwindSafe, catch_unwind};

use encoding_rs::{Encoding, UTF_8};

pub use self::stored::Stored;

use self::csv::{Csv, Origin};
use super::Options;
use super::sheet::Sheet;
use crate::error::{Code, Error, Place, Result, quoted};
use crate::limits::{Limits, in_words};
use crate::table::Table;

const GZIP: &[u8] = b"\x1f\x8b";
const ZIP: &[u8] = b"PK\x03\x04";
const OLD_EXCEL: &[u8] = b"\xd0\xcf\x11\xe0";
const PARQUET: &[u8] = b"PAR1\x15";
const NOT_TABLES: [(&[u8], &str); 9] = [
    (b"\x89PNG", "an image"),
    (b"\xff\xd8\xff", "an image"),
    (b"GIF8", "an image"),
    (b"%PDF-", "a PDF document"),
    (b"\xfd7zXZ", "an xz archive"),
    (b"\x28\xb5\x2f\xfd", "a zstd archive"),
    (b"7z\xbc\xaf", "a 7z archive"),
    (b"<!DOCTYPE ", "a web page"),
    (b"<?xml ", "XML"),
];

pub enum Upload<'a> {
    Rows(&'a dyn Sheet),
    /// The body was `{"dataset": REF}`.
    Dataset(String),
}

/// How large a file may turn out to be.
pub struct Bounds<'a> {
    pub limits: &'a Limits,
    /// Hears the size of what a packed file holds, before that is unpacked, and may refuse it.
    pub make_room: &'a (dyn Fn(usize) -> Result<()> + Sync),
}

impl Bounds<'_> {
    fn allow_bytes(&self, bytes: usize) -> Result<()> {
        if bytes > self.limits.max_upload {
            let detail = format!(
                "Unpacked, the file is over {}, the limit (--max-upload).",
                in_words(self.limits.max_upload as f64)
            );
            return Err(Error::new(Code::TooLarge, detail));
        }
        (self.make_room)(bytes)
    }

    fn allow_columns(&self, columns: usize) -> Result<()> {
        let most = self.limits.max_columns;
        let refusal = || {
            Error::new(
                Code::LimitExceeded,
                format!("The table has more than {most} columns, the limit (--max-columns)."),
            )
        };
        if columns > most { Err(refusal()) } else { Ok(()) }
    }
}

/// Whether a file can hold far more than its size shows.
pub fn is_packed(bytes: &[u8]) -> bool {
    [GZIP, ZIP, OLD_EXCEL, PARQUET].iter().any(|start| bytes.starts_with(start))
        || bytes.starts_with(b"@")
        || bytes.starts_with(b"%")
}

/// Gives `read` the file as a sheet. `like` has the columns that a model expects in it.
/// A JSON body may also hold a `decision`, which `read` gets too.
pub fn open<T>(
    bytes: &[u8],
    options: &Options,
    bounds: &Bounds,
    like: Option<&Table>,
    read: impl FnOnce(Upload, Option<serde_json::Value>) -> Result<T>,
) -> Result<T> {
    let bytes = if bytes.starts_with(GZIP) {
        Cow::Owned(archive::gunzip(bytes, bounds)?)
    } else {
        Cow::Borrowed(bytes)
    };
    if let Some((_, what)) = NOT_TABLES.iter().find(|(start, _)| bytes.starts_with(start)) {
        return Err(Error::data(format!(
            "This is {what}. Send CSV, JSON, a workbook, Parquet or ARFF, plain or gzipped."
        )));
    }
    if bytes.starts_with(PARQUET) {
        let table = guarded("Parquet file", || parquet::read(&bytes, bounds))?;
        return read(Upload::Rows(&Stored::new(&table, true).inferring_labels()), None);
    }
    let (text, origin) = if bytes.starts_with(ZIP) || bytes.starts_with(OLD_EXCEL) {
        let (text, warning) = guarded("workbook", || workbook::to_text(&bytes, options, bounds))?;
        (Cow::Owned(text), Origin::Workbook(warning))
    } else {
        let text = decode(&bytes, options)?;
        if text.trim_start().is_empty() {
            return Err(Error::data(
                "The file is empty. With curl, send it with `--data-binary @FILE`.",
            ));
        }
        if json::is_json(&text) {
            return match json::open(&text, bounds)? {
                (Ok(rows), decision) => read(Upload::Rows(&rows), decision),
                (Err(dataset), decision) => read(Upload::Dataset(dataset), decision),
            };
        }
        if text.starts_with(['`', '#', '/'])
            && text.split_once('\n').is_some_and(|(_, rest)| json::is_json(rest))
        {
            return Err(at_line(
                1,
                "Line 1 is a comment or a code fence, which JSON cannot have. Remove it."
                    .to_owned(),
            ));
        }
        match arff::is_arff(&text) {
            true => arff::to_text(&text, bounds)
                .map(|(text, attributes)| (Cow::Owned(text), Origin::Arff(attributes)))?,
            false => (text, Origin::Text),
        }
    };
    read(Upload::Rows(&Csv::open(text, origin, options, bounds, like)?), None)
}

/// The libraries for binary formats panic on some broken files, which is the file's fault and not ours.
fn guarded<T>(format: &str, read: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(read))
        .unwrap_or_else(|_| Err(broken(format, "its parts do not fit together")))
}

fn broken(format: &str, cause: impl std::fmt::Display) -> Error {
    Error::data(format!("The {format} is broken or cut off: {cause}. Save it again."))
}

fn at_line(line: usize, detail: String) -> Error {
    Error::data(detail).at(Place { line: Some(line), ..Place::default() })
}

/// Decodes `bytes` as UTF-8, unless a byte-order mark or the `encoding` option says otherwise.
pub fn decode<'a>(bytes: &'a [u8], options: &Options) -> Result<Cow<'a, str>> {
    let encoding = options.encoding.as_deref().map_or(Ok(UTF_8), |label| {
        Encoding::for_label(label.as_bytes()).ok_or_else(|| {
            Error::new(
                Code::InvalidRequest,
                format!("{} is not a known `encoding`. Try windows-1252.", quoted(label)),
            )
        })
    })?;
    let (text, used, is_malformed) = encoding.decode(bytes);
    let unreadable = is_malformed
        .then(|| text.find('\u{fffd}'))
        .flatten()
        .map(|offset| (offset, format!("is not {} text", used.name())));
    let Some((offset, problem)) = unreadable
        .or_else(|| Some((memchr::memchr(0, text.as_bytes())?, "has a NUL character".to_owned())))
    else {
        return Ok(text);
    };
    let line = csv::line_breaks(&text.as_bytes()[..offset]) + 1;
    Err(at_line(
        line,
        format!(
            "Line {line} {problem}. Save the file as UTF-8, or name its `encoding`, as in `encoding=windows-1252`."
        ),
    ))
}
