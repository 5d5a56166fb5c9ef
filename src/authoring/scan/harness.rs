//! What a harness runs by itself when it loads a skill: hooks, and inline shell.
//!
//! A harness finds both more loosely than a parser would, and inline shell even inside a fence.

use std::sync::{Arc, LazyLock};

use regex_automata::meta::Regex;

use super::rules::{Hit, hit};
use crate::authoring::pattern;
use crate::error::Source;
use crate::skill::frontmatter::{self, Frontmatter};

static INLINE: LazyLock<Regex> =
    LazyLock::new(|| pattern::compile(r"(?:^|[ \t])!`[^`]+`|(?:```|~~~)!.*"));
static HOOKS: LazyLock<Regex> =
    LazyLock::new(|| pattern::compile(r#"(?:^|[{,?])[ \t]*["']?hooks["']?\s*:"#));

pub fn search(text: &str, hits: &mut Vec<Hit>) {
    for found in INLINE.find_iter(text) {
        let blank = text[found.range()].starts_with([' ', '\t']);
        hits.push(hit("inline-shell", found.start() + usize::from(blank)..found.end()));
    }
    let source = Arc::new(Source { name: String::new(), text: text.to_owned() });
    let (Frontmatter::Found(block) | Frontmatter::Unclosed(block)) = frontmatter::find(&source)
    else {
        return;
    };
    let start = block.span().start;
    let written = HOOKS.find(block.text()).map(|it| start + it.start()..start + it.end());
    // YAML can spell a key with escapes.
    let parsed = || block.parse().ok()?.get("hooks").map(|_| start..start);
    hits.extend(written.or_else(parsed).map(|span| hit("hooks", span)));
}
