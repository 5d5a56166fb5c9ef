//! Shared locks on single bytes of a file. They belong to the open file, and end when that is closed.

use std::os::fd::{AsRawFd, BorrowedFd};

fn call(
    file: BorrowedFd,
    command: libc::c_int,
    kind: libc::c_int,
    byte: i64,
) -> Option<libc::flock> {
    // SAFETY: all zeroes is a valid `flock`.
    let mut lock: libc::flock = unsafe { std::mem::zeroed() };
    (lock.l_type, lock.l_start, lock.l_len) = (kind as _, byte, 1);
    // SAFETY: both commands read and write only `lock`.
    (unsafe { libc::fcntl(file.as_raw_fd(), command, &raw mut lock) } == 0).then_some(lock)
}

pub fn set(file: BorrowedFd, byte: i64, is_held: bool) {
    call(file, libc::F_OFD_SETLK, if is_held { libc::F_RDLCK } else { libc::F_UNLCK }, byte);
}

/// Whether another open file holds it.
pub fn is_held(file: BorrowedFd, byte: i64) -> bool {
    let found = call(file, libc::F_OFD_GETLK, libc::F_WRLCK, byte);
    found.is_some_and(|lock| libc::c_int::from(lock.l_type) != libc::F_UNLCK)
}
