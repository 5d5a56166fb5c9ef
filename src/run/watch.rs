//! Waits for a jail to end. Meanwhile it passes signals in, takes reports out, and keeps the limits
//! that the kernel cannot.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io;
use std::net::SocketAddr;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use rustix::event::{PollFd, PollFlags, poll};
use rustix::process::{Pid, Signal};

use crate::audit::{Access, Attempt, Report};
use crate::error::{Error, Result};
use crate::jail::{self, Event, Jail};
use crate::manifest::Limit;
use crate::policy::Context;
use crate::state::ResolvedSkill;
use crate::sys::signals::{self, Signals};

/// The least time between two looks at the limits.
const INTERVAL: Duration = Duration::from_millis(50);
/// Looking takes at most this share of the time.
const SHARE: u32 = 25;
/// How long one count of a folder may keep us from the clock, and a jail may take to end when told.
const PATIENCE: Duration = Duration::from_secs(2);

#[derive(Clone, Copy)]
pub enum End {
    Exited(i32),
    /// With this `errno`.
    NotStarted(i32),
    Exceeded(Limit),
}

pub fn watch(
    mut jail: Jail,
    signals: &Signals,
    resolved: &ResolvedSkill,
    report: &Report,
) -> Result<End> {
    let limits = &resolved.policy.limits;
    let space = Space::from_now(&resolved.context);
    let mut deadline = Instant::now() + Duration::from_secs(limits.get(Limit::Time));
    let mut looks = [Limit::Processes, Limit::Tmp].map(|limit| (limit, Instant::now() + INTERVAL));
    let look = |jail: &Jail, limit| match limit {
        Limit::Tmp => (space.named() + space.deleted() > limits.get(limit)).then_some(limit),
        _ => jail.exceeded(limits),
    };
    // The command may not have existed to get what the terminal has sent so far. It blocks every
    // signal until it starts, so one that it did get and our copy of it arrive as one.
    while let Some(caught) = signals.take() {
        pass_on(&mut jail, caught.signal);
    }
    jail.start_command();
    let mut end = None;
    loop {
        let wake = looks.iter().map(|(_, when)| *when).fold(deadline, Instant::min);
        let wake = wake.min(Instant::now() + INTERVAL);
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
                Some(Event::Exited(status)) => {
                    // No process is left to hold a deleted file.
                    let is_overfull = space.named() > limits.get(Limit::Tmp);
                    let overfull = is_overfull.then_some(End::Exceeded(Limit::Tmp));
                    jail.wait();
                    return Ok(end.or(overfull).unwrap_or(End::Exited(status)));
                }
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
        let mut exceeded = (Instant::now() >= deadline).then_some(Limit::Time);
        for (limit, when) in looks.iter_mut().filter(|(_, when)| *when <= Instant::now()) {
            let start = Instant::now();
            exceeded = exceeded.or(look(&jail, *limit));
            *when =
                Instant::now() + INTERVAL.max(start.elapsed() * SHARE).min(Duration::from_secs(5));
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

/// The disk space that a run takes in `$TMP`, a session's `/tmp` and the skill's private folders.
struct Space {
    /// Each folder, and what was free on its disk at the start.
    folders: Vec<(PathBuf, u64)>,
    /// Whether one of them is the jail's `/tmp`.
    holds_tmp: bool,
    since: i64,
}

impl Space {
    fn from_now(context: &Context) -> Self {
        let now = SystemTime::now().duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
        let folders = [context.tmp.clone(), context.private.clone()].into_iter();
        Self {
            folders: folders
                .chain(context.session_tmp())
                .map(|it| (it.clone(), free_space(&it)))
                .collect(),
            holds_tmp: context.session_tmp().is_some_and(|folder| folder.exists()),
            // File times come from a coarser clock.
            since: now.as_secs() as i64 - 1,
        }
    }

    /// Where the command hides part of a folder from us, all that its disk has lost counts.
    fn named(&self) -> u64 {
        let taken = self.folders.iter().map(|(folder, free)| match self.count(folder) {
            (seen, true) => seen,
            (seen, false) => seen.max(free.saturating_sub(free_space(folder))),
        });
        taken.sum()
    }

    /// The bytes of the files in these folders that have lost their names, and are still open.
    fn deleted(&self) -> u64 {
        let start = Instant::now();
        let links = jail::os::open_files().take_while(|_| start.elapsed() < PATIENCE);
        let is_here = |link: &PathBuf| {
            let file = fs::read_link(link).unwrap_or_default();
            self.folders.iter().any(|(folder, _)| file.starts_with(folder))
                || self.holds_tmp && file.starts_with("/tmp")
        };
        let files = links.filter(is_here).flat_map(fs::metadata);
        let sizes: HashMap<_, _> = files
            .filter(|meta| meta.nlink() == 0)
            .map(|meta| ((meta.dev(), meta.ino()), meta.blocks() * 512))
            .collect();
        sizes.values().sum()
    }

    /// The bytes that are new in a tree, and whether all of it could be seen in time.
    fn count(&self, root: &Path) -> (u64, bool) {
        let (mut total, mut whole, mut ahead) = (0, true, vec![root.to_owned()]);
        let mut note = |fault: &io::Error| whole &= fault.kind() == io::ErrorKind::NotFound;
        let start = Instant::now();
        while let Some(folder) = ahead.pop() {
            let Ok(entries) = fs::read_dir(folder).inspect_err(&mut note) else { continue };
            for entry in entries.flatten() {
                if start.elapsed() > PATIENCE {
                    return (total, false);
                }
                let Ok(meta) = entry.metadata().inspect_err(&mut note) else { continue };
                if meta.ctime() >= self.since {
                    let names = if meta.is_dir() { 1 } else { meta.nlink().max(1) };
                    total += meta.blocks() * 512 / names;
                }
                if meta.is_dir() {
                    ahead.push(entry.path());
                }
            }
        }
        (total, whole)
    }
}

fn free_space(folder: &Path) -> u64 {
    rustix::fs::statvfs(folder).map_or(0, |disk| disk.f_bfree * disk.f_frsize)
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
