//! Step 5: text that looks like a secret.

use percent_encoding::percent_decode_str;

use super::profile::{PROFILE, SECRETS};

/// How many layers of percent-encoding are taken off.
const MAX_LAYERS: usize = 4;

/// What kind of secret the text holds, as written or percent-encoded.
pub fn find(text: &str) -> Option<&'static str> {
    let decoded = |text: &String| Some(decode(text)).filter(|next| next != text);
    let layers = std::iter::successors(Some(text.to_owned()), decoded);
    layers.take(MAX_LAYERS + 1).find_map(|text| {
        let (whole, mut first) = (0..text.len(), None);
        SECRETS.search(&text, &[whole], |_, pattern| first = first.or(Some(pattern)));
        first.map(|pattern| PROFILE.secrets[pattern].what.as_str())
    })
}

/// As a form is decoded, so `+` is a space. A broken escape stays as it is.
fn decode(text: &str) -> String {
    percent_decode_str(&text.replace('+', " ")).decode_utf8_lossy().into_owned()
}
