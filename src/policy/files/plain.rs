//! A short cut for the broker: most paths are plainly readable, and few rules can say otherwise.

use std::path::{Path, PathBuf};

use super::{FEW_GUARDS, Files};
use crate::paths::{below, steps, within, within_any};

/// Readable folders, each with the hidden places below it.
pub struct Plain(Vec<(PathBuf, Vec<PathBuf>)>);

impl Plain {
    /// Takes the granted folders that `suit`.
    pub fn of(files: &Files, suit: impl Fn(&Path) -> bool) -> Self {
        let whole = files.grants.iter().filter(|grant| grant.glob.is_none() && !files.folds);
        let roots = whole.map(|grant| &grant.root).filter(|it| suit(it) && files.read(it).is_ok());
        let with_hidden = |root: &PathBuf| {
            let hidden = files.guards.iter().filter(|(at, guard)| guard.hides && within(at, root));
            let hidden: Vec<_> = hidden.map(|(at, _)| at.clone()).collect();
            (hidden.len() <= FEW_GUARDS).then(|| (root.clone(), hidden))
        };
        Self(roots.filter_map(with_hidden).collect())
    }

    /// True only if `files` let the path be read and listed. False says nothing.
    pub fn holds(&self, files: &Files, path: &Path) -> bool {
        let is_ordinary = |(_, name)| files.names.guard_of(name).is_none_or(|guard| !guard.hides);
        self.0.iter().any(|(root, hidden)| {
            below(path, root)
                .is_some_and(|rest| !within_any(path, hidden) && steps(rest).all(is_ordinary))
        })
    }
}
