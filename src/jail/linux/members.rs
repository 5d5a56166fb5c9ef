//! The processes of one jail, as the host finds, counts and ends them.

use std::fs;
use std::path::PathBuf;

use rustix::process::Pid;

use super::cgroup::Cgroup;
use super::tree;
use crate::manifest::Limit;
use crate::policy::Limits;

pub struct Members {
    /// Our children from before the launch: the cleanup process, and any that a shell gave us.
    pub(super) others: Vec<Pid>,
    /// How many of the jail's threads are SkillJail's and bubblewrap's.
    pub(super) own_threads: u64,
    pub(super) kernel_limits_threads: bool,
    pub(super) cgroup: Option<Cgroup>,
    /// The `/proc` of the standing jail, all of whose processes count.
    pub(super) table: Option<PathBuf>,
}

impl Members {
    /// Kills and reaps them, and our own `child` with them.
    pub fn end(&self, _child: Option<Pid>) {
        tree::end_all(&self.others);
    }

    /// Whether the kernel has ended the jail for the memory limit of its cgroup.
    pub fn ran_out_of_memory(&self) -> bool {
        self.cgroup.as_ref().is_some_and(Cgroup::ran_out_of_memory)
    }

    /// Counts processes and threads, where the kernel does not keep their limit itself.
    pub fn exceeded(&self, child: Pid, limits: &Limits) -> Option<Limit> {
        let most = limits.get(Limit::Processes) + self.own_threads;
        let is_ours = !self.kernel_limits_threads && self.cgroup.is_none();
        let count = || {
            self.table
                .as_ref()
                .map_or_else(|| tree::count_threads(child, most), |it| tree::count_all(it))
        };
        (is_ours && count() > most).then_some(Limit::Processes)
    }
}

/// A link to each file that a process below this one has open.
pub fn open_files() -> impl Iterator<Item = PathBuf> {
    let tables = tree::descendants().into_iter();
    let tables = tables.flat_map(|pid| fs::read_dir(format!("/proc/{pid}/fd")));
    tables.flatten().flatten().map(|link| link.path())
}
