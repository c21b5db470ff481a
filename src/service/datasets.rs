//! Uploading, reading and deleting tables.

use serde::Serialize;

use super::items::check_tags;
use super::references::check_name;
use super::{Format, Payload, Retry, Service, User};
use crate::codec;
use crate::error::{Code, Error, Result};
use crate::ingest;
use crate::store::datasets::{Contents, Dataset};
use crate::store::items::{Kind, Remarks};
use crate::store::{Listing, Page, Window};
use crate::table::Records;

#[derive(Serialize, schemars::JsonSchema)]
#[schemars(rename = "Rows")]
pub struct RowsJson<'a> {
    /// Each maps column names to values. A missing value is null.
    #[schemars(with = "Vec<serde_json::Map<String, serde_json::Value>>")]
    rows: Records<'a>,
}

impl Service {
    pub async fn upload(
        &self,
        user: &User,
        (name, remarks): (Option<String>, Remarks),
        payload: Payload,
        retry: Retry,
    ) -> Result<Dataset> {
        let checked = name.as_deref().map_or(Ok(()), |name| check_name(name, "dataset"));
        checked
            .and(check_tags(&remarks).map_err(|error| error.detail))
            .map_err(|detail| Error::new(Code::InvalidRequest, detail))?;
        let body = payload.bytes.clone();
        let create = |actor| async {
            self.store.check_quota_left(user.owner()).await?;
            let ((table, warnings), admission) = self.read_payload(payload, ingest::read).await?;
            let read = self.workers.run(move || {
                let (columns, stored) = rayon::join(|| table.summary(), || codec::encode(&table));
                Ok((Contents { rows: table.rows, columns, warnings }, stored?, table))
            });
            let (contents, stored, table) = read.await?;
            self.to_the_end(|service| async move {
                let id = service
                    .store
                    .insert_dataset(&actor, (name.as_deref(), &remarks), &contents, stored)
                    .await?;
                service.tables.insert(&id, table).await;
                drop(admission);
                Ok(id)
            })
            .await
        };
        self.dataset_by_id(user, self.once(user, (&retry, body), create).await?).await
    }

    async fn dataset_by_id(&self, user: &User, id: String) -> Result<Dataset> {
        let mut found = self.store.datasets_by_id(user.owner(), std::slice::from_ref(&id)).await?;
        found.pop().ok_or_else(|| Error::gone("dataset", &id))
    }

    pub async fn dataset(&self, user: &User, reference: &str) -> Result<Dataset> {
        self.dataset_by_id(user, self.resolve(user, Kind::Dataset, reference).await?.id).await
    }

    pub async fn datasets(
        &self,
        user: &User,
        listing: Listing,
        window: Window,
    ) -> Result<Page<Dataset>> {
        self.store.datasets(user.owner(), &listing, &window).await
    }

    pub async fn dataset_rows(
        &self,
        user: &User,
        reference: &str,
        offset: usize,
        limit: usize,
        format: Format,
    ) -> Result<Vec<u8>> {
        let table = self.table(&self.resolve(user, Kind::Dataset, reference).await?.id).await?;
        let rows = offset.min(table.rows)..offset.saturating_add(limit).min(table.rows);
        let row_bytes: usize = table.columns.iter().map(|column| column.name.len() + 24).sum();
        let loan = self.budget.borrow_now(rows.len() as f64 * row_bytes as f64)?;
        self.workers
            .run(move || {
                let _loan = loan;
                match format {
                    Format::Csv => table.to_csv(rows),
                    Format::Json => serde_json::to_vec(&RowsJson { rows: Records(&table, rows) })
                        .map_err(Error::internal),
                }
            })
            .await
    }
}
