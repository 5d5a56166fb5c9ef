//! Rust, with crates that the user has fetched from a registry and from git.

use super::project;
use crate::common::{CANARY, Job, in_own_network};
use crate::presets::{DENIED, with_rust};

/// Fetches a crate from a mirror and one from git, and then takes both sources away.
const FETCH: &str = r#"cd ~/sources
    git -C other init -q && git -C other add . && git -C other -c user.name=A -c user.email=a@a.test commit -qm A
    tar czf download tiny-1.0.0 && mkdir -p ti/ny
    printf '{"name":"tiny","vers":"1.0.0","deps":[],"features":{},"cksum":"%s"}' $(sha256sum download | cut -c-64) > ti/ny/tiny
    mv download tiny.crate && echo '{"dl":"http://registry.test/{crate}.crate"}' > config.json
    python3 -m http.server 80 >&2 & cd - && cargo fetch; kill $! && rm -r ~/sources"#;

#[test]
fn cargo_tests_offline_with_what_the_user_has_fetched() {
    in_own_network("127.0.0.1 registry.test", || {
        let settings = format!(
            "[source.crates-io]\nreplace-with = 'ours'\n[registries.ours]\n\
             index = 'sparse+http://registry.test/'\ntoken = '{CANARY}'\n\
             [alias]\nall = [\n  'test',\n  '--lib',\n]\n[env]\nKEY = '{CANARY}'\n"
        );
        let world = project(&[
            ("~/.cargo/config.toml", &settings),
            ("~/sources/tiny-1.0.0/Cargo.toml", "[package]\nname = 'tiny'\nversion = '1.0.0'\n"),
            ("~/sources/tiny-1.0.0/src/lib.rs", "pub const A: u8 = 40;"),
            ("~/sources/other/Cargo.toml", "[package]\nname = 'other'\nversion = '1.0.0'\n"),
            ("~/sources/other/src/lib.rs", "pub const B: u8 = 2;"),
            ("src/lib.rs", "#[test]\nfn it() { assert_eq!(tiny::A + other::B, 42) }\n"),
        ]);
        let package = format!(
            "[package]\nname = 'app'\nedition = '2021'\n[dependencies]\ntiny = '1'\n\
             other = {{ git = 'file://{}' }}\n",
            world.arg("~/sources/other")
        );
        world.write("Cargo.toml", &package);
        let toolchain = world.arg("~/.rustup/toolchains/stable-some-host/bin");
        let path = format!("{toolchain}:{}", with_rust(&world));
        let adjust = |job: Job| job.env("PATH", &path);
        adjust(world.command(&["sh", "-c", FETCH])).run().succeeds();
        world.install_with_defaults().stdout_has("rust-project");

        let sh = |script| adjust(world.as_skill(script)).run();
        sh("cargo all").succeeds().stdout_has("1 passed").lacks(DENIED);
        world.canary_is_only_in_dotenv();
        // Outside, `[env]` puts the canary nowhere but in the compiler's environment.
        adjust(world.command(&["cargo", "all"])).run().succeeds().stdout_has("1 passed");
        sh("cat ~/.cargo/config.toml").fails().lacks(CANARY);
        sh("ls ~/.cargo/registry/cache && touch ~/.cargo/registry/cache/new")
            .fails()
            .stdout_has("registry.test");

        world.write("Cargo.toml", package + "more = '1'\n");
        sh("CARGO_NET_RETRY=0 cargo fetch").fails().stderr_has("--here rust-dev");

        // A lock that names `rust-dev` covers none of the user's crates.
        world.write("$SKILL/skilljail.yaml", "presets: [rust-dev]");
        let elsewhere = world.path("~/sources");
        std::fs::create_dir(&elsewhere).unwrap();
        let list = world.jail(&["ls", &world.arg("~/.cargo/registry/cache")]).dir(elsewhere);
        adjust(list).run().exits(2);
    });
}
