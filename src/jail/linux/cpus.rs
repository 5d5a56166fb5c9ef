//! Keeps a jail off the host's CPU while it is built.
//!
//! The two work side by side. But the scheduler expects the sender of a message to wait for the
//! answer, and would queue the jail behind the host while another CPU idles.

use rustix::thread::{CpuSet, sched_getaffinity, sched_getcpu, sched_setaffinity};

/// The CPU that we are on and the others that we may use, if there are any.
pub fn all_but_ours() -> Option<(u32, CpuSet)> {
    let (ours, mut others) = (sched_getcpu(), sched_getaffinity(None).ok()?);
    (ours < CpuSet::MAX_CPU && others.is_set(ours) && others.count() > 1).then(|| {
        others.unset(ours);
        (ours as u32, others)
    })
}

/// For this thread, and those that it starts from now on.
pub fn take_back(spared: Option<u32>) {
    if let Some(cpu) = spared
        && let Ok(mut all) = sched_getaffinity(None)
    {
        all.set(cpu as usize);
        let _ = sched_setaffinity(None, &all);
    }
}
