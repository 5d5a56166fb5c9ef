//! What the jail and the proxy tell the report.

use std::path::PathBuf;

use musli::{Decode, Encode};

use crate::policy::Denial;
use crate::policy::files::BadLink;

/// Something that a process in the jail tried, and that may have been refused. It is a hint for the
/// report, and nothing is ever enforced from it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Encode, Decode)]
pub struct Attempt {
    pub access: Access,
    /// A path, or an address and a port.
    pub target: PathBuf,
    pub program: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Encode, Decode)]
pub enum Access {
    Exec,
    Map,
    /// Running or mapping a file of the jail's own, which the host cannot look at.
    RunWritten,
    Read,
    /// Asking whether a path exists, as `stat` and `chdir` do, where the jail has no such path.
    LookUp,
    Write,
    /// Removing or rewriting what the jail does not have, which matters only if the host has it.
    Change,
    Connect,
    /// Connecting to the proxy. It is no denial, and tells the report which program went online.
    Proxy,
    /// Connecting to a Unix socket.
    Socket,
    /// Using `ptrace`.
    Trace,
    /// Mapping more memory than the limit allows.
    Reserve,
    /// Giving a symbolic link a new place. The target reads `PATH -> TEXT`.
    Link(BadLink),
    /// Reserving so much for a file that its disk would go under the floor.
    Allocate,
    /// Writing bytecode, which succeeded and left the file empty.
    Emptied,
    /// Reading a file, which succeeded and gave its mask.
    Mask,
}

/// One request or connection, allowed unless it has a denial. `method` is `TCP` for raw TCP. Where
/// a request cannot be parsed, `method` and `host` may be empty, and `port` is 0.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Decision {
    pub method: String,
    pub host: String,
    pub port: u16,
    pub denial: Option<Denial>,
}
