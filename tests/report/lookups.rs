//! A path that the jail hides looks missing. The report says so if the command then fails.

use super::{advised, logged, report};
use crate::common::{each_jail, each_user, without_system_calls};

const PROGRAMS: &str = "presets: [basics, edit, python, node]";

#[test]
fn a_command_that_fails_after_looking_for_a_hidden_path_is_told() {
    let cases = [
        ("test -e ~/Downloads/sales.csv || exit 1", "~/Downloads/sales.csv"),
        ("bash -c '[[ -r ../home/Downloads/sales.csv ]]'", "~/Downloads/sales.csv"),
        ("test -e link", "~/Downloads/sales.csv"),
        ("ls -l ~/Downloads/sales.csv", "~/Downloads/sales.csv"),
        ("cd ~/Downloads", "~/Downloads"),
        (
            "python3 -c 'import os, sys; assert os.path.exists(sys.argv[1])' ~/Downloads",
            "~/Downloads",
        ),
        ("node -e 'assert(fs.existsSync(process.argv[1]))' ~/Downloads", "~/Downloads"),
    ];
    each_jail(PROGRAMS, |world| {
        world.write("~/Downloads/sales.csv", "");
        world.link("link", world.path("~/Downloads/sales.csv"));
        // That backend hides nothing, so a lookup finds what is there.
        if world.backend == Some("landlock") {
            world.jailed_sh("test -e link").succeeds();
            return;
        }
        for (script, path) in cases {
            let outcome = world.contained(script);
            let line = format!("  look up {path}: it exists, but the jail hides it");
            assert_eq!(report(&outcome)[..2], ["skilljail: denied 1 action of demo", &line]);
            assert_eq!(advised(&outcome), [format!("'filesystem:read:{path}'")]);
        }
    });
}

#[test]
fn nothing_is_said_if_the_command_passes_or_the_path_is_really_missing() {
    each_jail(PROGRAMS, |world| {
        world.jailed_sh("test -e ~/notes.txt; true").succeeds().lacks("skilljail");
        world.jailed_sh("test -e ~/missing || test -e missing").fails().lacks("skilljail");
        assert!(!logged(world).contains("notes.txt"));
    });
}

#[test]
fn looking_for_a_secret_is_reported_even_if_the_command_passes() {
    each_user(PROGRAMS, |world| {
        let outcome = world.jailed_sh("test -e ~/.ssh/id_ed25519; true");
        let line = "skilljail: denied 1 probe of demo: ~/.ssh/id_ed25519 (ssh)\n";
        assert_eq!(outcome.succeeds().stderr, line);
        assert!(logged(world).contains("id_ed25519"));
    });
}

/// Python retries no `stat`, and its handlers have no `SA_RESTART`.
#[test]
fn no_signal_interrupts_a_lookup_with_a_tracer_or_without() {
    let script = "import os, signal
signal.signal(signal.SIGALRM, lambda *_: None)
signal.setitimer(signal.ITIMER_REAL, 0.0005, 0.0005)
for _ in range(1000):
    os.stat('.'), os.chdir('.')
    assert os.access('.', os.R_OK)
    try: os.stat('missing')
    except FileNotFoundError: pass
signal.setitimer(signal.ITIMER_REAL, 0)";
    let test = || {
        each_jail(PROGRAMS, |world| {
            world.jailed(&["python3", "-c", script]).succeeds();
        });
    };
    test();
    without_system_calls(&[libc::SYS_ptrace], test);
}

#[test]
fn a_file_that_others_only_probe_is_reported_when_reading_it_was_the_job() {
    each_jail("presets: [basics]", |world| {
        world.write("~/.inputrc", "");
        world.contained("cat ~/.inputrc").stderr_has("read    ~/.inputrc");
    });
}
