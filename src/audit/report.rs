//! A run's denials: each goes into the log as it happens, and the user gets a short report after.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt::Write;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock};

use super::explain::{self, Finding, Harmless};
use super::{Access, Attempt, Decision, Event, Log, Record, Verdict};
use crate::error::{Error, Result};
use crate::policy::net::Refusal;
use crate::policy::{Context, Denial, Policy};
use crate::text::{Style, clip, count, escape};

/// How many denials the report spells out.
const SHOWN: usize = 10;
/// How many it remembers of each kind, to count each once.
const REMEMBERED: usize = 4_096;
/// So many paths for each class and verb are logged, however many other denials the run has had.
const ALWAYS_LOGGED: usize = 100;

pub struct Report {
    log: Log,
    /// The fields that every record of this run has.
    identity: Record,
    policy: Arc<Policy>,
    /// With `--learn`, the policy without the programs that this lets start.
    pub before_learning: Option<Arc<Policy>>,
    context: Context,
    seen: Mutex<Seen>,
    /// Why a record could not be written.
    fault: OnceLock<String>,
}

#[derive(Default)]
struct Seen {
    /// By kind: each class and verb is one, and all other denials share one.
    subjects: HashMap<Option<String>, HashSet<String>>,
    /// Denials that came when their kind was full.
    unlisted: usize,
    /// The findings that are worth showing.
    findings: Vec<Finding>,
    /// With `--learn`, the programs that started and that the manifest lacks.
    learnt: Vec<String>,
}

enum Novelty {
    /// With how many of its kind there now are.
    New(usize),
    Repeat,
    /// There have been too many of its kind to tell.
    Unknown,
}

impl Report {
    pub fn new(log: Log, identity: Record, policy: Arc<Policy>, context: Context) -> Self {
        let (seen, fault) = Default::default();
        Self { log, identity, policy, before_learning: None, context, seen, fault }
    }

    pub fn note(&self, record: Record) -> Result<()> {
        if record.event == Event::Exit && record.status == Some(0) {
            self.seen().findings.retain(|finding| finding.harmless == Harmless::No);
        }
        self.write(record, Log::append)
    }

    fn write(&self, record: Record, append: fn(&Log, Record) -> Result<()>) -> Result<()> {
        let Record { skill, session, run, .. } = self.identity.clone();
        append(&self.log, Record { skill, session, run, ..record })
            .inspect_err(|error| drop(self.fault.set(error.message.clone())))
    }

    /// Fails once a record has been lost. The run must then end, as nothing would account for it.
    pub fn check(&self) -> Result<()> {
        self.fault.get().map_or(Ok(()), |why| Err(Error::new(format!("the run was ended: {why}"))))
    }

    pub fn attempt(&self, attempt: &Attempt) {
        let Some((finding, record)) = explain::attempt(attempt, &self.policy, &self.context) else {
            return self.learn(attempt);
        };
        let is_guarded = finding.is_guarded;
        let _ = match self.remember(finding) {
            Novelty::Repeat => Ok(()),
            Novelty::New(count) if is_guarded && count <= ALWAYS_LOGGED => {
                self.write(record, Log::append_always)
            }
            Novelty::New(_) | Novelty::Unknown => self.note(record),
        };
    }

    fn learn(&self, attempt: &Attempt) {
        let Some(before) = self.before_learning.as_ref().filter(|_| attempt.access == Access::Exec)
        else {
            return;
        };
        let Some((finding, record)) = explain::attempt(attempt, before, &self.context) else {
            return;
        };
        let mut seen = self.seen();
        if !seen.learnt.contains(&finding.subject) {
            seen.learnt.push(finding.subject);
            let reason = Some("learnt".to_owned());
            let _ = self.note(Record {
                event: Event::Learnt,
                decision: Some(Verdict::Allow),
                reason,
                ..record
            });
        }
    }

    pub fn proxied(&self, decision: Decision) {
        let Decision { method, host, port, denial } = decision;
        let path = match &denial {
            Some(Denial::Net(Refusal::Request { path, .. })) => Some(path.to_string()),
            _ => None,
        };
        if let Some(denial) = &denial {
            self.remember(match (method.as_str(), port) {
                ("DNS", 0) => explain::lookup(&host, denial),
                _ => explain::connection(&host, port, denial),
            });
        }
        let _ = self.note(Record {
            event: Event::Proxy,
            method: Some(method),
            host: Some(host),
            port: Some(port),
            path,
            decision: Some(if denial.is_some() { Verdict::Deny } else { Verdict::Allow }),
            reason: denial.map(|denial| denial.reason().to_owned()),
            ..Record::default()
        });
    }

    fn remember(&self, finding: Finding) -> Novelty {
        let seen = &mut *self.seen();
        let kind = finding.is_guarded.then(|| format!("{} {}", finding.verb, finding.why));
        let subjects = seen.subjects.entry(kind).or_default();
        let key = format!("{} {} {:?}", finding.verb, finding.subject, finding.harmless);
        if subjects.contains(&key) {
            return Novelty::Repeat;
        }
        if subjects.len() == REMEMBERED {
            seen.unlisted += usize::from(finding.harmless == Harmless::No);
            return Novelty::Unknown;
        }
        subjects.insert(key);
        if finding.harmless != Harmless::Yes {
            seen.findings.push(finding);
        }
        Novelty::New(subjects.len())
    }

    fn seen(&self) -> MutexGuard<'_, Seen> {
        self.seen.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
    }

    /// Empty when nothing was denied. What one line would allow is shown as one entry, and the
    /// gravest comes first, so that a flood of denials cannot push a theft out of sight.
    pub fn render(&self, style: Style) -> String {
        let seen = self.seen();
        let mut groups: BTreeMap<_, Vec<&Finding>> = BTreeMap::new();
        for finding in &seen.findings {
            let key = (!finding.grave, finding.verb, &finding.why, &finding.allow);
            groups.entry(key).or_default().push(finding);
        }
        let mut learnt = String::new();
        if !seen.learnt.is_empty() {
            let (line, heading) = (
                escape(miniserde::json::to_string(&seen.learnt)),
                "these programs ran only because of --learn",
            );
            learnt =
                format!("{} {heading}\n  exec: {{ allow: {line} }}\n", style.yellow("skilljail:"));
        }
        if groups.is_empty() {
            return learnt;
        }
        let actions = count(seen.findings.len() + seen.unlisted, "action");
        let heading = format!("denied {actions} of {}", escape(&self.identity.skill));
        let mut out = format!("{} {}\n", style.yellow("skilljail:"), style.bold(&heading));
        for ((_, verb, why, allow), group) in groups.iter().take(SHOWN) {
            let subjects: Vec<String> =
                group.iter().take(3).map(|finding| short(&finding.subject)).collect();
            let more = group.len() - subjects.len();
            let more = if more > 0 { format!(" and {more} more") } else { String::new() };
            let _ = writeln!(
                out,
                "  {} {}{more}: {}",
                style.red(&format!("{verb:<7}")),
                subjects.join(", "),
                escape(why)
            );
            for line in allow.iter() {
                let _ = writeln!(out, "          {} {}", style.blue("allow with"), escape(line));
            }
        }
        let hidden = groups.values().skip(SHOWN).map(Vec::len).sum::<usize>() + seen.unlisted;
        if hidden > 0 {
            let _ = writeln!(out, "  and {hidden} more: see `skilljail audit --denials`");
        }
        out + &learnt
    }
}

fn short(text: &str) -> String {
    clip(text, 200)
}
