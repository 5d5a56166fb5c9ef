//! One command in the jail that a session has on.

use std::ffi::OsString;

use super::advice;
use crate::error::{Error, Result};
use crate::policy::Remedy;
use crate::run::{self, Ended};
use crate::state::ResolvedSkill;
use crate::text;
use crate::trust::ledger::{self, Activation, Running, Session};

/// Runs it, and ends its report with what to do. Returns the status to exit with.
pub fn run(
    id: &str,
    jail: &Activation,
    resolved: &ResolvedSkill,
    command: &[OsString],
) -> Result<u8> {
    let (state, started) = (&resolved.state, ledger::now());
    // Under the ledger's lock, so that the hook either sees this command or has recorded its question.
    let (running, step) = Session::update(state, id, |session| {
        let is_stopped = session.open_questions().any(|it| it.stops_commands);
        match is_stopped {
            true => {
                Err(Error::new("the user is being asked about a file, so this command did not run")
                    .help("run it again when they have answered"))
            }
            false => Ok((Running::start(state, id)?, session.step_or_new()?)),
        }
    })?;
    let Ended { status, denials } = run::run(resolved, command, &step, None)?;
    drop(running);
    if denials.is_likely || status == run::REFUSED {
        let lines = note(id, jail, resolved, started, &denials.remedies);
        let lines = lines.unwrap_or_else(|error| vec![text::escape(error.message)]);
        text::warn(&(lines.join("\n") + "\n"));
    }
    Ok(status)
}

/// Records what a command was denied, for `skilljail ask`. Returns the advice.
pub fn note(
    id: &str,
    jail: &Activation,
    resolved: &ResolvedSkill,
    started: u64,
    denied: &[Remedy],
) -> Result<Vec<String>> {
    let session = Session::update(&resolved.state, id, |session| {
        session.note_denials(jail, started, denied);
        Ok(session.clone())
    })?;
    // A folder is searched for secrets only if the user is really asked about it.
    let mut preview = resolved.clone();
    preview.context.is_preview = true;
    let can_ask = advice::question(&session, jail, &preview, denied).is_some();
    Ok(advice::lines(&session, jail, resolved, denied, can_ask))
}
