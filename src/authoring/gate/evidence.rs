//! The evidence file: what the author observed, and the cases that the gate is to run.

use std::collections::{HashMap, HashSet};
use std::num::NonZeroU32;
use std::path::{Component, Path};
use std::str::FromStr;
use std::time::Duration;

use miniserde::Serialize;
use miniserde::json::{Object, from_str, to_string};

use crate::authoring::route::words;
use crate::authoring::scan;
use crate::authoring::strict_json::{Json, MAX_BYTES};
use crate::error::{Error, OrCannot, Result};
use crate::skill::hash;
use crate::textfile;

/// The kinds of evidence that the gate cannot make itself.
const SUPPLIED: [&str; 3] = ["triggers", "artifacts", "hosts"];
pub const INPUTS: [&str; 3] = ["empty", "malformed", "repeated"];
/// The limit for each list but the triggers, since its items are looked for one by one.
const MAX_ITEMS: usize = 1000;
pub const DEFAULTS: Thresholds =
    Thresholds { precision: 0.8, recall: 0.8, repeat_rate: 0.9, scan: scan::THRESHOLD.get() };
const CAPABILITIES: [&str; 3] = ["core-loader", "companion-files", "script-execution"];

pub struct Evidence {
    pub whole: Object,
    pub thresholds: Thresholds,
    pub triggers: Vec<Trigger>,
    pub artifacts: Artifacts,
    pub scripts: Vec<Case>,
    pub safety: Vec<Case>,
    /// Each host's name and capabilities.
    pub hosts: Vec<(String, Vec<String>)>,
    pub provenance: Vec<Provenance>,
}

#[derive(Clone, Copy, Serialize)]
pub struct Thresholds {
    pub precision: f64,
    pub recall: f64,
    pub repeat_rate: f64,
    pub scan: u32,
}

pub struct Trigger {
    pub id: String,
    pub should_trigger: bool,
    pub runs: Vec<bool>,
}

pub struct Artifacts {
    pub required_headings: Vec<String>,
    pub required_terms: Vec<String>,
    pub forbidden_terms: Vec<String>,
    pub with_skill: String,
    pub baseline: String,
}

pub struct Case {
    pub id: String,
    /// One of [`INPUTS`] or `ordinary`. A safety case has none.
    pub input: Option<String>,
    pub run: Vec<String>,
    pub stdin: String,
    pub files: Vec<(String, String)>,
    pub timeout: Duration,
    pub status: Option<u8>,
    pub stdout_has: Vec<String>,
    pub stderr_has: Vec<String>,
    /// The path, program or host that the jail must refuse.
    pub denied: Option<String>,
}

#[derive(Serialize)]
pub struct Provenance {
    pub kind: String,
    pub mode: String,
    pub source: Option<String>,
    /// Of the section as it is now.
    pub sha256: String,
    /// It is captured, names a source and matches its digest.
    pub ready: bool,
    /// It has a digest, and does not match it.
    pub altered: bool,
}

impl Evidence {
    pub fn read(path: &Path) -> Result<Self> {
        let source = textfile::read(path, MAX_BYTES)?;
        let keys = [&["thresholds", "checks", "provenance"], &SUPPLIED[..]].concat();
        let root = Json::parse(&source)?.versioned(&keys)?;
        // As this type, its text has sorted keys and no spaces.
        let whole = from_str(&source.text).or_cannot(format_args!("read {}", source.name))?;
        let (checks, origins) = (root.require("checks")?, root.require("provenance")?);
        checks.only_keys(&["scripts", "safety"])?;
        origins.only_keys(&SUPPLIED)?;
        let mut ids = HashSet::new();
        let mut cases = |key| {
            items(checks, key)?
                .iter()
                .map(|it| case(it, key == "scripts", &mut ids))
                .collect::<Result<_>>()
        };
        Ok(Self {
            thresholds: thresholds(&root)?,
            triggers: triggers(root.require("triggers")?)?,
            artifacts: artifacts(root.require("artifacts")?)?,
            scripts: cases("scripts")?,
            safety: cases("safety")?,
            hosts: hosts(root.require("hosts")?)?,
            provenance: SUPPLIED
                .iter()
                .map(|kind| provenance(kind, origins.require(kind)?, &whole))
                .collect::<Result<_>>()?,
            whole,
        })
    }
}

fn number<T: FromStr>(
    map: &Json,
    key: &str,
    what: &str,
    fits: fn(&T) -> bool,
) -> Result<Option<T>> {
    map.get(key).map(|node| node.number(what, fits)).transpose()
}

fn filled(node: &Json) -> Result<String> {
    node.filled().map(str::to_owned)
}

/// An absent list has none.
fn items<'a>(map: &'a Json, key: &str) -> Result<&'a [Json]> {
    map.get(key).map_or(Ok(&[]), bounded)
}

fn bounded(node: &Json) -> Result<&[Json]> {
    match node.list()? {
        all if all.len() > MAX_ITEMS => {
            Err(node.error(format!("this list has more than {MAX_ITEMS} items")))
        }
        all => Ok(all),
    }
}

fn all_filled(map: &Json, key: &str) -> Result<Vec<String>> {
    items(map, key)?.iter().map(filled).collect()
}

fn one_of(node: &Json, what: &str, known: &[&str]) -> Result<String> {
    match node.text()? {
        name if known.contains(&name) => Ok(name.to_owned()),
        name => Err(Error {
            origin: node.error("").origin,
            ..Error::unknown(what, name, known.iter().copied())
        }),
    }
}

fn unique(item: &Json, key: &str, seen: &mut HashSet<String>) -> Result<String> {
    let node = item.require(key)?;
    let name = filled(node)?;
    if !seen.insert(name.clone()) {
        return Err(node.error(format!("duplicate {key} `{name}`")));
    }
    Ok(name)
}

fn thresholds(root: &Json) -> Result<Thresholds> {
    let Some(node) = root.get("thresholds") else { return Ok(DEFAULTS) };
    node.only_keys(&["precision", "recall", "repeat_rate", "scan"])?;
    let rate = |key| number(node, key, "a number from 0 to 1", |it| (0.0..=1.0).contains(it));
    Ok(Thresholds {
        precision: rate("precision")?.unwrap_or(DEFAULTS.precision),
        recall: rate("recall")?.unwrap_or(DEFAULTS.recall),
        repeat_rate: rate("repeat_rate")?.unwrap_or(DEFAULTS.repeat_rate),
        scan: number(node, "scan", "a whole number above 0", |_| true)?
            .map_or(DEFAULTS.scan, NonZeroU32::get),
    })
}

fn triggers(list: &Json) -> Result<Vec<Trigger>> {
    let (mut ids, mut labels, mut all) = (HashSet::new(), HashMap::new(), Vec::new());
    for item in list.list()? {
        item.only_keys(&["id", "prompt", "should_trigger", "runs"])?;
        let id = unique(item, "id", &mut ids)?;
        let should_trigger = item.require("should_trigger")?.boolean()?;
        let prompt = words::normal(item.require("prompt")?.filled()?);
        let (first, label) = labels.entry(prompt).or_insert((id.clone(), should_trigger));
        if *label != should_trigger {
            let message = format!("`{first}` and `{id}` give one prompt conflicting labels");
            return Err(item.error(message));
        }
        let runs: Vec<_> =
            item.require("runs")?.list()?.iter().map(Json::boolean).collect::<Result<_>>()?;
        if runs.len() < 2 {
            let message = format!("`{id}` needs at least two runs, to have a repeat rate");
            return Err(item.error(message));
        }
        all.push(Trigger { id, should_trigger, runs });
    }
    match [true, false].into_iter().find(|label| all.iter().all(|it| it.should_trigger != *label)) {
        Some(label) => Err(list
            .error(format!("no trigger case has `should_trigger`: {label}"))
            .help("routing needs both positive and negative cases")),
        None => Ok(all),
    }
}

fn artifacts(node: &Json) -> Result<Artifacts> {
    node.only_keys(&["contract", "with_skill", "baseline"])?;
    let contract = node.require("contract")?;
    contract.only_keys(&["required_headings", "required_terms", "forbidden_terms"])?;
    Ok(Artifacts {
        required_headings: all_filled(contract, "required_headings")?,
        required_terms: all_filled(contract, "required_terms")?,
        forbidden_terms: all_filled(contract, "forbidden_terms")?,
        with_skill: filled(node.require("with_skill")?)?,
        baseline: filled(node.require("baseline")?)?,
    })
}

fn case(item: &Json, is_script: bool, ids: &mut HashSet<String>) -> Result<Case> {
    let own = if is_script { "input" } else { "denied" };
    let keys =
        ["id", own, "run", "stdin", "files", "timeout", "status", "stdout_has", "stderr_has"];
    item.only_keys(&keys)?;
    let file = |(name, text): &(String, Json)| {
        if !Path::new(name).components().all(|part| matches!(part, Component::Normal(_))) {
            return Err(text.error(format!("`{name}` is not a relative path without `.` or `..`")));
        }
        if super::cases::CANARIES.contains(&name.as_str()) {
            return Err(text.error(format!("`{name}` is a canary's name")));
        }
        Ok((name.clone(), text.text()?.to_owned()))
    };
    let word = |node: &Json| node.text().map(str::to_owned);
    let files = item.get("files").map_or(Ok(&[][..]), Json::entries)?;
    let inputs = [&INPUTS[..], &["ordinary"]].concat();
    let seconds = number(item, "timeout", "1 to 3600 seconds", |it| (1..=3600).contains(it))?;
    let case = Case {
        id: unique(item, "id", ids)?,
        input: is_script.then(|| one_of(item.require("input")?, "input", &inputs)).transpose()?,
        run: items(item, "run")?.iter().map(word).collect::<Result<_>>()?,
        stdin: item.get("stdin").map_or(Ok(""), Json::text)?.to_owned(),
        files: files.iter().map(file).collect::<Result<_>>()?,
        timeout: Duration::from_secs(seconds.unwrap_or(60)),
        // The higher ones are SkillJail's own, and those of signals.
        status: number(item, "status", "a status from 0 to 123", |it| *it < 124)?,
        stdout_has: all_filled(item, "stdout_has")?,
        stderr_has: all_filled(item, "stderr_has")?,
        denied: item.get("denied").map(filled).transpose()?,
    };
    let runs_script = case.run.iter().any(|word| word.contains("$SKILL/"));
    let refuses = case.status.is_some_and(|status| status > 0) && !case.stderr_has.is_empty();
    let lack = match () {
        () if case.run.is_empty() => "a command in `run`",
        () if is_script && !runs_script => "a `run` that names a file under `$SKILL/`",
        () if is_script && case.status.is_none() => "the `status` that it should end with",
        () if !is_script && case.denied.is_none() && !(runs_script && refuses) => {
            "`denied`, or else a script under `$SKILL/`, a `status` above 0 and `stderr_has`"
        }
        () => return Ok(case),
    };
    Err(item.error(format!("the case `{}` needs {lack}", case.id)))
}

fn hosts(list: &Json) -> Result<Vec<(String, Vec<String>)>> {
    let mut names = HashSet::new();
    let capability = |node: &Json| match node.text()? {
        name if name.starts_with("extension:") => Ok(name.to_owned()),
        _ => one_of(node, "capability", &CAPABILITIES),
    };
    let host = |item: &Json| {
        item.only_keys(&["name", "capabilities"])?;
        let has = bounded(item.require("capabilities")?)?.iter().map(capability);
        Ok((unique(item, "name", &mut names)?, has.collect::<Result<_>>()?))
    };
    bounded(list)?.iter().map(host).collect()
}

fn provenance(kind: &str, node: &Json, whole: &Object) -> Result<Provenance> {
    node.only_keys(&["mode", "source", "sha256"])?;
    let mode = one_of(node.require("mode")?, "mode", &["fixture", "captured"])?;
    let source = node.get("source").map(filled).transpose()?;
    let sha256 = hash::of_text(&to_string(&whole.get(kind)));
    let claimed = node.get("sha256").map(Json::text).transpose()?;
    let matches = claimed.is_some_and(|it| it.eq_ignore_ascii_case(&sha256));
    let ready = mode == "captured" && source.is_some() && matches;
    Ok(Provenance {
        kind: kind.to_owned(),
        mode,
        source,
        sha256,
        ready,
        altered: claimed.is_some() && !matches,
    })
}
