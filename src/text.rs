//! Text for people: escaping what a skill wrote, numbers, colour, and spelling suggestions.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fmt::{Display, Write};
use std::io::IsTerminal;
use std::os::unix::ffi::OsStrExt;

/// Renders untrusted text on one line, so that it can forge no terminal output.
pub fn escape(text: impl AsRef<OsStr>) -> String {
    let mut out = String::new();
    for chunk in text.as_ref().as_bytes().utf8_chunks() {
        for c in chunk.valid().chars() {
            if is_invisible(c) {
                out.extend(c.escape_default());
            } else {
                out.push(c);
            }
        }
        for byte in chunk.invalid() {
            let _ = write!(out, "\\x{byte:02x}");
        }
    }
    out
}

/// Like [`escape`], but cut after `most` characters.
pub fn clip(text: &str, most: usize) -> String {
    match text.char_indices().nth(most) {
        Some((end, _)) => escape(&text[..end]) + "...",
        None => escape(text),
    }
}

/// A name that a stranger chose, in quotes. Only letters, digits, ASCII signs and single spaces stay
/// as they are, so it can neither close the quotes nor push text onto a line of its own.
pub fn quoted(name: &str) -> String {
    let mut out = String::from('"');
    for c in name.chars() {
        match c {
            '"' | '\\' => out.extend(['\\', c]),
            ' ' if !out.ends_with(' ') => out.push(c),
            // Unicode counts some fillers and quotation marks as letters.
            _ if is_ignorable(c) || matches!(c, '\u{2b0}'..='\u{2ff}') => {
                out.extend(c.escape_unicode());
            }
            _ if c.is_alphanumeric() || c.is_ascii_graphic() => out.push(c),
            _ => out.extend(c.escape_unicode()),
        }
    }
    out + "\""
}

/// Escaped names on one line, each once, and after `most` of them a count.
pub fn list<'a>(names: impl IntoIterator<Item = &'a String>, most: usize) -> String {
    let names = distinct(names);
    let shown: Vec<String> = names.iter().take(most).map(|name| clip(name, 120)).collect();
    match names.len() - shown.len() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// Each name once, in the order of its first appearance.
pub fn distinct<'a>(names: impl IntoIterator<Item = &'a String>) -> Vec<&'a str> {
    let mut seen = HashSet::new();
    names.into_iter().map(String::as_str).filter(|name| seen.insert(*name)).collect()
}

/// One word for a shell, for a command that the user is told to type.
pub fn quote(word: impl AsRef<OsStr>) -> String {
    let word = word.as_ref().to_string_lossy();
    let is_plain = word.chars().all(|c| c.is_alphanumeric() || "/._-:@+".contains(c));
    if is_plain { word.into_owned() } else { format!("'{}'", word.replace('\'', "'\\''")) }
}

/// "1 skill", or "2 skills".
pub fn count<N: Display + PartialEq + From<u8>>(number: N, noun: &str) -> String {
    format!("{number} {noun}{}", if number == N::from(1) { "" } else { "s" })
}

/// Two lower-case digits for each byte.
pub fn hex(bytes: &[u8]) -> String {
    let digits = bytes.iter().flat_map(|byte| [byte >> 4, byte & 15]);
    digits.map(|digit| char::from(b"0123456789abcdef"[usize::from(digit)])).collect()
}

/// Writes to stderr, which may be closed.
pub fn warn(text: &str) {
    let _ = std::io::Write::write_all(&mut std::io::stderr(), text.as_bytes());
}

/// Control characters, and those that reorder, hide or break the text around them.
pub fn is_invisible(c: char) -> bool {
    c.is_control()
        || matches!(c,
            '\u{ad}' | '\u{61c}' | '\u{180e}' | '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}'
            | '\u{2060}'..='\u{206f}' | '\u{feff}' | '\u{fff9}'..='\u{fffb}'
            | '\u{e0000}'..='\u{e007f}')
}

/// Unicode's `Default_Ignorable_Code_Point`.
pub fn is_ignorable(c: char) -> bool {
    matches!(u32::from(c),
        0xad | 0x34f | 0x61c | 0x115f..=0x1160 | 0x17b4..=0x17b5 | 0x180b..=0x180f
        | 0x200b..=0x200f | 0x202a..=0x202e | 0x2060..=0x206f | 0x3164 | 0xfe00..=0xfe0f | 0xfeff
        | 0xffa0 | 0xfff0..=0xfff8 | 0x1bca0..=0x1bca3 | 0x1d173..=0x1d17a | 0xe0000..=0xe0fff)
}

/// Whether a whole name fits a pattern in which `*` stands for any text.
pub fn wildcard_matches(pattern: &str, name: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else { return pattern == name };
    let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
    let inner = name.strip_prefix(start).and_then(|name| name.strip_suffix(end));
    let find_each = |inner| {
        middle.split('*').try_fold(inner, |left: &str, part| Some(left.split_once(part)?.1))
    };
    inner.and_then(find_each).is_some()
}

/// The known name that a misspelt one most likely meant.
pub fn nearest<'a>(wrong: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let wrong: String = wrong.to_lowercase().chars().take(64).collect();
    known
        .into_iter()
        .map(|name| (strsim::jaro_winkler(&wrong, &name.to_lowercase()), name))
        .filter(|(likeness, _)| *likeness > 0.7)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, name)| name)
}

/// Colours text for one output stream: only on a terminal, and never under `NO_COLOR`.
#[derive(Clone, Copy, Default)]
pub struct Style {
    colour: bool,
}

impl Style {
    pub fn of(stream: &impl IsTerminal) -> Self {
        let refused = std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty())
            || std::env::var_os("TERM").is_some_and(|term| term == "dumb");
        Self { colour: !refused && stream.is_terminal() }
    }

    pub fn bold(self, text: &str) -> String {
        self.paint("1", text)
    }

    pub fn red(self, text: &str) -> String {
        self.paint("1;31", text)
    }

    pub fn green(self, text: &str) -> String {
        self.paint("1;32", text)
    }

    pub fn yellow(self, text: &str) -> String {
        self.paint("1;33", text)
    }

    pub fn blue(self, text: &str) -> String {
        self.paint("1;34", text)
    }

    fn paint(self, code: &str, text: &str) -> String {
        if self.colour { format!("\x1b[{code}m{text}\x1b[0m") } else { text.to_owned() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escaped_text_holds_no_line_break_escape_or_reordering() {
        assert_eq!(escape("a\nb\x1b[2J\u{202e}é"), "a\\nb\\u{1b}[2J\\u{202e}é");
        assert_eq!(escape(OsStr::from_bytes(b"a\xffb")), "a\\xffb");
    }

    #[test]
    fn only_one_is_singular() {
        assert_eq!([0, 1, 2].map(|n: u64| count(n, "file")), ["0 files", "1 file", "2 files"]);
    }

    #[test]
    fn hex_keeps_the_order_and_the_leading_zeros() {
        assert_eq!(hex(&[0, 0x0f, 0xa0, 0xff]), "000fa0ff");
    }

    #[test]
    fn a_suggestion_is_made_only_for_a_near_miss() {
        assert_eq!(nearest("wirte", ["read", "write"]), Some("write"));
        assert_eq!(nearest("zzz", ["read", "write"]), None);
    }
}
