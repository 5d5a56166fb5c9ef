//! File tools, judged by the resolved path through the policy's one decision function.

use std::path::{Component, Path, PathBuf};

use super::call::{Call, required};
use super::harness_files;
use super::tools::Jailed;
use crate::audit::Access;
use crate::audit::{self, Record};
use crate::error::{OrCannot, Result};
use crate::harness::claude_code::catalog::expand;
use crate::harness::claude_code::profile::Tool;
use crate::harness::claude_code::settings::JsonExt;
use crate::paths;
use crate::policy::files::{Files, system};
use crate::policy::{Action, Denial, Policy};
use crate::textfile;

/// The file that a tool's input names.
pub fn named(call: &Call) -> Result<PathBuf> {
    let key = match call.optional("tool_name") {
        Some("NotebookEdit") => "notebook_path",
        Some("Workflow") => "scriptPath",
        _ => "file_path",
    };
    Ok(absolute(call, required(call.input(), key)?))
}

/// As Claude Code reads a path: trimmed, and with `..` taken by its spelling and not through links.
pub fn absolute(call: &Call, text: &str) -> PathBuf {
    let mut done = PathBuf::new();
    for part in expand(text.trim(), &call.cwd, &call.home).components() {
        match part {
            Component::ParentDir => drop(done.pop()),
            part => done.push(part),
        }
    }
    done
}

/// Where a path leads, for Claude Code as for us.
pub fn resolve(jailed: &Jailed, path: &Path, text: &str) -> Result<PathBuf> {
    let walk = |path: &Path| paths::resolve(path).or_cannot(format_args!("resolve `{text}`"));
    let found = walk(path)?;
    let as_given = walk(&expand(text, &jailed.call.cwd, &jailed.call.home))?;
    // These three tools get their path as Claude Code will use it. The others get the model's text.
    let is_final = matches!(jailed.name, "Read" | "Write" | "Edit") && !text.contains('\u{feff}');
    let chosen = text.strip_prefix(&jailed.jail.workspace).unwrap_or(text);
    if as_given.path != found.path || !(is_final || chosen.chars().all(is_stable)) {
        return Err(jailed.refuse("ambiguous-path", "the path has two readings; write it plainly"));
    }
    if is_special(&found) {
        return Err(
            jailed.refuse("never-grantable", "the host's /proc and /dev are not the jail's")
        );
    }
    Ok(found.path)
}

/// Whether a character is known to survive JavaScript's `trim` of U+FEFF and its NFC, either of
/// which would make Claude Code open another path than the one that was judged.
fn is_stable(c: char) -> bool {
    matches!(c,
        '\0'..='\u{2ff}' // Latin
        | '\u{388}'..='\u{482}' // Greek and Cyrillic
        | '\u{5d0}'..='\u{5ea}' // Hebrew
        | '\u{621}'..='\u{64a}' // Arabic
        | '\u{3041}'..='\u{3096}' | '\u{30a0}'..='\u{30ff}' // kana
        | '\u{4e00}'..='\u{9fff}' // Han
        | '\u{ac00}'..='\u{d7a3}' // Hangul
    )
}

/// `/proc/self` is another folder for each process, so our reading of it says nothing.
pub fn is_special(found: &paths::Resolved) -> bool {
    let mut ways = found.links.iter().map(|link| &link.at).chain([&found.path]);
    ways.any(|way| paths::within_any(way, &system::profile().special))
}

pub fn judge(jailed: &Jailed, tool: Tool) -> Result<()> {
    let Jailed { call, session, jail, .. } = jailed;
    let given = named(call)?;
    let keys = ["notebook_path", "scriptPath", "file_path"];
    let texts: Vec<&str> = keys.iter().filter_map(|key| call.input().at(key).text()).collect();
    let [text] = texts[..] else {
        return Err(jailed.refuse("ambiguous-path", "it names more than one file"));
    };
    let path = resolve(jailed, &given, text)?;
    let write = tool == Tool::Write;
    let is_plan = session.plan.as_deref() == path.to_str() && session.plan.is_some();
    if is_plan
        || if write {
            harness_files::claim_plan(call, session)?
        } else {
            harness_files::is_readable(call, jail, &path)
        }
    {
        return Ok(());
    }
    let decide = |policy: &Policy| {
        if !write {
            return policy.decide(Action::Read(&path));
        }
        policy.decide(Action::Write(&path))?;
        let mut missing = path.ancestors().skip(1).take_while(|it| !textfile::is_present(it));
        missing.try_for_each(|folder| policy.decide(Action::MakeFolder(folder)))
    };
    allowed(jailed, if write { Access::Write } else { Access::Read }, &path, decide).map(drop)
}

/// Returns the file rules that allowed it.
pub fn allowed(
    jailed: &Jailed,
    access: Access,
    path: &Path,
    decide: impl Fn(&Policy) -> std::result::Result<(), Denial>,
) -> Result<Files> {
    let resolved = jailed.resolve()?;
    let Err(denial) = decide(&resolved.policy) else { return Ok(resolved.policy.files.clone()) };
    let finding =
        audit::file_finding(access, path, path, &denial, &resolved.policy, &resolved.context);
    let verb = if access == Access::Write { "write" } else { "read" };
    let what = format!("{} of {}", jailed.name, resolved.context.abbreviate(path));
    let mut error = jailed.error(&what, &finding.why, finding.allow);
    if denial == Denial::NotGranted && is_temporary(path, &resolved.context.home) {
        error = error
            .help(format!("the jail has a /tmp of its harness_files; use {}", jailed.jail.tmp));
    }
    let (method, path) = (Some(verb.to_owned()), Some(path.display().to_string()));
    Err(jailed.deny(denial.reason(), Record { method, path, ..Record::default() }, error))
}

fn is_temporary(path: &Path, home: &Path) -> bool {
    !paths::within(path, home) && ["/tmp", "/private/tmp"].iter().any(|tmp| path.starts_with(tmp))
}
