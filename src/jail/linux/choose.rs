//! Tries the Linux backends in turn.

use std::ffi::OsString;

use super::plan::Plan;
use super::{bwrap, launch, points};
use crate::error::{Error, Result};
use crate::jail::cleanup::Cleanup;
use crate::jail::{Backend, Chooser, Event, Jail, Loss, Point, descriptors};
use crate::policy::{Context, Policy};
use crate::proxy::Tls;

/// bubblewrap's time grows faster than its number of mounts. Past this many, `native` is tried first.
const MOUNTS_FOR_BWRAP: usize = 48;
/// A secret that is removed while the jail is built can fail a launch. A new plan is tried this often.
const ATTEMPTS: usize = 20;

impl Chooser<'_> {
    fn plan(&self, backend: Backend, policy: &Policy) -> Result<Plan> {
        let mut plan = Plan::new(backend, self.kernel, policy, self.context)?;
        plan.env.extend(Tls::variables(policy, self.context));
        Ok(Plan { learn: self.learn, ..plan })
    }

    /// Starts the command with the strongest backend that works. Trying costs less than asking
    /// first, and is safe: a launch that fails has run nothing.
    pub fn start(&self, policy: &Policy, command: &[OsString], cleanup: &Cleanup) -> Result<Jail> {
        let passed = descriptors::named_by(command, self.context)?;
        let launch = |plan| launch::launch(plan, command, &passed, self.context, cleanup);
        self.first(|backend| {
            self.precheck(backend)?;
            let attempt = || {
                self.require_acceptance(backend)?;
                let plan = self.plan(backend, policy)?;
                let is_large = backend == Backend::Bwrap && plan.count_mounts() > MOUNTS_FOR_BWRAP;
                if is_large
                    && self.asked.is_none()
                    && let Ok(jail) = launch(Plan { backend: Backend::Native, ..plan.clone() })
                {
                    return Ok(jail);
                }
                launch(plan)
            };
            let first = attempt();
            if first.is_ok() {
                return Ok(first);
            }
            // If no jail can be built, the fault is the backend's and the next one is tried.
            self.probe(backend, cleanup)?;
            let is_too_large = |plan: Plan| bwrap::has_too_many(&plan.mounts);
            let covers_secret = policy.files.hidden().any(|it| policy.files.grants.cover(it));
            if !covers_secret
                || backend == Backend::Bwrap && self.plan(backend, policy).is_ok_and(is_too_large)
            {
                return Ok(first);
            }
            Ok((1..ATTEMPTS).map(|_| attempt()).find(Result::is_ok).unwrap_or(first))
        })?
    }

    /// Builds a jail that grants nothing, with every layer, and runs nothing in it.
    pub fn probe(&self, backend: Backend, cleanup: &Cleanup) -> Result<()> {
        self.precheck(backend)?;
        let context = Context {
            workspace: "/".into(),
            home: "/".into(),
            session: None,
            folder: None,
            ..self.context.clone()
        };
        let mut plan = Plan::new(backend, self.kernel, &Policy::bare(), &context)?;
        plan.private.clear();
        let mut jail = launch::launch(plan, &[], &[], self.context, cleanup)?;
        jail.start_command();
        match jail.next_event() {
            Some(Event::Exited(0)) => {
                jail.wait();
                Ok(())
            }
            Some(Event::Failed(why)) => Err(Error::new(why)),
            _ => Err(Error::new("the jail was killed")),
        }
    }

    fn precheck(&self, backend: Backend) -> Result<()> {
        if backend == Backend::Seatbelt {
            return Err(Error::new("it is part of macOS; here, only `compile` can use it"));
        }
        if self.kernel.landlock == 0 {
            return Err(Error::new(
                "Landlock is missing or switched off, so no exec allowlist could hold",
            ));
        }
        if backend == Backend::Landlock && !self.kernel.listener {
            return Err(Error::new(
                "with neither namespaces nor a seccomp listener, nothing would guard the network",
            ));
        }
        if backend == Backend::Bwrap && bwrap::find(self.context).is_none() {
            return Err(Error::new("bubblewrap (`bwrap`) is not on PATH"));
        }
        Ok(())
    }

    pub fn losses(&self, backend: Backend) -> Vec<Loss> {
        points::losses(backend, self.kernel)
    }

    pub fn points(&self, backend: Backend, policy: &Policy) -> Result<Vec<Point>> {
        Ok(points::points(&self.plan(backend, policy)?))
    }
}
