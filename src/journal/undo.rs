//! Puts back what a step changed. That is a step too, so each path is kept before it is replaced.
//!
//! Each path changes in one rename, or else by way of being absent. So wherever an undo is killed,
//! the next one finds each path as the step left it, as it was before, or absent.

use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, Gid, Mode, OFlags, Uid};
use rustix::io::Errno;

use super::node::{self, Kind, Node};
use super::recorder::Recorder;
use super::segment::Header;
use super::step::{Change, Step};
use super::trees::{CHANGE, Place, Trees, is_missing};
use super::{Journal, git, store};
use crate::audit::{Event, Log, Record};
use crate::error::{Error, OrCannot, Result};
use crate::paths::within_any;
use crate::store::LockedFolder;
use crate::sys::files::chmod_no_follow;

const CHANGED_SINCE: &str = "someone has changed it since";

pub struct Undo {
    pub step: Step,
    /// The name of the step that records this undo.
    name: String,
    trees: Trees,
    /// Outermost first.
    pub(super) restored: Vec<(PathBuf, Change)>,
    /// Each with the reason.
    pub(super) skipped: Vec<(PathBuf, String)>,
    /// The step's folders in which nothing was kept, and whether it made them.
    pub(super) remade: Vec<(PathBuf, bool)>,
}

impl Change {
    /// Whether `now` is the step's work, or what a killed undo made of that.
    fn is_left_by_step(&self, now: &Node) -> bool {
        let is_unlocked = |node: &Node| {
            [node.kind, now.kind, self.before.kind] == [Kind::Folder; 3]
                && node.mode | 0o700 == now.mode | 0o700
        };
        now.is_same(&self.after)
            || !now.exists() && self.needs_removal()
            || is_unlocked(&self.before)
            || is_unlocked(&self.after)
    }

    /// Whether what the step left must go before the old thing can come back.
    fn needs_removal(&self) -> bool {
        let is_folder = |node: &Node| node.kind == Kind::Folder;
        self.after.exists()
            && (!self.before.exists() || is_folder(&self.before) != is_folder(&self.after))
    }
}

impl Journal {
    /// Works out the undo of a step, or of the last one, and changes nothing. With `paths`, only
    /// those and what is in them are restored. None if there is no such step.
    pub fn plan_undo(
        &self,
        id: Option<&str>,
        session: Option<&str>,
        paths: &[PathBuf],
    ) -> Result<Option<Undo>> {
        let last = self.last_step(session, &[]);
        let killed = last.ok().flatten().filter(Step::is_cut_short).and_then(|undo| {
            let name = undo.folder.file_name()?.to_str()?.to_owned();
            Some((undo.undoes().filter(|it| id.is_none_or(|id| id == *it))?.to_owned(), name))
        });
        let step = match id.or(killed.as_ref().map(|(id, _)| id.as_str())) {
            Some(id) => Some(self.step(id)?),
            None => self.last_step(session, paths)?,
        };
        let Some(step) = step else { return Ok(None) };
        if step.is_running {
            return Err(Error::new(format!("a command of the step {} is still running", step.id))
                .help("stop it, or wait for it to end"));
        }
        let is_chosen = |path: &Path| paths.is_empty() || within_any(path, paths);
        let remade = step.remade.iter().filter(|(path, _)| is_chosen(path));
        let remade = remade.map(|(path, made)| (path.clone(), *made)).collect();
        let (trees, mut restored, mut skipped) = (step.trees(), Vec::new(), Vec::new());
        for (path, change) in &step.changes {
            let is_on_the_way = change.before.kind == Kind::Folder
                && change.after.kind != Kind::Folder
                && paths.iter().any(|chosen| chosen.starts_with(path));
            // A later commit may need an object that the step has added.
            let is_object = !change.before.exists() && git::is_object(path);
            if is_object || !is_chosen(path) && !is_on_the_way {
                continue;
            }
            match self.look(&trees, path) {
                Ok(now) if now.is_same(&change.before) => {}
                Ok(now) if change.is_left_by_step(&now) => {
                    restored.push((path.clone(), change.clone()))
                }
                Ok(_) => skipped.push((path.clone(), CHANGED_SINCE.to_owned())),
                Err(fault) => skipped.push((path.clone(), fault.to_string())),
            }
        }
        let name = killed.map_or_else(store::new_name, |(_, name)| Ok(name))?;
        Ok(Some(Undo { step, name, trees, restored, skipped, remade }))
    }

    /// Carries it out. With `discard`, a file is replaced even if no copy of it can be kept.
    pub fn undo(&self, undo: &mut Undo, session: Option<&str>, discard: bool) -> Result<()> {
        let _alone = LockedFolder::wait_for(&undo.step.folder).or_cannot("lock the journal")?;
        let skill = undo.step.commands().next().map_or("", |header| &header.skill);
        let mut header = Header::new(skill, "undo", session, "");
        header.undoes = Some(undo.step.id.clone());
        let mut recorder = self.recorder_of(&undo.name, header, undo.trees.clone())?;
        recorder.may_skip = discard;
        // Until this undo is sealed in its turn, the step still counts as cut short.
        let killed = store::steps_in(recorder.step());
        if !undo.restored.is_empty() {
            let _ = recorder.open();
        }
        for segment in killed {
            self.seal_as_of(&segment, |last_sign| last_sign)?;
        }
        if undo.restored.is_empty() {
            return Ok(());
        }
        // The jail never learnt this name, so it has left nothing in the way.
        let secret = undo.step.segments.first().and_then(|(_, folder)| store::parts(folder));
        let draft = format!(".skilljail-undo-{}", secret.map_or("", |(_, id)| id)).into();
        let mut work =
            Work { journal: self, step: &undo.step, trees: &undo.trees, recorder, draft };

        let mut faults = vec![None; undo.restored.len()];
        for ((path, change), fault) in undo.restored.iter().zip(&mut faults).rev() {
            *fault = change.needs_removal().then(|| work.remove(path, change).err()).flatten();
        }
        for ((path, change), fault) in undo.restored.iter().zip(&mut faults) {
            if fault.is_none() && change.before.exists() {
                *fault = work.restore(path, change).err();
            }
        }
        let segment = work.recorder.folder().to_owned();
        drop(work);
        for ((path, change), fault) in std::mem::take(&mut undo.restored).into_iter().zip(faults) {
            match fault {
                // What holds git's new objects stays with them.
                Some(_) if change.after.kind == Kind::Folder && git::inside(&path).is_some() => {}
                Some(error) => undo.skipped.push((path, error.message)),
                None => undo.restored.push((path, change)),
            }
        }
        undo.skipped.sort();
        let (step, count) = (Some(undo.step.id.clone()), Some(undo.restored.len() as u64));
        let (skill, session) = (skill.to_owned(), session.map(str::to_owned));
        // A broken log must not keep the user from their files.
        let record =
            Record { event: Event::Undo, skill, session, step, count, ..Record::default() };
        let _ = Log::open(&self.state).and_then(|log| log.append(record));
        self.seal(&segment).map(drop).or_else(|error| if discard { Ok(()) } else { Err(error) })
    }
}

struct Work<'a> {
    journal: &'a Journal,
    step: &'a Step,
    trees: &'a Trees,
    recorder: Recorder,
    draft: OsString,
}

fn failed(fault: impl Into<io::Error>) -> Error {
    let fault = fault.into();
    Error::new(match Errno::from_io_error(&fault) {
        Some(Errno::NOTEMPTY | Errno::EXIST) => "it holds what this undo leaves".to_owned(),
        _ if is_missing(&fault) => "its folder is not there".to_owned(),
        _ => fault.to_string(),
    })
}

impl Work<'_> {
    /// Keeps what is at a path, and sees once more that it is the step's work.
    fn take(&mut self, path: &Path, change: &Change) -> Result<Node> {
        if let Err(error) = self.recorder.keep(path)
            && !self.recorder.may_skip
        {
            let why = "no copy of what is there now can be kept, so only --discard replaces it";
            return Err(Error::new(format!("{why}: {error}")));
        }
        let now = self.journal.look(self.trees, path).map_err(failed)?;
        change.is_left_by_step(&now).then_some(now).ok_or_else(|| Error::new(CHANGED_SINCE))
    }

    fn remove(&mut self, path: &Path, change: &Change) -> Result<()> {
        if change.before.kind == Kind::File {
            self.step.copy(&change.before).map_err(failed)?;
        }
        let flags = match self.take(path, change)?.kind {
            Kind::Absent => return Ok(()),
            Kind::Folder => AtFlags::REMOVEDIR,
            _ => AtFlags::empty(),
        };
        let place = self.trees.place(path, CHANGE).map_err(failed)?;
        rustix::fs::unlinkat(&place.folder, &place.name, flags).map_err(failed)
    }

    fn restore(&mut self, path: &Path, change: &Change) -> Result<()> {
        let (now, before) = (self.take(path, change)?, &change.before);
        let place = self.trees.place(path, CHANGE).map_err(failed)?;
        if now.kind == Kind::Folder {
            return set_owner_and_mode(&place, &place.name, before).map_err(failed);
        }
        let stamp = place.node().map_err(failed)?.stamp;
        let clear = || {
            let remove = |flags| rustix::fs::unlinkat(&place.folder, &self.draft, flags);
            let _ = remove(AtFlags::empty()).or_else(|_| remove(AtFlags::REMOVEDIR));
        };
        clear();
        self.make_draft(&place, before).map_err(failed).inspect_err(|_| clear())?;
        // Copying takes time, in which an editor may have saved the file.
        let renamed = match place.node().is_ok_and(|it| it.stamp == stamp) {
            true => rustix::fs::renameat(&place.folder, &self.draft, &place.folder, &place.name)
                .map_err(failed),
            false => Err(Error::new(CHANGED_SINCE)),
        };
        renamed.inspect_err(|_| clear())
    }

    fn make_draft(&self, place: &Place, node: &Node) -> io::Result<()> {
        let (folder, draft) = (&place.folder, &self.draft);
        match node.kind {
            Kind::File => {
                let mut copy = self.step.copy(node)?;
                let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
                let file = rustix::fs::openat(folder, draft, flags, Mode::RUSR | Mode::WUSR)?;
                io::copy(&mut copy, &mut File::from(file))?;
            }
            Kind::Folder => rustix::fs::mkdirat(folder, draft, Mode::RWXU)?,
            Kind::Link => {
                let target = node::decode(node.content.as_deref().unwrap_or_default());
                rustix::fs::symlinkat(target, folder, draft)?;
            }
            #[cfg(target_os = "linux")]
            Kind::Fifo => rustix::fs::mkfifoat(folder, draft, Mode::RUSR)?,
            _ => {
                return Err(io::Error::other(
                    "it was a socket or a device, which only its program can make",
                ));
            }
        }
        set_owner_and_mode(place, draft, node)
    }
}

/// The time of a file is not restored, so that a build sees it as changed.
fn set_owner_and_mode(place: &Place, name: &OsString, node: &Node) -> io::Result<()> {
    let (user, group) = (Uid::from_raw(node.owner.0), Gid::from_raw(node.owner.1));
    // Only root can give a file to another user.
    let _ = rustix::fs::chownat(
        &place.folder,
        name,
        Some(user),
        Some(group),
        AtFlags::SYMLINK_NOFOLLOW,
    );
    if node.kind == Kind::Link { Ok(()) } else { chmod_no_follow(&place.folder, name, node.mode) }
}
