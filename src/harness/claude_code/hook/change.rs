//! A file tool's change to the project's instructions. Claude Code shows it, so one key can allow it.

use std::path::Path;

use miniserde::json;

use super::call::{Call, required};
use super::files;
use crate::error::{Error, Result};
use crate::harness::claude_code::catalog::{expand, normalize};
use crate::harness::claude_code::inspect::mentioned_words;
use crate::policy::remedy::PROFILE;
use crate::policy::tool_calls::ToolCall;
use crate::policy::{Action, Policy, Remedy};
use crate::skill::MAX_INSTRUCTION_BYTES;
use crate::state::ResolvedSkill;
use crate::text::is_invisible;
use crate::textfile;

/// The width of a row in Claude Code's view of a change, on a narrow terminal.
const ROW: usize = 100;

/// None unless the call is such a change. An error if the user could not see all that it does.
pub fn shown(call: &Call, resolved: &ResolvedSkill, remedy: &Remedy) -> Option<Result<Remedy>> {
    let ResolvedSkill { policy, context, .. } = resolved;
    let change = remedy.shown_change(&json::to_string(call.input()), policy, context)?;
    Some(check(call, remedy.path()?, policy).map(|()| change))
}

fn check(call: &Call, path: &Path, policy: &Policy) -> Result<()> {
    let old = match textfile::is_present(path) {
        true => textfile::read(path, MAX_INSTRUCTION_BYTES)?.text.replace("\r\n", "\n"),
        false => String::new(),
    };
    let (from, to) = match call.text("tool_name")? {
        "Edit" => (required(call.input(), "old_string")?, required(call.input(), "new_string")?),
        _ => (old.as_str(), required(call.input(), "content")?),
    };
    let rows = |text: &str| text.lines().map(|line| line.len() / ROW + 1).sum::<usize>();
    let most = PROFILE.shown_changes.most_rows;
    let times = if from.is_empty() { 1 } else { old.matches(from).count() };
    // Claude Code also accepts a text that differs in its quotes, and we could not follow.
    if times == 0 {
        return Err(Error::new("`old_string` is not in the file exactly as it is written"));
    } else if (rows(from) + rows(to)) * times > most {
        return Err(Error::new(format!(
            "the user can be asked about Edits of {most} lines at most"
        )));
    } else if to.contains(|c: char| is_invisible(c) && !matches!(c, '\n' | '\t')) {
        return Err(Error::new("the change holds invisible characters"));
    }
    // Claude Code loads each `@path` of these files, with no hook.
    let new = if from.is_empty() { to.to_owned() } else { old.replace(from, to) };
    let known = mentioned_words(&old).unwrap_or_default();
    let is_readable = |word: &&str| {
        let file = normalize(&expand(word, path.parent().unwrap_or(path), &call.home));
        let decide = |it| policy.decide(Action::ToolCall(ToolCall::Mention(&it))).is_ok();
        known.contains(word) || !file.exists() || files::examine(&file).is_ok_and(decide)
    };
    match mentioned_words(&new).is_some_and(|words| words.iter().all(is_readable)) {
        true => Ok(()),
        false => {
            Err(Error::new("the change imports, with `@`, a file that the skill may not read"))
        }
    }
}
