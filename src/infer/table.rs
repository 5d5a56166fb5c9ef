//! `profiles/inference.yaml`, loaded.

use std::collections::HashMap;

use miniserde::Deserialize;

use super::commands::base_name;
use super::sources::Language;
use crate::profiles::{self, List};
use crate::shell::Knowledge;
use crate::shell::found::Step;

profiles::embed!(pub static TABLE: Table = "inference.yaml");

/// The profile explains each field.
#[derive(Deserialize)]
pub struct Table {
    pub tools: Vec<Tool>,
    pub chains: Vec<Chain>,
    languages: HashMap<String, Language>,
    interpreters: HashMap<String, Language>,
    lists: HashMap<String, Vec<String>>,
    wrappers: HashMap<String, Vec<String>>,
    #[serde(rename = "code-flags")]
    code_flags: HashMap<String, String>,
    runners: HashMap<String, String>,
    places: HashMap<String, String>,
}

/// What some programs or modules need, and never name.
#[derive(Deserialize)]
pub struct Tool {
    names: List<String>,
    imports: List<String>,
    /// If there are any, it applies only to a command with one of them.
    pub verbs: List<String>,
    pub preset: Option<String>,
    pub programs: List<String>,
    pub rules: List<String>,
    pub may: Option<String>,
}

#[derive(Deserialize)]
pub struct Chain {
    pub flag: String,
    pub steps: Vec<Step>,
    pub words: String,
}

impl Table {
    pub fn has(&self, list: &str, word: &str) -> bool {
        self.any(list, |it| it == word)
    }

    pub fn any(&self, list: &str, test: impl Fn(&str) -> bool) -> bool {
        self.lists[list].iter().any(|word| test(word))
    }

    /// `key` is a program's name, or `import NAME`.
    pub fn tools_of(&self, key: &str) -> impl Iterator<Item = &Tool> {
        self.tools.iter().filter(move |tool| match key.strip_prefix("import ") {
            Some(module) => tool.imports.iter().any(|it| it == module),
            None => tool.names.iter().any(|it| it == key),
        })
    }

    /// Whether a word is a program's name even in running text.
    pub fn is_well_known(&self, name: &str) -> bool {
        self.tools_of(name).next().is_some() || self.has("well-known", name)
    }

    /// The flags that take a value, if this program starts another.
    pub fn wrapper(&self, name: &str) -> Option<&[String]> {
        self.wrappers.get(name).map(Vec::as_slice)
    }

    /// The flag by which an interpreter takes code.
    pub fn code_flag(&self, program: &str) -> Option<&str> {
        self.code_flags.get(unversioned(program)).map(String::as_str)
    }

    /// By a file's extension, or a fence's label.
    pub fn language(&self, name: &str) -> Option<Language> {
        self.languages.get(name).copied()
    }

    pub fn language_of_program(&self, program: &str) -> Option<Language> {
        self.interpreters.get(unversioned(program)).copied()
    }

    pub fn runner(&self, extension: &str) -> Option<&str> {
        self.runners.get(extension).map(String::as_str)
    }

    /// The folder that a variable stands for.
    pub fn place_of(&self, variable: &str) -> Option<&str> {
        self.places.get(variable).map(String::as_str)
    }

    pub fn is_endpoint(&self, variable: &str) -> bool {
        variable.to_ascii_uppercase().split('_').any(|word| self.has("endpoint-words", word))
    }

    pub fn is_setting(&self, variable: &str) -> bool {
        self.any("setting-endings", |ending| variable.ends_with(ending))
    }

    /// Whether a variable in a fence is a blank for the agent to fill in.
    pub fn is_blank(&self, variable: &str) -> bool {
        let is_blank = |(_, last)| self.has("blank-words", last);
        variable.rsplit_once('_').is_none_or(is_blank)
    }
}

fn unversioned(program: &str) -> &str {
    base_name(program).trim_end_matches(|c: char| c.is_ascii_digit() || c == '.')
}

impl Knowledge for Table {
    fn is_wrapper(&self, program: &str) -> bool {
        self.wrapper(program).is_some()
    }

    fn code_flag(&self, program: &str) -> Option<&str> {
        self.code_flag(program)
    }

    fn place_of(&self, variable: &str) -> Option<&str> {
        self.place_of(variable)
    }

    fn is_endpoint(&self, variable: &str) -> bool {
        self.is_endpoint(variable)
    }
}

#[cfg(test)]
mod tests {
    use super::TABLE;

    #[test]
    fn every_preset_that_a_tool_names_is_shipped() {
        let rules = TABLE.tools.iter().flat_map(|tool| tool.rules.iter().chain(&tool.preset));
        for preset in rules.filter(|rule| !rule.contains(':')) {
            assert!(crate::manifest::preset_names().any(|it| it == preset), "{preset}");
        }
    }
}
