//! Step 5: text that looks like a secret.

use super::profile::{PROFILE, SECRETS};

/// How many layers of percent-encoding are taken off.
const MAX_LAYERS: usize = 4;

/// What kind of secret the text holds, as written or percent-encoded.
pub fn find(text: &str) -> Option<&'static str> {
    let decoded = |text: &String| Some(decode(text.as_bytes())).filter(|next| next != text);
    let layers = std::iter::successors(Some(text.to_owned()), decoded);
    layers.take(MAX_LAYERS + 1).find_map(|text| {
        let (whole, mut first) = (0..text.len(), None);
        SECRETS.search(&text, &[whole], |_, pattern| first = first.or(Some(pattern)));
        first.map(|pattern| PROFILE.secrets[pattern].what.as_str())
    })
}

/// As a form is decoded, so `+` is a space. A broken escape stays as it is.
fn decode(mut rest: &[u8]) -> String {
    let mut done = Vec::with_capacity(rest.len());
    while let [first, after @ ..] = rest {
        let digit = |at: usize| char::from(*after.get(at)?).to_digit(16);
        let (byte, length) = match (first, digit(0), digit(1)) {
            (b'%', Some(high), Some(low)) => ((high << 4 | low) as u8, 3),
            (b'+', ..) => (b' ', 1),
            _ => (*first, 1),
        };
        done.push(byte);
        rest = &rest[length..];
    }
    String::from_utf8_lossy(&done).into_owned()
}
