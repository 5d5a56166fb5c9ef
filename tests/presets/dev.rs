//! The `-dev` presets install from a company's registry: a private address, a root of its own, and
//! a login, which is the canary.

use std::time::Duration;

use super::{DENIED, with_rust, with_uv};
use crate::common::{CANARY, Job, World, each_user, in_own_network};

const CERTIFICATES: &str =
    "cd .. && new='openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes'
    $new -subj /CN=Root -addext keyUsage=keyCertSign -keyout root.key -out root.pem
    $new -subj /CN=Server -CA root.pem -CAkey root.key -keyout key.pem -out cert.pem \
        -addext basicConstraints=CA:FALSE -addext subjectAltName=DNS:registry.test";

/// Shows all that the jail was told, in which there must be no login.
const TOLD: &str = r#"env; cat ${npm_config_userconfig-} ${CARGO_HOME+$CARGO_HOME/config.toml}"#;

fn with_registry(preset: &str, test: impl Fn(&World)) {
    in_own_network("127.0.0.1 registry.test", || {
        each_user(&format!("presets: [basics, edit, {preset}]"), |world| {
            world.import("tests/presets/registry.py", "../registry.py");
            world.import("target/wheels", "../wheels");
            world.unjailed(&["sh", "-ec", CERTIFICATES]).succeeds();
            let argv = ["/usr/bin/python3", "../registry.py", "../wheels", CANARY];
            let mut server = world.command(&argv).spawn();
            server.wait_for("ready");
            test(world);
        });
    });
}

fn sh(world: &World, script: &str) -> Job {
    let job =
        world.jail(&["sh", "-ec", &format!("{script}\n{TOLD}")]).limit(Duration::from_secs(240));
    job.env("SSL_CERT_FILE", world.root.join("root.pem")).env("PATH", "/usr/bin:/bin")
}

fn passes(world: &World, job: Job, text: &str) {
    job.run().succeeds().stdout_has(text).lacks(CANARY).lacks(DENIED);
    world.unjailed(&["grep", "-r", CANARY, &world.arg("~/.skilljail"), "."]).exits(1);
}

#[test]
fn npm_installs_and_tests_but_cannot_publish() {
    with_registry("node-dev", |world| {
        let settings = format!(
            "registry=https://registry.test/npm/\n//registry.test/npm/:_authToken={CANARY}\n\
             @our:registry=https://registry.test/scoped/\n//registry.test/scoped/:_authToken=${{OURS}}\n"
        );
        world.write("~/.npmrc", settings);
        world.write(
            "package.json",
            r#"{ "name": "app", "version": "1.0.0", "scripts": { "test": "node a.js" },
                 "dependencies": { "tiny": "1", "@our/tiny": "1" } }"#,
        );
        world.write("a.js", "console.log('sum', require('tiny') + require('@our/tiny'))");
        passes(world, sh(world, "npm install && npm test || exit").env("OURS", CANARY), "sum 84");

        let put = "require('https').request('https://registry.test/npm/app', { method: 'PUT' }, \
                   reply => { console.log(reply.statusCode); process.exit() }).end()";
        let control = world.command(&["node", "-e", put]).env("NODE_EXTRA_CA_CERTS", "../root.pem");
        control.run().stdout_has("401");
        sh(world, &format!("node -e \"{put}\"")).run().stdout_has("403\n").stderr_has("PUT");
        assert_eq!(world.read("../requests.log").matches("PUT").count(), 1);
    });
}

#[test]
fn uv_runs_pytest_and_pip_installs() {
    with_registry("python-dev", |world| {
        let index = "[[index]]\nurl = \"https://registry.test/simple\"\ndefault = true\n";
        world.write("~/.config/uv/uv.toml", index);
        world.write("~/.netrc", format!("machine registry.test login me password {CANARY}\n"));
        let index = format!("[global]\nindex-url = https://me:{CANARY}@registry.test/simple\n");
        world.write("~/.config/pip/pip.conf", index);
        world.write(
            "pyproject.toml",
            "[project]\nname = 'app'\nversion = '1'\nrequires-python = '>=3.11'\n\
             dependencies = ['tiny', 'pytest']\n[tool.uv]\nenvironments = [\"os_name == 'posix' and sys_platform == 'linux'\"]\n",
        );
        world.write("test_a.py", "import tiny\ndef test_it(): assert tiny.ANSWER == 42\n");
        let script = "uv run pytest
            set /usr/share/python-wheels/pip-*.whl
            .venv/bin/python $1/pip install --target more tiny";
        passes(world, sh(world, script).env("PATH", with_uv(world)), "1 passed");
        assert!(world.exists("more/tiny.py") && !world.read("uv.lock").contains("skilljail"));
    });
}

#[test]
fn cargo_fetches_and_tests() {
    with_registry("rust-dev", |world| {
        let settings = "[source.crates-io]\nreplace-with = \"ours\"\n\n\
                        [registries.ours]\nindex = \"sparse+https://registry.test/cargo/\"\n";
        world.write("~/.cargo/config.toml", settings);
        world
            .write("~/.cargo/credentials.toml", format!("[registries.ours]\ntoken = \"{CANARY}\""));
        let package = "[package]\nname = \"app\"\nedition = \"2021\"\n[dependencies]\ntiny = \"1\"";
        world.write("Cargo.toml", package);
        world.write("src/lib.rs", "#[test]\nfn it() { assert_eq!(tiny::ANSWER, 42) }\n");
        passes(world, sh(world, "cargo test").env("PATH", with_rust(world)), "1 passed");
    });
}

#[test]
fn go_fetches_and_tests() {
    with_registry("go-dev", |world| {
        world.write("~/.config/go/env", "GOPROXY=https://registry.test/go,direct\nGOSUMDB=off\n");
        world.write("~/.netrc", format!("machine registry.test\nlogin me\npassword {CANARY}\n"));
        world.write("go.mod", "module app\n\ngo 1.19\n\nrequire code.test/tiny v1.0.0\n");
        world.write(
            "a_test.go",
            "package app\nimport (\"testing\"; \"code.test/tiny\")\n\
             func TestIt(t *testing.T) { if tiny.Answer != 42 { t.Fail() } }\n",
        );
        passes(world, sh(world, "go mod tidy; go test"), "PASS");
    });
}

#[test]
fn maven_fetches_from_the_users_mirror() {
    with_registry("java-dev", |world| {
        let settings = "<settings><!-- <mirror><url>https://old.test</url></mirror> -->
            <mirrors><mirror><id>ours</id><mirrorOf>*</mirrorOf>
              <url>https://registry.test/maven</url></mirror></mirrors>
            <servers><server><id>ours</id><username>me</username>
              <password>${env.OURS}</password></server></servers></settings>";
        world.write("~/.m2/settings.xml", settings);
        let pom = "<project><modelVersion>4.0.0</modelVersion><artifactId>app</artifactId><parent>
            <groupId>code</groupId><artifactId>tiny</artifactId><version>1</version></parent></project>";
        world.write("pom.xml", pom);
        passes(world, sh(world, "mvn -B validate").env("OURS", CANARY), "Downloaded from ours");
        assert!(!world.exists("~/.m2/repository"));
    });
}

#[test]
fn bundler_installs_from_the_users_mirror() {
    with_registry("ruby-dev", |world| {
        let settings = format!(
            "---\nBUNDLE_MIRROR__HTTPS://PUBLIC__TEST/: \"https://registry.test/gems/\"\n\
             BUNDLE_REGISTRY__TEST: \"me:{CANARY}\"\n"
        );
        world.write("~/.bundle/config", settings);
        world.write("Gemfile", "source 'https://public.test'\ngem 'tiny'\n");
        let script = "bundle install; bundle exec ruby -rtiny -e 'print \"answer \", A'";
        passes(world, sh(world, script), "answer 42");
        assert!(!world.read("Gemfile.lock").contains("skilljail"));
    });
}
