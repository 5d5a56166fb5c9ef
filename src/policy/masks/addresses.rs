//! Which bytes of an address are secret. Only those go, so that it is still an address.

use std::ops::Range;

use memchr::memmem;

use super::PROFILE;
use super::values::{Found, Key, is_empty, is_plain, is_random, is_variable, split};

/// From this length on, a word in the path of a remote address could be what gives access.
const LEAST_SECRET: usize = 8;

pub fn scheme_length(value: &[u8]) -> Option<usize> {
    let length = memmem::find(value, b"://")?;
    let is_part = |it: &u8| it.is_ascii_lowercase() || it.is_ascii_digit() || b"+:-".contains(it);
    (length <= 24 && value[..length].iter().all(is_part)).then_some(length + 3)
}

/// All that is not plainly harmless. `at` follows the scheme, and `key` is the address's own.
pub fn secrets(text: &[u8], at: Range<usize>, key: Key, is_web: bool, found: &mut Found) {
    let host = in_login(text, at.clone(), true, found);
    // That `@` may have been in a parameter's value, which then goes on after it.
    let mut parameters = text[at.start..host].split(|it| b"?;&".contains(it)).skip(1);
    if parameters.any(|it| it.contains(&b'=')) {
        return found.push(at);
    }
    let query = query_start(text, host..at.end);
    let path = (host..query).find(|it| b"/\\".contains(&text[*it])).unwrap_or(query);
    let name = &text[host..path];
    let is_host = |it: &u8| it.is_ascii_alphanumeric() || b".-_:[],".contains(it);
    if !is_plain(name) && (key != Key::Innocent || !name.iter().all(is_host)) {
        found.push(host..path);
    }
    let is_remote = is_web && name.contains(&b'.') && !name.starts_with(b"127.");
    for part in split(text, path..query, |it| b"/\\".contains(&it)) {
        let word = &text[part.clone()];
        let is_harmless =
            key == Key::Innocent && is_plain(word) && (!is_remote || word.len() < LEAST_SECRET);
        if !is_harmless && !is_empty(word) && !is_among(&PROFILE.address_words, word) {
            found.push(part);
        }
    }
    in_query(text, query..at.end, true, found);
}

/// The login and the secret parameters of each address in a text. Java's properties escape a `:`.
pub fn logins(text: &[u8], at: Range<usize>, found: &mut Found) {
    for word in split(text, at, |it| it.is_ascii_whitespace() || b"\"'`<>".contains(&it)) {
        // A backslash at the end escapes the quote that follows.
        let escapes = text[word.clone()].iter().rev().take_while(|it| **it == b'\\').count();
        let mut end = word.end - escapes;
        // A list has several addresses in one word.
        for scheme in memmem::rfind_iter(&text[word.clone()], b"://") {
            let at = word.start + scheme + 3..end;
            in_login(text, at.clone(), false, found);
            in_query(text, query_start(text, at.clone())..at.end, false, found);
            end = word.start + scheme;
        }
    }
}

fn query_start(text: &[u8], at: Range<usize>) -> usize {
    at.clone().find(|it| b"?;&#".contains(&text[*it])).unwrap_or(at.end)
}

/// People leave `&` and `;` in a password as they are, so it ends only at a well-known parameter.
fn in_query(text: &[u8], at: Range<usize>, is_strict: bool, found: &mut Found) {
    let mut password: Option<Range<usize>> = None;
    for part in split(text, at, |it| b"?;&#".contains(&it)) {
        let mark = part.clone().find(|it| text[*it] == b'=');
        let (name, rest) = match mark.map(|it| (&text[part.start..it], it + 1..part.end)) {
            Some((name, rest)) if !is_random(name) => (name, rest),
            _ => (&b""[..], part.clone()),
        };
        let (value, is_known) = (&text[rest.clone()], is_among(&PROFILE.parameters, name));
        if is_known {
            found.extend(password.take());
        }
        let is_small = value.len() <= 3 && value.iter().all(u8::is_ascii_digit);
        match &mut password {
            Some(password) => password.end = part.end,
            None if is_known && is_plain(value) => {}
            None if !value.is_empty() && is_empty(value) || !is_strict && is_variable(value) => {}
            None if Key::of(name) != Key::Innocent => password = Some(rest),
            None if is_strict && !is_small => found.push(rest),
            None => {}
        }
    }
    found.extend(password.filter(|it| !it.is_empty()));
}

/// Returns where the host starts. People leave `/` and `@` in a password as they are.
fn in_login(text: &[u8], at: Range<usize>, is_strict: bool, found: &mut Found) -> usize {
    let Some(end) = memchr::memrchr(b'@', &text[at.clone()]) else { return at.start };
    let login = &text[at.start..at.start + end];
    let colon = memchr::memchr(b':', login);
    let (user, password) = colon.map_or((login, &b""[..]), |it| (&login[..it], &login[it + 1..]));
    if user.contains(&b'/') {
        return at.start;
    }
    // With no password to speak of, the user's name is what gives access.
    let is_alone = password.len() <= 1 || password == b"x-oauth-basic";
    let is_key = is_strict && is_alone && !is_among(&PROFILE.address_words, user);
    if !is_empty(user) && (is_key || !is_plain(user)) {
        found.push(at.start..at.start + user.len());
    }
    if !is_empty(password) && (is_strict || !is_variable(password)) {
        found.push(at.start + user.len() + 1..at.start + end);
    }
    at.start + end + 1
}

fn is_among(list: &[String], word: &[u8]) -> bool {
    list.iter().any(|it| word.eq_ignore_ascii_case(it.as_bytes()))
}
