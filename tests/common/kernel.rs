//! Stands in for a kernel that lacks a feature.

use std::collections::BTreeMap;
use std::thread;

use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule,
};

/// Runs `action` on a thread whose commands get ENOSYS from these system calls.
pub fn without_system_calls<T: Send>(calls: &[i64], action: impl FnOnce() -> T + Send) -> T {
    filtered(calls.iter().map(|&call| (call, Vec::new())).collect(), libc::ENOSYS, action)
}

/// The same with no `SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV`, which came with Linux 5.19.
pub fn on_linux_5_18<T: Send>(action: impl FnOnce() -> T + Send) -> T {
    const FLAG: u64 = 1 << 5;
    let has_flag =
        SeccompCondition::new(1, SeccompCmpArgLen::Dword, SeccompCmpOp::MaskedEq(FLAG), FLAG);
    let rule = SeccompRule::new(vec![has_flag.unwrap()]).unwrap();
    filtered([(libc::SYS_seccomp, vec![rule])].into(), libc::EINVAL, action)
}

fn filtered<T: Send>(
    rules: BTreeMap<i64, Vec<SeccompRule>>,
    errno: i32,
    action: impl FnOnce() -> T + Send,
) -> T {
    let missing = SeccompAction::Errno(errno as u32);
    let arch = std::env::consts::ARCH.try_into().unwrap();
    let filter = SeccompFilter::new(rules, SeccompAction::Allow, missing, arch).unwrap();
    let program = BpfProgram::try_from(filter).unwrap();
    thread::scope(|scope| {
        let filtered = scope.spawn(|| {
            seccompiler::apply_filter(&program).unwrap();
            action()
        });
        filtered.join().unwrap()
    })
}
