//! What an id, a `name` or a `name@version` means for a user.

use std::sync::Arc;

use parking_lot::RwLock;

use super::{Service, User};
use crate::error::{Code, Error, Result, Warning, quoted, suggestion};
use crate::store::Owner;
use crate::store::jobs::Status;
use crate::store::names::{Named, Version};

const MOST_REMEMBERED: usize = 10_000;

#[derive(Clone)]
pub struct Resolved {
    pub id: String,
    pub version: u32,
    pub status: Status,
    /// The id of the newest version, whatever its status.
    pub newest: String,
    /// Says so when a newer version was passed over.
    pub warning: Option<Warning>,
}

/// Models that were ready when last asked for, so that a prediction needs no query.
#[derive(Default)]
pub struct References(RwLock<Remembered>);

#[derive(Default)]
struct Remembered {
    /// Counts changes, so that an answer read before one is not remembered after it.
    generation: u64,
    ready: foldhash::HashMap<(Owner, String), Arc<Resolved>>,
}

impl References {
    /// Call this after every commit that adds, ends or deletes a model.
    pub fn forget(&self) {
        let mut remembered = self.0.write();
        remembered.generation += 1;
        remembered.ready.clear();
    }
}

fn noun(kind: Named) -> &'static str {
    match kind {
        Named::Dataset => "dataset",
        Named::Model => "model",
    }
}

/// A name must fit in a URL's path, and must not be mistaken for an id or a version.
pub fn check_name(name: &str, kind: Named) -> Result<(), String> {
    let id_digits = name.strip_prefix(noun(kind)).and_then(|rest| rest.strip_prefix('_'));
    let is_like_id =
        id_digits.is_some_and(|digits| digits.len() == 16 && hex::decode(digits).is_ok());
    let is_plain = name.chars().all(|c| c.is_alphanumeric() || "-_. ".contains(c));
    if is_plain
        && !is_like_id
        && name.chars().count() <= 100
        && name.trim() == name
        && !name.trim_matches('.').is_empty()
    {
        return Ok(());
    }
    Err(format!(
        "{} cannot be a name. Use 1 to 100 letters, digits, inner spaces, `-`, `_` and `.`, and nothing that looks like an id.",
        quoted(name)
    ))
}

impl Service {
    /// All that `reference` could mean, newest first. There is at least one.
    async fn candidates(&self, user: User, kind: Named, reference: &str) -> Result<Vec<Version>> {
        let (name, version) = reference
            .split_once('@')
            .map_or((reference, None), |(name, version)| (name, Some(version)));
        let mut versions = self.store.versions(user.owner, kind, name).await?;
        let hint = match versions.first() {
            Some(newest) => format!("The newest version is {}.", newest.version),
            None => suggestion(name, self.store.names(user.owner, kind).await?),
        };
        versions.retain(|candidate| {
            version.is_none_or(|version| version == candidate.version.to_string())
        });
        if versions.is_empty() {
            return Err(Error::new(
                Code::NotFound,
                format!("There is no {} {}. {hint}", noun(kind), quoted(reference)),
            ));
        }
        Ok(versions)
    }

    /// A bare name means the newest version that succeeded, or else the newest.
    pub(super) async fn resolve(
        &self,
        user: User,
        kind: Named,
        reference: &str,
    ) -> Result<Resolved> {
        let versions = self.candidates(user, kind, reference).await?;
        let newest = &versions[0];
        let chosen =
            versions.iter().find(|version| version.status == Status::Succeeded).unwrap_or(newest);
        let warning = (chosen.version < newest.version).then(|| {
            let message = format!(
                "This is version {} of {}, because the status of version {} is `{}`.",
                chosen.version,
                quoted(reference),
                newest.version,
                newest.status
            );
            Warning::new("newer_version", message)
        });
        Ok(Resolved {
            id: chosen.id.clone(),
            version: chosen.version,
            status: chosen.status,
            newest: newest.id.clone(),
            warning,
        })
    }

    /// The id of the only thing that `reference` can mean, as deleting demands.
    pub(super) async fn resolve_exactly(
        &self,
        user: User,
        kind: Named,
        reference: &str,
    ) -> Result<String> {
        match &self.candidates(user, kind, reference).await?[..] {
            [only] => Ok(only.id.clone()),
            several => {
                let (count, newest) = (several.len(), several[0].version);
                let detail = format!(
                    "{} has {count} versions. Name one, as in `{reference}@{newest}`.",
                    quoted(reference)
                );
                Err(Error::new(Code::Conflict, detail))
            }
        }
    }

    /// The ids that a list is filtered by. A bare name covers all its versions, and an id may be of something since deleted.
    pub(super) async fn resolve_filter(
        &self,
        user: User,
        kind: Named,
        reference: Option<&str>,
    ) -> Result<Option<Vec<String>>> {
        match reference {
            Some(name) if name.contains('@') || check_name(name, kind).is_ok() => Ok(Some(
                self.candidates(user, kind, name)
                    .await?
                    .into_iter()
                    .map(|version| version.id)
                    .collect(),
            )),
            id => Ok(id.map(|id| vec![id.to_owned()])),
        }
    }

    pub(super) async fn resolve_ready(&self, user: User, reference: &str) -> Result<Arc<Resolved>> {
        let key = (user.owner, reference.to_owned());
        let generation = {
            let remembered = self.references.0.read();
            if let Some(ready) = remembered.ready.get(&key) {
                return Ok(ready.clone());
            }
            remembered.generation
        };
        let model = Arc::new(Box::pin(self.resolve(user, Named::Model, reference)).await?);
        if model.status != Status::Succeeded {
            let way_out = match model.status.is_final() {
                true => "Train it again.".to_owned(),
                false => format!("Wait for it with `GET /v1/models/{}?wait=60`.", model.id),
            };
            let detail = format!(
                "The model {} is not ready: its status is `{}`. {way_out}",
                quoted(reference),
                model.status
            );
            return Err(Error::new(Code::NotReady, detail));
        }
        let mut remembered = self.references.0.write();
        if remembered.generation == generation && remembered.ready.len() < MOST_REMEMBERED {
            remembered.ready.insert(key, model.clone());
        }
        Ok(model)
    }
}
