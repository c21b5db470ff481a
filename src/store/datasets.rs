use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sqlx::types::Json;

use super::audit::{self, Action, Actor};
use super::items::{self, Item, Kind, NewItem, Remarks, item_columns, visible_to};
use super::{Listing, Owner, Page, Store, Window, new_id};
use crate::error::{Result, Warning};
use crate::table::ColumnSummary;

#[derive(Serialize, JsonSchema, sqlx::FromRow)]
pub struct Dataset {
    #[serde(flatten)]
    #[sqlx(flatten)]
    pub item: Item,
    #[serde(flatten)]
    #[sqlx(json)]
    pub contents: Contents,
    /// The ids of the models that keep copies of its rows, or something about each. Deleting the dataset leaves those.
    #[sqlx(json)]
    kept_by: Vec<String>,
    /// For its owner: the number of such models that others have, and have not shared.
    kept_by_others: u32,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Contents {
    pub rows: usize,
    pub columns: Vec<ColumnSummary>,
    pub warnings: Vec<Warning>,
}

impl Store {
    /// Returns its id.
    pub async fn insert_dataset(
        &self,
        actor: &Actor,
        (name, remarks): (Option<&str>, &Remarks),
        contents: &Contents,
        bytes: Vec<u8>,
    ) -> Result<String> {
        let (mut write, id) = (self.begin_with_blob(actor.owner, bytes).await?, new_id("dataset"));
        let item =
            NewItem { kind: Kind::Dataset, id: &id, name, remarks, blob: Some(&write.blob.id) };
        items::insert(&mut write.transaction, actor.owner, item).await?;
        let query = sqlx::query("INSERT INTO datasets (id, contents) VALUES (?, ?)")
            .bind(&id)
            .bind(Json(contents));
        query.execute(&mut *write.transaction).await?;
        audit::commit(write.transaction, actor, Action::Create, &id, None).await.map(|()| id)
    }

    /// Those of `ids` that still exist, in that order, as `viewer` sees them.
    pub async fn datasets_by_id(&self, viewer: Owner, ids: &[String]) -> Result<Vec<Dataset>> {
        let sql = concat!(
            "SELECT ", item_columns!(), ", contents,
             (SELECT json_group_array(id) FROM models m INDEXED BY models_with_rows JOIN items i ON i.seq = m.item WHERE dataset = d.id AND keeps_rows AND ", visible_to!("?1"), ") AS kept_by,
             (SELECT count(*) FROM models m INDEXED BY models_with_rows JOIN items i ON i.seq = m.item WHERE dataset = d.id AND keeps_rows AND dataset_owner = ?1 AND NOT ", visible_to!("?1"), ") AS kept_by_others
             FROM json_each(?2) w CROSS JOIN items i ON i.id = w.value JOIN datasets d ON d.id = i.id"
        );
        Ok(sqlx::query_as(sql).bind(viewer).bind(Json(ids)).fetch_all(&self.readers).await?)
    }

    pub async fn datasets(
        &self,
        viewer: Owner,
        listing: &Listing,
        window: &Window,
    ) -> Result<Page<Dataset>> {
        let Page { items, next } = self.list(viewer, Kind::Dataset, listing, window).await?;
        Ok(Page { items: self.datasets_by_id(viewer, &items).await?, next })
    }
}
