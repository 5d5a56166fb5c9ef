//! The hash of each file of a skill, and of all of them together.

use std::collections::{BTreeMap, HashSet};
use std::ffi::OsStr;
use std::io::{self, Read};
use std::path::Path;

use sha2::{Digest, Sha256};

use super::{Bundle, Kind, Skill};
use crate::error::{OrCannot, Result};
use crate::text::hex;
use crate::textfile;

pub(super) const MAX_BYTES: u64 = 1 << 30;

/// Each file's hash, by its path inside the skill.
pub type Files = BTreeMap<String, String>;

pub fn files(skill: &Skill) -> Result<Files> {
    of_bundle(skill, skill.bundle()?)
}

/// The files that a lock covers: all but the cached bytecode.
pub fn locked(skill: &Skill) -> Result<Files> {
    let mut bundle = skill.bundle()?;
    let cached: HashSet<_> = bundle.bytecode.drain(..).collect();
    bundle.files.retain(|file| !cached.contains(&skill.root.join(file)));
    of_bundle(skill, bundle)
}

fn of_bundle(skill: &Skill, bundle: Bundle) -> Result<Files> {
    let mut left = MAX_BYTES;
    let mut content =
        |path: &Path| of_file(path, &mut left).or_cannot(format_args!("hash {}", path.display()));
    if matches!(skill.kind, Kind::Command) {
        let name = skill.place.file_name().unwrap_or_default();
        return Ok([(key(name.as_ref()), content(&skill.root)?)].into());
    }
    let strays = bundle.stray_links.iter().map(|(link, _)| (link, true));
    let mut files = Files::new();
    for (relative, strays) in bundle.files.iter().map(|file| (file, false)).chain(strays) {
        if is_bookkeeping(relative) {
            continue;
        }
        let path = skill.root.join(relative);
        // A stray link grants a jail nothing, but the harness follows it to instructions.
        let is_prose = path.extension().is_some_and(|it| it.eq_ignore_ascii_case("md"));
        let behind = if strays && !is_prose { path.join("SKILL.md") } else { path.clone() };
        let hash = if behind.is_file() {
            content(&behind)?
        } else {
            let target = path.canonicalize().or_else(|_| path.read_link());
            let target = target.or_cannot(format_args!("hash {}", path.display()))?;
            let target = target.strip_prefix(&skill.root).unwrap_or(&target);
            format!("link:{}", sha256([target]))
        };
        files.insert(key(relative), hash);
    }
    Ok(files)
}

/// What changes while the skill stays the same: git's and Finder's records, and the marks that
/// Claude Code leaves in a plugin.
pub fn is_bookkeeping(file: &Path) -> bool {
    let text = file.to_str().unwrap_or_default();
    let is_mark = text.strip_prefix(".in_use/").is_some_and(|pid| pid.parse::<u32>().is_ok());
    is_mark || matches!(text, ".DS_Store" | ".orphaned_at") || file.starts_with(".git")
}

pub fn tree(files: &Files) -> String {
    sha256(files.iter().flat_map(|(path, hash)| [path, hash]))
}

/// The hash of a list of texts. Each is led by its length, so no two lists give the same bytes.
pub fn sha256(parts: impl IntoIterator<Item = impl AsRef<OsStr>>) -> String {
    let mut hasher = Sha256::new();
    for part in parts {
        let bytes = part.as_ref().as_encoded_bytes();
        hasher.update((bytes.len() as u64).to_be_bytes());
        hasher.update(bytes);
    }
    hex(&hasher.finalize())
}

/// As `sha256sum` prints it.
pub fn of_text(text: &str) -> String {
    hex(&Sha256::digest(text))
}

/// A path as text. Only an escaped one holds a backslash, so no two paths give the same text.
fn key(path: &Path) -> String {
    match path.to_str().filter(|text| !text.contains('\\')) {
        Some(text) => text.to_owned(),
        None => path.as_os_str().as_encoded_bytes().escape_ascii().to_string(),
    }
}

/// `left` is how many bytes the skill may still hold.
fn of_file(path: &Path, left: &mut u64) -> io::Result<String> {
    let file = textfile::open(path)?;
    let size = file.metadata()?.len();
    let too_big = || io::Error::other(format!("the skill is larger than {} GiB", MAX_BYTES >> 30));
    *left = left.checked_sub(size).ok_or_else(too_big)?;
    let (mut file, mut hasher, mut buffer) = (file.take(size), Sha256::new(), [0; 16 << 10]);
    loop {
        match file.read(&mut buffer)? {
            0 => return Ok(hex(&hasher.finalize())),
            count => hasher.update(&buffer[..count]),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::os::unix::ffi::OsStrExt;
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn every_kind_of_change_gives_a_new_hash() {
        let scratch = tempfile::tempdir().unwrap();
        let at = |name: &str| scratch.path().join(name);
        let write = |name, text| fs::write(at(name), text).unwrap();
        let relink = |target, link| {
            let _ = fs::remove_file(at(link));
            symlink(target, at(link)).unwrap();
        };
        ["skill/a", "skill/b"].map(at).iter().for_each(|it| fs::create_dir_all(it).unwrap());
        write("skill/SKILL.md", "abc");
        write("outside.md", "one");
        let skill = Skill::folder(&at("skill")).unwrap();
        let known = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";
        assert_eq!(files(&skill).unwrap()["SKILL.md"], known);
        let changes: [&dyn Fn(); 8] = [
            &|| write("skill/a/file", ""),
            &|| fs::rename(at("skill/a/file"), at("skill/b/file")).unwrap(),
            &|| relink("a", "skill/link"),
            &|| relink("b", "skill/link"),
            &|| relink("../outside.md", "skill/stray.md"),
            &|| write("outside.md", "two"),
            &|| write("skill/\\t", ""),
            &|| fs::rename(at("skill/\\t"), at("skill/\t")).unwrap(),
        ];
        let mut seen = vec![tree(&files(&skill).unwrap())];
        for (index, change) in changes.iter().enumerate() {
            change();
            let hash = tree(&files(&skill).unwrap());
            assert!(!seen.contains(&hash), "change {index}");
            seen.push(hash);
        }
        assert_ne!(key(OsStr::from_bytes(b"\xff").as_ref()), key("\\xff".as_ref()));
        fs::File::create(at("skill/huge")).unwrap().set_len(MAX_BYTES + 1).unwrap();
        assert!(files(&skill).unwrap_err().message.contains("larger than 1 GiB"));
    }
}
