//! Puts into a jail's root what needs no mount: folders, links and small files.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::symlink;
use std::path::Path;

use super::plan::{Mount, Mounts};
use crate::error::{OrCannot, Result};

/// The current folder is the root. `original` is asked for each copy, in order.
pub fn furnish(mounts: &Mounts, original: impl Fn(&Path) -> io::Result<File>) -> Result<()> {
    for (path, mount) in mounts.iter().filter(|(_, mount)| !mount.is_mounted()) {
        let copied = (*mount == Mount::Copy).then(|| original(path)).transpose();
        copied
            .and_then(|copied| add(inside(path), mount, copied.as_ref()))
            .or_cannot(format_args!("make `{}`", path.display()))?;
    }
    Ok(())
}

fn add(target: &Path, mount: &Mount, copied: Option<&File>) -> io::Result<()> {
    let make = || match (mount, copied) {
        (Mount::Link(to), _) => symlink(to, target),
        (Mount::Text(text), _) => File::create_new(target)?.write_all(text.as_bytes()),
        (_, Some(original)) => copy(original, &File::create_new(target)?),
        _ => fs::create_dir(target),
    };
    match make() {
        // Bubblewrap has made it, or an earlier command of the session has.
        Err(fault) if fault.kind() == ErrorKind::AlreadyExists => Ok(()),
        Err(fault) if fault.kind() == ErrorKind::NotFound => {
            fs::create_dir_all(target.parent().unwrap_or(target)).and_then(|()| make())
        }
        made => made,
    }
}

fn copy(mut from: &File, mut to: &File) -> io::Result<()> {
    while let Ok(count) = rustix::fs::sendfile(to, from, None, 1 << 30) {
        if count == 0 {
            return Ok(());
        }
    }
    io::copy(&mut from, &mut to).map(drop)
}

/// A path of the jail, from its root.
pub fn inside(path: &Path) -> &Path {
    path.strip_prefix("/")
        .ok()
        .filter(|rest| !rest.as_os_str().is_empty())
        .unwrap_or(Path::new("."))
}
