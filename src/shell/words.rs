//! The value of a shell word, as far as it can be known without running anything.

use rable::{Node, NodeKind};

use super::Shell;
use super::parse::{self, BLANK};
use crate::shell::found::{UNKNOWN, What};

/// Substitutions below this depth are not read.
const MAX_DEPTH: usize = 6;
/// A word that has grown to this size takes in no more values.
const MAX_GROWTH: usize = 2048;

/// A word as it is written.
pub fn raw(word: &Node) -> &str {
    if let NodeKind::Word { value, .. } = &word.kind { value } else { "" }
}

impl Shell {
    pub(super) fn word(&mut self, word: &Node) -> String {
        let NodeKind::Word { value: written, parts, .. } = &word.kind else {
            return UNKNOWN.to_string();
        };
        let (mut out, mut quote) = (String::new(), None);
        for part in parts {
            let value = match &part.kind {
                // The parser leaves as text what is nested more than twice.
                NodeKind::WordLiteral { value }
                    if quote != Some('\'') && value.starts_with("$(") && value.ends_with(')') =>
                {
                    self.deeper(|shell| {
                        shell.nodes(parse::whole(&value[2..value.len() - 1]).iter().flatten());
                    });
                    None
                }
                NodeKind::WordLiteral { value } => {
                    unquote(value, &mut quote, &mut out);
                    continue;
                }
                NodeKind::AnsiCQuote { decoded: text, .. }
                | NodeKind::LocaleString { inner: text, .. } => Some(text.clone()),
                NodeKind::ParamExpansion { param, op, arg } => {
                    self.parameter(param, op.as_deref(), arg.as_deref())
                }
                NodeKind::CommandSubstitution { command, .. }
                | NodeKind::ProcessSubstitution { command, .. } => {
                    self.deeper(|shell| shell.node(command));
                    output_of(written).map(str::to_owned)
                }
                _ => None,
            };
            match value.filter(|_| out.len() < MAX_GROWTH) {
                Some(value) => out += &value,
                None => out.push(UNKNOWN),
            }
        }
        out
    }

    /// The value of a text that is expanded as if it stood in double quotes.
    pub(super) fn expand(&mut self, text: &str) -> Option<String> {
        let text = text.replace("\\\"", "").replace('"', "");
        if !text.contains(['$', '`']) {
            return Some(text);
        }
        self.deeper(|shell| match &parse::whole(&format!(": \"{text}\""))?.first()?.kind {
            NodeKind::Command { words, .. } => Some(shell.word(words.get(1)?)),
            _ => None,
        })?
    }

    fn deeper<T>(&mut self, read: impl FnOnce(&mut Self) -> T) -> Option<T> {
        self.depth += 1;
        let result = (self.depth <= MAX_DEPTH).then(|| read(self));
        self.depth -= 1;
        result
    }

    fn parameter(&mut self, name: &str, op: Option<&str>, arg: Option<&str>) -> Option<String> {
        let name = name.split('[').next().unwrap_or(name);
        let arg = arg.and_then(|arg| self.expand(arg));
        let default = arg.filter(|_| matches!(op, Some(":-" | "-" | ":=" | "=")));
        if let Some(place) = self.known.place_of(name) {
            return Some(place.to_owned());
        }
        let Some(value) = self.values.get(name) else {
            if self.function.is_none() {
                self.inherited.insert(name.to_owned());
            }
            self.push(What::Variable(name.to_owned()));
            return default;
        };
        (op.is_none() || default.is_some()).then(|| value.clone())
    }
}

/// What the substitution in a word prints, if it is one of the ways to name a known folder.
fn output_of(word: &str) -> Option<&'static str> {
    let word = &word[..word.floor_char_boundary(200)];
    let holds = |signs: &[&str]| signs.iter().any(|sign| word.contains(sign));
    if holds(&["dirname"]) && holds(&["$0", "BASH_SOURCE"]) {
        Some("$SKILL")
    } else if holds(&["mktemp"]) {
        Some("$TMP/temporary")
    } else {
        holds(&["$(pwd)", "--show-toplevel"]).then_some(".")
    }
}

/// `quote` is the one that is open, since a quoted stretch can span the parts of a word.
fn unquote(text: &str, quote: &mut Option<char>, out: &mut String) {
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        match (*quote, c) {
            (_, BLANK) if out.ends_with(UNKNOWN) => {}
            (_, BLANK) => out.push(UNKNOWN),
            (Some(open), _) if c == open => *quote = None,
            (None, '"' | '\'') => *quote = Some(c),
            (None, '\\') => out.extend(chars.next()),
            (Some('"'), '\\') => out.push(chars.next_if(|it| "$`\"\\".contains(*it)).unwrap_or(c)),
            _ => out.push(c),
        }
    }
}
