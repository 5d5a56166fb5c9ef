//! Version managers. A shim is a script that starts dozens of programs to choose a version, so the
//! choice is made here, and the jail's `PATH` leads straight to the version's own folder.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::header;
use super::profile::{Manager, PROFILE};
use super::search::names_in;
use crate::error::Error;
use crate::paths;
use crate::policy::Context;

const MAX_FILE: u64 = 16 * 1024;
/// Bounds the work, and the length of `PATH`, that a file in the workspace can cause.
const MAX_CHOICES: usize = 64;

#[derive(Default)]
pub struct Chosen {
    pub folders: Vec<PathBuf>,
    pub missing: Vec<Error>,
}

/// The folders that stand in for `folder`, if it holds a known manager's shims.
pub fn replace(folder: &Path, context: &Context) -> Option<Chosen> {
    let root = folder.parent().filter(|_| folder.ends_with("shims"))?;
    let name = root.file_name()?.to_string_lossy();
    let manager = PROFILE.managers.iter().find(|manager| {
        name.trim_start_matches('.') == manager.name
            || context.var(&manager.root).is_some_and(|moved| root == Path::new(moved))
    })?;
    let choices = match &manager.local {
        Some(local) => one_tool(manager, local, root, context),
        None => many_tools(manager, root, context),
    };
    let mut chosen = Chosen::default();
    // `system` means the rest of PATH, which follows in any case.
    let choices = choices.into_iter().filter(|(_, version)| version != "system");
    for (versions, version) in choices.take(MAX_CHOICES) {
        match installed(&versions, &version) {
            // asdf keeps Go one folder further down.
            Some(found) if found.join("go/bin").is_dir() => {
                chosen.folders.extend([found.join("go/bin"), found.join("bin")]);
            }
            Some(found) if found.join("bin").is_dir() => chosen.folders.push(found.join("bin")),
            Some(found) => chosen.folders.push(found),
            None => chosen.missing.push(
                Error::new(format!(
                    "{} has no `{version}` in {}",
                    manager.name,
                    versions.display()
                ))
                .help("install that version: until then the rest of PATH is used"),
            ),
        }
    }
    Some(chosen)
}

/// A folder of installed versions, and the version that is wanted from it.
type Choice = (PathBuf, String);

fn one_tool(manager: &Manager, local: &str, root: &Path, context: &Context) -> Vec<Choice> {
    let files = context.start().ancestors().map(|folder| folder.join(local));
    let text = variable(&format!("{}_VERSION", manager.name), context)
        .or_else(|| files.chain([root.join("version")]).find_map(|file| read(&file, context)))
        .unwrap_or_default();
    let words = lines(&text).flat_map(|line| line.split([':', ' ', '\t']));
    let words = words.filter(|word| !word.is_empty());
    words.map(|version| (root.join("versions"), version.to_owned())).collect()
}

fn many_tools(manager: &Manager, root: &Path, context: &Context) -> Vec<Choice> {
    let installs = root.join("installs");
    let mut undecided: BTreeSet<String> =
        names_in(&installs).into_iter().filter_map(|tool| tool.into_string().ok()).collect();
    let mut choices = Vec::new();
    let mut choose = |tool: &str, versions: &str| {
        let alias = manager.aliases.iter().flatten().find(|(alias, _)| *alias == tool);
        let tool = alias.map_or(tool, |(_, real)| real);
        if undecided.remove(tool) {
            let versions = versions.split_whitespace();
            choices.extend(versions.map(|version| (installs.join(tool), version.to_owned())));
        }
    };
    for tool in names_in(&installs).iter().filter_map(|tool| tool.to_str()) {
        if let Some(versions) = variable(&format!("{}_{tool}_VERSION", manager.name), context) {
            choose(tool, &versions);
        }
    }
    for folder in context.start().ancestors().chain([context.home.as_path()]) {
        for file in manager.tools.iter() {
            let text = read(&folder.join(file), context).unwrap_or_default();
            if file.ends_with(".toml") {
                toml_tools(&text).for_each(|(tool, versions)| choose(tool, &versions));
            } else {
                let pairs = lines(&text).filter_map(|line| line.split_once([' ', '\t']));
                pairs.for_each(|(tool, versions)| choose(tool, versions));
            }
        }
    }
    choices
}

/// The one-line entries of `[tools]`: a version, a list of them, or a table with a `version`.
fn toml_tools(text: &str) -> impl Iterator<Item = (&str, String)> {
    let table = lines(text).skip_while(|line| *line != "[tools]").skip(1);
    table.take_while(|line| !line.starts_with('[')).filter_map(|line| {
        let (tool, value) = line.split_once('=')?;
        let (value, most) =
            value.split_once("version").map_or((value, usize::MAX), |(_, v)| (v, 1));
        let quoted: Vec<&str> = value.split(['"', '\'']).skip(1).step_by(2).take(most).collect();
        Some((tool.trim().trim_matches('"'), quoted.join(" ")))
    })
}

/// The version of that name, or the newest that it abbreviates. The answer is always one of the
/// folder's own entries, so no text in a workspace can lead anywhere else.
fn installed(versions: &Path, wanted: &str) -> Option<PathBuf> {
    // pyenv links `3.12.1/envs/NAME` as `NAME` too.
    let wanted = wanted.split_once("/envs/").map_or(wanted, |(_, name)| name);
    let names = names_in(versions);
    let names = || names.iter().filter_map(|name| name.to_str());
    let numbers = |name: &str| -> Option<Vec<u32>> {
        let rest =
            if wanted == "latest" { name } else { name.strip_prefix(wanted)?.strip_prefix('.')? };
        rest.split('.').map(|number| number.parse().ok()).collect()
    };
    let newest = || Some(names().filter_map(|name| Some((numbers(name)?, name))).max()?.1);
    Some(versions.join(names().find(|name| *name == wanted).or_else(newest)?))
}

fn variable(name: &str, context: &Context) -> Option<String> {
    Some(context.var(&name.to_uppercase().replace('-', "_"))?.to_string_lossy().into_owned())
}

pub fn read(file: &Path, context: &Context) -> Option<String> {
    file.symlink_metadata().ok()?;
    let real = paths::resolve(file).ok()?;
    // A warning quotes the file, so a planted link must not choose which file that is.
    if real.links.iter().any(|link| context.may_be_planted(&link.at)) {
        return None;
    }
    Some(String::from_utf8_lossy(&header::contents(&real.path, MAX_FILE)?).into_owned())
}

pub fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().filter_map(|line| line.split('#').next()).map(str::trim)
}
