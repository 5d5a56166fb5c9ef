//! Completions, in the real shells. Bash and zsh get keys on a terminal, and show what they made.

use crate::common::{World, each_user};

/// What is typed before the Tab, and the line that it must become.
const CASES: [(&str, &str); 11] = [
    ("doc", "doctor"),
    ("run --lea", "run --learn"),
    ("route prom", "route promote"),
    ("run --yes --backend nat", "run --yes --backend native"),
    ("check --workspace tea", "check --workspace teapots"),
    ("check --manifest my", "check --manifest my rules.yaml"),
    ("check inst", "check installed-skill"),
    ("check odd", "check odd"),
    ("grant --project python-d", "grant --project python-dev"),
    ("run doctor -- unexpan", "run doctor -- unexpand"),
    ("completions z", "completions zsh"),
];

/// Types each line of argv into a shell, once the one before has run.
const TYPIST: &str = r#"
import os, pty, re, sys
pid, terminal = pty.fork()
if pid == 0:
    os.execvp("sh", ["sh", "-c", "exec " + sys.argv[1]])
def wait_for(pattern):
    seen = b""
    while not re.search(pattern, seen, re.S):
        seen += os.read(terminal, 4096)
wait_for(b"ready>")
for keys in sys.argv[2:]:
    os.write(terminal, keys.encode() + b"\n")
    wait_for(b"ran>.*ready>")
"#;

fn set_up(world: &World) -> String {
    for name in ["installed-skill", "odd$(touch planted)"] {
        world.write(&format!("~/.claude/skills/{name}/SKILL.md"), "Does nothing.\n");
    }
    for file in ["teapots/list", "tea.txt", "my rules.yaml"] {
        world.write(file, "");
    }
    world.link("~/bin/skilljail", &world.binary);
    format!("{}:/usr/local/bin:/usr/bin:/bin", world.arg("~/bin"))
}

/// The function stands in for the program when a line is entered, and keeps its words.
fn completes(world: &World, shell: &str, load: &str) {
    let path = set_up(world);
    let keep = r#"skilljail() { echo "${*%/}" >> ~/lines; echo ran\>; }"#;
    let start = format!("{load}; {keep}; echo ran\\>");
    let keys = CASES.map(|(typed, _)| format!("skilljail {typed}\t"));
    let mut argv = vec!["python3", "-c", TYPIST, shell, &start];
    argv.extend(keys.iter().map(String::as_str));
    world.command(&argv).env("PATH", path).env("TERM", "vt100").run().succeeds();
    assert_eq!(Vec::from_iter(world.read("~/lines").lines()), CASES.map(|(_, line)| line));
    assert!(!world.exists("planted"));
}

#[test]
#[cfg(target_os = "linux")]
fn bash_completes() {
    each_user("", |world| {
        completes(world, "env PS1='ready>' bash --norc", "source <(skilljail completions bash)");
    });
}

#[test]
fn zsh_completes_from_fpath() {
    each_user("", |world| {
        let load = "skilljail completions zsh > ~/bin/_skilljail; fpath=(~/bin $fpath); \
                    autoload compinit; compinit -uD";
        completes(world, "env PS1='ready>' zsh -f", load);
    });
}

#[test]
#[cfg(target_os = "linux")]
fn fish_completes() {
    each_user("", |world| {
        let script = "skilljail completions fish | source
            for typed in $argv
                set -l found (complete -C \"skilljail $typed\" | cut -f 1 | string trim -rc /)
                echo $found
            end";
        let argv = [&["fish", "--no-config", "-c", script][..], &CASES.map(|it| it.0)].concat();
        let printed = world.command(&argv).env("PATH", set_up(world)).run();
        assert_eq!(printed.succeeds().stdout.lines().count(), CASES.len());
        for ((typed, line), found) in CASES.iter().zip(printed.stdout.lines()) {
            let start = typed.rfind(' ').map_or(0, |at| at + 1);
            assert_eq!(found, if typed == line { "" } else { &line[start..] });
        }
    });
}

#[test]
fn an_unknown_shell_is_a_wrong_call() {
    each_user("", |world| {
        world.skilljail(&["completions", "csh"]).run().exits(2).stderr_has("bash, zsh or fish");
    });
}
