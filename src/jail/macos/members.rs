//! The processes of one jail, as the host finds, counts and ends them.
//!
//! macOS has no namespace and no subreaper, and any process can leave its group. None can leave its
//! sandbox. So each profile allows a Mach service that is named after its run and that nobody
//! offers, and the kernel is asked who may look that up.

use std::ffi::CString;
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rustix::io::retry_on_intr;
use rustix::process::{Pid, Signal, WaitOptions, kill_process, kill_process_group, waitpid};

use crate::manifest::Limit;
use crate::policy::Limits;
use crate::sys::macos::{footprint, may_look_up, own_processes, threads};

/// How long killed processes get to go.
const PATIENCE: Duration = Duration::from_secs(2);

pub struct Members {
    pub(super) tag: String,
    /// The monitor's process group, which holds its reader of the log.
    pub(super) monitor: Pid,
    /// The command's process group, if it has one of its own.
    pub(super) group: Option<Pid>,
}

impl Members {
    /// Kills them, and kills and reaps the monitor if it is still our `child`.
    pub fn end(&self, child: Option<Pid>) {
        end(&self.tag, self.group);
        let _ = kill_process_group(self.monitor, Signal::KILL);
        if let Some(monitor) = child {
            let _ = kill_process(monitor, Signal::KILL);
            let _ = retry_on_intr(|| waitpid(Some(monitor), WaitOptions::empty()));
        }
    }

    pub fn ran_out_of_memory(&self) -> bool {
        false
    }

    /// RLIMIT_AS and RLIMIT_DATA do not bind here, and RLIMIT_NPROC counts all that the user runs.
    pub fn exceeded(&self, _child: Pid, limits: &Limits) -> Option<Limit> {
        let members = find(&self.tag);
        let is_past = |limit, measure: fn(Pid) -> Option<u64>| {
            let total: u64 = members.iter().copied().filter_map(measure).sum();
            (total > limits.get(limit)).then_some(limit)
        };
        is_past(Limit::Processes, threads).or_else(|| is_past(Limit::Memory, footprint))
    }
}

/// The rule that marks a profile. `tag` is ours, and has only letters, digits and dashes.
pub fn mark(tag: &str) -> String {
    format!("\n(allow mach-lookup (global-name \"{tag}.in\"))\n")
}

/// A process with no sandbox, or with another, gets one answer for both names.
pub fn find(tag: &str) -> Vec<Pid> {
    let [ours, other] = ["in", "out"].map(|end| CString::new(format!("{tag}.{end}")));
    let (Ok(ours), Ok(other)) = (ours, other) else { return Vec::new() };
    let mut found = own_processes();
    found.retain(|&pid| {
        may_look_up(pid, &other) == Some(false)
            && may_look_up(pid, &ours) == Some(true)
            && threads(pid).is_some()
    });
    found
}

/// Looks again until none is left, as one may fork before its signal arrives.
pub fn end(tag: &str, group: Option<Pid>) {
    let _ = group.map(|group| kill_process_group(group, Signal::KILL));
    let start = Instant::now();
    loop {
        let doomed = find(tag);
        for &pid in &doomed {
            let _ = kill_process(pid, Signal::KILL);
        }
        if doomed.is_empty() || start.elapsed() > PATIENCE {
            return;
        }
        std::thread::sleep(Duration::from_millis(1));
    }
}

/// For the cleanup process, when both the host and the monitor have been killed. `name` is a tag, with the
/// monitor's group as its extension once that is known.
pub fn end_group(name: &Path) -> io::Result<()> {
    let monitor = name.extension().and_then(|id| Pid::from_raw(id.to_str()?.parse().ok()?));
    end(&name.with_extension("").to_string_lossy(), monitor);
    Ok(())
}

/// With no `/proc`, a deleted file that is still open cannot be measured.
pub fn open_files() -> impl Iterator<Item = PathBuf> {
    std::iter::empty()
}
