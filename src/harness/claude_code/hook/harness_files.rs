//! Claude Code's own files, which no manifest names: saved output, memory and the plan.

use std::path::Path;
use std::time::{Duration, SystemTime};

use super::call::{Call, canonical};
use super::files;
use crate::error::Result;
use crate::paths::within;
use crate::textfile;
use crate::trust::ledger::{Activation, Session};

/// The project's memory, and the output that this session has saved since the jail came on.
/// `path` is canonical.
pub fn is_readable(call: &Call, jail: &Activation, path: &Path) -> bool {
    let project = call.optional("transcript_path").map(Path::new).and_then(Path::parent);
    let Some(project) = project.filter(|it| it.is_absolute()) else { return false };
    // A link in place of one of these folders must not bring its target in.
    let is_under =
        |top: &Path, name: &str| canonical(top).is_ok_and(|top| within(path, &top.join(name)));
    if !path.iter().any(|part| part == call.session.as_str()) {
        return path.iter().any(|part| part == "memory") && is_under(project, "memory");
    }
    let temporary =
        std::env::var_os("CLAUDE_CODE_TMPDIR").map_or_else(std::env::temp_dir, Into::into);
    let temporary = temporary.join(format!("claude-{}", rustix::process::getuid().as_raw()));
    let tasks = temporary.join(project.file_name().unwrap_or_default()).join(&call.session);
    let born = path.metadata().and_then(|found| found.created().or_else(|_| found.modified()));
    let since = SystemTime::UNIX_EPOCH + Duration::from_millis(jail.since);
    born.is_ok_and(|born| born >= since)
        && (is_under(project, &call.session) || is_under(&tasks, "tasks"))
}

/// Whether a write makes a new plan, which is then this session's. All projects share the folder,
/// and no payload says which file is whose.
pub fn claim_plan(call: &Call, session: &Session) -> Result<bool> {
    let given = files::named(call)?;
    let in_plans = given.parent().is_some_and(|it| it.ends_with("plans"));
    if !in_plans || given.extension().is_none_or(|it| it != "md") || textfile::is_present(&given) {
        return Ok(false);
    }
    // Claude Code would load a `CLAUDE.md` there as instructions. Its own names are lower case.
    let name = given.file_name().unwrap_or_default().to_string_lossy();
    let path = canonical(&given)?;
    let is_plan = path.parent() == Some(&canonical(&call.catalog()?.config.join("plans"))?)
        && name.contains('-')
        && (session.plan.is_none() || call.optional("permission_mode") == Some("plan"));
    if is_plan {
        call.update(|session| {
            session.plan = path.to_str().map(str::to_owned);
            Ok(())
        })?;
    }
    Ok(is_plan)
}
