//! Most commands open no connection, so the proxy's thread starts only with the first.

use std::os::fd::{AsFd, BorrowedFd};

use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::egress::Egress;
use super::{Listener, Role, Running};
use crate::error::{OrCannot, Result};

/// Dropping it stops the proxy. Every decision has been reported by then.
pub struct Standby {
    unstarted: Option<(Vec<Listener>, Egress)>,
    running: Option<Running>,
}

impl Standby {
    pub(super) fn new(listeners: Vec<Listener>, egress: Egress) -> Self {
        Self { unstarted: Some((listeners, egress)), running: None }
    }

    /// Once one of these is readable, [`Self::start`] is due.
    pub fn waiting(&self) -> impl Iterator<Item = BorrowedFd<'_>> {
        let listeners = self.unstarted.iter().flat_map(|(listeners, _)| listeners);
        listeners.filter(|it| it.role != Role::Door).map(|it| it.socket.as_fd())
    }

    pub fn start(&mut self) -> Result<()> {
        if let Some((listeners, egress)) = self.unstarted.take() {
            self.running = Some(super::start(listeners, egress).or_cannot("start the proxy")?);
        }
        Ok(())
    }
}

impl Drop for Standby {
    /// A command may have sent something just before it ended.
    fn drop(&mut self) {
        let mut ready: Vec<_> =
            self.waiting().map(|fd| PollFd::from_borrowed_fd(fd, PollFlags::IN)).collect();
        if poll(&mut ready, Some(&Timespec::default())) != Ok(0) {
            let _ = self.start();
        }
    }
}
