//! Makes namespaces and carries out a plan's mounts without bubblewrap. This is the only code that
//! ever uses a capability, and the inner stage drops it right afterwards.

use std::fs;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::symlink;
use std::path::Path;

use rustix::fs::CWD;
use rustix::mount::{
    FsMountFlags, FsOpenFlags, MountAttrFlags, MountFlags, MountPropagationFlags, MoveMountFlags,
    OpenTreeFlags, UnmountFlags,
};
use rustix::net::{AddressFamily, SocketType};
use rustix::thread::{CapabilitySet, CapabilitySets};

use super::HOSTNAME;
use super::plan::{DEVICES, Mount, Mounts, is_in_host_folder};
use crate::error::{OrCannot, Result};
use crate::sys;

pub const NAMESPACES: libc::c_int = libc::CLONE_NEWUSER
    | libc::CLONE_NEWPID
    | libc::CLONE_NEWNS
    | libc::CLONE_NEWNET
    | libc::CLONE_NEWIPC
    | libc::CLONE_NEWUTS
    | libc::CLONE_NEWCGROUP;

const PLAIN: MountFlags = MountFlags::NOSUID.union(MountFlags::NODEV);

/// Sets up the namespaces that this process has just been started in. The user keeps its own ids.
pub fn set_up((uid, gid): (u32, u32)) -> Result<()> {
    let maps = [
        ("setgroups", "deny".to_owned()),
        ("uid_map", format!("{uid} {uid} 1")),
        ("gid_map", format!("{gid} {gid} 1")),
    ];
    for (file, content) in maps {
        fs::write(format!("/proc/self/{file}"), content)
            .or_cannot("map the user into a new namespace")?;
    }
    rustix::system::sethostname(HOSTNAME.as_bytes()).or_cannot("set the host name")?;
    let socket = rustix::net::socket(AddressFamily::INET, SocketType::DGRAM, None)
        .or_cannot("make a socket")?;
    sys::linux::raise_loopback(socket.as_fd()).or_cannot("bring up the loopback")?;
    keep_right_to_mount()
}

pub fn keep_right_to_mount() -> Result<()> {
    keep_through_exec(CapabilitySet::SYS_ADMIN).or_cannot("keep the right to mount")
}

fn keep_through_exec(capability: CapabilitySet) -> rustix::io::Result<()> {
    let held = rustix::thread::capabilities(None)?;
    rustix::thread::set_capabilities(None, CapabilitySets { inheritable: capability, ..held })?;
    rustix::thread::configure_capability_in_ambient_set(capability, true)
}

pub fn build(mounts: &Mounts) -> Result<()> {
    new_root().or_cannot("mount a new root")?;
    for (path, mount) in mounts.iter().skip(1) {
        let added = add(path, mount, is_in_host_folder(mounts, path));
        unless_gone(added, path, mount).or_cannot(format_args!("mount `{}`", path.display()))?;
    }
    for (path, mount) in mounts {
        if matches!(mount, Mount::ReadOnlyTmpfs | Mount::Dev) {
            let flags = MountFlags::BIND | MountFlags::RDONLY | PLAIN;
            let sealed = rustix::mount::mount_remount(inside(path), flags, "");
            unless_gone(sealed.map_err(Into::into), path, mount)
                .or_cannot(format_args!("make `{}` read-only", path.display()))?;
        }
    }
    // The old root lands on top of the new one, and is taken off.
    rustix::process::pivot_root(".", ".")
        .and_then(|()| rustix::mount::unmount(".", UnmountFlags::DETACH))
        .or_cannot("leave the host's root")
}

/// A secret folder that has been removed since the plan was made needs no cover.
fn unless_gone(result: io::Result<()>, path: &Path, mount: &Mount) -> io::Result<()> {
    result.or_else(|fault| {
        let is_gone = *mount == Mount::ReadOnlyTmpfs && !inside(path).exists();
        if is_gone { Ok(()) } else { Err(fault) }
    })
}

/// A path of the jail, from its root.
fn inside(path: &Path) -> &Path {
    let rest = path.strip_prefix("/").ok().filter(|rest| !rest.as_os_str().is_empty());
    rest.unwrap_or(Path::new("."))
}

/// Mounts an empty root over the host's, and enters it. Until the pivot, an absolute path still
/// starts at the host's root, and a relative one at the new.
fn new_root() -> io::Result<()> {
    rustix::mount::mount_change("/", MountPropagationFlags::PRIVATE | MountPropagationFlags::REC)?;
    let tmpfs = rustix::mount::fsopen("tmpfs", FsOpenFlags::FSOPEN_CLOEXEC)?;
    rustix::mount::fsconfig_set_string(&tmpfs, "mode", "755")?;
    rustix::mount::fsconfig_create(&tmpfs)?;
    let root =
        rustix::mount::fsmount(&tmpfs, FsMountFlags::FSMOUNT_CLOEXEC, MountAttrFlags::empty())?;
    attach(&root, Path::new("/"))?;
    Ok(rustix::process::fchdir(root)?)
}

fn add(path: &Path, mount: &Mount, exists: bool) -> io::Result<()> {
    let target = inside(path);
    if !exists {
        let is_folder = match mount {
            Mount::Host(_) => path.is_dir(),
            Mount::Mask(_) | Mount::Link(_) | Mount::Copy | Mount::Text(_) => false,
            _ => true,
        };
        fs::create_dir_all(if is_folder { target } else { target.parent().unwrap_or(target) })?;
        if !is_folder && mount.is_mounted() {
            fs::File::create(target)?;
        }
    }
    let no_devices = MountAttrFlags::MOUNT_ATTR_NODEV;
    match mount {
        Mount::Host(true) => bind(path, target, no_devices),
        Mount::SessionTmp(source) => bind(source, target, no_devices),
        Mount::Host(false) => bind(path, target, no_devices | MountAttrFlags::MOUNT_ATTR_RDONLY),
        Mount::Mask(source) => bind(source, target, no_devices | MountAttrFlags::MOUNT_ATTR_RDONLY),
        Mount::ReadOnlyTmpfs => new_file_system("tmpfs", target, PLAIN, "mode=755"),
        Mount::Tmpfs(size) => {
            new_file_system("tmpfs", target, PLAIN, &format!("mode=755,size={size}"))
        }
        Mount::Proc => {
            new_file_system("proc", target, PLAIN | MountFlags::NOEXEC | MountFlags::RDONLY, "")
        }
        Mount::Dev => devices(target),
        Mount::Folder => Ok(()),
        Mount::Link(to) => symlink(to, target),
        Mount::Copy => fs::write(target, fs::read(path)?),
        Mount::Text(text) => fs::write(target, text),
    }
}

fn devices(dev: &Path) -> io::Result<()> {
    new_file_system("tmpfs", dev, PLAIN, "mode=755")?;
    for name in DEVICES {
        fs::File::create(dev.join(name))?;
        bind(&Path::new("/dev").join(name), &dev.join(name), MountAttrFlags::MOUNT_ATTR_RDONLY)?;
    }
    fs::create_dir(dev.join("pts"))?;
    new_file_system(
        "devpts",
        &dev.join("pts"),
        MountFlags::NOSUID | MountFlags::NOEXEC,
        "newinstance,ptmxmode=0666,mode=620",
    )?;
    let links = [
        ("ptmx", "pts/ptmx"),
        ("fd", "/proc/self/fd"),
        ("stdin", "/proc/self/fd/0"),
        ("stdout", "/proc/self/fd/1"),
        ("stderr", "/proc/self/fd/2"),
    ];
    links.into_iter().try_for_each(|(name, to)| symlink(to, dev.join(name)))
}

fn new_file_system(kind: &str, target: &Path, flags: MountFlags, options: &str) -> io::Result<()> {
    Ok(rustix::mount::mount(kind, target, kind, flags, &*std::ffi::CString::new(options)?)?)
}

fn bind(source: &Path, target: &Path, attributes: MountAttrFlags) -> io::Result<()> {
    let flags = OpenTreeFlags::OPEN_TREE_CLONE
        | OpenTreeFlags::OPEN_TREE_CLOEXEC
        | OpenTreeFlags::AT_RECURSIVE;
    let tree = rustix::mount::open_tree(CWD, source, flags)?;
    sys::linux::restrict_mount(
        tree.as_fd(),
        (attributes | MountAttrFlags::MOUNT_ATTR_NOSUID).bits().into(),
    )?;
    attach(&tree, target)
}

fn attach(tree: &OwnedFd, target: &Path) -> io::Result<()> {
    Ok(rustix::mount::move_mount(tree, "", CWD, target, MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH)?)
}
