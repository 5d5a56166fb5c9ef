//! What every jail may read on this OS, from `profiles/`.

use miniserde::Deserialize;

use crate::profiles;

profiles::embed!(static LINUX: Profile = "linux.yaml");
profiles::embed!(static MACOS: Profile = "macos.yaml");

#[derive(Deserialize)]
pub struct Profile {
    pub code: Vec<String>,
    pub read: Vec<String>,
    #[serde(rename = "mount-whole")]
    pub mount_whole: Vec<String>,
    pub special: Vec<String>,
    #[serde(rename = "not-in-root")]
    pub not_in_root: Vec<String>,
}

pub fn profile() -> &'static Profile {
    if cfg!(target_os = "macos") { &MACOS } else { &LINUX }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::paths::within;

    #[test]
    fn a_macs_system_folders_hold_no_second_name_for_the_users_files() {
        let mac = &*MACOS;
        assert!(mac.special.contains(&"/System/Volumes/Data".into()));
        for path in mac.code.iter().chain(&mac.read) {
            assert!(
                !mac.special
                    .iter()
                    .any(|it| within(it.as_ref(), path.as_ref())
                        || within(path.as_ref(), it.as_ref())),
                "{path:?}"
            );
        }
    }
}
