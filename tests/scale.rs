//! Thousands of rules or secrets. `skilljail-eval bench scale` measures what they cost.

use crate::common::{BACKENDS, CANARY, User, World};

const COUNT: usize = 4_000;
const FEW_DESCRIPTORS: [&str; 4] = ["sh", "-c", "ulimit -n 256 && exec \"$@\"", "sh"];

/// Runs `script` with each backend. Only bubblewrap cannot make that many mounts.
fn works_but_with_bubblewrap(world: &mut World, script: &str, output: &str) {
    for backend in BACKENDS.iter().copied().map(Some).chain([None]) {
        world.backend = backend;
        let outcome = world.jail(&["sh", "-c", script]).behind(&FEW_DESCRIPTORS).run();
        if backend == Some("bwrap") {
            outcome.exits(125).stderr_has("too many for bubblewrap").stderr_has("--backend native");
        } else {
            outcome.prints(output).lacks(CANARY);
        }
    }
}

#[test]
fn thousands_of_read_rules_each_grant_their_own_file() {
    let rules: Vec<_> = (0..COUNT).map(|number| format!("$WORKSPACE/{number}")).collect();
    let manifest = format!("presets: [basics]\nfs: {{ read: {rules:?} }}");
    let mut world = World::new("/tmp", User::Current, None, &manifest);
    (0..COUNT).for_each(|number| world.write(&number.to_string(), format!("{number}\n")));
    world.write("4000", CANARY);
    works_but_with_bubblewrap(&mut world, "cat 0 3999 4000", "0\n3999\n");
}

#[test]
fn thousands_of_secrets_are_each_hidden() {
    let manifest = "presets: [basics, edit]\n\
        declare: [{ class: run-written-code, why: it builds and runs the tests }]";
    let mut world = World::new("/tmp", User::Current, None, manifest);
    (0..COUNT).for_each(|number| world.write(&format!("{number}.pem"), CANARY));
    world.write("plain", "plain\n");
    works_but_with_bubblewrap(&mut world, "cat *.pem plain 2> /dev/null", "plain\n");
}
