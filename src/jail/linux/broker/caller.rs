//! The thread that made a call: its arguments, memory, descriptors and status.

use std::ffi::OsString;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, Mode, OFlags};
use rustix::io::Errno;
use rustix::process::Resource;

use super::locate::identity;
use crate::sys::linux::foreign::{read_memory, soft_limit};

const PATH_MAX: usize = libc::PATH_MAX as usize;

/// The jail's /proc, and the files that are told apart by device and inode.
pub struct Proc {
    root: OwnedFd,
    /// What the command was started with: its standard streams, and any other descriptors.
    inherited: Vec<(u64, u64)>,
    loaders: Vec<(u64, u64)>,
}

impl Proc {
    pub fn open(inherited: Vec<(u64, u64)>, loaders: &[PathBuf]) -> Result<Self, Errno> {
        let root = rustix::fs::open("/proc", OFlags::PATH | OFlags::CLOEXEC, Mode::empty())?;
        let loaders = loaders.iter().flat_map(rustix::fs::stat).map(|it| identity(&it)).collect();
        Ok(Self { root, inherited, loaders })
    }

    /// Where the kernel says that one of our own descriptors is, which is canonical.
    pub fn path_of(&self, fd: impl AsFd) -> Result<PathBuf, Errno> {
        read_link(&self.root, format!("self/fd/{}", fd.as_fd().as_raw_fd()))
    }

    pub fn is_inherited(&self, path: &Path) -> bool {
        rustix::fs::stat(path).is_ok_and(|stat| self.inherited.contains(&identity(&stat)))
    }

    pub fn status(&self, thread: i32) -> Result<Fields, Errno> {
        self.fields(format!("{thread}/status"))
    }

    /// Whether a signal or job control has woken this very caller. Once we have received its call,
    /// that puts it into an uninterruptible sleep, which is the state `D`.
    pub fn is_interrupted(&self, thread: i32) -> bool {
        let Ok(status) = self.status(thread) else { return false };
        let [own, shared, blocked] =
            ["SigPnd", "ShdPnd", "SigBlk"].map(|key| status.number(key, 16).unwrap_or(0));
        let is_stopping = || {
            let all = std::fs::read_dir(format!("/proc/{thread}/task")).into_iter().flatten();
            let ids = all.filter_map(|it| it.ok()?.file_name().to_str()?.parse().ok());
            ids.flat_map(|id| self.status(id)).any(|other| other.is_in(&['t', 'T']))
        };
        status.is_in(&['D']) && ((own | shared) & !blocked != 0 || is_stopping())
    }

    fn fields(&self, path: String) -> Result<Fields, Errno> {
        let flags = OFlags::RDONLY | OFlags::CLOEXEC;
        let file = rustix::fs::openat(&self.root, path, flags, Mode::empty())?;
        let mut text = [0; 8192];
        let count = rustix::io::read(file, &mut text)?;
        Ok(Fields(String::from_utf8_lossy(&text[..count]).into_owned()))
    }
}

/// A file of /proc with a `key: value` on each line, such as a thread's `status`.
pub struct Fields(String);

impl Fields {
    pub fn field(&self, key: &str) -> Option<&str> {
        self.0.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix(":\t"))
    }

    fn number(&self, key: &str, radix: u32) -> Result<u64, Errno> {
        self.field(key).and_then(|it| u64::from_str_radix(it, radix).ok()).ok_or(Errno::SRCH)
    }

    fn is_in(&self, states: &[char]) -> bool {
        self.field("State").is_some_and(|state| state.starts_with(states))
    }

    pub fn umask(&self) -> Result<Mode, Errno> {
        self.number("Umask", 8).map(|bits| Mode::from(bits as u32))
    }

    pub fn process(&self) -> Result<i32, Errno> {
        self.number("Tgid", 10).map(|id| id as i32)
    }
}

pub fn read_link(folder: impl AsFd, name: impl rustix::path::Arg) -> Result<PathBuf, Errno> {
    let target = rustix::fs::readlinkat(folder, name, Vec::new())?;
    Ok(OsString::from_vec(target.into_bytes()).into())
}

/// A path by which a call that takes no descriptor reaches the very file that `fd` names.
pub fn proc_path(fd: impl AsFd) -> String {
    format!("/proc/self/fd/{}", fd.as_fd().as_raw_fd())
}

pub struct Caller<'a> {
    pub proc: &'a Proc,
    /// The id of the notification.
    pub id: u64,
    pub thread: i32,
    pub number: u32,
    pub arguments: [u64; 6],
}

/// Our own copy of a path argument, with the caller's descriptor that it is relative to.
pub struct PathArg {
    pub folder: i32,
    pub text: Vec<u8>,
}

impl PathArg {
    /// The number in `/proc/self/fd/N`, or in another name for that.
    pub fn own_descriptor(&self) -> Option<i32> {
        let text = str::from_utf8(&self.text).ok()?;
        let stream = ["/dev/stdin", "/dev/stdout", "/dev/stderr"].iter().position(|it| *it == text);
        let number = text.strip_prefix("/proc/self/fd/").or(text.strip_prefix("/dev/fd/"));
        stream.map(|fd| fd as i32).or(number.and_then(|it| it.parse().ok()).filter(|fd| *fd >= 0))
    }

    /// Whether it starts in /dev or /proc, where what a name means depends on who asks.
    pub fn is_kernels(&self) -> bool {
        self.text.starts_with(b"/dev/") || self.text.starts_with(b"/proc/")
    }
}

impl<'a> Caller<'a> {
    pub fn new(proc: &'a Proc, call: &libc::seccomp_notif) -> Self {
        let (thread, number) = (call.pid as i32, call.data.nr as u32);
        Self { proc, id: call.id, thread, number, arguments: call.data.args }
    }

    pub fn path(&self, folder: u64, address: u64) -> Result<PathArg, Errno> {
        Ok(PathArg { folder: folder as i32, text: self.text(address)? })
    }

    pub fn text(&self, address: u64) -> Result<Vec<u8>, Errno> {
        let mut text = [0; PATH_MAX];
        let count = read_memory(self.thread, address, &mut text)?;
        let fault = if count < PATH_MAX { Errno::FAULT } else { Errno::NAMETOOLONG };
        memchr::memchr(0, &text[..count]).map(|end| text[..end].to_vec()).ok_or(fault)
    }

    pub fn bytes(&self, address: u64, length: usize) -> Result<Vec<u8>, Errno> {
        let mut bytes = vec![0; length];
        let count = read_memory(self.thread, address, &mut bytes)?;
        if count == length { Ok(bytes) } else { Err(Errno::FAULT) }
    }

    /// A C struct of 64-bit fields.
    pub fn words<const N: usize>(&self, address: u64) -> Result<[i64; N], Errno> {
        let bytes = self.bytes(address, N * 8)?;
        Ok(std::array::from_fn(|at| i64::from_ne_bytes(bytes.as_chunks().0[at])))
    }

    /// The file behind one of the caller's descriptors, or its working folder, opened only to name it.
    pub fn descriptor(&self, fd: i32) -> Result<OwnedFd, Errno> {
        let flags = OFlags::PATH | OFlags::CLOEXEC;
        let opened = rustix::fs::openat(&self.proc.root, self.link(fd), flags, Mode::empty());
        opened.map_err(|errno| if errno == Errno::NOENT { Errno::BADF } else { errno })
    }

    /// How a descriptor was opened, if it still names the file that `ours` does.
    pub fn open_flags(&self, fd: i32, ours: &OwnedFd) -> Option<OFlags> {
        let theirs = self.proc.fields(format!("{}/fdinfo/{fd}", self.thread)).ok()?;
        let ours = self.proc.fields(format!("self/fdinfo/{}", ours.as_raw_fd())).ok()?;
        let is_same = ["mnt_id", "ino"].iter().all(|key| theirs.field(key) == ours.field(key));
        is_same.then_some(OFlags::from_bits_retain(theirs.number("flags", 8).ok()? as u32))
    }

    /// Whether a descriptor gives access, which one opened with `O_PATH` does not.
    pub fn is_open(&self, fd: i32) -> bool {
        let link = rustix::fs::statat(&self.proc.root, self.link(fd), AtFlags::SYMLINK_NOFOLLOW);
        fd >= 0 && link.is_ok_and(|link| link.st_mode & 0o600 != 0)
    }

    /// Where that file is now. The caller can change this at once.
    pub fn descriptor_path(&self, fd: i32) -> Result<PathBuf, Errno> {
        read_link(&self.proc.root, self.link(fd))
    }

    fn link(&self, fd: i32) -> String {
        match fd {
            libc::AT_FDCWD => format!("{}/cwd", self.thread),
            fd => format!("{}/fd/{fd}", self.thread),
        }
    }

    /// Whether any number below the caller's limit is free. The table is seldom as large as that.
    pub fn has_free_descriptor(&self, status: &Fields) -> Result<bool, Errno> {
        let limit = self.limit(Resource::Nofile)?;
        if status.number("FDSize", 10)? < limit {
            return Ok(true);
        }
        let open = std::fs::read_dir(format!("/proc/{}/fd", self.thread)).or(Err(Errno::SRCH))?;
        let numbers = open.filter_map(|it| it.ok()?.file_name().to_str()?.parse::<u64>().ok());
        Ok((numbers.filter(|number| *number < limit).count() as u64) < limit)
    }

    pub fn limit(&self, resource: Resource) -> Result<u64, Errno> {
        soft_limit(self.thread, resource)
    }

    pub fn status(&self) -> Result<Fields, Errno> {
        self.proc.status(self.thread)
    }

    /// Whether the caller's program is the dynamic loader, started by itself.
    pub fn is_loader(&self) -> Result<bool, Errno> {
        let path = format!("{}/exe", self.thread);
        let program = rustix::fs::statat(&self.proc.root, path, AtFlags::empty())?;
        Ok(self.proc.loaders.contains(&identity(&program)))
    }

    /// The name that the process goes by.
    pub fn name(&self) -> String {
        let process = self.status().and_then(|it| it.process()).unwrap_or(self.thread);
        let name = std::fs::read(format!("/proc/{process}/comm")).unwrap_or_default();
        let mut name = name.trim_ascii_end();
        // `python -m pip` is pip.
        let line =
            name.starts_with(b"python").then(|| std::fs::read(format!("/proc/{process}/cmdline")));
        let line = line.and_then(Result::ok).unwrap_or_default();
        let words = line.split(|byte| *byte == 0).skip(1);
        let mut options = words.skip_while(|word| word.starts_with(b"-") && *word != b"-m");
        if let (Some(b"-m"), Some(module)) = (options.next(), options.next()) {
            name = &module[..module.len().min(64)];
        }
        String::from_utf8_lossy(name).into_owned()
    }
}
