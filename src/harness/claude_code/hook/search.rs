//! Grep and Glob, which read a whole tree and must return nothing that is carved out of it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use miniserde::json::Value;

use super::answer::Answer;
use super::call::{Call, canonical};
use super::tools::Jailed;
use super::{files, harness_files};
use crate::audit::Access;
use crate::error::Result;
use crate::harness::claude_code::profile::Tool;
use crate::harness::claude_code::settings::JsonExt;
use crate::paths;
use crate::policy::Action;
use crate::policy::files::{Files, Kind, fold, name_matches};

const MAX_EXCLUSIONS: usize = 1_000;

/// The file or folder that is searched, as it is written, and the part of Glob's pattern below it.
fn split(call: &Call, tool: Tool) -> (String, &str) {
    let field = |key| call.input().at(key).text().unwrap_or_default();
    let (path, pattern) = (field("path"), field("pattern"));
    if tool == Tool::Search || !pattern.starts_with('/') {
        return (path.to_owned(), if tool == Tool::Search { "" } else { pattern });
    }
    let wild = pattern.find(['*', '?', '[', '{']).unwrap_or(pattern.len());
    let (fixed, rest) = pattern.split_at(pattern[..wild].rfind('/').map_or(0, |slash| slash + 1));
    (fixed.to_owned(), rest)
}

pub fn root(call: &Call, tool: Tool) -> PathBuf {
    files::absolute(call, &split(call, tool).0)
}

pub fn judge(jailed: &Jailed, tool: Tool, answer: &mut Answer) -> Result<()> {
    let call = jailed.call;
    let (text, pattern) = split(call, tool);
    if pattern.contains("..") || pattern.starts_with('~') {
        return Err(jailed.refuse("ambiguous-path", "the pattern may leave its folder; use `path`"));
    }
    let root = files::resolve(jailed, &root(call, tool), &text)?;
    if root.is_file() && harness_files::is_readable(call, jailed.jail, &root) {
        return Ok(());
    }
    // Not `List`, which also holds for a folder of which only some files are granted.
    let rules = files::allowed(jailed, Access::Read, &root, |it| it.decide(Action::Read(&root)))?;
    if root.is_file() || rules.covered(Kind::Scratch, &root) {
        return Ok(());
    }
    if tool == Tool::List {
        return list(jailed, &rules, &root, pattern);
    }
    let exclusions = exclusions(&rules, &root);
    if exclusions.len() > MAX_EXCLUSIONS {
        return Err(jailed.refuse("class-not-declared", "too much is hidden there; narrow `path`"));
    }
    // The last pattern that matches a file decides, so these come after the model's own.
    let own = call.input().at("glob").text().map(str::to_owned);
    let globs: Vec<String> = own.into_iter().chain(exclusions).collect();
    answer.input = Some(call.input_with("glob", Value::String(globs.join(" "))));
    Ok(())
}

/// A jail shows the name of what is hidden, and nothing below it. Glob can leave nothing out.
fn list(jailed: &Jailed, rules: &Files, root: &Path, pattern: &str) -> Result<()> {
    let wild = pattern.find(['*', '?', '[', '{', '!', '\\']).unwrap_or(pattern.len());
    let reach = root.join(pattern[..wild].rsplit_once('/').map_or("", |(fixed, _)| fixed));
    let reach: PathBuf = reach.components().collect();
    if canonical(&reach)? != reach {
        return Err(jailed.refuse("ambiguous-path", "the pattern runs through a link; use `path`"));
    }
    let reach = fold::path(&reach);
    let is_reached = |path: &PathBuf| {
        let path = fold::path(path);
        paths::within(&path, &reach) || paths::within(&reach, &path)
    };
    let Some(folder) = rules.hidden_in(root).filter(is_reached).find(|path| path.is_dir()) else {
        return Ok(());
    };
    let why = format!("it could list {}, which is hidden", folder.display());
    Err(jailed.refuse("class-not-declared", &why).help("narrow `path`, or run `find`"))
}

/// Globs for ripgrep. Each may leave out more than is hidden, but never less.
fn exclusions(rules: &Files, root: &Path) -> BTreeSet<String> {
    let names: Vec<&str> = rules.hidden_names().collect();
    let by_name = |path: &Path| {
        // The globs for names know only ASCII's letter cases.
        let name = path.file_name().filter(|name| name.is_ascii());
        name.is_some_and(|name| names.iter().any(|it| name_matches(it, name)))
    };
    let places: Vec<_> = rules.hidden_in(root).filter(|path| !by_name(path)).collect();
    let places = places.iter().filter_map(|path| paths::below(path, root));
    let places = places.map(|path| format!("!**/{}", loose(&path.to_string_lossy())));
    places.chain(names.iter().map(|name| format!("!{}", loose(name)))).collect()
}

/// Letters match in either case. Claude Code splits globs at spaces and commas, so what is not
/// plain becomes a wildcard.
fn loose(text: &str) -> String {
    let mut glob = String::new();
    for c in text.chars() {
        match c {
            'a'..='z' | 'A'..='Z' => {
                glob.extend(['[', c.to_ascii_lowercase(), c.to_ascii_uppercase(), ']']);
            }
            '0'..='9' | '.' | '-' | '_' | '/' => glob.push(c),
            _ if glob.ends_with('*') => {}
            _ => glob.push('*'),
        }
    }
    glob
}
