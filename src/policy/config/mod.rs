//! `config.yaml`: what the user has decided for every skill.

mod backend;
mod journal;
mod review;

use std::collections::BTreeMap;
use std::sync::Arc;

use backend::command;
pub use backend::{Key, ModelBackend};
pub use journal::JournalLimits;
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
    pub journal: JournalLimits,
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
            "journal",
        ])?;
        Ok(Self {
            strict: root.flag("strict")?,
            leave_claude_sandbox: root.flag("leave_claude_sandbox")?,
            lifetime: root.get("lifetime").map_or(Ok(Lifetime::Session), Lifetime::read)?,
            review: root.get("review").map_or_else(|| Ok(Review::default()), Review::read)?,
            journal: root
                .get("journal")
                .map_or(Ok(JournalLimits::default()), JournalLimits::read)?,
            accept: root.texts("accept")?,
            secrets: root.each("secrets", secret)?.into_iter().collect(),
            llm: root.get("llm").filter(|it| !it.is_null()).map(ModelBackend::read).transpose()?,
            model_hosts: root.each("model_hosts", |item| item.parse(Host::parse))?,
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
            ("journal: { size: big }", "`journal.size: big` is not a size"),
            ("journal: { days: 3 }", "unknown key `days`"),
            ("accept: landlock", "expected a list"),
        ] {
            let source = Arc::new(Source { name: "config.yaml".into(), text: text.into() });
            assert!(Config::parse(&source).unwrap_err().message.contains(cause), "{text}");
        }
    }
}
