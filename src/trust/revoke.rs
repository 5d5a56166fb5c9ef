//! Takes back what `grant`, a yes or `approve` has given.

use std::path::Path;

use super::ledger::{self, Asked, Session};
use super::{Target, grant, lock};
use crate::error::{Error, Result};
use crate::manifest::{self, PathSpec};
use crate::skill::Skill;
use crate::state::{self, Project, ResolvedSkill};
use crate::text::{escape, list};

/// With no rule, it withdraws a skill's approval. Nothing changes unless the target has each rule.
/// Returns what to tell the user.
pub fn revoke(target: Target, rules: &[String], project: &Project) -> Result<String> {
    let skill = match &target {
        Target::Skill(skill) | Target::Here(skill) => Some(skill.id()),
        _ => None,
    };
    let top = || state::top(&project.workspace, &project.home, &project.state);
    let before = top();
    let mut done = take_back(target, rules, project)?;
    let after = top();
    if after != before {
        let [before, after] = [&before, &after].map(escape);
        done += &format!(
            "\n{before} has no grants of its own now, so the project there grows to all of {after}."
        );
    }
    // A process keeps the rights that it was started with.
    ledger::standing::end_everywhere(&project.state, skill.as_deref());
    Ok(done)
}

fn take_back(target: Target, rules: &[String], project: &Project) -> Result<String> {
    let (skill, whom) = match (&target, rules) {
        (Target::Skill(skill), []) => return withdraw(skill, project),
        (_, []) => {
            return Err(Error::new("there is no rule to revoke")
                .help("`skilljail check SKILL` lists the rules, and where each came from"));
        }
        (Target::Skill(skill) | Target::Here(skill), _) => {
            (Some(skill.clone()), target.describe(&project.workspace))
        }
        _ => (None, target.describe(&project.workspace)),
    };
    let names = |given: &str, held: &str| {
        is_same(given, held) || is_same(&grant::without_links(given, project), held)
    };
    let is_named = |held: &str| rules.iter().any(|given| names(given, held));
    let is_meant = |asked: &Asked| {
        matches!(target, Target::Skill(_)) || project.workspace == Path::new(&asked.workspace)
    };
    let mut transaction = project.state.begin()?;
    let mut found: Vec<String> = Vec::new();
    let also = skill.clone().filter(|_| matches!(target, Target::Skill(_))).map(Target::Here);
    for target in also.iter().chain([&target]) {
        // A manifest that cannot be changed matters only if a rule is found nowhere else.
        let Ok(file) = target.source(project) else { continue };
        let manifest = manifest::parse(&file.name, &file.text)?;
        let held: Vec<_> = manifest.rules().into_iter().map(|(rule, _)| rule).collect();
        let (gone, left): (Vec<_>, Vec<_>) = held.into_iter().partition(|rule| is_named(rule));
        if gone.is_empty() {
            continue;
        }
        let has = |rules: &[String], path: &PathSpec| {
            rules.iter().any(|it| path_of(it).as_ref() == Some(path))
        };
        let is_idle = |rule: &str| {
            let path = rule
                .strip_prefix("class:")
                .and_then(|rest| PathSpec::parse(rest.split_once(':')?.1).ok());
            path.is_some_and(|path| has(&gone, &path) && !has(&left, &path))
        };
        let file = manifest::without_rules(file, &|rule| is_named(rule) || is_idle(rule))?;
        match target {
            Target::Skill(_) => drop(grant::store(target, &file, project, &mut transaction)?),
            // Not checked, so that a rule which has become invalid can be taken out.
            _ => transaction.write(target.file(&project.workspace), file.text.clone()),
        }
        found.extend(gone);
    }
    let sessions = skill.iter().flat_map(|skill| ledger::with_yeses(&project.state, skill));
    let sessions: Vec<Session> = sessions.collect();
    for (skill, session) in
        skill.iter().flat_map(|skill| sessions.iter().map(move |it| (skill, it)))
    {
        found.extend(
            session
                .yeses(&skill.id())
                .filter(|it| is_meant(it.0))
                .flat_map(|(_, yes)| yes.rules.clone()),
        );
    }
    if let Some(rule) = rules.iter().find(|rule| !found.iter().any(|held| names(rule, held))) {
        target.source(project)?;
        return Err(Error::new(format!("{whom} was not granted `{rule}`"))
            .help("`skilljail check SKILL` lists the rules, and where each came from"));
    }
    transaction.commit()?;
    let mut done = format!("Revoked {} from {whom}.", list(rules, usize::MAX));
    let Some(skill) = skill else { return Ok(done) };
    for session in sessions {
        Session::update(&project.state, &session.id, |session| {
            session.forget_yeses(&skill.id(), |asked, yes| {
                is_meant(asked) && yes.rules.iter().any(|rule| is_named(rule))
            });
            Ok(())
        })?;
    }
    let sources = ResolvedSkill::load(skill, project).map(|now| super::sources(&now, &[]));
    for source in sources.unwrap_or_default() {
        let still: Vec<_> = source.rules.into_iter().filter(|rule| is_named(rule)).collect();
        if !still.is_empty() {
            done += &format!("\nIt still has {} from {}.", list(&still, usize::MAX), source.from);
        }
    }
    Ok(done)
}

fn path_of(rule: &str) -> Option<PathSpec> {
    grant::path_rule(rule).map(|(_, path)| path)
}

/// `$HOME/a/` and `~/a` are one path, and a host stands for its rules with methods and paths too.
fn is_same(given: &str, held: &str) -> bool {
    let path = grant::path_rule(given);
    held.strip_prefix(given).is_some_and(|rest| rest.is_empty() || rest.starts_with(" (only "))
        || path.is_some() && path == grant::path_rule(held)
}

/// The user's grants stay, and count for nothing until the skill is approved again.
fn withdraw(skill: &Skill, project: &Project) -> Result<String> {
    let (state, name) = (&project.state, escape(&skill.name));
    let mut transaction = state.begin()?;
    let locks = lock::withdraw(&mut transaction, state, skill);
    if locks == 0 {
        return Err(Error::new(format!("`{}` is not approved", skill.name)));
    }
    transaction.commit()?;
    let mut done = format!("The approval of {name} is withdrawn.");
    if locks > 1 {
        done += " So is that of each copy of it at another place.";
    }
    for id in ledger::ids(state)? {
        // A ledger that cannot be read runs no command.
        let Ok(Some(session)) = Session::load(state, &id) else { continue };
        if session.privileges_in_context().iter().any(|it| it.id == skill.id())
            && Session::update(state, &id, |session| Ok(session.withdraw(skill)))?
        {
            done += &format!(
                "\nSession {id} had its jail on, and does nothing until it is released or cleared."
            );
        }
    }
    Ok(done)
}
