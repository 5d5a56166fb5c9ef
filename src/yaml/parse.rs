//! Builds the tree from text, within limits. The only module that sees the YAML crate.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use saphyr_parser::{Event, Parser, ScalarStyle};

use super::{Node, Value};
use crate::error::{Error, Origin, Result, Source};

// Each limit also holds with aliases expanded, which bounds an alias bomb.
pub const MAX_BYTES: usize = 256 << 10;
const MAX_DEPTH: usize = 16;
const MAX_NODES: usize = 20_000;
const NULLS: [&str; 5] = ["", "~", "null", "Null", "NULL"];

/// Parses a whole file.
pub fn parse(name: &str, text: &str) -> Result<Node> {
    parse_source(&Arc::new(Source { name: name.to_owned(), text: text.to_owned() }))
}

/// Parses a whole file that has been read.
pub fn parse_source(source: &Arc<Source>) -> Result<Node> {
    parse_part(source, &source.text, 0)
}

/// Parses `text`, which stands in `source` below `above` other lines.
pub fn parse_part(source: &Arc<Source>, text: &str, above: usize) -> Result<Node> {
    // The parser puts the end of the text on a line that is not there.
    let last = text.lines().count();
    build(text, |line, column| Origin {
        source: source.clone(),
        line: (above + line.min(last)).max(1),
        column: column + 1,
    })
}

/// Parses the YAML inside a quoted string. All of it has the string's own origin.
pub fn parse_string(text: &str, origin: &Origin) -> Result<Node> {
    build(text, |_, _| origin.clone())
}

/// `origin` takes a line that counts from 1, and a column that counts from 0.
fn build(text: &str, origin: impl Fn(usize, usize) -> Origin) -> Result<Node> {
    if text.len() > MAX_BYTES {
        let error = Error::new(format!("more than {} KiB of YAML", MAX_BYTES >> 10));
        return Err(error.at(&origin(1, 0)));
    }
    check_characters(text, &origin)?;
    let mut events = Parser::new_from_str(text).map(|event| match event {
        Ok((event, span)) => Ok((event, origin(span.start.line(), span.start.col()))),
        Err(fault) => {
            Err(syntax_error(fault.info(), &origin(fault.marker().line(), fault.marker().col())))
        }
    });
    let mut reader = Reader::default();
    let root = reader.next(&mut events, 0)?;
    while let Some(other) = reader.next(&mut events, 0)? {
        if !other.is_null() {
            return Err(other.error("a second YAML document"));
        }
    }
    Ok(root.unwrap_or(Node { value: Value::Null, origin: origin(1, 0) }))
}

/// Refuses what the parser would misread: it takes a NUL for the end of the text, and a no-break
/// space, as pasted from a web page, for part of a key or a value.
fn check_characters(text: &str, origin: impl Fn(usize, usize) -> Origin) -> Result<()> {
    for (line, number) in text.lines().zip(1..) {
        // Spaces are syntax up to here: in the indentation, and after a dash or a bare key.
        let content = line.trim_start_matches(|c: char| c.is_whitespace() || c == '-');
        let after_key = content.trim_start_matches(|c: char| c.is_ascii_alphabetic() || c == '_');
        let value = after_key.strip_prefix(':').map_or(content, str::trim_start);
        for (column, (offset, c)) in line.char_indices().enumerate() {
            let is_syntax = offset < line.len() - value.len();
            let is_odd_space = is_syntax && c.is_whitespace() && !c.is_ascii();
            if is_odd_space || (c.is_ascii_control() && !matches!(c, '\t' | '\r')) {
                let error = Error::new(format!("invalid YAML: the character U+{:04X}", c as u32));
                let mend = if is_odd_space { "replace it with a plain space" } else { "remove it" };
                return Err(error.at(&origin(number, column)).help(mend));
            }
        }
    }
    Ok(())
}

fn syntax_error(fault: &str, at: &Origin) -> Error {
    // The scanner looks ahead, so it may meet its own bound on brackets before we meet ours.
    if fault.contains("recursion limit") {
        return too_deep().at(at);
    }
    let error = Error::new(format!("invalid YAML: {fault}")).at(at);
    let line = at.source.text.lines().nth(at.line - 1).unwrap_or_default();
    if line.trim_start_matches(' ').starts_with('\t') {
        error.help("indent with spaces, not tabs")
    } else if line.trim_start().starts_with("```") {
        error.help("remove the Markdown fence round the YAML")
    } else if line.contains('*') || line.contains("${") || line.matches(": ").count() > 1 {
        error.help("put quotes round a value that starts with `*`, or holds `${` or `: `")
    } else {
        error
    }
}

fn too_deep() -> Error {
    Error::new(format!("YAML is nested more than {MAX_DEPTH} levels deep"))
}

#[derive(Default)]
struct Reader {
    anchors: HashMap<usize, Node>,
    nodes: usize,
    text_bytes: usize,
}

impl Reader {
    /// The next value, or None at the end of its list, its map or the text.
    fn next<'a>(
        &mut self,
        events: &mut impl Iterator<Item = Result<(Event<'a>, Origin)>>,
        depth: usize,
    ) -> Result<Option<Node>> {
        while let Some((event, at)) = events.next().transpose()? {
            let here = |value| Node { value, origin: at.clone() };
            let (mut node, anchor) = match &event {
                Event::Scalar(.., Some(tag))
                | Event::SequenceStart(_, Some(tag))
                | Event::MappingStart(_, Some(tag)) => {
                    let error = Error::new(format!("the YAML tag `{tag}` is not supported"));
                    return Err(error.at(&at).help("put text that starts with `!` in quotes"));
                }
                Event::Scalar(text, ScalarStyle::Plain, anchor, _) if NULLS.contains(&&**text) => {
                    (here(Value::Null), *anchor)
                }
                Event::Scalar(text, _, anchor, _) => (here(Value::Text(text.to_string())), *anchor),
                Event::Alias(anchor) => match self.anchors.get(anchor) {
                    Some(node) => (node.clone(), 0),
                    None => return Err(Error::new("a YAML alias refers to itself").at(&at)),
                },
                Event::SequenceStart(anchor, _) | Event::MappingStart(anchor, _) => {
                    (here(Value::List(Vec::new())), *anchor)
                }
                Event::SequenceEnd | Event::MappingEnd => break,
                _ => continue,
            };
            // Counted before its items are read, which bounds the recursion.
            self.count(&node, depth).map_err(|error| error.at(&at))?;
            if let Event::SequenceStart(..) | Event::MappingStart(..) = event {
                let items = std::iter::from_fn(|| self.next(events, depth + 1).transpose());
                let items = items.collect::<Result<_>>()?;
                let is_map = matches!(event, Event::MappingStart(..));
                node.value = if is_map { Value::Map(pairs(items)?) } else { Value::List(items) };
            }
            if anchor != 0 {
                self.anchors.insert(anchor, node.clone());
            }
            return Ok(Some(node));
        }
        Ok(None)
    }

    /// Charges a node, and all that it holds, to the limits. `depth` lists and maps are around it.
    fn count(&mut self, node: &Node, depth: usize) -> Result<()> {
        self.nodes += 1;
        match &node.value {
            Value::Null => {}
            Value::Text(text) => self.text_bytes += text.len(),
            _ if depth == MAX_DEPTH => return Err(too_deep()),
            Value::List(items) => items.iter().try_for_each(|item| self.count(item, depth + 1))?,
            Value::Map(entries) => entries
                .iter()
                .flat_map(|(key, value)| [key, value])
                .try_for_each(|item| self.count(item, depth + 1))?,
        }
        let excess = if self.nodes > MAX_NODES {
            format!("{MAX_NODES} YAML values")
        } else if self.text_bytes > MAX_BYTES {
            format!("{} KiB of YAML", MAX_BYTES >> 10)
        } else {
            return Ok(());
        };
        Err(Error::new(format!("more than {excess}, with aliases expanded")))
    }
}

fn pairs(items: Vec<Node>) -> Result<Vec<(Node, Node)>> {
    let mut seen = HashSet::new();
    for key in items.iter().step_by(2) {
        let name = key.text()?;
        if !seen.insert(name) {
            return Err(key.error(format!("the key `{name}` is written twice")));
        }
    }
    let mut items = items.into_iter();
    Ok(std::iter::from_fn(|| Some((items.next()?, items.next()?))).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fault(text: &str) -> (usize, String) {
        let error = parse("test.yaml", text).unwrap_err();
        (error.origin.unwrap().line, error.message)
    }

    #[test]
    fn nodes_know_their_line_and_column() {
        let root = parse("test.yaml", "# note\né: [é, &x b]\nagain: *x\n").unwrap();
        let item = &root.get("é").unwrap().list().unwrap()[1];
        assert_eq!(item.origin.to_string(), "test.yaml:2:8");
        assert_eq!(root.get("again").unwrap().text().unwrap(), "b");
    }

    #[test]
    fn what_could_be_read_in_two_ways_is_refused() {
        for (text, line, message) in [
            ("a: 1\nb: 2\na: 3", 3, "written twice"),
            ("a: 1\n---\nb: 2", 3, "second YAML document"),
            ("a: 1\n\0\nb: 2", 2, "U+0000"),
            ("a:\n\u{a0}\u{a0}b: 2", 2, "U+00A0"),
            ("a:\u{a0}1\nb: 2", 1, "U+00A0"),
            ("a: !!binary aGk=", 1, "tag"),
            ("a: &x [*x]", 1, "refers to itself"),
            ("[a]: b", 1, "expected text"),
            ("a: 1\nb: [c\n", 2, "invalid YAML"),
        ] {
            let found = fault(text);
            assert!(found.0 == line && found.1.contains(message), "{text:?}: {found:?}");
        }
    }

    #[test]
    fn nesting_is_bounded_in_every_style_and_through_aliases() {
        let nested = |depth: usize, inner: &str| "[".repeat(depth) + inner + &"]".repeat(depth);
        assert!(parse("test.yaml", &nested(MAX_DEPTH, "a")).is_ok());
        for text in [
            nested(MAX_DEPTH + 1, "a"),
            "[".repeat(MAX_BYTES),
            "{a: ".repeat(MAX_BYTES / 4),
            "- ".repeat(MAX_BYTES / 2),
            "? ".repeat(MAX_BYTES / 2),
            format!("a: &x {}\nb: {}", nested(8, "a"), nested(8, "*x")),
        ] {
            assert_eq!(fault(&text).1, too_deep().message, "{}", &text[..20]);
        }
    }

    #[test]
    fn size_is_bounded_with_aliases_expanded() {
        assert!(parse("test.yaml", &"a".repeat(MAX_BYTES)).is_ok());
        assert_eq!(fault(&"a".repeat(MAX_BYTES + 1)).1, "more than 256 KiB of YAML");
        let long = format!("- &x {}\n{}", "a".repeat(100_000), "- *x\n".repeat(10_000));
        assert_eq!(fault(&long), (3, "more than 256 KiB of YAML, with aliases expanded".into()));
        let level = |n: usize| format!("- &a{} [{}]\n", n + 1, format!("*a{n}, ").repeat(10));
        let bomb = "- &a0 x\n".to_owned() + &(0..12).map(level).collect::<String>();
        assert_eq!(fault(&bomb).1, "more than 20000 YAML values, with aliases expanded");
    }
}
