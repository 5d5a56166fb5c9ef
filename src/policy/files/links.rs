//! Where a symbolic link may lead. Programs outside the jail follow it later, with the user's rights.
//!
//! A link is judged whenever it gets a new place, and never again. So it must stay harmless whatever
//! the jail does to its way afterwards, such as putting a second link in a folder's place. Three
//! rules see to that:
//!
//! - `..` comes only at the start of a link, where it climbs through real folders.
//! - Below a folder that could become a link, a link's way has no guarded name.
//! - A link leads to a folder only if all that is guarded in it is guarded by such a name.

use std::path::{Component, Path, PathBuf};

use musli::{Decode, Encode};

use super::{Files, Guard, Kind, system};
use crate::paths::{self, MAX_LINKS, steps, within, within_any};
use crate::policy::Denial;
use crate::policy::jail::JailState;
use crate::policy::programs::is_python;

/// A link, and all that following it passes.
#[derive(Debug)]
pub struct Way {
    /// Where the link is to be.
    at: PathBuf,
    /// Where it is now, if it moves with its folder and spells the same path as before.
    unchanged_from: Option<PathBuf>,
    /// The path that it spells, and what that becomes at each link on the way. With each is the first
    /// link in it. None if there is a `..` after a name.
    stops: Option<Vec<(PathBuf, Option<PathBuf>)>>,
}

/// Why a link is refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Encode, Decode)]
pub enum BadLink {
    Unwritable,
    Unreadable,
    Climbs,
    Unsteady,
    Unsearched,
}

impl Way {
    /// Follows a link that would hold `text`. Of this file, only this looks at the disk.
    pub fn of(at: &Path, text: &Path) -> Self {
        let follow = || {
            let (mut stops, mut path) = (Vec::new(), spelt(at, text)?);
            while stops.len() < MAX_LINKS {
                let read = |(part, _): (&Path, _)| Some((part.to_owned(), part.read_link().ok()?));
                let Some((link, text)) = steps(&path).find_map(read) else { break };
                let next = spelt(&link, &text.join(paths::below(&path, &link)?))?;
                stops.push((std::mem::replace(&mut path, next), Some(link)));
            }
            stops.push((path, None));
            Some(stops)
        };
        Self { at: at.to_owned(), unchanged_from: None, stops: follow() }
    }

    /// The same for a link that is at `from`, and whose folder moves.
    pub fn carried(from: &Path, at: &Path, text: &Path) -> Self {
        let is_unchanged = spelt(from, text).is_some_and(|old| Some(old) == spelt(at, text));
        Self { unchanged_from: is_unchanged.then(|| from.to_owned()), ..Self::of(at, text) }
    }
}

/// The absolute path that a link spells, unless it has a `..` after a name.
fn spelt(link: &Path, text: &Path) -> Option<PathBuf> {
    let (mut path, mut has_name) = (link.parent()?.to_owned(), false);
    for part in text.components() {
        match part {
            Component::ParentDir if has_name => return None,
            Component::ParentDir => drop(path.pop()),
            Component::CurDir => {}
            _ => path.push(part),
        }
        has_name |= matches!(part, Component::Normal(_));
    }
    Some(path)
}

impl Files {
    /// What a link here must lead to: a place that may be written if true, or read if false. No one
    /// but the jail uses its own mounts and its private folder, so there it may lead anywhere.
    fn link_rule(&self, jail: &JailState, at: &Path) -> Option<bool> {
        match self.covered(Kind::Scratch, at) {
            _ if jail.owns(at) => None,
            true => within(at, &self.tmp).then_some(false),
            false => self.covered(Kind::Write, at).then_some(true),
        }
    }

    pub(in crate::policy) fn any_link(&self, jail: &JailState, at: &Path) -> Result<(), Denial> {
        self.link_rule(jail, at).map_or(Ok(()), |_| Err(Denial::Link(BadLink::Unsearched)))
    }

    pub(in crate::policy) fn lead(&self, jail: &JailState, way: &Way) -> Result<(), BadLink> {
        let Some(write) = self.link_rule(jail, &way.at) else { return Ok(()) };
        if way.unchanged_from.as_ref().is_some_and(|it| self.link_rule(jail, it) == Some(write)) {
            return Ok(());
        }
        let names_python = |path: &Path| path.file_name().is_some_and(is_python);
        let is_in_bin = way.at.parent().is_some_and(|folder| folder.ends_with("bin"));
        let is_venvs = is_in_bin && names_python(&way.at);
        for (path, link) in way.stops.as_ref().ok_or(BadLink::Climbs)? {
            let is_harmless = match link {
                Some(link) => self.is_fixed(jail, link),
                None if path == Path::new("/dev/null") => true,
                None => {
                    let is_program = names_python(path) && self.exec(path).is_ok();
                    is_venvs && is_program && self.is_fixed(jail, path)
                }
            };
            if is_harmless {
                continue;
            }
            if !self.may_be_led_to(jail, path, write) {
                return Err(if write { BadLink::Unwritable } else { BadLink::Unreadable });
            }
            // That name could become a virtual environment's link, which leads further.
            let may_lead_on = write && names_python(path) && !names_python(&way.at);
            if may_lead_on || !self.is_steady(path, write) {
                return Err(BadLink::Unsteady);
            }
        }
        Ok(())
    }

    /// Whether a path is the same outside the jail, and the jail cannot change it.
    fn is_fixed(&self, jail: &JailState, path: &Path) -> bool {
        !(jail.owns(path)
            || self.covered(Kind::Scratch, path)
            || self.covered(Kind::Write, path)
            || within_any(path, &system::profile().special))
    }

    /// No link leads to where links are held to less, as a second one there could lead on.
    fn may_be_led_to(&self, jail: &JailState, path: &Path, write: bool) -> bool {
        let rule = self.link_rule(jail, path);
        match write {
            true => rule == Some(true) && self.write(path).is_ok() && !self.names.pins(path),
            false => (rule.is_some() || self.is_fixed(jail, path)) && self.read(path).is_ok(),
        }
    }

    /// The second and the third rule above.
    fn is_steady(&self, path: &Path, write: bool) -> bool {
        let is_guarded_below = |folder: &Path, path: &Path| {
            let rest = Path::new("/").iter().chain(path.iter().skip(folder.iter().count()));
            self.names.carved(&rest.collect::<PathBuf>(), write).is_some()
        };
        let mut folders = path.ancestors().skip(1);
        let is_guarded = |(at, guard): &&(PathBuf, Guard)| {
            write && guard.is_file || self.carved(at, write).is_some()
        };
        let mut guards = self.guards.under(path).into_iter().filter(is_guarded);
        !folders.any(|folder| is_guarded_below(folder, path) && self.make_link(folder).is_ok())
            && guards.all(|(at, _)| is_guarded_below(path, at))
    }
}

impl std::fmt::Display for BadLink {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Unwritable => {
                "a link must lead to a granted place that the jail may write, as your own programs \
                 will follow it; copy the file instead"
            }
            Self::Unreadable => {
                "a link in $TMP must lead to a place there, or to a granted one that the jail may read"
            }
            Self::Climbs => "a link may have `..` only at its start; spell its target without",
            Self::Unsteady => "with a second link, it could lead to a guarded file",
            Self::Unsearched => "the folder cannot be searched for links, so it cannot move",
        })
    }
}
