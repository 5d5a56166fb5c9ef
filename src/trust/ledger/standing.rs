//! A session's standing jails: one for each skill that has a process running.

use std::path::PathBuf;
use std::time::Duration;

use super::{Running, Session, folder, ids};
use crate::error::Result;
use crate::jail::Contents;
use crate::jail::os::standing::{self, Member};
use crate::skill::hash::sha256;
use crate::state::State;

const JAILS: &str = "jails";

/// Where the daemon of a skill's jail listens. `skill` is its id.
pub fn socket(state: &State, session: &str, skill: &str) -> Result<PathBuf> {
    Ok(folder(state, session)?.join(JAILS).join(&sha256([skill])[..16]))
}

pub fn contents(state: &State, session: &str, skill: &str) -> Contents {
    let socket = socket(state, session, skill).ok();
    socket.and_then(|it| Member::visit(&it, &[])).map(|it| it.contents()).unwrap_or_default()
}

/// A ledger that cannot be read or written runs no command anyway.
fn stop_starting_commands(state: &State, id: &str) {
    if Session::load(state, id)
        .is_ok_and(|it| it.is_some_and(|it| it.turn.is_some() || it.is_jailed()))
    {
        let _ = Session::update(state, id, |session| {
            session.take_untold();
            *session.endings.get_or_insert(0) += 1;
            Ok(())
        });
    }
}

/// Ends every process of a session's jails. Returns whether there may have been one.
pub fn end_processes(state: &State, session: &str) -> bool {
    stop_starting_commands(state, session);
    let entries = folder(state, session).ok().and_then(|it| it.join(JAILS).read_dir().ok());
    let sockets = entries.into_iter().flatten().flatten().map(|entry| entry.path());
    sockets.filter(|path| path.extension().is_none()).map(|socket| standing::end(&socket)).count()
        > 0
}

/// The same, and waits a while for the journal to learn what they have left.
pub fn end_processes_and_wait(state: &State, session: &str) {
    if end_processes(state, session) {
        let is_running = |_: &_| Running::any(state, session).unwrap_or(false);
        (0..1000)
            .take_while(is_running)
            .for_each(|_| std::thread::sleep(Duration::from_millis(10)));
    }
}

/// In every session, ends the processes of the skill with this id, or of all skills.
pub fn end_everywhere(state: &State, skill: Option<&str>) {
    for session in ids(state).unwrap_or_default() {
        match skill {
            Some(skill) => {
                stop_starting_commands(state, &session);
                socket(state, &session, skill).iter().for_each(|it| standing::end(it));
            }
            None => _ = end_processes(state, &session),
        }
    }
}
