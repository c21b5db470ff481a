//! Which datasets or models a list holds, and in what order.

use serde_json::Value;
use sqlx::types::Json;
use sqlx::{AssertSqlSafe, Row};

use super::items::Kind;
use super::jobs::Status;
use super::{Owner, Page, Store, Window};
use crate::error::{Code, Error, Result};

#[derive(Clone, Copy, Default, PartialEq)]
pub enum SortKey {
    #[default]
    CreatedAt,
    Name,
    Description,
    Tags,
    Dataset,
    /// The listing's own.
    Metric,
}

#[derive(Default)]
pub struct Listing {
    pub name: Option<String>,
    pub owner: Option<String>,
    /// An item must have them all.
    pub tags: Vec<String>,
    pub search: Option<String>,
    pub status: Option<Status>,
    pub algorithm: Option<String>,
    pub datasets: Option<Vec<String>>,
    /// A model must have it, and between these bounds.
    pub metric: Option<String>,
    pub bounds: [Option<f64>; 2],
    pub sort: SortKey,
    pub is_ascending: bool,
}

impl Listing {
    /// Only the conditions that apply are written out, so that SQLite can pick an index for them.
    fn sql(&self, window: &Window) -> String {
        let (key, seq) = match self.sort {
            SortKey::CreatedAt => ("i.seq", "i.seq"),
            SortKey::Name => ("coalesce(i.name, '')", "i.seq"),
            // A cursor holds the key, and must fit in an address.
            SortKey::Description => ("substr(i.description, 1, 100)", "i.seq"),
            SortKey::Tags => ("coalesce(i.tags ->> 0, '')", "i.seq"),
            SortKey::Dataset => ("(SELECT dataset FROM models WHERE id = i.id)", "i.seq"),
            SortKey::Metric => ("s.value", "s.item"),
        };
        let (beyond, direction) = if self.is_ascending { (">", "ASC") } else { ("<", "DESC") };
        let after = format!("({key}, {seq}) {beyond} (?13, ?14)");
        let conditions = [
            (self.name.is_some(), "i.name = ?3"),
            (self.owner.is_some(), "i.owner = (SELECT seq FROM users WHERE name = ?4)"),
            (!self.tags.is_empty(), "i.id IN (SELECT item FROM tags WHERE tag = ?5 ->> 0)
                AND NOT EXISTS (SELECT 1 FROM json_each(?5) WHERE value NOT IN (SELECT tag FROM tags WHERE item = i.id))"),
            (self.search.is_some(), "instr(lower(coalesce(i.name, '') || ' ' || i.description), lower(?6))"),
            (self.status.is_some(), "?7 = (SELECT status FROM models m JOIN jobs j ON j.id = m.job WHERE m.id = i.id)"),
            (self.algorithm.is_some(), "?8 = (SELECT algorithm FROM models WHERE id = i.id)"),
            (self.datasets.is_some(), "i.id IN (SELECT id FROM models WHERE dataset IN (SELECT value FROM json_each(?9)))"),
            (self.bounds[0].is_some(), "s.value >= ?11"),
            (self.bounds[1].is_some(), "s.value <= ?12"),
            (window.after.is_some(), &after),
        ];
        let conditions =
            String::from_iter(conditions.iter().filter(|x| x.0).flat_map(|x| [" AND ", x.1]));
        let scores = self.metric.as_ref().map_or(
            "",
            |_| "JOIN scores s ON s.item = i.seq AND s.owner = i.owner AND s.metric = ?10",
        );
        let order = if key == seq {
            format!("{key} {direction}")
        } else {
            format!("{key} {direction}, {seq} {direction}")
        };
        let part = |whose| {
            format!(
                "SELECT * FROM (SELECT i.id, i.seq, {key} AS key FROM items i {scores} WHERE {whose} AND kind = ?2{conditions} ORDER BY {order} LIMIT ?15)"
            )
        };
        let (own, shared) = (
            part("i.owner = ?1"),
            part("i.owner <> ?1 AND i.id IN (SELECT item FROM shares WHERE grantee IN (0, ?1))"),
        );
        format!(
            "SELECT id, seq, key FROM ({own} UNION ALL {shared}) ORDER BY key {direction}, seq {direction} LIMIT ?15"
        )
    }
}

impl Store {
    /// The ids of a part of what `viewer` owns or has been shared.
    pub(super) async fn list(
        &self,
        viewer: Owner,
        kind: Kind,
        listing: &Listing,
        window: &Window,
    ) -> Result<Page<String>> {
        let Listing {
            name, owner, tags, search, status, algorithm, datasets, metric, bounds, ..
        } = listing;
        let query = sqlx::query(AssertSqlSafe(listing.sql(window)))
            .bind(viewer)
            .bind(kind)
            .bind(name)
            .bind(owner)
            .bind(Json(tags));
        let query = query
            .bind(search)
            .bind(status)
            .bind(algorithm)
            .bind(datasets.as_ref().map(Json))
            .bind(metric)
            .bind(bounds[0])
            .bind(bounds[1]);
        let query = match (&window.key, listing.sort) {
            (Value::Null, sort) if sort == SortKey::CreatedAt || window.after.is_none() => {
                query.bind(window.after)
            }
            (Value::Number(value), SortKey::Metric) => query.bind(value.as_f64()),
            (Value::String(text), sort)
                if !matches!(sort, SortKey::CreatedAt | SortKey::Metric) =>
            {
                query.bind(text)
            }
            _ => {
                return Err(Error::new(
                    Code::InvalidRequest,
                    "This cursor is from a list in another order. Keep the same `sort`.",
                ));
            }
        };
        let rows =
            query.bind(window.after).bind(window.rows_to_read()).fetch_all(&self.readers).await?;
        let key = |row: &sqlx::sqlite::SqliteRow| match listing.sort {
            SortKey::CreatedAt => Value::Null,
            SortKey::Metric => row.get::<f64, _>("key").into(),
            _ => row.get::<String, _>("key").into(),
        };
        let Page { items, next } = window.page_by(rows, |row| (row.get("seq"), key(row)));
        Ok(Page { items: items.iter().map(|row| row.get("id")).collect(), next })
    }
}
