//! Words that stand for one version of a model's name.

use super::Store;
use super::audit::{self, Action, Actor};
use super::shares::EVERYONE;
use crate::error::{Code, Error, Result, quoted};

impl Store {
    /// Points `alias` to `model`. With `from`, only if it now points to that version, where 0 is none.
    /// Returns those who could read the version that it leaves, and cannot read this one.
    pub async fn set_alias(
        &self,
        actor: &Actor,
        model: &str,
        alias: &str,
        from: Option<u32>,
    ) -> Result<Vec<String>> {
        let mut transaction = self.begin().await?;
        let sql = "SELECT i.name, coalesce((SELECT version FROM aliases a JOIN items ON id = item WHERE (a.owner, a.name, alias) = (i.owner, i.name, ?2)), 0)
                   FROM items i WHERE id = ?1";
        let found =
            sqlx::query_as(sql).bind(model).bind(alias).fetch_optional(&mut *transaction).await?;
        let (name, current): (Option<String>, u32) =
            found.ok_or_else(|| Error::gone("model", model))?;
        let name = name.ok_or_else(|| {
            Error::new(
                Code::Conflict,
                "An alias belongs to a name, and this model has none. Train it with a `name`.",
            )
        })?;
        if from.is_some_and(|from| from != current) {
            let now = if current == 0 {
                "does not exist".to_owned()
            } else {
                format!("points to version {current}")
            };
            return Err(Error::new(
                Code::Conflict,
                format!("The alias {} {now}, which is not what `from` expects.", quoted(alias)),
            ));
        }
        let sql = "SELECT coalesce((SELECT name FROM users WHERE seq = grantee), ?5) FROM aliases JOIN shares s USING (item) WHERE (owner, name, alias) = (?1, ?2, ?3)
                   AND NOT EXISTS (SELECT 1 FROM shares WHERE item = ?4 AND grantee IN (0, s.grantee))";
        let query = sqlx::query_scalar(sql)
            .bind(actor.owner)
            .bind(&name)
            .bind(alias)
            .bind(model)
            .bind(EVERYONE);
        let left_behind = query.fetch_all(&mut *transaction).await?;
        let query = sqlx::query(
            "INSERT OR REPLACE INTO aliases (owner, name, alias, item) VALUES (?, ?, ?, ?)",
        );
        query
            .bind(actor.owner)
            .bind(name)
            .bind(alias)
            .bind(model)
            .execute(&mut *transaction)
            .await?;
        audit::commit(transaction, actor, Action::Alias, model, Some(alias))
            .await
            .map(|()| left_behind)
    }

    /// `model` is any version of the name.
    pub async fn delete_alias(&self, actor: &Actor, model: &str, alias: &str) -> Result<()> {
        let mut transaction = self.begin().await?;
        let sql = "DELETE FROM aliases WHERE (owner, name) = (SELECT owner, name FROM items WHERE id = ?) AND alias = ? RETURNING item";
        let item: Option<String> = sqlx::query_scalar(sql)
            .bind(model)
            .bind(alias)
            .fetch_optional(&mut *transaction)
            .await?;
        audit::commit(
            transaction,
            actor,
            Action::Unalias,
            &item.ok_or_else(|| Error::gone("alias", alias))?,
            Some(alias),
        )
        .await
    }
}
