use schemars::JsonSchema;
use serde::Serialize;

use super::audit::{self, Action, Actor};
use super::jobs::{self, Ending};
use super::tokens::{self, NewToken};
use super::{Owner, Page, Store, Window};
use crate::error::{Code, Error, Result, quoted};
use crate::limits::in_words;

#[derive(Serialize, JsonSchema, sqlx::FromRow)]
#[schemars(rename = "User")]
pub struct Account {
    #[serde(skip)]
    pub seq: Owner,
    pub id: String,
    pub name: String,
    pub admin: bool,
    /// None of the user's tokens work, and none of the queued jobs start.
    pub disabled: bool,
    /// The bytes that the user's datasets, models and evaluations take.
    pub storage: i64,
    pub max_storage: i64,
    pub created_at: String,
}

macro_rules! select_users {
    ($rest:literal) => {
        concat!("SELECT seq, id, name, seq = 1 AS admin, disabled, storage, coalesce(max_storage, ?1) AS max_storage, created_at FROM users ", $rest)
    };
}

impl Store {
    pub async fn insert_user(
        &self,
        actor: &Actor,
        id: &str,
        name: &str,
        token: &NewToken,
    ) -> Result<()> {
        let mut transaction = self.begin().await?;
        let query = sqlx::query_scalar(
            "INSERT INTO users (id, name) VALUES (?, ?) ON CONFLICT DO NOTHING RETURNING seq",
        );
        let owner = query.bind(id).bind(name).fetch_optional(&mut *transaction).await?.ok_or_else(
            || {
                Error::new(
                    Code::Conflict,
                    format!("There is a user {} already. Choose another name.", quoted(name)),
                )
                .at_pointer("/name")
            },
        )?;
        tokens::insert(&mut transaction, owner, token).await?;
        audit::commit(transaction, actor, Action::Create, id, Some(&token.id)).await
    }

    pub async fn user(&self, id_or_name: &str) -> Result<Account> {
        let query =
            sqlx::query_as(select_users!("WHERE id = ?2 OR name = ?2")).bind(self.quotas.storage);
        query
            .bind(id_or_name)
            .fetch_optional(&self.readers)
            .await?
            .ok_or_else(|| Error::gone("user", id_or_name))
    }

    pub async fn users(&self, window: &Window) -> Result<Page<Account>> {
        let query = sqlx::query_as(select_users!("WHERE seq < ?2 ORDER BY seq DESC LIMIT ?3"))
            .bind(self.quotas.storage);
        let users = query
            .bind(window.before())
            .bind(window.rows_to_read())
            .fetch_all(&self.readers)
            .await?;
        Ok(window.page(users, |user: &Account| user.seq.0))
    }

    /// None leaves a field as it is. A quota of none is the server's.
    pub async fn update_user(
        &self,
        actor: &Actor,
        id: &str,
        disabled: Option<bool>,
        max_storage: Option<Option<i64>>,
    ) -> Result<()> {
        let mut transaction = self.begin().await?;
        let sql = "UPDATE users SET disabled = coalesce(?, disabled), max_storage = iif(?, ?, max_storage) WHERE id = ?";
        sqlx::query(sql)
            .bind(disabled)
            .bind(max_storage.is_some())
            .bind(max_storage.flatten())
            .bind(id)
            .execute(&mut *transaction)
            .await?;
        let changes = [
            disabled.map(|x| format!("disabled={x}")),
            max_storage.map(|x| {
                x.map_or("max_storage=default".to_owned(), |x| format!("max_storage={x}"))
            }),
        ];
        let detail = Vec::from_iter(changes.into_iter().flatten()).join(" ");
        audit::commit(transaction, actor, Action::Update, id, Some(&detail)).await
    }

    /// Deletes a user with all that is theirs. Returns the ids of their items, and of the jobs that this cancels.
    pub async fn delete_user(
        &self,
        actor: &Actor,
        user: &Account,
        ending: impl Fn(&str) -> Ending,
    ) -> Result<[Vec<String>; 2]> {
        let mut transaction = self.begin().await?;
        let items = sqlx::query_scalar("SELECT id FROM items WHERE owner = ?")
            .bind(user.seq)
            .fetch_all(&mut *transaction)
            .await?;
        let sql = "SELECT id FROM jobs j WHERE finished_at IS NULL
                   AND (owner = ?1 OR EXISTS (SELECT 1 FROM items WHERE id IN (j.model, j.dataset, j.test_dataset) AND +owner = ?1))";
        let cancelled =
            jobs::end_all(sqlx::query_scalar(sql).bind(user.seq), &mut transaction, ending).await?;
        audit::record(&mut transaction, actor, Action::Delete, &user.id, None).await?;
        sqlx::query("DELETE FROM users WHERE seq = ?")
            .bind(user.seq)
            .execute(&mut *transaction)
            .await?;
        transaction.commit().await?;
        Ok([items, cancelled])
    }

    /// Refuses an owner whose quota is used up, before any work is done for them.
    pub async fn check_quota_left(&self, owner: Owner) -> Result<()> {
        self.check_quota(&self.readers, owner, 0).await
    }

    /// Refuses so many more `bytes` if they would take `owner` over the quota.
    pub(super) async fn check_quota(
        &self,
        database: impl sqlx::SqliteExecutor<'_>,
        owner: Owner,
        bytes: usize,
    ) -> Result<()> {
        let query =
            sqlx::query_as(select_users!("WHERE seq = ?2")).bind(self.quotas.storage).bind(owner);
        let deleted = || Error::new(Code::Unauthorized, "The user has been deleted.");
        let Account { storage, max_storage, .. } =
            query.fetch_optional(database).await?.ok_or_else(deleted)?;
        if storage + bytes.max(1) as i64 <= max_storage {
            return Ok(());
        }
        let [stored, most] = [storage, max_storage].map(|bytes| in_words(bytes as f64));
        let need = if bytes > 0 {
            format!("This needs {} of storage. ", in_words(bytes as f64))
        } else {
            String::new()
        };
        let detail = format!(
            "{need}You use {stored} of your quota of {most} (--max-storage, or your own `max_storage`). Delete datasets or models, or ask the admin for more."
        );
        Err(Error::new(Code::QuotaExceeded, detail))
    }
}
