//! Model calls: the route of `llm: true`, and the model hosts that are reached in no other way.

use miniserde::Deserialize;

use super::environment::{Environment, PROXY_URL};
use super::net::Host;
use super::secrets::{self, Source};
use super::{Context, Denial};
use crate::error::{Error, Result};
use crate::manifest::Manifest;
use crate::policy::config::{Config, Key, ModelBackend};
use crate::profiles;
use crate::text::wildcard_matches;

/// The shape of a backend's requests. `profiles/models.yaml` explains the fields.
#[derive(Debug, PartialEq, Eq, Deserialize)]
pub struct Api {
    pub name: String,
    pub url: String,
    address: Vec<String>,
    key: Vec<String>,
    pub header: String,
    pub scheme: Option<String>,
    endpoints: Vec<String>,
}

#[derive(Deserialize)]
struct Table {
    apis: Vec<Api>,
    headers: Vec<String>,
    query: Vec<String>,
    hosts: Vec<String>,
}

profiles::embed!(static TABLE: Table = "models.yaml");

impl Api {
    pub fn named(name: &str) -> Result<&'static Self> {
        let found = TABLE.apis.iter().find(|api| api.name == name);
        found.ok_or_else(|| Error::unknown("api", name, TABLE.apis.iter().map(|api| &*api.name)))
    }
}

/// The default has no route, and keeps every model host closed.
#[derive(Clone, Debug, Default)]
pub struct Models {
    pub route: Option<Route>,
    /// The model hosts that the user's config leaves to `net.allow`.
    open: Vec<Host>,
}

#[derive(Clone, Debug)]
pub struct Route {
    pub backend: ModelBackend,
    pub key: Option<Source>,
    pub stand_in: String,
    /// The path at which the proxy serves the route. It is random, as the proxy's port is open to
    /// the whole host where a jail has no loopback of its own.
    pub prefix: String,
}

impl Models {
    /// Points the SDKs' variables in `env` at the route, if the manifest asks for one.
    pub fn resolve(
        manifest: &Manifest,
        config: &Config,
        context: &Context,
        env: &mut Environment,
    ) -> Result<Self> {
        let mut models = Self { route: None, open: config.model_hosts.clone() };
        for rule in &manifest.hosts {
            let Ok((host, _)) = Host::parse_with_port(&rule.value.host) else { continue };
            if models.connect(&host).is_err() {
                return Err(Error::new(format!(
                    "`{host}` is a model host, which net.allow cannot open"
                ))
                .at(&rule.origin)
                .help("write `llm: true`, which leads to the user's own backend")
                .help(format!("or the user adds `model_hosts: [{host}]` to config.yaml")));
            }
        }
        if let Some(origin) = &manifest.llm {
            let backend = config.llm.as_ref().ok_or_else(|| no_backend(context).at(origin))?;
            models.route = Some(Route::resolve(backend, context, env)?);
        }
        Ok(models)
    }

    pub(super) fn connect(&self, host: &Host) -> std::result::Result<(), Denial> {
        let Some(name) = host.name() else { return Ok(()) };
        let closed = is_model_host(name) && !self.open.contains(host);
        if closed { Err(Denial::ModelHost) } else { Ok(()) }
    }

    pub(super) fn infer(&self, method: &str, path: &str) -> std::result::Result<(), Denial> {
        let mut endpoints = self.route.iter().flat_map(|route| &route.backend.api.endpoints);
        let listed = endpoints.any(|endpoint| endpoint.split_once(' ') == Some((method, path)));
        if listed { Ok(()) } else { Err(Denial::NotInference) }
    }
}

pub fn is_model_host(name: &str) -> bool {
    TABLE.hosts.iter().any(|pattern| wildcard_matches(pattern, name))
}

/// Whether a request header of this name reaches the backend.
pub fn passes(header: &str) -> bool {
    TABLE.headers.iter().any(|name| name == header)
}

/// Whether this `key=value` of a query does.
pub fn passes_in_query(pair: &str) -> bool {
    pair.split_once('=').is_some_and(|(key, _)| TABLE.query.iter().any(|name| name == key))
}

impl Route {
    fn resolve(backend: &ModelBackend, context: &Context, env: &mut Environment) -> Result<Self> {
        let key = match &backend.key {
            None => None,
            Some(Key::Command(words)) => Some(Source::of_users_command(words, context)?),
            Some(Key::Variable(name)) if context.var(name).is_none() => {
                return Err(Error::new(format!(
                    "the model backend's key is missing: `{name}` is not set"
                ))
                .help("set it, or change `llm.key` in config.yaml"));
            }
            Some(Key::Variable(name)) => Some(Source::Variable(name.clone())),
        };
        let stand_in = secrets::stand_in(key.as_ref(), context)?;
        let prefix = format!("/{}", secrets::stand_in(None, context)?);
        if let Some(Source::Variable(name)) = &key {
            env.conceal(name, &stand_in, context);
        }
        let Api { address, key: keys, .. } = backend.api;
        env.vars.extend(keys.iter().map(|name| (name.into(), (&stand_in).into())));
        let url = format!("{PROXY_URL}{prefix}");
        env.vars.extend(address.iter().map(|name| (name.into(), (&url).into())));
        Ok(Self { backend: backend.clone(), key, stand_in, prefix })
    }
}

fn no_backend(context: &Context) -> Error {
    let file = context.abbreviate(&context.state.join("config.yaml"));
    Error::new("the skill makes model calls, and you have not chosen a backend")
        .help(format!("add one of these lines to {file}:"))
        .help("llm: { api: anthropic, key: { env: ANTHROPIC_API_KEY } }")
        .help("llm: { api: openai, key: { env: OPENAI_API_KEY } }")
        .help("llm: { api: openai, url: \"http://localhost:11434/v1\" }")
}
