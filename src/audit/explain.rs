//! Judges what the jail reports once more, now with the host's files in view.

use std::path::{Path, PathBuf};

use super::finding::{Finding, Target};
use super::{Access, Attempt, Event, Record, probes};
use crate::manifest::Limit;
use crate::paths;
use crate::policy::files::Cause;
use crate::policy::files::classes::RUN_WRITTEN_CODE;
use crate::policy::net::Host;
use crate::policy::{Action, Context, Denial, Policy, Remedy, masks};

/// What a sanitizer reserves for its shadow memory.
const SANITIZER_BYTES: u64 = 128 << 40;

/// None if it was no denial, or if it would have failed outside the jail too.
pub fn attempt(attempt: &Attempt, policy: &Policy, context: &Context) -> Option<(Finding, Record)> {
    let by = attempt.program.clone();
    let mut record = Record { event: Event::Denial, program: Some(by.clone()), ..<_>::default() };
    let (finding, reason) = match attempt.access {
        Access::Proxy | Access::Emptied => return None,
        Access::Connect => {
            let (finding, reason) =
                direct_connection(attempt.target.to_str()?, policy, &mut record)?;
            (
                Finding {
                    harmless: probes::harmless(attempt, &attempt.target, context),
                    ..finding
                },
                reason,
            )
        }
        Access::Trace => {
            let denial = policy.decide(Action::Trace).err()?;
            let why = format!("{denial}; set ASAN_OPTIONS=detect_leaks=0 to do without that");
            (Finding::new("trace", by.clone(), why, Target::Known(None)), denial.reason())
        }
        Access::Reserve => {
            let why = "it maps more than the memory limit, as sanitizers do".to_owned();
            let remedy = Target::Known(Some(Remedy::limit(Limit::Memory, SANITIZER_BYTES)));
            (Finding::new("reserve", by.clone(), why, remedy), "memory-limit")
        }
        // No right is offered for either: a yes to a link's target would give far more than the link.
        Access::Link(_) | Access::Allocate => {
            let (verb, why, reason) = match attempt.access {
                Access::Link(why) => ("link", why.to_string(), Denial::Link(why).reason()),
                _ => {
                    let disk = crate::store::mount_point(&attempt.target);
                    let why = format!("it would leave the disk at {} nearly full", disk.display());
                    ("reserve", why, "disk-floor")
                }
            };
            let text = attempt.target.to_string_lossy();
            let (path, rest) = text.split_at(text.find(" -> ").unwrap_or(text.len()));
            record.path = Some(text.to_string());
            let subject = context.abbreviate(path.as_ref()) + rest;
            (Finding::new(verb, subject, why, Target::Known(None)), reason)
        }
        _ => {
            let path = behind_shim(attempt, policy, context)
                .or_else(|| Some(paths::resolve(&attempt.target).ok()?.path))?;
            let (finding, reason) = file(attempt, &path, policy, context)?;
            record.path = Some(path.to_string_lossy().into_owned());
            (Finding { harmless: probes::harmless(attempt, &path, context), ..finding }, reason)
        }
    };
    record.method = (attempt.access != Access::Connect).then(|| finding.verb.to_owned());
    Some((Finding { by, ..finding }, Record { reason: Some(reason.to_owned()), ..record }))
}

/// The unlisted program that a name on the user's `PATH` stands for. A version manager's shim never
/// runs in a jail, so a rule for it would not help.
fn behind_shim(attempt: &Attempt, policy: &Policy, context: &Context) -> Option<PathBuf> {
    let (folder, name) = (attempt.target.parent()?, attempt.target.file_name()?);
    let folders = context.search_path();
    let is_first = matches!(attempt.access, Access::Exec | Access::LookUp)
        && folders.iter().any(|it| it == folder)
        && folders.iter().find(|it| it.join(name).exists())? == folder;
    let program = is_first.then(|| policy.programs.find(name, context))??;
    policy.decide(Action::Exec(&program)).is_err().then_some(program)
}

/// The finding, with its reason for the log.
type Explained = Option<(Finding, &'static str)>;

fn file(attempt: &Attempt, path: &Path, policy: &Policy, context: &Context) -> Explained {
    let (as_given, subject) = (attempt.target.as_path(), context.abbreviate(path));
    let name = || {
        let names = [as_given, path].into_iter().filter_map(|it| it.file_name()?.to_str());
        let finds = |name: &&str| policy.programs.find(name.as_ref(), context);
        names.into_iter().find(|name| finds(name).is_some_and(|it| it == path)).map(str::to_owned)
    };
    let is_searched = || {
        let mut folders = policy.programs.path.iter().cloned().chain(context.search_path());
        folders.any(|folder| as_given.parent() == Some(&folder))
    };
    let is_full = || path.read_dir().is_ok_and(|mut all| all.next().is_some());
    let read = || if path.is_dir() { Action::List(path) } else { Action::Read(path) };
    let denied = |action| policy.decide(action).err();
    let (verb, path, denial) = match attempt.access {
        // Removing or replacing a link does not follow it.
        Access::Write => match masks::judge_file(policy, path, true).err() {
            Some(denial) => ("write", path, denial),
            None => ("write", as_given, denied(Action::MakeLink(as_given))?),
        },
        Access::RunWritten => {
            ("run", path, Denial::Guarded(Cause::Class(RUN_WRITTEN_CODE.to_owned())))
        }
        _ if !path.exists() => return None,
        // A socket that the jail has bound since is its own.
        Access::Socket if denied(Action::Write(path)).is_none() => return None,
        Access::Socket => {
            let why =
                "never grantable: a socket of the host; a port of localhost can be".to_owned();
            return Some((
                Finding::new("connect", subject, why, Target::Known(None)),
                "host-socket",
            ));
        }
        Access::Change if is_full() => return None,
        Access::Change => ("write", path, denied(Action::Write(path))?),
        Access::Exec => ("run", path, denied(Action::Exec(path))?),
        Access::Map => ("load", path, denied(Action::Map(path))?),
        // A shell looks for a program before it starts it.
        Access::LookUp if is_searched() && name().is_some() => {
            ("run", path, denied(Action::Exec(path))?)
        }
        Access::LookUp => ("look up", path, denied(read())?),
        Access::Mask => ("masked", path, masks::judge_file(policy, path, false).err()?),
        _ => {
            ("read", path, denied(read()).or_else(|| masks::judge_file(policy, path, false).err())?)
        }
    };
    let (reason, path) = (denial.reason(), path.to_owned());
    let why = match (verb, &denial) {
        ("look up", Denial::NotGranted) => "it exists, but the jail hides it".to_owned(),
        ("read", Denial::Guarded(_)) if masks::cannot_mask(policy, &path) => {
            format!("{}; it cannot be masked with certainty", policy.files.explain(&path, &denial))
        }
        _ => policy.files.explain(&path, &denial),
    };
    let (subject, target) = match verb {
        "run" | "load" => {
            let name = name().filter(|_| denial == Denial::UnlistedProgram);
            (name.clone().unwrap_or(subject), Target::Program { path, name, denial })
        }
        _ => (subject, Target::File { path, write: verb == "write", denial }),
    };
    Some((Finding::new(verb, subject, why, target), reason))
}

/// A connection that went past the proxy, and so nowhere.
fn direct_connection(target: &str, policy: &Policy, record: &mut Record) -> Explained {
    let (host, port) = Host::parse_with_port(target).ok()?;
    let port = port?;
    let is_local =
        host.address().is_none_or(|address| address.is_loopback() || address.is_unspecified());
    let host = if is_local { Host::localhost() } else { host };
    let name = host.to_string();
    (record.host, record.port) = (Some(name.clone()), Some(port));
    match policy.decide(Action::Connect { host: &host, port }) {
        Err(denial) => Some((Finding::connection(&name, port, &denial), denial.reason())),
        // The jail's own server had that port.
        Ok(()) if is_local => None,
        Ok(()) => {
            let (subject, why) = (format!("{name}:{port}"), "it is allowed for TCP alone".into());
            Some((Finding::new("connect", subject, why, Target::Known(None)), "not-proxied"))
        }
    }
}
