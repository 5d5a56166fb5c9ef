//! `/skilljail approve`.

use super::activate;
use super::call::Call;
use super::slash_command::unknown;
use crate::approval::Approval;
use crate::error::Result;
use crate::harness::claude_code::inspect;
use crate::text::{escape, quote};
use crate::trust::{self, Privileges, Status};

/// How many decisions it lists.
const MAX_GRANTS: usize = 12;

pub fn answer(call: &Call, arguments: &[&str]) -> Result<String> {
    match arguments {
        [name] => approve(call, name),
        ["--trust", name] | [name, "--trust"] => {
            let skill = call.catalog()?.open(name.as_ref())?;
            trust::mark_trusted(&call.state, &skill)?;
            Ok(format!("`{}` is trusted as your own: it starts no jail.", escape(&skill.name)))
        }
        _ => Err(unknown()),
    }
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
    call.edit(|session| {
        session.lend(&privileges.id);
        activate::refresh(session);
    })?;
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
