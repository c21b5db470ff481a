//! Watching and cancelling jobs.

use std::sync::Arc;
use std::time::Duration;

use futures_util::{Stream, TryStreamExt, stream};
use parking_lot::Mutex;
use tokio::sync::{Notify, broadcast};

use super::{Service, User};
use crate::error::{Code, Error, Result};
use crate::learn::{CurvePoint, Monitor};
use crate::store::jobs::{Ending, Job, Status};
use crate::store::names::Named;
use crate::store::{Page, Window};

/// A stream sends what is new this often.
const STREAM_INTERVAL: Duration = Duration::from_millis(100);

/// What is known of jobs beyond the database: how far the running ones are, and when one changes.
pub struct Board {
    running: Mutex<foldhash::HashMap<String, Arc<Monitor>>>,
    changes: broadcast::Sender<String>,
    pub queue_changed: Notify,
}

impl Default for Board {
    fn default() -> Self {
        Self {
            running: Mutex::default(),
            changes: broadcast::Sender::new(256),
            queue_changed: Notify::new(),
        }
    }
}

impl Board {
    pub fn enter(&self, job: &str) -> Arc<Monitor> {
        self.running.lock().entry(job.to_owned()).or_default().clone()
    }

    pub fn leave(&self, job: &str) {
        self.running.lock().remove(job);
    }

    pub fn stop_all(&self) {
        self.running.lock().values().for_each(|monitor| monitor.cancel());
    }

    fn monitor(&self, job: &str) -> Arc<Monitor> {
        self.running.lock().get(job).cloned().unwrap_or_default()
    }

    /// The record of a job that ends now, with the progress and the curve that it has reached.
    pub fn ending(&self, job: &str, status: Status, error: Option<Error>) -> Ending {
        let monitor = self.monitor(job);
        let progress = if status == Status::Succeeded { 1.0 } else { monitor.progress() };
        Ending { status, progress, error, curve: monitor.curve(0) }
    }

    pub fn cancellation(&self, job: &str) -> Ending {
        self.ending(job, Status::Cancelled, None)
    }

    fn with_progress(&self, job: Job) -> Job {
        let mut job = job;
        if job.status == Status::Running {
            job.progress = self.monitor(&job.id).progress();
        }
        job
    }
}

/// How a request that starts a job turned out.
pub enum Started<T> {
    Pending(T),
    Succeeded(T),
    /// It failed or was cancelled while the request waited.
    Ended(Box<Job>),
}

impl<T> Started<T> {
    /// `made` is what the job is making, unless that was deleted meanwhile.
    pub(super) fn new(
        job: Job,
        has_waited: bool,
        made: Option<T>,
        status: fn(&T) -> Status,
    ) -> Self {
        match made {
            Some(made) if has_waited && status(&made) == Status::Succeeded => Self::Succeeded(made),
            Some(made) if !has_waited || !job.status.is_final() => Self::Pending(made),
            _ => Self::Ended(job.into()),
        }
    }
}

pub enum JobEvent {
    /// A point of the learning curve, and its number counted from 1.
    Point(usize, CurvePoint),
    End(Box<Job>),
}

impl Service {
    /// The job, once it has ended or `wait` is over.
    pub async fn job(&self, user: User, id: &str, wait: Duration) -> Result<Job> {
        let (mut changes, deadline) =
            (self.board.changes.subscribe(), tokio::time::Instant::now() + wait);
        let mut can_wait = !wait.is_zero();
        loop {
            let job =
                self.store.job(user.owner, id).await?.ok_or_else(|| Error::gone("job", id))?;
            if job.status.is_final() || !can_wait {
                return Ok(self.board.with_progress(job));
            }
            // Falling behind ends the wait too, since the news that was missed may have been this job's.
            let news = async { while changes.recv().await.is_ok_and(|changed| changed != id) {} };
            let news = tokio::time::timeout_at(deadline, news);
            can_wait = matches!(self.stopping.run_until_cancelled(news).await, Some(Ok(())));
        }
    }

    pub async fn jobs(
        &self,
        user: User,
        status: Option<Status>,
        model: Option<&str>,
        window: Window,
    ) -> Result<Page<Job>> {
        let model = self.resolve_filter(user, Named::Model, model).await?;
        let Page { items, next } = self.store.jobs(user.owner, status, model, window).await?;
        Ok(Page {
            items: items.into_iter().map(|job| self.board.with_progress(job)).collect(),
            next,
        })
    }

    /// The learning curve after its first `sent` points, as it grows, and then the job's end.
    pub async fn job_events(
        &self,
        user: User,
        id: String,
        sent: usize,
    ) -> Result<impl Stream<Item = Result<JobEvent>> + use<>> {
        self.job(user, &id, Duration::ZERO).await?;
        let next_events = move |(service, id, sent): (Self, String, Option<usize>)| async move {
            let Some(sent) = sent.filter(|_| !service.stopping.is_cancelled()) else {
                return Ok::<_, Error>(None);
            };
            let job = service.job(user, &id, STREAM_INTERVAL).await?;
            let points = match job.status.is_final() {
                true => service.store.curve(&id).await?.into_iter().skip(sent).collect(),
                false => service.board.monitor(&id).curve(sent),
            };
            let now_sent = (!job.status.is_final()).then(|| sent + points.len());
            let end = job.status.is_final().then(|| JobEvent::End(job.into()));
            let points = points
                .into_iter()
                .enumerate()
                .map(move |(at, point)| JobEvent::Point(sent + at + 1, point));
            Ok(Some((stream::iter(points.chain(end).map(Ok)), (service, id, now_sent))))
        };
        Ok(stream::try_unfold((self.clone(), id, Some(sent)), next_events).try_flatten())
    }

    /// Cancelling twice is the same as once. A job that has succeeded or failed stays so.
    pub async fn cancel(&self, user: User, id: &str) -> Result<Job> {
        self.end_as_cancelled(self.job(user, id, Duration::ZERO).await?.id).await?;
        match self.job(user, id, Duration::ZERO).await? {
            job if job.status == Status::Cancelled => Ok(job),
            job => Err(Error::new(
                Code::Conflict,
                format!("The job has already {}, so there is nothing to cancel.", job.status),
            )),
        }
    }

    pub(super) async fn end_as_cancelled(&self, job: String) -> Result<()> {
        self.to_the_end(|service| async move {
            service.store.end_job(&job, &service.board.cancellation(&job)).await?;
            service.stop_job(&job);
            Ok(())
        })
        .await
    }

    /// Frees the cores of a job whose cancellation is stored.
    pub(super) fn stop_job(&self, job: &str) {
        self.board.monitor(job).cancel();
        self.announce(job);
    }

    /// Tells all who depend on it that a job was added or has ended.
    pub(super) fn announce(&self, job: &str) {
        self.references.forget();
        self.board.queue_changed.notify_one();
        // It is no fault if nobody listens.
        let _ = self.board.changes.send(job.to_owned());
    }
}
