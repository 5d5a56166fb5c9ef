//! `profiles/review.yaml`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use crate::authoring::pattern::Patterns;
use crate::error::Result;
use crate::profiles;
use crate::yaml::Node;

pub struct Profile {
    pub destructive: Vec<String>,
    pub git_verbs: Vec<String>,
    pub git_settings: Vec<String>,
    pub operators: Vec<String>,
    pub shells: Vec<String>,
    pub multi_call: Vec<String>,
    pub opaque: Vec<String>,
    pub find_actions: Vec<String>,
    pub variables: Vec<String>,
    pub leading: BTreeMap<String, Options>,
    /// What each of `patterns` finds.
    pub secrets: Vec<String>,
    pub patterns: Patterns,
}

pub struct Options {
    pub flags: Vec<String>,
    pub valued: Vec<String>,
}

pub static PROFILE: LazyLock<Profile> = LazyLock::new(|| {
    profiles::load!("review.yaml", |file: &Node| {
        let (mut secrets, mut patterns) = (Vec::new(), Vec::new());
        for (what, pattern) in file.require("secrets")?.entries()? {
            secrets.push(what.text()?.to_owned());
            patterns.push(pattern.text()?.to_owned());
        }
        Ok(Profile {
            destructive: file.texts("destructive")?,
            git_verbs: file.texts("git_verbs")?,
            git_settings: file.texts("git_settings")?,
            operators: file.texts("operators")?,
            shells: file.texts("shells")?,
            multi_call: file.texts("multi_call")?,
            opaque: file.texts("opaque")?,
            find_actions: file.texts("find_actions")?,
            variables: file.texts("variables")?,
            leading: file
                .require("leading")?
                .entries()?
                .iter()
                .map(options)
                .collect::<Result<_>>()?,
            secrets,
            patterns: Patterns::new(&patterns)?,
        })
    })
});

fn options((name, it): &(Node, Node)) -> Result<(String, Options)> {
    Ok((name.text()?.into(), Options { flags: it.texts("flags")?, valued: it.texts("valued")? }))
}
