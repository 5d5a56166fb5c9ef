//! The manifests in the state folder, and which manifest is in force for a skill.

use std::path::Path;

use super::State;
use crate::error::{Error, Result};
use crate::manifest::{Loaded, Manifest, ManifestSource, baseline, from_file, shipped};
use crate::skill::Skill;
use crate::skill::hash::sha256;
use crate::{text, textfile, yaml};

/// Where the baseline for all projects is, inside the state folder.
pub const GLOBAL_BASELINE: &str = "manifests/baseline.yaml";
/// One more for all projects, which SkillJail never writes. So it can be a link of Home Manager's.
const DECLARED_BASELINE: &str = "declared/baseline.yaml";
const BASELINES: &str = "manifests/projects";
const GRANTS: &str = "manifests/here";

/// Where a project's baseline is, inside the state folder.
pub fn project_baseline(workspace: &Path) -> String {
    format!("{BASELINES}/{}", project_file(workspace))
}

/// Where the grants to one skill in one project are, inside the state folder.
pub fn granted_here(skill: &Skill, workspace: &Path) -> String {
    format!("{}/{}", grants_by_project(skill), project_file(workspace))
}

/// The folder that holds those for every project.
pub fn grants_by_project(skill: &Skill) -> String {
    format!("{GRANTS}/{}", skill.id())
}

fn project_file(workspace: &Path) -> String {
    let name = workspace.file_name().unwrap_or_default().to_string_lossy();
    let name: String = name.chars().filter(char::is_ascii_alphanumeric).take(64).collect();
    format!("{name}_{:.16}.yaml", sha256([workspace.as_os_str()]))
}

/// The baselines that hold in a workspace.
pub fn baselines(state: &State, workspace: &Path) -> Result<Vec<Manifest>> {
    let all =
        [DECLARED_BASELINE.to_owned(), GLOBAL_BASELINE.to_owned(), project_baseline(workspace)];
    all.iter().filter_map(|relative| grants(state, relative).transpose()).collect()
}

/// Whether a workspace has a baseline of its own, or grants to any skill. A faulty file counts.
pub fn has_grants(state: &State, workspace: &Path) -> bool {
    let name = project_file(workspace);
    let by_skill = entries(state, GRANTS).map(|folder| format!("{folder}/{name}"));
    let has_rules = |it: Option<Manifest>| it.is_some_and(|it| !it.lines().is_empty());
    by_skill
        .chain([project_baseline(workspace)])
        .any(|it| grants(state, &it).map_or(true, has_rules))
}

/// The sound baselines that are stored for single projects.
pub fn of_every_project(state: &State) -> impl Iterator<Item = Manifest> {
    entries(state, BASELINES).filter_map(|file| grants(state, &file).ok()?)
}

fn entries(state: &State, folder: &str) -> impl Iterator<Item = String> {
    let entries = state.root().join(folder).read_dir().into_iter().flatten().flatten();
    entries.filter_map(move |entry| Some(format!("{folder}/{}", entry.file_name().to_str()?)))
}

/// A baseline or the grants in one project, if that file is there.
pub fn grants(state: &State, relative: &str) -> Result<Option<Manifest>> {
    let file = state.read(relative).and_then(|file| file.as_ref().map(baseline::parse).transpose());
    file.map_err(|error| with_repair_hint(error, &state.root().join(relative)))
}

/// Where the user's own copy is, inside the state folder.
pub fn own_copy(skill: &Skill) -> String {
    format!("manifests/{}.yaml", skill.id())
}

/// Where a declared manifest would be, inside the state folder. A plugin chooses its own name, which
/// need not be a file's.
fn declared(skill: &Skill) -> Option<String> {
    let is_file_name = skill.name.len() <= 250 && !skill.name.contains(['/', '\0']);
    is_file_name.then(|| format!("declared/skills/{}.yaml", skill.name))
}

/// The first source that exists wins, whole. If it is faulty that is an error, since the next one
/// may ask for more.
pub fn load(skill: &Skill, explicit: Option<&Path>, state: &State) -> Result<Loaded> {
    if let Some(path) = explicit {
        let file = textfile::read(path, yaml::MAX_BYTES)?;
        return from_file(&file, ManifestSource::Flag(path.to_owned()));
    }
    if let Some(file) = declared(skill).map_or(Ok(None), |relative| state.read(relative))? {
        return from_file(&file, ManifestSource::Declared((&file.name).into()));
    }
    let copy = own_copy(skill);
    if let Some(file) = state.read(&copy)? {
        let path = state.root().join(copy);
        let loaded = from_file(&file, ManifestSource::User(path.clone()));
        return loaded.map_err(|error| with_repair_hint(error, &path));
    }
    shipped(skill)
}

/// Says how to get past a faulty file of the user's, without losing it.
pub fn with_repair_hint(error: Error, file: &Path) -> Error {
    let (file, aside) = (text::quote(file), text::quote(file.with_extension("yaml.bad")));
    error.help(format!("mend the file, or set it aside with `mv {file} {aside}`"))
}
