//! The calls that are known, from `profiles/script-calls.yaml`.

use std::collections::HashMap;
use std::sync::LazyLock;

use super::Language;
use super::value::Value;
use crate::error::{Error, Result};
use crate::profiles;
use crate::yaml::Node;

/// What a call does. The profile describes each.
#[derive(Clone, Copy, Debug, PartialEq)]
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

const ACTIONS: [(&str, Action); 28] = [
    ("run", Action::Run),
    ("run-words", Action::RunWords),
    ("shell", Action::Shell),
    ("which", Action::Which),
    ("fetch", Action::Fetch),
    ("send", Action::Send),
    ("visit", Action::Visit),
    ("request", Action::Request),
    ("connect", Action::Connect),
    ("connect-tls", Action::ConnectTls),
    ("client", Action::Client),
    ("open", Action::Open),
    ("read", Action::Read),
    ("write", Action::Write),
    ("save", Action::Save),
    ("copy", Action::Copy),
    ("move", Action::Move),
    ("variable", Action::Variable),
    ("set-variable", Action::SetVariable),
    ("import", Action::Import),
    ("encode", Action::Encode),
    ("decode", Action::Decode),
    ("evaluate", Action::Evaluate),
    ("same", Action::Same),
    ("join", Action::Join),
    ("parent", Action::Parent),
    ("url", Action::Url),
    ("temporary", Action::Temporary),
];

pub struct Table {
    pub calls: HashMap<String, Action>,
    /// Names that stand for another name, or for a text.
    known: HashMap<String, Value>,
    pub environment: String,
    pub endpoint_words: Vec<String>,
    pub request_words: Vec<String>,
    pub link_words: Vec<String>,
}

static TABLES: LazyLock<[Table; 2]> = LazyLock::new(|| {
    profiles::load!("script-calls.yaml", |file| {
        Ok([Table::read(file, "python")?, Table::read(file, "javascript")?])
    })
});

impl Table {
    pub fn of(language: Language) -> &'static Self {
        &TABLES[language as usize]
    }

    fn read(file: &Node, language: &str) -> Result<Self> {
        let node = file.require(language)?;
        let (mut calls, mut known) = (HashMap::new(), HashMap::new());
        for (key, names) in node.require("calls")?.entries()? {
            let key = key.text()?;
            let action = ACTIONS.iter().find(|(name, _)| *name == key);
            let action = action.ok_or_else(|| Error::new(format!("no action is named {key}")))?.1;
            for names in names.list()? {
                let (owner, members) =
                    names.text()?.rsplit_once('.').unwrap_or(("-", names.text()?));
                for member in members.split(' ') {
                    let name =
                        if owner == "-" { member.into() } else { format!("{owner}.{member}") };
                    calls.insert(name, action);
                }
            }
        }
        for (name, other) in node.require("aliases")?.entries()? {
            known.insert(name.text()?.into(), Value::Name(other.text()?.into()));
        }
        for (name, text) in node.require("values")?.entries()? {
            known.insert(name.text()?.into(), Value::text(text.text()?));
        }
        Ok(Self {
            calls,
            known,
            environment: node.require("environment")?.text()?.into(),
            endpoint_words: file.texts("endpoint-words")?,
            request_words: file.texts("request-words")?,
            link_words: file.texts("link-words")?,
        })
    }

    /// What a full name stands for.
    pub fn resolve(&self, name: String) -> Value {
        self.known.get(&name).cloned().unwrap_or(Value::Name(name))
    }
}
