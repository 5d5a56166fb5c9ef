//! Stands between a harness and a command, which runs in a process of its own and may leave others.
//!
//! It passes signals in, and output and the status out. The output goes through pipes: a harness may
//! give a command a regular file, which `> /dev/stderr` would empty, or a socket, which
//! `/dev/stderr` cannot open.

use std::fs::File;
use std::io::{self, PipeReader, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Signal, WaitOptions, kill_process, waitpid};
use rustix::stdio::{dup2_stderr, dup2_stdout};

use super::{CAUGHT, REFUSED};
use crate::channel::Channel;
use crate::sys::process;
use crate::sys::signals::{self, Signals};

/// The command's side.
pub struct Relay {
    front: Channel,
    outputs: Vec<PipeReader>,
}

impl Relay {
    /// Runs `work` in a new process, and returns the status that it ends or [leaves](Self::leave) with.
    pub fn around(work: impl FnOnce(&Self) -> u8) -> io::Result<u8> {
        let copy = |stream: &dyn AsFd| stream.as_fd().try_clone_to_owned().map(File::from);
        let mut streams = vec![copy(&io::stdout())?, copy(&io::stderr())?];
        let identity = |file: &File| file.metadata().map(|meta| (meta.dev(), meta.ino())).ok();
        // One pipe for one file keeps its lines in order.
        streams.dedup_by_key(|stream| identity(stream));
        let pipes = streams.iter().map(|_| io::pipe()).collect::<io::Result<Vec<_>>>()?;
        let (mut outputs, inputs): (Vec<_>, Vec<_>) = pipes.into_iter().unzip();
        let (ours, front) = Channel::pair()?;
        let mut ours = Some(ours);
        signals::keep_dead_children();
        let child = process::fork(|| {
            (ours, streams) = (None, Vec::new());
            let (Some(first), Some(last)) = (inputs.first(), inputs.last()) else { return 1 };
            let ready = dup2_stdout(first).and(dup2_stderr(last)).and(rustix::process::setsid());
            let outputs = std::mem::take(&mut outputs);
            ready.map_or(REFUSED, |_| work(&Self { front, outputs })).into()
        })?;
        drop(inputs);
        let (signals, back) =
            (Signals::catch(&CAUGHT)?, ours.expect("only the child lets go of it"));
        let mut pass_on = |outputs: &[PipeReader]| {
            for (output, stream) in outputs.iter().zip(&mut streams) {
                // Not `io::copy`, whose `splice` can lose what another process appends meanwhile.
                let mut bytes = vec![0; rustix::io::ioctl_fionread(output).unwrap_or(0) as usize];
                if (&*output)
                    .read_exact(&mut bytes)
                    .and_then(|()| stream.write_all(&bytes))
                    .is_err()
                {
                    let _ = kill_process(child, Signal::HUP);
                }
            }
        };
        let left = loop {
            let watched =
                [back.as_fd(), signals.as_fd()].into_iter().chain(outputs.iter().map(AsFd::as_fd));
            let mut ready =
                Vec::from_iter(watched.map(|fd| PollFd::from_borrowed_fd(fd, PollFlags::IN)));
            let _ = poll(&mut ready, None);
            if !ready[0].revents().is_empty() {
                break back.receive::<u8>().map(|(status, _)| status);
            }
            pass_on(&outputs);
            while let Some(caught) = signals.take().filter(|it| it.signal != Signal::CHILD) {
                let _ = kill_process(child, caught.signal);
            }
        };
        let status = left.or_else(|| {
            let (_, status) =
                rustix::io::retry_on_intr(|| waitpid(Some(child), WaitOptions::empty())).ok()??;
            status
                .exit_status()
                .or(status.terminating_signal().map(|signal| 128 + signal))
                .map(|it| it as u8)
        });
        pass_on(&outputs);
        Ok(status.unwrap_or(REFUSED))
    }

    /// Whether the harness's side has gone.
    pub fn is_alone(&self) -> bool {
        poll(&mut [PollFd::new(&self.front, PollFlags::IN)], Some(&Timespec::default())) == Ok(1)
    }

    /// Lets the harness go on. What is written from now on is dropped.
    pub fn leave(&self, status: u8) {
        let _ = self.front.send(&status);
        self.front.receive::<bool>();
        for mut output in self.outputs.iter().flat_map(PipeReader::try_clone) {
            let _ =
                std::thread::Builder::new().spawn(move || io::copy(&mut output, &mut io::sink()));
        }
    }
}
