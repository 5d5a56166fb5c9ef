//! Reads the log and verifies its chain, in one pass.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Take};
use std::path::{Path, PathBuf};

use miniserde::Serialize;
use rustix::fs::FlockOperation;

use super::record::{Entry, Event, VERSION};
use super::store::{self, Head, Locked};
use crate::text::count;

#[derive(Debug, Default, Serialize)]
pub struct Summary {
    /// How many records the log holds.
    pub count: u64,
    /// With those that were only counted, or have been rotated out.
    pub denials: u64,
    /// How many records have been rotated out.
    pub pruned: u64,
    /// The last record's hash.
    pub head: Option<String>,
    /// The first place where the chain does not hold.
    pub fault: Option<String>,
}

/// The log at one moment. Reading it holds no writer up.
#[derive(Default)]
struct Snapshot {
    head: Option<Head>,
    files: Vec<(u64, PathBuf, Take<File>)>,
}

impl Snapshot {
    fn take(folder: &Path) -> io::Result<Self> {
        if !folder.try_exists()? {
            return Ok(Self::default());
        }
        // Listed first: a writer makes the head before any of these.
        let mut numbers = store::numbers(folder)?;
        let head = match File::open(store::head_path(folder)) {
            Err(fault) if fault.kind() == ErrorKind::NotFound => None,
            head => Some(head?),
        };
        let locked = head.as_ref().map(|head| Locked::new(head, FlockOperation::LockShared));
        let locked = locked.transpose()?;
        let mut snapshot = Self::default();
        if let Some(locked) = &locked {
            (snapshot.head, numbers) = (locked.read()?, store::numbers(folder)?);
        }
        for number in numbers {
            let path = store::file_path(folder, number);
            let file = File::open(&path)?;
            let size = file.metadata()?.len();
            snapshot.files.push((number, path, file.take(size)));
        }
        Ok(snapshot)
    }
}

/// Shows each record to `visit`, oldest first, with its line.
pub fn read(
    folder: &Path,
    mut visit: impl FnMut(&Entry, &str) -> io::Result<()>,
) -> io::Result<Summary> {
    let Snapshot { head, files } = Snapshot::take(folder)?;
    let has_files = !files.is_empty();
    let mut chain = Chain::default();
    for (number, path, file) in files {
        let mut offset = 0;
        for (index, line) in store::lines(file).enumerate() {
            let line = line?;
            let unfinished = |head: &Head| head.file == number && offset >= head.size;
            let fault = match store::parse(&line) {
                Some((entry, text)) => {
                    visit(&entry, text)?;
                    chain.add(entry, text, head.as_ref())
                }
                None if store::is_torn(&line) && head.as_ref().is_some_and(unfinished) => None,
                None => Some("this line is not a record"),
            };
            if let Some(fault) = fault {
                chain.fail(format!("{}:{}: {fault}", path.display(), index + 1));
            }
            offset += line.len() as u64;
        }
    }
    Ok(chain.end(head.as_ref(), has_files))
}

#[derive(Default)]
struct Chain {
    summary: Summary,
    last_seq: u64,
    /// The last record that a `pruned` record accounts for.
    accounted: u64,
    lost: u64,
}

impl Chain {
    /// Returns what is wrong with the record.
    fn add(&mut self, entry: Entry, line: &str, head: Option<&Head>) -> Option<&'static str> {
        let follows =
            |prev: &String| entry.prev == *prev && entry.seq.checked_sub(1) == Some(self.last_seq);
        let fault = if entry.version != VERSION {
            Some("this record has an unknown format version")
        } else if !entry.is_sealed(line) {
            Some("this record was changed")
        } else if !self.summary.head.as_ref().is_none_or(follows) {
            Some("this record does not follow the one before it")
        } else if head.is_some_and(|head| head.seq == entry.seq && head.hash != entry.hash) {
            Some("this record is not the one that `head` names")
        } else {
            None
        };
        if self.summary.count == 0 {
            self.summary.pruned = entry.seq.saturating_sub(1);
        }
        if entry.event == Event::Pruned.name() {
            self.accounted = self.accounted.max(entry.through.unwrap_or(0));
        }
        if entry.event == Event::Lost.name() {
            self.lost = self.lost.saturating_add(entry.count.unwrap_or(0));
        }
        self.summary.count += 1;
        self.summary.denials = self.summary.denials.saturating_add(entry.denials());
        (self.last_seq, self.summary.head) = (entry.seq, Some(entry.hash));
        fault
    }

    fn fail(&mut self, fault: String) {
        self.summary.fault.get_or_insert(fault);
    }

    fn end(mut self, head: Option<&Head>, has_files: bool) -> Summary {
        let missing = |from: u64, to: u64| format!("records {} to {to} are missing", from + 1);
        if self.summary.pruned > self.accounted {
            self.fail(missing(self.accounted, self.summary.pruned));
            self.summary.pruned = self.accounted;
        }
        match head {
            Some(head) if head.seq > self.last_seq => self.fail(missing(self.last_seq, head.seq)),
            None if has_files => self.fail("the file `head` is missing or damaged".to_owned()),
            _ => {}
        }
        let lost = self.lost.saturating_add(head.and_then(|head| head.lost).unwrap_or(0));
        if lost > 0 {
            self.fail(format!("it has a gap, as {} could not be written", count(lost, "record")));
        }
        self.summary
    }
}
