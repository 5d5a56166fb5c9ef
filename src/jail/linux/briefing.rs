//! What the host tells a jail's first process: the mounts, then the rest of the plan with the filter,
//! and last the file rules. No command starts before those.
//!
//! Carving seldom changes the first two, so they are told from a draft of the policy. If they then
//! turn out otherwise, that process is ended and another begun.

use std::ffi::OsString;
use std::os::fd::AsFd;

use super::bwrap::{self, in_memory};
use super::first::First;
use super::inner::Spec;
use super::launch::{identities, prepare_tmp};
use super::plan::Plan;
use super::{Kernel, filter};
use crate::error::{OrCannot, Result};
use crate::jail::Backend;
use crate::policy::files::Kind;
use crate::policy::{Context, Policy};
use crate::proxy::Tls;
use crate::wire::Wire;

impl First {
    /// Tells nothing where carving is likely to add a mount.
    pub fn anticipate(
        &mut self,
        draft: &Policy,
        command: Option<&[OsString]>,
        context: &Context,
    ) -> Result<()> {
        let is_broad = draft.files.grants.iter().any(|grant| grant.covers(&context.state));
        let kernel = Kernel::probe();
        if self.backend == Backend::Landlock
            || !kernel.listener
            || draft.files.run_written_code
            || is_broad
        {
            return Ok(());
        }
        let plan = Plan::as_far_as_mounts(self.backend, kernel, draft, context)?;
        self.mount(&plan)?;
        // Bubblewrap takes longer than the carving does.
        let Some(command) = command.filter(|_| self.backend == Backend::Native) else {
            return Ok(());
        };
        let mut plan = plan.complete(context);
        plan.env.extend(Tls::variables(draft, context));
        self.brief(&plan, command)
    }

    /// Whether all that it has been told holds for this plan. The filter follows from the grants,
    /// which carving leaves as they are.
    pub(super) fn fits(&self, plan: &Plan, command: &[OsString]) -> bool {
        let is_same = |told: &Vec<u8>| self.briefing_for(plan, command).is_ok_and(|it| it == *told);
        self.backend == plan.backend
            && self.mounts.as_ref().is_none_or(|told| *told == plan.mounts)
            && self.briefing.as_ref().is_none_or(is_same)
    }

    /// Has the plan's mounts made, unless they have been.
    pub(super) fn mount(&mut self, plan: &Plan) -> Result<()> {
        if self.mounts.is_some() || !plan.has_namespaces() {
            return Ok(());
        }
        let mounts = prepare_tmp(&plan.mounts).or_cannot("prepare the session's /tmp")?;
        match self.bwrap.take() {
            Some(input) => {
                self.jail.is_forking = true;
                bwrap::send(input, &mounts, plan.kernel).or_cannot("reach bubblewrap")?
            }
            None => self.hand_over(&mounts.encode())?,
        }
        self.mounts = Some(plan.mounts.clone());
        Ok(())
    }

    /// Tells the rest of the plan, unless that has been told.
    pub(super) fn brief(&mut self, plan: &Plan, command: &[OsString]) -> Result<()> {
        if self.briefing.is_none() {
            let briefing = self.briefing_for(plan, command)?;
            self.hand_over(&briefing)?;
            self.briefing = Some(briefing);
            let _ = self.jail.channel.send(&filter::assemble(|name| plan.has(name)));
        }
        Ok(())
    }

    fn briefing_for(&self, plan: &Plan, command: &[OsString]) -> Result<Vec<u8>> {
        let writable = plan.files.of_kind(Kind::Write).chain(plan.files.of_kind(Kind::Scratch));
        let spec = Spec {
            command: command.to_vec(),
            identities: identities(plan)?,
            writable: writable.map(|grant| grant.root.clone()).collect(),
            terminal: self.jail.shares_terminal,
            spared_cpu: self.spared_cpu,
        };
        Ok([plan.encode(), spec.encode()].concat())
    }

    /// In a file, so that sending never waits. If that fails the process has gone, and says why.
    pub(super) fn hand_over(&self, message: &[u8]) -> Result<()> {
        let file = in_memory(message).or_cannot("make a file in memory")?;
        let _ = self.jail.channel.send_with(&true, file.as_fd());
        Ok(())
    }
}
