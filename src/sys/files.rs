//! Two things that `rustix` does not offer on both systems.

use std::ffi::{CString, OsStr};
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
