//! Scoring a trained model on labelled rows.

use std::time::Duration;

use super::rows::Rows;
use super::{Payload, Service, Started, User};
use crate::codec;
use crate::error::{Error, Result, Warning};
use crate::pipeline::Scoring;
use crate::store::evaluations::Evaluation;
use crate::store::jobs::{Order, Work};
use crate::store::names::Named;
use crate::store::{Page, Window, new_id};

impl Service {
    pub async fn evaluate(
        &self,
        user: User,
        reference: &str,
        payload: Payload,
        mut scoring: Scoring,
        wait: Duration,
    ) -> Result<Started<Evaluation>> {
        let model = self.resolve_ready(user, reference).await?;
        let predictor = self.predictor(&model.id).await?;
        let like = Box::new(predictor.labelled_columns(&scoring)?);
        let Rows { table, dataset, decision, mut warnings } =
            self.rows_like(user, (payload, scoring.decision), like).await?;
        scoring.decision = decision;
        let weight = self.store.model(&model.id).await?.and_then(|model| model.description.weight);
        if let Some(name) = weight.filter(|_| scoring.weight.is_none()) {
            let message = format!(
                "The model was trained with the weights in {}, and here all rows count alike. To weigh them, add `weight=` and a column to the query.",
                crate::error::quoted(&name)
            );
            warnings.push(Warning::new("not_weighted", message));
        }
        warnings.extend(model.warning.clone());
        let memory =
            table.memory() as f64 + table.rows as f64 * predictor.footprint().bytes_per_row as f64;
        self.budget.check_job(memory, None)?;
        let keeps_rows = dataset.is_none();
        let check = self.workers.run(move || {
            predictor.check_labelled(&table, &scoring, &mut warnings)?;
            Ok((keeps_rows.then(|| codec::encode(&table)).transpose()?, scoring, warnings))
        });
        let (rows, scoring, warnings) = check.await?;

        let id = new_id("evaluation");
        let order = Order::new(model.id.clone(), Work::Evaluate(scoring.into()), memory);
        let mut order = Order { evaluation: Some(id.clone()), dataset, ..order };
        let job = self
            .to_the_end(|service| async move {
                service
                    .store
                    .insert_evaluation(
                        user.owner,
                        &mut order,
                        rows,
                        &warnings,
                        service.limits.max_queued,
                    )
                    .await?;
                service.announce(&order.id);
                Ok(order.id)
            })
            .await?;
        let job = self.job(user, &job, wait).await?;
        Ok(Started::new(
            job,
            !wait.is_zero(),
            self.store.evaluation(user.owner, &id).await?,
            |evaluation| evaluation.status,
        ))
    }

    pub async fn evaluation(&self, user: User, id: &str, wait: Duration) -> Result<Evaluation> {
        let fetch = async || {
            self.store
                .evaluation(user.owner, id)
                .await?
                .ok_or_else(|| Error::gone("evaluation", id))
        };
        self.job(user, &fetch().await?.job, wait).await?;
        fetch().await
    }

    pub async fn evaluations(
        &self,
        user: User,
        reference: &str,
        window: Window,
    ) -> Result<Page<Evaluation>> {
        let model = self.resolve(user, Named::Model, reference).await?;
        self.store.evaluations(user.owner, &model.id, window).await
    }

    pub async fn delete_evaluation(&self, user: User, id: &str) -> Result<()> {
        let evaluation = self.evaluation(user, id, Duration::ZERO).await?;
        self.end_as_cancelled(evaluation.job).await?;
        self.store.delete_evaluation(id).await
    }
}
