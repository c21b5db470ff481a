//! Uploading, reading and deleting tables.

use serde::Serialize;

use super::references::check_name;
use super::{Format, Payload, Service, User};
use crate::codec;
use crate::error::{Code, Error, Result};
use crate::ingest;
use crate::store::datasets::{Contents, Dataset};
use crate::store::names::Named;
use crate::store::{Page, Window};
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
        user: User,
        name: Option<String>,
        payload: Payload,
    ) -> Result<Dataset> {
        let checked = name.as_deref().map_or(Ok(()), |name| check_name(name, Named::Dataset));
        checked.map_err(|detail| Error::new(Code::InvalidRequest, detail))?;
        let ((table, warnings), admission) = self.read_payload(payload, ingest::read).await?;
        let read = self.workers.run(move || {
            let (columns, stored) = rayon::join(|| table.summary(), || codec::encode(&table));
            Ok((Contents { rows: table.rows, columns, warnings }, stored?, table))
        });
        let (contents, stored, table) = read.await?;
        self.to_the_end(|service| async move {
            let dataset = service
                .store
                .insert_dataset(user.owner, name.as_deref(), &contents, stored)
                .await?;
            service.tables.insert(&dataset.id, table).await;
            drop(admission);
            Ok(dataset)
        })
        .await
    }

    pub async fn dataset(&self, user: User, reference: &str) -> Result<Dataset> {
        let id = self.resolve(user, Named::Dataset, reference).await?.id;
        self.store.dataset(&id).await?.ok_or_else(|| Error::gone("dataset", reference))
    }

    pub async fn datasets(
        &self,
        user: User,
        name: Option<&str>,
        window: Window,
    ) -> Result<Page<Dataset>> {
        self.store.datasets(user.owner, name, window).await
    }

    pub async fn dataset_rows(
        &self,
        user: User,
        reference: &str,
        offset: usize,
        limit: usize,
        format: Format,
    ) -> Result<Vec<u8>> {
        let table = self.table(&self.resolve(user, Named::Dataset, reference).await?.id).await?;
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

    pub async fn delete_dataset(&self, user: User, reference: &str) -> Result<()> {
        let id = self.resolve_exactly(user, Named::Dataset, reference).await?;
        self.to_the_end(|service| async move {
            service.store.delete_dataset(&id).await?;
            service.tables.remove(&id).await;
            Ok(())
        })
        .await
    }
}
