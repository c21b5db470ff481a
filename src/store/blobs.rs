//! Tables and models, in chunks. Large ones go in short transactions, so other writers get their turn.

use bytes::Bytes;
use futures_util::TryStreamExt;
use sqlx::Row;

use super::{Store, Transaction, new_id};
use crate::error::Result;

const CHUNK: usize = 1 << 20;
const CHUNKS_PER_TRANSACTION: usize = 32;
const BATCH: usize = CHUNK * CHUNKS_PER_TRANSACTION;

/// A blob that lacks only its last chunks, and is not yet visible.
struct Staged {
    id: String,
    bytes: Bytes,
    written: usize,
}

impl Staged {
    async fn write_batch(&mut self, transaction: &mut Transaction) -> Result<()> {
        let is_last = self.bytes.len() - self.written <= BATCH;
        sqlx::query("INSERT INTO blobs (id, attached) VALUES (?1, ?2) ON CONFLICT DO UPDATE SET attached = ?2")
            .bind(&self.id)
            .bind(is_last)
            .execute(&mut **transaction)
            .await?;
        for chunk in self.bytes[self.written..].chunks(CHUNK).take(CHUNKS_PER_TRANSACTION) {
            sqlx::query("INSERT INTO chunks (blob, position, bytes) VALUES (?, ?, ?)")
                .bind(&self.id)
                .bind(self.written as i64)
                .bind(chunk)
                .execute(&mut **transaction)
                .await?;
            self.written += chunk.len();
        }
        Ok(())
    }
}

/// A transaction in which a new blob becomes visible if it commits.
pub struct Attaching<'a> {
    pub blob: String,
    pub transaction: Transaction,
    _writing: tokio::sync::RwLockReadGuard<'a, ()>,
}

impl Store {
    pub async fn begin_with_blob(&self, bytes: Vec<u8>) -> Result<Attaching<'_>> {
        let writing = self.blob_writers.read().await;
        let mut staged = Staged { id: new_id("blob"), bytes: bytes.into(), written: 0 };
        loop {
            let mut transaction = self.begin().await?;
            staged.write_batch(&mut transaction).await?;
            if staged.written == staged.bytes.len() {
                return Ok(Attaching { blob: staged.id, transaction, _writing: writing });
            }
            transaction.commit().await?;
        }
    }

    /// None if the blob has been deleted.
    pub async fn blob(&self, id: &str) -> Result<Option<Vec<u8>>> {
        let sql = "SELECT bytes FROM chunks JOIN blobs ON id = blob WHERE id = ? AND attached ORDER BY position";
        let (mut chunks, mut bytes) = (sqlx::query(sql).bind(id).fetch(&self.readers), Vec::new());
        while let Some(chunk) = chunks.try_next().await? {
            bytes.extend_from_slice(chunk.try_get(0)?);
        }
        Ok(Some(bytes).filter(|bytes| !bytes.is_empty()))
    }

    /// Removes blobs that were deleted or left half-written, and returns their space to the disk.
    pub async fn sweep(&self) -> Result<()> {
        let loose: Vec<String> = {
            // A blob that is still being written looks the same, so those must finish first.
            let _no_writers = self.blob_writers.write().await;
            sqlx::query_scalar("SELECT id FROM blobs WHERE NOT attached")
                .fetch_all(&self.readers)
                .await?
        };
        for id in loose {
            let mut is_gone = false;
            while !is_gone {
                let mut transaction = self.begin().await?;
                let removed = sqlx::query("DELETE FROM chunks WHERE rowid IN (SELECT rowid FROM chunks WHERE blob = ? LIMIT ?)")
                    .bind(&id)
                    .bind(CHUNKS_PER_TRANSACTION as i64)
                    .execute(&mut *transaction)
                    .await?;
                is_gone = removed.rows_affected() < CHUNKS_PER_TRANSACTION as u64;
                sqlx::query("DELETE FROM blobs WHERE id = ? AND ?")
                    .bind(&id)
                    .bind(is_gone)
                    .execute(&mut *transaction)
                    .await?;
                sqlx::query("PRAGMA incremental_vacuum").execute(&mut *transaction).await?;
                transaction.commit().await?;
            }
        }
        Ok(())
    }
}
