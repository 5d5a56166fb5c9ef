//! Whether any jailed command of a session is running. Each holds a shared lock on one file.

use std::fs::File;

use rustix::fs::{FlockOperation, flock};

use crate::error::{OrCannot, Result};
use crate::state::State;

pub struct Running(File);

impl Running {
    fn open(state: &State, session: &str) -> Result<Self> {
        let path = super::folder(state, session)?.join("commands.lock");
        File::create(&path).map(Self).or_cannot(format_args!("open {}", path.display()))
    }

    /// A command runs until this is dropped, or its process dies.
    pub fn start(state: &State, session: &str) -> Result<Self> {
        let this = Self::open(state, session)?;
        rustix::io::retry_on_intr(|| flock(&this.0, FlockOperation::LockShared))
            .or_cannot("note that a command is running")?;
        Ok(this)
    }

    pub fn any(state: &State, session: &str) -> Result<bool> {
        Ok(flock(&Self::open(state, session)?.0, FlockOperation::NonBlockingLockExclusive).is_err())
    }
}

impl Drop for Running {
    /// The process that cleans up has a copy of the descriptor, and may outlive this one.
    fn drop(&mut self) {
        let _ = flock(&self.0, FlockOperation::Unlock);
    }
}
