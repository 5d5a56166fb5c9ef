//! A folder that only its user can write, whose files are replaced atomically.
//!
//! What is kept in it, and under which names, is up to `state` and to the caches of `policy`.

mod atomic;
mod disk;
mod transaction;

use std::fs::DirBuilder;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use atomic::{LockedFolder, write_atomic, write_users_file};
pub use disk::{Supply, has_room, mount_point};
pub use transaction::Transaction;

use crate::error::{Error, OrCannot, Result, Source};
use crate::paths;
use crate::{textfile, yaml};

#[derive(Clone, Debug)]
pub struct Store {
    root: PathBuf,
}

impl Store {
    /// The state folder at an absolute path.
    pub fn at(path: &Path) -> Result<Self> {
        let found = paths::resolve(path).or_cannot(format_args!("resolve {}", path.display()))?;
        Ok(Self { root: found.path })
    }

    /// Canonical. It need not exist yet.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// A folder inside the state folder, created for the user alone if it is not there.
    pub fn folder(&self, relative: impl AsRef<Path>) -> Result<PathBuf> {
        let create = |path: &Path| {
            let created = DirBuilder::new().recursive(true).mode(0o700).create(path);
            created.or_cannot(format_args!("create the folder {}", path.display()))
        };
        if !textfile::is_present(&self.root) {
            create(&self.root)?;
        }
        self.check_private()?;
        let folder: PathBuf = self.root.join(relative).components().collect();
        create(&folder)?;
        Ok(folder)
    }

    /// A YAML file of the state folder, if it is there.
    pub fn read(&self, relative: impl AsRef<Path>) -> Result<Option<Arc<Source>>> {
        self.read_up_to(relative, yaml::MAX_BYTES)
    }

    pub fn read_up_to(
        &self,
        relative: impl AsRef<Path>,
        most: usize,
    ) -> Result<Option<Arc<Source>>> {
        self.recover()?;
        let path = self.root.join(relative);
        if !textfile::is_present(&path) {
            return Ok(None);
        }
        self.check_private()?;
        textfile::read(&path, most).map(Some)
    }

    /// Whoever can write the state folder can grant rights in the user's name.
    pub fn check_private(&self) -> Result<()> {
        let root = self.root.display();
        let found = self.root.metadata().or_cannot(format_args!("use the state folder {root}"))?;
        let elsewhere = "set SKILLJAIL_HOME to a folder of your own".to_owned();
        let (fault, remedy) = if !found.is_dir() {
            ("is not a folder", elsewhere)
        } else if found.uid() != rustix::process::geteuid().as_raw() {
            ("belongs to another user", elsewhere)
        } else if found.mode() & 0o022 != 0 {
            (
                "can be written by other users",
                format!("check what it holds, then `chmod 700 {root}`"),
            )
        } else {
            return Ok(());
        };
        Err(Error::new(format!("the state folder {root} {fault}")).help(remedy))
    }
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    fn scratch() -> (tempfile::TempDir, Store) {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::at(&folder.path().join("state")).unwrap();
        (folder, store)
    }

    fn mode(path: &Path) -> u32 {
        path.metadata().unwrap().mode() & 0o777
    }

    #[test]
    fn nothing_is_created_until_a_folder_is_asked_for_and_then_it_is_private() {
        let (_folder, store) = scratch();
        assert!(store.read("config.yaml").unwrap().is_none());
        assert!(!store.root().exists());
        let inner = store.folder("a/b").unwrap();
        assert_eq!([store.root(), &store.root().join("a"), &inner].map(mode), [0o700; 3]);
    }

    #[test]
    fn a_state_folder_that_others_can_write_is_neither_used_nor_believed() {
        let (_folder, store) = scratch();
        write_atomic(&store.folder("").unwrap().join("config.yaml"), "accept: [landlock]").unwrap();
        assert_eq!(store.read("config.yaml").unwrap().unwrap().text, "accept: [landlock]");
        for open in [0o770, 0o707] {
            fs::set_permissions(store.root(), fs::Permissions::from_mode(open)).unwrap();
            assert!(
                store.read("config.yaml").unwrap_err().message.contains("written by other users")
            );
            assert!(store.folder("audit").is_err() && !store.root().join("audit").exists());
        }
    }

    #[test]
    fn a_state_folder_of_another_user_is_refused() {
        let (_folder, mut store) = scratch();
        if rustix::process::geteuid().is_root() {
            std::os::unix::fs::chown(store.folder("").unwrap(), Some(4242), None).unwrap();
        } else {
            store = Store::at(Path::new("/usr")).unwrap();
        }
        assert!(store.folder("").unwrap_err().message.contains("belongs to another user"));
    }

    #[test]
    fn a_replaced_file_is_always_whole_and_no_draft_is_left() {
        let (_folder, store) = scratch();
        let path = &store.folder("").unwrap().join("file");
        std::thread::scope(|scope| {
            for byte in 0..4 {
                scope.spawn(move || {
                    for _ in 0..5 {
                        write_atomic(path, [byte; 50_000]).unwrap();
                        let found = fs::read(path).unwrap();
                        assert!(found == [found[0]; 50_000]);
                    }
                });
            }
        });
        assert_eq!(mode(path), 0o600);
        assert!(write_atomic(&store.folder("folder").unwrap(), "text").is_err());
        assert_eq!(store.root().read_dir().unwrap().count(), 2);
    }
}
