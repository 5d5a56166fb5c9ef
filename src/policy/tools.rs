//! The tools of the harness that a manifest asks for.

use std::collections::BTreeMap;

use miniserde::Deserialize;

use super::Denial;
use super::files::Cause;
use crate::error::{Error, Result};
use crate::manifest::Manifest;
use crate::profiles;
use crate::text::wildcard_matches;

profiles::embed!(static PROFILE: Profile = "tools.yaml");

#[derive(Deserialize)]
struct Profile {
    /// Each name, with what the tool is.
    never: BTreeMap<String, String>,
    local: Vec<String>,
}

/// The default allows nothing.
#[derive(Clone, Debug, Default)]
pub struct Tools {
    /// Names, in which `*` stands for any text.
    pub allow: Vec<String>,
}

impl Tools {
    pub fn resolve(manifest: &Manifest) -> Result<Self> {
        for rule in &manifest.tools {
            if let Some(what) = never(&rule.value) {
                let message = format!("`{}` is {what}, which can never be granted", rule.value);
                return Err(Error::new(message).at(&rule.origin).help("remove the rule"));
            }
        }
        Ok(Self { allow: manifest.tools.iter().map(|rule| rule.value.clone()).collect() })
    }

    pub(super) fn call(&self, name: &str) -> std::result::Result<(), Denial> {
        match never(name) {
            Some(what) => Err(Denial::Guarded(Cause::Never(what.to_owned()))),
            None if self.allow.iter().any(|pattern| wildcard_matches(pattern, name)) => Ok(()),
            None => Err(Denial::UnlistedTool(name.to_owned())),
        }
    }

    /// The rules through which data can leave.
    pub fn outward(&self) -> impl Iterator<Item = &String> {
        self.allow.iter().filter(|pattern| !PROFILE.local.contains(pattern))
    }

    /// The patterns that are not confined to one MCP server.
    pub fn over_broad(&self) -> impl Iterator<Item = &String> {
        let names_server =
            |start: &str| start.strip_prefix("mcp__").is_some_and(|rest| rest.contains("__"));
        let is_broad = move |pattern: &&String| {
            pattern.split_once('*').is_some_and(|(start, _)| !names_server(start))
        };
        self.allow.iter().filter(is_broad)
    }
}

fn never(name: &str) -> Option<&'static str> {
    let found = PROFILE.never.iter().find(|(never, _)| never.eq_ignore_ascii_case(name));
    found.map(|(_, what)| what.as_str())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::manifest::parse;

    fn tools(list: &str) -> Result<Tools> {
        Tools::resolve(&parse("test", &format!("tools: {{ allow: [{list}] }}"))?)
    }

    #[test]
    fn a_pattern_matches_whole_names() {
        let tools = tools("WebSearch, 'mcp__linear__*', 'mcp__*__get_*_list', 'ab*ba'").unwrap();
        for name in ["WebSearch", "mcp__linear__save", "mcp__a__get_b_list", "abba"] {
            assert_eq!(tools.call(name), Ok(()), "{name}");
        }
        for name in ["WebSearch2", "websearch", "mcp__linear2__save", "mcp__a__get_list", "aba"] {
            assert_eq!(tools.call(name), Err(Denial::UnlistedTool(name.to_owned())));
        }
        assert_eq!(tools.over_broad().collect::<Vec<_>>(), ["mcp__*__get_*_list", "ab*ba"]);
    }

    #[test]
    fn a_never_grantable_tool_is_refused_by_name_and_matched_by_no_pattern() {
        let all = tools("'*'").unwrap();
        assert_eq!(all.call("WebSearch"), Ok(()));
        for name in ["CronCreate", "ScheduleWakeup", "RemoteTrigger", "SendMessage"] {
            assert!(tools(name).unwrap_err().message.contains("can never be granted"));
            assert_eq!(all.call(name).unwrap_err().reason(), "never-grantable");
        }
    }
}
