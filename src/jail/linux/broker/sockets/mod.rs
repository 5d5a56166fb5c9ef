//! The three steps for calls on sockets.
//!
//! A network namespace and a new Landlock leave little to decide here. Without the first we keep the
//! jail from the host's network, and without the second from the host's Unix sockets. Then a call
//! never continues in the kernel, as the caller could swap its socket or its address.

mod address;
mod apply;
mod decide;
mod decode;

use std::net::SocketAddr;
use std::os::fd::OwnedFd;
use std::path::PathBuf;

use rustix::io::Errno;
use rustix::net::{AddressFamily, SocketFlags};

use self::address::Address;
use super::locate::FileRef;
use crate::jail::linux::ports::Ports;

pub struct Sockets {
    ports: Ports,
    /// The socket files that the jail has bound. Holding them keeps their inodes from reuse.
    files: Vec<OwnedFd>,
    /// Where we cannot take a caller's socket, we make it, and keep it with its thread and number.
    unused: Vec<(i32, i32, OwnedFd)>,
}

impl Sockets {
    pub fn new(ports: Ports) -> Self {
        Self { ports, files: Vec::new(), unused: Vec::new() }
    }
}

/// Our copy of the caller's socket, or why we have none.
type Taken = Result<OwnedFd, Errno>;

pub enum Request {
    /// `file` is what the address of a socket file names, and where that would be.
    Connect { socket: Taken, to: Address, file: Option<(Result<FileRef, Errno>, Option<PathBuf>)> },
    /// To any address but a file's, which is a new name like any other.
    Bind { socket: Taken, to: Address },
    /// Asked only in the host's network.
    Listen { socket: OwnedFd, backlog: i32 },
    /// Asked only where `pidfd_getfd` is refused, as it is in a container, and only for streams.
    New { family: AddressFamily, flags: SocketFlags },
    /// A pair of Unix datagram sockets, whose numbers go to this address of the caller.
    Pair { flags: SocketFlags, numbers_at: u64 },
}

pub enum Operation {
    /// The kernel connects.
    Continue,
    /// `file` keeps the descriptor open that the address names.
    Connect {
        socket: OwnedFd,
        to: Address,
        file: Option<OwnedFd>,
    },
    /// Connects to the proxy, and asks it for this destination. The proxy judges that itself.
    Forward {
        socket: OwnedFd,
        to: SocketAddr,
    },
    /// With no socket, the kernel binds.
    Bind {
        socket: Option<OwnedFd>,
        to: Address,
    },
    Listen {
        socket: OwnedFd,
        backlog: i32,
    },
    New {
        family: AddressFamily,
        flags: SocketFlags,
    },
    Pair {
        flags: SocketFlags,
        numbers_at: u64,
    },
}

/// A socket that is to be bound to a file.
pub struct SocketFile {
    socket: OwnedFd,
    address: Address,
    /// The caller's working folder.
    folder: OwnedFd,
}
