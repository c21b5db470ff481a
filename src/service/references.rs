//! What an id, a `name`, `name@version`, `name@alias` or `owner:name` means for a user.
//!
//! Every use of a dataset or a model starts here, so this is where ownership is enforced.

use std::sync::Arc;

use super::access::forbidden;
use super::memo::Memo;
use super::{Service, User};
use crate::error::{Code, Error, Result, Warning, quoted, suggestion};
use crate::store::items::{Kind, Reference, Version};
use crate::store::jobs::Status;
use crate::store::{Owner, is_id};

#[derive(Clone)]
pub struct Resolved {
    pub id: String,
    pub owner: Owner,
    pub version: u32,
    pub status: Status,
    /// The id of the newest version, whatever its status.
    pub newest: String,
    /// Says so when a newer version was passed over.
    pub warning: Option<Warning>,
}

/// Models that were ready when last asked for: by whom, with a token for which model, and as what.
pub type References = Memo<(Owner, Option<String>, String), Arc<Resolved>>;

/// A name must fit in a URL's path, and must not be mistaken for an id or a version.
pub fn check_name(name: &str, noun: &str) -> Result<(), String> {
    let is_plain = name.chars().all(|c| c.is_alphanumeric() || "-_. ".contains(c));
    if is_plain
        && !is_id(name, noun)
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

fn check_owner(user: &User, kind: Kind, owner: Owner) -> Result<()> {
    match owner == user.owner() {
        true => Ok(()),
        false => Err(forbidden(format!(
            "This {} is shared with you to read. Only its owner may change it, or see its shares.",
            kind.noun()
        ))),
    }
}

impl Service {
    /// What `text` could mean, newest first, until there are `enough`. There is at least one.
    async fn candidates(
        &self,
        user: &User,
        kind: Kind,
        text: &str,
        enough: impl Fn(&[Version]) -> bool,
    ) -> Result<Vec<Version>> {
        if kind == Kind::Dataset && user.is_narrow() {
            return Err(forbidden(
                "This token reaches no dataset. To predict, send the rows themselves.",
            ));
        }
        let reference = Reference::parse(text);
        let all = |reference| self.store.versions(user.owner(), kind, reference, |_| false);
        let versions = match user.only_model() {
            None => self.store.versions(user.owner(), kind, reference, enough).await?,
            Some(only) => {
                let reached = foldhash::HashSet::from_iter(
                    all(Reference::parse(only)).await?.into_iter().map(|version| version.id),
                );
                Vec::from_iter(
                    all(reference)
                        .await?
                        .into_iter()
                        .filter(|version| reached.contains(&version.id)),
                )
            }
        };
        if !versions.is_empty() {
            return Ok(versions);
        }
        let hint = if user.is_narrow() {
            "Or else this token does not reach it.".to_owned()
        } else {
            match self
                .store
                .versions(user.owner(), kind, Reference { pin: None, ..reference }, |_| true)
                .await?
                .first()
            {
                Some(newest) => format!("The newest version is {}.", newest.version),
                None if reference.owner.is_some() => {
                    "Or else it is not shared with you.".to_owned()
                }
                None => {
                    let names = self.store.names(user.owner(), kind).await?;
                    let namesake =
                        names.iter().find(|name| Reference::parse(name).name == reference.name);
                    namesake.map_or_else(
                        || suggestion(reference.name, &names),
                        |name| suggestion(name, [name]),
                    )
                }
            }
        };
        Err(Error::new(
            Code::NotFound,
            format!("There is no {} {}. {hint}", kind.noun(), quoted(text)),
        ))
    }

    /// A bare name means the newest version that succeeded, or else the newest.
    pub(super) async fn resolve(
        &self,
        user: &User,
        kind: Kind,
        reference: &str,
    ) -> Result<Resolved> {
        let has_succeeded = |version: &Version| version.status == Status::Succeeded;
        let versions = self
            .candidates(user, kind, reference, |found| found.last().is_some_and(has_succeeded))
            .await?;
        let newest = &versions[0];
        let chosen = versions.iter().find(|version| has_succeeded(version)).unwrap_or(newest);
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
        let Version { id, owner, version, status } = chosen.clone();
        Ok(Resolved { id, owner, version, status, newest: newest.id.clone(), warning })
    }

    /// For what only an owner may do.
    pub(super) async fn resolve_own(
        &self,
        user: &User,
        kind: Kind,
        reference: &str,
    ) -> Result<Resolved> {
        let found = self.resolve(user, kind, reference).await?;
        check_owner(user, kind, found.owner).map(|()| found)
    }

    /// The id of the only thing that `reference` can mean, which must be the user's own, as deleting demands.
    pub(super) async fn resolve_exactly(
        &self,
        user: &User,
        kind: Kind,
        reference: &str,
    ) -> Result<String> {
        let versions = self.candidates(user, kind, reference, |_| false).await?;
        check_owner(user, kind, versions[0].owner)?;
        if let [only] = &versions[..] {
            return Ok(only.id.clone());
        }
        let (count, newest) = (versions.len(), versions[0].version);
        Err(Error::new(
            Code::Conflict,
            format!(
                "{} has {count} versions. Name one, as in `{reference}@{newest}`.",
                quoted(reference)
            ),
        ))
    }

    /// The ids that a list is filtered by. A bare name covers all its versions, and an id may be of something since deleted.
    pub(super) async fn resolve_filter(
        &self,
        user: &User,
        kind: Kind,
        reference: Option<&str>,
    ) -> Result<Option<Vec<String>>> {
        match reference {
            Some(name) if !is_id(name, kind.noun()) => Ok(Some(
                self.candidates(user, kind, name, |_| false)
                    .await?
                    .into_iter()
                    .map(|version| version.id)
                    .collect(),
            )),
            id => Ok(id.map(|id| vec![id.to_owned()])),
        }
    }

    pub(super) async fn resolve_ready(
        &self,
        user: &User,
        reference: &str,
    ) -> Result<Arc<Resolved>> {
        let key = (user.owner(), user.only_model().map(str::to_owned), reference.to_owned());
        let look_up = || async {
            self.resolve(user, Kind::Model, reference).await?.ready(reference).map(Arc::new)
        };
        self.references.get_or(key, |_| true, look_up).await
    }

    /// For a job or an evaluation that is the user's own: whether the token reaches its `model` too.
    pub(super) async fn reaches(&self, user: &User, model: &str) -> bool {
        user.only_model().is_none() || self.resolve(user, Kind::Model, model).await.is_ok()
    }

    pub(super) async fn sees_training_rows(&self, user: &User, model: &str) -> Result<bool> {
        Ok(!user.is_narrow() && self.store.sees_training_rows(user.owner(), model).await?)
    }

    /// For whatever would show the rows that `model` learned from.
    pub(super) async fn check_training_rows(&self, user: &User, model: &str) -> Result<()> {
        match self.sees_training_rows(user, model).await? {
            true => Ok(()),
            false => Err(forbidden(
                "This could show the rows that the model learned from, so it needs access to their dataset too. Unless that has been deleted, its owner can share it.",
            )),
        }
    }
}

impl Resolved {
    pub fn ready(self, reference: &str) -> Result<Self> {
        let way_out = match self.status {
            Status::Succeeded => return Ok(self),
            Status::Failed | Status::Cancelled => "Train it again.".to_owned(),
            Status::Queued | Status::Running => {
                format!("Wait for it with `GET /v1/models/{}?wait=60`.", self.id)
            }
        };
        let detail = format!(
            "The model {} is not ready: its status is `{}`. {way_out}",
            quoted(reference),
            self.status
        );
        Err(Error::new(Code::NotReady, detail))
    }
}
