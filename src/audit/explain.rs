//! Says what was denied, by which rule, and which line of a manifest would allow it.

use std::path::Path;
use std::sync::{LazyLock, OnceLock};

use globset::GlobBuilder;
use miniserde::{Deserialize, json};
use regex_automata::meta::Regex;

use super::{Access, Attempt, Event, Record};
use crate::manifest::PathSpec;
use crate::paths;
use crate::policy::files::classes::RUN_WRITTEN_CODE;
use crate::policy::files::{Cause, Kind, matcher, name_matches};
use crate::policy::net::{Host, Refusal};
use crate::policy::{Action, Context, Denial, Policy};
use crate::profiles::{self, List};

/// A longer rule is not suggested, as half of one would allow something else.
const MAX_RULE: usize = 512;

/// The texts are not escaped.
pub struct Finding {
    pub verb: &'static str,
    pub subject: String,
    pub why: String,
    /// The lines that would allow it.
    pub allow: Vec<String>,
    /// It touches what is sensitive, or is a way out.
    pub grave: bool,
    /// It touches a class, or what is never grantable.
    pub is_guarded: bool,
    /// Programs try this as a matter of course.
    pub harmless: Harmless,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Harmless {
    No,
    UnlessFailed,
    Yes,
}

pub fn connection(host: &str, port: u16, denial: &Denial) -> Finding {
    let (verb, subject) = match denial {
        Denial::Net(Refusal::Request { method, path, .. }) => {
            ("request", crate::text::clip(&format!("{method} {host}:{port}{path}"), MAX_RULE))
        }
        Denial::Net(Refusal::Ambiguous(_)) => ("request", format!("{host}:{port}")),
        _ if port == 0 => ("connect", "a request".to_owned()),
        _ => ("connect", format!("{host}:{port}")),
    };
    Finding {
        verb,
        subject,
        why: denial.to_string(),
        allow: denial.remedy().into_iter().collect(),
        grave: true,
        is_guarded: false,
        harmless: Harmless::No,
    }
}

pub fn lookup(name: &str, denial: &Denial) -> Finding {
    let subject = if name.is_empty() { "a name" } else { name }.to_owned();
    Finding { verb: "resolve", subject, ..connection(name, 0, denial) }
}

/// Judges an attempt again, now with the host's files in view. None if it was no denial, or if it
/// would have failed outside the jail too.
pub fn attempt(attempt: &Attempt, policy: &Policy, context: &Context) -> Option<(Finding, Record)> {
    let program = Some(attempt.program.clone());
    let record = Record { event: Event::Denial, program, ..Record::default() };
    if attempt.access == Access::Connect {
        let (finding, host, port, reason) = direct_connection(attempt.target.to_str()?, policy)?;
        return Some((
            finding,
            Record {
                host: Some(host),
                port: Some(port),
                reason: Some(reason.to_owned()),
                ..record
            },
        ));
    }
    if let Some((finding, reason)) = debugging(attempt, policy) {
        let (method, reason) = (Some(finding.verb.to_owned()), Some(reason.to_owned()));
        return Some((finding, Record { method, reason, ..record }));
    }
    let path = paths::resolve(&attempt.target).ok()?.path;
    let (verb, reason, finding) = match attempt.access {
        Access::Socket => ("connect", "host-socket", host_socket(&path)?),
        access => {
            let (verb, path, denial) = file_denial(access, &attempt.target, &path, policy)?;
            (
                verb,
                denial.reason(),
                file_finding(access, &attempt.target, path, &denial, policy, context),
            )
        }
    };
    let lists_programs = attempt.access == Access::Read && is_on_path(&attempt.target, context);
    // A spelling that climbs out of a harmless folder says nothing of where it ends.
    let as_given = Some(&attempt.target).filter(|it| !it.iter().any(|part| part == ".."));
    let probed =
        as_given.into_iter().chain([&path]).filter_map(|it| as_probe(attempt, it, context));
    let harmless =
        probed.chain(lists_programs.then_some(Harmless::Yes)).max().unwrap_or(Harmless::No);
    let record = Record {
        method: Some(verb.to_owned()),
        path: Some(path.to_string_lossy().into_owned()),
        reason: Some(reason.to_owned()),
        ..record
    };
    let subject = Some(finding.subject)
        .filter(|it| !it.is_empty())
        .unwrap_or_else(|| context.abbreviate(&path));
    Some((Finding { verb, subject, harmless, ..finding }, record))
}

/// What debuggers and sanitizers are refused, with its reason for the log.
fn debugging(attempt: &Attempt, policy: &Policy) -> Option<(Finding, &'static str)> {
    let (verb, why, allow, reason) = match attempt.access {
        Access::Trace => {
            let denial = policy.decide(Action::Trace).err()?;
            let why = format!("{denial}; set ASAN_OPTIONS=detect_leaks=0 to do without that");
            ("trace", why, None, denial.reason())
        }
        Access::Reserve => {
            let why = "it maps more than the memory limit, as sanitizers do".to_owned();
            ("reserve", why, Some("limits: { memory: 128T }".to_owned()), "memory-limit")
        }
        _ => return None,
    };
    let (subject, allow) = (attempt.program.clone(), Vec::from_iter(allow));
    let harmless = Harmless::No;
    Some((Finding { verb, subject, why, allow, grave: true, is_guarded: false, harmless }, reason))
}

fn file_denial<'a>(
    access: Access,
    as_given: &'a Path,
    path: &'a Path,
    policy: &Policy,
) -> Option<(&'static str, &'a Path, Denial)> {
    if access == Access::Write {
        // Removing or replacing a link does not follow it.
        let by_name = || {
            policy
                .decide(Action::Write(as_given))
                .and_then(|()| policy.decide(Action::MakeLink(as_given)))
        };
        let by_target =
            policy.decide(Action::Write(path)).err().map(|denial| ("write", path, denial));
        return by_target.or_else(|| by_name().err().map(|denial| ("write", as_given, denial)));
    }
    let (verb, action) = match access {
        Access::RunWritten => {
            let class = Cause::Class(RUN_WRITTEN_CODE.to_owned());
            return Some(("run", path, Denial::Guarded(class)));
        }
        _ if !path.exists() => return None,
        Access::Change if path.read_dir().is_ok_and(|mut all| all.next().is_some()) => return None,
        Access::Change => ("write", Action::Write(path)),
        Access::Exec => ("run", Action::Exec(path)),
        Access::Map => ("load", Action::Map(path)),
        _ if path.metadata().ok()?.is_dir() => ("read", Action::List(path)),
        _ => ("read", Action::Read(path)),
    };
    Some((verb, path, policy.decide(action).err()?))
}

pub fn file_finding(
    access: Access,
    as_given: &Path,
    path: &Path,
    denial: &Denial,
    policy: &Policy,
    context: &Context,
) -> Finding {
    let rule = exact_rule(path, context);
    let mut subject = String::new();
    let mut allow = Vec::new();
    match (access, denial) {
        (_, Denial::Guarded(Cause::Never(_)) | Denial::Pinned) => {}
        (Access::Exec | Access::Map, Denial::UnlistedProgram) => {
            let mut names = [as_given, path].into_iter().filter_map(Path::file_name);
            let leads_here =
                |name| policy.programs.find(name, context).is_some_and(|it| it == path);
            if let Some(name) = names.find(|name| leads_here(name)) {
                subject = name.to_string_lossy().into_owned();
            }
            allow.extend(program_line(path, &subject, rule));
        }
        (Access::Write | Access::Change, _) if !policy.files.covered(Kind::Write, path) => {
            let in_workspace =
                paths::within(path, &context.workspace) && context.workspace != context.home;
            let preset = if in_workspace { ", or presets: [edit]" } else { "" };
            allow.extend(rule.map(|rule| format!("fs: {{ write: [{rule}] }}{preset}")));
        }
        (Access::Read, _) if !policy.files.grants.cover(path) => {
            allow.extend(rule.map(|rule| format!("fs: {{ read: [{rule}] }}")));
        }
        _ => {}
    }
    allow.extend(denial.remedy());
    let is_guarded = matches!(denial, Denial::Guarded(_));
    let grave = is_guarded || *denial == Denial::Pinned;
    Finding {
        verb: "",
        subject,
        why: denial.to_string(),
        allow,
        grave,
        is_guarded,
        harmless: Harmless::No,
    }
}

/// A quoted rule for this path and no other, if a manifest can hold one. The skill chooses the
/// names that it tries, and `~/**` must not come back as advice.
fn exact_rule(path: &Path, context: &Context) -> Option<String> {
    let short = context.abbreviate(Path::new(path.to_str()?));
    let (base, rest) = short.split_at(short.find('/').unwrap_or(short.len()));
    let rule = base.to_owned() + &globset::escape(rest).replace('$', "[$]");
    (rule.len() <= MAX_RULE && PathSpec::parse(&rule).is_ok()).then(|| json::to_string(&rule))
}

fn program_line(path: &Path, name: &str, rule: Option<String>) -> Option<String> {
    // A program is never named by a pattern, and `*` would be all of them.
    let rule = rule.filter(|rule| !rule.contains('['))?;
    if crate::policy::programs::is_never_grantable(path) {
        return None;
    }
    let entry = if name.is_empty() { rule } else { json::to_string(name) };
    let unversioned = name.split('.').next().unwrap_or(name); // `python3.11`
    let preset = crate::manifest::preset_with_program(unversioned)
        .map(|preset| format!(", or presets: [{preset}]"));
    Some(format!("exec: {{ allow: [{entry}] }}{}", preset.unwrap_or_default()))
}

fn host_socket(path: &Path) -> Option<Finding> {
    let why = "never grantable: a socket of the host".to_owned();
    path.exists().then(|| Finding {
        verb: "",
        subject: String::new(),
        why,
        allow: Vec::new(),
        grave: true,
        is_guarded: false,
        harmless: Harmless::No,
    })
}

/// A connection that went past the proxy, and so nowhere.
fn direct_connection(
    target: &str,
    policy: &Policy,
) -> Option<(Finding, String, u16, &'static str)> {
    let (host, port) = Host::parse_with_port(target).ok()?;
    let port = port?;
    let is_local =
        host.address().is_none_or(|address| address.is_loopback() || address.is_unspecified());
    let host = if is_local { Host::localhost() } else { host };
    let name = host.to_string();
    match policy.decide(Action::Connect { host: &host, port }) {
        Err(denial) => Some((connection(&name, port, &denial), name, port, denial.reason())),
        // The jail's own server had that port.
        Ok(()) if is_local => None,
        Ok(()) => {
            let why = "it is allowed for TCP alone".to_owned();
            Some((
                Finding { why, ..connection(&name, port, &Denial::NotGranted) },
                name,
                port,
                "not-proxied",
            ))
        }
    }
}

profiles::embed!(static PROBES: Vec<Probe> = "probes.yaml");

/// The profile explains each field.
#[derive(Deserialize)]
struct Probe {
    access: Option<String>,
    programs: List<String>,
    paths: Vec<String>,
    #[serde(rename = "unless-failed")]
    unless_failed: Option<bool>,
}

/// The globs of each probe. They are compiled at the first denial that the probe could explain.
static MATCHERS: LazyLock<Vec<OnceLock<Vec<Regex>>>> =
    LazyLock::new(|| PROBES.iter().map(|_| OnceLock::new()).collect());

/// Some programs search `PATH` by listing its folders.
fn is_on_path(folder: &Path, context: &Context) -> bool {
    let path = context.env.get(std::ffi::OsStr::new("PATH"));
    path.is_some_and(|path| std::env::split_paths(path).any(|listed| listed == folder))
}

fn as_probe(attempt: &Attempt, path: &Path, context: &Context) -> Option<Harmless> {
    let path =
        path.strip_prefix(&context.home).map_or(path.to_owned(), |rest| Path::new("~").join(rest));
    let access = if attempt.access == Access::Change { Access::Write } else { attempt.access };
    let applies = |probe: &Probe| {
        format!("{access:?}").eq_ignore_ascii_case(probe.access.as_deref().unwrap_or("read"))
            && (probe.programs.is_empty()
                || probe.programs.iter().any(|name| name_matches(name, attempt.program.as_ref())))
    };
    let compile = |glob: &String| {
        let glob = GlobBuilder::new(glob).literal_separator(true).empty_alternates(true).build();
        matcher(glob.expect("a glob of profiles/probes.yaml").regex())
    };
    let (probe, _) = PROBES.iter().zip(&*MATCHERS).find(|(probe, matchers)| {
        let matchers = || matchers.get_or_init(|| probe.paths.iter().map(compile).collect());
        applies(probe)
            && matchers().iter().any(|it| it.is_match(path.as_os_str().as_encoded_bytes()))
    })?;
    Some(if probe.unless_failed == Some(true) { Harmless::UnlessFailed } else { Harmless::Yes })
}
