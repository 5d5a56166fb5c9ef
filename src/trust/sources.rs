//! Where each of a skill's rights came from, and how long it lasts.

use miniserde::Serialize;

use super::ledger::Session;
use crate::manifest::{Manifest, ManifestSource};
use crate::state::{ResolvedSkill, manifests};
use crate::text::list;

/// The texts are not escaped.
#[derive(Serialize)]
pub struct Source {
    pub from: String,
    pub lasts: String,
    pub file: Option<String>,
    /// As `revoke` takes them.
    pub rules: Vec<String>,
}

impl Source {
    /// Escaped.
    pub fn line(&self) -> String {
        format!("{}, {}: {}", self.from, self.lasts, list(&self.rules, usize::MAX))
    }
}

/// Those that give the skill anything, with its yeses in these sessions.
pub fn sources(resolved: &ResolvedSkill, sessions: &[Session]) -> Vec<Source> {
    let ResolvedSkill { skill, loaded, baseline, here, context, .. } = resolved;
    let source = |from: &str, lasts: &str, manifest: &Manifest| Source {
        from: from.to_owned(),
        lasts: lasts.to_owned(),
        file: manifest.file().map(str::to_owned),
        rules: manifest.rules().into_iter().map(|(rule, _)| rule).collect(),
    };
    let (from, lasts) = match loaded.source {
        ManifestSource::Flag(_) => ("--manifest", "for this command"),
        ManifestSource::Declared(_) => ("the manifest that you declared", "until you change that"),
        ManifestSource::User(_) => ("your copy of its manifest", "everywhere, until revoked"),
        _ => ("its own manifest", "everywhere, until revoked"),
    };
    let mut all = vec![source(from, lasts, &loaded.manifest)];
    all.extend(baseline.iter().map(|manifest| {
        let is_at = |place: &str| manifest.file().is_some_and(|file| file.ends_with(place));
        let lasts = match () {
            () if is_at(&manifests::project_baseline(&context.workspace)) => {
                "in this project, until revoked"
            }
            () if is_at(manifests::GLOBAL_BASELINE) => "everywhere, until revoked",
            () => "everywhere, until you change what you declared",
        };
        source("your baseline", lasts, manifest)
    }));
    all.extend(
        here.iter().map(|it| source("your grants to it", "in this project, until revoked", it)),
    );
    all.extend(sessions.iter().map(|session| {
        Source {
            from: "your yes".to_owned(),
            lasts: format!("until session {} ends", session.id),
            file: None,
            rules: session
                .allowed(&skill.id(), &context.workspace)
                .flat_map(|it| it.rules.clone())
                .collect(),
        }
    }));
    all.retain(|source| !source.rules.is_empty());
    all
}
