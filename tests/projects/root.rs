//! Which folder is the project, and where commands start.

use super::project;
use crate::common::{Outcome, World};

const WHERE: &str = "echo $WORKSPACE; pwd";

fn monorepo() -> World {
    project(&[("README.md", "top"), ("apps/web/package.json", "{}"), ("apps/api/main.js", "")])
}

fn in_web(world: &World, args: &[&str]) -> Outcome {
    world.skilljail(args).dir(world.path("apps/web")).run()
}

fn sh(world: &World, script: &str) -> Outcome {
    in_web(world, &["run", "prose", "--", "sh", "-c", script])
}

fn places(world: &World, workspace: &str) -> String {
    format!("{}\n{}\n", world.arg(workspace), world.arg("apps/web"))
}

#[test]
fn the_project_is_the_repository_and_commands_start_where_the_user_is() {
    let world = &monorepo();
    world.write("apps/web/.claude/skills/local/SKILL.md", "Tidy the page.\n");
    let install = world.skilljail(&["install"]).dir(world.path("apps/web"));
    install.on_terminal().stdin("y\ny\ny\n\n").run().succeeds().stdout_has("local");
    sh(world, WHERE).prints(&places(world, "."));
    in_web(world, &["run", "local", "--", "git", "status", "--short"])
        .stdout_has("../../README.md");
    let given = ["run", "--workspace", ".", "prose", "--", "sh", "-c"];
    in_web(world, &[&given[..], &[WHERE]].concat()).prints(&places(world, "apps/web"));

    // The latest step counts, whichever of the two folders was its workspace.
    let write = ["--allow", "edit", "--yes", "--workspace", ".", "prose", "--", "touch", "own"];
    in_web(world, &[&["run"], &write[..]].concat()).succeeds();
    in_web(world, &["changes"]).stdout_has("own");
    sh(world, "echo new > ../api/main.js").succeeds();
    in_web(world, &["changes"]).stdout_has("apps/api/main.js");
    in_web(world, &["undo", "--yes"]).succeeds();
    assert_eq!(world.read("apps/api/main.js"), "");
}

#[test]
fn a_skill_that_reads_nothing_starts_there_too() {
    let world = &monorepo();
    let run = ["run", "--yes", "--allow", "basics", "$SKILL", "--", "sh", "-c", WHERE];
    in_web(world, &run).prints(&places(world, "."));
}

#[test]
fn a_repository_at_home_is_no_project() {
    let world = &monorepo();
    world.write("~/notes/today.md", "");
    world.unjailed_sh("git init -q ~").succeeds();
    let run = ["run", "--yes", "--allow", "basics", "$SKILL", "--", "printenv", "WORKSPACE"];
    let shown = world.skilljail(&run).dir(world.path("~/notes")).run();
    shown.prints(&format!("{}\n", world.arg("~/notes")));
}

#[test]
fn grants_that_were_stored_for_a_subfolder_apply_and_grow_no_wider() {
    for whom in [&["--project"][..], &["prose", "--here"]] {
        let world = &monorepo();
        world.types("approve --yes prose").succeeds();
        let rule = [whom, &["--workspace", "apps/web", "edit"]].concat();
        world.skilljail(&[&["grant"], &rule[..]].concat()).run().succeeds();
        sh(world, "touch mine").succeeds();
        sh(world, "touch ../api/other").fails();
        sh(world, "cat ../../README.md").fails();
        world.write("apps/web/src/a.js", "");
        let deeper = world.as_skill("echo $WORKSPACE").dir(world.path("apps/web/src"));
        deeper.run().prints(&format!("{}\n", world.arg("apps/web")));
        let grows = format!("grows to all of {}.", world.arg("."));
        in_web(world, &[&["revoke"], whom, &["edit"]].concat()).succeeds().stdout_has(&grows);
        sh(world, "cat ../../README.md").prints("top");
    }
}

#[test]
fn a_script_is_told_once_when_its_project_changes() {
    let world = &monorepo();
    world.types("approve --yes prose").succeeds();
    let told = |top| format!("the project, and so $WORKSPACE, is {};", world.arg(top));
    world.as_skill("true").run().succeeds().lacks("the project");
    sh(world, "true").succeeds().stderr_has(&told("."));
    sh(world, "true").succeeds().lacks("the project");
    world.unjailed_sh("rm -r .git").succeeds();
    sh(world, "true").succeeds().stderr_has(&told("apps/web"));
    sh(world, "true").succeeds().lacks("the project");
}

#[test]
fn only_a_real_git_folder_or_pointer_makes_a_project() {
    let world = &monorepo();
    world.types("approve --yes prose").succeeds();
    for (make, top) in [
        ("touch apps/.git", "."),
        ("mkdir apps/.git", "."),
        ("mkfifo apps/.git", "."),
        ("echo gitdir: ../elsewhere > apps/.git", "apps"),
        ("git init -q apps", "apps"),
    ] {
        world.unjailed_sh(&format!("rm -rf apps/.git; {make}")).succeeds();
        sh(world, WHERE).prints(&places(world, top));
    }
}

#[test]
fn a_jail_that_wrecks_the_repository_does_not_move_the_project() {
    let world = &monorepo();
    world.install_with_defaults();
    sh(world, "rm -rf ../../.git; true").succeeds();
    assert!(!world.exists(".git/HEAD"));
    sh(world, WHERE).prints(&places(world, "."));
    in_web(world, &["changes"]).stdout_has(".git/HEAD");
    in_web(world, &["undo", "--yes"]).succeeds();
    assert!(world.exists(".git/HEAD"));
}
