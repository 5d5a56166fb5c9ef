//! Checks a skill against the Agent Skills specification (errors) and house style (warnings).

mod body;
mod fields;
mod files;
mod manifest;
pub mod waivers;

use std::path::Path;
use std::sync::LazyLock;

use miniserde::Serialize;
use waivers::Waiver;

use crate::authoring::pattern::Pattern;
use crate::error::{Error, Result};
use crate::profiles;
use crate::skill::{INSTRUCTIONS, Skill, instructions_in};
use crate::yaml::Node;

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// Warnings that are not waived become errors.
    pub strict: bool,
}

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
    /// `E_` or `W_`, and the rule's name in capitals.
    pub code: String,
    pub rule: &'static str,
    /// Relative to the skill.
    pub file: String,
    pub line: Option<usize>,
    pub message: String,
    /// The reason that its waiver gives.
    pub why: Option<String>,
}

/// `profiles/lint.yaml`, loaded.
struct Table {
    rules: Vec<Rule>,
    folders: Vec<(String, Vec<String>)>,
    top_files: Vec<String>,
    unnamed: Vec<String>,
    secret: Pattern,
    blanks: Vec<String>,
}

struct Rule {
    name: String,
    code: String,
    about: String,
}

static TABLE: LazyLock<Table> = LazyLock::new(|| profiles::load!("lint.yaml", read_table));

fn read_table(root: &Node) -> Result<Table> {
    let (mut rules, mut folders) = (Vec::new(), Vec::new());
    for (key, level) in [("errors", 'E'), ("warnings", 'W')] {
        for (name, about) in root.require(key)?.entries()? {
            let (name, about) = (name.text()?.to_owned(), about.text()?.to_owned());
            let code = format!("{level}_{}", name.to_uppercase().replace('-', "_"));
            rules.push(Rule { name, code, about });
        }
    }
    let listed = root.require("folders")?;
    for (name, _) in listed.entries()? {
        folders.push((name.text()?.to_owned(), listed.texts(name.text()?)?));
    }
    Ok(Table {
        rules,
        folders,
        top_files: root.texts("top-files")?,
        unnamed: root.texts("unnamed")?,
        secret: Pattern::new(&root.texts("secret-material")?.join("|"))?,
        blanks: root.texts("blanks")?,
    })
}

fn rule(name: &str) -> &'static Rule {
    TABLE.rules.iter().find(|rule| rule.name == name).expect("a rule of profiles/lint.yaml")
}

impl Issue {
    /// What its rule asks for.
    pub fn about(&self) -> &'static str {
        &rule(self.rule).about
    }
}

#[derive(Default)]
struct Issues(Vec<Issue>);

impl Issues {
    fn add(&mut self, name: &str, file: &str, line: Option<usize>, message: impl Into<String>) {
        let Rule { name, code, .. } = rule(name);
        let (code, file, message) = (code.clone(), file.to_owned(), message.into());
        self.0.push(Issue { code, rule: name, file, line, message, why: None });
    }

    fn add_error(&mut self, name: &str, file: &str, error: Error) {
        let line = error.origin.map(|origin| origin.line);
        self.add(name, file, line, [vec![error.message], error.help].concat().join("; "));
    }
}

/// A skill that cannot be read has an error that says why.
pub fn check(folder: &Path, options: &Options) -> Report {
    check_waiving(folder, options, &[])
}

/// `shared` are waivers beside the skill's own.
pub fn check_waiving(folder: &Path, options: &Options, shared: &[Waiver]) -> Report {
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
            None if options.strict || issue.code.starts_with('E') => report.errors.push(issue),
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
