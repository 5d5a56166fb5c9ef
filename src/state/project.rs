//! The project that a command works in, and the user that it works for.

use std::path::{Path, PathBuf};

use super::State;
use crate::error::{Error, OrCannot, Result};
use crate::paths;
use crate::skill::Skill;

/// Finds an installed skill by its name. Only a harness knows where skills are installed.
pub type FindSkill = fn(&Project, &str) -> Result<Skill>;

/// Its public paths are canonical.
#[derive(Clone)]
pub struct Project {
    pub home: PathBuf,
    pub workspace: PathBuf,
    pub state: State,
    /// `$TMP`, if it is not to be a new folder.
    pub tmp: Option<PathBuf>,
    /// The agent's session, if the command is one of its own.
    pub session: Option<String>,
    /// The workspace as it was given, if that was an absolute path. It may run through links.
    pub(super) given: Option<PathBuf>,
    pub(super) is_preview: bool,
    find_skill: FindSkill,
}

impl Project {
    /// With no workspace, it is the current folder.
    pub fn open(workspace: Option<&Path>, find_skill: FindSkill) -> Result<Self> {
        let given = workspace.unwrap_or(Path::new("."));
        let workspace = paths::absolute(given)
            .and_then(|path| path.canonicalize())
            .or_cannot(format_args!("open the workspace `{}`", given.display()))?;
        if !workspace.is_dir() {
            return Err(Error::new(format!("the workspace `{}` is not a folder", given.display())));
        }
        let (home, given) = (super::home()?, given.is_absolute().then(|| given.to_owned()));
        let state = State::locate(&home)?;
        Ok(Self {
            home,
            workspace,
            state,
            tmp: None,
            session: None,
            given,
            is_preview: false,
            find_skill,
        })
    }

    /// For going through every installed skill, where searching the project once for each of them
    /// would take quadratic time. See [`crate::policy::Context::is_preview`].
    pub fn preview(&self) -> Self {
        Self { is_preview: true, ..self.clone() }
    }

    pub(super) fn installed(&self, name: &str) -> Result<Skill> {
        (self.find_skill)(self, name)
    }
}
