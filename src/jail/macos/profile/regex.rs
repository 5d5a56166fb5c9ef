//! Names and globs in Seatbelt's regular expressions: groups, brackets and repetition, and no flags.

use std::ffi::OsStr;
use std::path::Path;

use crate::error::{Error, Result};
use crate::policy::files::Glob;

/// Every other character that case folding and decomposition turn into ASCII alone.
pub const ALIASES: [(char, &str); 13] = [
    ('\u{17f}', "s"),  // long s
    ('\u{212a}', "k"), // Kelvin sign
    ('\u{37e}', ";"),  // Greek question mark
    ('\u{1fef}', "`"), // Greek varia
    ('\u{df}', "ss"),  // sharp s, small and capital
    ('\u{1e9e}', "ss"),
    ('\u{fb00}', "ff"), // ligatures
    ('\u{fb01}', "fi"),
    ('\u{fb02}', "fl"),
    ('\u{fb03}', "ffi"),
    ('\u{fb04}', "ffl"),
    ('\u{fb05}', "st"),
    ('\u{fb06}', "st"),
];

/// The spellings of a run of letters that ligatures join multiply. A longer run matches anything.
const LONGEST_RUN: usize = 4;

/// One of several names. With none it is a slash, which no name holds.
pub fn any(names: impl IntoIterator<Item = String>) -> Vec<String> {
    let names = names.into_iter().filter(|name| !name.is_empty());
    let mut pieces: Vec<String> = names.map(|name| format!("|{name}")).collect();
    match pieces.first_mut() {
        Some(first) => first.replace_range(..1, "("),
        None => pieces.push("(/".to_owned()),
    }
    pieces.last_mut().into_iter().for_each(|last| last.push(')'));
    pieces
}

/// A name of a profile as it is spelt. It may hold a `*`.
pub fn exact(pattern: &str) -> String {
    pattern.split('*').map(quote).collect::<Vec<_>>().join("[^/]*")
}

/// The same under every spelling.
pub fn folded(pattern: &str) -> String {
    pattern.to_ascii_lowercase().split('*').map(spellings).collect::<Vec<_>>().join("[^/]*")
}

/// Whether a relative path could match [`missing`], as far as the shorter of the two goes.
pub fn may_overlap(path: &Path, guarded: &Path) -> bool {
    let mut names = path.iter().zip(guarded.iter().map(folded_name));
    names.all(|(name, guarded)| {
        folded_name(name) == guarded || !name.is_ascii() && !guarded.is_ascii()
    })
}

fn folded_name(name: &OsStr) -> String {
    let mut folded = String::new();
    for c in name.to_string_lossy().chars() {
        match ALIASES.iter().find(|(alias, _)| *alias == c) {
            Some((_, ascii)) => folded += ascii,
            None => folded.push(c.to_ascii_lowercase()),
        }
    }
    folded
}

/// Whatever could be this relative path, once it is made. Seatbelt has no Unicode tables, so a name
/// that is not ASCII matches every such name.
pub fn missing(path: &Path) -> String {
    let name = |name: String| match name.is_ascii() {
        true => spellings(&name),
        false => "[^/]*[^ -~][^/]*".to_owned(),
    };
    path.iter().map(folded_name).map(name).collect::<Vec<_>>().join("/")
}

fn quote(text: &str) -> String {
    let quote = |c| match c {
        '.' => "[.]".to_owned(),
        c if r"\^$|?*+()[]{}".contains(c) => format!("\\{c}"),
        c => c.to_string(),
    };
    text.chars().map(quote).collect()
}

/// `text` is ASCII, in small letters.
fn spellings(text: &str) -> String {
    let is_joined = |at: usize| {
        let pair = text.get(at - 1..=at);
        ALIASES.iter().any(|(_, ascii)| pair.is_some_and(|pair| ascii.contains(pair)))
    };
    let (mut done, mut start) = (String::new(), 0);
    for end in (1..=text.len()).filter(|end| !is_joined(*end)) {
        done += &if end - start > LONGEST_RUN { "[^/]+".into() } else { run(&text[start..end]) };
        start = end;
    }
    done
}

fn run(text: &str) -> String {
    let Some(first) = text.chars().next() else { return String::new() };
    let plain = match first.is_ascii_lowercase() {
        true => format!("[{first}{}]", first.to_ascii_uppercase()),
        false => quote(&text[..1]),
    };
    let aliases = ALIASES
        .iter()
        .filter_map(|(alias, ascii)| Some(format!("{alias}{}", run(text.strip_prefix(ascii)?))));
    let ways: Vec<String> = [plain + &run(&text[1..])].into_iter().chain(aliases).collect();
    if ways.len() == 1 { ways.concat() } else { any(ways).concat() }
}

/// Rewrites the expression by which the decision function matches a part of a glob.
pub fn glob(glob: &Glob, expression: &str) -> Result<String> {
    let refusal = || {
        Error::new(format!("the glob `{}` has no enforcement point under Seatbelt", glob.text()))
            .help("between brackets, write only ASCII letters, digits, ranges of them, `.` and `_`")
    };
    let body = expression.strip_prefix("(?-u)^").and_then(|it| it.strip_suffix('$'));
    let (mut rest, mut done) = (body.ok_or_else(refusal)?.as_bytes(), Vec::new());
    loop {
        rest = match rest {
            [] => return String::from_utf8(done).map_err(|_| refusal()),
            [b'(', b'?', b':', rest @ ..] => {
                done.push(b'(');
                rest
            }
            [b'\\', b'x', high, low, rest @ ..] => {
                let digits = String::from_utf8_lossy(&[*high, *low]).into_owned();
                done.push(u8::from_str_radix(&digits, 16).map_err(|_| refusal())?);
                rest
            }
            [b'\\', byte, rest @ ..] => {
                done.extend(quote(&char::from(*byte).to_string()).bytes());
                rest
            }
            // Engines differ on escapes between brackets, so none goes there.
            [b'[', ..] => {
                let end = rest.iter().position(|byte| *byte == b']').ok_or_else(refusal)?;
                let set = String::from_utf8_lossy(&rest[1..end]).replace("\\.", ".");
                let members = set.strip_prefix('^').unwrap_or(&set);
                if !members.chars().all(|c| c.is_ascii_alphanumeric() || "-._/".contains(c)) {
                    return Err(refusal());
                }
                done.extend(format!("[{set}]").bytes());
                &rest[end + 1..]
            }
            [byte, rest @ ..] => {
                done.push(*byte);
                rest
            }
        };
    }
}
