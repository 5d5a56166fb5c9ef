//! What `doctor` says of each layer of a Linux jail.

use std::path::Path;

use rustix::mount::{MountPropagationFlags, mount_change};
use rustix::process::{WaitOptions, waitpid};

use super::{bwrap, cgroup, kernel};
use crate::error::{Error, OrCannot, Result};
use crate::jail::cleanup::Cleanup;
use crate::jail::{Backend, Chooser, Layer};
use crate::sys;

/// The kinds of host that need advice of their own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Host {
    Wsl1,
    Wsl2,
    Container,
    Other,
}

impl Host {
    fn detect() -> Self {
        let contained = ["/.dockerenv", "/run/.containerenv"].map(|mark| Path::new(mark).exists());
        Self::of(&rustix::system::uname().release().to_string_lossy(), contained.contains(&true))
    }

    /// A container on WSL2 has WSL2's kernel, but the container's rules.
    fn of(release: &str, contained: bool) -> Self {
        match release {
            _ if contained => Self::Container,
            _ if release.ends_with("-Microsoft") => Self::Wsl1,
            _ if release.contains("-microsoft-") => Self::Wsl2,
            _ => Self::Other,
        }
    }
}

/// Also returns the strongest backend that works.
pub fn layers(chooser: &Chooser, cleanup: &Cleanup) -> (Option<Backend>, Vec<Layer>) {
    let host = Host::detect();
    let namespaces = Layer::new("user namespaces", user_namespaces(host));
    let mut working = None;
    let backends = super::BACKENDS.map(|backend| {
        let probed = chooser.probe(backend, cleanup).map(|()| "built a jail".to_owned());
        working = working.or(probed.is_ok().then_some(backend));
        let advice = if backend == Backend::Bwrap && bwrap::find(chooser.context).is_none() {
            "install the package `bubblewrap`, or do without: `native` builds the same jail"
        } else if backend != Backend::Landlock && namespaces.present && host == Host::Container {
            "a jail mounts its own /proc: give Docker `--security-opt systempaths=unconfined`"
        } else {
            "mend what is missing above"
        };
        Layer::new(&format!("backend {}", backend.name()), probed.map_err(|it| it.help(advice)))
    });
    let mut layers = vec![
        Layer::new("Landlock", landlock(chooser.kernel.landlock, host)),
        Layer::new("seccomp listener", listener(chooser.kernel.listener, host)),
        namespaces,
    ];
    layers.extend(backends);
    layers.push(Layer::new("cgroup", delegated_cgroup()));
    (working, layers)
}

fn landlock(version: i32, host: Host) -> Result<String> {
    if version > 0 {
        return Ok(format!("version {version}"));
    }
    Err(Error::new("missing or switched off, and every backend needs it").help(match host {
        Host::Wsl1 => "WSL1 has no Linux kernel: in Windows, run `wsl --set-version DISTRO 2`",
        Host::Wsl2 => "get a newer kernel: in Windows, run `wsl --update`",
        Host::Container => "allow the landlock_* calls in the container's seccomp profile",
        Host::Other => "use Linux 5.14 or later, with `landlock` in its `lsm=` list",
    }))
}

fn listener(present: bool, host: Host) -> Result<String> {
    if present {
        return Ok("gates code, brokers new names and reports denials".to_owned());
    }
    Err(Error::new("none can be had").help(match host {
        Host::Wsl1 => "WSL1 has no seccomp",
        _ if !kernel::is_new_enough() => "use Linux 5.14 or later",
        _ if !kernel::may_inspect_children() => {
            "Yama's ptrace_scope is above 1, so SkillJail cannot read its command's calls: \
             ask this host's administrator, or accept `no-listener`"
        }
        Host::Wsl2 => {
            "a process can have only one, and WSL2 may hold it for its own networking: \
             try `networkingMode=nat` in .wslconfig"
        }
        _ => "a process can have only one: start SkillJail outside the sandbox that holds it",
    }))
}

fn user_namespaces(host: Host) -> Result<String> {
    let Err(error) = mount_in_a_user_namespace() else { return Ok("allowed".to_owned()) };
    Err(match host {
        Host::Wsl1 => error.help("WSL1 has none"),
        Host::Container => error
            .help("give Docker `--security-opt` seccomp=unconfined, apparmor=unconfined and systempaths=unconfined,")
            .help("which weakens the container itself; or accept the backend `landlock`"),
        _ if bwrap::apparmor_restricts() => {
            let profile = apparmor_profile().unwrap_or_else(|error| error.message);
            let error = error
                .help("AppArmor allows them only to programs that have a profile. To give this one its own:")
                .help("  skilljail doctor --apparmor | sudo tee /etc/apparmor.d/skilljail")
                .help("  sudo apparmor_parser --replace /etc/apparmor.d/skilljail")
                .help("The profile is:");
            profile.lines().fold(error, |error, line| error.help(format!("  {line}")))
        }
        _ => error.help("this host's administrator has switched them off: ask, or accept the backend `landlock`"),
    })
}

/// Making one is no proof: AppArmor allows that, and then denies every capability in it.
fn mount_in_a_user_namespace() -> Result<()> {
    let mount = || {
        let private = MountPropagationFlags::PRIVATE | MountPropagationFlags::REC;
        mount_change("/", private).map_or_else(|fault| fault.raw_os_error(), |()| 0)
    };
    let child = sys::linux::clone(libc::CLONE_NEWUSER | libc::CLONE_NEWNS, None, mount)
        .map_err(|_| Error::new("none can be made"))?;
    let ended = waitpid(Some(child), WaitOptions::empty()).or_cannot("wait for a probe")?;
    match ended.and_then(|(_, status)| status.exit_status()) {
        Some(0) => Ok(()),
        _ => Err(Error::new("nothing can be mounted in one")),
    }
}

fn delegated_cgroup() -> Result<String> {
    let own = cgroup::own_if_delegated().map_err(|error| {
        error
            .help("jails work without one, but the memory limit then holds for each process alone")
            .help("with systemd, start the agent through `systemd-run --user --scope`")
    })?;
    Ok(format!("each jail gets its own, beside {}", own.display()))
}

/// A profile that lets this one binary use user namespaces, and changes nothing else.
pub fn apparmor_profile() -> Result<String> {
    profile_for(&std::env::current_exe().or_cannot("find SkillJail's own binary")?)
}

fn profile_for(binary: &Path) -> Result<String> {
    // Any other sign could be a pattern, or end the string.
    let plain = |sign: char| sign.is_alphanumeric() || "/._-+ ".contains(sign);
    let path = binary.to_str().filter(|path| path.chars().all(plain)).ok_or_else(|| {
        Error::new(format!("an AppArmor profile cannot safely name `{}`", binary.display()))
            .help("install SkillJail in a plainly named folder, such as /usr/local/bin")
    })?;
    Ok(format!(
        "# Whoever can replace this binary gets user namespaces, so let only root write to it.\n\
         abi <abi/4.0>,\n\
         include <tunables/global>\n\
         profile skilljail \"{path}\" flags=(unconfined) {{\n  userns,\n}}\n"
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_wsl_is_known_by_its_kernel_and_gets_its_own_advice() {
        let advice = |release| landlock(0, Host::of(release, false)).unwrap_err().help.concat();
        assert!(advice("4.4.0-19041-Microsoft").contains("wsl --set-version"));
        assert!(advice("5.10.16.3-microsoft-standard-WSL2").contains("wsl --update"));
        assert!(advice("5.10.0-30-amd64").contains("lsm="));
        assert_eq!(Host::of("6.6.87.2-microsoft-standard-WSL2", true), Host::Container);
    }

    #[test]
    fn a_path_cannot_widen_the_profile() {
        assert!(profile_for(Path::new("/opt/my tools/skilljail")).is_ok());
        for path in ["/opt/**", "/opt/{a,b}", "/a\" {}\nprofile x \"/b", "/@{HOME}", "/a\\b"] {
            assert!(profile_for(Path::new(path)).is_err(), "{path}");
        }
    }
}
