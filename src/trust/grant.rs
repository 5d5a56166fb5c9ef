//! Adds rights to the user's own copy of a skill's manifest, or to a baseline.

use std::path::Path;
use std::sync::Arc;

use miniserde::json;

use super::Status;
use crate::error::{Error, Result, Source};
use crate::manifest::{self, Loaded, Manifest, ManifestSource, baseline};
use crate::policy::files::{Cause, classes};
use crate::policy::{Context, Denial, Policy};
use crate::skill::{Bundle, Skill};
use crate::state::{Project, ResolvedSkill, manifests};
use crate::store::Transaction;
use crate::text::{escape, list, quote};

pub enum Target {
    Skill(Skill),
    Project,
    Everywhere,
}

/// A rule is a preset's name, an item of `capabilities`, `uses:NAME` or `class:NAME`. Nothing is
/// written unless all are valid. Returns what to tell the user.
pub fn grant(target: Target, rules: &[String], project: &Project) -> Result<String> {
    if rules.is_empty() {
        return Err(Error::new("there is no rule to grant")
            .help("name a preset such as `edit`, or a rule such as `network:example.com`"));
    }
    // Begun before anything is read, so that two grants at once both last.
    let mut transaction = project.state.begin()?;
    let to_whom = match target {
        Target::Skill(skill) => to_skill(skill, rules, project, &mut transaction),
        Target::Project => to_baseline(Some(&project.workspace), rules, project, &mut transaction),
        Target::Everywhere => to_baseline(None, rules, project, &mut transaction),
    };
    let to_whom = to_whom.map_err(advise_class_grant)?;
    transaction.commit()?;
    Ok(format!("Granted {} to {to_whom}", list(rules, usize::MAX)))
}

fn to_skill(
    skill: Skill,
    rules: &[String],
    project: &Project,
    transaction: &mut Transaction,
) -> Result<String> {
    let (state, relative) = (&project.state, manifests::own_copy(&skill));
    let old = manifests::load(&skill, None, state)?;
    if let ManifestSource::Declared(file) = &old.source {
        return Err(Error::new(format!("this skill's manifest is declared in {}", file.display()))
            .help("add the rule there, or with Home Manager to `programs.skilljail.manifests`")
            .help("or grant it to every skill here, with `--project`"));
    }
    let file = extended(project, &relative, &old.manifest.text(), rules)?;
    // Rules that the user never accepted are copied too, so only an approved skill stays approved.
    let status = match ResolvedSkill::new(skill.clone(), old, project) {
        Ok(resolved) => super::status(&resolved)?,
        Err(_) => Status::Unapproved,
    };
    let resolved = ResolvedSkill::new(skill, Loaded::own_copy(&file)?, project)?;
    super::check_approvable(&resolved)?;
    transaction.write(relative, file.text.clone());
    let done = format!("{}, in {}.", escape(&resolved.skill.name), escape(&file.name));
    match status {
        Status::Approved(lock) => {
            let lock = lock.with_new_uses_of(&resolved)?.with_rights_of(&resolved);
            lock.record(transaction, &resolved.skill);
            Ok(done)
        }
        Status::Trusted => Ok(done),
        Status::Unapproved | Status::Changed(_) => {
            let place = escape(quote(&resolved.skill.place));
            Ok(format!("{done}\nIt is not approved as it is now: run `skilljail approve {place}`."))
        }
    }
}

fn to_baseline(
    only_in: Option<&Path>,
    rules: &[String],
    project: &Project,
    transaction: &mut Transaction,
) -> Result<String> {
    let whom = only_in.map_or("every skill, everywhere".to_owned(), |workspace| {
        format!("every skill in {}", escape(workspace))
    });
    let relative =
        only_in.map_or(manifests::GLOBAL_BASELINE.to_owned(), manifests::project_baseline);
    // A folder that is not there stands for any skill, and for any project.
    let any = Path::new("/nonexistent");
    let context = Context {
        skill: any.join("skill"),
        workspace: only_in.map_or(any.join("project"), Path::to_owned),
        tmp: any.join("runs/tmp"),
        private: any.join("private"),
        ..Context::of_host(&project.home, &project.state)
    };
    let state = &project.state;
    let old = manifests::baselines(state, &context.workspace)?;
    let file =
        extended(project, &relative, &format!("# The baseline of {whom}.\nversion: 1\n"), rules)?;
    let joined = old.iter().try_fold(baseline::parse(&file)?, Manifest::join)?;
    Policy::resolve(&joined, &Bundle::default(), &context, &state.config()?, state)?;
    transaction.write(relative, file.text.clone());
    Ok(format!("{whom}, in {}.", escape(&file.name)))
}

/// A file of the state folder, or else `fresh`, with the rules that it lacks added.
fn extended(
    project: &Project,
    relative: &str,
    fresh: &str,
    rules: &[String],
) -> Result<Arc<Source>> {
    let name = project.state.root().join(relative).display().to_string();
    let fresh = || Arc::new(Source { name, text: fresh.to_owned() });
    with_rules(project.state.read(relative)?.unwrap_or_else(fresh), rules)
}

/// A manifest's file with the rules that it lacks added.
pub fn with_rules(mut file: Arc<Source>, rules: &[String]) -> Result<Arc<Source>> {
    for rule in rules {
        let (key, item) = match rule.split_once(':') {
            None => ("presets", json::to_string(rule)),
            Some(("class", class)) => {
                let class = json::to_string(class);
                ("declare", format!("{{ class: {class}, why: \"granted by the user\" }}"))
            }
            Some(("uses", name)) => ("uses", json::to_string(name)),
            Some(_) => ("capabilities", json::to_string(rule)),
        };
        let alone = manifest::parse("", &format!("{key}: [{item}]"));
        let alone = alone.map_err(|error| Error { origin: None, ..error })?.lines();
        let present = manifest::parse(&file.name, &file.text)?.lines();
        if !alone.iter().all(|line| present.contains(line)) {
            file = manifest::add_item(&file, key, &item)?;
        }
    }
    Ok(file)
}

/// Turns advice about a manifest's `declare` into advice about this command.
fn advise_class_grant(error: Error) -> Error {
    let is_advised = |class: &&str| {
        let line = Denial::Guarded(Cause::Class((*class).to_owned())).remedy().unwrap_or_default();
        error.help.iter().any(|help| help.contains(&line))
    };
    match classes::declarable().find(is_advised) {
        Some(class) => Error::new(error.message)
            .help(format!("if you mean it, grant `class:{class}` together with the rule")),
        None => error,
    }
}
