//! Making, moving and removing names. What is not allowed goes to the kernel, where Landlock refuses
//! it with the error that a read-only folder would give.

use rustix::fs::{AtFlags, CWD, FileType, Mode, RenameFlags};
use rustix::io::Errno;

use super::caller::{Argument, Caller, through};
use super::judge::Leave;
use super::locate::{Place, kind};
use super::open::PERMISSIONS;
use super::{Broker, Outcome, Reply};
use crate::audit::Access;
use crate::policy::{Action, Denial};

impl Broker {
    /// None if the kernel should have the call: a path that ends in `.` or `..` can only fail.
    fn name(
        &mut self,
        caller: &Caller,
        access: Access,
        path: Argument,
    ) -> Result<Option<Place>, Errno> {
        let Ok(spelt) = path else { return Ok(None) };
        match caller.locate(&spelt, false) {
            Ok(place) => Ok(Some(place).filter(|place| place.name != b".")),
            Err(errno) => self.unlocated(caller, access, &spelt, errno).map(|_| None),
        }
    }

    pub(super) fn create(
        &mut self,
        caller: &Caller,
        path: Argument,
        kind: FileType,
        make: impl FnOnce(&Place) -> Result<(), Errno>,
    ) -> Outcome {
        let Some(place) = self.name(caller, Access::Write, path)? else { return Ok(Reply::Pass) };
        let Some(leave) = self.may_put(caller, &place, kind) else { return Ok(Reply::Pass) };
        self.take_umask(caller)?;
        self.judge.make(&place, leave, || make(&place))?;
        if kind == FileType::Directory {
            self.filling = Some(place.path);
        }
        Ok(Reply::Done)
    }

    fn may_put(&mut self, caller: &Caller, place: &Place, kind: FileType) -> Option<Leave> {
        match kind {
            FileType::Directory => self.judge.may_make(caller, place, Action::MakeFolder, None),
            FileType::Symlink => self.judge.may_make(caller, place, Action::MakeLink, None),
            _ => self.judge.may_make(caller, place, Action::Write, None),
        }
    }

    pub(super) fn make_folder(&mut self, caller: &Caller, path: Argument, mode: u32) -> Outcome {
        let make = |place: &Place| {
            rustix::fs::mkdirat(&place.folder, place.name(), Mode::from(mode & PERMISSIONS))
        };
        self.create(caller, path, FileType::Directory, make)
    }

    pub(super) fn make_node(&mut self, caller: &Caller, path: Argument, mode: u32) -> Outcome {
        let kind = if mode & libc::S_IFMT == 0 {
            FileType::RegularFile
        } else {
            FileType::from_raw_mode(mode)
        };
        if !matches!(kind, FileType::RegularFile | FileType::Fifo | FileType::Socket) {
            return Ok(Reply::Pass);
        }
        let mode = Mode::from(mode & PERMISSIONS);
        self.create(caller, path, kind, |place| {
            rustix::fs::mknodat(&place.folder, place.name(), kind, mode, 0)
        })
    }

    pub(super) fn make_symlink(&mut self, caller: &Caller, target: u64, path: Argument) -> Outcome {
        let target = caller.text(target)?;
        self.create(caller, path, FileType::Symlink, |place| {
            rustix::fs::symlinkat(target, &place.folder, place.name())
        })
    }

    /// A second name gives every right that the first has, so the first must be writable.
    pub(super) fn link(
        &mut self,
        caller: &Caller,
        from: Argument,
        to: Argument,
        flags: u32,
    ) -> Outcome {
        let known = AtFlags::SYMLINK_FOLLOW | AtFlags::EMPTY_PATH;
        let mut flags = Some(AtFlags::from_bits_retain(flags))
            .filter(|flags| known.contains(*flags))
            .ok_or(Errno::INVAL)?;
        flags.set(AtFlags::SYMLINK_NOFOLLOW, !flags.contains(AtFlags::SYMLINK_FOLLOW));
        let source = caller.object(&from?, flags)?;
        if !source.is_nameless() && !self.judge.allows(caller, &source.path, Action::Write) {
            return Ok(Reply::Pass);
        }
        self.create(caller, to, kind(&source.stat), |place| {
            rustix::fs::linkat(
                CWD,
                through(&source.fd),
                &place.folder,
                place.name(),
                AtFlags::SYMLINK_FOLLOW,
            )
        })
    }

    pub(super) fn remove(&mut self, caller: &Caller, path: Argument, flags: u32) -> Outcome {
        let Some(place) = self.name(caller, Access::Change, path)? else { return Ok(Reply::Pass) };
        if place.kind.is_none() {
            self.judge.missed(caller, Access::Change, &place.path);
            return Err(Errno::NOENT);
        }
        if let Err(denial) = self.judge.decide(&place.path, Action::Write) {
            // Programs prune folders upwards until one is not empty, and that is no denial.
            let is_folder = place.kind == Some(FileType::Directory);
            let access = if is_folder { Access::Change } else { Access::Write };
            self.judge.refused(caller, access, &place.path, &denial);
            return Ok(Reply::Pass);
        }
        rustix::fs::unlinkat(&place.folder, place.name(), AtFlags::from_bits_retain(flags))?;
        self.judge.release(&place.path);
        Ok(Reply::Done)
    }

    pub(super) fn rename(
        &mut self,
        caller: &Caller,
        from: Argument,
        to: Argument,
        flags: u32,
    ) -> Outcome {
        let mut flags = RenameFlags::from_bits_retain(flags);
        let (from, to) =
            (self.name(caller, Access::Write, from), self.name(caller, Access::Write, to));
        // A fault in the first path is the one that the kernel reports.
        let Some(from) = from? else { return Ok(Reply::Pass) };
        let Some(to) = to? else { return Ok(Reply::Pass) };
        let swaps = flags.contains(RenameFlags::EXCHANGE);
        if flags.contains(RenameFlags::WHITEOUT)
            || from.kind.is_none()
            || swaps && to.kind.is_none()
        {
            return Ok(Reply::Pass);
        }
        let leave = self.may_move(caller, &from, &to)?;
        if swaps {
            self.may_move(caller, &to, &from)?;
        }
        flags.set(
            RenameFlags::NOREPLACE,
            flags.contains(RenameFlags::NOREPLACE) || leave == Leave::IfFree,
        );
        let rename = |from: &Place, to: &Place| {
            rustix::fs::renameat_with(&from.folder, from.name(), &to.folder, to.name(), flags)
        };
        self.judge.make(&to, leave, || rename(&from, &to))?;

        // Another jail on the same tree could have put a link or a folder in a file's place since
        // we looked. That has not been judged, so it goes back.
        let changed = |place: &Place, judged| {
            place.kind_now().is_ok_and(|now| now.is_some() && now != judged)
        };
        if changed(&to, from.kind) || swaps && changed(&from, to.kind) {
            let _ = rename(&to, &from)
                .or_else(|_| rustix::fs::unlinkat(&to.folder, to.name(), AtFlags::empty()));
            return Err(Errno::BUSY);
        }
        if !swaps && from.kind_now() == Ok(None) {
            self.judge.release(&from.path);
        }
        Ok(Reply::Done)
    }

    /// `EXDEV` has `mv` copy a folder file by file, and so each file is judged.
    fn may_move(&mut self, caller: &Caller, from: &Place, to: &Place) -> Result<Leave, Errno> {
        if !self.judge.allows(caller, &from.path, Action::Write) {
            return Err(Errno::ACCESS);
        }
        let kind = from.kind.ok_or(Errno::NOENT)?;
        if kind != FileType::Directory {
            return self.may_put(caller, to, kind).ok_or(Errno::ACCESS);
        }
        let leave = self.judge.may_make(caller, to, Action::Write, None).ok_or(Errno::ACCESS)?;
        match (self.judge.is_own(&from.path), self.judge.is_own(&to.path) || leave == Leave::IfFree)
        {
            (true, true) => Ok(leave),
            (false, false) => match self
                .judge
                .policy
                .decide(Action::MoveFolder { from: &from.path, to: &to.path })
            {
                Ok(()) => Ok(leave),
                Err(Denial::Unjudged) => Err(Errno::XDEV),
                Err(denial) => {
                    let is_source = self.judge.decide(&from.path, Action::MakeLink).is_err();
                    self.judge.refused(
                        caller,
                        Access::Write,
                        if is_source { &from.path } else { &to.path },
                        &denial,
                    );
                    Err(Errno::ACCESS)
                }
            },
            _ => Err(Errno::XDEV),
        }
    }
}
