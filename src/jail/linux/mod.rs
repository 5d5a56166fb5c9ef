//! The Linux backends. They share one plan and one inner stage, and differ in who makes the
//! namespaces: bubblewrap, SkillJail itself, or nobody.

mod broker;
pub mod bwrap;
pub mod cgroup;
mod choose;
mod confine;
pub mod diagnose;
mod filter;
pub mod inner;
mod kernel;
mod launch;
mod members;
mod native;
pub mod plan;
mod points;
mod ports;
mod spawn;
pub mod standing;
mod tracer;
pub mod tree;

pub use cgroup::remove as end_group;
pub use inner::enter as inner_stage;
use kernel::listening;
pub use kernel::{host_serves, kernel_to_plan_for};
pub use members::{Members, open_files};
use plan::HOSTNAME;
pub use plan::Kernel;

use super::Backend;

/// The strongest first.
pub const BACKENDS: [Backend; 3] = [Backend::Bwrap, Backend::Native, Backend::Landlock];
