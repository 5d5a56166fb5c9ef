//! `skilljail gate`: says whether a skill and its evidence are fit to release.

use std::path::PathBuf;
use std::process::ExitCode;

use super::{finish, table};
use crate::authoring::gate::{self, Options, Report, Thresholds, hashes};
use crate::error::{Error, Result};

use crate::jail::Backend;
use crate::skill::Kind;
use crate::text::{count, escape};

/// Check a skill and its evidence for release, and run its cases in its jail.
#[derive(argh::ArgsInfo, argh::FromArgs)]
#[argh(subcommand, name = "gate", error_code(1, "the gate did not pass, or an input is invalid"))]
pub struct Args {
    /// the evidence file
    #[argh(option)]
    evidence: Option<PathBuf>,

    /// only write the skill's hash manifest, assets/manifest.json
    #[argh(switch)]
    write_hashes: bool,

    /// exit 0 if every check passes, even on fixtures and with no attestation
    #[argh(switch)]
    checks_only: bool,

    /// write an attestation to this file, if every check passes
    #[argh(option)]
    attest: Option<PathBuf>,

    /// the attestation to verify
    #[argh(option)]
    attestation: Option<PathBuf>,

    /// the hash that the attestation must have, from a source that you trust
    #[argh(option)]
    attestation_sha256: Option<String>,

    /// count lint's warnings as errors
    #[argh(switch)]
    strict: bool,

    /// accept for this run a manifest that reaches the network or this machine's files
    #[argh(switch, short = 'y')]
    yes: bool,

    /// use this backend, and accept what it cannot enforce here
    #[argh(option)]
    backend: Option<Backend>,

    /// print one JSON value
    #[argh(switch)]
    pub json: bool,

    /// a skill's folder, its SKILL.md, or an installed skill's name
    #[argh(positional)]
    skill: PathBuf,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let wrong_call = |message| super::wrong_call("gate", message, args.json);
    let attests = args.attest.is_some() || args.attestation.is_some();
    if args.write_hashes == args.evidence.is_some() || args.write_hashes && attests {
        return wrong_call("give either --evidence FILE, or --write-hashes alone");
    }
    if args.attestation.is_some() != args.attestation_sha256.is_some() {
        return wrong_call("--attestation and --attestation-sha256 go together");
    }
    let (skill, _) = super::open_local(&args.skill)?;
    if skill.kind != Kind::Folder {
        return Err(Error::new(format!("`{}` is a plugin or a command", skill.name))
            .help("the gate takes one skill's folder"));
    }
    let Some(evidence) = &args.evidence else {
        #[derive(miniserde::Serialize)]
        struct Written {
            path: String,
            files: usize,
        }
        let path = skill.place.join(hashes::MANIFEST).display().to_string();
        let files = hashes::write(&skill)?;
        let text = format!("Listed {} in {}\n", count(files, "file"), escape(&path));
        return finish(args.json, &Written { path, files }, &text, true);
    };
    let attestation = args.attestation.as_deref().zip(args.attestation_sha256.as_deref());
    let Args { strict, yes, backend, .. } = *args;
    let mut report = gate::run(&skill, &Options { evidence, attestation, strict, yes, backend })?;
    if let Some(path) = args.attest.as_ref().filter(|_| report.checks_passed) {
        report.attestation_sha256 = Some(hashes::attest(path, &report.evidence_root)?);
    }

    let ok = if args.checks_only { report.checks_passed } else { report.passed };
    finish(args.json, &report, &describe(&report), ok)
}

fn describe(report: &Report) -> String {
    let word = |passed: bool| if passed { "pass" } else { "FAIL" };
    let checks = report.checks.iter().flat_map(|check| {
        let first = check.faults.first().map_or("", String::as_str);
        let more = check.faults.iter().skip(1).map(|fault| ["", "", "", fault]);
        [[word(check.passed), &check.layer, &check.name, first]].into_iter().chain(more)
    });
    let it = &report.routing;
    let (hits, fired) = (it.true_positives, it.true_positives + it.false_positives);
    let (wanted, runs) =
        (hits + it.false_negatives, fired + it.false_negatives + it.true_negatives);
    let routing = [
        ("precision", it.precision, format!("{hits} of {fired} activations, in {runs} runs")),
        ("recall", it.recall, format!("{hits} of {wanted} positive runs")),
        ("repeat_rate", it.repeat_rate, format!("in the worst case, {}", it.worst_case)),
    ];
    let routing = routing.map(|(name, rate, counts)| [name.into(), format!("{rate:.3}"), counts]);
    let cases = report.scripts.iter().chain(&report.safety).map(|case| {
        let status = case.status.map_or("no status".to_owned(), |it| format!("status {it}"));
        let held = case.control.as_ref().map_or(String::new(), |it| format!("held by {it}"));
        [word(case.faults.is_empty()).into(), case.id.clone(), status, held]
    });
    let hosts = report.hosts.iter().map(|host| {
        let lacks = if host.missing.is_empty() { "" } else { "lacks " }.to_owned();
        [host.name.clone(), host.status.clone(), lacks + &host.missing.join(", ")]
    });
    let evidence = report.provenance.iter().map(|it| {
        let note = match &it.source {
            _ if it.mode == "fixture" || it.ready => it.source.clone().unwrap_or_default(),
            None => "it names no source".to_owned(),
            Some(_) => format!("it does not match its digest: its sha256 is {}", it.sha256),
        };
        [it.kind.clone(), it.mode.clone(), note]
    });
    let ran = ["checks", "captured", "run by the gate"].map(str::to_owned);
    let attestation = match (&report.attestation_sha256, report.attested) {
        (Some(hash), _) => format!("written, with the SHA-256 {hash}"),
        (None, attested) => if attested { "valid" } else { "none" }.to_owned(),
    };
    let verdicts = [
        ("fixture_passed", report.fixture_passed.to_string()),
        ("local_evidence_ready", report.local_evidence_ready.to_string()),
        ("attestation", attestation),
        ("production_ready", report.production_ready.to_string()),
    ];
    let rates = |it: &Thresholds| [it.precision, it.recall, it.repeat_rate, it.scan.into()];
    let both = rates(&report.thresholds).into_iter().zip(rates(&gate::DEFAULTS));
    let thresholds = ["precision", "recall", "repeat_rate", "scan"].into_iter().zip(both);
    let thresholds = thresholds
        .filter(|(_, (set, usual))| set != usual)
        .map(|(name, (set, usual))| [name.to_owned(), format!("{set}, in place of {usual}")]);
    let sections = [
        ("Checks", table(checks)),
        ("Thresholds that the evidence sets", table(thresholds)),
        ("Routing", table(routing)),
        ("Cases", table(cases)),
        ("Hosts", table(hosts)),
        ("Evidence", table(evidence.chain([ran]))),
        ("Verdicts", table(verdicts.map(|(name, value)| [name.to_owned(), value]))),
    ];
    let sections = sections.iter().filter(|(_, rows)| !rows.is_empty());
    sections.map(|(title, rows)| format!("{title}\n{rows}")).collect::<Vec<_>>().join("\n")
}
