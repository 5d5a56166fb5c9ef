//! Warnings that someone has reviewed, and accepts for a stated reason.

use std::path::Path;
use std::sync::Arc;

use super::{Issue, Issues, TABLE};
use crate::error::{Error, Result, Source};
use crate::skill::Skill;
use crate::textfile;
use crate::yaml::{self, Node};

pub const FILE: &str = "skilljail-waivers.yaml";
const MAX_WAIVERS: usize = 1000;

pub struct Waiver {
    code: String,
    /// A file or a folder of the skill. If it is empty, the whole skill.
    file: String,
    why: String,
    line: usize,
}

pub fn read(source: &Arc<Source>) -> Result<Vec<Waiver>> {
    let root = yaml::parse_source(source)?;
    root.check_version()?;
    root.only_keys(&["version", "waivers"])?;
    let items = root.get("waivers").map_or(Ok(&[][..]), Node::list)?;
    if let Some(extra) = items.get(MAX_WAIVERS) {
        return Err(Error::new(format!("more than {MAX_WAIVERS} waivers")).at(&extra.origin));
    }
    items.iter().map(|item| waiver(item).map_err(|error| error.at(&item.origin))).collect()
}

fn waiver(node: &Node) -> Result<Waiver> {
    node.only_keys(&["code", "file", "why"])?;
    let code = node.require("code")?.text()?.trim();
    let is_meant = |rule: &&String| {
        rule.eq_ignore_ascii_case(code) || super::code(rule).eq_ignore_ascii_case(code)
    };
    let Some(rule) = TABLE.errors.keys().chain(TABLE.warnings.keys()).find(is_meant) else {
        let codes: Vec<String> = TABLE.warnings.keys().map(|rule| super::code(rule)).collect();
        return Err(Error::unknown("warning", code, codes.iter().map(String::as_str)));
    };
    if TABLE.errors.contains_key(rule) {
        return Err(Error::new(format!("`{code}` is an error, and only a warning can be waived")));
    }
    let why = node.require("why")?.text().unwrap_or_default().trim().to_owned();
    if why.is_empty() {
        return Err(Error::new("a waiver needs a reason, under `why`"));
    }
    let file = node.get("file").map_or(Ok(""), Node::text)?.trim_start_matches("./").to_owned();
    Ok(Waiver { code: super::code(rule), file, why, line: node.origin.line })
}

impl Waiver {
    fn covers(&self, issue: &Issue) -> bool {
        self.code == issue.code && Path::new(&issue.file).starts_with(&self.file)
    }
}

/// Gives each waived issue its reason.
pub(super) fn apply(skill: &Skill, shared: &[Waiver], issues: &mut Issues) {
    let mut own = Vec::new();
    if textfile::is_present(&skill.root.join(FILE)) {
        match skill.read(FILE, yaml::MAX_BYTES).and_then(|source| read(&source)) {
            Ok(waivers) => own = waivers,
            Err(error) => issues.add_error("waiver", FILE, error),
        }
    }
    for waiver in &own {
        if !issues.0.iter().any(|issue| waiver.covers(issue)) {
            let fault = format!("there is no {} for this to waive", waiver.code);
            issues.add("waiver-unused", FILE, Some(waiver.line), fault);
        }
    }
    for issue in &mut issues.0 {
        issue.why = own.iter().chain(shared).find(|it| it.covers(issue)).map(|it| it.why.clone());
    }
}
