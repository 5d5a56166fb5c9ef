//! Picks what a report shows: the likely cause first, and every class that was touched.

use std::collections::BTreeSet;
use std::fmt::Write;

use indexmap::IndexMap;

use super::finding::{Finding, Harmless};
use crate::policy::remedy::{Grade, Kind};
use crate::policy::{Context, Policy, Remedy};
use crate::text::{Style, clip, count, escape};

/// How many lines the denials outside the classes get.
const SHOWN: usize = 5;
/// How many subjects a line names.
const NAMED: usize = 3;
/// How many findings of one line are given a remedy. No question holds more.
const REMEDIED: usize = 5;

/// The end of a run.
#[derive(Default)]
pub struct Denials {
    /// Escaped lines. Empty if there is nothing to tell.
    pub text: String,
    /// The likeliest first.
    pub remedies: Vec<Remedy>,
    /// Whether anything that was denied may have changed the result.
    pub is_likely: bool,
}

pub struct Summary<'a> {
    /// The findings that share a line. A command stops at what it cannot do without, so the latest
    /// come first.
    lines: Vec<Vec<&'a Finding>>,
    has_failed: bool,
}

impl<'a> Summary<'a> {
    pub fn of(findings: &'a [Finding], has_failed: bool) -> Self {
        let mut shown: Vec<_> =
            findings.iter().rev().filter(|it| it.is_shown(has_failed)).collect();
        shown.sort_by_key(|finding| finding.harmless);
        let mut lines: IndexMap<_, Vec<_>> = IndexMap::new();
        let mut subjects = BTreeSet::new();
        for finding in shown {
            // A program often looks for a file, and then opens it.
            if subjects.insert(&finding.subject) || finding.harmless == Harmless::No {
                lines.entry((finding.verb, &finding.why)).or_default().push(finding);
            }
        }
        Self { lines: lines.into_values().collect(), has_failed }
    }

    pub fn is_likely(&self) -> bool {
        self.lines.iter().any(|line| line[0].is_likely(self.has_failed))
    }

    /// `unlisted` more denials were only counted.
    pub fn render(&self, skill: &str, unlisted: usize, style: Style) -> String {
        if self.lines.is_empty() {
            return String::new();
        }
        let actions = count(self.lines.iter().map(Vec::len).sum::<usize>() + unlisted, "action");
        let heading = style.bold(&format!("denied {actions} of {}", escape(skill)));
        let mut out = format!("{} {heading}\n", style.yellow("skilljail:"));
        let (mut ordinary, mut left_out) = (0, unlisted);
        for line in &self.lines {
            let Finding { verb, why, .. } = line[0];
            ordinary += usize::from(!line[0].is_guarded());
            if ordinary > SHOWN && !line[0].is_guarded() {
                left_out += line.len();
                continue;
            }
            let subjects: Vec<_> =
                line.iter().take(NAMED).map(|it| clip(&it.subject, 200)).collect();
            let more = line.len() - subjects.len();
            let more = if more > 0 { format!(" and {more} more") } else { String::new() };
            let verb = style.red(&format!("{verb:<7}"));
            let _ = writeln!(out, "  {verb} {}{more}: {}", subjects.join(", "), escape(why));
        }
        if left_out > 0 {
            let _ = writeln!(out, "  and {left_out} more: see `skilljail audit --denials`");
        }
        out
    }

    /// `clients` are the programs that used the network.
    pub fn remedies(
        &self,
        clients: &BTreeSet<String>,
        policy: &Policy,
        context: &Context,
    ) -> Vec<Remedy> {
        // A package manager needs more than the first host that it tries.
        let preset = clients.iter().find_map(|name| Remedy::for_program(name, policy));
        let findings = self.lines.iter().flat_map(|line| line.iter().take(REMEDIED));
        let mut found: Vec<Remedy> = Vec::new();
        let mut subjects = BTreeSet::new();
        for finding in findings.filter(|it| it.is_likely(self.has_failed)) {
            // What was only looked for is a guess, worth a question if there is no better one.
            let has_better = || found.iter().any(|it| it.grade() == Grade::OneKey);
            if finding.harmless != Harmless::No && !finding.is_guarded() && has_better() {
                continue;
            }
            let Some(remedy) = finding.remedy(policy, context) else { continue };
            let remedy = preset.clone().filter(|_| remedy.kind == Kind::Host).unwrap_or(remedy);
            if subjects.insert(remedy.words.clone()) {
                found.push(remedy);
            }
        }
        found
    }
}
