//! Removes what a run made for itself, however the run ends.
//!
//! The janitor is a process of its own, so that it outlives a SIGKILL. It starts work when the last
//! copy of its channel closes, and the jail's first process holds one.

use std::collections::BTreeMap;
use std::fs::{self, DirBuilder, File};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, CWD, Mode};
use rustix::process::{Pid, WaitOptions};

use super::channel::Channel;
use super::os;
use crate::error::{Error, OrCannot, Result};
use crate::sys::{process, signals};
use crate::wire::wire;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Litter {
    /// A file, or a folder with all that is in it.
    Tree,
    /// A folder, if it is still empty.
    Folder,
    /// A temporary file beside a granted one. The user is told if it is still there.
    Scrap,
    /// A jail's processes: a cgroup, or on macOS the name of a sandbox.
    Group,
    /// No longer litter.
    Kept,
}
wire!(
    enum Litter {
        Tree,
        Folder,
        Scrap,
        Group,
        Kept,
    }
);

pub struct Janitor {
    channel: Option<Channel>,
    pid: Pid,
}

impl Janitor {
    pub fn start() -> Result<Self> {
        let (ours, theirs) = Channel::pair().or_cannot("make a socket")?;
        let mut channel = Some(ours);
        let work = || {
            channel = None;
            work(&theirs)
        };
        let pid = process::fork(work).or_cannot("start the janitor")?;
        // Not left to the janitor, which a kill of our group could reach before it first runs.
        rustix::process::setpgid(Some(pid), Some(pid)).or_cannot("start the janitor")?;
        Ok(Self { channel, pid })
    }

    pub fn channel(&self) -> &Channel {
        self.channel.as_ref().expect("it is taken only at the end")
    }

    /// Sets it to work, as soon as the jail has gone too.
    pub fn dismiss(&mut self) {
        self.channel = None;
    }

    /// Comes before the making, so that no kill can fall between the two.
    pub fn note(&self, path: &Path, litter: Litter) -> Result<()> {
        self.channel().send(&(path.to_owned(), litter)).or_cannot("reach the janitor")
    }

    /// Makes a folder and those above it, which stay only if they are used. `open` must follow no link.
    pub fn make_missing(
        &self,
        folder: &Path,
        open: fn(&Path) -> std::io::Result<File>,
    ) -> Result<()> {
        let absent: Vec<&Path> = folder.ancestors().take_while(|part| !part.exists()).collect();
        for part in absent.into_iter().rev() {
            let Some((parent, name)) = part.parent().zip(part.file_name()) else { continue };
            self.note(part, Litter::Folder)?;
            open(parent)
                .and_then(|parent| Ok(rustix::fs::mkdirat(parent, name, Mode::from(0o777))?))
                .or_cannot(format_args!("make `{}`", part.display()))?;
        }
        Ok(())
    }

    /// Makes a folder for this run alone, in a folder that this user's runs share.
    pub fn make_scratch(&self, folder: &Path) -> Result<()> {
        let shared = folder.parent().unwrap_or(folder);
        self.note(shared, Litter::Folder)?;
        self.note(folder, Litter::Tree)?;
        let make = |path| DirBuilder::new().mode(0o700).create(path);
        // Another run's janitor may remove the shared folder between the two steps.
        let attempts =
            std::iter::repeat_with(|| make(shared).or(Ok(())).and_then(|()| make(folder)));
        let made = attempts
            .take(100)
            .find(|made| !made.as_ref().is_err_and(|it| it.kind() == std::io::ErrorKind::NotFound));
        let ours = shared.symlink_metadata().is_ok_and(|meta| {
            meta.is_dir()
                && meta.uid() == rustix::process::geteuid().as_raw()
                && meta.mode() & 0o077 == 0
        });
        if ours && matches!(made, Some(Ok(()))) {
            return Ok(());
        }
        self.note(folder, Litter::Kept)?;
        let cause = made
            .and_then(std::io::Result::err)
            .map_or("it is not yours alone, or cannot be made".to_owned(), |it| it.to_string());
        Err(Error::new(format!(
            "cannot make a temporary folder in `{}`: {cause}",
            shared.display()
        ))
        .help("set TMPDIR to a folder that you can write to"))
    }
}

impl Drop for Janitor {
    fn drop(&mut self) {
        self.dismiss();
        let _ = rustix::io::retry_on_intr(|| {
            rustix::process::waitpid(Some(self.pid), WaitOptions::empty())
        });
    }
}

fn work(channel: &Channel) -> i32 {
    signals::block_all(true);
    let _ = std::env::set_current_dir("/");
    let mut litter = BTreeMap::new();
    while let Some(((path, kind), _)) = channel.receive::<(PathBuf, Litter)>() {
        litter.insert(path, kind);
    }
    // Any process that could still write goes first.
    let mut litter: Vec<_> = litter.iter().rev().collect();
    litter.sort_by_key(|(_, kind)| **kind != Litter::Group);
    for (path, kind) in litter {
        let _ = remove(path, *kind);
    }
    0
}

/// Removes a tree that no jail is using any more. It changes the current folder.
pub fn clear_away(path: &Path) {
    let _ = remove(path, Litter::Tree);
}

fn remove(path: &Path, litter: Litter) -> std::io::Result<()> {
    let (Some(parent), Some(name)) = (path.parent(), path.file_name()) else { return Ok(()) };
    // The jail may have put a link on the way since.
    rustix::process::fchdir(File::open(parent)?)?;
    if std::env::current_dir()? != parent {
        return Ok(());
    }
    let name = Path::new(name);
    match litter {
        Litter::Kept => Ok(()),
        Litter::Group => os::end_group(name),
        Litter::Folder => fs::remove_dir(name),
        Litter::Scrap => fs::remove_file(name).inspect(|()| {
            let path = crate::text::escape(path);
            crate::text::warn(&format!(
                "skilljail: removed the temporary file {path}, which no rule allows\n"
            ));
        }),
        Litter::Tree => {
            fs::remove_dir(name).or_else(|_| fs::remove_file(name)).or_else(|_| remove_tree(name))
        }
    }
}

/// Removes a tree of any depth and any modes, by moving each folder up to the top before emptying
/// it. No process of the jail is left to race this.
fn remove_tree(root: &Path) -> std::io::Result<()> {
    let unlock = |folder: &Path| rustix::fs::chmodat(CWD, folder, Mode::RWXU, AtFlags::empty());
    if !root.symlink_metadata()?.is_dir() {
        return Ok(());
    }
    unlock(root)?;
    let mut ahead = vec![root.to_owned()];
    while let Some(folder) = ahead.pop() {
        for entry in fs::read_dir(&folder)? {
            let entry = entry?;
            if !entry.file_type()?.is_dir() {
                fs::remove_file(entry.path())?;
                continue;
            }
            unlock(&entry.path())?;
            if folder == root {
                ahead.push(entry.path());
            } else {
                let moved = root.join(format!("{:016x}", crate::sys::random::number()?));
                fs::rename(entry.path(), &moved)?;
                ahead.push(moved);
            }
        }
        if folder != root {
            fs::remove_dir(folder)?;
        }
    }
    fs::remove_dir(root)
}
