//! The descriptors above stderr that a command inherits: those that its arguments name, as a
//! shell's `<(...)` does. Every other one is closed.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::os::fd::{OwnedFd, RawFd};

use rustix::fs::FileType;

use crate::error::{Error, OrCannot, Result};
use crate::policy::Context;
use crate::sys::process;

pub fn named_by(command: &[OsString], context: &Context) -> Result<Vec<OwnedFd>> {
    // In a session the model writes the arguments, and the descriptors are the agent's.
    if context.session.is_some() {
        return Ok(Vec::new());
    }
    let numbers: BTreeSet<RawFd> = command.iter().filter_map(number).collect();
    let mut passed = Vec::new();
    for (number, fd) in numbers.into_iter().filter_map(|it| Some((it, process::inherit(it).ok()?)))
    {
        let stat = rustix::fs::fstat(&fd).or_cannot("look at a descriptor")?;
        if !matches!(FileType::from_raw_mode(stat.st_mode), FileType::Fifo | FileType::RegularFile)
        {
            return Err(Error::new(format!(
                "/dev/fd/{number} is neither a pipe nor a file, and could lead out of the jail"
            )));
        }
        passed.push(fd);
    }
    Ok(passed)
}

/// The number in `/dev/fd/63` or `/proc/self/fd/63`, alone or after an option's `=`.
fn number(argument: &OsString) -> Option<RawFd> {
    let path = argument.to_str()?.rsplit('=').next()?;
    path.strip_prefix("/dev/fd/").or(path.strip_prefix("/proc/self/fd/"))?.parse().ok()
}
