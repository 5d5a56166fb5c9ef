//! The definitions for what is carved out by its name. A declared class leaves its names empty.

use std::path::{Path, PathBuf};

use super::regex::{exact, folded};
use super::writer::Writer;
use crate::paths::within;
use crate::policy::files::git::{DOT_GIT, HEAD, PROFILE, is_dot_git};
use crate::policy::files::{Files, Kind, classes};

pub fn define(out: &mut Writer, files: &Files) {
    let (names, classes) = (&files.names, classes::profile());
    let harness = &classes.harness;
    let sensitive = names.sensitive.iter().map(|(name, _)| name);
    let (guarded, others): (Vec<_>, Vec<_>) =
        sensitive.partition(|name| harness.folders.contains(name));
    out.names("hidden-name", names.hidden().map(folded));
    out.names("protected-name", others.iter().map(|name| folded(name)));
    out.names("ordinary-name", classes.ordinary.iter().map(|name| folded(name)));
    out.names("harness-name", harness.folders.iter().map(|name| folded(name)));
    out.names("guarded-harness-name", guarded.iter().map(|name| folded(name)));
    out.names("parent-name", names.parents.iter().map(|name| folded(name)));
    out.names("never-link-name", classes.never_links.iter().map(|name| folded(name)));
    let bytecode = |name: &String| names.guards_bytecode.then(|| folded(name));
    out.names("bytecode-name", classes.bytecode.files.iter().filter_map(bytecode));
    out.names("bytecode-folder-name", bytecode(&classes.bytecode.folder));
    out.names("settings-name", harness.never.iter().map(|name| folded(name)));
    out.names("worktrees-name", [exact(&harness.ordinary)]);
    out.names("package-name", classes.packages.iter().map(|name| exact(name)));
    let frozen = classes.packages.iter().filter(|it| !names.writable_packages.contains(it));
    out.names("frozen-name", frozen.map(|name| folded(name)));
    out.names("thawed-name", names.writable_packages.iter().map(|name| exact(name)));
    out.names("package-cache-name", names.writable_caches.iter().map(|name| exact(name)));

    let venvs = || names.venvs.iter().map(PathBuf::as_path).filter(|it| names.in_packages(it));
    let is_open = |venv: &Path, write| names.carved(venv, write).is_none();
    out.trees("venvs", venvs());
    out.trees("writable-venvs", venvs().filter(|venv| is_open(venv, true)));
    out.trees("frozen-venvs", venvs().filter(|venv| !is_open(venv, true)));
    let system = files.of_kind(Kind::System).map(|grant| grant.root.as_path());
    out.trees("readable-whatever-name", system.chain(venvs().filter(|it| is_open(it, false))));
    git(out, files);
}

fn git(out: &mut Writer, files: &Files) {
    let guarded = files.names.git.as_ref();
    let git = guarded.cloned().unwrap_or_default();
    let data = |names: &'static [String]| names.iter().filter(|_| guarded.is_some());
    out.names("git-name", guarded.map(|_| folded(DOT_GIT)));
    out.names("head-name", guarded.map(|_| folded(HEAD)));
    out.names("git-file-name", data(&PROFILE.files).map(|name| exact(name)));
    out.names("git-tree-name", data(&PROFILE.trees).map(|tree| exact(tree)));
    out.names("git-except-name", data(&PROFILE.except).map(|name| folded(name)));

    let mut folders: Vec<&Path> = git.folders.values().flatten().map(PathBuf::as_path).collect();
    folders.sort();
    folders.dedup();
    // Folders that do not hold each other share one expression.
    let mut levels: Vec<Vec<&Path>> = Vec::new();
    for folder in &folders {
        let depth = folders.iter().filter(|outer| within(folder, outer)).count();
        levels.resize(levels.len().max(depth), Vec::new());
        levels[depth - 1].push(folder);
    }
    out.trees("git-folders", levels.first().into_iter().flatten().copied());
    folders.retain(|folder| folder.iter().any(is_dot_git));
    out.git_folders(&folders, &levels);
}
