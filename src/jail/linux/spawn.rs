//! Starts a jail's first process: bubblewrap, or the inner stage itself.

use std::fs::{self, File};
use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::Command;

use rustix::io::{FdFlags, fcntl_setfd};
use rustix::process::{Pid, WaitOptions, getegid, geteuid, getpid, set_child_subreaper, waitpid};
use rustix::thread::ThreadNameSpaceType;

use super::bwrap::{self, in_memory};
use super::cgroup::Cgroup;
use super::inner::{self, Spec};
use super::launch::open_path;
use super::plan::Part;
use super::standing::Member;
use super::{Members, confine, native, tree};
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
    member: Option<&Member>,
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

    let own_threads = confine::own_threads(plan) + u64::from(plan.backend == Backend::Bwrap);
    let [memory, threads] = [Limit::Memory, Limit::Processes].map(|it| plan.limits.get(it));
    let mut cgroup = match member {
        Some(member) => {
            member.cgroup().and_then(|it| Cgroup::open(it, memory, threads + own_threads))
        }
        None if spec.command.is_empty() && plan.part == Part::Whole => None,
        None => Cgroup::make(cleanup, memory, threads + own_threads),
    };
    set_child_subreaper(Some(getpid())).or_cannot("adopt orphans")?;
    let others = tree::own_children();

    let ids = (geteuid().as_raw(), getegid().as_raw());
    let namespaces = if plan.backend == Backend::Native { native::NAMESPACES } else { 0 };
    let mut child = || {
        let ready = prepare_exec(&fds, errors, spec.terminal).or_cannot("pass descriptors");
        let ready = ready.and_then(|()| match (namespaces, member) {
            (0, _) => Ok(()),
            (_, Some(_)) => native::keep_right_to_mount(),
            _ => native::set_up(ids),
        });
        crate::text::warn(&ready.map_or_else(|it| it.message, |()| start.exec().to_string()));
        1
    };
    // What the terminal sends to its whole group is for the command, and must not end bubblewrap.
    signals::block_all(true);
    let mut clone = |cgroup: Option<&Cgroup>| match member {
        Some(member) => clone_into(member, cgroup.map(AsFd::as_fd), &mut child),
        None => sys::linux::clone(namespaces, cgroup.map(AsFd::as_fd), &mut child),
    };
    let mut pid = clone(cgroup.as_ref());
    if pid.is_err() && cgroup.take().is_some() {
        pid = clone(None);
    }
    signals::block_all(false);
    let pid = pid.or_cannot(if namespaces == 0 { "start the jail" } else { "make namespaces" })?;

    // RLIMIT_NPROC does not bind root.
    let kernel_limits_threads = plan.has_namespaces() && !rustix::process::getuid().is_root();
    let table = member.map(Member::processes);
    let members = Members { others, own_threads, kernel_limits_threads, cgroup, table };
    if let Some(member) = member {
        channel.send_with(&true, member.sockets.as_fd()).or_cannot("reach the jail")?;
    }
    let mut jail = Jail::new(pid, channel, members, spec.terminal);
    jail.is_exposed = member.is_some();
    if !spec.plan.has_namespaces() {
        jail.shared_folders = &super::plan::SHARED_FOLDERS;
    }
    Ok(jail)
}

/// Starts `child` in a standing jail's namespaces, with mounts of its own. This process must stay in
/// the host's, so a go-between enters them, and leaves its child to us.
fn clone_into(
    member: &Member,
    cgroup: Option<BorrowedFd>,
    child: impl FnOnce() -> i32,
) -> io::Result<Pid> {
    let (ours, theirs) = Channel::pair()?;
    let shared =
        ThreadNameSpaceType::from_bits_retain((native::NAMESPACES & !libc::CLONE_NEWNS) as u32);
    let go_between = sys::linux::clone(0, cgroup, || {
        let entered = rustix::thread::move_into_thread_name_spaces(member.holder.as_fd(), shared);
        let pid = entered
            .map_err(Into::into)
            .and_then(|()| sys::linux::clone(libc::CLONE_NEWNS, None, child));
        let number = pid.map_or_else(|it| -it.raw_os_error().unwrap_or(libc::EIO), Pid::as_raw_pid);
        i32::from(theirs.send(&number).is_err())
    })?;
    drop(theirs);
    rustix::io::retry_on_intr(|| waitpid(Some(go_between), WaitOptions::empty()))?;
    match ours.receive::<i32>().map_or(-libc::ESRCH, |(number, _)| number) {
        number @ 1.. => Pid::from_raw(number).ok_or(io::ErrorKind::InvalidData.into()),
        errno => Err(io::Error::from_raw_os_error(-errno)),
    }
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
