//! JSON rows: `[{column: value}]`, bare or under `rows`, or one row on each line.
//!
//! Numbers are taken as they are written, so long integers survive.

use std::borrow::Cow;
use std::fmt;

use indexmap::IndexMap;
use serde::Deserialize;
use serde::de::{DeserializeSeed, Deserializer, Error as _, MapAccess, SeqAccess, Visitor};
use serde_json::value::{RawValue, Value};

use super::Bounds;
use crate::error::{Code, Error, Place, Result, pointer_to, quoted};
use crate::ingest::sheet::{Block, Blocks, Plain, Sheet, Want};
use crate::ingest::{columns, no_rows};
use crate::table::Values;

const SHAPE: &str = r#"Send {"rows": [{"column": value}]}."#;

/// A bracket alone is not enough: a CSV header can start with `[mm]`.
pub fn is_json(text: &str) -> bool {
    let mut marks = text.bytes().filter(|byte| !byte.is_ascii_whitespace());
    matches!(
        (marks.next(), marks.next()),
        (Some(b'{'), _) | (Some(b'['), Some(b'{' | b'[' | b']') | None)
    )
}

/// Whether a second object follows the first, as in JSON Lines.
fn has_lines(text: &str) -> bool {
    let text = text.trim();
    let first = text.find(['\n', '\r']).map(|end| text[..end].trim_end());
    first.is_some_and(|line| {
        line.starts_with('{')
            && line.ends_with('}')
            && text[line.len()..].trim_start().starts_with('{')
    })
}

/// The rows, or else the name of the dataset that stands for them; and the `decision` that came with them.
pub fn open<'a>(
    text: &'a str,
    bounds: &Bounds,
) -> Result<(Result<Json<'a>, String>, Option<Value>)> {
    let (json, keys, dataset, decision, refusal) = Default::default();
    let mut reader = Reader {
        json,
        keys,
        dataset,
        decision,
        refusal,
        bounds,
        max_cells: (1 << 20).max(text.len()),
    };
    // Most bodies are one row, in which growing would take as long as reading.
    let cells = (text.len() / 12).min(1024);
    reader.keys.reserve(cells);
    reader.json.block.cells.reserve(cells);
    reader.json.block.text.reserve(text.len());
    let parsed = if has_lines(text) {
        let mut lines = text.lines().enumerate().filter(|(_, line)| !line.trim().is_empty());
        lines.try_for_each(|(lines_before, line)| {
            let mut parser = serde_json::Deserializer::from_str(line);
            let row = Row(&mut reader).deserialize(&mut parser).and_then(|()| parser.end());
            row.map_err(|cause| (cause, lines_before))
        })
    } else {
        let mut parser = serde_json::Deserializer::from_str(text);
        parser
            .deserialize_any(Body(&mut reader))
            .and_then(|()| parser.end())
            .map_err(|cause| (cause, 0))
    };
    if let Err((cause, lines_before)) = parsed {
        return Err(reader.refusal.unwrap_or_else(|| {
            let code = if cause.is_data() { Code::InvalidData } else { Code::MalformedRequest };
            let line = lines_before + cause.line();
            let place = Place { line: Some(line), ..Place::default() };
            let finding = cause
                .to_string()
                .replace(&format!(" at line {} ", cause.line()), &format!(" at line {line} "));
            // Python writes these unless it is told not to.
            let has_nan =
                cause.is_syntax() && ["NaN", "Infinity"].iter().any(|word| text.contains(word));
            let advice = if has_nan { "JSON has no NaN or Infinity; send null." } else { SHAPE };
            Error::new(code, format!("The JSON cannot be read: {finding}. {advice}")).at(place)
        }));
    }
    let mut json = reader.json;
    match (reader.dataset, json.block.rows.is_empty()) {
        (Some(dataset), true) => Ok((Err(dataset), reader.decision)),
        (Some(_), false) => Err(Error::invalid("/dataset", "Send `rows` or `dataset`, not both.")),
        (None, true) => Err(Error::data(format!("There are no rows. {SHAPE}"))),
        (None, false) if reader.keys.is_empty() => Err(no_rows()),
        (None, false) => {
            (json.names, json.columns) = reader.keys.into_iter().unzip();
            Ok((Ok(json), reader.decision))
        }
    }
}

#[derive(Default)]
pub struct Json<'a> {
    /// The pointer to the list of rows.
    root: &'static str,
    names: Vec<Cow<'a, str>>,
    columns: Vec<Seen>,
    block: Block,
}

/// What the rows have shown of one column.
#[derive(Default)]
struct Seen {
    /// How many rows have it, from the first on without a gap.
    unbroken: usize,
    /// How many rows there are up to the last that has it.
    through: usize,
    has_bare_values: bool,
}

impl Blocks for Json<'_> {
    fn count(&self) -> usize {
        1
    }

    fn block(&self, _index: usize) -> Result<Cow<'_, Block>> {
        Ok(Cow::Borrowed(&self.block))
    }
}

impl Sheet for Json<'_> {
    fn names(&self) -> &[Cow<'_, str>] {
        &self.names
    }

    fn read(&self, wants: &[Want], plain: Plain) -> Result<(usize, Vec<Values>)> {
        columns::read(self, wants, plain)
    }

    fn has_own_numbers(&self, column: usize) -> bool {
        !self.is_quoted(column)
    }

    fn locate(&self, row: usize, column: usize) -> (Place, String) {
        let name = &self.names[column];
        let pointer = pointer_to(&format!("{}/{row}", self.root), name);
        let place = Place { pointer: Some(pointer), column: Some(name.to_string()), line: None };
        (place, format!("row {}", row + 1))
    }

    fn has_null(&self) -> bool {
        true
    }

    fn is_quoted(&self, column: usize) -> bool {
        !self.columns[column].has_bare_values
    }

    fn first_row_without(&self, column: usize) -> Option<usize> {
        Some(self.columns[column].unbroken).filter(|&row| row < self.block.rows.len())
    }
}

struct Reader<'a, 'b> {
    json: Json<'a>,
    keys: IndexMap<Cow<'a, str>, Seen, foldhash::fast::RandomState>,
    dataset: Option<String>,
    decision: Option<Value>,
    bounds: &'b Bounds<'b>,
    /// Rows that leave most keys out could stand for a table far larger than the file.
    max_cells: usize,
    /// serde's errors carry only text, so a refusal of our own waits here.
    refusal: Option<Error>,
}

impl<'a> Reader<'a, '_> {
    fn refuse<E: serde::de::Error>(&mut self, refusal: Error) -> E {
        self.refusal = Some(refusal);
        E::custom("refused")
    }

    /// Adds a cell to the current row, and returns its column. Keys mostly keep their order.
    fn cell(&mut self, key: Cow<'a, str>, value: &str, expected: usize) -> Result<usize> {
        let column = match self.keys.get_index(expected) {
            Some((known, _)) if *known == key => expected,
            _ => {
                let entry = self.keys.entry(key);
                let column = entry.index();
                entry.or_default();
                column
            }
        };
        let block = &mut self.json.block;
        let row = block.rows.len();
        self.bounds.allow_columns(column + 1)?;
        if self.keys.len() * row > self.max_cells {
            let detail = "Most rows leave out most of the keys. Send the table as CSV.";
            return Err(Error::new(Code::LimitExceeded, detail));
        }
        let (name, seen) = self.keys.get_index_mut(column).expect("the key was just entered");
        let pointer = || pointer_to(&format!("{}/{row}", self.json.root), name);
        if std::mem::replace(&mut seen.through, row + 1) > row {
            let detail = format!("Row {} has {} twice. Keep one.", row + 1, quoted(name));
            return Err(Error::data(detail).at_pointer(&pointer()));
        }
        seen.unbroken += usize::from(seen.unbroken == row);

        let start = block.text.len();
        if value.starts_with('"') {
            let Text(text) = serde_json::from_str(value).map_err(|cause| {
                Error::data(format!("A string is broken: {cause}.")).at_pointer(&pointer())
            })?;
            block.text.extend_from_slice(text.as_bytes());
        } else if value != "null" {
            seen.has_bare_values = true;
            block.text.extend_from_slice(value.as_bytes());
        }
        let at = block.rows.last().map_or(0, |row| row.end) + column;
        block.cells.resize(block.cells.len().max(at + 1), 0..0);
        block.cells[at] = start..block.text.len();
        Ok(column)
    }
}

/// A string, borrowed unless it has escapes.
#[derive(Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

struct Body<'r, 'a, 'b>(&'r mut Reader<'a, 'b>);
struct Rows<'r, 'a, 'b>(&'r mut Reader<'a, 'b>);
struct Row<'r, 'a, 'b>(&'r mut Reader<'a, 'b>);

impl<'a> Visitor<'a> for Body<'_, 'a, '_> {
    type Value = ();

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("an object or a list")
    }

    fn visit_seq<A: SeqAccess<'a>>(self, rows: A) -> Result<(), A::Error> {
        Rows(self.0).visit_seq(rows)
    }

    fn visit_map<A: MapAccess<'a>>(self, mut fields: A) -> Result<(), A::Error> {
        while let Some(Text(key)) = fields.next_key()? {
            match &*key {
                "rows" if !self.0.json.root.is_empty() => {
                    return Err(A::Error::duplicate_field("rows"));
                }
                "rows" => {
                    self.0.json.root = "/rows";
                    fields.next_value_seed(Rows(self.0))?;
                }
                "dataset" => self.0.dataset = fields.next_value()?,
                "decision" => self.0.decision = fields.next_value()?,
                _ => {
                    let detail = format!(
                        "Unknown field {}; only `rows`, `dataset` and `decision` are known. {SHAPE}",
                        quoted(&key)
                    );
                    return Err(self.0.refuse(Error::invalid(&pointer_to("", &key), detail)));
                }
            }
        }
        Ok(())
    }
}

impl<'a> DeserializeSeed<'a> for Rows<'_, 'a, '_> {
    type Value = ();

    fn deserialize<D: Deserializer<'a>>(self, from: D) -> Result<(), D::Error> {
        from.deserialize_seq(self)
    }
}

impl<'a> Visitor<'a> for Rows<'_, 'a, '_> {
    type Value = ();

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("a list of rows")
    }

    fn visit_seq<A: SeqAccess<'a>>(self, mut rows: A) -> Result<(), A::Error> {
        while rows.next_element_seed(Row(self.0))?.is_some() {}
        Ok(())
    }
}

impl<'a> DeserializeSeed<'a> for Row<'_, 'a, '_> {
    type Value = ();

    fn deserialize<D: Deserializer<'a>>(self, from: D) -> Result<(), D::Error> {
        from.deserialize_map(self)
    }
}

impl<'a> Visitor<'a> for Row<'_, 'a, '_> {
    type Value = ();

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("a row that names its columns")
    }

    fn visit_map<A: MapAccess<'a>>(self, mut cells: A) -> Result<(), A::Error> {
        let mut expected = 0;
        while let Some((Text(key), value)) = cells.next_entry::<_, &RawValue>()? {
            let column = self.0.cell(key, value.get(), expected);
            expected = column.map_err(|refusal| self.0.refuse(refusal))? + 1;
        }
        self.0.json.block.end_row();
        Ok(())
    }
}
