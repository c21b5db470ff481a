//! The data directory: private to its owner, and used by one process at a time.

use std::fs::{self, DirBuilder, File, OpenOptions, TryLockError};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use crate::store::tokens::secret_from;

pub const HEADER: &str = "Authorization: Bearer ";

pub struct DataDir {
    path: PathBuf,
    /// Open for as long as the lock on it must hold.
    _lock: Option<File>,
}

fn open_private(path: &Path) -> io::Result<File> {
    OpenOptions::new().create(true).write(true).truncate(false).mode(0o600).open(path)
}

/// A private file that takes its name only once it is whole and on disk. Dropped before that, it is removed.
pub struct Draft {
    file: tempfile::NamedTempFile,
    target: PathBuf,
}

impl Draft {
    pub fn new(target: &Path) -> io::Result<Self> {
        let target = std::path::absolute(target)?;
        Ok(Self {
            file: tempfile::NamedTempFile::new_in(target.parent().unwrap_or(&target))?,
            target,
        })
    }

    pub fn path(&self) -> &Path {
        self.file.path()
    }

    pub fn publish(self) -> io::Result<()> {
        self.file.as_file().sync_all()?;
        self.file.persist(&self.target)?;
        File::open(self.target.parent().unwrap_or(&self.target))?.sync_all()
    }
}

impl DataDir {
    /// For the one process that serves from it.
    pub fn open(path: &Path) -> io::Result<Self> {
        DirBuilder::new().recursive(true).mode(0o700).create(path)?;
        let handle = File::open(path)?;
        handle.try_lock().map_err(|cause| match cause {
            TryLockError::WouldBlock => io::Error::other("another trainyard is using it"),
            TryLockError::Error(cause) => cause,
        })?;
        let directory = Self { path: path.to_owned(), _lock: Some(handle) };
        // SQLite would let everyone read a file that it made itself.
        open_private(&directory.database())?;
        Ok(directory)
    }

    /// For a command that may run beside the server.
    pub fn existing(path: &Path) -> Result<Self, String> {
        let directory = Self { path: path.to_owned(), _lock: None };
        let blame = |cause| {
            format!(
                "cannot open {}: {cause}. Name the server's directory with --data-dir.",
                directory.database().display()
            )
        };
        directory.database().metadata().map_err(blame)?;
        Ok(directory)
    }

    pub fn database(&self) -> PathBuf {
        self.path.join("trainyard.db")
    }

    pub fn auth_file(&self) -> PathBuf {
        self.path.join("admin-auth")
    }

    pub fn save_admin_token(&self, secret: &str) -> io::Result<()> {
        let (draft, database) = (Draft::new(&self.auth_file())?, self.database().metadata()?);
        fs::write(draft.path(), format!("{HEADER}{secret}\n"))?;
        // Written by root, it must still be the server's to read.
        std::os::unix::fs::chown(draft.path(), Some(database.uid()), None)?;
        draft.publish()
    }

    /// The saved token. The first start makes one.
    pub fn admin_token(&self) -> io::Result<String> {
        if !self.auth_file().try_exists()? {
            self.save_admin_token(&secret_from(rand::random()))?;
        }
        let line = fs::read_to_string(self.auth_file())?;
        let token = line.trim().strip_prefix(HEADER).map(|token| token.trim().to_owned());
        token.ok_or_else(|| {
            io::Error::other("admin-auth holds no token; delete it to get a new one")
        })
    }
}
