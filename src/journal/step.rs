//! A step as it is read back: for each path, what was there before it and what it left.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::{self, Seek};
use std::path::{Path, PathBuf};

use super::node::{self, Kind, Node};
use super::segment::{Header, Segment};
use super::trees::Trees;
use super::{Journal, copies, git, snapshot, store};
use crate::error::{Error, Result};

pub struct Step {
    pub(super) folder: PathBuf,
    pub id: String,
    /// In milliseconds since 1970.
    pub began: u64,
    /// One for each command or tool call, with the folder of its segment.
    pub(super) segments: Vec<(Header, PathBuf)>,
    pub(super) changes: BTreeMap<PathBuf, Change>,
    /// The folders in which it changed something and kept nothing, and where they came from.
    pub(super) remade: BTreeMap<PathBuf, Origin>,
    pub is_running: bool,
}

#[derive(Clone)]
pub enum Origin {
    Old,
    Made,
    /// It was at this path, and moved with the folder around it.
    Moved(PathBuf),
}

#[derive(Clone)]
pub struct Change {
    pub before: Node,
    pub after: Node,
    /// Someone else changed the path between two commands of the step. `before` is their version.
    pub is_partial: bool,
}

/// What one segment did to a path, from when until when.
struct Span {
    before: Node,
    after: Node,
    from: u64,
    until: u64,
}

/// Joins each span to the one that it goes on from, and returns the chain that ends last.
fn join(mut spans: Vec<Span>) -> Option<Change> {
    spans.sort_by_key(|span| span.from);
    for at in 1..spans.len() {
        let goes_on = |it: &&Span| it.after.is_same(&spans[at].before) || it.until > spans[at].from;
        if let Some(earlier) = spans[..at].iter().rfind(goes_on) {
            spans[at].before = earlier.before.clone();
        }
    }
    let first = spans.first()?.before.clone();
    let Span { before, after, .. } = spans.into_iter().max_by_key(|span| span.until)?;
    let is_partial = !before.is_same(&first);
    (!before.is_same(&after)).then_some(Change { before, after, is_partial })
}

impl Journal {
    /// This project's steps that changed something, newest first.
    pub fn steps(&self) -> impl Iterator<Item = Result<Step>> {
        let folders = store::steps_in(&self.project()).into_iter().rev();
        folders.filter_map(|folder| self.read_step(&folder).transpose())
    }

    pub fn ids(&self) -> Vec<String> {
        let folders = store::steps_in(&self.project());
        folders.iter().rev().filter_map(|folder| Some(store::parts(folder)?.1.to_owned())).collect()
    }

    /// By the name that it was recorded under. None if it has changed nothing.
    pub fn step_named(&self, name: &str) -> Result<Option<Step>> {
        self.read_step(&self.project().join(name))
    }

    pub fn step(&self, id: &str) -> Result<Step> {
        let mut folders = store::steps_in(&self.project()).into_iter();
        let folder = folders.find(|folder| store::parts(folder).is_some_and(|(_, it)| it == id));
        let step = folder.map(|folder| self.read_step(&folder)).transpose()?.flatten();
        step.ok_or_else(|| {
            Error::new(format!("the journal of {} has no step `{id}`", self.workspace().display()))
                .help("`skilljail changes --all` lists the steps")
        })
    }

    /// The newest step that changed one of `paths`, or anything if there are none. A session's own
    /// steps come before all others.
    pub fn last_step(&self, session: Option<&str>, paths: &[PathBuf]) -> Result<Option<Step>> {
        self.last_that(session, |step| paths.is_empty() || step.touches(paths))
    }

    pub(super) fn last_that(
        &self,
        session: Option<&str>,
        fits: impl Fn(&Step) -> bool,
    ) -> Result<Option<Step>> {
        let mut folders = store::steps_in(&self.project());
        folders.sort_by_cached_key(|folder| session.is_some_and(|id| belongs_to(folder, id)));
        let mut steps =
            folders.iter().rev().filter_map(|folder| self.read_step(folder).transpose());
        steps.find(|step| step.as_ref().map_or(true, &fits)).transpose()
    }

    fn read_step(&self, folder: &Path) -> Result<Option<Step>> {
        let Some((began, id)) = store::parts(folder) else { return Ok(None) };
        let (mut spans, mut remade) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::new());
        let (mut segments, mut is_running) = (Vec::new(), false);
        for folder in store::steps_in(folder) {
            self.state.check_private()?;
            let Some(mut segment) = Segment::read(&folder)? else { continue };
            segment.complete(self)?;
            is_running |= !segment.header.is_sealed() && Segment::is_running(&folder);
            for entry in segment.entries {
                let (path, before) = (node::decode(&entry.path), entry.before);
                if entry.remade {
                    let from = entry.from.as_deref().map(node::decode);
                    let origin = match from.map(|from| (remade.remove(&from), from)) {
                        Some((Some(Origin::Old) | None, from)) => Origin::Moved(from),
                        Some((Some(earlier), _)) => earlier,
                        None if before.exists() => Origin::Old,
                        None => Origin::Made,
                    };
                    remade.entry(path).or_insert(origin);
                    continue;
                }
                let after = entry.after.unwrap_or(Node::UNKNOWN);
                let span = Span { before, after, from: entry.time, until: segment.ended };
                spans.entry(path).or_default().push(span);
            }
            segments.push((segment.header, folder));
        }
        let changes = spans.into_iter().filter_map(|(path, spans)| Some((path, join(spans)?)));
        let (changes, folder, id) = (BTreeMap::from_iter(changes), folder.to_owned(), id.into());
        let is_empty = changes.is_empty() && remade.is_empty();
        Ok((!is_empty).then_some(Step { folder, id, began, segments, changes, remade, is_running }))
    }
}

pub fn belongs_to(step: &Path, session: &str) -> bool {
    let header = store::steps_in(step).iter().find_map(|segment| Segment::header(segment));
    header.is_some_and(|header| header.session.as_deref() == Some(session))
}

/// Opens the copy of a file that one of these segments has kept, and checks it.
pub fn open_copy<'a>(node: &Node, segments: impl Iterator<Item = &'a Path>) -> io::Result<File> {
    let sha256 = node.content.as_ref().filter(|it| node.kind == Kind::File && copies::is_hash(it));
    let mut folders = segments.flat_map(|it| [it.to_owned(), snapshot::folder_beside(it)]);
    let found = sha256.and_then(|name| folders.find_map(|it| File::open(it.join(name)).ok()));
    let mut copy = found.ok_or_else(|| io::Error::other("no copy of it was kept"))?;
    match Some(&copies::hash(&copy)?) == sha256 {
        true => copy.rewind().map(|()| copy),
        false => Err(io::Error::other("its copy in the journal is damaged")),
    }
}

impl Step {
    pub fn commands(&self) -> impl Iterator<Item = &Header> {
        self.segments.iter().map(|(header, _)| header)
    }

    pub fn session(&self) -> Option<&str> {
        self.commands().find_map(|header| header.session.as_deref())
    }

    /// The id of the step that this one undoes.
    pub fn undoes(&self) -> Option<&str> {
        self.commands().find_map(|header| header.undoes.as_deref())
    }

    /// Whether SkillJail was killed before it could note what the last command left.
    pub fn is_cut_short(&self) -> bool {
        !self.is_running && self.commands().last().is_some_and(|header| !header.is_sealed())
    }

    pub(super) fn trees(&self) -> Trees {
        let mut trees = Vec::from_iter(self.commands().flat_map(|header| header.trees().0));
        trees.sort();
        trees.dedup();
        Trees(trees)
    }

    pub(super) fn copy(&self, node: &Node) -> io::Result<File> {
        open_copy(node, self.segments.iter().map(|(_, folder)| folder.as_path()))
    }

    /// Each new file that holds what a deleted one did, with that one's path.
    pub(super) fn moves(&self) -> HashMap<&PathBuf, &PathBuf> {
        let content = |node: &Node| node.content.clone().filter(|_| node.size > 0);
        let files = || self.changes.iter().filter(|(path, _)| git::inside(path).is_none());
        let mut deleted = HashMap::<_, Vec<_>>::new();
        for (path, change) in files().rev().filter(|(_, it)| !it.after.exists()) {
            deleted.entry(content(&change.before)).or_default().push(path);
        }
        deleted.remove(&None);
        let added = files().filter(|(_, it)| !it.before.exists());
        added
            .filter_map(|(to, it)| Some((to, deleted.get_mut(&content(&it.after))?.pop()?)))
            .collect()
    }

    pub(super) fn touches(&self, paths: &[PathBuf]) -> bool {
        self.changes.keys().chain(self.remade.keys()).any(|it| crate::paths::within_any(it, paths))
    }

    /// What a file held before the step.
    pub fn kept(&self, path: &Path) -> io::Result<File> {
        match self.changes.get(path).map(|change| &change.before) {
            Some(before) if before.kind == Kind::File => self.copy(before),
            Some(_) => Err(io::Error::other("there was no file before the step")),
            None => Err(io::Error::other("the step did not change it")),
        }
    }
}
