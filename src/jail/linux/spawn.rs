//! Starts a jail's first process: bubblewrap, or the inner stage itself.

use std::fs::{self, File};
use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::Command;

use rustix::io::{FdFlags, fcntl_setfd};
use rustix::process::{getegid, geteuid, getpid, set_child_subreaper};

use super::bwrap::{self, in_memory};
use super::cgroup::Cgroup;
use super::confine::OWN_THREADS;
use super::inner::{self, Spec};
use super::launch::open_path;
use super::{Members, native, tree};
use crate::channel::{self, Channel};
use crate::error::{Error, OrCannot, Result};
use crate::jail::cleanup::Cleanup;
use crate::jail::{Backend, Jail};
use crate::manifest::Limit;
use crate::policy::Context;
use crate::sys::{self, signals};

/// `passed` is what the command inherits. `errors` is the process's stderr until the inner stage
/// has started, so that a backend which fails prints nothing.
pub fn spawn(
    spec: &Spec,
    passed: &[OwnedFd],
    errors: &File,
    context: &Context,
    cleanup: &Cleanup,
) -> Result<Jail> {
    let plan = &spec.plan;
    let (channel, theirs) = Channel::pair().or_cannot("make a socket")?;
    let encoded = in_memory(&channel::encode(spec)).or_cannot("make a file in memory")?;
    let stderr = io::stderr().as_fd().try_clone_to_owned().or_cannot("copy stderr")?;
    let binary = open_path(&fs::read_link("/proc/self/exe").unwrap_or_default())
        .or_else(|_| File::open("/proc/self/exe"))
        .or_cannot("open SkillJail's own binary")?;
    let own_path = format!("/proc/self/fd/{}", binary.as_raw_fd());
    let (mut start, files) = if plan.backend == Backend::Bwrap {
        let program = bwrap::find(context).ok_or_else(|| Error::new("bubblewrap has gone"))?;
        let (mut start, files) = bwrap::command(&program, &plan.mounts)?;
        start.arg(own_path);
        (start, files)
    } else {
        (Command::new(own_path), Vec::new())
    };
    let mut fds = vec![encoded.as_fd(), theirs.as_fd(), cleanup.channel().as_fd(), stderr.as_fd()];
    fds.extend(passed.iter().map(AsFd::as_fd));
    start.arg(inner::ARGUMENT).args(fds.iter().map(|fd| fd.as_raw_fd().to_string())).env_clear();
    fds.extend(files.iter().chain([&binary]).map(AsFd::as_fd));

    let own_threads = OWN_THREADS + u64::from(plan.backend == Backend::Bwrap);
    let [memory, threads] = [Limit::Memory, Limit::Processes].map(|it| plan.limits.get(it));
    let is_probe = spec.command.is_empty();
    let mut cgroup =
        if is_probe { None } else { Cgroup::make(cleanup, memory, threads + own_threads) };
    set_child_subreaper(Some(getpid())).or_cannot("adopt orphans")?;
    let others = tree::own_children();

    let ids = (geteuid().as_raw(), getegid().as_raw());
    let namespaces = if plan.backend == Backend::Native { native::NAMESPACES } else { 0 };
    let mut child = || {
        let ready = prepare_exec(&fds, errors, spec.terminal).or_cannot("pass descriptors");
        let ready = ready.and_then(|()| if namespaces == 0 { Ok(()) } else { native::set_up(ids) });
        crate::text::warn(&ready.map_or_else(|it| it.message, |()| start.exec().to_string()));
        1
    };
    // What the terminal sends to its whole group is for the command, and must not end bubblewrap.
    signals::block_all(true);
    let mut pid = sys::linux::clone(namespaces, cgroup.as_ref().map(AsFd::as_fd), &mut child);
    if pid.is_err() && cgroup.take().is_some() {
        pid = sys::linux::clone(namespaces, None, child);
    }
    signals::block_all(false);
    let pid = pid.or_cannot(if namespaces == 0 { "start the jail" } else { "make namespaces" })?;

    // RLIMIT_NPROC does not bind root.
    let kernel_limits_threads = plan.has_namespaces() && !rustix::process::getuid().is_root();
    let members = Members { others, own_threads, kernel_limits_threads, cgroup };
    let mut jail = Jail::new(pid, channel, members, spec.terminal);
    if !spec.plan.has_namespaces() {
        jail.shared_folders = &super::plan::SHARED_FOLDERS;
    }
    Ok(jail)
}

/// Leaves the child only what the inner stage is to inherit.
fn prepare_exec(fds: &[BorrowedFd], errors: &File, terminal: bool) -> io::Result<()> {
    sys::linux::inherit_only_stdio()?;
    for fd in fds {
        fcntl_setfd(fd, FdFlags::empty())?;
    }
    if !terminal {
        rustix::process::setsid()?;
    }
    signals::keep_dead_children();
    Ok(rustix::stdio::dup2_stderr(errors)?)
}
