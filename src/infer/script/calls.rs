//! Matches a call to the script's own functions, to the table, or to a method of strings and lists.

use super::Reader;
use super::table::Action;
use super::value::{Group, Value};
use crate::shell::found::{Step, UNKNOWN, What};

impl<'a> Reader<'a> {
    pub(super) fn call(&mut self, name: &str, arguments: &Group, from: usize) -> Value {
        if let Some(result) = self.replay(name, arguments, from) {
            return result;
        }
        let last = name.rsplit('.').next().unwrap_or(name);
        match self.table().calls.get(name).or_else(|| self.table().calls.get(&format!("*.{last}")))
        {
            Some(Action::Client) => {
                self.perform(Action::Visit, arguments, from);
                self.table().resolve(name.split('.').next().unwrap_or(name).into())
            }
            Some(action) => self.perform(*action, arguments, from),
            None => {
                self.passed_to_function(name, arguments, from);
                Value::Unknown
            }
        }
    }

    /// Reads the arguments of a method, and calls it.
    pub(super) fn method(&mut self, owner: Value, name: &'a str, from: usize) -> Value {
        let is_on_variable = self.at == from + 3;
        if matches!(name, "forEach" | "map" | "filter" | "some" | "every" | "find") {
            let callback = self.at + 1 + usize::from(self.word(self.at + 1) == "async");
            self.yielding = (callback, owner.element());
        }
        let mut arguments = self.group();
        let module = owner.name();
        let full_name = format!("{module}.{name}");
        if !module.is_empty() {
            match self.resolve(full_name.clone()) {
                Value::Name(known) if self.table().calls.contains_key(&known) => {
                    return self.call(&known, &arguments, from);
                }
                Value::Name(_) => {}
                value => return value,
            }
        }
        let on_value = self.table().calls.get(&format!(".{name}"));
        // A short name, such as `get`, is too likely to be a method of something else as well.
        let is_own =
            matches!(module, "self" | "this" | "cls") || (name.len() > 5 && on_value.is_none());
        if let Some(result) = is_own.then(|| self.replay(name, &arguments, from)).flatten() {
            return result;
        }
        let first = arguments.item(0);
        match (name, on_value) {
            ("copy", _) if arguments.items.is_empty() => owner,
            (_, Some(action)) => {
                arguments.items.insert(0, owner);
                self.perform(*action, &arguments, from)
            }
            ("format", _) => format(&owner, &arguments, '{'),
            ("concat", _) => owner.plus(first),
            ("append" | "extend" | "push", _) if is_on_variable => {
                if owner.options().iter().all(|it| it.group().is_some()) {
                    let more =
                        if name == "extend" { first.clone() } else { Value::Group(arguments) };
                    self.bind(self.word(from), owner.plus(&more));
                }
                Value::Unknown
            }
            ("join", _) if self.is_python => joined(first, owner.only_text()),
            ("join", _) => joined(&owner, first.only_text()),
            ("split", _) if first.texts().all(|it| it == " ") || arguments.items.is_empty() => {
                owner
            }
            // With a pattern, this mostly trims the ends.
            ("replace", _) if first.only_text().starts_with(UNKNOWN) => owner,
            ("values", _) => Value::list(owner.entry("\u{fffc}").options().to_vec()),
            ("items", _) => entries(&owner),
            ("entries", _) => entries(first),
            ("get", _) if owner.group().is_some() => {
                Value::any([owner.entry(first.only_text()), arguments.item(1).clone()])
            }
            ("toString", _) if matches!(first.only_text(), "base64" | "base64url") => {
                self.report(What::Step(Step::Encode), from);
                Value::Unknown
            }
            ("toString", _) => owner,
            ("from", _) if matches!(arguments.item(1).only_text(), "base64" | "hex") => {
                self.report(What::Step(Step::Decode), from);
                Value::Unknown
            }
            _ => self.call(&full_name, &arguments, from),
        }
    }
}

fn entries(map: &Value) -> Value {
    let pair = |(key, value): &(String, Value)| Value::list(vec![Value::text(key), value.clone()]);
    map.group().map_or(Value::Unknown, |map| Value::list(map.named.iter().map(pair).collect()))
}

fn joined(list: &Value, separator: &str) -> Value {
    let Some((first, rest)) = list.group().and_then(|list| list.items.split_first()) else {
        return if list.has_parameter() { list.clone() } else { Value::Unknown };
    };
    let join = |left: &str, right: &str| [left, separator, right].concat();
    rest.iter().take(64).fold(first.clone(), |text, item| text.combine(item, join))
}

/// Fills the fields of a format, which each start with `mark`: `%s` or `{name}`.
pub fn format(template: &Value, arguments: &Group, mark: char) -> Value {
    template.map(|template| {
        let mut parts = template.split(mark);
        let mut text = parts.next().unwrap_or_default().to_owned();
        for (index, part) in parts.enumerate().take(32) {
            let is_end = |c: char| if mark == '%' { c.is_ascii_alphabetic() } else { c == '}' };
            let (key, rest) = part.split_once(is_end).unwrap_or(("", part));
            let value = arguments.get(&[key]).unwrap_or_else(|| match mark {
                '%' => arguments.item(index),
                _ => arguments.item(key.parse().unwrap_or(index)),
            });
            text.extend([value.only_text(), rest]);
        }
        text
    })
}
