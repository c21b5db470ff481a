//! Only a token's digest is stored.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};

use super::audit::{self, Action, Actor, Digest};
use super::{Owner, Page, Store, Transaction, Window, new_id};
use crate::error::{Code, Error, Result};

/// The id of the token in `admin-auth`, or in the environment.
pub const ADMIN_TOKEN: &str = "token_admin";
/// It lets scanners for leaked secrets, and our own log, tell a token.
pub const SECRET_PREFIX: &str = "ty_";
const MOST_TOKENS: u32 = 1000;

/// Each allows all that the earlier ones do.
#[derive(
    Debug, Clone, Copy, PartialEq, PartialOrd, Serialize, Deserialize, JsonSchema, sqlx::Type,
)]
#[serde(rename_all = "snake_case")]
#[sqlx(rename_all = "snake_case")]
pub enum Scope {
    Predict,
    Read,
    Full,
}

impl Scope {
    pub fn word(self) -> &'static str {
        ["predict", "read", "full"][self as usize]
    }
}

/// What a token allows.
#[derive(Clone, Serialize, Deserialize, JsonSchema, sqlx::FromRow)]
#[serde(deny_unknown_fields)]
#[schemars(example = serde_json::json!({"scope": "read"}))]
pub struct TokenTerms {
    /// `predict` only answers for rows that are sent. `read` also reads, and `full` also changes.
    pub scope: Scope,
    /// The only model that the token reaches. A name covers all its versions, and an alias whichever it points to.
    #[schemars(length(max = 300))]
    pub model: Option<String>,
    /// Such as `2030-01-31T12:00:00Z`. Default: when the token that asks for it does.
    pub expires_at: Option<String>,
    /// Requests a minute. Default: the server's `--predict-rate` for `predict`, and else none.
    #[schemars(range(min = 1, max = 1_000_000_000))]
    pub rate_limit: Option<u32>,
    #[schemars(length(max = 2000))]
    pub description: Option<String>,
}

impl TokenTerms {
    pub const FULL: Self = Self {
        scope: Scope::Full,
        model: None,
        expires_at: None,
        rate_limit: None,
        description: None,
    };
}

#[derive(Clone, Serialize, JsonSchema, sqlx::FromRow)]
pub struct Token {
    #[serde(skip)]
    seq: i64,
    pub id: String,
    pub scope: Scope,
    pub model: Option<String>,
    pub expires_at: Option<String>,
    pub rate_limit: Option<u32>,
    description: Option<String>,
    created_at: String,
}

/// A token, and whose it is.
#[derive(sqlx::FromRow)]
pub struct Grant {
    #[sqlx(flatten)]
    pub token: Token,
    pub owner: Owner,
    pub name: String,
    pub disabled: bool,
}

pub struct NewToken {
    pub id: String,
    pub terms: TokenTerms,
    pub digest: Digest,
}

impl NewToken {
    pub fn full(secret: &str) -> Self {
        Self { id: new_id("token"), terms: TokenTerms::FULL, digest: digest(secret) }
    }
}

pub fn digest(bytes: impl AsRef<[u8]>) -> Digest {
    Sha256::digest(bytes).into()
}

pub fn secret_from(entropy: Digest) -> String {
    format!("{SECRET_PREFIX}{}", hex::encode(entropy))
}

pub(super) async fn insert(
    transaction: &mut Transaction,
    owner: Owner,
    token: &NewToken,
) -> Result<()> {
    let TokenTerms { scope, model, expires_at, rate_limit, description } = &token.terms;
    let sql = "INSERT INTO tokens (id, owner, digest, scope, model, expires_at, rate_limit, description) VALUES (?, ?, ?, ?, ?, ?, ?, ?)";
    let query = sqlx::query(sql)
        .bind(&token.id)
        .bind(owner)
        .bind(&token.digest[..])
        .bind(scope)
        .bind(model);
    query.bind(expires_at).bind(rate_limit).bind(description).execute(&mut **transaction).await?;
    Ok(())
}

impl Store {
    pub async fn insert_token(&self, actor: &Actor, token: &NewToken) -> Result<()> {
        let mut transaction = self.begin().await?;
        let sql = "DELETE FROM tokens WHERE owner = ?1 AND unixepoch(expires_at) < unixepoch('now', '-30 days');
                   SELECT count(*) FROM tokens WHERE owner = ?1 AND coalesce(unixepoch(expires_at) > unixepoch(), TRUE)";
        if sqlx::query_scalar::<_, u32>(sql).bind(actor.owner).fetch_one(&mut *transaction).await?
            >= MOST_TOKENS
        {
            return Err(Error::new(
                Code::LimitExceeded,
                format!("You have {MOST_TOKENS} tokens, which is the most. Revoke some."),
            ));
        }
        insert(&mut transaction, actor.owner, token).await?;
        audit::commit(transaction, actor, Action::Create, &token.id, Some(token.terms.scope.word()))
            .await
    }

    pub async fn grant(&self, digest: &Digest) -> Result<Option<Grant>> {
        let query = sqlx::query_as(
            "SELECT t.*, name, disabled FROM tokens t JOIN users u ON u.seq = owner WHERE digest = ?",
        );
        Ok(query.bind(&digest[..]).fetch_optional(&self.readers).await?)
    }

    pub async fn token(&self, owner: Owner, id: &str) -> Result<Token> {
        let query =
            sqlx::query_as("SELECT * FROM tokens WHERE owner = ? AND id = ?").bind(owner).bind(id);
        // What was sent may be a secret, which no message repeats.
        let gone = || {
            Error::new(
                Code::NotFound,
                "You have no token with this id. `GET /v1/tokens` lists them.",
            )
        };
        query.fetch_optional(&self.readers).await?.ok_or_else(gone)
    }

    pub async fn tokens(&self, owner: Owner, window: &Window) -> Result<Page<Token>> {
        let query = sqlx::query_as(
            "SELECT * FROM tokens WHERE owner = ? AND seq < ? ORDER BY seq DESC LIMIT ?",
        )
        .bind(owner);
        let tokens = query
            .bind(window.before())
            .bind(window.rows_to_read())
            .fetch_all(&self.readers)
            .await?;
        Ok(window.page(tokens, |token: &Token| token.seq))
    }

    pub async fn delete_token(&self, actor: &Actor, id: &str) -> Result<()> {
        let mut transaction = self.begin().await?;
        sqlx::query("DELETE FROM tokens WHERE id = ?").bind(id).execute(&mut *transaction).await?;
        audit::commit(transaction, actor, Action::Delete, id, None).await
    }

    /// Makes `secret` the admin's own token. It writes nothing if that is so already.
    pub async fn set_admin_token(&self, secret: &str) -> Result<()> {
        let sql =
            "INSERT OR REPLACE INTO tokens (id, owner, digest, scope) SELECT ?1, ?2, ?3, 'full'
                   WHERE NOT EXISTS (SELECT 1 FROM tokens WHERE id = ?1 AND digest = ?3)";
        sqlx::query(sql)
            .bind(ADMIN_TOKEN)
            .bind(Owner::ADMIN)
            .bind(&digest(secret)[..])
            .execute(&self.writer)
            .await?;
        Ok(())
    }

    /// Puts `secret` in the place of a user's tokens of the scope `full`, or of `all`. Returns how many that revokes.
    pub async fn replace_tokens(&self, owner: Owner, secret: &str, all: bool) -> Result<u64> {
        let (mut transaction, mut token) = (self.begin().await?, NewToken::full(secret));
        if owner == Owner::ADMIN {
            token.id = ADMIN_TOKEN.to_owned();
        }
        let query = sqlx::query("DELETE FROM tokens WHERE owner = ? AND (? OR scope = 'full')")
            .bind(owner)
            .bind(all);
        let revoked = query.execute(&mut *transaction).await?.rows_affected();
        insert(&mut transaction, owner, &token).await?;
        let actor = Actor { owner, token: None, retry: None };
        audit::commit(
            transaction,
            &actor,
            Action::Create,
            &token.id,
            Some(&format!("replaces {revoked}")),
        )
        .await?;
        Ok(revoked)
    }
}
