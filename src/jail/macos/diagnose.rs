//! What `doctor` says of each layer of a Seatbelt jail.

use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};

use rustix::process::Pid;

use super::command::SANDBOX_EXEC;
use super::{denials, launch, members};
use crate::error::{Error, OrCannot, Result};
use crate::jail::cleanup::Cleanup;
use crate::jail::{Backend, Chooser, Layer};

impl Chooser<'_> {
    pub fn probe(&self, backend: Backend, _: &Cleanup) -> Result<()> {
        self.precheck(backend)?;
        try_sandbox().map(drop)
    }
}

/// Also returns the strongest backend that works.
pub fn layers(chooser: &Chooser, _: &Cleanup) -> (Option<Backend>, Vec<Layer>) {
    let tried = chooser.precheck(Backend::Seatbelt).and_then(|()| try_sandbox());
    let finding = match tried {
        Ok(true) => Ok("a jail's processes are known by their sandbox".to_owned()),
        _ => Err(Error::new("a jail's processes cannot be told from others")
            .help("only its process group ends with it, and the limits on memory and processes do not hold")),
    };
    let working = tried.is_ok().then_some(Backend::Seatbelt);
    let layers = vec![
        Layer::new("backend seatbelt", tried.map(|_| "started a sandbox".to_owned())),
        Layer::new("process tracking", finding),
        Layer::new("system log", system_log()),
    ];
    (working, layers)
}

/// Runs `cat` in a sandbox that has only a mark, and says whether exactly it is found by that.
fn try_sandbox() -> Result<bool> {
    let tag = launch::new_tag()?;
    let profile = format!("(version 1)(allow default)(deny mach-lookup){}", members::mark(&tag));
    let mut command = Command::new(SANDBOX_EXEC);
    command.args(["-p", &profile, "/bin/cat"]).env_clear();
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut cat = command.spawn().or_cannot("start sandbox-exec")?;
    // The echo shows that the sandbox is on.
    let _ = cat.stdin.as_mut().map(|input| input.write_all(b"\n"));
    let _ = cat.stdout.as_mut().and_then(|output| BufReader::new(output).lines().next());
    let is_found = members::find(&tag) == [Pid::from_child(&cat)];
    let output = cat.wait_with_output().or_cannot("wait for sandbox-exec")?;
    match output.status.success() {
        true => Ok(is_found),
        false => Err(Error::new(format!(
            "sandbox-exec failed: {}",
            String::from_utf8_lossy(&output.stderr).trim()
        ))),
    }
}

fn system_log() -> Result<String> {
    let mut command = Command::new(denials::LOG);
    command.args(denials::arguments(&launch::new_tag()?)).args(["--timeout", "1"]);
    match command.env_clear().output() {
        Ok(output) if output.status.success() => Ok("reports denials".to_owned()),
        _ => Err(Error::new("it cannot be followed, which takes an administrator's account")
            .help("jails hold without it, but denied files and programs go unreported, and `--learn` learns nothing")),
    }
}

pub fn apparmor_profile() -> Result<String> {
    Err(Error::new("AppArmor is part of Linux, and macOS needs no such profile"))
}
