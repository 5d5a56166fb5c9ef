//! The `review` section of the config.

use crate::error::{Error, Result};
use crate::yaml::Node;

const KINDS: [&str; 5] = ["read", "write", "delete", "command", "network"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Review {
    /// The kinds of action that can be allowed at all.
    pub kinds: Vec<String>,
    /// Those that need approval.
    pub approve: Vec<String>,
    /// If set, a command must start with one of these.
    pub commands: Option<Vec<Vec<String>>>,
    pub secrets_after_approval: bool,
}

impl Default for Review {
    fn default() -> Self {
        let kinds = KINDS.map(String::from).into();
        let approve = ["write", "delete", "network"].map(String::from).into();
        Self { kinds, approve, commands: None, secrets_after_approval: false }
    }
}

impl Review {
    pub(super) fn read(node: &Node) -> Result<Self> {
        node.only_keys(&["kinds", "approve", "commands", "secrets_after_approval"])?;
        Ok(Self {
            kinds: node.get("kinds").map_or(Ok(Self::default().kinds), kinds)?,
            approve: node.get("approve").map_or(Ok(Self::default().approve), kinds)?,
            commands: node.get("commands").map(|_| node.each("commands", prefix)).transpose()?,
            secrets_after_approval: node.flag("secrets_after_approval")?,
        })
    }
}

fn kinds(list: &Node) -> Result<Vec<String>> {
    let kind = |item: &Node| match item.text()? {
        name if KINDS.contains(&name) => Ok(name.to_owned()),
        name => Err(Error::unknown("kind", name, KINDS).at(&item.origin)),
    };
    list.list()?.iter().map(kind).collect()
}

fn prefix(item: &Node) -> Result<Vec<String>> {
    match item.list() {
        Ok(words @ [_, ..]) => words.iter().map(|word| word.text().map(str::to_owned)).collect(),
        _ => Err(item.expected("a list of words, such as `[git, status]`")),
    }
}
