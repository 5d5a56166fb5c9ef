//! Starts a jail's first process, which then waits for its plan.
//!
//! That needs no policy, so a run does it first, and resolves the policy while the process loads.
//! With no plan the process runs nothing, and it ends when the host's side does.

use std::fs::{self, File};
use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::os::unix::process::CommandExt;
use std::process::Command;

use rustix::io::{FdFlags, fcntl_setfd};
use rustix::thread::sched_setaffinity;

use super::bwrap::{self, in_memory};
use super::cgroup::Cgroup;
use super::launch::open_path;
use super::plan::Mounts;
use super::{BACKENDS, Kernel, Members, cpus, inner, native};
use crate::error::{Error, OrCannot, Result};
use crate::jail::channel::Channel;
use crate::jail::janitor::Janitor;
use crate::jail::{Backend, Jail};
use crate::policy::Context;
use crate::sys::{self, signals};

/// Dropping it ends the process.
pub struct First {
    pub backend: Backend,
    pub(super) jail: Jail,
    /// Its stderr, until the inner stage has a plan.
    pub(super) errors: File,
    pub(super) bwrap: Option<bwrap::Input>,
    pub(super) spared_cpu: Option<u32>,
    /// What it has been told so far.
    pub(super) mounts: Option<Mounts>,
    pub(super) briefing: Option<Vec<u8>>,
}

impl First {
    /// Starts that of the likely backend. A wrong guess costs only time.
    pub fn guess(asked: Option<Backend>, context: &Context, janitor: &Janitor) -> Option<Self> {
        let likely = || bwrap::find(context).map_or(Backend::Native, |_| Backend::Bwrap);
        let backend = Some(asked.unwrap_or_else(likely)).filter(|it| BACKENDS.contains(it))?;
        Self::start(backend, true, context, janitor).ok()
    }

    /// If it `is_limited`, it starts in a cgroup of its own, where one can be had.
    pub fn start(
        backend: Backend,
        is_limited: bool,
        context: &Context,
        janitor: &Janitor,
    ) -> Result<Self> {
        let (channel, theirs) = Channel::pair().or_cannot("make a socket")?;
        let errors = in_memory(b"").or_cannot("make a file in memory")?;
        let stderr = io::stderr().as_fd().try_clone_to_owned().or_cannot("copy stderr")?;
        let binary = open_path(&fs::read_link("/proc/self/exe").unwrap_or_default())
            .or_else(|_| File::open("/proc/self/exe"))
            .or_cannot("open SkillJail's own binary")?;
        let terminal = crate::jail::terminal().is_some();

        let mut cgroup = is_limited.then(|| Cgroup::make(janitor)).flatten();
        rustix::process::set_child_subreaper(Some(rustix::process::getpid()))
            .or_cannot("adopt orphans")?;
        let own_path = format!("/proc/self/fd/{}", binary.as_raw_fd());
        let (mut start, bwrap, list) = if backend == Backend::Bwrap {
            let program = bwrap::find(context).ok_or_else(|| Error::new("bubblewrap has gone"))?;
            let (mut start, input, list) =
                bwrap::command(&program, Kernel::probe()).or_cannot("prepare bubblewrap")?;
            start.arg(own_path);
            (start, Some(input), Some(list))
        } else {
            (Command::new(own_path), None, None)
        };
        let inherited = [theirs.as_fd(), janitor.channel().as_fd(), stderr.as_fd()];
        start.arg(inner::ARGUMENT).args(inherited.map(|fd| fd.as_raw_fd().to_string())).env_clear();
        start.arg(backend.name());

        let for_bwrap =
            bwrap.iter().flat_map(bwrap::Input::files).chain(list.as_ref().map(AsFd::as_fd));
        let fds: Vec<_> = for_bwrap.chain(inherited).chain([binary.as_fd()]).collect();
        let ids = (rustix::process::geteuid().as_raw(), rustix::process::getegid().as_raw());
        let namespaces = if backend == Backend::Native { native::FIRST_NAMESPACES } else { 0 };
        // Bubblewrap is two processes, which can lose more by this than they gain.
        let apart = cpus::all_but_ours().filter(|_| backend != Backend::Bwrap);
        let mut child = || {
            let _ = apart.map(|(_, others)| sched_setaffinity(None, &others));
            let ready = enter(&fds, &errors, terminal).or_cannot("pass descriptors");
            let ready =
                ready.and_then(|()| if namespaces == 0 { Ok(()) } else { native::isolate(ids) });
            crate::text::warn(&ready.map_or_else(|it| it.message, |()| start.exec().to_string()));
            1
        };
        let others = super::tree::own_children();
        // What the terminal sends to its whole group is for the command, and must not end bubblewrap.
        signals::block_all(true);
        let mut pid = sys::linux::clone(namespaces, cgroup.as_ref().map(AsFd::as_fd), &mut child);
        if pid.is_err() && cgroup.take().is_some() {
            pid = sys::linux::clone(namespaces, None, child);
        }
        signals::block_all(false);

        let pid = pid.or_cannot(if namespaces == 0 { "start the jail" } else { "make namespaces" });
        // RLIMIT_NPROC does not bind root.
        let kernel_limits_threads =
            backend != Backend::Landlock && !rustix::process::getuid().is_root();
        let members = Members { others, kernel_limits_threads, cgroup };
        let jail = Jail::new(pid?, channel, members, terminal);
        let spared_cpu = apart.map(|(ours, _)| ours);
        Ok(Self { backend, jail, errors, bwrap, spared_cpu, mounts: None, briefing: None })
    }
}

/// Leaves the child only what the inner stage is to inherit.
fn enter(fds: &[BorrowedFd], errors: &File, terminal: bool) -> io::Result<()> {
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
