//! Takes jobs from the queue and runs them.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::Service;
use super::budget::Loan;
use crate::error::{Code, Error, Result};
use crate::learn::Monitor;
use crate::pipeline::{Plan, Scoring, Train, Trained};
use crate::store::jobs::{Order, Status, Work};
use crate::{codec, ingest};

/// A job that was running in so many crashes may be their cause.
const MOST_ATTEMPTS: u32 = 3;
/// How long to wait when the database cannot be written.
const RETRY: Duration = Duration::from_secs(1);

impl Service {
    /// Deals with the jobs that were running when the last process died.
    pub(super) async fn recover_jobs(&self) -> Result<()> {
        for job in self.store.exhausted_jobs(MOST_ATTEMPTS).await? {
            let detail = format!(
                "The server died {MOST_ATTEMPTS} times while this job ran, so it is not tried again."
            );
            let ending = self.board.ending(
                &job,
                Status::Failed,
                Some(Error::new(Code::Interrupted, detail)),
            );
            self.store.end_job(&job, &ending).await?;
        }
        self.store.requeue(false).await
    }

    pub(super) async fn dispatch_jobs(self) {
        while let Some(next) = self.stopping.run_until_cancelled(self.next_runnable()).await {
            if let Err(error) = async { self.launch(next?).await }.await {
                tracing::error!(%error, "cannot start a job");
                self.stopping.run_until_cancelled(tokio::time::sleep(RETRY)).await;
            }
        }
    }

    /// Waits for a job that can start, of the user whose turn it is.
    /// A user with n running needs more than n slots free, so that nobody fills them all.
    async fn next_runnable(&self) -> Result<(Order, Loan)> {
        loop {
            let free =
                usize::from(self.limits.max_running.get()).saturating_sub(self.board.running());
            let orders = if free > 0 {
                self.store.next_orders(self.budget.room()).await?
            } else {
                Vec::new()
            };
            let first = orders
                .into_iter()
                .map(|order| (self.board.standing(order.owner), order))
                .min_by_key(|x| x.0);
            if let Some((_, order)) = first.filter(|(standing, _)| standing.running < free) {
                match self.budget.lend(order.memory as f64) {
                    Some(loan) => return Ok((order, loan)),
                    None => continue,
                }
            }
            tokio::select! {
                () = self.budget.repaid.notified() => {}
                () = self.board.queue_changed.notified() => {}
            }
        }
    }

    async fn launch(&self, (order, loan): (Order, Loan)) -> Result<()> {
        // On the board first, so that a cancellation or a shutdown from here on finds the monitor.
        let monitor = self.board.enter(&order.id, order.owner);
        let claim = if self.stopping.is_cancelled() {
            Ok(false)
        } else {
            self.store.claim(&order.id).await
        };
        if !matches!(claim, Ok(true)) {
            self.board.leave(&order.id);
            return claim.map(drop);
        }
        let service = self.clone();
        self.tasks.spawn(async move {
            service.references.forget();
            service.run(&order, monitor).await;
            service.board.leave(&order.id);
            service.announce(&order.id);
            drop(loan);
        });
        Ok(())
    }

    #[tracing::instrument(name = "job", skip_all, fields(id = order.id))]
    async fn run(&self, order: &Order, monitor: Arc<Monitor>) {
        let (start, outcome) = (Instant::now(), self.run_in_time(order, monitor).await);
        let word = outcome.as_ref().map_or_else(
            |error| if error.code == Code::Cancelled { "stopped" } else { "failed" },
            |()| "succeeded",
        );
        self.meters.count_job(word, start.elapsed());
        // Whoever stopped a job has stored its fate, or will.
        let Some(error) = outcome.err().filter(|error| error.code != Code::Cancelled) else {
            return tracing::info!("{word}");
        };
        // A user's error can quote their rows, which do not belong in the log.
        let cause =
            matches!(error.code, Code::Internal | Code::StorageFull).then_some(&error.detail);
        tracing::warn!(code = ?error.code, cause, "failed");
        let ending = self.board.ending(&order.id, Status::Failed, Some(error.for_users()));
        while let Err(error) = self.store.end_job(&order.id, &ending).await {
            tracing::error!(%error, "cannot store the failure");
            if self.stopping.run_until_cancelled(tokio::time::sleep(RETRY)).await.is_none() {
                return;
            }
        }
    }

    async fn run_in_time(&self, order: &Order, monitor: Arc<Monitor>) -> Result<()> {
        let seconds = self.limits.max_job_seconds;
        let mut work = std::pin::pin!(async {
            match &order.work {
                Work::Train(request) => {
                    self.run_training(order, request.clone(), monitor.clone()).await
                }
                Work::Evaluate(scoring) => {
                    self.run_evaluation(order, scoring.clone(), monitor.clone()).await
                }
            }
        });
        if let Ok(outcome) =
            tokio::time::timeout(Duration::from_secs(seconds.into()), &mut work).await
        {
            return outcome;
        }
        monitor.cancel();
        let detail = format!(
            "The job ran for over {seconds} s, the time limit (--max-job-seconds). Use fewer rows, epochs or folds."
        );
        work.await.map_err(|_| Error::new(Code::LimitExceeded, detail))
    }

    async fn run_training(
        &self,
        order: &Order,
        request: Box<Train>,
        monitor: Arc<Monitor>,
    ) -> Result<()> {
        let ((table, test_table), service) = (self.training_tables(&request).await?, self.clone());
        let fit = self.workers.run_job(move || {
            let trained = Plan::new(&request, (&table, test_table.as_deref()), &service.limits)?
                .run(&monitor)?;
            Ok((codec::encode(&trained.predictor)?, trained))
        });
        let (bytes, Trained { description, predictor }) = fit.await?;
        let record = (&description, predictor.keeps_rows());
        self.predictors.insert(&order.model, predictor).await;
        let ending = self.board.ending(&order.id, Status::Succeeded, None);
        let is_kept = self.store.complete_model(order, record, bytes, &ending).await;
        self.references.forget();
        if !matches!(is_kept, Ok(true)) {
            self.predictors.remove(&order.model).await;
        }
        is_kept.map(drop)
    }

    async fn run_evaluation(
        &self,
        order: &Order,
        scoring: Box<Scoring>,
        monitor: Arc<Monitor>,
    ) -> Result<()> {
        let predictor = self.predictor(&order.model).await?;
        let (stored, sent) = match (&order.dataset, &order.blob) {
            (Some(dataset), _) => (Some(self.table(dataset).await?), None),
            (None, blob) => (None, self.store.blob(blob.as_deref().unwrap_or_default()).await?),
        };
        let score = self.workers.run_job(move || {
            let table = match stored {
                Some(stored) => ingest::conform(&stored, &predictor.labelled_columns(&scoring)?)?,
                None => codec::decode(&sent.unwrap_or_default())?,
            };
            predictor.evaluate(&table, &scoring, &monitor)
        });
        let scores = score.await?;
        self.store
            .complete_evaluation(
                order,
                &scores,
                &self.board.ending(&order.id, Status::Succeeded, None),
            )
            .await
    }
}
