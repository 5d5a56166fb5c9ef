//! The config's `llm`: the backend that gets every skill's model calls.

use std::fmt::{self, Display};

use crate::error::{Error, Result};
use crate::policy::llm::Api;
use crate::policy::net::Host;
use crate::policy::url::Url;
use crate::yaml::Node;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ModelBackend {
    pub api: &'static Api,
    pub tls: bool,
    pub host: Host,
    pub port: u16,
    /// What stands before each endpoint. It does not end in `/`.
    pub path: String,
    pub key: Option<Key>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Key {
    Variable(String),
    Command(Vec<String>),
}

impl ModelBackend {
    pub(super) fn read(node: &Node) -> Result<Self> {
        node.only_keys(&["api", "url", "key"])?;
        let api = node.require("api")?.parse(Api::named)?;
        let key = node.get("key").map(Key::read).transpose()?;
        let url = node.get("url");
        Self::at(url.map_or(Ok(&*api.url), Node::text)?, api, key)
            .map_err(|error| error.at(&url.unwrap_or(node).origin))
    }

    fn at(url: &str, api: &'static Api, key: Option<Key>) -> Result<Self> {
        let invalid = || {
            Error::new("`llm.url` is not an http:// or https:// URL of a host and a path")
                .help(format!("write what an SDK takes as its base URL, such as {}", api.url))
        };
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-._~%/:[]".contains(&byte);
        if !url.bytes().all(is_plain) {
            return Err(invalid());
        }
        let url = Url::parse(url).map_err(|cause| invalid().help(cause.message))?;
        let (tls, port) = (url.is_https(), url.http_port().ok_or_else(invalid)?);
        let Url { host, path, .. } = url;
        if key.is_some() && !tls && !host.is_localhost() {
            return Err(Error::new(format!("the key would travel to {host} in clear text"))
                .help("use https://, or remove `key`"));
        }
        Ok(Self { api, tls, host, port, path: path.trim_end_matches('/').to_owned(), key })
    }

    /// The host, and its port unless that is the scheme's own.
    pub fn authority(&self) -> String {
        match (self.tls, self.port) {
            (true, 443) | (false, 80) => self.host.to_string(),
            _ => format!("{}:{}", self.host, self.port),
        }
    }
}

impl Display for ModelBackend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let scheme = if self.tls { "https" } else { "http" };
        write!(f, "{scheme}://{}{}", self.authority(), self.path)
    }
}

impl Key {
    fn read(node: &Node) -> Result<Self> {
        // The error points at no line, as that would show a key that was written out.
        if !node.entries().is_ok_and(|entries| entries.len() == 1) {
            return Err(Error::new("`llm.key` in config.yaml says where the key is, not the key")
                .help("write `{ env: NAME }` or `{ command: [PROGRAM, ARGUMENT] }`"));
        }
        node.only_keys(&["env", "command"])?;
        match node.get("env") {
            Some(name) => Ok(Self::Variable(name.text()?.to_owned())),
            None => command(node).map(Self::Command),
        }
    }
}

/// The words under a map's `command`.
pub(super) fn command(map: &Node) -> Result<Vec<String>> {
    let (node, words) = (map.require("command")?, map.texts("command")?);
    if words.is_empty() { Err(node.expected("a program and its arguments")) } else { Ok(words) }
}
