//! Splits a file of settings into keys, values and comments, each by its place in the text.

use std::ops::Range;

use memchr::memmem;
use saphyr_parser::{Event, Parser, ScalarStyle};

use super::PROFILE;
use super::values::Key;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Dotenv,
    Ini,
    Json,
    Toml,
    Yaml,
}

#[derive(Clone, Copy)]
pub enum Role {
    Key,
    /// Without its quotes.
    Value(Key),
    /// A comment, or other text that is no setting.
    Prose,
}

pub struct Piece {
    pub at: Range<usize>,
    pub role: Role,
}

/// None if the text is not of this format. Unless `is_strict`, a line that is no setting is prose.
pub fn pieces(text: &[u8], format: Format, is_strict: bool) -> Option<Vec<Piece>> {
    let mut reader = Reader { text, pieces: Vec::new() };
    match format {
        Format::Dotenv | Format::Ini => reader.lines(format == Format::Ini, is_strict)?,
        Format::Json | Format::Toml => reader.nested(format == Format::Toml)?,
        Format::Yaml => reader.yaml()?,
    }
    Some(reader.pieces)
}

struct Reader<'a> {
    text: &'a [u8],
    pieces: Vec<Piece>,
}

impl Reader<'_> {
    fn push(&mut self, at: Range<usize>, role: Role) {
        self.pieces.push(Piece { at, role });
    }

    fn key(&mut self, at: Range<usize>) -> Key {
        self.push(at.clone(), Role::Key);
        Key::of(&self.text[at])
    }

    fn skip(&self, from: usize, is_passed: impl Fn(u8) -> bool) -> usize {
        from + self.text[from..].iter().take_while(|it| is_passed(**it)).count()
    }

    fn line_end(&self, from: usize) -> usize {
        self.skip(from, |it| !matches!(it, b'\n' | b'\r'))
    }

    fn trim(&self, at: Range<usize>) -> Range<usize> {
        let start = at.end - self.text[at.clone()].trim_ascii_start().len();
        start..start + self.text[at].trim_ascii().len()
    }

    /// Where the quote is that closes a string whose content starts at `from`.
    fn closing(&self, mut from: usize, quote: &[u8], has_escapes: bool) -> Option<usize> {
        while !self.text.get(from..)?.starts_with(quote) {
            from += if has_escapes && self.text.get(from) == Some(&b'\\') { 2 } else { 1 };
        }
        Some(from)
    }

    fn lines(&mut self, is_ini: bool, is_strict: bool) -> Option<()> {
        // `last` is the last key, with its line's indentation.
        let (text, mut at, mut last) = (self.text, 0, None::<(Key, usize)>);
        loop {
            at = self.skip(at, |it| it.is_ascii_whitespace());
            let (end, Some(first)) = (self.line_end(at), text.get(at)) else { return Some(()) };
            let indent = text[..at].iter().rev().take_while(|it| b" \t".contains(it)).count();
            let continued = last.filter(|(key, above)| {
                is_ini && indent > *above && (is_strict || *key == Key::Login)
            });
            let word =
                [&b"export "[..], b"unset "].into_iter().find(|it| text[at..end].starts_with(it));
            let start = at + word.map_or(0, <[u8]>::len);
            let line = &text[start..end];
            let is_name_alone = (word.is_some() || line.contains(&b'_'))
                && line.iter().all(|it| {
                    it.is_ascii_uppercase()
                        || b"_ ".contains(it)
                        || word.is_some() && it.is_ascii_digit()
                });
            let mut next = end;
            match (continued, self.setting(start..end, is_ini)) {
                _ if b"#;".contains(first) => self.push(at..end, Role::Prose),
                (Some((key, _)), _) => self.push(self.trim(at..end), Role::Value(key)),
                _ if is_ini && *first == b'[' => {
                    let name = memchr::memchr(b']', line).filter(|_| is_strict).unwrap_or(0);
                    self.push(at..at + name, Role::Key);
                    self.push(at + name..end, Role::Prose);
                    last = None;
                }
                _ if is_name_alone => self.push(at..end, Role::Key),
                (_, Some((name, mark))) => {
                    let rest = self.trim(mark + 1..end);
                    if is_strict && is_padded(&text[name.clone()], &text[rest.clone()], is_ini) {
                        return None;
                    }
                    // `name:word` is also how a login is written.
                    let is_pair = text[mark] == b':' && rest.start == mark + 1 && !rest.is_empty();
                    let key =
                        self.key(name).max(if is_pair { Key::Suspect } else { Key::Innocent });
                    last = Some((key, indent));
                    next = self.value(rest, key, is_ini)?;
                }
                _ if is_strict => return None,
                _ => self.push(at..end, Role::Prose),
            }
            at = next;
        }
    }

    /// The name that a line sets, and where the `=` or `:` after it is.
    fn setting(&self, line: Range<usize>, is_ini: bool) -> Option<(Range<usize>, usize)> {
        let text = self.text;
        // Only npm's keys for a registry or a scope have a `:` in them.
        let is_npms = is_ini && matches!(text.get(line.start), Some(b'/' | b'@'));
        let mark = line.clone().find(|it| text[*it] == b'=' || text[*it] == b':' && !is_npms)?;
        let (name, after) = (self.trim(line.start..mark), &text[mark + 1..line.end]);
        let marks: &[u8] = if is_ini { b"_.-/:@[]~%" } else { b"_.-" };
        let is_part = |it: &u8| it.is_ascii_alphanumeric() || marks.contains(it);
        let is_mark = text[mark] == b'='
            || after.first().is_none_or(u8::is_ascii_whitespace)
            || is_ini && !after.starts_with(b"//");
        (is_mark && !name.is_empty() && text[name.clone()].iter().all(is_part))
            .then_some((name, mark))
    }

    /// A value that is a list in JSON stays one. So does an object under an innocent key.
    fn whole_or_json(&mut self, at: Range<usize>, key: Key) {
        let value = &self.text[at.clone()];
        let is_nested = matches!(value.first(), Some(b'[' | b'{'));
        let inner =
            is_nested.then(|| pieces(value, Format::Json, true)).flatten().unwrap_or_default();
        let has_keys = inner.iter().any(|it| matches!(it.role, Role::Key));
        let has_prose = inner.iter().any(|it| matches!(it.role, Role::Prose));
        if inner.is_empty() || has_prose || has_keys && key != Key::Innocent {
            return self.push(at, Role::Value(key));
        }
        let least = if has_keys { Key::Suspect } else { key };
        for Piece { at: part, role } in inner {
            let role = if let Role::Value(own) = role { Role::Value(own.max(least)) } else { role };
            self.push(at.start + part.start..at.start + part.end, role);
        }
    }

    /// `rest` is what follows a key on its line. Returns where the value's last line ends.
    fn value(&mut self, rest: Range<usize>, key: Key, is_ini: bool) -> Option<usize> {
        let line = &self.text[rest.clone()];
        if let Some(quote @ (b'"' | b'\'' | b'`')) = line.first() {
            let close = self.closing(rest.start + 1, &[*quote], *quote == b'"');
            if let Some(close) = close.filter(|it| !is_ini || *it < rest.end) {
                let end = self.line_end(close);
                let after = self.trim(close + 1..end);
                if after.is_empty() || b"#;".contains(&self.text[after.start]) {
                    self.whole_or_json(rest.start + 1..close, key);
                    self.push(after, Role::Prose);
                    return Some(end);
                }
            }
            // Readers differ on where such a value ends, unless all of it is on this line.
            (is_ini || close? < rest.end).then_some(())?;
            self.push(rest.clone(), Role::Value(key));
            return Some(rest.end);
        }
        // A shell would go on in the next line.
        (is_ini || !line.ends_with(b"\\")).then_some(())?;
        let is_comment =
            |at: &usize| self.text[*at] == b'#' && self.text[at - 1].is_ascii_whitespace();
        // Some readers of INI have no comments after a value.
        let comment = rest.clone().find(is_comment).filter(|_| !is_ini || key == Key::Innocent);
        let comment = comment.unwrap_or(rest.end);
        self.whole_or_json(self.trim(rest.start..comment), key);
        self.push(comment..rest.end, Role::Prose);
        Some(rest.end)
    }

    /// JSON, with comments and trailing commas, and TOML. A value is as secret as any key above it.
    fn nested(&mut self, is_toml: bool) -> Option<()> {
        let (text, mark) = (self.text, if is_toml { b'=' } else { b':' });
        let (mut at, mut table, mut above, mut key) =
            (0, Key::Innocent, Vec::<Key>::new(), None::<Key>);
        // How deep the table is whose keys are only names, such as those of scripts.
        let mut names_at = None;
        loop {
            at = self.skip(at, |it| it.is_ascii_whitespace() || it == b',');
            let (rest, outer) = (&text[at..], above.last().copied().unwrap_or(table));
            // What is below a key such as `auth` need not be a login itself.
            let inherited = key.unwrap_or_default().max(outer.min(Key::Suspect));
            let (content, end, is_bare) = match rest {
                [] => return above.is_empty().then_some(()),
                [b'#', ..] | [b'/', b'/' | b'*', ..] => {
                    let is_block = rest.starts_with(b"/*");
                    let end = if is_block {
                        at + memmem::find(rest, b"*/")? + 2
                    } else {
                        self.line_end(at)
                    };
                    self.push(at..end, Role::Prose);
                    at = end;
                    continue;
                }
                [b'[', ..] if is_toml && above.is_empty() && key.is_none() => {
                    let close = self.closing(at, b"]", false)?;
                    table = self.key(at..close);
                    at = self.skip(close, |it| it == b']');
                    continue;
                }
                [b'{' | b'[', ..] => {
                    above.push(inherited);
                    (at, key) = (at + 1, None);
                    continue;
                }
                [b'}' | b']', ..] => {
                    above.pop()?;
                    (at, key) = (at + 1, None);
                    continue;
                }
                [quote @ (b'"' | b'\''), ..] => {
                    let width = if is_toml && rest.starts_with(&[*quote; 3]) { 3 } else { 1 };
                    let mut close =
                        self.closing(at + width, &rest[..width], *quote == b'"' || !is_toml)?;
                    // Of more than three quotes, the last three close the string.
                    while width == 3 && text.get(close + 3) == Some(quote) {
                        close += 1;
                    }
                    (at + width..close, close + width, false)
                }
                _ => {
                    let is_part = |it: u8| it.is_ascii_alphanumeric() || b"_-+.$".contains(&it);
                    let end = self.skip(at, |it| is_part(it) || is_toml && it == b':');
                    (Some(at..end).filter(|it| !it.is_empty())?, end, true)
                }
            };
            at = self.skip(end, |it| it.is_ascii_whitespace());
            if text.get(at) == Some(&mark) {
                let is_name = names_at == Some(above.len());
                if names_at.is_none_or(|depth| above.len() < depth) {
                    let mut tables = PROFILE.name_tables.iter();
                    let is_table = tables.any(|it| it.as_bytes() == &text[content.clone()]);
                    names_at = is_table.then_some(above.len() + 1);
                }
                let most = if is_name { Key::Suspect } else { Key::Login };
                (at, key) = (at + 1, Some(self.key(content).min(most)));
                continue;
            }
            (key.is_some() || !above.is_empty()).then_some(())?;
            let value = &text[content.clone()];
            let is_date = is_toml && (value.get(4) == Some(&b'-') || value.get(2) == Some(&b':'));
            let is_number = value.iter().all(|it| it.is_ascii_digit() || b"_-+.eE".contains(it));
            match value {
                _ if !is_bare => self.push(content, Role::Value(inherited)),
                b"true" | b"false" | b"null" => {}
                _ if is_date && value[0].is_ascii_digit() => {}
                _ if is_number => self.push(content, Role::Value(inherited)),
                _ => return None,
            }
            // In a list of arguments, `--token` is the key of the next.
            key = (key.is_none() && value.starts_with(b"--") && !value.contains(&b'='))
                .then(|| Key::of(value));
        }
    }

    fn yaml(&mut self) -> Option<()> {
        // With one byte for each character, the parser's places are ours.
        let ascii: String =
            self.text.iter().map(|it| if it.is_ascii() { *it as char } else { 'z' }).collect();
        // For each open collection: what the keys above say, and in a mapping the key that was read.
        let mut open: Vec<(Key, bool, Option<Key>)> = Vec::new();
        let mut done = 0;
        for event in Parser::new_from_str(&ascii) {
            let (event, span) = event.ok()?;
            let is_mapping = matches!(event, Event::MappingStart(..));
            match event {
                Event::MappingEnd | Event::SequenceEnd => drop(open.pop()),
                Event::MappingStart(..) | Event::SequenceStart(..) | Event::Alias(_) => {
                    let (outer, key) =
                        open.last_mut().map(|it| (it.0, it.2.take())).unwrap_or_default();
                    if !matches!(event, Event::Alias(_)) {
                        open.push((
                            outer.max(key.unwrap_or_default()).min(Key::Suspect),
                            is_mapping,
                            None,
                        ));
                    }
                }
                Event::Scalar(value, style, anchor, tag) => {
                    let (mut start, end) = (span.start.index(), span.end.index().min(ascii.len()));
                    // The span takes in the anchor and the tag, and comments after them.
                    while start < end && (anchor != 0 || tag.is_some()) {
                        start = match self.text[start] {
                            b'&' | b'!' => self.skip(start, |it| !it.is_ascii_whitespace()),
                            b'#' => self.line_end(start),
                            space if space.is_ascii_whitespace() => start + 1,
                            _ => break,
                        };
                    }
                    let at = match style {
                        ScalarStyle::DoubleQuoted => {
                            start + 1..self.closing(start + 1, b"\"", true)?
                        }
                        ScalarStyle::SingleQuoted => {
                            let mut close = self.closing(start + 1, b"'", false)?;
                            while self.text.get(close + 1) == Some(&b'\'') {
                                close = self.closing(close + 2, b"'", false)?;
                            }
                            start + 1..close
                        }
                        _ if value.trim().is_empty() || value == "~" || start >= end => done..done,
                        ScalarStyle::Plain => self.trim(start..end),
                        // A block's first line only says how to read the others.
                        _ => self.trim(self.line_end(start).min(end)..end),
                    };
                    self.comments(done..at.start.max(done));
                    done = done.max(at.end);
                    let (outer, is_mapping, key) = open.last_mut()?;
                    if *is_mapping && key.is_none() {
                        *key = Some(self.key(at));
                        continue;
                    }
                    // An alias can bring an anchored value under any key.
                    let least = if anchor == 0 { *outer } else { Key::Suspect };
                    let key = key.take().unwrap_or_default().max(least);
                    // A password that starts with `!` or `&` reads as a tag or an anchor of nothing.
                    let is_bare = at.is_empty() && style == ScalarStyle::Plain;
                    if is_bare && key != Key::Innocent && (anchor != 0 || tag.is_some()) {
                        return None;
                    }
                    self.push(at, Role::Value(key));
                }
                _ => {}
            }
        }
        self.comments(done..self.text.len());
        Some(())
    }

    /// Between the scalars of YAML there are also anchors and tags, which must stay.
    fn comments(&mut self, mut gap: Range<usize>) {
        while let Some(start) = gap.clone().find(|it| self.text[*it] == b'#') {
            gap.start = self.line_end(start).min(gap.end);
            self.push(start..gap.start, Role::Prose);
        }
    }
}

/// Whether what reads as a key with no value could be base64 with its padding.
fn is_padded(name: &[u8], value: &[u8], is_ini: bool) -> bool {
    let has = |test: fn(&u8) -> bool| name.iter().any(test);
    let is_mixed = has(u8::is_ascii_lowercase) && has(u8::is_ascii_uppercase);
    let is_one_word = name.iter().all(u8::is_ascii_alphanumeric);
    let is_odd = is_mixed && (!is_ini || is_one_word) || is_one_word && has(u8::is_ascii_digit);
    value.iter().all(|it| *it == b'=') && (is_odd || !value.is_empty())
}
