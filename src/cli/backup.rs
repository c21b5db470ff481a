//! Copies of the database, and the way back from one.

use std::path::Path;

use super::Outcome;
use super::data_dir::{DataDir, Draft};
use crate::store::upkeep;

async fn copy(from: &Path, to: &Path) -> Outcome {
    let blame =
        |cause: String| format!("cannot copy {} to {}: {cause}", from.display(), to.display());
    let draft = Draft::new(to).map_err(|cause| blame(cause.to_string()))?;
    upkeep::copy(from, draft.path()).await.map_err(|cause| blame(cause.to_string()))?;
    Ok(draft.publish()?)
}

#[tokio::main(flavor = "current_thread")]
pub async fn backup(data_dir: &Path, file: &Path) -> Outcome {
    if file.symlink_metadata().is_ok() {
        return Err(format!("{} exists. Name a new file.", file.display()).into());
    }
    copy(&DataDir::existing(data_dir)?.database(), file).await
}

#[tokio::main(flavor = "current_thread")]
pub async fn restore(data_dir: &Path, file: &Path) -> Outcome {
    file.metadata().map_err(|cause| format!("cannot read {}: {cause}", file.display()))?;
    let directory = DataDir::open(data_dir)?;
    // SQLite would apply a log that is left there to the restored file.
    if directory.database().metadata()?.len() > 0
        || directory.database().with_extension("db-wal").exists()
    {
        return Err(format!(
            "{} has a database. Move that directory away, or name another with --data-dir.",
            data_dir.display()
        )
        .into());
    }
    copy(file, &directory.database()).await
}
