//! What an owner does to a dataset or a model alike: describing, sharing and deleting it.

use super::{Service, User};
use crate::error::{Code, Error, Result, quoted};
use crate::store::items::{Kind, Remarks};
use crate::store::shares::{EVERYONE, Share};
use crate::store::{Owner, Page};

/// Lists take tags with commas between.
pub(super) fn check_tags(remarks: &Remarks) -> Result<()> {
    let is_odd =
        |tag: &String| tag.trim().is_empty() || tag.contains(|c: char| c == ',' || c.is_control());
    match remarks.tags.iter().flatten().enumerate().find(|tag| is_odd(tag.1)) {
        Some((at, tag)) => Err(Error::invalid(
            &format!("/tags/{at}"),
            format!("{} cannot be a tag. Use one line of text with no comma.", quoted(tag)),
        )),
        None => Ok(()),
    }
}

impl Service {
    /// Returns the item's id.
    pub async fn remark(
        &self,
        user: &User,
        kind: Kind,
        reference: &str,
        remarks: Remarks,
    ) -> Result<String> {
        check_tags(&remarks)?;
        let (id, actor) = (self.resolve_own(user, kind, reference).await?.id, user.actor());
        self.to_the_end(|service| async move {
            service.store.remark(&actor, &id, &remarks).await.map(|()| id)
        })
        .await
    }

    pub async fn shares(&self, user: &User, kind: Kind, reference: &str) -> Result<Page<Share>> {
        let id = self.resolve_own(user, kind, reference).await?.id;
        Ok(Page { items: self.store.shares(&id).await?, next: None })
    }

    async fn grantee(&self, id_or_name: &str) -> Result<(Owner, String)> {
        if id_or_name.eq_ignore_ascii_case(EVERYONE) {
            return Ok((Owner::EVERYONE, EVERYONE.to_owned()));
        }
        self.store.user(id_or_name).await.map(|account| (account.seq, account.name))
    }

    pub async fn share(
        &self,
        user: &User,
        kind: Kind,
        reference: &str,
        with: &str,
    ) -> Result<Share> {
        let (id, actor) = (self.resolve_own(user, kind, reference).await?.id, user.actor());
        let (grantee, name) =
            self.grantee(with).await.map_err(|error| error.at_pointer("/user"))?;
        if grantee == actor.owner {
            return Err(Error::new(
                Code::InvalidRequest,
                "This is yours already. Name another user, or `everyone`.",
            )
            .at_pointer("/user"));
        }
        self.to_the_end(|service| async move {
            service
                .store
                .share(&actor, &id, (grantee, &name))
                .await
                .inspect(|_| service.references.forget())
        })
        .await
    }

    pub async fn unshare(
        &self,
        user: &User,
        kind: Kind,
        reference: &str,
        with: &str,
    ) -> Result<()> {
        // Taking back only the newest version would leave the name readable, at an older one.
        let (id, actor) = (self.resolve_exactly(user, kind, reference).await?, user.actor());
        let (grantee, name) = self.grantee(with).await?;
        self.to_the_end(|service| async move {
            let cancelled = service
                .store
                .unshare(&actor, &id, (grantee, &name), |job| service.board.withdrawal(job))
                .await?;
            service.references.forget();
            cancelled.iter().for_each(|job| service.stop_job(job));
            Ok(())
        })
        .await
    }

    pub async fn delete(&self, user: &User, kind: Kind, reference: &str) -> Result<()> {
        let (id, actor) = (self.resolve_exactly(user, kind, reference).await?, user.actor());
        self.to_the_end(|service| async move {
            let cancelled =
                service.store.delete_item(&actor, &id, |job| service.board.withdrawal(job)).await?;
            service.after_deleting(&[id], &cancelled).await;
            Ok(())
        })
        .await
    }

    pub(super) async fn after_deleting(&self, items: &[String], cancelled: &[String]) {
        self.references.forget();
        cancelled.iter().for_each(|job| self.stop_job(job));
        for id in items {
            self.tables.remove(id).await;
            self.predictors.remove(id).await;
        }
        self.tidy().await;
    }
}
