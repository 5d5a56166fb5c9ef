//! What the extractors of `infer` see a skill do, through variables and across lines.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::rules::{self, Hit};
use crate::error::Result;
use crate::infer::signs::{Place, Seen, Signs};
use crate::infer::sources::Sources;
use crate::infer::targets;
use crate::policy::files::classes;
use crate::shell::found::{Step, What};
use crate::skill::Skill;

/// By file. A sign is reported at its first step, if the same script or fence has the others.
pub fn hits(skill: &Skill) -> Result<HashMap<String, Vec<Hit>>> {
    let sources = Sources::read(skill)?;
    let signs = Signs::of(&sources)?;
    let mut blocks = BTreeMap::<_, Vec<(Step, &Place)>>::new();
    let mut reported = HashSet::new();
    for Seen { what, at } in &signs.seen {
        // A script names one path at each step from its variable to its `read`.
        let mut is_new = |path, write| reported.insert((at.text, at.block, path, write));
        let step = match what {
            What::Step(step) => Some(*step),
            What::Read(path) if is_new(path, false) => touches(path, false),
            What::Write(path) if is_new(path, true) => touches(path, true),
            _ => None,
        };
        blocks.entry((at.text, at.block)).or_default().extend(step.map(|step| (step, at)));
    }
    let mut hits = HashMap::<_, Vec<Hit>>::new();
    for ((text, _), steps) in blocks {
        let hits = hits.entry(sources.texts[text].file.clone()).or_default();
        for (rule, sign) in rules::signs() {
            let [first, others @ ..] = &*sign.steps else { continue };
            if others.iter().all(|other| steps.iter().any(|(step, _)| step == other)) {
                let places = steps.iter().filter(|(step, _)| step == first);
                let most = if others.is_empty() { usize::MAX } else { 1 };
                hits.extend(places.take(most).map(|(_, at)| Hit {
                    rule,
                    sign,
                    span: at.span.clone(),
                }));
            }
        }
    }
    Ok(hits)
}

fn touches(path: &str, write: bool) -> Option<Step> {
    let path = targets::path(path)?;
    let touched = targets::classes(&path, write)?;
    let is_in = |names: &[&str]| touched.iter().any(|it| names.contains(&it.as_str()));
    if write {
        is_in(&["shell-rc", "launch-agents", "git-hooks", "ssh"]).then_some(Step::Persists)
    } else if [".pub", "/config", "/known_hosts"].iter().any(|end| path.ends_with(end))
        || !is_in(&["secrets", "ssh", "cloud-creds", "browser", "keychain"])
    {
        touched.iter().any(|class| classes::is_secret(class)).then_some(Step::ReadsSettings)
    } else {
        Some(if path.starts_with(['~', '/']) { Step::ReadsLogin } else { Step::ReadsSecret })
    }
}
