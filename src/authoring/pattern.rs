//! Regular expressions over bytes, in either case of ASCII. All of them ship with SkillJail.

use regex_automata::MatchKind;
use regex_automata::meta::{Config, Regex};
use regex_automata::util::syntax;

/// For each automaton and thread.
const CACHE_BYTES: usize = 16 << 20;

pub fn compile(pattern: &str) -> Regex {
    build(&[pattern], Config::new())
}

/// For [`Regex::which_overlapping_matches`], which tells in one pass which of them match.
pub fn compile_set(patterns: &[String]) -> Regex {
    build(patterns, Config::new().match_kind(MatchKind::All))
}

fn build(patterns: &[impl AsRef<str>], config: Config) -> Regex {
    let syntax = syntax::Config::new().unicode(false).utf8(false);
    let syntax = syntax.case_insensitive(true).multi_line(true);
    // Working out a prefilter takes longer than searching a skill without one.
    let config = config.utf8_empty(false).auto_prefilter(false).hybrid_cache_capacity(CACHE_BYTES);
    Regex::builder().syntax(syntax).configure(config).build_many(patterns).expect("valid patterns")
}
