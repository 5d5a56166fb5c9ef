//! Searches the granted trees at launch.
//!
//! A large tree's listings are kept in the state folder. A listing is used again only while its
//! folder has the same device, inode and change time, which no process can set. Some file systems
//! keep no true change time, so only those that are known to keep one are cached.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs::{self, DirEntry};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use musli::{Decode, Encode};
use rustix::fs::{FileType, Mode, Stat};
use rustix::io::Errno;
use sha2::{Digest, Sha256};

use crate::channel;
use crate::error::{Error, Result};
use crate::store::{self, Store};
use crate::text::hex;

/// The most folders and files that one search may look at.
pub const BUDGET: usize = 2_000_000;
/// Fewer entries are listed faster than a cache is written.
const WORTH_CACHING: usize = 1_000;
const CACHE_FORMAT: u8 = 3;

#[derive(Default)]
pub struct Findings {
    pub wanted: Vec<PathBuf>,
    /// Folders that could not be listed, and so could hold anything.
    pub unreadable: Vec<PathBuf>,
}

/// What a search does with one entry of a folder.
pub struct Selection {
    pub wanted: bool,
    /// Whether what is below it can be passed over.
    pub closed: bool,
}

pub struct Search<'a> {
    pub state: &'a Store,
    /// Its answer is cached, so it may depend on nothing but the entry's name and inode, and `key`.
    pub select: &'a dyn Fn(&DirEntry) -> Selection,
    pub key: Vec<u8>,
    /// Whether a folder can be passed over. It is asked anew at each launch.
    pub skip: &'a dyn Fn(&Path) -> bool,
    pub budget: usize,
}

#[derive(PartialEq, Eq, Encode, Decode)]
struct Stamp {
    device: u64,
    inode: u64,
    /// In nanoseconds.
    changed: i64,
}

#[derive(Encode, Decode)]
struct Listing {
    stamp: Stamp,
    entries: u32,
    folders: Vec<OsString>,
    wanted: Vec<OsString>,
}

type Listings = HashMap<OsString, Listing>;

impl Search<'_> {
    pub fn run(mut self, roots: &[PathBuf]) -> Result<Findings> {
        let mut found = Findings::default();
        self.key = Sha256::digest(&self.key).to_vec();
        roots.iter().try_for_each(|root| self.tree(root, &mut found))?;
        Ok(found)
    }

    fn tree(&mut self, root: &Path, found: &mut Findings) -> Result<()> {
        let cache = self.cache_file(root);
        let mut old = self.load(&cache).unwrap_or_default();
        let (mut new, mut listed, now) = (Listings::new(), 0, SystemTime::now());
        let mut ahead = vec![root.to_owned()];
        while let Some(folder) = ahead.pop() {
            let stamp = match rustix::fs::lstat(&folder) {
                Ok(stat) if !FileType::from_raw_mode(stat.st_mode).is_dir() => continue,
                Err(Errno::NOENT | Errno::NOTDIR) => continue,
                Ok(stat) if folder == root || !needs_capability(&stat) => Stamp::of(&stat),
                Ok(_) => {
                    found.unreadable.push(folder);
                    continue;
                }
                Err(_) => {
                    let parent = folder.parent().filter(|_| folder != root);
                    found.unreadable.push(parent.unwrap_or(root).to_owned());
                    continue;
                }
            };
            let kept = old.remove(folder.as_os_str()).filter(|it| it.stamp == stamp);
            let is_kept = kept.is_some();
            let Some(listing) = kept.or_else(|| self.list(&folder, stamp).ok()) else {
                found.unreadable.push(folder);
                continue;
            };
            let entries = listing.entries as usize;
            self.budget = self.budget.checked_sub(entries).ok_or_else(|| too_large(root))?;
            found.wanted.extend(listing.wanted.iter().map(|name| folder.join(name)));
            let below = listing.folders.iter().map(|name| folder.join(name));
            ahead.extend(below.filter(|path| !(self.skip)(path)));
            if is_kept || listing.stamp.is_settled(now) && keeps_change_times(&folder) {
                listed += if is_kept { 0 } else { entries };
                new.insert(folder.into_os_string(), listing);
            }
        }
        if listed >= WORTH_CACHING && self.state.folder("scans").is_ok() {
            // The cache only saves time, so a full disk is no reason to refuse.
            let _ = store::write_atomic(&cache, channel::encode(&new));
        }
        Ok(())
    }

    fn list(&self, folder: &Path, stamp: Stamp) -> io::Result<Listing> {
        let mut listing = Listing { stamp, entries: 0, folders: Vec::new(), wanted: Vec::new() };
        for entry in fs::read_dir(folder)?.take(self.budget + 1) {
            let entry = entry?;
            let Selection { wanted, closed } = (self.select)(&entry);
            listing.entries += 1;
            if wanted {
                listing.wanted.push(entry.file_name());
            }
            if !closed && entry.file_type()?.is_dir() {
                listing.folders.push(entry.file_name());
            }
        }
        Ok(listing)
    }

    /// A cache is believed only in a state folder that no other user can write.
    fn load(&self, cache: &Path) -> Option<Listings> {
        let bytes = fs::read(cache).ok()?;
        self.state.folder("scans").ok()?;
        channel::decode(&bytes)
    }

    fn cache_file(&self, root: &Path) -> PathBuf {
        let digest = Sha256::new()
            .chain_update([CACHE_FORMAT])
            .chain_update(env!("CARGO_PKG_VERSION"))
            .chain_update(&self.key)
            .chain_update(root.as_os_str().as_bytes())
            .finalize();
        self.state.root().join("scans").join(hex(&digest[..16]))
    }
}

/// Whether root enters a folder only by a capability. A jail has none, so it could not mount a mask
/// in there.
fn needs_capability(stat: &Stat) -> bool {
    let needed = || match (stat.st_uid, stat.st_gid) {
        (0, _) => Mode::XUSR,
        (_, group) if group == rustix::process::getegid().as_raw() => Mode::XGRP,
        _ => Mode::XOTH,
    };
    let mode = Mode::from_raw_mode(stat.st_mode);
    !mode.contains(Mode::XUSR | Mode::XGRP | Mode::XOTH)
        && !mode.contains(needed())
        && rustix::process::geteuid().is_root()
}

#[cfg(target_os = "linux")]
fn keeps_change_times(folder: &Path) -> bool {
    // ext2 to ext4, XFS, Btrfs, F2FS, bcachefs, ZFS, tmpfs and overlayfs.
    const TYPES: [u32; 8] =
        [0xef53, 0x58465342, 0x9123683e, 0xf2f52010, 0xca451a4e, 0x2fc12fc1, 0x1021994, 0x794c7630];
    rustix::fs::statfs(folder).is_ok_and(|it| TYPES.contains(&(it.f_type as u32)))
}

#[cfg(target_os = "macos")]
fn keeps_change_times(folder: &Path) -> bool {
    rustix::fs::statfs(folder)
        .is_ok_and(|it| it.f_fstypename.map(|c| c as u8).starts_with(b"apfs\0"))
}

pub fn too_large(root: &Path) -> Error {
    Error::new(format!(
        "`{}` is too large to search for secrets: one search looks at {BUDGET} files at most",
        root.display()
    ))
    .help("grant the folders below it that the skill needs, or use a smaller workspace")
}

impl Stamp {
    #[allow(clippy::unnecessary_cast, reason = "the types differ from system to system")]
    fn of(stat: &Stat) -> Self {
        let seconds = (stat.st_ctime as i64).wrapping_mul(1_000_000_000);
        let changed = seconds.wrapping_add(stat.st_ctime_nsec as i64);
        Self { device: stat.st_dev as u64, inode: stat.st_ino as u64, changed }
    }

    /// A folder that changed within the clock's last tick could change again and keep its stamp.
    fn is_settled(&self, now: SystemTime) -> bool {
        let whole_seconds = self.changed % 1_000_000_000 == 0;
        let tick = Duration::from_millis(if whole_seconds { 2_000 } else { 20 });
        let changed = UNIX_EPOCH + Duration::from_nanos(self.changed.unsigned_abs());
        changed + tick < now
    }
}
