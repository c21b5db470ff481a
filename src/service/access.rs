//! Who is asking, and what their token allows.

use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use parking_lot::Mutex;

use super::Service;
use super::memo::Memo;
use crate::error::{Code, Error, Result};
use crate::store::Owner;
use crate::store::audit::{Actor, Digest};
use crate::store::tokens::{Grant, Scope, digest};

/// A token is looked up again after so long, since a command beside the server can revoke it.
pub const TOKEN_TRUSTED_FOR: Duration = Duration::from_secs(1);
const MINUTE: Duration = Duration::from_secs(60);

/// Proof that a request carried a valid token.
#[derive(Clone)]
pub struct User(Arc<Known>);

struct Known {
    grant: Grant,
    digest: Digest,
    expires_at: Option<Timestamp>,
    looked_up: Instant,
}

#[derive(Default)]
pub struct Tokens {
    pub known: Memo<Digest, User>,
    /// For each token with a rate limit: when the requests so far would all have been due.
    due: Mutex<foldhash::HashMap<Digest, Instant>>,
}

pub fn forbidden(detail: impl Into<String>) -> Error {
    Error::new(Code::Forbidden, detail)
}

fn unauthorized(cause: &str) -> Error {
    let way_out = "Send `Authorization: Bearer TOKEN`. The admin's line is in the data directory: `curl -H @trainyard-data/admin-auth`.";
    Error::new(Code::Unauthorized, format!("{cause} {way_out}"))
}

impl User {
    pub(super) fn owner(&self) -> Owner {
        self.0.grant.owner
    }

    pub(super) fn grant(&self) -> &Grant {
        &self.0.grant
    }

    pub fn name(&self) -> &str {
        &self.0.grant.name
    }

    pub(super) fn expires_at(&self) -> Option<Timestamp> {
        self.0.expires_at
    }

    pub fn only_predicts(&self) -> bool {
        self.0.grant.token.scope == Scope::Predict
    }

    /// The reference to the one model that the token reaches, if it is bound to one.
    pub(super) fn only_model(&self) -> Option<&str> {
        self.0.grant.token.model.as_deref()
    }

    /// Whether the token is one that could be in a web page, and must lead to no dataset.
    pub(super) fn is_narrow(&self) -> bool {
        self.only_predicts() || self.only_model().is_some()
    }

    pub(super) fn actor(&self) -> Actor {
        Actor { owner: self.owner(), token: Some(self.0.grant.token.id.clone()), retry: None }
    }

    pub fn needs(&self, scope: Scope) -> Result<()> {
        match self.0.grant.token.scope {
            own if own >= scope => Ok(()),
            own => Err(forbidden(format!(
                "This needs a token with the scope `{}`, and this one has `{}`.",
                scope.word(),
                own.word()
            ))),
        }
    }

    /// For what concerns more than one model.
    pub fn needs_all_models(&self) -> Result<()> {
        self.only_model().map_or(Ok(()), |_| {
            Err(forbidden("This token is for one model only. Use one without a `model`."))
        })
    }

    pub fn needs_admin(&self) -> Result<()> {
        if self.owner() == Owner::ADMIN {
            Ok(())
        } else {
            Err(forbidden("Only the admin may do this."))
        }
    }
}

impl Service {
    pub async fn authenticate(&self, token: Option<&str>) -> Result<User> {
        let user = self
            .recognise(digest(token.ok_or_else(|| unauthorized("The request has no token."))?))
            .await?;
        self.pace(&user)?;
        Ok(user)
    }

    /// For a request that lasts: fails once its token no longer works.
    pub(super) async fn confirm(&self, user: &User) -> Result<()> {
        self.recognise(user.0.digest).await.map(drop)
    }

    async fn recognise(&self, digest: Digest) -> Result<User> {
        let look_up = async || {
            let (looked_up, grant) = (Instant::now(), self.store.grant(&digest).await?);
            let grant = grant.ok_or_else(|| unauthorized("The token is not valid."))?;
            let expires_at = grant
                .token
                .expires_at
                .as_deref()
                .map(str::parse)
                .transpose()
                .map_err(Error::internal)?;
            Ok(User(Arc::new(Known { grant, digest, expires_at, looked_up })))
        };
        let user = self
            .tokens
            .known
            .get_or(digest, |user| user.0.looked_up.elapsed() < TOKEN_TRUSTED_FOR, look_up)
            .await?;
        match user.expires_at() {
            _ if user.grant().disabled => {
                Err(Error::new(Code::Unauthorized, "The token's user is disabled. Ask the admin."))
            }
            Some(end) if end <= Timestamp::now() => Err(Error::new(
                Code::Unauthorized,
                format!("The token expired at {end}. Get a new one."),
            )),
            _ => Ok(user),
        }
    }

    /// A minute's requests may come at once, and then each must wait its turn.
    fn pace(&self, user: &User) -> Result<()> {
        let Some(rate) = user
            .grant()
            .token
            .rate_limit
            .or(user.only_predicts().then_some(self.limits.predict_rate.get()))
        else {
            return Ok(());
        };
        let (now, mut all) = (Instant::now(), self.tokens.due.lock());
        if all.len() == all.capacity() {
            all.retain(|_, due| *due > now);
        }
        let due = all.entry(user.0.digest).or_insert(now);
        let next = now.max(*due) + MINUTE / rate;
        if let Some(early) = (next - now).checked_sub(MINUTE).filter(|early| !early.is_zero()) {
            let detail = format!(
                "This token allows {rate} requests a minute (its `rate_limit`, or --predict-rate). Try again shortly."
            );
            return Err(Error {
                retry_after: Some(early.as_secs() + 1),
                ..Error::new(Code::TooManyRequests, detail)
            });
        }
        *due = next;
        Ok(())
    }
}
