use schemars::JsonSchema;
use serde::Serialize;
use sqlx::types::Json;

use super::audit::{self, Action, Actor};
use super::jobs::{self, Ending, Order, Status};
use super::{Owner, Page, Store, Window};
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
            "SELECT e.*, status, error, created_at FROM evaluations e JOIN jobs j ON j.id = e.job ",
            $rest
        )
    };
}

impl Store {
    /// Stores an evaluation with its job, and with its `rows` unless they are a dataset's.
    pub async fn insert_evaluation(
        &self,
        actor: &Actor,
        order: &mut Order,
        rows: Option<Vec<u8>>,
        warnings: &[Warning],
    ) -> Result<()> {
        let (mut transaction, blob) = match rows {
            Some(rows) => self
                .begin_with_blob(actor.owner, rows)
                .await
                .map(|write| (write.transaction, Some(write.blob)))?,
            None => (self.begin().await?, None),
        };
        order.blob = blob.as_ref().map(|blob| blob.id.clone());
        self.enqueue(&mut transaction, order).await?;
        let sql = "INSERT INTO evaluations (id, owner, job, dataset, warnings, model, version) SELECT ?, ?, ?, ?, ?, id, version FROM items WHERE id = ?";
        let query = sqlx::query(sql)
            .bind(&order.evaluation)
            .bind(actor.owner)
            .bind(&order.id)
            .bind(&order.dataset)
            .bind(Json(warnings));
        if query.bind(&order.model).execute(&mut *transaction).await?.rows_affected() == 0 {
            return Err(Error::gone("model", &order.model));
        }
        audit::commit(
            transaction,
            actor,
            Action::Create,
            order.evaluation.as_deref().unwrap_or_default(),
            Some(&order.model),
        )
        .await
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
        window: &Window,
    ) -> Result<Page<Evaluation>> {
        let query = sqlx::query_as(select_evaluations!(
            "WHERE e.owner = ? AND e.model = ? AND e.seq < ? ORDER BY e.seq DESC LIMIT ?"
        ));
        let query = query.bind(owner).bind(model).bind(window.before()).bind(window.rows_to_read());
        Ok(window
            .page(query.fetch_all(&self.readers).await?, |evaluation: &Evaluation| evaluation.seq))
    }

    /// Also ends its job as `ending` says, unless that has ended.
    pub async fn delete_evaluation(
        &self,
        actor: &Actor,
        evaluation: &Evaluation,
        ending: &Ending,
    ) -> Result<()> {
        let mut transaction = self.begin().await?;
        jobs::end(&mut transaction, &evaluation.job, ending).await?;
        sqlx::query("DELETE FROM evaluations WHERE id = ?")
            .bind(&evaluation.id)
            .execute(&mut *transaction)
            .await?;
        audit::commit(transaction, actor, Action::Delete, &evaluation.id, None).await
    }
}
