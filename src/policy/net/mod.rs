//! Which hosts a skill may reach, and at which addresses.

mod address;
mod host;
mod path;
mod refusal;
#[cfg(test)]
pub mod request_tests;
mod rule;
#[cfg(test)]
pub mod tests;

use std::net::IpAddr;

use ipnet::IpNet;

pub use host::{Host, LOOPBACK};
use path::Path;
pub use refusal::Refusal;
use rule::Destination;
pub use rule::{Hosts, includes};

use crate::error::{Error, Result};
use crate::manifest::{Manifest, Rule};

/// The ports of a rule that names none.
const WEB_PORTS: [u16; 2] = [80, 443];
/// No process of a jail has the capability to bind a lower port.
const LOWEST_PORT: u16 = 1024;

/// What a rule for one port of `localhost` reaches.
pub const LOCAL_SERVICE: &str = "a service on this machine";

/// The default allows nothing.
#[derive(Clone, Debug, Default)]
pub struct Net {
    allow: Vec<Destination>,
    private: Vec<IpNet>,
    listen: Vec<u16>,
    /// The entries of `allow` that the user's own tools name.
    registries: Vec<Destination>,
}

impl Net {
    pub fn resolve(manifest: &Manifest) -> Result<Self> {
        Ok(Self {
            allow: parse_each(&manifest.hosts, Destination::of)?,
            private: parse_each(&manifest.private, |text| parse_range(text))?,
            listen: parse_each(&manifest.listen, |text| parse_listen_port(text))?,
            registries: Vec::new(),
        })
    }

    /// Allows reading from a package registry at `host:port`.
    pub(super) fn add_registry(&mut self, place: &str) -> Result<()> {
        let rule = Destination::for_reading(place)?;
        if !self.allow.contains(&rule) {
            self.allow.push(rule.clone());
        }
        self.registries.push(rule);
        Ok(())
    }

    /// Whether no rule lets more than GET and HEAD go there.
    pub(super) fn is_read_only(&self, host: &Host, port: u16) -> bool {
        self.rules_for(host, port).all(Destination::only_reads)
    }

    /// The user chose a registry's name, so it may lead inside their network, but only for reading.
    fn may_be_private(&self, host: &Host, port: u16) -> bool {
        self.registries.iter().any(|rule| rule.covers(host, port)) && self.is_read_only(host, port)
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
                Hosts::Localhost => LOCAL_SERVICE,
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

    /// The ports of `net.listen`.
    pub fn listen(&self) -> &[u16] {
        &self.listen
    }

    /// The names that rules spell out. One may come more than once.
    pub fn exact_names(&self) -> impl Iterator<Item = &Host> {
        self.allow.iter().filter_map(|rule| match &rule.hosts {
            Hosts::One(host) if host.name().is_some() => Some(host),
            _ => None,
        })
    }

    /// Each declared address with a port of its rule. `None` is every address.
    pub fn addresses(&self) -> Vec<(Option<IpAddr>, u16)> {
        let mut declared = Vec::new();
        for rule in &self.allow {
            let address = match &rule.hosts {
                Hosts::Any => None,
                Hosts::One(host) if host.address().is_some() => host.address(),
                _ => continue,
            };
            declared.extend(rule.ports().iter().map(|port| (address, *port)));
        }
        declared
    }

    pub(super) fn look_up(&self, host: &Host) -> Result<(), Refusal> {
        match self.allow.iter().any(|rule| rule.hosts.contains(host)) {
            true => Ok(()),
            // A lookup has no port. With this one, the suggested rule is the bare name.
            false => Err(Refusal::Host { host: host.clone(), port: 443 }),
        }
    }

    pub(super) fn connect(&self, host: &Host, port: u16) -> Result<(), Refusal> {
        self.look_up(host).map_err(|_| Refusal::Host { host: host.clone(), port })?;
        match self.rules_for(host, port).next() {
            Some(_) => Ok(()),
            None => Err(Refusal::Port { host: host.clone(), port }),
        }
    }

    /// Whether only some requests may go there. Rules add up, so one with no `methods` and no
    /// `paths` lets all through.
    pub fn is_narrowed(&self, host: &Host, port: u16) -> bool {
        let mut rules = self.rules_for(host, port).peekable();
        rules.peek().is_some() && rules.all(Destination::is_narrowed)
    }

    /// The hosts of the rules that have `methods` or `paths`.
    pub(super) fn narrowed(&self) -> impl Iterator<Item = &Hosts> {
        self.allow.iter().filter(|rule| rule.is_narrowed()).map(|rule| &rule.hosts)
    }

    fn rules_for(&self, host: &Host, port: u16) -> impl Iterator<Item = &Destination> {
        self.allow.iter().filter(move |rule| rule.covers(host, port))
    }

    pub(super) fn request(
        &self,
        host: &Host,
        port: u16,
        method: &str,
        path: &str,
    ) -> Result<(), Refusal> {
        self.connect(host, port)?;
        let parsed = Path::parse(path);
        if self.rules_for(host, port).any(|rule| rule.allows(method, parsed.as_ref().ok())) {
            return Ok(());
        }
        parsed.map_err(Refusal::Ambiguous)?;
        let (host, method, path) = (host.clone().into(), method.into(), path.into());
        Err(Refusal::Request { host, port, method, path })
    }

    pub(super) fn dial(
        &self,
        host: &Host,
        port: u16,
        address: IpAddr,
        own: &[IpAddr],
    ) -> Result<(), Refusal> {
        self.connect(host, port)?;
        if host.is_localhost() && LOOPBACK.contains(&address) {
            return Ok(());
        }
        match address::guarded(address, own, &self.private) {
            Some((_, "private" | "loopback" | address::OWN)) if self.may_be_private(host, port) => {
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

fn parse_listen_port(text: &str) -> Result<u16> {
    match text.parse() {
        Ok(port @ LOWEST_PORT..) if !text.starts_with('+') => Ok(port),
        _ => Err(Error::new(format!("`{text}` is not a port that a jail can listen on"))
            .help(format!("write one number from {LOWEST_PORT} to 65535"))),
    }
}
