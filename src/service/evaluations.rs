//! Scoring a trained model on labelled rows.

use std::time::Duration;

use super::rows::Rows;
use super::{Payload, Retry, Service, Started, User};
use crate::codec;
use crate::error::{Error, Result, Warning};
use crate::pipeline::Scoring;
use crate::store::audit::Actor;
use crate::store::evaluations::Evaluation;
use crate::store::items::Kind;
use crate::store::jobs::{Order, Work};
use crate::store::{Page, Window, new_id};

impl Service {
    pub async fn evaluate(
        &self,
        user: &User,
        reference: &str,
        (payload, scoring): (Payload, Scoring),
        retry: Retry,
        wait: Duration,
    ) -> Result<Started<Evaluation>> {
        let body = payload.bytes.clone();
        let id = self
            .once(user, (&retry, body), |actor| {
                self.order_evaluation(user, actor, reference, payload, scoring)
            })
            .await?;
        let evaluation = self.evaluation(user, &id, Duration::ZERO).await?;
        if wait.is_zero() {
            return Ok(Started::Pending(evaluation));
        }
        let job = self.await_job(user.owner(), &evaluation.job, wait).await?;
        Ok(Started::new(job, self.store.evaluation(user.owner(), &id).await?, |evaluation| {
            evaluation.status
        }))
    }

    async fn order_evaluation(
        &self,
        user: &User,
        actor: Actor,
        reference: &str,
        payload: Payload,
        mut scoring: Scoring,
    ) -> Result<String> {
        let model = self.resolve_ready(user, reference).await?;
        let predictor = self.predictor(&model.id).await?;
        if predictor.distances_tell_rows() {
            self.check_training_rows(user, &model.id).await?;
        }
        let like = Box::new(predictor.labelled_columns(&scoring)?);
        let Rows { table, dataset, decision, mut warnings } =
            self.rows_like(user, (payload, scoring.decision), like).await?;
        scoring.decision = decision;
        let weight = self.store.model(&model.id).await?.and_then(|model| model.record.weight);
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
        let order =
            Order::new(actor.owner, model.id.clone(), Work::Evaluate(scoring.into()), memory);
        let mut order = Order { evaluation: Some(id.clone()), dataset, ..order };
        self.to_the_end(|service| async move {
            service.store.insert_evaluation(&actor, &mut order, rows, &warnings).await?;
            service.announce(&order.id);
            Ok(id)
        })
        .await
    }

    pub async fn evaluation(&self, user: &User, id: &str, wait: Duration) -> Result<Evaluation> {
        let fetch = async || {
            self.store
                .evaluation(user.owner(), id)
                .await?
                .ok_or_else(|| Error::gone("evaluation", id))
        };
        let evaluation = fetch().await?;
        if !self.reaches(user, &evaluation.model).await {
            return Err(Error::gone("evaluation", id));
        }
        if wait.is_zero() {
            return Ok(evaluation);
        }
        self.job(user, &evaluation.job, wait).await?;
        fetch().await
    }

    /// The user's own, whoever's the model is.
    pub async fn evaluations(
        &self,
        user: &User,
        reference: &str,
        window: Window,
    ) -> Result<Page<Evaluation>> {
        let model = self.resolve(user, Kind::Model, reference).await?;
        self.store.evaluations(user.owner(), &model.id, &window).await
    }

    pub async fn delete_evaluation(&self, user: &User, id: &str) -> Result<()> {
        let (evaluation, actor) = (self.evaluation(user, id, Duration::ZERO).await?, user.actor());
        self.to_the_end(|service| async move {
            service
                .store
                .delete_evaluation(
                    &actor,
                    &evaluation,
                    &service.board.cancellation(&evaluation.job),
                )
                .await?;
            service.after_deleting(&[], &[evaluation.job]).await;
            Ok(())
        })
        .await
    }
}
