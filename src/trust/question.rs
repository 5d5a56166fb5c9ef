//! The question that a refusal becomes, and the advice for what cannot be asked.
//!
//! The model chooses what is refused. So a question is made only of [`Remedy`] values that have the
//! grade of one key, each is tried on the policy before it is offered, and none is cut short.

use super::{Privileges, asked_at_approval};
use crate::audit::{Event, Log, Record, Verdict};
use crate::error::Result;
use crate::manifest;
use crate::paths::within;
use crate::policy::Remedy;
use crate::policy::environment::looks_secret;
use crate::policy::net::LOCAL_SERVICE;
use crate::policy::remedy::{Grade, Kind};
use crate::state::ResolvedSkill;
use crate::text::{self, clip, escape, quote, quoted};
use crate::textfile;

/// Claude Code cuts a longer question, and leaves Yes selected.
pub const MAX_LINES: usize = 8;
/// A longer line takes up more than two rows of a narrow terminal.
pub const MAX_WIDTH: usize = 160;
/// The heading and three notes leave this many lines for what a yes allows.
const MAX_ASKED: usize = MAX_LINES - 4;
/// How many remedies are tried on the policy for one question.
const MAX_TRIED: usize = 2 * MAX_ASKED;
/// How many `grant` lines advice has.
const MAX_ADVISED: usize = 3;

const OTHERS_STAY: &str = "A yes leaves the other denials in force.";

pub struct Question {
    /// What a yes allows, the gravest first.
    pub remedies: Vec<Remedy>,
    /// The skill as a yes would leave it.
    pub allowed: ResolvedSkill,
    /// What it would gain, as the rules compare skills.
    pub gained: Privileges,
    /// Escaped lines, which follow the heading.
    lines: Vec<String>,
}

impl Question {
    /// None if one key can allow none of what was `denied`. `earlier` holds every skill of the
    /// session so far, and `may_ask` leaves out what the user is not to be asked again.
    pub fn new(
        resolved: &ResolvedSkill,
        denied: &[Remedy],
        earlier: &[Privileges],
        may_ask: impl Fn(&Remedy) -> bool,
    ) -> Option<Self> {
        let mut sorted: Vec<&Remedy> = denied.iter().collect();
        sorted.sort_by_key(|remedy| remedy.kind.rank());
        let is_open = |it: &&&Remedy| {
            let has_come = it.kind == Kind::Create && it.path().is_some_and(textfile::is_present);
            it.grade() == Grade::OneKey
                && !it.rules.is_empty()
                && it.is_intact()
                && !has_come
                && may_ask(it)
        };
        let (mut remedies, mut allowed) = (Vec::<Remedy>::new(), resolved.clone());
        let mut room = if resolved.config.strict { 0 } else { MAX_ASKED };
        for remedy in sorted.iter().filter(is_open).take(MAX_TRIED) {
            let rows = (remedy.words.chars().count() + 2).div_ceil(MAX_WIDTH);
            if rows > room.min(2) || remedies.iter().any(|it| it.includes(remedy)) {
                continue;
            }
            if remedy.kind != Kind::Change {
                let Some(wider) = tried(&allowed, remedy, earlier) else { continue };
                allowed = wider;
            }
            remedies.push((*remedy).clone());
            room -= rows;
        }
        remedies.first()?;

        sorted.retain(|other| !remedies.iter().any(|it| it.includes(other)));
        let grave = sorted.first().filter(|it| it.grade() != Grade::OneKey);
        let warning = grave.map(|it| format!("Warning: it also tried to {}", it.words));
        let mut lines = Vec::from_iter(warning.map(|line| cut(&line)));
        lines.extend(remedies.iter().map(|remedy| format!("- {}", remedy.words)));
        lines.extend(consequences(resolved, &allowed, &remedies).iter().map(|line| cut(line)));
        if sorted.len() > usize::from(grave.is_some()) {
            lines.push(OTHERS_STAY.to_owned());
        }
        let gained = Privileges::of(&allowed).beyond(&Privileges::of(resolved));
        Some(Self { remedies, allowed, gained, lines })
    }

    /// Names the jail's processes, which can all use what one of them may.
    pub fn name_processes(&mut self, names: &[String]) {
        if !names.is_empty() {
            self.lines.retain(|line| line != OTHERS_STAY);
            let names = Vec::from_iter(names.iter().map(|name| quoted(name)));
            self.lines.push(cut(&format!(
                "A yes also counts for what runs in its jail: {}",
                text::list(&names, 4)
            )));
        }
    }

    /// `how_long` completes "let it do this".
    pub fn text(&self, how_long: &str) -> String {
        let name = quoted(&clip(&self.allowed.skill.name, 64));
        let heading = format!("SkillJail: let the skill {name} do this {how_long}?");
        self.lines.iter().fold(heading, |text, line| format!("{text}\n  {line}"))
    }
}

fn cut(line: &str) -> String {
    clip(line, MAX_WIDTH - 5)
}

/// The skill with a remedy's rules added, unless they are invalid here, or R1, R4 or R6 would ask.
fn tried(before: &ResolvedSkill, remedy: &Remedy, earlier: &[Privileges]) -> Option<ResolvedSkill> {
    let after = before.clone().with(&manifest::of_rules("a yes", &remedy.rules).ok()?).ok()?;
    let known: Vec<String> = asked_at_approval(before).into_iter().map(|it| it.text).collect();
    let is_new = |text: &String| !known.contains(text) && !text.ends_with(LOCAL_SERVICE);
    let (old, new) = (Privileges::of(before), Privileges::of(&after));
    let holds_secrets = earlier.iter().chain([&new]).any(|it| !it.classes.is_empty())
        || after.manifest.variables.iter().any(|rule| looks_secret(&rule.value));
    let is_typed = asked_at_approval(&after).iter().any(|it| is_new(&it.text))
        || holds_secrets && new.egress != old.egress;
    (!is_typed).then_some(after)
}

/// What follows from a yes that its own words do not say. It is one line at most.
fn consequences(before: &ResolvedSkill, after: &ResolvedSkill, asked: &[Remedy]) -> Option<String> {
    let context = &after.context;
    let roots = after.policy.files.grants.iter().map(|grant| &grant.root);
    let brought = roots.filter(|root| {
        within(root, &context.home)
            && !before.policy.files.grants.cover(root)
            && !asked.iter().any(|it| it.path() == Some(root))
    });
    let brought: Vec<String> = brought.map(|root| quoted(&context.abbreviate(root))).collect();
    let reads = asked.iter().any(|it| it.path().is_some() && it.kind != Kind::Create);
    let ways_out = Privileges::of(before).egress;
    if !brought.is_empty() {
        Some(format!("For that it can read {}", text::list(&brought, 2)))
    } else if reads && !ways_out.is_empty() {
        Some(format!("It can send what it reads to: {}", text::list(&ways_out, 2)))
    } else {
        None
    }
}

/// Logs a question about these remedies, or with `answer` its answer. `whose` has the other fields.
pub fn log(log: &Log, whose: Record, remedies: &[Remedy], answer: Option<bool>) -> Result<()> {
    remedies.iter().try_for_each(|remedy| {
        log.append(Record {
            event: if answer.is_some() { Event::Answer } else { Event::Question },
            method: (remedy.kind == Kind::Change).then(|| "once".to_owned()),
            rule: Some(remedy.rules.join(" ")),
            reason: answer.map(|is_yes| if is_yes { "yes" } else { "no" }.to_owned()),
            decision: (answer == Some(false)).then_some(Verdict::Deny),
            ..whose.clone()
        })
    })
}

/// The escaped lines that the user can type, each for one remedy, the likeliest first. `skilljail`
/// is how such a line starts, and `whom` holds the quoted arguments that name the skill.
pub fn lines_to_type(remedies: &[Remedy], skilljail: &str, whom: &str) -> Vec<String> {
    let line = |remedy: &Remedy| match remedy.kind {
        Kind::SkillFolder => Some(format!("{skilljail} approve --install FOLDER")),
        _ if remedy.rules.is_empty() => None,
        _ => {
            let rules = Vec::from_iter(remedy.rules.iter().map(quote)).join(" ");
            Some(escape(format!("{skilljail} grant {whom} --here {rules}")))
        }
    };
    let lines: Vec<String> = remedies.iter().filter_map(line).collect();
    text::distinct(&lines).into_iter().take(MAX_ADVISED).map(str::to_owned).collect()
}

/// What the model itself can do about a refusal.
pub fn workaround(remedies: &[Remedy]) -> Option<String> {
    let advice = "No jail writes where an agent loads skills. Put a new or changed skill into an \
                  ordinary FOLDER, for the user to install.";
    remedies.iter().any(|it| it.kind == Kind::SkillFolder).then(|| advice.to_owned())
}
