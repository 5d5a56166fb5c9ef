//! The virtual environments that Poetry keeps for this project, outside it.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE;
use sha2::{Digest, Sha256};

use super::{Learner, private};
use crate::error::Result;

const CACHE: &str =
    if cfg!(target_os = "macos") { "Library/Caches/pypoetry" } else { ".cache/pypoetry" };

impl Learner<'_> {
    /// Shares those of the folders from the start up to the project's top, and of those up to two
    /// below the top. No file's content has a say, so a jail cannot name another project's.
    pub(super) fn poetry(&mut self) -> Result<()> {
        let (users, top) = (self.users("POETRY_CACHE_DIR", CACHE), &self.context.workspace);
        let venvs = private::matches(&users, "virtualenvs/*-py*");
        if venvs.is_empty() {
            return Ok(());
        }
        let around = self.context.start().ancestors().take_while(|it| it.starts_with(top));
        let below = ["*", "*/*"].into_iter().flat_map(|pattern| private::matches(top, pattern));
        let marks = Vec::from_iter(around.map(mark).chain(below.map(|it| mark(&top.join(it)))));
        let mut shared = Vec::new();
        for venv in venvs.iter().filter_map(|it| it.to_str()) {
            let name = venv.rsplit_once("-py").map_or(venv, |(name, _)| name);
            if marks.iter().any(|it| name.ends_with(it)) && self.read(&users.join(venv), true) {
                shared.push(venv.to_owned());
            }
        }
        if !shared.is_empty() {
            self.set("POETRY_CACHE_DIR", self.own(""));
            self.link(&users, &shared);
        }
        Ok(())
    }
}

/// Poetry names an environment `NAME-HASH-pyVERSION`, by a hash of its project's real path.
fn mark(folder: &Path) -> String {
    format!("-{:.8}", URL_SAFE.encode(Sha256::digest(folder.as_os_str().as_bytes())))
}
