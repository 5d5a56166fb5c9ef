//! Results as a SARIF 2.1.0 log, which code hosts show beside the lines that they are about.

use std::collections::BTreeMap;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use miniserde::json::{Number, Value};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};

use crate::text::escape;

const SCHEMA: &str =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";

pub struct Entry<'a> {
    pub rule: &'a str,
    /// What the rule is about.
    pub about: &'a str,
    /// `error`, `warning` or `note`.
    pub level: &'static str,
    pub message: String,
    pub file: PathBuf,
    pub line: usize,
    /// Figures that SARIF has no place for.
    pub properties: Vec<(&'static str, usize)>,
    /// The reason, if it is waived.
    pub waived: Option<&'a str>,
}

pub fn log(command: &str, entries: &[Entry]) -> Value {
    let rules: BTreeMap<&str, &str> = entries.iter().map(|it| (it.rule, it.about)).collect();
    let rule = |(id, about)| object([("id", text(id)), ("shortDescription", message(about))]);
    let driver = object([
        ("name", text(&format!("skilljail {command}"))),
        ("version", text(env!("CARGO_PKG_VERSION"))),
        ("rules", list(rules.into_iter().map(rule))),
    ]);
    let here = std::env::current_dir().unwrap_or_default();
    let results = list(entries.iter().map(|entry| result(entry, &here)));
    let run = object([("tool", object([("driver", driver)])), ("results", results)]);
    object([("$schema", text(SCHEMA)), ("version", text("2.1.0")), ("runs", list([run]))])
}

fn result(entry: &Entry, here: &Path) -> Value {
    let place = object([
        ("artifactLocation", object([("uri", text(&uri(&entry.file, here)))])),
        ("region", object([("startLine", number(entry.line.max(1)))])),
    ]);
    let waiver = |why| object([("kind", text("external")), ("justification", text(why))]);
    object([
        ("ruleId", text(entry.rule)),
        ("level", text(entry.level)),
        ("message", message(&entry.message)),
        ("locations", list([object([("physicalLocation", place)])])),
        ("suppressions", list(entry.waived.map(waiver))),
        ("properties", object(entry.properties.iter().map(|(name, it)| (*name, number(*it))))),
    ])
}

/// In a message, brackets make a link and braces a placeholder.
fn message(words: &str) -> Value {
    let plain = escape(words).replace('\\', "\\\\").replace('[', "\\[").replace(']', "\\]");
    object([("text", text(&plain.replace('{', "{{").replace('}', "}}")))])
}

/// Relative to the current folder, if the file is below it.
fn uri(file: &Path, here: &Path) -> String {
    let path = file.strip_prefix(here).or_else(|_| file.strip_prefix(".")).unwrap_or(file);
    const ESCAPED: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_').remove(b'~');
    let scheme = if path.is_absolute() { "file://" } else { "" };
    format!("{scheme}{}", percent_encode(path.as_os_str().as_bytes(), ESCAPED))
}

fn object<'a>(entries: impl IntoIterator<Item = (&'a str, Value)>) -> Value {
    Value::Object(entries.into_iter().map(|(key, value)| (key.to_owned(), value)).collect())
}

fn list(items: impl IntoIterator<Item = Value>) -> Value {
    Value::Array(items.into_iter().collect())
}

fn text(text: &str) -> Value {
    Value::String(text.to_owned())
}

fn number(number: usize) -> Value {
    Value::Number(Number::U64(number as u64))
}
