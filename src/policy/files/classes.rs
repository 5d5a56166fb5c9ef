//! The sensitive classes, from `profiles/classes.yaml`.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use super::names::Harness;
use super::{Cause, Guard};
use crate::error::{Error, Result};
use crate::manifest::Manifest;
use crate::policy::Context;
use crate::profiles;
use crate::yaml::Node;

pub const GIT_HOOKS: &str = "git-hooks";
/// Declared like a class, though it is a right and not a set of paths.
pub const RUN_WRITTEN_CODE: &str = "run-written-code";

pub struct Profile {
    pub classes: Vec<Class>,
    /// Each variable that moves a place, with the usual place.
    moved: Vec<(String, String)>,
    link_depths: Vec<(String, String)>,
    pub ordinary: Vec<String>,
    pub packages: Vec<String>,
    pub harness: Harness,
    pub harness_paths: Vec<String>,
}

pub struct Class {
    pub name: String,
    pub about: String,
    /// Each name or path, and whether it is hidden.
    entries: Vec<(String, bool)>,
}

pub fn profile() -> &'static Profile {
    static PROFILE: LazyLock<Profile> = LazyLock::new(|| profiles::load!("classes.yaml", read));
    &PROFILE
}

fn read(file: &Node) -> Result<Profile> {
    let text = |node: &Node, key| node.require(key)?.text().map(str::to_owned);
    let mut classes = Vec::new();
    for (name, class) in file.require("classes")?.entries()? {
        class.only_keys(&["about", "hidden", "protected"])?;
        let hidden = class.texts("hidden")?.into_iter().map(|entry| (entry, true));
        let protected = class.texts("protected")?.into_iter().map(|entry| (entry, false));
        let entries = hidden.chain(protected).collect();
        classes.push(Class {
            name: name.text()?.to_owned(),
            about: text(class, "about")?,
            entries,
        });
    }
    let pairs = |key| -> Result<Vec<(String, String)>> {
        let entries = file.require(key)?.entries()?.iter();
        entries.map(|(key, value)| Ok((key.text()?.into(), value.text()?.into()))).collect()
    };
    let harness = file.require("harness")?;
    Ok(Profile {
        classes,
        moved: pairs("moved")?,
        link_depths: pairs("link-depth")?,
        ordinary: file.texts("ordinary")?,
        packages: file.texts("packages")?,
        harness_paths: harness.texts("never-paths")?,
        harness: Harness {
            folder: text(harness, "folder")?,
            ordinary: text(harness, "ordinary")?,
            never: harness.texts("never")?,
        },
    })
}

/// Every name that `declare` accepts.
pub fn declarable() -> impl Iterator<Item = &'static str> {
    profile().classes.iter().map(|class| class.name.as_str()).chain([RUN_WRITTEN_CODE])
}

pub fn declared(manifest: &Manifest) -> Result<Vec<&'static str>> {
    let known = |rule: &crate::manifest::Rule<crate::manifest::Declaration>| {
        declarable().find(|name| *name == rule.value.class).ok_or_else(|| {
            Error::unknown("class", &rule.value.class, declarable()).at(&rule.origin)
        })
    };
    manifest.declared.iter().map(known).collect()
}

/// What a class holds, in plain words.
pub fn about(name: &str) -> &'static str {
    let class = profile().classes.iter().find(|class| class.name == name);
    class.map_or("code that is both written and run", |class| &class.about)
}

/// Whether reading some of a class is sensitive, and not only writing it.
pub fn is_secret(name: &str) -> bool {
    let mut classes = profile().classes.iter();
    classes.any(|class| class.name == name && class.entries.iter().any(|(_, hides)| *hides))
}

/// The path that an entry of a profile names, unless the entry is a bare name.
pub fn place(entry: &str, home: &Path) -> Option<PathBuf> {
    match entry.strip_prefix("~/") {
        Some(rest) => Some(home.join(rest)),
        None => entry.starts_with('/').then(|| entry.into()),
    }
}

impl Profile {
    /// Each usual place that the user's variables move, with where it is.
    pub fn moved_places(&self, context: &Context) -> Vec<(PathBuf, PathBuf)> {
        let places = self.moved.iter().filter_map(|(variable, usual)| {
            let moved = PathBuf::from(context.var(variable)?);
            Some((place(usual, &context.home)?, moved))
        });
        places.filter(|(usual, moved)| moved.is_absolute() && moved != usual).collect()
    }

    /// How many levels of a sensitive folder are searched for links that lead out of it.
    pub fn link_depth(&self, cause: &Cause) -> usize {
        let Cause::Class(class) = cause else { return 1 };
        let own = self.link_depths.iter().find(|(name, _)| name == class);
        own.and_then(|(_, depth)| depth.parse().ok()).unwrap_or(2)
    }
}

impl Class {
    fn guard(&self, hides: bool) -> Guard {
        Guard { hides, cause: Cause::Class(self.name.clone()) }
    }

    pub fn names(&self) -> impl Iterator<Item = (String, Guard)> {
        let names = self.entries.iter().filter(|(entry, _)| !entry.contains('/'));
        names.map(|(name, hides)| (name.clone(), self.guard(*hides)))
    }

    pub fn places(&self, home: &Path) -> impl Iterator<Item = (PathBuf, Guard)> {
        self.entries
            .iter()
            .filter_map(move |(entry, hides)| Some((place(entry, home)?, self.guard(*hides))))
    }
}
