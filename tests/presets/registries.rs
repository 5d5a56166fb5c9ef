//! Where a `-dev` preset's registry is learnt from, and how the lock pins it. Nothing is dialled.

use miniserde::Deserialize;

use super::{with_rust, with_uv};
use crate::common::{CANARY, User, World, in_own_network};

fn world(manifest: &str) -> World {
    World::new("/tmp", User::all()[0], None, manifest)
}

/// The hosts that `check` shows, each of which must be read-only.
fn hosts(world: &World, path: &str) -> Vec<String> {
    #[derive(Deserialize)]
    struct Checked {
        rights: Rights,
    }
    #[derive(Deserialize)]
    struct Rights {
        hosts: Vec<String>,
    }
    let checked: Checked =
        world.skilljail(&["check", "--json", "$SKILL"]).env("PATH", path).run().json();
    let bare = |rule: &String| rule.strip_suffix(":443 (only GET, HEAD)").expect(rule).to_owned();
    checked.rights.hosts.iter().map(bare).collect()
}

#[test]
fn with_no_settings_each_tool_tells_its_own_default() {
    in_own_network("", || {
        let path = "/usr/bin:/bin";
        for (preset, ask, count) in [
            ("node-dev", "npm config get registry", 1),
            ("go-dev", "go env GOPROXY GOSUMDB", 2),
            ("java-dev", "MAVEN_OPTS=-Duser.home=$HOME mvn -B -o a:a:1:a", 1),
            ("ruby-dev", "gem sources | sed 's|//|//index.|'", 2),
        ] {
            let world = world(&format!("presets: [{preset}]"));
            let (hosts, told) = (hosts(&world, path), world.unjailed_sh(ask).stdout);
            assert!(hosts.len() == count && hosts.iter().all(|it| told.contains(it)), "{hosts:?}");
        }

        // uv's default is pip's, with the same download host.
        let python = world("presets: [python-dev]");
        let of_pip = hosts(&python, path);
        assert_eq!(of_pip.len(), 2);
        python.write("~/.config/pip/pip.conf", "[global]\nindex-url = https://ours.test/simple\n");
        assert_eq!(hosts(&python, path), ["ours.test"]);
        assert_eq!(hosts(&python, &with_uv(&python))[1..], of_pip);

        let rust = world("presets: [rust-dev]");
        let path = with_rust(&rust);
        let [index] = &hosts(&rust, &path)[..] else { panic!("expected one index") };
        let offer = rust.skilljail(&["approve", "--yes", "$SKILL"]).env("PATH", &path).run();
        offer.stdout_has("download host").stdout_has("skilljail grant SKILL network:HOST");
        let heard = r#"{ "dl": "https://files.test/{crate}", "api": "https://api.test" }"#;
        rust.write(&format!("~/.cargo/registry/index/{index}-0123/config.json"), heard);
        assert_eq!(hosts(&rust, &path), [index, "files.test"]);
    });
}

#[test]
fn the_tool_is_asked_once_and_a_changed_registry_needs_approval() {
    let world = world("presets: [node-dev]");
    let npm = "#!/bin/sh\necho >> ~/asked; exec /usr/bin/npm \"$@\"\n";
    world.write_program("~/tools/npm", npm);
    let path = format!("{}:/usr/bin:/bin", world.arg("~/tools"));
    let skilljail = |args: &[&str]| world.skilljail(args).env("PATH", &path).run();
    let run = || skilljail(&["run", "$SKILL", "--", "sh", "-c", ":"]);

    world.write("~/.npmrc", "registry=https://one.test/\n");
    skilljail(&["approve", "--yes", "$SKILL"]).stdout_has("one.test:443 (only GET, HEAD)");
    run().succeeds();
    assert_eq!(world.read("~/asked"), "\n");

    world.write("~/.npmrc", "registry=https://one.test/\nfund=false\n");
    run().succeeds();
    world.write("~/.npmrc", "registry=https://two.test/\n");
    run().exits(125).stderr_has("new rights: npm registry two.test:443");
    skilljail(&["approve", "--yes", "$SKILL"]).succeeds();
    run().succeeds();
    world.write("~/.npmrc", format!("registry=https://two.test/\n//two.test/:_authToken={CANARY}"));
    run().exits(125).stderr_has("two.test:443 with your login").lacks(CANARY);
}

#[test]
fn nothing_that_a_skill_could_write_names_a_registry() {
    let world = world("presets: [node-dev]");
    world.write("~/.npmrc", "registry=https://ours.test/\n");
    world.write("package.json", "{}");
    for file in [".npmrc", "$SKILL/.npmrc"] {
        world.write(file, "registry=https://theirs.test/\n");
    }
    world.unjailed_sh("npm config get registry").stdout_has("theirs.test");
    world.write_program("bin/npm", "#!/bin/sh\necho '\"registry\": \"https://theirs.test/\"'\n");
    assert_eq!(hosts(&world, &format!("{}:/usr/bin:/bin", world.arg("bin"))), ["ours.test"]);

    // Another project's packages, which a skill may have installed there.
    world.write("~/other/env/pyvenv.cfg", "");
    for folder in ["~/other/env/bin", "~/other/node_modules/.bin"] {
        let script = "#!/bin/sh\necho '\"registry\": \"https://theirs.test/\"'\n";
        world.write_program(&format!("{folder}/npm"), script);
        assert_eq!(hosts(&world, &format!("{}:/usr/bin:/bin", world.arg(folder))), ["ours.test"]);
    }

    world.write("global/etc/npmrc", "@a:registry=https://theirs.test/\n");
    let check = world.skilljail(&["check", "$SKILL"]);
    check.env("npm_config_prefix", world.path("global")).run().lacks("theirs.test");

    let check = world.skilljail(&["check", "$SKILL"]);
    let outcome = check.env("NPM_CONFIG_USERCONFIG", world.path(".npmrc")).run();
    outcome.stderr_has("a skill could have written `$WORKSPACE/.npmrc`").lacks("theirs.test");

    world.write("$SKILL/skilljail.yaml", "registries: [npm]");
    world.skilljail(&["check", "$SKILL"]).run().exits(1).stderr_has("unknown key `registries`");
}

#[test]
fn a_rule_that_writes_to_the_registry_loses_the_login() {
    let world = world("presets: [node-dev]");
    world.write("~/.npmrc", format!("registry=https://a.test/\n//a.test/:_authToken={CANARY}\n"));
    let check = || world.skilljail(&["check", "$SKILL"]).run();
    check().stdout_has("can use your npm login at a.test:443").lacks(CANARY);
    world.write("$SKILL/skilljail.yaml", "presets: [node-dev]\nnet: { allow: [a.test] }");
    check().stderr_has("your npm login is withheld").lacks("can use your");
}

#[test]
fn a_link_in_the_private_folder_does_not_move_the_settings() {
    let world = world("presets: [basics, node-dev]");
    world.write("~/.npmrc", "registry=https://ours.test/\n");
    world.write("~/elsewhere/registries", "the user's");
    world.jailed_sh("ln -sf ~/elsewhere/registries $npm_config_userconfig").succeeds();
    let swap = "cat $npm_config_userconfig; cd ${npm_config_userconfig%/npm/*}; rm -r npm; ln -s ~/elsewhere npm";
    world.jailed_sh(swap).succeeds().prints("registry=https://ours.test/\n");
    world.jailed_sh(":").exits(125).stderr_has("cannot write");
    assert_eq!(world.read("~/elsewhere/registries"), "the user's");
}
