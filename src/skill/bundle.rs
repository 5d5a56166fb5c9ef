//! One bounded walk over a skill's folder.

use std::collections::HashSet;
use std::fs::{self, FileType};
use std::io::Read;
use std::path::{Path, PathBuf};

use crate::error::{Error, OrCannot, Result};
use crate::{paths, textfile};

/// Files, folders and links together.
pub const MAX_ENTRIES: usize = 100_000;
pub const MAX_DEPTH: usize = 64;

#[derive(Clone, Debug, Default)]
pub struct Bundle {
    /// Regular files and the links that work, relative and sorted.
    pub files: Vec<PathBuf>,
    /// Those of the files that Python has cached beside a script, as absolute paths. They come and
    /// go when the user runs the script, so no lock covers them, and no jail can read them.
    pub bytecode: Vec<PathBuf>,
    /// The canonical targets of links into the Nix store, sorted.
    pub store_links: Vec<PathBuf>,
    /// Every other link that leaves the skill (relative), and where it leads. It grants nothing.
    pub stray_links: Vec<(PathBuf, PathBuf)>,
    /// The links that lead in a circle, relative.
    pub loops: Vec<PathBuf>,
    /// FIFOs, sockets and devices, relative.
    pub specials: Vec<PathBuf>,
}

impl Bundle {
    pub(super) fn walk(root: &Path, store: &Path, most: usize) -> Result<Self> {
        let (bundle, targets) = Default::default();
        let mut walk = Walk { root, store, most, seen: 0, bundle, targets };
        walk.folder(root, Path::new(""), 0)?;
        walk.bundle.store_links.extend(walk.targets);
        walk.bundle.store_links.sort();
        Ok(walk.bundle)
    }
}

pub const BYTECODE_FOLDER: &str = "__pycache__";

/// Installed packages are left out, as they hold too many such files to hide each.
pub fn has_bytecode_name(relative: &Path) -> bool {
    relative.parent().is_some_and(|folder| folder.ends_with(BYTECODE_FOLDER))
        && relative.extension().is_some_and(|ending| ending == "pyc")
        && !relative.iter().any(|name| name == "site-packages")
}

/// Whether a file is what an import writes: it has a source, and Python uses it only while that has
/// the time and size in its header. The other kind (PEP 552) can run whatever the source says.
fn is_cache(file: &Path) -> bool {
    let module = file.file_prefix().unwrap_or_default();
    let source = file.ancestors().nth(2).map(|folder| folder.join(module).with_extension("py"));
    let mut header = [0; 8];
    source.is_some_and(|source| source.is_file())
        && textfile::open(file).and_then(|mut file| file.read_exact(&mut header)).is_ok()
        && header[2..] == *b"\r\n\0\0\0\0"
}

struct Walk<'a> {
    root: &'a Path,
    store: &'a Path,
    most: usize,
    seen: usize,
    bundle: Bundle,
    targets: HashSet<PathBuf>,
}

impl Walk<'_> {
    /// `real` is the canonical path of the folder that the skill calls `relative`.
    fn folder(&mut self, real: &Path, relative: &Path, depth: usize) -> Result<()> {
        if depth > MAX_DEPTH {
            return Err(self.too_big(format!("folders nested more than {MAX_DEPTH} deep")));
        }
        for (name, kind) in self.list(real)? {
            let path = relative.join(&name);
            if kind.is_file() {
                if has_bytecode_name(&path) && real.starts_with(self.root) {
                    self.bundle.bytecode.extend(Some(real.join(name)).filter(|it| is_cache(it)));
                }
                self.bundle.files.push(path);
            } else if kind.is_dir() {
                self.folder(&real.join(name), &path, depth + 1)?;
            } else if kind.is_symlink() {
                self.link(real, &name, path, depth)?;
            } else {
                self.bundle.specials.push(path);
            }
        }
        Ok(())
    }

    fn list(&mut self, folder: &Path) -> Result<Vec<(PathBuf, FileType)>> {
        let mut entries = fs::read_dir(folder)
            .and_then(|entries| {
                let entries = entries.take(self.most - self.seen + 1);
                entries
                    .map(|entry| entry.and_then(|it| Ok((it.file_name().into(), it.file_type()?))))
                    .collect::<std::io::Result<Vec<(PathBuf, FileType)>>>()
            })
            .or_cannot(format_args!("list {}", folder.display()))?;
        self.seen += entries.len();
        if self.seen > self.most {
            return Err(self.too_big(format!("more than {} files and folders", self.most)));
        }
        entries.sort_unstable_by(|a, b| a.0.as_os_str().cmp(b.0.as_os_str()));
        Ok(entries)
    }

    fn link(&mut self, folder: &Path, name: &Path, path: PathBuf, depth: usize) -> Result<()> {
        // A loop of links leads nowhere: it is neither a file nor a way out.
        let Ok(paths::Resolved { path: target, .. }) = paths::resolve_from(folder, name) else {
            self.bundle.loops.push(path);
            return Ok(());
        };
        if target.starts_with(self.root) {
            self.bundle.files.push(path);
        } else if !target.starts_with(self.store) || target == self.store || !target.exists() {
            self.bundle.stray_links.push((path, target));
        } else if self.targets.insert(target.clone()) && target.is_dir() {
            self.folder(&target, &path, depth + 1)?;
        } else {
            self.bundle.files.push(path);
        }
        Ok(())
    }

    fn too_big(&self, what: String) -> Error {
        Error::new(format!("the skill {} has {what}", self.root.display()))
            .help("keep in a skill's folder only what the skill needs")
    }
}
