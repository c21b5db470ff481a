//! The data directory: private to its owner, and used by one process at a time.

use std::fs::{self, DirBuilder, File, OpenOptions, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

const HEADER: &str = "Authorization: Bearer ";

pub struct DataDir {
    path: PathBuf,
    /// Open for as long as the lock on it must hold.
    handle: File,
}

fn open_private(path: &Path) -> io::Result<File> {
    OpenOptions::new().create(true).write(true).truncate(false).mode(0o600).open(path)
}

impl DataDir {
    pub fn open(path: &Path) -> io::Result<Self> {
        DirBuilder::new().recursive(true).mode(0o700).create(path)?;
        let handle = File::open(path)?;
        handle.try_lock().map_err(|cause| match cause {
            TryLockError::WouldBlock => io::Error::other("another trainyard is using it"),
            TryLockError::Error(cause) => cause,
        })?;
        let directory = Self { path: path.to_owned(), handle };
        // SQLite would let everyone read a file that it made itself.
        open_private(&directory.database())?;
        Ok(directory)
    }

    pub fn database(&self) -> PathBuf {
        self.path.join("trainyard.db")
    }

    pub fn auth_file(&self) -> PathBuf {
        self.path.join("admin-auth")
    }

    /// The saved token. The first start makes one.
    pub fn admin_token(&self) -> io::Result<String> {
        if !self.auth_file().try_exists()? {
            let draft = self.path.join("admin-auth.new");
            let mut file = open_private(&draft)?;
            writeln!(file, "{HEADER}{}", hex::encode(rand::random::<[u8; 32]>()))?;
            file.sync_all()?;
            fs::rename(draft, self.auth_file())?;
            self.handle.sync_all()?;
        }
        let line = fs::read_to_string(self.auth_file())?;
        let token = line.trim().strip_prefix(HEADER).map(|token| token.trim().to_owned());
        token.ok_or_else(|| {
            io::Error::other("admin-auth holds no token; delete it to get a new one")
        })
    }
}
