//! A manifest as it was written: its lines for a lock, its rules, and its text for a copy.

use miniserde::json;

use super::{Manifest, read};
use crate::yaml::{Node, Value};

impl Manifest {
    /// A line such as `fs.read $WORKSPACE` for each rule, sorted. Layout, order and comments change
    /// nothing, and neither does what a later release puts into a preset.
    pub fn lines(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for (key, node) in self.sections() {
            flatten(&plain(key), node, &mut lines);
        }
        lines.sort();
        lines.dedup();
        lines
    }

    /// Each rule that is written out, as `grant` takes it if it can, with the node that holds it.
    pub fn rules(&self) -> Vec<(String, &Node)> {
        let mut found = Vec::new();
        self.sections().for_each(|(key, node)| leaves(&plain(key), node, &mut found));
        found.into_iter().map(|(key, node)| (as_rule(&key, node), node)).collect()
    }

    /// The name of the file that it was read from.
    pub fn file(&self) -> Option<&str> {
        self.written.as_ref().map(|root| root.origin.source.name.as_str())
    }

    /// The text of a file that says the same.
    pub fn text(&self) -> String {
        let lines = self.sections().map(|(key, node)| format!("{}: {}\n", plain(key), flow(node)));
        std::iter::once("version: 1\n".to_owned()).chain(lines).collect()
    }

    fn sections(&self) -> impl Iterator<Item = &(Node, Node)> {
        let entries = self.written.iter().flat_map(|root| root.entries().unwrap_or_default());
        entries.filter(|(key, _)| plain(key) != "version")
    }
}

/// Each item of a list and each single value, with its dotted key.
fn leaves<'a>(key: &str, node: &'a Node, found: &mut Vec<(String, &'a Node)>) {
    match &node.value {
        Value::Null => {}
        Value::Text(_) => found.push((key.to_owned(), node)),
        Value::List(items) => found.extend(items.iter().map(|item| (key.to_owned(), item))),
        Value::Map(entries) => {
            for (inner, node) in entries {
                leaves(&format!("{key}.{}", plain(inner)), node, found);
            }
        }
    }
}

pub(super) fn flatten(key: &str, node: &Node, lines: &mut Vec<String>) {
    let mut found = Vec::new();
    leaves(key, node, &mut found);
    lines.extend(found.iter().map(|(key, node)| format!("{key} {}", plain(node))));
}

fn as_rule(key: &str, node: &Node) -> String {
    let prefix = read::CAPABILITIES.iter().find(|(.., section)| *section == key);
    match (key, node.text(), prefix) {
        ("presets" | "capabilities", Ok(text), _) => text.to_owned(),
        ("uses", Ok(name), _) => format!("uses:{name}"),
        ("declare", ..) => {
            let parts = ["class", "path"].into_iter().filter_map(|key| node.get(key));
            parts.fold("class".to_owned(), |rule, part| format!("{rule}:{}", plain(part)))
        }
        ("net.allow", Err(_), _) => {
            let lists = ["methods", "paths"]
                .into_iter()
                .flat_map(|key| node.texts(key).unwrap_or_default());
            let host = node.get("host").map(plain).unwrap_or_default();
            format!("network:{host} (only {})", Vec::from_iter(lists).join(" "))
        }
        (_, Ok(value), _) if key.starts_with("limits.") => {
            format!("{}:{value}", key.replacen("limits.", "limit:", 1))
        }
        (_, Ok(text), Some((prefix, ..))) => format!("{prefix}{text}"),
        _ => format!("{key} {}", plain(node)),
    }
}

pub(super) fn plain(node: &Node) -> String {
    node.text().map_or_else(|_| flow(node), str::to_owned)
}

/// YAML on one line. Keys need no quotes, as a valid manifest has only our own.
fn flow(node: &Node) -> String {
    match &node.value {
        Value::Null => "null".to_owned(),
        Value::Text(text) => json::to_string(text),
        Value::List(items) => {
            format!("[{}]", items.iter().map(flow).collect::<Vec<_>>().join(", "))
        }
        Value::Map(entries) => {
            let entry = |(key, node): &(Node, Node)| format!("{}: {}", plain(key), flow(node));
            format!("{{ {} }}", entries.iter().map(entry).collect::<Vec<_>>().join(", "))
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::manifest::parse;

    #[test]
    fn a_copy_says_what_the_original_says_however_that_is_laid_out() {
        let text = "permissions:\n  exec: { shell: yes }\n  env:\n  fs:\n    read: ['~/a \"b\"', /é]\n  \
                    net: { allow: [{ host: a.test, methods: [GET] }] }\n";
        let original = parse("original", text).unwrap();
        let lines = [
            "exec.shell yes",
            "fs.read /é",
            "fs.read ~/a \"b\"",
            "net.allow { host: \"a.test\", methods: [\"GET\"] }",
        ];
        assert_eq!(original.lines(), lines);
        assert_eq!(parse("copy", &original.text()).unwrap().lines(), lines);
    }
}
