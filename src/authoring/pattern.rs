//! Regular expressions over bytes, in either case of ASCII.
//!
//! They run on the lazy DFA alone: the crate's usual `Regex` would add four more engines to the binary.

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use regex_automata::hybrid::{dfa, regex};
use regex_automata::nfa::thompson;
use regex_automata::util::syntax;
use regex_automata::{Input, MatchKind, PatternSet};

use crate::error::{OrCannot, Result};

/// For each automaton and thread. A full cache is emptied, and the search goes on.
const CACHE_BYTES: usize = 16 << 20;

fn dialect() -> (syntax::Config, thompson::Config) {
    let syntax = syntax::Config::new().unicode(false).utf8(false);
    (syntax.case_insensitive(true).multi_line(true), thompson::Config::new().utf8(false))
}

/// The caches that no thread is using. They hold the states that earlier searches worked out.
struct CachePool<T>(Mutex<Vec<T>>);

impl<T> CachePool<T> {
    fn with<R>(&self, new: impl FnOnce() -> T, search: impl FnOnce(&mut T) -> R) -> R {
        let idle = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let taken = idle().pop();
        let mut cache = taken.unwrap_or_else(new);
        let found = search(&mut cache);
        idle().push(cache);
        found
    }
}

pub struct Pattern(regex::Regex, CachePool<regex::Cache>);

impl Pattern {
    pub fn new(pattern: &str) -> Result<Self> {
        let (syntax, nfa) = dialect();
        let built = regex::Regex::builder().syntax(syntax).thompson(nfa).build(pattern);
        Ok(Self(built.or_cannot(format_args!("compile {pattern}"))?, CachePool(Mutex::default())))
    }

    /// The first match that starts at `from` or later.
    pub fn find(&self, text: &[u8], from: usize) -> Option<Range<usize>> {
        let input = Input::new(text).range(from..);
        self.1.with(|| self.0.create_cache(), |cache| Some(self.0.find(cache, input)?.range()))
    }

    /// The pattern must match no empty text.
    pub fn find_all(&self, text: &str) -> impl Iterator<Item = Range<usize>> {
        let text = text.as_bytes();
        std::iter::successors(self.find(text, 0), |last| self.find(text, last.end))
    }
}

/// Patterns that are searched for in one pass.
pub struct Patterns(dfa::DFA, CachePool<dfa::Cache>);

impl Patterns {
    pub fn new(patterns: &[String]) -> Result<Self> {
        let (syntax, nfa) = dialect();
        let config = dfa::Config::new().match_kind(MatchKind::All).cache_capacity(CACHE_BYTES);
        let mut builder = dfa::DFA::builder();
        let built = builder.configure(config).syntax(syntax).thompson(nfa).build_many(patterns);
        Ok(Self(built.or_cannot("compile the patterns")?, CachePool(Mutex::default())))
    }

    /// Calls `found` with the index of each span, and that of each pattern that matches in it.
    pub fn search(&self, text: &str, spans: &[Range<usize>], mut found: impl FnMut(usize, usize)) {
        let mut set = PatternSet::new(self.0.pattern_len());
        let search = |cache: &mut dfa::Cache| {
            for (index, span) in spans.iter().enumerate() {
                let input = Input::new(&text[span.clone()]);
                let done = self.0.try_which_overlapping_matches(cache, &input, &mut set);
                done.expect("no byte or limit makes it give up");
                if !set.is_empty() {
                    set.iter().for_each(|pattern| found(index, pattern.as_usize()));
                    set.clear();
                }
            }
        };
        self.1.with(|| self.0.create_cache(), search);
    }
}
