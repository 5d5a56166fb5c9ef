//! What every jail may read on this OS, from `profiles/`.

use std::path::PathBuf;
use std::sync::LazyLock;

use miniserde::Deserialize;

use crate::profiles;

profiles::embed!(static LINUX: Profile = "linux.yaml");
profiles::embed!(static MACOS: Profile = "macos.yaml");

#[derive(Deserialize)]
struct Profile {
    code: Vec<String>,
    read: Vec<String>,
    #[serde(rename = "mount-whole")]
    mount_whole: Vec<String>,
    special: Vec<String>,
    #[serde(rename = "not-in-root")]
    not_in_root: Vec<String>,
}

pub struct System {
    pub code: Vec<PathBuf>,
    pub read: Vec<PathBuf>,
    pub mount_whole: Vec<PathBuf>,
    pub special: Vec<PathBuf>,
    pub not_in_root: Vec<PathBuf>,
}

pub fn profile() -> &'static System {
    static SYSTEM: LazyLock<System> =
        LazyLock::new(|| as_paths(if cfg!(target_os = "macos") { &MACOS } else { &LINUX }));
    &SYSTEM
}

fn as_paths(profile: &Profile) -> System {
    let paths = |texts: &[String]| texts.iter().map(PathBuf::from).collect();
    System {
        code: paths(&profile.code),
        read: paths(&profile.read),
        mount_whole: paths(&profile.mount_whole),
        special: paths(&profile.special),
        not_in_root: paths(&profile.not_in_root),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::paths::within;

    #[test]
    fn a_macs_system_folders_hold_no_second_name_for_the_users_files() {
        let mac = as_paths(&MACOS);
        assert!(mac.special.contains(&"/System/Volumes/Data".into()));
        for path in mac.code.iter().chain(&mac.read) {
            assert!(!mac.special.iter().any(|it| within(it, path) || within(path, it)), "{path:?}");
        }
    }
}
