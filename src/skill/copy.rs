//! Copies a folder that an attacker has arranged, and that a jail may still be changing.
//!
//! Each name is opened below a folder that is already held, and never through a link. So whatever
//! is swapped in meanwhile, nothing outside the folder is read.

use std::ffi::OsStr;
use std::fs::{self, File, OpenOptions};
use std::io::{self, Read};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, symlink};
use std::path::{Component, Path};

use rustix::fs::{AtFlags, CWD, Dir, FileType, Mode, OFlags};

use super::bundle::{BYTECODE_FOLDER, MAX_DEPTH, MAX_ENTRIES};
use super::hash::{self, is_bookkeeping};
use crate::error::{OrCannot, Result};

/// A folder above the skill, such as `/home`, need not be one that the user may list.
#[cfg(target_os = "linux")]
const ON_THE_WAY: OFlags = OFlags::PATH;
#[cfg(not(target_os = "linux"))]
const ON_THE_WAY: OFlags = OFlags::RDONLY;

/// `from` is canonical, and `to` must not exist. Of a file's mode, only whether it is executable is
/// kept. What no lock would cover is left out, and so is every `.git`, whose settings run programs,
/// and every `__pycache__`.
pub fn copy(from: &Path, to: &Path) -> Result<()> {
    let below = |folder: OwnedFd, name| open(folder, name, OFlags::DIRECTORY | ON_THE_WAY);
    let top = open(CWD, "/".as_ref(), ON_THE_WAY)
        .and_then(|root| from.iter().skip(1).try_fold(root, below))
        .and_then(|top| open(top, ".".as_ref(), OFlags::DIRECTORY))
        .or_cannot(format_args!("open the folder {}", from.display()))?;
    Copier { from, to, entries: MAX_ENTRIES, bytes: hash::MAX_BYTES }.folder(&top, Path::new(""))
}

fn open(folder: impl AsFd, name: &OsStr, more: OFlags) -> io::Result<OwnedFd> {
    let flags = OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
    Ok(rustix::fs::openat(folder, name, flags | more, Mode::empty())?)
}

struct Copier<'a> {
    from: &'a Path,
    to: &'a Path,
    /// How much more the skill may hold.
    entries: usize,
    bytes: u64,
}

impl Copier<'_> {
    fn folder(&mut self, folder: &OwnedFd, relative: &Path) -> Result<()> {
        let from = self.from;
        let copying = |relative: &Path| format!("copy {}", from.join(relative).display());
        let made = fs::DirBuilder::new().mode(0o755).create(self.to.join(relative));
        for entry in made.and_then(|()| Ok(Dir::read_from(folder)?)).or_cannot(copying(relative))? {
            let entry = entry.map_err(io::Error::from).or_cannot(copying(relative))?;
            let name = OsStr::from_bytes(entry.file_name().to_bytes());
            let path = relative.join(name);
            if name == "." || name == ".." {
                continue;
            }
            if !name.eq_ignore_ascii_case(".git")
                && name != BYTECODE_FOLDER
                && !is_bookkeeping(&path)
                && let Some(inner) = self.entry(folder, name, &path).or_cannot(copying(&path))?
            {
                self.folder(&inner, &path)?;
            }
        }
        Ok(())
    }

    /// Copies a file or a link, or opens a folder.
    fn entry(&mut self, at: &OwnedFd, name: &OsStr, path: &Path) -> io::Result<Option<OwnedFd>> {
        let (depth, refuse) = (path.iter().count(), |why| Err(io::Error::other(why)));
        if self.entries == 0 || depth > MAX_DEPTH {
            return refuse("the skill has too many files, or folders that are nested too deep");
        }
        self.entries -= 1;
        let found = rustix::fs::statat(at, name, AtFlags::SYMLINK_NOFOLLOW)?;
        match FileType::from_raw_mode(found.st_mode) {
            FileType::Directory => return open(at, name, OFlags::DIRECTORY).map(Some),
            FileType::Symlink => {
                let target = rustix::fs::readlinkat(at, name, Vec::new())?;
                let target = Path::new(OsStr::from_bytes(target.as_bytes()));
                if !stays_inside(target, depth - 1) {
                    return refuse("it is a link that may lead out of the skill");
                }
                symlink(target, self.to.join(path))?;
            }
            FileType::RegularFile => {
                let file = File::from(open(at, name, OFlags::RDONLY)?);
                let held = file.metadata()?;
                if !held.is_file() || held.len() > self.bytes {
                    return refuse("the skill is larger than 1 GiB, or is being changed");
                }
                self.bytes -= held.len();
                let mode = if held.mode() & 0o100 == 0 { 0o644 } else { 0o755 };
                let to = self.to.join(path);
                let mut new =
                    OpenOptions::new().write(true).create_new(true).mode(mode).open(to)?;
                io::copy(&mut file.take(held.len()), &mut new)?;
            }
            _ => return refuse("it is not a file, a folder or a link"),
        }
        Ok(None)
    }
}

/// A link may first climb through the `depth` real folders above it, and then only descend. Any
/// link that it meets on the way down keeps the same rule. A `.git` is no part of the skill.
fn stays_inside(target: &Path, depth: usize) -> bool {
    let parts: Vec<_> = target.components().filter(|it| *it != Component::CurDir).collect();
    let climbs = parts.iter().take_while(|it| **it == Component::ParentDir).count();
    climbs <= depth
        && parts[climbs..]
            .iter()
            .all(|it| matches!(it, Component::Normal(name) if !name.eq_ignore_ascii_case(".git")))
}
