//! What is proposed for the baseline: editing the project, and its toolchain.

use miniserde::Deserialize;

use crate::error::Result;
use crate::profiles;
use crate::state::{Project, manifests};

profiles::embed!(static PROJECTS: Vec<ProjectKind> = "projects.yaml");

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
    for kind in PROJECTS.iter() {
        if kind.marks.iter().any(|mark| project.workspace.join(mark).is_file()) {
            presets.push([kind.preset.clone(), kind.words.clone()]);
        }
    }
    Ok(Some(presets))
}
