//! What a step changed, as rows for a person: what runs later first, and git's files by their meaning.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use miniserde::Serialize;

use super::git::Role;
use super::node::{self, Kind, Node};
use super::step::{Change, Step};
use super::{Journal, git, remade};
use crate::audit::timestamp;
use crate::policy::files::{self, flagged};
use crate::text::distinct;

/// Its texts are not escaped.
#[derive(Serialize)]
pub struct Listing {
    pub id: String,
    pub time: String,
    pub skills: Vec<String>,
    pub session: Option<String>,
    /// For an undo, the step that it undoes.
    pub undoes: Option<String>,
    pub running: bool,
    /// SkillJail was killed, so the step's end is known only to a few seconds.
    pub cut_short: bool,
    /// It has what anyone changed while one of its commands ran.
    pub from_snapshot: bool,
    pub commands: Vec<Command>,
    pub changes: Vec<Row>,
}

#[derive(PartialEq, Serialize)]
pub struct Command {
    pub program: String,
    /// As the audit log has it.
    pub run: Option<String>,
}

#[derive(Serialize)]
pub struct Row {
    /// `added`, `edited`, `deleted`, `moved`, `mode`, `folder`, `ref`, `commit` or `git`.
    pub change: &'static str,
    /// From the top of the project, if it is in there. A folder's ends in `/`.
    pub path: String,
    pub detail: Option<String>,
    /// Why it does.
    pub runs_later: Option<String>,
}

impl Row {
    pub(super) fn new(change: &'static str, path: &Path, detail: Option<String>) -> Self {
        Self { change, path: shown(path), detail, runs_later: None }
    }

    pub fn is_file(&self) -> bool {
        !["folder", "ref", "commit", "git"].contains(&self.change)
    }
}

/// A name that is not UTF-8 must not pass for another.
pub fn shown(path: &Path) -> String {
    path.to_str().map_or_else(|| crate::text::escape(path), str::to_owned)
}

impl Journal {
    pub fn list(&self, step: &Step) -> Listing {
        let skills = distinct(step.commands().map(|header| &header.skill));
        let command =
            |it: &super::Header| Command { program: it.program.clone(), run: it.run.clone() };
        let mut changes = self.rows(step);
        let folders = step.changes.keys().filter_map(|path| Some(git::inside(path)?.0));
        for folder in std::collections::BTreeSet::from_iter(folders) {
            changes.extend(self.history(step, folder));
        }
        changes.extend(step.remade.keys().filter_map(|folder| {
            let kind = remade::by_name(folder)?;
            let detail = Some(format!("{}, not kept", kind.about));
            let runs_later = kind.runs_later.then(|| "programs load these packages".to_owned());
            Some(Row { runs_later, ..Row::new("folder", &self.short(folder).join(""), detail) })
        }));
        let mut commands = Vec::from_iter(step.commands().map(command));
        commands.dedup();
        changes.sort_by_key(|row| (row.runs_later.is_none(), !row.is_file()));
        Listing {
            id: step.id.clone(),
            time: timestamp(Duration::from_millis(step.began)),
            skills: skills.into_iter().map(str::to_owned).collect(),
            session: step.session().map(str::to_owned),
            undoes: step.undoes().map(str::to_owned),
            running: step.is_running,
            cut_short: step.is_cut_short(),
            from_snapshot: step.commands().any(|header| header.snapshot),
            commands,
            changes,
        }
    }

    /// A folder that comes or goes is left out if a row in it says as much.
    fn rows(&self, step: &Step) -> Vec<Row> {
        let parents = HashSet::<&Path>::from_iter(step.changes.keys().filter_map(|it| it.parent()));
        let (changes, gits): (Vec<_>, Vec<_>) =
            step.changes.iter().partition(|(path, it)| !is_gits_data(path, &it.after));
        let moves = step.moves();
        let moved = HashSet::<&PathBuf>::from_iter(moves.values().copied());

        let row = |(path, change): (&PathBuf, &Change)| {
            let Change { before, after, .. } = change;
            let last = if after.exists() { after } else { before };
            let is_implied = last.kind == Kind::Folder && before.exists() != after.exists();
            if moved.contains(path) || is_implied && parents.contains(path.as_path()) {
                return None;
            }
            let (verb, mut details) = match moves.get(path) {
                Some(from) => ("moved", vec![format!("from {}", shown(self.short(from)))]),
                None if !before.exists() => ("added", vec![]),
                None if !after.exists() => ("deleted", vec![]),
                None if before.holds_same(after) => ("mode", vec![]),
                None => ("edited", vec![]),
            };
            details.extend(notes(change));
            let name = if last.kind == Kind::Folder {
                self.short(path).join("")
            } else {
                self.short(path).into()
            };
            let detail = Some(details.join("; ")).filter(|it| !it.is_empty());
            Some(Row { runs_later: self.runs_later(path, after), ..Row::new(verb, &name, detail) })
        };
        changes.iter().copied().filter_map(row).chain(self.git_rows(&gits)).collect()
    }

    /// Refs have rows of their own, and new objects and logs come with any work.
    fn git_rows(&self, changes: &[(&PathBuf, &Change)]) -> Vec<Row> {
        let mut counts = BTreeMap::<_, usize>::new();
        let mut rows = Vec::new();
        for (path, Change { before, after, .. }) in changes {
            let Some((folder, _)) = git::inside(path) else { continue };
            let is_lost =
                before.kind == Kind::File && (!after.exists() || after.size < before.size);
            if git::role(path) == Some(Role::Index) {
                rows.push(Row::new("git", self.short(path), Some("what is staged".to_owned())));
            } else if git::role(path) == Some(Role::Object) && before.kind == Kind::File {
                *counts.entry((folder.join("objects/"), "deleted or changed")).or_default() += 1;
            } else if git::role(path) == Some(Role::Log) && is_lost && path.ends_with("refs/stash")
            {
                rows.push(Row::new(
                    "git",
                    self.short(path),
                    Some("a stash was dropped".to_owned()),
                ));
            } else if git::role(path) == Some(Role::Log) && is_lost {
                *counts.entry((folder.join("logs/"), "deleted or cut")).or_default() += 1;
            }
        }
        rows.extend(counts.into_iter().map(|((folder, what), count)| {
            let detail = format!("{} {what}", crate::text::count(count, "file"));
            Row::new("git", &self.short(&folder).join(""), Some(detail))
        }));
        rows
    }

    fn runs_later(&self, path: &Path, after: &Node) -> Option<String> {
        if matches!(after.kind, Kind::Absent | Kind::Folder) {
            return None;
        }
        let reason = files::runs_unasked(path).or(flagged::runs_later(self.short(path)));
        reason.or(after.is_executable().then_some("it is executable")).map(str::to_owned)
    }
}

/// Whether a change is one that git makes in the course of its work. All else in `.git` gets a row.
fn is_gits_data(path: &Path, after: &Node) -> bool {
    let is_plain = !after.is_executable() && after.kind != Kind::Link;
    is_plain && git::role(path).is_some_and(|role| role != Role::Other)
}

fn notes(Change { before, after, is_partial }: &Change) -> impl Iterator<Item = String> {
    let are_both = before.exists() && before.kind == after.kind;
    let target = after.content.as_ref().filter(|_| after.kind == Kind::Link);
    [
        target.map(|target| format!("a link to {}", shown(&node::decode(target)))),
        (are_both && before.mode != after.mode)
            .then(|| format!("mode {:o} to {:o}", before.mode, after.mode)),
        (are_both && before.owner != after.owner).then(|| "another owner or group".to_owned()),
        (before.kind == Kind::File && before.content.is_none())
            .then(|| "no copy was kept".to_owned()),
        (after.kind == Kind::Unknown).then(|| "it may be someone else's work".to_owned()),
        is_partial.then(|| {
            "someone else changed it during the step, and undo goes back to their version"
                .to_owned()
        }),
    ]
    .into_iter()
    .flatten()
}
