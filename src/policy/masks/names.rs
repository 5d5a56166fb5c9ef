//! What a file's name says: how closely to look into it, and its format.

use std::ffi::OsStr;
use std::path::Path;

use super::PROFILE;
use super::formats::Format;
use crate::policy::files::{any_name_matches, classes, fold, name_matches};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Level {
    /// Every value that is not plainly harmless is a secret.
    Secret,
    /// Tokens, keys and logins are.
    Logins,
    /// The same, but only in a file that has a token or a private key.
    Tokens,
}

pub fn level(path: &Path) -> Option<Level> {
    let name = path.file_name()?;
    if is_maskable_name(path) {
        Some(Level::Secret)
    } else if in_git_folder(path) {
        let is_ref = path.iter().any(|it| it == "refs");
        (any_name_matches(&PROFILE.git_names, name) && !is_ref).then_some(Level::Logins)
    } else if is_among(&PROFILE.login_names, path) {
        Some(Level::Logins)
    } else {
        let is_other = path.extension().is_none() || any_name_matches(&PROFILE.other_names, name);
        is_other.then_some(Level::Tokens)
    }
}

/// Whether the name marks a file of settings as secret.
pub fn is_maskable_name(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default();
    is_among(&PROFILE.secret_names, path)
        && !any_name_matches(&classes::profile().ordinary, name)
        // A class hides `.env.local.example`, so that one is looked at closely.
        && (!any_name_matches(&PROFILE.templates, name) || name_matches(".env.*", name))
}

/// Whether only a token or a private key in it would mask a file of this name.
#[cfg(target_os = "linux")]
pub fn is_masked_for_content(path: &Path) -> bool {
    level(path) == Some(Level::Tokens)
}

pub fn is_fetched_login(path: &Path) -> bool {
    is_among(&PROFILE.fetched_names, path)
}

/// Whether this program would put what it reads of this file into an index or a commit.
pub fn would_store(program: &str, path: &Path) -> bool {
    any_name_matches(&PROFILE.version_control, program.as_ref())
        && !in_git_folder(path)
        && !path.ends_with(".gitconfig")
}

pub fn in_packages(path: &Path) -> bool {
    path.ancestors().skip(1).any(|folder| PROFILE.packages.iter().any(|it| folder.ends_with(it)))
}

fn in_git_folder(path: &Path) -> bool {
    path.iter().any(|name| name == ".git")
}

fn is_among(patterns: &[String], path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default();
    let folder = path.parent().and_then(Path::file_name).unwrap_or_default();
    let mut pairs = patterns.iter().filter_map(|it| it.split_once('/'));
    any_name_matches(patterns, name)
        || pairs.any(|(first, second)| name_matches(second, name) && name_matches(first, folder))
}

/// The last part of the name that tells a format decides, so `secrets.json.bak` is JSON.
pub fn format(path: &Path, text: &[u8]) -> Format {
    if path.ends_with(".bundle/config") {
        return Format::Yaml;
    }
    let name = fold::name(path.file_name().unwrap_or(OsStr::new(""))).to_ascii_lowercase();
    let by_name = name.rsplit(|it| matches!(it, b'.' | b'~')).find_map(|part| match part {
        b"json" | b"jsonc" | b"json5" => Some(Format::Json),
        b"toml" | b"tfvars" | b"hcl" => Some(Format::Toml),
        b"yaml" | b"yml" | b"kubeconfig" => Some(Format::Yaml),
        b"vars" | b"secrets" => Some(Format::Dotenv),
        _ => part.starts_with(b"env").then_some(Format::Dotenv),
    });
    let is_object = text.trim_ascii_start().starts_with(b"{");
    by_name.unwrap_or(if is_object { Format::Json } else { Format::Ini })
}
