//! Changes several files as one, such as a skill's manifest and the lock that vouches for it.
//!
//! All the changes are first written to a redo log. If the process is killed, the next one to read
//! the store finds that log: a whole one is carried out, and a cut one is dropped.

use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use miniserde::json;

use super::{LockedFolder, Store, atomic, write_atomic};
use crate::error::{OrCannot, Result};
use crate::textfile;

const REDO_LOG: &str = "redo.json";

/// A path in a subfolder of the store, and its new text. None removes the file.
type Change = (String, Option<String>);

/// No other transaction starts while this one lasts. Dropping it changes nothing.
pub struct Transaction<'a> {
    pub store: &'a Store,
    changes: Vec<Change>,
    _lock: LockedFolder,
}

impl Store {
    pub fn begin(&self) -> Result<Transaction<'_>> {
        let root = self.folder("")?;
        let lock =
            LockedFolder::wait_for(&root).or_cannot(format_args!("lock {}", root.display()))?;
        let log = root.join(REDO_LOG);
        if textfile::is_present(&log) {
            let bytes = fs::read(&log).or_cannot(format_args!("read {}", log.display()))?;
            let changes = json::from_str::<Vec<Change>>(&String::from_utf8_lossy(&bytes));
            self.apply(&changes.unwrap_or_default())?;
        }
        Ok(Transaction { store: self, changes: Vec::new(), _lock: lock })
    }

    /// Waits for a commit that is under way, or finishes one that was killed.
    pub(super) fn recover(&self) -> Result<()> {
        match self.root.join(REDO_LOG).is_file() {
            true => self.begin().map(drop),
            false => Ok(()),
        }
    }

    /// The log goes even if a change fails, or every later read would fail in the same way.
    fn apply(&self, changes: &[Change]) -> Result<()> {
        let applied = changes.iter().try_for_each(|(relative, text)| {
            let path = self.root.join(relative);
            let Some(text) = text else { return remove(&path) };
            self.folder(path.parent().unwrap_or(&self.root))?;
            write_atomic(&path, text)
        });
        applied.and(remove(&self.root.join(REDO_LOG)))
    }
}

impl Transaction<'_> {
    pub fn write(&mut self, relative: String, text: String) {
        self.changes.push((relative, Some(text)));
    }

    pub fn remove(&mut self, relative: String) {
        self.changes.push((relative, None));
    }

    pub fn commit(self) -> Result<()> {
        let log = self.store.root.join(REDO_LOG);
        atomic::create(&log, json::to_string(&self.changes).as_bytes())
            .inspect_err(|_| drop(fs::remove_file(&log)))
            .or_cannot(format_args!("write {}", log.display()))?;
        self.store.apply(&self.changes)
    }
}

fn remove(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(()),
        removed => removed.or_cannot(format_args!("remove {}", path.display())),
    }
}
