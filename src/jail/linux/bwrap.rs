//! Has bubblewrap carry out a plan's mounts.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::process::Command;

use rustix::fs::{MemfdFlags, memfd_create};

use super::HOSTNAME;
use super::plan::{Mount, Mounts, is_in_host_folder};
use crate::error::{Error, OrCannot, Result};
use crate::paths::within_any;
use crate::policy::Context;

/// The mode of a mount point that bubblewrap has had to make in a folder of the host.
const REMADE: u32 = 0o1700;

/// Bubblewrap takes 9,000 arguments, and a few of them are not for mounts.
const MAX_MOUNT_ARGUMENTS: usize = 8_900;

/// The bubblewrap that a package was built with, so that PATH cannot swap it.
const PINNED: Option<&str> = option_env!("SKILLJAIL_BWRAP");
/// The one that AppArmor's usual profile names.
const SYSTEMS: &str = "/usr/bin/bwrap";

/// Whether only programs with an AppArmor profile may use user namespaces.
pub fn apparmor_restricts() -> bool {
    let switch = fs::read("/proc/sys/kernel/apparmor_restrict_unprivileged_userns");
    switch.is_ok_and(|value| value.starts_with(b"1"))
}

/// What comes before PATH, in order.
fn preferred(pinned: Option<&str>, is_restricted: impl Fn() -> bool) -> Vec<PathBuf> {
    let systems = pinned.filter(|_| is_restricted()).map(|_| SYSTEMS);
    systems.into_iter().chain(pinned).map(PathBuf::from).collect()
}

/// The pinned bubblewrap or the first on PATH, but none in a folder which a skill may have written.
pub fn find(context: &Context) -> Option<PathBuf> {
    let untrusted = [&context.workspace, &context.skill].into_iter();
    let untrusted = untrusted.filter(|folder| folder.parent().is_some());
    let files = context.search_path().into_iter().map(|folder| folder.join("bwrap"));
    preferred(PINNED, apparmor_restricts)
        .into_iter()
        .chain(files)
        .filter(|file| {
            file.metadata()
                .is_ok_and(|meta| meta.is_file() && meta.permissions().mode() & 0o111 != 0)
        })
        .filter_map(|file| file.canonicalize().ok())
        .find(|file| !within_any(file, untrusted.clone()))
}

/// The command up to the program that it starts, and the files that it must inherit. The mounts are
/// in one of them, so that they cannot overflow the command line.
///
/// `--die-with-parent` is left out. It can kill bubblewrap while its child still waits for it, which
/// then waits for ever; the inner stage ends by itself when the host's side closes their socket.
pub fn command(bwrap: &Path, mounts: &Mounts) -> Result<(Command, Vec<File>)> {
    let (list, mut files) = mount_arguments(mounts).or_cannot("prepare bubblewrap")?;
    if list.is_too_long() {
        let count = mounts.values().filter(|mount| mount.is_mounted()).count();
        return Err(Error::new(format!("the jail needs {count} mounts, too many for bubblewrap"))
            .help("each rule and each masked secret is a mount: grant a folder in place of its files, leave out folders full of secrets, or use `--backend native` or `--backend landlock`"));
    }
    let list = in_memory(&list.0).or_cannot("make a file in memory")?;
    let mut command = Command::new(bwrap);
    command.args(["--unshare-all", "--as-pid-1", "--cap-drop", "ALL", "--hostname", HOSTNAME]);
    command.args(["--args", &list.as_raw_fd().to_string(), "--"]);
    files.push(list);
    Ok((command, files))
}

pub fn has_too_many(mounts: &Mounts) -> bool {
    mount_arguments(mounts).is_ok_and(|(list, _)| list.is_too_long())
}

fn mount_arguments(mounts: &Mounts) -> io::Result<(Arguments, Vec<File>)> {
    let (mut list, mut files) = (Arguments(Vec::new()), Vec::new());
    let mut add_file = |list: &mut Arguments, path: &PathBuf, file: File| {
        list.add(&[&"--perms", &"0644", &"--file", &file.as_raw_fd().to_string(), path]);
        files.push(file);
    };
    for (path, mount) in mounts.iter().skip(1) {
        for folder in host_folders_to(mounts, path, mount).into_iter().rev() {
            list.add(&[&"--perms", &format!("{REMADE:o}"), &"--dir", &folder]);
        }
        match mount {
            Mount::Host(true) => list.add(&[&"--bind", path, path]),
            Mount::SessionTmp(source) => list.add(&[&"--bind", source, path]),
            Mount::Host(false) => list.add(&[&"--ro-bind", path, path]),
            Mount::Mask(source) => list.add(&[&"--ro-bind", source, path]),
            Mount::ReadOnlyTmpfs => list.add(&[&"--tmpfs", path]),
            Mount::Tmpfs(size) => list.add(&[&"--size", &size.to_string(), &"--tmpfs", path]),
            Mount::Proc => list.add(&[&"--proc", path]),
            Mount::Dev => list.add(&[&"--dev", path]),
            Mount::Folder => list.add(&[&"--dir", path]),
            Mount::Link(target) => list.add(&[&"--symlink", target, path]),
            Mount::Copy => add_file(&mut list, path, File::open(path)?),
            Mount::Text(text) => add_file(&mut list, path, in_memory(text.as_bytes())?),
        }
    }
    for (path, mount) in mounts.iter().rev() {
        if matches!(mount, Mount::ReadOnlyTmpfs | Mount::Dev | Mount::Proc) {
            list.add(&[&"--remount-ro", path]);
        }
    }
    Ok((list, files))
}

/// Bubblewrap makes a mount point that is missing. So a secret that was removed during a launch,
/// which began at the time `since`, is back as an empty file or folder. This removes those again.
pub fn remove_remade(mounts: &Mounts, since: i64) {
    for (path, mount) in mounts.iter().rev() {
        let is_remade = |path: &Path, mode| {
            path.symlink_metadata().is_ok_and(|meta| {
                meta.mode() & 0o7777 == mode
                    && meta.ctime() >= since
                    && (meta.is_dir() || meta.len() == 0)
            })
        };
        if matches!(mount, Mount::Mask(_)) && is_remade(path, 0o444) {
            let _ = fs::remove_file(path);
        }
        for folder in host_folders_to(mounts, path, mount) {
            if is_remade(folder, REMADE) {
                let _ = fs::remove_dir(folder);
            }
        }
    }
}

/// The host's folders that a secret's cover needs as its mount point or above that, innermost first.
fn host_folders_to<'a>(mounts: &Mounts, path: &'a Path, mount: &Mount) -> Vec<&'a Path> {
    let skipped = match mount {
        Mount::ReadOnlyTmpfs => 0,
        Mount::Mask(_) => 1,
        _ => return Vec::new(),
    };
    let is_the_hosts = |folder: &&Path| {
        is_in_host_folder(mounts, folder) && (*folder == path || !mounts.contains_key(*folder))
    };
    path.ancestors().skip(skipped).take_while(is_the_hosts).collect()
}

struct Arguments(Vec<u8>);

impl Arguments {
    fn is_too_long(&self) -> bool {
        self.0.iter().filter(|byte| **byte == 0).count() > MAX_MOUNT_ARGUMENTS
    }

    fn add(&mut self, words: &[&dyn AsRef<OsStr>]) {
        for word in words {
            self.0.extend(word.as_ref().as_bytes().iter().chain(b"\0"));
        }
    }
}

pub fn in_memory(content: &[u8]) -> io::Result<File> {
    let file = File::from(memfd_create("skilljail", MemfdFlags::CLOEXEC)?);
    file.write_all_at(content, 0)?;
    Ok(file)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_pinned_bubblewrap_gives_way_to_the_systems_only_under_apparmor() {
        let pinned = "/nix/store/a-bubblewrap/bin/bwrap";
        assert_eq!(preferred(Some(pinned), || false), [Path::new(pinned)]);
        assert_eq!(preferred(Some(pinned), || true), [SYSTEMS, pinned].map(Path::new));
        assert!(preferred(None, || true).is_empty());
    }
}
