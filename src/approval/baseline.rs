//! What is proposed for the baseline: editing the project, and its toolchains.

use std::collections::{BTreeSet, VecDeque};
use std::ffi::{OsStr, OsString};
use std::path::Path;

use miniserde::Deserialize;

use crate::error::Result;
use crate::manifest::{self, Manifest};
use crate::policy::files::name_matches;
use crate::profiles;
use crate::state::{Project, manifests};

profiles::embed!(static PROFILE: Profile = "projects.yaml");

/// The profile explains each field.
#[derive(Deserialize)]
struct Profile {
    kinds: Vec<ProjectKind>,
    depth: usize,
    #[serde(rename = "most-folders")]
    most_folders: usize,
    skipped: Vec<String>,
}

#[derive(Deserialize)]
struct ProjectKind {
    preset: String,
    marks: Vec<String>,
    words: String,
}

/// Presets, each with words that follow "may". None if the baseline has `edit`: the user has
/// answered this before.
pub fn propose_baseline(project: &Project) -> Result<Option<Vec<[String; 2]>>> {
    let baselines = manifests::baselines(&project.state, &project.workspace)?;
    if baselines.iter().any(|it| super::holds(it, "edit")) {
        return Ok(None);
    }
    let edit = "write the project's files, less its secrets and hooks, and commit with git";
    let mut presets = vec![["edit".to_owned(), edit.to_owned()]];
    let (names, mut held) = (names_in(&project.workspace), Manifest::default());
    let is_there = |mark: &String| match mark.contains('/') {
        true => project.workspace.join(mark).exists(),
        false => names.iter().any(|name| name_matches(mark, name)),
    };
    for ProjectKind { preset, marks, words } in &PROFILE.kinds {
        if marks.iter().any(is_there) && !super::holds(&held, preset) {
            held = held.join(&manifest::of_rules("the baseline", std::slice::from_ref(preset))?)?;
            presets.push([preset.clone(), words.clone()]);
        }
    }
    Ok(Some(presets))
}

/// The names at the top of a project and in its sub-packages. No link is followed.
fn names_in(top: &Path) -> BTreeSet<OsString> {
    let (mut names, mut ahead) = (BTreeSet::new(), VecDeque::from([(top.to_owned(), 0)]));
    let is_skipped = |name: &OsStr| PROFILE.skipped.iter().any(|it| name_matches(it, name));
    for _ in 0..PROFILE.most_folders {
        let Some((folder, depth)) = ahead.pop_front() else { break };
        for entry in folder.read_dir().into_iter().flatten().flatten() {
            let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
            if is_folder && depth < PROFILE.depth && !is_skipped(&entry.file_name()) {
                ahead.push_back((entry.path(), depth + 1));
            }
            names.insert(entry.file_name());
        }
    }
    names
}
