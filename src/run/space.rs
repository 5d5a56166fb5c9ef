//! The disk space that a run takes: in its temporary folders, which have a limit, and on each disk
//! that it can write, which has [a floor](crate::store::Supply).

use std::collections::{BTreeMap, HashMap};
use std::fs::{self, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use crate::error::{Error, Result};
use crate::jail;
use crate::policy::Context;
use crate::policy::files::{self, Files, Kind};
use crate::store::{self, Supply};

/// How long one count may keep us from the clock.
const PATIENCE: Duration = Duration::from_secs(2);
/// The most bytes and inodes that a jail is expected to take in a millisecond.
const FASTEST: [u64; 2] = [4 << 20, 200];

/// Bytes and inodes.
type Amounts = [u64; 2];

pub struct Space {
    /// `$TMP`, a session's `/tmp` and the private folder, each with what was free on its disk.
    temporary: Vec<(PathBuf, u64)>,
    /// Whether one of them is the jail's `/tmp`.
    holds_tmp: bool,
    /// By device.
    disks: BTreeMap<u64, Disk>,
    since: i64,
}

struct Disk {
    /// What the jail can write on it.
    places: Vec<PathBuf>,
    reserve: Amounts,
    /// With less than this free, we look at who is writing.
    alarm: Amounts,
}

impl Disk {
    fn free(&self) -> Amounts {
        free(&self.places[0])
    }

    /// A jail can hide what it writes, so with this little left it is ended whoever wrote.
    fn is_nearly_full(&self, free: Amounts) -> bool {
        (0..2).any(|at| free[at] < self.reserve[at] / 4)
    }
}

impl Space {
    /// `shared` are folders of the host in which the jail may take free names.
    pub fn from_now(context: &Context, files: &Files, shared: &[&str]) -> Self {
        let now = SystemTime::now().duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        let temporary = [context.tmp.clone(), context.private.clone()].into_iter();
        let temporary: Vec<_> = temporary.chain(context.session_tmp()).collect();
        let granted = files.of_kind(Kind::Write).map(|grant| grant.root.clone());
        let mut mounted = files::mount_points();
        mounted.retain(|point| files.grants.over(point).any(|grant| grant.kind == Kind::Write));
        let mut disks = BTreeMap::new();
        let shared = shared.iter().map(PathBuf::from);
        for place in granted.chain(mounted).chain(temporary.clone()).chain(shared) {
            let Some(found) = place.ancestors().find_map(|it| it.metadata().ok()) else { continue };
            let disk = disks.entry(found.dev()).or_insert_with(|| {
                let reserve = Supply::of(&place).map_or([0; 2], |both| both.map(Supply::reserve));
                Disk { places: Vec::new(), reserve, alarm: reserve }
            });
            disk.places.push(place);
        }
        Self {
            temporary: temporary.into_iter().map(|it| (it.clone(), free(&it)[0])).collect(),
            holds_tmp: context.session_tmp().is_some_and(|folder| folder.exists()),
            disks,
            // File times come from a coarser clock.
            since: now.as_secs() as i64 - 1,
        }
    }

    /// Fails if the jail must end to spare a disk. Otherwise says how soon one could be at its floor.
    pub fn check_floor(&mut self) -> Result<Duration> {
        let mut soonest = u64::MAX;
        for device in Vec::from_iter(self.disks.keys().copied()) {
            let disk = &self.disks[&device];
            let (free, mut alarm) = (disk.free(), disk.alarm);
            for at in (0..2).filter(|at| disk.reserve[*at] > 0) {
                if free[at] < alarm[at] {
                    let step = disk.reserve[at] / 8;
                    if disk.is_nearly_full(free) || self.may_have_taken(device, at, step) {
                        return Err(nearly_full(disk, at));
                    }
                    alarm[at] = (free[at] - step).max(disk.reserve[at] / 4);
                }
                soonest = soonest.min(free[at].saturating_sub(alarm[at]) / FASTEST[at]);
            }
            self.disks.entry(device).and_modify(|disk| disk.alarm = alarm);
        }
        Ok(Duration::from_millis(soonest.clamp(1, 1000)))
    }

    /// Whether so much is new where the jail can write on a disk, or we cannot tell.
    fn may_have_taken(&self, device: u64, at: usize, amount: u64) -> bool {
        let mut taken = deleted(|_, file| file.dev() == device)[at];
        self.disks[&device].places.iter().any(|place| {
            let (seen, is_whole) = self.count(place);
            taken += seen[at];
            taken >= amount || !is_whole
        })
    }

    /// The bytes that are new in the temporary folders. Where the command hides part of one from us,
    /// all that its disk has lost counts.
    pub fn named(&self) -> u64 {
        let taken = self.temporary.iter().map(|(folder, before)| match self.count(folder) {
            ([seen, _], true) => seen,
            ([seen, _], false) => seen.max(before.saturating_sub(free(folder)[0])),
        });
        taken.sum()
    }

    /// The bytes of the files there that have lost their names, and are still open.
    pub fn deleted(&self) -> u64 {
        deleted(|link, _| {
            let file = fs::read_link(link).unwrap_or_default();
            self.temporary.iter().any(|(folder, _)| file.starts_with(folder))
                || self.holds_tmp && file.starts_with("/tmp")
        })[0]
    }

    /// What is new in a tree, and whether all of it could be seen in time.
    fn count(&self, root: &Path) -> (Amounts, bool) {
        let (mut total, mut whole, mut ahead) = ([0; 2], true, Vec::new());
        let mut note = |folder: &Path, fault: &io::Error| {
            whole &= fault.kind() == io::ErrorKind::NotFound || is_anothers(folder);
        };
        let mut add = |meta: Metadata| {
            if meta.ctime() >= self.since {
                let names = if meta.is_dir() { 1 } else { meta.nlink().max(1) };
                total = [total[0] + meta.blocks() * 512 / names, total[1] + 1];
            }
            meta.is_dir()
        };
        match root.symlink_metadata().inspect_err(|fault| note(root, fault)) {
            Ok(meta) if meta.is_dir() => ahead.push(root.to_owned()),
            found => drop(found.map(&mut add)),
        }
        let (start, mut visited) = (Instant::now(), 0);
        // The jail writes on while we count.
        let is_urgent = || self.disks.values().any(|disk| disk.is_nearly_full(disk.free()));
        while let Some(folder) = ahead.pop() {
            let mut note = |fault: &io::Error| note(&folder, fault);
            let Ok(entries) = fs::read_dir(&folder).inspect_err(&mut note) else { continue };
            for entry in entries.flatten() {
                visited += 1;
                if visited % 256 == 0 && (start.elapsed() > PATIENCE || is_urgent()) {
                    return (total, false);
                }
                if entry.metadata().inspect_err(&mut note).is_ok_and(&mut add) {
                    ahead.push(entry.path());
                }
            }
        }
        (total, whole)
    }
}

/// Whether the jail can neither have closed a folder nor write in it.
fn is_anothers(folder: &Path) -> bool {
    folder.symlink_metadata().is_ok_and(|it| it.uid() != rustix::process::geteuid().as_raw())
        && rustix::fs::access(folder, rustix::fs::Access::WRITE_OK).is_err()
}

/// What the jail's open files with no name take. `counts` is given the descriptor's link.
fn deleted(counts: impl Fn(&Path, &Metadata) -> bool) -> Amounts {
    let start = Instant::now();
    let links = jail::os::open_files().take_while(|_| start.elapsed() < PATIENCE);
    let sizes: HashMap<_, _> = links
        .filter_map(|link| link.metadata().ok().filter(|it| it.nlink() == 0 && counts(&link, it)))
        .map(|meta| ((meta.dev(), meta.ino()), meta.blocks() * 512))
        .collect();
    [sizes.values().sum(), sizes.len() as u64]
}

fn free(place: &Path) -> Amounts {
    Supply::of(place).map_or([u64::MAX; 2], |both| both.map(|supply| supply.free))
}

fn nearly_full(disk: &Disk, at: usize) -> Error {
    let (point, free) = (store::mount_point(&disk.places[0]), disk.free()[at]);
    let left = [format!("{} KiB", free >> 10), format!("room for {free} more files")];
    let point = point.display();
    Error::new(format!(
        "the run was ended: the disk at {point} is nearly full, with {} left",
        left[at]
    ))
    .help("free some space there; `skilljail changes` lists what the skill wrote")
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn a_closed_folder_of_another_user_hides_nothing() {
        let space =
            Space { temporary: Vec::new(), holds_tmp: false, disks: BTreeMap::new(), since: 0 };
        // Only root can list its `driver`.
        assert!(space.count("/proc/tty".as_ref()).1);
    }
}
