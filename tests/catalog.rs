//! Commands and plugins are checked and jailed as skill folders are.

use crate::common::each_user;

const READER: &str = "---\npermissions:\n  exec: { shell: true, allow: [cat] }\n---\n";

#[test]
fn a_command_reads_its_own_file_and_not_the_one_beside_it() {
    each_user("", |world| {
        world.write("~/.claude/commands/git/sync.md", READER);
        world.write("~/.claude/commands/git/other.md", "other");
        let other = world.arg("~/.claude/commands/git/other.md");
        for name in ["git:sync", &world.arg("~/.claude/commands/git/sync.md")] {
            let run = |script| {
                world.skilljail(&["run", "--yes", name, "--", "sh", "-c", script, &other]).run()
            };
            run("cat \"$SKILL\"").succeeds().prints(READER);
            run("cat \"$0\"").exits(1).prints("");
        }
        world.unjailed(&["cat", &other]).prints("other");
    });
}

#[test]
fn a_plugins_skill_runs_in_the_plugins_jail() {
    each_user("", |world| {
        let plugin = "~/moved/plugins/cache/shop/kit/1.0";
        let list =
            format!(r#"{{"plugins":{{"kit@shop":[{{"installPath":"{}"}}]}}}}"#, world.arg(plugin));
        world.write("~/moved/plugins/installed_plugins.json", list);
        world.write(&format!("{plugin}/skilljail.yaml"), "exec: { shell: true, allow: [cat] }");
        world.write(&format!("{plugin}/skills/a/SKILL.md"), "a");
        world.write(&format!("{plugin}/skills/b/SKILL.md"), "b");
        for name in ["kit", "kit:a", &world.arg(&format!("{plugin}/skills/a"))] {
            let job = world.skilljail(&[
                "run",
                "--yes",
                name,
                "--",
                "sh",
                "-c",
                "cat $SKILL/skills/b/SKILL.md",
            ]);
            job.env("CLAUDE_CONFIG_DIR", world.path("~/moved")).run().succeeds().prints("b");
        }
        world.skilljail(&["check", "kit:a"]).run().exits(1).stderr_has("there is no skill `kit:a`");
    });
}

#[test]
fn a_name_that_is_bundled_or_misspelt_is_refused_by_its_cause() {
    each_user("", |world| {
        world.write("~/.claude/skills/release/SKILL.md", READER);
        let check = |name| world.skilljail(&["check", name]).run();
        check("release").succeeds();
        check("relaese").exits(1).stderr_has("did you mean `release`?");
        check("simplify").exits(1).stderr_has("is a part of Claude Code");
    });
}
