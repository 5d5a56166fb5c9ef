//! What this kernel offers to an unprivileged process.

use std::net::{IpAddr, SocketAddr};
use std::sync::LazyLock;

use rustix::process::{PidfdFlags, PidfdGetfdFlags, WaitOptions, getpid};

use super::Kernel;
use crate::sys::linux::{foreign, landlock_abi, seccomp};

impl Kernel {
    pub fn probe() -> Self {
        static KERNEL: LazyLock<Kernel> = LazyLock::new(Kernel::ask);
        *KERNEL
    }

    fn ask() -> Self {
        let is_filtered = !matches!(
            rustix::thread::secure_computing_mode(),
            Ok(rustix::thread::SecureComputingMode::Disabled)
        );
        let lends = || {
            rustix::process::pidfd_open(getpid(), PidfdFlags::empty())
                .and_then(|own| rustix::process::pidfd_getfd(own, 0, PidfdGetfdFlags::empty()))
        };
        Self {
            landlock: landlock_abi().unwrap_or(0),
            listener: is_new_enough()
                && may_inspect_children()
                && (!is_filtered || listener_is_free()),
            lends_descriptors: !is_filtered || lends().is_ok(),
        }
    }
}

/// What `compile` plans for: this kernel, unless no jail could run on it.
pub fn kernel_to_plan_for() -> Kernel {
    Some(Kernel::probe()).filter(|kernel| kernel.landlock > 0).unwrap_or(Kernel::FULL)
}

/// Whether a refused connection to this port of the loopback could have reached a server of the host.
pub fn host_serves(port: u16) -> bool {
    listening().iter().any(|(at, _)| at.port() == port)
}

/// Linux 5.14 can hand over a descriptor and end the call in one step.
pub fn is_new_enough() -> bool {
    let system = rustix::system::uname();
    let release = system.release().to_string_lossy();
    let numbers: Vec<u32> = release.split(['.', '-']).map_while(|part| part.parse().ok()).collect();
    numbers[..] >= [5, 14][..]
}

/// Yama can keep even a parent from a process's memory.
pub fn may_inspect_children() -> bool {
    std::fs::read("/proc/sys/kernel/yama/ptrace_scope")
        .map_or(true, |scope| scope.first() < Some(&b'2'))
}

/// A process has at most one listener above it, and WSL2 takes that one.
fn listener_is_free() -> bool {
    let attempt = || {
        let allow = libc::sock_filter {
            code: libc::BPF_RET as u16,
            jt: 0,
            jf: 0,
            k: libc::SECCOMP_RET_ALLOW,
        };
        let _ = rustix::thread::set_no_new_privs(true);
        let can_read =
            foreign::read_memory(getpid().as_raw_pid(), &raw const allow as u64, &mut [0]).is_ok();
        i32::from(!(can_read && seccomp::install_with_listener(&[allow]).is_ok()))
    };
    let ended = crate::sys::process::fork(attempt)
        .ok()
        .map(|pid| rustix::process::waitpid(Some(pid), WaitOptions::empty()));
    matches!(ended, Some(Ok(Some((_, status)))) if status.exit_status() == Some(0))
}

/// The listening TCP sockets of our network namespace, with their inodes.
pub fn listening() -> Vec<(SocketAddr, u64)> {
    listening_for("/proc/self".as_ref())
}

/// The same for the process with this folder in `/proc`.
pub fn listening_for(process: &std::path::Path) -> Vec<(SocketAddr, u64)> {
    let tables = ["net/tcp", "net/tcp6"]
        .map(|table| std::fs::read_to_string(process.join(table)).unwrap_or_default());
    let row = |line: &str| {
        let fields: Vec<&str> = line.split_whitespace().collect();
        let (address, port) =
            fields.get(1).filter(|_| fields.get(3) == Some(&"0A"))?.split_once(':')?;
        // The address is printed as 32-bit words in the machine's order.
        let words = (0..address.len() / 8)
            .map(|at| u32::from_str_radix(&address[at * 8..][..8], 16).unwrap_or(0));
        let bytes: Vec<u8> = words.flat_map(u32::to_ne_bytes).collect();
        let address = <[u8; 4]>::try_from(&bytes[..])
            .map(IpAddr::from)
            .or(<[u8; 16]>::try_from(&bytes[..]).map(IpAddr::from));
        Some((
            SocketAddr::new(address.ok()?, u16::from_str_radix(port, 16).ok()?),
            fields.get(9)?.parse().ok()?,
        ))
    };
    tables.iter().flat_map(|table| table.lines().filter_map(row)).collect()
}
