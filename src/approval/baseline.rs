//! What is proposed for the baseline: editing the project, and its toolchain.

use crate::error::Result;
use crate::state::{Project, manifests};
use crate::yaml;

const PROJECTS: &str = include_str!("../../profiles/projects.yaml");

pub struct BaselineProposal {
    /// Presets, each with words that follow "may".
    pub presets: Vec<(String, String)>,
}

impl BaselineProposal {
    /// None if the baseline has `edit`: the user has answered this before.
    pub fn of(project: &Project) -> Result<Option<Self>> {
        if manifests::baselines(&project.state, &project.workspace)?
            .iter()
            .any(|it| super::holds(it, "edit"))
        {
            return Ok(None);
        }
        let edit = "write the project's files, less its secrets and hooks, and commit with git";
        let mut presets = vec![("edit".to_owned(), edit.to_owned())];
        for (preset, kind) in yaml::parse("profiles/projects.yaml", PROJECTS)?.entries()? {
            if kind.texts("marks")?.iter().any(|mark| project.workspace.join(mark).is_file()) {
                presets.push((preset.text()?.into(), kind.require("words")?.text()?.into()));
            }
        }
        Ok(Some(Self { presets }))
    }

    pub fn rules(&self) -> Vec<String> {
        self.presets.iter().map(|(preset, _)| preset.clone()).collect()
    }
}
