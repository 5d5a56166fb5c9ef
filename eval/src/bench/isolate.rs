//! The namespaces that every benchmark runs in: a network of loopback alone, and a tree of
//! processes that ends with the run.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use tempfile::TempDir;

use crate::Result;

/// Names the network namespace that was left.
const OUTER: &str = "SKILLJAIL_BENCH_OUTER";

/// The shell stays as pid 1, to reap what the launchers leave behind.
const ENTER: &str = r#"
PATH=$PATH:/usr/sbin:/sbin ip link set lo up
echo 127.0.0.1 localhost whole.test opened.test > "$TMPDIR/hosts"
mount --bind "$TMPDIR/hosts" /etc/hosts
"$@"
exit
"#;

pub fn is_inside() -> Result<bool> {
    let own = fs::read_link("/proc/self/ns/net")?;
    Ok(env::var_os(OUTER).is_some_and(|outer| outer != own))
}

/// Runs this program again in new namespaces, with these arguments added to its own.
pub fn again(more: &[&Path]) -> Result<()> {
    let scratch = TempDir::with_prefix("skilljail-bench-")?;
    let status = Command::new("unshare")
        .args(["--map-root-user", "--net", "--pid", "--mount-proc", "--kill-child"])
        .args(["sh", "-ec", ENTER, "sh"])
        .arg(env::current_exe()?)
        .args(env::args_os().skip(1))
        .args(more)
        .env(OUTER, fs::read_link("/proc/self/ns/net")?)
        .env("TMPDIR", scratch.path())
        .status()
        .map_err(|why| format!("cannot start unshare, from util-linux: {why}"))?;
    if status.success() { Ok(()) } else { Err("not everything was measured".into()) }
}
