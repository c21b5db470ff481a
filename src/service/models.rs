//! Asking for a model, finding it, and deleting it.

use std::sync::Arc;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::items::check_tags;
use super::references::check_name;
use super::{Retry, Service, Started, User};
use crate::algorithms::REGISTRY;
use crate::error::{Code, Error, Result, Warning, listed, quoted};
use crate::pipeline::{Plan, Train};
use crate::store::audit::Actor;
use crate::store::items::{Kind, Remarks};
use crate::store::jobs::{Order, Work};
use crate::store::models::Model;
use crate::store::{Listing, Page, Window, new_id};
use crate::table::Table;

#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Train", deny_unknown_fields)]
#[schemars(example = serde_json::json!({"name": "species", "dataset": "penguins", "algorithm": "mlp", "target": "species"}))]
pub struct TrainRequest {
    /// Reusing a name makes a new version.
    name: Option<String>,
    #[serde(flatten)]
    train: Train,
    #[serde(flatten)]
    remarks: Remarks,
}

impl Service {
    /// Checks the request, queues its job, and waits for that for up to `wait`.
    pub async fn train(
        &self,
        user: &User,
        request: TrainRequest,
        retry: Retry,
        wait: Duration,
    ) -> Result<Started<Model>> {
        let mut fields = serde_json::json!(request);
        fields.sort_all_objects();
        let body = fields.to_string().into();
        let id =
            self.once(user, (&retry, body), |actor| self.order_model(user, actor, request)).await?;
        let model = self.store.model(&id).await?.ok_or_else(|| Error::gone("model", &id))?;
        if wait.is_zero() {
            return Ok(Started::Pending(model));
        }
        let job = self.await_job(user.owner(), &model.job, wait).await?;
        Ok(Started::new(job, self.store.model(&id).await?, |model| model.status))
    }

    async fn order_model(
        &self,
        user: &User,
        actor: Actor,
        request: TrainRequest,
    ) -> Result<String> {
        let TrainRequest { name, train: mut request, remarks } = request;
        let checked = name.as_deref().map_or(Ok(()), |name| check_name(name, "model"));
        checked.map_err(|detail| Error::invalid("/name", detail)).and(check_tags(&remarks))?;
        // Ids, so that a later upload under the same name cannot change what is trained.
        request.dataset = self.dataset_id(user, &request.dataset, "/dataset").await?;
        if let Some(reference) = &mut request.test.dataset {
            *reference = self.dataset_id(user, reference, "/test/dataset").await?;
        }
        let ((table, test_table), service) = (self.training_tables(&request).await?, self.clone());
        let cells = table.rows * table.columns.len()
            + test_table.as_ref().map_or(0, |x| x.rows * x.columns.len());
        let check = self.workers.run_sized(32 * cells, move || {
            let plan = Plan::new(&request, (&table, test_table.as_deref()), &service.limits)?;
            service.budget.check_job(plan.memory(), plan.smaller())?;
            Ok((plan.memory(), plan.description, request))
        });
        let (memory, description, request) = check.await?;

        let (dataset, test_dataset) = (Some(request.dataset.clone()), request.test.dataset.clone());
        let order = Order {
            dataset,
            test_dataset,
            ..Order::new(actor.owner, new_id("model"), Work::Train(request.into()), memory)
        };
        self.to_the_end(|service| async move {
            service
                .store
                .insert_model(&actor, (name.as_deref(), &remarks), &description, &order)
                .await?;
            service.announce(&order.id);
            Ok(order.model)
        })
        .await
    }

    pub(super) async fn training_tables(
        &self,
        request: &Train,
    ) -> Result<(Arc<Table>, Option<Arc<Table>>)> {
        let test_table = match &request.test.dataset {
            Some(id) => Some(self.table(id).await?),
            None => None,
        };
        Ok((self.table(&request.dataset).await?, test_table))
    }

    /// With a `wait`, a bare name first waits for its newest version.
    pub async fn model(&self, user: &User, reference: &str, wait: Duration) -> Result<Model> {
        let fetch =
            async |id| self.store.model(id).await?.ok_or_else(|| Error::gone("model", reference));
        let found;
        if !wait.is_zero() {
            found = self.resolve(user, Kind::Model, reference).await?;
            self.await_job(found.owner, &fetch(&found.newest).await?.job, wait).await?;
            self.confirm(user).await?;
        }
        let resolved = self.resolve(user, Kind::Model, reference).await?;
        let mut model = fetch(&resolved.id).await?;
        model.record.warnings.extend(resolved.warning.clone());
        Ok(model)
    }

    pub async fn models(
        &self,
        user: &User,
        listing: Listing,
        dataset: Option<&str>,
        window: Window,
    ) -> Result<Page<Model>> {
        if let Some(name) = &listing.algorithm {
            REGISTRY.get(name, "").map_err(|error| Error::new(error.code, error.detail))?;
        }
        let datasets = self.resolve_filter(user, Kind::Dataset, dataset).await?;
        self.store.models(user.owner(), &Listing { datasets, ..listing }, &window).await
    }

    /// Points `alias` to the version that `reference` means. `from` is the one that it must point to now.
    pub async fn set_alias(
        &self,
        user: &User,
        reference: &str,
        alias: String,
        from: Option<u32>,
    ) -> Result<Model> {
        let (id, actor) = (
            self.resolve_own(user, Kind::Model, reference).await?.ready(reference)?.id,
            user.actor(),
        );
        if check_name(&alias, "model").is_err() || !alias.starts_with(char::is_alphabetic) {
            let detail = format!(
                "{} cannot be an alias. Start with a letter, and go on as in a name.",
                quoted(&alias)
            );
            return Err(Error::new(Code::InvalidRequest, detail));
        }
        self.to_the_end(|service| async move {
            let left_behind = service.store.set_alias(&actor, &id, &alias, from).await?;
            service.references.forget();
            let mut model = service.store.model(&id).await?.ok_or_else(|| Error::gone("model", &id))?;
            if !left_behind.is_empty() {
                let message = format!("The alias's last version is shared with {}, and this one is not. Share it, or they lose the alias.", listed(left_behind));
                model.record.warnings.push(Warning::new("alias_not_shared", message));
            }
            Ok(model)
        })
        .await
    }

    pub async fn delete_alias(&self, user: &User, reference: &str, alias: String) -> Result<()> {
        let (id, actor) = (self.resolve_own(user, Kind::Model, reference).await?.id, user.actor());
        self.to_the_end(|service| async move {
            service
                .store
                .delete_alias(&actor, &id, &alias)
                .await
                .map(|()| service.references.forget())
        })
        .await
    }
}
