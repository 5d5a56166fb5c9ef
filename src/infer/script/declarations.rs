//! Names that an import, a loop or a pattern brings in.

use super::Reader;
use super::tokens::Kind;
use super::value::{Value, is_unknown};
use crate::shell::found::What;

impl<'a> Reader<'a> {
    /// The first token of each item in the group that opens at `opener`.
    pub(super) fn item_starts(&self, opener: usize) -> Vec<usize> {
        let end = self.after(opener) - 1;
        let tokens = std::iter::successors(Some(opener + 1), |at| Some(self.after(*at)));
        let starts = |at: &usize| *at == opener + 1 || self.word(at - 1) == ",";
        tokens.take_while(|at| *at < end).filter(starts).collect()
    }

    /// Reads what follows `const`, or Python's `for`: names, and what they are taken from.
    pub(super) fn declaration(&mut self) {
        let start = self.at;
        if !self.is_python && self.assignment() {
            return;
        }
        let is_pattern = self.is(start, Kind::Open);
        let signs: &[&str] = if self.is_python { &["in"] } else { &["=", "of", "in"] };
        let Some(sign) = self.find(self.after(start), signs) else { return };
        self.at = sign + 1;
        let value = self.expression();
        let value = if self.word(sign) == "=" { value } else { value.element() };
        if !is_pattern && self.word(start + 1) != "," {
            return self.bind(self.word(start), value);
        }
        let end = self.at;
        let names =
            if is_pattern { self.item_starts(start) } else { (start..sign).step_by(2).collect() };
        for (index, at) in names.into_iter().enumerate() {
            if !self.is(at, Kind::Name) || !self.spend(value.weight()) {
                continue;
            }
            self.at = at + 1;
            let mut part = match self.word(start) {
                "{" => self.member(&value, self.word(at), at),
                _ => value.entry(&index.to_string()),
            };
            let name = if self.word(at + 1) == ":" { at + 2 } else { at };
            if let ("=", Some(default)) = (self.word(name + 1), self.string(name + 2)) {
                part = Value::any([part, Value::text(default)]);
                self.endpoint(self.word(at), &part, at, true);
            }
            self.bind(self.word(name), part);
        }
        self.at = end;
    }

    fn dotted_name(&mut self) -> String {
        let mut name = String::new();
        while !self.starts_line(self.at) && self.word(self.at) != "import" {
            let wants_name = name.is_empty() || name.ends_with('.');
            if !(self.word(self.at) == "." || (wants_name && self.is(self.at, Kind::Name))) {
                break;
            }
            name += self.word(self.at);
            self.at += 1;
        }
        name
    }

    /// Reports the import of a module, and gives the module.
    pub(super) fn import(&mut self, module: &str, from: usize) -> Value {
        let module = module.trim_start_matches("node:").trim_start_matches("npm:");
        if module.is_empty() || module.len() > 200 || module.contains(is_unknown) {
            return Value::Unknown;
        }
        if !module.starts_with(['.', '/', '$']) {
            let separator = if self.is_python { "." } else { "/" };
            let parts = module.split(separator).take(if module.starts_with('@') { 2 } else { 1 });
            self.report(What::Import(parts.collect::<Vec<_>>().join(separator)), from);
        }
        self.table().resolve(module.into())
    }

    /// Binds the name at `at`, or the one after its `as`, to that member of a module.
    fn import_member(&mut self, module: &Value, at: usize) {
        let member = self.member(module, self.word(at), at);
        self.bind(self.word(if self.word(at + 1) == "as" { at + 2 } else { at }), member);
    }

    pub(super) fn python_import(&mut self) {
        let start = self.at;
        self.at += 1;
        if self.word(start) == "import" {
            loop {
                let name = self.dotted_name();
                let module = self.import(&name, start);
                if self.word(self.at) == "as" && self.is(self.at + 1, Kind::Name) {
                    self.bind(self.word(self.at + 1), module);
                    self.at += 2;
                }
                if !self.eat(",") {
                    return;
                }
            }
        }
        let first = self.at;
        let name = self.dotted_name();
        if !self.eat("import") {
            self.at = first;
            return;
        }
        let module = self.import(&name, start);
        if self.word(self.at) == "(" {
            self.item_starts(self.at).into_iter().for_each(|at| self.import_member(&module, at));
            self.at = self.after(self.at);
        }
        while !self.starts_line(self.at) && self.is(self.at, Kind::Name) {
            self.import_member(&module, self.at);
            self.at += if self.word(self.at + 1) == "as" { 3 } else { 1 };
            if !self.eat(",") {
                return;
            }
        }
    }

    pub(super) fn javascript_import(&mut self) {
        let start = self.at;
        self.at += 1;
        let clause = std::iter::successors(Some(self.at), |at| Some(self.after(*at))).take(8);
        let clause: Vec<usize> = clause.take_while(|at| self.word(*at) != ")").collect();
        let Some(&source) = clause.iter().find(|at| self.string(**at).is_some()) else { return };
        self.at = source + 1;
        if self.word(start + 1) == "type" {
            return;
        }
        let module = self.import(self.string(source).unwrap_or_default(), start);
        for at in clause.into_iter().take_while(|at| *at < source) {
            if self.word(at) == "{" {
                self.item_starts(at).into_iter().for_each(|at| self.import_member(&module, at));
            } else if matches!(self.word(at + 1), "from" | ",") {
                self.bind(self.word(at), module.clone());
            }
        }
    }
}
