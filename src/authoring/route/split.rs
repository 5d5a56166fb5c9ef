//! The cases that rules are made from, and those that are held out to judge them.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::Path;

use miniserde::Serialize;

use super::cases::{self, Case};
use super::files;
use crate::error::{Error, Result};

/// The range of fingerprints has four quarters, of which the rotation picks one to hold out.
pub const QUARTERS: u8 = 4;

pub struct Split {
    rotation: u8,
    pub development: Vec<Case>,
    pub holdout: Vec<Case>,
}

#[derive(Serialize)]
pub struct Audit {
    pub usable: bool,
    pub rotation: u8,
    pub development: usize,
    pub holdout: usize,
    /// The ids of held-out cases whose text is also in development.
    pub leaked_cases: Vec<String>,
    pub leaked_groups: Vec<String>,
    /// Labels that no held-out case has, so that the gate cannot see them get worse.
    pub untested_labels: Vec<String>,
}

impl Split {
    pub fn new(cases: &[Case], rotation: u8) -> Result<Self> {
        let quarters = quarters(cases);
        let side = |held: bool| {
            let placed = cases.iter().zip(&quarters).filter(|(_, at)| (**at == rotation) == held);
            placed.map(|(case, _)| case.clone()).collect()
        };
        let split = Self { rotation, development: side(false), holdout: side(true) };
        let mend = match quarters.first() {
            Some(first) if quarters.iter().any(|other| other != first) => {
                format!("add cases, or pass `--rotation {first}`")
            }
            _ => "add cases, in more than one group".to_owned(),
        };
        split.filled().map_err(|error| error.help(mend))
    }

    fn filled(self) -> Result<Self> {
        match (self.development.len(), self.holdout.len()) {
            (all, 0) => {
                Err(Error::new(format!("the holdout is empty: none of {all} cases is in it")))
            }
            (0, all) => {
                Err(Error::new(format!("development is empty: all {all} cases are held out")))
            }
            _ => Ok(self),
        }
    }

    pub fn read(path: &Path) -> Result<Self> {
        let file = files::read(path, "a split", &["rotation", "development", "holdout"])?;
        let (first, second) = (file.require("development")?, file.require("holdout")?);
        let mut development = cases::read_items(first.list()?.iter().chain(second.list()?))?;
        let holdout = development.split_off(first.list()?.len());
        let rotation = file
            .get("rotation")
            .map_or(Ok(0), |it| it.number("0, 1, 2 or 3", |it| *it < QUARTERS))?;
        Self { rotation, development, holdout }.filled()
    }

    pub fn write(&self, path: &Path) -> Result<()> {
        let side = |cases: &[Case]| files::list(cases.iter().map(Case::written));
        let text = format!(
            "{{\n  \"version\": 1,\n  \"rotation\": {},\n  \"development\": {},\n  \"holdout\": {}\n}}\n",
            self.rotation,
            side(&self.development),
            side(&self.holdout)
        );
        files::write(path, &text, Self::read)
    }

    /// The same cases, with the next quarter that has any held out.
    pub fn rotated(&self) -> Result<Self> {
        let cases = [&self.development[..], &self.holdout].concat();
        let mut turns = (1..QUARTERS).map(|turn| (self.rotation + turn) % QUARTERS);
        turns.find_map(|rotation| Self::new(&cases, rotation).ok()).ok_or_else(|| {
            Error::new("each other rotation leaves the holdout or development empty")
                .help("add cases, in more than one group")
        })
    }

    pub fn audit(&self) -> Audit {
        let Self { rotation, development, holdout } = self;
        let texts: HashSet<_> = development.iter().map(|case| case.fingerprint).collect();
        let leaked = holdout.iter().filter(|case| texts.contains(&case.fingerprint));
        let leaked_cases: Vec<String> = leaked.map(|case| case.id.clone()).collect();
        let names = |name: fn(&Case) -> Option<&String>| {
            [development, holdout]
                .map(|side| side.iter().filter_map(name).cloned().collect::<BTreeSet<_>>())
        };
        let (groups, labels) = (names(|it| it.group.as_ref()), names(|it| Some(&it.label)));
        let leaked_groups: Vec<String> = groups[0].intersection(&groups[1]).cloned().collect();
        Audit {
            usable: leaked_cases.is_empty() && leaked_groups.is_empty(),
            rotation: *rotation,
            development: development.len(),
            holdout: holdout.len(),
            leaked_cases,
            leaked_groups,
            untested_labels: labels[0].difference(&labels[1]).cloned().collect(),
        }
    }

    /// [`Self::read`], for a step that a leak would mislead.
    pub fn read_usable(path: &Path) -> Result<Self> {
        let split = Self::read(path)?;
        if !split.audit().usable {
            return Err(Error::new("the split leaks: a text or a group is on both sides")
                .help("`skilljail route audit` lists them"));
        }
        Ok(split)
    }
}

/// Each case's quarter: that of the smallest fingerprint to which texts and groups link it.
fn quarters(cases: &[Case]) -> Vec<u8> {
    fn root(parents: &mut [usize], mut at: usize) -> usize {
        while parents[at] != at {
            parents[at] = parents[parents[at]];
            at = parents[at];
        }
        at
    }
    let mut parents: Vec<usize> = (0..cases.len()).collect();
    let (mut texts, mut groups) = (HashMap::new(), HashMap::new());
    for (at, case) in cases.iter().enumerate() {
        let by_group = case.group.as_ref().map(|name| *groups.entry(name).or_insert(at));
        for other in by_group.into_iter().chain([*texts.entry(case.fingerprint).or_insert(at)]) {
            let mut roots = [root(&mut parents, at), root(&mut parents, other)];
            roots.sort_by_key(|root| cases[*root].fingerprint);
            parents[roots[1]] = roots[0];
        }
    }
    (0..cases.len()).map(|at| cases[root(&mut parents, at)].fingerprint[0] >> 6).collect()
}
