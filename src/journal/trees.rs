//! Reaches the files of a step's trees, and no others. No link is followed on the way.
//!
//! A jail can take the user's own permissions off a file or a folder. They are put on for as long as
//! we need them.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, Dir, FileType, Mode, OFlags, Stat};
use rustix::io::Errno;

use super::node::{self, Kind, Node};
use crate::error::{OrCannot, Result};
use crate::paths::{steps, within_any};
use crate::sys::files::{SEARCH, chmod_no_follow};

/// Completes "cannot ..." in an error that comes with a path.
pub const READ: &str = "read it";
/// What the user must be allowed to do in a folder.
pub const ENTER: u32 = 0o100;
pub const CHANGE: u32 = 0o300;
const LIST: u32 = 0o500;

/// Canonical paths.
#[derive(Clone, Default)]
pub struct Trees(pub Vec<PathBuf>);

/// A name in a folder that is held.
pub struct Place {
    pub folder: OwnedFd,
    pub name: OsString,
    /// The innermost first, which is the order in which they can be locked again.
    _unlocked: Vec<Unlocked>,
}

/// Puts a mode back when it is dropped.
struct Unlocked(OwnedFd, OsString, u32);

impl Drop for Unlocked {
    fn drop(&mut self) {
        let _ = chmod_no_follow(&self.0, &self.1, self.2);
    }
}

fn unlock(folder: &OwnedFd, name: &OsStr, stat: &Stat, need: u32) -> io::Result<Option<Unlocked>> {
    let (mode, user) = (Node::of(stat).mode, rustix::process::geteuid);
    if mode & need == need || user().is_root() || stat.st_uid != user().as_raw() {
        return Ok(None);
    }
    let guard = Unlocked(folder.try_clone()?, name.to_owned(), mode);
    chmod_no_follow(folder, name, mode | need).map(|()| Some(guard))
}

fn open_in(folder: &OwnedFd, name: &OsStr, flags: OFlags) -> io::Result<OwnedFd> {
    Ok(rustix::fs::openat(folder, name, flags | OFlags::NOFOLLOW | OFlags::CLOEXEC, Mode::empty())?)
}

/// Whether an error says that no folder leads to a path.
pub fn is_missing(fault: &io::Error) -> bool {
    matches!(Errno::from_io_error(fault), Some(Errno::NOENT | Errno::NOTDIR | Errno::LOOP))
}

impl Trees {
    pub fn hold(&self, path: &Path) -> bool {
        within_any(path, &self.0) && steps(path).all(|(_, name)| name != ".." && name != ".")
    }

    /// `need` is for the folder that holds the path.
    pub fn place(&self, path: &Path, need: u32) -> io::Result<Place> {
        let (Some(parent), Some(name), true) = (path.parent(), path.file_name(), self.hold(path))
        else {
            return Err(io::Error::other("it is outside what the step could write"));
        };
        let root = rustix::fs::open("/", SEARCH | OFlags::CLOEXEC, Mode::empty())?;
        let mut place = Place { folder: root, name: name.to_owned(), _unlocked: Vec::new() };
        for (part, name) in steps(parent) {
            if within_any(part, &self.0) {
                let stat = rustix::fs::statat(&place.folder, name, AtFlags::SYMLINK_NOFOLLOW)?;
                if FileType::from_raw_mode(stat.st_mode) != FileType::Directory {
                    return Err(Errno::NOTDIR.into());
                }
                let need = if part.as_os_str() == parent.as_os_str() { need } else { ENTER };
                place._unlocked.splice(..0, unlock(&place.folder, name, &stat, need)?);
            }
            place.folder = open_in(&place.folder, name, SEARCH)?;
        }
        Ok(place)
    }

    /// What is at a path, without a file's content.
    pub fn node(&self, path: &Path) -> io::Result<Node> {
        match self.place(path, ENTER) {
            Err(fault) if is_missing(&fault) => Ok(Node::ABSENT),
            place => place?.node(),
        }
    }

    pub fn open(&self, path: &Path) -> io::Result<File> {
        self.place(path, ENTER)?.open()
    }

    /// Visits all that is below a folder. It goes into a folder only if `visit` returns true.
    pub fn walk(
        &self,
        top: &Path,
        mut visit: impl FnMut(&Path, &Stat) -> Result<bool>,
    ) -> Result<()> {
        let mut ahead = vec![top.to_owned()];
        while let Some(folder) = ahead.pop() {
            let children = match self.place(&folder, ENTER).and_then(|place| place.children()) {
                // What another user keeps from us is kept from the jail too.
                Err(fault) if fault.kind() == io::ErrorKind::PermissionDenied => continue,
                Err(fault) if is_missing(&fault) => continue,
                children => children.or_cannot(READ)?,
            };
            for (name, stat) in children {
                let path = folder.join(name);
                if visit(&path, &stat)? && Node::of(&stat).kind == Kind::Folder {
                    ahead.push(path);
                }
            }
        }
        Ok(())
    }
}

impl Place {
    pub fn stat(&self) -> Result<Stat, Errno> {
        rustix::fs::statat(&self.folder, &self.name, AtFlags::SYMLINK_NOFOLLOW)
    }

    /// Without a file's content.
    pub fn node(&self) -> io::Result<Node> {
        let mut node = match self.stat() {
            Err(Errno::NOENT | Errno::NAMETOOLONG) => return Ok(Node::ABSENT),
            stat => Node::of(&stat?),
        };
        if node.kind == Kind::Link {
            let target = rustix::fs::readlinkat(&self.folder, &self.name, Vec::new())?;
            node.content = Some(node::encode(OsStr::from_bytes(target.as_bytes()).as_ref()));
        }
        Ok(node)
    }

    /// Opens a regular file for reading.
    pub fn open(&self) -> io::Result<File> {
        let _unlocked = unlock(&self.folder, &self.name, &self.stat()?, 0o400)?;
        let file =
            File::from(open_in(&self.folder, &self.name, OFlags::NONBLOCK | OFlags::NOCTTY)?);
        match file.metadata()?.is_file() {
            true => Ok(file),
            false => Err(io::Error::other("it is not a regular file")),
        }
    }

    fn children(&self) -> io::Result<Vec<(OsString, Stat)>> {
        let stat = self.stat()?;
        if Node::of(&stat).kind != Kind::Folder {
            return Ok(Vec::new());
        }
        let _unlocked = unlock(&self.folder, &self.name, &stat, LIST)?;
        let folder = open_in(&self.folder, &self.name, OFlags::DIRECTORY)?;
        let mut children = Vec::new();
        for entry in Dir::read_from(&folder)? {
            let name = OsStr::from_bytes(entry?.file_name().to_bytes()).to_owned();
            match rustix::fs::statat(&folder, &name, AtFlags::SYMLINK_NOFOLLOW) {
                Err(Errno::NOENT) => {}
                _ if name == "." || name == ".." => {}
                stat => children.push((name, stat?)),
            }
        }
        Ok(children)
    }
}
