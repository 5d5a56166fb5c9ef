//! What a skill's frontmatter says of its needs: `allowed-tools` and `metadata.*.requires`.

use super::sources::Text;
use super::table::TABLE;
use crate::shell::found::{UNKNOWN, What};
use crate::skill::frontmatter::{self, Block, Frontmatter};
use crate::yaml::{self, Node};

/// Where the body starts, and each sign with its line.
pub fn read(text: &Text) -> (usize, Vec<(What, usize)>) {
    let Frontmatter::Found(block) = frontmatter::find(&text.source) else { return (0, Vec::new()) };
    let mut signs = Vec::new();
    allowed_tools(block, &mut signs);
    let metadata = block.entries("metadata").into_iter().find(|entry| entry.key == "metadata");
    if let Some(metadata) = metadata.and_then(|entry| entry.value().ok()) {
        requires(&metadata, 2, &mut signs);
    }
    (block.span().end, signs)
}

/// Its items stand in a list, or between commas or spaces, and it is often not valid YAML.
fn allowed_tools(block: Block, signs: &mut Vec<(What, usize)>) {
    let entries = block.entries("allowed-tools");
    let entry = entries.iter().filter(|entry| entry.key == "allowed-tools");
    for line in entry.flat_map(|entry| entry.block.lines()) {
        let mut inside = false;
        let items = line.text().split(|c: char| {
            inside = c == '(' || inside && c != ')';
            !inside && (c.is_whitespace() || ",[]\"')".contains(c))
        });
        let number = line.origin().line;
        signs.extend(items.filter_map(tool).map(|sign| (sign, number)));
    }
}

fn tool(item: &str) -> Option<What> {
    Some(match item.split_once('(').unwrap_or((item, "")) {
        ("Bash", pattern) => {
            let words = pattern.split([' ', ':']).take_while(|word| !word.contains('*'));
            What::Shell(words.collect::<Vec<_>>().join(" "))
        }
        ("WebFetch", pattern) => What::Call(pattern.strip_prefix("domain:")?.into()),
        (name, _) if TABLE.has("writing-tools", name) => What::Write(UNKNOWN.into()),
        (name, _) if name == "WebSearch" || name.starts_with("mcp__") => What::Tool(name.into()),
        _ => return None,
    })
}

/// A vendor's block is a map, or JSON in a string.
fn requires(node: &Node, depth: usize, signs: &mut Vec<(What, usize)>) {
    if let Ok(json) = node.text() {
        let parsed = json.starts_with('{').then(|| yaml::parse_string(json, &node.origin));
        return parsed.into_iter().flatten().for_each(|map| within(&map, depth, signs));
    }
    within(node, depth, signs);
}

fn within(map: &Node, depth: usize, signs: &mut Vec<(What, usize)>) {
    let mut each = |node: Option<&Node>, what: fn(String) -> What| {
        let items = node.into_iter().flat_map(|it| it.list().unwrap_or(std::slice::from_ref(it)));
        for item in items {
            let name = item.text().ok().map(str::to_owned);
            signs.extend(name.map(|name| (what(name), item.origin.line)));
        }
    };
    let listed = |key| map.get("requires")?.get(key);
    each(listed("bins"), |name| What::Command(vec![name]));
    each(listed("anyBins"), |name| What::Command(vec![name]));
    each(listed("env"), What::Variable);
    each(map.get("primaryEnv"), What::Variable);
    for (_, vendor) in map.entries().unwrap_or_default().iter().filter(|_| depth > 1) {
        requires(vendor, depth - 1, signs);
    }
}
