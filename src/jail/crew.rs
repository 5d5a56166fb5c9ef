//! The processes that serve one run. They start early, and work while the policy is resolved.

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
    has_tmp: bool,
}

impl Crew {
    pub fn new(asked: Option<Backend>) -> Result<Self> {
        Ok(Self { first: None, janitor: Janitor::start()?, leaving: None, asked, has_tmp: false })
    }

    pub fn begin(&mut self, context: &Context) {
        self.first = First::guess(self.asked, context, &self.janitor);
    }

    /// Has the mounts of a draft made. If the policy then needs others, the jail is begun anew.
    pub fn anticipate(&mut self, draft: &Policy, context: &Context) {
        // The skill may yet be refused, so nothing is made for it that would stay.
        if self.first.is_some() && context.private.is_dir() && self.make_tmp(context).is_ok() {
            self.first = self.first.take().and_then(|first| first.anticipate(draft, context));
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
