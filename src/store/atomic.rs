//! Replaces one file, so that a reader or a crash sees the old content or the new, whole.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use rustix::fs::{FlockOperation, flock};

use crate::error::{OrCannot, Result};

/// One name serves a whole folder, so the next write there removes what a killed one left.
const DRAFT: &str = ".skilljail.new";

/// An exclusive lock on a folder. It lasts until it is dropped, or its process dies.
pub struct LockedFolder {
    path: PathBuf,
    _lock: File,
}

impl LockedFolder {
    pub fn wait_for(path: &Path) -> io::Result<Self> {
        let folder = File::open(path)?;
        rustix::io::retry_on_intr(|| flock(&folder, FlockOperation::LockExclusive))?;
        Ok(Self { path: path.to_owned(), _lock: folder })
    }

    /// [`write_atomic`], for the holder of the lock.
    pub fn replace(&self, name: impl AsRef<Path>, bytes: &[u8]) -> io::Result<()> {
        replace(&self.path.join(name), DRAFT, bytes)
    }
}

pub(super) fn create(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut file = OpenOptions::new().write(true).create_new(true).mode(0o600).open(path)?;
    file.write_all(bytes).and_then(|()| file.sync_all())
}

/// For a file of the store. The new file has mode 0600.
pub fn write_atomic(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    LockedFolder::wait_for(&path.with_file_name("."))
        .and_then(|folder| folder.replace(path.file_name().unwrap_or_default(), bytes.as_ref()))
        .or_cannot(format_args!("write {}", path.display()))
}

/// The same in a folder of the user's, which any other program may keep locked.
pub fn write_users_file(path: &Path, bytes: impl AsRef<[u8]>) -> Result<()> {
    replace(path, &format!("{DRAFT}.{}", std::process::id()), bytes.as_ref())
        .or_cannot(format_args!("write {}", path.display()))
}

fn replace(path: &Path, draft: &str, bytes: &[u8]) -> io::Result<()> {
    let draft = path.with_file_name(draft);
    let _ = fs::remove_file(&draft);
    create(&draft, bytes)
        .and_then(|()| fs::rename(&draft, path))
        .inspect_err(|_| drop(fs::remove_file(&draft)))
}
