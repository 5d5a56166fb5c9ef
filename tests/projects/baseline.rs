//! Which presets a project's files select, and which installed packages each lets a skill write.

use super::project;

#[test]
fn sub_packages_select_presets_and_installed_packages_do_not() {
    let world = project(&[
        ("apps/web/package.json", "{}"),
        ("services/api/pyproject.toml", ""),
        ("node_modules/native/Cargo.toml", ""),
    ]);
    let shown = world.install_with_defaults();
    shown.stdout_has("Granted edit, node-project, python-project to").lacks("rust");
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
