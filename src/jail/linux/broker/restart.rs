//! Makes a signal act on a brokered call as it would outside the jail.
//!
//! While a call waits for the broker, a signal interrupts it, and the program would see `EINTR` from
//! calls that never give that, such as `mkdir`. So the tracer has the kernel start the call again
//! after the handler. A call that really waits stays interrupted.
//!
//! Before Linux 5.19 a signal can also interrupt a call that we have carried out. Its result is then
//! kept for the second time. Nothing here affects what is allowed.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rustix::process::Pid;

use super::Reply;
use super::caller::Caller;
use super::request::Request;
use crate::sys::linux::ptrace::Call;

/// Shared by the tracer, the broker and its workers.
#[derive(Clone)]
pub struct Restarts {
    /// The numbers of the brokered calls.
    brokered: Arc<[u32]>,
    keeps_results: bool,
    threads: Arc<Mutex<HashMap<i32, LastCall>>>,
}

/// What is known of the last call that a thread sent to the broker.
#[derive(Default)]
struct LastCall {
    /// Set while it may really be waiting.
    blocking: Option<Fingerprint>,
    /// The call and the names that it changes, with its result.
    call: Option<(Fingerprint, Vec<PathBuf>)>,
    result: Option<Reply>,
    is_interrupted: bool,
}

/// A call's number and arguments, and for `connect` the inode of its socket.
type Fingerprint = (u32, [u64; 6], Option<u64>);

fn fingerprint(thread: i32, number: u32, arguments: [u64; 6]) -> Fingerprint {
    let socket = || rustix::fs::stat(format!("/proc/{thread}/fd/{}", arguments[0] as i32)).ok();
    let socket = (i64::from(number) == libc::SYS_connect).then(socket).flatten();
    (number, arguments, socket.map(|stat| stat.st_ino))
}

impl Restarts {
    /// `holds_callers` says that no signal interrupts a call once we have received it.
    pub fn new(brokered: Vec<u32>, holds_callers: bool) -> Self {
        Self { brokered: brokered.into(), keeps_results: !holds_callers, threads: Arc::default() }
    }

    fn threads(&self) -> MutexGuard<'_, HashMap<i32, LastCall>> {
        self.threads.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// For the tracer: notes that a signal has interrupted a call, and says whether to restart it.
    pub fn interrupt(&self, thread: Pid, call: &Call) -> bool {
        let (id, mut threads) = (thread.as_raw_pid(), self.threads());
        let last = threads.entry(id).or_default();
        let restarts = self.brokered.contains(&call.number)
            && last.blocking != Some(fingerprint(id, call.number, call.arguments));
        let is_last = last.call.as_ref().is_some_and(|((number, ..), _)| *number == call.number);
        last.is_interrupted |= restarts && is_last;
        restarts
    }

    pub fn forget(&self, thread: Pid) {
        self.threads().remove(&thread.as_raw_pid());
    }

    /// Returns the call's result, if it has been carried out already.
    pub(super) fn received(&self, caller: &Caller, request: &Request) -> Option<Reply> {
        let mut threads = self.threads();
        let last = threads.remove(&caller.thread).unwrap_or_default();
        if !self.keeps_results {
            return None;
        }
        let call = (fingerprint(caller.thread, caller.number, caller.arguments), request.names());
        let result =
            last.result.filter(|_| last.is_interrupted && last.call.as_ref() == Some(&call));
        let kept = result.as_ref().and_then(plain_success);
        threads
            .insert(caller.thread, LastCall { call: Some(call), result: kept, ..<_>::default() });
        result
    }

    /// The kernel may drop an answer that it has accepted, if a signal came just before.
    pub(super) fn applied(&self, thread: i32, reply: &Reply) {
        self.threads().entry(thread).and_modify(|last| last.result = plain_success(reply));
    }

    pub(super) fn answered(&self, thread: i32, undelivered: Option<Reply>) {
        if undelivered.is_some() && self.keeps_results {
            let keep =
                |last: &mut LastCall| (last.result, last.is_interrupted) = (undelivered, true);
            self.threads().entry(thread).and_modify(keep);
        }
    }

    pub(super) fn may_block(&self, caller: &Caller) {
        let call = fingerprint(caller.thread, caller.number, caller.arguments);
        self.threads().entry(caller.thread).or_default().blocking = Some(call);
    }

    pub(super) fn has_finished(&self, thread: i32) {
        self.threads().entry(thread).and_modify(|last| last.blocking = None);
    }
}

fn plain_success(reply: &Reply) -> Option<Reply> {
    matches!(reply, Reply::Value(0)).then_some(super::DONE)
}
