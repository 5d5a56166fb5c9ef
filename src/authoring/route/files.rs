//! What the files of `route` share: a version, and a layout with one item on each line.

use std::fs;
use std::path::Path;

use miniserde::{Serialize, json};
use unicode_normalization::UnicodeNormalization;

use crate::authoring::strict_json::{Json, MAX_BYTES};
use crate::error::{Error, OrCannot, Result};
use crate::store::write_users_file;
use crate::textfile;

/// `what` names the kind of file, which has these keys beside its version.
pub fn read(path: &Path, what: &str, keys: &[&str]) -> Result<Json> {
    let file = Json::parse(&textfile::read(path, MAX_BYTES)?)?;
    let shape = format!("{what} is an object with `\"version\": 1` and {}", keys.join(", "));
    file.versioned(keys).map_err(|error| error.help(shape))
}

/// An id, a label or a group, without what the eye cannot tell apart.
pub fn name(text: &str) -> String {
    text.trim().nfc().collect()
}

pub fn list(items: impl IntoIterator<Item = impl Serialize>) -> String {
    let lines: Vec<String> =
        items.into_iter().map(|item| format!("\n    {}", json::to_string(&item))).collect();
    format!("[{}\n  ]", lines.join(",")).replace('\u{fffd}', "\\ufffd")
}

/// An existing file is replaced atomically, through any link, and keeps its mode. It is left as it
/// is unless `read` takes it for a file of the same kind.
pub fn write<T>(path: &Path, text: &str, read: impl Fn(&Path) -> Result<T>) -> Result<()> {
    if path.metadata().is_ok_and(|found| found.len() > 0) && read(path).is_err() {
        let message = format!("{} is another kind of file, and is left as it is", path.display());
        return Err(Error::new(message).help("give `--out` another name"));
    }
    check_size(path, text)?;
    let what = format!("write {}", path.display());
    match path.metadata() {
        Ok(found) if found.is_file() => {
            let path = path.canonicalize().or_cannot(&what)?;
            write_users_file(&path, text)?;
            fs::set_permissions(path, found.permissions()).or_cannot(what)
        }
        _ => fs::write(path, text).or_cannot(what),
    }
}

/// Refuses to write what could not be read again.
pub fn check_size(path: &Path, text: &str) -> Result<()> {
    if text.len() > MAX_BYTES {
        let cause = format!("it would be larger than {} MiB", MAX_BYTES >> 20);
        return Err(cause).or_cannot(format_args!("write {}", path.display()));
    }
    Ok(())
}
