use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sqlx::types::Json;

use super::names::{Named, next_version};
use super::{Owner, Page, Store, Window, new_id};
use crate::error::{Code, Error, Result, Warning};
use crate::table::ColumnSummary;

#[derive(Serialize, JsonSchema, sqlx::FromRow)]
pub struct Dataset {
    #[serde(skip)]
    seq: i64,
    pub id: String,
    pub name: Option<String>,
    pub version: u32,
    pub created_at: String,
    #[serde(flatten)]
    #[sqlx(json)]
    pub contents: Contents,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Contents {
    pub rows: usize,
    pub columns: Vec<ColumnSummary>,
    pub warnings: Vec<Warning>,
}

impl Store {
    pub async fn insert_dataset(
        &self,
        owner: Owner,
        name: Option<&str>,
        contents: &Contents,
        bytes: Vec<u8>,
    ) -> Result<Dataset> {
        let mut write = self.begin_with_blob(bytes).await?;
        let version = next_version(&mut write.transaction, owner, Named::Dataset, name).await?;
        let sql = "INSERT INTO datasets (id, owner, name, version, contents, blob) VALUES (?, ?, ?, ?, ?, ?) RETURNING *";
        let query =
            sqlx::query_as(sql).bind(new_id("dataset")).bind(owner).bind(name).bind(version);
        let dataset =
            query.bind(Json(contents)).bind(&write.blob).fetch_one(&mut *write.transaction).await?;
        write.transaction.commit().await?;
        Ok(dataset)
    }

    pub async fn dataset(&self, id: &str) -> Result<Option<Dataset>> {
        Ok(sqlx::query_as("SELECT * FROM datasets WHERE id = ?")
            .bind(id)
            .fetch_optional(&self.readers)
            .await?)
    }

    pub async fn datasets(
        &self,
        owner: Owner,
        name: Option<&str>,
        window: Window,
    ) -> Result<Page<Dataset>> {
        let sql = "SELECT * FROM datasets WHERE +owner = ?1 AND (?2 IS NULL OR name = ?2) AND seq < ?3 ORDER BY seq DESC LIMIT ?4";
        let query = sqlx::query_as(sql)
            .bind(owner)
            .bind(name)
            .bind(window.before)
            .bind(window.rows_to_read());
        Ok(window.page(query.fetch_all(&self.readers).await?, |dataset: &Dataset| dataset.seq))
    }

    pub async fn delete_dataset(&self, id: &str) -> Result<()> {
        let mut transaction = self.begin().await?;
        let sql = "SELECT id FROM jobs WHERE finished_at IS NULL AND ? IN (dataset, test_dataset)";
        if let Some(job) =
            sqlx::query_scalar::<_, String>(sql).bind(id).fetch_optional(&mut *transaction).await?
        {
            let detail = format!(
                "The job `{job}` still needs this dataset. Wait for it to end, or cancel it."
            );
            return Err(Error::new(Code::Conflict, detail));
        }
        sqlx::query("DELETE FROM datasets WHERE id = ?")
            .bind(id)
            .execute(&mut *transaction)
            .await?;
        Ok(transaction.commit().await?)
    }
}
