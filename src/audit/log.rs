//! Appends to the log. A record is written first and the head second, both under a lock.

use std::fs::File;
use std::io::{self, Seek, SeekFrom};
use std::os::unix::fs::{FileExt, MetadataExt};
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
    last: Option<End>,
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
        Ok(Self {
            folder,
            limits,
            inner: Mutex::new(Inner { head, last: None, denials: 0, omitted: 0 }),
        })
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
            self.write(&mut inner, &omitted)?;
            inner.omitted = 0;
        }
        if omit { Ok(()) } else { self.write(&mut inner, &record) }
    }

    fn write(&self, inner: &mut Inner, record: &Record) -> Result<()> {
        let mut write = || -> io::Result<()> {
            let mut writer = Writer::begin(&self.folder, &inner.head, inner.last.take())?;
            if writer.head.size >= self.limits.file_size {
                writer.rotate(self.limits.files)?;
            }
            let text = writer.put(record)?;
            inner.last = Some(End { text, head: writer.head, file: writer.file });
            Ok(())
        };
        write().or_cannot(format_args!("write the audit log in {}", self.folder.display()))
    }
}

/// Where our last record left the log. A busy proxy mostly finds it there still.
struct End {
    /// The head as it was written.
    text: String,
    head: Head,
    file: File,
}

/// The end of the log, while this process holds the lock.
struct Writer<'a> {
    folder: &'a Path,
    locked: Locked<'a>,
    head: Head,
    file: File,
}

impl<'a> Writer<'a> {
    fn begin(folder: &'a Path, head: &'a File, last: Option<End>) -> io::Result<Self> {
        let locked = Locked::new(head, FlockOperation::LockExclusive)?;
        if let Some(End { text, head, file }) = last
            && locked.text()? == text
            && file.metadata().is_ok_and(|meta| meta.len() == head.size && meta.nlink() > 0)
        {
            return Ok(Self { folder, locked, head, file });
        }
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
                    return self
                        .put(&Record { event: Event::Torn, count, ..Record::default() })
                        .map(drop);
                }
                _ => break,
            }
        }
        if self.head.size != size {
            self.next_file()?;
        }
        Ok(())
    }

    /// Returns the head's new text.
    fn put(&mut self, record: &Record) -> io::Result<String> {
        let (line, hash) = record.seal(self.head.seq + 1, &self.head.hash);
        self.file.write_all_at(line.as_bytes(), self.head.size)?;
        (self.head.seq, self.head.hash) = (self.head.seq + 1, hash);
        self.head.size += line.len() as u64;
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
