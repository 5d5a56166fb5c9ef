//! What the journal has to know of git's files.
//!
//! git is only ever run in an empty repository of our own, so that no setting or hook of the project
//! can start a program.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::time::Duration;

use super::{Journal, copies};
use crate::policy::programs::HostCommand;
use crate::{paths, textfile};

/// The most that is read of a file of refs.
pub const MAX_REFS: u64 = 16 << 20;
/// A FIFO in place of an object would keep git waiting for ever.
const PATIENCE: Duration = Duration::from_secs(10);

/// The git folder that a path is in, and the rest of the path.
pub fn inside(path: &Path) -> Option<(&Path, &Path)> {
    let (folder, _) = paths::steps(path).find(|(_, name)| *name == ".git")?;
    Some((folder, paths::below(path, folder)?))
}

pub fn is_index(path: &Path) -> bool {
    path.ends_with("index") && inside(path).is_some_and(|(_, rest)| !has_part(rest, "refs"))
}

pub fn holds_refs(path: &Path) -> bool {
    inside(path).is_some_and(|(_, rest)| {
        !has_part(rest, "logs")
            && (has_part(rest, "refs") || rest.ends_with("HEAD") || rest.ends_with("packed-refs"))
    })
}

/// Whether a path is an object, a pack or a folder of them.
pub fn is_object(path: &Path) -> bool {
    let Some((_, rest)) = inside(path).filter(|(_, rest)| !has_part(rest, "refs")) else {
        return false;
    };
    let below = rest.iter().skip_while(|name| *name != "objects").map(OsStr::to_string_lossy);
    let is_hex = |text: &str| text.bytes().all(|byte| byte.is_ascii_hexdigit());
    match &Vec::from_iter(below)[..] {
        [_, pack, name] if pack == "pack" => name.starts_with("pack-"),
        [_, fan, rest @ ..] => fan.len() == 2 && is_hex(fan) && rest.iter().all(|it| is_hex(it)),
        _ => false,
    }
}

pub fn has_part(path: &Path, name: &str) -> bool {
    path.iter().any(|part| part == name)
}

/// The git folder of a working tree, and the one that all its repository's trees share.
pub fn folders(top: &Path) -> Option<(PathBuf, PathBuf)> {
    let named = |file: PathBuf, prefix: &str| {
        let text = String::from_utf8(textfile::read_bytes(&file, 4096).ok()?).ok()?;
        file.with_file_name(text.strip_prefix(prefix)?.trim_end()).canonicalize().ok()
    };
    let own = named(top.join(".git"), "gitdir: ").or(top.join(".git").canonicalize().ok())?;
    let common = named(own.join("commondir"), "").unwrap_or(own.clone());
    Some((own, common))
}

impl Journal {
    /// It is removed when it is dropped.
    pub(super) fn empty_repository(
        &self,
    ) -> Option<impl std::ops::Deref<Target = PathBuf> + use<>> {
        let top = scopeguard::guard(self.scratch().ok()?, |top| drop(fs::remove_dir_all(top)));
        for folder in [".git/objects", ".git/refs", ".git/info"] {
            fs::create_dir_all(top.join(folder)).ok()?;
        }
        fs::write(top.join(".git/HEAD"), "ref: refs/heads/main\n").ok().map(|()| top)
    }

    /// What git prints, if it succeeds. It reads the user's own settings, for their ignore file.
    pub(super) fn git(
        &self,
        repository: &Path,
        arguments: &[&OsStr],
        objects: Option<&Path>,
    ) -> Option<Vec<u8>> {
        let words = ["git", "-c", "core.fsmonitor=false", "-c", "log.showSignature=false"];
        let git = HostCommand::find(&words.map(String::from), &self.context)?;
        let env = ["HOME", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL"].into_iter();
        let mut command =
            git.command(env.filter_map(|it| Some((it.into(), self.context.var(it)?.into()))));
        command.args(arguments).current_dir(repository).env("GIT_DIR", repository.join(".git"));
        command.envs(objects.map(|folder| ("GIT_OBJECT_DIRECTORY", folder)));
        let mut child = command.spawn().ok()?;
        let (mut output, (done, result)) = (child.stdout.take()?, mpsc::channel());
        std::thread::scope(|scope| {
            scope.spawn(move || {
                let mut bytes = Vec::new();
                done.send(output.read_to_end(&mut bytes).map(|_| bytes))
            });
            let bytes = result.recv_timeout(PATIENCE).inspect_err(|_| drop(child.kill()));
            child.wait().ok().filter(|status| status.success()).and(bytes.ok()?.ok())
        })
    }

    /// The hash of what an index has staged, with the marks that hide a file from `git status`.
    pub(super) fn staged(&self, mut index: &File) -> Option<String> {
        let scratch = self.empty_repository()?;
        io::copy(&mut index, &mut File::create_new(scratch.join(".git/index")).ok()?).ok()?;
        let arguments = ["ls-files", "--stage", "-v", "-z"].map(OsStr::new);
        copies::hash(&self.git(&scratch, &arguments, None)?[..]).ok()
    }
}
