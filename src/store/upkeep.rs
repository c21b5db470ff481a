//! The file itself: its log, its size, and copies of it.

use std::path::Path;

use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{AssertSqlSafe, ConnectOptions, Connection};

use super::{PATIENCE, Store};
use crate::error::{Code, Error, Result};

/// Left free, so that there is always room to delete.
const RESERVE: u64 = 2 << 20;

/// Counts over all users.
#[derive(sqlx::FromRow)]
pub struct Totals {
    pub users: i64,
    pub datasets: i64,
    pub models: i64,
    pub stored_bytes: i64,
    pub queued: i64,
    pub longest_wait: i64,
}

pub struct Sizes {
    pub database: u64,
    pub log: u64,
    /// Of the disk.
    pub free: u64,
}

pub(super) fn no_room() -> Error {
    Error::new(
        Code::StorageFull,
        "The server's disk is full, or cannot be written. Free some space, and try again.",
    )
}

impl Store {
    /// Folds the log into the file, and empties it. False if a reader, such as a backup, still needs it.
    pub async fn checkpoint(&self) -> Result<bool> {
        // Writers queue behind it, so it waits for readers only briefly.
        let mut writer = self.writer.acquire().await?;
        let outcome =
            sqlx::query_scalar("PRAGMA busy_timeout = 50; PRAGMA wal_checkpoint(TRUNCATE)")
                .fetch_all(&mut *writer)
                .await;
        sqlx::query(AssertSqlSafe(format!("PRAGMA busy_timeout = {}", PATIENCE.as_millis())))
            .execute(&mut *writer)
            .await?;
        Ok(outcome?.last() == Some(&0_i64))
    }

    pub fn sizes(&self) -> Result<Sizes> {
        let size = |path: &Path| path.metadata().map_or(0, |file| file.len());
        let disk = rustix::fs::statvfs(&self.path).map_err(Error::internal)?;
        Ok(Sizes {
            database: size(&self.path),
            log: size(&self.path.with_extension("db-wal")),
            free: disk.f_bavail.saturating_mul(disk.f_frsize),
        })
    }

    /// Bytes go to the log and then to the file. A log that filled the disk could never be folded in, nor anything deleted.
    pub(super) async fn check_room(&self, bytes: usize) -> Result<()> {
        let fits =
            || self.sizes().map(|sizes| sizes.free >= 2 * bytes as u64 + sizes.log + RESERVE);
        if fits()? || self.checkpoint().await.is_ok() && fits()? { Ok(()) } else { Err(no_room()) }
    }

    pub async fn totals(&self) -> Result<Totals> {
        let sql = "SELECT (SELECT count(*) FROM users) AS users, (SELECT count(*) FROM datasets) AS datasets, (SELECT count(*) FROM models) AS models,
                   (SELECT sum(storage) FROM users) AS stored_bytes, count(*) AS queued, coalesce(unixepoch() - unixepoch(min(created_at)), 0) AS longest_wait
                   FROM jobs WHERE finished_at IS NULL AND status = 'queued'";
        Ok(sqlx::query_as(sql).fetch_one(&self.readers).await?)
    }

    pub async fn ping(&self) -> Result<()> {
        sqlx::query("SELECT 1 FROM users LIMIT 1").execute(&self.readers).await?;
        Ok(())
    }
}

/// Writes the database at `from`, as it is at one moment, to the empty file `to`, and checks the copy. Others may go on writing.
pub async fn copy(from: &Path, to: &Path) -> Result<()> {
    let open = async |path| {
        SqliteConnectOptions::new()
            .filename(path)
            .read_only(true)
            .busy_timeout(PATIENCE)
            .connect()
            .await
    };
    let mut source = open(from).await?;
    sqlx::query("VACUUM INTO ?").bind(to.to_str()).execute(&mut source).await?;
    source.close().await?;
    let mut copy = open(to).await?;
    let verdict: String =
        sqlx::query_scalar("SELECT quick_check FROM pragma_quick_check, users LIMIT 1")
            .fetch_one(&mut copy)
            .await?;
    copy.close().await?;
    if verdict == "ok" {
        Ok(())
    } else {
        Err(Error::internal(format!("the database is damaged: {verdict}")))
    }
}
