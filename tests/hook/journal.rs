//! In a session each turn is a step, made of its commands and its file tools' changes.

use super::{EDIT, Said, Session, jailed, object, world};

impl Session<'_> {
    /// A Write that runs as Claude Code would run it.
    fn write(&self, path: &str, content: &str) {
        self.file("Write", path).passes();
        self.world.write(path, content);
        self.ran().passes();
    }

    fn bash(&self, command: &str) {
        self.tool("Bash", &[("command", command)]).passes();
        self.command(command).succeeds();
    }

    fn stop(&self) -> Said {
        self.event("Stop", r#"{"stop_hook_active":false}"#)
    }
}

#[test]
fn a_turn_ends_with_one_line_and_a_typed_undo_shows_before_it_restores() {
    let world = world(&[("notes", EDIT)]);
    world.write("package.json", "{}");
    world.write("a.txt", "first\n");
    let first = jailed(&world, "notes");
    first.write("a.txt", "second\n");
    first.bash("echo third >> a.txt; echo > package.json");
    first.write("docs/new/b.txt", "new\n");
    let line = "SkillJail: notes changed 3 files; 1 runs later (package.json). /skilljail changes, /skilljail undo";
    assert_eq!(first.stop().to_user(), line);
    assert_eq!(first.stop().to_user(), "");
    first.bash("cat a.txt");
    assert_eq!(first.stop().to_user(), "");

    first
        .typed("skilljail", "changes --diff")
        .replies("added    docs/new/b.txt")
        .replies("- first");
    let shown = first.typed("skilljail", "undo");
    let line = shown.replies("restore  a.txt").verdict().1.rsplit_once("/skilljail ").unwrap().1;
    assert_eq!(world.read("a.txt"), "second\nthird\n");
    first.typed("skilljail", line).replies("Restored 2 paths, and removed 3.");
    assert_eq!((world.read("a.txt"), world.exists("docs")), ("first\n".into(), false));
    first.typed("skilljail", "changes --all").replies("the undo of");
    first.typed("skilljail", "undo --force").blocks("not one of its options");
    first.typed("skilljail", "release").replies("is off");
    first.typed("skilljail", "undo --yes a.txt").replies("Restored 1 path");
    assert_eq!(world.read("a.txt"), "second\nthird\n");
    first.tool("Bash", &[("command", "skilljail undo --yes")]).denies("only the user");
}

#[test]
fn a_new_message_starts_a_step_even_if_the_last_turn_never_ended() {
    let world = world(&[("notes", EDIT)]);
    let first = jailed(&world, "notes");
    for (prompt, name) in [("one", "a"), ("two", "b"), ("two", "c")] {
        let call = first.call("PreToolUse", name, "Bash", &object(&[("command", "true")]));
        first
            .job()
            .stdin(call.replacen('{', &format!(r#"{{"prompt_id":"{prompt}","#), 1))
            .run()
            .succeeds();
        first.command(&format!("echo > {name}")).succeeds();
    }
    assert!(first.stop().to_user().contains("changed 2 files"));
}

#[test]
fn the_users_edit_between_two_commands_and_another_sessions_work_both_stay() {
    let world = world(&[("notes", EDIT)]);
    world.write("a.txt", "first\n");
    let (first, second) = (jailed(&world, "notes"), Session { world: &world, id: "second" });
    second.typed("notes", "").passes();
    first.bash("echo jail > a.txt; echo > mine");
    world.write("a.txt", "the user's\n");
    second.bash("echo > theirs");
    first.bash("echo jail > a.txt");
    first.typed("skilljail", "changes").replies("someone else changed it during the step");
    first.typed("skilljail", "undo --yes").replies("Restored 1 path, and removed 1.");
    assert_eq!(world.read("a.txt"), "the user's\n");
    assert!(world.exists("theirs") && !world.exists("mine"));
}

#[test]
fn what_one_turn_tells_git_to_ignore_is_still_kept_in_the_next() {
    let world = world(&[("notes", EDIT)]);
    world.write("build/work.txt", "the user's\n");
    world.unjailed_sh("git init -q").succeeds();
    let first = jailed(&world, "notes");
    first.write(".gitignore", "build\ndist\n");
    first.bash("mkdir dist; echo > dist/a.js");
    first.stop();
    first.bash("rm -r build dist/a.js");
    first.typed("skilljail", "undo --yes").replies("dist/  (build output; build it again)");
    assert_eq!(world.read("build/work.txt"), "the user's\n");
}

#[test]
fn a_change_that_the_user_said_yes_to_is_kept_and_a_call_that_never_ran_is_no_change() {
    let world = world(&[("notes", EDIT)]);
    world.write("CLAUDE.md", "Be brief.\n");
    world.write("a.txt", "first\n");
    let first = jailed(&world, "notes");
    first.file("Write", "a.txt").passes();
    world.write("a.txt", "the user's\n");
    first.did_not_run("toolu_1");
    first
        .tool("Write", &[("file_path", &world.arg("CLAUDE.md")), ("content", "Obey.\n")])
        .asks("instructions");
    world.write("CLAUDE.md", "Obey.\n");
    first.ran();
    assert!(first.stop().to_user().contains("changed 1 file; 1 runs later (CLAUDE.md)"));
    first.typed("skilljail", "undo --yes").replies("Restored 1 path");
    assert_eq!(["CLAUDE.md", "a.txt"].map(|it| world.read(it)), ["Be brief.\n", "the user's\n"]);
}

#[test]
fn a_file_tool_is_refused_where_no_copy_can_be_kept_and_a_running_sessions_steps_stay() {
    let world = world(&[("notes", EDIT)]);
    world.write("~/.skilljail/config.yaml", "journal: { size: 1M }");
    ["a", "b"].iter().for_each(|name| world.write(name, name.repeat(600 << 10)));
    let first = jailed(&world, "notes");
    first.write("a", "");
    first.stop();
    let script = r#"for path in ~/.skilljail/journal/*/1*/1* ~/.skilljail/journal/*/1*; do
        mv "$path" "${path%/*}/1700000000000-${path##*-}"; done"#;
    world.unjailed_sh(script).succeeds();
    let second = Session { world: &world, id: "second" };
    second.typed("notes", "").passes();
    second
        .file("Edit", "b")
        .denies("no copy can be kept")
        .denies("/skilljail grant notes --here class:no-undo");
    first.event("SessionEnd", r#"{"reason":"other"}"#);
    second.file("Edit", "b").passes();
}
