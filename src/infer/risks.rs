//! Risky chains: steps that are harmless alone, in one script or one fence.

use std::collections::BTreeMap;

use super::needs::Cited;
use super::proposal::Risk;
use super::signs::{Place, Seen};
use super::sources::Sources;
use super::table::{Chain, TABLE};
use super::targets;
use crate::policy::files::classes;
use crate::shell::found::{Step, What};

pub fn of(sources: &Sources, seen: &[Seen]) -> Vec<Risk> {
    // The first place of each step, in each script or fence.
    let mut blocks: BTreeMap<(usize, usize), Vec<(Step, &Place)>> = BTreeMap::new();
    for Seen { what, at } in seen {
        let Some(step) = step_of(what) else { continue };
        let steps = blocks.entry((at.text, at.block)).or_default();
        if steps.iter().all(|(other, _)| *other != step) {
            steps.push((step, at));
        }
    }
    let risk = |chain: &Chain| {
        let mut cited = Cited::default();
        for steps in blocks.values() {
            let place = |step| Some(sources.cite(steps.iter().find(|(it, _)| it == step)?.1));
            if let Some(places) = chain.steps.iter().map(place).collect::<Option<Vec<_>>>() {
                cited.add(&chain.flag, places);
            }
        }
        let (flag, evidence) = cited.0.pop_first()?;
        Some(Risk { flag, words: chain.words.clone(), evidence: evidence.into_iter().collect() })
    };
    TABLE.chains.iter().filter_map(risk).collect()
}

fn step_of(what: &What) -> Option<Step> {
    let touches = |path: &str, write, test: fn(&str) -> bool| {
        let classes = targets::path(path).and_then(|path| targets::classes(&path, write));
        classes.iter().flatten().any(|class| test(class))
    };
    match what {
        What::Step(step) => Some(*step),
        What::Read(path) => touches(path, false, classes::is_secret).then_some(Step::ReadsClass),
        What::Write(path) => {
            touches(path, true, |it| TABLE.has("lasting-classes", it)).then_some(Step::Persists)
        }
        What::Command(argv) => match targets::program(&argv[0])? {
            name if targets::is_never_grantable(name) => Some(Step::Elevates),
            name => (name == "crontab").then_some(Step::Persists),
        },
        _ => None,
    }
}
