//! The project that a command works in, and the user that it works for.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::{State, manifests};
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
    /// Where the agent or the command started: the workspace, or a folder in it.
    pub start: PathBuf,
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
    /// A workspace is taken as given. With none, it is the project around the current folder.
    pub fn open(workspace: Option<&Path>, find_skill: FindSkill) -> Result<Self> {
        let is_given = workspace.is_some();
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
            workspace: if is_given { workspace.clone() } else { top(&workspace, &home, &state) },
            start: workspace,
            home,
            state,
            tmp: None,
            session: None,
            given,
            is_preview: false,
            find_skill,
        })
    }

    /// With another start, if that is a canonical folder of the workspace.
    pub fn started_in(self, start: &Path) -> Self {
        let is_real = || start.is_dir() && start.canonicalize().is_ok_and(|it| it == start);
        let fits = paths::within(start, &self.workspace) && is_real();
        if fits { Self { start: start.to_owned(), ..self } } else { self }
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

/// The top of the project that a canonical folder is in: the user's repository around it, below HOME.
///
/// A folder that has grants of its own is a project of its own. They were given with `$WORKSPACE`
/// meaning that folder, and would otherwise lapse or cover the whole repository.
pub fn top(folder: &Path, home: &Path, state: &State) -> PathBuf {
    let mut around = folder.ancestors().take_while(|it| !paths::within(home, it));
    let found = around.find_map(|it| Some((it, it.join(".git").symlink_metadata().ok()?)));
    match found {
        // Anyone can make a `/tmp/.git`.
        Some((top, git))
            if top != folder
                && git.uid() == rustix::process::geteuid().as_raw()
                && !manifests::has_grants(state, folder) =>
        {
            top.to_owned()
        }
        _ => folder.to_owned(),
    }
}
