use schemars::JsonSchema;
use serde::Serialize;
use sqlx::types::Json;

use super::jobs::{self, Ending, Order, Status};
use super::names::{Named, next_version};
use super::{Owner, Page, Store, Window};
use crate::error::{Error, Result};
use crate::pipeline::Description;

#[derive(Serialize, JsonSchema, sqlx::FromRow)]
pub struct Model {
    #[serde(skip)]
    seq: i64,
    pub id: String,
    pub name: Option<String>,
    pub version: u32,
    /// That of its job. Only a model that has `succeeded` can be used.
    pub status: Status,
    #[sqlx(json(nullable))]
    pub error: Option<Error>,
    pub job: String,
    pub dataset: String,
    pub created_at: String,
    #[serde(flatten)]
    #[sqlx(json)]
    pub description: Description,
}

pub struct ModelFilter<'a> {
    pub name: Option<&'a str>,
    pub status: Option<Status>,
    pub algorithm: Option<&'a str>,
}

macro_rules! select_models {
    ($rest:literal) => {
        concat!(
            "SELECT m.*, status, error, created_at FROM models m JOIN jobs j ON j.id = m.job ",
            $rest
        )
    };
}

impl Store {
    /// Stores a model that is yet to be trained, together with its job.
    pub async fn insert_model(
        &self,
        owner: Owner,
        name: Option<&str>,
        description: &Description,
        order: &Order,
        max_queued: u32,
    ) -> Result<()> {
        let mut transaction = self.begin().await?;
        jobs::enqueue(&mut transaction, owner, order, max_queued).await?;
        let version = next_version(&mut transaction, owner, Named::Model, name).await?;
        let sql = "INSERT INTO models (id, owner, name, version, job, dataset, description) VALUES (?, ?, ?, ?, ?, ?, ?)";
        let query = sqlx::query(sql)
            .bind(&order.model)
            .bind(owner)
            .bind(name)
            .bind(version)
            .bind(&order.id);
        query.bind(&order.dataset).bind(Json(description)).execute(&mut *transaction).await?;
        Ok(transaction.commit().await?)
    }

    /// Commits a model's bytes, its metrics and its job's success together. False if the job had ended already.
    pub async fn complete_model(
        &self,
        order: &Order,
        description: &Description,
        bytes: Vec<u8>,
        ending: &Ending,
    ) -> Result<bool> {
        let mut write = self.begin_with_blob(bytes).await?;
        if !jobs::end(&mut write.transaction, &order.id, ending).await? {
            return Ok(false);
        }
        let query = sqlx::query("UPDATE models SET blob = ?, description = ? WHERE id = ?");
        query
            .bind(&write.blob)
            .bind(Json(description))
            .bind(&order.model)
            .execute(&mut *write.transaction)
            .await?;
        write.transaction.commit().await?;
        Ok(true)
    }

    pub async fn model(&self, id: &str) -> Result<Option<Model>> {
        Ok(sqlx::query_as(select_models!("WHERE m.id = ?"))
            .bind(id)
            .fetch_optional(&self.readers)
            .await?)
    }

    pub async fn models(
        &self,
        owner: Owner,
        filter: ModelFilter<'_>,
        datasets: Option<Vec<String>>,
        window: Window,
    ) -> Result<Page<Model>> {
        let query = sqlx::query_as(select_models!(
            "WHERE +m.owner = ?1 AND (?2 IS NULL OR name = ?2) AND (?3 IS NULL OR status = ?3)
             AND (?4 IS NULL OR description ->> 'algorithm' = ?4) AND (?5 IS NULL OR m.dataset IN (SELECT value FROM json_each(?5)))
             AND m.seq < ?6 ORDER BY m.seq DESC LIMIT ?7"
        ));
        let query = query
            .bind(owner)
            .bind(filter.name)
            .bind(filter.status)
            .bind(filter.algorithm)
            .bind(datasets.map(Json));
        let models =
            query.bind(window.before).bind(window.rows_to_read()).fetch_all(&self.readers).await?;
        Ok(window.page(models, |model: &Model| model.seq))
    }

    /// Deletes a model and its evaluations. Returns its unfinished jobs, which end as `ending` says.
    pub async fn delete_model(
        &self,
        id: &str,
        ending: impl Fn(&str) -> Ending,
    ) -> Result<Vec<String>> {
        let mut transaction = self.begin().await?;
        let sql = "SELECT id FROM jobs WHERE finished_at IS NULL AND model = ?";
        let unfinished: Vec<String> =
            sqlx::query_scalar(sql).bind(id).fetch_all(&mut *transaction).await?;
        for job in &unfinished {
            jobs::end(&mut transaction, job, &ending(job)).await?;
        }
        sqlx::query("DELETE FROM models WHERE id = ?").bind(id).execute(&mut *transaction).await?;
        transaction.commit().await?;
        Ok(unfinished)
    }
}
