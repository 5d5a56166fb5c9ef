//! Puts into a jail's root what needs no mount: folders, links and small files.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::symlink;
use std::path::Path;

use super::plan::{Mount, Mounts};
use crate::error::{OrCannot, Result};

/// The current folder is the root. `copy` gets the empty file for each copy, in order, unless
/// bubblewrap has had to mount that one.
pub fn furnish(
    mounts: &Mounts,
    copy: impl Fn(Option<File>, &Path) -> io::Result<()>,
) -> Result<()> {
    for (path, mount) in mounts.iter().filter(|(_, mount)| !mount.is_mounted()) {
        let done = make(inside(path), mount).and_then(|file| match (mount, file) {
            (Mount::Text(text), Some(mut file)) => file.write_all(text.as_bytes()),
            (Mount::Copy, file) => copy(file, path),
            _ => Ok(()),
        });
        done.or_cannot(format_args!("make `{}`", path.display()))?;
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

pub fn fill(mut blank: &File, original: &Path) -> io::Result<()> {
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
