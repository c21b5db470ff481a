use schemars::JsonSchema;
use serde::Serialize;
use sqlx::types::Json;

use super::audit::{self, Action, Actor};
use super::items::{self, Item, Kind, NewItem, Remarks, item_columns};
use super::jobs::{self, Ending, Order, Status};
use super::{Listing, Owner, Page, Store, Window};
use crate::error::{Error, Result};
use crate::pipeline::{Description, Metrics};

#[derive(Serialize, JsonSchema, sqlx::FromRow)]
pub struct Model {
    #[serde(flatten)]
    #[sqlx(flatten)]
    pub item: Item,
    /// Each makes `name@alias` mean this version.
    #[sqlx(json)]
    aliases: Vec<String>,
    /// That of its job. Only a model that has `succeeded` can be used.
    pub status: Status,
    #[sqlx(json(nullable))]
    pub error: Option<Error>,
    pub job: String,
    pub dataset: String,
    /// Whether it keeps training rows, or something about each. Its details then need access to the dataset.
    keeps_rows: bool,
    #[serde(flatten)]
    #[sqlx(json)]
    pub record: Description,
}

impl Store {
    /// Stores a model that is yet to be trained, together with its job.
    pub async fn insert_model(
        &self,
        actor: &Actor,
        (name, remarks): (Option<&str>, &Remarks),
        record: &Description,
        order: &Order,
    ) -> Result<()> {
        let mut transaction = self.begin().await?;
        self.enqueue(&mut transaction, order).await?;
        items::insert(
            &mut transaction,
            actor.owner,
            NewItem { kind: Kind::Model, id: &order.model, name, remarks, blob: None },
        )
        .await?;
        let sql = "INSERT INTO models (item, job, algorithm, record, dataset, dataset_owner) SELECT (SELECT seq FROM items WHERE id = ?), ?, ?, ?, id, owner FROM items WHERE id = ?";
        let query = sqlx::query(sql)
            .bind(&order.model)
            .bind(&order.id)
            .bind(&record.algorithm)
            .bind(Json(record));
        query.bind(&order.dataset).execute(&mut *transaction).await?;
        audit::commit(transaction, actor, Action::Create, &order.model, order.dataset.as_deref())
            .await
    }

    /// Commits a model's bytes, its metrics and its job's success together. False if the job had ended already.
    pub async fn complete_model(
        &self,
        order: &Order,
        (record, keeps_rows): (&Description, bool),
        bytes: Vec<u8>,
        ending: &Ending,
    ) -> Result<bool> {
        let mut write = self.begin_with_blob(order.owner, bytes).await?;
        if !jobs::end(&mut write.transaction, &order.id, ending).await? {
            return Ok(false);
        }
        let sql = "UPDATE items SET blob = ?2 WHERE id = ?1;
                   UPDATE models SET record = ?3, keeps_rows = ?4 WHERE item = (SELECT seq FROM items WHERE id = ?1);
                   INSERT INTO scores (item, owner, metric, value) SELECT seq, owner, key, value FROM items, json_each(?5) WHERE items.id = ?1";
        let scores = record.metrics.as_ref().map(Metrics::headline).unwrap_or_default();
        let query = sqlx::query(sql)
            .bind(&order.model)
            .bind(&write.blob.id)
            .bind(Json(record))
            .bind(keeps_rows);
        query.bind(Json(scores)).execute(&mut *write.transaction).await?;
        write.transaction.commit().await?;
        Ok(true)
    }

    /// Those of `ids` that still exist, in that order.
    async fn models_by_id(&self, ids: &[impl Serialize + Sync]) -> Result<Vec<Model>> {
        let sql = concat!(
            "SELECT ", item_columns!(), ", job, m.dataset, keeps_rows, record, status, error,
             (SELECT json_group_array(alias) FROM aliases a WHERE a.item = i.id) AS aliases
             FROM json_each(?) w CROSS JOIN items i ON i.id = w.value JOIN models m ON m.item = i.seq JOIN jobs j ON j.id = job"
        );
        Ok(sqlx::query_as(sql).bind(Json(ids)).fetch_all(&self.readers).await?)
    }

    pub async fn model(&self, id: &str) -> Result<Option<Model>> {
        Ok(self.models_by_id(&[id]).await?.pop())
    }

    pub async fn models(
        &self,
        viewer: Owner,
        listing: &Listing,
        window: &Window,
    ) -> Result<Page<Model>> {
        let Page { items, next } = self.list(viewer, Kind::Model, listing, window).await?;
        Ok(Page { items: self.models_by_id(&items).await?, next })
    }
}
