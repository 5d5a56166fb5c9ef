//! Tries the Linux backends in turn.

use std::ffi::OsString;

use super::first::First;
use super::plan::Plan;
use super::{bwrap, launch, points};
use crate::error::{Error, Result};
use crate::jail::janitor::Janitor;
use crate::jail::{Backend, Chooser, Crew, Event, Jail, Loss, Meanwhile, Point};
use crate::policy::{Context, Policy};
use crate::proxy::Tls;

/// bubblewrap's time grows faster than its number of mounts. Past this many, `native` is tried first.
const MOUNTS_FOR_BWRAP: usize = 48;

impl Chooser<'_> {
    fn plan(&self, backend: Backend, policy: &Policy) -> Result<Plan> {
        let mut plan = Plan::new(backend, self.kernel, policy, self.context)?;
        plan.env.extend(Tls::variables(policy, self.context));
        Ok(Plan { learn: self.learn, ..plan })
    }

    /// Starts the command with the strongest backend that works. Trying costs less than asking
    /// first, and is safe: a launch that fails has run nothing.
    pub fn start(
        &self,
        policy: &Policy,
        command: &[OsString],
        crew: &mut Crew,
        meanwhile: Meanwhile,
    ) -> Result<Jail> {
        let (mut waiting, janitor) = (crew.first.take(), &crew.janitor);
        let mut launch = |waiting: Option<First>, plan: Plan| {
            let first = match waiting.filter(|first| first.fits(&plan, command)) {
                Some(first) => first,
                None => First::start(plan.backend, true, self.context, janitor)?,
            };
            launch::launch(first, plan, command, janitor, meanwhile)
        };
        if self.asked.is_none()
            && self.suits_native(policy)
            && self.require_acceptance(Backend::Native).is_ok()
        {
            let plan = self.plan(Backend::Native, policy)?;
            if plan.count_mounts() > MOUNTS_FOR_BWRAP
                && let Ok(jail) = launch(waiting.take(), plan)
            {
                return Ok(jail);
            }
        }
        self.first(|backend| {
            self.precheck(backend)?;
            let waiting = waiting.take();
            let started = self
                .require_acceptance(backend)
                .and_then(|()| launch(waiting, self.plan(backend, policy)?));
            if started.is_err() {
                self.probe(backend, janitor)?;
            }
            Ok(started)
        })?
    }

    /// Whether the plan could have a mount for each secret or protected file.
    fn suits_native(&self, policy: &Policy) -> bool {
        (policy.files.run_written_code || !self.kernel.listener)
            && self.precheck(Backend::Native).is_ok()
    }

    /// Builds a jail that grants nothing, with every layer, and runs nothing in it.
    pub fn probe(&self, backend: Backend, janitor: &Janitor) -> Result<()> {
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
        let first = First::start(backend, false, self.context, janitor)?;
        let jail = launch::launch(first, plan, &[], janitor, &mut || Ok(()))?;
        match jail.next_event() {
            Some(Event::Exited(0)) => Ok(()),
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
