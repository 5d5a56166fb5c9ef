//! `skilljail scan`: looks for the signs of a malicious skill.

use std::io;
use std::num::NonZeroU32;
use std::path::PathBuf;
use std::process::ExitCode;

use super::lint::{within, wrong_call};
use super::{Skills, finish};
use crate::authoring::scan::{self, Finding, Report, Verdict};
use crate::authoring::{library, sarif};
use crate::error::Result;
use crate::text::{Style, escape};

/// Look for the signs of a malicious skill. Finding none does not show that it is harmless.
#[derive(argh::ArgsInfo, argh::FromArgs)]
#[argh(subcommand, name = "scan")]
pub struct Args {
    /// the score from which a skill needs review (default: 3)
    #[argh(option, default = "scan::THRESHOLD", from_str_fn(threshold))]
    threshold: NonZeroU32,

    /// print one JSON value
    #[argh(switch)]
    pub json: bool,

    /// print a SARIF 2.1.0 log
    #[argh(switch)]
    sarif: bool,

    /// skills, or folders of skills
    #[argh(positional)]
    skills: Vec<PathBuf>,
}

fn threshold(text: &str) -> std::result::Result<NonZeroU32, String> {
    text.parse().map_err(|_| "the threshold is a whole number, from 1 up".to_owned())
}

pub fn run(args: &Args) -> Result<ExitCode> {
    if let Some(status) = wrong_call(&args.skills, args.json, args.sarif) {
        return Ok(status);
    }
    let skills = library::each(&library::find(&args.skills)?, |it| scan::check(it, args.threshold));
    let ok = skills.iter().all(|skill| skill.verdict == Verdict::BelowThreshold);
    if args.sarif {
        let log = sarif::log("scan", &skills.iter().flat_map(entries).collect::<Vec<_>>());
        return finish(true, &log, "", ok);
    }
    let text = render(&skills);
    finish(args.json, &Skills { ok, skills }, &text, ok)
}

fn words(finding: &Finding) -> String {
    match finding.quote.as_str() {
        "" => finding.message.clone(),
        quote => format!("{}: {quote}", finding.message),
    }
}

fn entries(skill: &Report) -> impl Iterator<Item = sarif::Entry<'_>> {
    skill.findings.iter().map(|finding| sarif::Entry {
        rule: &finding.rule,
        about: scan::about(&finding.rule),
        level: match (finding.points, skill.verdict) {
            (0, _) => "note",
            (_, Verdict::BelowThreshold) => "warning",
            (_, Verdict::ReviewRequired) => "error",
        },
        message: words(finding),
        file: within(&skill.path, &finding.file),
        line: finding.line,
        properties: vec![
            ("start", finding.start),
            ("end", finding.end),
            ("points", finding.points as usize),
        ],
        waived: None,
    })
}

fn render(skills: &[Report]) -> String {
    let (style, mut out) = (Style::of(&io::stdout()), String::new());
    for skill in skills {
        let Report { path, verdict, score, threshold, findings, omitted, .. } = skill;
        let verdict = match verdict {
            Verdict::ReviewRequired => style.red(verdict.name()),
            Verdict::BelowThreshold => verdict.name().to_owned(),
        };
        out += &format!("{}: {verdict} (score {score}, threshold {threshold})\n", escape(path));
        for it @ Finding { file, line, rule, points, .. } in findings {
            let place = if file.is_empty() { String::new() } else { format!("{file}:{line}: ") };
            out += &format!("  {}{rule} +{points}: {}\n", escape(place), escape(words(it)));
        }
        if *omitted > 0 {
            out += &format!("  and {omitted} more\n");
        }
    }
    let flagged = skills.iter().filter(|it| it.verdict == Verdict::ReviewRequired).count();
    let count = skills.len();
    out + &format!("{flagged} of {count} to review. A low score proves nothing: use the jail.\n")
}
