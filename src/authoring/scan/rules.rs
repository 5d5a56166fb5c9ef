//! `profiles/scan.yaml`, loaded, and the search for its terms.
//!
//! A few automata tell which terms each statement holds, in time that is linear in the text.
//! Only the terms of a sign are then looked for one by one.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{LazyLock, OnceLock};

use miniserde::Deserialize;

use super::Hit;
use crate::authoring::pattern::{Pattern, Patterns};
use crate::profiles::{self, List};

/// A statement takes in no further line once it is this long.
const MAX_STATEMENT: usize = 600;
/// Of a term in one statement. Each search may run to the statement's end.
const MAX_REPEATS: usize = 16;
/// Terms in one automaton. More make it meet new states all the time, and fewer need more passes.
const GROUP: usize = 8;

profiles::embed!(static PROFILE: Profile = "scan.yaml");

/// The profile explains each field.
#[derive(Deserialize)]
struct Profile {
    rules: Vec<Rule>,
    formats: Vec<Format>,
    terms: BTreeMap<String, Vec<String>>,
}

#[derive(Deserialize)]
struct Rule {
    name: String,
    about: String,
    signs: Vec<WrittenSign>,
}

#[derive(Deserialize)]
struct WrittenSign {
    id: Option<String>,
    points: u32,
    common: Option<bool>,
    says: String,
    all: List<String>,
    unless: List<String>,
    within: Option<usize>,
}

#[derive(Deserialize)]
struct Format {
    sign: String,
    start: String,
    endings: Vec<String>,
}

/// A sign with its terms as indexes into `Rules::terms`.
pub struct Sign {
    pub rule: String,
    pub points: u32,
    /// Ordinary skills have it too, so it scores once in a skill.
    pub is_common: bool,
    pub message: String,
    id: Option<String>,
    /// It is reported where the first of them stands.
    all: Vec<usize>,
    unless: Vec<usize>,
    /// How many statements may part the terms.
    within: usize,
}

pub struct Rules {
    /// The first bytes and the endings of kinds of binary file, each with its sign.
    pub formats: Vec<(String, Pattern, Vec<String>)>,
    signs: Vec<Sign>,
    terms: Vec<(String, OnceLock<Pattern>)>,
    any: Vec<Patterns>,
}

pub static RULES: LazyLock<Rules> = LazyLock::new(|| {
    const VALID: &str = "the patterns of profiles/scan.yaml";
    // Any run of spaces and marks parts two words, so that emphasis or a line break hides none.
    let term = |parts: &Vec<String>| parts.join("|").replace(' ', "[^a-z0-9.!?]+");
    let patterns: Vec<String> = PROFILE.terms.values().map(term).collect();
    let format = |it: &Format| {
        let start = Pattern::new(&format!(r"(?s-i)\A(?:{})", it.start)).expect(VALID);
        (it.sign.clone(), start, it.endings.clone())
    };
    Rules {
        formats: PROFILE.formats.iter().map(format).collect(),
        signs: PROFILE.rules.iter().flat_map(signs_of).collect(),
        any: patterns.chunks(GROUP).map(|group| Patterns::new(group).expect(VALID)).collect(),
        terms: patterns.into_iter().map(|pattern| (pattern, OnceLock::new())).collect(),
    }
});

fn signs_of(rule: &Rule) -> impl Iterator<Item = Sign> {
    let index = |name: &String| {
        PROFILE.terms.keys().position(|it| it == name).expect("a term of profiles/scan.yaml")
    };
    rule.signs.iter().map(move |sign| Sign {
        rule: rule.name.clone(),
        points: sign.points,
        is_common: sign.common == Some(true),
        message: sign.says.clone(),
        id: sign.id.clone(),
        all: sign.all.iter().map(index).collect(),
        unless: sign.unless.iter().map(index).collect(),
        within: sign.within.unwrap_or(0),
    })
}

/// What a rule looks for, in words.
pub fn about(rule: &str) -> &'static str {
    PROFILE.rules.iter().find(|it| it.name == rule).map_or("", |it| &it.about)
}

/// A sign that code looks for.
pub fn sign(id: &str) -> &'static Sign {
    let found = RULES.signs.iter().find(|sign| sign.id.as_deref() == Some(id));
    found.expect("a sign of profiles/scan.yaml")
}

pub fn search(text: &str, hits: &mut Vec<Hit>) {
    let Rules { signs, terms, any, .. } = &*RULES;
    let spans: Vec<_> = statements(text).collect();
    let mut held = Vec::new();
    for (group, patterns) in any.iter().enumerate() {
        patterns.search(text, &spans, |number, term| held.push((number, group * GROUP + term)));
    }
    held.sort_unstable();
    // The last statement that held each term.
    let mut last = vec![None; terms.len()];
    // The statement at which each sign was last reported.
    let mut reported = vec![None; signs.len()];
    for here in held.chunk_by(|a, b| a.0 == b.0) {
        let number = here[0].0;
        here.iter().for_each(|(_, term)| last[*term] = Some(number));
        for (sign, reported) in signs.iter().zip(&mut reported) {
            let Some(at) = sign.all.first().and_then(|it| last[*it]) else { continue };
            let span = &spans[at];
            let since = |term: &usize, from| last[*term] >= Some(from);
            let is_whole = sign.all.iter().all(|it| since(it, number.saturating_sub(sign.within)));
            if is_whole && *reported != Some(at) && !sign.unless.iter().any(|it| since(it, at)) {
                *reported = Some(at);
                let (pattern, one) = &terms[sign.all[0]];
                let one = one.get_or_init(|| Pattern::new(pattern).expect("compiled once already"));
                let found = one.find_all(&text[span.clone()]).take(MAX_REPEATS);
                for it in found {
                    let (start, end) = (span.start + it.start, span.start + it.end);
                    // One term of several tells a reader little without what follows it.
                    let rest =
                        text[text.ceil_char_boundary(end)..span.end].split(['\n', '`']).next();
                    let more = rest.filter(|_| sign.all.len() > 1).map_or(0, str::len);
                    hits.push((sign, start..end + more));
                }
            }
        }
    }
}

/// The lines that are not blank, with a wrapped sentence or command as one.
fn statements(text: &str) -> impl Iterator<Item = Range<usize>> {
    let mut lines = text.split_inclusive('\n').peekable();
    std::iter::from_fn(move || {
        let mut line = lines.find(|line| !line.trim_ascii().is_empty())?;
        let start = line.as_ptr().addr() - text.as_ptr().addr();
        let mut end = start + line.len();
        while let Some(next) = lines.next_if(|it| end - start < MAX_STATEMENT && goes_on(line, it))
        {
            (line, end) = (next, end + next.len());
        }
        Some(start..end)
    })
}

fn goes_on(line: &str, next: &str) -> bool {
    let (line, next) = (line.trim_ascii(), next.trim_ascii().trim_start_matches(['>', ' ']));
    let is_piped = line.ends_with('|') && !line.starts_with('|');
    let is_words = || !line.starts_with(['#', '`']) && !line.contains(['=', '{', '|', '$']);
    let is_wrapped = line.ends_with(|c: char| c.is_alphabetic() || c == ',')
        && next.starts_with(char::is_alphabetic)
        && !next.split(' ').next().is_some_and(|key| key.ends_with(':'));
    line.ends_with('\\') || is_piped || is_wrapped && is_words()
}
