//! `/skilljail ...`, which only the user can type.

use super::answer::{Answer, Decision};
use super::call::Call;
use super::{activate, notice};
use crate::approval::Approval;
use crate::error::{Error, Result};
use crate::harness::claude_code::{inspect, install};

use crate::text::{escape, quote};
use crate::trust::ledger::{self, Session};
use crate::trust::{self, Privileges, Status, Target};

pub const NAME: &str = "skilljail";
/// How many decisions `approve` lists.
const MAX_GRANTS: usize = 12;
const USAGE: &str = "type `/skilljail status`, `release`, `approve [--trust] NAME`, \
                     or `grant (NAME | --project | --everywhere) [RULE...]`";

pub fn answer(call: &Call) -> Result<Answer> {
    // Only a line in our SKILL.md keeps the model from scheduling this command, so it must be ours.
    let is_personal = call.optional("command_source") == Some("userSettings");
    if !is_personal || !install::is_our_command_skill(call.catalog()?) {
        return Err(Error::new(
            "this `/skilljail` is not SkillJail's own, so it may not be the user's",
        )
        .help("run `skilljail install` in a terminal"));
    }
    let unknown = || Error::new("that is not one of its commands").help(USAGE);
    let words =
        shlex::split(call.optional("command_args").unwrap_or_default()).ok_or_else(unknown)?;
    let words: Vec<&str> = words.iter().map(String::as_str).collect();
    let text = match words[..] {
        [] | ["status"] => status(&call.ledger()?)?,
        ["release"] => release(call)?,
        ["approve", name] => approve(call, name)?,
        ["approve", "--trust", name] | ["approve", name, "--trust"] => {
            let skill = call.catalog()?.open(name.as_ref())?;
            trust::mark_trusted(&call.state, &skill)?;
            format!("`{}` is trusted as your own: it starts no jail.", escape(&skill.name))
        }
        ["grant", target, ref rules @ ..] => grant(call, target, rules)?,
        _ => return Err(unknown()),
    };
    Ok(Decision::Reply(format!("SkillJail: {}", text.trim_end())).into())
}

fn status(session: &Session) -> Result<String> {
    let mut text = match session.jail()? {
        Some(jail) => {
            let (name, workspace) = (escape(&jail.name), escape(&jail.workspace));
            format!(
                "the jail of `{name}` is on, in {workspace}. The skill:\n{}",
                notice::rights(jail)
            )
        }
        None => "no jail is on.\n".to_owned(),
    };
    let names = session.names();
    if !names.is_empty() {
        text += &format!("Skills in this session: {}", escape(names.join(", ")));
    }
    Ok(text)
}

fn release(call: &Call) -> Result<String> {
    if call.ledger().is_ok_and(|session| !session.is_jailed()) {
        return Ok("no jail is on.".to_owned());
    }
    let name = ledger::release(&call.state, &call.session, "user")?;
    let which = name.map_or("this session".to_owned(), |name| format!("`{}`", escape(name)));
    Ok(format!("the jail of {which} is off. Commands and tools run unjailed again."))
}

/// Accepts the skill as it is, and what it would be asked about in this session.
fn approve(call: &Call, name: &str) -> Result<String> {
    let project = call.project()?;
    let mut approval = Approval::of(call.catalog()?.open(name.as_ref())?, &project)?;
    let earlier = call.ledger()?.history;
    let resolved = &approval.resolved;
    let mut lines: Vec<_> =
        trust::questions(resolved, &earlier)?.iter().map(ToString::to_string).collect();
    lines.extend(inspect::hazards(&resolved.skill).iter().map(|it| escape(it.to_string())));
    lines.extend(trust::summary(resolved));
    if let Ok(Status::Changed(changes)) = &approval.status {
        lines.extend(changes.lines(8));
    }
    approval.accept()?;
    let privileges = Privileges::of(&approval.resolved);
    trust::remember(&call.state, &project.workspace, &privileges, &earlier)?;
    call.edit(activate::refresh)?;
    let mut text =
        format!("approved `{}`.\n  {}", escape(&approval.resolved.skill.name), lines.join("\n  "));
    let grants = approval.grants(MAX_GRANTS);
    if !grants.is_empty() {
        text += "\nIt may need more. To allow any of it, type:";
        let name = escape(quote(name));
        text.extend(grants.iter().map(|rules| format!("\n  /skilljail grant {name} {rules}")));
    }
    Ok(text)
}

fn grant(call: &Call, target: &str, rules: &[&str]) -> Result<String> {
    let project = call.project()?;
    let whom = match target {
        "--project" => Target::Project,
        "--everywhere" => Target::Everywhere,
        name => Target::Skill(call.catalog()?.open(name.as_ref())?),
    };
    if rules.is_empty() {
        let denied = trust::recently_denied(&whom, &project)?;
        let line = |rule: &str| {
            format!("\n  /skilljail grant {} {}", escape(quote(target)), escape(quote(rule)))
        };
        let presets = trust::presets_for(&denied).into_iter().map(|(preset, _)| preset);
        let lines: String = presets.chain(denied.iter().map(|it| &*it.rule)).map(line).collect();
        return Ok(match lines.is_empty() {
            true => "nothing that a rule would allow was denied lately.".to_owned(),
            false => format!("nothing was granted. To allow what was denied lately, type:{lines}"),
        });
    }
    let rules: Vec<String> = rules.iter().map(|&rule| rule.to_owned()).collect();
    let done = trust::grant(whom, &rules, &project)?;
    call.edit(activate::refresh).map(|()| done)
}
