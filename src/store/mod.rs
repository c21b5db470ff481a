//! The SQLite file: one writer and a pool of readers. All SQL is in this folder.

pub mod blobs;
pub mod datasets;
pub mod evaluations;
pub mod jobs;
pub mod models;
pub mod names;

use std::path::Path;

use schemars::JsonSchema;
use serde::Serialize;
use sqlx::migrate::MigrateError;
use sqlx::sqlite::{
    SqliteAutoVacuum, SqliteConnectOptions, SqliteJournalMode, SqlitePoolOptions, SqliteSynchronous,
};
use sqlx::{Sqlite, SqlitePool};
use tokio::sync::{Notify, RwLock};

use crate::error::{Code, Error, Result};

pub type Transaction = sqlx::Transaction<'static, Sqlite>;

/// The user whom a row belongs to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, sqlx::Type)]
#[sqlx(transparent)]
pub struct Owner(i64);

impl Owner {
    pub const ADMIN: Self = Self(1);
}

pub struct Store {
    writer: SqlitePool,
    readers: SqlitePool,
    /// Tells the housekeeper that the log has grown.
    pub written: Notify,
    /// Shared by those who are writing a blob, and taken whole by the sweep.
    blob_writers: RwLock<()>,
}

impl Store {
    pub async fn open(path: &Path) -> Result<Self> {
        let options = SqliteConnectOptions::new().filename(path).foreign_keys(true);
        // Setting the layout writes to the file, which must not happen to one from a newer release.
        let layout = match path.metadata().is_ok_and(|file| file.len() > 0) {
            true => options.clone(),
            false => options.clone().page_size(16_384).auto_vacuum(SqliteAutoVacuum::Incremental),
        };
        let writing = layout
            .journal_mode(SqliteJournalMode::Wal)
            .synchronous(SqliteSynchronous::Full)
            // The log is folded into the file when things are quiet, and in a commit only past 1 GiB.
            .pragma("wal_autocheckpoint", "65536");
        let pool = |size| SqlitePoolOptions::new().max_connections(size).test_before_acquire(false);
        let patient = std::time::Duration::from_secs(3600);
        let writer = pool(1)
            .acquire_timeout(patient)
            .idle_timeout(None)
            .max_lifetime(None)
            .connect_with(writing)
            .await?;
        sqlx::migrate!().run(&writer).await.map_err(|cause| match cause {
            MigrateError::VersionMissing(_) => Error::new(
                Code::Conflict,
                "The database is from a newer release of trainyard. Upgrade to open it.",
            ),
            other => Error::internal(other),
        })?;
        let readers = pool(8).connect_lazy_with(options.read_only(true));
        Ok(Self { writer, readers, written: Notify::new(), blob_writers: RwLock::default() })
    }

    pub async fn begin(&self) -> Result<Transaction> {
        self.written.notify_one();
        Ok(self.writer.begin_with("BEGIN IMMEDIATE").await?)
    }

    /// Folds the log into the file, and gives the log's space back.
    pub async fn checkpoint(&self) -> Result<()> {
        sqlx::query("PRAGMA wal_checkpoint(TRUNCATE)").execute(&self.writer).await?;
        Ok(())
    }

    pub async fn ping(&self) -> Result<()> {
        sqlx::query("SELECT 1 FROM users LIMIT 1").execute(&self.readers).await?;
        Ok(())
    }

    pub async fn close(&self) {
        self.readers.close().await;
        self.writer.close().await;
    }
}

impl From<sqlx::Error> for Error {
    fn from(cause: sqlx::Error) -> Self {
        const SQLITE_FULL: &str = "13";
        match cause.as_database_error().and_then(|cause| cause.code()).as_deref() {
            Some(SQLITE_FULL) => Self::new(
                Code::StorageFull,
                "The server's disk is full. Free some space, and try again.",
            ),
            _ => Self::internal(cause),
        }
    }
}

/// A new id, such as `job_5f0c…`.
pub fn new_id(prefix: &str) -> String {
    format!("{prefix}_{:016x}", rand::random::<u64>())
}

/// Which part of a list to read.
#[derive(Clone, Copy)]
pub struct Window {
    /// Only rows whose `seq` is below this.
    pub before: i64,
    pub limit: u32,
}

/// Part of a list, newest first.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "{T}List")]
pub struct Page<T> {
    pub items: Vec<T>,
    /// Send this as `after` to get the next part. Null at the end.
    pub next: Option<String>,
}

impl Window {
    /// One row more than the limit shows whether the list goes on.
    fn rows_to_read(self) -> u32 {
        self.limit + 1
    }

    fn page<T>(self, mut items: Vec<T>, seq: impl Fn(&T) -> i64) -> Page<T> {
        let goes_on = items.len() > self.limit as usize;
        items.truncate(self.limit as usize);
        Page { next: items.last().filter(|_| goes_on).map(|last| seq(last).to_string()), items }
    }
}
