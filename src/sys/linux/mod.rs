//! The Linux calls that neither std nor rustix has.

pub mod foreign;
pub mod locks;
pub mod ptrace;
pub mod seccomp;

use std::io;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::os::unix::fs::MetadataExt;

use rustix::io::Errno;
use rustix::process::Pid;

use super::{cerr, process};

/// Like [`process::fork`], but the child starts in new namespaces (`CLONE_NEW*`) and in a cgroup.
/// libc does not learn of it, so `child` should only prepare an `exec`.
pub fn clone(
    namespaces: libc::c_int,
    cgroup: Option<BorrowedFd>,
    child: impl FnOnce() -> i32,
) -> io::Result<Pid> {
    const INTO_CGROUP: u64 = 0x2_0000_0000;
    process::assert_single_threaded();
    let pid = if let Some(cgroup) = cgroup {
        // `struct clone_args`: the flags, the exit signal and the cgroup are all that is set.
        let mut args = [0u64; 11];
        (args[0], args[4], args[10]) =
            (namespaces as u64 | INTO_CGROUP, libc::SIGCHLD as u64, cgroup.as_raw_fd() as u64);
        // SAFETY: without CLONE_VM and a stack this is a fork, of a process with one thread.
        unsafe { libc::syscall(libc::SYS_clone3, args.as_ptr(), size_of_val(&args)) }
    } else {
        // SAFETY: the same. Container runtimes refuse `clone3`, so it is used only where needed.
        unsafe {
            libc::syscall(
                libc::SYS_clone,
                (namespaces | libc::SIGCHLD) as libc::c_ulong,
                0usize,
                0usize,
                0usize,
                0usize,
            )
        }
    };
    Ok(Pid::from_raw(cerr(pid)? as i32).unwrap_or_else(|| process::exit(child())))
}

/// Marks every descriptor above stderr close-on-exec.
pub fn inherit_only_stdio() -> io::Result<()> {
    // SAFETY: with this flag nothing is closed now, so no owner loses its descriptor.
    cerr(unsafe { libc::syscall(libc::SYS_close_range, 3u32, u32::MAX, libc::CLOSE_RANGE_CLOEXEC) })
        .map(drop)
}

pub(super) fn own_threads() -> u64 {
    // The folder has two links of its own, and one for each thread.
    std::fs::metadata("/proc/self/task").map_or(1, |tasks| tasks.nlink().saturating_sub(2))
}

/// Whether a terminal sent a signal, and no process.
pub(super) fn is_from_terminal(info: &libc::siginfo_t) -> bool {
    // SAFETY: this reads an integer that every `siginfo_t` has room for.
    info.si_code > 0 && unsafe { info.si_pid() } == 0
}

/// The arguments of a process of ours, each ended by NUL.
pub fn arguments_of(pid: u32) -> io::Result<Vec<u8>> {
    std::fs::read(format!("/proc/{pid}/cmdline"))
}

/// The version of Landlock that the kernel offers.
pub fn landlock_abi() -> io::Result<i32> {
    const ASK_VERSION: u32 = 1;
    // SAFETY: with this flag the kernel reads no ruleset, and returns a number.
    let abi =
        unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, 0usize, 0usize, ASK_VERSION) };
    Ok(cerr(abi)? as i32)
}

/// Sets `MOUNT_ATTR_*` flags on a mount and on all below it.
pub fn restrict_mount(mount: BorrowedFd, flags: u64) -> io::Result<()> {
    // `struct mount_attr`, whose first field holds the flags to set.
    let attributes = [flags, 0, 0, 0];
    let at = libc::AT_EMPTY_PATH | libc::AT_RECURSIVE;
    // SAFETY: the kernel reads a C string and `attributes`, whose size it is told.
    let result = unsafe {
        libc::syscall(
            libc::SYS_mount_setattr,
            mount.as_raw_fd(),
            c"".as_ptr(),
            at,
            attributes.as_ptr(),
            size_of_val(&attributes),
        )
    };
    cerr(result).map(drop)
}

/// Brings up `lo` in the network namespace of `socket`.
pub fn raise_loopback(socket: BorrowedFd) -> io::Result<()> {
    // SAFETY: all zeroes is a valid `ifreq`.
    let mut request: libc::ifreq = unsafe { std::mem::zeroed() };
    request.ifr_name[..2].copy_from_slice(&[b'l' as _, b'o' as _]);
    request.ifr_ifru.ifru_flags = libc::IFF_UP as libc::c_short;
    // SAFETY: SIOCSIFFLAGS reads one `ifreq`.
    cerr(unsafe { libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &request) }).map(drop)
}

/// Like `cerr`, for errors that go back to a caller of the broker.
fn errno<T: PartialEq + From<i8>>(result: T) -> Result<T, Errno> {
    cerr(result).map_err(|fault| Errno::from_io_error(&fault).unwrap_or(Errno::IO))
}
