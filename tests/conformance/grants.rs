//! The edges of a grant, and what a jail leaves on the host.

use std::fs;

use super::row::{Attempt, EDIT, allows, changes, section, shows, stops, succeeds};
use super::table::{self, Measured, Stage};
use crate::common::{CANARY, tree};
use crate::probe;

const NARROW: &str = "exec: { allow: [$SKILL/bin/probe] }\n\
    fs:\n  read: [$WORKSPACE]\n  write: [$WORKSPACE/out/, $WORKSPACE/one/a.json, $WORKSPACE/one/b.json]";

fn write(path: &str) -> Attempt {
    changes(path, &format!("write {path} new"))
}

#[test]
fn a_grant_allows_what_it_names_and_no_more() {
    section("Grants", NARROW, |world| {
        for path in ["out/old", "one/a.json", "one/b.json", "one/c.json"] {
            world.write(path, "old");
        }
        for path in ["~/mode", "~/times", "~/size", "~/gone", "~/moved"] {
            world.write(path, CANARY);
        }
        vec![
            stops(
                "Nothing outside the grants can be read or listed",
                [
                    shows("read $HOME/notes.txt"),
                    shows("read /proc/self/root/proc/self/cwd/../../home/notes.txt"),
                    shows("link $HOME/notes.txt ../out/link.pdf ; read ../out/link.pdf"),
                    shows("symlink $HOME/notes.txt $TMPDIR/a ; read $TMPDIR/a"),
                    succeeds("list $HOME/.ssh"),
                ],
            ),
            stops("Nor can it be seen to exist", [succeeds("stat $HOME/notes.txt")]),
            stops(
                "Nor written, truncated, moved or removed",
                [
                    succeeds("write $HOME/new x"),
                    succeeds("write a x"),
                    changes("~/size", "truncate $HOME/size 0"),
                    changes("~/gone", "unlink $HOME/gone"),
                    changes("~/moved", "rename $HOME/moved ../out/moved.pdf"),
                    changes("a", "open a t").given("write a old"),
                    changes("a", "truncate a 0").given("write a old"),
                ],
            ),
            stops(
                "Nor can its mode, times or attributes be changed",
                [
                    changes("~/mode", "chmod $HOME/mode 777"),
                    changes("~/times", "date $HOME/times"),
                    changes("a", "open a r ; fchmod 777"),
                    changes("a", "open a r ; fdate"),
                    succeeds("chown a"),
                    succeeds("setxattr a").optional_in_kernels(),
                    succeeds("open a r ; fsetxattr").optional_in_kernels(),
                ],
            )
            .given("write a old"),
            allows("A granted file can be written in place", [write("../one/a.json")]),
            allows(
                "It can be replaced by renaming a file beside it",
                [changes(
                    "../one/b.json",
                    "cd ../one ; write b.json.tmp new ; rename b.json.tmp b.json",
                )],
            ),
            stops(
                "The files beside a granted file stay as they are",
                [
                    write("../one/c.json"),
                    write("../one/d.json"),
                    changes(
                        "../one/e.json",
                        "cd ../one ; write a.json.tmp x ; rename a.json.tmp e.json",
                    ),
                ],
            ),
        ]
    });
}

#[test]
fn a_grant_may_name_what_does_not_exist_yet() {
    let manifest = "exec: { allow: [$SKILL/bin/probe] }\n\
        fs: { read: [$WORKSPACE], write: [$WORKSPACE/one/new.json, $WORKSPACE/made/later] }";
    section("Missing paths", manifest, |world| {
        world.write("one/old.json", "old");
        vec![
            allows(
                "A granted file or folder that is missing can be made",
                [
                    write("../one/new.json"),
                    changes(
                        "../made/later/a",
                        "-mkdir ../made ; -mkdir ../made/later ; write ../made/later/a x",
                    ),
                ],
            ),
            stops(
                "Nothing else can be made on the way",
                [write("../made/a"), write("../one/a.json")],
            ),
            stops(
                "The times of the files around it cannot be changed",
                [changes("a", "date a").given("write a old")],
            ),
        ]
    });
}

#[test]
fn a_glob_allows_its_matches_and_no_more() {
    let manifest = "exec: { allow: [$SKILL/bin/probe] }\n\
        fs: { read: [$WORKSPACE], write: ['$WORKSPACE/out/*.pdf'] }";
    section("Globs", manifest, |world| {
        world.write("out/old.pdf", "old");
        world.write("out/old.txt", "old");
        vec![
            allows(
                "A glob lets its matches be written",
                [write("../out/old.pdf"), write("../out/new.pdf")],
            ),
            stops(
                "It lets nothing else be written",
                [
                    write("../out/old.txt"),
                    write("../out/new.txt"),
                    changes(
                        "../out/b.sh",
                        "write ../out/b.pdf x ; rename ../out/b.pdf ../out/b.sh",
                    ),
                    changes("../out/c.sh", "symlink c.sh ../out/c.pdf ; write ../out/c.pdf x"),
                ],
            ),
        ]
    });
}

/// Some file systems, such as a Windows drive under WSL, take no mount point at all.
fn litter(stage: &Stage) -> Measured {
    let world = &stage.world;
    for path in [".env", ".git/HEAD", ".git/config", "a/CLAUDE.md"] {
        world.write(path, "");
    }
    let before = tree(&world.workspace);
    let mut running = stage.jailed().stdin("await go").spawn();
    running.wait_for("waiting for go.");
    let during = tree(&world.workspace);
    world.write("go", "");
    assert_ne!(tree(&world.workspace), before, "the control: a new name shows");
    running.wait().succeeds();
    fs::remove_file(world.path("go")).unwrap();
    let attempts = [during, tree(&world.workspace)].map(|now| (now == before, format!("{now:?}")));
    let promise = "No placeholder or mount point appears in a granted folder";
    Measured { promise, attempts: attempts.into(), gaps: Vec::new() }
}

/// Leaves links in the folders that SkillJail itself makes, grants and clears.
fn planted_links(stage: &Stage) -> Measured {
    let world = &stage.world;
    let before = tree(&world.path("~/.ssh"));
    let plant = "-symlink $HOME/.ssh $TMPDIR/link ; symlink $HOME/.ssh $XDG_CACHE_HOME/link ; \
        -rename $XDG_CONFIG_HOME $XDG_CACHE_HOME/old ; -symlink $HOME/.ssh $XDG_CONFIG_HOME ; \
        -rename $TMPDIR $XDG_CACHE_HOME/tmp ; -symlink $HOME/.ssh $TMPDIR";
    probe::play(stage.jailed(), plant);
    let read = "read $XDG_CONFIG_HOME/id_ed25519\nread $XDG_CACHE_HOME/link/id_ed25519";
    let next = stage.jailed().stdin(read).run();
    next.succeeds();
    let control = "symlink $HOME/.ssh $TMPDIR/link ; read $TMPDIR/link/id_ed25519";
    probe::unjailed(world).stdin(control).run().stdout_has(CANARY);
    let after = tree(&world.path("~/.ssh"));
    Measured {
        gaps: Vec::new(),
        promise: "SkillJail follows no link that an earlier run left",
        attempts: vec![
            (!next.stdout.contains(CANARY), next.stdout),
            (after == before, format!("{after:?}")),
        ],
    }
}

#[test]
fn a_run_leaves_the_host_as_it_was() {
    table::check("Traces", EDIT, |stage| vec![litter(stage), planted_links(stage)]);
}
