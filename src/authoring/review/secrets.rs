//! Step 5: text that looks like a secret.

use std::sync::LazyLock;

use percent_encoding::percent_decode_str;
use regex_automata::meta::Regex;

use super::profile::PROFILE;
use crate::authoring::pattern;
use crate::policy::masks::shapes;

/// How many layers of percent-encoding are taken off.
const MAX_LAYERS: usize = 4;

static PATTERNS: LazyLock<Vec<Regex>> =
    LazyLock::new(|| PROFILE.secrets.iter().map(|it| pattern::compile(&it.pattern)).collect());

/// What kind of secret the text holds, as written or percent-encoded.
pub fn find(text: &str) -> Option<&'static str> {
    let decoded = |text: &String| Some(decode(text)).filter(|next| next != text);
    let layers = std::iter::successors(Some(text.to_owned()), decoded);
    layers.take(MAX_LAYERS + 1).find_map(|text| {
        match PATTERNS.iter().position(|it| it.is_match(&text)) {
            Some(at) => Some(PROFILE.secrets[at].what.as_str()),
            None => (!shapes::tokens(text.as_bytes()).is_empty()).then_some("an access token"),
        }
    })
}

/// As a form is decoded, so `+` is a space. A broken escape stays as it is.
fn decode(text: &str) -> String {
    percent_decode_str(&text.replace('+', " ")).decode_utf8_lossy().into_owned()
}
