//! Guards what protected files bring in: the imports of instructions, and the scripts of hooks.

use std::collections::{BTreeSet, VecDeque};
use std::path::{Path, PathBuf};

use miniserde::Deserialize;
use pulldown_cmark::{Event, Parser, Tag, TagEnd};

use super::carve::{Carver, protected};
use super::hook_commands::{self, Folders};
use super::{Guard, Kind, classes, name_matches, scan};
use crate::error::Result;
use crate::paths;
use crate::profiles::{self, List};
use crate::textfile;

/// No agent loads a larger file.
const MAX_BYTES: usize = 4 << 20;
/// How many levels of a folder of rules or hooks are read.
const MAX_DEPTH: usize = 4;

profiles::embed!(pub static PROFILE: Profile = "references.yaml");

/// The profile explains each field.
#[derive(Deserialize)]
pub struct Profile {
    pub imports: Imports,
    hooks: Vec<Hooks>,
    pub launchers: Vec<String>,
    #[serde(rename = "valued-options")]
    pub valued_options: Vec<String>,
    #[serde(rename = "scriptless-options")]
    pub scriptless_options: Vec<String>,
    #[serde(rename = "project-folder")]
    pub project_folder: Vec<String>,
    #[serde(rename = "own-folder")]
    pub own_folder: Vec<String>,
}

#[derive(Deserialize)]
pub struct Imports {
    class: String,
    pub why: String,
    depth: usize,
    files: Vec<String>,
}

#[derive(Deserialize)]
struct Hooks {
    class: String,
    why: String,
    files: Vec<String>,
    endings: List<String>,
    keys: List<String>,
    #[serde(rename = "folder-keys")]
    folder_keys: List<String>,
}

impl Hooks {
    fn names(&self) -> Vec<String> {
        let each = |file| self.endings.iter().map(move |ending| format!("{file}{ending}"));
        if self.endings.is_empty() {
            self.files.clone()
        } else {
            self.files.iter().flat_map(each).collect()
        }
    }
}

impl Carver<'_> {
    /// What HOME, the workspace and the folders above a write grant bring in.
    pub fn references_around(&mut self) -> Result<()> {
        self.folders_around().iter().try_for_each(|folder| self.references(folder))
    }

    /// The same for each other folder in which the search has found instructions or hooks.
    pub fn references_beside(&mut self, found: &[PathBuf]) -> Result<()> {
        let files =
            PROFILE.hooks.iter().flat_map(Hooks::names).chain(PROFILE.imports.files.clone());
        let tops: Vec<String> = files.filter_map(|it| Some(it.split('/').next()?.into())).collect();
        let is_top = |name| tops.iter().any(|top| name_matches(top, name));
        let found = found.iter().filter(|path| path.file_name().is_some_and(is_top));
        let folders: BTreeSet<_> = found.filter_map(|it| it.parent().map(Path::to_owned)).collect();
        let around = self.folders_around();
        folders.difference(&around).try_for_each(|folder| self.references(folder))
    }

    /// The scripts that the hooks in `folder` start for the checkout `tree`.
    pub fn git_hooks(&mut self, folder: &Path, tree: &Path) -> Result<()> {
        let hooks = PROFILE.hooks.iter().find(|hooks| hooks.keys.is_empty());
        hooks.map_or(Ok(()), |hooks| self.scripts(hooks, folder, tree))
    }

    fn folders_around(&self) -> BTreeSet<PathBuf> {
        let roots = self.files.of_kind(Kind::Write).map(|grant| &grant.root);
        let above = roots.chain([&self.context.workspace]).flat_map(|root| root.ancestors());
        above.chain([&*self.context.home]).map(Path::to_owned).collect()
    }

    fn references(&mut self, folder: &Path) -> Result<()> {
        let context = self.context;
        let is_home = folder == context.home;
        let moved = if is_home { classes::profile().moved_places(context) } else { Vec::new() };
        let places = |name: &String| {
            let path = folder.join(name);
            let moved =
                moved.iter().filter_map(|(usual, to)| Some(to.join(paths::below(&path, usual)?)));
            moved.chain([path.clone()]).collect::<Vec<_>>()
        };
        PROFILE.imports.files.iter().flat_map(places).try_for_each(|path| self.imports(&path))?;
        // The user's own hooks run in the project.
        let project = if is_home { &context.workspace } else { folder };
        for hooks in &PROFILE.hooks {
            for path in hooks.names().iter().flat_map(places) {
                self.scripts(hooks, &path, project)?;
            }
        }
        Ok(())
    }

    fn imports(&mut self, place: &Path) -> Result<()> {
        let Imports { class, why, depth, .. } = &PROFILE.imports;
        let mut ahead: VecDeque<_> = self.files_at(place)?.into_iter().map(|it| (it, 0)).collect();
        let mut seen = BTreeSet::new();
        while let Some((file, hops)) = ahead.pop_front() {
            let Ok(real) = paths::resolve(&file).map(|found| found.path) else { continue };
            if hops == *depth || !seen.insert(file.clone()) {
                continue;
            }
            // Agents differ on which folder a linked file's imports start from.
            let folders: BTreeSet<_> =
                [file.parent(), real.parent()].into_iter().flatten().collect();
            for word in imported(&read(&file)) {
                for folder in &folders {
                    let path =
                        classes::place(&word, &self.context.home).unwrap_or(folder.join(&word));
                    // Much that looks like an import is none, so it must not keep a folder away.
                    let is_there = path.exists() && !path.is_dir();
                    let guard = Guard { is_file: !is_there, ..lenient(class, why) };
                    if !self.holds_own_folder(&path)
                        && self.guard_named(&path, &file, &guard)?
                        && is_there
                    {
                        ahead.push_back((path, hops + 1));
                    }
                }
            }
        }
        Ok(())
    }

    fn scripts(&mut self, hooks: &Hooks, place: &Path, project: &Path) -> Result<()> {
        let mut files = self.files_at(place)?;
        files.retain(|file| file.extension().is_none_or(|it| it != "sample"));
        for file in files {
            let (text, own) = (read(&file), file.parent().unwrap_or(project));
            let folders = Folders { project, own, home: &self.context.home };
            let named = hook_commands::values(&file, &text, &hooks.folder_keys);
            let named = named.iter().map(|folder| project.join(folder));
            let mut found: Vec<_> = named.filter(|it| !self.holds_own_folder(it)).collect();
            let commands = match hooks.keys.is_empty() {
                true => vec![text],
                false => hook_commands::values(&file, &text, &hooks.keys),
            };
            for command in &commands {
                found.extend(hook_commands::scripts(command, &folders)?);
            }
            for path in found {
                self.guard_named(&path, &file, &lenient(&hooks.class, &hooks.why))?;
            }
        }
        Ok(())
    }

    /// False if the class is declared, or if the path has a rule of its own: a secret must not be
    /// read here, and a package manager must be able to replace its packages.
    fn guard_named(&mut self, path: &Path, by: &Path, guard: &Guard) -> Result<bool> {
        self.spend(path)?;
        let files = &*self.files;
        let Ok(real) = paths::resolve(path).map(|found| found.path) else { return Ok(false) };
        let is_guarded = files.names.sensitive.iter().any(|(_, it)| it.cause == guard.cause)
            && !files.names.in_packages(path)
            && files.causes(&real, false).next().is_none();
        if is_guarded {
            self.guard(path, guard)?;
            // In another folder, the file that names it would name another path.
            if let Some((Ok(folder), name)) = by.parent().map(paths::resolve).zip(by.file_name()) {
                self.files.pin(folder.path.join(name));
            }
        }
        Ok(is_guarded)
    }

    /// A file, or the files below a folder.
    fn files_at(&mut self, place: &Path) -> Result<Vec<PathBuf>> {
        let (mut found, mut ahead) = (Vec::new(), vec![(place.to_owned(), 0)]);
        while let Some((path, depth)) = ahead.pop() {
            self.spend(place)?;
            let Ok(meta) = path.metadata() else { continue };
            if meta.is_file() {
                found.push(path);
            } else if meta.is_dir() && depth < MAX_DEPTH {
                let entries = path.read_dir().into_iter().flatten().flatten();
                ahead.extend(entries.map(|entry| (entry.path(), depth + 1)));
            }
        }
        Ok(found)
    }

    fn spend(&mut self, place: &Path) -> Result<()> {
        self.budget = self.budget.checked_sub(1).ok_or_else(|| scan::too_large(place))?;
        Ok(())
    }
}

fn lenient(class: &str, why: &str) -> Guard {
    Guard { why: why.to_owned(), is_lenient: true, ..protected(class) }
}

fn read(file: &Path) -> String {
    textfile::decode(&textfile::read_bytes(file, MAX_BYTES).unwrap_or_default())
}

/// The paths after each `@` that starts a word outside code. A `#` starts a place in the file.
fn imported(markdown: &str) -> BTreeSet<String> {
    // Emphasis takes `__init__.md` apart, so the source is read as well as its rendered text.
    let (mut texts, mut source, mut in_code) = (String::new(), markdown.as_bytes().to_vec(), false);
    for (event, span) in Parser::new(markdown).into_offset_iter() {
        if matches!(event, Event::Start(Tag::CodeBlock(_)) | Event::Code(_)) {
            source[span].fill(b' ');
        }
        match event {
            Event::Start(Tag::CodeBlock(_)) => in_code = true,
            Event::End(TagEnd::CodeBlock) => in_code = false,
            Event::Text(text) if !in_code => texts += &text,
            _ => texts.push('\n'),
        }
    }
    let text = format!("{texts}\n{}", String::from_utf8_lossy(&source)).replace("\\ ", "\0");
    let words = text.split_whitespace().map(|word| word.trim_start_matches(['*', '_']));
    let mut found = BTreeSet::new();
    for word in words.filter_map(|word| word.strip_prefix('@')) {
        let word = word.split('#').next().unwrap_or(word).replace('\0', " ");
        // Agents differ on whether a full stop after a path is a part of it.
        found.insert(word.trim_end_matches(|c: char| !c.is_alphanumeric()).to_owned());
        found.insert(word);
    }
    found.remove("");
    found
}
