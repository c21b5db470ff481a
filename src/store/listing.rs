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
    /// Where a user's own items are found, and their `seq` there. Starting from a filter's index spares passing over the others.
    fn source(&self) -> (&'static str, &'static str) {
        match self.sort {
            SortKey::Metric => ("items i", "s.item"),
            SortKey::CreatedAt if !self.tags.is_empty() => {
                ("tags t CROSS JOIN items i ON t.tag = ?5 ->> 0 AND i.seq = t.item", "t.item")
            }
            SortKey::CreatedAt if matches!(self.datasets.as_deref(), Some([_])) => {
                ("models m CROSS JOIN items i ON m.dataset = ?9 ->> 0 AND i.seq = m.item", "m.item")
            }
            _ => ("items i", "i.seq"),
        }
    }

    /// The first rows from one source, for which `whose` holds. Only the conditions that apply are written out, so that SQLite can pick an index.
    fn part(&self, (source, seq): (&str, &str), whose: &str, window: &Window) -> String {
        // These are spelt as in the indexes.
        let key = match self.sort {
            SortKey::CreatedAt => seq,
            SortKey::Name => "coalesce(i.name, '')",
            // A cursor holds the key, and must fit in an address.
            SortKey::Description => "substr(i.description, 1, 100)",
            SortKey::Tags => "coalesce(i.tags ->> 0, '')",
            SortKey::Dataset => "(SELECT dataset FROM models WHERE item = i.seq)",
            SortKey::Metric => "s.value",
        };
        let (beyond, direction) = (if self.is_ascending { ">" } else { "<" }, self.direction());
        let after = format!("{key} {beyond}= ?13 AND ({key}, {seq}) {beyond} (?13, ?14)");
        let conditions = [
            (self.name.is_some(), "coalesce(i.name, '') = ?3"),
            (self.owner.is_some(), "i.owner = (SELECT seq FROM users WHERE name = ?4)"),
            (
                !self.tags.is_empty(),
                "NOT EXISTS (SELECT 1 FROM json_each(?5) w WHERE w.value NOT IN (SELECT tag FROM tags WHERE item = i.seq))",
            ),
            (
                self.search.is_some(),
                "instr(lower(coalesce(i.name, '') || ' ' || i.description), lower(?6))",
            ),
            (
                self.status.is_some(),
                "?7 = (SELECT status FROM models JOIN jobs j ON j.id = job WHERE item = i.seq)",
            ),
            (self.algorithm.is_some(), "?8 = (SELECT algorithm FROM models WHERE item = i.seq)"),
            (
                self.datasets.is_some(),
                "(SELECT dataset FROM models WHERE item = i.seq) IN (SELECT value FROM json_each(?9))",
            ),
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
        format!(
            "SELECT * FROM (SELECT i.id, i.seq, {key} AS key FROM {source} {scores} WHERE {whose} AND kind = ?2{conditions} ORDER BY {order} LIMIT ?15)"
        )
    }

    fn direction(&self) -> &'static str {
        if self.is_ascending { "ASC" } else { "DESC" }
    }

    fn sql(&self, window: &Window) -> String {
        let granted = "(SELECT DISTINCT item FROM shares WHERE grantee IN (0, ?1)) g CROSS JOIN items i ON i.id = g.item";
        let (own, shared) = (
            self.part(self.source(), "i.owner = ?1", window),
            self.part((granted, "i.seq"), "i.owner <> ?1", window),
        );
        format!(
            "SELECT id, seq, key FROM ({own} UNION ALL {shared}) ORDER BY key {0}, seq {0} LIMIT ?15",
            self.direction()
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
