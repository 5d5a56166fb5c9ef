//! The host's side of a launch: prepares what a plan needs, and waits until the jail is built.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Read, Seek};
use std::os::fd::OwnedFd;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, symlink};
use std::path::{Path, PathBuf};

use rustix::fs::{CWD, Mode, OFlags, ResolveFlags};

use super::inner::Spec;
use super::plan::{Mount, Mounts, Plan};
use super::standing::Member;
use super::{bwrap, ports, spawn};
use crate::error::{Error, OrCannot, Result};
use crate::jail::cleanup::Cleanup;
use crate::jail::{self, Backend, Jail};
use crate::policy::Context;

/// Returns once the jail is built, with the command still waiting. With no `command`, the jail is
/// built only to see whether it can be.
pub fn launch(
    mut plan: Plan,
    command: &[OsString],
    passed: &[OwnedFd],
    member: Option<&Member>,
    context: &Context,
    cleanup: &Cleanup,
) -> Result<Jail> {
    let mut published = ports::publish(if member.is_some() { &[] } else { &plan.listen })?;
    // A jail with no namespaces binds them by itself, so there that only shows that they are free.
    published.retain(|_| plan.has_namespaces());
    prepare(&plan, cleanup)?;
    prepare_tmp(&mut plan.mounts).or_cannot("prepare the session's /tmp")?;
    let (identities, terminal) = (identities(&plan)?, jail::terminal().is_some());
    let spec = Spec { plan, command: command.to_vec(), identities, terminal };

    let mut errors = bwrap::in_memory(b"").or_cannot("make a file in memory")?;
    let began = errors.metadata().or_cannot("read the time")?.ctime();
    let mut jail = spawn::spawn(&spec, passed, &errors, member, context, cleanup)?;
    jail.sockets = published;
    let is_built = jail.wait_until_built();
    if spec.plan.backend == Backend::Bwrap {
        bwrap::remove_remade(&spec.plan.mounts, began);
    }
    if is_built? {
        return Ok(jail);
    }
    let mut text = String::new();
    let _ = errors.rewind().and_then(|()| errors.read_to_string(&mut text));
    let cause = Some(text.trim()).filter(|it| !it.is_empty()).unwrap_or("it was killed");
    Err(Error::new(format!("cannot build the jail: {cause}")))
}

fn prepare(plan: &Plan, cleanup: &Cleanup) -> Result<()> {
    for folder in &plan.private {
        // It may exist, and be anything that the skill made of it. `mkdir` follows no link.
        let _ = fs::create_dir(folder);
    }
    for folder in &plan.missing {
        cleanup.make_missing(folder, open_path)?;
    }
    for (secret, mount) in &plan.mounts {
        let Mount::Mask(mask) = mount else { continue };
        if let Some(folder) = mask.parent().filter(|folder| !folder.exists()) {
            cleanup.make_scratch(folder)?;
        }
        make_mask(mask, secret).or_cannot(format_args!("mask `{}`", secret.display()))?;
    }
    Ok(())
}

/// Makes a session's `/tmp` and its mount points, so that they exist before any jail that has it.
/// The links that it makes are taken out of `mounts`.
fn prepare_tmp(mounts: &mut Mounts) -> io::Result<()> {
    let tmp = Path::new("/tmp");
    let Some(Mount::SessionTmp(source)) = mounts.get(tmp) else { return Ok(()) };
    fs::DirBuilder::new().recursive(true).mode(0o700).create(source)?;
    for (path, mount) in mounts.iter().filter(|(path, _)| path.parent() == Some(tmp)) {
        let point = source.join(path.file_name().unwrap_or_default());
        // None of these follows a link, and each fails if an earlier command has made the name.
        let _ = match mount {
            Mount::Link(target) => symlink(target, &point),
            Mount::Host(_) if !path.is_dir() => File::create_new(&point).map(drop),
            _ => fs::create_dir(&point),
        };
        if !matches!(mount, Mount::Link(_)) {
            open_path(&point)?;
        }
    }
    mounts.retain(|path, mount| path.parent() != Some(tmp) || !matches!(mount, Mount::Link(_)));
    Ok(())
}

/// An unreadable file of holes, with what git looks at to see that the secret is unchanged.
fn make_mask(mask: &Path, secret: &Path) -> io::Result<()> {
    let meta = secret.symlink_metadata()?;
    let _ = fs::remove_file(mask);
    let file = File::options().write(true).create_new(true).mode(meta.mode() & 0o100).open(mask)?;
    file.set_len(meta.len())?;
    file.set_modified(meta.modified()?)
}

/// The device and inode of what each mount must show. Another jail could swap a link into a path
/// before it is mounted, so the inner stage compares these.
fn identities(plan: &Plan) -> Result<Vec<(PathBuf, (u64, u64))>> {
    let sources = plan.mounts.iter().filter_map(|(path, mount)| match mount {
        Mount::Host(_) => Some((path, path)),
        Mount::Mask(source) | Mount::SessionTmp(source) => Some((path, source)),
        _ => None,
    });
    let identify = |(path, source): (&PathBuf, &PathBuf)| {
        Ok((path.clone(), identity(source).or_cannot(format_args!("open `{}`", source.display()))?))
    };
    sources.map(identify).collect()
}

pub fn identity(path: &Path) -> io::Result<(u64, u64)> {
    open_path(path)?.metadata().map(|meta| (meta.dev(), meta.ino()))
}

/// Names a file by a canonical path, and fails if any part of that has become a link.
pub fn open_path(path: &Path) -> io::Result<File> {
    let flags = OFlags::PATH | OFlags::CLOEXEC;
    Ok(rustix::fs::openat2(CWD, path, flags, Mode::empty(), ResolveFlags::NO_SYMLINKS)?.into())
}
