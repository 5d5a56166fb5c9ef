//! Which presets a project's files select, and which installed packages each lets a skill write.

use super::project;

const FETCHED: &str = "read the dependencies that you have fetched for any project";

#[test]
fn sub_packages_select_presets_and_installed_packages_do_not() {
    let world = project(&[
        ("apps/web/package.json", "{}"),
        ("services/api/pyproject.toml", ""),
        ("node_modules/native/Cargo.toml", ""),
    ]);
    let shown = world.install_with_defaults();
    shown.stdout_has("Granted edit, node-project, python-project to").lacks("rust");
    shown.stdout_has(FETCHED);
    world.works_inside_and_after("cp /bin/echo built && ./built ran", "ran", |job| job);
}

#[test]
fn a_preset_opens_only_its_own_packages_and_the_class_opens_all() {
    let world = project(&[("node_modules/a/index.js", ""), (".venv/bin/tool", "")]);
    world.unjailed_sh("/usr/bin/python3 -m venv --without-pip venv").succeeds();
    world.types("approve --yes prose").succeeds();
    world.types("grant --project edit python").succeeds();
    let script = "for it in node_modules/a node_modules/.vite .venv/bin venv/bin; do \
                  mkdir -p $it && echo > $it/new && printf '%s ' $it; done; true";
    for (rule, written) in [
        ("basics", ""),
        ("node-project", "node_modules/.vite "),
        ("rust-dev", "node_modules/.vite "),
        ("node-dev", "node_modules/a node_modules/.vite "),
        ("python-dev", "node_modules/.vite .venv/bin venv/bin "),
        ("class:run-written-code", "node_modules/a node_modules/.vite .venv/bin venv/bin "),
    ] {
        let run = ["run", "--yes", "--allow", rule, "prose", "--", "sh", "-c", script];
        world.skilljail(&run).run().prints(written);
    }
}

#[test]
fn an_existing_git_hook_runs_and_cannot_be_changed() {
    let world = project(&[("README.md", "")]);
    world.write_program(".git/hooks/pre-commit", "#!/bin/sh\necho hooked | tr a-z A-Z\n");
    world.install_with_defaults().stdout_has("Granted edit, project to").lacks(FETCHED);
    let commit = "git -c user.name=A -c user.email=a@a.test commit -q --allow-empty -m a 2>&1";
    world.works_inside_and_after(commit, "HOOKED", |job| job);
    world.as_skill("echo >> .git/hooks/pre-commit").run().fails();
}

#[test]
fn run_offers_the_baseline_again_in_a_new_project() {
    let world = project(&[]);
    world.install_with_defaults();
    // With every toolchain, the question is as long as it gets.
    for name in ["package.json", "setup.py", "Cargo.toml", "go.mod", "pom.xml", "Gemfile"] {
        world.write(&format!("~/other/{name}"), "");
    }
    let touch = |name| world.as_skill(&format!("touch {name}")).dir(world.path("~/other"));
    // What is typed before the question is discarded.
    let typist =
        "log=~/log$0; (until grep -qs y/N $log; do sleep 0.05; done; echo $0) | \"$@\" | tee $log";
    let answers = |key| touch("a").on_terminal().behind(&["sh", "-c", typist, key]).run();
    let presets =
        "node-project, python-project, rust-project, go-project, java-project, ruby-project";
    answers("n")
        .stdout_has(&format!("{FETCHED} (edit, {presets})"))
        .stdout_has("every other skill");
    touch("a").run().fails();
    answers("y");
    assert!(world.exists("~/other/a"));
    touch("b").run().succeeds();
}
