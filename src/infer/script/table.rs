//! The calls that are known, from `profiles/script-calls.yaml`.

use std::collections::HashMap;
use std::sync::LazyLock;

use miniserde::Deserialize;

use super::value::Value;
use crate::profiles;

/// What a call does. The profile describes each.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
pub enum Action {
    Run,
    RunWords,
    Shell,
    Which,
    Fetch,
    Send,
    Visit,
    Request,
    Connect,
    ConnectTls,
    Client,
    Open,
    Read,
    Write,
    Save,
    Copy,
    Move,
    Variable,
    SetVariable,
    Import,
    Encode,
    Decode,
    Evaluate,
    Same,
    Join,
    Parent,
    Url,
    Temporary,
}

profiles::embed!(pub static PROFILE: Profile = "script-calls.yaml");

/// The profile explains each field.
#[derive(Deserialize)]
pub struct Profile {
    #[serde(rename = "endpoint-words")]
    pub endpoint_words: Vec<String>,
    #[serde(rename = "request-words")]
    pub request_words: Vec<String>,
    #[serde(rename = "link-words")]
    pub link_words: Vec<String>,
    python: Names,
    javascript: Names,
}

#[derive(Deserialize)]
struct Names {
    environment: String,
    aliases: HashMap<String, String>,
    values: HashMap<String, String>,
    calls: Vec<Calls>,
}

#[derive(Deserialize)]
struct Calls {
    action: Action,
    names: Vec<String>,
}

/// One language's part of the profile, with each call under its full name.
pub struct Table {
    pub calls: HashMap<String, Action>,
    pub environment: String,
    names: &'static Names,
}

pub static PYTHON: LazyLock<Table> = LazyLock::new(|| Table::new(&PROFILE.python));
pub static JAVASCRIPT: LazyLock<Table> = LazyLock::new(|| Table::new(&PROFILE.javascript));

impl Table {
    fn new(names: &'static Names) -> Self {
        let mut calls = HashMap::new();
        for group in &names.calls {
            for short in &group.names {
                let (owner, members) = short.split_at(short.rfind('.').map_or(0, |dot| dot + 1));
                calls.extend(members.split(' ').map(|it| (format!("{owner}{it}"), group.action)));
            }
        }
        Self { calls, environment: names.environment.clone(), names }
    }

    /// What a full name stands for.
    pub fn resolve(&self, name: String) -> Value {
        match self.names.values.get(&name) {
            Some(text) => Value::text(text),
            None => Value::Name(self.names.aliases.get(&name).cloned().unwrap_or(name)),
        }
    }
}
