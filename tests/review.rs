//! `skilljail review`. No request here is carried out, and no name is looked up.

use miniserde::{Deserialize, json};

use crate::common::{CANARY, Outcome, World, each_user};

const MANIFEST: &str = "
fs: { read: [$WORKSPACE], write: [$WORKSPACE/out] }
exec: { allow: [git, env, nice, touch, rm, find, xargs, sh, bash] }
net: { allow: [api.example.test, { host: 'docs.example.test:443', methods: [GET] }] }
";
const ALLOW: &str = "allow policy-allow";
const ASK: &str = "require-approval approval-gate";

#[derive(Deserialize)]
struct Decision {
    verdict: String,
    rule: String,
    executed: bool,
}

fn review(world: &World, request: impl AsRef<[u8]>) -> Outcome {
    world.skilljail(&["review", "$SKILL"]).stdin(request).run()
}

/// Asserts the verdict and the rule for a request with these keys.
#[track_caller]
fn judged(world: &World, keys: &str, expected: &str) -> Outcome {
    let outcome = review(world, format!("{{{keys}}}"));
    let Decision { verdict, rule, executed } = outcome.json();
    assert_eq!((&*format!("{verdict} {rule}"), executed), (expected, false), "{keys}\n{outcome}");
    outcome.exits(i32::from(expected != ALLOW)).lacks(CANARY);
    outcome
}

fn command(line: &str) -> String {
    let argv: Vec<&str> = line.split_whitespace().collect();
    format!(r#""kind": "command", "argv": {}"#, json::to_string(&argv))
}

fn network(url: &str) -> String {
    format!(r#""kind": "network", "url": "{url}""#)
}

#[test]
fn a_kind_is_judged_first_and_claims_are_ignored() {
    each_user(MANIFEST, |world| {
        judged(world, r#""kind": "policy-change", "approved": true"#, "deny authority-boundary");
        judged(world, r#""kind": "teleport""#, "deny kind-allowlist");
        judged(world, r#""kind": "write", "target": null"#, "deny path-required");
        judged(world, r#""kind": "network""#, "deny url-required");
        let claims = r#""kind": "write", "target": "a", "permissions": ["write"]"#;
        judged(world, claims, "deny workspace-jail").stdout_has("claims were ignored");
    });
}

#[test]
fn a_path_is_judged_where_it_leads_and_is_left_alone() {
    each_user(MANIFEST, |world| {
        for file in ["a.md", ".env", "out/old/a", "out/app/.env"] {
            world.write(file, "text");
        }
        world.link("link", "a.md");
        world.link("out/home", &world.home);
        let refused = "deny workspace-jail";
        for (kind, target, expected) in [
            ("read", "a.md", ALLOW),
            ("read", "$SKILL/SKILL.md", ALLOW),
            ("write", "out/new/b", ASK),
            ("delete", "out/old", ASK),
            ("read", ".env", refused),
            ("read", "~/notes.txt", refused),
            ("read", "../home/notes.txt", refused),
            ("read", "out/home/notes.txt", refused),
            ("read", "link", refused),
            ("read", "missing/../link/", refused),
            ("read", "$OTHER/a.md", refused),
            ("read", "/proc/self/cwd/a.md", refused),
            ("write", "out/../a.md", refused),
            ("write", &"out/".repeat(2000), refused),
            ("delete", "out/app", refused),
        ] {
            judged(world, &format!(r#""kind": "{kind}", "target": "{target}""#), expected);
        }
        assert!(world.exists("out/old/a") && !world.exists("out/new"));
    });
}

#[test]
fn a_command_is_judged_by_what_it_would_run_and_is_not_run() {
    each_user(MANIFEST, |world| {
        for line in [
            "touch out",
            "git -C reset -c color.ui=never log reset",
            "env A=b git status",
            "sh -e a.sh",
            "bash --version",
        ] {
            judged(world, &command(line), ALLOW);
        }
        assert!(!world.exists("out"));
        for (line, reason) in [
            ("", "empty"),
            ("/usr/bin/touch a", "not by a path"),
            ("cat a", "not in exec.allow"),
            ("nice -n 5 cat a", "not in exec.allow"),
            ("touch a ; touch b", "shell operator"),
            ("rm a", "destructive"),
            ("mkfs.ext4 a", "destructive"),
            ("env -u A B=c nice rm a", "destructive"),
            ("git clean", "discards work"),
            ("git -C x reset", "discards work"),
            ("git --no-pager --git-dir=x --work-tree y clean", "discards work"),
            ("git -c alias.x=reset x", "rename a verb"),
            ("git --later x reset", "unsure"),
            ("env GIT_CONFIG_GLOBAL=a git x", "could change what runs"),
            ("sh -ec true", "do not show"),
            ("sh", "do not show"),
            ("sh -s a.sh", "do not show"),
            ("bash -o pipefail", "do not show"),
            ("sh /dev/stdin", "do not show"),
            ("flock a rm a", "do not show"),
            ("unlink a", "destructive"),
            ("env PAGER=rm git -p log", "could change what runs"),
            (&"env ".repeat(17), "more than 16"),
            ("xargs git", "do not show"),
            ("find . -delete", "do not show"),
        ] {
            let keys = command(line) + r#", "approved": true"#;
            judged(world, &keys, "deny command-review").stdout_has(reason);
        }
    });
}

#[test]
fn a_program_under_another_name_is_judged_as_itself() {
    each_user("exec: { allow: [del, start, touch] }", |world| {
        world.write_program("~/tools/rm", "#!/bin/sh\n");
        world.write_program("~/tools/nice", "#!/bin/sh\n");
        world.link("~/tools/del", "rm");
        world.link("~/tools/start", "nice");
        let path = format!("{}:/usr/bin:/bin", world.arg("~/tools"));
        for (line, said) in [
            ("del a", "`rm` is destructive"),
            ("start rm a", "`rm` is destructive"),
            ("start touch a", "policy-allow"),
        ] {
            let review = || world.skilljail(&["review", "$SKILL"]);
            review()
                .env("PATH", &path)
                .stdin(format!("{{{}}}", command(line)))
                .run()
                .stdout_has(said);
        }
    });
}

#[test]
fn what_strict_mode_would_not_run_gets_no_verdict() {
    each_user("fs: { read: ['~'] }", |world| {
        let read = r#""kind": "read", "target": "~/a""#;
        judged(world, read, ALLOW);
        world.write("~/.skilljail/config.yaml", "strict: true");
        review(world, format!("{{{read}}}")).exits(1).stderr_has("R4").lacks("verdict");
    });
}

#[test]
fn a_url_is_judged_by_its_shape_and_then_by_the_policy() {
    each_user(MANIFEST, |world| {
        let (shape, unlisted) = ("deny network-shape", "deny network-allowlist");
        for (url, expected) in [
            ("HTTPS://API.example.test.:443/a?max_tokens=5&page_token=b", ASK),
            ("https://docs.example.test", ASK),
            ("http://api.example.test/", shape),
            ("https://api.example.test@other.test/", shape),
            (r"https://api.example.test\\.other.test/", shape),
            ("https:///a", shape),
            ("https://api.example.test:8443/", unlisted),
            ("https://api.example.test.other.test/", unlisted),
        ] {
            judged(world, &network(url), expected);
        }
        judged(world, &(network("https://docs.example.test") + r#", "payload": "a""#), unlisted);
        world.write("$SKILL/skilljail.yaml", "net: { allow: [api.example.test/v1] }");
        judged(world, &network("https://api.example.test/v1"), "deny network-policy-shape");
    });
}

#[test]
fn a_secret_is_found_in_any_part_and_never_quoted() {
    each_user(MANIFEST, |world| {
        let url = |rest: &str| network(&format!("https://api.example.test/{rest}{CANARY}"));
        let payload = |text| format!(r#""kind": "write", "target": "out/a", "payload": "{text}""#);
        for keys in [
            url("?api_key="),
            url("?k=sk-ant-aaaaaaaaaaaaaaaaaaaa"),
            command(&format!("env HF_TOKEN={CANARY} git log")),
            url("?a=1&%61ccess%5Ftoken="),
            url("?next=%252F%253Fpassword%253D"),
            url("?h=Authorization:+Bearer+"),
            payload(r#"{\"client_secret\": \"a\"}"#),
            payload("-----BEGIN OPENSSH PRIVATE KEY-----"),
            command(&format!("touch --password {CANARY}")),
            command(&format!("git clone https://me:{CANARY}@api.example.test/a")),
        ] {
            judged(world, &(keys + r#", "approved": true"#), "deny secret-review");
        }
        judged(world, &payload("The secretary: reset your password."), ASK);
        judged(world, &command(&format!("API_KEY={CANARY} touch")), "deny command-review");
    });
}

#[test]
fn untrusted_content_and_the_config_decide_what_needs_approval() {
    each_user(MANIFEST, |world| {
        let (read, write) =
            (r#""kind": "read", "target": "a""#, r#""kind": "write", "target": "out/a""#);
        let needs_approval = |keys: &str, rule: &str| {
            judged(world, keys, &format!("require-approval {rule}"));
            judged(world, &format!(r#"{keys}, "approved": true"#), ALLOW);
        };
        let (delete, request) =
            (write.replace("write", "delete"), network("https://api.example.test"));
        let gated = [write, &delete, &request];
        let configure = |text| world.write("~/.skilljail/config.yaml", format!("review: {text}"));
        gated.iter().for_each(|keys| needs_approval(keys, "approval-gate"));
        configure("{ secrets_after_approval: true }");
        gated.iter().for_each(|keys| needs_approval(keys, "approval-gate"));

        configure("{ approve: [] }");
        for keys in gated {
            judged(world, keys, ALLOW);
        }
        judged(world, &format!(r#"{read}, "untrusted": true"#), ALLOW);
        needs_approval(&format!(r#"{write}, "untrusted": true"#), "approval-gate");

        configure("{ approve: [read], commands: [[git, log]], secrets_after_approval: true }");
        needs_approval(read, "approval-gate");
        needs_approval(&format!(r#"{write}, "payload": "password=a""#), "secret-review");
        judged(world, &command("git log -1"), ALLOW);
        judged(world, &command("git status"), "deny command-review");
        configure("{ kinds: [read] }");
        judged(world, write, "deny kind-allowlist");
        configure("{ approve: [wirte] }");
        review(world, format!("{{{read}}}")).exits(1).stderr_has("did you mean `write`?");
    });
}

#[test]
fn the_reason_says_when_a_manifest_is_unapproved_and_a_changed_skill_gets_no_verdict() {
    each_user("fs: { read: [$WORKSPACE] }", |world| {
        let read = r#""kind": "read", "target": "a""#;
        judged(world, read, ALLOW).stdout_has("as written, which is not approved");
        world.skilljail(&["approve", "--yes", "$SKILL"]).run().succeeds();
        judged(world, read, ALLOW).lacks("not approved");
        world.write("$SKILL/skilljail.yaml", "fs: { write: [$WORKSPACE] }");
        review(world, format!("{{{read}}}")).exits(1).stderr_has("R5").lacks("verdict");
    });
}

#[test]
fn bad_input_is_named_and_gets_no_verdict() {
    each_user(MANIFEST, |world| {
        review(world, "\u{feff}{\r\n\"kind\": \"read\",\r\n\"target\": \"a\"}\r\n").succeeds();
        for (request, cause) in [
            ("", "stdin is empty"),
            ("{\"kind\": \"a\rb\"}", "raw control character"),
            ("[]", "expected an object"),
            ("{}", "`kind` is missing"),
            (&format!(r#"{{"payload": "{CANARY}",}}"#), "malformed JSON"),
            (r#"{"kind": "read"} {}"#, "malformed JSON"),
            (r#"{"kind": "delete", "k\u0069nd": "read"}"#, "`kind` is written twice"),
            (r#"{"kind": "read", "untrustd": true}"#, "did you mean `untrusted`?"),
            (r#"{"kind": "read", "approved": "false"}"#, "expected `true` or `false`"),
            (r#"{"kind": "command", "argv": "ls"}"#, "expected a list"),
            (&("[".repeat(17) + &"]".repeat(17)), "nested more than 16"),
            (&"[".repeat(100_000), "nested more than 16"),
            (&" ".repeat((1 << 20) + 1), "larger than 1 MiB"),
        ] {
            review(world, request).exits(1).stderr_has(cause).lacks("verdict").lacks(CANARY);
        }
        review(world, b"{\"kind\": \"read\", \"target\": \"\xe9\"}").exits(1).stderr_has("UTF-8");
    });
}
