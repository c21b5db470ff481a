//! What a user can say about a file, where its content is not enough.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::checked;
use crate::error::{Code, Error, Result, quoted, suggestion};
use crate::table::{Kind, find_name};

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[schemars(inline)]
pub struct Options {
    /// The character between cells, or `tab`. Default: whichever of `,` `;` `|` and tab fits.
    pub delimiter: Option<String>,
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

fn refusal(detail: String) -> Error {
    Error::new(Code::InvalidRequest, detail)
}

impl Options {
    pub(super) fn markers(&self) -> Option<Vec<String>> {
        Some(self.missing.as_ref()?.split(',').map(|word| word.trim().to_owned()).collect())
    }

    pub(super) fn delimiter(&self) -> Result<Option<u8>> {
        match self.delimiter.as_deref().map(str::as_bytes) {
            None => Ok(None),
            Some(b"tab" | b"\\t") => Ok(Some(b'\t')),
            Some(&[byte]) if !b"\"\r\n".contains(&byte) => Ok(Some(byte)),
            Some(_) => {
                Err(refusal("`delimiter` must be one ASCII character, or `tab`.".to_owned()))
            }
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
