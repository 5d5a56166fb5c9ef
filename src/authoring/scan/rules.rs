//! `profiles/scan.yaml`, loaded, and the search for its terms.
//!
//! A few automata tell which terms each statement holds, in time that is linear in the text.
//! Only the terms of a sign are then looked for one by one.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{LazyLock, OnceLock};

use super::Hit;
use crate::authoring::pattern::{Pattern, Patterns};
use crate::error::{Error, OrCannot, Result};
use crate::profiles;
use crate::yaml::Node;

/// A statement takes in no further line once it is this long.
const MAX_STATEMENT: usize = 600;
/// Of a term in one statement. Each search may run to the statement's end.
const MAX_REPEATS: usize = 16;
/// Terms in one automaton. More make it meet new states all the time, and fewer need more passes.
const GROUP: usize = 8;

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
    pub about: HashMap<String, String>,
    /// The first bytes and the endings of kinds of binary file, each with its sign.
    pub formats: Vec<(String, Pattern, Vec<String>)>,
    signs: Vec<Sign>,
    terms: Vec<(String, OnceLock<Pattern>)>,
    any: Vec<Patterns>,
}

pub static RULES: LazyLock<Rules> = LazyLock::new(|| profiles::load!("scan.yaml", read));

fn read(root: &Node) -> Result<Rules> {
    let (mut names, mut patterns) = (Vec::new(), Vec::new());
    let terms = root.require("terms")?;
    for (name, _) in terms.entries()? {
        // Any run of spaces and marks parts two words, so that emphasis or a line break hides none.
        patterns.push(terms.texts(name.text()?)?.join("|").replace(' ', "[^a-z0-9.!?]+"));
        names.push(name.text()?);
    }
    let (mut about, mut signs) = (HashMap::new(), Vec::new());
    for (rule, node) in root.require("rules")?.entries()? {
        about.insert(rule.text()?.to_owned(), node.require("about")?.text()?.to_owned());
        for node in node.require("signs")?.list()? {
            signs.push(read_sign(rule.text()?, node, &names)?);
        }
    }
    let format = |it: &Node| {
        let (sign, start) = (it.require("sign")?.text()?, it.require("start")?.text()?);
        Ok((sign.to_owned(), Pattern::new(&format!(r"(?s-i)\A(?:{start})"))?, it.texts("endings")?))
    };
    let formats = root.require("formats")?.list()?.iter().map(format).collect::<Result<_>>()?;
    let any = patterns.chunks(GROUP).map(Patterns::new).collect::<Result<_>>()?;
    let terms = patterns.into_iter().map(|pattern| (pattern, OnceLock::new())).collect();
    Ok(Rules { about, formats, signs, terms, any })
}

fn read_sign(rule: &str, node: &Node, names: &[&str]) -> Result<Sign> {
    node.only_keys(&["id", "points", "common", "says", "all", "unless", "within"])?;
    let number = |key| node.get(key).map_or(Ok("0"), Node::text)?.parse::<u32>().or_cannot(key);
    let index = |name: &String| {
        let found = names.iter().position(|it| it == name);
        found.ok_or_else(|| Error::new(format!("unknown term {name}")))
    };
    let terms = |key| node.texts(key)?.iter().map(index).collect::<Result<Vec<_>>>();
    Ok(Sign {
        rule: rule.to_owned(),
        points: number("points")?,
        is_common: node.get("common").map_or(Ok(false), Node::boolean)?,
        message: node.require("says")?.text()?.to_owned(),
        id: node.get("id").map(Node::text).transpose()?.map(str::to_owned),
        all: terms("all")?,
        unless: terms("unless")?,
        within: number("within")? as usize,
    })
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
