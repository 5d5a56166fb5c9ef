//! Rules: how they route, how well, and which to add.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;

use miniserde::Serialize;

use super::cases::Case;
use super::{files, words};
use crate::authoring::strict_json::Json;
use crate::error::Result;
use crate::skill::hash;

const UNKNOWN: &str = "unknown";
/// A word becomes a rule only if this many different texts hold it.
const MIN_SUPPORT: usize = 2;
const STOP_WORDS: &str = "a an and are at be by can do does for from has have how i in is it me my \
    of on or please that the there this to was what when which with you";

#[derive(Clone, Serialize)]
pub struct Rule {
    pub terms: Vec<String>,
    pub label: String,
}

pub struct Rules {
    list: Vec<Rule>,
}

#[derive(Serialize)]
pub struct Score {
    pub cases: usize,
    pub correct: usize,
    pub accuracy: f64,
    pub misrouted: Vec<Miss>,
}

#[derive(Serialize)]
pub struct Miss {
    pub id: String,
    pub expected: String,
    pub routed: String,
}

impl Rule {
    fn read(item: &Json) -> Result<Self> {
        item.only_keys(&["terms", "label"])?;
        let term = |term: &Json| match words::normal(term.text()?) {
            word if !word.is_empty() && word.chars().all(words::is_letter) => Ok(word),
            other => Err(term
                .error(format!("the term `{other}` is not one word, so it would never match"))
                .help("make each run of letters and digits a term of its own")),
        };
        let terms: Vec<_> =
            item.require("terms")?.list()?.iter().map(term).collect::<Result<_>>()?;
        if terms.is_empty() {
            return Err(item.error("a rule with no terms would match every request"));
        }
        Ok(Self { terms, label: files::name(item.require("label")?.filled()?) })
    }
}

impl Rules {
    pub fn read(path: &Path) -> Result<Self> {
        let file = files::read(path, "a file of rules", &["rules"])?;
        let rules = file.require("rules")?.list()?.iter().map(Rule::read);
        Ok(Self { list: rules.collect::<Result<_>>()? })
    }

    pub(super) fn text(&self) -> String {
        format!("{{\n  \"version\": 1,\n  \"rules\": {}\n}}\n", files::list(&self.list))
    }

    pub fn write(&self, path: &Path) -> Result<()> {
        files::write(path, &self.text(), Self::read)
    }

    /// The hash of the file as [`Self::write`] saves it, so spacing and line endings do not count.
    pub fn sha256(&self) -> String {
        hash::of_text(&self.text())
    }

    /// The place of the first rule whose terms all occur, or the end of the list.
    fn winner(&self, case: &Case) -> usize {
        let matches = |rule: &Rule| rule.terms.iter().all(|term| case.words.contains(term));
        self.list.iter().position(matches).unwrap_or(self.list.len())
    }

    fn route(&self, case: &Case) -> &str {
        self.list.get(self.winner(case)).map_or(UNKNOWN, |rule| &rule.label)
    }

    pub fn is_right(&self, case: &Case) -> bool {
        self.route(case) == case.label
    }

    pub fn score(&self, cases: &[Case]) -> Score {
        let miss = |case: &Case| Miss {
            id: case.id.clone(),
            expected: case.label.clone(),
            routed: self.route(case).to_owned(),
        };
        let misrouted: Vec<Miss> = cases.iter().filter(|it| !self.is_right(it)).map(miss).collect();
        let (cases, correct) = (cases.len(), cases.len() - misrouted.len());
        Score { cases, correct, accuracy: correct as f64 / cases as f64, misrouted }
    }

    /// The candidate, and the rules that are new in it. Each stands just before the first rule that
    /// misroutes a case with its word. That word has one label, so none of `cases` gets worse.
    pub fn propose(&self, cases: &[Case]) -> (Self, Vec<Rule>) {
        let (mut texts, mut labels) = (HashSet::new(), HashMap::<&String, Vec<&String>>::new());
        for case in cases.iter().filter(|case| texts.insert(case.fingerprint)) {
            case.words.iter().for_each(|word| labels.entry(word).or_default().push(&case.label));
        }
        labels.retain(|word, seen| {
            seen.len() >= MIN_SUPPORT
                && seen.iter().all(|label| *label == seen[0])
                && !STOP_WORDS.split(' ').any(|stop| stop == *word)
        });
        let mut wanted = BTreeMap::<&String, usize>::new();
        for case in cases.iter().filter(|case| !self.is_right(case)) {
            let wrong = self.winner(case);
            for word in case.words.iter().filter(|word| labels.contains_key(word)) {
                wanted.entry(word).and_modify(|at| *at = wrong.min(*at)).or_insert(wrong);
            }
        }
        let rule =
            |word: &String| Rule { terms: vec![word.clone()], label: labels[word][0].clone() };
        let new: Vec<_> = wanted.iter().map(|(word, at)| (*at, rule(word))).collect();
        // An old rule for one of these words alone now stands behind the new one, and cannot win.
        let is_live = |it: &Rule| !matches!(&it.terms[..], [word] if wanted.contains_key(word));
        let old = self.list.iter().cloned().enumerate().filter(|(_, rule)| is_live(rule));
        let mut all: Vec<_> = new.iter().cloned().chain(old).collect();
        all.sort_by_key(|(at, _)| *at);
        let unplaced =
            |rules: Vec<(usize, Rule)>| rules.into_iter().map(|it| it.1).collect::<Vec<_>>();
        (Self { list: unplaced(all) }, unplaced(new))
    }
}
