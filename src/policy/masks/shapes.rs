//! Well-known shapes of token, and private keys.

use std::ops::Range;

use memchr::memmem;
use miniserde::Deserialize;

use super::PROFILE;

/// A header that is followed by fewer characters of a key is only mentioned.
const LEAST_KEY: usize = 40;

#[derive(Deserialize)]
pub struct Token {
    starts: Vec<String>,
    least: usize,
    /// Only capitals and digits follow, and no more than `least`.
    capitals: Option<bool>,
    /// Only letters and digits follow. Such a start also begins ordinary names.
    plain: Option<bool>,
}

pub fn tokens(text: &[u8]) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    for token in &PROFILE.tokens {
        let is_narrow = token.capitals.or(token.plain) == Some(true);
        let is_part = |it: &&u8| it.is_ascii_alphanumeric() || !is_narrow && b"_-".contains(it);
        for start in &token.starts {
            let mut done = 0;
            for at in memmem::find_iter(text, start) {
                let before = &text[..at];
                let is_inside = before.last().is_some_and(u8::is_ascii_alphanumeric);
                if at < done || is_inside && !before.ends_with(b"\\n") {
                    continue;
                }
                let rest = &text[at + start.len()..];
                let rest = &rest[..rest.iter().take_while(is_part).count()];
                done = at + start.len() + rest.len();
                let fits = token.capitals != Some(true)
                    || rest.len() == token.least && !rest.iter().any(u8::is_ascii_lowercase);
                if rest.len() >= token.least && fits {
                    found.push(at..done);
                }
            }
        }
    }
    found
}

/// The tokens that are no blanks, and the lines of each private key. None if a key has no end.
pub(super) fn secrets(text: &[u8]) -> Option<Vec<Range<usize>>> {
    let mut found = tokens(text);
    found.retain(|at| {
        let token = text[at.clone()].to_ascii_lowercase();
        !PROFILE.blanks.iter().any(|blank| memmem::find(&token, blank.as_bytes()).is_some())
    });
    let mut from = 0;
    while let Some(start) = memmem::find(&text[from..], b"-----BEGIN ") {
        from += start + b"-----BEGIN ".len();
        let Some(length) = memmem::find(&text[from..], b"-----") else { break };
        let is_private = memmem::find(&text[from..from + length], b"PRIVATE KEY").is_some();
        from += length;
        if !is_private {
            continue;
        }
        let body = from + b"-----".len();
        let end = memmem::find(&text[body..], b"-----").map_or(text.len(), |it| body + it);
        let lines = base64_runs(text, body..end);
        if lines.iter().any(|it| it.len() >= LEAST_KEY) {
            text[end..].starts_with(b"-----END").then_some(())?;
            found.extend(lines);
        }
    }
    Some(found)
}

/// An escape such as `\n` parts two runs, and stays as it is.
fn base64_runs(text: &[u8], within: Range<usize>) -> Vec<Range<usize>> {
    let mut runs: Vec<Range<usize>> = Vec::new();
    for at in within {
        let is_part = text[at].is_ascii_alphanumeric() || b"+/".contains(&text[at]);
        match runs.last_mut() {
            _ if !is_part || text[at - 1] == b'\\' => {}
            Some(run) if run.end == at => run.end += 1,
            _ => runs.push(at..at + 1),
        }
    }
    runs
}
