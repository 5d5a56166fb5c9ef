//! Puts one path back.
//!
//! It changes in one rename, or else by way of being absent. So wherever an undo is killed, the next
//! one finds each path as the step left it, as it was before, or absent.

use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::path::Path;

use rustix::fs::{AtFlags, Gid, Mode, OFlags, Uid};
use rustix::io::Errno;

use super::Journal;
use super::node::{self, Kind, Node};
use super::recorder::Recorder;
use super::segment::Entry;
use super::step::{Change, Step};
use super::trees::{CHANGE, Place, Trees, is_missing};
use crate::error::{Error, Result};
use crate::sys::files::chmod_no_follow;

pub const CHANGED_SINCE: &str = "someone has changed it since";

pub struct Work<'a> {
    pub journal: &'a Journal,
    pub step: &'a Step,
    pub trees: &'a Trees,
    pub recorder: Recorder,
    /// The name under which a path is made, before it is put in place.
    pub draft: OsString,
}

fn failed(fault: impl Into<io::Error>) -> Error {
    let fault = fault.into();
    Error::new(match Errno::from_io_error(&fault) {
        Some(Errno::NOTEMPTY | Errno::EXIST) => "it holds what this undo leaves".to_owned(),
        _ if is_missing(&fault) => "its folder is not there".to_owned(),
        _ => fault.to_string(),
    })
}

impl Work<'_> {
    /// Keeps what is at a path, and sees once more that it is the step's work.
    fn take(&mut self, path: &Path, change: &Change) -> Result<Node> {
        if let Err(error) = self.recorder.keep(path)
            && !self.recorder.may_skip
        {
            let why = "no copy of what is there now can be kept, so only --discard replaces it";
            return Err(Error::new(format!("{why}: {error}")));
        }
        let now = self.journal.look(self.trees, path).map_err(failed)?;
        (change.is_left_by_step(&now) || now.is_same(&change.before))
            .then_some(now)
            .ok_or_else(|| Error::new(CHANGED_SINCE))
    }

    pub fn remove(&mut self, path: &Path, change: &Change) -> Result<()> {
        if change.before.kind == Kind::File {
            self.step.copy(&change.before).map_err(failed)?;
        }
        let flags = match self.take(path, change)?.kind {
            Kind::Absent => return Ok(()),
            Kind::Folder => AtFlags::REMOVEDIR,
            _ => AtFlags::empty(),
        };
        let place = self.trees.place(path, CHANGE).map_err(failed)?;
        rustix::fs::unlinkat(&place.folder, &place.name, flags).map_err(failed)
    }

    pub fn restore(&mut self, path: &Path, change: &Change) -> Result<()> {
        let (now, before) = (self.take(path, change)?, &change.before);
        let place = self.trees.place(path, CHANGE).map_err(failed)?;
        if now.kind == Kind::Folder || change.is_of_mode() {
            return set_owner_and_mode(&place, &place.name, before).map_err(failed);
        }
        let stamp = place.node().map_err(failed)?.stamp;
        let clear = || {
            let remove = |flags| rustix::fs::unlinkat(&place.folder, &self.draft, flags);
            let _ = remove(AtFlags::empty()).or_else(|_| remove(AtFlags::REMOVEDIR));
        };
        clear();
        self.make_draft(&place, before).map_err(failed).inspect_err(|_| clear())?;
        // Copying takes time, in which an editor may have saved the file.
        let renamed = match place.node().is_ok_and(|it| it.stamp == stamp) {
            true => rustix::fs::renameat(&place.folder, &self.draft, &place.folder, &place.name)
                .map_err(failed),
            false => Err(Error::new(CHANGED_SINCE)),
        };
        renamed.inspect_err(|_| clear())
    }

    /// For a folder in which nothing is kept.
    pub fn move_back(&mut self, folder: &Path, to: &Path) -> Result<()> {
        if self.trees.node(folder).map_err(failed)?.kind != Kind::Folder
            || self.trees.node(to).map_err(failed)?.exists()
        {
            return Err(Error::new(CHANGED_SINCE));
        }
        let entry = Entry::new(node::encode(to), Node::ABSENT, true);
        self.recorder.write(Entry { from: Some(node::encode(folder)), ..entry })?;
        let [from, to] = [folder, to].map(|path| self.trees.place(path, CHANGE).map_err(failed));
        let (from, to) = (from?, to?);
        rustix::fs::renameat(&from.folder, &from.name, &to.folder, &to.name).map_err(failed)
    }

    fn make_draft(&self, place: &Place, node: &Node) -> io::Result<()> {
        let (folder, draft) = (&place.folder, &self.draft);
        match node.kind {
            Kind::File => {
                let mut copy = self.step.copy(node)?;
                let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
                let file = rustix::fs::openat(folder, draft, flags, Mode::RUSR | Mode::WUSR)?;
                io::copy(&mut copy, &mut File::from(file))?;
            }
            Kind::Folder => rustix::fs::mkdirat(folder, draft, Mode::RWXU)?,
            Kind::Link => {
                let target = node::decode(node.content.as_deref().unwrap_or_default());
                rustix::fs::symlinkat(target, folder, draft)?;
            }
            #[cfg(target_os = "linux")]
            Kind::Fifo => rustix::fs::mkfifoat(folder, draft, Mode::RUSR)?,
            _ => {
                return Err(io::Error::other(
                    "it was a socket or a device, which only its program can make",
                ));
            }
        }
        set_owner_and_mode(place, draft, node)
    }
}

/// The time of a file is not restored, so that a build sees it as changed.
fn set_owner_and_mode(place: &Place, name: &OsString, node: &Node) -> io::Result<()> {
    let (user, group) = (Uid::from_raw(node.owner.0), Gid::from_raw(node.owner.1));
    // Only root can give a file to another user.
    let _ = rustix::fs::chownat(
        &place.folder,
        name,
        Some(user),
        Some(group),
        AtFlags::SYMLINK_NOFOLLOW,
    );
    if node.kind == Kind::Link { Ok(()) } else { chmod_no_follow(&place.folder, name, node.mode) }
}
