//! The files of a bundle: where they lie, what they are, and whether anything names them.

use std::collections::HashSet;
use std::path::Path;
use std::sync::LazyLock;

use regex_automata::meta::Regex;

use super::{Issues, TABLE};
use crate::authoring::pattern;
use crate::skill::{Bundle, Skill};
use crate::textfile;

const MAX_FILE_BYTES: usize = 1_000_000;
const MAX_TOTAL_BYTES: usize = 64 << 20;

static SECRET: LazyLock<Regex> =
    LazyLock::new(|| pattern::compile(&TABLE.secret_material.join("|")));

pub fn check(skill: &Skill, bundle: &Bundle, issues: &mut Issues) {
    let strays = bundle.stray_links.iter().map(|(link, _)| (link, "leads out of the skill"));
    for (link, fault) in strays.chain(bundle.loops.iter().map(|it| (it, "leads in a circle"))) {
        issues.add("symlink", &link.to_string_lossy(), None, format!("this link {fault}"));
    }
    for path in &bundle.specials {
        issues.add("special-file", &path.to_string_lossy(), None, "this is not a regular file");
    }
    let files: Vec<_> = bundle.files.iter().filter(|path| !path.starts_with(".git")).collect();
    let own = |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let mut unnamed: HashSet<String> = files.iter().map(|path| own(path)).collect();
    let (mut named, mut folders, mut left) = (HashSet::new(), HashSet::new(), MAX_TOTAL_BYTES);
    for path in &files {
        let (file, full) = (path.to_string_lossy(), skill.root.join(path));
        layout(&file, &mut folders, issues);
        if full.is_symlink() && bundle.store_links.is_empty() {
            issues.add("symlink", &file, None, "this is a link, which some hosts drop");
            continue;
        }
        let size = full.metadata().map_or(0, |facts| facts.len() as usize);
        if size > MAX_FILE_BYTES {
            let fault = format!("this has {size} bytes, more than {MAX_FILE_BYTES}");
            issues.add("file-size", &file, None, fault);
        }
        let Ok(bytes) = textfile::read_bytes(&full, MAX_FILE_BYTES.min(left)) else { continue };
        left -= bytes.len();
        if bytes.contains(&0) && textfile::utf16(&bytes).is_none() {
            continue;
        }
        let text = textfile::decode(&bytes);
        secrets(&file, &text, issues);
        if files.len() > 1 && file != super::waivers::FILE {
            let name = own(path);
            for word in text.split(|c: char| !c.is_alphanumeric() && !"/._-".contains(c)) {
                let word = word.trim_end_matches('.');
                let last = word.rsplit('/').next().unwrap_or_default();
                if last != name && last.contains('.') {
                    unnamed.remove(last);
                }
                // `references/` alone names no file, and `assets/fonts/` names all that it holds.
                if word.contains('/') {
                    named.insert(word.trim_start_matches("./").trim_end_matches('/').to_owned());
                }
            }
            for module in text.lines().filter(|line| line.contains("import ")).flat_map(words) {
                unnamed.remove(&format!("{module}.py"));
            }
        }
    }
    named.retain(|path| TABLE.folders.keys().all(|usual| usual != path));
    for path in files.iter().filter(|path| unnamed.contains(&own(path))) {
        let file = path.to_string_lossy();
        let is_found = |it: &String| path.starts_with(it) || path.ends_with(it);
        let is_named = path.ancestors().any(|it| named.contains(&*it.to_string_lossy()));
        if !is_named && !is_top_file(&file) && !TABLE.unnamed.iter().any(is_found) {
            issues.add("orphan-file", &file, None, "no other file of the skill names this one");
        }
    }
}

fn words(line: &str) -> impl Iterator<Item = &str> {
    line.split(|c: char| !c.is_alphanumeric() && c != '_')
}

fn is_top_file(file: &str) -> bool {
    let stem = file.split('.').next().unwrap_or_default().to_lowercase();
    !file.contains('/') && TABLE.top_files.contains(&stem)
}

/// A folder that is out of place is reported once, and is then in `reported`.
fn layout(file: &str, reported: &mut HashSet<String>, issues: &mut Issues) {
    let parts: Vec<&str> = file.split('/').collect();
    let usual = TABLE.folders.get_key_value(parts[0]);
    let misplaced = match (usual, &parts[..]) {
        (Some((folder, endings)), [_, name]) => {
            let ending = name.rsplit_once('.').map(|(_, it)| it.to_lowercase());
            if let Some(it) = ending.filter(|it| !endings.is_empty() && !endings.contains(it)) {
                let fault = format!("a .{it} file is unusual in {folder}/");
                issues.add("file-type", file, None, fault);
            }
            return;
        }
        _ if is_top_file(file) => return,
        (Some(_), [folder, inner, ..]) => format!("{folder}/{inner}"),
        _ => parts[0].to_owned(),
    };
    if reported.insert(misplaced.clone()) {
        let usual: Vec<&str> = TABLE.folders.keys().map(String::as_str).collect();
        let fault = format!("files belong straight inside one of: {}", usual.join(", "));
        issues.add("package-depth", &misplaced, None, fault);
    }
}

/// The first in each file, and never its value.
fn secrets(file: &str, text: &str, issues: &mut Issues) {
    let is_real = |found: &std::ops::Range<usize>| {
        let all = text[found.clone()].to_lowercase();
        let is_made_up = TABLE.blanks.iter().any(|blank| all.contains(blank));
        all.starts_with("-----") || !is_made_up && all.contains(|c: char| c.is_ascii_digit())
    };
    if let Some(found) = SECRET.find_iter(text).map(|it| it.range()).find(is_real) {
        let line = text[..found.start].matches('\n').count() + 1;
        issues.add("secret-material", file, Some(line), "this looks like a key or a password");
    }
}
