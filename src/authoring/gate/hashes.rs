//! The hash manifest, the clean install and the attestation.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::sync::Arc;

use miniserde::Serialize;
use miniserde::json::{Object, to_string};

use super::evidence::{Evidence, Thresholds};
use crate::authoring::strict_json::{Json, MAX_BYTES};
use crate::error::{Error, OrCannot, Result, Source};
use crate::skill::Skill;
use crate::skill::hash::{self, Files};
use crate::store::write_users_file;
use crate::textfile;

pub const MANIFEST: &str = "assets/manifest.json";

/// How the files that were found differ from those expected.
#[derive(Serialize)]
pub struct Differences {
    missing: Vec<String>,
    unexpected: Vec<String>,
    mismatched: Vec<String>,
}

impl Differences {
    pub fn between(expected: &Files, found: &Files) -> Self {
        let only = |a: &Files, b: &Files| {
            a.keys().filter(|name| !b.contains_key(*name)).cloned().collect()
        };
        let differs = |name: &&String| found.get(*name).is_some_and(|it| *it != expected[*name]);
        Self {
            missing: only(expected, found),
            unexpected: only(found, expected),
            mismatched: expected.keys().filter(differs).cloned().collect(),
        }
    }

    pub fn faults(&self) -> Vec<String> {
        let Self { missing, unexpected, mismatched } = self;
        let kinds = [("missing", missing), ("unexpected", unexpected), ("mismatched", mismatched)];
        let kinds = kinds.into_iter().filter(|(_, names)| !names.is_empty());
        kinds.map(|(kind, names)| format!("{kind}: {}", crate::text::list(names, 8))).collect()
    }
}

/// What a hash manifest should list: all but itself.
pub fn listed(mut files: Files) -> Files {
    files.remove(MANIFEST);
    files
}

pub fn read(skill: &Skill) -> Result<Option<Files>> {
    if !textfile::is_present(&skill.root.join(MANIFEST)) {
        return Ok(None);
    }
    let root = Json::parse(&skill.read(MANIFEST, MAX_BYTES)?)?.versioned(&["files"])?;
    let entry = |(name, hash): &(String, Json)| Ok((name.clone(), hash.text()?.into()));
    root.require("files")?.entries()?.iter().map(entry).collect::<Result<_>>().map(Some)
}

/// Returns how many files it lists.
pub fn write(skill: &Skill) -> Result<usize> {
    // An `assets/manifest.json` that the skill has for another purpose is not replaced.
    read(skill).map_err(|error| error.help("mend or remove it: it was not replaced"))?;
    let folder = skill.root.join("assets");
    if folder.is_symlink() {
        return Err(Error::new(format!("{} is a link", folder.display())));
    }
    let files = listed(hash::files(skill)?);
    let line = |(name, hash)| format!("    {}: {}", to_string(name), to_string(hash));
    let lines = files.iter().map(line).collect::<Vec<_>>().join(",\n");
    fs::create_dir_all(&folder).or_cannot(format_args!("create {}", folder.display()))?;
    let text = format!("{{\n  \"version\": 1,\n  \"files\": {{\n{lines}\n  }}\n}}\n");
    publish(&skill.root.join(MANIFEST), &text).map(|()| files.len())
}

fn publish(path: &Path, text: &str) -> Result<()> {
    write_users_file(path, text)?;
    let readable = fs::set_permissions(path, fs::Permissions::from_mode(0o644));
    readable.or_cannot(format_args!("write {}", path.display()))
}

/// Copies the skill into an empty folder. What has no hash stays behind, and so does a link that
/// leaves the skill.
pub fn install(skill: &Skill, parent: &Path) -> Result<Skill> {
    let root = parent.join(&skill.name);
    for file in skill.bundle()?.files.iter().filter(|file| !hash::is_bookkeeping(file)) {
        let (from, to) = (skill.root.join(file), root.join(file));
        let copy = || {
            fs::create_dir_all(to.parent().unwrap_or(&root))?;
            match from.is_file() {
                true => fs::copy(&from, &to).map(drop),
                false => symlink(from.read_link()?, &to),
            }
        };
        copy().or_cannot(format_args!("install {}", from.display()))?;
    }
    Skill::folder(&root)
}

/// One hash over all that a verdict rests on.
pub fn evidence_root(evidence: &Evidence, files: &Files) -> String {
    #[derive(Serialize)]
    struct Root<'a> {
        evidence: &'a Object,
        files: &'a Files,
        thresholds: Thresholds,
    }
    let Evidence { whole, thresholds, .. } = evidence;
    hash::of_text(&to_string(&Root { evidence: whole, files, thresholds: *thresholds }))
}

/// Writes an attestation, and returns its hash.
pub fn attest(path: &Path, root: &str) -> Result<String> {
    if textfile::is_present(path) {
        let old = textfile::read(path, 4 << 10).and_then(|old| attested(&old));
        old.map_err(|error| error.help("it is not an attestation, so it was not replaced"))?;
    }
    let text = format!("{{\"evidence_root\":\"{root}\",\"version\":1}}\n");
    publish(path, &text).map(|()| hash::of_text(&text))
}

fn attested(source: &Arc<Source>) -> Result<String> {
    let document = Json::parse(source)?.versioned(&["evidence_root"])?;
    Ok(document.require("evidence_root")?.text()?.to_owned())
}

/// `trusted` is the attestation's hash, which must have come by another way than the file.
pub fn verify(path: &Path, trusted: &str, root: &str) -> Result<()> {
    let source = textfile::read(path, 4 << 10)?;
    let name = &source.name;
    if !hash::of_text(&source.text).eq_ignore_ascii_case(trusted) {
        let message = format!("the attestation {name} does not have the SHA-256 that was given");
        return Err(Error::new(message).help("it was tampered with, or the hash is of another"));
    }
    if attested(&source)? != root {
        return Err(Error::new(format!("the attestation {name} is of another evidence root"))
            .help("the skill or its evidence has changed since it was attested"));
    }
    Ok(())
}
