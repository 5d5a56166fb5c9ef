//! `approve --install`: a private copy of a folder is reviewed, and then renamed into place.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use rustix::fs::{CWD, RenameFlags, renameat_with};
use rustix::process::{Pid, test_kill_process};

use super::Approval;
use crate::diff;
use crate::error::{Error, OrCannot, Result};
use crate::skill::{self, INSTRUCTIONS, Skill};
use crate::state::{Project, ResolvedSkill, manifests};
use crate::text::{Style, escape};
use crate::trust::{self, ledger, texts};

/// In the folder of skills, where no jail writes and from where a rename reaches the skill's place.
/// The copies lie two levels down, which is too deep to be loaded.
const STAGING: &str = ".skilljail-install";
const NEW: &str = "new-";

pub struct Install {
    /// Of the copy, under the identity that it will have.
    pub approval: Approval,
    place: PathBuf,
    old: Option<Skill>,
    stage: Stage,
}

/// Holds the copy, and is removed unless it has been renamed.
struct Stage(PathBuf);

impl Drop for Stage {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.0);
        // The folder above stays only while it holds another copy.
        let above = self.0.with_file_name("");
        if above.read_dir().is_ok_and(|entries| entries.count() == 1) {
            let _ = fs::remove_file(above.join(".gitignore")).and_then(|()| fs::remove_dir(above));
        }
    }
}

impl Stage {
    fn new(above: &Path) -> io::Result<Self> {
        DirBuilder::new().recursive(true).create(above.with_file_name(""))?;
        DirBuilder::new().recursive(true).mode(0o700).create(above)?;
        if above.is_symlink() {
            return Err(io::Error::other("it is a link"));
        }
        let _ = File::create_new(above.join(".gitignore")).and_then(|mut it| it.write_all(b"*\n"));
        for entry in above.read_dir()?.flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            let pid =
                name.strip_prefix(NEW).and_then(|it| Pid::from_raw(it.parse::<i32>().ok()?.max(0)));
            // What a killed review has left.
            if pid
                .is_some_and(|it| it == rustix::process::getpid() || test_kill_process(it).is_err())
            {
                fs::remove_dir_all(entry.path())?;
            }
        }
        let path = above.join(format!("{NEW}{}", std::process::id()));
        DirBuilder::new().mode(0o700).create(&path).map(|()| Self(path))
    }
}

impl Install {
    /// `source` is canonical. `old` is the skill that is at `place` now.
    pub fn stage(
        source: &Path,
        place: PathBuf,
        old: Option<Skill>,
        project: &Project,
    ) -> Result<Self> {
        let above = place.with_file_name(STAGING);
        let stage = Stage::new(&above).or_cannot(format_args!("use {}", above.display()))?;
        let copy = stage.0.join(place.file_name().unwrap_or_default());
        skill::copy(source, &copy)?;
        if !copy.join(INSTRUCTIONS[0]).is_file() {
            return Err(Error::new(format!("there is no SKILL.md in {}", source.display())));
        }
        let skill = Skill { destination: Some(place.clone()), ..Skill::folder(&copy)? };
        let approval = Approval::of(skill, project).map_err(|error| {
            error.help(format!("that is in a copy of {}: mend it there", source.display()))
        })?;
        trust::check_approvable(&approval.resolved)?;
        Ok(Self { approval, place, old, stage })
    }

    /// A warning, if a new skill would get what the user granted to a deleted one at its place.
    pub fn inheritance(&self) -> Option<String> {
        let ResolvedSkill { state, skill, .. } = &self.approval.resolved;
        let files = [manifests::own_copy(skill), manifests::grants_by_project(skill)];
        let inherits = self.old.is_none() && files.iter().any(|it| state.root().join(it).exists());
        inherits.then(|| "it gets your grants to a deleted skill of its name".to_owned())
    }

    /// What a yes does, in escaped lines.
    pub fn effects(&self) -> Vec<String> {
        let (resolved, place) = (&self.approval.resolved, escape(&self.place));
        let Some(old) = &self.old else {
            return [format!("a new skill, at {place}")]
                .into_iter()
                .chain(self.inheritance())
                .collect();
        };
        let mut lines = vec![format!("an update of the skill at {place}")];
        if old.place.is_symlink() {
            lines.push(format!("it replaces the link, and {} stays as it is", escape(&old.root)));
        }
        if trust::is_trusted(&resolved.state, old).unwrap_or(true) {
            lines.push("it ends your trust in the skill, which then starts a jail".to_owned());
        }
        lines
    }

    /// Against what is installed. Empty for a new skill.
    pub fn diff(&self, most: usize, style: Style) -> Result<String> {
        let Some(old) = &self.old else { return Ok(String::new()) };
        let Approval { resolved, draft, .. } = &self.approval;
        Ok(diff::render(texts::between(old, &resolved.skill, draft)?, most, style))
    }

    /// Returns the approval, and where the replaced version is.
    ///
    /// One rename puts the skill in place, so a kill leaves the old one or the new. The new one is
    /// refused until its lock is recorded, since any trust has ended before.
    pub fn finish(self) -> Result<(Approval, Option<PathBuf>)> {
        let Self { mut approval, place, old, stage } = self;
        let (name, installing) =
            (&approval.resolved.skill.name, format!("install {}", place.display()));
        let rename = |from: &Path, flags| {
            renameat_with(CWD, from, CWD, &place, flags).map_err(io::Error::from)
        };
        trust::end_trust(&approval.resolved.state, &approval.resolved.skill)?;
        let replaced = match old {
            None => rename(&stage.0.join(name), RenameFlags::NOREPLACE).map(|()| None),
            Some(old) => {
                // Renamed first, so that the old version is never in a folder that gets cleaned up.
                let kept = stage.0.with_file_name(format!("old-{}", ledger::now()));
                let (was_link, moved) = (place.is_symlink(), kept.join(name));
                fs::rename(&stage.0, &kept).and_then(|()| {
                    rename(&moved, RenameFlags::EXCHANGE)
                        .inspect_err(|_| drop(fs::rename(&kept, &stage.0)))?;
                    if was_link {
                        return Ok(Some(old.root));
                    }
                    // A skill that is a checkout stays one.
                    let _ = fs::rename(moved.join(".git"), place.join(".git"));
                    Ok(Some(moved))
                })
            }
        };
        let replaced = replaced.or_cannot(installing)?;
        approval.resolved.skill = Skill::folder(&place)?;
        approval.accept()?;
        Ok((approval, replaced))
    }
}
