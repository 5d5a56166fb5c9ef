//! rustup, whose `cargo` and `rustc` are shims that share a folder with real programs.

use std::path::{Path, PathBuf};

use super::search::names_in;
use super::shims::{lines, read};
use crate::policy::Context;

/// The chosen toolchain's folder of programs, if `folder` holds rustup. It is always one of the
/// installed toolchains, whatever a file in the workspace says.
pub fn toolchain(folder: &Path, context: &Context) -> Option<PathBuf> {
    folder.join("rustup").symlink_metadata().ok()?;
    let root = context.var("RUSTUP_HOME").map_or(context.home.join(".rustup"), PathBuf::from);
    let settings = read(&root.join("settings.toml"), context).unwrap_or_default();
    let local = context.start().ancestors().filter_map(|folder| {
        value(&settings, folder.to_str()?).or_else(|| {
            let names = ["rust-toolchain", "rust-toolchain.toml"];
            let text = names.iter().find_map(|name| read(&folder.join(name), context))?;
            value(&text, "channel").or(Some(text.trim().to_owned()))
        })
    });
    let set = context.var("RUSTUP_TOOLCHAIN").map(|name| name.to_string_lossy().into_owned());
    let toolchains = root.join("toolchains");
    let installed = names_in(&toolchains);
    let find = |wanted: String| {
        // `nightly` is short for `nightly-HOST`, and not for `nightly-DATE-HOST`.
        let is_host =
            |rest: &str| rest.starts_with('-') && !rest[1..].starts_with(char::is_numeric);
        let fits = |rest: &str| rest.is_empty() || is_host(rest);
        installed.iter().find(|it| it.to_string_lossy().strip_prefix(&wanted).is_some_and(fits))
    };
    let mut choices =
        set.into_iter().chain(local.take(1)).chain(value(&settings, "default_toolchain"));
    Some(toolchains.join(choices.find_map(find)?).join("bin"))
}

fn value(toml: &str, key: &str) -> Option<String> {
    let bare = |text: &str| text.trim().trim_matches(['"', '\'']).to_owned();
    let mut pairs = lines(toml).filter_map(|line| line.split_once('='));
    pairs.find(|(name, _)| bare(name) == key).map(|(_, value)| bare(value))
}
