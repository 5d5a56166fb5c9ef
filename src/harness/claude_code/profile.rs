//! `profiles/claude-code-hooks.json` and `claude-code.yaml`: the hook events, and what each tool does.

use std::sync::LazyLock;

use crate::error::{Error, Result};
use crate::profiles::load;
use crate::yaml::Node;

pub struct Profile {
    pub events: Vec<Event>,
    tools: Vec<(String, Tool)>,
    /// The input fields that the hook knows how to judge.
    pub fields: Vec<String>,
    /// The commands of SkillJail that an agent may not run.
    pub user_only: Vec<String>,
}

pub struct Event {
    pub name: String,
    /// A hook that fails must block the action.
    pub gates: bool,
    /// The entry must match every tool.
    pub matcher: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tool {
    Command,
    Read,
    Write,
    Search,
    List,
    Fetch,
    Skill,
    Agent,
    Workflow,
    Harmless,
    OtherShell,
    Schedule,
    /// Any tool that the profile does not name.
    Other,
}

const KINDS: [(&str, Tool); 12] = [
    ("command", Tool::Command),
    ("read", Tool::Read),
    ("write", Tool::Write),
    ("search", Tool::Search),
    ("list", Tool::List),
    ("fetch", Tool::Fetch),
    ("skill", Tool::Skill),
    ("agent", Tool::Agent),
    ("workflow", Tool::Workflow),
    ("harmless", Tool::Harmless),
    ("other-shell", Tool::OtherShell),
    ("schedule", Tool::Schedule),
];

pub fn profile() -> &'static Profile {
    static PROFILE: LazyLock<Profile> = LazyLock::new(|| load!("claude-code.yaml", read));
    &PROFILE
}

fn events(root: &Node) -> Result<Vec<Event>> {
    let event = |node: &Node| {
        node.only_keys(&["name", "gates", "tools", "why"])?;
        let flag = |key| node.get(key).map_or(Ok(false), Node::boolean);
        let name = node.require("name")?.text()?.to_owned();
        Ok::<_, Error>(Event { name, gates: flag("gates")?, matcher: flag("tools")? })
    };
    root.require("events")?.list()?.iter().map(event).collect()
}

fn read(root: &Node) -> Result<Profile> {
    let listed = root.require("tools")?;
    listed.only_keys(&KINDS.map(|(key, _)| key))?;
    let mut tools = Vec::new();
    for (key, kind) in KINDS {
        tools.extend(listed.texts(key)?.into_iter().map(|name| (name, kind)));
    }
    Ok(Profile {
        events: load!("claude-code-hooks.json", events),
        tools,
        fields: root.texts("fields")?,
        user_only: root.texts("user-only")?,
    })
}

impl Tool {
    pub fn named(name: &str) -> Self {
        let found = profile().tools.iter().find(|(listed, _)| listed == name);
        found.map_or(Self::Other, |(_, kind)| *kind)
    }
}
