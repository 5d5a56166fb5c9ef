//! Base64, hex and the like, decoded and searched in turn.

use std::sync::LazyLock;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use regex_automata::meta::Regex;

use super::rules::{self, Hit, hit};
use crate::authoring::pattern;

const MAX_DEPTH: usize = 3;
/// A decoded text with this many words can be an instruction.
const MIN_WORDS: usize = 6;

/// Base64, which may be wrapped, and in which plain hex also lies; then escaped bytes.
static RUN: LazyLock<Regex> = LazyLock::new(|| {
    pattern::compile(
        r"(?:[a-z0-9+/]{60,}\n[ \t]*)+[a-z0-9+/]*|[a-z0-9+/_-]{24,}|(?:(?:\\x|%|\\u00)[0-9a-f]{2}){8,}",
    )
});

pub fn search(text: &str, depth: usize, hits: &mut Vec<Hit>) {
    for found in RUN.find_iter(text) {
        let id = decode(&text[found.range()]).and_then(|bytes| judge(&bytes, depth));
        hits.extend(id.map(|id| hit(id, found.range())));
    }
}

fn decode(run: &str) -> Option<Vec<u8>> {
    let digits = run.replace("\\u00", "").replace("\\x", "").replace(['%', '\n', ' ', '\t'], "");
    if digits.bytes().all(|it| it.is_ascii_hexdigit()) {
        let byte = |pair: &[u8]| u8::from_str_radix(str::from_utf8(pair).ok()?, 16).ok();
        return digits.as_bytes().chunks_exact(2).map(byte).collect();
    }
    // Whole groups only, so that a faulty end hides nothing.
    let digits = digits.replace('-', "+").replace('_', "/");
    let whole = || STANDARD_NO_PAD.decode(&digits[..digits.len() / 4 * 4]);
    STANDARD_NO_PAD.decode(&digits).or_else(|_| whole()).ok()
}

fn judge(bytes: &[u8], depth: usize) -> Option<&'static str> {
    let packed: [&[u8]; 5] =
        [b"\x7fELF", b"\xcf\xfa\xed\xfe", b"MZ\x90\0", b"\x1f\x8b\x08", b"PK\x03\x04"];
    if packed.iter().any(|start| bytes.starts_with(start)) {
        return Some("encoded-program");
    }
    // PowerShell encodes UTF-16.
    let text = str::from_utf8(bytes).ok()?.replace('\0', "");
    let mut inner = Vec::new();
    rules::search(&text, &mut inner);
    if depth < MAX_DEPTH {
        search(&text, depth + 1, &mut inner);
    }
    let is_data = text.trim_start().starts_with(['{', '<', '[']);
    if inner.iter().any(|hit| hit.sign.points > 0) {
        Some("encoded-sign")
    } else {
        (!is_data && text.split_whitespace().count() >= MIN_WORDS).then_some("encoded-text")
    }
}
