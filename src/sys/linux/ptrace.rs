//! Tracing a process and all that it starts, to see each signal before its handler does.

use std::io;

use rustix::process::{Pid, WaitStatus};

use crate::sys::cerr;

/// What an interrupted call returns inside the kernel. A handler turns it into `EINTR`, unless it
/// has `SA_RESTART`.
pub const ERESTARTSYS: i32 = 512;
/// With this the call starts again in any case, and with the next only if no handler runs.
pub const ERESTARTNOINTR: i32 = 513;
pub const ERESTARTNOHAND: i32 = 514;

/// For the requests that neither read nor write our memory.
fn request(request: libc::c_long, thread: Pid, data: libc::c_int) -> io::Result<()> {
    let (thread, data) = (thread.as_raw_pid(), data as libc::c_long);
    // SAFETY: each caller in this file passes a request that takes its data by value.
    cerr(unsafe { libc::syscall(libc::SYS_ptrace, request, thread, 0usize, data) }).map(drop)
}

/// Makes this thread the tracer. Whatever it traces is killed when it ends.
pub fn seize(process: Pid) -> io::Result<()> {
    let follow = libc::PTRACE_O_TRACEFORK | libc::PTRACE_O_TRACEVFORK | libc::PTRACE_O_TRACECLONE;
    let options = follow | libc::PTRACE_O_TRACESYSGOOD | libc::PTRACE_O_EXITKILL;
    request(libc::PTRACE_SEIZE.into(), process, options)
}

/// Why a traced thread waits for its tracer.
pub enum Stop {
    /// It is about to take this signal.
    Signal(i32),
    /// Job control has stopped its process.
    Group,
    /// It is new, has started another, or has been continued.
    Event,
    /// It enters or leaves a system call.
    Call,
}

impl Stop {
    /// None if the thread has ended.
    pub fn of(status: WaitStatus) -> Option<Self> {
        Some(match (status.stopping_signal()?, status.as_raw() >> 16) {
            (signal, 0) if signal == libc::SIGTRAP | 0x80 => Self::Call,
            (signal, 0) => Self::Signal(signal),
            (libc::SIGTRAP, _) => Self::Event,
            _ => Self::Group,
        })
    }

    /// Lets the thread do what it would have done untraced. It may have been killed meanwhile.
    pub fn resume(self, thread: Pid, stop_at_calls: bool) {
        let go_on = if stop_at_calls { libc::PTRACE_SYSCALL } else { libc::PTRACE_CONT };
        let _ = match self {
            Self::Signal(signal) => request(go_on.into(), thread, signal),
            Self::Group => request(libc::PTRACE_LISTEN.into(), thread, 0),
            Self::Event | Self::Call => request(go_on.into(), thread, 0),
        };
    }
}

/// The system call that a stopped thread is leaving.
pub struct Call {
    pub number: u32,
    pub arguments: [u64; 6],
    pub result: i64,
    thread: Pid,
    registers: libc::user_regs_struct,
}

fn registers(request: libc::c_long, thread: Pid, set: &mut libc::user_regs_struct) -> Option<()> {
    let mut buffer = libc::iovec { iov_len: size_of_val(set), iov_base: (&raw mut *set).cast() };
    let (thread, kind) = (thread.as_raw_pid(), libc::NT_PRSTATUS as libc::c_long);
    // SAFETY: the kernel reads or writes at most `iov_len` bytes of `set`, which holds only integers.
    cerr(unsafe { libc::syscall(libc::SYS_ptrace, request, thread, kind, &raw mut buffer) })
        .ok()
        .map(drop)
}

impl Call {
    pub fn of(thread: Pid) -> Option<Self> {
        // SAFETY: all zeroes is a valid set of registers.
        let mut set: libc::user_regs_struct = unsafe { std::mem::zeroed() };
        registers(libc::PTRACE_GETREGSET.into(), thread, &mut set)?;
        #[cfg(target_arch = "x86_64")]
        let (number, result, arguments) =
            (set.orig_rax, set.rax as i64, [set.rdi, set.rsi, set.rdx, set.r10, set.r8, set.r9]);
        // Here only an interrupted call can be seen, as the kernel has moved back to its instruction.
        #[cfg(target_arch = "aarch64")]
        let (number, result, arguments) = {
            let mut instruction = [0; 4];
            super::foreign::read_memory(thread.as_raw_pid(), set.pc, &mut instruction).ok()?;
            (u32::from_le_bytes(instruction) == 0xd400_0001).then_some(())?;
            (set.regs[8], (-ERESTARTSYS).into(), std::array::from_fn(|at| set.regs[at]))
        };
        Some(Self { number: number.try_into().ok()?, arguments, result, thread, registers: set })
    }

    /// Puts the thread back at the end of this call, with this result and these first three arguments.
    #[cfg_attr(target_arch = "aarch64", allow(unused_variables))]
    pub fn set(&self, result: i64, [a, b, c, ..]: [u64; 6]) {
        #[cfg(target_arch = "x86_64")]
        let mut set =
            libc::user_regs_struct { rax: result as u64, rdi: a, rsi: b, rdx: c, ..self.registers };
        // The kernel gives up the restart for a handler without SA_RESTART, unless the tracer has
        // changed the program counter. So we change its top byte, which the processor ignores.
        #[cfg(target_arch = "aarch64")]
        let mut set = libc::user_regs_struct { pc: self.registers.pc | 1 << 56, ..self.registers };
        registers(libc::PTRACE_SETREGSET.into(), self.thread, &mut set);
    }
}
