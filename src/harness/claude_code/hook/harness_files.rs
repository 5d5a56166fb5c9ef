//! Where Claude Code keeps a session's own files: saved output, memory and the plan.

use std::path::Path;
use std::time::{Duration, SystemTime};

use super::call::{Call, canonical};
use crate::error::Result;
use crate::policy::tool_calls::{HostPath, SessionFiles};
use crate::trust::ledger::{Activation, Session};

pub fn locate(call: &Call, session: &Session, jail: Option<&Activation>) -> Result<SessionFiles> {
    let mut files = SessionFiles {
        jailed_since: jail.map(|jail| SystemTime::UNIX_EPOCH + Duration::from_millis(jail.since)),
        plans: canonical(&call.catalog()?.config.join("plans"))?,
        plan: session.plan.as_ref().map(Into::into),
        is_planning: call.optional("permission_mode") == Some("plan"),
        ..SessionFiles::default()
    };
    let project = call.optional("transcript_path").map(Path::new).and_then(Path::parent);
    let Some(project) = project.filter(|it| it.is_absolute()) else { return Ok(files) };
    let temporary =
        std::env::var_os("CLAUDE_CODE_TMPDIR").map_or_else(std::env::temp_dir, Into::into);
    let temporary = temporary.join(format!("claude-{}", rustix::process::getuid().as_raw()));
    let tasks = temporary.join(project.file_name().unwrap_or_default()).join(&call.session);
    // The last name is not resolved, so that a link in its place does not bring its target in.
    let folder = |parent: &Path, name: &str| Some(canonical(parent).ok()?.join(name));
    files.memory = folder(project, "memory");
    files.output.extend(folder(project, &call.session).into_iter().chain(folder(&tasks, "tasks")));
    Ok(files)
}

/// Records a new plan as this session's, since no payload says which plan is whose.
pub fn note_write(call: &Call, own: &SessionFiles, file: &HostPath) -> Result<()> {
    if !own.is_new_plan(file) {
        return Ok(());
    }
    call.edit(|session| session.plan = file.resolved.path.to_str().map(str::to_owned))
}
