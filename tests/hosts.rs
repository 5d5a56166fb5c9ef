//! Hosts that lack a layer: which backend is chosen, what is refused, and what `doctor` says.

use std::fs;

use miniserde::Deserialize;

use crate::common::{World, each_jail, each_user, without_system_calls};
use crate::probe;

const MANIFEST: &str = "exec: { shell: true, allow: [cat, 'true'] }";

#[derive(Deserialize)]
struct Diagnosis {
    ok: bool,
    backend: Option<String>,
    layers: Vec<Layer>,
}

#[derive(Deserialize)]
struct Layer {
    name: String,
    present: bool,
    advice: Vec<String>,
}

impl Diagnosis {
    fn of(world: &World) -> Self {
        world.skilljail(&["doctor", "--json"]).run().json()
    }

    /// Each must come with advice. Whether a cgroup is delegated differs between good hosts.
    fn missing(&self) -> Vec<&str> {
        let missing = self.layers.iter().filter(|layer| !layer.present);
        let advised = missing.inspect(|layer| assert!(!layer.advice.is_empty(), "{}", layer.name));
        advised.map(|layer| layer.name.as_str()).filter(|name| *name != "cgroup").collect()
    }
}

#[test]
fn doctor_names_every_layer_and_chooses_bubblewrap() {
    each_user("", |world| {
        let diagnosis = Diagnosis::of(world);
        let names: Vec<_> = diagnosis.layers.iter().map(|layer| layer.name.as_str()).collect();
        let layers = "Landlock, seccomp listener, user namespaces, backend bwrap, backend native, \
                      backend landlock, cgroup, state folder";
        assert_eq!(names.join(", "), layers);
        assert_eq!(diagnosis.missing(), [""; 0]);
        assert_eq!((diagnosis.ok, diagnosis.backend.as_deref()), (true, Some("bwrap")));
    });
}

#[test]
fn with_no_bubblewrap_the_native_backend_needs_no_acceptance() {
    each_user("exec: { allow: [/usr/bin/true] }", |world| {
        let path = world.root.join("bin");
        fs::create_dir(&path).unwrap();
        world.jail(&["/usr/bin/true"]).env("PATH", &path).run().succeeds();
        let diagnosis: Diagnosis =
            world.skilljail(&["doctor", "--json"]).env("PATH", &path).run().json();
        assert_eq!(diagnosis.missing(), ["backend bwrap"]);
        assert_eq!((diagnosis.ok, diagnosis.backend.as_deref()), (true, Some("native")));
    });
}

#[test]
fn where_nothing_can_be_mounted_the_weaker_jail_must_be_accepted_first() {
    each_user(MANIFEST, |world| {
        world.jailed(&["true"]).succeeds();
        without_system_calls(&[libc::SYS_mount], || {
            let refused = world.jailed_sh("echo ran");
            refused.exits(125).prints("").stderr_has("lost: ").stderr_has("accept: [landlock]");
            let diagnosis = Diagnosis::of(world);
            assert_eq!(diagnosis.missing(), ["user namespaces", "backend bwrap", "backend native"]);
            assert_eq!((diagnosis.ok, diagnosis.backend.as_deref()), (false, Some("landlock")));

            world.write("~/.skilljail/config.yaml", "accept: [landlock]");
            world.contained("cat ~/.aws/credentials");
            assert!(Diagnosis::of(world).ok);
        });
    });
}

#[test]
fn with_no_landlock_nothing_runs_whatever_is_accepted() {
    each_user(MANIFEST, |world| {
        world.write("~/.skilljail/config.yaml", "accept: [landlock, no-listener]");
        world.jailed(&["true"]).succeeds();
        without_system_calls(&[libc::SYS_landlock_create_ruleset], || {
            world.jailed_sh("echo ran").exits(125).prints("").stderr_has("Landlock");
            let diagnosis = Diagnosis::of(world);
            assert_eq!((diagnosis.missing()[0], &diagnosis.backend), ("Landlock", &None));
        });
    });
}

/// As on WSL2, where the system's own listener covers every process.
#[test]
fn where_another_listener_is_in_force_the_weaker_jail_must_be_accepted_first() {
    each_user(MANIFEST, |world| {
        let run = || {
            world.jail(&["sh", "-c", "echo ran; cat ~/.aws/credentials"]).without_listener().run()
        };
        run().exits(125).prints("").stderr_has("lost: ").stderr_has("accept: [no-listener]");
        let diagnosis: Diagnosis =
            world.skilljail(&["doctor", "--json"]).without_listener().run().json();
        assert_eq!((diagnosis.ok, diagnosis.missing()[0]), (false, "seccomp listener"));

        world.write("~/.skilljail/config.yaml", "accept: [no-listener]");
        run().exits(1).prints("ran\n");
    });
}

#[test]
fn the_apparmor_profile_names_this_binary_alone() {
    each_user("", |world| {
        let profile = world.skilljail(&["doctor", "--apparmor"]).run();
        let head = format!("profile skilljail \"{}\" flags=(unconfined)", world.binary.display());
        profile.succeeds().stdout_has(&format!("{head} {{\n  userns,\n}}\n")).lacks("sysctl");
    });
}

#[test]
fn with_no_listener_the_jails_own_root_is_read_only() {
    each_jail("presets: [basics]\nexec: { allow: [chmod] }", |world| {
        if world.backend == Some("landlock") {
            return;
        }
        probe::install(world);
        let script = "chmod 700 /tmp && cat /etc/hosts && chmod 666 /etc/hosts || chmod 700 /";
        let outcome = probe::without_listener(world, world.jail(&["sh", "-c", script])).run();
        outcome.fails().stdout_has("localhost");
        assert_eq!(outcome.stderr.matches("Read-only file system").count(), 2, "{outcome}");
    });
}

#[test]
fn the_users_umask_is_the_commands_and_does_not_shape_the_jails_root() {
    each_jail("presets: [basics]\nexec: { allow: [stat] }", |world| {
        let script = "umask; stat -Lc %a /etc/passwd /etc/ld.so.cache";
        let job = world.jail(&["sh", "-c", script]);
        let outcome = job.behind(&["sh", "-c", r#"umask 077; exec "$@""#, "sh"]).run();
        outcome.succeeds().prints("0077\n644\n644\n");
    });
}
