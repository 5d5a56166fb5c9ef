//! The path of a URL, and the patterns of `paths`. A path is forwarded as it came, so one that
//! servers read in differing ways is refused and not repaired.

use percent_encoding::percent_decode_str;

use crate::error::{Error, Result};

const MAX_PATH: usize = 8 * 1024;
/// Stands for `%2F` in a decoded segment. No wildcard matches it, and no path holds a real one.
const ENCODED_SLASH: u8 = b'\\';
/// Unicode normalisation, or a code page's best fit, turns these into `.`, `/`, `\`, `;` or `%`.
const LOOK_ALIKES: &str = "\u{37e}\u{2024}\u{2025}\u{2026}\u{2044}\u{2215}\u{2216}\u{fe14}\u{fe19}\
    \u{fe30}\u{fe52}\u{fe54}\u{fe68}\u{fe6a}\u{ff05}\u{ff0e}\u{ff0f}\u{ff1b}\u{ff3c}";

type Segment = Vec<u8>;

/// A path's segments, decoded. Only the last can be empty.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Path(Vec<Segment>);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pattern {
    pub text: String,
    segments: Vec<Segment>,
}

impl Path {
    /// The error says what makes it ambiguous.
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        if text.len() > MAX_PATH {
            return Err("the path is longer than 8 KiB");
        }
        let rest = text.strip_prefix('/').ok_or("the path does not start with `/`")?;
        let segments = rest.split('/').map(decode).collect::<Result<Vec<_>, _>>()?;
        // Some servers split at an encoded slash too.
        let parts = segments.iter().flat_map(|segment| segment.split(|it| *it == ENCODED_SLASH));
        let mut parts = parts.peekable();
        while let Some(part) = parts.next() {
            if part.is_empty() && parts.peek().is_some() {
                return Err("the path holds a doubled slash");
            }
            // Windows drops the dots and spaces that end a name.
            if !part.is_empty() && part.iter().all(|byte| b". ".contains(byte)) {
                return Err("the path holds a dot segment");
            }
        }
        Ok(Self(segments))
    }
}

fn decode(segment: &str) -> Result<Segment, &'static str> {
    let decoded = percent_decode_str(segment).map(|byte| match byte {
        b'/' => Ok(ENCODED_SLASH),
        b'\\' => Err("the path holds a backslash"),
        b';' => Err("the path holds a `;` parameter"),
        b'%' => Err("the path holds a broken escape, or an encoded `%` that may be decoded again"),
        b'?' | b'#' => Err("the path holds a `?` or a `#`"),
        _ => Ok(byte),
    });
    let decoded: Segment = decoded.collect::<Result<_, _>>()?;
    match str::from_utf8(&decoded) {
        Err(_) => Err("the path is not UTF-8"),
        Ok(text) if text.contains(char::is_control) => Err("the path holds a control character"),
        Ok(text) if text.contains(|c: char| !c.is_ascii() && LOOK_ALIKES.contains(c)) => {
            Err("the path holds a character that may be read as a dot or a separator")
        }
        Ok(_) => Ok(decoded),
    }
}

impl Pattern {
    pub fn parse(text: &str) -> Result<Self> {
        let invalid = |why: &str| {
            Error::new(format!("`{text}` is not a pattern of paths: {why}"))
                .help("write one such as `/repos/*/issues` or `/v1/**`, with no host and no query")
        };
        let Path(mut segments) = Path::parse(text).map_err(invalid)?;
        if text.contains(['{', '}', ' ']) || text.to_ascii_uppercase().contains("%2A") {
            return Err(invalid("it holds a brace, a space or an encoded `*`"));
        }
        if segments.iter().any(|it| it != b"**" && it.windows(2).any(|pair| pair == b"**")) {
            return Err(invalid("`**` stands alone between slashes"));
        }
        // `/a/**` is what lies below `/a`, and not `/a` itself.
        if segments.last().is_some_and(|last| last == b"**") {
            segments.push(b"*".to_vec());
        }
        Ok(Self { text: text.to_owned(), segments })
    }

    pub fn matches(&self, path: &Path) -> bool {
        let segment = |pattern: &Segment, text: &Segment| {
            glob(pattern, text, &b'*', |byte| *byte != ENCODED_SLASH, u8::eq)
        };
        glob(&self.segments, &path.0, &b"**".to_vec(), |it| !it.contains(&ENCODED_SLASH), segment)
    }
}

/// `star` stands for any run of items that it `covers`. The cost is at most the product of the
/// two lengths.
fn glob<T: PartialEq>(
    pattern: &[T],
    text: &[T],
    star: &T,
    covers: impl Fn(&T) -> bool,
    same: impl Fn(&T, &T) -> bool,
) -> bool {
    // Whether the pattern so far matches the start of the text, for each length.
    let mut reached = vec![false; text.len() + 1];
    reached[0] = true;
    for item in pattern {
        if item == star {
            (0..text.len()).for_each(|at| reached[at + 1] |= reached[at] && covers(&text[at]));
        } else {
            for at in (0..text.len()).rev() {
                reached[at + 1] = reached[at] && same(item, &text[at]);
            }
            reached[0] = false;
        }
    }
    reached[text.len()]
}
