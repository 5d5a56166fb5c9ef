//! Installing a seccomp filter, and answering its notifications.

use std::io;
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;

use super::errno;
use crate::sys::cerr;

/// Filters this thread and all that it starts, for good.
pub fn install(program: &[libc::sock_filter]) -> io::Result<()> {
    set_filter(program, 0).map(drop)
}

/// Like [`install`], and returns the listener that the filter's notifications go to, with the value
/// of [`Listener::holds_callers`].
pub fn install_with_listener(program: &[libc::sock_filter]) -> io::Result<(OwnedFd, bool)> {
    const WAIT_KILLABLE: libc::c_ulong = 1 << 5;
    let listener = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER;
    let first = set_filter(program, listener | WAIT_KILLABLE);
    let is_known = !first.as_ref().is_err_and(|fault| fault.raw_os_error() == Some(libc::EINVAL));
    let fd = if is_known { first } else { set_filter(program, listener) }?;
    // SAFETY: with NEW_LISTENER the call returns a new descriptor, which nothing else owns.
    Ok((unsafe { OwnedFd::from_raw_fd(fd) }, is_known))
}

fn set_filter(program: &[libc::sock_filter], flags: libc::c_ulong) -> io::Result<i32> {
    let len = program.len().try_into().map_err(io::Error::other)?;
    let program = libc::sock_fprog { len, filter: program.as_ptr().cast_mut() };
    // SAFETY: the kernel copies `len` instructions from `filter`, and writes to neither.
    let result =
        unsafe { libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &program) };
    Ok(cerr(result)? as i32)
}

/// The supervisor's end of a filter's notifications.
pub struct Listener {
    fd: OwnedFd,
    /// Whether only SIGKILL interrupts a call that has been received, as it is since Linux 5.19.
    pub holds_callers: bool,
}

impl Listener {
    pub fn new(fd: OwnedFd, holds_callers: bool) -> Self {
        const SET_FLAGS: libc::c_ulong = 0x4008_2104;
        // The kernel hands the CPU straight to us and back, as it can since Linux 6.6.
        const SYNC_WAKE_UP: libc::c_ulong = 1;
        // SAFETY: this request takes its flags by value.
        unsafe { libc::ioctl(fd.as_raw_fd(), SET_FLAGS as _, SYNC_WAKE_UP) };
        Self { fd, holds_callers }
    }

    /// Waits for a call. `ENOENT` means that its caller died first.
    pub fn receive(&self) -> Result<libc::seccomp_notif, Errno> {
        // SAFETY: all zeroes is a valid `seccomp_notif`, and the kernel insists on it.
        let mut call: libc::seccomp_notif = unsafe { std::mem::zeroed() };
        // SAFETY: this request writes one `seccomp_notif`.
        errno(unsafe {
            libc::ioctl(self.fd.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_RECV, &mut call)
        })?;
        Ok(call)
    }

    /// Waits for at most this long. `IN` says that there is a call, and `HUP` that every filtered
    /// process has ended.
    pub fn poll(&self, patience: Duration) -> PollFlags {
        let mut ready = [PollFd::new(&self.fd, PollFlags::IN)];
        let _ = poll(&mut ready, patience.try_into().ok().as_ref());
        ready[0].revents()
    }

    /// Ends a call with a result, or with None has the kernel carry it out. False if the caller
    /// no longer waits.
    pub fn answer(&self, id: u64, result: Option<Result<i32, Errno>>) -> bool {
        let (val, error, flags) = match result {
            None => (0, 0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32),
            Some(Ok(value)) => (value.into(), 0, 0),
            Some(Err(errno)) => (0, -errno.raw_os_error(), 0),
        };
        let mut reply = libc::seccomp_notif_resp { id, val, error, flags };
        // SAFETY: this request reads one `seccomp_notif_resp`.
        unsafe { libc::ioctl(self.fd.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &mut reply) == 0 }
    }

    /// Gives the caller a copy of `fd`, and returns its number there. With `answer`, that number
    /// also ends the call.
    pub fn add_descriptor(
        &self,
        id: u64,
        fd: BorrowedFd,
        close_on_exec: bool,
        answer: bool,
    ) -> Result<i32, Errno> {
        let request = libc::seccomp_notif_addfd {
            id,
            flags: if answer { libc::SECCOMP_ADDFD_FLAG_SEND as u32 } else { 0 },
            srcfd: fd.as_raw_fd() as u32,
            newfd: 0,
            newfd_flags: if close_on_exec { libc::O_CLOEXEC as u32 } else { 0 },
        };
        // SAFETY: this request reads one `seccomp_notif_addfd`.
        errno(unsafe {
            libc::ioctl(self.fd.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_ADDFD, &request)
        })
    }

    /// Whether the caller still waits, and so whether its id still names it.
    pub fn is_waiting(&self, id: u64) -> bool {
        // SAFETY: this request reads one `u64`.
        unsafe { libc::ioctl(self.fd.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_ID_VALID, &id) == 0 }
    }
}
