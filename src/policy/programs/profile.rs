//! `profiles/programs.yaml`, loaded.

use std::ffi::OsStr;
use std::sync::LazyLock;

use crate::error::Result;
use crate::profiles;
use crate::yaml::Node;

pub struct Profile {
    pub never: Vec<String>,
    pub interpreters: Vec<String>,
    pub multi_call: Vec<String>,
    pub general: Vec<String>,
    pub needs: Vec<Needs>,
    pub managers: Vec<Manager>,
}

pub struct Needs {
    pub names: Vec<String>,
    pub spelt: Vec<String>,
    pub landmarks: Vec<String>,
    pub helpers: Vec<String>,
    pub starts: Vec<String>,
    pub trees: Vec<String>,
    pub read: Vec<String>,
    pub packages: Vec<String>,
    pub env: Vec<(String, String)>,
}

pub struct Manager {
    pub name: String,
    /// The variable that moves its folder.
    pub root: String,
    /// The file that picks a version, if it manages one tool.
    pub local: Option<String>,
    /// The files that pick versions, if it manages many.
    pub tools: Vec<String>,
    pub aliases: Vec<(String, String)>,
}

pub static PROFILE: LazyLock<Profile> = LazyLock::new(|| {
    profiles::load!("programs.yaml", |node| {
        node.only_keys(&["never", "interpreters", "multi-call", "general", "needs", "managers"])?;
        let items = |key| node.get(key).map_or(Ok(&[][..]), Node::list);
        Ok(Profile {
            never: node.texts("never")?,
            interpreters: node.texts("interpreters")?,
            multi_call: node.texts("multi-call")?,
            general: node.texts("general")?,
            needs: items("needs")?.iter().map(needs).collect::<Result<_>>()?,
            managers: items("managers")?.iter().map(manager).collect::<Result<_>>()?,
        })
    })
});

fn needs(node: &Node) -> Result<Needs> {
    node.only_keys(&[
        "names",
        "spelt",
        "landmarks",
        "helpers",
        "starts",
        "trees",
        "read",
        "packages",
        "env",
    ])?;
    Ok(Needs {
        names: node.texts("names")?,
        spelt: node.texts("spelt")?,
        landmarks: node.texts("landmarks")?,
        helpers: node.texts("helpers")?,
        starts: node.texts("starts")?,
        trees: node.texts("trees")?,
        read: node.texts("read")?,
        packages: node.texts("packages")?,
        env: pairs(node, "env")?,
    })
}

fn manager(node: &Node) -> Result<Manager> {
    node.only_keys(&["name", "root", "local", "tools", "aliases"])?;
    let text = |key| node.get(key).map(|value| value.text().map(str::to_owned)).transpose();
    Ok(Manager {
        name: text("name")?.ok_or_else(|| node.expected("a name"))?,
        root: text("root")?.ok_or_else(|| node.expected("a root"))?,
        local: text("local")?,
        tools: node.texts("tools")?,
        aliases: pairs(node, "aliases")?,
    })
}

fn pairs(node: &Node, key: &str) -> Result<Vec<(String, String)>> {
    let entries = node.get(key).map_or(Ok(&[][..]), Node::entries)?;
    entries.iter().map(|(name, value)| Ok((name.text()?.into(), value.text()?.into()))).collect()
}

/// Whether a file has one of these names, with or without a version such as `3.13t` after it.
pub fn is_named(file: &OsStr, names: &[impl AsRef<str>]) -> bool {
    let is_version = |rest: &[u8]| match rest {
        [] => true,
        [b'0'..=b'9', digits @ .., b'a'..=b'z'] | [b'0'..=b'9', digits @ ..] => {
            digits.iter().all(|byte| matches!(byte, b'0'..=b'9' | b'.'))
        }
        _ => false,
    };
    let file = file.as_encoded_bytes();
    names.iter().any(|name| file.strip_prefix(name.as_ref().as_bytes()).is_some_and(is_version))
}
