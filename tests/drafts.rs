//! Once a skill has run, its jail is built from a draft while the policy is carved. What the carving
//! finds must hold all the same.

use std::fs;

use crate::common::{CANARY, World, each_jail, tree};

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
fn a_secret_folder_gets_the_mount_that_the_draft_lacked() {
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
fn a_run_that_is_refused_after_its_draft_starts_nothing_and_leaves_nothing() {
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

#[cfg(target_os = "linux")]
#[test]
fn the_bubblewrap_of_a_discarded_draft_ends_by_itself() {
    for user in crate::common::User::all() {
        let world = World::new("/tmp", user, Some("bwrap"), MANIFEST);
        world.jailed_sh("true").succeeds();
        let real = world.unjailed_sh("command -v bwrap").stdout;
        let script =
            format!("#!/bin/sh\n{} \"$@\"\necho $? > {}", real.trim(), world.arg("~/status"));
        world.write_program("~/bin/bwrap", &script);
        let job = world.skilljail(&["run", "--backend", "bwrap", "$SKILL", "--", "/bin/true"]);
        let path = format!("{}:/usr/bin:/bin", world.arg("~/bin"));
        job.env("PATH", path).run().exits(125).stderr_has("is not approved");
        assert_eq!(world.read("~/status"), "0\n");
    }
}
