//! The inner stage traces every process of the jail, to restart the brokered calls that a signal
//! interrupts. Nothing here affects what is allowed.
//!
//! Tracing has a side effect, which is undone here: the kernel wakes a traced thread even for a
//! signal that it ignores, such as SIGCHLD. A call would then fail with `EINTR`, or stop halfway.

use std::collections::HashMap;

use rustix::process::{Pid, WaitStatus};

use super::broker::restart::Restarts;
use crate::sys::linux::ptrace::{Call, ERESTARTNOHAND, ERESTARTNOINTR, ERESTARTSYS, Stop};

pub struct Tracer {
    restarts: Restarts,
    /// The calls that stopped halfway, each with whether the call for the rest has begun.
    unfinished: HashMap<Pid, (Call, bool)>,
}

impl Tracer {
    pub fn new(restarts: Restarts) -> Self {
        Self { restarts, unfinished: HashMap::new() }
    }

    /// Lets a thread go on after `wait` has reported on it.
    pub fn resume(&mut self, thread: Pid, status: WaitStatus) {
        let unfinished = self.unfinished.remove(&thread);
        let Some(stop) = Stop::of(status) else { return self.restarts.forget(thread) };
        match (unfinished, &stop) {
            (Some((call, false)), Stop::Call) => drop(self.unfinished.insert(thread, (call, true))),
            (Some((call, true)), Stop::Call) => {
                let rest = Call::of(thread).map_or(0, |rest| rest.result.max(0));
                call.set(call.result + rest, call.arguments);
            }
            (Some((call, false)), _) => call.set(call.result, call.arguments),
            // After an `exec` by another thread, the id is a new program's.
            (Some(_) | None, _) => {}
        }
        if let Stop::Signal(signal) = stop
            && let Some(call) = Call::of(thread)
        {
            self.before_signal(thread, signal, call);
        }
        stop.resume(thread, self.unfinished.contains_key(&thread));
    }

    fn before_signal(&mut self, thread: Pid, signal: i32, call: Call) {
        let has_failed = |errno: i32| call.result == -i64::from(errno);
        if has_failed(ERESTARTSYS) && self.restarts.interrupt(thread, &call) {
            call.set((-ERESTARTNOINTR).into(), call.arguments);
        } else if has_failed(libc::EINTR) && i64::from(call.number) != libc::SYS_close {
            // If a handler does run, the kernel makes this `EINTR` again.
            call.set((-ERESTARTNOHAND).into(), call.arguments);
        } else if [libc::SIGPIPE, libc::SIGXFSZ].contains(&signal) {
            // The call has sent this itself, and would again.
        } else if has_stopped_halfway(thread, &call) && !is_caught(thread, signal) {
            let (mut rest, done) = (call.arguments, call.result as u64);
            (rest[1], rest[2]) = (rest[1] + done, rest[2] - done);
            call.set((-ERESTARTNOINTR).into(), rest);
            self.unfinished.insert(thread, (call, false));
        }
    }
}

/// Whether a call that waits until it has moved all of its bytes has moved only some.
fn has_stopped_halfway(thread: Pid, call: &Call) -> bool {
    let [fd, _, length, flags, ..] = call.arguments;
    let is_stream = || {
        let (socket, mut name) = (format!("/proc/{thread}/fd/{}", fd as i32), [0; 32]);
        let _ = rustix::fs::getxattr(socket, "system.sockprotoname", &mut name);
        name.starts_with(b"TCP") || name.starts_with(b"UNIX-STREAM")
    };
    (1..length as i64).contains(&call.result)
        && match call.number.into() {
            libc::SYS_write | libc::SYS_sendto => true,
            libc::SYS_recvfrom => flags as i32 == libc::MSG_WAITALL && is_stream(),
            _ => false,
        }
}

fn is_caught(thread: Pid, signal: i32) -> bool {
    let status = std::fs::read(format!("/proc/{thread}/status")).unwrap_or_default();
    let status = String::from_utf8_lossy(&status);
    let caught = status.lines().find_map(|line| line.strip_prefix("SigCgt:\t"));
    let caught = caught.and_then(|mask| u64::from_str_radix(mask, 16).ok());
    caught.is_none_or(|mask| mask >> (signal - 1) & 1 == 1)
}
