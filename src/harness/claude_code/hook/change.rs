//! A file tool's change to the project's instructions. Claude Code shows it, so one key can allow it.

use miniserde::json;

use super::call::Call;
use super::files;
use crate::harness::claude_code::catalog::{expand, normalize};
use crate::harness::claude_code::inspect::mentioned_words;
use crate::harness::claude_code::settings::JsonExt;
use crate::policy::tool_calls::ToolCall;
use crate::policy::{Action, Remedy};
use crate::skill::MAX_INSTRUCTION_BYTES;
use crate::state::ResolvedSkill;
use crate::text::is_invisible;
use crate::textfile;

/// None unless the call is such a change, and all that it does can be seen in it.
pub fn shown(call: &Call, resolved: &ResolvedSkill, remedy: &Remedy) -> Option<Remedy> {
    let ResolvedSkill { policy, context, .. } = resolved;
    let (input, path) = (call.input(), remedy.path()?);
    let change = remedy.shown_change(&json::to_string(input), policy, context)?;
    let old = match textfile::is_present(path) {
        true => textfile::read(path, MAX_INSTRUCTION_BYTES).ok()?.text.clone(),
        false => String::new(),
    };
    let (added, new) = match call.optional("tool_name")? {
        "Write" => input.at("content").text().map(|text| (text, text.to_owned()))?,
        "Edit" => {
            let (from, to) = (input.at("old_string").text()?, input.at("new_string").text()?);
            // Claude Code also accepts a text that differs in its quotes, and we could not follow.
            (to, old.contains(from).then(|| old.replace(from, to))?)
        }
        _ => return None,
    };
    // Claude Code loads each `@path` of these files, with no hook.
    let (known, folder) = (mentioned_words(&old)?, path.parent()?);
    let is_readable = |word: &&str| {
        let file = normalize(&expand(word, folder, &call.home));
        let decide = |it| policy.decide(Action::ToolCall(ToolCall::Mention(&it))).is_ok();
        known.contains(word) || !file.exists() || files::examine(&file).is_ok_and(decide)
    };
    let is_visible = !added.contains(|c: char| is_invisible(c) && !matches!(c, '\n' | '\r' | '\t'));
    (is_visible && mentioned_words(&new)?.iter().all(is_readable)).then_some(change)
}
