//! Recognises what programs try as a matter of course, and do well without.

use std::path::Path;
use std::sync::{LazyLock, OnceLock};

use globset::GlobBuilder;
use miniserde::Deserialize;
use regex_automata::meta::Regex;

use super::finding::Harmless;
use super::{Access, Attempt};
use crate::policy::Context;
use crate::policy::files::{matcher, name_matches};
use crate::profiles::{self, List};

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

/// `path` is where the attempt's target leads.
pub fn harmless(attempt: &Attempt, path: &Path, context: &Context) -> Harmless {
    if attempt.access == Access::Mask {
        return Harmless::UnlessFailed;
    }
    // Some programs search `PATH` by listing its folders.
    if attempt.access == Access::Read && context.search_path().contains(&attempt.target) {
        return Harmless::Yes;
    }
    // A spelling that climbs out of a harmless folder says nothing of where it ends.
    let as_given = Some(&*attempt.target).filter(|it| !it.iter().any(|part| part == ".."));
    let probed = as_given.into_iter().chain([path]).filter_map(|it| as_probe(attempt, it, context));
    let is_guess = attempt.access == Access::LookUp;
    probed.max().unwrap_or(if is_guess { Harmless::UnlessFailed } else { Harmless::No })
}

fn as_probe(attempt: &Attempt, path: &Path, context: &Context) -> Option<Harmless> {
    let in_home = path.strip_prefix(&context.home).map(|rest| Path::new("~").join(rest));
    let shared = context.workspace.ancestors().enumerate().find(|(_, it)| path.starts_with(it));
    let above = shared.filter(|(steps, _)| *steps > 0);
    let above = above.and_then(|(_, it)| Some(Path::new("..").join(path.strip_prefix(it).ok()?)));
    let spellings = [Some(in_home.unwrap_or(path.to_owned())), above];
    let accesses: &[&str] = match attempt.access {
        Access::LookUp => &["look-up", "read"],
        Access::Read => &["read"],
        Access::Write | Access::Change => &["write"],
        Access::Exec => &["exec"],
        Access::Socket => &["socket"],
        Access::Connect => &["connect"],
        _ => return None,
    };
    let applies = |probe: &Probe| {
        accesses.contains(&probe.access.as_deref().unwrap_or("read"))
            && (probe.programs.is_empty()
                || probe.programs.iter().any(|name| name_matches(name, attempt.program.as_ref())))
    };
    let compile = |glob: &String| {
        let glob = GlobBuilder::new(glob).literal_separator(true).empty_alternates(true).build();
        matcher(glob.expect("a glob of profiles/probes.yaml").regex())
    };
    let (probe, _) = PROBES.iter().zip(&*MATCHERS).find(|(probe, matchers)| {
        let matchers = || matchers.get_or_init(|| probe.paths.iter().map(compile).collect());
        let mut texts = spellings.iter().flatten().map(|it| it.as_os_str().as_encoded_bytes());
        applies(probe) && texts.any(|text| matchers().iter().any(|it| it.is_match(text)))
    })?;
    Some(if probe.unless_failed == Some(true) { Harmless::UnlessFailed } else { Harmless::Yes })
}
