//! What holds with no skill active: the agent cannot change SkillJail's state, or approve anything.
//!
//! An unjailed command can hide what it does, so for commands this catches only the plain forms.

use std::path::Path;

use super::call::{Call, canonical};
use super::files;
use crate::audit::Record;
use crate::error::{Error, Result};
use crate::harness::claude_code::install;
use crate::harness::claude_code::profile::{PROFILE, Tool};
use crate::harness::claude_code::settings::JsonExt;
use crate::paths::within;

pub fn judge(call: &Call, tool: Tool) -> Result<()> {
    let field = |key| call.input().at(key).text().unwrap_or_default();
    let refuse = |what: &str, path: Option<&Path>| {
        let record = Record { path: path.map(|it| it.display().to_string()), ..Record::default() };
        let error = Error::new(format!("only the user can {what}")).help(
            "they can do it in a terminal, or by typing `/skilljail`; tell them what you need",
        );
        Err(call.denied("", "user-only", record, error))
    };
    match tool {
        Tool::Write => {
            let path = canonical(&files::named(call)?)?;
            let command = canonical(&install::command_folder(call.catalog()?))?;
            if within(&path, call.state.root()) || within(&path, &command) {
                return refuse("change SkillJail's own files", Some(&path));
            }
        }
        Tool::Command | Tool::OtherShell | Tool::Schedule => {
            let command = field("command").replace(['"', '\'', '\\'], "");
            let words = command.split(|c: char| c.is_whitespace() || ";&|<>()`=".contains(c));
            let words: Vec<&str> = words.filter(|word| !word.is_empty()).collect();
            let decides = |pair: &[&str]| {
                pair[0].rsplit('/').next() == Some("skilljail")
                    && PROFILE.user_only.iter().any(|verb| verb == pair[1])
            };
            let types = field("prompt").split_whitespace().any(|it| it.starts_with("/skilljail"));
            if words.windows(2).any(decides) || types {
                return refuse("approve a skill, grant a right, undo a step or end a jail", None);
            }
            let names_state = |word: &&str| {
                within(word.as_ref(), call.state.root())
                    || word.split('/').any(|part| part == ".skilljail")
                    || word.starts_with('$') && word.contains("SKILLJAIL_HOME")
            };
            if words.iter().any(names_state) {
                return refuse("run a command on SkillJail's state folder", None);
            }
        }
        _ => {}
    }
    Ok(())
}
