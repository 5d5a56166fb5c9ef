//! Leads TCP connections for declared destinations to the proxy, and tells programs how to look
//! names up. The proxy judges each of these connections itself.

use std::ffi::OsStr;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::fs::{MemfdFlags, OFlags, SealFlags};
use rustix::io::{Errno, retry_on_intr};
use rustix::net::{AddressFamily, SendFlags, sockopt};

use super::address::is_localhost;
use super::{Broker, Outcome, Reply};
use crate::jail::linux::listening;
use crate::jail::linux::plan::Mount;
use crate::proxy::capture::{header, is_stand_in};

impl Broker {
    /// What to ask the proxy for, if a connection to `to` is for it to carry.
    pub(super) fn captures(&self, to: SocketAddr) -> Option<SocketAddr> {
        let (plan, ip, port) = (&self.judge.plan, to.ip().to_canonical(), to.port());
        if is_localhost(ip) {
            let is_own = || {
                self.sockets.bound.contains(&port)
                    && listening().iter().any(|(at, _)| at.port() == port)
            };
            return (self.is_forwarded(port) && !is_own())
                .then(|| (Ipv4Addr::LOCALHOST, port).into());
        }
        // The rest of the loopback is the jail's own, unless a rule names that very address.
        let covers = |rule: Option<IpAddr>| rule.map_or(!ip.is_loopback(), |rule| rule == ip);
        let is_declared = plan.addresses.iter().any(|(rule, at)| *at == port && covers(*rule));
        (is_declared || is_stand_in(ip)).then_some(to)
    }

    /// Whether this port of `localhost` is declared as the host's.
    pub(super) fn is_forwarded(&self, port: u16) -> bool {
        self.judge.plan.ports.contains(&port) && !self.judge.plan.listen.contains(&port)
    }

    /// The caller is held until the header is written, even if its socket does not block.
    pub(super) fn capture(&self, socket: OwnedFd, to: SocketAddr) -> Outcome {
        if rustix::net::getpeername(&socket).is_ok() {
            return Err(Errno::ISCONN);
        }
        let mut proxy = IpAddr::V4(Ipv4Addr::LOCALHOST);
        if sockopt::socket_domain(&socket)? == AddressFamily::INET6 {
            let _ = sockopt::set_ipv6_v6only(&socket, false);
            proxy = Ipv4Addr::LOCALHOST.to_ipv6_mapped().into();
        }
        let proxy = SocketAddr::new(proxy, self.sockets.ports.capture);
        Ok(Reply::Blocking(Box::new(move || {
            match rustix::net::connect(&socket, &proxy) {
                Err(Errno::INPROGRESS) => {
                    retry_on_intr(|| poll(&mut [PollFd::new(&socket, PollFlags::OUT)], None))?;
                }
                outcome => outcome?,
            }
            rustix::net::send(&socket, &header(to), SendFlags::NOSIGNAL).map(|_| Reply::Done)
        })))
    }

    /// Answers a read of one of the resolver's files, unless the jail's root holds that text.
    pub(super) fn open_resolver_file(&self, path: &[u8], flags: OFlags) -> Option<Outcome> {
        let (plan, path) = (&self.judge.plan, Path::new(OsStr::from_bytes(path)));
        let text = plan.resolver.get(path.is_absolute().then_some(path)?)?;
        if matches!(plan.mounts.get(path), Some(Mount::Text(_))) {
            return None;
        }
        Some(sealed(text).map(|file| Reply::File(file, flags.contains(OFlags::CLOEXEC))))
    }
}

/// Unsealed, it would be a place for a program that has no path for Landlock to judge.
fn sealed(text: &str) -> Result<OwnedFd, Errno> {
    let flags = MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING;
    let file = rustix::fs::memfd_create("skilljail", flags)?;
    rustix::io::pwrite(&file, text.as_bytes(), 0)?;
    rustix::fs::fcntl_add_seals(&file, SealFlags::WRITE | SealFlags::GROW | SealFlags::SHRINK)?;
    Ok(file)
}
