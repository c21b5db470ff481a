//! What a user can say about a file, where its content is not enough.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::cells::dates::ShortYear;
use crate::checked;
use crate::error::{Code, Error, Result, quoted, suggestion};
use crate::table::{DateOrder, Decimal, Kind, find_name};

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[schemars(inline)]
pub struct Options {
    /// The character between cells, `tab`, or `space` for aligned columns. Default: whichever fits.
    pub delimiter: Option<String>,
    /// The decimal mark. Default: what the numbers show.
    pub decimal: Option<Decimal>,
    /// The order of day, month and year. Default: what the dates show.
    pub dates: Option<Dates>,
    /// The number of lines to pass over at the top.
    #[serde(default)]
    pub skip: usize,
    /// `true`, `false`, or `2` for two header rows. Default: what the first rows show.
    pub header: Option<String>,
    /// The number of rows to leave out at the end. Default: those that look like totals or notes.
    pub footer: Option<usize>,
    /// A workbook's sheet, by its name or its number from 1. Default: the first that holds a table.
    pub sheet: Option<String>,
    /// The text's encoding, such as `windows-1252`. Default: UTF-8, or what a byte-order mark says.
    pub encoding: Option<String>,
    /// The words that mean a missing value, separated by commas, in place of the usual ones.
    /// An empty cell is always missing.
    pub missing: Option<String>,
    /// What to do with a cell that cannot be read as its column's type.
    #[serde(default)]
    pub invalid: Invalid,
    /// Column types to use, as in `zip:category,mass:number`.
    pub types: Option<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Invalid {
    #[default]
    Refuse,
    Missing,
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Dates {
    Dmy,
    Mdy,
    Ymd,
}

fn refusal(detail: String) -> Error {
    Error::new(Code::InvalidRequest, detail)
}

impl Options {
    pub(super) fn markers(&self) -> Option<Vec<String>> {
        Some(self.missing.as_ref()?.split(',').map(|word| word.trim().to_owned()).collect())
    }

    pub(super) fn header_rows(&self) -> Result<Option<usize>> {
        let rows = |header| match header {
            "false" | "0" => Ok(0),
            "true" | "1" => Ok(1),
            "2" => Ok(2),
            _ => Err(refusal(
                "`header` must be `true`, `false` or `2`. `skip` passes over lines.".to_owned(),
            )),
        };
        self.header.as_deref().map(rows).transpose()
    }

    pub(super) fn date_order(&self) -> Option<DateOrder> {
        match self.dates? {
            Dates::Dmy => Some(DateOrder::DayFirst),
            Dates::Mdy => Some(DateOrder::MonthFirst),
            Dates::Ymd => None,
        }
    }

    pub(super) fn short_year(&self) -> ShortYear {
        self.dates.map_or(ShortYear::Unsaid, |dates| {
            if dates == Dates::Ymd { ShortYear::First } else { ShortYear::Last }
        })
    }

    pub(super) fn delimiter(&self) -> Result<Option<u8>> {
        match self.delimiter.as_deref().map(str::as_bytes) {
            None => Ok(None),
            Some(b"tab" | b"\\t") => Ok(Some(b'\t')),
            Some(b"space") => Ok(Some(b' ')),
            Some(&[byte]) if !b"\"\r\n".contains(&byte) => Ok(Some(byte)),
            Some(_) => Err(refusal(
                "`delimiter` must be one ASCII character, `tab` or `space`.".to_owned(),
            )),
        }
    }

    /// For each of `names`, the type that `types` gives it.
    pub(super) fn kinds(&self, names: &[String]) -> Result<Vec<Option<Kind>>> {
        let mut kinds = vec![None; names.len()];
        for entry in self.types.iter().flat_map(|types| types.split_terminator(',')) {
            let (name, kind) = entry.rsplit_once(':').ok_or_else(|| {
                refusal(format!("Write {} in `types` as `column:type`.", quoted(entry)))
            })?;
            let at = find_name(names, name).ok_or_else(|| {
                let hint = suggestion(name, names);
                refusal(format!("`types` names {}, which is not a column. {hint}", quoted(name)))
            })?;
            let kind = checked::from_json(Value::from(kind.trim()), "/types");
            kinds[at] = Some(kind.map_err(|error| refusal(error.detail))?);
        }
        Ok(kinds)
    }
}
