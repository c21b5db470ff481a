//! The jobs table, which is the queue.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sqlx::types::Json;

use super::audit::{self, Action, Actor};
use super::{Owner, Page, Store, Transaction, Window, new_id};
use crate::error::{Code, Error, Result};
use crate::learn::CurvePoint;
use crate::pipeline::{Scoring, Train};

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema, sqlx::Type)]
#[serde(rename_all = "snake_case")]
#[sqlx(rename_all = "snake_case")]
pub enum Status {
    Queued,
    Running,
    Succeeded,
    Failed,
    Cancelled,
}

impl Status {
    pub fn is_final(self) -> bool {
        !matches!(self, Self::Queued | Self::Running)
    }
}

impl std::fmt::Display for Status {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.serialize(out)
    }
}

#[derive(Serialize, JsonSchema, sqlx::FromRow)]
pub struct Job {
    #[serde(skip)]
    pub seq: i64,
    pub id: String,
    /// The model that it trains or evaluates.
    pub model: String,
    pub evaluation: Option<String>,
    pub status: Status,
    /// While it is queued: about which job it will be to start, from 1, as users take turns.
    #[sqlx(skip)]
    pub position: Option<usize>,
    /// From 0 to 1.
    pub progress: f64,
    #[sqlx(json(nullable))]
    pub error: Option<Error>,
    /// How often it was started. A crash of the server costs one attempt.
    pub attempts: u32,
    pub created_at: String,
    pub started_at: Option<String>,
    pub finished_at: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Work {
    Train(Box<Train>),
    Evaluate(Box<Scoring>),
}

/// All that it takes to run a job.
#[derive(sqlx::FromRow)]
pub struct Order {
    pub id: String,
    pub owner: Owner,
    pub model: String,
    pub evaluation: Option<String>,
    #[sqlx(json)]
    pub work: Work,
    /// The estimate, in bytes.
    pub memory: i64,
    pub dataset: Option<String>,
    pub test_dataset: Option<String>,
    /// Rows that came with the request.
    pub blob: Option<String>,
}

/// How a job ended.
pub struct Ending {
    pub status: Status,
    pub progress: f64,
    pub error: Option<Error>,
    pub curve: Vec<CurvePoint>,
}

impl Order {
    pub fn new(owner: Owner, model: String, work: Work, memory: f64) -> Self {
        let (id, memory) = (new_id("job"), memory as i64);
        Self {
            id,
            owner,
            model,
            work,
            memory,
            evaluation: None,
            dataset: None,
            test_dataset: None,
            blob: None,
        }
    }
}

macro_rules! select_jobs {
    ($rest:literal) => {
        concat!(
            "SELECT seq, id, model, evaluation, status, progress, error, attempts, created_at, started_at, finished_at FROM jobs ",
            $rest
        )
    };
}

pub(super) fn deleted_meanwhile(cause: sqlx::Error) -> Error {
    match cause.as_database_error().is_some_and(|cause| cause.is_foreign_key_violation()) {
        true => Error::new(
            Code::NotFound,
            "The dataset or model was deleted while this request was checked.",
        ),
        false => cause.into(),
    }
}

/// Ends a job. False if it had already ended, in which case nothing that it made may be kept.
pub(super) async fn end(transaction: &mut Transaction, id: &str, ending: &Ending) -> Result<bool> {
    let sql = "UPDATE jobs SET status = ?, progress = ?, error = ?, curve = ?, finished_at = strftime('%Y-%m-%dT%H:%M:%fZ'),
               work = NULL, dataset = NULL, test_dataset = NULL, blob = NULL WHERE id = ? AND finished_at IS NULL";
    let query = sqlx::query(sql)
        .bind(ending.status)
        .bind(ending.progress)
        .bind(ending.error.as_ref().map(Json));
    Ok(query.bind(Json(&ending.curve)).bind(id).execute(&mut **transaction).await?.rows_affected()
        == 1)
}

/// Ends the jobs whose ids `query` gives, each as `ending` says, and returns those.
pub(super) async fn end_all(
    query: sqlx::query::QueryScalar<'_, sqlx::Sqlite, String, sqlx::sqlite::SqliteArguments>,
    transaction: &mut Transaction,
    ending: impl Fn(&str) -> Ending,
) -> Result<Vec<String>> {
    let jobs = query.fetch_all(&mut **transaction).await?;
    for job in &jobs {
        end(transaction, job, &ending(job)).await?;
    }
    Ok(jobs)
}

impl Store {
    pub(super) async fn enqueue(&self, transaction: &mut Transaction, order: &Order) -> Result<()> {
        self.check_quota(&mut **transaction, order.owner, 0).await?;
        let sql = "INSERT INTO jobs (id, owner, model, evaluation, work, memory, dataset, test_dataset, blob) SELECT ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9
                   WHERE ?10 > (SELECT count(*) FROM jobs INDEXED BY unfinished_jobs WHERE finished_at IS NULL AND status = 'queued' AND owner = ?2)";
        let query = sqlx::query(sql)
            .bind(&order.id)
            .bind(order.owner)
            .bind(&order.model)
            .bind(&order.evaluation)
            .bind(Json(&order.work));
        let query = query
            .bind(order.memory)
            .bind(&order.dataset)
            .bind(&order.test_dataset)
            .bind(&order.blob)
            .bind(self.quotas.queued);
        if query.execute(&mut **transaction).await.map_err(deleted_meanwhile)?.rows_affected() == 1
        {
            return Ok(());
        }
        let detail = format!(
            "You have {} jobs queued, which is the limit (--max-queued). Try again when some have run.",
            self.quotas.queued
        );
        Err(Error::new(Code::TooManyRequests, detail))
    }

    pub async fn job(&self, owner: Owner, id: &str) -> Result<Option<Job>> {
        let query = sqlx::query_as(select_jobs!("WHERE owner = ? AND id = ?"));
        Ok(query.bind(owner).bind(id).fetch_optional(&self.readers).await?)
    }

    pub async fn jobs(
        &self,
        owner: Owner,
        status: Option<Status>,
        models: Option<Vec<String>>,
        window: &Window,
    ) -> Result<Page<Job>> {
        let sql = match (&models, status) {
            (Some(_), _) => select_jobs!(
                "WHERE +owner = ?1 AND (?2 IS NULL OR status = ?2) AND model IN (SELECT value FROM json_each(?3)) AND +seq < ?4 ORDER BY seq DESC LIMIT ?5"
            ),
            (None, Some(Status::Queued | Status::Running)) => {
                select_jobs!(
                    "INDEXED BY unfinished_jobs WHERE finished_at IS NULL AND owner = ?1 AND status = ?2 AND seq < ?4 ORDER BY seq DESC LIMIT ?5"
                )
            }
            _ => select_jobs!(
                "WHERE owner = ?1 AND (?2 IS NULL OR status = ?2) AND seq < ?4 ORDER BY seq DESC LIMIT ?5"
            ),
        };
        let query = sqlx::query_as(sql)
            .bind(owner)
            .bind(status)
            .bind(models.map(Json))
            .bind(window.before())
            .bind(window.rows_to_read());
        Ok(window.page(query.fetch_all(&self.readers).await?, |job: &Job| job.seq))
    }

    /// The learning curve of a job that has ended.
    pub async fn curve(&self, id: &str) -> Result<Vec<CurvePoint>> {
        let query = sqlx::query_scalar::<_, Json<_>>("SELECT curve FROM jobs WHERE id = ?");
        Ok(query.bind(id).fetch_optional(&self.readers).await?.unwrap_or_default().0)
    }

    /// For each user who is not disabled, the oldest queued job that needs at most so much memory; the oldest of these first.
    pub async fn next_orders(&self, most_memory: i64) -> Result<Vec<Order>> {
        let sql = "SELECT * FROM jobs WHERE seq IN (SELECT min(seq) FROM jobs INDEXED BY unfinished_jobs WHERE finished_at IS NULL AND status = 'queued' AND memory <= ? GROUP BY owner)
                   AND NOT (SELECT disabled FROM users WHERE seq = owner) ORDER BY seq";
        Ok(sqlx::query_as(sql).bind(most_memory).fetch_all(&self.readers).await?)
    }

    /// For each user who is not disabled and has any, the places in time of the queued jobs, in rising order.
    pub async fn queues(&self) -> Result<Vec<(Owner, Json<Vec<i64>>)>> {
        let sql = "SELECT owner, json_group_array(seq ORDER BY seq) FROM jobs INDEXED BY unfinished_jobs WHERE finished_at IS NULL AND status = 'queued'
                   GROUP BY owner HAVING NOT (SELECT disabled FROM users WHERE seq = owner) ORDER BY min(seq)";
        Ok(sqlx::query_as(sql).fetch_all(&self.readers).await?)
    }

    /// Marks a job as running. False if it is no longer queued.
    pub async fn claim(&self, id: &str) -> Result<bool> {
        let sql = "UPDATE jobs SET status = 'running', attempts = attempts + 1, started_at = strftime('%Y-%m-%dT%H:%M:%fZ')
                   WHERE id = ? AND status = 'queued'";
        Ok(sqlx::query(sql).bind(id).execute(&self.writer).await?.rows_affected() == 1)
    }

    pub async fn end_job(&self, id: &str, ending: &Ending) -> Result<bool> {
        let mut transaction = self.begin().await?;
        let has_ended = end(&mut transaction, id, ending).await?;
        transaction.commit().await?;
        Ok(has_ended)
    }

    pub async fn cancel_job(&self, actor: &Actor, id: &str, ending: &Ending) -> Result<()> {
        let mut transaction = self.begin().await?;
        match end(&mut transaction, id, ending).await? {
            true => audit::commit(transaction, actor, Action::Cancel, id, None).await,
            false => Ok(()),
        }
    }

    /// The running jobs that have been started `attempts` times or more.
    pub async fn exhausted_jobs(&self, attempts: u32) -> Result<Vec<String>> {
        let sql = "SELECT id FROM jobs WHERE finished_at IS NULL AND status = 'running' AND attempts >= ?";
        Ok(sqlx::query_scalar(sql).bind(attempts).fetch_all(&self.writer).await?)
    }

    /// Puts every running job back in the queue. With `is_free`, the attempt does not count.
    pub async fn requeue(&self, is_free: bool) -> Result<()> {
        let sql = "UPDATE jobs SET status = 'queued', started_at = NULL, attempts = attempts - ?
                   WHERE finished_at IS NULL AND status = 'running'";
        sqlx::query(sql).bind(is_free).execute(&self.writer).await?;
        Ok(())
    }
}
