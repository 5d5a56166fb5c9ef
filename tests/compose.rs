//! The rules for skills that meet, as `compose` applies them.

use crate::trust::{POSTS, world};

const READS_SSH: &str =
    "fs: { read: [~/.ssh] }\ndeclare: [{ class: ssh, why: it checks the age of your keys }]";

#[test]
fn a_reader_of_keys_and_a_poster_are_each_fine_alone_and_trigger_r1_together() {
    let world = world("");
    world.install_skill("a", READS_SSH);
    world.install_skill("b", POSTS);
    world.install_skill("both", &format!("{READS_SSH}\n{POSTS}"));
    for alone in ["a", "b", "a a", "both b"] {
        assert_eq!(world.composed(alone), [""; 0], "{alone}");
    }
    assert_eq!(world.composed("a b"), ["b R1 ask", "b R7 ask"]);
    assert_eq!(world.composed("--strict a b"), ["b R1 deny", "b R7 deny"]);
    assert_eq!(world.composed("b a"), ["a R7 ask"]);
    world
        .types("compose a b")
        .stdout_has("a could read ssh, and b adds a way out: host paste.test");
    for way_out in ["llm: true", "tools: { allow: [WebSearch] }", "net: { listen: [3000] }"] {
        world.write(
            "~/.skilljail/config.yaml",
            "llm: { api: openai, url: 'http://localhost:1/v1' }",
        );
        world.install_skill("b", way_out);
        assert_eq!(world.composed("a b"), ["b R1 ask", "b R7 ask"], "{way_out}");
    }
    world.install_skill("b", "presets: [edit]");
    assert_eq!(world.composed("a b"), ["b R7 ask"]);
}

#[test]
fn only_a_right_beyond_the_safe_tier_can_be_borrowed() {
    let world = world("");
    world.install_skill("prose", "");
    world.install_skill("safe", "presets: [basics]\nfs: { read: [$WORKSPACE], write: [$TMP] }");
    world.install_skill("writer", "fs: { write: [$WORKSPACE/out] }");
    assert_eq!(world.composed("prose safe writer"), ["writer R7 ask"]);
    world.types("grant --project edit").succeeds();
    assert_eq!(world.composed("prose safe writer"), [""; 0]);
}

#[test]
fn what_a_manifest_triggers_alone_is_asked_once_and_denied_in_strict_mode() {
    let world = world("");
    for (manifest, found) in [
        ("fs: { write: [~/.bashrc] }", "a R2 deny"),
        ("fs: { write: [/usr/local/bin] }", "a R3 deny"),
        ("tools: { allow: ['mcp__*'] }", "a R4 ask"),
        ("net: { allow: [a.test] }\nenv: { pass: [API_TOKEN] }", "a R6 ask"),
        ("net: { allow: [a.test] }\nsecrets: [{ env: KEY, hosts: [a.test] }]", "a R6 ask"),
        ("exec: { allow: [cat] }\nnet: { allow: ['*'] }", "a R4 ask"),
    ] {
        world.install_skill("a", manifest);
        assert_eq!(world.composed("a"), [found], "{manifest}");
    }
    world.types("approve --yes a").succeeds();
    assert_eq!(world.composed("a"), [""; 0]);
    world.types("run a -- cat /dev/null").succeeds();
    world.types("run --strict --yes a -- cat /dev/null").exits(125).stderr_has("R4");
    world.write("~/.skilljail/config.yaml", "strict: true");
    assert_eq!(world.composed("a"), ["a R4 deny"]);
    world.install_skill("b", "net: { allow: ['*'] }");
    world.types("approve --yes b").exits(1).stderr_has("strict mode");
}
