//! Asking for a model, finding it, and deleting it.

use std::sync::Arc;
use std::time::Duration;

use super::references::check_name;
use super::{Service, Started, User};
use crate::algorithms::REGISTRY;
use crate::error::{Error, Result};
use crate::pipeline::{Plan, Train};
use crate::store::jobs::{Order, Work};
use crate::store::models::{Model, ModelFilter};
use crate::store::names::Named;
use crate::store::{Page, Window, new_id};
use crate::table::Table;

impl Service {
    /// Checks the request, queues its job, and waits for that for up to `wait`.
    pub async fn train(
        &self,
        user: User,
        mut request: Train,
        wait: Duration,
    ) -> Result<Started<Model>> {
        let name = request.name.clone();
        let checked = name.as_deref().map_or(Ok(()), |name| check_name(name, Named::Model));
        checked.map_err(|detail| Error::invalid("/name", detail))?;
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
            ..Order::new(new_id("model"), Work::Train(request.into()), memory)
        };
        let order = self
            .to_the_end(|service| async move {
                service
                    .store
                    .insert_model(
                        user.owner,
                        name.as_deref(),
                        &description,
                        &order,
                        service.limits.max_queued,
                    )
                    .await?;
                service.announce(&order.id);
                Ok(order)
            })
            .await?;
        let job = self.job(user, &order.id, wait).await?;
        Ok(Started::new(job, !wait.is_zero(), self.store.model(&order.model).await?, |model| {
            model.status
        }))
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
    pub async fn model(&self, user: User, reference: &str, wait: Duration) -> Result<Model> {
        let fetch =
            async |id| self.store.model(id).await?.ok_or_else(|| Error::gone("model", reference));
        let newest;
        if !wait.is_zero() {
            newest = self.resolve(user, Named::Model, reference).await?.newest;
            self.job(user, &fetch(&newest).await?.job, wait).await?;
        }
        let resolved = self.resolve(user, Named::Model, reference).await?;
        let mut model = fetch(&resolved.id).await?;
        model.description.warnings.extend(resolved.warning.clone());
        Ok(model)
    }

    pub async fn models(
        &self,
        user: User,
        filter: ModelFilter<'_>,
        dataset: Option<&str>,
        window: Window,
    ) -> Result<Page<Model>> {
        if let Some(name) = filter.algorithm {
            REGISTRY.get(name, "").map_err(|error| Error::new(error.code, error.detail))?;
        }
        let datasets = self.resolve_filter(user, Named::Dataset, dataset).await?;
        self.store.models(user.owner, filter, datasets, window).await
    }

    pub async fn delete_model(&self, user: User, reference: &str) -> Result<()> {
        let id = self.resolve_exactly(user, Named::Model, reference).await?;
        self.to_the_end(|service| async move {
            let cancelled =
                service.store.delete_model(&id, |job| service.board.cancellation(job)).await?;
            service.references.forget();
            cancelled.iter().for_each(|job| service.stop_job(job));
            service.predictors.remove(&id).await;
            Ok(())
        })
        .await
    }
}
