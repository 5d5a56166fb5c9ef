//! What a step did to git's refs, and the commits that it added. The refs are read from the
//! journal's own copies.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::io::Read;
use std::path::{Path, PathBuf};

use super::git::Role;
use super::listing::Row;
use super::node::Node;
use super::step::Step;
use super::{Journal, git};

/// How many commits of one ref are named.
const MOST_COMMITS: &str = "--max-count=20";

/// After so many rows, refs are listed without their commits.
const MOST_ROWS: usize = 50;

type Refs = BTreeMap<String, String>;

/// A worktree has those of its repository.
fn objects(folder: &Path) -> PathBuf {
    let list = folder.parent().filter(|above| above.ends_with("worktrees"));
    list.map_or_else(|| folder.join("objects"), |list| list.with_file_name("objects"))
}

impl Journal {
    /// The rows for the refs in one git folder.
    pub(super) fn history(&self, step: &Step, folder: &Path) -> Vec<Row> {
        let [before, after] = [true, false].map(|is_before| self.refs(step, folder, is_before));
        let names = BTreeSet::from_iter(before.keys().chain(after.keys()));
        let (mut rows, mut named) = (Vec::new(), BTreeSet::new());
        for name in names.into_iter().filter(|name| before.get(*name) != after.get(*name)) {
            let short = |target: &String| match target.strip_prefix("ref: ") {
                Some(other) => other.trim_start_matches("refs/heads/").to_owned(),
                None => target.chars().take(7).collect(),
            };
            let detail = match (before.get(name).map(short), after.get(name).map(short)) {
                (Some(old), Some(new)) => format!("from {old} to {new}"),
                (Some(old), None) => format!("deleted, was {old}"),
                (None, new) => format!("new, at {}", new.unwrap_or_default()),
            };
            rows.push(Row::new("ref", self.short(&folder.join(name)), Some(detail)));
            let is_asked = rows.len() <= MOST_ROWS;
            let new = after.get(name).filter(|_| is_asked);
            let commits = new.and_then(|new| self.commits(folder, new, before.get(name)));
            for line in commits.iter().flat_map(|text| text.lines()) {
                let Some((id, subject)) = line.split_at_checked(40).filter(|(id, _)| id.is_ascii())
                else {
                    continue;
                };
                // A new branch has all the old commits too, and the step has added only its own.
                let object = objects(folder).join(&id[..2]).join(&id[2..]);
                let is_new = before.contains_key(name) || step.changes.contains_key(&object);
                if is_new && named.insert(id.to_owned()) {
                    rows.push(Row::new(
                        "commit",
                        id[..7].as_ref(),
                        Some(subject.trim().to_owned()),
                    ));
                }
            }
        }
        rows
    }

    /// The packed refs, with the loose ones that the step changed over them.
    fn refs(&self, step: &Step, folder: &Path, is_before: bool) -> Refs {
        let text = |path: &Path, node: Option<&Node>| {
            let is_current = |node: &&Node| !is_before && step.copy(node).is_err() && node.exists();
            let file = match node.filter(|node| !is_current(node)) {
                Some(node) => step.copy(node),
                None => step.trees().open(path),
            };
            let mut text = String::new();
            file.ok()?.take(git::MAX_REFS).read_to_string(&mut text).ok().map(|_| text)
        };
        let side = |path: &Path| {
            let change = step.changes.get(path)?;
            Some(if is_before { &change.before } else { &change.after })
        };
        let packed = folder.join("packed-refs");
        let packed = text(&packed, side(&packed)).unwrap_or_default();
        let lines = packed.lines().filter(|line| !line.starts_with('#'));
        let lines = lines.filter_map(|line| line.split_once(' '));
        let mut refs = Refs::from_iter(lines.map(|(id, name)| (name.to_owned(), id.to_owned())));
        let is_loose =
            |path: &&PathBuf| git::role(path) == Some(Role::Refs) && !path.ends_with("packed-refs");
        let loose =
            step.changes.keys().filter(is_loose).filter_map(|it| Some((it, git::inside(it)?)));
        for (path, (_, name)) in loose.filter(|(_, (own, _))| *own == folder) {
            let target = text(path, side(path)).map(|text| text.trim().to_owned());
            refs.extend(target.map(|target| (name.to_string_lossy().into_owned(), target)));
        }
        refs
    }

    /// A line with the id and the subject of each of the latest commits that `new` has and `old` lacks.
    fn commits(&self, folder: &Path, new: &str, old: Option<&String>) -> Option<String> {
        let is_id = |text: &&str| text.len() == 40 && text.bytes().all(|it| it.is_ascii_hexdigit());
        let options = ["log", "--format=%H %s", "--ignore-missing", MOST_COMMITS];
        let words = options.into_iter().chain([Some(new).filter(is_id)?, "--not"]);
        let words =
            Vec::from_iter(words.chain(old.map(String::as_str).filter(is_id)).map(OsStr::new));
        let output = self.git(&self.empty_repository()?, &words, Some(&objects(folder)))?;
        Some(String::from_utf8_lossy(&output).into_owned())
    }
}
