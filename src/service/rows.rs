//! Rows that come with a request, or that it names.

use bytes::Bytes;

use super::{Admission, Service, User};
use crate::error::{Result, Warning};
use crate::ingest::{self, Options, Upload};
use crate::store::names::Named;
use crate::table::Table;

/// Reading a byte takes about so many operations.
const WORK_PER_BYTE: usize = 32;

/// A file, and what the user said about it.
pub struct Payload {
    pub bytes: Bytes,
    pub options: Options,
    pub admission: Admission,
}

/// Rows in the columns that a model needs.
pub struct Rows {
    pub table: Table,
    /// The dataset that they are from, unless they came with the request.
    pub dataset: Option<String>,
    pub warnings: Vec<Warning>,
}

impl Service {
    /// Reads the columns that `like` has, from the payload or from the dataset that it names.
    pub(super) async fn rows_like<L>(&self, user: User, payload: Payload, like: L) -> Result<Rows>
    where
        L: AsRef<Table> + Send + 'static,
    {
        let max_columns = self.limits.max_columns;
        let read = self.workers.run_sized(WORK_PER_BYTE * payload.bytes.len(), move || {
            let Payload { bytes, options, admission: _admission } = payload;
            let text = ingest::decode(&bytes, &options)?;
            Ok(match ingest::open(&text, &options, max_columns)? {
                Upload::Rows(sheet) => Ok(ingest::read_like(&*sheet, &options, like.as_ref())?),
                Upload::Dataset(reference) => Err((reference, like)),
            })
        });
        match read.await? {
            Ok((table, warnings)) => Ok(Rows { table, dataset: None, warnings }),
            Err((reference, like)) => {
                let dataset = Box::pin(self.dataset_id(user, &reference, "/dataset")).await?;
                let stored = self.table(&dataset).await?;
                let table =
                    self.workers.run(move || ingest::conform(&stored, like.as_ref())).await?;
                Ok(Rows { table, dataset: Some(dataset), warnings: Vec::new() })
            }
        }
    }

    /// The dataset that a request names at `pointer`.
    pub(super) async fn dataset_id(
        &self,
        user: User,
        reference: &str,
        pointer: &str,
    ) -> Result<String> {
        Ok(self
            .resolve(user, Named::Dataset, reference)
            .await
            .map_err(|error| error.at_pointer(pointer))?
            .id)
    }
}
