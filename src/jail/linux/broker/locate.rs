//! Finds what a path names, as the caller's own lookup would, and holds on to it.
//!
//! What is judged afterwards is where the kernel says the held folder or file is. So a wrong turn in
//! here can make a call fail, but cannot make it reach anything else than what was judged.

use std::ffi::{OsStr, OsString};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, CWD, Dir, FileType, Mode, OFlags, ResolveFlags, Stat};
use rustix::io::Errno;

use super::caller::{Caller, PathArg, proc_path, read_link};
use crate::paths::{self, MAX_LINKS};

/// A name in a folder.
pub struct Entry {
    pub folder: OwnedFd,
    /// One part, with the `/` that may have followed it. `.` if the path named the folder itself.
    pub name: Vec<u8>,
    /// Canonical, but for the last part, which may be a link.
    pub path: PathBuf,
    /// What is there now.
    pub kind: Option<FileType>,
}

pub type Lookup = Result<Entry, Unlocated>;

/// A path that we could not follow to a folder.
pub struct Unlocated {
    pub errno: Errno,
    /// For a report only: where it would be.
    pub path: Option<PathBuf>,
    /// Whether only the caller's own lookup can tell what it means.
    pub is_kernels: bool,
}

impl Unlocated {
    pub fn kernels(errno: Errno) -> Self {
        Self { errno, path: None, is_kernels: true }
    }
}

/// A file, which may have no name any more.
pub struct FileRef {
    pub fd: OwnedFd,
    pub path: PathBuf,
    pub stat: Stat,
    /// Whether it is a deleted file, named by a descriptor that is open for writing.
    pub is_writable: bool,
}

impl Entry {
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
    /// With `follow`, a link at the end is followed to the name that it leads to.
    pub fn look_up(&self, path: &PathArg, follow: bool, rules: ResolveFlags) -> Lookup {
        self.locate(path, follow, rules).map_err(|errno| {
            let is_kernels = path.is_kernels();
            // A link may lead out of the grants, or into them, as `~/.cache` does.
            let real = |path: PathBuf| paths::resolve(&path).map_or(path, |real| real.path);
            let path = self.absolute(path).filter(|_| !is_kernels).map(real);
            Unlocated { errno, path, is_kernels }
        })
    }

    fn locate(&self, path: &PathArg, follow: bool, rules: ResolveFlags) -> Result<Entry, Errno> {
        let is_relative = !path.text.starts_with(b"/") || rules.contains(ResolveFlags::IN_ROOT);
        let mut base = is_relative.then(|| self.descriptor(path.folder)).transpose()?;
        let mut text = path.text.clone();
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
            let mut path = self.folder_path(&folder)?;
            if bare != b"." {
                path.push(OsStr::from_bytes(bare));
            }
            let mut entry = Entry { folder, name: name.to_vec(), path, kind: None };
            entry.kind = entry.kind_now()?;
            if !follow || entry.kind != Some(FileType::Symlink) {
                return Ok(entry);
            }
            let target = read_link(&entry.folder, bare)?;
            if rules.contains(ResolveFlags::NO_SYMLINKS)
                || entry.path.starts_with("/proc") && !leads_to(&entry, &target, rules)
            {
                return Err(Errno::LOOP);
            }
            let start = if target.is_absolute() { &[] } else { parent };
            let was_base = parent.is_empty();
            text = [start, target.as_os_str().as_bytes(), &name[bare.len()..]].concat();
            if was_base {
                base = Some(entry.folder);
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

    /// The kernel tells no path longer than `PATH_MAX`. Below that depth, each folder's name is found
    /// in the one above it.
    fn folder_path(&self, folder: &OwnedFd) -> Result<PathBuf, Errno> {
        let (mut names, mut above) = (Vec::new(), None);
        loop {
            let folder = above.as_ref().unwrap_or(folder);
            match self.proc.path_of(folder) {
                Err(Errno::NAMETOOLONG) => {}
                top => return Ok(names.iter().rev().fold(top?, |path, name| path.join(name))),
            }
            let wanted = identity(&rustix::fs::fstat(folder)?);
            let flags = OFlags::RDONLY | OFlags::CLOEXEC;
            let parent = rustix::fs::openat(folder, "..", flags, Mode::empty())?;
            let is_wanted = |name: &OsString| {
                let stat = rustix::fs::statat(&parent, name, AtFlags::SYMLINK_NOFOLLOW);
                stat.is_ok_and(|stat| identity(&stat) == wanted)
            };
            let entries = Dir::read_from(&parent)?.map_while(Result::ok);
            let mut all = entries.map(|it| OsStr::from_bytes(it.file_name().to_bytes()).to_owned());
            names.push(all.find(is_wanted).ok_or(Errno::NOENT)?);
            above = Some(parent);
        }
    }

    /// The file that a path names. An empty path names the descriptor, if `flags` say so.
    pub fn file(&self, path: &PathArg, flags: AtFlags) -> Result<FileRef, Errno> {
        let follow = !flags.contains(AtFlags::SYMLINK_NOFOLLOW);
        let is_empty = path.text.is_empty() && flags.contains(AtFlags::EMPTY_PATH);
        let number = path.own_descriptor().filter(|_| follow);
        if let Some(fd) = number.or(is_empty.then_some(path.folder)) {
            return self.file_of(fd);
        }
        let entry =
            self.locate(path, follow || path.text.ends_with(b"/"), ResolveFlags::empty())?;
        let fd = entry.open(OFlags::PATH | OFlags::NOFOLLOW, Mode::empty())?;
        Ok(FileRef { stat: rustix::fs::fstat(&fd)?, fd, path: entry.path, is_writable: false })
    }

    /// A file that has lost the name it was opened by is judged by that name.
    pub fn file_of(&self, number: i32) -> Result<FileRef, Errno> {
        let fd = self.descriptor(number)?;
        let (stat, is_inherited) =
            (rustix::fs::fstat(&fd)?, self.proc.is_inherited(proc_path(&fd).as_ref()));
        let writes = |flags: OFlags| flags.intersects(OFlags::WRONLY | OFlags::RDWR);
        let is_open_to_write = || !is_inherited && self.open_flags(number, &fd).is_some_and(writes);
        let path = match self.proc.path_of(&fd) {
            Err(Errno::NAMETOOLONG) if kind(&stat) == FileType::Directory => {
                return Ok(FileRef { path: self.folder_path(&fd)?, fd, stat, is_writable: false });
            }
            // Its path cannot be had, but it was judged when it was opened.
            Err(Errno::NAMETOOLONG) if is_open_to_write() => PathBuf::new(),
            path => path?,
        };
        let file =
            FileRef { is_writable: stat.st_nlink == 0 && is_open_to_write(), fd, path, stat };
        let there = rustix::fs::lstat(&file.path).map(|there| identity(&there));
        if file.is_nameless() || there == Ok(identity(&file.stat)) {
            return Ok(file);
        }
        match (there, without_deleted(&file.path)) {
            // It can be a file of the host whose path means another file in here.
            _ if is_inherited => Err(Errno::ACCESS),
            (Err(Errno::NOENT), Some(path)) => Ok(FileRef { path, ..file }),
            (Err(Errno::ACCESS), None) => Ok(file),
            _ => Err(Errno::ACCESS),
        }
    }

    /// The deleted file that a path such as `/dev/fd/3` stands for, with the path that it had.
    pub fn deleted_file(&self, path: &PathArg) -> Option<FileRef> {
        let file = self.file_of(path.own_descriptor()?).ok()?;
        let is_the_jails = file.stat.st_nlink == 0
            && kind(&file.stat) == FileType::RegularFile
            && !self.proc.is_inherited(proc_path(&file.fd).as_ref());
        let path = without_deleted(&file.path).filter(|_| is_the_jails)?;
        Some(FileRef { path, ..file })
    }

    /// What a path such as `/dev/stdin` stands for, if that descriptor is open for reading and is not
    /// one of the user's files, which are judged by their names.
    pub fn readable_stream(&self, path: &PathArg) -> Option<FileRef> {
        let number = path.own_descriptor()?;
        let fd = self.descriptor(number).ok()?;
        let (stat, path) = (rustix::fs::fstat(&fd).ok()?, self.proc.path_of(&fd).ok()?);
        let is_stream = !path.is_absolute()
            || stat.st_nlink == 0 && path.as_os_str().as_bytes().starts_with(b"/memfd:")
            || self.proc.is_inherited(proc_path(&fd).as_ref());
        let reads = !self.open_flags(number, &fd)?.intersects(OFlags::PATH | OFlags::WRONLY);
        (is_stream && reads).then_some(FileRef { fd, path, stat, is_writable: false })
    }

    /// For a report only: where a path leads, if the jail has nothing there.
    pub fn missing(&self, path: &PathArg) -> Option<PathBuf> {
        let path = self.absolute(path).filter(|_| !path.is_kernels())?;
        rustix::fs::stat(&path).err().filter(|errno| *errno == Errno::NOENT)?;
        Some(paths::resolve(&path).ok()?.path)
    }

    /// For a report only: where a path that could not be located would be.
    pub fn absolute(&self, path: &PathArg) -> Option<PathBuf> {
        let text = Path::new(OsStr::from_bytes(&path.text));
        if text.is_absolute() {
            Some(text.to_owned())
        } else {
            Some(self.descriptor_path(path.folder).ok()?.join(text))
        }
    }
}

impl FileRef {
    /// A pipe, a socket, or a file with no name left.
    pub fn is_nameless(&self) -> bool {
        self.stat.st_nlink == 0 || !self.path.is_absolute()
    }
}

fn without_deleted(path: &Path) -> Option<PathBuf> {
    path.as_os_str().as_bytes().strip_suffix(b" (deleted)").map(|it| OsStr::from_bytes(it).into())
}

/// Whether a link of /proc leads where its text says, and not to a pipe or a file of the host.
fn leads_to(link: &Entry, target: &Path, rules: ResolveFlags) -> bool {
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
