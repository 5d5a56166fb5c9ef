//! Tracing a process and all that it starts, to see each signal before its handler does.

use std::io;

use rustix::process::{Pid, WaitStatus};

use crate::sys::cerr;

/// What an interrupted call returns inside the kernel. A handler turns it into `EINTR`, unless it
/// has `SA_RESTART`.
pub const ERESTARTSYS: i32 = 512;

/// For the requests that neither read nor write our memory.
fn request(request: libc::c_long, thread: Pid, data: libc::c_int) -> io::Result<()> {
    let (thread, data) = (thread.as_raw_pid(), data as libc::c_long);
    // SAFETY: each caller in this file passes a request that takes its data by value.
    cerr(unsafe { libc::syscall(libc::SYS_ptrace, request, thread, 0usize, data) }).map(drop)
}

/// Makes this thread the tracer. Whatever it traces is killed when it ends.
pub fn seize(process: Pid) -> io::Result<()> {
    let follow = libc::PTRACE_O_TRACEFORK | libc::PTRACE_O_TRACEVFORK | libc::PTRACE_O_TRACECLONE;
    request(libc::PTRACE_SEIZE.into(), process, follow | libc::PTRACE_O_EXITKILL)
}

/// Why a traced thread waits for its tracer.
pub enum Stop {
    /// It is about to take this signal.
    Signal(i32),
    /// Job control has stopped its process.
    Group,
    /// It is new, has started another, or has been continued.
    Event,
}

impl Stop {
    /// None if the thread has ended.
    pub fn of(status: WaitStatus) -> Option<Self> {
        Some(match (status.stopping_signal()?, status.as_raw() >> 16) {
            (signal, 0) => Self::Signal(signal),
            (libc::SIGTRAP, _) => Self::Event,
            _ => Self::Group,
        })
    }

    /// Lets the thread do what it would have done untraced. It may have been killed meanwhile.
    pub fn resume(self, thread: Pid) {
        let _ = match self {
            Self::Signal(signal) => request(libc::PTRACE_CONT.into(), thread, signal),
            Self::Group => request(libc::PTRACE_LISTEN.into(), thread, 0),
            Self::Event => request(libc::PTRACE_CONT.into(), thread, 0),
        };
    }
}

/// A system call that a signal has interrupted.
pub struct Call {
    pub number: u32,
    pub arguments: [u64; 6],
    thread: Pid,
    /// With these, the kernel restarts the call whatever flags the handler has.
    restarting: libc::user_regs_struct,
}

fn registers(request: libc::c_long, thread: Pid, set: &mut libc::user_regs_struct) -> Option<()> {
    let mut buffer = libc::iovec { iov_len: size_of_val(set), iov_base: (&raw mut *set).cast() };
    let (thread, kind) = (thread.as_raw_pid(), libc::NT_PRSTATUS as libc::c_long);
    // SAFETY: the kernel reads or writes at most `iov_len` bytes of `set`, which holds only integers.
    cerr(unsafe { libc::syscall(libc::SYS_ptrace, request, thread, kind, &raw mut buffer) })
        .ok()
        .map(drop)
}

/// The call that a thread was in, at a [`Stop::Signal`].
pub fn interrupted_call(thread: Pid) -> Option<Call> {
    // SAFETY: all zeroes is a valid set of registers.
    let mut set: libc::user_regs_struct = unsafe { std::mem::zeroed() };
    registers(libc::PTRACE_GETREGSET.into(), thread, &mut set)?;
    #[cfg(target_arch = "x86_64")]
    let (number, arguments) = {
        const ERESTARTNOINTR: i64 = 513;
        (set.rax as i64 == -i64::from(ERESTARTSYS)).then_some(())?;
        set.rax = -ERESTARTNOINTR as u64;
        (set.orig_rax, [set.rdi, set.rsi, set.rdx, set.r10, set.r8, set.r9])
    };
    // Here the kernel has already moved back to the call's instruction. It undoes that for a handler
    // without SA_RESTART, unless the tracer has changed the program counter. So we change its top
    // byte, which the processor ignores.
    #[cfg(target_arch = "aarch64")]
    let (number, arguments) = {
        const SVC: u32 = 0xd400_0001;
        let mut instruction = [0; 4];
        super::foreign::read_memory(thread.as_raw_pid(), set.pc, &mut instruction).ok()?;
        (u32::from_le_bytes(instruction) == SVC).then_some(())?;
        set.pc |= 1 << 56;
        (set.regs[8], std::array::from_fn(|at| set.regs[at]))
    };
    Some(Call { number: number as u32, arguments, thread, restarting: set })
}

impl Call {
    pub fn restart_after_handler(mut self) {
        registers(libc::PTRACE_SETREGSET.into(), self.thread, &mut self.restarting);
    }
}
