//! One command's or one tool call's part of a step: a folder with a log and the kept copies.
//!
//! The log is a header and then a line for each path, written before the path is changed. Sealing
//! replaces it with a log of what really changed. Its writer holds a lock on the folder.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use miniserde::{Deserialize, Serialize, json};
use rustix::fs::{FlockOperation, flock};

use super::git::Role;
use super::node::{self, Kind, Node};
use super::trees::Trees;
use super::{Journal, copies, git, now, store};
use crate::error::{Error, OrCannot, Result};

const VERSION: u32 = 1;
const LOG: &str = "log.jsonl";
/// A running command's recorder touches its log each second. So if that was killed, what changed
/// this many milliseconds after the log did is someone else's work.
const LAG: u64 = 3000;

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Header {
    version: u32,
    pub skill: String,
    pub session: Option<String>,
    /// The run in the audit log, and the program or the tool.
    pub run: Option<String>,
    pub program: String,
    /// For an undo, the id of the step that it undoes.
    pub undoes: Option<String>,
    /// Whether its entries come from a comparison with a snapshot.
    pub snapshot: bool,
    workspace: String,
    trees: Vec<String>,
    /// Once it is sealed: when that was, and how many lines follow.
    sealed: Option<(u64, usize)>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Entry {
    pub path: String,
    pub time: u64,
    pub before: Node,
    pub after: Option<Node>,
    /// Something in this folder was changed, and nothing in it is kept.
    pub remade: bool,
    /// Where such a folder was, if it has moved with the one around it.
    pub from: Option<String>,
}

/// A segment that is being written.
pub struct Writer {
    log: File,
    _lock: File,
}

/// A segment as it is read back. Each entry has its `after`, and is a change.
pub struct Segment {
    pub folder: PathBuf,
    pub header: Header,
    pub entries: Vec<Entry>,
    pub ended: u64,
}

/// What the audit log is told of a segment.
pub struct Sealed {
    pub header: Header,
    /// The step's id.
    pub step: String,
    pub count: usize,
}

impl Entry {
    pub fn new(path: String, before: Node, remade: bool) -> Self {
        Self { path, time: now(), before, after: None, remade, from: None }
    }
}

impl Header {
    pub fn new(skill: &str, program: &str, session: Option<&str>, run: &str) -> Self {
        let (session, run) =
            (session.map(str::to_owned), Some(run.to_owned()).filter(|it| !it.is_empty()));
        let (skill, program) = (skill.to_owned(), program.to_owned());
        Self { version: VERSION, skill, session, run, program, ..Default::default() }
    }

    pub fn trees(&self) -> Trees {
        Trees(self.trees.iter().map(|tree| node::decode(tree)).collect())
    }

    pub fn is_sealed(&self) -> bool {
        self.sealed.is_some()
    }
}

impl Writer {
    pub fn create(
        journal: &Journal,
        folder: &Path,
        header: &Header,
        trees: &Trees,
    ) -> Result<Self> {
        let (workspace, trees) = (journal.workspace(), trees.0.iter());
        let (workspace, trees) =
            (node::encode(workspace), trees.map(|it| node::encode(it)).collect());
        let header = Header { workspace, trees, ..header.clone() };
        // Sealing another segment may remove the empty step between two of these folders.
        journal.state.folder(folder).or_else(|_| journal.state.folder(folder))?;
        let open = || {
            let lock = File::open(folder)?;
            rustix::io::retry_on_intr(|| flock(&lock, FlockOperation::LockExclusive))?;
            let mut log = create(&folder.join(LOG))?;
            log.write_all(line(&header).as_bytes())?;
            io::Result::Ok(Self { log, _lock: lock })
        };
        open().inspect_err(|_| drop(fs::remove_dir_all(folder))).or_cannot("write to the journal")
    }

    pub fn append(&mut self, entry: &Entry) -> Result<()> {
        let length = self.log.metadata().or_cannot("write to the journal")?.len();
        // On a full disk, half a line must not spoil the next.
        let written = self.log.write_all(line(entry).as_bytes());
        written.inspect_err(|_| drop(self.log.set_len(length))).or_cannot("write to the journal")
    }

    pub fn show_life(&self) {
        let _ = self.log.set_modified(SystemTime::now());
    }
}

fn create(path: &Path) -> io::Result<File> {
    File::options().append(true).create_new(true).mode(0o600).open(path)
}

fn line(value: &impl Serialize) -> String {
    json::to_string(value) + "\n"
}

impl Segment {
    pub fn header(folder: &Path) -> Option<Header> {
        let mut first = String::new();
        BufReader::new(File::open(folder.join(LOG)).ok()?).read_line(&mut first).ok()?;
        json::from_str(&first).ok()
    }

    pub fn is_running(folder: &Path) -> bool {
        File::open(folder).is_ok_and(|it| flock(it, FlockOperation::NonBlockingLockShared).is_err())
    }

    /// The log as it is. None if its writer did not get as far as the header.
    pub fn read(folder: &Path) -> Result<Option<Self>> {
        let path = folder.join(LOG);
        let damaged = |how: &str| {
            Error::new(format!("the journal {} {how}", path.display())).help(format!(
                "the copies beside it are plain files, which you can put back by hand; \
                 then delete {}",
                folder.display()
            ))
        };
        let holds_copies = || store::entries(folder).any(|it| it != path);
        let (bytes, touched) = match fs::read(&path).and_then(|it| Ok((it, path.metadata()?))) {
            Ok((bytes, meta)) => (bytes, meta.mtime() as u64 * 1000),
            Err(fault) if fault.kind() == io::ErrorKind::NotFound => (Vec::new(), 0),
            Err(fault) => return Err(damaged(&format!("cannot be read: {fault}"))),
        };
        // A line that was cut short stands for a change that was never made.
        let text = String::from_utf8_lossy(&bytes);
        let mut lines = text.split_inclusive('\n').filter(|line| line.ends_with('\n'));
        let Some(first) = lines.next() else {
            return if holds_copies() { Err(damaged("is damaged")) } else { Ok(None) };
        };
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        if let Ok(Versioned { version }) = json::from_str(first)
            && version != VERSION
        {
            let how = format!("has format version {version}, and this SkillJail knows {VERSION}");
            return Err(Error::new(format!("the journal {} {how}", path.display())));
        }
        let header: Header = json::from_str(first).map_err(|_| damaged("is damaged"))?;
        let entries: Result<Vec<Entry>, _> = lines.map(json::from_str).collect();
        let (entries, trees) = (entries.map_err(|_| damaged("is damaged"))?, header.trees());
        let is_sound = |entry: &Entry| {
            trees.hold(&node::decode(&entry.path)) && entry.after.is_some() == header.is_sealed()
        };
        if header.sealed.is_some_and(|(_, count)| count != entries.len())
            || !entries.iter().all(is_sound)
        {
            return Err(damaged("is damaged"));
        }
        let ended = header.sealed.map_or(touched + LAG, |(time, _)| time);
        Ok(Some(Self { folder: folder.to_owned(), header, entries, ended }))
    }

    /// Looks at what has become of each path, unless the log says so.
    pub fn complete(&mut self, journal: &Journal) -> Result<()> {
        if self.header.is_sealed() {
            return Ok(());
        }
        let trees = self.header.trees();
        self.entries.extend(journal.differences_from_snapshot(&self.folder, &trees, self.ended)?);
        for entry in &mut self.entries {
            let path = node::decode(&entry.path);
            // What has only taken such a folder's name is a change like any other.
            let is_other = |node: Node| !matches!(node.kind, Kind::Folder | Kind::Absent);
            entry.remade &= entry.before.exists() || !trees.node(&path).is_ok_and(is_other);
            let found = if entry.remade { trees.node(&path) } else { journal.look(&trees, &path) };
            let is_ours = |node: &Node| {
                node.kind == Kind::Folder
                    || node.changed() <= self.ended
                    || node.is_same(&entry.before)
            };
            entry.after = Some(found.ok().filter(is_ours).unwrap_or(Node::UNKNOWN));
        }
        self.entries.retain(|entry| {
            let is_change =
                |after: &Node| !entry.before.is_same(after) || entry.remade && after.exists();
            entry.from.is_some() || entry.after.as_ref().is_some_and(is_change)
        });
        Ok(())
    }
}

impl Journal {
    /// Records what a command or a call that has ended left, and drops what it did not change.
    /// None if it changed nothing, or has been sealed before.
    pub fn seal(&self, folder: &Path) -> Result<Option<Sealed>> {
        self.seal_as_of(folder, |_| u64::MAX)
    }

    /// `end` is given the last sign of life, and says until when a change is the segment's own.
    pub fn seal_as_of(&self, folder: &Path, end: fn(u64) -> u64) -> Result<Option<Sealed>> {
        let open = Segment::read(folder)?.filter(|it| !it.header.is_sealed());
        let Some(mut segment) = open else { return Ok(None) };
        segment.ended = end(segment.ended);
        segment.complete(self)?;
        self.write_sealed(&segment).or_cannot("finish the journal's record of a change")?;
        let step = folder.parent().and_then(store::parts).map_or("", |(_, id)| id).to_owned();
        let (header, count) = (segment.header, segment.entries.len());
        Ok((count > 0).then_some(Sealed { header, step, count }))
    }

    /// For a call that changed nothing.
    pub fn discard(&self, folder: &Path) -> Result<()> {
        let removed = store::parts(folder)
            .filter(|_| folder.starts_with(self.state.root()))
            .map(|_| fs::remove_dir_all(folder));
        let _ = folder.parent().map(fs::remove_dir);
        removed.unwrap_or(Ok(())).or_cannot("write to the journal")
    }

    fn write_sealed(&self, Segment { folder, header, entries, .. }: &Segment) -> io::Result<()> {
        let mut needed = HashSet::from([folder.join(LOG)]);
        for Entry { path, before, after, .. } in entries {
            if let Some(sha256) = before.content.as_ref().filter(|_| before.kind == Kind::File) {
                self.take_from_snapshot(sha256, folder)?;
                needed.insert(folder.join(sha256));
            }
            // `changes` names the commits by the refs as the step left them.
            let path = node::decode(path);
            let size = after.as_ref().map_or(0, |after| after.size);
            if git::role(&path) == Some(Role::Refs) && size < git::MAX_REFS {
                let kept =
                    header.trees().open(&path).and_then(|it| copies::keep(&it, size, folder));
                needed.extend(kept.map(|sha256| folder.join(sha256)));
            }
        }
        let header = Header { sealed: Some((now(), entries.len())), ..header.clone() };
        let (draft, text) = (folder.join("sealed"), entries.iter().map(line).collect::<String>());
        create(&draft)?.write_all((line(&header) + &text).as_bytes())?;
        fs::rename(draft, folder.join(LOG))?;
        store::entries(folder).filter(|it| !needed.contains(it)).try_for_each(fs::remove_file)?;
        self.release_snapshot(folder);
        if entries.is_empty() {
            fs::remove_dir_all(folder)?;
            let _ = folder.parent().map(fs::remove_dir);
        }
        Ok(())
    }
}
