//! The host's messages to the command's parent, and what that does with them.

use std::time::{Duration, Instant};

use musli::{Decode, Encode};
use rustix::event::{PollFd, PollFlags, poll};
use rustix::process::{Pid, Signal, kill_process};

use super::Event;
use crate::channel::Channel;
use crate::manifest::Limit;
use crate::policy::Limits;

/// The host keeps the time limit. This much later we do, as a command that shares the terminal can
/// stop the host's side.
const GRACE: Duration = Duration::from_secs(1);

#[derive(Encode, Decode)]
pub enum Control {
    Start,
    Signal(i32),
    /// Has the broker wait for the journal.
    Pause,
}

pub fn deadline(limits: &Limits) -> Instant {
    Instant::now() + Duration::from_secs(limits.get(Limit::Time)) + GRACE
}

/// Serves the host until it has gone or the deadline has passed, and then kills the command. The
/// command waits for a message on `start`.
pub fn serve(host: &Channel, command: Pid, start: &Channel, deadline: Instant, pause: impl Fn()) {
    loop {
        let left = deadline.saturating_duration_since(Instant::now()).try_into().ok();
        if poll(&mut [PollFd::new(host, PollFlags::IN)], left.as_ref()) == Ok(0) {
            let _ = host.send(&Event::OutOfTime);
            break;
        }
        match host.receive() {
            Some((Control::Start, _)) => drop(start.send(&true)),
            Some((Control::Signal(number), _)) => {
                let _ = Signal::from_named_raw(number).map(|signal| kill_process(command, signal));
            }
            Some((Control::Pause, _)) => pause(),
            None => break,
        }
    }
    let _ = kill_process(command, Signal::KILL);
}
