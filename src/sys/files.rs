//! Calls on files that `rustix` does not offer on both systems.

use std::ffi::{CString, OsStr};
use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;

use rustix::fs::OFlags;

/// Opens a folder only to look up names in it, which needs no right to read it.
#[cfg(target_os = "linux")]
pub const SEARCH: OFlags = OFlags::PATH.union(OFlags::DIRECTORY);
#[cfg(target_os = "macos")]
pub const SEARCH: OFlags = OFlags::from_bits_retain(libc::O_SEARCH as _);

/// Changes the mode of a name in a folder, and never that of a link's target.
pub fn chmod_no_follow(folder: &OwnedFd, name: &OsStr, mode: u32) -> io::Result<()> {
    let (folder, name) = (folder.as_raw_fd(), CString::new(name.as_bytes())?);
    // SAFETY: the name ends in a zero, and outlives the call.
    let result =
        unsafe { libc::fchmodat(folder, name.as_ptr(), mode as _, libc::AT_SYMLINK_NOFOLLOW) };
    super::cerr(result).map(drop)
}

/// False only if no process can write to a file through a descriptor or a mapping that it has.
#[cfg(target_os = "linux")]
pub fn may_be_written(read_only: &File) -> bool {
    const F_SETSIG: libc::c_int = 10;
    // The kernel gives a read lease on just that condition. Were someone to open the file while we
    // hold it, we would get a signal, so that is made one which is ignored.
    // SAFETY: each call takes a descriptor and a number.
    let set = |what, to: libc::c_int| unsafe { libc::fcntl(read_only.as_raw_fd(), what, to) } == 0;
    !(set(F_SETSIG, libc::SIGURG)
        && set(libc::F_SETLEASE, libc::F_RDLCK)
        && set(libc::F_SETLEASE, libc::F_UNLCK))
}

#[cfg(target_os = "macos")]
pub fn may_be_written(_: &File) -> bool {
    true
}
