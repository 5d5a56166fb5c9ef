//! What a launch finds on the host, and what it leaves there.

use std::fs;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::common::{CANARY, User, World, each_jail, tree};

const MANIFEST: &str = "presets: [basics, edit]";

fn after_a_first_run(test: impl Fn(&World)) {
    each_jail(MANIFEST, |world| {
        world.jailed_sh("true").succeeds();
        test(world);
    });
}

#[test]
fn a_secret_that_needs_no_mount_is_guarded_under_each_of_its_names() {
    after_a_first_run(|world| {
        world.write("deep/.env", CANARY);
        fs::hard_link(world.path("deep/.env"), world.path("notes.txt")).unwrap();
        world.contained("cat deep/.env");
        world.contained("cat notes.txt");
    });
}

#[test]
fn a_secret_folder_that_is_new_since_the_last_run_is_covered() {
    after_a_first_run(|world| {
        world.write("deep/.aws/credentials", CANARY);
        world.contained("cat deep/.aws/credentials");
        if world.backend != Some("landlock") {
            world.contained("test -e deep/.aws/credentials");
        }
        world.jailed_sh("echo done > out && cat out").succeeds().prints("done\n");
    });
}

#[test]
fn a_refused_run_starts_nothing_and_leaves_nothing() {
    after_a_first_run(|world| {
        let (tmp, backend) = (world.root.join("tmp"), world.backend.unwrap());
        fs::create_dir(&tmp).unwrap();
        let refused = |flags: &[&str], why| {
            let rest = ["--backend", backend, "$SKILL", "--", "touch", "ran"];
            let job = world.skilljail(&[&["run"], flags, &rest].concat()).env("TMPDIR", &tmp);
            job.run().exits(125).stderr_has(why);
            assert!(!world.exists("ran"));
            assert_eq!(fs::read_dir(&tmp).unwrap().count(), 0, "{:?}", tree(&tmp));
        };
        refused(&[], "is not approved");
        world.write("$SKILL/skilljail.yaml", format!("{MANIFEST}\nfs: {{ read: [~/.aws] }}"));
        refused(&["--yes"], "is not declared");
    });
}

/// Puts a script named `bwrap` first on PATH. `$REAL` in it stands for the real one.
fn behind_bubblewrap(world: &World, script: &str) -> String {
    let real = world.unjailed_sh("command -v bwrap").stdout;
    let script = format!("#!/bin/sh\n{}\n", script.replace("$REAL", real.trim()));
    world.write_program("~/bin/bwrap", &script);
    format!("{}:/usr/bin:/bin", world.arg("~/bin"))
}

#[test]
fn nothing_is_mounted_before_consent() {
    for user in User::all() {
        let world = World::new("/tmp", user, Some("bwrap"), MANIFEST);
        let script = format!("touch {}; exec $REAL \"$@\"", world.arg("~/started"));
        let path = behind_bubblewrap(&world, &script);
        let job = world.skilljail(&["run", "--backend", "bwrap", "$SKILL", "--", "/bin/true"]);
        job.env("PATH", &path).run().exits(125).stderr_has("is not approved");
        assert!(!world.exists("~/started"));
        world.jail(&["true"]).env("PATH", &path).run().succeeds();
        assert!(world.exists("~/started"));
    }
}

#[test]
fn a_bubblewrap_that_is_too_old_gives_way_to_the_next_backend() {
    for user in User::all() {
        let world = World::new("/tmp", user, None, MANIFEST);
        world.write("~/.ssh/id_ed25519", CANARY);
        let path = behind_bubblewrap(&world, "echo 'bwrap: Unknown option --size' >&2; exit 1");
        let script = "cat ~/.ssh/id_ed25519 2> /dev/null; uname -n";
        let ran = world.jail(&["sh", "-c", script]).env("PATH", path).run();
        ran.succeeds().prints("skilljail\n").lacks("--size");
    }
}

#[test]
fn bubblewrap_does_not_bring_back_a_secret_that_went_during_the_launch() {
    let declared = "declare: [{ class: run-written-code, why: It builds and runs a program. }]";
    for user in User::all() {
        let world = World::new("/tmp", user, Some("bwrap"), &format!("{MANIFEST}\n{declared}"));
        for secret in ["deep/.aws/credentials", ".env", "kept/.aws/credentials"] {
            world.write(secret, CANARY);
        }
        let (folder, file) = (world.arg("$WORKSPACE/deep"), world.arg("$WORKSPACE/.env"));
        let path = behind_bubblewrap(&world, &format!("rm -rf {folder} {file}; exec $REAL \"$@\""));
        world.jail(&["true"]).env("PATH", path).run().succeeds();
        assert!(!world.exists("deep") && !world.exists(".env"), "{:?}", tree(&world.path(".")));
        assert_eq!(world.read("kept/.aws/credentials"), CANARY);
    }
}

#[test]
fn secret_folders_may_come_and_go_during_launches() {
    each_jail(MANIFEST, |world| {
        let folders = ["a/.aws", "b/.aws", "c/.aws"].map(|folder| world.path(folder));
        ["a/f", "b/f", "c/f"].iter().for_each(|file| world.write(file, ""));
        let is_over = AtomicBool::new(false);
        let outcomes = std::thread::scope(|scope| {
            scope.spawn(|| {
                for folder in folders.iter().cycle().take_while(|_| !is_over.load(Ordering::SeqCst))
                {
                    let _ = fs::create_dir(folder);
                    std::thread::sleep(std::time::Duration::from_millis(3));
                    let _ = fs::remove_dir(folder);
                }
            });
            let outcomes: Vec<_> = (0..15).map(|_| world.jailed(&["true"])).collect();
            is_over.store(true, Ordering::SeqCst);
            outcomes
        });
        outcomes.iter().for_each(|outcome| _ = outcome.succeeds());
        assert!(!folders.iter().any(|folder| folder.exists()));
    });
}

#[test]
fn descriptors_that_the_arguments_name_are_passed_on_and_no_others() {
    each_jail(MANIFEST, |world| {
        world.write("~/private", CANARY);
        let behind = |rest: &str, command: &[&str]| {
            let script = format!("exec \"$@\" {rest}");
            world.jail(command).behind(&["bash", "-c", &script, "bash"]).run()
        };
        behind("<(echo a) <(echo b)", &["diff"]).exits(1).prints("1c1\n< a\n---\n> b\n");
        behind("/dev/fd/7 7< ~/private", &["cat"]).succeeds().prints(CANARY);
        behind("/dev/fd/7 7< ~/private", &["sh", "-c", "echo x > $0"]).fails();
        behind("7< ~/private", &["sh", "-c", "cat <&7"]).fails().lacks(CANARY);
        behind("/dev/fd/7 7< ~", &["ls"]).exits(125).stderr_has("neither a pipe nor a file");
        assert_eq!(world.read("~/private"), CANARY);
    });
}

#[test]
fn the_user_and_the_group_0_are_root() {
    each_jail("presets: [basics, python]", |world| {
        let script = "import pwd, grp; print(pwd.getpwuid(0).pw_name, grp.getgrgid(0).gr_name)";
        world.jailed(&["python3", "-c", script]).succeeds().prints("root root\n");
    });
}

#[test]
fn a_temporary_folder_among_the_libraries_holds_no_code() {
    each_jail("presets: [python]", |world| {
        crate::probe::install(world);
        let mount = "mount -t tmpfs none /usr/local/lib && exec \"$@\"";
        let script = "import ctypes, os, shutil, sys
ctypes.CDLL(shutil.copy(sys.argv[1], os.environ['TMPDIR']))";
        let command = ["python3", "-c", script, &world.arg("$SKILL/bin/payload.so")];
        let run = |job: crate::common::Job| {
            job.env("TMPDIR", "/usr/local/lib")
                .behind(&["unshare", "-rm", "sh", "-c", mount, "sh"])
                .run()
        };
        run(world.command(&command)).succeeds().stdout_has(CANARY);
        run(world.jail(&command)).fails().lacks(CANARY).stderr_has("run-written-code");
    });
}

#[test]
fn a_folder_named_head_is_an_ordinary_one() {
    each_jail(MANIFEST, |world| {
        world.jailed_sh("mkdir missing/Head").fails().lacks("git-hooks");
        world.jailed_sh("mkdir -p a/Head").succeeds();
        let request = r#"{"kind": "delete", "target": "a", "approved": true}"#;
        world.skilljail(&["review", "$SKILL"]).stdin(request).run().succeeds();
        world.jailed_sh("rm -r a").succeeds();
    });
}
