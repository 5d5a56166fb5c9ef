//! Works out the guards: the places that are carved out of every grant.

use std::collections::{BTreeMap, HashSet};
use std::ffi::OsStr;
use std::fs::DirEntry;
use std::os::unix::fs::{DirEntryExt, MetadataExt};
use std::path::{Path, PathBuf};

use super::classes::{self, RUN_WRITTEN_CODE};
use super::git::{self, is_dot_git};
use super::names::{HARNESS_SETTINGS, is_venv};
use super::scan::{self, Findings, Search, Sorted};
use super::{Cause, Files, Grant, Guard, Kind, system};
use crate::channel;
use crate::error::Result;
use crate::paths::{self, Resolved, within, within_any};
use crate::policy::Context;
use crate::policy::programs::Programs;
use crate::store::Store;

pub struct Carver<'a> {
    pub files: &'a mut Files,
    pub context: &'a Context,
    /// What is there and unwritable, for a jail that has only mounts to guard it with.
    pub frozen: Vec<PathBuf>,
    /// Whether anything is writable. If not, it does not matter where a protected place leads.
    writes: bool,
    /// Guarded files with more than one name, by inode and device.
    shared: BTreeMap<(u64, u64), Guard>,
    /// How many more entries of sensitive folders may be looked at for links.
    budget: usize,
    resolver: paths::Resolver,
}

fn never(what: &str, hides: bool) -> Guard {
    Guard { hides, cause: Cause::Never(what.to_owned()) }
}

pub fn protected(class: &str) -> Guard {
    Guard { hides: false, cause: Cause::Class(class.to_owned()) }
}

impl<'a> Carver<'a> {
    pub fn new(files: &'a mut Files, context: &'a Context) -> Self {
        let writes = files.of_kind(Kind::Write).next().is_some();
        let (frozen, shared, resolver) = Default::default();
        Self { files, context, frozen, writes, shared, budget: scan::BUDGET, resolver }
    }

    /// The undeclared classes' own places.
    pub fn classes(&mut self, declared: &[&str]) -> Result<()> {
        let (context, profile) = (self.context, classes::profile());
        let harness = context.home.join(&profile.harness.folder);
        let moved = profile.moved_places(context);
        for class in profile.classes.iter().filter(|class| !declared.contains(&&*class.name)) {
            for (path, guard) in class.places(&context.home) {
                for (usual, moved) in moved.iter().filter(|(usual, _)| within(&path, usual)) {
                    let rest = paths::below(&path, usual).into_iter().flatten();
                    self.guard(&moved.iter().chain(rest).collect::<PathBuf>(), &guard)?;
                }
                // Names already cover the harness's folder, and they leave its worktrees out.
                if path.as_os_str() != harness.as_os_str() || path.is_symlink() {
                    self.guard(&path, &guard)?;
                }
            }
        }
        Ok(())
    }

    /// What no manifest can be granted.
    pub fn never_grantable(&mut self) -> Result<()> {
        let Context { home, skill, workspace, state, tmp, .. } = self.context;
        let state_guard = never("SkillJail's state", true);
        for path in [state.as_path(), &home.join(".skilljail")].into_iter().chain(tmp.parent()) {
            self.pin(path, &state_guard);
        }
        self.insert(skill, &never("an installed skill", false));
        if !self.writes {
            return Ok(());
        }
        // Its hard links need no guard, as the kernel lets nobody write to a running program.
        if let Ok(binary) = std::env::current_exe() {
            self.insert(&binary, &never("SkillJail's own binary", false));
        }
        let profile = classes::profile();
        for path in profile.harness_paths.iter().filter_map(|entry| classes::place(entry, home)) {
            self.guard(&path, &never(HARNESS_SETTINGS, false))?;
        }
        self.harness(&home.join(&profile.harness.folder))?;
        if let Some(moved) = self.context.var("CLAUDE_CONFIG_DIR") {
            let moved = workspace.join(moved);
            self.guard(&moved.join(".claude.json"), &never(HARNESS_SETTINGS, false))?;
            self.harness(&moved)?;
        }
        for folder in self.context.search_path() {
            let is_projects = !within(home, workspace)
                && self
                    .resolver
                    .resolve(&folder)
                    .is_ok_and(|folder| within(&folder.path, workspace));
            if !is_projects {
                self.pin(&folder, &never("a folder on PATH", false));
            } else if !self.files.run_written_code {
                self.pin(&folder, &protected(RUN_WRITTEN_CODE));
            }
        }
        Ok(())
    }

    fn harness(&mut self, folder: &Path) -> Result<()> {
        let guard = never(HARNESS_SETTINGS, false);
        let mut names = classes::profile().harness.never.iter();
        names.try_for_each(|name| self.guard(&folder.join(name), &guard))
    }

    /// A tree is writable or holds code, not both. A link that leads to code chooses it, so it is code.
    pub fn code(&mut self, programs: &Programs) {
        let files = &*self.files;
        let overlaps = |code: &&PathBuf| {
            let mut writable = files.of_kind(Kind::Write);
            writable.any(|grant| within(code, &grant.root) || within(&grant.root, code))
        };
        let links = programs.links.iter().map(|link| &link.at);
        let code = files.code.iter().chain(&files.programs).chain(&programs.loaders).chain(links);
        let code = code.filter(|_| !files.run_written_code).filter(overlaps);
        for path in code.cloned().collect::<Vec<_>>() {
            self.insert(&path, &protected(RUN_WRITTEN_CODE));
        }
    }

    /// Guards what the granted trees hold.
    pub fn search(&mut self, state: &Store) -> Result<()> {
        let (roots, names) = (self.searched_roots(), &self.files.names);
        let by_name = |entry: &DirEntry| {
            let name = entry.file_name();
            let guard = names.guard_of(&name);
            let closed =
                is_dot_git(&name) || names.is_package(&name) || guard.is_some_and(|it| it.hides);
            let wanted = closed || guard.is_some() || names.is_harness(&name) || name == git::HEAD;
            Sorted { wanted, closed }
        };
        let found = self.find(state, &roots, &by_name, channel::encode(&names))?;
        for folder in &found.opaque {
            self.insert(folder, &never("a folder that could not be searched for secrets", true));
        }
        found.wanted.iter().try_for_each(|path| self.notable(path))?;
        if self.writes {
            self.repositories_around()?;
        }
        self.hard_links(state, &roots)
    }

    fn searched_roots(&self) -> Vec<PathBuf> {
        let grants = self.files.of_kind(Kind::Read).chain(self.files.of_kind(Kind::Write));
        let mut roots: Vec<PathBuf> = grants.map(|grant| grant.root.clone()).collect();
        roots.retain(|root| !self.files.programs.contains(root));
        roots.sort();
        roots.dedup_by(|inner, outer| within(inner, outer));
        let names = &self.files.names;
        roots.retain(|root| !names.in_packages(root) && !root.file_name().is_some_and(is_dot_git));
        roots
    }

    /// Passes over what is hidden whole, what is the system's, and what a glob cannot reach.
    fn find(
        &self,
        state: &Store,
        roots: &[PathBuf],
        sort: &dyn Fn(&DirEntry) -> Sorted,
        key: Vec<u8>,
    ) -> Result<Findings> {
        let files = &*self.files;
        let granted: Vec<_> = files.of_kind(Kind::Read).chain(files.of_kind(Kind::Write)).collect();
        let hidden = files.guards.iter().filter(|(_, guard)| guard.hides).map(|(path, _)| path);
        let system = files.of_kind(Kind::System).map(|grant| &grant.root);
        let system = system.filter(|root| !granted.iter().any(|grant| within(&grant.root, root)));
        let closed = hidden.chain(system).filter(|path| within_any(path, roots));
        let closed: HashSet<&OsStr> = closed.map(|path| path.as_os_str()).collect();
        let skip = |folder: &Path| {
            closed.contains(folder.as_os_str()) || !granted.iter().any(|it| it.reaches(folder))
        };
        Search { state, sort, key, skip: &skip, budget: scan::BUDGET }.run(roots)
    }

    fn notable(&mut self, path: &Path) -> Result<()> {
        let name = path.file_name().unwrap_or_default();
        let writable = self.files.covered(Kind::Write, path);
        if is_dot_git(name) || name == git::HEAD {
            return if writable { self.repository(path) } else { Ok(()) };
        }
        if self.writes && self.files.names.is_harness(name) {
            self.harness(path)?;
        }
        if is_venv(path) {
            self.files.names.venvs.push(path.to_owned());
        } else if let Some(guard) = self.files.names.guard_of(name).cloned() {
            // The name itself is enough to refuse a write, but only a guard gets a mask.
            if guard.hides {
                self.insert(path, &guard);
            }
            self.other_ways(path, &guard)?;
        }
        if writable && self.files.write(path).is_err() {
            self.frozen.push(path.to_owned());
        }
        Ok(())
    }

    /// Guards the other names of guarded files.
    fn hard_links(&mut self, state: &Store, roots: &[PathBuf]) -> Result<()> {
        if self.shared.is_empty() {
            return Ok(());
        }
        let inodes: Vec<u64> = self.shared.keys().map(|(inode, _)| *inode).collect();
        let by_inode = |entry: &DirEntry| Sorted {
            wanted: inodes.binary_search(&entry.ino()).is_ok(),
            closed: false,
        };
        let mut aliases = self.find(state, roots, &by_inode, channel::encode(&inodes))?.wanted;
        aliases.extend(self.files.grants.iter().map(|grant| grant.root.clone()));
        for alias in aliases {
            let meta = alias.symlink_metadata().ok();
            if let Some(guard) = meta.and_then(|meta| self.shared.get(&(meta.ino(), meta.dev()))) {
                self.insert(&alias, &guard.clone());
            }
        }
        Ok(())
    }

    /// Guards a place, and the other ways to what it holds.
    pub fn guard(&mut self, path: &Path, guard: &Guard) -> Result<()> {
        if !guard.hides && !self.writes {
            self.files.remote.push((path.to_owned(), guard.clone()));
            return Ok(());
        }
        match self.pin(path, guard) {
            Some(found) if found.exists => self.other_ways(&found.path, guard),
            _ => Ok(()),
        }
    }

    /// Guards where a path leads, and each link on the way there.
    fn pin(&mut self, path: &Path, guard: &Guard) -> Option<Resolved> {
        let found = self.follow(path, guard)?;
        let overlaps =
            |grant: &Grant| within(&grant.root, &found.path) || within(&found.path, &grant.root);
        if found.exists || self.files.grants.iter().any(overlaps) {
            self.insert(&found.path, guard);
        } else {
            self.files.remote.push((found.path.clone(), guard.clone()));
        }
        Some(found)
    }

    /// Guards the links on a path's way. Returns its end, unless that must not be guarded.
    fn follow(&mut self, path: &Path, guard: &Guard) -> Option<Resolved> {
        let Ok(found) = self.resolver.resolve(path) else {
            self.insert(path, guard);
            return None;
        };
        for link in &found.links {
            // Hiding a link hides nothing more, and a linked `~/.config` holds much else.
            self.insert(&link.at, &Guard { hides: false, cause: guard.cause.clone() });
        }
        // People link a history to /dev/null, and a start-up file to the system's.
        let is_public = || {
            [Kind::System, Kind::Scratch].iter().any(|kind| self.files.covered(*kind, &found.path))
                || within_any(&found.path, &system::profile().special)
        };
        (found.links.is_empty() || !guard.hides || !is_public()).then_some(found)
    }

    /// Follows the links at a sensitive place and just below it, and notes its hard links.
    pub fn other_ways(&mut self, place: &Path, guard: &Guard) -> Result<()> {
        let Context { workspace, skill, home, .. } = self.context;
        let profile = classes::profile();
        let deepest = profile.link_depth(&guard.cause);
        let mut ahead = vec![(place.to_owned(), 0)];
        while let Some((path, depth)) = ahead.pop().filter(|_| guard.hides || self.writes) {
            let Ok(meta) = path.symlink_metadata() else { continue };
            if meta.is_symlink() {
                let Some(end) = self.follow(&path, guard).map(|found| found.path) else { continue };
                // A link to a whole tree (`.env -> /`) is no reason to hide that tree.
                if !guard.hides || ![workspace, skill, home].iter().any(|it| within(it, &end)) {
                    self.insert(&end, guard);
                    ahead.push((end, depth));
                }
            } else if meta.is_file() && meta.nlink() > 1 {
                let held = self.shared.entry((meta.ino(), meta.dev()));
                held.or_insert_with(|| guard.clone()).tighten(guard);
            } else if meta.is_dir() && depth < deepest {
                let is_harness = path.file_name().is_some_and(|it| self.files.names.is_harness(it));
                for entry in std::fs::read_dir(&path).into_iter().flatten().flatten() {
                    let left = self.budget.checked_sub(1);
                    self.budget = left.ok_or_else(|| scan::too_large(place))?;
                    let is_dead_end = entry.file_type().is_ok_and(|kind| {
                        kind.is_file() && !guard.hides || kind.is_dir() && depth + 1 == deepest
                    });
                    let is_ordinary = is_harness && entry.file_name() == *profile.harness.ordinary;
                    if !is_dead_end && !is_ordinary {
                        ahead.push((entry.path(), depth + 1));
                    }
                }
            }
        }
        Ok(())
    }

    fn insert(&mut self, path: &Path, guard: &Guard) {
        self.files.guards.entry(path.to_owned()).or_insert_with(|| guard.clone()).tighten(guard);
    }
}

impl Guard {
    /// Where two guards meet, the one that refuses more holds.
    fn tighten(&mut self, other: &Self) {
        let rank = |guard: &Self| (guard.hides, matches!(guard.cause, Cause::Never(_)));
        if rank(other) > rank(self) {
            *self = other.clone();
        }
    }
}
