//! Many installed skills.

use crate::common::{User, World};

/// The skills are in the project, so that it grows with them.
fn world(skills: usize) -> World {
    let world = World::new("/var/tmp", User::all()[0], None, "");
    (0..skills).for_each(|at| world.write(&format!(".claude/skills/s{at}/SKILL.md"), "# Notes\n"));
    world
}

#[test]
fn ten_times_the_skills_take_at_most_twelve_times_the_system_calls() {
    let calls = |skills| {
        let world = world(skills);
        [&["approve", "--all", "--yes"][..], &["list"]].map(|words| {
            let outcome = world.skilljail(words).behind(&["strace", "-o", "../trace"]).run();
            outcome.succeeds();
            world.read("../trace").lines().count()
        })
    };
    let (few, many) = (calls(8), calls(80));
    assert!(many[0] <= 12 * few[0] && many[1] <= 12 * few[1], "{few:?} and {many:?}");
}

#[test]
fn progress_is_shown_on_a_terminal_and_nowhere_else() {
    let world = world(3);
    let approved = world.answers("approve --all --yes", "");
    approved.succeeds().stdout_has("Checking skill 2 of 3").stdout_has("Approving skill 3 of 3");
    world.answers("list", "").succeeds().stdout_has("Checking skill 3 of 3");
    world.types("list").succeeds().lacks("Checking");
}
