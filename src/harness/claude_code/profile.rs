//! `profiles/claude-code*`: the hook events, what each tool does, and the bundled skills.

use miniserde::Deserialize;

use crate::profiles;

profiles::embed!(pub static PROFILE: Profile = "claude-code.yaml");
profiles::embed!(pub static HOOKS: Hooks = "claude-code-hooks.json");
profiles::embed!(pub static BUNDLED: Bundled = "claude-code-bundled.yaml");

#[derive(Deserialize)]
pub struct Profile {
    tools: Vec<Tools>,
    /// The input fields that the hook knows how to judge.
    pub fields: Vec<String>,
    /// The commands of SkillJail that an agent may not run.
    #[serde(rename = "user-only")]
    pub user_only: Vec<String>,
}

#[derive(Deserialize)]
struct Tools {
    kind: Tool,
    names: Vec<String>,
}

#[derive(Deserialize)]
pub struct Hooks {
    /// JSON has no comments, so the file explains itself here and in each `why`.
    #[serde(rename = "about")]
    _about: Vec<String>,
    pub events: Vec<Event>,
}

#[derive(Deserialize)]
pub struct Event {
    pub name: String,
    /// A hook that fails must block the action.
    pub gates: bool,
    /// The entry must match every tool.
    #[serde(rename = "tools")]
    pub matcher: bool,
    #[serde(rename = "why")]
    _why: String,
}

#[derive(Deserialize)]
pub struct Bundled {
    /// The version of Claude Code that has these skills.
    pub version: String,
    pub skills: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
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

impl Tool {
    pub fn named(name: &str) -> Self {
        let found = PROFILE.tools.iter().find(|tools| tools.names.iter().any(|it| it == name));
        found.map_or(Self::Other, |tools| tools.kind)
    }
}
