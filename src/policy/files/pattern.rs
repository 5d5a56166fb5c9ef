//! The two kinds of pattern: a name from `profiles/`, and a glob from a manifest.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::OnceLock;

use globset::GlobBuilder;
use musli::{Decode, Encode};
use regex_automata::meta::Regex;
use regex_automata::util::syntax;

use super::fold;
use crate::error::{Error, Result};
use crate::paths::steps;

/// Matches a file name, under any spelling, against a pattern that may hold one `*`.
pub fn name_matches(pattern: &str, name: &OsStr) -> bool {
    bytes_match(pattern.as_bytes(), &fold::name(name))
}

/// The name is folded.
pub fn bytes_match(pattern: &[u8], name: &[u8]) -> bool {
    match pattern {
        [b'*', end @ ..] => {
            name.len().checked_sub(end.len()).is_some_and(|at| name[at..].eq_ignore_ascii_case(end))
        }
        [first, rest @ ..] => name
            .split_first()
            .is_some_and(|(it, name)| it.eq_ignore_ascii_case(first) && bytes_match(rest, name)),
        [] => name.is_empty(),
    }
}

pub fn any_name_matches(patterns: &[String], name: &OsStr) -> bool {
    let name = fold::name(name);
    patterns.iter().any(|pattern| bytes_match(pattern.as_bytes(), &name))
}

/// The part of a path rule from its first wildcard on. Only `**` crosses a `/`.
#[derive(Clone, Debug, Encode, Decode)]
pub struct Glob {
    text: String,
    /// The regular expression of the pattern up to each `/`, and then that of all of it.
    pub expressions: Vec<String>,
    /// Compiling is slow, and many runs never need it.
    #[musli(skip)]
    matchers: OnceLock<Vec<Regex>>,
}

/// Compiles a glob's regular expression. globset's own matcher would add more engines to the binary.
pub fn matcher(expression: &str) -> Regex {
    let syntax = syntax::Config::new().utf8(false).dot_matches_new_line(true);
    Regex::builder().syntax(syntax).build(expression).expect("a glob's expression is valid")
}

impl Glob {
    pub fn new(pattern: &str) -> Result<Self> {
        let parse = |end: usize| GlobBuilder::new(&pattern[..end]).literal_separator(true).build();
        let whole = parse(pattern.len())
            .map_err(|fault| Error::new(format!("invalid glob `{pattern}`: {}", fault.kind())))?;
        let prefixes = pattern.match_indices('/').map(|(end, _)| parse(end)).chain([Ok(whole)]);
        let expressions = prefixes.map(|prefix| prefix.map(|it| it.regex().to_owned()));
        let expressions = expressions.collect::<std::result::Result<_, _>>().map_err(|_| {
            Error::new(format!("the glob `{pattern}` has a `/` between brackets"))
                .help("write a rule for each folder")
        })?;
        Ok(Self { text: pattern.to_owned(), expressions, matchers: OnceLock::new() })
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// Whether the relative path is a match, or lies below one.
    pub fn covers(&self, path: &Path) -> bool {
        let whole = self.matchers().last();
        whole.is_some_and(|whole| {
            steps(path).any(|(part, _)| whole.is_match(part.as_os_str().as_bytes()))
        })
    }

    /// Whether the relative path is a folder on the way to a match.
    pub fn may_lead_to_match(&self, folder: &Path) -> bool {
        let mut prefixes = self.matchers().iter().rev().skip(1);
        folder.as_os_str().is_empty()
            || prefixes.any(|prefix| prefix.is_match(folder.as_os_str().as_bytes()))
    }

    fn matchers(&self) -> &[Regex] {
        self.matchers.get_or_init(|| self.expressions.iter().map(|it| matcher(it)).collect())
    }
}
