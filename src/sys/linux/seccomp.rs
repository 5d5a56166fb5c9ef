//! Installing a seccomp filter, and answering its notifications.

use std::io;
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;

use super::errno;
use crate::sys::cerr;

/// Filters this thread and all that it starts, for good.
pub fn install(program: &[libc::sock_filter]) -> io::Result<()> {
    set_filter(program, 0).map(drop)
}

/// Like [`install`], and returns the listener that the filter's notifications go to.
pub fn install_with_listener(program: &[libc::sock_filter]) -> io::Result<OwnedFd> {
    // Once we have begun to act for a call, a signal must not make it start again (Linux 5.19).
    const WAIT_KILLABLE: libc::c_ulong = 1 << 5;
    let listener = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER;
    let fd = match set_filter(program, listener | WAIT_KILLABLE) {
        Err(fault) if fault.raw_os_error() == Some(libc::EINVAL) => set_filter(program, listener),
        result => result,
    }?;
    // SAFETY: with NEW_LISTENER the call returns a new descriptor, which nothing else owns.
    Ok(unsafe { OwnedFd::from_raw_fd(fd) })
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
}

impl Listener {
    pub fn new(fd: OwnedFd) -> Self {
        const SET_FLAGS: libc::c_ulong = 0x4008_2104;
        // The kernel hands the CPU straight to us and back, as it can since Linux 6.6.
        const SYNC_WAKE_UP: libc::c_ulong = 1;
        // SAFETY: this request takes its flags by value.
        unsafe { libc::ioctl(fd.as_raw_fd(), SET_FLAGS as _, SYNC_WAKE_UP) };
        Self { fd }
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

    /// Whether every filtered process has ended, after which `receive` no longer waits.
    pub fn is_deserted(&self) -> bool {
        let mut ready = [PollFd::new(&self.fd, PollFlags::IN)];
        let _ = poll(&mut ready, Some(&Timespec::default()));
        ready[0].revents().contains(PollFlags::HUP)
    }

    /// Ends a call with a result, or with None has the kernel carry it out. A caller that has died
    /// needs no answer.
    pub fn answer(&self, id: u64, result: Option<Result<i32, Errno>>) {
        let (val, error, flags) = match result {
            None => (0, 0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32),
            Some(Ok(value)) => (value.into(), 0, 0),
            Some(Err(errno)) => (0, -errno.raw_os_error(), 0),
        };
        let mut reply = libc::seccomp_notif_resp { id, val, error, flags };
        // SAFETY: this request reads one `seccomp_notif_resp`.
        unsafe { libc::ioctl(self.fd.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &mut reply) };
    }

    /// Gives the caller a copy of `fd`, and returns its number there. With `answer`, that number
    /// also ends the call.
    pub fn give(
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
