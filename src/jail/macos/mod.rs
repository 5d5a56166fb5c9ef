//! The Seatbelt backend. It is type-checked, and has never run on a Mac.
//!
//! The host forks a monitor, which stays outside the sandbox. The monitor starts the command under
//! `sandbox-exec`, and tells the host what Linux's inner stage would.

mod command;
mod denials;
pub mod diagnose;
mod launch;
mod members;
mod monitor;
mod points;
pub mod profile;
pub mod standing;

use std::ffi::OsString;

pub use members::{Members, end_group, open_files};

use super::Backend;
use super::linux::plan;
use crate::error::Result;

pub const BACKENDS: [Backend; 1] = [Backend::Seatbelt];

pub struct Kernel {
    /// Whether we are in a sandbox already. Seatbelt does not nest.
    sandboxed: bool,
}

impl Kernel {
    pub fn probe() -> Self {
        Self { sandboxed: crate::sys::macos::is_sandboxed() }
    }

    pub fn has_broker(&self) -> bool {
        false
    }
}

/// The monitor is a fork, so SkillJail never starts itself.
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
