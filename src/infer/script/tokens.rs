//! Python or JavaScript as tokens. Any text has tokens: what is left open ends with the text.

use std::ops::Range;

use super::value::is_parameter;
use crate::shell::found::UNKNOWN;

pub struct Token<'a> {
    pub kind: Kind,
    /// The word or sign. A template is given as a group that "`" opens, of strings and groups.
    pub word: &'a str,
    pub span: Range<usize>,
    /// The indentation, if a statement could start here.
    pub indent: Option<usize>,
    /// For a token that opens a group, the one that closes it. For any other, itself.
    pub end: usize,
}

#[derive(PartialEq)]
pub enum Kind {
    Name,
    Number,
    Text(String),
    Open,
    Close,
    Sign,
}

const SIGNS: [&str; 18] = [
    "===", "!==", "...", "??=", "||=", "==", "!=", "<=", ">=", "=>", "->", "+=", ":=", "&&", "||",
    "??", "?.", "**",
];

#[derive(Clone, Copy)]
struct Quote {
    mark: &'static str,
    is_raw: bool,
    is_template: bool,
}

#[derive(Default)]
struct Scanner<'a> {
    text: &'a str,
    at: usize,
    is_python: bool,
    tokens: Vec<Token<'a>>,
    /// Each open group, with the string that it interrupts.
    open: Vec<(usize, Option<Quote>)>,
    indent: Option<usize>,
    /// A search for the end of a regular expression has failed up to here.
    no_pattern_before: usize,
}

pub fn scan(text: &str, is_python: bool) -> Vec<Token<'_>> {
    let indent = Some(text.len() - text.trim_start_matches([' ', '\t']).len());
    let mut scanner = Scanner { text, is_python, indent, ..Scanner::default() };
    while let Some(c) = scanner.rest().chars().next() {
        scanner.token(c);
    }
    while !scanner.open.is_empty() {
        scanner.close(text.len());
    }
    scanner.tokens
}

fn is_name(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || c == '$'
}

impl<'a> Scanner<'a> {
    fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    fn skip(&mut self, wanted: impl Fn(char) -> bool) -> &'a str {
        let rest = self.rest();
        let length = rest.find(|c| !wanted(c)).unwrap_or(rest.len());
        self.at += length;
        &rest[..length]
    }

    fn eat(&mut self, word: &str) -> bool {
        let is_there = self.rest().starts_with(word);
        self.at += if is_there { word.len() } else { 0 };
        is_there
    }

    fn push(&mut self, kind: Kind, word: &'a str, start: usize) {
        let (indent, end) = (self.indent.take(), self.tokens.len());
        self.tokens.push(Token { kind, word, span: start..self.at, indent, end });
    }

    fn open(&mut self, word: &'a str, start: usize, quote: Option<Quote>) {
        self.open.push((self.tokens.len(), quote));
        self.push(Kind::Open, word, start);
    }

    fn close(&mut self, start: usize) -> Option<Quote> {
        let (opener, quote) = self.open.pop()?;
        self.tokens[opener].end = self.tokens.len();
        self.push(Kind::Close, ")", start);
        quote
    }

    fn token(&mut self, c: char) {
        let start = self.at;
        let comment = if self.is_python || self.rest().starts_with("#!") { "#" } else { "//" };
        if self.eat("\n") {
            let indent = self.skip(|c| c == ' ' || c == '\t').len();
            self.indent = (!self.is_python || self.open.is_empty()).then_some(indent);
        } else if c.is_whitespace() || c == '\u{feff}' {
            self.at += c.len_utf8();
        } else if self.eat("\\\n") || self.eat("\\\r\n") {
        } else if self.eat(comment) {
            self.skip(|c| c != '\n');
        } else if !self.is_python && self.eat("/*") {
            self.at += self.rest().find("*/").map_or(self.rest().len(), |end| end + 2);
        } else if is_name(c) {
            let word = self.skip(is_name);
            let is_prefix = word.len() <= 2 && word.chars().all(|c| "rbfutRBFUT".contains(c));
            if !(self.is_python && is_prefix && self.string(word, start)) {
                self.push(if c.is_ascii_digit() { Kind::Number } else { Kind::Name }, word, start);
            }
        } else if !(self.string("", start) || (c == '/' && self.pattern())) {
            self.sign(c);
        }
    }

    fn sign(&mut self, c: char) {
        let start = self.at;
        let sign = SIGNS.iter().find(|sign| self.rest().starts_with(**sign));
        self.at += sign.map_or(c.len_utf8(), |sign| sign.len());
        let word = &self.text[start..self.at];
        let field = self.open.last().and_then(|(_, quote)| *quote);
        match (c, field) {
            ('(' | '[' | '{', _) => self.open(word, start, None),
            (')' | ']' | '}', _) => {
                if let Some(quote) = self.close(start) {
                    self.string_part(quote, self.at);
                }
            }
            // The format of an f-string's field is no code.
            (':', Some(quote)) if self.is_python => {
                self.skip(|c| !"{}\n".contains(c) && !quote.mark.starts_with(c));
            }
            _ => self.push(Kind::Sign, if word == "?." { "." } else { word }, start),
        }
    }

    fn string(&mut self, prefix: &str, start: usize) -> bool {
        let marks: &[&str] =
            if self.is_python { &["\"\"\"", "'''", "\"", "'"] } else { &["\"", "'", "`"] };
        let Some(mark) = marks.iter().copied().find(|mark| self.eat(mark)) else { return false };
        let is_template = mark == "`" || prefix.contains(['f', 'F', 't', 'T']);
        if is_template {
            self.open("`", start, None);
        }
        self.string_part(Quote { mark, is_raw: prefix.contains(['r', 'R']), is_template }, start);
        true
    }

    /// Reads up to the end of a string, or to its next field.
    fn string_part(&mut self, quote: Quote, start: usize) {
        let mut text = String::new();
        let mut is_field = false;
        while let Some(c) = self.rest().chars().next() {
            if self.eat(quote.mark) || (c == '\n' && matches!(quote.mark, "'" | "\"")) {
                break;
            }
            self.at += c.len_utf8();
            match c {
                '\\' => self.escape(quote, &mut text),
                '$' if quote.mark == "`" && self.eat("{") => is_field = true,
                '{' if self.is_python && quote.is_template && !self.eat("{") => is_field = true,
                '}' if self.is_python && quote.is_template && self.eat("}") => text.push(c),
                _ => text.push(c),
            }
            if is_field {
                break;
            }
        }
        if !text.is_ascii() {
            text = text.chars().map(|c| if is_parameter(c) { UNKNOWN } else { c }).collect();
        }
        self.push(Kind::Text(text), "", start);
        if is_field {
            self.open("(", self.at, Some(quote));
        } else if quote.is_template {
            self.close(self.at);
        }
    }

    fn escape(&mut self, quote: Quote, text: &mut String) {
        let Some(c) = self.rest().chars().next() else { return };
        if self.is_python && matches!(c, '{' | '}') {
            return text.push('\\');
        }
        self.at += c.len_utf8();
        match c {
            _ if quote.is_raw => text.extend(['\\', c]),
            'n' => text.push('\n'),
            't' => text.push('\t'),
            '\n' => {}
            '\r' => _ = self.eat("\n"),
            'x' | 'u' => {
                let digits = self.rest().get(..if c == 'x' { 2 } else { 4 }).unwrap_or_default();
                let code = u32::from_str_radix(digits, 16).ok();
                self.at += code.map_or(0, |_| digits.len());
                text.push(code.and_then(char::from_u32).unwrap_or(UNKNOWN));
            }
            '\\' | '\'' | '"' | '`' => text.push(c),
            '$' if !self.is_python => text.push(c),
            _ => text.extend(['\\', c]),
        }
    }

    /// Reads a regular expression, if this slash starts one: it does where no value precedes it.
    fn pattern(&mut self) -> bool {
        let divides = self.tokens.last().is_some_and(|last| match last.kind {
            Kind::Name => !matches!(last.word, "return" | "case" | "typeof" | "of" | "await"),
            Kind::Open => false,
            Kind::Sign => last.word == "<",
            _ => self.indent.is_none(),
        });
        if self.is_python || divides || self.at < self.no_pattern_before {
            return false;
        }
        let (start, mut in_class, mut is_escaped) = (self.at, false, false);
        for (offset, c) in self.rest().char_indices().skip(1).take_while(|(_, c)| *c != '\n') {
            self.no_pattern_before = start + offset;
            match c {
                _ if is_escaped => is_escaped = false,
                '\\' => is_escaped = true,
                '[' | ']' => in_class = c == '[',
                '/' if !in_class => {
                    self.at += offset + 1;
                    self.skip(is_name);
                    self.push(Kind::Text(UNKNOWN.into()), "", start);
                    return true;
                }
                _ => {}
            }
        }
        false
    }
}
