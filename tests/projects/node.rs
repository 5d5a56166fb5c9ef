//! vitest in a pnpm monorepo under the default baseline, and the user's own packages and settings.

use super::project;
use crate::common::{CANARY, Job, World};

const TEST: &str =
    "import { test, expect } from 'vitest'\ntest('sum', () => expect(1 + 1).toBe(2))\n";

/// Installs pnpm and Yarn as `npm install -g` does, and returns `PATH`.
fn with_managers(world: &World) -> String {
    world.import("target/node/managers", "~/.npm-global");
    format!("{}:/usr/bin:/bin", world.arg("~/.npm-global/bin"))
}

#[test]
fn vitest_runs_in_a_sub_package_and_writes_only_its_cache() {
    let world = project(&[
        (".gitignore", "node_modules\n"),
        ("apps/web/sum.test.js", TEST),
        ("apps/web/vitest.config.js", "export default {}\n"),
        ("apps/web/.env", &format!("VITE_TOKEN={CANARY}\n")),
    ]);
    world.import("target/node/monorepo/.", ".");
    let path = with_managers(&world);
    let in_web = |job: Job| job.dir(world.path("apps/web")).env("PATH", &path).env("NO_COLOR", "1");
    world.install_with_defaults();
    world.works_inside_and_after("pnpm test", "1 passed", in_web);
    world.types("changes").succeeds().lacks("installed packages");
    let plant = in_web(world.as_skill("echo >> node_modules/vitest/vitest.mjs"));
    plant.run().fails().stderr_has("node-dev");
}

#[test]
fn pnpm_install_leaves_the_project_fit_for_pnpm_outside() {
    let world = project(&[
        ("package.json", "{}"),
        ("package/package.json", r#"{"name":"tiny","version":"1.0.0"}"#),
    ]);
    let path = with_managers(&world);
    world.unjailed_sh("tar czf tiny.tgz package").succeeds();
    world.types("approve --yes prose").succeeds();
    world.types("grant --project edit node-dev").succeeds();
    world.as_skill("pnpm add --offline ./tiny.tgz").env("PATH", &path).run().succeeds();
    assert!(world.exists("node_modules/tiny/package.json") && !world.exists(".pnpm-store"));
    world.command(&["sh", "-c", "pnpm remove tiny"]).env("PATH", &path).run().succeeds();
}

#[test]
fn yarn_runs_the_projects_scripts() {
    let world = project(&[("package.json", r#"{ "scripts": { "test": "node -p 6*7" } }"#)]);
    let path = with_managers(&world);
    world.install_with_defaults();
    world
        .as_skill("yarn --offline --silent test")
        .env("PATH", path)
        .run()
        .succeeds()
        .prints("42\n");
}

#[test]
fn global_packages_and_harmless_settings_are_found() {
    let settings =
        format!("prefix=~/.npm-global\nsave-exact=true\n//a.test/:_authToken={CANARY}\n");
    let world = project(&[
        ("package.json", "{}"),
        ("~/.npmrc", &settings),
        ("~/.npm-global/lib/node_modules/tiny/index.js", "module.exports = 42"),
    ]);
    world.install_with_defaults();
    let script = "NODE_PATH=$(npm root -g) node -p 'require(\"tiny\")'; cat $npm_config_userconfig";
    world.as_skill(script).run().stdout_has("42\n").stdout_has("save-exact=true").lacks(CANARY);
    let job = world.as_skill("node -p 'require(\"tiny\")'");
    job.env("NODE_PATH", world.path("~/.npm-global/lib/node_modules")).run().prints("42\n");
}

#[test]
fn only_the_project_preset_reads_the_users_global_packages() {
    let tiny = "~/.npm-global/lib/node_modules/tiny/index.js";
    let world = project(&[("~/.npmrc", "prefix=~/.npm-global\n")]);
    let path = with_managers(&world);
    world.write(tiny, "private");
    for (preset, shown) in [("node", ""), ("node-dev", ""), ("node-project", "private")] {
        let run = ["run", "--yes", "--allow", "basics", "--allow", preset, "prose", "--", "cat"];
        let job = world.skilljail(&[&run[..], &[&world.arg(tiny)]].concat()).env("PATH", &path);
        job.env("NODE_PATH", world.path("~/.npm-global/lib/node_modules")).run().prints(shown);
    }
}

#[test]
fn a_companys_registry_is_learnt_for_yarn_and_bun_and_needs_approval() {
    let world = project(&[]);
    world.install_skill("adds", "presets: [node-dev]");
    for name in ["yarn", "bun"] {
        world.write_program(&format!("~/tools/{name}"), "#!/bin/sh\n");
    }
    let path = format!("{}:/usr/bin:/bin", world.arg("~/tools"));
    let skilljail = |args: &[&str]| world.skilljail(args).env("PATH", &path).run();
    skilljail(&["approve", "--yes", "adds"]).succeeds();
    world.write("~/.yarnrc", "registry \"https://classic.test/\"\n");
    world.write(
        "~/.yarnrc.yml",
        format!("npmRegistryServer: https://berry.test\nnpmAuthToken: {CANARY}\n"),
    );
    let bun =
        format!("[install]\nregistry = {{ url = \"https://bun.test/\", token = \"{CANARY}\" }}\n");
    world.write("~/.bunfig.toml", bun);
    let refused = skilljail(&["run", "--yes", "adds", "--", "env"]);
    refused.exits(125).stderr_has("yarn registry berry.test:443 with your login");
    refused.stderr_has("bun registry bun.test:443 with your login");
    skilljail(&["approve", "--yes", "adds"]).succeeds();
    let (checked, told) = (skilljail(&["check", "adds"]), skilljail(&["run", "adds", "--", "env"]));
    for host in ["classic.test", "berry.test", "bun.test"] {
        checked.stdout_has(&format!("{host}:443 (only GET, HEAD)"));
        told.succeeds().stdout_has(&format!("=https://{host}"));
    }
    told.stdout_has("YARN_NPM_AUTH_TOKEN=").stdout_has("BUN_CONFIG_TOKEN=").lacks(CANARY);
}
