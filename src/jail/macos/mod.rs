//! The Seatbelt backend. It is type-checked, and has never run on a Mac.
//!
//! The host forks a keeper, which stays outside the sandbox. The keeper starts the command under
//! `sandbox-exec`, and tells the host what Linux's inner stage would.

mod command;
mod denials;
pub mod diagnose;
mod keeper;
mod launch;
mod members;
mod points;
pub mod profile;

use std::ffi::OsString;

pub use members::{Members, end_group, open_files};

use super::Backend;
use super::janitor::Janitor;
use super::linux::plan;
use crate::error::Result;
use crate::policy::{Context, Policy};

pub const BACKENDS: [Backend; 1] = [Backend::Seatbelt];

pub struct Kernel {
    /// Whether we are in a sandbox already. Seatbelt does not nest.
    sandboxed: bool,
}

impl Kernel {
    pub fn probe() -> Self {
        Self { sandboxed: crate::sys::macos::is_sandboxed() }
    }
}

/// `sandbox-exec` needs its profile from the start, so no process can get ahead of the policy.
pub enum First {}

impl First {
    pub fn guess(_: Option<Backend>, _: &Context, _: &Janitor) -> Option<Self> {
        None
    }

    pub fn anticipate(&mut self, _: &Policy, _: Option<&[OsString]>, _: &Context) -> Result<()> {
        match *self {}
    }
}

/// The keeper is a fork, so SkillJail never starts itself.
pub fn inner_stage(_: &[OsString]) -> Result<()> {
    Ok(())
}

/// What `compile` plans a Linux jail for.
pub fn kernel_to_plan_for() -> plan::Kernel {
    plan::Kernel::FULL
}

/// The log holds only what the sandbox has refused, so each such connection is worth a report.
pub fn host_serves(_port: u16) -> bool {
    true
}
