//! Users, their tokens, and the trail of what they did.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Retry, Service, User};
use crate::error::{Code, Error, Result, quoted};
use crate::store::audit::{AuditFilter, Entry};
use crate::store::items::Kind;
use crate::store::shares::EVERYONE;
use crate::store::tokens::{ADMIN_TOKEN, NewToken, Scope, Token, TokenTerms, digest};
use crate::store::users::Account;
use crate::store::{Page, Window, is_id, new_id};

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(example = serde_json::json!({"name": "guest"}))]
pub struct NewUser {
    /// Letters of the English alphabet, digits, `-`, `_` and `.`. Case does not tell names apart.
    #[schemars(length(min = 1, max = 64))]
    name: String,
}

/// What is left out stays as it is.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct UserChange {
    disabled: Option<bool>,
    /// In bytes, or `default` for the server's `--max-storage`.
    max_storage: Option<Quota>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(untagged)]
#[schemars(inline)]
enum Quota {
    Bytes(#[schemars(range(min = 0, max = 9_007_199_254_740_991_u64))] i64),
    Usual(UsualQuota),
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(inline)]
enum UsualQuota {
    Default,
}

/// Something new, with the token that came with it.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "New{T}Reply")]
pub struct WithSecret<T> {
    #[serde(flatten)]
    pub made: T,
    /// Send it as `Authorization: Bearer TOKEN`. It is not stored, so it cannot be shown again.
    token: String,
}

#[derive(Serialize, JsonSchema)]
pub struct Identity {
    user: Account,
    /// The one that asked.
    token: Token,
}

impl Service {
    pub async fn add_user(
        &self,
        user: &User,
        request: NewUser,
        retry: Retry,
    ) -> Result<WithSecret<Account>> {
        user.needs_admin()?;
        let name = request.name.clone();
        let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
            && !name.starts_with(['-', '.']);
        if !is_plain || is_id(&name, "user") || name.eq_ignore_ascii_case(EVERYONE) {
            let detail = format!(
                "{} cannot be a user's name. Use English letters, digits, `_`, and inner `-` and `.`; and not `{EVERYONE}`.",
                quoted(&name)
            );
            return Err(Error::invalid("/name", detail));
        }
        let new = new_id("user");
        let secret = retry.secret_for(&new);
        let create = |actor| {
            let (new, token) = (new.clone(), NewToken::full(&secret));
            self.to_the_end(|service| async move {
                service.store.insert_user(&actor, &new, &name, &token).await.map(|()| new)
            })
        };
        let id = self.once(user, (&retry, retry.with_token(&request)), create).await?;
        Ok(WithSecret {
            made: self.store.user(&id).await?,
            token: if id == new { secret } else { retry.secret_for(&id) },
        })
    }

    pub async fn user(&self, user: &User, id_or_name: &str) -> Result<Account> {
        user.needs_admin()?;
        self.store.user(id_or_name).await
    }

    pub async fn users(&self, user: &User, window: Window) -> Result<Page<Account>> {
        user.needs_admin()?;
        self.store.users(&window).await
    }

    pub async fn identity(&self, user: &User) -> Result<Identity> {
        Ok(Identity {
            user: self.store.user(user.name()).await?,
            token: user.grant().token.clone(),
        })
    }

    pub async fn change_user(
        &self,
        user: &User,
        id_or_name: &str,
        change: UserChange,
    ) -> Result<Account> {
        let (account, actor) = (self.user(user, id_or_name).await?, user.actor());
        if account.admin && change.disabled == Some(true) {
            return Err(Error::new(
                Code::Conflict,
                "The admin cannot be disabled, since nobody could then undo it.",
            ));
        }
        let quota = change.max_storage.map(|quota| match quota {
            Quota::Bytes(bytes) => Some(bytes),
            Quota::Usual(UsualQuota::Default) => None,
        });
        self.to_the_end(|service| async move {
            service.store.update_user(&actor, &account.id, change.disabled, quota).await?;
            service.tokens.known.forget();
            service.board.queue_changed.notify_one();
            service.store.user(&account.id).await
        })
        .await
    }

    pub async fn delete_user(&self, user: &User, id_or_name: &str) -> Result<()> {
        let (account, actor) = (self.user(user, id_or_name).await?, user.actor());
        if account.admin {
            return Err(Error::new(Code::Conflict, "The admin cannot be deleted."));
        }
        self.to_the_end(|service| async move {
            let [items, cancelled] = service
                .store
                .delete_user(&actor, &account, |job| service.board.withdrawal(job))
                .await?;
            service.tokens.known.forget();
            service.after_deleting(&items, &cancelled).await;
            Ok(())
        })
        .await
    }

    pub async fn add_token(
        &self,
        user: &User,
        terms: TokenTerms,
        retry: Retry,
    ) -> Result<WithSecret<Token>> {
        let (new, body) = (new_id("token"), retry.with_token(&terms));
        let secret = retry.secret_for(&new);
        let create = |actor| async {
            let token = NewToken {
                id: new.clone(),
                terms: self.check_terms(user, terms).await?,
                digest: digest(&secret),
            };
            self.to_the_end(|service| async move {
                service.store.insert_token(&actor, &token).await.map(|()| token.id)
            })
            .await
        };
        let id = self.once(user, (&retry, body), create).await?;
        Ok(WithSecret {
            made: self.store.token(user.owner(), &id).await?,
            token: if id == new { secret } else { retry.secret_for(&id) },
        })
    }

    async fn check_terms(&self, user: &User, terms: TokenTerms) -> Result<TokenTerms> {
        if let Some(model) = &terms.model {
            if terms.scope == Scope::Full {
                return Err(Error::invalid(
                    "/model",
                    "A token for one `model` has the `scope` `predict` or `read`.",
                ));
            }
            self.resolve(user, Kind::Model, model)
                .await
                .map_err(|error| error.at_pointer("/model"))?;
        }
        let refusal = |detail: String| Error::invalid("/expires_at", detail);
        let parse = |text: &String| {
            text.parse::<Timestamp>().map_err(|_| {
                refusal(format!(
                    "{} is not a time with its zone, such as `2030-01-31T12:00:00Z`.",
                    quoted(text)
                ))
            })
        };
        let end = match (terms.expires_at.as_ref().map(parse).transpose()?, user.expires_at()) {
            (Some(end), _) if end <= Timestamp::now() => {
                return Err(refusal(format!("{end} has passed. Choose a later time.")));
            }
            (Some(end), Some(own)) if end > own => {
                return Err(refusal(format!(
                    "A token cannot outlast the one that makes it, which expires at {own}."
                )));
            }
            (end, own) => end.or(own),
        };
        let usual = (terms.scope == Scope::Predict).then_some(self.limits.predict_rate.get());
        let capped = |own: u32| terms.rate_limit.or(usual).map_or(own, |rate| rate.min(own));
        let rate_limit = user.grant().token.rate_limit.map(capped).or(terms.rate_limit);
        Ok(TokenTerms { expires_at: end.map(|end| end.to_string()), rate_limit, ..terms })
    }

    pub async fn token(&self, user: &User, id: &str) -> Result<Token> {
        self.store.token(user.owner(), id).await
    }

    pub async fn tokens(&self, user: &User, window: Window) -> Result<Page<Token>> {
        self.store.tokens(user.owner(), &window).await
    }

    pub async fn revoke(&self, user: &User, id: &str) -> Result<()> {
        let (token, actor) = (self.token(user, id).await?, user.actor());
        if token.id == ADMIN_TOKEN {
            return Err(Error::new(
                Code::Conflict,
                "The admin's own token can only be replaced. Run `trainyard token admin` on the server.",
            ));
        }
        self.to_the_end(|service| async move {
            service
                .store
                .delete_token(&actor, &token.id)
                .await
                .map(|()| service.tokens.known.forget())
        })
        .await
    }

    pub async fn audit(
        &self,
        user: &User,
        filter: AuditFilter,
        window: Window,
    ) -> Result<Page<Entry>> {
        self.store.audit(user.owner(), &filter, &window).await
    }
}
