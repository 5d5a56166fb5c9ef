//! Which hosts a skill may reach, and at which addresses.

mod address;
mod capture;
mod host;
mod path;
mod refusal;
mod request;
#[cfg(test)]
pub mod request_tests;
#[cfg(test)]
pub mod tests;
pub mod url;

use std::fmt::{self, Display};
use std::net::IpAddr;

use ipnet::IpNet;

pub use host::{Host, LOOPBACK};
use path::Path;
pub use refusal::Refusal;
use request::Requests;
pub use url::Url;

use crate::error::{Error, Result};
use crate::manifest::{HostRule, Manifest, Rule};

/// The ports of a rule that names none.
const WEB_PORTS: [u16; 2] = [80, 443];

/// The default allows nothing.
#[derive(Clone, Debug, Default)]
pub struct Net {
    allow: Vec<Destination>,
    private: Vec<IpNet>,
    listen: Vec<u16>,
    /// The entries of `allow` that the user's own tools name.
    registries: Vec<Destination>,
}

/// An entry of `net.allow`.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Destination {
    hosts: Hosts,
    port: Option<u16>,
    requests: Requests,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Hosts {
    /// Every host but `localhost`.
    Any,
    /// The names that end in this suffix, which starts with a dot.
    Below(String),
    Localhost,
    One(Host),
}

impl Net {
    pub fn resolve(manifest: &Manifest) -> Result<Self> {
        Ok(Self {
            allow: parse_each(&manifest.hosts, Destination::of)?,
            private: parse_each(&manifest.private, |text| parse_range(text))?,
            listen: parse_each(&manifest.listen, |text| capture::parse_port(text))?,
            registries: Vec::new(),
        })
    }

    /// Allows reading from a package registry at `host:port`.
    pub(super) fn add_registry(&mut self, place: &str) -> Result<()> {
        let rule = Destination { requests: Requests::reads(), ..Destination::parse(place)? };
        if !self.allow.contains(&rule) {
            self.allow.push(rule.clone());
        }
        self.registries.push(rule);
        Ok(())
    }

    /// Whether no rule lets more than GET and HEAD go there.
    pub(super) fn is_read_only(&self, host: &Host, port: u16) -> bool {
        self.requests(host, port).all(Requests::are_reads)
    }

    /// The user chose a registry's name, so it may lead inside their network, but only for reading.
    fn may_be_inside(&self, host: &Host, port: u16) -> bool {
        self.registries.iter().any(|rule| rule.hosts.contains(host) && rule.port == Some(port))
            && self.is_read_only(host, port)
    }

    /// Whether no host can be reached.
    pub fn is_empty(&self) -> bool {
        self.allow.is_empty()
    }

    pub fn rules(&self) -> impl Iterator<Item = String> {
        self.allow.iter().map(Destination::to_string)
    }

    pub fn private(&self) -> impl Iterator<Item = String> {
        self.private.iter().map(IpNet::to_string)
    }

    /// Each rule that reaches further than a few public hosts, with what it reaches.
    pub fn over_broad(&self) -> Vec<String> {
        let hosts = self.allow.iter().filter_map(|rule| {
            let reach = match &rule.hosts {
                Hosts::Any => "any host",
                Hosts::Below(suffix) if !suffix[1..].contains('.') => "a whole top-level domain",
                Hosts::Localhost => "a service on this machine",
                Hosts::Below(_) | Hosts::One(_) => return None,
            };
            Some(format!("net.allow `{rule}` reaches {reach}"))
        });
        let ranges =
            self.private().map(|range| format!("net.private `{range}` opens non-public addresses"));
        hosts.chain(ranges).collect()
    }

    /// The declared ports of the host's loopback, in order.
    pub fn localhost_ports(&self) -> Vec<u16> {
        let local = self.allow.iter().filter(|rule| rule.hosts == Hosts::Localhost);
        let mut ports: Vec<u16> = local.flat_map(Destination::ports).copied().collect();
        ports.sort_unstable();
        ports.dedup();
        ports
    }

    pub(super) fn connect(&self, host: &Host, port: u16) -> std::result::Result<(), Refusal> {
        let mut named = self.allow.iter().filter(|rule| rule.hosts.contains(host)).peekable();
        if named.peek().is_none() {
            Err(Refusal::Host { host: host.clone(), port })
        } else if named.any(|rule| rule.ports().contains(&port)) {
            Ok(())
        } else {
            Err(Refusal::Port { host: host.clone(), port })
        }
    }

    /// Whether only some requests may go there. Rules add up, so one with no `methods` and no
    /// `paths` lets all through.
    pub fn is_narrowed(&self, host: &Host, port: u16) -> bool {
        let mut rules = self.requests(host, port).peekable();
        rules.peek().is_some() && !rules.any(Requests::are_all)
    }

    /// The hosts of the rules that have `methods` or `paths`.
    pub(super) fn narrowed(&self) -> impl Iterator<Item = &Hosts> {
        self.allow.iter().filter(|rule| !rule.requests.are_all()).map(|rule| &rule.hosts)
    }

    fn requests(&self, host: &Host, port: u16) -> impl Iterator<Item = &Requests> {
        let named = self.allow.iter().filter(move |rule| rule.hosts.contains(host));
        named.filter(move |rule| rule.ports().contains(&port)).map(|rule| &rule.requests)
    }

    pub(super) fn request(
        &self,
        host: &Host,
        port: u16,
        method: &str,
        path: &str,
    ) -> std::result::Result<(), Refusal> {
        self.connect(host, port)?;
        if !self.is_narrowed(host, port) {
            return Ok(());
        }
        let parsed = Path::parse(path);
        if self.requests(host, port).any(|rule| rule.hold(method, parsed.as_ref().ok())) {
            return Ok(());
        }
        parsed.map_err(Refusal::Ambiguous)?;
        Err(Refusal::Request {
            host: host.clone().into(),
            port,
            method: method.into(),
            path: path.into(),
        })
    }

    pub(super) fn dial(
        &self,
        host: &Host,
        port: u16,
        address: IpAddr,
        own: &[IpAddr],
    ) -> std::result::Result<(), Refusal> {
        self.connect(host, port)?;
        if host.is_localhost() && LOOPBACK.contains(&address) {
            return Ok(());
        }
        match address::guarded(address, own, &self.private) {
            Some((_, "private" | "loopback" | address::OWN)) if self.may_be_inside(host, port) => {
                Ok(())
            }
            Some((address, kind)) => Err(Refusal::Address { address, kind }),
            None => Ok(()),
        }
    }
}

/// Parses rules, and keeps one of each.
fn parse_each<R, T: PartialEq>(rules: &[Rule<R>], parse: fn(&R) -> Result<T>) -> Result<Vec<T>> {
    let mut parsed = Vec::new();
    for rule in rules {
        let value = parse(&rule.value).map_err(|error| error.at(&rule.origin))?;
        if !parsed.contains(&value) {
            parsed.push(value);
        }
    }
    Ok(parsed)
}

fn parse_range(text: &str) -> Result<IpNet> {
    let range =
        text.parse().or_else(|_| text.parse::<IpAddr>().map(IpNet::from)).map_err(|_| {
            Error::new(format!("`{text}` is not a range of addresses"))
                .help("write one such as `10.1.0.0/16`, or a single address")
        })?;
    if range != range.trunc() {
        return Err(Error::new(format!("`{text}` has bits set beyond its prefix")).help(format!(
            "write `{}` for the range, or `{}` alone",
            range.trunc(),
            range.addr()
        )));
    }
    Ok(range)
}

impl Destination {
    fn of(rule: &HostRule) -> Result<Self> {
        let host = Self::parse(&rule.host)?;
        Ok(Self { requests: Requests::parse(rule)?, ..host })
    }

    fn parse(text: &str) -> Result<Self> {
        if text.contains('/') {
            return Err(Error::new(format!("`{text}` is not a host: it holds a `/`"))
                .help("write a host and perhaps a port, as in `api.example.com:443`")
                .help("a path belongs in `{ host: api.example.com, paths: [\"/v1/**\"] }`")
                .help("a range of addresses belongs in `net.private`"));
        }
        let (hosts, port) = host::split_port(text)?;
        Ok(Self { hosts: Hosts::parse(hosts)?, port, requests: Requests::default() })
    }

    fn ports(&self) -> &[u16] {
        self.port.as_ref().map_or(&WEB_PORTS, std::slice::from_ref)
    }
}

impl Hosts {
    fn parse(text: &str) -> Result<Self> {
        let misplaced = || {
            Error::new(format!("`{text}` is not a valid wildcard"))
                .help("`*` stands alone, or before a domain as in `*.example.com`")
        };
        match text.strip_prefix("*.") {
            None if text == "*" => Ok(Self::Any),
            rest if rest.unwrap_or(text).contains('*') => Err(misplaced()),
            Some(domain) => {
                Ok(Self::Below(format!(".{}", Host::parse(domain)?.name().ok_or_else(misplaced)?)))
            }
            None => {
                let host = Host::parse(text)?;
                Ok(if host.is_localhost() { Self::Localhost } else { Self::One(host) })
            }
        }
    }

    fn contains(&self, host: &Host) -> bool {
        match self {
            Self::Any => !host.is_localhost(),
            Self::Below(suffix) => host.name().is_some_and(|name| name.ends_with(suffix)),
            Self::Localhost => host.is_localhost(),
            Self::One(one) => one == host,
        }
    }
}

impl Display for Destination {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.hosts {
            Hosts::Any => f.write_str("*")?,
            Hosts::Below(suffix) => write!(f, "*{suffix}")?,
            Hosts::Localhost => Host::localhost().fmt(f)?,
            Hosts::One(host) => host.fmt(f)?,
        }
        self.port.map_or(Ok(()), |port| write!(f, ":{port}"))?;
        self.requests.fmt(f)
    }
}
