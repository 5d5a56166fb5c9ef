//! Ends a call with a new descriptor.
//!
//! The caller must wake to take the descriptor, and we must wake to learn its number. The scheduler
//! would wake each on an idle CPU, which in a virtual machine takes longer than all the rest of the
//! call. So both are held to one CPU meanwhile. The caller is let go before its call returns. We stay
//! there for a busy caller's next calls.

use std::os::fd::{AsFd, OwnedFd};

use rustix::process::Pid;
use rustix::thread::{CpuSet, sched_getaffinity, sched_getcpu, sched_setaffinity};

use crate::sys::linux::seccomp::Listener;

/// Once a thread has been the only caller for so many calls, we stay on its CPU between them.
const ALONE: u32 = 4;
/// After each so many we let go all the same, so that the scheduler can move the two of us.
const STAY: u32 = 32;

#[derive(Default)]
pub struct Handover {
    thread: i32,
    /// How many calls in a row that thread has made.
    streak: u32,
    own: Option<Held>,
}

impl Handover {
    /// Comes before each call's answer.
    pub fn note(&mut self, thread: i32) {
        self.streak = if thread == self.thread { self.streak.wrapping_add(1) } else { 0 };
        self.thread = thread;
        if self.streak.is_multiple_of(STAY) {
            self.let_go();
        }
    }

    /// For a new thread of ours, which would inherit the hold.
    pub fn let_go(&mut self) {
        self.own = None;
    }

    pub fn give(&mut self, listener: &Listener, id: u64, fd: OwnedFd, close_on_exec: bool) {
        // Such a kernel also lets no signal end the caller's wait.
        let caller = listener.hands_cpu_over.then(|| self.hold_together()).flatten();
        let in_one_step = caller.is_none();
        let number = listener.give(id, fd.as_fd(), close_on_exec, in_one_step);
        // Our copy would keep a lock on the file past the caller's `close`.
        drop((fd, caller));
        if self.streak < ALONE || in_one_step {
            self.let_go();
        }
        if !in_one_step || number.is_err() {
            listener.answer(id, Some(number));
        }
    }

    fn hold_together(&mut self) -> Option<Held> {
        let cpu = Some(sched_getcpu()).filter(|cpu| *cpu < CpuSet::MAX_CPU)?;
        let caller = Held::to(cpu, Some(Pid::from_raw(self.thread)?))?;
        if self.own.is_none() {
            self.own = Some(Held::to(cpu, None)?);
        }
        Some(caller)
    }
}

/// A thread, or with `None` this one, and the CPUs that it gets back on drop.
struct Held(Option<Pid>, CpuSet);

impl Held {
    fn to(cpu: usize, thread: Option<Pid>) -> Option<Self> {
        let (usual, mut one) = (sched_getaffinity(thread).ok()?, CpuSet::new());
        one.set(cpu);
        let is_held = usual.is_set(cpu) && sched_setaffinity(thread, &one).is_ok();
        is_held.then(|| Self(thread, usual))
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        let _ = sched_setaffinity(self.0, &self.1);
    }
}
