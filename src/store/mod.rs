//! The SQLite file: one writer and a pool of readers. All SQL is in this folder.

mod aliases;
pub mod audit;
mod blobs;
pub mod datasets;
pub mod evaluations;
pub mod items;
pub mod jobs;
mod listing;
pub mod models;
mod paging;
pub mod shares;
pub mod tokens;
pub mod upkeep;
pub mod users;

use std::path::{Path, PathBuf};
use std::time::Duration;

use parking_lot::Mutex;
use sqlx::migrate::MigrateError;
use sqlx::sqlite::{
    SqliteAutoVacuum, SqliteConnectOptions, SqliteJournalMode, SqlitePoolOptions, SqliteSynchronous,
};
use sqlx::{Sqlite, SqlitePool};
use tokio::sync::Notify;

pub use self::listing::{Listing, SortKey};
pub use self::paging::{Page, Window};
use crate::error::{Code, Error, Result};
use crate::limits::Limits;

/// How long to wait for a lock, which only a command beside the server can hold.
const PATIENCE: Duration = Duration::from_secs(60);

pub type Transaction = sqlx::Transaction<'static, Sqlite>;

/// The user whom a row belongs to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, sqlx::Type)]
#[sqlx(transparent)]
pub struct Owner(i64);

impl Owner {
    pub const EVERYONE: Self = Self(0);
    pub const ADMIN: Self = Self(1);
}

pub struct Store {
    writer: SqlitePool,
    readers: SqlitePool,
    /// Tells the housekeeper that the log has grown.
    pub written: Notify,
    /// The blobs that are being written, which look like those that were left half-written.
    unfinished_blobs: Mutex<foldhash::HashSet<String>>,
    path: PathBuf,
    quotas: Quotas,
}

/// What each user may have.
struct Quotas {
    storage: i64,
    queued: u32,
}

impl Store {
    pub async fn open(path: &Path, limits: &Limits) -> Result<Self> {
        let options =
            SqliteConnectOptions::new().filename(path).foreign_keys(true).busy_timeout(PATIENCE);
        // Setting the layout writes to the file, which must not happen to one from a newer release.
        let layout = match path.metadata().is_ok_and(|file| file.len() > 0) {
            true => options.clone(),
            false => options.clone().page_size(16_384).auto_vacuum(SqliteAutoVacuum::Incremental),
        };
        let writing = layout
            .journal_mode(SqliteJournalMode::Wal)
            .synchronous(SqliteSynchronous::Full)
            .pragma("secure_delete", "ON")
            // The log is folded into the file when things are quiet, and in a commit only past 1 GiB.
            .pragma("wal_autocheckpoint", "65536");
        let pool = |size| {
            SqlitePoolOptions::new()
                .max_connections(size)
                .test_before_acquire(false)
                .acquire_timeout(Duration::from_secs(3600))
        };
        let writer = pool(1).idle_timeout(None).max_lifetime(None).connect_with(writing).await?;
        sqlx::migrate!().run(&writer).await.map_err(|cause| match cause {
            MigrateError::VersionMissing(_) => Error::new(
                Code::Conflict,
                "The database is from a newer release of trainyard. Upgrade to open it.",
            ),
            other => Error::internal(other),
        })?;
        let readers = pool(8).connect_lazy_with(options.read_only(true));
        let quotas = Quotas {
            storage: limits.max_storage.try_into().unwrap_or(i64::MAX),
            queued: limits.max_queued,
        };
        Ok(Self {
            writer,
            readers,
            written: Notify::new(),
            unfinished_blobs: Mutex::default(),
            path: path.to_owned(),
            quotas,
        })
    }

    async fn begin(&self) -> Result<Transaction> {
        self.written.notify_one();
        Ok(self.writer.begin_with("BEGIN IMMEDIATE").await?)
    }

    pub async fn close(&self) {
        self.readers.close().await;
        self.writer.close().await;
    }
}

impl From<sqlx::Error> for Error {
    fn from(cause: sqlx::Error) -> Self {
        /// `SQLITE_FULL`, and the failures to write, to sync and to grow the log's index that a quota or a size limit causes.
        const NO_ROOM: [&str; 4] = ["13", "778", "1034", "4874"];
        match cause.as_database_error().and_then(|cause| cause.code()) {
            Some(code) if NO_ROOM.contains(&&*code) => upkeep::no_room(),
            _ => Self::internal(cause),
        }
    }
}

/// A new id, such as `job_5f0c…`.
pub fn new_id(prefix: &str) -> String {
    format!("{prefix}_{:016x}", rand::random::<u64>())
}

/// Whether `text` has the form of a [`new_id`].
pub fn is_id(text: &str, prefix: &str) -> bool {
    let digits = text.strip_prefix(prefix).and_then(|rest| rest.strip_prefix('_'));
    digits.is_some_and(|digits| {
        digits.len() == 16 && digits.bytes().all(|digit| digit.is_ascii_hexdigit())
    })
}
