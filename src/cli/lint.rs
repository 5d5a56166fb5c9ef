//! `skilljail lint`: checks skills against the specification and house style.

use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use super::{Skills, WRONG_CALL, fail, finish};
use crate::authoring::lint::{self, Issue, Report, waivers};
use crate::authoring::{library, sarif};
use crate::error::{Error, Result};
use crate::text::{Style, clip, escape};
use crate::{textfile, yaml};

/// Check skills against the Agent Skills specification (errors) and house style (warnings).
#[derive(argh::ArgsInfo, argh::FromArgs)]
#[argh(subcommand, name = "lint")]
pub struct Args {
    /// make each warning that is not waived an error
    #[argh(switch)]
    strict: bool,

    /// a file of waivers for all the skills, beside each one's own
    #[argh(option)]
    waivers: Option<PathBuf>,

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

/// Refuses a call of `lint` or `scan` that the parser cannot see to be wrong.
pub(super) fn wrong_call(skills: &[PathBuf], json: bool, sarif: bool) -> Option<ExitCode> {
    let error = match skills {
        [] => Error::new("no skill was given").help("name a skill, or a folder of skills"),
        _ if json && sarif => Error::new("`--json` and `--sarif` cannot go together"),
        _ => return None,
    };
    Some(fail(&error, json, WRONG_CALL))
}

/// A file of a skill. With no name, it is the skill itself.
pub(super) fn within(skill: &str, file: &str) -> PathBuf {
    Path::new(skill).join(file).components().collect()
}

pub fn run(args: &Args) -> Result<ExitCode> {
    if let Some(status) = wrong_call(&args.skills, args.json, args.sarif) {
        return Ok(status);
    }
    let read = |path: &Path| waivers::read(&textfile::read(path, yaml::MAX_BYTES)?);
    let shared = args.waivers.as_deref().map(read).transpose()?.unwrap_or_default();
    let check = |folder: &Path| lint::check(folder, args.strict, &shared);
    let skills = library::each(&library::find(&args.skills)?, check);
    let ok = skills.iter().all(|skill| skill.errors.is_empty());
    if args.sarif {
        let log = sarif::log("lint", &skills.iter().flat_map(entries).collect::<Vec<_>>());
        return finish(true, &log, "", ok);
    }
    let text = render(&skills);
    finish(args.json, &Skills { ok, skills }, &text, ok)
}

fn entries(skill: &Report) -> impl Iterator<Item = sarif::Entry<'_>> {
    let errors = skill.errors.iter().map(|issue| ("error", issue));
    let warnings = skill.warnings.iter().chain(&skill.waived).map(|issue| ("warning", issue));
    errors.chain(warnings).map(|(level, issue)| sarif::Entry {
        rule: &issue.code,
        about: issue.about(),
        level,
        message: issue.message.clone(),
        file: within(&skill.path, &issue.file),
        line: issue.line.unwrap_or(1),
        properties: Vec::new(),
        waived: issue.why.as_deref(),
    })
}

fn render(skills: &[Report]) -> String {
    let (style, mut out) = (Style::of(&io::stdout()), String::new());
    for skill in skills {
        let line = |level: &str, issue: &Issue| {
            let file = escape(within(&skill.path, &issue.file));
            let line = issue.line.map_or(String::new(), |line| format!(":{line}"));
            format!("{file}{line}: {level} {}: {}\n", issue.code, clip(&issue.message, 400))
        };
        out.extend(skill.errors.iter().map(|it| line(&style.red("error"), it)));
        out.extend(skill.warnings.iter().map(|it| line(&style.yellow("warning"), it)));
    }
    let sum = |count: fn(&Report) -> usize| skills.iter().map(count).sum::<usize>();
    out + &format!(
        "{} of {} passed. Errors: {}. Warnings: {}. Waived: {}.\n",
        sum(|it| it.errors.is_empty().into()),
        skills.len(),
        sum(|it| it.errors.len()),
        sum(|it| it.warnings.len()),
        sum(|it| it.waived.len()),
    )
}
