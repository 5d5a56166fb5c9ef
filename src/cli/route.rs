//! `skilljail route`: improves routing rules, one step at a time.

use std::path::PathBuf;
use std::process::ExitCode;

use argh::{ArgsInfo, FromArgs};
use miniserde::Serialize;

use super::{finish, table};
use crate::authoring::route::{self, Audit, Gate, MIN_GAIN, Rule, Rules, Score, Split};
use crate::error::{Error, Result};
use crate::text::{escape, list};

/// Improve the rules that route a request to a skill, and prove it on held-out cases.
#[derive(ArgsInfo, FromArgs)]
#[argh(subcommand, name = "route")]
pub struct Args {
    #[argh(subcommand)]
    step: Step,
}

#[derive(ArgsInfo, FromArgs)]
#[argh(subcommand)]
enum Step {
    Split(SplitArgs),
    Audit(AuditArgs),
    Evaluate(EvaluateArgs),
    Propose(ProposeArgs),
    Gate(GateArgs),
    Promote(PromoteArgs),
    Rotate(RotateArgs),
}

/// Hold out about a quarter of the cases, with no text or group on both sides.
#[derive(ArgsInfo, FromArgs)]
#[argh(subcommand, name = "split")]
struct SplitArgs {
    /// where to write the split
    #[argh(option)]
    out: PathBuf,
    /// which quarter to hold out, from 0 (the default) to 3
    #[argh(option, default = "0", from_str_fn(quarter))]
    rotation: u8,
    /// print one JSON value
    #[argh(switch)]
    json: bool,
    #[argh(positional)]
    cases: PathBuf,
}

/// Check that no text or group is on both sides of a split.
#[derive(ArgsInfo, FromArgs)]
#[argh(subcommand, name = "audit")]
struct AuditArgs {
    /// print one JSON value
    #[argh(switch)]
    json: bool,
    #[argh(positional)]
    split: PathBuf,
}

/// Score rules on the development cases, and list those that they misroute.
#[derive(ArgsInfo, FromArgs)]
#[argh(subcommand, name = "evaluate")]
struct EvaluateArgs {
    /// use the held-out cases instead
    #[argh(switch)]
    holdout: bool,
    /// print one JSON value
    #[argh(switch)]
    json: bool,
    #[argh(positional)]
    split: PathBuf,
    #[argh(positional)]
    rules: PathBuf,
}

/// Write a candidate: the rules, with more for the misrouted development cases.
#[derive(ArgsInfo, FromArgs)]
#[argh(subcommand, name = "propose")]
struct ProposeArgs {
    /// where to write the candidate
    #[argh(option)]
    out: PathBuf,
    /// print one JSON value
    #[argh(switch)]
    json: bool,
    #[argh(positional)]
    split: PathBuf,
    #[argh(positional)]
    rules: PathBuf,
}

/// Compare a candidate with the rules on the holdout, and print its digest.
#[derive(ArgsInfo, FromArgs)]
#[argh(subcommand, name = "gate")]
struct GateArgs {
    /// the least gain in accuracy (default: 0.05)
    #[argh(option, default = "MIN_GAIN", from_str_fn(fraction))]
    min_gain: f64,
    /// print one JSON value
    #[argh(switch)]
    json: bool,
    #[argh(positional)]
    split: PathBuf,
    #[argh(positional)]
    rules: PathBuf,
    #[argh(positional)]
    candidate: PathBuf,
}

/// Replace the rules with an approved candidate that passes the gate.
#[derive(ArgsInfo, FromArgs)]
#[argh(subcommand, name = "promote")]
struct PromoteArgs {
    /// the rules to replace, which are kept with `.previous` after their name
    #[argh(option)]
    promote_to: PathBuf,
    /// the digest that `gate` printed
    #[argh(option)]
    approve_digest: String,
    /// the least gain in accuracy (default: 0.05)
    #[argh(option, default = "MIN_GAIN", from_str_fn(fraction))]
    min_gain: f64,
    /// print one JSON value
    #[argh(switch)]
    json: bool,
    #[argh(positional)]
    split: PathBuf,
    #[argh(positional)]
    candidate: PathBuf,
}

/// Rewrite a split so that it holds out the next quarter.
#[derive(ArgsInfo, FromArgs)]
#[argh(subcommand, name = "rotate")]
struct RotateArgs {
    /// print one JSON value
    #[argh(switch)]
    json: bool,
    #[argh(positional)]
    split: PathBuf,
}

fn quarter(text: &str) -> std::result::Result<u8, String> {
    let number = text.parse().ok().filter(|number| *number < route::QUARTERS);
    number.ok_or_else(|| "expected 0, 1, 2 or 3".to_owned())
}

fn fraction(text: &str) -> std::result::Result<f64, String> {
    let number = text.parse().ok().filter(|number| (0.0..=1.0).contains(number));
    number.ok_or_else(|| "expected a number from 0 to 1".to_owned())
}

impl Args {
    pub fn json(&self) -> bool {
        match self.step {
            Step::Split(SplitArgs { json, .. })
            | Step::Audit(AuditArgs { json, .. })
            | Step::Evaluate(EvaluateArgs { json, .. })
            | Step::Propose(ProposeArgs { json, .. })
            | Step::Gate(GateArgs { json, .. })
            | Step::Promote(PromoteArgs { json, .. })
            | Step::Rotate(RotateArgs { json, .. }) => json,
        }
    }
}

#[derive(Serialize)]
struct Proposed {
    added: Vec<Rule>,
    before: Score,
    after: Score,
}

#[derive(Serialize)]
struct Promoted {
    promoted: String,
    previous: String,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let report = |value: &dyn Serialize, text: String, ok| finish(args.json(), &value, &text, ok);
    let audited = |split: Split| {
        let audit = split.audit();
        report(&audit, render_audit(&audit), audit.usable)
    };
    match &args.step {
        Step::Split(it) => {
            let split = Split::new(&route::read_cases(&it.cases)?, it.rotation)?;
            split.write(&it.out)?;
            audited(split)
        }
        Step::Audit(it) => audited(Split::read(&it.split)?),
        Step::Rotate(it) => {
            let split = Split::read(&it.split)?.rotated()?;
            split.write(&it.split)?;
            audited(split)
        }
        Step::Evaluate(it) => {
            let split = Split::read(&it.split)?;
            let cases = if it.holdout { &split.holdout } else { &split.development };
            let score = Rules::read(&it.rules)?.score(cases);
            report(&score, render_score(&score), true)
        }
        Step::Propose(it) => {
            let (cases, rules) =
                (Split::read_usable(&it.split)?.development, Rules::read(&it.rules)?);
            if it.out.canonicalize().ok() == it.rules.canonicalize().ok() {
                return Err(Error::new("`--out` names the rules, which only `promote` replaces"));
            }
            let (candidate, added) = rules.propose(&cases);
            candidate.write(&it.out)?;
            let rows = table(added.iter().map(|it| [it.terms.join(" "), it.label.clone()]));
            let after = candidate.score(&cases);
            let text = format!("new rules: {}\n{rows}{}", added.len(), render_score(&after));
            report(&Proposed { added, before: rules.score(&cases), after }, text, true)
        }
        Step::Gate(it) => {
            let (split, rules) = (Split::read_usable(&it.split)?, Rules::read(&it.rules)?);
            let gate = Gate::judge(&split, &rules, &Rules::read(&it.candidate)?, it.min_gain);
            report(&gate, render_gate(&gate), gate.passed)
        }
        Step::Promote(it) => {
            let (split, rules) = (Split::read_usable(&it.split)?, Rules::read(&it.candidate)?);
            let previous =
                route::promote(&split, &rules, &it.promote_to, &it.approve_digest, it.min_gain)?;
            let text = format!("promoted; the old rules are in {}\n", escape(&previous));
            let [promoted, previous] =
                [&it.promote_to, &previous].map(|it| it.display().to_string());
            report(&Promoted { promoted, previous }, text, true)
        }
    }
}

fn render_audit(audit: &Audit) -> String {
    let Audit { rotation, development, holdout, .. } = audit;
    let verdict = if audit.usable { "usable" } else { "not usable" };
    let mut out = format!(
        "{verdict}: {development} for development, {holdout} held out, rotation {rotation}\n"
    );
    for (what, names) in [
        ("held-out cases whose text is in development", &audit.leaked_cases),
        ("groups on both sides", &audit.leaked_groups),
        ("labels with no held-out case", &audit.untested_labels),
    ] {
        if !names.is_empty() {
            out += &format!("  {what}: {}\n", list(names, 20));
        }
    }
    out
}

fn render_score(Score { cases, correct, accuracy, misrouted }: &Score) -> String {
    let rows = misrouted.iter().map(|miss| {
        [miss.id.clone(), format!("is {}", miss.expected), format!("went to {}", miss.routed)]
    });
    format!("{correct} of {cases} correct ({accuracy:.3})\n{}", table(rows))
}

fn render_gate(gate: &Gate) -> String {
    let Gate { cases, correct_before, correct_after, gain, candidate_sha256, .. } = gate;
    let verdict = if gate.passed {
        "passed".to_owned()
    } else {
        format!("failed: {}", gate.reasons.join("; "))
    };
    format!(
        "{verdict}\nholdout: from {correct_before} to {correct_after} of {cases} correct ({gain:+.3})\n\
         digest: {candidate_sha256}\n"
    )
}
