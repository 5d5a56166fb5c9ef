//! `profiles/inference.yaml`, loaded.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use super::commands::base_name;
use crate::error::Result;
use crate::profiles;
use crate::yaml::Node;

pub struct Table {
    pub tools: Vec<Tool>,
    lists: HashMap<String, HashSet<String>>,
    wrappers: HashMap<String, Vec<String>>,
    code_flags: HashMap<String, String>,
    runners: HashMap<String, String>,
    places: HashMap<String, String>,
    /// The tools by each of their names, and by `import NAME`.
    index: HashMap<String, Vec<usize>>,
}

/// What some programs or modules need, and never name.
pub struct Tool {
    /// If there are any, it applies only to a command with one of them.
    pub verbs: Vec<String>,
    pub preset: Option<String>,
    pub programs: Vec<String>,
    pub rules: Vec<String>,
    pub may: String,
}

pub static TABLE: LazyLock<Table> = LazyLock::new(|| profiles::load!("inference.yaml", read));

fn read(root: &Node) -> Result<Table> {
    fn map<T>(node: &Node, value: impl Fn(&Node) -> Result<T>) -> Result<HashMap<String, T>> {
        node.entries()?.iter().map(|(key, it)| Ok((key.text()?.to_owned(), value(it)?))).collect()
    }
    fn texts<T: FromIterator<String>>(list: &Node) -> Result<T> {
        list.list()?.iter().map(text).collect()
    }
    let (mut tools, mut index) = (Vec::new(), HashMap::<_, Vec<_>>::new());
    for node in root.require("tools")?.list()? {
        node.only_keys(&["names", "imports", "verbs", "preset", "programs", "rules", "may"])?;
        let imports = node.texts("imports")?.into_iter().map(|name| format!("import {name}"));
        for key in node.texts("names")?.into_iter().chain(imports) {
            index.entry(key).or_default().push(tools.len());
        }
        tools.push(Tool {
            verbs: node.texts("verbs")?,
            preset: node.get("preset").map(text).transpose()?,
            programs: node.texts("programs")?,
            rules: node.texts("rules")?,
            may: node.get("may").map(text).transpose()?.unwrap_or_default(),
        });
    }
    Ok(Table {
        tools,
        index,
        lists: map(root.require("lists")?, texts)?,
        wrappers: map(root.require("wrappers")?, texts)?,
        code_flags: map(root.require("code-flags")?, text)?,
        runners: map(root.require("runners")?, text)?,
        places: map(root.require("places")?, text)?,
    })
}

fn text(node: &Node) -> Result<String> {
    node.text().map(str::to_owned)
}

impl Table {
    pub fn has(&self, list: &str, word: &str) -> bool {
        self.lists[list].contains(word)
    }

    pub fn any(&self, list: &str, test: impl Fn(&str) -> bool) -> bool {
        self.lists[list].iter().any(|word| test(word))
    }

    /// `key` is a program's name, or `import NAME`.
    pub fn tools_of(&self, key: &str) -> impl Iterator<Item = &Tool> {
        self.index.get(key).into_iter().flatten().map(|at| &self.tools[*at])
    }

    /// Whether a word is a program's name even in running text.
    pub fn is_well_known(&self, name: &str) -> bool {
        self.index.contains_key(name) || self.has("well-known", name)
    }

    /// The flags that take a value, if this program starts another.
    pub fn wrapper(&self, name: &str) -> Option<&[String]> {
        self.wrappers.get(name).map(Vec::as_slice)
    }

    /// The flag by which an interpreter takes code.
    pub fn code_flag(&self, program: &str) -> Option<&str> {
        let name = base_name(program).trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
        self.code_flags.get(name).map(String::as_str)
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
