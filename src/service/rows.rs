//! Rows that come with a request, or that it names.

use bytes::Bytes;

use super::{Admission, Service, User};
use crate::checked;
use crate::error::{Error, Result, Warning};
use crate::ingest::{self, Bounds, Options, Sent};
use crate::learn::decision::Decision;
use crate::store::items::Kind;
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
    /// From the body or from the query.
    pub decision: Option<Decision>,
    pub warnings: Vec<Warning>,
}

impl Service {
    /// Reads the columns that `like` has, from the payload or from the dataset that it names.
    pub(super) async fn rows_like<L>(
        &self,
        user: &User,
        (payload, in_query): (Payload, Option<Decision>),
        like: L,
    ) -> Result<Rows>
    where
        L: AsRef<Table> + Send + 'static,
    {
        let read = self.read_payload(payload, |bytes, options, bounds| {
            Ok((ingest::read_like(bytes, options, bounds, like.as_ref())?, like))
        });
        let ((sent, in_body), like) = read.await?.0;
        if in_body.is_some() && in_query.is_some() {
            return Err(Error::invalid(
                "/decision",
                "Both the body and the query say how to decide. Keep one.",
            ));
        }
        let decision =
            in_body.map(|value| checked::from_json(value, "/decision")).transpose()?.or(in_query);
        match sent {
            Sent::Rows((table, warnings)) => Ok(Rows { table, dataset: None, decision, warnings }),
            Sent::Dataset(reference) => {
                let dataset = Box::pin(self.dataset_id(user, &reference, "/dataset")).await?;
                let stored = self.table(&dataset).await?;
                let table =
                    self.workers.run(move || ingest::conform(&stored, like.as_ref())).await?;
                Ok(Rows { table, dataset: Some(dataset), decision, warnings: Vec::new() })
            }
        }
    }

    /// Lets `read` at the payload within the limits. The admission covers what a packed file turned out to hold.
    pub(super) async fn read_payload<T: Send + 'static>(
        &self,
        Payload { bytes, options, admission }: Payload,
        read: impl FnOnce(&[u8], &Options, &Bounds) -> Result<T> + Send + 'static,
    ) -> Result<(T, Admission)> {
        let operations =
            if ingest::is_packed(&bytes) { usize::MAX } else { WORK_PER_BYTE * bytes.len() };
        let (service, admission) = (self.clone(), parking_lot::Mutex::new(admission));
        let work = move || {
            let make_room = |size| service.admit(&mut admission.lock(), size);
            let outcome =
                read(&bytes, &options, &Bounds { limits: &service.limits, make_room: &make_room })?;
            Ok((outcome, admission.into_inner()))
        };
        self.workers.run_sized(operations, work).await
    }

    /// The dataset that a request names at `pointer`.
    pub(super) async fn dataset_id(
        &self,
        user: &User,
        reference: &str,
        pointer: &str,
    ) -> Result<String> {
        Ok(self
            .resolve(user, Kind::Dataset, reference)
            .await
            .map_err(|error| error.at_pointer(pointer))?
            .id)
    }
}
