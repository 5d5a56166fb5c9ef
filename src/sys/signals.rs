//! Signals, delivered as bytes on a socket so that one `poll` can wait for everything.

use std::io::{self, Read};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, IntoRawFd};
use std::os::unix::net::UnixStream;
use std::sync::atomic::{AtomicI32, Ordering};

use rustix::process::Signal;

use super::cerr;

static WRITER: AtomicI32 = AtomicI32::new(-1);

pub struct Signals(UnixStream);

pub struct Caught {
    pub signal: Signal,
    /// No process sent it, so a terminal did, to its whole foreground group.
    pub from_kernel: bool,
}

impl Signals {
    /// Catches these signals from now on, but for those that our parent had us ignore.
    pub fn catch(signals: &[Signal]) -> io::Result<Self> {
        let (reader, writer) = UnixStream::pair()?;
        reader.set_nonblocking(true)?;
        writer.set_nonblocking(true)?;
        WRITER.store(writer.into_raw_fd(), Ordering::SeqCst);
        for &signal in signals {
            // SAFETY: all zeroes is a valid `sigaction`.
            let mut action: libc::sigaction = unsafe { std::mem::zeroed() };
            // SAFETY: with no new action, this only writes the present one to `action`.
            cerr(unsafe { libc::sigaction(signal.as_raw(), std::ptr::null(), &mut action) })?;
            if action.sa_sigaction != libc::SIG_IGN || signal == Signal::CHILD {
                action.sa_sigaction = note as *const () as usize;
                action.sa_flags = libc::SA_SIGINFO | libc::SA_RESTART;
                // SAFETY: `note` has the type that SA_SIGINFO asks for, and is async-signal-safe.
                cerr(unsafe { libc::sigaction(signal.as_raw(), &action, std::ptr::null_mut()) })?;
            }
        }
        Ok(Self(reader))
    }

    /// The next signal that has arrived, without waiting.
    pub fn take(&self) -> Option<Caught> {
        let mut bytes = [0; 2];
        (&self.0).read_exact(&mut bytes).ok()?;
        Some(Caught {
            signal: Signal::from_named_raw(bytes[0].into())?,
            from_kernel: bytes[1] != 0,
        })
    }
}

impl AsFd for Signals {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

extern "C" fn note(signal: libc::c_int, info: *mut libc::siginfo_t, _: *mut libc::c_void) {
    // SAFETY: the kernel passes a valid `siginfo_t` to an SA_SIGINFO handler.
    let bytes = [signal as u8, u8::from(super::os::is_from_terminal(unsafe { &*info }))];
    // SAFETY: `WRITER` was stored before this handler was installed, and is never closed.
    let writer = unsafe { BorrowedFd::borrow_raw(WRITER.load(Ordering::SeqCst)) };
    let _ = rustix::io::write(writer, &bytes);
}

/// Undoes [`Signals::catch`].
pub fn stop_catching(signals: &[Signal]) {
    for signal in signals.iter().map(|signal| signal.as_raw()) {
        // SAFETY: neither the default action nor ignoring runs any code of ours.
        unsafe {
            if libc::signal(signal, libc::SIG_DFL) == libc::SIG_IGN {
                libc::signal(signal, libc::SIG_IGN);
            }
        }
    }
}

/// Where our parent had us ignore SIGCHLD, a child's status would be lost.
pub fn keep_dead_children() {
    // SAFETY: the default action runs no code of ours.
    unsafe { libc::signal(libc::SIGCHLD, libc::SIG_DFL) };
}

/// Blocks every signal in this thread, or none. The mask lasts through `fork` and `exec`.
pub fn block_all(block: bool) {
    let mut set = MaybeUninit::<libc::sigset_t>::uninit();
    // SAFETY: either call initialises the set before `pthread_sigmask` reads it.
    unsafe {
        if block {
            libc::sigfillset(set.as_mut_ptr())
        } else {
            libc::sigemptyset(set.as_mut_ptr())
        };
        libc::pthread_sigmask(libc::SIG_SETMASK, set.as_ptr(), std::ptr::null_mut());
    }
}

/// Lets [`interrupt`] end this thread's blocking calls with `EINTR`.
#[cfg(target_os = "linux")]
pub fn allow_interrupts() {
    extern "C" fn do_nothing(_: libc::c_int) {}
    // SAFETY: all zeroes is a valid `sigaction` and an empty set, and the handler does nothing.
    unsafe {
        let (mut action, mut set): (libc::sigaction, libc::sigset_t) = std::mem::zeroed();
        action.sa_sigaction = do_nothing as *const () as usize;
        libc::sigaction(libc::SIGURG, &action, std::ptr::null_mut());
        libc::sigaddset(&mut set, libc::SIGURG);
        libc::pthread_sigmask(libc::SIG_UNBLOCK, &set, std::ptr::null_mut());
    }
}

#[cfg(target_os = "linux")]
pub fn interrupt(thread: &std::thread::JoinHandle<()>) {
    use std::os::unix::thread::JoinHandleExt;
    // SAFETY: while its handle exists the thread is neither joined nor detached, so its id is valid.
    unsafe { libc::pthread_kill(thread.as_pthread_t(), libc::SIGURG) };
}
