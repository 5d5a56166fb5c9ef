//! Why a connection or a request is refused.

use std::fmt::{self, Display};
use std::net::IpAddr;

use super::path::Pattern;
use super::{Host, WEB_PORTS, address, rule};
use crate::text::clip;

/// A longer path is not suggested as a rule.
const MAX_SUGGESTED: usize = 200;
/// A kind of address in `profiles/addresses.yaml`.
const METADATA: &str = "cloud metadata";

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

    /// The narrowest rules that would allow it, as `grant` takes them. None is given for an address
    /// that hands out a cloud's credentials.
    pub fn rules(&self) -> Vec<String> {
        match self {
            Self::Host { host, port } | Self::Port { host, port } => {
                let is_web = matches!(self, Self::Host { .. }) && WEB_PORTS.contains(port);
                let rule = match is_web && !host.is_localhost() {
                    true => format!("network:{host}"),
                    false => format!("network:{host}:{port}"),
                };
                let address = host.address().filter(|_| !host.is_localhost());
                match address.and_then(|address| address::guarded(address, &[], &[])) {
                    None => vec![rule],
                    Some((_, METADATA)) => Vec::new(),
                    Some((address, _)) => vec![rule, format!("private:{address}")],
                }
            }
            // The skill chooses what it asks for, and `/**` must not come back as advice.
            Self::Request { host, port, method, path } => {
                let is_exact = rule::method(method).is_ok_and(|name| *name == **method)
                    && path.len() <= MAX_SUGGESTED
                    && path.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'*')
                    && Pattern::parse(path).is_ok();
                Vec::from_iter(is_exact.then(|| format!("request:{method}:{host}:{port}{path}")))
            }
            Self::Address { address, kind } if *kind != METADATA => {
                vec![format!("private:{address}")]
            }
            _ => Vec::new(),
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
