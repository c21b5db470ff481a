//! Who is asking.

use sha2::{Digest, Sha256};

use super::Service;
use crate::error::{Code, Error, Result};
use crate::store::Owner;

/// Proof that a request carried a valid token.
#[derive(Debug, Clone, Copy)]
pub struct User {
    pub(super) owner: Owner,
}

/// Only a digest is kept, so the time that a comparison takes says nothing of the token.
#[derive(PartialEq)]
pub struct AdminToken([u8; 32]);

impl AdminToken {
    pub fn new(token: &str) -> Self {
        Self(Sha256::digest(token).into())
    }
}

impl Service {
    pub fn authenticate(&self, token: Option<&str>) -> Result<User> {
        let cause = match token {
            Some(token) if AdminToken::new(token) == self.admin => {
                return Ok(User { owner: Owner::ADMIN });
            }
            Some(_) => "The token is not valid.",
            None => "The request has no token.",
        };
        let way_out = "Send `Authorization: Bearer TOKEN`. The admin's line is in the data directory: \
                       `curl -H @trainyard-data/admin-auth`.";
        Err(Error::new(Code::Unauthorized, format!("{cause} {way_out}")))
    }
}
