//! A running jail, as the host sees it.

use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::PathBuf;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::retry_on_intr;
use rustix::net::{Shutdown, shutdown};
use rustix::process::{Pid, Signal, WaitOptions, waitpid};

use super::channel::Channel;
use super::os::Members;
use crate::error::{Error, Result};
use crate::manifest::Limit;
use crate::policy::Limits;
use crate::proxy::{Role, Token};
use crate::wire::wire;

const FORK_PATIENCE: Timespec = Timespec { tv_sec: 5, tv_nsec: 0 };

/// What the inner stage tells the host.
#[derive(Clone, Debug)]
pub enum Event {
    /// Comes with the jail's root, in which the plan's copies are still empty.
    Furnished,
    /// Comes with a socket for the proxy.
    Listening(Role),
    /// All is ready, and the command is about to start.
    Built,
    Failed(String),
    /// The command could not be started, for this `errno`.
    NotStarted(i32),
    Observed(Attempt),
    /// The inner stage is ending the command, as the host has let the time limit pass.
    OutOfTime,
    /// The command has ended with this status.
    Exited(i32),
}
wire!(
    enum Event {
        Furnished,
        Listening(role),
        Built,
        Failed(why),
        NotStarted(errno),
        Observed(attempt),
        OutOfTime,
        Exited(status),
    }
);

/// Something that a process in the jail tried, and that may have been refused. It is a hint for the
/// report, and nothing is ever enforced from it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Attempt {
    pub deed: Deed,
    /// A path, or an address and a port.
    pub target: PathBuf,
    pub program: String,
}
wire!(struct Attempt { deed, target, program });

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Deed {
    Exec,
    Map,
    /// Running or mapping a file of the jail's own, which the host cannot look at.
    RunWritten,
    Read,
    Write,
    /// Removing or rewriting what the jail does not have, which matters only if the host has it.
    Change,
    Connect,
    /// Connecting to a Unix socket.
    Socket,
}
wire!(
    enum Deed {
        Exec,
        Map,
        RunWritten,
        Read,
        Write,
        Change,
        Connect,
        Socket,
    }
);

/// Dropping it ends every process of the jail.
pub struct Jail {
    /// Our own child, until it is reaped: bubblewrap, the inner stage or the keeper.
    pub(super) child: Option<Pid>,
    pub(super) channel: Channel,
    /// Bubblewrap has its mounts, and nothing has been heard from the jail yet.
    pub(super) is_forking: bool,
    pub members: Members,
    pub shares_terminal: bool,
    /// What the proxy must ask for, where every process of the host can reach it.
    pub token: Option<Token>,
    /// The sockets of [`Event::Listening`] and of published ports, for the proxy to take.
    pub sockets: Vec<(OwnedFd, Role)>,
}

impl Jail {
    pub(super) fn new(
        child: Pid,
        channel: Channel,
        members: Members,
        shares_terminal: bool,
    ) -> Self {
        Self {
            child: Some(child),
            channel,
            is_forking: false,
            members,
            shares_terminal,
            token: None,
            sockets: Vec::new(),
        }
    }

    /// False if the jail ended without a word.
    pub(super) fn wait_until_built(&mut self) -> Result<bool> {
        Ok(matches!(self.next_step()?, Some((Event::Built, _))))
    }

    /// Waits for what comes next while the jail is built. None once it has gone.
    pub(super) fn next_step(&mut self) -> Result<Option<(Event, Option<OwnedFd>)>> {
        loop {
            let patience = Timespec { tv_sec: 0, tv_nsec: 100_000_000 };
            if poll(&mut [PollFd::new(&self.channel, PollFlags::IN)], Some(&patience)) != Ok(1) {
                self.notice_death();
                continue;
            }
            self.is_forking = false;
            match self.channel.receive() {
                Some((Event::Listening(role), Some(socket))) => self.sockets.push((socket, role)),
                Some((Event::Failed(why), _)) => return Err(Error::new(why)),
                step => return Ok(step),
            }
        }
    }

    /// Waits for the next event. None once the jail has gone.
    pub fn next_event(&self) -> Option<Event> {
        self.channel.receive().map(|(event, _)| event)
    }

    pub fn signal(&self, signal: Signal) {
        let _ = self.channel.send(&signal.as_raw());
    }

    /// If our child has died, ends whatever it left behind.
    pub fn notice_death(&mut self) {
        if self
            .child
            .is_some_and(|pid| !matches!(waitpid(Some(pid), WaitOptions::NOHANG), Ok(None)))
        {
            self.child = None;
            self.members.end(None);
        }
    }

    /// For a jail that has reported its end, after which only SkillJail's own processes are left.
    pub fn leave(&mut self) -> Option<Leaving> {
        self.child.take().map(Leaving)
    }

    /// A limit on processes that the jail is past, and that the kernel does not keep.
    pub fn exceeded(&self, limits: &Limits) -> Option<Limit> {
        self.members.exceeded(self.child?, limits)
    }
}

/// A jail that the kernel is taking down. Dropping it waits for that, or the command's CPU time would
/// not count as ours, and an init that does not reap would be left a zombie.
pub struct Leaving(Pid);

impl Drop for Leaving {
    fn drop(&mut self) {
        let _ = retry_on_intr(|| waitpid(Some(self.0), WaitOptions::empty()));
    }
}

impl AsFd for Jail {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.channel.as_fd()
    }
}

impl Drop for Jail {
    fn drop(&mut self) {
        if self.child.is_some() {
            // Killed just after its fork, bubblewrap leaves a child that waits for ever, and we may
            // not live to end that too. So it gets time to start the inner stage, which then leaves.
            if self.is_forking && shutdown(&self.channel, Shutdown::Write).is_ok() {
                let mut heard = [PollFd::new(&self.channel, PollFlags::IN)];
                let _ = retry_on_intr(|| poll(&mut heard, Some(&FORK_PATIENCE)));
            }
            self.members.end(self.child);
        }
    }
}
