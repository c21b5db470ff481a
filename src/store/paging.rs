//! Lists in parts.

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

/// Which part of a list to read.
pub struct Window {
    /// The `seq` of the last row so far, and what that row was sorted by.
    pub(super) after: Option<i64>,
    pub(super) key: Value,
    limit: u32,
}

/// Part of a list; newest first, unless it is sorted otherwise.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "{T}List")]
pub struct Page<T> {
    pub items: Vec<T>,
    /// Send this as `after` to get the next part. Null at the end.
    pub next: Option<String>,
}

impl Window {
    /// None unless `cursor` is a page's `next`.
    pub fn new(cursor: Option<&str>, limit: u32) -> Option<Self> {
        let Some(cursor) = cursor else {
            return Some(Self { after: None, key: Value::Null, limit });
        };
        let (after, key) = serde_json::from_slice(&hex::decode(cursor).ok()?).ok()?;
        Some(Self { after: Some(after), key, limit })
    }

    /// For a list that is newest first: only rows whose `seq` is below this.
    pub(super) fn before(&self) -> i64 {
        self.after.unwrap_or(i64::MAX)
    }

    /// One row more than the limit shows whether the list goes on.
    pub(super) fn rows_to_read(&self) -> u32 {
        self.limit + 1
    }

    pub(super) fn page<T>(&self, items: Vec<T>, seq: impl Fn(&T) -> i64) -> Page<T> {
        self.page_by(items, |item| (seq(item), Value::Null))
    }

    pub(super) fn page_by<T>(
        &self,
        mut items: Vec<T>,
        place: impl Fn(&T) -> (i64, Value),
    ) -> Page<T> {
        let goes_on = items.len() > self.limit as usize;
        items.truncate(self.limit as usize);
        let cursor = |last| hex::encode(serde_json::json!(place(last)).to_string());
        Page { next: items.last().filter(|_| goes_on).map(cursor), items }
    }
}
