//! Asks the policy about a path of the jail, and tells the host what was refused.
//!
//! The policy speaks of the host's files. The jail also has files of its own, which are its to do
//! with as it likes: its private mounts, and the temporary names that it has claimed.

use std::cell::OnceCell;
use std::collections::{BTreeMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustix::io::Errno;

use super::caller::Caller;
use super::locate::Place;
use crate::audit::{Access, Attempt};
use crate::channel::Channel;
use crate::jail::Event;
use crate::jail::cleanup::Leftover;
use crate::jail::linux::plan::{Mount, Plan, Rights, SHARED_FOLDERS};
use crate::paths::{upwards, within, within_any};
use crate::policy::files::plain::Plain;
use crate::policy::files::{Kind, name_matches};
use crate::policy::{Action, Denial, Policy};
use crate::profiles;

/// How many different attempts of each kind one run reports.
const MAX_REPORTED: usize = 1_000;

profiles::embed!(static TEMPORARY: Vec<String> = "temporary.yaml");

pub struct Judge {
    pub plan: Plan,
    /// Holds only the file rules.
    pub policy: Policy,
    /// The system's files, which most opens are for.
    system: Vec<PathBuf>,
    /// The plan's mounts and rules by the bytes of their paths, which are quicker to look up.
    mounts: BTreeMap<OsString, Mount>,
    access: BTreeMap<OsString, Rights>,
    /// Of the folders that Landlock lets the caller list.
    plain: OnceCell<Plain>,
    /// Names in the host's folders that were free, and are the jail's until it ends.
    claimed: HashSet<PathBuf>,
    reported: std::collections::HashMap<(Access, bool), HashSet<PathBuf>>,
    control: Arc<Channel>,
    pub litter: Arc<Channel>,
}

/// How a name that is about to be made may be made.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Leave {
    Granted,
    /// Only if it is still free, and then it is claimed.
    IfFree,
}

impl Judge {
    pub fn new(plan: Plan, control: Arc<Channel>, litter: Arc<Channel>) -> Self {
        let policy = Policy { files: plan.files.clone(), ..Policy::default() };
        let system = policy.files.of_kind(Kind::System).map(|grant| grant.root.clone()).collect();
        let mounted = plan.mounts.iter().filter(|(_, mount)| mount.is_mounted());
        Self {
            mounts: mounted.map(|(path, mount)| (path.into(), mount.clone())).collect(),
            access: plan.access.iter().map(|(path, rights)| (path.into(), *rights)).collect(),
            plan,
            policy,
            system,
            plain: OnceCell::new(),
            claimed: HashSet::new(),
            reported: Default::default(),
            control,
            litter,
        }
    }

    /// The innermost mount that holds a path.
    pub fn mount_of(&self, path: &Path) -> Option<&Mount> {
        upwards(path).find_map(|part| self.mounts.get(part))
    }

    pub fn is_own(&self, path: &Path) -> bool {
        matches!(self.mount_of(path), Some(Mount::Own(_) | Mount::Lasting(_)))
            || !self.claimed.is_empty() && path.ancestors().any(|part| self.claimed.contains(part))
    }

    /// Whether a path, as spelt, is plainly among the system's files.
    pub fn is_system(&self, text: &[u8]) -> bool {
        text.starts_with(b"/")
            && within_any(Path::new(OsStr::from_bytes(text)), &self.system)
            && !text.windows(3).any(|part| part == b"/..")
    }

    /// Whether Landlock lets the caller do this by itself.
    pub fn is_direct(&self, path: &Path, right: Rights) -> bool {
        upwards(path).any(|part| self.access.get(part).is_some_and(|rights| rights.has(right)))
    }

    /// Whether the caller may plainly read a path, and list it by itself. False says nothing.
    pub fn is_plain(&self, path: &Path) -> bool {
        let files = &self.policy.files;
        let make = || Plain::of(files, |root| self.is_direct(root, Rights::LIST));
        self.plain.get_or_init(make).holds(files, path)
    }

    pub fn decide<'a>(
        &self,
        path: &'a Path,
        action: fn(&'a Path) -> Action<'a>,
    ) -> Result<(), Denial> {
        let own = |denial| if self.is_own(path) { Ok(()) } else { Err(denial) };
        self.policy.decide(action(path)).or_else(own)
    }

    /// Like [`Self::decide`] for a change, which is reported if it is refused.
    pub fn allows<'a>(
        &mut self,
        caller: &Caller,
        path: &'a Path,
        action: fn(&'a Path) -> Action<'a>,
    ) -> bool {
        self.decide(path, action)
            .inspect_err(|denial| self.refused(caller, Access::Write, path, denial))
            .is_ok()
    }

    /// `scrap` says that the name is for a plain file, and if true that `mkstemp` asks for it.
    pub fn may_make<'a>(
        &mut self,
        caller: &Caller,
        place: &'a Place,
        action: fn(&'a Path) -> Action<'a>,
        scrap: Option<bool>,
    ) -> Option<Leave> {
        let Err(denial) = self.decide(&place.path, action) else { return Some(Leave::Granted) };
        let is_free = denial == Denial::NotGranted && place.kind.is_none();
        if is_free
            && (self.is_shared(&place.path)
                || scrap.is_some_and(|mkstemp| self.is_scrap(&place.path, mkstemp)))
        {
            return Some(Leave::IfFree);
        }
        // `mkdir -p` tries every folder on its way.
        if place.kind != Some(rustix::fs::FileType::Directory) {
            self.refused(caller, Access::Write, &place.path, &denial);
        }
        None
    }

    /// With no namespaces there is only the host's /tmp.
    pub fn is_shared(&self, path: &Path) -> bool {
        !self.plan.has_namespaces()
            && SHARED_FOLDERS.iter().any(|shared| path.parent() == Some(Path::new(shared)))
    }

    /// Whether this is a temporary name beside a file that is granted by name or by glob.
    fn is_scrap(&self, path: &Path, mkstemp: bool) -> bool {
        let (Some(folder), Some(name)) = (path.parent(), path.file_name()) else { return false };
        let is_beside = self.policy.files.of_kind(Kind::Write).any(|grant| match grant.glob {
            Some(_) => within(folder, &grant.root),
            None => grant.root.parent() == Some(folder) && !grant.root.is_dir(),
        });
        let is_numbered = || {
            let number =
                path.extension().is_some_and(|end| end.as_bytes().iter().all(u8::is_ascii_digit));
            let stem = path.with_extension("");
            number
                && (self.policy.decide(Action::Write(&stem)).is_ok() || self.is_scrap(&stem, false))
        };
        is_beside
            && (mkstemp
                || TEMPORARY.iter().any(|pattern| name_matches(pattern, name))
                || is_numbered())
    }

    /// Makes a name. A claimed one is noted first, so that no kill can leave it behind.
    pub fn make<T>(
        &mut self,
        place: &Place,
        leave: Leave,
        make: impl FnOnce() -> Result<T, Errno>,
    ) -> Result<T, Errno> {
        if leave == Leave::Granted {
            return make();
        }
        let litter = if self.is_shared(&place.path) { Leftover::Tree } else { Leftover::TempFile };
        self.litter.send(&(place.path.clone(), litter)).map_err(|_| Errno::IO)?;
        self.claimed.insert(place.path.clone());
        make().inspect_err(|_| self.release(&place.path))
    }

    /// For a name that has gone, which another process of the host may take next.
    pub fn release(&mut self, path: &Path) {
        if self.claimed.remove(path) {
            let _ = self.litter.send(&(path.to_owned(), Leftover::Kept));
        }
    }

    /// Attempts on what is guarded are counted apart, so that a flood of others cannot hide them.
    pub fn refused(&mut self, caller: &Caller, access: Access, target: &Path, denial: &Denial) {
        let reported =
            self.reported.entry((access, matches!(denial, Denial::Guarded(_)))).or_default();
        if reported.len() < MAX_REPORTED && !reported.contains(target) {
            reported.insert(target.to_owned());
            let _ = self.control.send(&Event::Observed(Attempt {
                access,
                target: target.to_owned(),
                program: caller.name(),
            }));
        }
    }

    /// Reports a canonical path that the jail does not have. The host may have it.
    pub fn missed(&mut self, caller: &Caller, access: Access, path: &Path) {
        let action = match access {
            Access::Write | Access::Change => Action::Write(path),
            Access::Exec => Action::Exec(path),
            _ => Action::Read(path),
        };
        let is_kernels = path.starts_with("/proc") || path.starts_with("/dev");
        if is_kernels || matches!(access, Access::Write | Access::Change) && self.is_own(path) {
            return;
        }
        if let Err(denial) = self.policy.decide(action) {
            self.refused(caller, access, path, &denial);
        }
    }
}
