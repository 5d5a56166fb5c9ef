//! Tells the host what was refused. The host judges each attempt again, and logs it.

use std::cell::RefCell;
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::caller::Caller;
use crate::audit::{Access, Attempt};
use crate::channel::Channel;
use crate::jail::Event;

/// How many attempts are remembered, so that a loop does not report one again and again.
const REMEMBERED: usize = 4_096;

pub struct Reporter {
    host: Arc<Channel>,
    recent: RefCell<HashSet<(Access, PathBuf)>>,
}

impl Reporter {
    pub fn new(host: Arc<Channel>) -> Self {
        Self { host, recent: RefCell::default() }
    }

    pub fn send(&self, caller: &Caller, access: Access, target: &Path) {
        let mut recent = self.recent.borrow_mut();
        if recent.len() == REMEMBERED {
            recent.clear();
        }
        if recent.insert((access, target.to_owned())) {
            let attempt = Attempt { access, target: target.to_owned(), program: caller.name() };
            let _ = self.host.send(&Event::Observed(attempt));
        }
    }
}
