//! What a skill can make Claude Code do that no jail and no hook sees.

use std::collections::BTreeSet;
use std::fmt::{self, Display};
use std::path::{Path, PathBuf};

use miniserde::json::Value;

use super::catalog::{Catalog, Plugin, expand, is_plugin, normalize};
use super::settings::JsonExt;
use crate::error::{Error, Result};
use crate::skill::{self, Kind, MAX_INSTRUCTION_BYTES, Skill};
use crate::{text, textfile, yaml};

const MAX_MENTIONS: usize = 20_000;
const MAX_MENTION_BYTES: usize = 4096;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Hazard {
    /// In this file, relative to the skill.
    FrontmatterHooks(PathBuf),
    LoadsAsPlugin,
    PluginHooks,
    PluginServers,
}

/// Not escaped.
impl Display for Hazard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::FrontmatterHooks(file) => {
                write!(f, "the hooks in {} run outside the jail", file.display())
            }
            Self::LoadsAsPlugin => f.write_str("it loads as a plugin, with no activation"),
            Self::PluginHooks => f.write_str("its plugin hooks run outside the jail"),
            Self::PluginServers => f.write_str("its MCP or other servers run outside the jail"),
        }
    }
}

pub fn hazards(skill: &Skill) -> Vec<Hazard> {
    let mut found = Vec::new();
    let mut files = match skill.kind {
        Kind::Command => vec![skill.place.clone()],
        _ => Vec::from_iter(skill::instructions_in(&skill.place).map(|it| skill.place.join(it))),
    };
    if matches!(skill.kind, Kind::Plugin { .. }) || is_plugin(&skill.place) {
        let plugin = Plugin::of(skill);
        let manifests = plugin.manifests();
        let has = |key: &str, file: &str| {
            manifests.iter().any(|manifest| !matches!(manifest.at(key), Value::Null))
                || textfile::is_present(&skill.place.join(file))
        };
        let is_folder = match &skill.kind {
            Kind::Plugin { market, .. } => market == skill::SKILLS_DIR,
            _ => true,
        };
        let has_servers = has("mcpServers", ".mcp.json")
            || has("lspServers", ".lsp.json")
            || has("monitors", "monitors/monitors.json");
        found.extend(has("hooks", "hooks/hooks.json").then_some(Hazard::PluginHooks));
        found.extend(has_servers.then_some(Hazard::PluginServers));
        found.extend(is_folder.then_some(Hazard::LoadsAsPlugin));
        files.extend(plugin.entries().into_iter().map(|entry| entry.file));
    }
    files.sort();
    files.dedup();
    for file in files.iter().filter(|file| has_hooks(file)) {
        let relative = file.strip_prefix(&skill.place).ok().filter(|_| skill.kind != Kind::Command);
        let name = relative.unwrap_or(Path::new(file.file_name().unwrap_or_default()));
        found.push(Hazard::FrontmatterHooks(name.to_owned()));
    }
    found
}

/// The `enabledPlugins` keys of the skill folders that put programs to work with no activation.
pub fn starting_plugins(catalog: &Catalog) -> BTreeSet<String> {
    let starts = |skill: &Skill| {
        let is_program = |it: &Hazard| matches!(it, Hazard::PluginHooks | Hazard::PluginServers);
        // A plugin's `bin` joins the PATH of every command.
        hazards(skill).iter().any(is_program) || textfile::is_present(&skill.place.join("bin"))
    };
    let plugins = catalog.folder_plugins().into_iter().filter(|plugin| starts(&plugin.skill));
    plugins.map(|plugin| plugin.folder_id()).collect()
}

/// Whether a file's frontmatter has `hooks`. Doubt counts as yes.
pub fn has_hooks(file: &Path) -> bool {
    textfile::read(file, MAX_INSTRUCTION_BYTES).map_or(true, |source| declares_hooks(&source.text))
}

fn declares_hooks(text: &str) -> bool {
    let Some(rest) = text.trim_start().strip_prefix("---") else { return false };
    let may_be_hooks = |line: &str| {
        let key = line.split_once(':').map_or(line, |(key, _)| key).trim();
        key.trim_matches(['"', '\'']) == "hooks"
            || key.starts_with(['{', '?', '*', '&', '!', '<'])
            || (key.starts_with('"') && key.contains('\\'))
    };
    // A harness may end the block at the first `---` anywhere, or only at a line of its own.
    let ends = [rest.find("---"), rest.find("\n---\n")];
    let mut blocks = ends.into_iter().map(|end| &rest[..end.unwrap_or(rest.len())]);
    blocks.any(|block| {
        (block.contains("hooks") || block.contains('\\'))
            && match yaml::parse("", block) {
                Ok(root) => {
                    ["hooks", "<<"].iter().any(|it| root.get(it).is_some_and(|it| !it.is_null()))
                }
                Err(_) => block.lines().any(may_be_hooks),
            }
    })
}

/// Every `@path` of a file that Claude Code would now read into the model's context. `cwd` is the
/// session's folder. Links are not resolved.
pub fn mentions(file: &Path, cwd: &Path, home: &Path) -> Result<Vec<PathBuf>> {
    let source = textfile::read(file, MAX_INSTRUCTION_BYTES)?;
    let folder = file.parent().unwrap_or(file);
    let is_part = |it: &&Path| it.ends_with("skills") || it.ends_with("commands");
    let plugin = folder.ancestors().find(|it| is_plugin(it));
    let plugin = plugin.or_else(|| folder.ancestors().find(is_part)?.parent()).unwrap_or(folder);
    let project = crate::state::absolute_variable("CLAUDE_PROJECT_DIR")?;
    let mut text = source.text.clone();
    for (name, value) in [
        ("${CLAUDE_SKILL_DIR}", folder),
        ("${CLAUDE_PLUGIN_ROOT}", plugin),
        ("${CLAUDE_PROJECT_DIR}", project.as_deref().unwrap_or(cwd)),
    ] {
        text = text.replace(name, &value.to_string_lossy());
    }
    let mut paths = BTreeSet::new();
    let too_many = || {
        Error::new(format!("{} has too many `@` mentions, or one that is too long", source.name))
    };
    for word in mentioned_words(&text).ok_or_else(too_many)? {
        if word.contains("${CLAUDE_") || word.contains("${user_config.") {
            let (name, word) = (&source.name, text::clip(word, 80));
            return Err(Error::new(format!(
                "{name} mentions `@{word}`, and which file that is cannot be known"
            ))
            .help("remove the `@`, so that the model reads the file with a tool"));
        }
        paths.insert(normalize(&expand(word, cwd, home)));
    }

    Ok(paths.into_iter().filter(|path| path.exists()).collect())
}

/// A mention starts a word, in code and comments too. It is quoted, or ends with the word's last
/// letter or digit. A `#` starts a range of lines. None past the limits.
pub fn mentioned_words(text: &str) -> Option<Vec<&str>> {
    let mut words = Vec::new();
    for (at, _) in text.match_indices('@') {
        if text[..at].ends_with(|c: char| c.is_ascii_graphic()) {
            continue;
        }
        let rest = &text[at + 1..];
        let quoted = rest.strip_prefix('"').and_then(|rest| Some(rest.split_once('"')?.0));
        let is_space = |c: char| (c.is_whitespace() && c != '\u{85}') || c == '\u{feff}';
        let word = rest.split(is_space).next().unwrap_or(rest);
        if word.len() > MAX_MENTION_BYTES || words.len() > MAX_MENTIONS {
            return None;
        }
        let ascii = word.trim_end_matches(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        let any = word.trim_end_matches(|c: char| !c.is_alphanumeric() && c != '_');
        for word in quoted.into_iter().chain([ascii, any]) {
            words.push(word.split('#').next().unwrap_or(word).trim());
        }
    }
    words.retain(|word| !word.is_empty());
    Some(words)
}
