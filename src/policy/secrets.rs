//! Secrets: which stand-in the jail holds, where the real value is, and which hosts get it.
//! The proxy fetches each when it is first needed. Only a registry's login is read before that.

use std::fmt::{self, Display};

use super::environment::{self, Environment};
use super::net::{Host, Hosts, Net};
use super::programs::HostCommand;
use super::{Context, Denial};
use crate::error::{Error, OrCannot, Result};
use crate::manifest::{Manifest, SecretSpec};
use crate::policy::config::Config;

/// A shorter value could not be told from the ordinary text of a reply.
pub const MIN_LENGTH: usize = 8;
/// The least number of random hex digits in a stand-in.
const RANDOM_DIGITS: usize = 32;

#[derive(Clone, Debug)]
pub struct Secret {
    pub name: String,
    pub places: Vec<Place>,
    /// None if the user has no such secret. The jail then lacks the variable.
    pub source: Option<Source>,
    pub stand_in: String,
}

/// A host that gets a secret. With no port, it is 80 and 443.
#[derive(Clone, Debug)]
pub struct Place {
    host: Host,
    port: Option<u16>,
    /// The host, as a rule has it.
    hosts: Hosts,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Source {
    Variable(String),
    Command(HostCommand),
    /// A login among the settings of a package tool.
    Setting {
        from: String,
        value: Held,
    },
}

/// A real value, which is never printed.
#[derive(Clone, PartialEq, Eq)]
pub struct Held(pub String);

impl fmt::Debug for Held {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("..")
    }
}

impl Secret {
    pub(super) fn hosts(&self) -> impl Iterator<Item = &Hosts> {
        self.places.iter().filter(|_| self.source.is_some()).map(|place| &place.hosts)
    }

    pub fn is_for(&self, host: &Host, port: u16) -> bool {
        self.source.is_some() && self.places.iter().any(|place| place.covers(host, port))
    }
}

/// Resolves the manifest's secrets, and puts their stand-ins into `env`.
pub fn resolve(
    manifest: &Manifest,
    net: &Net,
    config: &Config,
    context: &Context,
    env: &mut Environment,
) -> Result<Vec<Secret>> {
    let mut secrets: Vec<Secret> = Vec::new();
    for rule in &manifest.secrets {
        let (spec, at) = (&rule.value, |error: Error| error.at(&rule.origin));
        if environment::is_reserved(&spec.env) {
            let name = &spec.env;
            return Err(at(Error::new(format!("`{name}` cannot be a secret: the jail sets it"))));
        }
        let places = spec.hosts.iter().map(|host| Place::parse(host, net).map_err(at));
        let places = places.collect::<Result<_>>()?;
        let source = source(spec, config, context)?;
        // A variable holds one stand-in. Each entry keeps its own source, so that a manifest's
        // hosts never get what a preset's command prints.
        let stand_in = match secrets.iter().find(|secret| secret.name == spec.env) {
            Some(earlier) => earlier.stand_in.clone(),
            None => stand_in(source.as_ref(), context)?,
        };
        for variable in variables(spec) {
            env.conceal(variable, &stand_in, context);
        }
        if source.is_some() {
            env.vars.insert((&spec.env).into(), (&stand_in).into());
        }
        secrets.push(Secret { name: spec.env.clone(), places, source, stand_in });
    }
    Ok(secrets)
}

fn variables(spec: &SecretSpec) -> impl Iterator<Item = &String> {
    [&spec.env].into_iter().chain(&spec.also)
}

/// A variable that is set comes first, then the user's command, then a preset's.
fn source(spec: &SecretSpec, config: &Config, context: &Context) -> Result<Option<Source>> {
    if let Some(name) = variables(spec).find(|name| context.var(name).is_some()) {
        return Ok(Some(Source::Variable(name.clone())));
    }
    match variables(spec).find_map(|name| config.secrets.get(name)) {
        Some(words) => Source::of_users_command(words, context).map(Some),
        None if spec.command.is_empty() => Ok(None),
        None => Ok(HostCommand::find(&spec.command, context).map(Source::Command)),
    }
}

/// Random, and with the start and the length of the real value where that is at hand.
pub fn stand_in(source: Option<&Source>, context: &Context) -> Result<String> {
    let real = match source {
        Some(Source::Variable(name)) => context.var(name).and_then(|value| value.to_str()),
        _ => None,
    };
    let real = real.unwrap_or_default();
    let start = environment::token_start(real);
    let mut random = vec![0; (real.len() - start.len()).max(RANDOM_DIGITS)];
    crate::sys::random::fill(&mut random).or_cannot("get random bytes")?;
    let digits = random.iter().filter_map(|byte| char::from_digit(u32::from(byte % 16), 16));
    Ok(start.chars().chain(digits).collect())
}

/// Whether a secret may be sent over this connection.
pub(super) fn may_send(name: &str, host: &Host, tls: bool) -> std::result::Result<(), Denial> {
    if tls || host.is_localhost() { Ok(()) } else { Err(Denial::SecretInClear(name.to_owned())) }
}

impl Source {
    pub(super) fn of_users_command(words: &[String], context: &Context) -> Result<Self> {
        HostCommand::find(words, context).map(Self::Command).ok_or_else(|| {
            Error::new(format!("cannot find the program of `{}`, in config.yaml", words.join(" ")))
                .help("it runs unjailed, so it must lie outside the workspace, the skill and all that the skill may write")
        })
    }
}

impl Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Variable(name) => write!(f, "${name}"),
            Self::Setting { from, .. } => f.write_str(from),
            Self::Command(command) => write!(f, "`{}`", command.words.join(" ")),
        }
    }
}

impl Place {
    pub(super) fn parse(text: &str, net: &Net) -> Result<Self> {
        if text.contains('*') {
            return Err(Error::new(format!("a secret cannot go to the wildcard `{text}`"))
                .help("name each host: a stranger may own a name below a domain"));
        }
        let (host, port) = Host::parse_with_port(text)?;
        if net.connect(&host, port.unwrap_or(443)).is_err() {
            return Err(Error::new(format!("a secret goes to `{text}`, which net.allow lacks"))
                .help(format!("a secret opens no host: add `net: {{ allow: [\"{text}\"] }}`")));
        }
        let hosts = if host.is_localhost() { Hosts::Localhost } else { Hosts::One(host.clone()) };
        Ok(Self { host, port, hosts })
    }

    fn covers(&self, host: &Host, port: u16) -> bool {
        self.host.is_same(host) && self.port.map_or(matches!(port, 80 | 443), |own| own == port)
    }
}

impl Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.host.fmt(f)?;
        self.port.map_or(Ok(()), |port| write!(f, ":{port}"))
    }
}
