//! SKILL.md's frontmatter, one key at a time.
//!
//! Harnesses accept frontmatter that is not YAML, most often an unquoted `: ` in the description.
//! So the block is never parsed whole. It is cut into entries by indentation, and only the entry
//! that is asked for goes to the YAML parser, strictly.

use std::ops::Range;
use std::sync::Arc;

use crate::error::{Error, Origin, Result, Source};
use crate::yaml::{self, Node};

/// A run of whole lines of a file.
#[derive(Clone, Copy)]
pub struct Block<'a> {
    source: &'a Arc<Source>,
    text: &'a str,
    /// How many lines of the file stand above it.
    above: usize,
}

/// A line, with the lines that are indented under it.
#[derive(Clone, Copy)]
pub struct Entry<'a> {
    /// Empty if the first line is not `key:`.
    pub key: &'a str,
    pub block: Block<'a>,
}

pub enum Frontmatter<'a> {
    Absent,
    Found(Block<'a>),
    /// All that follows an opening `---` that has no closing one.
    Unclosed(Block<'a>),
    /// A block between two `---` lines with text above it, which no harness takes for frontmatter.
    Late(Block<'a>),
}

pub fn find(source: &Arc<Source>) -> Frontmatter<'_> {
    let file = Block { source, text: &source.text, above: 0 };
    let Some(open) = file.lines().find(|line| line.text.trim() == "---") else {
        return Frontmatter::Absent;
    };
    let rest = file.after(open);
    let is_first = file.before(open).text.trim().is_empty();
    let closes = |line: &Block| {
        matches!(line.text.trim(), "---" | "...") && indent(line.text) <= indent(open.text)
    };
    match (rest.lines().find(closes), is_first) {
        (Some(close), true) => Frontmatter::Found(rest.before(close)),
        (Some(close), false) => Frontmatter::Late(rest.before(close)),
        (None, true) => Frontmatter::Unclosed(rest),
        (None, false) => Frontmatter::Absent,
    }
}

/// The name that a skill gives itself.
pub fn name(source: &Arc<Source>) -> Option<String> {
    let Frontmatter::Found(block) = find(source) else { return None };
    let entry = block.entries("name").into_iter().find(|entry| entry.key == "name")?;
    Some(entry.value().ok()?.text().ok()?.to_owned())
}

impl<'a> Block<'a> {
    /// Each line, with its line break.
    pub fn lines(self) -> impl Iterator<Item = Self> {
        let lines = self.text.split_inclusive('\n').zip(self.above..);
        lines.map(move |(text, above)| Self { text, above, ..self })
    }

    fn before(self, line: Self) -> Self {
        Self { text: &self.text[..line.span().start - self.span().start], ..self }
    }

    fn after(self, line: Self) -> Self {
        let text = &self.text[line.span().end - self.span().start..];
        Self { text, above: line.above + 1, ..self }
    }

    pub fn text(self) -> &'a str {
        self.text
    }

    /// Its bytes in the file.
    pub fn span(self) -> Range<usize> {
        let start = self.text.as_ptr().addr() - self.source.text.as_ptr().addr();
        start..start + self.text.len()
    }

    /// The key on the first line, if it has one.
    pub fn key(self) -> Option<&'a str> {
        split_key(self.text.lines().next()?).map(|(key, _)| key)
    }

    pub fn origin(self) -> Origin {
        Origin { source: self.source.clone(), line: self.above + 1, column: indent(self.text) + 1 }
    }

    /// Parses the lines as one YAML value.
    pub fn parse(self) -> Result<Node> {
        yaml::parse_part(self.source, self.text, self.above)
    }

    /// Cuts the lines into entries. A bare `wanted:` starts one even if it is indented under a line
    /// that already has its value, since then it is that line's indentation that may be wrong.
    pub fn entries(self, wanted: &str) -> Vec<Entry<'a>> {
        let mut heads: Vec<Self> = Vec::new();
        let (mut depth, mut is_wanted, mut has_value) = (usize::MAX, false, false);
        for line in self.lines().filter(|line| !is_blank(line.text)) {
            let content = line.text.trim_start();
            let pair = split_key(content);
            let starts = if indent(line.text) > depth {
                has_value && pair.is_some_and(|(key, value)| key == wanted && opens_block(value))
            } else {
                // A line with no key goes on with the value above it, unless that is the wanted one.
                heads.is_empty()
                    || (!content.starts_with(['-', ']', '}']) && (pair.is_some() || is_wanted))
            };
            if starts {
                depth = indent(line.text);
                is_wanted = pair.is_some_and(|(key, _)| key == wanted);
                has_value = !is_wanted && pair.is_some_and(|(_, value)| !opens_block(value));
                heads.push(line);
            }
        }
        let ends = heads.iter().skip(1).map(|next| next.span().start).chain([self.span().end]);
        let entry = |(head, end): (&Self, usize)| Entry {
            key: head.key().unwrap_or_default(),
            block: Self { text: &self.source.text[head.span().start..end], ..*head },
        };
        heads.iter().zip(ends).map(entry).collect()
    }
}

impl<'a> Entry<'a> {
    /// What follows the key on its own line.
    fn inline(self) -> &'a str {
        let head = self.block.text.split_inclusive('\n').next().unwrap_or_default();
        split_key(head).map_or(head, |(_, value)| value)
    }

    /// The lines under the key, unless the value starts on the key's own line.
    pub fn body(self) -> Option<Block<'a>> {
        let head = self.block.lines().next()?;
        opens_block(self.inline()).then(|| self.block.after(head))
    }

    /// Parses the value. A block string is read as the YAML that it holds, where it stands, so
    /// that errors have the file's own lines and columns.
    pub fn value(self) -> Result<Node> {
        if let Some(body) = self.body() {
            return body.parse();
        }
        let Block { source, text, above } = self.block;
        let head = text.split_inclusive('\n').next().unwrap_or_default();
        let (key, value) = text.split_at(head.len() - self.inline().len());
        yaml::parse_part(source, &(" ".repeat(key.chars().count()) + value), above)
    }

    pub fn error(self, message: impl Into<String>) -> Error {
        Error::new(message).at(&self.block.origin())
    }
}

fn indent(line: &str) -> usize {
    line.chars().take_while(|c| c.is_whitespace() && *c != '\n').count()
}

fn is_blank(line: &str) -> bool {
    line.trim_start().chars().next().is_none_or(|c| c == '#')
}

/// The key of a `key: value` line, unquoted, and all that follows the colon.
fn split_key(line: &str) -> Option<(&str, &str)> {
    let (key, value) = line.split_once(':')?;
    Some((key.trim().trim_matches(['"', '\'']), value))
}

/// Whether the value is on the lines below: this one has at most an anchor, a `|` or `>`, a comment.
fn opens_block(value: &str) -> bool {
    value.split_whitespace().take_while(|word| !word.starts_with('#')).all(|word| {
        let indicator = |rest: &str| rest.chars().all(|c| matches!(c, '+' | '-' | '1'..='9'));
        word.starts_with('&') || word.strip_prefix(['|', '>']).is_some_and(indicator)
    })
}
