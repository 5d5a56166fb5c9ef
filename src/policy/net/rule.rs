//! One entry of `net.allow`: its hosts, port, methods and paths.

use std::fmt::{self, Display};

use super::path::{Path, Pattern};
use super::{Host, WEB_PORTS, host, parse_each};
use crate::error::{Error, Result};
use crate::manifest::HostRule;

const MAX_METHOD: usize = 32;
const READS: [&str; 2] = ["GET", "HEAD"];

/// An empty list of methods or paths is one that the rule does not have, and allows all.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Destination {
    pub hosts: Hosts,
    port: Option<u16>,
    methods: Vec<String>,
    paths: Vec<Pattern>,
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

impl Destination {
    pub fn of(rule: &HostRule) -> Result<Self> {
        let mut parsed = Self::parse(&rule.host)?;
        parsed.methods = parse_each(&rule.methods, |text| method(text))?;
        parsed.paths = parse_each(&rule.paths, |text| Pattern::parse(text))?;
        Ok(parsed)
    }

    pub fn for_reading(text: &str) -> Result<Self> {
        Ok(Self { methods: READS.map(String::from).into(), ..Self::parse(text)? })
    }

    fn parse(text: &str) -> Result<Self> {
        if text.contains('/') {
            return Err(Error::new(format!("`{text}` is not a host: it holds a `/`"))
                .help("write a host and perhaps a port, as in `api.example.com:443`")
                .help("a path belongs in `{ host: api.example.com, paths: [\"/v1/**\"] }`")
                .help("a range of addresses belongs in `net.private`"));
        }
        let (hosts, port) = host::split_port(text)?;
        Ok(Self { hosts: Hosts::parse(hosts)?, port, methods: Vec::new(), paths: Vec::new() })
    }

    pub fn covers(&self, host: &Host, port: u16) -> bool {
        self.hosts.contains(host) && self.ports().contains(&port)
    }

    pub fn only_reads(&self) -> bool {
        !self.methods.is_empty() && self.methods.iter().all(|it| READS.contains(&it.as_str()))
    }

    pub fn is_narrowed(&self) -> bool {
        !self.methods.is_empty() || !self.paths.is_empty()
    }

    /// `path` is None if it is ambiguous.
    pub fn allows(&self, method: &str, path: Option<&Path>) -> bool {
        let matches = |path| self.paths.iter().any(|pattern| pattern.matches(path));
        (self.methods.is_empty() || self.methods.iter().any(|listed| listed == method))
            && (self.paths.is_empty() || path.is_some_and(matches))
    }

    pub fn ports(&self) -> &[u16] {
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

    pub(super) fn contains(&self, host: &Host) -> bool {
        match self {
            Self::Any => !host.is_localhost(),
            Self::Below(suffix) => host.name().is_some_and(|name| name.ends_with(suffix)),
            Self::Localhost => host.is_localhost(),
            Self::One(one) => one == host,
        }
    }
}

/// Whether one rule allows all that another does. Both are given as they are displayed.
pub fn includes(own: &str, other: &str) -> bool {
    fn parts(text: &str) -> Option<(Destination, [Vec<&str>; 2])> {
        let (place, only) = text.split_once(" (only ").unwrap_or((text, ")"));
        let words = only.strip_suffix(')')?.split(" on ").flat_map(|it| it.split(", "));
        let (paths, methods) =
            words.filter(|it| !it.is_empty()).partition(|it| it.starts_with('/'));
        Some((Destination::parse(place).ok()?, [methods, paths]))
    }
    let Some(((own, limits), (other, theirs))) = parts(own).zip(parts(other)) else { return false };
    let has_hosts = match (&own.hosts, &other.hosts) {
        (own, Hosts::One(host)) => own.contains(host),
        (Hosts::Any, Hosts::Below(_)) => true,
        (Hosts::Below(own), Hosts::Below(other)) => other.ends_with(own),
        (own, other) => own == other,
    };
    let is_wider = |(own, other): (&Vec<&str>, &Vec<&str>)| {
        own.is_empty() || !other.is_empty() && other.iter().all(|it| own.contains(it))
    };
    has_hosts
        && other.ports().iter().all(|port| own.ports().contains(port))
        && limits.iter().zip(&theirs).all(is_wider)
}

pub fn method(text: &str) -> Result<String> {
    let name = text.to_ascii_uppercase();
    let is_word = name.starts_with(|c: char| c.is_ascii_uppercase())
        && name.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'-');
    if !is_word || name.len() > MAX_METHOD || name == "CONNECT" {
        return Err(Error::new(format!("`{text}` is not a method that a rule can name"))
            .help("list each one, as in `[GET, HEAD]`, or leave `methods` out to allow all"));
    }
    Ok(name)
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
        let paths: Vec<&str> = self.paths.iter().map(|pattern| pattern.text.as_str()).collect();
        let (methods, paths) = (self.methods.join(", "), paths.join(", "));
        match (methods.is_empty(), paths.is_empty()) {
            (true, true) => Ok(()),
            (false, true) => write!(f, " (only {methods})"),
            (true, false) => write!(f, " (only {paths})"),
            (false, false) => write!(f, " (only {methods} on {paths})"),
        }
    }
}
