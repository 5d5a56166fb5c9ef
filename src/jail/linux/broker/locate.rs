//! Finds what a path names, as the caller's own lookup would, and holds on to it.
//!
//! What is judged afterwards is where the kernel says the held folder or file is. So a wrong turn in
//! here can make a call fail, but cannot make it reach anything else than what was judged.

use std::ffi::{OsStr, OsString};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, CWD, FileType, Mode, OFlags, ResolveFlags, Stat};
use rustix::io::Errno;

use super::caller::{Caller, Spelt, read_link, through};
use crate::paths::{self, MAX_LINKS};

/// A name in a folder.
pub struct Place {
    pub folder: OwnedFd,
    /// One part, with the `/` that may have followed it. `.` if the path named the folder itself.
    pub name: Vec<u8>,
    /// Canonical, but for the last part, which may be a link.
    pub path: PathBuf,
    /// What is there now.
    pub kind: Option<FileType>,
}

/// A file, which may have no name any more.
pub struct Object {
    pub fd: OwnedFd,
    pub path: PathBuf,
    pub stat: Stat,
}

impl Place {
    pub fn name(&self) -> &OsStr {
        OsStr::from_bytes(&self.name)
    }

    pub fn kind_now(&self) -> Result<Option<FileType>, Errno> {
        let name = self.name.strip_suffix(b"/").unwrap_or(&self.name);
        match rustix::fs::statat(&self.folder, name, AtFlags::SYMLINK_NOFOLLOW) {
            Ok(stat) => Ok(Some(kind(&stat))),
            Err(Errno::NOENT) => Ok(None),
            Err(errno) => Err(errno),
        }
    }

    pub fn open(&self, flags: OFlags, mode: Mode) -> Result<OwnedFd, Errno> {
        rustix::fs::openat2(
            &self.folder,
            self.name(),
            flags | OFlags::CLOEXEC,
            mode,
            ResolveFlags::NO_SYMLINKS,
        )
    }
}

pub fn kind(stat: &Stat) -> FileType {
    FileType::from_raw_mode(stat.st_mode)
}

pub fn identity(stat: &Stat) -> (u64, u64) {
    (stat.st_dev, stat.st_ino)
}

impl Caller<'_> {
    /// With `follow`, a link in the last place is followed to the name that it leads to.
    pub fn locate(&self, spelt: &Spelt, follow: bool) -> Result<Place, Errno> {
        self.locate_under(spelt, follow, ResolveFlags::empty())
    }

    pub fn locate_under(
        &self,
        spelt: &Spelt,
        follow: bool,
        rules: ResolveFlags,
    ) -> Result<Place, Errno> {
        let is_relative = !spelt.text.starts_with(b"/") || rules.contains(ResolveFlags::IN_ROOT);
        let mut base = is_relative.then(|| self.descriptor(spelt.folder)).transpose()?;
        let mut text = spelt.text.clone();
        for _ in 0..=MAX_LINKS {
            if rules.is_empty() {
                text = self.as_callers_proc(text)?;
            }
            let (parent, name) = split(&text).ok_or(Errno::NOENT)?;
            let flags = OFlags::PATH | OFlags::DIRECTORY | OFlags::CLOEXEC;
            let (from, inside) =
                (base.as_ref().map_or(CWD, AsFd::as_fd), rules | ResolveFlags::NO_MAGICLINKS);
            let opened = (!parent.is_empty())
                .then(|| rustix::fs::openat2(from, parent, flags, Mode::empty(), inside));
            let folder = opened.or_else(|| base.take().map(Ok)).ok_or(Errno::NOENT)??;
            let bare = name.strip_suffix(b"/").unwrap_or(name);
            let mut path = self.proc.path_of(&folder)?;
            if bare != b"." {
                path.push(OsStr::from_bytes(bare));
            }
            let mut place = Place { folder, name: name.to_vec(), path, kind: None };
            place.kind = place.kind_now()?;
            if !follow || place.kind != Some(FileType::Symlink) {
                return Ok(place);
            }
            let target = read_link(&place.folder, bare)?;
            if rules.contains(ResolveFlags::NO_SYMLINKS)
                || place.path.starts_with("/proc") && !leads_to(&place, &target, rules)
            {
                return Err(Errno::LOOP);
            }
            let start = if target.is_absolute() { &[] } else { parent };
            let was_base = parent.is_empty();
            text = [start, target.as_os_str().as_bytes(), &name[bare.len()..]].concat();
            if was_base {
                base = Some(place.folder);
            }
        }
        Err(Errno::LOOP)
    }

    /// `/proc/self` would be us. The links below it are resolved by their text.
    fn as_callers_proc(&self, text: Vec<u8>) -> Result<Vec<u8>, Errno> {
        let own = [(&b"/proc/self/"[..], ""), (b"/proc/thread-self/", ""), (b"/dev/fd/", "fd/")];
        let text =
            match own.iter().find_map(|(start, middle)| Some((middle, text.strip_prefix(*start)?)))
            {
                Some((middle, rest)) => {
                    [format!("/proc/{}/{middle}", self.thread).as_bytes(), rest].concat()
                }
                None => text,
            };
        let Some((parent, name)) = split(&text).filter(|_| text.starts_with(b"/proc/")) else {
            return Ok(text);
        };
        let parent =
            paths::resolve(Path::new(OsStr::from_bytes(parent))).map_err(|_| Errno::LOOP)?;
        Ok([&parent.path.into_os_string().into_vec(), &b"/"[..], name].concat())
    }

    /// The file that a path names. An empty path names the descriptor, if `flags` say so.
    pub fn object(&self, spelt: &Spelt, flags: AtFlags) -> Result<Object, Errno> {
        let follow = !flags.contains(AtFlags::SYMLINK_NOFOLLOW);
        let number = spelt.own_descriptor().filter(|_| follow);
        match number
            .or((spelt.text.is_empty() && flags.contains(AtFlags::EMPTY_PATH))
                .then_some(spelt.folder))
        {
            Some(fd) => self.object_of(fd),
            None => {
                let place = self.locate(spelt, follow || spelt.text.ends_with(b"/"))?;
                let fd = place.open(OFlags::PATH | OFlags::NOFOLLOW, Mode::empty())?;
                Ok(Object { stat: rustix::fs::fstat(&fd)?, fd, path: place.path })
            }
        }
    }

    /// A file that has lost the name it was opened by is judged by that name.
    pub fn object_of(&self, fd: i32) -> Result<Object, Errno> {
        let fd = self.descriptor(fd)?;
        let object = Object { path: self.proc.path_of(&fd)?, stat: rustix::fs::fstat(&fd)?, fd };
        let there = rustix::fs::lstat(&object.path).map(|there| identity(&there));
        if object.is_nameless() || there == Ok(identity(&object.stat)) {
            return Ok(object);
        }
        // A standard stream can be a file of the host whose path means another file in here.
        if super::is_standard_stream(through(&object.fd).as_ref()) {
            return Err(Errno::ACCESS);
        }
        match (there, object.path.as_os_str().as_bytes().strip_suffix(b" (deleted)")) {
            (Err(Errno::NOENT), Some(old)) => {
                Ok(Object { path: OsStr::from_bytes(old).into(), ..object })
            }
            (Err(Errno::ACCESS), None) => Ok(object),
            _ => Err(Errno::ACCESS),
        }
    }

    /// Where a path with no link and no `..` is, if it is a folder (true) or missing (false).
    /// Nothing is held, so this may be untrue at once.
    pub fn glance(&self, spelt: &Spelt) -> Option<(PathBuf, bool)> {
        let path = self.rooted(spelt)?;
        // Nothing can be opened so, which leaves nothing to close. The error tells what is there.
        let flags = OFlags::WRONLY | OFlags::DIRECTORY;
        match rustix::fs::openat2(CWD, &path, flags, Mode::empty(), ResolveFlags::NO_SYMLINKS) {
            Err(Errno::ISDIR) => Some((path, true)),
            Err(Errno::NOENT) => Some((path, false)),
            _ => None,
        }
    }

    /// A path from the root, unless it has a `..`. That is canonical, if no link is in it.
    pub fn rooted(&self, spelt: &Spelt) -> Option<PathBuf> {
        let mut path = match spelt.text.first()? {
            b'/' => Vec::new(),
            _ => self.descriptor_path(spelt.folder).ok()?.into_os_string().into_vec(),
        };
        if path.first().is_some_and(|first| *first != b'/') || path.ends_with(b" (deleted)") {
            return None;
        }
        path.pop_if(|last| *last == b'/');
        path.reserve(spelt.text.len() + 1);
        for part in spelt.text.split(|byte| *byte == b'/') {
            match part {
                b"" | b"." => {}
                b".." => return None,
                name => {
                    path.push(b'/');
                    path.extend_from_slice(name);
                }
            }
        }
        (!path.is_empty()).then(|| OsString::from_vec(path).into())
    }

    /// For a report only: where a path that could not be located would be.
    pub fn absolute(&self, spelt: &Spelt) -> Option<PathBuf> {
        let path = Path::new(OsStr::from_bytes(&spelt.text));
        if path.is_absolute() {
            Some(path.to_owned())
        } else {
            Some(self.descriptor_path(spelt.folder).ok()?.join(path))
        }
    }
}

impl Object {
    /// A pipe, a socket, or a file with no name left.
    pub fn is_nameless(&self) -> bool {
        self.stat.st_nlink == 0 || !self.path.is_absolute()
    }
}

/// Whether a link of /proc leads where its text says, and not to a pipe or a file of the host.
fn leads_to(link: &Place, target: &Path, rules: ResolveFlags) -> bool {
    let stat = |path: &OsStr| {
        rustix::fs::statat(&link.folder, path, AtFlags::empty()).map(|stat| identity(&stat))
    };
    rules.is_empty() && stat(link.name()).is_ok_and(|real| stat(target.as_os_str()) == Ok(real))
}

/// The folder part, with its last `/`, and the name, with at most one `/` after it.
fn split(text: &[u8]) -> Option<(&[u8], &[u8])> {
    let end = text.iter().rposition(|byte| *byte != b'/').map_or(0, |last| last + 1);
    let start = text[..end].iter().rposition(|byte| *byte == b'/').map_or(0, |slash| slash + 1);
    match &text[start..end] {
        _ if text.is_empty() => None,
        b"" | b"." | b".." => Some((text, b".")),
        _ => Some((&text[..start], &text[start..text.len().min(end + 1)])),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_name_is_never_more_than_one_part_and_never_leads_up() {
        let cases = [
            ("a", "", "a"),
            ("/a/b", "/a/", "b"),
            ("a//b///", "a//", "b/"),
            ("/", "/", "."),
            ("a/..", "a/..", "."),
            ("../", "../", "."),
        ];
        for (text, folder, name) in cases {
            assert_eq!(
                super::split(text.as_bytes()),
                Some((folder.as_bytes(), name.as_bytes())),
                "{text}"
            );
        }
        assert_eq!(super::split(b""), None);
    }
}
