//! What approval asks about, in as few lines as will hold all of it.

#[cfg(test)]
mod tests;

use std::path::Path;

use super::{PathRight, Rights};
use crate::policy::files::classes::RUN_WRITTEN_CODE;
use crate::state::ResolvedSkill;
use crate::text::{clip, distinct, escape};

const WIDTH: usize = 110;
/// A reason is the skill's own prose, and may not crowd out its rights.
const MAX_REASON: usize = 50;
/// A toolchain brings more paths than this, and would leave no room for a question.
const MAX_NEIGHBOURS: usize = 3;

/// Escaped lines, the gravest first. No right of the policy is left out, wherever it came from, so
/// a long manifest gives many lines.
pub fn summary(resolved: &ResolvedSkill) -> Vec<String> {
    let ResolvedSkill { manifest, policy, context, .. } = resolved;
    let (rights, mut risk) = (Rights::of(resolved), resolved.risk());
    // The line on what it can write and run says all that this class means.
    risk.classes
        .retain(|declared| declared.class != RUN_WRITTEN_CODE || risk.write_exec.is_empty());
    risk.classes.iter_mut().for_each(|declared| declared.why = clip(&declared.why, MAX_REASON));
    let mut lines = risk.lines();

    // A rule is shown as it is written, and with where it leads if that is through a link.
    let path = |PathRight { rule, path }: &PathRight| {
        let is_linked = policy.resolution.rules.iter().any(|(it, grant)| {
            it.value.to_string() == *rule && !context.expand(&it.value).starts_with(&grant.root)
        });
        if is_linked { format!("{rule} ({path})") } else { rule.clone() }
    };
    let registries: Vec<_> = policy.registries.of(manifest).map(|(_, it)| it.clone()).collect();
    let mut hosts = rights.hosts;
    hosts.retain(|host| !registries.iter().any(|it| *host == format!("{it} (only GET, HEAD)")));
    let presets = distinct(manifest.programs.iter().flat_map(|rule| &rule.preset)).join("`, `");
    let presets = (!presets.is_empty()).then(|| format!("the `{presets}` programs"));
    let programs = manifest.programs.iter().filter(|rule| rule.preset.is_none());
    let programs = programs.map(|rule| rule.value.to_string()).chain(presets);
    let groups = [
        vec![
            ("reaches", hosts),
            ("downloads from", registries),
            ("listens on", rights.listen.iter().map(u16::to_string).collect()),
            ("gets the variables", rights.variables),
            ("calls", rights.tools),
        ],
        vec![
            ("writes", rights.write.iter().map(path).collect()),
            ("reads", rights.read.iter().map(path).collect()),
            ("uses", rights.uses),
        ],
        vec![("runs", programs.collect()), ("for that reads", briefly(&rights.read_for_programs))],
    ];
    for group in groups {
        let parts = group.into_iter().filter(|(_, items)| !items.is_empty());
        let parts = parts.map(|(verb, items)| format!("{verb} {}", distinct(&items).join(", ")));
        lines.extend(Some(parts.collect::<Vec<_>>().join("; ")).filter(|line| !line.is_empty()));
    }
    lines.iter().flat_map(|line| wrap(&escape(line))).collect()
}

/// [`by_folder`], with many paths below one folder of HOME given as their number and their folder.
fn briefly(paths: &[String]) -> Vec<String> {
    let is_near = |a: &String, b: &String| a.split('/').take(2).eq(b.split('/').take(2));
    let brief = |run: &[String]| {
        let holds_all = |folder: &&Path| run.iter().all(|it| Path::new(it).starts_with(folder));
        match Path::new(&run[0]).ancestors().find(holds_all) {
            Some(folder) if run.len() > MAX_NEIGHBOURS => {
                vec![format!("{} paths in {}", run.len(), folder.display())]
            }
            _ => by_folder(run),
        }
    };
    paths.chunk_by(is_near).flat_map(brief).collect()
}

/// Sorted paths, with the neighbours in one folder written as `~/bin/{a,b}`.
pub fn by_folder(paths: &[String]) -> Vec<String> {
    let split: Vec<_> =
        paths.iter().map(|it| it.split_at(it.rfind('/').map_or(0, |at| at + 1))).collect();
    let joined = |run: &[(&str, &str)]| match run {
        [(folder, name)] => format!("{folder}{name}"),
        _ => format!("{}{{{}}}", run[0].0, Vec::from_iter(run.iter().map(|it| it.1)).join(",")),
    };
    split.chunk_by(|a, b| a.0 == b.0).map(joined).collect()
}

/// Breaks at spaces, and inside a word that is longer than a line.
fn wrap(text: &str) -> Vec<String> {
    let (mut lines, mut rest, mut indent) = (Vec::new(), text, "");
    while let Some((end, _)) = rest.char_indices().nth(WIDTH) {
        let end = rest[..end].rfind(' ').filter(|at| *at > 0).unwrap_or(end);
        lines.push(format!("{indent}{}", &rest[..end]));
        (rest, indent) = (rest[end..].trim_start(), "  ");
    }
    lines.push(format!("{indent}{rest}"));
    lines
}
