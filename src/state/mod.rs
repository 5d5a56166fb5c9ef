//! What the user has stored, and a skill's policy in a project that follows from it.

pub mod manifests;
mod private;
mod project;
mod resolved;

use std::collections::BTreeSet;
use std::fs;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

pub use project::{FindSkill, Project, top};
pub use resolved::ResolvedSkill;

use crate::error::{Error, OrCannot, Result};
use crate::policy::config::Config;
use crate::store::Store;

/// The user's home folder, canonical.
pub fn home() -> Result<PathBuf> {
    let remedy = "set HOME to the absolute path of your home folder";
    let home =
        absolute_variable("HOME")?.ok_or_else(|| Error::new("HOME is not set").help(remedy))?;
    // The final `.` makes anything but a folder fail.
    fs::canonicalize(home.join("."))
        .or_cannot(format_args!("use {} as HOME", home.display()))
        .map_err(|error| error.help(remedy))
}

/// The path in a variable, unless it is unset or empty. A relative one is refused, because the
/// current folder, which a skill may have written, would then decide what it names.
pub fn absolute_variable(name: &str) -> Result<Option<PathBuf>> {
    match std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from) {
        Some(path) if path.is_relative() => {
            Err(Error::new(format!("{name} is `{}`, which is a relative path", path.display()))
                .help(format!("set {name} to an absolute path")))
        }
        path => Ok(path),
    }
}

/// The state folder: `~/.skilljail`, or `SKILLJAIL_HOME`.
#[derive(Clone, Debug)]
pub struct State {
    store: Store,
    lock_files: Arc<OnceLock<BTreeSet<String>>>,
}

impl State {
    /// Says where the folder is, and creates nothing.
    pub fn locate(home: &Path) -> Result<Self> {
        Self::at(&absolute_variable("SKILLJAIL_HOME")?.unwrap_or_else(|| home.join(".skilljail")))
    }

    pub fn at(path: &Path) -> Result<Self> {
        Ok(Self { store: Store::at(path)?, lock_files: Arc::default() })
    }

    /// The names in `locks/`, listed once however many skills a command goes through. A lock that
    /// is written later is missed, and its content then counts as not approved at other places.
    pub fn lock_files(&self) -> &BTreeSet<String> {
        self.lock_files.get_or_init(|| {
            let entries = self.root().join("locks").read_dir().into_iter().flatten().flatten();
            entries.flat_map(|entry| entry.file_name().into_string()).collect()
        })
    }

    pub fn config(&self) -> Result<Config> {
        self.read("config.yaml")?.map_or(Ok(Config::default()), |source| Config::parse(&source))
    }
}

impl Deref for State {
    type Target = Store;

    fn deref(&self) -> &Store {
        &self.store
    }
}
