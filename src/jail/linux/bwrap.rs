//! Has bubblewrap carry out a plan's mounts.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, PipeReader, PipeWriter, Write};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::process::Command;

use rustix::fs::{MemfdFlags, memfd_create};
use rustix::io::Errno;

use super::HOSTNAME;
use super::plan::{Kernel, Mount, Mounts};
use crate::policy::Context;
use crate::policy::paths::within_any;

/// The most texts that a plan has.
const TEXTS: usize = 4;
/// The inner stage may need this to start, unless it is static.
const LOADER_CACHE: &str = "/etc/ld.so.cache";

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

/// The command up to the program that it starts. It waits for its mounts, which it reads from the
/// pipe, so that no number of them can overflow the command line.
///
/// `--die-with-parent` is left out. It can kill bubblewrap while its child still waits for it, which
/// then waits for ever; the inner stage ends by itself when the host's side closes their socket.
pub fn command(bwrap: &Path, kernel: Kernel) -> io::Result<(Command, Input, PipeReader)> {
    let (reader, list) = io::pipe()?;
    let count = if kernel.listener { 0 } else { TEXTS };
    let texts = (0..count).map(|_| in_memory(b"")).collect::<io::Result<_>>()?;
    let mut command = Command::new(bwrap);
    command.args(["--unshare-all", "--as-pid-1", "--cap-drop", "ALL", "--hostname", HOSTNAME]);
    command.args(["--args", &reader.as_raw_fd().to_string(), "--"]);
    Ok((command, Input { list, texts }, reader))
}

/// How a plan reaches a bubblewrap that has already started.
pub struct Input {
    list: PipeWriter,
    /// With no listener, empty files that it has inherited, for the plan's texts.
    texts: Vec<File>,
}

impl Input {
    pub fn files(&self) -> impl Iterator<Item = BorrowedFd<'_>> {
        self.texts.iter().map(AsFd::as_fd)
    }
}

/// What is no mount is left to the inner stage, which is much quicker at it, unless the root is to be
/// sealed first.
pub fn send(mut input: Input, mounts: &Mounts, kernel: Kernel) -> io::Result<()> {
    let is_sealed = !kernel.listener;
    let mut list = Arguments(Vec::new());
    for (path, mount) in mounts.iter().skip(1) {
        let may_lead_to_loader = !cfg!(target_feature = "crt-static")
            && (path.parent() == Some(Path::new("/")) || path == LOADER_CACHE);
        let cannot_wait = is_sealed || may_lead_to_loader;
        match mount {
            Mount::Host(true) => list.add(&[&"--bind", path, path]),
            Mount::Lasting(source) => list.add(&[&"--bind", source, path]),
            Mount::Host(false) => list.add(&[&"--ro-bind", path, path]),
            Mount::Mask(source) => list.add(&[&"--ro-bind", source, path]),
            Mount::Skeleton => list.add(&[&"--tmpfs", path]),
            Mount::Own(size) => list.add(&[&"--size", &size.to_string(), &"--tmpfs", path]),
            Mount::Proc => list.add(&[&"--proc", path]),
            Mount::Dev => list.add(&[&"--dev", path]),
            Mount::Folder => list.add(&[&"--dir", path]),
            Mount::Link(target) if cannot_wait => list.add(&[&"--symlink", target, path]),
            Mount::Copy if cannot_wait => list.add(&[&"--ro-bind", path, path]),
            Mount::Text(text) if cannot_wait => {
                let file = input.texts.pop().ok_or(Errno::MFILE)?;
                file.write_all_at(text.as_bytes(), 0)?;
                list.add(&[&"--perms", &"0644", &"--file", &file.as_raw_fd().to_string(), path]);
            }
            Mount::Link(_) | Mount::Copy | Mount::Text(_) => {}
        }
    }
    // With a listener the command has no right to write, and the broker writes in no skeleton.
    // Each remount is as slow as a mount, so only the one that shields the kernel is kept then.
    for (path, mount) in mounts {
        if *mount == Mount::Proc || matches!(mount, Mount::Skeleton | Mount::Dev) && is_sealed {
            list.add(&[&"--remount-ro", path]);
        }
    }
    match input.list.write_all(&list.0) {
        // It has gone, and its stderr says why.
        Err(fault) if fault.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written,
    }
}

struct Arguments(Vec<u8>);

impl Arguments {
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
