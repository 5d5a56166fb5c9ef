//! Why a connection or a request is refused.

use std::fmt::{self, Display};
use std::net::IpAddr;

use ipnet::IpNet;

use super::path::Pattern;
use super::{Host, WEB_PORTS, rule};
use crate::text::clip;

/// A longer path is not suggested as a rule.
const MAX_SUGGESTED: usize = 512;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Refusal {
    Host {
        host: Host,
        port: u16,
    },
    /// A rule names the host, but none names the port.
    Port {
        host: Host,
        port: u16,
    },
    /// Rules name the host and the port, but none this method with this path.
    Request {
        host: Box<Host>,
        port: u16,
        method: Box<str>,
        path: Box<str>,
    },
    /// Servers differ on the method or the path of this request, for this reason.
    Ambiguous(&'static str),
    /// The requests to this host must be seen, and cannot be, for this reason.
    Opaque(&'static str),
    Address {
        address: IpAddr,
        kind: &'static str,
    },
    /// What was asked for is not a host and a port.
    InvalidHost,
    /// The client names a server other than the one that was checked, in `place`.
    OtherName {
        place: &'static str,
        name: Option<Host>,
    },
    /// What the client sent cannot be judged, for this reason.
    Malformed(&'static str),
}

impl Refusal {
    pub fn reason(&self) -> &'static str {
        match self {
            Self::Host { .. } => "host-not-allowed",
            Self::Port { .. } => "port-not-allowed",
            Self::Request { .. } => "request-not-allowed",
            Self::Ambiguous(_) => "ambiguous-request",
            Self::Opaque(_) => "cannot-inspect",
            Self::Address { .. } => "address-not-public",
            Self::InvalidHost => "invalid-host",
            Self::OtherName { .. } => "name-mismatch",
            Self::Malformed(_) => "malformed-request",
        }
    }

    /// The line of a manifest that would allow it, if any would.
    pub fn remedy(&self) -> Option<String> {
        match self {
            Self::Host { host, port } if WEB_PORTS.contains(port) && !host.is_localhost() => {
                Some(format!("net: {{ allow: [\"{host}\"] }}"))
            }
            Self::Host { host, port } | Self::Port { host, port } => {
                Some(format!("net: {{ allow: [\"{host}:{port}\"] }}"))
            }
            // The skill chooses what it asks for, and `/**` must not come back as advice.
            Self::Request { host, port, method, path } => {
                let is_exact = rule::method(method)
                    .is_ok_and(|name| *name == **method && name != "NULL")
                    && path.len() <= MAX_SUGGESTED
                    && path.bytes().all(|byte| byte.is_ascii_graphic() && !b"*\"".contains(&byte))
                    && Pattern::parse(path).is_ok();
                let rule =
                    format!("host: \"{host}:{port}\", methods: [{method}], paths: [\"{path}\"]");
                is_exact.then(|| format!("net: {{ allow: [{{ {rule} }}] }}"))
            }
            Self::Address { address, .. } => {
                Some(format!("net: {{ private: [\"{}\"] }}", IpNet::from(*address)))
            }
            _ => None,
        }
    }
}

impl Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Host { host, .. } => write!(f, "no rule in net.allow names {host}"),
            Self::Port { host, port } => {
                write!(f, "net.allow names {host}, but not its port {port}")
            }
            Self::Request { host, method, path, .. } => {
                let (method, path) = (clip(method, 32), clip(path, 200));
                write!(f, "net.allow names {host}, but not for {method} {path}")
            }
            Self::Ambiguous(why) => write!(f, "servers differ on what it means: {why}"),
            Self::Opaque(why) => write!(f, "each request to this host must be seen, but {why}"),
            Self::Address { address, kind } => {
                write!(f, "the address {address} is not public ({kind}), and not in net.private")
            }
            Self::InvalidHost => f.write_str("it is not a valid host and port"),
            Self::OtherName { place, name: Some(name) } => {
                write!(f, "{place} is {name}, which is not the host that was checked")
            }
            Self::OtherName { place, name: None } => write!(f, "{place} is missing or invalid"),
            Self::Malformed(why) => f.write_str(why),
        }
    }
}
