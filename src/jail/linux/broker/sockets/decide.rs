//! Step 2 for sockets: asks the policy, and picks who connects: the kernel, we or the proxy.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use rustix::io::Errno;
use rustix::net::{SocketType, sockopt};

use super::address::{Address, Place};
use super::{Operation, Request, Taken};
use crate::audit::Access;
use crate::jail::linux::broker::caller::{Caller, proc_path};
use crate::jail::linux::broker::decide::Decided;
use crate::jail::linux::broker::{Broker, request};
use crate::jail::linux::listening;
use crate::jail::linux::ports::SHARED_PROXY_PORT;
use crate::policy::Action;
use crate::policy::jail::{SocketName, is_localhost};
use crate::proxy::capture::is_stand_in;

impl Broker {
    pub(in super::super) fn decide_socket_call(
        &self,
        caller: &Caller,
        request: Request,
    ) -> Decided {
        let operation = match request {
            Request::Connect { socket, file: Some((found, path)), .. } => {
                let is_shared =
                    found.as_ref().is_ok_and(|it| self.sockets.is_another_commands(&it.stat));
                let own = found.and_then(|file| {
                    let name = match is_shared {
                        true => SocketName::OfAnotherCommand,
                        false => SocketName::File(file.stat.st_dev, file.stat.st_ino),
                    };
                    self.policy.decide(Action::ConnectUnix(&name)).or(Err(Errno::CONNREFUSED))?;
                    Ok(file.fd)
                });
                let report = |path: &_| self.reporter.send(caller, Access::Socket, path);
                let file = own.inspect_err(|_| path.as_deref().into_iter().for_each(report))?;
                match !is_shared && self.kernel_connects(&socket, true) {
                    true => Operation::KernelConnects,
                    false => {
                        let to = Address::file(proc_path(&file).as_bytes());
                        Operation::Connect { socket: socket?, to, file: Some(file) }
                    }
                }
            }
            Request::Connect { socket, to, .. } => self.decide_connect(caller, socket, to)?,
            Request::Bind { to, .. } if self.plan.has_namespaces() => {
                Operation::Bind { socket: None, to }
            }
            Request::Bind { socket, mut to } => {
                let socket = socket?;
                // A server for every interface gets the loopback alone.
                if matches!(to.place, Place::Internet(at) if at.ip().is_unspecified()) {
                    to.set_loopback(match sockopt::ipv6_v6only(&socket) {
                        Ok(true) => Ipv6Addr::LOCALHOST.into(),
                        _ => Ipv4Addr::LOCALHOST.into(),
                    });
                }
                if let Place::Internet(at) = to.place {
                    self.policy.decide(Action::Bind(at.ip())).or(Err(Errno::ADDRNOTAVAIL))?;
                }
                Operation::Bind { socket: Some(socket), to }
            }
            Request::AsAsked(operation) => operation,
        };
        Ok(request::Operation::Socket(operation))
    }

    fn decide_connect(
        &self,
        caller: &Caller,
        socket: Taken,
        mut to: Address,
    ) -> Decided<Operation> {
        let is_isolated = self.plan.has_namespaces();
        if let Place::Abstract(name) = &to.place {
            let name = SocketName::Abstract(name.clone());
            self.policy.decide(Action::ConnectUnix(&name)).or(Err(Errno::CONNREFUSED))?;
        }
        if let Place::Internet(at) = to.place {
            let is_shared =
                self.plan.has_company() && is_localhost(at.ip()) && at.port() == SHARED_PROXY_PORT;
            let is_proxy =
                is_shared || is_localhost(at.ip()) && at.port() == self.sockets.ports.http;
            if is_proxy || is_stand_in(at.ip().to_canonical()) {
                self.reporter.send(caller, Access::Proxy, caller.name().as_ref());
            }
            if let Some(destination) = self.destination_for_proxy(at) {
                match socket.as_ref().map_err(|errno| *errno).and_then(sockopt::socket_type) {
                    Ok(SocketType::STREAM) => {
                        return Ok(Operation::ConnectToProxy { socket: socket?, destination });
                    }
                    // Datagrams stay in the jail's own network.
                    Ok(_) | Err(Errno::ISCONN) if is_isolated => {}
                    kind => return kind.and(Err(Errno::NETUNREACH)),
                }
            }
            if is_proxy {
                // The proxy is on 127.0.0.1, and another program may have that port on ::1.
                to.set_loopback(Ipv4Addr::LOCALHOST.into());
                if is_shared {
                    to.set_port(self.sockets.ports.http);
                    return Ok(Operation::Connect { socket: socket?, to, file: None });
                }
            } else if !is_stand_in(at.ip().to_canonical()) {
                self.decide_direct_connection(caller, at)?;
            }
        }
        let is_unix = matches!(to.place, Place::Abstract(_));
        Ok(match self.kernel_connects(&socket, is_unix) {
            true => Operation::KernelConnects,
            false => Operation::Connect { socket: socket?, to, file: None },
        })
    }

    /// Where Landlock makes it safe the kernel connects, so that a server sees the caller's id. But
    /// it takes a Unix socket that we have made for one from outside the jail.
    fn kernel_connects(&self, socket: &Taken, is_unix: bool) -> bool {
        let is_ours = is_unix && socket.is_ok() && !self.plan.kernel.lends_descriptors;
        self.plan.landlock_guards_sockets() && !is_ours && (is_unix || self.plan.has_namespaces())
    }

    /// In a network of its own a refused connection is only reported, as it leads nowhere.
    fn decide_direct_connection(&self, caller: &Caller, to: SocketAddr) -> Decided<()> {
        let jail = &self.policy.jail;
        let may_be_anothers = self.plan.has_company() && !jail.ports.contains(&to.port());
        let listening =
            if may_be_anothers || !jail.servers.is_empty() { listening() } else { Vec::new() };
        let action = Action::ConnectDirectly { to, listening: &listening };
        match self.ask(caller, Access::Connect, to.to_string().as_ref(), action) {
            Err(_) if self.plan.has_namespaces() => Ok(()),
            Err(_) if to.ip().to_canonical().is_loopback() => Err(Errno::CONNREFUSED),
            verdict => verdict.or(Err(Errno::NETUNREACH)),
        }
    }

    /// What to ask the proxy for, if a connection to `to` is for it to carry.
    fn destination_for_proxy(&self, to: SocketAddr) -> Option<SocketAddr> {
        let (plan, ip, port) = (&self.plan, to.ip().to_canonical(), to.port());
        if is_localhost(ip) {
            let is_declared = plan.ports.contains(&port) && !plan.listen.contains(&port);
            let is_own = || {
                (self.policy.jail.ports.contains(&port) || plan.has_company())
                    && listening().iter().any(|(at, _)| at.port() == port)
            };
            return (is_declared && !is_own()).then(|| (Ipv4Addr::LOCALHOST, port).into());
        }
        // The rest of the loopback is the jail's own, unless a rule names that very address.
        let covers = |rule: Option<IpAddr>| rule.map_or(!ip.is_loopback(), |rule| rule == ip);
        let is_declared = plan.addresses.iter().any(|(rule, at)| *at == port && covers(*rule));
        (is_declared || is_stand_in(ip)).then_some(to)
    }
}
