//! Requests that create, made safe to repeat by an `Idempotency-Key`.

use bytes::Bytes;
use sha2::{Digest as _, Sha256};

use super::{Service, User};
use crate::error::{Code, Error, Result};
use crate::store::audit::{Actor, Digest};
use crate::store::tokens::{digest, secret_from};

/// What tells one request from another, beside its body.
pub struct Retry {
    pub key: Option<String>,
    /// The path and the query, without `wait`.
    pub address: String,
    pub authorization: Vec<u8>,
}

impl Retry {
    /// The secret of a new token, or of a new user's. Under a key it follows from the request's own token,
    /// so that a repeat can be given it again although it is stored nowhere.
    pub(super) fn secret_for(&self, id: &str) -> String {
        let derived =
            |key: &String| digest([id.as_bytes(), &digest(key), &self.authorization].concat());
        secret_from(self.key.as_ref().map_or_else(rand::random, derived))
    }

    /// A body for such a request, under which only the same token can repeat it.
    pub(super) fn with_token(&self, body: &impl serde::Serialize) -> Bytes {
        [serde_json::json!(body).to_string().as_bytes(), &self.authorization].concat().into()
    }
}

impl Service {
    /// The id of what `create` makes, or of what it made for an earlier request with this key.
    pub(super) async fn once<F: Future<Output = Result<String>>>(
        &self,
        user: &User,
        (retry, body): (&Retry, Bytes),
        create: impl FnOnce(Actor) -> F,
    ) -> Result<String> {
        let Some(key) = retry.key.as_ref().map(digest) else {
            drop(body);
            return create(user.actor()).await;
        };
        let start = Sha256::new_with_prefix(digest(&retry.address));
        let fingerprint: Digest = self
            .workers
            .run_sized(body.len(), move || Ok(start.chain_update(body).finalize().into()))
            .await?;
        let earlier = || async {
            match self.store.made_under(user.owner(), &key).await? {
                Some((_, theirs)) if theirs != fingerprint => Err(Error::new(
                    Code::InvalidRequest,
                    "This `Idempotency-Key` was used for a different request. Use a new key for each.",
                )),
                made => Ok(made.map(|made| made.0)),
            }
        };
        if let Some(made) = earlier().await? {
            return Ok(made);
        }
        match create(Actor { retry: Some((key, fingerprint)), ..user.actor() }).await {
            // A twin that ran at the same time may have committed first, and taken the key.
            Err(error) => earlier().await?.ok_or(error),
            made => made,
        }
    }
}
