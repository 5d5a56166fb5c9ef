//! Puts into a jail's root what needs no mount: folders, links and small files.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::symlink;
use std::path::Path;

use super::plan::{Mount, Mounts};
use crate::error::{OrCannot, Result};
use crate::jail::{Channel, Event, Jail};

/// Makes the folders and links, below the current folder. The files can wait.
pub fn lay_out(mounts: &Mounts) -> Result<()> {
    let mut bare = mounts.iter().filter(|(_, it)| matches!(it, Mount::Folder | Mount::Link(_)));
    bare.try_for_each(|(path, mount)| make(path, mount).map(drop))
}

/// Makes all that is not there yet, below the current folder. The host, which can see the originals,
/// fills the copies meanwhile.
pub fn furnish(mounts: &Mounts, host: &Channel) -> Result<()> {
    for (path, mount) in mounts.iter().filter(|(_, mount)| !mount.is_mounted()) {
        match (mount, make(path, mount)?) {
            (Mount::Text(text), Some(mut file)) => file.write_all(text.as_bytes()),
            (Mount::Copy, Some(blank)) => host.send_with(&Event::Blank, blank.as_fd()),
            (Mount::Copy, None) => host.send(&Event::Blank),
            _ => Ok(()),
        }
        .or_cannot(format_args!("write `{}`", path.display()))?;
    }
    Ok(())
}

/// The host's part. It stops short if the jail has gone.
pub fn fill_copies(mounts: &Mounts, jail: &mut Jail) -> Result<()> {
    for (path, _) in mounts.iter().filter(|(_, mount)| **mount == Mount::Copy) {
        let Some((Event::Blank, blank)) = jail.next_step()? else { break };
        let filled = blank.map_or(Ok(()), |blank| fill(&blank.into(), path));
        filled.or_cannot(format_args!("copy `{}`", path.display()))?;
    }
    Ok(())
}

fn make(path: &Path, mount: &Mount) -> Result<Option<File>> {
    let target = inside(path);
    let attempt = || match mount {
        Mount::Link(to) => symlink(to, target).map(|()| None),
        Mount::Folder => fs::create_dir(target).map(|()| None),
        _ => File::create_new(target).map(Some),
    };
    match attempt() {
        // It came with the mounts, or an earlier command of the session has made it.
        Err(fault) if fault.kind() == ErrorKind::AlreadyExists => Ok(None),
        Err(fault) if fault.kind() == ErrorKind::NotFound => {
            fs::create_dir_all(target.parent().unwrap_or(target)).and_then(|()| attempt())
        }
        made => made,
    }
    .or_cannot(format_args!("make `{}`", path.display()))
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
