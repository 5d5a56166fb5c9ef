//! Python's virtual environments: the one case where a link in the workspace may lead out of it.

use std::ffi::OsStr;
use std::path::Path;

use super::profile::{PROFILE, is_named};
use super::search::Found;
use super::{Resolver, header, is_script, needs, trust};
use crate::error::{Origin, Result};
use crate::policy::Context;

const NAMES: [&str; 2] = ["python", "pypy"];
const CONFIG: &str = "pyvenv.cfg";

/// Whether a venv gives its interpreter this name. Python 3.14 adds the last one.
pub fn is_python(name: &OsStr) -> bool {
    is_named(name, &NAMES) || name == "\u{1d70b}thon"
}

impl Resolver<'_> {
    /// A venv that nobody listed. Its Python may start only if it is one of the host's.
    pub(super) fn add_venv(&mut self, root: &Path, origin: &Origin) -> Result<()> {
        for name in ["python", "python3"] {
            let Some(file) = Found::at(&root.join("bin").join(name)) else { continue };
            if base(&file, self.context).is_some() {
                self.add(&file, origin)?;
            }
        }
        Ok(())
    }

    /// If `file` is the Python of a venv, adds that venv and its base.
    pub(super) fn add_venv_around(&mut self, file: &Found, origin: &Origin) -> Result<()> {
        let Some(base) = base(file, self.context) else { return Ok(()) };
        let root = needs::prefix(&file.as_written);
        // In the workspace all of it becomes read-only. Elsewhere it may share a project's folder.
        let untrusted = self.context.untrusted_root(root).is_some();
        let parts: &[&str] = if untrusted { &[""] } else { &["bin", "lib", "lib64", CONFIG] };
        for part in parts.iter().filter_map(|part| Found::at(&root.join(part))) {
            if part.path.starts_with(root) && !self.add_tree(&part, origin) {
                self.add_data(&part, origin);
            }
        }
        self.add(&base, origin)
    }
}

/// The installed Python that `file` links to or is a copy of, if `file` is in a venv.
pub fn base(file: &Found, context: &Context) -> Option<Found> {
    if !is_named(file.name(), &NAMES) {
        return None;
    }
    let root = needs::prefix(&file.as_written);
    // A planted link must not lead to some other venv of the user's.
    let foreign: Vec<_> =
        file.links.iter().filter(|it| !it.at.starts_with(root)).cloned().collect();
    if foreign.iter().any(|link| context.untrusted_root(&link.at).is_some())
        || context.way_out(&foreign, root).is_some()
    {
        return None;
    }
    let config = header::contents(&root.join(CONFIG), 4096)?;
    if !file.path.starts_with(root) {
        return Found::at(&file.path).filter(|base| is_real(base, context));
    }
    let config = String::from_utf8_lossy(&config);
    let mut entries = config.lines().filter_map(|line| line.split_once('='));
    let (_, home) = entries.find(|(key, _)| key.trim() == "home")?;
    let names = [file.real_name(), "python3".as_ref()].into_iter();
    let bases = names.filter_map(|name| Found::at(&Path::new(home.trim()).join(name)));
    let mut bases = bases.map(|base| Found { as_written: base.path.clone(), ..base });
    bases.find(|base| is_real(base, context) && is_copy(file, base))
}

fn is_real(file: &Found, context: &Context) -> bool {
    let mut python = PROFILE.needs.iter().filter(|needs| *needs.names == NAMES);
    file.is_program()
        && is_named(file.real_name(), &NAMES)
        && trust::is_hosts_own(file, context)
        && !needs::prefix(&file.path).join(CONFIG).exists()
        && python.any(|python| needs::is_installed(python, needs::prefix(&file.path), context))
        && !is_script(file)
}

fn is_copy(file: &Found, base: &Found) -> bool {
    let size = |file: &Found| file.facts.as_ref().map(|facts| facts.len());
    let bytes = |file: &Found| header::contents(&file.path, size(file)?);
    size(file) == size(base) && bytes(file).is_some_and(|copy| Some(copy) == bytes(base))
}
