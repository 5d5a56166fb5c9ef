//! The monitor: the command's parent, outside the sandbox. It passes signals on, follows the log, and
//! ends every process when the command ends or the host's side goes away.

use std::convert::Infallible;
use std::io::{self, BufRead, BufReader};
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use rustix::io::{FdFlags, fcntl_setfd, retry_on_intr};
use rustix::process::{
    Pid, Resource, Rlimit, Signal, WaitId, WaitIdOptions, getrlimit, kill_process, setrlimit,
    waitid,
};

use super::{denials, members};
use crate::channel::Channel;
use crate::error::{Error, OrCannot, Result};
use crate::jail::{Event, control};
use crate::manifest::Limit;
use crate::policy::Limits;
use crate::sys::{self, process, signals};

/// How long the log may take to start for `--learn`, and after a failure to deliver its last lines.
const LOG_TIME: Duration = Duration::from_millis(250);
/// Older releases refuse a higher limit on open files.
const OPEN_MAX: u64 = 10240;

pub struct Spec<'a> {
    /// `sandbox-exec`, with its arguments, variables and folder.
    pub command: Command,
    /// What the command inherits besides its standard streams.
    pub passed: &'a [OwnedFd],
    pub tag: &'a str,
    pub limits: &'a Limits,
    /// The command stays in the caller's process group, to share its terminal.
    pub terminal: bool,
    pub learn: bool,
}

/// Tells the host the command's process id, or 0 if there is none, and then each [`Event`].
pub fn main(spec: &mut Spec, control: Channel) -> i32 {
    let control = Arc::new(control);
    signals::keep_dead_children();
    let mut log = None;
    let started = start(spec, &control, &mut log);
    let _ = control.send(&started.as_ref().map_or(0, |(command, _)| command.as_raw_pid()));
    let event = started.and_then(|(command, go)| {
        let status = supervise(spec, command, go, &control);
        // It is not reaped yet, so its id is still its own and its group's.
        let _ = kill_process(command, Signal::KILL);
        members::end(spec.tag, (!spec.terminal).then_some(command));
        status
    });
    if let Some(mut log) = log {
        if (spec.learn || event.as_ref().is_ok_and(|status| *status != 0))
            && matches!(log.try_wait(), Ok(None))
        {
            thread::sleep(LOG_TIME);
        }
        let _ = log.kill();
    }
    let _ = control.send(&event.map_or_else(|error| Event::Failed(error.message), Event::Exited));
    0
}

/// The command waits for a message on the channel that this returns.
fn start(
    spec: &mut Spec,
    control: &Arc<Channel>,
    log: &mut Option<Child>,
) -> Result<(Pid, Channel)> {
    sys::macos::inherit_only_stdio().or_cannot("close inherited descriptors")?;
    let (ours, theirs) = Channel::pair().or_cannot("make a socket")?;
    let mut ours = Some(ours);
    let command = process::fork(|| {
        ours = None;
        if theirs.receive::<bool>().is_some() {
            let Err(error) = become_command(spec);
            let _ = control.send(&Event::Failed(error.message));
        }
        1
    })
    .or_cannot("start the command")?;
    // A kill of the caller's process group must leave us to end the rest.
    let _ = rustix::process::setpgid(None, None);
    *log = follow_log(spec, control.clone());
    Ok((command, ours.expect("only the child lets go of it")))
}

fn become_command(spec: &mut Spec) -> Result<Infallible> {
    if !spec.terminal {
        rustix::process::setsid().or_cannot("start a session")?;
    }
    for fd in spec.passed {
        fcntl_setfd(fd, FdFlags::empty()).or_cannot("pass a descriptor on")?;
    }
    limit_resources(spec.limits).or_cannot("set the limits")?;
    signals::block_all(false);
    Err(spec.command.exec()).or_cannot("start sandbox-exec")
}

fn limit_resources(limits: &Limits) -> io::Result<()> {
    let set = |resource, wanted: u64| {
        let most = Some(wanted.min(getrlimit(resource).maximum.unwrap_or(u64::MAX)));
        setrlimit(resource, Rlimit { current: most, maximum: most })
    };
    let files = limits.get(Limit::OpenFiles);
    set(Resource::Nofile, files).or_else(|_| set(Resource::Nofile, files.min(OPEN_MAX)))?;
    set(Resource::Cpu, limits.get(Limit::Cpu))?;
    // This counts all that the user runs, so it only bounds a fork bomb until the watchdog looks.
    let running = sys::macos::own_processes().len() as u64;
    set(Resource::Nproc, running * 2 + limits.get(Limit::Processes))?;
    Ok(set(Resource::Core, 0)?)
}

/// The log shows nothing from before its heading. It starts while `sandbox-exec` compiles the
/// profile, and only `--learn`, which needs every line, waits for it.
fn follow_log(spec: &Spec, control: Arc<Channel>) -> Option<Child> {
    let mut log = Command::new(denials::LOG);
    log.args(denials::arguments(spec.tag)).env_clear().current_dir("/");
    let mut log =
        log.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().ok()?;
    let (lines, tag) = (BufReader::new(log.stdout.take()?).split(b'\n'), spec.tag.to_owned());
    let (ready, is_ready) = mpsc::sync_channel(1);
    let _ = thread::Builder::new().spawn(move || {
        for line in lines.map_while(io::Result::ok) {
            let _ = ready.try_send(());
            if let Some(attempt) = denials::parse(&String::from_utf8_lossy(&line), &tag) {
                let _ = control.send(&Event::Observed(attempt));
            }
        }
    });
    if spec.learn {
        let _ = is_ready.recv_timeout(LOG_TIME);
    }
    Some(log)
}

fn supervise(spec: &Spec, command: Pid, go: Channel, control: &Arc<Channel>) -> Result<i32> {
    let deadline = control::deadline(spec.limits);
    let host = control.clone();
    thread::Builder::new()
        .spawn(move || {
            control::serve(
                &host,
                &go,
                || Some(deadline),
                |signal| _ = rustix::process::kill_process(command, signal),
                || {},
            )
        })
        .or_cannot("start a thread")?;
    control.send(&Event::Built).or_cannot("reach the host")?;
    let options = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
    loop {
        let ended = retry_on_intr(|| waitid(WaitId::Pid(command), options));
        let status = ended.or_cannot("wait for the command")?.and_then(|status| {
            status.terminating_signal().map(|signal| 128 + signal).or(status.exit_status())
        });
        match status {
            // These are its own failures, but a command may use them too.
            Some(64..=78) if sys::macos::is_named(command, c"sandbox-exec") => {
                return Err(Error::new("sandbox-exec did not start the command"));
            }
            Some(status) => return Ok(status),
            // macOS also reports a process that has only been stopped.
            None => thread::sleep(Duration::from_millis(20)),
        }
    }
}
