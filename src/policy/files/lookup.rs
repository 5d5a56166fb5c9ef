//! Grants and guards, looked up by a path's ancestors, so that a decision does not go through them
//! all.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::ops::Deref;
use std::path::{Path, PathBuf};

use musli::{Decode, Encode};

use super::{Grant, Guard, fold};
use crate::paths::{steps, within};

/// Values by canonical path.
pub type PathMap<T> = BTreeMap<OsString, Vec<T>>;

pub fn add<T>(map: &mut PathMap<T>, path: &Path, value: T) {
    map.entry(path.into()).or_default().push(value);
}

/// The values at a path and at each folder above it, outermost first.
pub fn above<'a, T>(map: &'a PathMap<T>, path: &Path) -> impl Iterator<Item = &'a T> {
    let folders = steps(path).map(|(folder, _)| folder.as_os_str());
    std::iter::once("/".as_ref()).chain(folders).filter_map(|folder| map.get(folder)).flatten()
}

/// The values at a path and below it.
pub fn below<'a, T>(map: &'a PathMap<T>, path: &Path) -> impl Iterator<Item = &'a T> {
    let after = map.range(path.join("").into_os_string()..);
    let inside = after.take_while(move |(at, _)| within(at.as_ref(), path));
    map.get(path.as_os_str()).into_iter().chain(inside.map(|(_, values)| values)).flatten()
}

/// A grant holds only under its own spelling.
#[derive(Clone, Debug, Default, Encode, Decode)]
pub struct Grants {
    all: Vec<Grant>,
    /// Positions in `all`, by root: of the grants without a glob, and of those with one.
    trees: PathMap<usize>,
    globs: PathMap<usize>,
}

impl Grants {
    pub fn push(&mut self, grant: Grant) {
        let map = if grant.glob.is_some() { &mut self.globs } else { &mut self.trees };
        add(map, &grant.root, self.all.len());
        self.all.push(grant);
    }

    /// The grants of a whole tree that holds this path.
    pub fn trees_over(&self, path: &Path) -> impl Iterator<Item = &Grant> {
        above(&self.trees, path).map(|at| &self.all[*at])
    }

    /// The grants whose root is this path or a folder above it.
    pub fn over(&self, path: &Path) -> impl Iterator<Item = &Grant> {
        self.trees_over(path).chain(above(&self.globs, path).map(|at| &self.all[*at]))
    }

    /// The grants whose root is this path or lies below it.
    pub fn under(&self, path: &Path) -> impl Iterator<Item = &Grant> {
        below(&self.trees, path).chain(below(&self.globs, path)).map(|at| &self.all[*at])
    }

    pub fn overlapping(&self, path: &Path) -> impl Iterator<Item = &Grant> {
        self.over(path).chain(self.under(path))
    }

    pub fn cover(&self, path: &Path) -> bool {
        self.over(path).any(|grant| grant.covers(path))
    }
}

impl Deref for Grants {
    type Target = [Grant];

    fn deref(&self) -> &[Grant] {
        &self.all
    }
}

impl FromIterator<Grant> for Grants {
    fn from_iter<I: IntoIterator<Item = Grant>>(grants: I) -> Self {
        let mut all = Self::default();
        grants.into_iter().for_each(|grant| all.push(grant));
        all
    }
}

/// A guard holds under every spelling: see [`fold`].
#[derive(Clone, Debug, Default, Encode, Decode)]
pub struct Guards {
    by_folded_path: PathMap<(PathBuf, Guard)>,
}

impl Guards {
    pub fn insert(&mut self, path: &Path, guard: &Guard) {
        let held = self.by_folded_path.entry(fold::path(path).into()).or_default();
        if !held.iter().any(|(at, other)| at == path && other == guard) {
            held.push((path.to_owned(), guard.clone()));
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = &(PathBuf, Guard)> {
        self.by_folded_path.values().flatten()
    }

    /// The guards that hold only for a file at this very path.
    pub fn of_file(&self, path: &Path) -> impl Iterator<Item = &Guard> {
        let held = self.by_folded_path.get(fold::path(path).as_os_str());
        held.into_iter().flatten().map(|(_, guard)| guard).filter(|guard| guard.is_file)
    }

    /// The other guards at a path and above it, outermost first.
    pub fn over(&self, path: &Path) -> impl Iterator<Item = &Guard> {
        let found: Vec<_> = above(&self.by_folded_path, &fold::path(path)).collect();
        found.into_iter().map(|(_, guard)| guard).filter(|guard| !guard.is_file)
    }

    /// The guards at a path and below it.
    pub fn under(&self, path: &Path) -> Vec<&(PathBuf, Guard)> {
        below(&self.by_folded_path, &fold::path(path)).collect()
    }
}
