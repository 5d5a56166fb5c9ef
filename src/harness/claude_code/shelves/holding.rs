//! From a path to the installed skill that it lies in. This runs on every file tool call.

use std::path::{Path, PathBuf};

use super::{Entry, Shelves, expand, shelved, walk};
use crate::paths;
use crate::skill::Skill;

/// How many of a command's words are looked up.
const MAX_WORDS: usize = 64;

/// An installed place, and what it resolves to.
struct Place {
    spelt: PathBuf,
    real: PathBuf,
}

impl Shelves {
    /// The skill that an absolute path leads into, or leads through.
    pub fn holding(&self, path: &Path) -> Option<Skill> {
        self.holding_among(path, &self.places())
    }

    /// The skills whose files a shell command names. A command can hide a name, so this can miss.
    pub fn mentioned_in(&self, command: &str, cwd: &Path) -> Vec<Skill> {
        let mut command = command.to_owned();
        for (name, value) in [
            ("HOME", &self.home),
            ("CLAUDE_CONFIG_DIR", &self.config),
            ("CLAUDE_PROJECT_DIR", &self.workspace),
        ] {
            // Spaces are hidden from the cut into words.
            let value = value.to_string_lossy().replace(' ', "\0");
            command = command
                .replace(&format!("${{{name}}}"), &value)
                .replace(&format!("${name}"), &value);
        }
        let command = command.replace("\\ ", "\0");
        let bare = command.replace(['"', '\''], "");
        let words = bare.split(|c: char| c.is_whitespace() || ";&|<>()`=".contains(c));
        let quoted = ['"', '\''].into_iter().flat_map(|it| command.split(it).skip(1).step_by(2));
        let mut words: Vec<&str> = words.chain(quoted).filter(|word| word.contains('/')).collect();
        words.sort_by_key(|word| (!word.contains("skills") && !word.contains("plugins"), *word));
        words.dedup();

        let places = self.places();
        let paths =
            words.iter().take(MAX_WORDS).map(|it| expand(&it.replace('\0', " "), cwd, &self.home));
        let mut skills = Vec::new();
        for skill in paths.chain([cwd.to_owned()]).filter_map(|it| self.holding_among(&it, &places))
        {
            if !skills.contains(&skill) {
                skills.push(skill);
            }
        }
        skills
    }

    /// Each `skills/` folder, and each skill that is linked into one.
    fn places(&self) -> [Vec<Place>; 2] {
        let place = |spelt: PathBuf| Some(Place { real: spelt.canonicalize().ok()?, spelt });
        let shelves: Vec<Place> =
            self.shelves().iter().filter_map(|it| place(it.folder.join("skills"))).collect();
        let entries = shelves.iter().flat_map(|shelf| shelf.spelt.read_dir()).flatten().flatten();
        let links = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_symlink()));
        let links = links.filter_map(|entry| place(entry.path())).collect();
        [shelves, links]
    }

    fn holding_among(&self, path: &Path, [shelves, links]: &[Vec<Place>; 2]) -> Option<Skill> {
        let found = paths::resolve(path).ok()?;
        let mut ways = found.links.iter().map(|link| &link.at).chain([&found.path]);
        ways.find_map(|real| {
            let inside = shelves.iter().filter_map(|shelf| {
                Some(shelf.spelt.join(paths::below(real, &shelf.real)?.iter().next()?))
            });
            let linked = links.iter().filter(|link| paths::within(real, &link.real));
            let is_shelved = |it: &&Path| it.parent().is_some_and(|up| self.is_skills_folder(up));
            let mut known = inside.chain(linked.map(|link| link.spelt.clone()));
            known
                .find_map(|folder| shelved(&folder).ok())
                .or_else(|| self.plugin_holding(real))
                .or_else(|| real.ancestors().filter(is_shelved).flat_map(shelved).last())
                .or_else(|| self.command_holding(real))
                .filter(|skill| !self.is_ours(skill))
        })
    }

    fn command_holding(&self, real: &Path) -> Option<Skill> {
        if !walk::is_markdown(real) && !real.iter().any(|part| part == "commands") {
            return None;
        }
        let files =
            self.shelves().iter().flat_map(|it| walk::markdown(&it.folder.join("commands")));
        let mut skills = files.filter_map(|(name, file)| Entry::command(name, file));
        skills.find(|entry| paths::within(real, &entry.skill.root)).map(|entry| entry.skill)
    }
}
