//! Watching and cancelling jobs.

use std::time::Duration;

use futures_util::{Stream, TryStreamExt, stream};

use super::{Service, User};
use crate::error::{Code, Error, Result};
use crate::learn::CurvePoint;
use crate::store::items::Kind;
use crate::store::jobs::{Job, Status};
use crate::store::{Owner, Page, Window};

/// A stream sends what is new this often.
const STREAM_INTERVAL: Duration = Duration::from_millis(100);

/// How a request that starts a job turned out.
pub enum Started<T> {
    Pending(T),
    Succeeded(T),
    /// It failed or was cancelled while the request waited.
    Ended(Box<Job>),
}

impl<T> Started<T> {
    /// For a request that has waited. `made` is what the job is making, unless that was deleted meanwhile.
    pub(super) fn new(job: Job, made: Option<T>, status: fn(&T) -> Status) -> Self {
        match made {
            Some(made) if status(&made) == Status::Succeeded => Self::Succeeded(made),
            Some(made) if !job.status.is_final() => Self::Pending(made),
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
    pub async fn job(&self, user: &User, id: &str, wait: Duration) -> Result<Job> {
        let mut job = self.await_job(user.owner(), id, Duration::ZERO).await?;
        if !self.reaches(user, &job.model).await {
            return Err(Error::gone("job", id));
        }
        if !wait.is_zero() {
            job = self.await_job(user.owner(), id, wait).await?;
            self.confirm(user).await?;
        }
        self.bring_up_to_date(user.owner(), std::slice::from_mut(&mut job)).await?;
        Ok(job)
    }

    /// Adds what is not stored: the progress of those that run, and the positions of those that wait.
    async fn bring_up_to_date(&self, owner: Owner, jobs: &mut [Job]) -> Result<()> {
        let mut queues = if jobs.iter().any(|job| job.status == Status::Queued) {
            self.store.queues().await?
        } else {
            Vec::new()
        };
        queues.sort_by_cached_key(|queue| self.board.standing(queue.0));
        // In each round, every user with a job left starts one.
        let position = |job: &Job| {
            let own = queues.iter().position(|queue| queue.0 == owner)?;
            let round = queues[own].1.binary_search(&job.seq).ok()?;
            Some(
                queues
                    .iter()
                    .enumerate()
                    .map(|(at, queue)| queue.1.len().min(round + usize::from(at <= own)))
                    .sum(),
            )
        };
        for job in jobs {
            match job.status {
                Status::Queued => job.position = position(job).or(Some(1)),
                Status::Running => job.progress = self.board.monitor(&job.id).progress(),
                _ => {}
            }
        }
        Ok(())
    }

    pub(super) async fn await_job(&self, owner: Owner, id: &str, wait: Duration) -> Result<Job> {
        let (mut changes, deadline) =
            (self.board.changes.subscribe(), tokio::time::Instant::now() + wait);
        let mut can_wait = !wait.is_zero();
        loop {
            let job = self.store.job(owner, id).await?.ok_or_else(|| Error::gone("job", id))?;
            if job.status.is_final() || !can_wait {
                return Ok(job);
            }
            // Falling behind ends the wait too, since the news that was missed may have been this job's.
            let news = async { while changes.recv().await.is_ok_and(|changed| changed != id) {} };
            let news = tokio::time::timeout_at(deadline, news);
            can_wait = matches!(self.stopping.run_until_cancelled(news).await, Some(Ok(())));
        }
    }

    pub async fn jobs(
        &self,
        user: &User,
        status: Option<Status>,
        model: Option<&str>,
        window: Window,
    ) -> Result<Page<Job>> {
        let model = self.resolve_filter(user, Kind::Model, model).await?;
        let mut page = self.store.jobs(user.owner(), status, model, &window).await?;
        self.bring_up_to_date(user.owner(), &mut page.items).await?;
        Ok(page)
    }

    /// The learning curve after its first `sent` points, as it grows, and then the job's end.
    pub async fn job_events(
        &self,
        user: &User,
        id: String,
        sent: usize,
    ) -> Result<impl Stream<Item = Result<JobEvent>> + use<>> {
        self.job(user, &id, Duration::ZERO).await?;
        let next_events = |(service, user, id, sent): (Self, User, String, Option<usize>)| async move {
            let goes_on = !service.stopping.is_cancelled() && service.confirm(&user).await.is_ok();
            let Some(sent) = sent.filter(|_| goes_on) else {
                return Ok::<_, Error>(None);
            };
            let job = service.await_job(user.owner(), &id, STREAM_INTERVAL).await?;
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
            Ok(Some((stream::iter(points.chain(end).map(Ok)), (service, user, id, now_sent))))
        };
        Ok(stream::try_unfold((self.clone(), user.clone(), id, Some(sent)), next_events)
            .try_flatten())
    }

    /// Cancelling twice is the same as once. A job that has succeeded or failed stays so.
    pub async fn cancel(&self, user: &User, id: &str) -> Result<Job> {
        let (job, actor) =
            (self.await_job(user.owner(), id, Duration::ZERO).await?.id, user.actor());
        self.to_the_end(|service| async move {
            service
                .store
                .cancel_job(&actor, &job, &service.board.cancellation(&job))
                .await
                .map(|()| service.stop_job(&job))
        })
        .await?;
        match self.job(user, id, Duration::ZERO).await? {
            job if job.status == Status::Cancelled => Ok(job),
            job => Err(Error::new(
                Code::Conflict,
                format!("The job has already {}, so there is nothing to cancel.", job.status),
            )),
        }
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
