//! The map gate, and the observer of `exec`.
//!
//! Landlock decides which programs start. But the loader must be one of them, and it will map and
//! run any file that it can read. The gate closes that, and preloading with it. Only a program
//! that already runs code of its own could race the gate, and such a program gains nothing.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use rustix::fs::{FileType, Mode, OFlags};
use rustix::io::Errno;

use super::caller::{Argument, Caller, Spelt};
use super::locate::{Place, identity};
use super::{Broker, Outcome, Reply};
use crate::audit::Access;
use crate::policy::files::Kind;
use crate::policy::{Action, Denial};

impl Broker {
    pub(super) fn gate(&mut self, caller: &Caller, fd: i32) -> Outcome {
        let path = caller.descriptor_path(fd).map_err(|_| Errno::BADF)?;
        let written_code = self.judge.policy.files.run_written_code;
        let is_loader = !written_code && self.loaders.contains(&identity(&caller.program()?));
        let is_memfd = path.as_os_str().as_bytes().starts_with(b"/memfd:");
        match self.judge_code(&path, if is_loader { Action::Exec } else { Action::Map }) {
            Ok(()) if is_loader => Err(Errno::PERM),
            Ok(()) => Ok(Reply::Pass),
            Err(_) if written_code && is_memfd => Ok(Reply::Pass),
            Err((access, denial)) => {
                self.judge.refused(
                    caller,
                    if is_loader { access } else { access.max(Access::Map) },
                    &path,
                    &denial,
                );
                Err(Errno::PERM)
            }
        }
    }

    /// A refusal comes with how to report it: the host cannot look at what the jail wrote for itself.
    fn judge_code<'a>(
        &self,
        path: &'a Path,
        action: fn(&'a Path) -> Action<'a>,
    ) -> Result<(), (Access, Denial)> {
        let files = &self.judge.policy.files;
        if self.judge.is_own(path) || files.covered(Kind::Scratch, path) {
            return if files.run_written_code {
                Ok(())
            } else {
                Err((Access::RunWritten, Denial::NotGranted))
            };
        }
        self.judge.policy.decide(action(path)).map_err(|denial| (Access::Exec, denial))
    }

    pub(super) fn watch_exec(&mut self, caller: &Caller, path: Argument) -> Outcome {
        let Ok(mut spelt) = path else { return Ok(Reply::Pass) };
        // The program, and then the interpreter that it names.
        for _ in 0..2 {
            let place = match caller.locate(&spelt, true) {
                Ok(place) if place.kind == Some(FileType::RegularFile) => place,
                _ => return self.pass_missed(caller, Access::Exec, &spelt),
            };
            match self.judge_code(&place.path, Action::Exec) {
                // The gate reports what it was asked to run.
                _ if self.judge.plan.loaders.contains(&place.path) => break,
                Err((access, denial)) => {
                    // The user knows `dot`, not what it links to, and the host has the same link.
                    let link = caller.locate(&spelt, false).ok().filter(|link| {
                        access == Access::Exec
                            && self.judge.is_system(link.path.as_os_str().as_bytes())
                    });
                    self.judge.refused(caller, access, &link.unwrap_or(place).path, &denial);
                    break;
                }
                Ok(()) if self.judge.plan.learn => {
                    self.judge.refused(caller, Access::Exec, &place.path, &Denial::NotGranted)
                }
                Ok(()) => {}
            }
            let is_system = self.judge.is_system(place.path.as_os_str().as_bytes());
            let Some(text) = (!is_system).then(|| interpreter(&place)).flatten() else { break };
            spelt = Spelt { folder: libc::AT_FDCWD, text };
        }
        Ok(Reply::Pass)
    }
}

fn interpreter(script: &Place) -> Option<Vec<u8>> {
    let mut head = [0; 256];
    let count = rustix::io::read(
        script.open(OFlags::RDONLY | OFlags::NONBLOCK, Mode::empty()).ok()?,
        &mut head,
    )
    .ok()?;
    let name = head[..count]
        .strip_prefix(b"#!")?
        .trim_ascii_start()
        .split(u8::is_ascii_whitespace)
        .next()?;
    Path::new(OsStr::from_bytes(name)).is_absolute().then(|| name.to_vec())
}
