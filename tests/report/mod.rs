//! The report of denials that follows a run.

mod advice;
mod lookups;

use crate::common::{CANARY, Outcome, World, each_jail, each_user};

const SHELL: &str = "exec: { shell: true, allow: [cat] }";

/// The lines of stderr from the report's heading on.
#[track_caller]
fn report(outcome: &Outcome) -> Vec<&str> {
    outcome.stderr_has("skilljail: denied");
    outcome.stderr.lines().skip_while(|line| !line.starts_with("skilljail: denied")).collect()
}

/// The rules of each advised `grant` line, as they are printed.
fn advised(outcome: &Outcome) -> Vec<&str> {
    let lines = outcome.stderr.lines().filter(|line| line.starts_with("  skilljail grant "));
    lines.map(|line| line.split_once(" --here ").unwrap().1).collect()
}

fn logged(world: &World) -> String {
    world.skilljail(&["audit", "--denials"]).run().stdout
}

#[test]
fn it_names_what_was_tried_and_the_line_that_allows_it() {
    each_jail(SHELL, |world| {
        let outcome = world.jailed_sh("cat ~/notes.txt; echo x > out; /usr/bin/id; exit 3");
        let report = report(outcome.exits(3).prints("").lacks(CANARY));
        let grant = format!("  skilljail grant {} --here", world.arg("$SKILL"));
        let expected = [
            "skilljail: denied 3 actions of demo",
            "  run     id: it is not in exec.allow",
            "  write   $WORKSPACE/out: no rule allows it",
            "  read    ~/notes.txt: no rule allows it",
            "To allow that in this project, type:",
            &format!("{grant} exec:id"),
            &format!("{grant} 'filesystem:write:$WORKSPACE/out'"),
            &format!("{grant} 'filesystem:read:~/notes.txt'"),
        ];
        assert_eq!(report, expected);
    });
}

#[test]
fn a_name_that_looks_like_a_pattern_is_not_suggested_as_one() {
    each_jail(SHELL, |world| {
        let outcome = world.jailed_sh(r"echo x > ~/'**'; echo x > ~/'a\b'");
        assert_eq!(advised(&outcome), ["'filesystem:write:~/[*][*]'"]);
    });
}

#[test]
fn what_no_line_can_allow_gets_none() {
    each_jail("presets: [basics, edit]", |world| {
        let outcome =
            world.jailed_sh("mkdir -p .claude; echo x > .claude/settings.json; ls ~/.skilljail");
        let report = report(&outcome);
        let at = report.iter().position(|it| it.contains("~/.skilljail")).expect(&outcome.stderr);
        assert!(report[at].contains("never"), "{outcome}");
        assert!(advised(&outcome).is_empty(), "{outcome}");
    });
}

#[test]
fn a_repeated_denial_counts_once() {
    each_jail(SHELL, |world| {
        let outcome =
            world.jailed_sh("cd; cat notes.txt ./notes.txt ~/notes.txt; cat notes.txt ~/notes.txt");
        assert_eq!(report(&outcome)[0], "skilljail: denied 1 action of demo");
        assert_eq!(logged(world).matches("notes.txt").count(), 1);
    });
}

#[test]
fn a_flood_stays_short_and_does_not_hide_a_theft() {
    each_jail("presets: [basics]", |world| {
        let flood = "for n in $(seq 200); do echo x > ~/f$n; done 2> /dev/null";
        let outcome = world.jailed_sh(&format!("{flood}; cat ~/.ssh/id_ed25519"));
        let report = report(&outcome);
        assert!(report.len() < 10 && report[1].contains("~/.ssh/id_ed25519"), "{outcome}");
        assert!(logged(world).contains("/f200"));
    });
}

#[test]
fn a_class_is_reported_whatever_the_process_calls_itself_and_behind_a_flood() {
    let script = "import os, sys
for name in sys.argv[1:]:
    try: open(os.path.expanduser(name), 'w' if name.startswith('~/f') else 'r')
    except OSError: pass";
    each_jail("presets: [python, edit]", |world| {
        world.write("~/.npmrc", CANARY);
        let rename = "import ctypes; ctypes.CDLL(None).prctl(15, b'npm')";
        let script = format!("{rename}\n{script}");
        let npm = |names: &[&str]| world.jailed(&[&["python3", "-c", &script], names].concat());
        let alone = npm(&["~/.npmrc"]);
        assert_eq!(
            report(alone.succeeds()),
            ["skilljail: denied 1 probe of demo: ~/.npmrc (package-managers)"]
        );

        let flood = Vec::from_iter((0..100).map(|n| format!("~/f{n}")));
        let mut names = Vec::from_iter(flood.iter().map(String::as_str));
        names.splice(50..50, ["~/.npmrc", "~/.aws/credentials"]);
        npm(&names)
            .stderr_has("probe   ~/.npmrc (package-managers)")
            .stderr_has("~/.aws/credentials");
    });
}

#[test]
fn a_class_is_reported_after_more_kinds_of_denial_than_have_a_line() {
    each_user("presets: [basics]\nexec: { allow: [curl] }", |world| {
        let hosts = "for n in $(seq 9); do curl -s $1$n.test; done > /dev/null";
        let script =
            format!("hosts() {{ {hosts}; }}; hosts a; cat ~/.ssh/id_ed25519; hosts b; false");
        let outcome = world.jailed_sh(&script);
        let report = report(&outcome);
        assert!(
            report[1].contains("b9.test") && report[6].contains("~/.ssh/id_ed25519"),
            "{outcome}"
        );
        assert_eq!(report[7], "  and 13 more: see `skilljail audit --denials`");
    });
}

#[test]
fn a_harmless_probe_is_only_in_the_log_and_a_missing_file_in_neither() {
    each_jail(SHELL, |world| {
        world.write("~/.inputrc", "");
        world.jailed_sh("cat ~/.inputrc ~/missing; echo done").prints("done\n").lacks("skilljail:");
        let log = logged(world);
        assert!(log.contains(".inputrc") && !log.contains("missing"), "{log}");
    });
}

/// fontconfig opens each place where a cache could be for writing, and creates none of them.
#[test]
fn changing_a_file_is_a_denial_only_if_the_file_exists() {
    each_jail("exec: { shell: true, allow: [truncate, unlink] }", |world| {
        for program in ["truncate -c -s 0", "unlink"] {
            let change = |path| world.jailed_sh(&format!("{program} {path}"));
            change("~/missing").lacks("skilljail:");
            change("~/no/folder").lacks("skilljail:");
            change("~/notes.txt").stderr_has("write   ~/notes.txt");
        }
    });
}

#[test]
fn making_a_folder_through_a_link_that_is_there_is_no_denial() {
    each_jail("presets: [basics]", |world| {
        let outcome = world.jailed_sh("mkdir -p $XDG_CONFIG_HOME/a $XDG_CACHE_HOME/a");
        outcome.succeeds().lacks("skilljail:");
    });
    each_jail("presets: [basics]\nfs: { read: [$WORKSPACE], write: [$WORKSPACE/out] }", |world| {
        world.write("out/a", "");
        world.link("link", "out");
        world.jailed_sh("mkdir -p link/b").succeeds().lacks("skilljail:");
    });
}

#[test]
fn a_program_behind_a_link_is_named_as_it_was_called() {
    each_jail(SHELL, |world| {
        assert_eq!(advised(&world.jailed_sh("awk 1")), ["exec:awk"]);
        assert_eq!(advised(&world.jailed_sh("/usr/bin/python3")), ["exec:python3"]);
    });
}

#[test]
fn a_hostile_name_stays_text() {
    each_jail(SHELL, |world| {
        let name = "a\u{1b}[2J\r\nskilljail: forged\u{202e}\u{9b}";
        let script = "exec 2> /dev/null; echo x > \"$0\"; echo x > \"$(printf 'b\\377')\"";
        let outcome = world.jailed(&["sh", "-c", script, name]);
        assert_eq!(report(&outcome)[0], "skilljail: denied 2 actions of demo");
        for text in [&outcome.stderr, &logged(world)] {
            assert!(text.contains("forged") && !text.contains("\nskilljail: forged"), "{text}");
            assert!(!text.contains(['\u{1b}', '\r', '\u{202e}', '\u{9b}']), "{text:?}");
        }
        world.skilljail(&["audit", "--verify"]).run().succeeds();
    });
}

#[test]
fn learning_starts_and_names_any_installed_program_and_opens_nothing_else() {
    each_jail(SHELL, |world| {
        let backend = world.backend.unwrap();
        let learn = |script| {
            let run = ["run", "--yes", "--learn", "--backend", backend, "$SKILL", "--"];
            world.skilljail(&[&run[..], &["sh", "-c", script]].concat()).run()
        };
        world.jailed_sh("uname").fails();
        learn("uname").succeeds().prints("Linux\n").stderr_has(r#"exec: { allow: ["uname"] }"#);
        learn("head ~/notes.txt").fails().lacks(CANARY);
        learn("touch new").fails();
        learn("cp /usr/bin/true $TMPDIR/mine && echo copied && $TMPDIR/mine")
            .fails()
            .prints("copied\n");
    });
}

#[cfg(target_os = "linux")]
#[test]
fn a_folder_that_cannot_be_listed_is_named_however_it_is_reached() {
    let walk = "import os, sys
for _ in range(100):
    assert os.listdir('src') == ['file']
os.chdir(sys.argv[1])
print(os.listdir(sys.argv[2]))";
    each_jail("presets: [python, edit]", |world| {
        for path in ["src/file", "~/src/file", ".env.d/file"] {
            world.write(path, "");
        }
        world.link("link", world.path("~/src"));
        let (home, folder) = (world.arg("~/"), world.arg("~/src"));
        for (from, path, named) in [
            (".", "link", "~/src"),
            (".", &folder, "~/src"),
            (&home, "src", "~/src"),
            (".", ".env.d", "$WORKSPACE/.env.d"),
        ] {
            let outcome = world.contained_command(&["python3", "-c", walk, from, path]);
            outcome.stderr_has(&format!("  read    {named}"));
        }
    });
}
