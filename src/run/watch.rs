//! Waits for a jail to end. Meanwhile it passes signals in, takes reports out, and keeps the limits
//! that the kernel cannot.

use std::fs::File;
use std::net::SocketAddr;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, poll};
use rustix::process::{Pid, Signal};

use super::record::Recording;
use super::space::Space;
use super::{Ended, InSession};
use crate::audit::{Access, Attempt, Report};
use crate::error::{Error, Result};
use crate::jail::{self, Event, Jail};
use crate::manifest::Limit;
use crate::proxy;
use crate::state::ResolvedSkill;
use crate::sys::signals::{self, Signals};

/// The least time between two looks at the limits.
const INTERVAL: Duration = Duration::from_millis(50);
/// The same for what a command has left running, which has no limit on its time.
const SLOW_INTERVAL: Duration = Duration::from_millis(250);
const NEVER: Duration = Duration::from_secs(1 << 32);
/// Looking takes at most this share of the time.
const SHARE: u32 = 25;
/// How long a jail may take to end when told.
const PATIENCE: Duration = Duration::from_secs(2);

#[derive(Clone, Copy)]
pub enum End {
    Exited(i32),
    /// With this `errno`.
    NotStarted(i32),
    Exceeded(Limit),
}

/// The rest of a run.
pub struct Parts<'a> {
    pub signals: &'a Signals,
    pub report: &'a Report,
    pub recording: &'a Recording,
    pub proxy: &'a proxy::Running,
    pub conclude: &'a dyn Fn(End) -> Ended,
}

pub fn watch(
    mut jail: Jail,
    resolved: &ResolvedSkill,
    &Parts { signals, report, recording, proxy, conclude }: &Parts,
    mut session: Option<&mut dyn InSession>,
) -> Result<End> {
    let limits = &resolved.policy.limits;
    let mut space = Space::from_now(&resolved.context, &resolved.policy.files, jail.shared_folders);
    let mut deadline = Instant::now() + Duration::from_secs(limits.get(Limit::Time));
    let mut looks = [Limit::Processes, Limit::Tmp].map(|limit| (limit, Instant::now() + INTERVAL));
    let look = |jail: &Jail, space: &Space, limit| match limit {
        Limit::Tmp => (space.named() + space.deleted() > limits.get(limit)).then_some(limit),
        _ => jail.exceeded(limits),
    };
    // The command may not have existed to get what the terminal has sent so far. It blocks every
    // signal until it starts, so one that it did get and our copy of it arrive as one.
    while let Some(caught) = signals.take() {
        pass_on(&mut jail, caught.signal);
    }
    jail.start_command();
    let (mut end, mut interval) = (None, INTERVAL);
    loop {
        // Dropping the jail ends it at once.
        let floor_may_come = space.check_floor()?;
        let wake = looks.iter().map(|(_, when)| *when).fold(deadline, Instant::min);
        let wake = wake.min(Instant::now() + INTERVAL.min(floor_may_come));
        let patience = wake.saturating_duration_since(Instant::now()).try_into().ok();
        let mut ready = [PollFd::new(&jail, PollFlags::IN), PollFd::new(signals, PollFlags::IN)];
        let _ = poll(&mut ready, patience.as_ref());
        if !ready[0].revents().is_empty() {
            match jail.next_event() {
                Some(Event::Observed(attempt)) if is_closed_port(&attempt) => {}
                Some(Event::Observed(attempt)) => report.attempt(&attempt),
                _ if jail.members.ran_out_of_memory() => return Ok(End::Exceeded(Limit::Memory)),
                Some(Event::NotStarted(errno)) => end = Some(End::NotStarted(errno)),
                Some(Event::OutOfTime) => end = Some(End::Exceeded(Limit::Time)),
                Some(Event::Failed(why)) => return Err(Error::new(why)),
                Some(Event::Left(status)) => {
                    if let (Some(session), None) = (&mut session, end) {
                        jail.pause_broker();
                        report.tell_at_once(session.left(conclude(End::Exited(status))));
                        (deadline, interval) = (Instant::now() + NEVER, SLOW_INTERVAL);
                    }
                }
                Some(Event::Exited(status)) => {
                    // No process is left to hold a deleted file.
                    let is_overfull = space.named() > limits.get(Limit::Tmp);
                    let overfull = is_overfull.then_some(End::Exceeded(Limit::Tmp));
                    jail.wait();
                    space.check_floor()?;
                    return Ok(end.or(overfull).unwrap_or(End::Exited(status)));
                }
                // That is how a standing jail ends.
                _ if report.is_telling() => return Ok(end.unwrap_or(End::Exited(0))),
                _ => return end.ok_or_else(|| Error::new("the jail was killed from outside")),
            }
        }
        while let Some(caught) = signals.take() {
            let to_whole_group =
                [Signal::INT, Signal::QUIT, Signal::WINCH].contains(&caught.signal);
            if !(to_whole_group && caught.from_kernel && jail.shares_terminal) {
                pass_on(&mut jail, caught.signal);
            }
        }
        report.check()?;
        let news = session.as_mut().map(|session| session.news()).unwrap_or_default();
        news.policy.iter().for_each(|policy| proxy.follow(policy));
        news.step.into_iter().for_each(|step| recording.go_on_in(step));
        if news.is_abandoned {
            return Ok(End::Exited(128 + libc::SIGKILL));
        }
        if recording.wants_pause() {
            jail.pause_broker();
        }
        let mut exceeded = (Instant::now() >= deadline).then_some(Limit::Time);
        for (limit, when) in looks.iter_mut().filter(|(_, when)| *when <= Instant::now()) {
            let start = Instant::now();
            exceeded = exceeded.or(look(&jail, &space, *limit));
            *when =
                Instant::now() + interval.max(start.elapsed() * SHARE).min(Duration::from_secs(5));
        }
        match (exceeded, end) {
            (Some(limit), None) => {
                end = Some(End::Exceeded(limit));
                deadline = Instant::now() + PATIENCE;
                jail.signal(Signal::KILL);
            }
            // Its first process may be stopped. Dropping the jail ends it without its help.
            (Some(Limit::Time), Some(end)) => return Ok(end),
            _ => {}
        }
    }
}

/// A refused connection on the jail's loopback is a denial only if the host has a server there.
fn is_closed_port(attempt: &Attempt) -> bool {
    let address = attempt.target.to_str().filter(|_| attempt.access == Access::Connect);
    address.and_then(|it| it.parse::<SocketAddr>().ok()).is_some_and(|address| {
        let ip = address.ip().to_canonical();
        (ip.is_loopback() || ip.is_unspecified()) && !jail::os::host_serves(address.port())
    })
}

fn pass_on(jail: &mut Jail, signal: Signal) {
    if signal == Signal::CHILD { jail.notice_death() } else { jail.signal(signal) }
}

/// Takes the terminal back on drop. A shell in the jail moves it to a group of its own, and cannot
/// name ours to give it back.
pub struct Foreground(File, Pid);

impl Foreground {
    pub fn remember() -> Option<Self> {
        let (terminal, group) = (jail::terminal()?, rustix::process::getpgrp());
        (rustix::termios::tcgetpgrp(&terminal) == Ok(group)).then_some(Self(terminal, group))
    }
}

impl Drop for Foreground {
    fn drop(&mut self) {
        let holder = rustix::termios::tcgetpgrp(&self.0);
        if !holder.is_ok_and(|group| rustix::process::test_kill_process_group(group).is_ok()) {
            signals::block_all(true);
            let _ = rustix::termios::tcsetpgrp(&self.0, self.1);
            signals::block_all(false);
        }
    }
}
