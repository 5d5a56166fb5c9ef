//! The spellings that some file system takes for one name.
//!
//! APFS, NTFS, FAT and ext4 with `casefold` ignore letter case. Some also ignore Unicode form,
//! invisible characters or dots at the end. That can differ from one folder to the next, so nothing
//! is detected: on every file system, guards compare folded names.

use std::borrow::Cow;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use unicode_normalization::UnicodeNormalization;

use crate::text::is_ignorable;

/// A name with every such difference taken out, but for the case of ASCII letters.
pub fn name(name: &OsStr) -> Cow<'_, [u8]> {
    let folded = match name.to_str() {
        Some(text) if text.is_ascii() => text.trim_end_matches('.').as_bytes().into(),
        Some(text) => {
            // Upper case joins what lower case leaves apart, such as `ß` and `ss`.
            let upper = text.nfd().flat_map(char::to_lowercase).flat_map(char::to_uppercase);
            let text: String = upper.filter(|c| !is_ignorable(*c)).nfd().collect();
            text.trim_end_matches('.').as_bytes().to_vec().into()
        }
        None => Cow::default(),
    };
    if folded.is_empty() { name.as_encoded_bytes().into() } else { folded }
}

/// The same for every spelling of a path.
pub fn path(path: &Path) -> PathBuf {
    let names = path.as_os_str().as_encoded_bytes().split(|byte| *byte == b'/');
    let names = names.map(|it| name(OsStr::from_bytes(it)));
    let mut folded = names.collect::<Vec<_>>().join(&b'/');
    folded.make_ascii_lowercase();
    OsString::from_vec(folded).into()
}
