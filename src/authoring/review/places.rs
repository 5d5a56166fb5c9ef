//! Steps 2 and 4: the file or the host that an action reaches.

use std::path::{Path, PathBuf};

use super::Check;
use crate::paths;
use crate::policy::files::system;
use crate::policy::url::{self, Url};
use crate::policy::{Action, Context};
use crate::state::ResolvedSkill;
use crate::sys::resolver;
use crate::textfile;

/// A folder with more names than this is not judged, and so may not be deleted.
const MAX_NAMES: usize = 100_000;
const MAX_PATH: usize = 4096;

pub fn check_path(kind: &str, target: &str, skill: &ResolvedSkill) -> Check {
    let path = &resolve(target, &skill.context)?;
    let decide = |action: Action, path: &Path| {
        let refused =
            |denial| format!("cannot {kind} {}: {denial}", skill.context.abbreviate(path));
        skill.policy.decide(action).map_err(refused)
    };
    match kind {
        "read" => decide(Action::Read(path), path),
        "write" => {
            decide(Action::Write(path), path)?;
            let mut missing = path.ancestors().skip(1).take_while(|it| !textfile::is_present(it));
            missing.try_for_each(|folder| decide(Action::MakeFolder(folder), folder))
        }
        _ => each_below(path, |path| match path.is_dir() && !path.is_symlink() {
            true => decide(Action::WriteFolder(path), path),
            false => decide(Action::Write(path), path),
        }),
    }
}

fn resolve(target: &str, context: &Context) -> Result<PathBuf, String> {
    if target.contains('\0') {
        return Err("the path holds a NUL".into());
    }
    if target.len() > MAX_PATH {
        return Err(format!("the path is longer than {MAX_PATH} bytes"));
    }
    let (first, rest) = target.split_once('/').unwrap_or((target, ""));
    let rest = rest.trim_start_matches('/');
    let written = match first {
        "~" | "$HOME" | "${HOME}" => context.home.join(rest),
        "$SKILL" | "${SKILL}" => context.skill.join(rest),
        "$WORKSPACE" | "${WORKSPACE}" => context.workspace.join(rest),
        _ if first.starts_with(['~', '$']) => {
            return Err(format!("`{first}` has no value here; for that name, write `./{first}`"));
        }
        _ => context.start().join(target),
    };
    let written: PathBuf = written.components().collect();
    let found = paths::resolve(&written).map_err(|cause| format!("cannot resolve it: {cause}"))?;
    // Through a folder that is not there yet, only the folder's resolved path shows the link.
    let folder = written.parent().and_then(|folder| paths::resolve(folder).ok());
    if folder.zip(written.file_name()).is_some_and(|(it, name)| it.path.join(name).is_symlink()) {
        return Err(format!("`{target}` is a symbolic link"));
    }
    let mut ways = found.links.iter().map(|link| &link.at).chain([&found.path]);
    if ways.any(|way| paths::within_any(way, &system::profile().special)) {
        return Err("the host's /proc and /dev are not the jail's".into());
    }
    Ok(found.path.clone())
}

/// Checks a path and all that is below it. No link is followed.
fn each_below(top: &Path, check: impl Fn(&Path) -> Check) -> Check {
    let (mut left, mut names) = (vec![top.to_owned()], 0);
    while let Some(path) = left.pop() {
        check(&path)?;
        if !path.symlink_metadata().is_ok_and(|found| found.is_dir()) {
            continue;
        }
        let unlisted = |cause| format!("cannot list {}: {cause}", path.display());
        for entry in path.read_dir().map_err(unlisted)? {
            left.push(entry.map_err(unlisted)?.path());
            names += 1;
            if names > MAX_NAMES {
                return Err(format!("the folder holds more than {MAX_NAMES} names"));
            }
        }
    }
    Ok(())
}

/// Takes only the forms that every client reads alike.
pub fn parse_url(text: &str) -> Result<Url, String> {
    if text.contains(url::is_ambiguous) {
        return Err("the URL holds a backslash, a space or a control character".into());
    }
    let url = Url::parse(text).map_err(|_| {
        "the URL is not a valid https:// one with a host (an international name takes its `xn--` form)"
    })?;
    match url {
        _ if !url.is_https() => Err("the URL does not start with https://".into()),
        Url { login: Some(_), .. } => Err("the URL holds a user name".into()),
        _ => Ok(url),
    }
}

/// No name is looked up, so only a literal address meets the address guard.
pub fn check_url(url: &Url, method: &str, skill: &ResolvedSkill) -> Check {
    let (host, port, path) = (&url.host, url.port.unwrap_or(443), url.path.as_str());
    let own = host.address().map(|_| resolver::own_addresses()).transpose();
    let own = own.map_err(|cause| format!("cannot list this machine's addresses: {cause}"))?;
    let own = &own.unwrap_or_default();
    let dial = host.address().map(|address| Action::Dial { host, port, address, own });
    [Action::Connect { host, port }, Action::Request { host, port, method, path }]
        .into_iter()
        .chain(dial)
        .try_for_each(|action| skill.policy.decide(action))
        .map_err(|denial| format!("cannot {method} to {host}:{port}: {denial}"))
}
