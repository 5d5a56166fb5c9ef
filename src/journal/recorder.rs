//! Keeps what is at a path, before it is changed for the first time.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use musli::{Decode, Encode};

use super::git::Role;
use super::node::{self, Kind, Node};
use super::segment::{Entry, Header, Segment, Writer};
use super::store::{self, Room};
use super::trees::{ENTER, READ, Trees};
use super::{Journal, copies, git};
use crate::error::{Error, OrCannot, Result};
use crate::policy::Policy;
use crate::policy::files::Kind as Grant;
use crate::policy::files::classes;
use crate::sys::files::may_be_written;

/// The room that a line of the log is given, beside its path.
const LINE: u64 = 400;

/// What the broker is about to change.
#[derive(Debug, Encode, Decode)]
pub enum Touch {
    /// What is at this path.
    Name(PathBuf),
    /// A folder with all that is in it, and the same names at another place.
    Move { from: PathBuf, to: PathBuf },
    /// A file that has several names, by one of them and its device and inode.
    Shared(PathBuf, (u64, u64)),
    /// A cache among the packages, which is removed later and so is not kept.
    Cache(PathBuf),
    /// Nothing, until the host has answered. It has asked for this pause.
    Pause,
}

impl Touch {
    pub fn path(&self) -> &Path {
        match self {
            Self::Name(path) | Self::Move { from: path, .. } | Self::Shared(path, _) => path,
            Self::Cache(path) => path,
            Self::Pause => Path::new(""),
        }
    }
}

#[derive(Debug, Encode, Decode)]
pub enum Kept {
    Yes,
    /// Nothing in this folder has to be.
    Remade(PathBuf),
    No,
}

pub struct Recorder {
    pub(super) journal: Journal,
    pub(super) header: Header,
    pub(super) trees: Trees,
    /// The segment's folder. It is made at the first change.
    folder: PathBuf,
    open: Option<(Writer, Room)>,
    /// Whether a change goes ahead if no copy can be kept.
    pub may_skip: bool,
    seen: HashMap<PathBuf, Node>,
    /// What the step's earlier commands left. It needs no copy, as undo goes back past it.
    earlier: HashMap<PathBuf, Node>,
    /// Granted folders that are not there yet, outermost first. The launch will make them.
    missing: Vec<PathBuf>,
    /// For each folder with a name from the profile, whether nothing in it is kept.
    pub(super) remade: HashMap<PathBuf, bool>,
    /// The names of each file that has several, by device and inode.
    shared: Option<HashMap<(u64, u64), Vec<PathBuf>>>,
}

impl Journal {
    /// For a command or a tool call that can write what `policy` grants, and `also`.
    pub fn recorder(
        &self,
        step: &str,
        header: Header,
        policy: &Policy,
        also: Option<&Path>,
    ) -> Result<Recorder> {
        let roots = policy.files.of_kind(Grant::Write).map(|grant| grant.root.as_path());
        let (mut trees, mut missing) = (Vec::new(), Vec::new());
        for root in roots.chain(also) {
            let absent = root.ancestors().take_while(|it| !crate::textfile::is_present(it));
            let absent = Vec::from_iter(absent.map(Path::to_owned));
            trees.push(absent.last().map_or(root, PathBuf::as_path).to_owned());
            missing.extend(absent.into_iter().rev());
        }
        trees.sort();
        trees.dedup_by(|inner, outer| inner.starts_with(outer));
        Ok(Recorder { missing, ..self.recorder_of(step, header, Trees(trees))? })
    }

    pub(super) fn recorder_of(&self, step: &str, header: Header, trees: Trees) -> Result<Recorder> {
        Ok(Recorder {
            journal: self.clone(),
            header,
            trees,
            folder: self.project().join(step).join(store::new_name()?),
            open: None,
            may_skip: false,
            seen: HashMap::new(),
            earlier: HashMap::new(),
            missing: Vec::new(),
            remade: HashMap::new(),
            shared: None,
        })
    }
}

impl Recorder {
    /// What [`Journal::seal`] takes.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub(super) fn step(&self) -> &Path {
        self.folder.parent().unwrap_or(&self.folder)
    }

    /// Lets a later reader tell when this process was killed.
    pub fn show_life(&self) {
        self.open.iter().for_each(|(writer, _)| writer.show_life());
    }

    /// A recorder for the rest of the command, in `step`. Once this one's segment is sealed, what
    /// happens to its files counts as someone else's work.
    pub fn successor(&self, step: &str) -> Result<Self> {
        let mut next = self.journal.recorder_of(step, self.header.clone(), self.trees.clone())?;
        next.may_skip = self.may_skip;
        if next.step() == self.step() {
            next.remade.clone_from(&self.remade);
        }
        Ok(next)
    }

    /// Keeps the files that the command still has open for writing. The broker must be paused.
    pub fn take_over(&mut self, old: &Self) -> Result<()> {
        for (path, before) in &old.seen {
            let is_file = self.trees.node(path).is_ok_and(|it| it.kind == Kind::File);
            if !is_file || self.trees.open(path).is_ok_and(|file| !may_be_written(&file)) {
                continue;
            }
            if self.step() != old.step() {
                self.keep(path)?;
                continue;
            }
            // Undo goes back to the same copy, so no other is needed.
            self.open()?;
            let copy = before
                .content
                .as_ref()
                .filter(|it| old.folder.join(it).is_file() && !self.folder.join(it).exists());
            let linked =
                copy.map(|it| std::fs::hard_link(old.folder.join(it), self.folder.join(it)));
            linked.transpose().or_cannot("write to the journal")?;
            self.write(Entry::new(node::encode(path), before.clone(), false))?;
        }
        Ok(())
    }

    /// An error says why the change must be refused.
    pub fn touch(&mut self, touch: &Touch) -> Result<Kept> {
        let kept = match touch {
            Touch::Name(path) => self.name(path),
            Touch::Move { from, to } => self.folder_move(from, to).map(|()| Kept::Yes),
            Touch::Pause | Touch::Cache(_) => Ok(Kept::Yes),
            Touch::Shared(_, file) => self.names_of(*file).map(|()| Kept::Yes),
        };
        kept.or_else(|error| if self.may_skip { Ok(Kept::Yes) } else { Err(error) })
    }

    /// For a tool that writes a whole file, and makes the folders on the way.
    #[allow(clippy::unnecessary_cast)]
    pub fn file(&mut self, path: &Path) -> Result<()> {
        let stat = self.trees.place(path, ENTER).ok().and_then(|place| place.stat().ok());
        if let Some(stat) = stat.filter(|it| it.st_nlink > 1 && Node::of(it).kind == Kind::File) {
            self.touch(&Touch::Shared(path.to_owned(), (stat.st_dev as u64, stat.st_ino as u64)))?;
        }
        self.keep(path).map(drop).or_else(|error| if self.may_skip { Ok(()) } else { Err(error) })
    }

    fn name(&mut self, path: &Path) -> Result<Kept> {
        // The jail holds this folder. If we find none, the tree has been moved, and we cannot follow.
        self.trees.place(path, ENTER).or_cannot(READ)?;
        match self.remade_around(path)? {
            Some(folder) => Ok(Kept::Remade(folder)),
            None => self.keep(path).map(|_| Kept::Yes),
        }
    }

    fn folder_move(&mut self, from: &Path, to: &Path) -> Result<()> {
        let trees = self.trees.clone();
        let mut visit = |path: &Path| {
            let moved = PathBuf::from_iter(&to.join(path.strip_prefix(from).unwrap_or(path)));
            let is_free = !self.seen.contains_key(&moved) && !self.earlier.contains_key(&moved);
            // Packages and build output move whole, and undo moves them back.
            if path != from && is_free && self.remade_around(path)?.is_some_and(|it| it == path) {
                self.remade.insert(moved.clone(), true);
                let entry = Entry::new(node::encode(&moved), Node::ABSENT, true);
                return self
                    .write(Entry { from: Some(node::encode(path)), ..entry })
                    .map(|()| false);
            }
            let mut goes_on = false;
            for path in [path, &moved] {
                if self.remade_around(path)?.is_none() {
                    goes_on = self.keep(path).map(|_| true)?;
                }
            }
            Ok(goes_on)
        };
        if visit(from)? { trees.walk(from, |path, _| visit(path)) } else { Ok(()) }
    }

    /// A name that the jail gives a file later is kept when it is made, so one search is enough.
    #[allow(clippy::unnecessary_cast)]
    fn names_of(&mut self, file: (u64, u64)) -> Result<()> {
        if self.shared.is_none() {
            let (trees, mut shared) = (self.trees.clone(), HashMap::<_, Vec<_>>::new());
            let mut visit = |path: &Path, stat: &rustix::fs::Stat| {
                let is_folder = Node::of(stat).kind == Kind::Folder;
                if !is_folder {
                    let names = shared.entry((stat.st_dev as u64, stat.st_ino as u64));
                    // The name that the jail has reached the file by may be gone already.
                    names.or_default().push(path.to_owned());
                }
                Ok(is_folder && !self.is_remade(path))
            };
            for tree in &trees.0 {
                let stat = trees.place(tree, ENTER).ok().and_then(|place| place.stat().ok());
                if stat.map_or(Ok(false), |stat| visit(tree, &stat))? {
                    trees.walk(tree, &mut visit)?;
                }
            }
            self.shared = Some(shared);
        }
        let names = self.shared.as_ref().and_then(|all| all.get(&file)).cloned();
        names.iter().flatten().try_for_each(|name| self.keep(name).map(drop))
    }

    /// The outermost folder around a path in which nothing is kept. It is noted as changed.
    fn remade_around(&mut self, path: &Path) -> Result<Option<PathBuf>> {
        let mut around = crate::paths::steps(path).map(|(folder, _)| folder);
        let Some(folder) = around.find(|folder| self.is_remade(folder)) else { return Ok(None) };
        // A test runner's cache among the packages is no change to them.
        let is_cache = |inner: &&Path| {
            let mut caches = classes::profile().package_caches.iter();
            caches.any(|cache| inner.ends_with(cache)) && super::remade::by_name(inner).is_some()
        };
        let folder = around.next().filter(is_cache).unwrap_or(folder);
        if !self.seen.contains_key(folder) {
            let before = self.trees.node(folder).or_cannot(READ)?;
            self.write(Entry::new(node::encode(folder), before, true))?;
        }
        Ok(Some(folder.to_owned()))
    }

    /// Returns what was at the path before this segment.
    pub(super) fn keep(&mut self, path: &Path) -> Result<Node> {
        self.open()?;
        if let Some(before) = self.seen.get(path) {
            return Ok(before.clone());
        }
        let mut before = self.trees.node(path).or_cannot(READ)?;
        if before.kind == Kind::File {
            let earlier =
                self.earlier.get(path).map(|it| (it, self.journal.look(&self.trees, path)));
            before = match earlier {
                Some((earlier, Ok(now))) if earlier.is_same(&now) => now,
                _ => match self.copy(path, before.clone(), &self.folder.clone()) {
                    Err(_) if self.may_skip => before,
                    copied => copied?,
                },
            };
        }
        self.write(Entry::new(node::encode(path), before.clone(), false)).map(|()| before)
    }

    /// Copies a file into a folder of the store, and completes its node.
    pub(super) fn copy(&mut self, path: &Path, mut node: Node, into: &Path) -> Result<Node> {
        let (file, may_overflow) =
            (self.trees.open(path).or_cannot(READ)?, self.header.undoes.is_some());
        self.open()?.1.take(store::rounded(node.size), may_overflow)?;
        let sha256 = copies::keep(&file, node.size, into).or_cannot("write to the journal")?;
        if git::role(path) == Some(Role::Index) {
            let copy = std::fs::File::open(into.join(&sha256)).ok();
            node.staged = copy.and_then(|copy| self.journal.staged(&copy));
        }
        Ok(Node { content: Some(sha256), ..node })
    }

    pub(super) fn write(&mut self, entry: Entry) -> Result<()> {
        let may_overflow = self.may_skip || self.header.undoes.is_some();
        let (writer, room) = self.open()?;
        room.take(LINE + entry.path.len() as u64, may_overflow)?;
        writer.append(&entry)?;
        self.seen.insert(node::decode(&entry.path), entry.before);
        Ok(())
    }

    pub(super) fn open(&mut self) -> Result<&mut (Writer, Room)> {
        if self.open.is_none() {
            let segments = store::steps_in(self.step());
            if segments.is_empty() {
                self.journal.remove_old();
            }
            let segments = segments.iter().filter_map(|folder| Segment::read(folder).ok()?);
            for entry in segments.flat_map(|segment| segment.entries).filter(|it| !it.remade) {
                self.earlier.extend(entry.after.map(|after| (node::decode(&entry.path), after)));
            }
            let room = self.journal.room()?;
            let writer = Writer::create(&self.journal, &self.folder, &self.header, &self.trees)?;
            self.open = Some((writer, room));
            for folder in std::mem::take(&mut self.missing) {
                self.write(Entry::new(node::encode(&folder), Node::ABSENT, false))?;
            }
        }
        self.open.as_mut().ok_or_else(|| Error::new("the journal is closed"))
    }
}
