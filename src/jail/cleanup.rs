//! Removes what a run made for itself, however the run ends.
//!
//! That is done by a process of its own, which outlives a SIGKILL. It starts work when the last
//! copy of its channel closes, and the jail's first process holds one.

use std::collections::BTreeMap;
use std::fs::{self, DirBuilder, File};
use std::os::fd::AsFd;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use musli::{Decode, Encode};
use rustix::fs::{AtFlags, CWD, Mode};
use rustix::process::{Pid, WaitOptions};

use super::os;
use crate::channel::Channel;
use crate::error::{Error, OrCannot, Result};
use crate::sys::{process, signals};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Encode, Decode)]
pub enum Leftover {
    /// A file, or a folder with all that is in it.
    Tree,
    /// A folder, if it is still empty.
    EmptyFolder,
    /// A temporary file beside a granted one. The user is told if it is still there.
    TempFile,
    /// A jail's processes: a cgroup, or on macOS the name of a sandbox.
    Group,
    /// A segment of the journal, which is sealed when all else has gone.
    Segment,
    /// No longer to be removed.
    Kept,
}

pub struct Cleanup {
    channel: Option<Channel>,
    pid: Pid,
}

impl Cleanup {
    pub fn start() -> Result<Self> {
        Self::start_with(|| {}, |_| {})
    }

    /// Both run in that process: `let_go` first, to close what it must not keep, and `seal` for each
    /// [`Leftover::Segment`].
    pub fn start_with(let_go: impl FnOnce(), seal: impl Fn(&Path)) -> Result<Self> {
        let (ours, theirs) = Channel::pair().or_cannot("make a socket")?;
        let mut channel = Some(ours);
        let work = || {
            channel = None;
            let_go();
            work(&theirs, seal);
            0
        };
        let pid = process::fork(work).or_cannot("start the cleanup process")?;
        // Not left to the cleanup process, which a kill of our group could reach before it first runs.
        rustix::process::setpgid(Some(pid), Some(pid)).or_cannot("start the cleanup process")?;
        Ok(Self { channel, pid })
    }

    pub fn channel(&self) -> &Channel {
        self.channel.as_ref().expect("it is taken only at the end")
    }

    /// Call this before making the path, so that no kill can leave it behind.
    pub fn register(&self, path: &Path, kind: Leftover) -> Result<()> {
        self.channel().send(&(path.to_owned(), kind)).or_cannot("reach the cleanup process")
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
            self.register(part, Leftover::EmptyFolder)?;
            open(parent)
                .and_then(|parent| Ok(rustix::fs::mkdirat(parent, name, Mode::from(0o777))?))
                .or_cannot(format_args!("make `{}`", part.display()))?;
        }
        Ok(())
    }

    /// Makes a folder for this run alone, in a folder that this user's runs share.
    pub fn make_scratch(&self, folder: &Path) -> Result<()> {
        let shared = folder.parent().unwrap_or(folder);
        self.register(shared, Leftover::EmptyFolder)?;
        self.register(folder, Leftover::Tree)?;
        let make = |path| DirBuilder::new().mode(0o700).create(path);
        // Another run's cleanup process may remove the shared folder between the two steps.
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
        self.register(folder, Leftover::Kept)?;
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

impl Drop for Cleanup {
    fn drop(&mut self) {
        // It starts work as soon as the jail has gone too.
        self.channel = None;
        let _ = rustix::io::retry_on_intr(|| {
            rustix::process::waitpid(Some(self.pid), WaitOptions::empty())
        });
    }
}

fn work(channel: &Channel, seal: impl Fn(&Path)) {
    signals::block_all(true);
    let _ = std::env::set_current_dir("/");
    let mut leftovers = BTreeMap::new();
    while let Some(((path, kind), _)) = channel.receive::<(PathBuf, Leftover)>() {
        leftovers.insert(path, kind);
    }
    // Any process that could still write goes first.
    let mut leftovers: Vec<_> = leftovers.iter().rev().collect();
    leftovers.sort_by_key(|(_, kind)| (**kind != Leftover::Group, **kind == Leftover::Segment));
    for (path, kind) in leftovers {
        match kind {
            Leftover::Segment => seal(path),
            _ => drop(remove(path, *kind)),
        }
    }
}

/// Removes a tree that no jail is using any more. It changes the current folder.
pub fn remove_tree(path: &Path) {
    let _ = remove(path, Leftover::Tree);
}

fn remove(path: &Path, kind: Leftover) -> std::io::Result<()> {
    let (Some(parent), Some(name)) = (path.parent(), path.file_name()) else { return Ok(()) };
    // The jail may have put a link on the way since.
    rustix::process::fchdir(File::open(parent)?)?;
    if std::env::current_dir()? != parent {
        return Ok(());
    }
    let name = Path::new(name);
    match kind {
        Leftover::Kept | Leftover::Segment => Ok(()),
        Leftover::Group => os::end_group(name),
        Leftover::EmptyFolder => fs::remove_dir(name),
        Leftover::TempFile => fs::remove_file(name).inspect(|()| {
            let path = crate::text::escape(path);
            crate::text::warn(&format!(
                "skilljail: removed the temporary file {path}, which no rule allows\n"
            ));
        }),
        Leftover::Tree => remove_here(name),
    }
}

/// [`remove_tree`] for a name in a folder that is held.
pub fn remove_at(folder: impl AsFd, name: &Path) -> std::io::Result<()> {
    rustix::process::fchdir(folder)?;
    remove_here(name)
}

fn remove_here(name: &Path) -> std::io::Result<()> {
    fs::remove_dir(name).or_else(|_| fs::remove_file(name)).or_else(|_| empty_and_remove(name))
}

/// Removes a tree of any depth and any modes, by moving each folder up to the top before emptying
/// it. No process of the jail is left to race this.
fn empty_and_remove(root: &Path) -> std::io::Result<()> {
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
