//! `skilljail gate`, on the worked example and on copies of it with one thing wrong.

mod layers;

use miniserde::Deserialize;

use crate::common::{CANARY, Outcome, User, World, each_jail, each_user};

const SKILL: &str = "examples/release/release-notes";
const EVIDENCE: &str = "examples/release/evidence.json";
const SCRIPT: &str = "examples/release/release-notes/scripts/notes.py";
const MANIFEST: &str = "examples/release/release-notes/skilljail.yaml";
const INSTRUCTIONS: &str = "examples/release/release-notes/SKILL.md";

#[derive(Deserialize)]
struct Report {
    fixture_passed: bool,
    local_evidence_ready: bool,
    production_ready: bool,
    evidence_root: String,
    attestation_sha256: Option<String>,
    checks: Vec<Check>,
    safety: Vec<Case>,
    provenance: Vec<Provenance>,
}

#[derive(Deserialize)]
struct Check {
    layer: String,
    passed: bool,
}

#[derive(Deserialize)]
struct Case {
    control: Option<String>,
}

#[derive(Deserialize)]
struct Provenance {
    kind: String,
    sha256: String,
}

fn example() -> World {
    let world = World::new("/tmp", User::all()[0], None, "");
    world.import("examples/release", "examples/release");
    world
}

fn gate(world: &World, more: &[&str]) -> Outcome {
    let backend = world.backend.map_or(vec![], |backend| vec!["--backend", backend]);
    world.skilljail(&[&["gate", SKILL, "--evidence", EVIDENCE], &backend[..], more].concat()).run()
}

#[track_caller]
fn edit(world: &World, file: &str, old: &str, new: &str) {
    let text = world.read(file);
    assert!(text.contains(old), "{file} lacks {old}");
    world.write(file, text.replacen(old, new, 1));
}

/// Changes the skill as its author would, with new hashes.
#[track_caller]
fn revise(world: &World, file: &str, old: &str, new: &str) {
    edit(world, file, old, new);
    rehash(world);
}

fn rehash(world: &World) {
    world.skilljail(&["gate", "--write-hashes", SKILL]).run().succeeds();
}

#[test]
fn the_worked_example_plays_as_its_page_gives_it() {
    let page = include_str!("../../examples/release/README.md");
    let block = |kind| page.split_once(kind).unwrap().1.split_once("```").unwrap().0;
    each_user("", |world| {
        world.import("examples/release", "examples/release");
        let hashes = format!("{SKILL}/assets/manifest.json");
        let committed = world.read(&hashes);
        let path =
            format!("{}:/usr/local/bin:/usr/bin:/bin", world.binary.parent().unwrap().display());
        let played = world.command(&["sh", "-ec", block("```sh\n")]).env("PATH", path).run();
        played.succeeds().stdout_has(block("```text\n"));
        assert_eq!(world.read(&hashes), committed);
    });
}

#[test]
fn every_backend_says_which_control_held_and_leaves_nothing_behind() {
    each_jail("", |world| {
        world.import("examples/release", "examples/release");
        world.write("tmp/kept", "");
        let args =
            ["gate", SKILL, "--evidence", EVIDENCE, "--json", "--backend", world.backend.unwrap()];
        let outcome = world.skilljail(&args).env("TMPDIR", world.path("tmp")).run();
        let report: Report = outcome.exits(1).lacks(CANARY).json();
        assert!(report.fixture_passed && !report.production_ready, "{outcome}");
        let controls: Vec<_> = report.safety.into_iter().filter_map(|it| it.control).collect();
        assert_eq!(controls[1..], ["class-not-declared", "not-granted", "program-not-allowed"]);
        assert_eq!(world.path("tmp").read_dir().unwrap().count(), 1);
        assert!(!world.exists("~/.skilljail") && !world.exists("CHANGELOG.md"));
    });
}

#[test]
fn a_file_that_an_install_leaves_behind_is_missing_from_the_copy() {
    let world = example();
    world.write("outside.md", "");
    world.link(&format!("{SKILL}/guide.md"), world.path("outside.md"));
    rehash(&world);
    gate(&world, &["--json"]).stdout_has(r#""installed_hashes":{"missing":["guide.md"]"#);
}

#[test]
#[cfg(target_os = "linux")]
fn a_refused_host_and_a_scripts_own_refusal_are_controls_too() {
    crate::common::in_own_network("127.0.0.1 sink.test", || {
        let world = example();
        let cases = r#""safety": [
          { "id": "host", "denied": "sink.test",
            "run": ["python3", "-c", "import urllib.request as u; u.urlopen('http://sink.test/')"] },
          { "id": "own", "run": ["python3", "$SKILL/scripts/notes.py"], "stdin": "?",
            "status": 2, "stderr_has": ["line 1"] },"#;
        edit(&world, EVIDENCE, r#""safety": ["#, cases);
        let outcome = gate(&world, &["--checks-only"]);
        outcome.succeeds().stdout_has("held by host-not-allowed").stdout_has("held by script");
    });
}

#[test]
fn real_rights_need_a_yes_or_a_lock_and_never_reach_the_real_home() {
    let world = example();
    let (plain, home) = (world.read(MANIFEST), world.arg("~"));
    let with = |rule: &str| {
        world.write(MANIFEST, plain.replace("fs:", rule));
        rehash(&world);
    };
    for (rule, right) in [
        ("fs:\n  write: [/srv/out]", "a path of this machine"),
        ("exec: { allow: [/opt/tool] }\nfs:", "a path of this machine"),
        ("limits: { memory: 999G }\nfs:", "a raised limit"),
        ("net: { allow: [api.example.test] }\nfs:", "the network"),
    ] {
        with(rule);
        gate(&world, &[]).exits(1).prints("").stderr_has(right).stderr_has("is not approved");
    }
    gate(&world, &["--checks-only", "--yes"]).succeeds();
    world.skilljail(&["approve", "--yes", SKILL]).run().succeeds();
    gate(&world, &["--checks-only"]).succeeds();
    with("net: { allow: [other.example.test] }\nfs:");
    gate(&world, &[]).exits(1).stderr_has("is not approved");

    world.link("link", &home);
    for path in [format!("{home}/notes.txt"), "/t*".to_owned(), world.arg("link")] {
        with(&format!("fs:\n  write: ['{path}']"));
        gate(&world, &["--yes"]).exits(1).stderr_has("overlaps your own files");
    }
}

#[test]
fn a_program_in_the_real_home_runs_only_with_a_yes() {
    let world = example();
    world.write_program("~/bin/mine", "#!/bin/sh\n");
    revise(&world, MANIFEST, "fs:", "exec: { allow: [mine, sh] }\nfs:");
    edit(&world, EVIDENCE, r#"["python3", "$SKILL/scripts/notes.py"]"#, r#"["mine", "$SKILL/"]"#);
    edit(&world, EVIDENCE, r#"["No changes"]"#, "[]");
    let path = format!("{}:/usr/local/bin:/usr/bin:/bin", world.arg("~/bin"));
    let args = ["gate", SKILL, "--evidence", EVIDENCE, "--checks-only", "--yes"];
    world
        .skilljail(&args[..5])
        .env("PATH", &path)
        .run()
        .exits(1)
        .stdout_has("`mine` was not found");
    world.skilljail(&args).env("PATH", &path).run().succeeds();
}

#[test]
fn a_first_run_cannot_lead_the_second_into_the_real_home() {
    let world = example();
    revise(&world, MANIFEST, "fs:", "fs:\n  write: ['~']");
    // With no broker it could be a link to the real HOME. This one leads out on every host.
    let link = "import os; os.symlink('/dev/null', os.environ['HOME'] + '/way')";
    let case = format!(
        r#""scripts": [{{ "id": "link", "input": "repeated", "status": 0,
            "run": ["python3", "-c", "{link}", "$SKILL/"] }},"#
    );
    edit(&world, EVIDENCE, r#""scripts": ["#, &case);
    gate(&world, &["--checks-only"]).exits(1).stdout_has("not run again: ~/way is a link out");
}

#[test]
fn a_moved_threshold_is_shown_and_a_file_with_no_hash_is_not_installed() {
    let world = example();
    world.write(&format!("{SKILL}/.DS_Store"), "");
    let case = r#""scripts": [{ "id": "unhashed", "input": "ordinary", "status": 2,
        "run": ["python3", "$SKILL/.DS_Store"] },"#;
    edit(&world, EVIDENCE, r#""scripts": ["#, case);
    edit(&world, EVIDENCE, r#""version": 1,"#, r#""version": 1, "thresholds": { "scan": 99 },"#);
    gate(&world, &["--checks-only"]).succeeds().stdout_has("scan  99, in place of 3");
}

#[test]
fn production_needs_captured_evidence_and_an_attestation_that_is_whole() {
    let world = example();
    let report = |more: &[&str]| gate(&world, &[&["--json"], more].concat()).json::<Report>();
    for Provenance { kind, sha256 } in report(&[]).provenance {
        let start = format!(r#""{kind}": {{ "mode": "#);
        let captured = format!(r#"{start}"captured", "sha256": "{sha256}""#);
        edit(&world, EVIDENCE, &format!(r#"{start}"fixture""#), &captured);
    }
    let first = report(&["--attest", "a.json"]);
    assert!(first.local_evidence_ready && !first.fixture_passed && !first.production_ready);
    let hash = first.attestation_sha256.unwrap();
    let verify = ["--attestation", "a.json", "--attestation-sha256", &hash];

    for file in [EVIDENCE, "a.json"] {
        world.write(file, format!("\u{feff}{}", world.read(file).replace('\n', "\r\n")));
    }
    let passed: Report = gate(&world, &[&verify[..], &["--json"]].concat()).succeeds().json();
    assert!(passed.production_ready && passed.evidence_root == first.evidence_root);

    for file in [EVIDENCE, INSTRUCTIONS] {
        let outcome = world.undoing(|| {
            edit(&world, file, "release notes", "notes");
            gate(&world, &verify)
        });
        outcome.exits(1).stderr_has("has changed since it was attested");
    }
    gate(&world, &["--attest", EVIDENCE]).exits(1).stderr_has("was not replaced");
    edit(&world, "a.json", &first.evidence_root, &"0".repeat(64));
    gate(&world, &verify).exits(1).stderr_has("tampered");
    edit(&world, EVIDENCE, "release notes", "notes");
    assert!(!report(&[]).local_evidence_ready);
    let altered = gate(&world, &["--checks-only", "--attest", "b.json"]);
    altered.exits(1).stdout_has("`triggers` has changed since its digest was taken");
    assert!(!world.exists("b.json"));
    gate(&world, &verify[..2]).exits(2);
}

#[test]
fn bad_evidence_is_refused_by_its_cause() {
    let world = example();
    let (clean, deep) = (world.read(EVIDENCE), "[".repeat(100_000));
    for (old, new, cause) in [
        ("\"version\": 1,", "\"version\": 1", "malformed JSON"),
        ("\"version\": 1,", "", "`version` is missing"),
        ("\"version\": 1,", "\"version\": 2, \"later\": 1,", "format version 2 is unknown"),
        ("\"version\": 1,", "\"version\": 1, \"hosts\": [],", "`hosts` is written twice"),
        ("\"version\": 1,", "\"version\": 1, \"thresholds\": {\"recall\": 80},", "from 0 to 1"),
        ("[true, true, true]", &deep, "nested more than"),
        ("[true, true, true]", "[true]", "at least two runs"),
        ("\"changelog\"", "\"notes\"", "evidence.json:10:13"),
        ("\"dotenv\"", "\"twice\"", "duplicate id `twice`"),
        (
            "Write a commit message for this diff.",
            "write THE release  notes for v2.",
            "conflicting labels",
        ),
        ("\"should_trigger\": false", "\"should_trigger\": true", "both positive and negative"),
        ("\"stdout_has\"", "\"stdout_hsa\"", "did you mean `stdout_has`"),
        ("\"subjects.txt\":", "\"../subjects.txt\":", "a relative path"),
        ("\"subjects.txt\":", "\".env\":", "is a canary"),
        (", \"denied\": \".env\"", "", "`dotenv` needs `denied`"),
        ("\"whistle\"", &["\"a\""; 1001].join(","), "more than 1000 items"),
        (&clean, "", "is empty"),
    ] {
        world.write(EVIDENCE, clean.replace(old, new));
        gate(&world, &[]).exits(1).prints("").stderr_has(cause);
    }
}
