//! Ends a call with a new descriptor.
//!
//! The caller must wake to take the descriptor, and we must wake to learn its number. The scheduler
//! would wake each on an idle CPU, which in a virtual machine takes longer than all the rest of the
//! call. So both are held to one CPU meanwhile. The caller is let go before its call returns.

use std::os::fd::BorrowedFd;

use rustix::process::Pid;
use rustix::thread::{CpuSet, sched_getaffinity, sched_getcpu, sched_setaffinity};

use crate::sys::linux::seccomp::Listener;

pub fn give(listener: &Listener, id: u64, thread: i32, fd: BorrowedFd, close_on_exec: bool) {
    // Such a kernel also lets no signal end the caller's wait.
    let held = listener.hands_cpu_over.then(|| hold_together(thread)).flatten();
    let in_one_step = held.is_none();
    let number = listener.give(id, fd, close_on_exec, in_one_step);
    drop(held);
    if !in_one_step || number.is_err() {
        listener.answer(id, Some(number));
    }
}

fn hold_together(thread: i32) -> Option<[Held; 2]> {
    let cpu = Some(sched_getcpu()).filter(|cpu| *cpu < CpuSet::MAX_CPU)?;
    Some([Held::to(cpu, Some(Pid::from_raw(thread)?))?, Held::to(cpu, None)?])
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
