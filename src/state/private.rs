//! Which folder is a skill's own in a project.
//!
//! It is `private/ID.HASH`. Version 0.1.0 kept one `private/ID` for all projects, and that goes to the
//! first project in which the skill runs. It stays where it is, as tools store absolute paths in it.
//! Only the link `private/ID.project` is made, in one step that neither a kill nor a rival can split.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::State;
use crate::error::{OrCannot, Result};
use crate::skill::Skill;
use crate::skill::hash::sha256;

pub struct PrivateFolders {
    own: PathBuf,
    shared: PathBuf,
    /// A link that holds the name of the folder which the shared one stands in for.
    heir: PathBuf,
}

impl PrivateFolders {
    pub fn of(skill: &Skill, workspace: &Path, state: &State) -> Self {
        let shared = state.root().join("private").join(skill.id());
        let own = shared.with_extension(&sha256([workspace.as_os_str()])[..16]);
        Self { own, heir: shared.with_extension("project"), shared }
    }

    pub fn current(&self) -> &Path {
        let is_heir = self.heir.read_link().is_ok_and(|name| name == self.name());
        if is_heir { &self.shared } else { &self.own }
    }

    /// Gives the shared folder to this project, unless another has it or this one has its own. True
    /// if it has done so.
    pub fn inherit(&self) -> Result<bool> {
        if !self.shared.is_dir() || self.own.exists() {
            return Ok(false);
        }
        match std::os::unix::fs::symlink(self.name(), &self.heir) {
            Err(fault) if fault.kind() == ErrorKind::AlreadyExists => Ok(false),
            made => made.map(|()| true).or_cannot(format_args!("write {}", self.heir.display())),
        }
    }

    fn name(&self) -> &Path {
        self.own.file_name().unwrap_or_default().as_ref()
    }
}
