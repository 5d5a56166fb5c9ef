//! Decodes a tool call into an action, asks the policy, and puts a denial into words.

use std::path::PathBuf;

use miniserde::json::Value;

use super::answer::Answer;
use super::call::Call;
use super::{fetch, files, search};
use crate::audit::Record;
use crate::error::{Error, Result};
use crate::harness::claude_code::install::{PREFIX, is_this_binary};
use crate::harness::claude_code::profile::{PROFILE, Tool};
use crate::harness::claude_code::settings::JsonExt;
use crate::harness::claude_code::{find_skill, prefix};
use crate::policy::tool_calls::ToolCall;
use crate::policy::{Action, Denial};
use crate::state::ResolvedSkill;
use crate::trust::ledger::{Activation, Session};

const TEAMS: &str = "CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS";

/// A tool call under a jail.
pub struct Jailed<'a> {
    pub call: &'a Call,
    pub session: &'a Session,
    pub jail: &'a Activation,
    /// The tool's name.
    pub name: &'a str,
}

impl Jailed<'_> {
    pub fn judge(&self, tool: Tool, answer: &mut Answer) -> Result<()> {
        let input = self.call.input();
        let has = |key| !matches!(input.at(key), Value::Null);
        let is_elsewhere = has("isolation") && input.at("isolation").text() != Some("worktree");
        // A teammate may be a process with a session of its own.
        let is_teammate = has("name") && std::env::var_os(TEAMS).is_some_and(|it| it != "0");
        match tool {
            // Monitor can listen to a WebSocket in place of running a command.
            Tool::Command if has("ws") => {
                self.decide(Action::Tool(self.name)).and_then(|()| self.command(answer))
            }
            Tool::Command => self.known_fields().and_then(|()| self.command(answer)),
            Tool::Read | Tool::Write => self.known_fields().and_then(|()| files::judge(self, tool)),
            Tool::Search | Tool::List => {
                self.known_fields().and_then(|()| search::judge(self, tool, answer))
            }
            Tool::Fetch => self.known_fields().and_then(|()| fetch::judge(self)),
            Tool::Agent => {
                let has_own_session = is_elsewhere || is_teammate;
                self.decide(Action::ToolCall(ToolCall::Agent { has_own_session }))?;
                self.known_fields()
            }
            Tool::Workflow if has("scriptPath") => files::judge(self, Tool::Read),
            Tool::Skill | Tool::Workflow | Tool::Harmless => Ok(()),
            Tool::OtherShell => self.decide(Action::ToolCall(ToolCall::OtherShell)),
            Tool::Schedule | Tool::Other => self.decide(Action::Tool(self.name)),
        }
    }

    /// A field that a later Claude Code adds may name a second file or host. A number cannot.
    fn known_fields(&self) -> Result<()> {
        let mut fields = self.call.input().entries();
        let is_new = |(key, value): &(&String, &Value)| {
            !matches!(value, Value::Number(_) | Value::Null) && !PROFILE.fields.contains(key)
        };
        fields.find(is_new).map_or(Ok(()), |(key, _)| {
            let why = format!("its field `{key}` is unknown, so it cannot be judged");
            Err(self.refuse("unknown-field", &why).help("try again without that field"))
        })
    }

    /// The prefix jails a command whatever its input says, `dangerouslyDisableSandbox` too.
    fn command(&self, answer: &mut Answer) -> Result<()> {
        prefix_in_force().map_err(|error| self.deny("no-prefix", Record::default(), error))?;
        if self.name == "Bash" && self.call.state.config()?.leave_claude_sandbox {
            answer.input =
                Some(self.call.input_with("dangerouslyDisableSandbox", Value::Bool(true)));
        }
        Ok(())
    }

    pub fn resolve(&self) -> Result<ResolvedSkill> {
        self.jail.resolve(None, find_skill)
    }

    fn decide(&self, action: Action) -> Result<()> {
        let decided = self.resolve()?.policy.decide(action);
        decided.map_err(|denial| self.explain(self.name, &denial, Record::default()))
    }

    pub fn explain(&self, what: &str, denial: &Denial, record: Record) -> Error {
        let error = self.error(what, &denial.to_string(), denial.remedy());
        self.deny(denial.reason(), record, error)
    }

    /// For input that cannot be decoded, which the policy never sees.
    pub fn refuse(&self, reason: &str, why: &str) -> Error {
        self.deny(reason, Record::default(), self.error(self.name, why, None))
    }

    /// `allow` holds the lines of a manifest that would allow it.
    pub fn error(&self, what: &str, why: &str, allow: impl IntoIterator<Item = String>) -> Error {
        let skill = &self.jail.skill.name;
        let error = Error::new(format!("the policy of `{skill}` denies {what}: {why}"));
        error.helps(allow.into_iter().map(|line| format!("allow with {line}")))
    }

    pub fn deny(&self, reason: &str, record: Record, error: Error) -> Error {
        self.call.denied(&self.jail.skill.name, reason, record, error)
    }
}

/// Hooks get the environment that commands are started from. Without our prefix in it, a command
/// would run unjailed.
pub fn prefix_in_force() -> Result<()> {
    let prefix = PathBuf::from(std::env::var_os(PREFIX).unwrap_or_default());
    if prefix.is_absolute() && prefix.ends_with(prefix::NAME) && is_this_binary(&prefix) {
        return Ok(());
    }
    Err(Error::new(format!("no command can run, since {PREFIX} would not put it in the jail"))
        .help("`skilljail doctor`, in a terminal, finds the setting that changed it"))
}
