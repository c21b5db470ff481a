use schemars::JsonSchema;
use serde::Serialize;
use sqlx::types::Json;

use super::jobs::{self, Ending, Order, Status};
use super::{Owner, Page, Store, Transaction, Window};
use crate::error::{Error, Result, Warning};
use crate::learn::metrics::Scores;

#[derive(Serialize, JsonSchema, sqlx::FromRow)]
pub struct Evaluation {
    #[serde(skip)]
    seq: i64,
    pub id: String,
    pub status: Status,
    #[sqlx(json(nullable))]
    pub error: Option<Error>,
    pub job: String,
    pub model: String,
    /// The version of the model.
    pub version: u32,
    /// Null if the rows came with the request.
    pub dataset: Option<String>,
    pub created_at: String,
    /// Null until the job has succeeded.
    #[sqlx(json(nullable))]
    pub metrics: Option<Scores>,
    #[sqlx(json)]
    pub warnings: Vec<Warning>,
}

macro_rules! select_evaluations {
    ($rest:literal) => {
        concat!(
            "SELECT e.*, version, status, error, created_at
             FROM evaluations e JOIN jobs j ON j.id = e.job JOIN models m ON m.id = e.model ",
            $rest
        )
    };
}

async fn insert(
    mut transaction: Transaction,
    owner: Owner,
    order: &Order,
    warnings: &[Warning],
    max_queued: u32,
) -> Result<()> {
    jobs::enqueue(&mut transaction, owner, order, max_queued).await?;
    let sql = "INSERT INTO evaluations (id, owner, model, job, dataset, warnings) VALUES (?, ?, ?, ?, ?, ?)";
    let query =
        sqlx::query(sql).bind(&order.evaluation).bind(owner).bind(&order.model).bind(&order.id);
    query
        .bind(&order.dataset)
        .bind(Json(warnings))
        .execute(&mut *transaction)
        .await
        .map_err(jobs::deleted_meanwhile)?;
    Ok(transaction.commit().await?)
}

impl Store {
    /// Stores an evaluation with its job, and with its `rows` unless they are a dataset's.
    pub async fn insert_evaluation(
        &self,
        owner: Owner,
        order: &mut Order,
        rows: Option<Vec<u8>>,
        warnings: &[Warning],
        max_queued: u32,
    ) -> Result<()> {
        let Some(rows) = rows else {
            return insert(self.begin().await?, owner, order, warnings, max_queued).await;
        };
        let write = self.begin_with_blob(rows).await?;
        order.blob = Some(write.blob);
        insert(write.transaction, owner, order, warnings, max_queued).await
    }

    pub async fn complete_evaluation(
        &self,
        order: &Order,
        scores: &Scores,
        ending: &Ending,
    ) -> Result<()> {
        let mut transaction = self.begin().await?;
        if jobs::end(&mut transaction, &order.id, ending).await? {
            let query = sqlx::query("UPDATE evaluations SET metrics = ? WHERE id = ?");
            query.bind(Json(scores)).bind(&order.evaluation).execute(&mut *transaction).await?;
        }
        Ok(transaction.commit().await?)
    }

    pub async fn evaluation(&self, owner: Owner, id: &str) -> Result<Option<Evaluation>> {
        let query = sqlx::query_as(select_evaluations!("WHERE e.owner = ? AND e.id = ?"));
        Ok(query.bind(owner).bind(id).fetch_optional(&self.readers).await?)
    }

    pub async fn evaluations(
        &self,
        owner: Owner,
        model: &str,
        window: Window,
    ) -> Result<Page<Evaluation>> {
        let query = sqlx::query_as(select_evaluations!(
            "WHERE e.owner = ? AND e.model = ? AND e.seq < ? ORDER BY e.seq DESC LIMIT ?"
        ));
        let query = query.bind(owner).bind(model).bind(window.before).bind(window.rows_to_read());
        Ok(window
            .page(query.fetch_all(&self.readers).await?, |evaluation: &Evaluation| evaluation.seq))
    }

    pub async fn delete_evaluation(&self, id: &str) -> Result<()> {
        let mut transaction = self.begin().await?;
        sqlx::query("DELETE FROM evaluations WHERE id = ?")
            .bind(id)
            .execute(&mut *transaction)
            .await?;
        Ok(transaction.commit().await?)
    }
}
