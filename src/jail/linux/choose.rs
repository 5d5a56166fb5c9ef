//! Tries the Linux backends in turn.

use std::ffi::OsString;

use super::plan::{Part, Plan};
use super::{bwrap, launch, points};
use crate::error::{Error, Result};
use crate::jail::cleanup::Cleanup;
use crate::jail::{Backend, Chooser, Event, Jail, Loss, Point, descriptors};
use crate::policy::{Context, Limits, Policy};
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
        let launch =
            |plan| launch::launch(plan, command, &passed, self.member, self.context, cleanup);
        if let Some(member) = self.member {
            let part = Part::Command { lingers: member.lingers, others: member.others() };
            let attempt = || launch(Plan { part, ..self.plan(Backend::Native, policy)? });
            return attempt().or_else(|first| self.again(policy, attempt).ok_or(first));
        }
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
            if backend == Backend::Bwrap && self.plan(backend, policy).is_ok_and(is_too_large) {
                return Ok(first);
            }
            Ok(self.again(policy, attempt).map_or(first, Ok))
        })?
    }

    fn again(&self, policy: &Policy, attempt: impl Fn() -> Result<Jail>) -> Option<Jail> {
        let covers_secret = policy.files.hidden().any(|it| policy.files.grants.cover(it));
        (1..ATTEMPTS).take_while(|_| covers_secret).find_map(|_| attempt().ok())
    }

    /// The plan of a jail that grants nothing.
    fn bare(&self, backend: Backend) -> Result<Plan> {
        self.precheck(backend)?;
        let context = Context {
            workspace: "/".into(),
            home: "/".into(),
            session: None,
            folder: None,
            ..self.context.clone()
        };
        Ok(Plan {
            private: Vec::new(),
            ..Plan::new(backend, self.kernel, &Policy::bare(), &context)?
        })
    }

    /// Makes the namespaces that a session's commands share.
    pub(super) fn hold(&self, limits: &Limits, cleanup: &Cleanup) -> Result<Jail> {
        if !self.kernel.listener {
            return Err(Error::new("there is no broker"));
        }
        let plan =
            Plan { part: Part::Holder, limits: limits.clone(), ..self.bare(Backend::Native)? };
        launch::launch(plan, &[], &[], None, self.context, cleanup)
    }

    /// Builds a jail that grants nothing, with every layer, and runs nothing in it.
    pub fn probe(&self, backend: Backend, cleanup: &Cleanup) -> Result<()> {
        let plan = self.bare(backend)?;
        let mut jail = launch::launch(plan, &[], &[], None, self.context, cleanup)?;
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
        let can_stand = backend != Backend::Landlock
            && self.kernel.listener
            && self.probe(Backend::Native, &Cleanup::start()?).is_ok();
        Ok(points::points(&self.plan(backend, policy)?, can_stand))
    }
}
