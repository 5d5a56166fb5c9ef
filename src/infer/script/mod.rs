//! What Python and JavaScript share: a reader that follows constants to the calls that use them.
//!
//! It knows expressions, assignments, imports and functions, and steps over everything else, so a
//! fragment or a syntax error costs little. A function's calls are kept with marks in the place
//! of its parameters, and replayed wherever it is called.

mod calls;
mod declarations;
mod effects;
mod endpoints;
mod expressions;
mod functions;
mod statements;
mod table;
mod tokens;
mod value;

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::rc::Rc;

use super::sources::Language;
use crate::shell::found::{Found, What};
use functions::Function;
use table::Table;
use tokens::{Kind, Token};
use value::Value;

/// Each pass knows the functions and constants of the one before, so a use may precede them.
const PASSES: usize = 3;
/// What is nested more deeply is skipped.
const MAX_DEPTH: usize = 64;
/// Bytes of values that a pass may handle for each byte of text. Past that, names are unknown.
const FUEL_PER_BYTE: usize = 256;

#[derive(Default)]
struct Scope<'a> {
    /// Each value, and whether it has been used.
    names: HashMap<&'a str, (Value, bool)>,
    function: Function<'a>,
    /// In Python, the indentation of the `def`.
    indent: usize,
}

/// What one pass finds.
#[derive(Default)]
struct Findings {
    found: Vec<Found>,
    /// URLs that count only if the script calls an address which could not be followed.
    addresses: Vec<Found>,
    calls_unknown_host: bool,
    set_variables: HashSet<String>,
}

#[derive(Default)]
struct Reader<'a> {
    is_python: bool,
    /// Whether the text uses the environment as a whole, as when it hands it to a function.
    passes_environment: bool,
    /// The script's own path.
    file: String,
    tokens: &'a [Token<'a>],
    at: usize,
    depth: usize,
    fuel: usize,
    /// The indentation of the current Python statement.
    indent: usize,
    /// The first is the file's, and is always there.
    scopes: Vec<Scope<'a>>,
    /// What the last pass left in the file's scope.
    earlier: HashMap<&'a str, (Value, bool)>,
    /// What is assigned to `self.x` or `this.x`.
    fields: HashMap<&'a str, Value>,
    functions: HashMap<&'a str, Rc<Function<'a>>>,
    called: HashSet<&'a str>,
    /// The name that a function which starts at this token is assigned to.
    naming: (usize, &'a str),
    /// The first argument of a callback which starts at this token.
    yielding: (usize, Value),
    findings: Findings,
}

/// `language` is Python or JavaScript. `file` is the path in its skill of the file with the text.
pub fn extract(text: &str, file: &str, language: Language) -> Vec<Found> {
    let (is_python, file) = (language == Language::Python, format!("$SKILL/{file}"));
    let tokens = tokens::scan(text, is_python);
    let mut reader = Reader { is_python, file, tokens: &tokens, ..Reader::default() };
    let mut after_environment = text.split(reader.table().environment.as_str()).skip(1);
    reader.passes_environment = after_environment.any(|rest| !rest.starts_with(['.', '[', '?']));
    for _ in 0..PASSES {
        reader.at = 0;
        reader.fuel = (text.len() + 4096) * FUEL_PER_BYTE;
        reader.findings = Findings::default();
        reader.scopes = vec![Scope::default()];
        reader.items(tokens.len(), "");
        reader.leave_functions(0);
        reader.earlier = std::mem::take(&mut reader.scopes[0].names);
    }
    let Findings { mut found, addresses, calls_unknown_host, .. } = reader.findings;
    if calls_unknown_host {
        found.extend(addresses);
    }
    found.sort_by_key(|found| found.span.start);
    found.dedup();
    found
}

impl<'a> Reader<'a> {
    fn table(&self) -> &'static Table {
        if self.is_python { &table::PYTHON } else { &table::JAVASCRIPT }
    }

    fn word(&self, at: usize) -> &'a str {
        self.tokens.get(at).map_or("", |token| token.word)
    }

    fn is(&self, at: usize, kind: Kind) -> bool {
        self.tokens.get(at).is_some_and(|token| token.kind == kind)
    }

    fn string(&self, at: usize) -> Option<&'a str> {
        if let Kind::Text(text) = &self.tokens.get(at)?.kind { Some(text) } else { None }
    }

    fn starts_line(&self, at: usize) -> bool {
        self.tokens.get(at).is_none_or(|token| token.indent.is_some())
    }

    /// The token after this one, or after the group that it opens.
    fn after(&self, at: usize) -> usize {
        self.tokens.get(at).map_or(at, |token| token.end) + 1
    }

    fn eat(&mut self, word: &str) -> bool {
        let is_there = self.word(self.at) == word;
        self.at += usize::from(is_there);
        is_there
    }

    /// Looks a short way along the line, outside any brackets, for one of `words`.
    fn find(&self, from: usize, words: &[&str]) -> Option<usize> {
        std::iter::successors(Some(from), |at| Some(self.after(*at)))
            .take(24)
            .take_while(|at| !self.starts_line(*at) && !matches!(self.word(*at), ")" | ";"))
            .find(|at| words.contains(&self.word(*at)))
    }

    /// The bytes from this token to the last that was read.
    fn span(&self, from: usize) -> Range<usize> {
        let start = self.tokens.get(from).map_or(0, |token| token.span.start);
        let last = self.tokens.get(self.at.saturating_sub(1));
        start..last.map_or(start, |token| token.span.end.max(start))
    }

    fn report(&mut self, what: What, from: usize) {
        let span = self.span(from);
        self.findings.found.push(Found { what, span });
    }

    fn spend(&mut self, weight: usize) -> bool {
        self.fuel = self.fuel.saturating_sub(weight);
        self.fuel > 0
    }

    /// Charges for a value that was worked out from others.
    fn paid(&mut self, value: Value) -> Value {
        if self.spend(value.weight()) { value.bounded() } else { Value::Unknown }
    }

    /// What a full name stands for in this script.
    fn resolve(&self, name: String) -> Value {
        match self.table().resolve(name) {
            Value::Text(text) if text == "$FILE" => Value::text(&self.file),
            Value::Text(text) if text == "$FOLDER" => Value::Text(value::parent(&self.file)),
            value => value,
        }
    }

    fn look_up(&mut self, name: &str) -> Option<Value> {
        let mut scopes = self.scopes.iter_mut().rev();
        let bound = scopes.find_map(|scope| scope.names.get_mut(name));
        let (value, is_used) = bound.or_else(|| self.earlier.get_mut(name))?;
        *is_used = true;
        let value = if self.fuel > 0 { value.clone() } else { Value::Unknown };
        Some(self.paid(value))
    }

    /// A value that was never used stays possible: the two are likely to be set in two branches.
    fn bind(&mut self, name: &'a str, mut value: Value) {
        let Some(scope) = self.scopes.last_mut() else { return };
        if let Some((old, false)) = scope.names.remove(name) {
            value = Value::any([old, value]);
        }
        let value = self.paid(value);
        self.scopes.last_mut().map(|scope| scope.names.insert(name, (value, false)));
    }
}

#[cfg(test)]
mod tests;
