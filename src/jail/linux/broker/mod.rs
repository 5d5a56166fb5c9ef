//! The seccomp listener, which has three jobs: it gates executable mappings, carries out file and
//! socket calls that the policy allows, and observes those that it does not.
//!
//! A caller's other threads can change its memory and descriptors at any moment. So a call is either
//! carried out here, from our own copies, on the very folder or file that was judged; or it is
//! passed to the kernel, where Landlock gives the caller no more than it may do anyway. A fault or an
//! omission in here therefore refuses.

mod address;
mod attributes;
mod caller;
mod capture;
mod code;
mod descriptors;
mod judge;
mod locate;
mod names;
mod open;
mod sockets;

use std::os::fd::{AsFd, OwnedFd};
use std::path::PathBuf;
use std::sync::Arc;

use rustix::io::Errno;
use rustix::process::{Resource, Rlimit, Signal, getrlimit, setrlimit};
use syscalls::Sysno;

use self::caller::{Caller, Proc};
pub use self::judge::Judge;
use super::ports::Ports;
use crate::sys::linux::seccomp::Listener;

/// How many calls may block in the kernel at once, each on a thread of its own.
const MAX_BLOCKED: usize = 256;

enum Reply {
    /// The kernel carries the call out, under Landlock.
    Pass,
    Done,
    /// The call returns this descriptor, which is close-on-exec if true.
    File(OwnedFd, bool),
    /// Work that may wait for another process of the jail, which may need us first.
    Blocking(Box<dyn FnOnce() -> Outcome + Send>),
}

type Outcome = Result<Reply, Errno>;

pub struct Broker {
    listener: Arc<Listener>,
    judge: Judge,
    sockets: sockets::Sockets,
    /// The loaders, by device and inode.
    loaders: Vec<(u64, u64)>,
    /// The thread whose umask this process has taken on.
    umask_of: Option<i32>,
    /// The folder that was last made, or given a new file, as the kernel spells it.
    filling: Option<PathBuf>,
}

impl Broker {
    pub fn new(listener: OwnedFd, judge: Judge, ports: Ports) -> Self {
        let loaders = judge.plan.loaders.iter();
        Self {
            listener: Arc::new(Listener::new(listener)),
            loaders: loaders.flat_map(|loader| super::launch::identity(loader)).collect(),
            sockets: sockets::Sockets::new(ports),
            judge,
            umask_of: None,
            filling: None,
        }
    }

    /// If this ever returns, the listener closes, and every call that needs it fails.
    pub fn serve(mut self) -> Result<(), Errno> {
        // Each socket file that the jail binds is held open here.
        let most = getrlimit(Resource::Nofile).maximum;
        let _ = setrlimit(Resource::Nofile, Rlimit { current: most, maximum: most });
        let proc = Proc::open()?;
        loop {
            match self.listener.receive() {
                Ok(call) => {
                    let outcome = self.dispatch(&Caller::new(&proc, &call), call.data.nr);
                    reply(&self.listener, call.id, outcome);
                }
                Err(Errno::NOENT) if self.listener.is_deserted() => return Ok(()),
                Err(Errno::NOENT | Errno::INTR) => {}
                Err(errno) => return Err(errno),
            }
        }
    }

    /// Each call that `profiles/seccomp.yaml` marks `ask`. The old forms are given as the new ones.
    fn dispatch(&mut self, caller: &Caller, number: i32) -> Outcome {
        let [a, b, c, d, e, _] = caller.arguments;
        let (path, at) = (
            |path| caller.path(libc::AT_FDCWD as u64, path),
            |folder, path| caller.path(folder, path),
        );
        let name = Sysno::new(number as usize).map_or("", |call| call.name());
        match name {
            "openat" => self.open(caller, at(a, b), c as u32, d as u32, None),
            "open" => self.open(caller, path(a), b as u32, c as u32, None),
            "creat" => self.open(
                caller,
                path(a),
                (libc::O_CREAT | libc::O_WRONLY | libc::O_TRUNC) as u32,
                b as u32,
                None,
            ),
            "openat2" => self.open_with_how(caller, at(a, b), c, d),
            "mmap" => self.gate(caller, e as i32),
            "execve" => self.watch_exec(caller, path(a)),
            "execveat" => self.watch_exec(caller, at(a, b)),
            "mkdirat" => self.make_folder(caller, at(a, b), c as u32),
            "mkdir" => self.make_folder(caller, path(a), b as u32),
            "mknodat" => self.make_node(caller, at(a, b), c as u32),
            "mknod" => self.make_node(caller, path(a), b as u32),
            "symlinkat" => self.make_symlink(caller, a, at(b, c)),
            "symlink" => self.make_symlink(caller, a, path(b)),
            "linkat" => self.link(caller, at(a, b), at(c, d), e as u32),
            "link" => self.link(caller, path(a), path(b), 0),
            "renameat2" => self.rename(caller, at(a, b), at(c, d), e as u32),
            "renameat" => self.rename(caller, at(a, b), at(c, d), 0),
            "rename" => self.rename(caller, path(a), path(b), 0),
            "unlinkat" => self.remove(caller, at(a, b), c as u32),
            "unlink" => self.remove(caller, path(a), 0),
            "rmdir" => self.remove(caller, path(a), libc::AT_REMOVEDIR as u32),
            "umask" => {
                self.umask_of = None;
                Ok(Reply::Pass)
            }
            "connect" => self.connect(caller, a as i32, b, c as u32),
            "bind" => self.bind(caller, a as i32, b, c as u32),
            "listen" => self.listen(caller, a as i32, b as i32),
            "socket" => self.make_socket(caller, a as u16, b as u32),
            "socketpair" => self.make_message_pair(caller, b as u32, d),
            "kill" => signal_own_group(caller, b as i32),
            _ => self.change_attribute(caller, name),
        }
    }

    /// Makes what we create get the caller's umask.
    fn take_umask(&mut self, caller: &Caller) -> Result<(), Errno> {
        if self.umask_of != Some(caller.thread) {
            rustix::process::umask(caller.status("Umask:", 8)?.into());
            self.umask_of = Some(caller.thread);
        }
        Ok(())
    }
}

fn reply(listener: &Arc<Listener>, id: u64, outcome: Outcome) {
    match outcome {
        Ok(Reply::Pass) => listener.answer(id, None),
        Ok(Reply::Done) => listener.answer(id, Some(Ok(0))),
        Err(errno) => listener.answer(id, Some(Err(errno))),
        Ok(Reply::File(fd, close_on_exec)) => {
            let number = listener.give(id, fd.as_fd(), close_on_exec, false);
            drop(fd);
            listener.answer(id, Some(number));
        }
        Ok(Reply::Blocking(work)) => {
            let (shared, thread) =
                (listener.clone(), std::thread::Builder::new().stack_size(64 << 10));
            let finish = move || reply(&shared, id, work());
            if Arc::strong_count(listener) > MAX_BLOCKED || thread.spawn(finish).is_err() {
                listener.answer(id, Some(Err(Errno::AGAIN)));
            }
        }
    }
}

/// `kill(0, ...)`. The caller may share its group with processes outside the jail.
fn signal_own_group(caller: &Caller, signal: i32) -> Outcome {
    if signal == 0 {
        return Ok(Reply::Done);
    }
    let group = |pid: i32| {
        let status = std::fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
        status.lines().find(|line| line.starts_with("NSpgid:")).map(str::to_owned)
    };
    let (own, signal) = (group(caller.thread), Signal::from_named_raw(signal).ok_or(Errno::INVAL)?);
    let mut members = super::tree::descendants();
    members.retain(|pid| group(pid.as_raw_pid()) == own);
    for member in members {
        let _ = rustix::process::kill_process(member, signal);
    }
    Ok(Reply::Done)
}

fn is_standard_stream(path: &std::path::Path) -> bool {
    let of = |path: &std::path::Path| rustix::fs::stat(path).map(|stat| locate::identity(&stat));
    of(path)
        .is_ok_and(|file| (0..3).any(|fd| of(format!("/proc/self/fd/{fd}").as_ref()) == Ok(file)))
}
