//! Puts into a jail's root what needs no mount: folders, links and small files.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::os::fd::OwnedFd;
use std::os::unix::fs::symlink;
use std::path::Path;

use rustix::fs::{Mode, OFlags, ResolveFlags, openat2};
use rustix::io::Errno;

use super::plan::{Mount, Mounts};
use crate::error::{OrCannot, Result};

/// Makes all that is not there yet, below the current folder. Copies are left empty.
pub fn furnish(mounts: &Mounts) -> Result<()> {
    for (path, mount) in mounts.iter().filter(|(_, mount)| !mount.is_mounted()) {
        let made = make(inside(path), mount).and_then(|file| match (mount, file) {
            (Mount::Text(text), Some(mut file)) => file.write_all(text.as_bytes()),
            _ => Ok(()),
        });
        made.or_cannot(format_args!("make `{}`", path.display()))?;
    }
    Ok(())
}

/// For the host, which sees the originals, and has time while the command is confined.
pub fn fill_copies(mounts: &Mounts, root: &OwnedFd) -> Result<()> {
    let rules = ResolveFlags::BENEATH | ResolveFlags::NO_SYMLINKS | ResolveFlags::NO_XDEV;
    for (path, _) in mounts.iter().filter(|(_, mount)| **mount == Mount::Copy) {
        match openat2(root, inside(path), OFlags::WRONLY | OFlags::CLOEXEC, Mode::empty(), rules) {
            // Bubblewrap has had to mount the original.
            Err(Errno::XDEV) => Ok(()),
            blank => blank.map_err(io::Error::from).and_then(|blank| fill(&blank.into(), path)),
        }
        .or_cannot(format_args!("copy `{}`", path.display()))?;
    }
    Ok(())
}

fn make(target: &Path, mount: &Mount) -> io::Result<Option<File>> {
    let attempt = || match mount {
        Mount::Link(to) => symlink(to, target).map(|()| None),
        Mount::Folder => fs::create_dir(target).map(|()| None),
        _ => File::create_new(target).map(Some),
    };
    match attempt() {
        // Bubblewrap has made it, or an earlier command of the session has.
        Err(fault) if fault.kind() == ErrorKind::AlreadyExists => Ok(None),
        Err(fault) if fault.kind() == ErrorKind::NotFound => {
            fs::create_dir_all(target.parent().unwrap_or(target)).and_then(|()| attempt())
        }
        made => made,
    }
}

fn fill(mut blank: &File, original: &Path) -> io::Result<()> {
    let mut original = File::open(original)?;
    while let Ok(count) = rustix::fs::sendfile(blank, &original, None, 1 << 30) {
        if count == 0 {
            return Ok(());
        }
    }
    io::copy(&mut original, &mut blank).map(drop)
}

/// A path of the jail, from its root.
pub fn inside(path: &Path) -> &Path {
    path.strip_prefix("/")
        .ok()
        .filter(|rest| !rest.as_os_str().is_empty())
        .unwrap_or(Path::new("."))
}
