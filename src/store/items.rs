//! What datasets and models have in common: an owner, a name and its versions, a description and tags.

use std::collections::BTreeSet;

use futures_util::{StreamExt, TryStreamExt};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sqlx::types::Json;

use super::audit::{self, Action, Actor};
use super::jobs::{self, Ending, Status};
use super::{Owner, Store, Transaction};
use crate::error::{Code, Error, Result, listed};

#[derive(Debug, Clone, Copy, PartialEq, sqlx::Type)]
#[sqlx(rename_all = "snake_case")]
pub enum Kind {
    Dataset,
    Model,
}

impl Kind {
    pub fn noun(self) -> &'static str {
        match self {
            Self::Dataset => "dataset",
            Self::Model => "model",
        }
    }
}

#[derive(Serialize, JsonSchema, sqlx::FromRow)]
pub struct Item {
    pub id: String,
    pub name: Option<String>,
    pub version: u32,
    /// The name of a user. Others reach what that one has shared as `owner:name`.
    #[sqlx(rename = "owner_name")]
    pub owner: String,
    pub description: String,
    #[sqlx(json)]
    pub tags: Vec<String>,
    pub created_at: String,
}

/// What is left out stays as it is.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(deny_unknown_fields)]
pub struct Remarks {
    #[schemars(length(max = 2000))]
    pub description: Option<String>,
    /// They replace all earlier ones. None may hold a comma.
    #[schemars(length(max = 32), inner(length(min = 1, max = 64)))]
    pub tags: Option<Vec<String>>,
}

impl Remarks {
    fn sorted_tags(&self) -> Option<Json<BTreeSet<&str>>> {
        self.tags.as_ref().map(|tags| Json(tags.iter().map(|tag| tag.trim()).collect()))
    }
}

/// One dataset or model that a reference could mean.
#[derive(Debug, Clone, sqlx::FromRow)]
pub struct Version {
    pub id: String,
    pub owner: Owner,
    pub version: u32,
    pub status: Status,
}

/// The parts of `owner:name@pin`. The name may be an id, and the pin is a version or an alias.
#[derive(Clone, Copy)]
pub struct Reference<'a> {
    pub owner: Option<&'a str>,
    pub name: &'a str,
    pub pin: Option<&'a str>,
}

impl<'a> Reference<'a> {
    pub fn parse(text: &'a str) -> Self {
        let (rest, pin) =
            text.split_once('@').map_or((text, None), |(rest, pin)| (rest, Some(pin)));
        let (owner, name) =
            rest.split_once(':').map_or((None, rest), |(owner, name)| (Some(owner), name));
        Self { owner, name, pin }
    }
}

/// The one rule for who may see the item `i`: its owner, and those whom it is shared with.
macro_rules! visible_to {
    ($viewer:literal) => {
        concat!(
            "(i.owner = ",
            $viewer,
            " OR EXISTS (SELECT 1 FROM shares WHERE item = i.id AND grantee IN (0, ",
            $viewer,
            ")))"
        )
    };
}
pub(super) use visible_to;

/// The columns of an [`Item`], from the table `i`.
macro_rules! item_columns {
    () => {
        "i.id, i.name, i.version, i.description, i.tags, i.created_at, (SELECT name FROM users WHERE seq = i.owner) AS owner_name"
    };
}
pub(super) use item_columns;

pub struct NewItem<'a> {
    pub kind: Kind,
    pub id: &'a str,
    pub name: Option<&'a str>,
    pub remarks: &'a Remarks,
    pub blob: Option<&'a str>,
}

pub(super) async fn insert(
    transaction: &mut Transaction,
    owner: Owner,
    item: NewItem<'_>,
) -> Result<()> {
    let sql = "INSERT INTO names (owner, kind, name, last_version) SELECT ?1, ?2, ?3, 1 WHERE ?3 IS NOT NULL
                   ON CONFLICT DO UPDATE SET last_version = last_version + 1;
               INSERT INTO items (owner, kind, name, id, blob, description, tags, version)
               VALUES (?1, ?2, ?3, ?4, ?5, coalesce(?6, ''), coalesce(?7, '[]'),
                       coalesce((SELECT last_version FROM names WHERE owner = ?1 AND kind = ?2 AND name = ?3), 1))";
    let query =
        sqlx::query(sql).bind(owner).bind(item.kind).bind(item.name).bind(item.id).bind(item.blob);
    query
        .bind(&item.remarks.description)
        .bind(item.remarks.sorted_tags())
        .execute(&mut **transaction)
        .await?;
    Ok(())
}

impl Store {
    /// Those that `viewer` may see and that `reference` could mean, newest first, until there are `enough`.
    pub async fn versions(
        &self,
        viewer: Owner,
        kind: Kind,
        reference: Reference<'_>,
        enough: impl Fn(&[Version]) -> bool,
    ) -> Result<Vec<Version>> {
        macro_rules! select_versions {
            ($which:literal) => {
                concat!(
                    "SELECT i.id, i.owner, version, coalesce(status, 'succeeded') AS status
                     FROM items i LEFT JOIN models m ON m.item = i.seq LEFT JOIN jobs j ON j.id = m.job WHERE kind = ?2 AND ", $which,
                    " AND (?4 IS NULL OR ?4 = CAST(version AS TEXT) OR EXISTS (SELECT 1 FROM aliases WHERE item = i.id AND alias = ?4)) AND ",
                    visible_to!("?1"), " ORDER BY version DESC"
                )
            };
        }
        let sql = match super::is_id(reference.name, kind.noun()) {
            true => select_versions!("i.id = ?3 AND ?5 IS NULL"),
            false => select_versions!(
                "name = ?3 AND i.owner = iif(?5 IS NULL, ?1, (SELECT seq FROM users WHERE name = ?5))"
            ),
        };
        let query =
            sqlx::query_as(sql).bind(viewer).bind(kind).bind(reference.name).bind(reference.pin);
        let (mut rows, mut found) =
            (query.bind(reference.owner).fetch(&self.readers).fuse(), Vec::new());
        while let Some(version) = rows.try_next().await? {
            found.push(version);
            if enough(&found) {
                break;
            }
        }
        Ok(found)
    }

    /// Some of the owner's names, and of those shared with them, for a suggestion.
    pub async fn names(&self, owner: Owner, kind: Kind) -> Result<Vec<String>> {
        let sql = "SELECT DISTINCT name FROM items WHERE owner = ?1 AND kind = ?2 AND name IS NOT NULL
                   UNION ALL SELECT DISTINCT u.name || ':' || i.name FROM shares CROSS JOIN items i ON i.id = item JOIN users u ON u.seq = owner
                   WHERE grantee IN (0, ?1) AND owner <> ?1 AND kind = ?2 AND i.name IS NOT NULL LIMIT 1000";
        Ok(sqlx::query_scalar(sql).bind(owner).bind(kind).fetch_all(&self.readers).await?)
    }

    /// The stored bytes of a dataset or a trained model.
    pub async fn bytes_of(&self, id: &str) -> Result<Option<Vec<u8>>> {
        let query = sqlx::query_scalar::<_, String>(
            "SELECT blob FROM items WHERE id = ? AND blob IS NOT NULL",
        );
        match query.bind(id).fetch_optional(&self.readers).await? {
            Some(blob) => self.blob(&blob).await,
            None => Ok(None),
        }
    }

    pub async fn remark(&self, actor: &Actor, id: &str, remarks: &Remarks) -> Result<()> {
        let mut transaction = self.begin().await?;
        let sql = "UPDATE items SET description = coalesce(?, description), tags = coalesce(?, tags) WHERE id = ?";
        sqlx::query(sql)
            .bind(&remarks.description)
            .bind(remarks.sorted_tags())
            .bind(id)
            .execute(&mut *transaction)
            .await?;
        audit::commit(transaction, actor, Action::Update, id, None).await
    }

    /// Deletes an item, and its owner's evaluations of it. Returns the jobs that this cancels, which end as `ending` says.
    pub async fn delete_item(
        &self,
        actor: &Actor,
        id: &str,
        ending: impl Fn(&str) -> Ending,
    ) -> Result<Vec<String>> {
        let mut transaction = self.begin().await?;
        let query = sqlx::query_scalar::<_, String>("SELECT alias FROM aliases WHERE item = ?");
        let aliases = query.bind(id).fetch_all(&mut *transaction).await?;
        if !aliases.is_empty() {
            let detail = format!(
                "The alias {} points to this version. Move it, or delete it, first.",
                listed(aliases)
            );
            return Err(Error::new(Code::Conflict, detail));
        }
        let sql = "SELECT id FROM jobs WHERE (dataset = ?1 OR test_dataset = ?1) AND +owner = ?2";
        if let Some(job) = sqlx::query_scalar::<_, String>(sql)
            .bind(id)
            .bind(actor.owner)
            .fetch_optional(&mut *transaction)
            .await?
        {
            let detail = format!(
                "The job `{job}` still needs this dataset. Wait for it to end, or cancel it."
            );
            return Err(Error::new(Code::Conflict, detail));
        }
        let query = sqlx::query_scalar(
            "SELECT id FROM jobs WHERE finished_at IS NULL AND ? IN (model, dataset, test_dataset)",
        );
        let cancelled = jobs::end_all(query.bind(id), &mut transaction, ending).await?;
        audit::record(&mut transaction, actor, Action::Delete, id, None).await?;
        let sql = "DELETE FROM evaluations WHERE owner = ?1 AND model = ?2; DELETE FROM items WHERE id = ?2";
        sqlx::query(sql).bind(actor.owner).bind(id).execute(&mut *transaction).await?;
        transaction.commit().await?;
        Ok(cancelled)
    }
}
