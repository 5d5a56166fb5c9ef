//! What every jail may read on this OS, from `profiles/`.

use std::path::PathBuf;
use std::sync::LazyLock;

use crate::error::Result;
use crate::profiles;
use crate::yaml::Node;

pub struct System {
    pub code: Vec<PathBuf>,
    pub read: Vec<PathBuf>,
    pub mount_whole: Vec<PathBuf>,
    pub special: Vec<PathBuf>,
    pub not_in_root: Vec<PathBuf>,
}

pub fn profile() -> &'static System {
    static PROFILE: LazyLock<System> = LazyLock::new(|| match cfg!(target_os = "macos") {
        true => profiles::load!("macos.yaml", read),
        false => profiles::load!("linux.yaml", read),
    });
    &PROFILE
}

fn read(file: &Node) -> Result<System> {
    let paths = |key| file.texts(key).map(|texts| texts.into_iter().map(PathBuf::from).collect());
    Ok(System {
        code: paths("code")?,
        read: paths("read")?,
        mount_whole: paths("mount-whole")?,
        special: paths("special")?,
        not_in_root: paths("not-in-root")?,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::paths::within;

    #[test]
    fn a_macs_system_folders_hold_no_second_name_for_the_users_files() {
        let mac = profiles::load!("macos.yaml", read);
        assert!(mac.special.contains(&"/System/Volumes/Data".into()));
        for path in mac.code.iter().chain(&mac.read) {
            assert!(!mac.special.iter().any(|it| within(it, path) || within(path, it)), "{path:?}");
        }
    }
}
