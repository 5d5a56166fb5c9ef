//! Which files may lead to others. The attacker wrote the skill, and an earlier jailed command may
//! have written the workspace, so a link or a header found there is a request and not a fact.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use super::profile::PROFILE;
use super::search::{Found, Search};
use crate::error::{Error, Result};
use crate::policy::Context;

/// Whether the file, and every link on the way to it, is out of an attacker's reach.
pub fn is_hosts_own(file: &Found, context: &Context) -> bool {
    let mut places = file.links.iter().map(|link| &link.at).chain([&file.path]);
    places.all(|place| context.untrusted_root(place).is_none())
}

/// Refuses a never-grantable name.
pub fn check_name(path: &Path) -> Result<()> {
    let name = path.file_name().unwrap_or_default();
    PROFILE.never.iter().find(|never| name.eq_ignore_ascii_case(never)).map_or(Ok(()), refuse)
}

/// Refuses a never-grantable program, under any name.
pub fn check(file: &Found, search: &Search) -> Result<()> {
    check_name(&file.as_written)?;
    check_name(&file.path)?;
    for link in &file.links {
        check_name(&link.at)?;
        if link.at.starts_with("/proc") {
            return Err(Error::new(format!("`{}` leads through /proc", file.as_written.display()))
                .help("links there mean something else in a jail: give the program's own path"));
        }
    }
    // A hard link, or the file behind an alternative (sudo.ws), has none of the names.
    let is_setuid = |facts: &&Metadata| facts.mode() & 0o4000 != 0;
    let Some(facts) = file.facts.as_ref().filter(is_setuid) else { return Ok(()) };
    let is_same = |other: Metadata| (other.dev(), other.ino()) == (facts.dev(), facts.ino());
    let mut never = PROFILE.never.iter();
    let found = never.find(|name| search.all(name.as_ref()).filter_map(|it| it.facts).any(is_same));
    found.map_or(Ok(()), refuse)
}

fn refuse(name: &String) -> Result<()> {
    Err(Error::new(format!("`{name}` can never be allowed in a jail"))
        .help("remove the rule, and do that step yourself, outside the skill"))
}
