//! The processes that serve one run. They start early, and work while the policy is resolved.

use std::ffi::OsString;

use super::janitor::Janitor;
use super::os::First;
use super::{Backend, Leaving};
use crate::error::Result;
use crate::policy::{Context, Policy};

/// They are waited for in this order.
pub struct Crew {
    pub(super) first: Option<First>,
    pub janitor: Janitor,
    pub leaving: Option<Leaving>,
    /// `--backend`.
    pub asked: Option<Backend>,
    /// The command, if it is known this early.
    pub command: Option<Vec<OsString>>,
    has_tmp: bool,
}

impl Crew {
    pub fn new(asked: Option<Backend>) -> Result<Self> {
        Ok(Self {
            first: None,
            janitor: Janitor::start()?,
            leaving: None,
            asked,
            command: None,
            has_tmp: false,
        })
    }

    pub fn begin(&mut self, context: &Context) {
        self.first = First::guess(self.asked, context, &self.janitor);
    }

    /// Has the jail built from a draft of its policy, short of starting the command.
    pub fn anticipate(&mut self, draft: &Policy, context: &Context) {
        // The skill may yet be refused, so its private folder is not made for this.
        if self.first.is_some() && context.private.is_dir() && self.make_tmp(context).is_ok() {
            self.first
                .take_if(|it| it.anticipate(draft, self.command.as_deref(), context).is_err());
        }
    }

    /// A session has made its own.
    pub fn make_tmp(&mut self, context: &Context) -> Result<()> {
        if !self.has_tmp && context.session.is_none() {
            self.janitor.make_scratch(&context.tmp)?;
        }
        self.has_tmp = true;
        Ok(())
    }
}
