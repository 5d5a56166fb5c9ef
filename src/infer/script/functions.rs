//! The script's own functions: what each does with its parameters, replayed where it is called.

use std::rc::Rc;

use super::table::Action;
use super::tokens::Kind;
use super::value::{Group, Value, parameter};
use super::{MAX_DEPTH, Reader, Scope};

const MAX_PARAMETERS: usize = 16;
const MAX_EFFECTS: usize = 24;

#[derive(Default)]
pub struct Function<'a> {
    name: &'a str,
    parameters: Vec<Parameter<'a>>,
    effects: Vec<(Action, Group)>,
    result: Option<Value>,
}

struct Parameter<'a> {
    name: &'a str,
    mark: char,
    takes_rest: bool,
    default: Value,
}

impl<'a> Reader<'a> {
    pub(super) fn python_function(&mut self) {
        self.at += 1;
        if self.word(self.at + 1) == "(" && self.is(self.at, Kind::Name) {
            self.at += 1;
            if self.depth == 0 && self.scopes.len() < MAX_DEPTH {
                self.enter(self.word(self.at - 1));
                self.at = self.find(self.at, &[":"]).unwrap_or(self.at);
            }
        }
    }

    /// Reads a JavaScript function, method or arrow, if one starts here.
    pub(super) fn javascript_function(&mut self) -> Option<Value> {
        let start = self.at;
        let keyword = usize::from(self.word(start) == "function");
        let is_named =
            self.is(start + keyword, Kind::Name) && self.word(start + keyword + 1) == "(";
        let list = start + keyword + usize::from(is_named);
        let next = self.after(list);
        let body = match (self.word(list), self.word(next)) {
            _ if self.is_python || self.depth >= MAX_DEPTH => return None,
            (_, "=>") if self.word(list) == "(" || self.is(list, Kind::Name) => next,
            ("(", "{") if list > start => next,
            ("(", ":") if list == start => {
                self.find(next, &["=>", ","]).filter(|at| self.word(*at) == "=>")?
            }
            ("(", ":")
                if keyword > 0 || self.starts_line(start) || self.is(start - 1, Kind::Name) =>
            {
                self.typed_body(next)?
            }
            _ => return None,
        };
        let is_assigned =
            self.naming.0 == start - usize::from(start > 0 && self.word(start - 1) == "async");
        let assigned = if is_assigned { self.naming.1 } else { "" };
        let name = if is_named { self.word(list - 1) } else { assigned };
        self.at = list;
        self.depth += 1;
        self.enter(name);
        self.at = body;
        if self.eat("=>") && self.word(self.at) != "{" {
            let value = self.expression();
            self.returns(value);
        } else {
            self.group();
        }
        self.leave();
        self.depth -= 1;
        Some(Value::Name(name.into()))
    }

    /// The body after a return type, which may itself hold braces.
    fn typed_body(&self, colon: usize) -> Option<usize> {
        let mut brace = self.find(colon, &["{"])?;
        if matches!(self.word(brace - 1), ":" | "<" | "|") {
            brace = self.find(self.after(brace), &["{"])?;
        }
        Some(brace)
    }

    /// Opens a function's scope, and reads its parameters.
    fn enter(&mut self, name: &'a str) {
        let (list, end) = (self.at, self.after(self.at));
        let starts = if self.word(list) == "(" { self.item_starts(list) } else { vec![list] };
        let mut yielded = (self.yielding.0 == list).then(|| std::mem::take(&mut self.yielding.1));
        let mut scope = Scope { indent: self.indent, ..Scope::default() };
        scope.function.name = name;
        for start in starts.into_iter().take(MAX_PARAMETERS) {
            let takes_rest = matches!(self.word(start), "*" | "...");
            let at = start + usize::from(takes_rest);
            let word = self.word(at);
            if matches!(word, "self" | "cls" | "," | "**") {
                continue;
            }
            let mut default = Value::Unknown;
            let sign = self.find(self.after(at), &["=", ","]).filter(|_| end > list + 1);
            if let Some(sign) = sign.filter(|sign| self.word(*sign) == "=") {
                self.at = sign + 1;
                default = self.expression();
                self.endpoint(word, &default, at, true);
            }
            let parameters = &mut scope.function.parameters;
            // Its own mark, or a caller's parameter would be taken for one of this function.
            let mark = parameter(at);
            let mut value = Value::text(mark);
            if name.is_empty() {
                value = yielded.take().unwrap_or_default();
            } else if self.passes_environment && matches!(word, "env" | "environ") {
                value = Value::Name(self.table().environment.clone());
            } else if default != Value::Unknown && !self.called.contains(name) {
                value = Value::any([value, default.clone()]);
            }
            scope.names.insert(word, (value, false));
            parameters.push(Parameter { name: word, mark, takes_rest, default });
        }
        self.scopes.push(scope);
        self.at = end;
    }

    fn leave(&mut self) {
        let Some(Scope { function, .. }) = self.scopes.pop() else { return };
        if !function.name.is_empty() {
            self.functions.insert(function.name, Rc::new(function));
        }
    }

    /// Closes the Python functions that a line with this indentation is outside of.
    pub(super) fn leave_functions(&mut self, indent: usize) {
        while self.scopes[1..].last().is_some_and(|scope| scope.indent >= indent) {
            self.leave();
        }
    }

    pub(super) fn returns(&mut self, value: Value) {
        // Its callers may be in another file.
        let name = self.scopes.last().map_or("", |scope| scope.function.name);
        if !name.is_empty() {
            self.endpoint(name, &value, self.at.saturating_sub(1), true);
        }
        let old = self.scopes.last_mut().and_then(|scope| scope.function.result.take());
        let result = self.paid(Value::any(old.into_iter().chain([value])));
        if let Some(scope) = self.scopes.last_mut() {
            scope.function.result = Some(result);
        }
    }

    /// For a value that outlives its function: a parameter is its default, or is unknown.
    pub(super) fn without_marks(&self, value: &Value) -> Value {
        if !value.has_parameter() {
            return value.clone();
        }
        let parameters = self.scopes.iter().flat_map(|scope| &scope.function.parameters);
        let default = |it: &Parameter| (it.mark, Value::any([Value::Unknown, it.default.clone()]));
        value.fill(&parameters.take(MAX_PARAMETERS).map(default).collect::<Vec<_>>())
    }

    /// Keeps a call that depends on parameters. True if some caller will give their values.
    pub(super) fn defer(&mut self, action: Action, arguments: &Group) -> bool {
        let mut functions = self.scopes.iter_mut().rev().map(|scope| &mut scope.function);
        let Some(function) = functions.find(|it| !it.name.is_empty()) else { return false };
        if !arguments.has_parameter() || function.effects.len() == MAX_EFFECTS {
            return false;
        }
        let effect = (action, arguments.clone());
        if !function.effects.contains(&effect) {
            function.effects.push(effect);
        }
        self.called.contains(function.name)
    }

    /// Does what the script's function of this name does, if it has one.
    pub(super) fn replay(&mut self, name: &str, arguments: &Group, from: usize) -> Option<Value> {
        let function = self.functions.get(name)?.clone();
        if self.scopes.iter().any(|scope| scope.function.name == name) {
            return Some(Value::Unknown);
        }
        self.called.insert(function.name);
        let argument = |(index, it): (usize, &Parameter)| {
            let named = arguments.named.iter().find(|(key, _)| key == it.name);
            let value = match (named, arguments.items.get(index..)) {
                (Some((_, value)), _) => value.clone(),
                (_, Some(rest)) if it.takes_rest => Value::list(rest.to_vec()),
                (_, Some([value, ..])) => value.clone(),
                _ => it.default.clone(),
            };
            (it.mark, value.bounded())
        };
        if self.fuel == 0 {
            return Some(Value::Unknown);
        }
        let given: Vec<_> = function.parameters.iter().enumerate().map(argument).collect();
        self.spend(given.iter().map(|(_, value)| value.weight()).sum());
        for (action, arguments) in &function.effects {
            if self.spend(arguments.weight()) {
                self.perform(*action, &arguments.fill(&given), from);
            }
        }
        let result = function.result.as_ref().unwrap_or(&Value::Unknown);
        self.spend(result.weight());
        Some(self.paid(result.fill(&given)))
    }
}
