//! `config.yaml`: what the user has decided for every skill.

mod backend;
mod review;

use std::collections::BTreeMap;
use std::sync::Arc;

use backend::command;
pub use backend::{Key, ModelBackend};
use review::Review;

use crate::error::{Result, Source};
use crate::policy::net::Host;
use crate::yaml::{self, Node};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Config {
    /// What would be asked is denied.
    pub strict: bool,
    pub lifetime: Lifetime,
    /// While a jail is on, commands leave Claude Code's own sandbox, in which no jail can start.
    pub leave_claude_sandbox: bool,
    /// The lost promises and the weaker backends that the user has accepted, by name.
    pub accept: Vec<String>,
    /// For the name of a secret, the host command that prints it.
    pub secrets: BTreeMap<String, Vec<String>>,
    pub llm: Option<ModelBackend>,
    /// The well-known model hosts that `net.allow` may open.
    pub model_hosts: Vec<Host>,
    pub review: Review,
}

/// How long a skill stays active in a harness.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Lifetime {
    #[default]
    Session,
    Turn,
}

impl Lifetime {
    fn read(node: &yaml::Node) -> Result<Self> {
        match node.text() {
            Ok("session") => Ok(Self::Session),
            Ok("turn") => Ok(Self::Turn),
            _ => Err(node.expected("`session` or `turn`")),
        }
    }
}

impl Config {
    pub fn parse(source: &Arc<Source>) -> Result<Self> {
        let root = yaml::parse_source(source)?;
        root.check_version()?;
        root.only_keys(&[
            "version",
            "accept",
            "secrets",
            "llm",
            "model_hosts",
            "strict",
            "lifetime",
            "leave_claude_sandbox",
            "review",
        ])?;
        let items = |key| root.get(key).map_or(Ok(&[][..]), Node::list);
        let host = |item: &Node| Host::parse(item.text()?).map_err(|error| error.at(&item.origin));
        Ok(Self {
            strict: root.get("strict").map_or(Ok(false), yaml::Node::boolean)?,
            leave_claude_sandbox: root
                .get("leave_claude_sandbox")
                .map_or(Ok(false), yaml::Node::boolean)?,
            lifetime: root.get("lifetime").map_or(Ok(Lifetime::Session), Lifetime::read)?,
            review: root.get("review").map_or_else(|| Ok(Review::default()), Review::read)?,
            accept: root.texts("accept")?,
            secrets: items("secrets")?.iter().map(secret).collect::<Result<_>>()?,
            llm: root.get("llm").filter(|it| !it.is_null()).map(ModelBackend::read).transpose()?,
            model_hosts: items("model_hosts")?.iter().map(host).collect::<Result<_>>()?,
        })
    }
}

fn secret(item: &Node) -> Result<(String, Vec<String>)> {
    item.only_keys(&["env", "command"])?;
    Ok((item.require("env")?.text()?.to_owned(), command(item)?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_faulty_config_is_refused_by_its_cause() {
        for (text, cause) in [
            ("later: true\nversion: 2", "format version 2 is newer"),
            ("version: one", "expected the format version"),
            ("version: 1\nacept: []", "unknown key `acept`"),
            ("strict: very", "expected `true` or `false`"),
            ("lifetime: day", "expected `session` or `turn`"),
            ("accept: landlock", "expected a list"),
        ] {
            let source = Arc::new(Source { name: "config.yaml".into(), text: text.into() });
            assert!(Config::parse(&source).unwrap_err().message.contains(cause), "{text}");
        }
    }
}
