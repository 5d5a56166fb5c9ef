//! Runs one command with a time limit, and collects what it prints.

use std::ffi::{OsStr, OsString};
use std::io::{self, BufRead, BufReader, PipeReader, PipeWriter, Write};
use std::os::unix::fs::fchown;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::thread;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, getegid, geteuid, kill_process, kill_process_group};

use super::{Outcome, User};

const ON_TERMINAL: &str =
    "import os, pty, sys; sys.exit(os.waitstatus_to_exitcode(pty.spawn(sys.argv[1:])))";

#[must_use]
pub struct Job {
    argv: Vec<String>,
    user: User,
    dir: PathBuf,
    env: Vec<(String, OsString)>,
    stdin: Vec<u8>,
    limit: Duration,
}

impl Job {
    pub(super) fn new(argv: &[&str], user: User) -> Self {
        let argv = argv.iter().map(|&arg| arg.into()).collect();
        let limit = Duration::from_secs(if super::is_emulated() { 300 } else { 60 });
        Self { argv, user, dir: ".".into(), env: Vec::new(), stdin: Vec::new(), limit }
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.env.push((name.into(), value.as_ref().into()));
        self
    }

    pub fn dir(mut self, dir: impl AsRef<Path>) -> Self {
        self.dir = dir.as_ref().into();
        self
    }

    pub fn stdin(mut self, input: impl AsRef<[u8]>) -> Self {
        self.stdin = input.as_ref().into();
        self
    }

    /// How long the command may take before the test fails. It guards against hangs only.
    pub fn limit(mut self, limit: Duration) -> Self {
        self.limit = limit;
        self
    }

    /// Starts the command through another, such as `unshare --user`.
    pub fn behind(mut self, prefix: &[&str]) -> Self {
        self.argv.splice(..0, prefix.iter().map(|&arg| arg.into()));
        self
    }

    /// Starts the command in a mount namespace of its own, after `script` has run there as root.
    pub fn after_mounting(self, script: &str) -> Self {
        let (user, group) = match self.user {
            User::Unprivileged(id) => (id, id),
            User::Current => (geteuid().as_raw(), getegid().as_raw()),
        };
        let script = format!("{script}\nexec unshare --map-user={user} --map-group={group} \"$@\"");
        self.behind(&["unshare", "--map-root-user", "--mount", "sh", "-ec", &script, "sh"])
    }

    /// Starts the command under a seccomp filter that allows everything and has a listener, so that
    /// it can have none of its own.
    #[cfg(target_os = "linux")]
    pub fn without_listener(self) -> Self {
        let (prctl, seccomp) = (libc::SYS_prctl, libc::SYS_seccomp);
        let holder = format!(
            r#"syscall({prctl}, 38, 1, 0, 0, 0); $allow = pack "SCCL", 6, 0, 0, 0x7fff0000;
            syscall({seccomp}, 1, 8, $program = pack "Sx6P", 1, $allow) > 0 or die $!;
            exit system(@ARGV) >> 8"#
        );
        self.behind(&["perl", "-e", &holder, "--"])
    }

    /// Gives the command a terminal of its own. Stdin is typed there; all output goes to stdout.
    pub fn on_terminal(self) -> Self {
        self.behind(&["/usr/bin/python3", "-c", ON_TERMINAL]).env("TERM", "xterm")
    }

    /// Starts the command in a folder that has been removed.
    pub fn in_deleted_folder(self) -> Self {
        self.behind(&["sh", "-c", "mkdir gone && cd gone && rmdir ../gone && exec \"$@\"", "sh"])
    }

    pub fn run(self) -> Outcome {
        self.spawn().wait()
    }

    pub fn spawn(self) -> Running {
        let [(stdin, mut input), (output, stdout), (errors, stderr)] =
            [(); 3].map(|()| self.pipe());
        let mut command = Command::new(&self.argv[0]);
        command.args(&self.argv[1..]).env_clear().envs(self.env).current_dir(self.dir);
        command.stdin(stdin).stdout(stdout).stderr(stderr).process_group(0);
        if let User::Unprivileged(id) = self.user {
            command.uid(id).gid(id);
        }
        let child = command.spawn().unwrap_or_else(|why| panic!("{}: {why}", self.argv[0]));
        thread::spawn(move || input.write_all(&self.stdin));
        Running {
            child,
            stdout: lines(output),
            stderr: lines(errors),
            deadline: Instant::now() + self.limit,
            outcome: Outcome { argv: self.argv, ..Outcome::default() },
        }
    }

    /// The pipe belongs to the user, or else opening `/dev/stdout` would fail.
    fn pipe(&self) -> (PipeReader, PipeWriter) {
        let pipe = io::pipe().unwrap();
        if let (User::Unprivileged(id), true) = (self.user, cfg!(target_os = "linux")) {
            fchown(&pipe.0, Some(id), Some(id)).unwrap();
        }
        pipe
    }
}

/// A started command. Dropping it kills its process group.
pub struct Running {
    child: Child,
    stdout: Receiver<String>,
    stderr: Receiver<String>,
    deadline: Instant,
    outcome: Outcome,
}

impl Running {
    pub fn pid(&self) -> Pid {
        Pid::from_child(&self.child)
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(self.pid(), signal).unwrap();
    }

    /// Waits for a line on stdout that holds `text`.
    #[track_caller]
    pub fn wait_for(&mut self, text: &str) {
        while !self.outcome.stdout.contains(text) {
            let Ok(line) = self.stdout.recv_timeout(self.time_left()) else {
                self.give_up(&format!("never printed {text:?}"));
            };
            self.outcome.stdout += &line;
        }
    }

    /// Waits until the command has ended, and nothing holds its output open.
    #[track_caller]
    pub fn wait(mut self) -> Outcome {
        let closed = drain(&self.stdout, &mut self.outcome.stdout, self.deadline)
            && drain(&self.stderr, &mut self.outcome.stderr, self.deadline);
        while closed && !self.time_left().is_zero() {
            if let Some(status) = self.child.try_wait().unwrap() {
                return Outcome { code: status.code(), ..std::mem::take(&mut self.outcome) };
            }
            thread::sleep(Duration::from_millis(1));
        }
        self.give_up("timed out")
    }

    fn time_left(&self) -> Duration {
        self.deadline.saturating_duration_since(Instant::now())
    }

    #[track_caller]
    fn give_up(&mut self, why: &str) -> ! {
        drain(&self.stderr, &mut self.outcome.stderr, Instant::now() + Duration::from_secs(1));
        panic!("the command {why}\n{}", self.outcome)
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        // Once the child is reaped, its id may be another process's.
        if let Ok(None) = self.child.try_wait() {
            let _ = kill_process_group(self.pid(), Signal::KILL);
            let _ = self.child.wait();
        }
    }
}

fn lines(pipe: PipeReader) -> Receiver<String> {
    let (sender, receiver) = channel();
    thread::spawn(move || {
        let (mut pipe, mut line) = (BufReader::new(pipe), Vec::new());
        while pipe.read_until(b'\n', &mut line).is_ok_and(|length| length > 0)
            && sender.send(String::from_utf8_lossy(&line).into_owned()).is_ok()
        {
            line.clear();
        }
    });
    receiver
}

/// Whether the stream ended before the deadline.
fn drain(lines: &Receiver<String>, text: &mut String, deadline: Instant) -> bool {
    while let Some(left) = deadline.checked_duration_since(Instant::now()) {
        match lines.recv_timeout(left) {
            Ok(line) => *text += &line,
            Err(why) => return why == RecvTimeoutError::Disconnected,
        }
    }
    false
}
