//! Has bubblewrap carry out a plan's mounts.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, PipeReader, PipeWriter, Write};
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::process::Command;

use rustix::fs::{MemfdFlags, memfd_create};
use rustix::io::Errno;
use rustix::pipe::{SpliceFlags, fcntl_setpipe_size, splice};

use super::HOSTNAME;
use super::plan::{Kernel, Mount, Mounts};
use crate::policy::Context;
use crate::policy::paths::within_any;

/// How many files bubblewrap can be given to write into the root.
const FILES: usize = 16;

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

/// The command up to the program that it starts, and the pipes that it must inherit. It waits for its
/// mounts, which it reads from one of them, so that no number of them can overflow the command line.
///
/// `--die-with-parent` is left out. It can kill bubblewrap while its child still waits for it, which
/// then waits for ever; the inner stage ends by itself when the host's side closes their socket.
pub fn command(bwrap: &Path) -> io::Result<(Command, Input, Vec<PipeReader>)> {
    let (reader, list) = io::pipe()?;
    let mut command = Command::new(bwrap);
    command.args(["--unshare-all", "--as-pid-1", "--cap-drop", "ALL", "--hostname", HOSTNAME]);
    command.args(["--args", &reader.as_raw_fd().to_string(), "--"]);
    let (mut readers, mut files) = (vec![reader], Vec::new());
    for _ in 0..FILES {
        let (reader, writer) = io::pipe()?;
        files.push((reader.as_raw_fd(), writer));
        readers.push(reader);
    }
    Ok((command, Input { list, files }, readers))
}

/// How a plan reaches a bubblewrap that has already started.
pub struct Input {
    list: PipeWriter,
    /// Pipes for the plan's texts and copies, each with the number by which bubblewrap reads it.
    files: Vec<(RawFd, PipeWriter)>,
}

impl Input {
    pub fn send(self, mounts: &Mounts, kernel: Kernel) -> io::Result<()> {
        match self.write(mounts, kernel) {
            // It has gone, and its stderr says why.
            Err(fault) if fault.kind() == io::ErrorKind::BrokenPipe => Ok(()),
            written => written,
        }
    }

    fn write(mut self, mounts: &Mounts, kernel: Kernel) -> io::Result<()> {
        let (mut list, mut files) = (Arguments(Vec::new()), Vec::new());
        let texts = mounts.values().filter(|mount| matches!(mount, Mount::Text(_))).count();
        let mut for_copies = self.files.split_off(texts.min(FILES));
        for (path, mount) in mounts.iter().skip(1) {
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
                Mount::Link(target) => list.add(&[&"--symlink", target, path]),
                Mount::Copy | Mount::Text(_) => {
                    let pipes =
                        if *mount == Mount::Copy { &mut for_copies } else { &mut self.files };
                    match pipes.pop() {
                        Some((fd, pipe)) => {
                            list.add(&[&"--perms", &"0644", &"--file", &fd.to_string(), path]);
                            files.push((pipe, path, mount));
                        }
                        // A copy is only a quicker mount.
                        None if *mount == Mount::Copy => list.add(&[&"--ro-bind", path, path]),
                        None => return Err(Errno::MFILE.into()),
                    }
                }
            }
        }
        // With a listener the command has no right to write, and the broker writes in no skeleton.
        // Each remount is as slow as a mount, so only the one that shields the kernel is kept then.
        for (path, mount) in mounts {
            if *mount == Mount::Proc
                || matches!(mount, Mount::Skeleton | Mount::Dev) && !kernel.listener
            {
                list.add(&[&"--remount-ro", path]);
            }
        }
        self.list.write_all(&list.0)?;
        drop(self.list);
        // Meanwhile it makes the namespaces. It reads the files in this order.
        for (mut pipe, path, mount) in files {
            if let Mount::Text(text) = mount {
                pipe.write_all(text.as_bytes())?;
            } else {
                pour(&File::open(path)?, &pipe)?;
            }
        }
        Ok(())
    }
}

/// Lends the file's pages to the pipe, where its file system can.
fn pour(mut file: &File, mut pipe: &PipeWriter) -> io::Result<()> {
    let size = file.metadata()?.len() as usize;
    // A pipe that holds it all does not keep us waiting.
    let _ = fcntl_setpipe_size(pipe, size);
    match splice(file, None, pipe, None, size, SpliceFlags::empty()) {
        Ok(count) if count == size => Ok(()),
        _ => io::copy(&mut file, &mut pipe).map(drop),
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
