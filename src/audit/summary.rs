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
    /// What may have changed the result, as the findings that share a line. A command stops at what
    /// it cannot do without, so the latest come first.
    lines: Vec<Vec<&'a Finding>>,
    /// The other findings, by the class that they touch. Any process can take the name of a harmless
    /// one, so no probe of a class goes unreported.
    probes: IndexMap<&'a str, Vec<&'a Finding>>,
}

impl<'a> Summary<'a> {
    pub fn of(findings: &'a [Finding], has_failed: bool) -> Self {
        let mut sorted: Vec<_> = findings.iter().rev().collect();
        sorted.sort_by_key(|finding| finding.harmless);
        let (mut lines, mut probes) = (IndexMap::<_, Vec<_>>::new(), IndexMap::<_, Vec<_>>::new());
        let mut seen = BTreeSet::new();
        for finding in sorted {
            // A program often looks for a file, and then opens it.
            let is_new = seen.insert((&finding.subject, finding.class()));
            if !is_new && finding.harmless != Harmless::No {
                continue;
            }
            if finding.is_likely(has_failed) {
                lines.entry((finding.verb, &finding.why)).or_default().push(finding);
            } else if let Some(class) = finding.class() {
                probes.entry(class).or_default().push(finding);
            }
        }
        Self { lines: lines.into_values().collect(), probes }
    }

    pub fn is_likely(&self) -> bool {
        !self.lines.is_empty()
    }

    /// `unlisted` more denials were only counted.
    pub fn render(&self, skill: &str, unlisted: usize, style: Style) -> String {
        let tag = style.yellow("skilljail:");
        let probes = self.probes.iter().map(|(class, all)| format!("{} ({class})", subjects(all)));
        let probes = Vec::from_iter(probes).join(", ");
        let probed: usize = self.probes.values().map(Vec::len).sum();
        if self.lines.is_empty() {
            let heading = format!("denied {} of {}", count(probed, "probe"), escape(skill));
            return if probed == 0 {
                String::new()
            } else {
                format!("{tag} {heading}: {probes}\n")
            };
        }
        let actions = self.lines.iter().map(Vec::len).sum::<usize>() + probed + unlisted;
        let heading = format!("denied {} of {}", count(actions, "action"), escape(skill));
        let mut out = format!("{tag} {}\n", style.bold(&heading));
        let (mut ordinary, mut left_out) = (0, unlisted);
        for line in &self.lines {
            let Finding { verb, why, .. } = line[0];
            ordinary += usize::from(!line[0].is_guarded());
            if ordinary > SHOWN && !line[0].is_guarded() {
                left_out += line.len();
                continue;
            }
            let verb = style.red(&format!("{verb:<7}"));
            let _ = writeln!(out, "  {verb} {}: {}", subjects(line), escape(why));
        }
        if probed > 0 {
            let _ = writeln!(out, "  {} {probes}", style.red("probe  "));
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
        let preset = preset.map(Remedy::for_fetching);
        let findings = self.lines.iter().flat_map(|line| line.iter().take(REMEDIED));
        let mut found: Vec<Remedy> = Vec::new();
        let mut seen = BTreeSet::new();
        for finding in findings {
            // What was only looked for is a guess, worth a question if there is no better one.
            let has_better = || found.iter().any(|it| it.grade() == Grade::OneKey);
            if finding.harmless != Harmless::No && !finding.is_guarded() && has_better() {
                continue;
            }
            let Some(remedy) = finding.remedy(policy, context) else { continue };
            let remedy = preset.clone().filter(|_| remedy.kind == Kind::Host).unwrap_or(remedy);
            if seen.insert(remedy.words.clone()) {
                found.push(remedy);
            }
        }
        found
    }
}

/// Escaped.
fn subjects(findings: &[&Finding]) -> String {
    let named: Vec<_> = findings.iter().take(NAMED).map(|it| clip(&it.subject, 200)).collect();
    match findings.len() - named.len() {
        0 => named.join(", "),
        more => format!("{} and {more} more", named.join(", ")),
    }
}
