//! The inner stage: the jail's first process. It starts the command confined, passes signals on,
//! reaps, and ends every process when the command ends or the host's side goes away.

use std::convert::Infallible;
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{AsFd, OwnedFd, RawFd};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;
use std::sync::{Arc, mpsc};

use rustix::fs::Mode;
use rustix::process::{DumpableBehavior, WaitOptions};

use super::broker::{Broker, Judge};
use super::confine::{self, Rules};
use super::furnish::furnish;
use super::plan::Plan;
use super::{cpus, launch, native, ports, tree};
use crate::error::{Error, OrCannot, Result};
use crate::jail::channel::Channel;
use crate::jail::{Backend, Event, orders};
use crate::sys::linux::seccomp;
use crate::sys::{self, process, signals};
use crate::wire::{Wire, wire};

/// The first argument with which SkillJail starts itself as the inner stage.
pub const ARGUMENT: &str = "__inner";

/// What the inner stage gets with its plan.
pub struct Spec {
    pub command: Vec<OsString>,
    pub identities: Vec<(PathBuf, (u64, u64))>,
    /// The roots of all that the broker may write.
    pub writable: Vec<PathBuf>,
    /// The command stays in the caller's process group, to share its terminal.
    pub terminal: bool,
    /// The host's CPU, which we have been kept off.
    pub spared_cpu: Option<u32>,
}
wire!(struct Spec { command, identities, writable, terminal, spared_cpu });

/// Returns at once, unless these are the inner stage's arguments.
pub fn enter(words: &[OsString]) -> Result<()> {
    let [first, control, litter, stderr, backend] = words else { return Ok(()) };
    if first != ARGUMENT {
        return Ok(());
    }
    let fds = [control, litter, stderr].map(|fd| fd.to_string_lossy().parse().unwrap_or(-1));
    main(fds, backend == Backend::Native.name()).map(drop)
}

/// `fds` are inherited: the channels to the host and the janitor, and stderr.
fn main(fds: [RawFd; 3], is_native: bool) -> Result<Infallible> {
    let [control, litter, stderr] =
        fds.map(|fd| sys::linux::inherit(fd).or_cannot("take over a descriptor"));
    let (control, litter) = (Arc::new(Channel::from(control?)), Arc::new(Channel::from(litter?)));
    // It was started by a descriptor's number, which `ps` would show.
    let _ = rustix::thread::set_name(c"skilljail");
    let umask = rustix::process::umask(Mode::WGRP | Mode::WOTH);
    let built = if is_native { Some(native::build(&take_over(&control)?)) } else { None };
    let (plan, spec): (Plan, _) = take_over(&control)?;
    rustix::stdio::dup2_stderr(stderr?).or_cannot("restore stderr")?;

    let has_namespaces = plan.has_namespaces();
    let root = built.or_else(|| has_namespaces.then(|| furnish_own_root(&plan)));
    rustix::process::umask(umask);
    let pass_on = |root: OwnedFd| control.send_with(&Event::Furnished, root.as_fd());
    let event = root
        .map_or(Ok(()), |root| pass_on(root?).or_cannot("reach the host"))
        .map_err(|error| Error::new(format!("cannot build the jail: {}", error.message)))
        .and_then(|()| supervise(plan, &spec, &control, &litter))
        .unwrap_or_else(|error| Event::Failed(error.message));
    tree::end_jail();
    // The janitor need not wait until the kernel has taken the namespaces down.
    drop(litter);
    let _ = control.send(&event);
    let _held = has_namespaces.then(leave_mounts_to_kernel);
    process::exit(0)
}

/// Whoever lets go of the mounts last must wait a millisecond while they are taken down, and the host
/// waits for us. So they go into a socket that also holds itself. Once our exit has closed that, the
/// kernel's collector of such cycles lets go of them.
fn leave_mounts_to_kernel() -> io::Result<[Channel; 2]> {
    let (sender, holder) = Channel::pair()?;
    sender.send_with(&true, File::open("/proc/self/ns/mnt")?.as_fd())?;
    sender.send_with(&true, holder.as_fd())?;
    Ok([sender, holder])
}

fn furnish_own_root(plan: &Plan) -> Result<OwnedFd> {
    std::env::set_current_dir("/").or_cannot("enter the root")?;
    furnish(&plan.mounts)?;
    Ok(launch::open_path("/".as_ref()).or_cannot("open the root")?.into())
}

/// What the host hands over next. If it has gone, so do we.
fn take_over<T: Wire>(control: &Channel) -> Result<T> {
    let Some((_, Some(file))) = control.receive::<bool>() else { process::exit(0) };
    let mut bytes = Vec::new();
    File::from(file).read_to_end(&mut bytes).or_cannot("read the plan")?;
    T::decode(&bytes).ok_or_else(|| Error::new("the plan is not one of this build"))
}

fn supervise(
    mut plan: Plan,
    spec: &Spec,
    control: &Arc<Channel>,
    litter: &Arc<Channel>,
) -> Result<Event> {
    sys::linux::inherit_only_stdio().or_cannot("close inherited descriptors")?;
    confine::drop_privileges().or_cannot("drop privileges")?;
    rustix::process::set_child_subreaper(Some(rustix::process::getpid()))
        .or_cannot("adopt orphans")?;
    for (path, identity) in &spec.identities {
        if launch::identity(path).ok() != Some(*identity) {
            return Err(Error::new(format!(
                "`{}` changed while the jail was being built",
                path.display()
            )));
        }
    }
    std::env::set_current_dir(&plan.start).or_cannot("enter the workspace")?;
    let (ports, door) = ports::open(&mut plan, control).or_cannot("listen for the proxy")?;
    let mut rules = Rules::of_command(&plan)?;
    Rules::of_broker(&plan, &spec.writable)?.as_ref().map(Rules::enforce).transpose()?;
    let (ours, theirs) = Channel::pair().or_cannot("make a socket")?;
    let (filter, _) = control.receive::<Vec<_>>().ok_or_else(|| Error::new("the host has gone"))?;

    let mut ours = Some(ours);
    let command = process::fork(|| {
        ours = None;
        let Err(error) = become_command(&plan, spec, &rules, &filter, control, &theirs);
        let _ = control.send(&Event::Failed(error.message));
        1
    })
    .or_cannot("start the command")?;
    rustix::process::set_dumpable_behavior(DumpableBehavior::NotDumpable)
        .or_cannot("hide from the command")?;
    // A kill of the caller's process group must leave us to end the rest.
    let _ = rustix::process::setpgid(None, None);

    drop(theirs);
    let ours = Arc::new(ours.expect("only the child lets go of it"));
    // Meanwhile the child installs its filter, and the broker gets ready for its first call.
    let (access, limits) = (plan.access.clone(), plan.limits.clone());
    let ((to_broker, files), spared_cpu) = (mpsc::channel(), spec.spared_cpu);
    if plan.kernel.listener {
        let (child, control, litter) = (ours.clone(), control.clone(), litter.clone());
        let serve = move || {
            cpus::take_back(spared_cpu);
            let judge = Judge::new(plan, files.recv().ok()?, control, litter);
            let (_, listener) = child.receive::<bool>()?;
            Broker::new(listener?, judge, ports).serve().ok()
        };
        std::thread::Builder::new().spawn(serve).or_cannot("start the broker")?;
    }
    rules.grant(&access)?;
    cpus::take_back(spared_cpu);
    // The host's last word. Until it comes, the plan may have been only a draft.
    let _ = to_broker.send(take_over(control)?);
    let deadline = orders::deadline(&limits);
    control.send(&Event::Built).or_cannot("reach the host")?;
    let _ = ours.send(&true);
    if let Some(door) = door {
        let answer = move || ports::answer_door(&door);
        std::thread::Builder::new().spawn(answer).or_cannot("start a thread")?;
    }
    let host = control.clone();
    std::thread::Builder::new()
        .spawn(move || orders::pass_signals(&host, command, deadline))
        .or_cannot("start a thread")?;
    loop {
        match rustix::process::wait(WaitOptions::empty()).or_cannot("wait for the command")? {
            Some((pid, status)) if pid == command => {
                let signal = status.terminating_signal().map(|signal| 128 + signal);
                return Ok(Event::Exited(signal.or(status.exit_status()).unwrap_or(1)));
            }
            _ => {}
        }
    }
}

fn become_command(
    plan: &Plan,
    spec: &Spec,
    rules: &Rules,
    filter: &[libc::sock_filter],
    control: &Channel,
    broker: &Channel,
) -> Result<Infallible> {
    // In a mere group, SIGTSTP would stop the command, and nobody would continue it.
    if !spec.terminal {
        rustix::process::setsid().or_cannot("start a session")?;
    }
    let installed = match plan.kernel.listener {
        true => seccomp::install_with_listener(filter)
            .and_then(|listener| broker.send_with(&true, listener.as_fd())),
        false => seccomp::install(filter),
    };
    installed.or_cannot("install the seccomp filter")?;
    let command = spec.command.split_first().map(|(program, arguments)| {
        let mut command = Command::new(program);
        command.args(arguments).env_clear().envs(&plan.env);
        command
    });
    cpus::take_back(spec.spared_cpu);
    if broker.receive::<bool>().is_none() {
        process::exit(1)
    }
    rules.enforce()?;
    let Some(mut command) = command else { process::exit(0) };
    confine::limit_resources(plan).or_cannot("set the limits")?;
    signals::block_all(false);
    let fault = command.exec();
    let _ = control.send(&Event::NotStarted(fault.raw_os_error().unwrap_or(libc::EINVAL)));
    process::exit(1)
}
