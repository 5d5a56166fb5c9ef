//! The part of step 2 that finds the symbolic links which a call would give a new place, and asks
//! the policy about each.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustix::fs::{FileType, RenameFlags};
use rustix::io::Errno;

use super::Broker;
use super::caller::{Caller, read_link};
use super::decide::Decided;
use super::locate::Entry;
use super::request::New;
use crate::audit::Access;
use crate::paths::within;
use crate::policy::files::Way;
use crate::policy::{Action, Denial};

impl Broker {
    pub(super) fn judge_new_link(&self, caller: &Caller, at: &Entry, what: &New) -> Decided<()> {
        let text = match what {
            // The kernel answers that the name is taken. If it were freed meanwhile, it would not.
            _ if what.kind() == FileType::Symlink && at.kind.is_some() => return Err(Errno::EXIST),
            New::Symlink(text) => OsStr::from_bytes(text).into(),
            New::Link(file) if what.kind() == FileType::Symlink => read_link(&file.fd, "")?,
            _ => return Ok(()),
        };
        self.judge_link(caller, &at.path, &text)
    }

    pub(super) fn judge_moved_links(
        &self,
        caller: &Caller,
        from: &Entry,
        to: &Entry,
        flags: RenameFlags,
    ) -> Decided<()> {
        // The kernel moves nothing into itself, or over a folder above it.
        if within(&from.path, &to.path) || within(&to.path, &from.path) {
            return Ok(());
        }
        let verdict = self.judge_links_of(caller, from, &to.path);
        if flags.contains(RenameFlags::EXCHANGE) {
            return verdict.and_then(|()| self.judge_links_of(caller, to, &from.path));
        }
        // A move that would fail outside too gets the error that programs expect there.
        let is_full = || to.path.read_dir().is_ok_and(|mut all| all.next().is_some());
        verdict.map_err(|errno| match to.kind {
            Some(_) if flags.contains(RenameFlags::NOREPLACE) => Errno::EXIST,
            Some(FileType::Directory) if from.kind == to.kind && is_full() => Errno::NOTEMPTY,
            _ => errno,
        })
    }

    fn judge_links_of(&self, caller: &Caller, from: &Entry, to: &Path) -> Decided<()> {
        if from.kind == Some(FileType::Symlink) {
            let name = from.name.strip_suffix(b"/").unwrap_or(&from.name);
            return self.judge_link(caller, to, &read_link(&from.folder, name)?);
        }
        let any_link = self.policy.decide(Action::AnyLink(to));
        if from.kind != Some(FileType::Directory) || any_link.is_ok() {
            return Ok(());
        }
        match links_in(&from.path, to) {
            Ok(links) => links.iter().try_for_each(|[from, at, text]| {
                self.judge_way(caller, &Way::carried(from, at, text), at, text)
            }),
            Err(_) => self.report_link(caller, any_link, from.path.as_os_str().into()),
        }
    }

    fn judge_link(&self, caller: &Caller, at: &Path, text: &Path) -> Decided<()> {
        self.judge_way(caller, &Way::of(at, text), at, text)
    }

    fn judge_way(&self, caller: &Caller, way: &Way, at: &Path, text: &Path) -> Decided<()> {
        let verdict = self.policy.decide(Action::Lead(way));
        let shown = [at.as_os_str(), text.as_os_str()].join(" -> ".as_ref());
        self.report_link(caller, verdict, shown)
    }

    fn report_link(
        &self,
        caller: &Caller,
        verdict: Result<(), Denial>,
        shown: OsString,
    ) -> Decided<()> {
        if let Err(Denial::Link(why)) = verdict {
            self.reporter.send(caller, Access::Link(why), shown.as_ref());
        }
        verdict.or(Err(Errno::ACCESS))
    }
}

/// Each link in a folder, at any depth: where it is, where it would be after the move, and its text.
fn links_in(from: &Path, to: &Path) -> io::Result<Vec<[PathBuf; 3]>> {
    let (mut links, mut ahead) = (Vec::new(), vec![(from.to_owned(), to.to_owned())]);
    while let Some((from, to)) = ahead.pop() {
        for entry in fs::read_dir(from)? {
            let entry = entry?;
            let kind = entry.file_type()?;
            if kind.is_symlink() {
                links.push([entry.path(), to.join(entry.file_name()), entry.path().read_link()?]);
            } else if kind.is_dir() {
                ahead.push((entry.path(), to.join(entry.file_name())));
            }
        }
    }
    Ok(links)
}
