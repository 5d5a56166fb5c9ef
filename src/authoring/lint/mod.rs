//! Checks a skill against the Agent Skills specification (errors) and house style (warnings).

mod body;
mod fields;
mod files;
mod manifest;
pub mod waivers;

use std::collections::BTreeMap;
use std::path::Path;

use miniserde::{Deserialize, Serialize};
use waivers::Waiver;

use crate::error::Error;
use crate::profiles;
use crate::skill::{INSTRUCTIONS, Skill, instructions_in};

#[derive(Debug, Default, Serialize)]
pub struct Report {
    pub skill: String,
    pub path: String,
    pub errors: Vec<Issue>,
    pub warnings: Vec<Issue>,
    pub waived: Vec<Issue>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Issue {
    pub code: String,
    pub rule: String,
    /// Relative to the skill.
    pub file: String,
    pub line: Option<usize>,
    pub message: String,
    /// The reason that its waiver gives.
    pub why: Option<String>,
}

profiles::embed!(static TABLE: Table = "lint.yaml");

/// The profile explains each field.
#[derive(Deserialize)]
struct Table {
    errors: BTreeMap<String, String>,
    warnings: BTreeMap<String, String>,
    folders: BTreeMap<String, Vec<String>>,
    #[serde(rename = "top-files")]
    top_files: Vec<String>,
    unnamed: Vec<String>,
    #[serde(rename = "secret-material")]
    secret_material: Vec<String>,
    blanks: Vec<String>,
}

/// `E_` or `W_`, and the rule's name in capitals.
fn code(rule: &str) -> String {
    let level = if TABLE.errors.contains_key(rule) { 'E' } else { 'W' };
    format!("{level}_{}", rule.to_uppercase().replace('-', "_"))
}

impl Issue {
    /// What its rule asks for.
    pub fn about(&self) -> &'static str {
        TABLE.errors.get(&self.rule).unwrap_or_else(|| &TABLE.warnings[&self.rule])
    }
}

#[derive(Default)]
struct Issues(Vec<Issue>);

impl Issues {
    fn add(&mut self, name: &str, file: &str, line: Option<usize>, message: impl Into<String>) {
        debug_assert!(TABLE.errors.contains_key(name) || TABLE.warnings.contains_key(name));
        let (rule, file, message) = (name.to_owned(), file.to_owned(), message.into());
        self.0.push(Issue { code: code(name), rule, file, line, message, why: None });
    }

    fn add_error(&mut self, name: &str, file: &str, error: Error) {
        let line = error.origin.map(|origin| origin.line);
        self.add(name, file, line, [vec![error.message], error.help].concat().join("; "));
    }
}

/// A skill that cannot be read has an error that says why.
/// `strict` makes errors of the warnings that neither `shared` nor the skill's own file waives.
pub fn check(folder: &Path, strict: bool, shared: &[Waiver]) -> Report {
    let mut issues = Issues::default();
    let mut report = Report { path: folder.display().to_string(), ..Report::default() };
    let entry = instructions_in(folder).unwrap_or(INSTRUCTIONS[0]);
    match Skill::folder(folder) {
        Ok(skill) => {
            inspect(&skill, entry, &mut issues);
            waivers::apply(&skill, shared, &mut issues);
            report.skill = skill.name;
        }
        Err(error) if folder.is_dir() => issues.add_error("skill-file", entry, error),
        Err(_) => issues.add("bundle-directory", "", None, "this is not a folder"),
    }
    for issue in issues.0 {
        match issue.why {
            Some(_) => report.waived.push(issue),
            None if strict || issue.code.starts_with('E') => report.errors.push(issue),
            None => report.warnings.push(issue),
        }
    }
    report
}

fn inspect(skill: &Skill, entry: &str, issues: &mut Issues) {
    let source = match skill.instructions() {
        Ok(source) => source,
        Err(error) => return issues.add_error("skill-file", entry, error),
    };
    let body = fields::check(skill, &source, entry, issues);
    manifest::check(skill, entry, issues);
    body::check(skill, &source.text, body, entry, issues);
    match skill.bundle() {
        Ok(bundle) => files::check(skill, &bundle, issues),
        Err(error) => issues.add_error("bundle-directory", "", error),
    }
}
