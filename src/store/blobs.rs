//! Tables and models, in chunks. Large ones go in short transactions, so other writers get their turn.

use futures_util::TryStreamExt;
use sqlx::Row;

use super::{Owner, Store, Transaction, new_id};
use crate::error::Result;

const CHUNK: usize = 1 << 20;
/// The bytes of one transaction.
const BATCH: usize = 32 * CHUNK;

/// A blob that is being written. The sweep leaves it alone until this is dropped.
pub struct Unfinished<'a> {
    pub id: String,
    store: &'a Store,
}

impl Drop for Unfinished<'_> {
    fn drop(&mut self) {
        self.store.unfinished_blobs.lock().remove(&self.id);
    }
}

/// A transaction in which a new blob becomes visible if it commits.
pub struct Attaching<'a> {
    pub transaction: Transaction,
    pub blob: Unfinished<'a>,
}

impl Store {
    pub(super) async fn begin_with_blob(
        &self,
        owner: Owner,
        bytes: Vec<u8>,
    ) -> Result<Attaching<'_>> {
        self.check_room(bytes.len()).await?;
        let (blob, mut written) = (Unfinished { id: new_id("blob"), store: self }, 0);
        self.unfinished_blobs.lock().insert(blob.id.clone());
        loop {
            let (mut transaction, is_last) = (self.begin().await?, bytes.len() - written <= BATCH);
            self.check_quota(&mut *transaction, owner, bytes.len()).await?;
            let sql = "INSERT INTO blobs (id, attached, owner, bytes) VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE SET attached = ?2";
            sqlx::query(sql)
                .bind(&blob.id)
                .bind(is_last)
                .bind(owner)
                .bind(bytes.len() as i64)
                .execute(&mut *transaction)
                .await?;
            for chunk in bytes[written..].chunks(CHUNK).take(BATCH / CHUNK) {
                let query =
                    sqlx::query("INSERT INTO chunks (blob, position, bytes) VALUES (?, ?, ?)");
                query
                    .bind(&blob.id)
                    .bind(written as i64)
                    .bind(chunk)
                    .execute(&mut *transaction)
                    .await?;
                written += chunk.len();
            }
            if is_last {
                return Ok(Attaching { transaction, blob });
            }
            transaction.commit().await?;
        }
    }

    /// None if the blob has been deleted.
    pub async fn blob(&self, id: &str) -> Result<Option<Vec<u8>>> {
        let sql = "SELECT chunks.bytes FROM chunks JOIN blobs ON id = blob WHERE id = ? AND attached ORDER BY position";
        let (mut chunks, mut bytes) = (sqlx::query(sql).bind(id).fetch(&self.readers), Vec::new());
        while let Some(chunk) = chunks.try_next().await? {
            bytes.extend_from_slice(chunk.try_get(0)?);
        }
        Ok(Some(bytes).filter(|bytes| !bytes.is_empty()))
    }

    /// Overwrites the blobs that were deleted or left half-written, and returns their space to the disk.
    pub async fn sweep(&self) -> Result<()> {
        let mut loose: Vec<String> = sqlx::query_scalar("SELECT id FROM blobs WHERE NOT attached")
            .fetch_all(&self.readers)
            .await?;
        loose.retain(|id| !self.unfinished_blobs.lock().contains(id));
        while let Some(id) = loose.last() {
            // Each chunk passes through the log twice, as zeros and as what fills its place.
            let chunks = (self.sizes()?.free as usize / CHUNK / 4).clamp(1, 8);
            let mut transaction = self.begin().await?;
            // One that was attached since it was listed stays.
            let sql = "DELETE FROM chunks WHERE rowid IN (SELECT c.rowid FROM chunks c JOIN blobs ON id = blob WHERE id = ?1 AND NOT attached ORDER BY position DESC LIMIT ?2);
                       DELETE FROM blobs WHERE id = ?1 AND NOT attached AND NOT EXISTS (SELECT 1 FROM chunks WHERE blob = ?1);
                       PRAGMA incremental_vacuum";
            sqlx::query(sql).bind(id).bind(chunks as i64).execute(&mut *transaction).await?;
            let rest = sqlx::query("SELECT 1 FROM blobs WHERE id = ? AND NOT attached")
                .bind(id)
                .fetch_optional(&mut *transaction)
                .await?;
            transaction.commit().await?;
            if rest.is_some() {
                self.checkpoint().await?;
            } else {
                loose.pop();
            }
        }
        Ok(())
    }
}
