//! File rules on scratch trees.

mod fold;
mod git;
mod properties;
mod rules;
mod search;

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use super::*;
use crate::error::Result;
use crate::policy::{Action, Context, Policy};
use crate::skill::Bundle;
use crate::store::Store;

pub const EDIT: &str = "fs: { write: [$WORKSPACE] }";

/// A host in a scratch folder. A path is `~/x`, `/x` for that folder, or relative to the workspace.
pub struct Host {
    _folder: tempfile::TempDir,
    pub root: PathBuf,
    pub context: Context,
}

impl Host {
    pub fn new() -> Self {
        Self::working_in("home/work")
    }

    fn working_in(workspace: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        let context = Context {
            skill: root.join("skill"),
            workspace: root.join(workspace),
            home: root.join("home"),
            tmp: root.join("runs/tmp"),
            state: root.join("home/.skilljail"),
            private: root.join("home/.skilljail/private/demo"),
            env: [("PATH".into(), root.join("bin").into())].into(),
            ..Context::default()
        };
        for folder in [&context.skill, &context.workspace, &context.home] {
            fs::create_dir_all(folder).unwrap();
        }
        Self { _folder: folder, root, context }
    }

    pub fn path(&self, path: &str) -> PathBuf {
        let full = match path.split_once('/') {
            Some(("~", rest)) => self.context.home.join(rest),
            Some(("", rest)) => self.root.join(rest),
            _ => self.context.workspace.join(path),
        };
        full.components().collect()
    }

    fn new_path(&self, path: &str) -> PathBuf {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        path
    }

    /// `@` in the text stands for the scratch folder.
    pub fn file(&self, path: &str, text: &str) {
        fs::write(self.new_path(path), text.replace('@', self.root.to_str().unwrap())).unwrap();
    }

    pub fn program(&self, path: &str) {
        self.file(path, "");
        fs::set_permissions(self.path(path), fs::Permissions::from_mode(0o755)).unwrap();
    }

    pub fn link(&self, link: &str, target: &str) {
        symlink(self.path(target), self.new_path(link)).unwrap();
    }

    fn set(&mut self, name: &str, path: &str) {
        self.context.env.insert(name.into(), self.path(path).into());
    }

    fn state(&self) -> Store {
        Store::at(&self.context.state).unwrap()
    }

    pub fn resolve(&self, manifest: &str) -> Result<Policy> {
        let manifest = crate::manifest::parse("test.yaml", manifest)?;
        Policy::resolve(
            &manifest,
            &Bundle::default(),
            &self.context,
            &Default::default(),
            &self.state(),
        )
    }

    #[track_caller]
    fn refuses(&self, manifest: &str, cause: &str) {
        let message = self.resolve(manifest).map(drop).expect_err(manifest).message;
        assert!(message.contains(cause), "{manifest}: {message}");
    }

    /// Each row gives the rights (`rw`, `r` or `-`) that its paths must have.
    #[track_caller]
    fn gives(&self, manifest: &str, rows: &[(&str, &[&str])]) -> Policy {
        let policy = self.resolve(manifest).unwrap();
        for (expected, paths) in rows {
            for path in *paths {
                assert_eq!(rights(&policy, &self.path(path)), *expected, "{path}");
            }
        }
        policy
    }
}

fn rights(policy: &Policy, path: &Path) -> &'static str {
    match [Action::Read(path), Action::Write(path)].map(|action| policy.decide(action).is_ok()) {
        [true, true] => "rw",
        [true, false] => "r",
        [false, true] => "w",
        [false, false] => "-",
    }
}

pub fn declaring(manifest: &str, classes: &[&str]) -> String {
    let entry = |class| format!("{{ class: {class}, why: the job needs to do so }}");
    format!("{manifest}\ndeclare: [{}]", classes.iter().map(entry).collect::<Vec<_>>().join(", "))
}

pub fn random_path(rng: &mut fastrand::Rng, parts: &[&str], most: usize) -> String {
    let parts = (0..rng.usize(1..=most)).map(|_| parts[rng.usize(..parts.len())]);
    parts.collect::<Vec<_>>().join("/")
}
