//! Expressions, as far as they make strings, paths and lists.

use super::calls::format;
use super::table::Action;
use super::tokens::Kind;
use super::value::{Group, Value, parent};
use super::{MAX_DEPTH, Reader};

const PREFIXES: [&str; 12] =
    ["await", "new", "not", "!", "*", "**", "...", "-", "typeof", "yield", "async", "void"];

impl<'a> Reader<'a> {
    /// The operator that continues an expression here.
    fn operator(&self) -> &'a str {
        if self.is_python && self.starts_line(self.at) { "" } else { self.word(self.at) }
    }

    pub(super) fn expression(&mut self) -> Value {
        let start = self.at;
        let mut options = Vec::new();
        let (mut open_questions, mut in_condition) = (0, false);
        let mut value = self.sum();
        loop {
            let operator = self.operator();
            let is_option = match operator {
                "or" | "||" | "??" => !in_condition,
                "if" if self.is_python => !std::mem::replace(&mut in_condition, true),
                "else" if in_condition => !std::mem::take(&mut in_condition),
                "?" => {
                    open_questions += 1;
                    false
                }
                ":" if open_questions > 0 => {
                    open_questions -= 1;
                    true
                }
                "as" if self.is(self.at + 1, Kind::Name) => {
                    if self.is_python {
                        self.bind(self.word(self.at + 1), value.clone());
                    }
                    self.at += 2;
                    continue;
                }
                "not" if self.word(self.at + 1) == "in" => {
                    self.at += 1;
                    continue;
                }
                "and" | "&&" | "in" | "is" | "==" | "!=" | "===" | "!==" | "<" | ">" | "<="
                | ">=" | "-" | "*" => false,
                _ => break,
            };
            self.at += 1;
            let left = std::mem::replace(&mut value, self.sum());
            if operator == "in" && value.name() == self.table().environment {
                self.perform(Action::Variable, &Group::of([left]), start);
            } else if is_option {
                options.push(left);
            } else if !matches!(operator, "and" | "&&" | "?" | "else" | "or") {
                value = Value::Unknown;
            }
        }
        options.extend((!in_condition).then_some(value));
        Value::any(options)
    }

    fn sum(&mut self) -> Value {
        let mut value = self.operand();
        while let operator @ ("+" | "/" | "%") = self.operator() {
            self.at += 1;
            let right = self.operand();
            value = self.paid(match operator {
                "+" => value.plus(&right),
                "/" if self.is_python => value.join_path(&right),
                "%" if self.is_python => {
                    format(&value, &right.group().cloned().unwrap_or(Group::of([right])), '%')
                }
                _ => Value::Unknown,
            });
        }
        value
    }

    /// A value with the members, indexes and calls that follow it.
    fn operand(&mut self) -> Value {
        while PREFIXES.contains(&self.word(self.at)) {
            self.at += 1;
        }
        if let Some(function) = self.javascript_function() {
            return function;
        }
        let start = self.at;
        let mut value = self.atom();
        while self.at > start {
            let name = self.word(self.at + 1);
            value = match self.operator() {
                "." if self.is(self.at + 1, Kind::Name) => {
                    self.at += 2;
                    self.skip_type_arguments();
                    if self.word(self.at) == "(" && !self.starts_line(self.at) {
                        self.method(value, name, start)
                    } else {
                        self.member(&value, name, start)
                    }
                }
                "." | "!" if !self.is_python && !self.starts_line(self.at) => {
                    self.at += 1;
                    continue;
                }
                _ if self.starts_line(self.at) => break,
                "(" => {
                    let arguments = self.group();
                    self.call(value.name(), &arguments, start)
                }
                "[" => {
                    let key = self.group();
                    self.index(&value, key.item(0), start)
                }
                "`" if !self.is_python => {
                    let text = self.atom();
                    let is_shell = self.table().calls.get(value.name()) == Some(&Action::Run);
                    if is_shell {
                        self.perform(Action::Shell, &Group::of([text.clone()]), start);
                    }
                    if is_shell { Value::Unknown } else { text }
                }
                _ if self.is_python && self.starts_string() => value.plus(&self.atom()),
                _ => break,
            };
            value = self.paid(value);
        }
        value
    }

    /// Whether a string or a template starts here. In Python a backtick is only a stray sign.
    fn starts_string(&self) -> bool {
        self.string(self.at).is_some()
            || (self.is(self.at, Kind::Open) && self.word(self.at) == "`")
    }

    /// Steps over the `<T>` of `get<T>(url)`.
    fn skip_type_arguments(&mut self) {
        if !self.is_python && self.word(self.at) == "<" {
            let end = self.find(self.at, &[">", "&&", "||"]).filter(|at| self.word(*at) == ">");
            self.at = end.filter(|at| self.word(at + 1) == "(").map_or(self.at, |at| at + 1);
        }
    }

    pub(super) fn atom(&mut self) -> Value {
        let Some(token) = self.tokens.get(self.at) else { return Value::Unknown };
        let value = match &token.kind {
            Kind::Close | Kind::Sign => return Value::Unknown,
            Kind::Open => return self.literal(),
            Kind::Text(text) => Value::text(text),
            Kind::Number => Value::text(token.word),
            Kind::Name => match self.look_up(token.word) {
                // A function that is passed in is known by its name alone.
                Some(value) if value.has_parameter() && self.word(self.at + 1) == "(" => {
                    Value::Name(token.word.into())
                }
                Some(value) => value,
                None => self.resolve(token.word.into()),
            },
        };
        self.at += 1;
        self.skip_type_arguments();
        value
    }

    fn literal(&mut self) -> Value {
        let opener = self.word(self.at);
        let mut group = self.group();
        let is_tuple = group.items.len() != 1 || self.word(self.at - 2) == ",";
        match opener {
            "`" => group.items.iter().fold(Value::text(""), |text, part| {
                self.paid(text.combine(part, |left, right| [left, right].concat()))
            }),
            "(" if !is_tuple => group.items.pop().unwrap_or_default(),
            _ => Value::Group(group).bounded(),
        }
    }

    fn index(&mut self, owner: &Value, key: &Value, from: usize) -> Value {
        if owner.name() == self.table().environment {
            let is_set = self.word(self.at) == "="
                || (from > 0 && matches!(self.word(from - 1), "del" | "delete"));
            if !is_set {
                return self.perform(Action::Variable, &Group::of([key.clone()]), from);
            }
            // In `env.X = env.X || "default"` the variable is still read.
            let name = key.only_text();
            let mut ahead = (self.at..self.at + 12).take_while(|at| !self.starts_line(*at));
            if !ahead.any(|at| self.string(at).unwrap_or(self.word(at)) == name) {
                self.perform(Action::SetVariable, &Group::of([key.clone()]), from);
            }
            return Value::Unknown;
        }
        match owner {
            // As in `Path(__file__).parents[1]`.
            Value::Text(path) if path.starts_with("$SKILL") => {
                let levels = key.only_text().parse().unwrap_or(0).min(MAX_DEPTH);
                Value::Text((0..levels).fold(path.clone(), |path, _| parent(&path)))
            }
            _ => owner.entry(key.only_text()),
        }
    }

    pub(super) fn member(&mut self, owner: &Value, name: &str, from: usize) -> Value {
        match owner.name() {
            module if module == self.table().environment && !self.is_python => {
                self.index(owner, &Value::text(name), from)
            }
            "self" | "this" | "cls" => match self.fields.get(name).filter(|_| self.fuel > 0) {
                Some(value) => value.clone(),
                None => self.look_up(name).unwrap_or_default(),
            },
            _ if matches!(name, "parent" | "parents") => owner.map(parent),
            "" if matches!(name, "href" | "pathname") => owner.clone(),
            "" if name == "name" && owner.only_text().starts_with("$TMP") => owner.clone(),
            "" => owner.entry(name),
            module => self.resolve(format!("{module}.{name}")),
        }
    }
}
