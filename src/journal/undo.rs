//! Puts back what a step changed. That is a step too, so each path is kept before it is replaced.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::git::Role;
use super::node::{Kind, Node};
use super::restore::{CHANGED_SINCE, Work};
use super::segment::Header;
use super::step::{Change, Origin, Step};
use super::trees::Trees;
use super::{Journal, git, store};
use crate::audit::{Event, Log, Record};
use crate::error::{Error, OrCannot, Result};
use crate::paths::within_any;
use crate::store::LockedFolder;

pub struct Undo {
    pub step: Step,
    /// The name of the step that records this undo.
    name: String,
    trees: Trees,
    /// Outermost first.
    pub(super) restored: Vec<(PathBuf, Change)>,
    /// Each with the reason.
    pub(super) skipped: Vec<(PathBuf, String)>,
    /// The step's folders in which nothing was kept, and where they came from.
    pub(super) remade: Vec<(PathBuf, Origin)>,
}

impl Change {
    /// Whether `now` is the step's work, or what a killed undo made of that.
    pub(super) fn is_left_by_step(&self, now: &Node) -> bool {
        let is_unlocked = |node: &Node| {
            [node.kind, now.kind, self.before.kind] == [Kind::Folder; 3]
                && node.mode | 0o700 == now.mode | 0o700
        };
        now.is_same(&self.after)
            || !now.exists() && self.needs_removal()
            || is_unlocked(&self.before)
            || is_unlocked(&self.after)
    }

    /// Whether it is the very same file, with another mode or owner.
    pub(super) fn is_of_mode(&self) -> bool {
        let Self { before, after, .. } = self;
        before.kind == Kind::File && before.stamp.0 == after.stamp.0 && before.holds_same(after)
    }

    /// Whether what the step left must go before the old thing can come back.
    fn needs_removal(&self) -> bool {
        let is_folder = |node: &Node| node.kind == Kind::Folder;
        self.after.exists()
            && (!self.before.exists() || is_folder(&self.before) != is_folder(&self.after))
    }
}

/// A repository's refs, logs and index make sense only together. So if someone has moved one of the
/// step's refs since, all stay as they are. What a fetch has moved does not count.
fn leave_moved_histories(
    restored: &mut Vec<(PathBuf, Change)>,
    skipped: &mut Vec<(PathBuf, String)>,
) {
    let top = |path: &Path| {
        let is_part = matches!(git::role(path)?, Role::Refs | Role::Log | Role::Index | Role::Note);
        git::inside(path).filter(|_| is_part).map(|(folder, _)| folder.to_owned())
    };
    let is_moved = |path: &Path| {
        git::role(path) == Some(Role::Refs)
            && git::inside(path).is_some_and(|(_, rest)| !rest.starts_with("refs/remotes"))
    };
    let moved = HashSet::<PathBuf>::from_iter(
        skipped.iter().filter(|(path, _)| is_moved(path)).filter_map(|(path, _)| top(path)),
    );
    let stays = |path: &Path| top(path).is_some_and(|folder| moved.contains(&folder));
    restored.retain(|(path, change)| !stays(path) || change.before.kind == Kind::Folder);
    skipped.retain(|(path, _)| !stays(path));
    let why = "its branches have moved since, so its refs and its index stay as they are";
    skipped.extend(moved.into_iter().map(|folder| (folder, why.to_owned())));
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
            None if !paths.is_empty() => self.last_step(session, paths)?,
            // A run of the tests, which has only filled a cache, is not what the user means.
            None => match self.last_that(session, |step| !step.changes.is_empty())? {
                None => self.last_step(session, paths)?,
                step => step,
            },
        };
        let Some(step) = step.filter(|it| paths.is_empty() || it.touches(paths)) else {
            return Ok(None);
        };
        // Either end of a move stands for both.
        let moves = step.moves().into_iter().map(|(to, from)| [to, from]);
        let ends = moves.filter(|ends| ends.iter().any(|end| within_any(end, paths)));
        let ends = HashSet::<&Path>::from_iter(ends.flatten().map(PathBuf::as_path));
        let ways = HashSet::<&Path>::from_iter(
            paths
                .iter()
                .map(PathBuf::as_path)
                .chain(ends.iter().copied())
                .flat_map(Path::ancestors),
        );
        let is_chosen =
            |path: &Path| paths.is_empty() || within_any(path, paths) || ends.contains(path);
        let remade = step.remade.iter().filter(|(path, _)| is_chosen(path));
        let remade = remade.map(|(path, origin)| (path.clone(), origin.clone())).collect();
        let (trees, mut restored, mut skipped) = (step.trees(), Vec::new(), Vec::new());
        for (path, change) in &step.changes {
            let is_on_the_way = change.before.kind == Kind::Folder
                && change.after.kind != Kind::Folder
                && ways.contains(path.as_path());
            // A later commit may need an object that the step has added.
            let is_object = !change.before.exists()
                && git::role(path) == Some(Role::Object)
                && !change.after.is_executable();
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
        leave_moved_histories(&mut restored, &mut skipped);
        let name = killed.map_or_else(store::new_name, |(_, name)| Ok(name))?;
        Ok(Some(Undo { step, name, trees, restored, skipped, remade }))
    }

    /// Carries it out. With `discard`, a file is replaced even if no copy of it can be kept.
    pub fn undo(&self, undo: &mut Undo, session: Option<&str>, discard: bool) -> Result<()> {
        if undo.step.is_running {
            return Err(Error::new(format!(
                "a command of the step {} is still running",
                undo.step.id
            ))
            .help("stop it, or wait for it to end"));
        }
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
        // A mode shows under each name of a file, so first the names that the step gave it go.
        for is_of_mode in [false, true] {
            for ((path, change), fault) in undo.restored.iter().zip(&mut faults) {
                if fault.is_none() && change.before.exists() && change.is_of_mode() == is_of_mode {
                    *fault = work.restore(path, change).err();
                }
            }
        }
        undo.remade.retain(|(folder, origin)| match origin {
            Origin::Moved(from) => work.move_back(folder, from).is_err(),
            _ => true,
        });
        // A folder may have held only what has just been moved back.
        for ((path, change), fault) in undo.restored.iter().zip(&mut faults).rev() {
            if fault.is_some() && change.after.kind == Kind::Folder && !change.before.exists() {
                *fault = work.remove(path, change).err();
            }
        }
        let segment = work.recorder.folder().to_owned();
        drop(work);
        for ((path, change), fault) in std::mem::take(&mut undo.restored).into_iter().zip(faults) {
            match fault {
                // What holds git's new objects, or packages, stays with them.
                Some(_)
                    if change.after.kind == Kind::Folder
                        && !change.before.exists()
                        && (git::inside(&path).is_some()
                            || undo.remade.iter().any(|(it, _)| it.starts_with(&path))) => {}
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
