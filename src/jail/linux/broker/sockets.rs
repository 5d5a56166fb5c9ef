//! Binding and connecting sockets.
//!
//! A network namespace and a new Landlock leave nothing to decide here. Without the first we keep
//! the jail from the host's network, and without the second from the host's Unix sockets. Then a call
//! is never passed to the kernel, as the caller could swap its socket or its address.

use std::collections::HashSet;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::os::fd::{AsFd, OwnedFd};

use rustix::fs::{AtFlags, FileType, Mode, OFlags, Stat};
use rustix::io::Errno;
use rustix::net::sockopt::socket_type;
use rustix::net::{Shutdown, SocketType};

use super::address::{Address, file_address, is_localhost, read_address, set_address};
use super::caller::{Caller, Spelt, through};
use super::locate::identity;
use super::{Broker, Outcome, Reply};
use crate::audit::Access;
use crate::jail::linux::listening;
use crate::jail::linux::ports::Ports;
use crate::policy::Denial;
use crate::proxy::capture::is_stand_in;
use crate::sys::linux::foreign;

#[derive(Default)]
pub struct Sockets {
    pub ports: Ports,
    /// The ports that the jail has asked for in a network of its own.
    pub bound: HashSet<u16>,
    /// The socket files that the jail has bound. Holding them keeps their inodes from reuse.
    files: Vec<OwnedFd>,
    abstract_names: HashSet<Vec<u8>>,
    /// The jail's listening TCP sockets, by inode.
    servers: HashSet<u64>,
    /// Where we cannot take a caller's socket, we make it, and keep it with its thread and number.
    pub unused: Vec<(i32, i32, OwnedFd)>,
}

impl Sockets {
    pub fn new(ports: Ports) -> Self {
        Self { ports, ..Self::default() }
    }
}

impl Broker {
    pub(super) fn connect(
        &mut self,
        caller: &Caller,
        fd: i32,
        address: u64,
        length: u32,
    ) -> Outcome {
        let (mut bytes, address) = read_address(caller, address, length)?;
        let is_isolated = self.judge.plan.has_namespaces();
        let must_act = !is_isolated || !self.judge.plan.landlock_guards_sockets();
        let mut held = None;
        match address {
            Address::File(spelt) => {
                let file = self.own_socket_file(caller, &spelt)?;
                bytes = file_address(through(&file).as_bytes());
                held = Some(file);
            }
            Address::Abstract(name)
                if !is_isolated && !self.sockets.abstract_names.contains(&name) =>
            {
                return Err(Errno::CONNREFUSED);
            }
            Address::Internet(to) => {
                let ip = to.ip().to_canonical();
                let is_local = is_localhost(ip);
                if let Some(wanted) = self.captures(to) {
                    match self.take_socket(caller, fd, true) {
                        Ok(socket) if socket_type(&socket)? == SocketType::STREAM => {
                            return self.capture(socket, wanted);
                        }
                        // Datagrams stay in the jail's own network.
                        Ok(_) | Err(Errno::ISCONN) if is_isolated => {}
                        taken => return taken.and(Err(Errno::NETUNREACH)),
                    }
                }
                if is_local && to.port() == self.sockets.ports.http {
                    // The proxy is on 127.0.0.1, and another program may have that port on ::1.
                    set_address(&mut bytes, Ipv4Addr::LOCALHOST.into());
                } else if is_isolated || !self.is_own_server(to) {
                    let is_own = ip.is_loopback() && self.sockets.bound.contains(&to.port());
                    if !is_own && !is_stand_in(ip) {
                        let target = to.to_string();
                        self.judge.refused(
                            caller,
                            Access::Connect,
                            target.as_ref(),
                            &Denial::NotGranted,
                        );
                    }
                    if !is_isolated {
                        return Err(if ip.is_loopback() {
                            Errno::CONNREFUSED
                        } else {
                            Errno::NETUNREACH
                        });
                    }
                }
            }
            _ => {}
        }
        if !must_act {
            return Ok(Reply::Pass);
        }
        let socket = self.take_socket(caller, fd, true)?;
        let waits = !rustix::fs::fcntl_getfl(&socket)?.contains(OFlags::NONBLOCK);
        let connect = move || {
            let _held = held;
            foreign::connect(socket.as_fd(), &bytes).map(|()| Reply::Done)
        };
        if waits { Ok(Reply::Blocking(Box::new(connect))) } else { connect() }
    }

    fn own_socket_file(&mut self, caller: &Caller, spelt: &Spelt) -> Result<OwnedFd, Errno> {
        let found = caller.object(spelt, AtFlags::empty());
        let is_bound = |stat| {
            self.sockets
                .files
                .iter()
                .flat_map(rustix::fs::fstat)
                .any(|bound| identity(&bound) == identity(stat))
        };
        match found {
            Ok(object) if is_bound(&object.stat) => Ok(object.fd),
            found => {
                if let Some(path) = caller.absolute(spelt) {
                    self.judge.refused(caller, Access::Socket, &path, &Denial::NotGranted);
                }
                found.and(Err(Errno::CONNREFUSED))
            }
        }
    }

    /// On the host's loopback, a port is the jail's only while its own socket listens there.
    fn is_own_server(&self, to: SocketAddr) -> bool {
        let ip = to.ip().to_canonical();
        let ip = if ip == Ipv4Addr::UNSPECIFIED { Ipv4Addr::LOCALHOST.into() } else { ip };
        let is_there = |(at, inode): &(SocketAddr, u64)| {
            at.ip().to_canonical() == ip
                && at.port() == to.port()
                && self.sockets.servers.contains(inode)
        };
        !self.sockets.servers.is_empty() && listening().iter().any(is_there)
    }

    pub(super) fn bind(&mut self, caller: &Caller, fd: i32, address: u64, length: u32) -> Outcome {
        let (mut bytes, address) = read_address(caller, address, length)?;
        if let Address::File(spelt) = address {
            return self.bind_file(caller, fd, spelt, &bytes);
        }
        if self.judge.plan.has_namespaces() {
            if let Address::Internet(at) = address {
                self.sockets.bound.insert(at.port());
            }
            return Ok(Reply::Pass);
        }
        let socket = self.take_socket(caller, fd, false)?;
        match &address {
            // A server for every interface would be open to the host's network.
            Address::Internet(at) if at.ip().is_unspecified() => {
                let only_v6 = rustix::net::sockopt::ipv6_v6only(&socket).unwrap_or(false);
                set_address(
                    &mut bytes,
                    if only_v6 { Ipv6Addr::LOCALHOST.into() } else { Ipv4Addr::LOCALHOST.into() },
                );
            }
            Address::Internet(at) if !at.ip().to_canonical().is_loopback() => {
                return Err(Errno::ADDRNOTAVAIL);
            }
            _ => {}
        }
        foreign::bind(socket.as_fd(), &bytes)?;
        if let Address::Abstract(name) = address {
            self.sockets.abstract_names.insert(name);
        }
        Ok(Reply::Done)
    }

    /// The socket keeps the address that it was bound by, so that is used as given where it can be.
    /// This jail's names change only through this thread, so it still leads to what was judged.
    fn bind_file(&mut self, caller: &Caller, fd: i32, spelt: Spelt, address: &[u8]) -> Outcome {
        let socket = self.take_socket(caller, fd, false)?;
        let means_us = spelt.text.starts_with(b"/proc/") || spelt.text.starts_with(b"/dev/fd/");
        let end = spelt.text.iter().rposition(|byte| *byte == b'/').map_or(0, |slash| slash + 1);
        let parent = [&spelt.text[..end], b"."].concat();
        let mut bound = None;
        let outcome = self.create(caller, Ok(spelt), FileType::Socket, |place| {
            // The caller's folder is taken again here, so the two lookups are compared.
            rustix::process::fchdir(caller.descriptor(libc::AT_FDCWD)?)?;
            let of = |folder: Result<Stat, Errno>| folder.map(|stat| identity(&stat));
            if !means_us && of(rustix::fs::stat(&parent)) == of(rustix::fs::fstat(&place.folder)) {
                foreign::bind(socket.as_fd(), address)?;
            } else {
                rustix::process::fchdir(&place.folder)?;
                foreign::bind(socket.as_fd(), &file_address(&place.name))?;
            }
            bound = Some(place.open(OFlags::PATH | OFlags::NOFOLLOW, Mode::empty())?);
            Ok(())
        });
        self.sockets
            .files
            .retain(|file| rustix::fs::fstat(file).is_ok_and(|stat| stat.st_nlink > 0));
        self.sockets.files.extend(bound);
        match outcome {
            Ok(Reply::Pass) if !self.judge.plan.has_namespaces() => Err(Errno::ACCESS),
            outcome => outcome,
        }
    }

    /// Asked only with no namespaces, where listening unbound would take a port on every interface.
    pub(super) fn listen(&mut self, caller: &Caller, fd: i32, backlog: i32) -> Outcome {
        let socket = self.take_socket(caller, fd, true)?;
        let address = || rustix::net::getsockname(&socket).map(|it| SocketAddr::try_from(it).ok());
        let Some(at) = address()? else {
            return rustix::net::listen(&socket, backlog).map(|()| Reply::Done);
        };
        if at.ip().is_unspecified() {
            let loopback: IpAddr =
                if at.is_ipv4() { Ipv4Addr::LOCALHOST.into() } else { Ipv6Addr::LOCALHOST.into() };
            rustix::net::bind(&socket, &SocketAddr::new(loopback, 0))?;
        }
        let at = address()?.ok_or(Errno::INVAL)?;
        if self.is_the_hosts(at.port()) {
            return Err(Errno::ADDRINUSE);
        }
        self.sockets.servers.insert(rustix::fs::fstat(&socket)?.st_ino);
        rustix::net::listen(&socket, backlog)?;
        // A socket that is disconnected meanwhile loses its address, and is given another.
        if at.port() != 0 && address()? != Some(at) {
            rustix::net::shutdown(&socket, Shutdown::Read)?;
            return Err(Errno::INVAL);
        }
        Ok(Reply::Done)
    }

    /// Whether a port of the loopback is declared as the host's, or a server of the host has it at
    /// any address. A server of the jail would get that one's callers, and the secrets they send.
    fn is_the_hosts(&self, port: u16) -> bool {
        let is_there = |(at, inode): &(SocketAddr, u64)| {
            is_localhost(at.ip()) && at.port() == port && !self.sockets.servers.contains(inode)
        };
        self.is_forwarded(port)
            || self.judge.plan.reserved.contains(&port)
            || listening().iter().any(is_there)
    }
}
