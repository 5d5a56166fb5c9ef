//! Claude Code's JSON files, read leniently: what is absent or broken says nothing.

use std::path::{Path, PathBuf};

use miniserde::json::{self, Value};

use crate::textfile;

pub const MAX_BYTES: usize = 4 << 20;

/// Where an administrator's settings and skills are.
pub const MANAGED: &str = if cfg!(target_os = "macos") {
    "/Library/Application Support/ClaudeCode"
} else {
    "/etc/claude-code"
};

/// Null if the file is absent or is not JSON.
pub fn read(path: &Path) -> Value {
    let source = textfile::read(path, MAX_BYTES).ok();
    source.and_then(|source| json::from_str(&source.text).ok()).unwrap_or(Value::Null)
}

/// The settings files of a session, each of which overrides those before it.
pub fn files(config: &Path, project: &Path) -> [PathBuf; 4] {
    [
        config.join("settings.json"),
        project.join(".claude/settings.json"),
        project.join(".claude/settings.local.json"),
        Path::new(MANAGED).join("managed-settings.json"),
    ]
}

/// Looks into a value of unknown shape.
pub trait JsonExt {
    /// Null if there is no such key.
    fn at(&self, key: &str) -> &Value;
    fn text(&self) -> Option<&str>;
    fn flag(&self) -> Option<bool>;
    /// The items of an array. Any other value but null is its own one item.
    fn items(&self) -> &[Value];
    fn entries(&self) -> impl Iterator<Item = (&String, &Value)>;
}

impl JsonExt for Value {
    fn at(&self, key: &str) -> &Value {
        static NULL: Value = Value::Null;
        if let Value::Object(object) = self { object.get(key).unwrap_or(&NULL) } else { &NULL }
    }

    fn text(&self) -> Option<&str> {
        if let Value::String(text) = self { Some(text) } else { None }
    }

    fn flag(&self) -> Option<bool> {
        if let Value::Bool(flag) = self { Some(*flag) } else { None }
    }

    fn items(&self) -> &[Value] {
        match self {
            Value::Array(items) => items,
            Value::Null => &[],
            one => std::slice::from_ref(one),
        }
    }

    fn entries(&self) -> impl Iterator<Item = (&String, &Value)> {
        let object = if let Value::Object(object) = self { Some(object) } else { None };
        object.into_iter().flat_map(|object| object.iter())
    }
}
