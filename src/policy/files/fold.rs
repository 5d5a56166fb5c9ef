//! Names that a Mac's file system takes for one: it ignores letter case and Unicode form.
//!
//! What exists is resolved to its spelling on disk. For the rest no Unicode table is needed: few
//! characters fold to ASCII, and any two names that do not fold to ASCII are taken for the same.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use musli::{Decode, Encode};

use super::{Cause, Files, Guard};
use crate::paths::{below, within};

/// Every other character that case folding and decomposition turn into ASCII alone.
pub const ALIASES: [(char, &str); 13] = [
    ('\u{17f}', "s"),  // long s
    ('\u{212a}', "k"), // Kelvin sign
    ('\u{37e}', ";"),  // Greek question mark
    ('\u{1fef}', "`"), // Greek varia
    ('\u{df}', "ss"),  // sharp s, small and capital
    ('\u{1e9e}', "ss"),
    ('\u{fb00}', "ff"), // ligatures
    ('\u{fb01}', "fi"),
    ('\u{fb02}', "fl"),
    ('\u{fb03}', "ffi"),
    ('\u{fb04}', "ffl"),
    ('\u{fb05}', "st"),
    ('\u{fb06}', "st"),
];

/// A guarded place that does not exist, and so could be made under another spelling.
#[derive(Clone, Debug, Encode, Decode)]
pub struct Unmade {
    /// The nearest folder above it that exists.
    pub folder: PathBuf,
    pub rest: PathBuf,
    pub guard: Guard,
}

pub fn has_alias(name: &OsStr) -> bool {
    let is_alias = |c| ALIASES.iter().any(|(alias, _)| *alias == c);
    !name.is_ascii() && name.to_string_lossy().chars().any(is_alias)
}

pub fn fold(text: impl AsRef<OsStr>) -> String {
    let (text, mut folded) = (text.as_ref().to_string_lossy(), String::new());
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    for c in text.chars() {
        match ALIASES.iter().find(|(alias, _)| *alias == c) {
            Some((_, ascii)) => folded += ascii,
            None => folded.extend(c.to_lowercase()),
        }
    }
    folded
}

/// Whether a relative path could be a guarded one, as far as the shorter of them goes.
pub fn may_overlap(path: &Path, guarded: &Path) -> bool {
    let mut names = path.iter().zip(guarded.iter().map(fold));
    names.all(|(name, guarded)| fold(name) == guarded || !name.is_ascii() && !guarded.is_ascii())
}

impl Unmade {
    fn covers(&self, path: &Path) -> bool {
        below(path, &self.folder).is_some_and(|rest| {
            may_overlap(rest, &self.rest) && rest.iter().count() >= self.rest.iter().count()
        })
    }
}

impl Files {
    /// From now on, a carve-out holds under every spelling. A grant still has only its own.
    pub fn fold(&mut self) {
        let places = self.guards.iter().chain(self.remote.iter().map(|(at, guard)| (at, guard)));
        let unmade = places.filter_map(|(place, guard)| {
            let folder = place.ancestors().find(|it| it.symlink_metadata().is_ok())?;
            let rest = below(place, folder).filter(|_| folder != place)?;
            Some(Unmade { folder: folder.into(), rest: rest.into(), guard: guard.clone() })
        });
        self.unmade = unmade.collect();
        self.folds = true;
    }

    /// What carves out another spelling of this path.
    pub(super) fn carved_alias(&self, path: &Path, write: bool) -> Option<Cause> {
        let folded = PathBuf::from(fold(path));
        let placed = self.guards.iter().filter(|(at, _)| within(&folded, fold(at).as_ref()));
        let unmade = self.unmade.iter().filter(|it| it.covers(path)).map(|it| &it.guard);
        let mut guards = placed.map(|(_, guard)| guard).chain(unmade);
        let cause = guards.find(|guard| write || guard.hides).map(|guard| guard.cause.clone());
        cause.or_else(|| self.names.protects_alias(path).filter(|_| write))
    }
}
