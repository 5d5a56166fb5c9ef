//! Appends to the log. A record is written first and the head second, both under a lock.

use std::fs::File;
use std::io::{self, Seek, SeekFrom};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use rustix::fs::FlockOperation;

use super::record::{Event, Record};
use super::store::{self, Head, Locked};
use crate::error::{OrCannot, Result};
use crate::state::State;

#[derive(Clone, Copy)]
pub(super) struct Limits {
    /// A file of this size is full.
    pub file_size: u64,
    pub files: u64,
    /// One run records this many denials, and counts the rest.
    pub denials: u64,
}

const LIMITS: Limits = Limits { file_size: 4 << 20, files: 32, denials: 10_000 };

/// One run's handle on the log that all runs share.
pub struct Log {
    folder: PathBuf,
    limits: Limits,
    inner: Mutex<Inner>,
}

struct Inner {
    head: File,
    denials: u64,
    /// Denials that no record stands for yet.
    omitted: u64,
}

impl Log {
    pub fn open(state: &State) -> Result<Self> {
        Self::open_in(state.folder("audit")?, LIMITS)
    }

    pub(super) fn open_in(folder: PathBuf, limits: Limits) -> Result<Self> {
        let head = store::open_to_write(&store::head_path(&folder))
            .or_cannot(format_args!("open the audit log in {}", folder.display()))?;
        Ok(Self { folder, limits, inner: Mutex::new(Inner { head, denials: 0, omitted: 0 }) })
    }

    /// For a denial that no flood of others may keep out of the log.
    pub fn append_always(&self, record: Record) -> Result<()> {
        self.write(&self.inner.lock().unwrap_or_else(PoisonError::into_inner).head, &record)
    }

    pub fn append(&self, record: Record) -> Result<()> {
        let mut inner = self.inner.lock().unwrap_or_else(PoisonError::into_inner);
        inner.denials += u64::from(record.is_denial());
        let omit = record.is_denial() && inner.denials > self.limits.denials;
        inner.omitted += u64::from(omit);
        // A flood is noted when it starts, now and then while it lasts, and at the end of the run.
        let note = if omit {
            inner.denials % self.limits.denials == 1
        } else {
            record.event == Event::Exit && inner.omitted > 0
        };
        if note {
            let omitted = Record {
                event: Event::Omitted,
                skill: record.skill.clone(),
                session: record.session.clone(),
                run: record.run.clone(),
                count: Some(inner.omitted),
                ..Record::default()
            };
            self.write(&inner.head, &omitted)?;
            inner.omitted = 0;
        }
        if omit { Ok(()) } else { self.write(&inner.head, &record) }
    }

    fn write(&self, head: &File, record: &Record) -> Result<()> {
        let write = || -> io::Result<()> {
            let mut writer = Writer::begin(&self.folder, head)?;
            if writer.head.size >= self.limits.file_size {
                writer.rotate(self.limits.files)?;
            }
            if let count @ Some(_) = writer.head.lost {
                writer.put(&Record { event: Event::Lost, count, ..Record::default() })?;
            }
            writer.put(record)
        };
        // A run whose first record fails does not start, so that leaves no gap.
        let count = |_: &_| drop((record.event != Event::Run).then(|| count_as_lost(head)));
        write()
            .inspect_err(count)
            .or_cannot(format_args!("write the audit log in {}", self.folder.display()))
    }
}

/// The head is rewritten in place, which needs no free space.
fn count_as_lost(head: &File) -> io::Result<()> {
    let locked = Locked::new(head, FlockOperation::LockExclusive)?;
    let Some(head) = locked.read()? else { return Ok(()) };
    locked.write(&Head { lost: Some(head.lost.unwrap_or(0) + 1), ..head })
}

/// The end of the log, while this process holds the lock.
struct Writer<'a> {
    folder: &'a Path,
    locked: Locked<'a>,
    head: Head,
    file: File,
}

impl<'a> Writer<'a> {
    fn begin(folder: &'a Path, head: &'a File) -> io::Result<Self> {
        let locked = Locked::new(head, FlockOperation::LockExclusive)?;
        let head = match locked.read()? {
            Some(head) => head,
            // If there are records, their head is lost. A new chain after them keeps that visible.
            None => {
                let head = Head::start(store::numbers(folder)?.last().map_or(1, |last| last + 1));
                locked.write(&head)?;
                head
            }
        };
        let file = store::open_to_write(&store::file_path(folder, head.file))?;
        let size = file.metadata()?.len();
        let mut writer = Self { folder, locked, head, file };
        if size != writer.head.size {
            writer.recover(size)?;
        }
        Ok(writer)
    }

    /// Takes over what a killed writer left beyond the head. Any other difference stays as it is,
    /// and the chain goes on from the head, so that verifying finds it.
    fn recover(&mut self, size: u64) -> io::Result<()> {
        (&self.file).seek(SeekFrom::Start(self.head.size))?;
        for line in store::lines(self.file.try_clone()?) {
            let line = line?;
            match store::parse(&line) {
                Some((entry, text))
                    if self.head.is_followed_by(&entry) && entry.is_sealed(text) =>
                {
                    (self.head.seq, self.head.hash) = (entry.seq, entry.hash);
                    self.head.size += line.len() as u64;
                }
                None if store::is_torn(&line) => {
                    self.file.set_len(self.head.size)?;
                    let count = Some(line.len() as u64);
                    return self.put(&Record { event: Event::Torn, count, ..Record::default() });
                }
                _ => break,
            }
        }
        if self.head.size != size {
            self.next_file()?;
        }
        Ok(())
    }

    fn put(&mut self, record: &Record) -> io::Result<()> {
        let (line, hash) = record.seal(self.head.seq + 1, &self.head.hash);
        self.file.write_all_at(line.as_bytes(), self.head.size)?;
        (self.head.seq, self.head.hash) = (self.head.seq + 1, hash);
        self.head.size += line.len() as u64;
        self.head.lost.take_if(|_| record.event == Event::Lost);
        self.locked.write(&self.head)
    }

    fn next_file(&mut self) -> io::Result<()> {
        (self.head.file, self.head.size) = (self.head.file + 1, 0);
        self.locked.write(&self.head)?;
        self.file = store::open_to_write(&store::file_path(self.folder, self.head.file))?;
        Ok(())
    }

    /// Starts a file, and removes the oldest beyond `keep`, each after a record of what it held.
    fn rotate(&mut self, keep: u64) -> io::Result<()> {
        self.next_file()?;
        let last_old = self.head.file.saturating_sub(keep);
        for number in store::numbers(self.folder)?.into_iter().filter(|old| *old <= last_old) {
            let path = store::file_path(self.folder, number);
            let (mut through, mut denials) = (None, 0u64);
            for line in store::lines(File::open(&path)?) {
                if let Some((entry, _)) = store::parse(&line?) {
                    through = Some(entry.seq);
                    denials = denials.saturating_add(entry.denials());
                }
            }
            let count = Some(denials);
            self.put(&Record { event: Event::Pruned, count, through, ..Record::default() })?;
            std::fs::remove_file(path)?;
        }
        Ok(())
    }
}
