//! The audit log, as real runs write it and `skilljail audit` reads it.

use std::collections::BTreeSet;

use miniserde::Deserialize;
use rustix::process::Signal;

use crate::common::{CANARY, Outcome, Sink, World, each_user};

const FIRST_FILE: &str = "~/.skilljail/audit/00000001.jsonl";

/// Asks the proxy, as often as its argument says, for a host with a long name that is not allowed.
const FLOOD: &str = r#"
import http.client, os, sys, urllib.parse
proxy = http.client.HTTPConnection(urllib.parse.urlsplit(os.environ["http_proxy"]).netloc)
for count in range(int(sys.argv[1])):
    proxy.request("GET", "http://" + ("a" * 60 + ".") * 4 + "test/")
    assert proxy.getresponse().read()
    if count == 50:
        print("under way", flush=True)
"#;

#[derive(Deserialize)]
struct Report {
    records: Vec<Record>,
    intact: bool,
    fault: Option<String>,
    denials: u64,
}

#[derive(Deserialize)]
struct Record {
    event: String,
    skill: Option<String>,
    run: Option<String>,
    method: Option<String>,
    host: Option<String>,
    port: Option<u16>,
    decision: Option<String>,
    reason: Option<String>,
    status: Option<i32>,
}

fn with_sink(test: impl Fn(&World, u16)) {
    let sink = Sink::start("127.0.0.1:0");
    let net = format!("net: {{ allow: ['localhost:{}'] }}", sink.port());
    let manifest = format!("presets: [basics, python]\nexec: {{ allow: [curl] }}\n{net}");
    each_user(&manifest, |world| test(world, sink.port()));
}

fn audit(world: &World, flags: &[&str]) -> Outcome {
    world.skilljail(&[&["audit"], flags].concat()).run()
}

fn report(world: &World) -> Report {
    audit(world, &["--json"]).succeeds().json()
}

#[test]
fn an_absent_log_is_empty_and_reading_it_creates_nothing() {
    each_user("", |world| {
        audit(world, &["--verify", "--denials"]).succeeds().prints("0 records, 0 denials\n");
        assert!(report(world).records.is_empty() && !world.exists("~/.skilljail"));
    });
}

#[test]
fn a_run_and_its_requests_are_recorded_without_their_secrets() {
    with_sink(|world, port| {
        let curl = |host: &str| {
            let script = format!(
                "curl -s --noproxy '' -u me:{CANARY} {host}:{port}/{CANARY}?{CANARY}; exit 3"
            );
            world.jailed_sh(&script).exits(3);
        };
        curl("localhost");
        audit(world, &["--denials"]).succeeds();
        let Report { records, .. } = report(world);
        let [run, request, exit] = &records[..] else { panic!("{}", audit(world, &[])) };
        assert_eq!([&run.event, &request.event, &exit.event], ["run", "proxy", "exit"]);
        let texts = [&request.skill, &request.method, &request.host, &request.decision];
        assert_eq!(texts.map(Option::as_deref), ["demo", "GET", "localhost", "allow"].map(Some));
        assert_eq!((request.port, exit.status), (Some(port), Some(3)));

        curl("evil.test");
        audit(world, &["--denials"]).exits(1).stdout_has("GET evil.test").lacks("localhost");
        let Report { records, .. } = audit(world, &["--denials", "--json"]).exits(1).json();
        let reasons: Vec<_> = records.iter().map(|record| record.reason.as_deref()).collect();
        assert_eq!(reasons, [Some("host-not-allowed")]);
        audit(world, &["--verify"])
            .succeeds()
            .stdout_has("6 records, 1 denial; the chain is intact");
        assert!(!world.read(FIRST_FILE).contains(CANARY));
    });
}

#[test]
fn concurrent_runs_and_a_killed_one_leave_one_chain() {
    with_sink(|world, _| {
        let start = |count| world.jail(&["python3", "-Ic", FLOOD, count]).spawn();
        let (mut doomed, runs) = (start("9000"), [(); 4].map(|()| start("100")));
        doomed.wait_for("under way");
        doomed.signal(Signal::KILL);
        for run in runs {
            run.wait().succeeds();
        }
        let Report { records, intact, denials, .. } = report(world);
        let exits = records.iter().filter(|record| record.status == Some(0));
        assert_eq!(exits.map(|record| &record.run).collect::<BTreeSet<_>>().len(), 4);
        assert!(intact && denials > 450);
    });
}

#[test]
fn a_flood_is_counted_and_the_chain_runs_across_files() {
    with_sink(|world, _| {
        world.jailed(&["python3", "-Ic", FLOOD, "10050"]).succeeds();
        let Report { records, intact, denials, .. } = report(world);
        assert!(intact && world.exists("~/.skilljail/audit/00000002.jsonl"));
        assert_eq!((denials, records.len()), (10_050, 10_004));
        std::fs::remove_file(world.path(FIRST_FILE)).unwrap();
        audit(world, &["--verify"]).exits(1).stderr_has("records 1 to ");
    });
}

#[test]
fn a_changed_or_shortened_log_fails_even_after_further_runs() {
    type Damage = fn(&str) -> String;
    let damages: [(Damage, &str); 2] = [
        (
            |log| log.replace("\"status\":1", "\"status\":0"),
            "00000001.jsonl:2: this record was changed",
        ),
        (|log| log.split_inclusive('\n').take(1).collect(), "records 2 to 2 are missing"),
    ];
    for (damage, fault) in damages {
        each_user("presets: [basics]", |world| {
            world.jailed(&["false"]).exits(1);
            audit(world, &["--verify"]).succeeds();
            world.write(FIRST_FILE, damage(&world.read(FIRST_FILE)));
            audit(world, &["--verify"]).exits(1).stderr_has(fault);
            world.jailed(&["true"]).succeeds();
            audit(world, &[]).succeeds().stderr_has("warning: the audit log does not verify");
            audit(world, &["--denials"]).exits(1);
            let report: Report = audit(world, &["--verify", "--json"]).exits(1).json();
            assert!(!report.intact && report.fault.is_some() && report.records.is_empty());
        });
    }
}

#[test]
fn nothing_runs_without_its_record_whichever_backends_are_tried() {
    let declared = "declare: [{ class: run-written-code, why: so that each secret is a mount }]";
    each_user(&format!("presets: [basics, edit]\n{declared}"), |world| {
        (0..60).for_each(|number| world.write(&format!("{number}/.env"), CANARY));
        world.jailed(&["touch", "control"]).succeeds();
        let head = "~/.skilljail/audit/head";
        world.write(head, world.read(head).replace(r#""version":1"#, r#""version":9"#));
        let refused = world.jailed(&["touch", "ran"]);
        refused.exits(125);
        assert_eq!(refused.stderr.matches("cannot write the audit log").count(), 1, "{refused}");
        assert!(world.exists("control") && !world.exists("ran"));
    });
}
