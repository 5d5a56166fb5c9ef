//! The part of step 2 that decides the calls which open a file.

use std::path::Path;

use rustix::fs::{FileType, Mode, OFlags};
use rustix::io::Errno;

use super::Broker;
use super::caller::Caller;
use super::decide::Decided;
use super::locate::Entry;
use super::request::Operation::{self, Continue};
use super::request::{Open, Target};
use crate::audit::Access;
use crate::jail::linux::plan::{Mount, Rights, holder};
use crate::policy::jail::Purpose;
use crate::policy::{Action, Denial};

impl Broker {
    pub(super) fn decide_open(&self, caller: &Caller, open: Open) -> Decided {
        let Open { flags, is_openat2, .. } = open;
        // Access mode 3 opens any file or device for ioctl alone, for which Landlock asks no right.
        if flags.contains(OFlags::WRONLY | OFlags::RDWR) {
            return Err(Errno::PERM);
        }
        let fault = match &open.target {
            Target::Path(Err(path)) if !(path.is_kernels && path.errno == Errno::LOOP) => {
                Some(path.errno)
            }
            _ => None,
        };
        let operation = match open.target {
            _ if flags.contains(OFlags::PATH) => Continue,
            Target::Text(text) => Operation::OpenText(text.into(), flags),
            Target::Special(what) => self.decide_special(caller, what, flags)?,
            Target::Deleted(file) => match self.policy.decide(Action::Write(&file.path)) {
                Ok(()) => {
                    self.unless_masked(caller, &file.path, &self.content_of(&file, true))?;
                    self.unless_removed_mask(caller, &file)?;
                    Operation::Reopen(file.fd, flags - OFlags::CREATE)
                }
                Err(_) => Continue,
            },
            Target::Path(Err(path)) => self.unlocated(caller, access_of(flags), &path)?,
            Target::Path(Ok(at)) => {
                self.decide_open_entry(caller, at, flags, open.mode, open.umask, is_openat2)?
            }
        };
        // Before version 3, Landlock lets O_TRUNC empty a file that is opened for reading. `openat2`
        // could gain that flag on its way to the kernel, or access mode 3 for a device of the host.
        let only_truncates =
            flags.contains(OFlags::TRUNC) && !flags.intersects(OFlags::WRONLY | OFlags::RDWR);
        let is_unguarded =
            self.plan.kernel.landlock < 3 || !self.plan.has_namespaces() || self.plan.opens_all;
        // With any of these flags, no other path would let Landlock give a file's content.
        let may_read =
            !flags.intersects(OFlags::WRONLY | OFlags::RDWR | OFlags::DIRECTORY | OFlags::PATH);
        match operation {
            Continue if only_truncates => Err(fault.unwrap_or(Errno::ACCESS)),
            Continue if may_read && self.plan.opens_all => Err(fault.unwrap_or(Errno::ACCESS)),
            Continue if is_openat2 && is_unguarded => Err(fault.unwrap_or(Errno::NOSYS)),
            operation => Ok(operation),
        }
    }

    fn decide_open_entry(
        &self,
        caller: &Caller,
        at: Entry,
        flags: OFlags,
        mode: Mode,
        umask: Mode,
        is_openat2: bool,
    ) -> Decided {
        let creates = flags.contains(OFlags::CREATE);
        if flags.contains(OFlags::TMPFILE) {
            let unnamed = at.path.join("#");
            let is_allowed = self.policy.decide(Action::Claim(&unnamed, Purpose::Other)).is_ok()
                || self.may_write(caller, &unnamed, None);
            let open = Operation::Open { at, flags, mode, umask, claim: false };
            return Ok(if is_allowed { open } else { Continue });
        }
        let is_emptied = flags.contains(OFlags::TRUNC) && at.kind == Some(FileType::RegularFile);
        if (creates && at.kind.is_none() || is_emptied)
            && self.policy.decide(Action::WriteEmpty(&at.path)).is_ok()
            && !self.may_write(caller, &at.path, None)
        {
            self.reporter.send(caller, Access::Emptied, &at.path);
            return Ok(Operation::OpenEmpty { at, flags, mode, umask });
        }
        match at.kind {
            _ if creates && at.name.ends_with(b"/") => return Err(Errno::ISDIR),
            None if creates => {
                let is_private = !mode.intersects(Mode::RWXG | Mode::RWXO);
                let is_mkstemp = flags.contains(OFlags::EXCL) && is_private;
                let purpose = if is_mkstemp { Purpose::Mkstemp } else { Purpose::File };
                let claim = self.may_make(caller, &at, Action::Write(&at.path), purpose);
                let open = |claim| Operation::Open { at, flags, mode, umask, claim };
                return Ok(claim.map_or(Continue, open));
            }
            None => {
                self.report_missing(caller, access_of(flags), &at.path);
                return Err(Errno::NOENT);
            }
            Some(_) if creates && flags.contains(OFlags::EXCL) => return Err(Errno::EXIST),
            Some(FileType::Directory) if creates => return Err(Errno::ISDIR),
            Some(_) => {}
        }
        let is_ours = match flags.intersects(OFlags::WRONLY | OFlags::RDWR | OFlags::TRUNC) {
            true => {
                self.may_write(caller, &at.path, at.kind)
                    && self.unless_masked_at(caller, &at).map(|()| true)?
            }
            false if at.kind == Some(FileType::Directory) => {
                let verdict = self.policy.decide(Action::List(&at.path));
                self.opens_to_read(caller, &at, verdict, is_openat2)?
            }
            false
                if flags.contains(OFlags::DIRECTORY) && at.kind == Some(FileType::RegularFile) =>
            {
                return Err(Errno::NOTDIR);
            }
            false => match self.read_or_mask(caller, &at, flags) {
                Ok(verdict) => self.opens_to_read(caller, &at, verdict, is_openat2)?,
                Err(mask) => return Ok(*mask),
            },
        };
        let (flags, mode) = (flags - OFlags::CREATE - OFlags::EXCL, Mode::empty());
        Ok(if is_ours {
            Operation::Open { at, flags, mode, umask, claim: false }
        } else {
            Continue
        })
    }

    /// Whether we open an existing file or folder for a reader. If not, that is left to Landlock.
    fn opens_to_read(
        &self,
        caller: &Caller,
        at: &Entry,
        verdict: Result<(), Denial>,
        is_openat2: bool,
    ) -> Decided<bool> {
        let (path, is_folder) = (&at.path, at.kind == Some(FileType::Directory));
        let is_direct = self.is_direct(path, if is_folder { Rights::LIST } else { Rights::READ });
        let Err(denial) = verdict else {
            // A FIFO may block, and only what we wait for can be interrupted.
            return Ok(!is_direct
                || is_openat2
                || self.plan.opens_all
                || at.kind == Some(FileType::Fifo));
        };
        let is_guarded = matches!(denial, Denial::Guarded(_) | Denial::Masked(..));
        if is_guarded || !is_direct {
            self.reporter.send(caller, Access::Read, path);
            // Programs do without a setting that is absent, but not one that is unreadable.
            if !is_folder && path.starts_with("/etc") && !self.plan.has_namespaces() {
                return Err(Errno::NOENT);
            }
        }
        // These folders are not the host's: they hold only the way to the grants.
        let is_ours =
            matches!(holder(&self.plan.mounts, path), Some(Mount::ReadOnlyTmpfs | Mount::Dev));
        if is_guarded {
            Err(Errno::ACCESS)
        } else {
            Ok(is_folder && is_ours || is_direct && self.plan.opens_all)
        }
    }

    /// Whether Landlock gives the command this right by itself.
    pub(super) fn is_direct(&self, path: &Path, right: Rights) -> bool {
        path.ancestors().filter_map(|part| self.plan.access.get(part)).any(|it| it.has(right))
    }
}

fn access_of(flags: OFlags) -> Access {
    match flags {
        _ if flags.contains(OFlags::CREATE) => Access::Write,
        _ if flags.intersects(OFlags::WRONLY | OFlags::RDWR | OFlags::TRUNC) => Access::Change,
        _ => Access::Read,
    }
}
