//! Step 3 for sockets: connects, binds, listens or makes them, and records which are the jail's.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::os::fd::{AsFd, OwnedFd};

use rustix::event::{PollFd, PollFlags, poll};
use rustix::fs::{Mode, OFlags, Stat};
use rustix::io::{Errno, retry_on_intr};
use rustix::net::{AddressFamily, SendFlags, Shutdown, SocketFlags, SocketType, sockopt};

use super::address::{Address, Place};
use super::{Operation, SocketFile, Sockets};
use crate::jail::linux::broker::caller::{Caller, PathArg};
use crate::jail::linux::broker::locate::{Entry, identity};
use crate::jail::linux::broker::{Broker, DONE, Outcome, Reply};
use crate::jail::linux::listening;
use crate::policy::Action;
use crate::policy::jail::SocketName;
use crate::proxy::capture::header;
use crate::sys::linux::foreign;

/// How many sockets are held that their makers have not used yet.
const MAX_UNUSED: usize = 256;

impl Broker {
    pub(in super::super) fn apply_socket_call(
        &mut self,
        caller: &Caller,
        operation: Operation,
    ) -> Outcome {
        let give = |socket: &OwnedFd, flags: SocketFlags| {
            let close_on_exec = flags.contains(SocketFlags::CLOEXEC);
            self.listener.add_descriptor(caller.id, socket.as_fd(), close_on_exec, false)
        };
        // No later call needs our copy of a socket that connects or listens, and it would keep it open.
        if matches!(caller.number.into(), libc::SYS_connect | libc::SYS_listen) {
            let inode = |fd: &_| rustix::fs::fstat(fd).map(|stat| identity(&stat));
            let used = caller.descriptor(caller.arguments[0] as i32).and_then(|fd| inode(&fd));
            self.sockets.unused.retain(|(.., socket)| inode(socket) != used);
        }
        match operation {
            Operation::KernelConnects => Ok(Reply::Continue),
            Operation::Connect { socket, to, file } => {
                let waits = !rustix::fs::fcntl_getfl(&socket)?.contains(OFlags::NONBLOCK);
                let connect = move || {
                    let _held = &file;
                    foreign::connect(socket.as_fd(), &to.bytes).and(Ok(DONE))
                };
                if waits { Ok(Reply::Blocking(Box::new(connect))) } else { connect() }
            }
            Operation::ConnectToProxy { socket, destination } => {
                forward(socket, self.sockets.ports.capture, destination)
            }
            Operation::Bind { socket: None, to } => {
                if let Place::Internet(at) = to.place {
                    self.policy.jail.ports.insert(at.port());
                }
                Ok(Reply::Continue)
            }
            Operation::Bind { socket: Some(socket), to } => {
                foreign::bind(socket.as_fd(), &to.bytes)?;
                if let Place::Abstract(name) = to.place {
                    self.policy.jail.sockets.insert(SocketName::Abstract(name));
                }
                Ok(DONE)
            }
            Operation::Listen { socket, backlog } => self.listen(&socket, backlog).and(Ok(DONE)),
            // Asked only where `pidfd_getfd` is refused, as it is in a container.
            Operation::NewStream { family, flags } => {
                let ours = flags | SocketFlags::CLOEXEC;
                let socket = rustix::net::socket_with(family, SocketType::STREAM, ours, None)?;
                let number = give(&socket, flags)?;
                let unused = &mut self.sockets.unused;
                unused.drain(..unused.len().saturating_sub(MAX_UNUSED));
                unused.push((caller.thread, number, socket));
                Ok(Reply::Value(number))
            }
            // A datagram socket can send to any path, unseen. A pair of packet sockets keeps messages
            // apart just as well, and can reach only each other.
            Operation::NewPair { flags, numbers_at } => {
                let (kind, ours) = (SocketType::SEQPACKET, flags | SocketFlags::CLOEXEC);
                let (one, other) = rustix::net::socketpair(AddressFamily::UNIX, kind, ours, None)?;
                let numbers = [give(&one, flags)?, give(&other, flags)?].map(i32::to_ne_bytes);
                foreign::write_memory(caller.thread, numbers_at, &numbers.concat()).and(Ok(DONE))
            }
        }
    }

    /// The socket keeps the address that it was bound by, so that is used as given where it can be.
    /// This jail's names change only through this thread, so it still leads to what was judged.
    pub(in super::super) fn bind_file(
        &mut self,
        at: &Entry,
        file: SocketFile,
    ) -> Result<(), Errno> {
        let SocketFile { socket, mut address, folder } = file;
        let Place::File(text) = &address.place else { return Err(Errno::INVAL) };
        let end = text.iter().rposition(|byte| *byte == b'/').map_or(0, |slash| slash + 1);
        let parent = PathArg { folder: libc::AT_FDCWD, text: [&text[..end], b"."].concat() };
        rustix::process::fchdir(folder)?;
        let of = |folder: Result<Stat, Errno>| folder.map(|stat| identity(&stat));
        let means_us = parent.text.starts_with(b"/proc/") || parent.text.starts_with(b"/dev/fd/");
        if means_us || of(rustix::fs::stat(&parent.text)) != of(rustix::fs::fstat(&at.folder)) {
            rustix::process::fchdir(&at.folder)?;
            address = Address::file(&at.name);
        }
        foreign::bind(socket.as_fd(), &address.bytes)?;

        self.sockets.files.push(at.open(OFlags::PATH | OFlags::NOFOLLOW, Mode::empty())?);
        let names = &mut self.policy.jail.sockets;
        names.retain(|name| matches!(name, SocketName::Abstract(_)));
        let Sockets { files, shared, .. } = &mut self.sockets;
        files.retain(|file| {
            let stat = rustix::fs::fstat(file).ok();
            stat.inspect(|stat| Sockets::announce(shared.as_ref(), stat, stat.st_nlink > 0));
            let stat = stat.filter(|stat| stat.st_nlink > 0);
            stat.is_some_and(|stat| names.insert(SocketName::File(stat.st_dev, stat.st_ino)))
        });
        Ok(())
    }

    /// Asked only in the host's network. An unbound socket would listen on every interface, so it is
    /// bound first. Only then is its port known, which is why the policy is asked in this step.
    fn listen(&mut self, socket: &OwnedFd, backlog: i32) -> Result<(), Errno> {
        let address = || rustix::net::getsockname(socket).map(|it| SocketAddr::try_from(it).ok());
        let Some(at) = address()? else { return rustix::net::listen(socket, backlog) };
        if at.ip().is_unspecified() {
            let loopback: IpAddr =
                if at.is_ipv4() { Ipv4Addr::LOCALHOST.into() } else { Ipv6Addr::LOCALHOST.into() };
            rustix::net::bind(socket, &SocketAddr::new(loopback, 0))?;
        }
        let at = address()?.ok_or(Errno::INVAL)?;
        let action = Action::Listen { port: at.port(), listening: &listening() };
        self.policy.decide(action).or(Err(Errno::ADDRINUSE))?;
        self.policy.jail.servers.insert(rustix::fs::fstat(socket)?.st_ino);
        rustix::net::listen(socket, backlog)?;
        // A socket that is disconnected meanwhile loses its address, and is given another.
        if at.port() != 0 && address()? != Some(at) {
            rustix::net::shutdown(socket, Shutdown::Read)?;
            return Err(Errno::INVAL);
        }
        Ok(())
    }
}

/// The caller is held until the proxy has the destination, even if its socket does not block.
fn forward(socket: OwnedFd, proxy_port: u16, to: SocketAddr) -> Outcome {
    if rustix::net::getpeername(&socket).is_ok() {
        return Err(Errno::ISCONN);
    }
    let mut proxy = IpAddr::V4(Ipv4Addr::LOCALHOST);
    if sockopt::socket_domain(&socket)? == AddressFamily::INET6 {
        let _ = sockopt::set_ipv6_v6only(&socket, false);
        proxy = Ipv4Addr::LOCALHOST.to_ipv6_mapped().into();
    }
    Ok(Reply::Blocking(Box::new(move || {
        match rustix::net::connect(&socket, &SocketAddr::new(proxy, proxy_port)) {
            Err(Errno::INPROGRESS | Errno::INTR) => {
                retry_on_intr(|| poll(&mut [PollFd::new(&socket, PollFlags::OUT)], None))?;
            }
            outcome => outcome?,
        }
        retry_on_intr(|| rustix::net::send(&socket, &header(to), SendFlags::NOSIGNAL)).and(Ok(DONE))
    })))
}
