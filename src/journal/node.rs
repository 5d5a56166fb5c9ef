//! What is at a path: all that `undo` restores, and enough to tell whether it has changed.

use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use miniserde::{Deserialize, Serialize};
use percent_encoding::{CONTROLS, percent_decode_str, percent_encode};
use rustix::fs::{FileType, Stat};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub enum Kind {
    Absent,
    File,
    Folder,
    Link,
    Fifo,
    /// A socket or a device, which holds nothing and cannot be made again.
    Other,
    /// Not known, and so equal to nothing.
    Unknown,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Node {
    pub kind: Kind,
    pub mode: u32,
    pub owner: (u32, u32),
    pub size: u64,
    /// A file's SHA-256, unless it was too large to read, or a link's [encoded](encode) target.
    pub content: Option<String>,
    /// For git's index, the hash of what is staged. git rewrites that file whenever it looks.
    pub staged: Option<String>,
    /// The inode, and when it last changed in nanoseconds.
    pub stamp: (u64, u64),
}

impl Node {
    pub const ABSENT: Self = Self::bare(Kind::Absent);
    pub const UNKNOWN: Self = Self::bare(Kind::Unknown);

    const fn bare(kind: Kind) -> Self {
        Self { kind, mode: 0, owner: (0, 0), size: 0, content: None, staged: None, stamp: (0, 0) }
    }

    /// All but the content. The types of these fields differ between systems.
    #[allow(clippy::unnecessary_cast)]
    pub fn of(stat: &Stat) -> Self {
        let kind = match FileType::from_raw_mode(stat.st_mode) {
            FileType::RegularFile => Kind::File,
            FileType::Directory => Kind::Folder,
            FileType::Symlink => Kind::Link,
            FileType::Fifo => Kind::Fifo,
            _ => Kind::Other,
        };
        let changed = (stat.st_ctime as u64).saturating_mul(1_000_000_000);
        Self {
            mode: stat.st_mode as u32 & 0o7777,
            owner: (stat.st_uid, stat.st_gid),
            size: if kind == Kind::File { stat.st_size as u64 } else { 0 },
            stamp: (stat.st_ino as u64, changed.saturating_add(stat.st_ctime_nsec as u64)),
            ..Self::bare(kind)
        }
    }

    pub fn exists(&self) -> bool {
        self.kind != Kind::Absent
    }

    /// When it last changed, in milliseconds.
    pub fn changed(&self) -> u64 {
        self.stamp.1 / 1_000_000
    }

    pub fn is_same(&self, other: &Self) -> bool {
        (self.mode, self.owner) == (other.mode, other.owner) && self.holds_same(other)
    }

    /// Like [`Self::is_same`], whatever the modes and owners.
    pub fn holds_same(&self, other: &Self) -> bool {
        let equal = |a: &Option<String>, b: &Option<String>| Some(a.as_ref()? == b.as_ref()?);
        self.kind == other.kind
            && match self.kind {
                Kind::File | Kind::Link => equal(&self.staged, &other.staged)
                    .or(equal(&self.content, &other.content))
                    .unwrap_or(self.stamp == other.stamp),
                kind => kind != Kind::Unknown,
            }
    }

    pub fn is_executable(&self) -> bool {
        self.kind == Kind::File && self.mode & 0o111 != 0
    }
}

/// Any path as ASCII, for JSON.
pub fn encode(path: &Path) -> String {
    const ESCAPED: &percent_encoding::AsciiSet = &CONTROLS.add(b'%');
    percent_encode(path.as_os_str().as_bytes(), ESCAPED).to_string()
}

pub fn decode(text: &str) -> PathBuf {
    OsString::from_vec(percent_decode_str(text).collect()).into()
}
