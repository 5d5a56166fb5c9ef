//! What approval asks about, in as few lines as will hold all of it.

use crate::manifest::Rule;
use crate::state::ResolvedSkill;
use crate::text::{clip, escape};

const WIDTH: usize = 110;
/// A reason is the skill's own prose, and may not crowd out its rights.
const MAX_REASON: usize = 50;

/// Escaped lines, the gravest first. No right is left out, so a long manifest gives many lines.
pub fn summary(resolved: &ResolvedSkill) -> Vec<String> {
    let own = &resolved.loaded.manifest;
    let mut risk = resolved.risk();
    risk.classes.iter_mut().for_each(|declared| declared.why = clip(&declared.why, MAX_REASON));
    let mut lines = risk.lines();

    let programs = own.programs.iter().map(|rule| match &rule.preset {
        Some(preset) => format!("the `{preset}` programs"),
        None => rule.value.to_string(),
    });
    let read = ["$SKILL".to_owned()].into_iter().chain(texts(&own.read)).collect();
    let registries = resolved.policy.registries.of(own).map(|(_, place)| place.clone());
    let groups = [
        vec![
            ("reaches", texts(&own.hosts)),
            ("downloads from", registries.collect()),
            ("listens on", texts(&own.listen)),
        ],
        vec![("calls", texts(&own.tools)), ("gets the variables", texts(&own.variables))],
        vec![("writes", texts(&own.write)), ("reads", read), ("uses", texts(&own.uses))],
        vec![("runs", programs.collect())],
    ];
    for group in groups {
        let parts = group.into_iter().filter(|(_, items)| !items.is_empty());
        let parts = parts
            .map(|(verb, items)| format!("{verb} {}", crate::text::distinct(&items).join(", ")));
        lines.extend(Some(parts.collect::<Vec<_>>().join("; ")).filter(|line| !line.is_empty()));
    }
    if let Some(last) = lines.last_mut().filter(|_| !resolved.baseline.is_empty()) {
        *last += "; has your baseline";
    }
    lines.iter().flat_map(|line| wrap(&escape(line))).collect()
}

fn texts<T: ToString>(rules: &[Rule<T>]) -> Vec<String> {
    rules.iter().map(|rule| rule.value.to_string()).collect()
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wrapping_loses_nothing_and_leaves_no_long_line() {
        for text in ["é".repeat(400), "word ".repeat(90) + "end", "short".to_owned()] {
            let lines = wrap(&text);
            assert!(lines.iter().all(|line| line.trim_start().chars().count() <= WIDTH));
            assert_eq!(lines.concat().replace(' ', ""), text.replace(' ', ""));
        }
    }
}
