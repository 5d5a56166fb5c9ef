//! The text of each approved file, which is kept only to show how a skill has changed since.
//!
//! A text counts only if it has the hash that the lock records. So the copy needs neither a sync
//! nor a transaction: one that is cut or stale reads as missing.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::OpenOptions;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use miniserde::json;

use super::Lock;
use crate::diff::Change;
use crate::error::{OrCannot, Result};
use crate::skill::hash::{self, Files};
use crate::skill::{INSTRUCTIONS, Skill};
use crate::state::State;
use crate::textfile;

const MAX_FILE: usize = 256 << 10;
const MAX_SKILL: usize = 2 << 20;
const NOT_TEXT: &str =
    "it is not UTF-8 text, is larger than 256 KiB, or is a link out of the skill";
const NONE_KEPT: &str = "no copy of the approved text was kept. Approving keeps one from now on";
const NOT_KEPT: &str = "the approved file was not text, or was too large to keep";

type Text = std::result::Result<String, &'static str>;

pub(super) fn file(id: &str) -> String {
    format!("texts/{id}.json")
}

/// Replaces the kept texts with those of this lock.
pub fn keep(state: &State, skill: &Skill, lock: &Lock) -> Result<()> {
    let (mut texts, mut left) = (BTreeMap::new(), MAX_SKILL);
    for name in in_order(lock.files.keys()) {
        if let Some(text) = read(skill, &lock.files, name).ok().filter(|it| it.len() <= left) {
            left -= text.len();
            texts.insert(name, text);
        }
    }
    state.folder("texts")?;
    let path = state.root().join(file(&skill.id()));
    let opened = OpenOptions::new().write(true).create(true).truncate(true).mode(0o600).open(&path);
    opened
        .and_then(|mut file| file.write_all(json::to_string(&texts).as_bytes()))
        .or_cannot(format_args!("write {}", path.display()))
}

/// How the files of a draft differ from those of the skill's lock.
pub fn since_approval<'a>(
    state: &State,
    skill: &'a Skill,
    draft: &'a Lock,
) -> impl ExactSizeIterator<Item = Change> + use<'a> {
    let lock = Lock::read(state, &skill.id()).ok().flatten();
    let old = lock.map_or_else(|| draft.files.clone(), |lock| lock.files);
    // JSON spells a control character with six bytes.
    let kept = state.read_up_to(file(&skill.id()), 8 * MAX_SKILL).ok().flatten();
    let kept = kept.and_then(|file| json::from_str::<BTreeMap<String, String>>(&file.text).ok());
    changes(old, skill, draft, move |files, name| {
        let text = kept.as_ref().ok_or(NONE_KEPT)?.get(name).ok_or(NOT_KEPT)?;
        (hash::of_text(text) == files[name]).then(|| text.clone()).ok_or(NONE_KEPT)
    })
}

/// How the files of a draft differ from those that another skill has now.
pub fn between<'a>(
    old: &'a Skill,
    skill: &'a Skill,
    draft: &'a Lock,
) -> Result<impl ExactSizeIterator<Item = Change>> {
    Ok(changes(hash::locked(old)?, skill, draft, move |files, name| read(old, files, name)))
}

/// A file is read only when its turn comes, as few of them may be shown.
fn changes(
    old: Files,
    skill: &Skill,
    draft: &Lock,
    read_old: impl Fn(&Files, &str) -> Text,
) -> impl ExactSizeIterator<Item = Change> {
    let new = &draft.files;
    let names: BTreeSet<_> = old.keys().chain(new.keys()).collect();
    let names = in_order(names.into_iter().filter(|name| old.get(*name) != new.get(*name)));
    Vec::from_iter(names.into_iter().cloned()).into_iter().map(move |name| Change {
        old: if old.contains_key(&name) { read_old(&old, &name) } else { Ok(String::new()) },
        new: if new.contains_key(&name) { read(skill, new, &name) } else { Ok(String::new()) },
        name,
    })
}

/// The instructions come first, so that no other file can crowd them out.
fn in_order<'a>(names: impl Iterator<Item = &'a String>) -> Vec<&'a String> {
    let mut names = Vec::from_iter(names);
    names.sort_by_key(|name| {
        let is_instructions = INSTRUCTIONS.iter().any(|it| Path::new(name).ends_with(it));
        (!is_instructions, name.matches('/').count())
    });
    names
}

/// The very text that was hashed.
fn read(skill: &Skill, files: &Files, name: &str) -> Text {
    let path = skill.real_path(name).map_err(|_| NOT_TEXT)?;
    let bytes = textfile::read_bytes(&path, MAX_FILE).map_err(|_| NOT_TEXT)?;
    let text = String::from_utf8(bytes).map_err(|_| NOT_TEXT)?;
    (hash::of_text(&text) == files[name]).then_some(text).ok_or("it has just changed again")
}
