//! Calls that have to wait, such as the open of a FIFO. Each has a thread of its own, so that only
//! its caller waits.
//!
//! Once we have received a call, the kernel lets no signal but SIGKILL interrupt it, and does not
//! tell us of one. So we look for one, and end the call as the kernel would have.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use rustix::io::Errno;

use super::caller::{Caller, Proc};
use super::restart::Restarts;
use super::{Outcome, answer};
use crate::sys::linux::ptrace::ERESTARTSYS;
use crate::sys::linux::seccomp::Listener;
use crate::sys::signals;

/// The least time between two looks for signals.
const INTERVAL: Duration = Duration::from_millis(10);
/// Looking takes at most this share of the time.
const SHARE: u32 = 20;

pub struct Workers {
    listener: Arc<Listener>,
    restarts: Restarts,
    by_caller: HashMap<i32, Worker>,
    next_look: Instant,
}

struct Worker {
    call: u64,
    thread: JoinHandle<()>,
    is_cancelled: Arc<AtomicBool>,
}

impl Workers {
    pub fn new(listener: Arc<Listener>, restarts: Restarts) -> Self {
        Self { listener, restarts, by_caller: HashMap::new(), next_look: Instant::now() }
    }

    pub fn start(&mut self, caller: &Caller, mut work: Box<dyn FnMut() -> Outcome + Send>) {
        let (call, id, is_cancelled) = (caller.id, caller.thread, Arc::<AtomicBool>::default());
        let (listener, restarts, cancelled) =
            (self.listener.clone(), self.restarts.clone(), is_cancelled.clone());
        restarts.may_block(caller);
        let finish = move || {
            signals::allow_interrupts();
            let outcome = loop {
                match work() {
                    Err(Errno::INTR) if cancelled.load(Ordering::SeqCst) => {
                        break Err(Errno::from_raw_os_error(ERESTARTSYS));
                    }
                    Err(Errno::INTR) => {}
                    outcome => {
                        restarts.has_finished(id);
                        break outcome;
                    }
                }
            };
            signals::block_all(true);
            drop(work);
            restarts.answered(id, answer(&listener, call, outcome));
        };
        match thread::Builder::new().stack_size(64 << 10).spawn(finish) {
            Ok(thread) => drop(self.by_caller.insert(id, Worker { call, thread, is_cancelled })),
            Err(_) => drop(answer(&self.listener, call, Err(Errno::AGAIN))),
        }
    }

    /// Returns when there is a call to receive, or no worker left to watch over.
    pub fn watch_until_next_call(&mut self, proc: &Proc) {
        while !self.by_caller.is_empty() {
            let start = Instant::now();
            if start >= self.next_look {
                let is_over = |(caller, worker): &(&i32, &Worker)| {
                    !self.listener.is_waiting(worker.call)
                        || proc.status(**caller).is_ok_and(|status| status.is_interrupted())
                };
                let over: Vec<i32> =
                    self.by_caller.iter().filter(is_over).map(|it| *it.0).collect();
                over.into_iter().for_each(|caller| self.cancel(caller));
                self.next_look = Instant::now() + INTERVAL.max(start.elapsed() * SHARE);
            }
            if self.listener.is_ready(self.next_look.saturating_duration_since(Instant::now())) {
                return;
            }
        }
    }

    /// Ends the work for this caller, if there is any.
    pub fn cancel(&mut self, caller: i32) {
        let Some(Worker { thread, is_cancelled, .. }) = self.by_caller.remove(&caller) else {
            return;
        };
        is_cancelled.store(true, Ordering::SeqCst);
        // A signal that comes just before the worker starts to wait has no effect.
        while !thread.is_finished() {
            signals::interrupt(&thread);
            thread::sleep(Duration::from_micros(50));
        }
    }
}
