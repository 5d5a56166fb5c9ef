//! Which bytes of a value, or of a comment, are secret.

use std::ops::Range;

use memchr::memmem;

use super::PROFILE;
use super::formats::{Piece, Role};

type Found = Vec<Range<usize>>;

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
        let name = String::from_utf8_lossy(name).to_ascii_lowercase();
        let words: Vec<&str> = name.split(|c: char| !c.is_ascii_alphanumeric()).collect();
        let joined = words.concat();
        let ends_in = |endings: &[String]| endings.iter().any(|it| joined.ends_with(it));
        let is_suspect = PROFILE.secret_words.iter().any(|it| joined.contains(it))
            || PROFILE.short_secret_words.iter().any(|it| words.contains(&it.as_str()));
        match () {
            () if ends_in(&PROFILE.login_keys) => Self::Login,
            () if is_suspect && !ends_in(&PROFILE.innocent_endings) => Self::Suspect,
            () => Self::Innocent,
        }
    }
}

/// Adds the secrets of one piece. None if it is a key that could be a secret itself.
pub fn secrets(text: &[u8], piece: &Piece, is_strict: bool, found: &mut Found) -> Option<()> {
    let (at, value) = (piece.at.clone(), &text[piece.at.clone()]);
    match piece.role {
        Role::Key => {
            let mut runs = value.split(|it| !it.is_ascii_alphanumeric());
            return (!is_strict || !runs.any(|it| it.len() >= 20 && is_random(it))).then_some(());
        }
        Role::Prose => in_prose(text, at, is_strict, found),
        Role::Value(key) | Role::Bare(key) if is_strict => in_value(text, at, key, found),
        Role::Value(Key::Login) | Role::Bare(Key::Login) if !is_empty(value) => found.push(at),
        Role::Value(_) | Role::Bare(_) => in_prose(text, at, false, found),
    }
    Some(())
}

pub fn is_bare_number(text: &[u8], piece: &Piece) -> bool {
    let number = str::from_utf8(&text[piece.at.clone()]).unwrap_or_default().replace('_', "");
    matches!(piece.role, Role::Bare(_))
        && number.contains(|c: char| c.is_ascii_digit())
        && number.parse::<f64>().is_ok()
}

fn in_value(text: &[u8], at: Range<usize>, key: Key, found: &mut Found) {
    let value = &text[at.clone()];
    match scheme_length(value) {
        Some(length) if key != Key::Login && !value.iter().any(u8::is_ascii_whitespace) => {
            in_address(text, at.start + length..at.end, found);
        }
        _ if is_empty(value) || key == Key::Innocent && is_plain(value) => {}
        _ => found.push(at),
    }
}

/// A comment often holds a setting that was switched off, and an argument can hold a login.
pub fn in_prose(text: &[u8], at: Range<usize>, is_strict: bool, found: &mut Found) {
    let is_gap = |it: u8| it.is_ascii_whitespace() || b"\"'`<>\\".contains(&it);
    // The key whose value comes next, and the word before this one.
    let (mut pending, mut last) = (Key::Innocent, &b""[..]);
    for mut word in split(text, at, is_gap) {
        let whole = &text[word.clone()];
        let scheme = memmem::find(whole, b"://");
        let mark = whole[..scheme.unwrap_or(whole.len())].iter().rposition(|it| *it == b':');
        let mark =
            whole[..scheme.unwrap_or(whole.len())].iter().position(|it| *it == b'=').or(mark);
        let before = std::mem::replace(&mut last, whole);
        if let Some(mark) = mark.filter(|_| pending == Key::Innocent) {
            let key = Key::of(if mark == 0 { before } else { &whole[..mark] });
            let counts = key == Key::Login || is_strict && whole[mark] == b'=';
            if is_strict && is_random(&whole[..mark]) && !whole[..mark].contains(&b'_') {
                found.push(word.start..word.start + mark);
            }
            (pending, word.start) =
                (if counts { key } else { Key::Innocent }, word.start + mark + 1);
        }
        let value = &text[word.clone()];
        if value.is_empty() || is_scheme_word(value) {
            continue;
        }
        let key = std::mem::take(&mut pending);
        match memmem::find(value, b"://") {
            Some(at) if is_strict => in_address(text, word.start + at + 3..word.end, found),
            Some(at) => drop(in_login(text, word.start + at + 3..word.end, found)),
            None if is_empty(value) || value == b"#" => {}
            None if key != Key::Innocent || is_strict && is_random(value) => found.push(word),
            None => {}
        }
    }
}

/// `at` follows the scheme. Only the secret parts go, so that it is still an address.
fn in_address(text: &[u8], at: Range<usize>, found: &mut Found) {
    let host = in_login(text, at.clone(), found);
    let is_mark = |it: u8| b"/?&;#\\".contains(&it);
    for part in split(text, host..at.end, is_mark) {
        let value = &text[part.clone()];
        let is_host = |it: &u8| it.is_ascii_alphanumeric() || b".-_:[],".contains(it);
        match value.iter().position(|it| *it == b'=') {
            Some(mark) if is_plain(&value[..mark]) || !is_random(&value[..mark]) => {
                let (key, value) = (Key::of(&value[..mark]), &value[mark + 1..]);
                if !is_empty(value) && (key != Key::Innocent || !is_plain(value)) {
                    found.push(part.start + mark + 1..part.end);
                }
            }
            _ if part.start == host && value.iter().all(is_host) => {}
            _ if is_empty(value) || is_plain(value) => {}
            _ => found.push(part),
        }
    }
}

/// Returns where the host starts. People leave `/` and `@` in a password as they are.
fn in_login(text: &[u8], at: Range<usize>, found: &mut Found) -> usize {
    let Some(end) = text[at.clone()].iter().rposition(|it| *it == b'@') else { return at.start };
    let login = &text[at.start..at.start + end];
    let colon = login.iter().position(|it| *it == b':');
    let (user, password) = colon.map_or((login, &b""[..]), |it| (&login[..it], &login[it + 1..]));
    if user.contains(&b'/') {
        return at.start;
    }
    if !is_empty(user) && !is_plain(user) {
        found.push(at.start..at.start + user.len());
    }
    if !is_empty(password) {
        found.push(at.start + user.len() + 1..at.start + end);
    }
    at.start + end + 1
}

fn scheme_length(value: &[u8]) -> Option<usize> {
    let length = memmem::find(value, b"://")?;
    let is_part = |it: &u8| it.is_ascii_lowercase() || it.is_ascii_digit() || b"+:-".contains(it);
    (length <= 24 && value[..length].iter().all(is_part)).then_some(length + 3)
}

fn is_scheme_word(word: &[u8]) -> bool {
    ["bearer", "basic"].iter().any(|it| word.eq_ignore_ascii_case(it.as_bytes()))
}

/// Whether it holds nothing of its own: a truth value, or only the name of a variable.
fn is_empty(value: &[u8]) -> bool {
    let is_reference = |word: &[u8]| {
        let braced = word.strip_prefix(b"${").and_then(|it| it.strip_suffix(b"}"));
        let is_name = |name: &[u8]| name.iter().all(|it| it.is_ascii_alphanumeric() || *it == b'_');
        let is_capitals =
            |name: &[u8]| name.iter().all(|it| it.is_ascii_uppercase() || *it == b'_');
        braced.is_some_and(is_name) || word.strip_prefix(b"$").is_some_and(is_capitals)
    };
    CONSTANTS.iter().any(|it| value.eq_ignore_ascii_case(it.as_bytes()))
        || value.split(|it| *it == b' ').all(|it| is_reference(it) || is_scheme_word(it))
}

/// A small number, a few short words, a host or a path.
fn is_plain(value: &[u8]) -> bool {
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
    let most = if value.iter().any(|it| b"./".contains(it)) { 64 } else { 24 };
    let digits = value.iter().filter(|it| it.is_ascii_digit()).count();
    value.len() <= most
        && (digits <= 8 || value.contains(&b'.'))
        && value.split(|it| b" -_./:,@*\\${}~".contains(it)).all(is_word)
}

/// Letters and digits that spell no word.
fn is_random(word: &[u8]) -> bool {
    word.len() >= 12
        && word.iter().any(u8::is_ascii_digit)
        && word.iter().any(u8::is_ascii_alphabetic)
        && !is_plain(word)
}

fn split(text: &[u8], at: Range<usize>, is_gap: impl Fn(u8) -> bool) -> Found {
    let mut start = at.start;
    let parts = text[at].split(|it| is_gap(*it)).map(|part| {
        start += part.len() + 1;
        start - part.len() - 1..start - 1
    });
    parts.filter(|it| !it.is_empty()).collect()
}
