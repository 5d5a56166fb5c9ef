//! The instructions: their size, their sections and the files that they refer to.

use std::collections::HashSet;

use pulldown_cmark::{Event, HeadingLevel, Parser, Tag};

use super::{Issues, TABLE};
use crate::skill::Skill;

const MAX_CHARACTERS: usize = 10_000;
const SECTIONS: [(&str, &str); 2] =
    [("output-contract", "Output contract"), ("failure-behavior", "Failure behavior")];

/// The body of `text` starts at the offset `start`.
pub fn check(skill: &Skill, text: &str, start: usize, file: &str, issues: &mut Issues) {
    let body = &text[start..];
    let count = body.trim().chars().count();
    if count == 0 {
        return issues.add("body", file, None, "there are no instructions after the frontmatter");
    } else if count > MAX_CHARACTERS {
        let fault = format!("the body has {count} characters, more than {MAX_CHARACTERS}");
        issues.add("body-size", file, None, fault + "; move details to references/");
    }
    let breaks: Vec<usize> = memchr::memchr_iter(b'\n', text.as_bytes()).collect();
    let (mut headings, mut seen) = (Vec::new(), HashSet::new());
    for (event, span) in Parser::new(body).into_offset_iter() {
        let words = match event {
            Event::Start(Tag::Heading { level, .. }) if level <= HeadingLevel::H2 => {
                headings.push(span);
                continue;
            }
            Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                vec![dest_url.replace("%20", " ")]
            }
            Event::Code(code) => code.split_whitespace().map(str::to_owned).collect(),
            _ => continue,
        };
        let line = Some(breaks.partition_point(|at| *at < start + span.start) + 1);
        for path in words.iter().filter_map(|word| reference(word)) {
            if !seen.insert(path.to_owned()) {
                continue;
            }
            let climbs = path.split('/').any(|part| part == "..");
            if climbs || path.trim_end_matches('/').matches('/').count() > 1 {
                let fault = format!("`{path}` is not straight inside one of the skill's folders");
                issues.add("reference-shape", file, line, fault);
            }
            if !climbs && !crate::textfile::is_present(&skill.root.join(path)) {
                issues.add("reference-missing", file, line, format!("`{path}` does not exist"));
            }
        }
    }
    let ends = headings.iter().skip(1).map(|next| next.start).chain([body.len()]);
    let filled =
        headings.iter().zip(ends).filter(|(it, end)| !body[it.end..*end].trim().is_empty());
    let titles: Vec<String> = filled.map(|(heading, _)| title(&body[heading.clone()])).collect();
    for (rule, name) in SECTIONS.into_iter().filter(|(_, name)| !titles.contains(&title(name))) {
        issues.add(rule, file, None, format!("there is no `## {name}` section with text in it"));
    }
}

fn title(heading: &str) -> String {
    let letters: String = heading.chars().filter(|c| c.is_alphabetic()).collect();
    letters.to_lowercase().replace("behaviour", "behavior")
}

/// The path, if a word is one that starts in a usual folder, and is no pattern or blank.
fn reference(word: &str) -> Option<&str> {
    let path = word.trim_matches(['"', '\'', ',']).trim_start_matches("./");
    let path = path.split(['#', '?', ':']).next()?;
    let (folder, rest) = path.split_once('/')?;
    let is_literal = !rest.is_empty() && !rest.contains(['*', '<', '{', '[', '$', '…']);
    let is_usual = TABLE.folders.contains_key(folder);
    (is_usual && is_literal && !rest.contains("...")).then_some(path)
}
