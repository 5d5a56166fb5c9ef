//! Which bytes of a value, or of a comment, are secret.

use std::ops::Range;

use memchr::memmem;

use super::formats::{Piece, Role};
use super::{PROFILE, addresses};

pub type Found = Vec<Range<usize>>;

const CONSTANTS: [&str; 10] = ["", "true", "false", "yes", "no", "on", "off", "null", "none", "~"];

/// What a key says of its value.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Key {
    #[default]
    Innocent,
    Suspect,
    Login,
}

impl Key {
    pub fn of(name: &[u8]) -> Self {
        let (words, name) = (words(name), String::from_utf8_lossy(name).to_ascii_lowercase());
        let joined = words.concat();
        let ends_in = |endings: &[String]| {
            (0..words.len()).rev().take(3).any(|from| endings.contains(&words[from..].concat()))
        };
        let is_login = PROFILE.login_keys.iter().any(|it| joined.ends_with(it))
            || ends_in(&PROFILE.short_login_keys)
            || ["_key", "-key", ".key"].iter().any(|it| name.ends_with(it))
            || is_bundler_host(&name);
        let is_excused = ends_in(&PROFILE.innocent_endings)
            || ends_in(&PROFILE.naming_endings)
                && !PROFILE.password_words.iter().any(|it| joined.contains(it));
        match () {
            () if is_login => Self::Login,
            () if speaks_of_secret(&words) && !is_excused => Self::Suspect,
            () => Self::Innocent,
        }
    }
}

/// In lower case. A capital after a small letter starts a word too.
fn words(name: &[u8]) -> Vec<String> {
    let parts = name.split(|it| !it.is_ascii_alphanumeric());
    let is_joined = |a: &u8, b: &u8| !(a.is_ascii_lowercase() && b.is_ascii_uppercase());
    let words = parts.flat_map(|it| it.chunk_by(is_joined));
    words.map(|it| String::from_utf8_lossy(it).to_ascii_lowercase()).collect()
}

fn speaks_of_secret(words: &[String]) -> bool {
    let joined = words.concat();
    let is_short = |word: &String| {
        let word = word.trim_end_matches(|c: char| c.is_ascii_digit());
        PROFILE.short_secret_words.iter().chain(&PROFILE.short_login_keys).any(|it| it == word)
    };
    PROFILE.secret_words.iter().chain(&PROFILE.password_words).any(|it| joined.contains(it))
        || words.iter().any(is_short)
}

/// Bundler keeps a login under the name of its host, with `__` for each dot.
fn is_bundler_host(name: &str) -> bool {
    let Some((first, rest)) = name.strip_prefix("bundle_").and_then(|it| it.split_once("__"))
    else {
        return false;
    };
    let is_setting = ["build", "gem", "local", "mirror"].contains(&first);
    !is_setting || rest.contains("__") && !rest.starts_with("http")
}

/// Adds the secrets of one piece. None if it is a key that could be a secret itself.
pub fn secrets(text: &[u8], piece: &Piece, is_strict: bool, found: &mut Found) -> Option<()> {
    let (at, value) = (piece.at.clone(), &text[piece.at.clone()]);
    match piece.role {
        Role::Key => {
            addresses::logins(text, at, found);
            let mut runs = value.split(|it| !it.is_ascii_alphanumeric());
            return (!is_strict || !runs.any(|it| it.len() >= 20 && is_random(it))).then_some(());
        }
        // Whether these go depends on the whole file.
        Role::Prose if is_strict => {}
        Role::Value(key) if is_strict => in_value(text, at, key, found),
        Role::Value(Key::Login) if !is_empty(value) && !is_variable(value) => found.push(at),
        Role::Value(_) | Role::Prose => in_prose(text, at, found),
    }
    Some(())
}

pub fn is_number(value: &[u8]) -> bool {
    let number = str::from_utf8(value).unwrap_or_default().replace('_', "");
    number.contains(|c: char| c.is_ascii_digit()) && number.parse::<f64>().is_ok()
}

fn in_value(text: &[u8], at: Range<usize>, key: Key, found: &mut Found) {
    let value = &text[at.clone()];
    match addresses::scheme_length(value) {
        Some(length) if key != Key::Login && !value.iter().any(u8::is_ascii_whitespace) => {
            let is_web = value.starts_with(b"http") || value.starts_with(b"ws");
            addresses::secrets(text, at.start + length..at.end, key, is_web, found);
        }
        _ if is_empty(value) || key == Key::Innocent && is_plain(value) => {}
        _ => found.push(at),
    }
}

/// Whether a comment is ordinary words, in a line that does not speak of a secret.
pub fn is_remark(text: &[u8], at: Range<usize>) -> bool {
    let start = memchr::memrchr(b'\n', &text[..at.start]).unwrap_or(0);
    let is_word = |it: &[u8]| it.iter().all(u8::is_ascii_alphabetic) && is_plain(it);
    let is_gap = |it: &u8| it.is_ascii_whitespace() || b"#;/*.,'()-".contains(it);
    at.is_empty()
        || text[at.clone()].split(is_gap).all(is_word)
            && !speaks_of_secret(&words(&text[start..at.end]))
}

/// Each run of letters and digits, in any script.
pub fn letters(text: &[u8], at: Range<usize>) -> Found {
    split(text, at, |it| it.is_ascii() && !it.is_ascii_alphanumeric())
}

/// A comment often holds a setting that was switched off, and an argument can hold a login.
pub fn in_prose(text: &[u8], at: Range<usize>, found: &mut Found) {
    addresses::logins(text, at.clone(), found);
    let is_gap = |it: u8| it.is_ascii_whitespace() || b"\"'`<>\\".contains(&it);
    // Whether a login comes next, and the word before this one.
    let (mut is_next, mut last) = (false, &b""[..]);
    for mut word in split(text, at, is_gap) {
        let whole = &text[word.clone()];
        let head = &whole[..memmem::find(whole, b"://").unwrap_or(whole.len())];
        let mark = memchr::memchr(b'=', head).or(memchr::memrchr(b':', head));
        let before = std::mem::replace(&mut last, whole);
        if let Some(mark) = mark.filter(|_| !is_next) {
            is_next = Key::of(if mark == 0 { before } else { &whole[..mark] }) == Key::Login;
            word.start += mark + 1;
        }
        let value = &text[word.clone()];
        if value.is_empty() || is_scheme_word(value) {
            continue;
        }
        if std::mem::take(&mut is_next) && !is_empty(value) && !is_variable(value) && value != b"#"
        {
            found.push(word);
        }
    }
}

fn is_scheme_word(word: &[u8]) -> bool {
    ["bearer", "basic"].iter().any(|it| word.eq_ignore_ascii_case(it.as_bytes()))
}

/// What follows `Bearer` or `Basic`, or else all of it.
fn after_scheme_word(value: &[u8]) -> &[u8] {
    let gap = memchr::memchr(b' ', value).filter(|it| is_scheme_word(&value[..*it]));
    gap.map_or(value, |it| &value[it + 1..])
}

/// Whether it holds nothing of its own: a truth value, or only a reference such as `${A}`.
pub fn is_empty(value: &[u8]) -> bool {
    let name = after_scheme_word(value).strip_prefix(b"${").and_then(|it| it.strip_suffix(b"}"));
    CONSTANTS.iter().any(|it| value.eq_ignore_ascii_case(it.as_bytes()))
        || name.is_some_and(|it| it.iter().all(|it| it.is_ascii_alphanumeric() || *it == b'_'))
}

/// `$NAME`. A password can look the same, so this does not count in a file that is secret by name.
pub fn is_variable(value: &[u8]) -> bool {
    let name = after_scheme_word(value).strip_prefix(b"$");
    name.is_some_and(|it| it.iter().all(|it| it.is_ascii_uppercase() || *it == b'_'))
}

/// A small number, a short word, a host with its port, or a path.
pub fn is_plain(value: &[u8]) -> bool {
    let is_word = |part: &[u8]| {
        let (first, rest) = part.split_at(part.iter().take_while(|it| it.is_ascii_digit()).count());
        let letters = rest.iter().take_while(|it| it.is_ascii_alphabetic()).count();
        let (letters, last) = rest.split_at(letters);
        let capitals = letters.iter().filter(|it| it.is_ascii_uppercase()).count();
        let is_cased =
            capitals == letters.len() || capitals <= 1 || capitals == 2 && letters.len() > 4;
        let digits = first.len() + last.len();
        last.iter().all(u8::is_ascii_digit)
            && is_cased
            && letters.len() <= 15
            && digits <= if letters.len() > 2 { 2 } else { 5 }
    };
    let starts_with_port = |rest: &[u8]| {
        let port = rest.split(|it| b",/".contains(it)).next().unwrap_or_default();
        !port.is_empty() && port.iter().all(u8::is_ascii_digit)
    };
    let most = if value.iter().any(|it| b"./".contains(it)) { 64 } else { 24 };
    let digits = value.iter().filter(|it| it.is_ascii_digit()).count();
    value.len() <= most
        && (digits <= 8 || value.contains(&b'.'))
        && value.split(|it| *it == b':').skip(1).all(starts_with_port)
        && value.split(|it| b"-_./:,*\\${}~".contains(it)).all(is_word)
}

/// Letters and digits that spell no word.
pub fn is_random(word: &[u8]) -> bool {
    word.len() >= 12
        && word.iter().any(u8::is_ascii_digit)
        && word.iter().any(u8::is_ascii_alphabetic)
        && !is_plain(word)
}

pub fn split(text: &[u8], at: Range<usize>, is_gap: impl Fn(u8) -> bool) -> Found {
    let mut start = at.start;
    let parts = text[at].split(|it| is_gap(*it)).map(|part| {
        start += part.len() + 1;
        start - part.len() - 1..start - 1
    });
    parts.filter(|it| !it.is_empty()).collect()
}
