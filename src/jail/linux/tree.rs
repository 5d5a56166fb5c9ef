//! The processes below this one, which as a subreaper also has their orphans.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustix::process::{
    Pid, Signal, WaitOptions, getpid, kill_process, kill_process_group, wait, waitpid,
};

pub fn own_children() -> Vec<Pid> {
    children(getpid()).1
}

pub fn descendants() -> Vec<Pid> {
    let (mut found, mut ahead) = (Vec::new(), own_children());
    while let Some(pid) = ahead.pop() {
        found.push(pid);
        ahead.extend(children(pid).1);
    }
    found
}

/// Kills and reaps every process of the jail that this one began. The kernel would do that for a
/// namespace, but only after our exit has started the cleanup.
pub fn end_jail() {
    loop {
        let children = own_children();
        if getpid().is_init() {
            // The group 1 stands for every other process, and here that is the namespace's.
            let _ = kill_process_group(Pid::INIT, Signal::KILL);
        }
        for child in &children {
            let _ = kill_process(*child, Signal::KILL);
        }
        // Not `waitpid`: a child cannot be reaped before its traced threads are.
        if wait(WaitOptions::empty()).is_err() {
            return;
        }
        while let Ok(Some(_)) = wait(WaitOptions::NOHANG) {}
    }
}

/// Kills and reaps every process below this one, but for some of its children.
pub fn end_all(spared: &[Pid]) {
    // No process may run on and see the broker or a child of its own die. So all are stopped from
    // the top, which also keeps their ids from being reused, and then killed from the bottom.
    let (mut stopped, mut ahead) = (Vec::new(), own_children());
    ahead.retain(|pid| !spared.contains(pid));
    while let Some(pid) = ahead.pop() {
        let _ = kill_process(pid, Signal::STOP);
        stopped.push(pid);
        ahead.extend(children(pid).1);
    }
    for pid in stopped.into_iter().rev() {
        let _ = kill_process(pid, Signal::KILL);
    }
    loop {
        let mut doomed = own_children();
        doomed.retain(|pid| !spared.contains(pid));
        if doomed.is_empty() {
            return;
        }
        // A child's id cannot be reused before we reap it. Its own children come to us next.
        for pid in &doomed {
            let _ = kill_process(*pid, Signal::KILL);
        }
        for pid in doomed {
            let _ = waitpid(Some(pid), WaitOptions::empty());
        }
    }
}

/// How many threads a process and all below it have, counted until there are more than `most`.
pub fn count_threads(root: Pid, most: u64) -> u64 {
    let (mut total, mut ahead) = (0, vec![root]);
    while let Some(pid) = ahead.pop().filter(|_| total <= most) {
        let (threads, children) = children(pid);
        total += threads;
        ahead.extend(children);
    }
    total
}

/// The folders of the processes that a `/proc` lists.
pub fn listed(table: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = fs::read_dir(table).into_iter().flatten().flatten();
    entries.filter(|it| it.file_name().to_string_lossy().parse::<u32>().is_ok()).map(|it| it.path())
}

/// How many threads they have. Such a folder has two links of its own, and one for each thread.
pub fn count_all(table: &Path) -> u64 {
    let folders = listed(table).flat_map(|process| process.join("task").metadata());
    folders.map(|folder| folder.nlink().saturating_sub(2)).sum()
}

/// The number of a process's threads, and their children.
fn children(pid: Pid) -> (u64, Vec<Pid>) {
    let (mut threads, mut children) = (0, Vec::new());
    for task in fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten() {
        let listed = fs::read_to_string(task.path().join("children")).unwrap_or_default();
        children
            .extend(listed.split_whitespace().filter_map(|pid| Pid::from_raw(pid.parse().ok()?)));
        threads += 1;
    }
    (threads, children)
}
