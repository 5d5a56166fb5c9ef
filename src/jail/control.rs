//! The host's messages to the command's parent, and what that does with them.

use std::time::{Duration, Instant};

use musli::{Decode, Encode};
use rustix::event::{PollFd, PollFlags, poll};
use rustix::process::Signal;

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

/// Serves the host until it has gone or the deadline has passed, and then has the command killed. The
/// command waits for a message on `start`. Once it has ended, there is no deadline.
pub fn serve(
    host: &Channel,
    start: &Channel,
    deadline: impl Fn() -> Option<Instant>,
    signal: impl Fn(Signal),
    pause: impl Fn(),
) {
    loop {
        let left =
            deadline().and_then(|it| it.saturating_duration_since(Instant::now()).try_into().ok());
        let ready = poll(&mut [PollFd::new(host, PollFlags::IN)], left.as_ref());
        if ready == Ok(0) && deadline().is_some() {
            let _ = host.send(&Event::OutOfTime);
            break;
        }
        match host.receive() {
            Some((Control::Start, _)) => drop(start.send(&true)),
            Some((Control::Signal(number), _)) => {
                Signal::from_named_raw(number).into_iter().for_each(&signal)
            }
            Some((Control::Pause, _)) => pause(),
            None => break,
        }
    }
    signal(Signal::KILL);
}
