//! The places outside every class for which one key is still too little: the user's settings, the
//! system's, and whatever runs later with no jail.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::PROFILE;
use crate::paths::{self, within};
use crate::policy::Context;
use crate::policy::files::{classes, fold};
use crate::text::wildcard_matches;
use crate::textfile;

/// No start-up file that a person wrote is larger.
const MAX_NAMING_BYTES: usize = 256 << 10;
/// Past so many named paths, no further file is read.
const MAX_NAMED: usize = 500;

/// `path` is canonical. A folder that holds such a place counts as well.
pub fn is_typed(path: &Path, write: bool, context: &Context) -> bool {
    let Context { home, workspace, .. } = context;
    if within(path, workspace) && !within(home, workspace) {
        return false;
    }
    let below_home = paths::below(path, home);
    let is_dotted = below_home.unwrap_or(path).iter().any(|it| it.as_encoded_bytes()[0] == b'.');
    let user = rustix::process::getuid().as_raw().to_string();
    let mut names = PROFILE.typed_names.iter().map(|name| name.replace("{}", &user));
    let is_named = names.any(|name| path.iter().any(|it| it == &*name));
    let listed = PROFILE.installed_places.iter().filter(|_| write).chain(&PROFILE.typed_places);
    let meets = |entry: &String| match (entry.strip_prefix("~/"), below_home) {
        (Some(entry), Some(rest)) => overlaps(entry, rest),
        (None, None) => overlaps(entry, path),
        _ => false,
    };
    let found = || {
        let moved = classes::profile().moved_places(context).into_iter().map(|(_, moved)| moved);
        let installed = install_prefixes(context).into_iter().filter(|_| write);
        let all = moved.chain(linked(home)).chain(named(context)).chain(installed);
        let real = all.flat_map(|place| paths::resolve(&place)).map(|found| found.path);
        real.filter(|place| !within(home, place)).any(|it| within(path, &it) || within(&it, path))
    };
    is_dotted || is_named || listed.into_iter().any(meets) || found()
}

/// Whether a path is in a place or above it, under any spelling. A name of the place may hold `*`.
fn overlaps(place: &str, path: &Path) -> bool {
    let (place, path) = (fold::path(place.as_ref()), fold::path(path));
    let mut pairs = place.iter().zip(path.iter());
    pairs.all(|(pattern, name)| {
        wildcard_matches(&pattern.to_string_lossy(), &name.to_string_lossy())
    })
}

/// The folder above each `bin` on `PATH`, which holds the libraries of its programs.
fn install_prefixes(context: &Context) -> Vec<PathBuf> {
    let folders = context.search_path().into_iter().filter(|folder| folder.ends_with("bin"));
    folders.filter_map(|folder| folder.parent().map(Path::to_owned)).collect()
}

/// The user's settings that are links, as dotfile managers make them.
fn linked(home: &Path) -> Vec<PathBuf> {
    let folders = PROFILE.linked_from.iter().map(|it| home.join(it.trim_start_matches(['~', '/'])));
    let entries = folders.flat_map(|folder| folder.read_dir()).flatten().flatten();
    let links = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_symlink()));
    let is_setting = |link: &PathBuf| {
        paths::below(link, home).is_some_and(|it| it.as_os_str().as_encoded_bytes()[0] == b'.')
    };
    links.map(|entry| entry.path()).filter(is_setting).collect()
}

/// The paths in HOME that the user's variables and start-up files name. One that goes on with a
/// variable or a wildcard stands for the folder before that.
fn named(context: &Context) -> BTreeSet<PathBuf> {
    let home = &context.home;
    let paths_in = |text: &str| -> Vec<PathBuf> {
        let spellings = [home.to_str().unwrap_or("~"), "${HOME}", "$HOME"];
        let text =
            spellings.iter().fold(text.replace(['"', '\''], ""), |text, it| text.replace(it, "~"));
        let words = text.split(|c: char| c.is_whitespace() || "=:;,()<>|&`[]{}".contains(c));
        let is_fixed = |name: &&str| !name.contains(['$', '*', '?']);
        let fixed = |rest: &str| rest.split('/').take_while(is_fixed).collect::<PathBuf>();
        words
            .filter_map(|word| word.strip_prefix("~/"))
            .map(|rest| home.join(fixed(rest)))
            .collect()
    };
    let variables =
        context.env.iter().filter_map(|(name, value)| name.to_str().zip(value.to_str()));
    let tells = |name| PROFILE.telling_variables.iter().any(|it| wildcard_matches(it, name));
    let mut ahead: Vec<_> =
        variables.filter(|it| !tells(it.0)).flat_map(|it| paths_in(it.1)).collect();
    ahead.extend(PROFILE.naming_files.iter().filter_map(|entry| classes::place(entry, home)));
    let mut found = BTreeSet::new();
    while let Some(path) = ahead.pop() {
        if found.insert(path.clone())
            && found.len() <= MAX_NAMED
            && let Ok(file) = textfile::read(&path, MAX_NAMING_BYTES)
        {
            let goes = |word: &str| PROFILE.going_words.iter().any(|it| it == word);
            let is_use = |line: &&str| !line.starts_with('#') && !line.split_whitespace().any(goes);
            ahead.extend(file.text.lines().map(str::trim_start).filter(is_use).flat_map(paths_in));
        }
    }
    found
}
