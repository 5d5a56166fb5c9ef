//! The floor: how much of a disk stays free, whatever a jail writes or has kept for it.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// The floor is a tenth of a disk, and at most this many bytes and inodes.
const MOST: [u64; 2] = [1 << 30, 50_000];
/// So much may be written at once even to a disk that is far below its floor.
const SMALL: [u64; 2] = [256 << 10, 100];

/// A disk's bytes, or its inodes. Both are 0 where the file system keeps no count.
#[derive(Clone, Copy)]
pub struct Supply {
    pub free: u64,
    floor: u64,
    small: u64,
}

impl Supply {
    /// The bytes and the inodes of the disk that a path is on, or would be made on.
    pub fn of(path: &Path) -> Option<[Self; 2]> {
        let disk = path.ancestors().find_map(|part| rustix::fs::statvfs(part).ok())?;
        let bytes = |blocks: u64| blocks.saturating_mul(disk.f_frsize);
        let supply = |free, all: u64, at: usize| Self {
            free,
            floor: MOST[at].min(all / 10),
            small: SMALL[at],
        };
        Some([
            supply(bytes(disk.f_bavail), bytes(disk.f_blocks), 0),
            supply(disk.f_favail, disk.f_files, 1),
        ])
    }

    /// What must stay free from now on. A disk that is low already keeps half of what it has.
    pub fn reserve(self) -> u64 {
        // Without a lower bound, one run or write after another could each take half of the rest.
        let kept = self.floor.min(self.free / 2).max(self.floor / 4);
        kept.min(self.free - self.small.min(self.free / 2))
    }

    fn has_room(self, amount: u64) -> bool {
        self.floor == 0 || amount <= self.free - self.reserve()
    }
}

/// Whether so many more bytes can be written in a folder without taking its disk under the floor.
/// A disk that cannot be measured has room: the write itself will tell.
pub fn has_room(folder: &Path, bytes: u64) -> bool {
    Supply::of(folder).is_none_or(|[space, _]| space.has_room(bytes))
}

/// Where the disk that holds a canonical path is mounted, by which the user knows it.
pub fn mount_point(path: &Path) -> PathBuf {
    let mut devices = path.ancestors().filter_map(|it| Some((it, it.metadata().ok()?.dev())));
    let Some((nearest, device)) = devices.next() else { return path.to_owned() };
    devices.take_while(|(_, other)| *other == device).last().map_or(nearest, |it| it.0).to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_write_leaves_the_floor_or_half_of_a_low_disk_and_a_small_one_fits_to_the_last() {
        const M: u64 = 1 << 20;
        for (free, most) in
            [(5000 * M, 4000 * M), (800 * M, 400 * M), (300 * M, 50 * M), (9 * M, SMALL[0]), (8, 4)]
        {
            let disk = Supply { free, floor: 1000 * M, small: SMALL[0] };
            assert_eq!(disk.reserve(), free - most);
            assert!(disk.has_room(most) && !disk.has_room(most + 1), "{free}");
        }
    }

    #[test]
    fn a_folder_that_is_not_there_yet_is_on_the_disk_above_it() {
        let missing = std::env::temp_dir().join("not/there/yet");
        assert!(has_room(&missing, 1) && !has_room(&missing, u64::MAX));
    }
}
