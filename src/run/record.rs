//! Joins a run to the journal.

use std::path::Path;
use std::sync::Arc;
use std::thread::JoinHandle;

use rustix::event::{PollFd, PollFlags, Timespec, poll};

use crate::audit::{Event, Log, Record, Report};
use crate::channel::Channel;
use crate::error::{OrCannot, Result};
use crate::journal::{Header, Journal, Kept, Recorder, Touch};
use crate::state::{ResolvedSkill, State};
use crate::text::{self, Style};
use crate::trust::ledger;

/// For a command or a tool call of a step. It can write what the policy grants, and `also`.
pub fn recorder(
    resolved: &ResolvedSkill,
    step: &str,
    program: &str,
    also: Option<&Path>,
) -> Result<(Journal, Recorder)> {
    let ResolvedSkill { skill, state, context, policy, .. } = resolved;
    let journal = Journal::new(state, context, ledger::is_running)?;
    let header = Header::new(&skill.name, program, context.session.as_deref(), &context.run);
    let mut recorder = journal.recorder(step, header, policy, also)?;
    recorder.may_skip = resolved.may_skip_journal();
    Ok((journal, recorder))
}

/// Seals a segment, and puts it in the log if it changed anything.
pub fn seal(journal: &Journal, state: &State, segment: &Path) -> Result<()> {
    let Some(sealed) = journal.seal(segment)? else { return Ok(()) };
    let Header { skill, session, run, program, .. } = sealed.header;
    let (program, step, count) = (Some(program), Some(sealed.step), Some(sealed.count as u64));
    let record = Record {
        event: Event::Change,
        skill,
        session,
        run,
        program,
        step,
        count,
        ..<_>::default()
    };
    Log::open(state)?.append(record)
}

/// [`seal`] for the cleanup process, which has no one to return an error to.
pub fn seal_or_warn(journal: &Journal, state: &State, segment: &Path) {
    if let Err(error) = seal(journal, state, segment) {
        text::warn(&error.render_warning(Style::of(&std::io::stderr())));
    }
}

/// Answers the broker until the jail has gone. Dropping it waits for that.
pub struct Recording(Option<JoinHandle<()>>);

impl Recording {
    /// Without a broker, it lasts for as long as the other end of `channel`.
    pub fn start(mut recorder: Recorder, channel: Channel, report: Arc<Report>) -> Result<Self> {
        let serve = move || loop {
            let second = Timespec { tv_sec: 1, tv_nsec: 0 };
            if poll(&mut [PollFd::new(&channel, PollFlags::IN)], Some(&second)) != Ok(1) {
                recorder.show_life();
                continue;
            }
            let Some((touch, _)) = channel.receive::<Touch>() else { return };
            let kept = recorder.touch(&touch).unwrap_or_else(|error| {
                report.not_kept(touch.path(), &error.message);
                Kept::No
            });
            let _ = channel.send(&kept);
        };
        let thread = std::thread::Builder::new().spawn(serve).or_cannot("start a thread")?;
        Ok(Self(Some(thread)))
    }
}

impl Drop for Recording {
    fn drop(&mut self) {
        let _ = self.0.take().map(JoinHandle::join);
    }
}
