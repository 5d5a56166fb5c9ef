//! The sockets that join a jail's network to the proxy.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener, TcpStream};
use std::os::fd::{AsFd, OwnedFd};
use std::time::Duration;

use super::plan::Plan;
use crate::channel::Channel;
use crate::error::{Error, Result};
use crate::jail::Event;
use crate::policy::net::LOOPBACK;
use crate::proxy::Role;

/// How long a published server with a full queue may keep a connection waiting.
const CONNECT_TIME: Duration = Duration::from_secs(10);

/// What every command of a standing jail is told of its proxy, since daemons start again when such a
/// setting changes. Each broker leads it to its own command's proxy.
pub const SHARED_PROXY_PORT: u16 = 61_999;

/// Where the proxy's sockets are, on 127.0.0.1.
#[derive(Clone, Copy, Default)]
pub struct Ports {
    pub http: u16,
    /// The broker leads connections here, so no declared port is taken from the jail's own servers.
    pub capture: u16,
}

/// In the inner stage: makes the proxy's sockets where the command can reach them, and hands them to
/// the host. The channel is for [`serve_inbound`], if any port is published.
pub fn open(plan: &mut Plan, control: &Channel) -> io::Result<(Ports, Option<Channel>)> {
    let listen = |address: IpAddr, port, role| {
        let socket = TcpListener::bind((address, port))?;
        // The loopback loses nothing, and where the default is BBR, its pacing only slows a download.
        let _ = rustix::net::sockopt::set_tcp_congestion(&socket, "reno");
        control.send_with(&Event::Listening(role), socket.as_fd())?;
        socket.local_addr()
    };
    let mut ports = Ports::default();
    if plan.kernel.listener {
        ports.capture = listen(Ipv4Addr::LOCALHOST.into(), 0, Role::Capture)?.port();
    } else {
        for &port in plan.ports.iter().filter(|port| !plan.listen.contains(port)) {
            listen(Ipv4Addr::LOCALHOST.into(), port, Role::Localhost(port))?;
            let _ = listen(Ipv6Addr::LOCALHOST.into(), port, Role::Localhost(port));
        }
    }
    let proxy = listen(Ipv4Addr::LOCALHOST.into(), 0, Role::Http)?;
    ports.http = proxy.port();
    let named =
        if plan.has_company() { SocketAddr::new(proxy.ip(), SHARED_PROXY_PORT) } else { proxy };
    crate::jail::point_at_proxy(&mut plan.env, named, None);
    let publishes = !plan.listen.is_empty() && plan.has_namespaces() && !plan.has_company();
    Ok((ports, publishes.then(|| open_inbound(control)).transpose()?))
}

pub fn open_inbound(control: &Channel) -> io::Result<Channel> {
    let (ours, theirs) = Channel::pair()?;
    control.send_with(&Event::Listening(Role::Inbound), theirs.as_fd())?;
    Ok(ours)
}

/// Connects to the jail's servers for the host, which has no way into this network namespace.
pub fn serve_inbound(host: &Channel) {
    while let Some((port, _)) = host.receive::<u16>() {
        let connect =
            |ip| TcpStream::connect_timeout(&SocketAddr::new(ip, port), CONNECT_TIME).ok();
        let server = LOOPBACK.into_iter().find_map(connect);
        if server.is_none_or(|server| host.send_with(&true, server.as_fd()).is_err()) {
            let _ = host.send(&false);
        }
    }
}

/// On the host: takes the ports of `net.listen`.
pub fn publish(ports: &[u16]) -> Result<Vec<(OwnedFd, Role)>> {
    let mut sockets = Vec::new();
    for (&port, ip) in ports.iter().flat_map(|port| LOOPBACK.map(|ip| (port, ip))) {
        match TcpListener::bind((ip, port)) {
            Ok(socket) => sockets.push((socket.into(), Role::Published(port))),
            // This host has no IPv6.
            Err(fault) if ip.is_ipv6() && fault.kind() != io::ErrorKind::AddrInUse => {}
            Err(fault) => {
                let error = format!("cannot publish port {port} of `net.listen`: {fault}");
                let at = SocketAddr::new(ip, port);
                return Err(Error::new(error)
                    .help(format!("end the program that listens on {at}, or use another port")));
            }
        }
    }
    Ok(sockets)
}
