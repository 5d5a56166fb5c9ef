//! The thread that made a call: its arguments, memory and descriptors.

use std::cell::RefCell;
use std::ffi::OsString;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use rustix::fs::{AtFlags, Mode, OFlags, Stat};
use rustix::io::Errno;

use crate::sys::linux::foreign::read_memory;

const PATH_MAX: usize = libc::PATH_MAX as usize;

/// Folders of /proc, held open because every call looks into them.
pub struct Proc {
    root: OwnedFd,
    own_descriptors: OwnedFd,
    /// The link that was last read, with its thread and number. It tells where that leads now.
    last_link: RefCell<Option<((i32, i32), OwnedFd)>>,
}

impl Proc {
    pub fn open() -> Result<Self, Errno> {
        let open = |path| rustix::fs::open(path, OFlags::PATH | OFlags::CLOEXEC, Mode::empty());
        let (root, own_descriptors) = (open("/proc")?, open("/proc/self/fd")?);
        Ok(Self { root, own_descriptors, last_link: RefCell::default() })
    }

    /// Where the kernel says that one of our own descriptors is, which is canonical.
    pub fn path_of(&self, fd: impl AsFd) -> Result<PathBuf, Errno> {
        read_link(&self.own_descriptors, fd.as_fd().as_raw_fd().to_string())
    }
}

pub fn read_link(folder: impl AsFd, name: impl rustix::path::Arg) -> Result<PathBuf, Errno> {
    let target = rustix::fs::readlinkat(folder, name, Vec::new())?;
    Ok(OsString::from_vec(target.into_bytes()).into())
}

/// A path by which a call that takes no descriptor reaches the very file that `fd` names.
pub fn through(fd: impl AsFd) -> String {
    format!("/proc/self/fd/{}", fd.as_fd().as_raw_fd())
}

pub struct Caller<'a> {
    pub proc: &'a Proc,
    pub id: u64,
    pub thread: i32,
    pub arguments: [u64; 6],
}

/// Our own copy of a path argument, with the caller's descriptor that it is relative to.
#[derive(Clone)]
pub struct Spelt {
    pub folder: i32,
    pub text: Vec<u8>,
}

impl Spelt {
    /// The number in `/proc/self/fd/N`, or in another name for that.
    pub fn own_descriptor(&self) -> Option<i32> {
        let text = str::from_utf8(&self.text).ok()?;
        let stream = ["/dev/stdin", "/dev/stdout", "/dev/stderr"].iter().position(|it| *it == text);
        let number = text.strip_prefix("/proc/self/fd/").or(text.strip_prefix("/dev/fd/"));
        stream.map(|fd| fd as i32).or(number.and_then(|it| it.parse().ok()).filter(|fd| *fd >= 0))
    }
}

pub type Argument = Result<Spelt, Errno>;

impl<'a> Caller<'a> {
    pub fn new(proc: &'a Proc, call: &libc::seccomp_notif) -> Self {
        Self { proc, id: call.id, thread: call.pid as i32, arguments: call.data.args }
    }

    pub fn path(&self, folder: u64, address: u64) -> Argument {
        Ok(Spelt { folder: folder as i32, text: self.text(address)? })
    }

    pub fn text(&self, address: u64) -> Result<Vec<u8>, Errno> {
        for size in [256, PATH_MAX] {
            let mut text = vec![0; size];
            let count = read_memory(self.thread, address, &mut text)?;
            match text[..count].iter().position(|byte| *byte == 0) {
                Some(end) => {
                    text.truncate(end);
                    return Ok(text);
                }
                None if count < size => return Err(Errno::FAULT),
                None => {}
            }
        }
        Err(Errno::NAMETOOLONG)
    }

    pub fn bytes(&self, address: u64, length: usize) -> Result<Vec<u8>, Errno> {
        let mut bytes = vec![0; length];
        if read_memory(self.thread, address, &mut bytes)? == length {
            Ok(bytes)
        } else {
            Err(Errno::FAULT)
        }
    }

    /// A C struct of 64-bit fields.
    pub fn words<const N: usize>(&self, address: u64) -> Result<[i64; N], Errno> {
        let bytes = self.bytes(address, N * 8)?;
        Ok(std::array::from_fn(|at| i64::from_ne_bytes(bytes.as_chunks().0[at])))
    }

    /// The file behind one of the caller's descriptors, or its working folder, opened only to name it.
    pub fn descriptor(&self, fd: i32) -> Result<OwnedFd, Errno> {
        let opened = rustix::fs::openat(
            &self.proc.root,
            self.link(fd),
            OFlags::PATH | OFlags::CLOEXEC,
            Mode::empty(),
        );
        opened.map_err(|errno| if errno == Errno::NOENT { Errno::BADF } else { errno })
    }

    /// Whether a descriptor gives access, which one opened with `O_PATH` does not.
    pub fn is_open(&self, fd: i32) -> bool {
        let link = rustix::fs::statat(&self.proc.root, self.link(fd), AtFlags::SYMLINK_NOFOLLOW);
        fd >= 0 && link.is_ok_and(|link| link.st_mode & 0o600 != 0)
    }

    /// Where that file is now. The caller can change this at once.
    pub fn descriptor_path(&self, fd: i32) -> Result<PathBuf, Errno> {
        let (Proc { root, last_link, .. }, key) = (self.proc, (self.thread, fd));
        // That of a thread that has ended fails, even if another has its id.
        if let Some((last, link)) = &*last_link.borrow()
            && *last == key
            && let Ok(path) = read_link(link, c"")
        {
            return Ok(path);
        }
        let flags = OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        let link = rustix::fs::openat(root, self.link(fd), flags, Mode::empty())?;
        let path = read_link(&link, c"")?;
        last_link.replace(Some((key, link)));
        Ok(path)
    }

    fn link(&self, fd: i32) -> String {
        if fd == libc::AT_FDCWD {
            format!("{}/cwd", self.thread)
        } else {
            format!("{}/fd/{fd}", self.thread)
        }
    }

    pub fn program(&self) -> Result<Stat, Errno> {
        rustix::fs::statat(&self.proc.root, format!("{}/exe", self.thread), AtFlags::empty())
    }

    /// The name that the process goes by.
    pub fn name(&self) -> String {
        let process = self.status("Tgid:", 10).unwrap_or(self.thread as u32);
        let name = std::fs::read(format!("/proc/{process}/comm")).unwrap_or_default();
        String::from_utf8_lossy(&name).trim_end().to_owned()
    }

    /// A number from the first lines of the caller's status file.
    pub fn status(&self, key: &str, radix: u32) -> Result<u32, Errno> {
        let flags = OFlags::RDONLY | OFlags::CLOEXEC;
        let file = rustix::fs::openat(
            &self.proc.root,
            format!("{}/status", self.thread),
            flags,
            Mode::empty(),
        )?;
        let mut head = [0; 256];
        let count = rustix::io::read(file, &mut head)?;
        let head = String::from_utf8_lossy(&head[..count]);
        let value = head.lines().find_map(|line| line.strip_prefix(key));
        value.and_then(|value| u32::from_str_radix(value.trim(), radix).ok()).ok_or(Errno::SRCH)
    }
}
