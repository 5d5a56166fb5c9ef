//! The real values of secrets. Each is fetched when it is first needed, and kept for the run.

use std::io::Read;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::process::CommandExt;
use std::sync::Arc;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};
use scopeguard::{ScopeGuard, guard};
use tokio::sync::{Mutex, OnceCell};

use crate::policy::programs::HostCommand;
use crate::policy::secrets::{MIN_LENGTH, Source};

/// Long enough to answer a password manager's dialog.
const COMMAND_TIME: Duration = Duration::from_secs(30);
const MAX_LENGTH: usize = 16 * 1024;

/// A value that fits in a header, or why there is none. The reason holds no part of the value.
type Fetched = Result<Vec<u8>, String>;

#[derive(Default)]
pub struct Vault(Mutex<Vec<(Source, Arc<OnceCell<Fetched>>)>>);

impl Vault {
    /// A failure is kept too, and a fetch outlives its request, so that a skill cannot raise one
    /// dialog after another.
    pub async fn get(&self, source: &Source) -> Fetched {
        let mut cells = self.0.lock().await;
        let known = cells.iter().find(|(known, _)| known == source).map(|(_, cell)| cell.clone());
        let cell = known.unwrap_or_else(|| {
            let cell = Arc::<OnceCell<_>>::default();
            cells.push((source.clone(), cell.clone()));
            cell
        });
        drop(cells);
        let source = source.clone();
        let task = tokio::spawn(async move {
            let fetch = || async { fetch(&source).await.map_err(|why| format!("{source} {why}")) };
            cell.get_or_init(fetch).await.clone()
        });
        task.await.map_err(|_| "the run has ended".to_owned())?
    }
}

async fn fetch(source: &Source) -> Fetched {
    let value = match source {
        Source::Variable(name) => std::env::var_os(name).unwrap_or_default().into_vec(),
        Source::Setting { value, .. } => value.0.clone().into(),
        Source::Command(command) => run(command).await?,
    };
    match value.trim_ascii() {
        short if short.len() < MIN_LENGTH => Err(format!("gives fewer than {MIN_LENGTH} bytes")),
        _ if value.len() > MAX_LENGTH => Err(format!("gives more than {MAX_LENGTH} bytes")),
        text if text.iter().any(u8::is_ascii_control) => Err("gives more than one line".to_owned()),
        text => Ok(text.to_vec()),
    }
}

async fn run(command: &HostCommand) -> Fetched {
    let spawned = command.command(std::env::vars_os()).process_group(0).spawn();
    let mut child = spawned.map_err(|fault| format!("does not start: {fault}"))?;
    // A command that is given up on is ended, with all that it started.
    let kill_on_drop = guard(Pid::from_child(&child), |leader| {
        let _ = kill_process_group(leader, Signal::KILL);
    });
    let finished = tokio::task::spawn_blocking(move || {
        let mut output = Vec::new();
        if let Some(stdout) = child.stdout.take() {
            stdout.take(MAX_LENGTH as u64 + 1).read_to_end(&mut output)?;
        }
        child.wait().map(|status| (status, output))
    });
    let finished = tokio::time::timeout(COMMAND_TIME, finished).await;
    let finished = finished.map_err(|_| format!("takes over {} s", COMMAND_TIME.as_secs()))?;
    ScopeGuard::into_inner(kill_on_drop);
    match finished {
        Ok(Ok((status, output))) if status.success() || output.len() > MAX_LENGTH => Ok(output),
        Ok(Ok((status, _))) => Err(format!("fails ({status})")),
        _ => Err("cannot be read".to_owned()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::policy::Context;

    #[tokio::test]
    async fn a_command_is_not_run_again_for_a_request_that_was_given_up() {
        let log = std::env::temp_dir().join(format!("skilljail-vault-{}", std::process::id()));
        let script = format!("echo >> {}; sleep 1; echo a-real-value", log.display());
        let context = Context {
            env: [("PATH".into(), "/usr/bin:/bin".into())].into(),
            workspace: "/workspace".into(),
            skill: "/skill".into(),
            ..Context::default()
        };
        let words = ["sh".to_owned(), "-c".to_owned(), script];
        let source = Source::Command(HostCommand::find(&words, &context).unwrap());
        let vault = Vault::default();
        while !log.exists() {
            let _ = tokio::time::timeout(Duration::from_millis(300), vault.get(&source)).await;
        }
        assert_eq!(vault.get(&source).await.unwrap(), b"a-real-value");
        let runs = std::fs::read_to_string(&log).unwrap();
        std::fs::remove_file(log).unwrap();
        assert_eq!(runs, "\n");
    }
}
