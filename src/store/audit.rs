//! Who changed what. An entry is committed with its change, and so is the key under which a request may be repeated.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Owner, Page, Store, Transaction, Window};
use crate::error::Result;

const KEY_SECONDS: i64 = 24 * 3600;

pub type Digest = [u8; 32];

/// Who makes a change.
#[derive(Clone)]
pub struct Actor {
    pub owner: Owner,
    /// The id of the token. The command line has none.
    pub token: Option<String>,
    /// The digests of an `Idempotency-Key` and of its request.
    pub retry: Option<(Digest, Digest)>,
}

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema, sqlx::Type)]
#[serde(rename_all = "snake_case")]
#[sqlx(rename_all = "snake_case")]
pub enum Action {
    Create,
    Update,
    Delete,
    Share,
    Unshare,
    Alias,
    Unalias,
    Cancel,
}

#[derive(Serialize, JsonSchema, sqlx::FromRow)]
#[schemars(rename = "AuditEntry")]
pub struct Entry {
    #[serde(skip)]
    seq: i64,
    at: String,
    user: String,
    /// The id of the token that was used. Null for the command line.
    token: Option<String>,
    action: Action,
    /// An id, whose start says of what.
    target: String,
    /// Its name at the time. The admin is not shown those of others' datasets and models.
    name: Option<String>,
    /// Such as whom it was shared with, or the alias.
    detail: Option<String>,
}

/// Call this while the `target` still exists.
pub(super) async fn record(
    transaction: &mut Transaction,
    actor: &Actor,
    action: Action,
    target: &str,
    detail: Option<&str>,
) -> Result<()> {
    let sql = "INSERT INTO audit (owner, user, token, action, target, detail, name)
               SELECT seq, name, ?2, ?3, ?4, ?5, coalesce((SELECT name || '@' || version FROM items WHERE id = ?4), (SELECT name FROM users WHERE id = ?4))
               FROM users WHERE seq = ?1;
               INSERT INTO idempotency_keys (owner, key, fingerprint, made) SELECT ?1, ?6, ?7, ?4 WHERE ?6 IS NOT NULL";
    let (key, fingerprint) =
        actor.retry.as_ref().map(|(key, fingerprint)| (&key[..], &fingerprint[..])).unzip();
    let query = sqlx::query(sql)
        .bind(actor.owner)
        .bind(&actor.token)
        .bind(action)
        .bind(target)
        .bind(detail);
    query.bind(key).bind(fingerprint).execute(&mut **transaction).await?;
    Ok(())
}

pub(super) async fn commit(
    mut transaction: Transaction,
    actor: &Actor,
    action: Action,
    target: &str,
    detail: Option<&str>,
) -> Result<()> {
    record(&mut transaction, actor, action, target, detail).await?;
    Ok(transaction.commit().await?)
}

#[derive(Default, Deserialize, JsonSchema)]
#[schemars(inline)]
pub struct AuditFilter {
    /// Only what the user of this name did.
    user: Option<String>,
    action: Option<Action>,
    /// Only what was done to this id.
    target: Option<String>,
}

impl Store {
    /// The admin sees everyone's entries, and others their own.
    pub async fn audit(
        &self,
        viewer: Owner,
        filter: &AuditFilter,
        window: &Window,
    ) -> Result<Page<Entry>> {
        let sql = "SELECT seq, at, user, token, action, target, iif(owner = ?1, name, NULL) AS name,
                   iif(owner = ?1 OR action NOT LIKE '%alias', detail, NULL) AS detail FROM audit
                   WHERE (?2 OR owner = ?1) AND (?3 IS NULL OR user = ?3 COLLATE NOCASE) AND (?4 IS NULL OR action = ?4) AND (?5 IS NULL OR target = ?5)
                   AND seq < ?6 ORDER BY seq DESC LIMIT ?7";
        let query = sqlx::query_as(sql)
            .bind(viewer)
            .bind(viewer == Owner::ADMIN)
            .bind(&filter.user)
            .bind(filter.action)
            .bind(&filter.target);
        let entries = query
            .bind(window.before())
            .bind(window.rows_to_read())
            .fetch_all(&self.readers)
            .await?;
        Ok(window.page(entries, |entry: &Entry| entry.seq))
    }

    /// The id of what was made under `key`, and the fingerprint of the request that did it.
    pub async fn made_under(
        &self,
        owner: Owner,
        key: &Digest,
    ) -> Result<Option<(String, Vec<u8>)>> {
        let query = sqlx::query_as(
            "SELECT made, fingerprint FROM idempotency_keys WHERE owner = ? AND key = ?",
        );
        Ok(query.bind(owner).bind(&key[..]).fetch_optional(&self.readers).await?)
    }

    pub async fn forget_old_keys(&self) -> Result<()> {
        let query = sqlx::query("DELETE FROM idempotency_keys WHERE created_at < unixepoch() - ?");
        query.bind(KEY_SECONDS).execute(&self.writer).await?;
        Ok(())
    }
}
