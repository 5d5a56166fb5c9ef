//! Opening and creating files.

use std::os::fd::OwnedFd;
use std::path::Path;

use rustix::fs::{CWD, FileType, Mode, OFlags, ResolveFlags};
use rustix::io::Errno;

use super::caller::{Argument, Caller, Spelt, through};
use super::judge::Leave;
use super::locate::{Place, kind};
use super::{Broker, Outcome, Reply};
use crate::audit::Access;
use crate::jail::linux::plan::{Mount, Rights};
use crate::paths::upwards;
use crate::policy::Action;

/// What `open` takes. It ignores other bits, where `openat2` would refuse them.
const KNOWN_FLAGS: u32 = 0o37777703;
/// What `openat2` takes with `O_PATH`.
const PATH_FLAGS: u32 =
    (libc::O_PATH | libc::O_DIRECTORY | libc::O_NOFOLLOW | libc::O_CLOEXEC) as u32;
/// Set-id bits would work outside the jail.
pub const PERMISSIONS: u32 = 0o1777;

impl Broker {
    pub(super) fn open_with_how(
        &mut self,
        caller: &Caller,
        path: Argument,
        how: u64,
        size: u64,
    ) -> Outcome {
        // Any other size is a newer caller's, or a wrong one.
        let [flags, mode, rules] =
            if size == 24 { caller.words(how)? } else { return Err(Errno::NOSYS) };
        let flags = u32::try_from(flags)
            .ok()
            .filter(|flags| flags & !KNOWN_FLAGS == 0)
            .ok_or(Errno::INVAL)?;
        let rules = ResolveFlags::from_bits_retain(rules as u64);
        let outcome = match OFlags::from_bits_retain(flags).contains(OFlags::PATH) {
            true if flags & !PATH_FLAGS != 0 => Err(Errno::INVAL),
            true => Ok(Reply::Pass),
            false => self.open(caller, path.clone(), flags, mode as u32, Some(rules)),
        };
        // On the way to the kernel the flags could change to what Landlock does not see: O_TRUNC if
        // it is old, and access mode 3, which matters where the host's devices are in reach.
        let plan = &self.judge.plan;
        match outcome {
            Ok(Reply::Pass) if plan.kernel.landlock < 3 || !plan.has_namespaces() => {
                let path = path?;
                match caller.locate_under(&path, flags & libc::O_NOFOLLOW as u32 == 0, rules) {
                    Err(errno) if errno != Errno::LOOP || !is_kernels(&path) => Err(errno),
                    _ => Err(Errno::NOSYS),
                }
            }
            outcome => outcome,
        }
    }

    pub(super) fn open(
        &mut self,
        caller: &Caller,
        path: Argument,
        flags: u32,
        mode: u32,
        rules: Option<ResolveFlags>,
    ) -> Outcome {
        let flags = OFlags::from_bits_retain(flags & KNOWN_FLAGS);
        if flags.contains(OFlags::WRONLY | OFlags::RDWR) {
            return Err(Errno::PERM);
        }
        let writes = flags.intersects(OFlags::WRONLY | OFlags::RDWR);
        // The kernel refuses these before it looks at the path. O_TMPFILE is two bits.
        let misuses_tmpfile = flags.intersects(OFlags::TMPFILE - OFlags::DIRECTORY)
            && !(writes && flags.contains(OFlags::DIRECTORY));
        if misuses_tmpfile || flags.contains(OFlags::CREATE | OFlags::DIRECTORY) {
            return Err(Errno::INVAL);
        }
        let outcome = match &path {
            Ok(spelt) => self.try_open(caller, spelt, flags, Mode::from(mode & PERMISSIONS), rules),
            Err(_) => Ok(Reply::Pass),
        };
        match outcome {
            // Old Landlock asks for no right to write when only O_TRUNC does the writing.
            Ok(Reply::Pass) if flags.contains(OFlags::TRUNC) && !writes => {
                caller.locate(&path?, true).and(Err(Errno::ACCESS))
            }
            outcome => outcome,
        }
    }

    fn try_open(
        &mut self,
        caller: &Caller,
        spelt: &Spelt,
        flags: OFlags,
        mode: Mode,
        rules: Option<ResolveFlags>,
    ) -> Outcome {
        // `openat2` cannot always be passed on, so what it may read is opened here.
        let (may_pass, rules) = (rules.is_none(), rules.unwrap_or(ResolveFlags::empty()));
        let changes = flags.intersects(OFlags::WRONLY | OFlags::RDWR | OFlags::TRUNC);
        let creates = flags.contains(OFlags::CREATE);
        if !changes
            && !creates
            && let Some(outcome) = self.open_resolver_file(&spelt.text, flags)
        {
            return outcome;
        }
        if !changes
            && !creates
            && may_pass
            && let Some(outcome) = self.without_locating(caller, spelt)
        {
            return outcome;
        }
        if creates
            && rules.is_empty()
            && let Some(file) = self.create_beside_last(caller, spelt, flags, mode)
        {
            return Ok(Reply::File(file, flags.contains(OFlags::CLOEXEC)));
        }
        let access = match (creates, changes) {
            (true, _) => Access::Write,
            (false, true) => Access::Change,
            (false, false) => Access::Read,
        };
        let keeps_link =
            flags.contains(OFlags::NOFOLLOW) || flags.contains(OFlags::CREATE | OFlags::EXCL);
        let follow = !keeps_link || spelt.text.ends_with(b"/");
        let place = match caller.locate_under(spelt, follow, rules) {
            Ok(place) => place,
            Err(errno) => {
                if let Some(file) = self.nameless(caller, spelt).filter(|_| follow && may_pass) {
                    let again = (flags - OFlags::CREATE) | OFlags::CLOEXEC;
                    let file = rustix::fs::open(through(&file), again, Mode::empty())?;
                    return Ok(Reply::File(file, flags.contains(OFlags::CLOEXEC)));
                }
                return self.unlocated(caller, access, spelt, errno);
            }
        };
        let is_device =
            matches!(place.kind, Some(FileType::CharacterDevice | FileType::BlockDevice));
        // /dev/stdout may be a file that the caller gave us, for which Landlock has a rule.
        let is_stream = is_kernels(spelt) && super::is_standard_stream(&place.path);
        if is_device || is_stream || place.path.starts_with("/proc") {
            return Ok(Reply::Pass);
        }

        if flags.contains(OFlags::TMPFILE) {
            if !self.judge.allows(caller, &place.path.join("#"), Action::Write)
                && !self.judge.is_shared(&place.path.join("#"))
            {
                return Ok(Reply::Pass);
            }
            self.take_umask(caller)?;
            serve(place, flags, mode)
        } else if creates && place.name.ends_with(b"/") {
            Err(Errno::ISDIR)
        } else if creates && place.kind.is_none() {
            let mkstemp = flags.contains(OFlags::EXCL) && !mode.intersects(Mode::RWXG | Mode::RWXO);
            let Some(leave) = self.judge.may_make(caller, &place, Action::Write, Some(mkstemp))
            else {
                return Ok(Reply::Pass);
            };
            self.take_umask(caller)?;
            let flags = if leave == Leave::IfFree { flags | OFlags::EXCL } else { flags };
            let file =
                self.judge.make(&place, leave, || place.open(flags | OFlags::NOCTTY, mode))?;
            self.filling = place.path.parent().map(Path::to_owned);
            Ok(Reply::File(file, flags.contains(OFlags::CLOEXEC)))
        } else if place.kind.is_none() {
            self.judge.missed(caller, access, &place.path);
            Err(Errno::NOENT)
        } else if flags.contains(OFlags::CREATE | OFlags::EXCL) {
            Err(Errno::EXIST)
        } else if creates && place.kind == Some(FileType::Directory) {
            Err(Errno::ISDIR)
        } else if changes {
            let allowed = self.judge.allows(caller, &place.path, Action::Write);
            if allowed {
                serve(place, flags - OFlags::CREATE - OFlags::EXCL, Mode::empty())
            } else {
                Ok(Reply::Pass)
            }
        } else {
            self.open_to_read(caller, place, flags - OFlags::CREATE - OFlags::EXCL, may_pass)
        }
    }

    /// Most reads are of the system's files, of a folder, or of what is not there. These need no
    /// descriptor from us, so a glance at the path is enough: nothing is granted by it.
    fn without_locating(&mut self, caller: &Caller, spelt: &Spelt) -> Option<Outcome> {
        if self.judge.is_system(&spelt.text) {
            return Some(Ok(Reply::Pass));
        }
        let (path, is_folder) = caller.glance(spelt)?;
        let is_plain = self.judge.is_plain(&path);
        if is_folder {
            let passes = is_plain
                || self.judge.is_direct(&path, Rights::LIST)
                    && self.judge.decide(&path, Action::List).is_ok();
            return passes.then_some(Ok(Reply::Pass));
        }
        if !is_plain {
            self.judge.missed(caller, Access::Read, &path);
        }
        Some(Err(Errno::NOENT))
    }

    /// New files come many to a folder. For the next one there, the path is judged as it is spelt,
    /// and the kernel makes that very path or nothing: it follows no link and opens no old file.
    /// Whatever fails here goes the long way, which knows the right error.
    fn create_beside_last(
        &mut self,
        caller: &Caller,
        spelt: &Spelt,
        flags: OFlags,
        mode: Mode,
    ) -> Option<OwnedFd> {
        let folder = self.filling.take()?;
        let path = caller.rooted(spelt)?;
        let is_beside = upwards(&path).nth(1) == Some(folder.as_os_str());
        let is_name = !spelt.text.ends_with(b"/") && !spelt.text.ends_with(b".");
        // O_DIRECT can fail after the file is made, which the long way would then find.
        if !is_beside || !is_name || flags.contains(OFlags::DIRECT) {
            return None;
        }
        self.judge.decide(&path, Action::Write).ok()?;
        self.take_umask(caller).ok()?;
        let flags = flags | OFlags::EXCL | OFlags::CLOEXEC;
        let file = rustix::fs::openat2(CWD, &path, flags, mode, ResolveFlags::NO_SYMLINKS).ok()?;
        self.filling = Some(folder);
        Some(file)
    }

    /// The temporary file that a path such as /dev/stdout stands for, if it has no name left and
    /// was in a place that the jail may write.
    fn nameless(&self, caller: &Caller, spelt: &Spelt) -> Option<OwnedFd> {
        let object = caller.object_of(spelt.own_descriptor()?).ok()?;
        let path = Path::new(object.path.to_str()?.strip_suffix(" (deleted)")?);
        let is_the_jails = object.stat.st_nlink == 0
            && kind(&object.stat) == FileType::RegularFile
            && !super::is_standard_stream(through(&object.fd).as_ref())
            && self.judge.decide(path, Action::Write).is_ok();
        is_the_jails.then_some(object.fd)
    }

    fn open_to_read(
        &mut self,
        caller: &Caller,
        place: Place,
        flags: OFlags,
        may_pass: bool,
    ) -> Outcome {
        let is_folder = place.kind == Some(FileType::Directory);
        let (action, right): (fn(_) -> _, _) =
            if is_folder { (Action::List, Rights::LIST) } else { (Action::Read, Rights::READ) };
        let Err(denial) = self.judge.decide(&place.path, action) else {
            return if may_pass && self.judge.is_direct(&place.path, right) {
                Ok(Reply::Pass)
            } else {
                serve(place, flags, Mode::empty())
            };
        };
        let is_guarded = matches!(denial, crate::policy::Denial::Guarded(_));
        if is_guarded || !self.judge.is_direct(&place.path, right) {
            self.judge.refused(caller, Access::Read, &place.path, &denial);
            // Programs do without a setting that is absent, but not one that is unreadable.
            if !is_folder && place.path.starts_with("/etc") && !self.judge.plan.has_namespaces() {
                return Err(Errno::NOENT);
            }
        }
        // A skeleton holds only the way to the grants, and programs list what is above them.
        match self.judge.mount_of(&place.path) {
            _ if is_guarded => Err(Errno::ACCESS),
            Some(Mount::Skeleton | Mount::Dev) if is_folder => serve(place, flags, Mode::empty()),
            _ => Ok(Reply::Pass),
        }
    }

    /// Leaves a path that could not be located to the kernel, which knows the right error.
    pub(super) fn pass_missed(
        &mut self,
        caller: &Caller,
        access: Access,
        spelt: &Spelt,
    ) -> Outcome {
        if let Some(path) = caller.absolute(spelt).filter(|_| !is_kernels(spelt)) {
            // A link may lead out of the grants, or into them, as `~/.cache` does.
            let real = crate::paths::resolve(&path).map_or(path, |real| real.path);
            self.judge.missed(caller, access, &real);
        }
        Ok(Reply::Pass)
    }

    /// A missing folder is answered here. Were the call passed on, another thread could make the
    /// folder first, and Landlock would refuse what the policy allows.
    pub(super) fn unlocated(
        &mut self,
        caller: &Caller,
        access: Access,
        spelt: &Spelt,
        errno: Errno,
    ) -> Outcome {
        let passed = self.pass_missed(caller, access, spelt);
        let writes = matches!(access, Access::Write | Access::Change);
        if writes && errno == Errno::NOENT && !is_kernels(spelt) { Err(errno) } else { passed }
    }
}

fn is_kernels(spelt: &Spelt) -> bool {
    spelt.text.starts_with(b"/dev/") || spelt.text.starts_with(b"/proc/")
}

fn serve(place: Place, flags: OFlags, mode: Mode) -> Outcome {
    let waits = place.kind == Some(FileType::Fifo) && !flags.contains(OFlags::NONBLOCK);
    let open = move || {
        Ok(Reply::File(place.open(flags | OFlags::NOCTTY, mode)?, flags.contains(OFlags::CLOEXEC)))
    };
    if waits { Ok(Reply::Blocking(Box::new(open))) } else { open() }
}
