//! Where steps are kept, how much room they take, and when they go.
//!
//! The file `used` counts the bytes that have been put in. It may say too much, so the store is
//! measured before anything is pushed out or refused.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use rustix::fs::{FlockOperation, flock};

use super::segment::Segment;
use super::{Journal, now};
use crate::error::{Error, OrCannot, Result};
use crate::manifest::Limit;
use crate::skill::hash::sha256;
use crate::state::State;
use crate::{store, sys};

const JOURNAL: &str = "journal";
const DAY: u64 = 24 * 3600 * 1000;
/// How many digits of a name say when it was made.
const TIME_DIGITS: usize = 13;

pub fn project(state: &State, workspace: &Path) -> PathBuf {
    state.root().join(JOURNAL).join(&sha256([workspace])[..16])
}

/// A name for a step or a segment. Names sort by their age, and end in an id that no jail can guess.
pub fn new_name() -> Result<String> {
    let random = sys::random::number().or_cannot("get random bytes")?;
    Ok(format!("{:0TIME_DIGITS$}-{:08x}", now(), random as u32))
}

/// The time and the id in the name that a path ends in.
pub fn parts(path: &Path) -> Option<(u64, &str)> {
    let (time, id) = path.file_name()?.to_str()?.split_once('-')?;
    Some((time.parse().ok().filter(|_| time.len() == TIME_DIGITS)?, id))
}

/// The steps in a project's folder, or the segments in a step's, oldest first.
pub fn steps_in(folder: &Path) -> Vec<PathBuf> {
    let mut steps = Vec::from_iter(entries(folder).filter(|path| parts(path).is_some()));
    steps.sort();
    steps
}

pub fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

/// A share of the store's room, for one segment.
pub struct Room {
    journal: Journal,
    used: File,
    /// Whether measuring has already failed to find room.
    is_full: bool,
}

impl Journal {
    fn root(&self) -> PathBuf {
        self.state.root().join(JOURNAL)
    }

    pub(super) fn room(&self) -> Result<Room> {
        let path = self.state.folder(JOURNAL)?.join("used");
        let used = File::options()
            .read(true)
            .write(true)
            .create(true)
            .truncate(false)
            .mode(0o600)
            .open(&path);
        let used = used.or_cannot(format_args!("open {}", path.display()))?;
        Ok(Room { journal: self.clone(), used, is_full: false })
    }

    /// A new folder that is removed with the old steps, if its maker is killed.
    pub(super) fn scratch(&self) -> Result<PathBuf> {
        self.state.folder(Path::new(JOURNAL).join("scratch").join(new_name()?))
    }

    /// The steps and snapshots of every project that are older than `age` and may go, oldest first.
    fn expendable(&self, age: u64) -> impl Iterator<Item = PathBuf> {
        let made = |path: &Path| match parts(path) {
            Some((time, _)) => Some(time),
            None => path.metadata().ok().map(|meta| meta.mtime() as u64 * 1000),
        };
        let all = entries(&self.root()).flat_map(|project| entries(&project));
        let all = all.filter_map(|path| Some((made(&path)?, path)));
        let mut old = Vec::from_iter(all.filter(|(time, _)| time.saturating_add(age) < now()));
        old.sort();
        old.into_iter().map(|(_, path)| path).filter(move |step| {
            !steps_in(step).iter().any(|segment| {
                let session = Segment::header(segment).and_then(|header| header.session);
                parts(segment).is_some_and(|(time, _)| time.saturating_add(age) >= now())
                    || Segment::is_running(segment)
                    || session.is_some_and(|id| (self.is_running)(&self.state, &id))
            })
        })
    }

    pub(super) fn remove_old(&self) {
        self.expendable(DAY.max(self.limits.age * 1000)).for_each(|step| remove(&step));
    }
}

fn remove(step: &Path) {
    let _ = fs::remove_dir_all(step);
    let _ = step.parent().map(fs::remove_dir);
}

/// A copy that a snapshot and a step share counts once.
fn measure(path: &Path) -> u64 {
    match path.symlink_metadata() {
        Ok(meta) if meta.is_dir() => entries(path).map(|entry| measure(&entry)).sum(),
        Ok(meta) => rounded(meta.len()) / meta.nlink().max(1),
        Err(_) => 0,
    }
}

/// What a file of this size takes on a usual disk.
pub fn rounded(size: u64) -> u64 {
    size.div_ceil(4096).saturating_mul(4096)
}

impl Room {
    /// Counts bytes that are about to be put in. With `may_overflow`, only their own size and the
    /// disk can refuse them.
    pub fn take(&mut self, bytes: u64, may_overflow: bool) -> Result<()> {
        let (root, most) = (self.journal.root(), self.journal.limits.size);
        let limit = Limit::Tmp.format(most);
        if bytes > most {
            return Err(Error::new(format!(
                "it is larger than the journal's {limit} (`journal.size`)"
            )));
        }
        if !store::has_room(&root, bytes) {
            return Err(Error::new(format!("the disk of {} is nearly full", root.display())));
        }
        rustix::io::retry_on_intr(|| flock(&self.used, FlockOperation::LockExclusive))
            .or_cannot("lock the journal")?;
        let counted = self.count(bytes, may_overflow);
        let _ = flock(&self.used, FlockOperation::Unlock);
        match counted.or_cannot("write to the journal")? {
            true => Ok(()),
            false => Err(Error::new(format!(
                "the journal's {limit} (`journal.size`) is full of recent steps"
            ))),
        }
    }

    fn count(&mut self, bytes: u64, may_overflow: bool) -> io::Result<bool> {
        let (most, mut digits) = (self.journal.limits.size, [0; 20]);
        let known = self.used.read_exact_at(&mut digits, 0).ok();
        let known = known.and_then(|()| str::from_utf8(&digits).ok()?.parse::<u64>().ok());
        let mut used = known.unwrap_or(u64::MAX);
        if used.saturating_add(bytes) > most && !self.is_full {
            used = measure(&self.journal.root());
            // Some more than is needed goes, so that the next file does not have to measure again.
            for step in self.journal.expendable(DAY) {
                if used + bytes <= most - most / 8 {
                    break;
                }
                used = used.saturating_sub(measure(&step));
                remove(&step);
            }
            self.is_full = used + bytes > most;
        }
        let fits = may_overflow || used.saturating_add(bytes) <= most;
        let used = if fits { used.saturating_add(bytes) } else { used };
        self.used.write_all_at(format!("{used:020}").as_bytes(), 0).map(|()| fits)
    }
}
