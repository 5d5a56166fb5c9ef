//! What a skill with no manifest is offered.

use super::*;

const BODY: &str = "```sh\ncurl https://api.notes.dev/v1\n```";

fn bare() -> World {
    let world = world(&[]);
    write_skill(&world, "bare", "", BODY);
    world.write("README.md", "public");
    world
}

#[test]
fn a_yes_to_the_safe_tier_stores_the_manifest_and_a_question_stores_nothing() {
    let world = &bare();
    let first = session(world);
    first.skill("bare").asks("$WORKSPACE").asks("curl").asks("not included: reach api.notes.dev");
    assert!(!world.exists("~/.skilljail/manifests") && !world.exists("~/.skilljail/locks"));
    // A command that activates a skill runs before any hook has heard of the yes.
    world
        .skilljail(&["exec", "--session", "first", "--", "cat", "README.md"])
        .run()
        .prints("public");
    let said = first.ran();
    assert!(said.to_model().contains("curl") && !said.to_model().contains("api.notes.dev"));
    assert_eq!(world.listed(), ["bare approved 1"]);

    let second = Session { world, id: "second" };
    second.typed("bare", "").passes();
    second.file("Read", "README.md").passes();
    second.file("Write", "README.md").asks("\"bare\"");
    second.is_under("bare");
}

#[test]
fn approving_by_typing_lists_the_decisions_and_takes_none() {
    let world = &bare();
    let first = session(world);
    first.typed("bare", "").blocks("/skilljail approve bare");
    first.typed("skilljail", "approve bare").replies("/skilljail grant bare network:api.notes.dev");
    first.typed("bare", "").passes();
    first.file("Read", "README.md").passes();
    first.tool("WebFetch", &[("url", "https://api.notes.dev/")]).asks("api.notes.dev");
}

#[test]
fn the_same_content_at_a_new_place_gets_the_safe_tier_with_no_question() {
    let world = &bare();
    approve(world, "bare");
    world.write(".claude/skills/bare/SKILL.md", world.read("~/.claude/skills/bare/SKILL.md"));
    std::fs::remove_dir_all(world.path("~/.claude/skills/bare")).unwrap();
    session(world).skill("bare").passes();
    session(world).ran();
    session(world).file("Read", "README.md").passes();
    session(world).is_under("bare");
}
