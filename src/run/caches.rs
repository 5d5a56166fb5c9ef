//! Removes what jails have written into the caches among read-only packages, such as
//! `node_modules/.vite`. Tools load code from there, and the journal keeps nothing of it.
//!
//! Each run that may write such a cache holds a shared lock on one file of its project, and notes there
//! what is to be searched. The last run to end does the work, so no server loses its cache.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{Read, Seek, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustix::fs::{FlockOperation, flock};

use crate::error::{OrCannot, Result};
use crate::jail::cleanup;
use crate::journal::{self, CHANGE, Trees};
use crate::policy::Policy;
use crate::policy::files::Kind;
use crate::skill::hash::sha256;
use crate::state::ResolvedSkill;
use crate::text::{self, Style};

const FOLDER: &str = "package-caches";
const REMOVE: &str = "remove what a jail has written into the caches in node_modules";

pub struct Caches {
    /// A record is a time, a space, a tree that may have been written since, and a NUL.
    notes: File,
    policy: Arc<Policy>,
}

impl Caches {
    /// None if the run can write no such cache.
    pub fn hold(resolved: &ResolvedSkill) -> Result<Option<Self>> {
        let ResolvedSkill { state, context, policy, .. } = resolved;
        if policy.files.names.writable_caches.is_empty() {
            return Ok(None);
        }
        let path = state.folder(FOLDER)?.join(&sha256([&context.workspace])[..16]);
        let hold = || -> std::io::Result<File> {
            let file = File::options().read(true).append(true).create(true).open(&path)?;
            rustix::io::retry_on_intr(|| flock(&file, FlockOperation::LockShared))?;
            Ok(file)
        };
        let notes = hold().or_cannot(format_args!("lock {}", path.display()))?;
        Ok(Some(Self { notes, policy: policy.clone() }))
    }

    /// Call this before the first write. Whole trees are noted, as a jail can move a cache's project.
    pub fn note(&self) -> Result<()> {
        let (files, since) = (&self.policy.files, journal::now() - journal::TICK);
        if !files.names.has_transient_caches() {
            return Ok(());
        }
        let record = |root: &Path| {
            [format!("{since} ").as_bytes(), root.as_os_str().as_bytes(), b"\0"].concat()
        };
        let records = Vec::from_iter(files.of_kind(Kind::Write).flat_map(|it| record(&it.root)));
        (&self.notes).write_all(&records).or_cannot("note that a cache is written")
    }

    /// For the cleanup process, once the jail has gone. After a fault the notes stay for the next run.
    pub fn release(&self) {
        let _ = flock(&self.notes, FlockOperation::Unlock);
        if flock(&self.notes, FlockOperation::NonBlockingLockExclusive).is_ok() {
            if let Err(error) = self.remove_noted() {
                text::warn(&error.render_warning(Style::of(&std::io::stderr())));
            }
            let _ = flock(&self.notes, FlockOperation::Unlock);
        }
    }

    fn remove_noted(&self) -> Result<()> {
        let (mut notes, mut bytes) = (&self.notes, Vec::new());
        notes.rewind().and_then(|()| notes.read_to_end(&mut bytes)).or_cannot(REMOVE)?;
        let records = bytes.split(|byte| *byte == 0).filter_map(|record| {
            let (since, tree) = record.split_at(record.iter().position(|byte| *byte == b' ')?);
            let since: u64 = str::from_utf8(since).ok()?.parse().ok()?;
            Some((PathBuf::from(OsStr::from_bytes(&tree[1..])), since))
        });
        let mut records = Vec::from_iter(records);
        records.sort();
        records.dedup_by(|later, first| later.0 == first.0);
        // One tree's fault must not spare the caches of the next.
        let results = records.iter().map(|(tree, since)| self.remove_in(tree, *since));
        results.fold(Ok(()), Result::and)?;
        notes.set_len(0).or_cannot(REMOVE)
    }

    /// Removes each cache in which anything has changed since then. No link is followed.
    fn remove_in(&self, tree: &Path, since: u64) -> Result<()> {
        let (trees, names) = (Trees(vec![tree.to_owned()]), &self.policy.files.names);
        let remove = |cache: &Path| {
            let mut is_changed = trees.node(cache).or_cannot(REMOVE)?.changed() >= since;
            trees.walk(cache, |_, stat| {
                is_changed |= journal::Node::of(stat).changed() >= since;
                Ok(!is_changed)
            })?;
            if is_changed {
                let place = trees.place(cache, CHANGE).or_cannot(REMOVE)?;
                cleanup::remove_at(&place.folder, place.name.as_ref())
                    .or_cannot(format_args!("remove {}, which a jail wrote", cache.display()))?;
            }
            Ok(())
        };
        let mut removed = Ok(());
        trees.walk(tree, |path, _| {
            if names.cache_around(path) == Some(path) {
                removed = std::mem::replace(&mut removed, Ok(())).and(remove(path));
            }
            Ok(!path.parent().is_some_and(|folder| names.in_packages(folder)))
        })?;
        removed
    }
}
