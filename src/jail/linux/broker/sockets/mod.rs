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
use std::os::fd::{AsFd, OwnedFd};
use std::path::PathBuf;

use rustix::fs::Stat;
use rustix::io::Errno;
use rustix::net::{AddressFamily, SocketFlags};

use self::address::Address;
use super::locate::FileRef;
use crate::jail::linux::ports::Ports;
use crate::sys::linux::locks;

pub struct Sockets {
    ports: Ports,
    /// The socket files that the jail has bound. Holding them keeps their inodes from reuse.
    files: Vec<OwnedFd>,
    /// Where we cannot take a caller's socket, we make it, and keep it with its thread and number.
    unused: Vec<(i32, i32, OwnedFd)>,
    /// In a standing jail, each broker locks one byte of this file for each of its `files`.
    shared: Option<OwnedFd>,
}

impl Sockets {
    pub fn new(ports: Ports, shared: Option<OwnedFd>) -> Self {
        Self { ports, files: Vec::new(), unused: Vec::new(), shared }
    }

    /// Tells the jail's other commands that a socket file is ours, or is no longer.
    fn announce(shared: Option<&OwnedFd>, file: &Stat, is_ours: bool) {
        shared.inspect(|shared| locks::set(shared.as_fd(), byte_for(file), is_ours));
    }

    fn is_another_commands(&self, file: &Stat) -> bool {
        self.shared.as_ref().is_some_and(|shared| locks::is_held(shared.as_fd(), byte_for(file)))
    }
}

fn byte_for(file: &Stat) -> i64 {
    let hash = crate::skill::hash::of_text(&format!("{} {}", file.st_dev, file.st_ino));
    i64::from_str_radix(&hash[..15], 16).unwrap_or(0)
}

/// Our copy of the caller's socket, or why we have none.
type Taken = Result<OwnedFd, Errno>;

/// What the address of a socket file names, and where that would be.
type FileLookup = (Result<FileRef, Errno>, Option<PathBuf>);

/// A `bind` to a file is not in here, as it makes a name like any other.
pub enum Request {
    Connect { socket: Taken, to: Address, file: Option<FileLookup> },
    Bind { socket: Taken, to: Address },
    AsAsked(Operation),
}

/// `file` keeps the descriptor open that an address names. A `Bind` with no socket is the kernel's.
pub enum Operation {
    KernelConnects,
    Connect { socket: OwnedFd, to: Address, file: Option<OwnedFd> },
    ConnectToProxy { socket: OwnedFd, destination: SocketAddr },
    Bind { socket: Option<OwnedFd>, to: Address },
    Listen { socket: OwnedFd, backlog: i32 },
    NewStream { family: AddressFamily, flags: SocketFlags },
    NewPair { flags: SocketFlags, numbers_at: u64 },
}

/// A socket that is to be bound to a file.
pub struct SocketFile {
    socket: OwnedFd,
    address: Address,
    /// The caller's working folder.
    folder: OwnedFd,
}
