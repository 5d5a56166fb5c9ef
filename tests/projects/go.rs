//! Go, with a private module that the user has fetched.

use super::project;
use crate::common::{CANARY, in_own_network};
use crate::presets::DENIED;

const FETCH: &str =
    "cd ~/proxy && zip -qrD code.test/tiny/@v/v1.0.0.zip code.test/tiny@v1.0.0 && cd - &&
    GONOPROXY=none GOPROXY=file://$HOME/proxy go mod tidy && rm -r ~/proxy";

#[test]
fn go_tests_offline_with_what_the_user_has_fetched() {
    in_own_network("", || {
        let test = "//go:build ours\npackage app\nimport (\"testing\"; \"code.test/tiny\")\n\
                    func TestIt(t *testing.T) { if tiny.Answer != 42 { t.Fail() } }\n";
        let settings =
            "GOPROXY=https://registry.test\nGOPRIVATE=code.test\nGOFLAGS=-tags=ours -modcacherw\n";
        let world = project(&[
            ("~/.config/go/env", settings),
            ("~/proxy/code.test/tiny/@v/v1.0.0.info", r#"{"Version": "v1.0.0"}"#),
            ("~/proxy/code.test/tiny/@v/v1.0.0.mod", "module code.test/tiny\n"),
            ("~/proxy/code.test/tiny@v1.0.0/tiny.go", "package tiny\nconst Answer = 42\n"),
            ("go.mod", "module app\n\ngo 1.19\n\nrequire code.test/tiny v1.0.0\n"),
            ("a_test.go", test),
        ]);
        world.unjailed_sh(FETCH).succeeds();
        world.install_with_defaults().stdout_has("go-project");
        world.works_inside_and_after("go test -vet=off", "PASS", |job| job);

        let sh = |script| world.as_skill(script).run();
        sh("go mod verify").succeeds().lacks(DENIED);
        sh("cd ~/go/pkg/mod/cache/download && ls && touch new").fails().stdout_has("code.test");
        sh("go get code.test/more@v1.0.0").fails().stderr_has("--here go-dev");
    });
}

#[test]
fn flags_that_hold_a_secret_are_neither_passed_on_nor_stored() {
    let world = project(&[("go.mod", "module app\n")]);
    let run = ["run", "--yes", "--allow", "go-project", "prose", "--", "go", "env", "GOFLAGS"];
    let with = |flags: &str| world.skilljail(&run).env("GOFLAGS", flags).run();
    with("-tags=ours").prints("-tags=ours -modcacherw\n");
    with(&format!("-ldflags=-X=main.token={CANARY}")).prints("-modcacherw\n");
    world.canary_is_only_in_dotenv();
}
