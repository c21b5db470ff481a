//! Who else may read a dataset or a model.

use schemars::JsonSchema;
use serde::Serialize;

use super::audit::{self, Action, Actor};
use super::items::visible_to;
use super::jobs::{self, Ending};
use super::{Owner, Store};
use crate::error::{Code, Error, Result, quoted};

/// In the place of a user's name.
pub const EVERYONE: &str = "everyone";

#[derive(Serialize, JsonSchema, sqlx::FromRow)]
pub struct Share {
    /// A user's name, or `everyone`.
    pub user: String,
    created_at: String,
}

impl Store {
    pub async fn shares(&self, item: &str) -> Result<Vec<Share>> {
        let sql = "SELECT coalesce(name, ?) AS user, s.created_at FROM shares s LEFT JOIN users ON seq = grantee WHERE item = ? ORDER BY s.created_at DESC";
        Ok(sqlx::query_as(sql).bind(EVERYONE).bind(item).fetch_all(&self.readers).await?)
    }

    /// Sharing twice is the same as once.
    pub async fn share(
        &self,
        actor: &Actor,
        item: &str,
        (grantee, name): (Owner, &str),
    ) -> Result<Share> {
        let mut transaction = self.begin().await?;
        let sql = "INSERT INTO shares (item, grantee) VALUES (?1, ?2) ON CONFLICT DO UPDATE SET item = item RETURNING ?3 AS user, created_at";
        let query = sqlx::query_as(sql).bind(item).bind(grantee).bind(name);
        let share = query.fetch_one(&mut *transaction).await.map_err(jobs::deleted_meanwhile)?;
        audit::commit(transaction, actor, Action::Share, item, Some(name)).await.map(|()| share)
    }

    /// Returns the jobs that needed the share, which end as `ending` says.
    pub async fn unshare(
        &self,
        actor: &Actor,
        item: &str,
        (grantee, name): (Owner, &str),
        ending: impl Fn(&str) -> Ending,
    ) -> Result<Vec<String>> {
        let mut transaction = self.begin().await?;
        let query = sqlx::query("DELETE FROM shares WHERE item = ? AND grantee = ?")
            .bind(item)
            .bind(grantee);
        if query.execute(&mut *transaction).await?.rows_affected() == 0 {
            return Err(Error::new(
                Code::NotFound,
                format!(
                    "This has no share for {}. Its `shares` list those that it has.",
                    quoted(name)
                ),
            ));
        }
        let sql = concat!(
            "SELECT j.id FROM jobs j JOIN items i ON i.id = ? AND i.id IN (model, dataset, test_dataset) WHERE finished_at IS NULL AND NOT ",
            visible_to!("j.owner")
        );
        let cancelled =
            jobs::end_all(sqlx::query_scalar(sql).bind(item), &mut transaction, ending).await?;
        audit::commit(transaction, actor, Action::Unshare, item, Some(name))
            .await
            .map(|()| cancelled)
    }

    /// Whether `viewer` may see the dataset that `model` learned from, or owned it before it was deleted.
    pub async fn sees_training_rows(&self, viewer: Owner, model: &str) -> Result<bool> {
        let sql = concat!(
            "SELECT 1 FROM items own JOIN models m ON m.item = own.seq LEFT JOIN items i ON i.id = dataset WHERE own.id = ?2 AND (dataset_owner = ?1 OR ",
            visible_to!("?1"),
            ")"
        );
        Ok(sqlx::query(sql).bind(viewer).bind(model).fetch_optional(&self.readers).await?.is_some())
    }
}
