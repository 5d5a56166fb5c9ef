//! Guards the other paths at which bind mounts show what is guarded.

use std::ffi::OsString;
use std::io::ErrorKind;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use super::carve::Carver;
use super::lookup::{self, PathMap};
use super::{Guard, Kind, system};
use crate::error::{OrCannot, Result};
use crate::paths::{self, within_any};

const TABLE: &str = "/proc/self/mountinfo";

/// Where file systems are mounted. Empty on macOS.
pub fn mount_points() -> Vec<PathBuf> {
    let table = MountTable::parse(&std::fs::read(TABLE).unwrap_or_default());
    table.by_point.into_keys().map(PathBuf::from).collect()
}

impl Carver<'_> {
    pub fn bind_mounts(&mut self) -> Result<()> {
        let text = match std::fs::read(TABLE) {
            // macOS has no bind mounts.
            Err(fault) if fault.kind() == ErrorKind::NotFound => return Ok(()),
            read => read.or_cannot("read the table of mounts")?,
        };
        self.guard_aliases(&MountTable::parse(&text));
        Ok(())
    }

    fn guard_aliases(&mut self, table: &MountTable) {
        let files = &*self.files;
        let is_system = |path: &Path| files.covered(Kind::System, path);
        let by_name = |path: &Path| {
            let guard = |hides: bool| Some(Guard::new(hides, files.names.carved(path, !hides)?));
            guard(true).or_else(|| guard(false))
        };
        let mut found = Vec::new();
        for (path, guard) in files.guards.iter() {
            found.extend(table.aliases(path).map(|alias| (alias, guard.clone())));
            // As with a link, a whole tree that is mounted in a guarded folder stays as it is.
            let inner = lookup::below(&table.by_point, path).filter(|it| it.point != *path);
            let aliases = inner.flat_map(|mount| table.aliases(&mount.point));
            let aliases = aliases.filter(|it| !self.holds_own_folder(it) && !is_system(it));
            found.extend(aliases.map(|alias| (alias, guard.clone())));
        }
        // A mount can also give an ordinary name to what is guarded by its name alone.
        for mount in table.by_point.values().flatten() {
            for alias in table.aliases(&mount.point) {
                for (named, other) in [(&alias, &mount.point), (&mount.point, &alias)] {
                    let held = by_name(other).map(|guard| guard.hides);
                    let guard = by_name(named).filter(|it| Some(it.hides) > held);
                    found.extend(guard.filter(|_| !is_system(other)).map(|it| (other.clone(), it)));
                }
            }
        }
        // Containers blank a file by mounting /dev/null over it.
        found.retain(|(alias, _)| {
            !within_any(alias, &system::profile().special)
                && files.grants.overlapping(alias).next().is_some()
        });
        found.iter().for_each(|(alias, guard)| self.files.guards.insert(alias, guard));
    }
}

/// A line of `/proc/self/mountinfo`.
#[derive(Clone)]
struct Mount {
    id: PathBuf,
    parent: PathBuf,
    /// What it shows, as `/DEVICE/PATH`.
    source: PathBuf,
    point: PathBuf,
}

#[derive(Default)]
struct MountTable {
    by_point: PathMap<Mount>,
    by_source: PathMap<Mount>,
}

impl MountTable {
    fn parse(text: &[u8]) -> Self {
        let mut table = Self::default();
        for line in text.split(|byte| *byte == b'\n') {
            let fields: Vec<_> = line.split(|byte| *byte == b' ').take(5).map(unescape).collect();
            let Ok([id, parent, device, root, point]) = <[_; 5]>::try_from(fields) else {
                continue;
            };
            let source = rebase(&root, "/".as_ref(), &Path::new("/").join(device));
            let mount = Mount { id, parent, source, point };
            lookup::add(&mut table.by_point, &mount.point, mount.clone());
            lookup::add(&mut table.by_source, &mount.source, mount.clone());
        }
        table
    }

    /// The mount that a lookup of this path ends in. Of two with one parent, the outer covers the
    /// inner.
    fn holder(&self, path: &Path) -> Option<&Mount> {
        let mounts: Vec<_> = lookup::above(&self.by_point, path).collect();
        let child = |outer: &&Mount| {
            mounts.iter().find(|it| it.parent == outer.id && it.id != outer.id).copied()
        };
        std::iter::successors(mounts.first().copied(), child).last()
    }

    /// Where other mounts show this path, or a part of what is below it.
    fn aliases(&self, path: &Path) -> impl Iterator<Item = PathBuf> {
        let mut found = Vec::new();
        if let Some(own) = self.holder(path) {
            let source = rebase(path, &own.point, &own.source);
            let whole = lookup::above(&self.by_source, &source)
                .map(|mount| (mount, rebase(&source, &mount.source, &mount.point)));
            let parts = lookup::below(&self.by_source, &source).map(|it| (it, it.point.clone()));
            for (mount, alias) in whole.chain(parts).filter(|(_, it)| !paths::within(it, path)) {
                let is_visible = self.holder(&alias).is_some_and(|top| top.id == mount.id);
                found.extend(is_visible.then_some(alias));
            }
        }
        found.into_iter()
    }
}

/// A path below `from`, moved below `to`.
fn rebase(path: &Path, from: &Path, to: &Path) -> PathBuf {
    to.iter().chain(paths::below(path, from).unwrap_or(path)).collect()
}

/// The kernel writes white space and `\` as a `\` and three octal digits.
fn unescape(field: &[u8]) -> PathBuf {
    let mut pieces = field.split(|byte| *byte == b'\\');
    let mut bytes = pieces.next().unwrap_or_default().to_vec();
    for (digits, rest) in pieces.filter_map(|piece| piece.split_at_checked(3)) {
        bytes.push(digits.iter().fold(0, |byte, digit| byte << 3 | digit & 7));
        bytes.extend(rest);
    }
    OsString::from_vec(bytes).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_has_an_alias_in_each_visible_mount_of_its_file_system() {
        let table = MountTable::parse(
            b"2 1 8:2 /homes /home rw - btrfs /dev/b rw\n\
              1 0 8:1 / / rw - ext4 /dev/a rw\n\
              3 1 8:2 /homes/ann /proj/a\\040b\\134 rw - btrfs /dev/b rw\n\
              4 1 8:2 /homes/ann/.ssh/id /proj/key rw - btrfs /dev/b rw\n\
              5 1 8:2 /homes/ann/.ssh2 /proj/near rw - btrfs /dev/b rw\n\
              6 1 8:3 /homes /proj/other-disk rw - ext4 /dev/c rw\n\
              7 1 8:2 / /covered/disk rw - btrfs /dev/b rw\n\
              8 1 0:9 / /covered rw - tmpfs tmpfs rw\n",
        );
        let aliases = |path: &str| table.aliases(path.as_ref()).collect::<Vec<_>>();
        assert_eq!(aliases("/home/ann/.ssh"), ["/proj/a b\\/.ssh", "/proj/key"].map(Path::new));
        assert_eq!(aliases("/home/bob"), [] as [&Path; 0]);
        assert_eq!(aliases("/covered/disk/homes/ann"), [] as [&Path; 0]);
    }
}
