//! A command that is killed at any step of storing leaves the old state or the new.

use std::fs;

use crate::common::{Job, User, World, tree};

/// The calls that change files. `?` lets strace pass over one that this architecture lacks.
const STEPS: [&str; 4] = ["write", "fsync", "?rename,?renameat,?renameat2", "?unlink,?unlinkat"];

fn world() -> World {
    let world = World::new("/var/tmp", User::all()[0], None, "");
    world.install_skill("shipped", "exec: { allow: [cat] }");
    world.write("~/.claude/skills/bare/SKILL.md", "```sh\njq . a.json\n```\n");
    world.types("approve --all --yes").succeeds();
    world
}

/// Kills `job` before each of its steps in turn. `observe` must then see what it sees without the
/// job or after it, and must leave no draft behind.
fn kill_at_each_step(world: &World, job: impl Fn() -> Job, observe: impl Fn() -> String) {
    let old = world.undoing(&observe);
    let new = world.undoing(|| (job().run().succeeds().code, observe()).1);
    assert_ne!(old, new);
    let mut seen = Vec::new();
    for calls in STEPS {
        for nth in 1.. {
            let inject = format!("--inject={calls}:signal=KILL:when={nth}");
            let (outcome, found, mut files) = world.undoing(|| {
                let outcome = job().behind(&["strace", &format!("--trace={calls}"), &inject]).run();
                (outcome, observe(), tree(&world.path("~/.skilljail")))
            });
            assert!(
                found == old || found == new,
                "{found}\nis neither\n{old}\nnor\n{new}\n{outcome}"
            );
            files.retain(|it| it.to_str().unwrap().ends_with(".new") || it.ends_with("redo.json"));
            assert!(files.is_empty(), "{files:?}\n{outcome}");
            if !outcome.stderr.contains("killed by SIGKILL") {
                outcome.succeeds();
                break;
            }
            seen.push(found);
        }
    }
    assert!(seen.contains(&old), "no kill came early enough to matter");
}

/// What `list` says, and then every manifest of the user's.
fn stored(world: &World) -> String {
    let listed = world.listed().join(", ");
    let manifests =
        tree(&world.path("~/.skilljail/manifests")).into_iter().flat_map(fs::read_to_string);
    [listed].into_iter().chain(manifests).collect()
}

fn kill_command(world: &World, line: &str) {
    let words: Vec<_> = line.split(' ').collect();
    kill_at_each_step(world, || world.skilljail(&words), || stored(world));
}

#[test]
fn a_killed_grant_leaves_the_skill_approved() {
    kill_command(&world(), "grant shipped network:paste.test");
}

#[test]
fn a_killed_grant_to_the_baseline_leaves_no_draft() {
    kill_command(&world(), "grant --project edit");
}

#[test]
fn a_killed_approval_stores_the_inferred_manifest_and_its_lock_or_neither() {
    let world = world();
    world.write("~/.claude/skills/bare/SKILL.md", "```sh\nperl -v\n```\n");
    kill_command(&world, "approve --yes bare");
}

#[test]
fn a_killed_change_between_a_lock_and_trust_leaves_one_of_them() {
    let world = world();
    kill_command(&world, "approve --yes --trust shipped");
    world.types("approve --yes --trust shipped").succeeds();
    kill_command(&world, "approve --yes shipped");
}

#[test]
fn a_killed_hook_leaves_a_whole_ledger_and_the_next_write_removes_its_draft() {
    let world = world();
    let typed = |name: &str, args: &str| {
        world.skilljail(&["hook"]).env("TMPDIR", &world.root).stdin(format!(
            r#"{{"hook_event_name":"UserPromptExpansion","session_id":"one","cwd":{:?},
                "command_name":"{name}","command_args":"{args}","command_source":"userSettings"}}"#,
            world.arg("")
        ))
    };
    typed("bare", "").run().succeeds();
    let release = || world.types("release --session one").succeeds().stdout.clone();
    kill_at_each_step(&world, || typed("shipped", ""), release);
}
