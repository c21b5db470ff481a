//! Names and their versions, for datasets and models alike.

use super::jobs::Status;
use super::{Owner, Store, Transaction};
use crate::error::Result;

#[derive(Debug, Clone, Copy, PartialEq, sqlx::Type)]
#[sqlx(rename_all = "snake_case")]
pub enum Named {
    Dataset,
    Model,
}

/// One dataset or model that a reference could mean.
#[derive(Debug, Clone, sqlx::FromRow)]
pub struct Version {
    pub id: String,
    pub version: u32,
    pub status: Status,
}

pub(super) async fn next_version(
    transaction: &mut Transaction,
    owner: Owner,
    kind: Named,
    name: Option<&str>,
) -> Result<u32> {
    let Some(name) = name else { return Ok(1) };
    let sql = "INSERT INTO names (owner, kind, name, last_version) VALUES (?, ?, ?, 1)
               ON CONFLICT DO UPDATE SET last_version = last_version + 1 RETURNING last_version";
    Ok(sqlx::query_scalar(sql)
        .bind(owner)
        .bind(kind)
        .bind(name)
        .fetch_one(&mut **transaction)
        .await?)
}

impl Store {
    /// All that have this id or this name, newest first.
    pub async fn versions(
        &self,
        owner: Owner,
        kind: Named,
        id_or_name: &str,
    ) -> Result<Vec<Version>> {
        let sql = match kind {
            Named::Dataset => {
                "SELECT id, version, 'succeeded' AS status FROM datasets
                 WHERE (owner = ?1 AND id = ?2) OR (owner = ?1 AND name = ?2) ORDER BY version DESC"
            }
            Named::Model => {
                "SELECT m.id, version, status FROM models m JOIN jobs j ON j.id = m.job
                 WHERE (m.owner = ?1 AND m.id = ?2) OR (m.owner = ?1 AND name = ?2) ORDER BY version DESC"
            }
        };
        Ok(sqlx::query_as(sql).bind(owner).bind(id_or_name).fetch_all(&self.readers).await?)
    }

    pub async fn names(&self, owner: Owner, kind: Named) -> Result<Vec<String>> {
        let sql = match kind {
            Named::Dataset => {
                "SELECT DISTINCT name FROM datasets WHERE owner = ? AND name IS NOT NULL"
            }
            Named::Model => "SELECT DISTINCT name FROM models WHERE owner = ? AND name IS NOT NULL",
        };
        Ok(sqlx::query_scalar(sql).bind(owner).fetch_all(&self.readers).await?)
    }

    /// The stored bytes of a dataset or a trained model.
    pub async fn bytes_of(&self, kind: Named, id: &str) -> Result<Option<Vec<u8>>> {
        let sql = match kind {
            Named::Dataset => "SELECT blob FROM datasets WHERE id = ?",
            Named::Model => "SELECT blob FROM models WHERE id = ? AND blob IS NOT NULL",
        };
        match sqlx::query_scalar::<_, String>(sql).bind(id).fetch_optional(&self.readers).await? {
            Some(blob) => self.blob(&blob).await,
            None => Ok(None),
        }
    }
}
