//! Adds rights to the user's own copy of a skill's manifest, to a skill in one project, or to a
//! baseline.

use std::path::Path;
use std::sync::Arc;

use super::Status;
use crate::error::{Error, Result, Source};
use crate::manifest::{self, Base, Loaded, Manifest, ManifestSource, PathSpec, baseline};
use crate::paths;
use crate::policy::files::{Cause, classes};
use crate::policy::{Context, Denial, Policy, masks};
use crate::skill::{Bundle, Skill};
use crate::state::{Project, ResolvedSkill, manifests};
use crate::store::Transaction;
use crate::text::{escape, list, quote};

pub enum Target {
    Skill(Skill),
    /// The skill, in this project alone.
    Here(Skill),
    Project,
    Everywhere,
}

impl Target {
    /// The target that the flags of `grant` and `revoke` name, and the words that are left. None if
    /// they name none, or several.
    pub fn parse(
        [here, project, everywhere]: [bool; 3],
        words: &[String],
        open: impl FnOnce(&str) -> Result<Skill>,
    ) -> Result<Option<(Self, &[String])>> {
        Ok(Some(match (here, project, everywhere, words) {
            (false, true, false, rules) => (Self::Project, rules),
            (false, false, true, rules) => (Self::Everywhere, rules),
            (false, false, false, [skill, rules @ ..]) => (Self::Skill(open(skill)?), rules),
            (true, false, false, [skill, rules @ ..]) => (Self::Here(open(skill)?), rules),
            _ => return Ok(None),
        }))
    }

    /// Its file in the state folder.
    pub(super) fn file(&self, workspace: &Path) -> String {
        match self {
            Self::Skill(skill) => manifests::own_copy(skill),
            Self::Here(skill) => manifests::granted_here(skill, workspace),
            Self::Project => manifests::project_baseline(workspace),
            Self::Everywhere => manifests::GLOBAL_BASELINE.to_owned(),
        }
    }

    /// Escaped.
    pub(super) fn describe(&self, workspace: &Path) -> String {
        escape(match self {
            Self::Skill(skill) => skill.name.clone(),
            Self::Here(skill) => format!("{} in {}", skill.name, workspace.display()),
            Self::Project => format!("every skill in {}", workspace.display()),
            Self::Everywhere => "every skill, everywhere".to_owned(),
        })
    }

    /// The text of its file, or else the text that a new one starts with.
    pub(super) fn source(&self, project: &Project) -> Result<Arc<Source>> {
        let (state, file) = (&project.state, self.file(&project.workspace));
        let whom = self.describe(&project.workspace);
        let text = match self {
            Self::Skill(skill) => {
                let loaded = manifests::load(skill, None, state)?;
                if let ManifestSource::Declared(file) = &loaded.source {
                    let message =
                        format!("this skill's manifest is declared in {}", file.display());
                    return Err(Error::new(message)
                        .help("change it there, or with Home Manager in `programs.skilljail.manifests`")
                        .help("or grant a rule in this project alone, with `--here` or `--project`"));
                }
                loaded.manifest.text()
            }
            Self::Here(_) => format!("# The grants to {whom}.\nversion: 1\n"),
            Self::Project | Self::Everywhere => format!("# The baseline of {whom}.\nversion: 1\n"),
        };
        let name = state.root().join(&file).display().to_string();
        Ok(state.read(&file)?.unwrap_or_else(|| Arc::new(Source { name, text })))
    }
}

/// The rules are as [`manifest::with_rules`] takes them. Nothing is written unless all are valid.
/// Returns what to tell the user.
pub fn grant(target: Target, rules: &[String], project: &Project) -> Result<String> {
    if rules.is_empty() {
        return Err(Error::new("there is no rule to grant")
            .help("name a preset such as `edit`, or a rule such as `network:example.com`"));
    }
    // Begun before anything is read, so that two grants at once both last.
    let mut transaction = project.state.begin()?;
    let old = target.source(project)?;
    let rules = &match target {
        Target::Here(_) => rules.iter().map(|rule| without_links(rule, project)).collect(),
        _ => rules.to_vec(),
    };
    let openings = match &target {
        Target::Skill(skill) | Target::Here(skill) => ResolvedSkill::load(skill.clone(), project)
            .map(|now| openings(rules, &now.policy, &now.context)),
        _ => baseline_policy(&target, &Manifest::default(), project)
            .map(|(policy, context)| openings(rules, &policy, &context)),
    };
    // A faulty manifest is mended by a grant of what it lacks.
    let openings = openings.unwrap_or_default();
    let file = manifest::with_rules(old, &[&rules[..], &openings].concat())?;
    let is_accepted =
        store(&target, &file, project, &mut transaction).map_err(advise_class_grant)?;
    transaction.commit()?;
    let (rules, whom) = (list(rules, usize::MAX), target.describe(&project.workspace));
    let mut done = format!("Granted {rules} to {whom}, in {}.", escape(&file.name));
    for (class, path) in openings.iter().filter_map(|it| it["class:".len()..].split_once(':')) {
        let (path, about) = (escape(path), classes::about(class));
        done += &format!("\nThat opens {path}, and nothing else of the class `{class}` ({about}).");
    }
    if let (Target::Skill(skill) | Target::Here(skill), false) = (&target, is_accepted) {
        let place = escape(quote(&skill.place));
        done += &format!("\nIt is not approved as it is now: run `skilljail approve {place}`.");
    }
    Ok(done)
}

/// Checks and writes a target's new file. Returns whether its skill is approved or trusted then.
pub(super) fn store(
    target: &Target,
    file: &Arc<Source>,
    project: &Project,
    transaction: &mut Transaction,
) -> Result<bool> {
    transaction.write(target.file(&project.workspace), file.text.clone());
    let status = match target {
        Target::Skill(skill) => {
            // Rules that the user never accepted are copied too, so only an approved skill stays so.
            let status = match ResolvedSkill::load(skill.clone(), project) {
                Ok(old) => super::status(&old)?,
                Err(_) => Status::Unapproved,
            };
            let resolved = ResolvedSkill::new(skill.clone(), Loaded::own_copy(file)?, project)?;
            super::check_approvable(&resolved)?;
            if let Status::Approved(lock) = status.clone() {
                lock.with_new_uses_of(&resolved)?
                    .with_rights_of(&resolved)
                    .record(transaction, skill);
            }
            status
        }
        Target::Here(skill) => {
            let resolved = ResolvedSkill::load(skill.clone(), project)?;
            let status = super::status(&resolved)?;
            super::check_approvable(&resolved.with(&baseline::parse(file)?)?)?;
            status
        }
        _ => return baseline_policy(target, &baseline::parse(file)?, project).map(|_| true),
    };
    Ok(matches!(status, Status::Approved(_) | Status::Trusted))
}

/// The policy that the stored baselines and `more` give to a skill with no rule of its own.
fn baseline_policy(
    target: &Target,
    more: &Manifest,
    project: &Project,
) -> Result<(Policy, Context)> {
    // A folder that is not there stands for any skill, and for any project.
    let (any, state) = (Path::new("/nonexistent"), &project.state);
    let is_project = matches!(target, Target::Project);
    let context = Context {
        skill: any.join("skill"),
        workspace: if is_project { project.workspace.clone() } else { any.join("project") },
        tmp: any.join("runs/tmp"),
        private: any.join("private"),
        ..Context::of_host(&project.home, state)
    };
    let stored = manifests::baselines(state, &context.workspace)?;
    let joined = stored.iter().try_fold(more.clone(), Manifest::join)?;
    Ok((Policy::resolve(&joined, &Bundle::default(), &context, &state.config()?, state)?, context))
}

/// A rule for one path, rewritten to where that really is. Any other rule stays as it is.
pub fn without_links(rule: &str, project: &Project) -> String {
    let context = Context {
        workspace: project.workspace.clone(),
        ..Context::of_host(&project.home, &project.state)
    };
    let real = || {
        let (verb, spec) = path_rule(rule)?;
        let found = paths::resolve(&context.base(spec.base).join(spec.literal()?)).ok()?;
        let is_linked = !found.links.is_empty() && !matches!(spec.base, Base::Skill | Base::Tmp);
        let path = context.exact_rule(&found.path).filter(|_| is_linked)?;
        Some(format!("filesystem:{verb}:{path}"))
    };
    real().unwrap_or_else(|| rule.to_owned())
}

/// The verb and the path of a rule for files.
pub(super) fn path_rule(rule: &str) -> Option<(&str, PathSpec)> {
    let (verb, path) = rule.strip_prefix("filesystem:")?.split_once(':')?;
    Some((verb, PathSpec::parse(path).ok()?))
}

/// A `class:NAME:PATH` for each class that one of these rules points into, unless it is granted whole.
fn openings(rules: &[String], policy: &Policy, context: &Context) -> Vec<String> {
    let mut found = Vec::new();
    for (verb, spec) in rules.iter().filter_map(|rule| path_rule(rule)) {
        let Some(path) = spec.literal().map(|rest| context.base(spec.base).join(rest)) else {
            continue;
        };
        let real = paths::resolve(&path).map_or(path.clone(), |found| found.path);
        let write = verb == "write";
        let causes = [&path, &real].into_iter().flat_map(|it| policy.files.causes(it, write));
        let masked = match masks::judge_file(policy, &real, write) {
            Err(Denial::Masked(class, _)) => Some(Cause::Class(class)),
            _ => None,
        };
        for cause in causes.chain(masked) {
            let Cause::Class(class) = cause else { continue };
            let opening = format!("class:{class}:{spec}");
            if !rules.contains(&format!("class:{class}")) && !found.contains(&opening) {
                found.push(opening);
            }
        }
    }
    found
}

/// Turns advice about a manifest's `declare` into advice about this command.
fn advise_class_grant(error: Error) -> Error {
    let is_advised =
        |class: &&str| error.help.iter().any(|help| help.contains(&classes::declaration(class)));
    match classes::declarable().find(is_advised) {
        Some(class) => Error::new(error.message)
            .help(format!("if you mean it, grant `class:{class}` together with the rule")),
        None => error,
    }
}
