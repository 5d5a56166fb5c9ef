//! The rules for a harness's built-in tools, which work on the host and not inside the jail.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::Denial;
use super::files::{Cause, Files, Kind, fold, name_matches, system};
use super::masks::Content;
use crate::paths::{self, Resolved, within, within_any};

/// A search is told of each hidden path on its command line, which has room for no more.
const MAX_HIDDEN: usize = 1_000;

#[derive(Clone, Copy, Debug)]
pub enum ToolCall<'a> {
    Read(&'a HostPath, &'a SessionFiles),
    /// Writing a file, and making the folders above it.
    Write(&'a HostPath, &'a SessionFiles),
    /// Loading a file, or a folder's names, that a skill's text mentions.
    Mention(&'a HostPath),
    /// Reading every file below a folder, less what [`Files::exclusions`] names and these masked ones.
    Search(&'a HostPath, &'a [PathBuf]),
    /// Listing every name below `reach`, which is in `root`. Nothing can be left out of that.
    List {
        root: &'a HostPath,
        reach: &'a Path,
        /// Those of the hidden paths in `root` that are folders.
        hidden_folders: &'a [PathBuf],
    },
    Agent {
        /// It would not share the session whose jail is on.
        has_own_session: bool,
    },
    /// Running a command in a shell that the jail's prefix does not start.
    OtherShell,
}

/// A path that a tool names, with what the hook found there.
#[derive(Debug)]
pub struct HostPath {
    pub resolved: Resolved,
    pub is_folder: bool,
    pub content: Content,
    /// Nothing has that name yet, not even a broken link.
    pub is_new: bool,
    pub created: Option<SystemTime>,
    /// The folders above it that do not exist.
    pub missing_folders: Vec<PathBuf>,
}

/// The harness's own files for one session, which no manifest names. The paths are canonical.
#[derive(Debug, Default)]
pub struct SessionFiles {
    /// The project's memory.
    pub memory: Option<PathBuf>,
    /// The folders in which long output is saved.
    pub output: Vec<PathBuf>,
    /// When the jail came on. Output from before then may hold what the skill may not read.
    pub jailed_since: Option<SystemTime>,
    /// The folder of plans, which all projects share.
    pub plans: PathBuf,
    /// The plan that this session has made.
    pub plan: Option<PathBuf>,
    pub is_planning: bool,
}

/// What a search must leave out.
pub struct Exclusions<'a> {
    /// Patterns for a name at any depth.
    pub names: Vec<&'a str>,
    /// The other hidden paths, relative to the searched folder.
    pub paths: Vec<PathBuf>,
}

impl SessionFiles {
    /// Whether a write makes a new plan, which is then this session's.
    pub fn is_new_plan(&self, file: &HostPath) -> bool {
        let path = &file.resolved.path;
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        // Claude Code would load a `CLAUDE.md` there as instructions. Its own names have a hyphen.
        let is_plans_name = name.ends_with(".md") && name.contains('-');
        let may_start = self.plan.is_none() || self.is_planning;
        file.is_new && is_plans_name && may_start && path.parent() == Some(&self.plans)
    }

    fn may_write(&self, file: &HostPath) -> bool {
        self.plan.as_ref() == Some(&file.resolved.path) || self.is_new_plan(file)
    }

    fn may_read(&self, file: &HostPath) -> bool {
        let path = &file.resolved.path;
        let is_recent = file.created.zip(self.jailed_since).is_some_and(|(at, since)| at >= since);
        self.plan.as_ref() == Some(path)
            || within_any(path, &self.memory)
            || is_recent && within_any(path, &self.output)
    }
}

impl Files {
    /// None in the jail's own temporary folder, where nothing is hidden.
    pub fn exclusions(&self, root: &Path) -> Option<Exclusions<'_>> {
        if self.covered(Kind::Scratch, root) {
            return None;
        }
        let names: Vec<&str> = self.names.hidden().collect();
        let is_named = |path: &Path| {
            // A search compares names by ASCII's letter cases alone.
            let name = path.file_name().filter(|name| name.is_ascii());
            name.is_some_and(|name| names.iter().any(|it| name_matches(it, name)))
        };
        let others = self.hidden_in(root).filter(|path| !is_named(path));
        let paths = others.filter_map(|path| Some(paths::below(&path, root)?.to_owned())).collect();
        Some(Exclusions { names, paths })
    }
}

pub(super) fn decide(files: &Files, call: ToolCall) -> Result<(), Denial> {
    match call {
        ToolCall::Read(file, own) => {
            file.path()?;
            if own.may_read(file) { Ok(()) } else { file.read(files) }
        }
        ToolCall::Write(file, own) => {
            let path = file.path()?;
            if own.may_write(file) {
                return Ok(());
            }
            files.with_content((path, &file.content), true, files.write(path))?;
            file.missing_folders.iter().try_for_each(|folder| files.make_folder(folder))
        }
        ToolCall::Mention(folder) if folder.is_folder => files.list(folder.path()?),
        ToolCall::Mention(file) => file.read(files),
        // These two ask `read`, since `list` also holds where only some of the files are granted.
        ToolCall::Search(root, masked) => {
            let root = root.path()?;
            files.read(root)?;
            let is_too_much =
                files.exclusions(root).is_some_and(|it| it.paths.len() + masked.len() > MAX_HIDDEN);
            if is_too_much { Err(Denial::TooMuchHidden) } else { Ok(()) }
        }
        // As in the jail, a hidden folder's own name may be seen, and nothing below it.
        ToolCall::List { root, reach, hidden_folders } => {
            files.read(root.path()?)?;
            let reach = fold::path(reach);
            let is_reached = |folder: &&PathBuf| {
                let folder = fold::path(folder);
                within(&folder, &reach) || within(&reach, &folder)
            };
            let reached = hidden_folders.iter().find(is_reached);
            reached.map_or(Ok(()), |folder| Err(Denial::HiddenFolder(folder.clone())))
        }
        ToolCall::Agent { has_own_session: false } => Ok(()),
        ToolCall::Agent { .. } => Err(never("an agent that would run outside the jail")),
        ToolCall::OtherShell => Err(never("a shell that would run outside the jail")),
    }
}

impl HostPath {
    fn read(&self, files: &Files) -> Result<(), Denial> {
        let path = self.path()?;
        files.with_content((path, &self.content), false, files.read(path))
    }

    /// `/proc/self` is another folder for each process, so where the hook got by way of it says
    /// nothing about where the tool will get.
    fn path(&self) -> Result<&Path, Denial> {
        let Resolved { path, links, .. } = &self.resolved;
        let mut ways = links.iter().map(|link| &link.at).chain([path]);
        match ways.any(|way| within_any(way, &system::profile().special)) {
            true => Err(never("the host's /proc and /dev, which are not the jail's")),
            false => Ok(path),
        }
    }
}

fn never(what: &str) -> Denial {
    Denial::Guarded(Cause::Never(what.to_owned()))
}
