//! The command line's promises: exit codes, streams, JSON, colour and approval.

use miniserde::json::{Object, Value};
use rustix::process::Signal;

use crate::common::{User, World, each_jail, each_user};

const EDIT: &str = "presets: [basics, edit]";
const INVALID: &str = "version: 1\nfs:\n  raed: [$WORKSPACE]\n";
const COLOUR: &str = "\x1b[";

#[test]
fn version_prints_the_crates_version() {
    each_user("", |world| {
        let version = concat!("skilljail ", env!("CARGO_PKG_VERSION"), "\n");
        world.skilljail(&["--version"]).run().succeeds().prints(version);
    });
}

#[test]
fn help_lists_the_commands() {
    each_user("", |world| {
        let help = world.skilljail(&["--help"]).run();
        for command in ["run", "check", "compile", "doctor", "audit"] {
            help.succeeds().stdout_has(&format!("  {command} "));
        }
    });
}

#[test]
fn a_wrong_call_exits_2() {
    each_user(EDIT, |world| {
        for call in [&[][..], &["chekc"], &["check"], &["check", "--jsno", "$SKILL"]] {
            let outcome = world.skilljail(call).run();
            assert!(!outcome.exits(2).prints("").stderr.is_empty());
        }
    });
}

#[test]
fn a_wrong_call_of_run_exits_125_as_2_could_be_the_commands() {
    each_user(EDIT, |world| {
        world.skilljail(&["run", "--yes", "$SKILL"]).run().exits(125);
        world.skilljail(&["run", "--yse", "$SKILL", "--", "true"]).run().exits(125);
        let backend = ["run", "--yes", "--backend", "chroot", "$SKILL", "--", "true"];
        world.skilljail(&backend).run().exits(125).stderr_has("chroot");
    });
}

#[test]
fn run_leaves_the_streams_and_the_status_to_the_command() {
    each_jail(EDIT, |world| {
        let job = world.jail(&["sh", "-c", "tr a-z A-Z; echo problem >&2; exit 42"]);
        let outcome = job.stdin("input\n").run();
        assert_eq!(outcome.exits(42).prints("INPUT\n").stderr, "problem\n");
    });
}

#[test]
fn arguments_reach_the_command_untouched() {
    each_jail(EDIT, |world| {
        let command =
            ["printf", "[%s]", "", "a b", "--", "--help", "help", "--json", "$HOME", "é\n"];
        world.jailed(&command).succeeds().prints(&world.unjailed(&command).stdout);
        let bytes = ["sh", "-c", "exec \"$@\" \"$(printf '\\377')\"", "sh"];
        let job = world.jail(&["sh", "-c", "printf %s \"$0\" | od -An -tx1"]).behind(&bytes);
        job.run().succeeds().stdout_has("ff");
    });
}

#[test]
fn the_command_starts_in_the_workspace_and_knows_its_folders() {
    each_user(EDIT, |world| {
        let (workspace, skill) = (world.arg("."), world.arg("$SKILL"));
        let script = "pwd -P; echo $WORKSPACE; echo $SKILL";
        let call = ["run", "--yes", "--workspace", &workspace, "$SKILL", "--", "sh", "-c", script];
        let outcome = world.skilljail(&call).dir(&world.home).run();
        outcome.succeeds().prints(&format!("{workspace}\n{workspace}\n{skill}\n"));
    });
}

#[test]
fn a_command_that_a_signal_ends_gives_128_plus_its_number() {
    each_jail(EDIT, |world| {
        world.jailed_sh("kill -TERM $$").exits(143);
        world.jailed_sh("kill -KILL $$").exits(137);
    });
}

#[test]
fn a_signal_to_skilljail_reaches_the_command() {
    each_jail(EDIT, |world| {
        for signal in [Signal::TERM, Signal::INT, Signal::HUP] {
            let script = "trap 'echo tidied; exit 3' TERM INT HUP; echo ready; sleep 600 & wait";
            let mut running = world.jail(&["sh", "-c", script]).spawn();
            running.wait_for("ready");
            running.signal(signal);
            running.wait().exits(3).stdout_has("tidied");
        }
    });
}

#[test]
fn a_program_that_is_not_allowed_gives_126_and_one_that_is_not_found_127() {
    each_jail("exec: { allow: [uname, not-installed] }", |world| {
        world.jailed(&["uname"]).succeeds();
        world.jailed(&["id"]).exits(126).prints("").stderr_has("id");
        world.jailed(&["/usr/bin/id"]).exits(126).prints("");
        world.jailed(&["not-installed"]).exits(127).stderr_has("not-installed");
        world.jailed(&["./absent"]).exits(127);
    });
}

#[test]
fn a_skill_with_no_manifest_may_start_no_program() {
    each_jail("", |world| {
        world.jailed(&["true"]).exits(126);
    });
}

#[test]
fn an_invalid_manifest_gives_1_from_check_and_compile_and_125_from_run() {
    each_user(INVALID, |world| {
        for command in ["check", "compile"] {
            world.skilljail(&[command, "$SKILL"]).run().exits(1).stderr_has("skilljail.yaml:3:");
        }
        world.jailed(&["true"]).exits(125).stderr_has("skilljail.yaml:3:").stderr_has("`read`");
    });
}

#[test]
fn a_skill_that_does_not_exist_is_named_in_the_error() {
    each_user("", |world| {
        world.skilljail(&["check", "./absent"]).run().exits(1).stderr_has("absent");
        let run = world.skilljail(&["run", "--yes", "./absent", "--", "true"]).run();
        run.exits(125).stderr_has("absent");
    });
}

#[test]
fn json_is_one_value_on_stdout_and_never_coloured() {
    each_user(EDIT, |world| {
        world.jailed(&["true"]).succeeds();
        for call in [&["check", "$SKILL"][..], &["compile", "$SKILL"], &["doctor"], &["audit"]] {
            let call = [call, &["--json"]].concat();
            let value = world.skilljail(&call).run().succeeds().json();
            assert!(matches!(value, Value::Object(_) | Value::Array(_)), "{call:?}");
            world.skilljail(&call).on_terminal().run().succeeds().lacks(COLOUR);
        }
    });
}

#[test]
fn an_error_is_json_too() {
    each_user(INVALID, |world| {
        let outcome = world.skilljail(&["check", "--json", "$SKILL"]).run();
        outcome.exits(1).stdout_has("raed").json::<Object>();
    });
}

#[test]
fn check_shows_rights_and_what_enforces_them() {
    each_user("fs: { read: [$WORKSPACE/in] }\nnet: { allow: [api.example.test] }", |world| {
        let check = world.skilljail(&["check", "$SKILL"]).run();
        check.succeeds().stdout_has("$WORKSPACE/in").stdout_has("api.example.test");
        check.stdout_has("proxy");
    });
}

#[test]
fn compile_prints_the_plan_and_changes_nothing_in_the_workspace() {
    each_user("fs: { read: [$WORKSPACE], write: [$WORKSPACE/out] }", |world| {
        let plan = world.skilljail(&["compile", "--backend", "bwrap", "$SKILL"]).run();
        plan.succeeds().stdout_has(&world.arg("out"));
        assert!(!world.exists("out"));
    });
}

#[test]
fn compile_prints_a_seatbelt_profile_with_its_paths_apart() {
    each_user("fs: { write: [\"$WORKSPACE/odd\\\") (allow default)\"] }", |world| {
        let compile = |flags: &[&str]| {
            world
                .skilljail(&[&["compile", "--backend", "seatbelt", "$SKILL"], flags].concat())
                .run()
        };
        let text = compile(&[]);
        text.succeeds().stdout_has("(deny default").stdout_has(&world.arg("odd"));
        assert_eq!(text.stdout, compile(&[]).stdout);
        let json = compile(&["--json"]).succeeds().json::<Object>();
        let Value::String(profile) = &json["profile"] else { panic!("no profile") };
        assert!(text.stdout.starts_with(profile) && !profile.contains("(allow default)"));
    });
}

#[test]
#[cfg(target_os = "linux")]
fn seatbelt_runs_nothing_on_linux() {
    each_user(EDIT, |world| {
        let run = ["run", "--yes", "--backend", "seatbelt", "$SKILL", "--", "touch", "ran"];
        world.skilljail(&run).run().exits(125).stderr_has("macOS");
        assert!(!world.exists("ran"));
    });
}

#[test]
fn colour_is_for_terminals_only_and_no_color_turns_it_off() {
    each_user(INVALID, |world| {
        let check = || world.skilljail(&["check", "$SKILL"]);
        check().on_terminal().run().exits(1).stdout_has(COLOUR);
        check().on_terminal().env("NO_COLOR", "").run().exits(1).stdout_has(COLOUR);
        check().on_terminal().env("NO_COLOR", "1").run().exits(1).lacks(COLOUR);
        check().env("TERM", "xterm").run().exits(1).lacks(COLOUR);
    });
}

#[test]
fn on_a_terminal_run_shows_the_request_and_needs_a_yes() {
    each_user(EDIT, |world| {
        let answer = |typed| {
            let run = world.skilljail(&["run", "$SKILL", "--", "touch", "ran"]);
            run.stdin(typed).on_terminal().run()
        };
        for no in ["n\n", "\n", "maybe\n", "\x04"] {
            answer(no).exits(125).stdout_has("$WORKSPACE");
            assert!(!world.exists("ran"));
        }
        answer("y\n").succeeds();
        assert!(world.exists("ran"));
    });
}

#[test]
fn away_from_a_terminal_run_refuses_an_unapproved_manifest() {
    each_user(EDIT, |world| {
        // --yes accepts the manifest for its own run only.
        world.jailed(&["true"]).succeeds();
        let run = world.skilljail(&["run", "$SKILL", "--", "touch", "ran"]).stdin("y\n").run();
        run.exits(125).stderr_has("--yes");
        assert!(!world.exists("ran"));
    });
}

#[test]
#[cfg(target_os = "linux")]
fn with_no_working_backend_nothing_runs_and_doctor_says_so() {
    each_user(EDIT, |world| {
        world.skilljail(&["doctor"]).run().succeeds();
        for call in [libc::SYS_mount, libc::SYS_landlock_create_ruleset] {
            crate::common::without_system_calls(&[call], || {
                world.jailed(&["touch", "ran"]).exits(125).stderr_has("help:");
                world.skilljail(&["doctor"]).run().exits(1);
            });
            assert!(!world.exists("ran"));
        }
    });
}

#[test]
#[cfg(target_os = "linux")]
fn with_a_read_only_home_nothing_runs_and_doctor_says_why() {
    let remount =
        r#"mount --bind "$HOME" "$HOME" && mount -o "remount,bind,$0" "$HOME" && exec "$@""#;
    each_user(EDIT, |world| {
        let as_root = |mode| ["unshare", "-rm", "sh", "-c", remount, mode];
        let doctor = || world.skilljail(&["doctor"]);
        // The state folder is missing in the first round, and the control then makes it.
        for _ in 0..2 {
            let outcome = doctor().behind(&as_root("ro")).run();
            outcome.exits(1).stdout_has("Read-only file system").stdout_has("SKILLJAIL_HOME");
            world.jail(&["true"]).behind(&as_root("ro")).run().exits(125);
            doctor().behind(&as_root("rw")).run().succeeds();
            assert_eq!(world.path("~/.skilljail").read_dir().unwrap().count(), 0);
        }
        // Root is not bound by a folder's mode.
        if world.unjailed(&["id", "-u"]).stdout.trim() != "0" {
            world.unjailed_sh("chmod -R a-w ~").succeeds();
            let outcome = doctor().run();
            world.unjailed_sh("chmod -R u+w ~").succeeds();
            outcome.exits(1).stdout_has("Permission denied").stdout_has("No skill can run");
        }
    });
}

#[test]
fn a_closed_stream_is_not_taken_by_a_file_of_skilljails_own() {
    each_jail(EDIT, |world| {
        let closing = ["sh", "-c", r#"exec "$@" <&- 2>&-"#, "sh"];
        let job = world.jail(&["sh", "-c", "cat && echo lost >&2 && echo done"]).behind(&closing);
        job.run().succeeds().prints("done\n");
        world.skilljail(&["audit", "--verify"]).run().succeeds();
    });
}

#[test]
fn a_reader_that_has_gone_ends_the_command_and_not_skilljail() {
    each_jail(EDIT, |world| {
        // The loop ends once the pipe has no reader.
        let script = r#"{ (while echo; do :; done) 2>&-; "$@"; echo "status $?" >&2; } | :"#;
        let unread = ["env", "--default-signal", "sh", "-c", script, "sh"];
        let unread = &unread[if cfg!(target_os = "linux") { 0 } else { 2 }..];
        world.skilljail(&["--help"]).behind(unread).run().stderr_has("status 0");
        world.jail(&["sh", "-c", "echo unread"]).behind(unread).run().stderr_has("status 141");
    });
}

#[test]
fn each_command_that_needs_the_current_folder_says_when_it_was_deleted() {
    let world = World::new("/tmp", User::all()[0], None, "presets: [basics]");
    let run = |line: &str| {
        world.skilljail(&line.split(' ').collect::<Vec<_>>()).in_deleted_folder().stdin("{}").run()
    };
    let elsewhere = format!("check --workspace {} $SKILL", world.arg(""));
    for line in [
        "run --yes $SKILL -- true",
        "check $SKILL",
        "compile --backend bwrap $SKILL",
        "infer $SKILL",
        "approve --all --yes",
        "list",
        "grant --project edit",
        "compose $SKILL",
        "release",
        "gate --write-hashes $SKILL",
        "lint .",
        "scan .",
        &format!("{elsewhere} --manifest other.yaml"),
    ] {
        let outcome = run(line);
        let said = outcome.fails().to_string();
        assert_eq!(said.matches("the current folder has been deleted").count(), 1, "{said}");
    }
    for line in [&elsewhere, "release --all", "audit", "install --dry-run"] {
        run(line).succeeds();
    }
}
