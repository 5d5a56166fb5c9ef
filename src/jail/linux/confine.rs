//! What a process gives up before it becomes the command: capabilities, files and resources.

use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::Path;

use landlock::{
    ABI, Access, AccessFs, AccessNet, BitFlags, CompatLevel, Compatible, PathBeneath, Ruleset,
    RulesetAttr, RulesetCreated, RulesetCreatedAttr, Scope,
};
use rustix::fs::{FileType, OFlags};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use rustix::thread::{CapabilitySet, CapabilitySets};

use super::launch::open_path;
use super::plan::{Part, Plan, Rights, SHARED_FOLDERS};
use crate::error::{Error, OrCannot, Result};
use crate::manifest::Limit;
use crate::policy::files::Kind;

/// The newest Landlock whose rights this code knows.
const NEWEST: i32 = 9;
/// The inner stage's own threads, which count against the command's processes.
const OWN_THREADS: u64 = 3;
const HOLDERS_THREADS: u64 = 2;

pub fn own_threads(plan: &Plan) -> u64 {
    match plan.part {
        Part::Whole | Part::Holder => OWN_THREADS,
        Part::Command { others, .. } => OWN_THREADS * (others + 1) + HOLDERS_THREADS,
    }
}

/// With `no_new_privs`, not even root gets a capability back from `exec`.
pub fn drop_privileges() -> io::Result<()> {
    let none = CapabilitySet::empty();
    if rustix::thread::capabilities(None)?.effective.contains(CapabilitySet::SETPCAP) {
        for bit in 0..64 {
            // The kernel refuses the numbers past its last capability.
            let _ = rustix::thread::remove_capability_from_bounding_set(
                CapabilitySet::from_bits_retain(1 << bit),
            );
        }
    }
    rustix::thread::set_capabilities(
        None,
        CapabilitySets { effective: none, permitted: none, inheritable: none },
    )?;
    Ok(rustix::thread::set_no_new_privs(true)?)
}

pub struct Rules {
    ruleset: RulesetCreated,
    abi: ABI,
}

impl Rules {
    /// `passed` is what the command inherits besides its standard streams.
    pub fn of_command(plan: &Plan, passed: &[OwnedFd]) -> Result<Self> {
        let abi = ABI::from(plan.kernel.landlock.min(NEWEST));
        let ruleset = strict().handle_access(AccessFs::from_all(abi) & !AccessFs::IoctlDev);
        // A standing jail's commands may signal each other, and its namespaces keep out the rest.
        let scopes = if plan.has_company() { BitFlags::empty() } else { Scope::from_all(abi) };
        let ruleset =
            if scopes.is_empty() { ruleset } else { ruleset.and_then(|it| it.scope(scopes)) };
        // A `connect` to a Unix socket then continues, and could be swapped for one by TCP.
        let ruleset = match plan.landlock_guards_sockets() && !plan.has_namespaces() {
            true => ruleset.and_then(|it| it.handle_access(AccessNet::ConnectTcp)),
            false => ruleset,
        };
        let ruleset = ruleset.and_then(Ruleset::create).or_cannot("set up Landlock")?;
        let mut rules = Self { ruleset, abi };
        plan.access.iter().try_for_each(|(path, rights)| rules.add_path(path, *rights))?;
        rules.add_streams(passed)?;
        Ok(rules)
    }

    /// With no mounts to bound the broker, this keeps even a fault in it to the granted folders.
    /// The first Landlock is left out, as under it no file can move to another folder.
    pub fn of_broker(plan: &Plan, passed: &[OwnedFd]) -> Result<Option<Self>> {
        let abi = ABI::from(plan.kernel.landlock.min(NEWEST));
        if plan.has_namespaces() || abi == ABI::V1 {
            return Ok(None);
        }
        let ruleset = strict().handle_access(writing(abi)).and_then(Ruleset::create);
        let mut rules = Self { ruleset: ruleset.or_cannot("set up Landlock")?, abi };
        let writable = plan.files.of_kind(Kind::Write).chain(plan.files.of_kind(Kind::Scratch));
        let folders =
            writable.filter_map(|grant| grant.root.ancestors().find(|part| part.is_dir()));
        let direct = plan.access.iter().filter(|(_, rights)| rights.has(Rights::WRITE));
        let shared: Vec<_> = SHARED_FOLDERS.iter().flat_map(std::fs::canonicalize).collect();
        for path in folders
            .chain(direct.map(|(path, _)| path.as_path()))
            .chain(shared.iter().map(|it| it.as_path()))
        {
            rules.add_path(path, Rights::WRITE)?;
        }
        rules.add_streams(passed)?;
        Ok(Some(rules))
    }

    fn add_streams(&mut self, passed: &[OwnedFd]) -> Result<()> {
        [io::stdin().as_fd(), io::stdout().as_fd(), io::stderr().as_fd()]
            .into_iter()
            .chain(passed.iter().map(AsFd::as_fd))
            .try_for_each(|it| self.add_stream(it))
    }

    fn add_path(&mut self, path: &Path, rights: Rights) -> Result<()> {
        match open_path(path) {
            Ok(file) => self.add(file.as_fd(), rights),
            // What cannot be reached needs no rule.
            Err(fault)
                if matches!(
                    fault.raw_os_error(),
                    Some(libc::ENOENT | libc::EACCES | libc::ENOTDIR)
                ) =>
            {
                Ok(())
            }
            Err(fault) => Err(fault).or_cannot(format_args!("open `{}`", path.display())),
        }
    }

    /// Lets /dev/stdout and the like open again what the caller gave us, and only as it gave it.
    fn add_stream(&mut self, stream: BorrowedFd) -> Result<()> {
        let rights = match rustix::fs::fcntl_getfl(stream).or_cannot("look at a standard stream")?
            & OFlags::RWMODE
        {
            OFlags::RDONLY => Rights::READ,
            OFlags::WRONLY => Rights::WRITE,
            _ => Rights::READ | Rights::WRITE,
        };
        match file_type(stream)? {
            FileType::Directory => {
                Err(Error::new("a standard stream is a folder, which would lead out of the jail"))
            }
            // Landlock takes no rule for what has no place in a file system, and needs none.
            FileType::RegularFile | FileType::CharacterDevice | FileType::Fifo => {
                self.add(stream, rights).or(Ok(()))
            }
            _ => Ok(()),
        }
    }

    fn add(&mut self, file: BorrowedFd, rights: Rights) -> Result<()> {
        let each = [
            (Rights::READ, AccessFs::ReadFile.into()),
            (Rights::LIST, AccessFs::ReadDir.into()),
            (Rights::EXEC, AccessFs::Execute.into()),
            (Rights::WRITE, writing(self.abi)),
        ];
        let mut access: BitFlags<_> = each
            .into_iter()
            .filter(|(right, _)| rights.has(*right))
            .flat_map(|(_, it)| it)
            .collect();
        if file_type(file)? != FileType::Directory {
            access &= AccessFs::from_file(self.abi);
        }
        if !access.is_empty() {
            (&mut self.ruleset)
                .add_rule(PathBeneath::new(file, access))
                .or_cannot("add a Landlock rule")?;
        }
        Ok(())
    }

    pub fn enforce(self) -> Result<()> {
        self.ruleset.restrict_self().map(drop).or_cannot("enforce Landlock")
    }
}

/// A ruleset that fails where the kernel lacks a right, and does not quietly do less.
fn strict() -> Ruleset {
    Ruleset::default().set_compatibility(CompatLevel::HardRequirement)
}

fn writing(abi: ABI) -> BitFlags<AccessFs> {
    AccessFs::from_write(abi) & !(AccessFs::IoctlDev | AccessFs::ResolveUnix)
}

fn file_type(file: BorrowedFd) -> Result<FileType> {
    Ok(FileType::from_raw_mode(rustix::fs::fstat(file).or_cannot("look at a file")?.st_mode))
}

pub fn limit_resources(plan: &Plan) -> io::Result<()> {
    let limit = |limit| plan.limits.get(limit);
    let mut limits = vec![
        // Not the address space, of which runtimes reserve gigabytes that they never touch.
        (Resource::Data, limit(Limit::Memory), 0),
        (Resource::Nofile, limit(Limit::OpenFiles), 0),
        // SIGXCPU says why, and SIGKILL follows a second later.
        (Resource::Cpu, limit(Limit::Cpu), 1),
        // The host's crash handler would write the dump outside the jail.
        (Resource::Core, 0, 0),
    ];
    // Outside a user namespace this would count all the user's processes.
    if plan.has_namespaces() {
        limits.push((Resource::Nproc, limit(Limit::Processes) + own_threads(plan), 0));
    }
    for (resource, wanted, grace) in limits {
        let most = getrlimit(resource).maximum.unwrap_or(u64::MAX);
        setrlimit(
            resource,
            Rlimit { current: Some(wanted.min(most)), maximum: Some((wanted + grace).min(most)) },
        )?;
    }
    Ok(())
}
