//! Bad input, broken state, parallel hooks and kills. None may leave an action unjudged.

use rustix::process::Signal;

use super::*;

const LEDGER: &str = "~/.skilljail/sessions/first/ledger.json";

#[test]
fn a_payload_that_cannot_be_read_blocks_with_a_reason() {
    let world = &world(&[("plain", "")]);
    let first = jailed(world, "plain");
    let whole = first.call("PreToolUse", "toolu_1", "Bash", r#"{"command":"ls"}"#);
    for (payload, why) in [
        (String::new(), "not JSON"),
        (whole[..whole.len() - 1].to_owned(), "not JSON"),
        ("[".repeat(200_000), "not JSON"),
        (whole.replace("session_id", "session"), "`session_id`"),
        (whole.replace("\"cwd\":\"/", "\"cwd\":\""), "absolute"),
        (" ".repeat((64 << 20) + 1), "larger than 64 MiB"),
    ] {
        Said::of(first.job().stdin(payload).run()).blocks(why);
    }
    Said::of(first.job().env("HOME", "").stdin(&whole).run()).blocks("HOME");
    Session { world, id: "../first" }.tool("Bash", &[]).denies("not a session's id");
    first.event("PreToolUse", r#"{"tool_name":7}"#).denies("`tool_name`");
}

#[test]
fn half_a_character_or_a_new_field_of_the_event_is_no_fault() {
    let world = &world(&[("plain", "")]);
    let first = jailed(world, "plain");
    let rest = r#"{"new":[{}],"tool_name":"Bash","tool_input":{"command":"echo \ud83d \\ud83d"}}"#;
    first.event("PreToolUse", rest).passes();
}

#[test]
fn broken_state_fails_closed_and_names_a_command_that_mends_it() {
    let sessions = "~/.skilljail/sessions";
    for (damage, why) in [
        (format!("echo '{{' > {LEDGER}"), "damaged"),
        (format!(": > {LEDGER}"), "damaged"),
        (format!("echo '{{\"version\":9}}' > {LEDGER}"), "format version 9"),
        (format!("rm {LEDGER}; mkfifo {LEDGER}"), "not a regular file"),
        (format!("chmod 0 {sessions}/first"), "denied"),
        (format!("chmod 0 {sessions}"), "denied"),
        (format!("rm -r {sessions}/first; : > {sessions}/first"), "Not a directory"),
        (format!("rm -r {sessions}; : > {sessions}"), "Not a directory"),
    ] {
        let world = &world(&[("plain", "")]);
        let first = jailed(world, "plain");
        world.unjailed_sh(&damage).succeeds();
        first.tool("Bash", &[("command", "ls")]).denies(why).denies("`skilljail release --all`");
        first.typed("plain", "").blocks("`skilljail release --all`");
        first.event("Stop", r#"{"background_tasks":[]}"#).passes();
        world.skilljail(&["release", "--all"]).run().succeeds();
        first.is_free();
        jailed(world, "plain").is_under("plain");
    }
}

#[test]
fn a_damaged_lock_or_config_refuses() {
    let world = &world(&[("editor", EDIT)]);
    let first = jailed(world, "editor");
    first.file("Read", "a.txt").passes();
    world.unjailed_sh("for lock in ~/.skilljail/locks/*.json; do echo x > $lock; done").succeeds();
    first.skill("editor").denies("is damaged");
    world.write("~/.skilljail/config.yaml", "nonsense: 1");
    first.tool("Bash", &[("command", "ls")]).denies("config.yaml");
    first.typed("skilljail", "release").replies("is off");
}

#[test]
fn a_ledger_that_cannot_be_written_blocks_the_skill_and_can_still_be_released() {
    let world = &world(&[("plain", ""), ("other", "")]);
    approve(world, "other");
    let first = jailed(world, "plain");
    let no_room = ["sh", "-c", "trap '' XFSZ; ulimit -f 0; exec \"$@\"", "sh"];
    let skill = first.call("PreToolUse", "toolu_1", "Skill", r#"{"skill":"other"}"#);
    Said::of(first.job().behind(&no_room).stdin(skill).run()).denies("cannot write");
    first.is_under("plain");
    world.skilljail(&["release", "--all"]).behind(&no_room).run().succeeds();
    first.is_free();
}

#[test]
fn parallel_hooks_and_kills_lose_no_entry() {
    let names: Vec<String> = (0..12).map(|n| format!("skill-{n:02}")).collect();
    let world = &world(&names.iter().map(|name| (name.as_str(), "")).collect::<Vec<_>>());
    world.skilljail(&["approve", "--all", "--yes"]).run().succeeds();
    let first = session(world);
    let start = |name: &String| {
        first
            .job()
            .stdin(first.payload("UserPromptExpansion", &object(&[("command_name", name)])))
            .spawn()
    };
    let (whole, killed) = names.split_at(8);
    let running: Vec<_> = whole.iter().map(start).collect();
    let mut random = fastrand::Rng::with_seed(5);
    for name in killed.iter().cycle().take(16) {
        let doomed = start(name);
        std::thread::sleep(std::time::Duration::from_micros(random.u64(..30_000)));
        doomed.signal(Signal::KILL);
        doomed.wait();
    }
    for hook in running {
        Said::of(hook.wait()).passes();
    }
    let status = first.typed("skilljail", "status");
    for name in whole {
        status.replies(name);
    }
}
