//! Another process's memory and limits, and socket addresses as it wrote them.

use std::os::fd::{AsRawFd, BorrowedFd};

use rustix::io::Errno;
use rustix::process::Resource;

use super::errno;

/// Returns how much was read, which is less than asked where the memory ends.
pub fn read_memory(thread: i32, address: u64, buffer: &mut [u8]) -> Result<usize, Errno> {
    let ours = libc::iovec { iov_base: buffer.as_mut_ptr().cast(), iov_len: buffer.len() };
    let theirs = libc::iovec { iov_base: address as *mut _, iov_len: buffer.len() };
    // SAFETY: the kernel writes only to `buffer`, and checks the other process's address itself.
    errno(unsafe { libc::process_vm_readv(thread, &ours, 1, &theirs, 1, 0) })
        .map(|count| count as usize)
}

pub fn write_memory(thread: i32, address: u64, bytes: &[u8]) -> Result<(), Errno> {
    let ours = libc::iovec { iov_base: bytes.as_ptr().cast_mut().cast(), iov_len: bytes.len() };
    let theirs = libc::iovec { iov_base: address as *mut _, iov_len: bytes.len() };
    // SAFETY: the kernel only reads `bytes`. Only a filtered process asks for this, so never we.
    errno(unsafe { libc::process_vm_writev(thread, &ours, 1, &theirs, 1, 0) }).map(drop)
}

pub fn soft_limit(thread: i32, resource: Resource) -> Result<u64, Errno> {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: with no new limit, this only writes the present one to `limit`.
    errno(unsafe { libc::prlimit(thread, resource as _, std::ptr::null(), &mut limit) })?;
    Ok(limit.rlim_cur)
}

pub fn connect(socket: BorrowedFd, address: &[u8]) -> Result<(), Errno> {
    // SAFETY: the kernel copies and checks `address`, whose length it is told.
    errno(unsafe { libc::connect(socket.as_raw_fd(), address.as_ptr().cast(), address.len() as _) })
        .map(drop)
}

pub fn bind(socket: BorrowedFd, address: &[u8]) -> Result<(), Errno> {
    // SAFETY: as in `connect`.
    errno(unsafe { libc::bind(socket.as_raw_fd(), address.as_ptr().cast(), address.len() as _) })
        .map(drop)
}
