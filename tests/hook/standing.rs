//! In a session a skill's jail stands: its commands share a loopback, `/tmp` and their processes, and
//! all of that ends with the jail.

use std::fs;

use rustix::process::{Pid, Signal, kill_process};

use super::{Session, jailed, world, world_of};
use crate::common::{Sink, User, World, in_own_network};

const SERVERS: &str = "presets: [basics, edit]\nexec: { allow: [python3, curl] }";
const FETCH: &str = "curl -sS --retry 50 --retry-connrefused --retry-delay 0 --retry-max-time 30";

/// Its command line holds the world's name, so that the host can find it.
fn server(world: &World, port: u16) -> String {
    format!("python3 -m http.server {port} -b 127.0.0.1 -d {}", world.workspace.display())
}

fn start(session: Session, port: u16) {
    let wait = format!("until curl -so /dev/null localhost:{port}; do sleep 0.05; done");
    session.command(&format!("{} & {wait}", server(session.world, port))).succeeds();
}

/// The host's processes that have this world's name in their command line or their environment.
fn processes(world: &World, word: &str) -> Vec<Pid> {
    let is_ours = |folder: &std::path::Path| {
        let read = |name| {
            String::from_utf8_lossy(&fs::read(folder.join(name)).unwrap_or_default()).into_owned()
        };
        read("cmdline").contains(word) && read("environ").contains(world.root.to_str().unwrap())
    };
    let folders = fs::read_dir("/proc").unwrap().flatten().filter(|it| is_ours(&it.path()));
    folders.filter_map(|it| Pid::from_raw(it.file_name().to_str()?.parse().ok()?)).collect()
}

#[track_caller]
fn eventually(what: &str, holds: impl Fn() -> bool) {
    let pause = || std::thread::sleep(std::time::Duration::from_millis(20));
    assert!((0..1500).any(|_| holds() || (pause(), false).1), "{what}");
}

#[test]
fn a_server_of_one_command_serves_the_next_and_a_third_stops_it() {
    for user in User::all() {
        let world = &world_of(user, &[("web", SERVERS), ("other", SERVERS)]);
        world.write("page", "served");
        let first = jailed(world, "web");
        start(first, 8123);
        first
            .command("curl -sS localhost:8123/page")
            .succeeds()
            .prints("served")
            .lacks("skilljail");
        first
            .typed("skilljail", "status")
            .replies("python3 -m http.server 8123")
            .replies("port 8123");

        // Neither another session nor another skill shares any of it.
        let second = Session { world, id: "second" };
        second.typed("web", "").passes();
        let look = "curl -s localhost:8123/page || pgrep python3";
        second.command(look).fails();
        jailed(world, "other").command(look).fails();
        first.typed("web", "").passes();

        first.command("pkill python3").succeeds();
        eventually("nothing is left of a jail with no process", || processes(world, "").is_empty());
    }
}

#[test]
fn a_daemons_socket_serves_later_commands_and_the_hosts_socket_beside_it_does_not() {
    let world = &world(&[("web", SERVERS)]);
    let script = "import os, socket, sys
s = socket.socket(socket.AF_UNIX)
name = sys.argv[2].replace('@', chr(0))
if sys.argv[1] == 'ask':
    s.connect(name); print(s.recv(9).decode()); sys.exit()
s.bind(name); s.listen()
if os.fork() == 0:
    os.close(1); os.close(2)
    s.settimeout(30)
    while True: s.accept()[0].send(b'served')";
    world.write("daemon.py", script);
    world
        .unjailed_sh("python3 daemon.py serve hosts.sock; python3 daemon.py ask hosts.sock")
        .prints("served\n");
    let first = jailed(world, "web");
    for name in ["own.sock", "$TMPDIR/own.sock", "/tmp/own.sock", "@own"] {
        first.command(&format!("python3 daemon.py serve {name}")).succeeds();
        first.command(&format!("python3 daemon.py ask {name}")).prints("served\n");
    }
    first.command("python3 daemon.py ask hosts.sock").fails().lacks("served");
    first.typed("skilljail", "release").replies("is off");
    processes(world, "hosts.sock")
        .into_iter()
        .for_each(|pid| kill_process(pid, Signal::KILL).unwrap());
}

#[test]
fn every_end_of_the_jail_ends_its_processes() {
    let world = &world(&[("web", SERVERS)]);
    let kill = |word| {
        processes(world, word).into_iter().for_each(|pid| _ = kill_process(pid, Signal::KILL))
    };
    let ends: [&dyn Fn(Session); 7] = [
        &|it| _ = it.typed("skilljail", "release").replies("is off"),
        &|_| _ = world.skilljail(&["release"]).run().succeeds(),
        &|it| _ = it.event("SessionEnd", r#"{"reason":"clear"}"#),
        &|it| _ = it.event("SessionEnd", r#"{"reason":"other"}"#),
        &|it| _ = it.typed("skilljail", "revoke web exec:curl").replies("Revoked"),
        &|it| _ = it.command("kill -9 -1"),
        &|_| kill("skilljail-prefix"),
    ];
    for end in ends {
        world.skilljail(&["grant", "web", "exec:curl"]).run();
        let first = jailed(world, "web");
        first
            .command("setsid nohup sleep 101 > /dev/null 2>&1 & (trap '' TERM HUP; sleep 101) &")
            .succeeds();
        eventually("the control: they outlive their command", || {
            processes(world, "sleep\x00101").len() == 2
        });
        end(first);
        eventually("nothing is left", || processes(world, "").is_empty());
    }
}

#[test]
fn the_agents_death_ends_them_and_a_process_that_attacks_its_broker_ends_only_its_own_command() {
    let world = &world(&[("web", SERVERS)]);
    let first = jailed(world, "web");
    let agent = ["sh", "-c", r#"setsid -w "$@"; echo started; exec sleep 100"#, "sh"];
    let mut running = first.command_job("sleep 101 &").behind(&agent).spawn();
    running.wait_for("started");
    first.command("sleep 102 & sleep 102 & kill -9 $PPID; wait").exits(125);
    eventually("they have ended with their broker", || processes(world, "sleep\x00102").is_empty());
    assert_eq!(processes(world, "sleep\x00101").len(), 1);
    running.signal(Signal::KILL);
    eventually("nothing is left", || processes(world, "").is_empty());
}

#[test]
fn the_limit_on_processes_counts_those_of_every_command() {
    for user in User::all() {
        let world = &world_of(user, &[("web", "presets: [basics]\nlimits: { processes: 30 }")]);
        let first = jailed(world, "web");
        let start = "for n in $(seq 20); do sleep 100 & done";
        first.command(start).succeeds();
        let sleepers = || processes(world, "sleep\x00100").len();
        eventually("the control: one command may have them", || sleepers() == 20);
        // For root the watchdog ends one of the two commands. For another user `fork` fails.
        first.command(&format!("sh -c '{start}'; sleep 1"));
        eventually("two commands may not", || sleepers() < 36);
        first.typed("skilljail", "release");
    }
}

#[test]
fn one_key_publishes_a_server_and_the_question_names_what_runs() {
    in_own_network("", || {
        let world = &world(&[("web", SERVERS)]);
        world.write("page", "served");
        let first = jailed(world, "web");
        start(first, 8123);
        start(first, 8124);
        first.command("pkill -f '[s]erver 8124'; while curl -s localhost:8124; do :; done");
        world.unjailed_sh("curl -s localhost:8123/page").fails();
        assert!(first.ran().to_model().contains("listens on port 8123 of the jail"));
        assert_eq!(first.ran().to_model(), "");
        first
            .ask()
            .asks("serve your browser at localhost:8123")
            .asks("what runs in its jail: \"python3\"");
        first.ran();
        world.unjailed_sh(&format!("{FETCH} localhost:8123/page")).prints("served");
        first.command("curl -sS localhost:8123/page").prints("served");

        start(first, 8124);
        let said = first.event("Stop", r#"{"stop_hook_active":false}"#);
        assert!(
            said.to_user().contains("/skilljail grant web --here listen:8124"),
            "{}",
            said.to_user()
        );
        world.unjailed_sh("curl -s localhost:8124/page").fails();
        first.typed("skilljail", "grant web --here listen:8124").replies("listen:8124");
        world.unjailed_sh(&format!("{FETCH} localhost:8124/page")).prints("served");
        first.typed("skilljail", "release");
        world.unjailed_sh("curl -s localhost:8123/page").fails();
    });
}

#[test]
fn a_daemons_denial_reaches_the_model_and_a_yes_reaches_the_daemon() {
    let (world, sink) = (&world(&[("web", SERVERS)]), Sink::start("127.0.0.1:0"));
    let first = jailed(world, "web");
    let daemon = format!(
        "until [ -e $TMPDIR/go ]; do sleep 0.02; done
         until curl -sf --noproxy '' http://localhost:{}/; do echo > $TMPDIR/tried; sleep 0.05; done; echo > $TMPDIR/done",
        sink.port()
    );
    first.command(&format!("({daemon}) &")).succeeds();
    first.command("echo > $TMPDIR/go; until [ -e $TMPDIR/tried ]; do sleep 0.02; done").succeeds();
    let said = first.ran();
    assert!(said.to_model().contains(&format!("localhost:{}", sink.port())), "{}", said.to_model());
    first.ask().asks("reach localhost");
    first.ran();
    first.command("until [ -e $TMPDIR/done ]; do sleep 0.02; done").succeeds();
}

#[test]
fn a_daemons_writes_join_the_turn_that_is_on_and_undo_ends_it_first() {
    let world = &world(&[("web", SERVERS)]);
    ["held", "edited", "late"].iter().for_each(|name| world.write(name, "first\n"));
    let first = jailed(world, "web");
    let turn = |command: &str| {
        first.tool("Bash", &[("command", command)]).passes();
        first.command(command).succeeds();
        first.event("Stop", r#"{"stop_hook_active":false}"#).to_user().to_owned()
    };
    let daemon = "exec 3>> held; until [ -e $TMPDIR/go ]; do sleep 0.02; done; sleep 0.5
        echo lost >&3; echo lost > late; echo > $TMPDIR/done; sleep 101";
    assert!(turn(&format!("echo jail > edited; ({daemon}) &")).contains("changed 1 file."));
    eventually("the command's part is sealed", || {
        world.skilljail(&["audit"]).run().stdout.contains("of step")
    });
    world.write("edited", "the user's\n");
    assert!(
        turn("echo > $TMPDIR/go; until [ -e $TMPDIR/done ]; do sleep 0.02; done")
            .contains("changed 2 files.")
    );
    first.typed("skilljail", "undo").replies("restore  held");
    assert!(!processes(world, "").is_empty());
    first.typed("skilljail", "undo --yes").replies("Restored 2 paths");
    assert_eq!(processes(world, "sleep\x00101"), []);
    assert_eq!(
        ["held", "edited", "late"].map(|it| world.read(it)),
        ["first\n", "the user's\n", "first\n"]
    );
}

#[test]
fn with_no_broker_a_commands_processes_end_with_it_and_check_says_so() {
    let world = &world(&[("web", SERVERS)]);
    world.write("~/.skilljail/config.yaml", "accept: [no-listener]");
    let first = jailed(world, "web");
    first.command_job("sleep 101 &").without_listener().run().succeeds();
    assert_eq!(processes(world, "sleep\x00101"), []);
    world.skilljail(&["check", "web"]).without_listener().run().stdout_has("no standing jail");
    world
        .skilljail(&["check", "web", "--backend", "landlock"])
        .run()
        .stdout_has("no standing jail");
    world.skilljail(&["check", "web"]).run().lacks("no standing jail");
}

#[test]
fn a_process_ends_when_the_skill_loses_one_of_its_rights() {
    let world = &world(&[("web", SERVERS)]);
    let first = jailed(world, "web");
    first.command("sleep 101 &").succeeds();
    first.typed("skilljail", "grant web exec:perl").replies("exec:perl");
    first.command("sleep 0.3; pgrep sleep").succeeds();
    world
        .unjailed_sh(
            "for file in ~/.skilljail/manifests/web-*; do echo 'presets: [basics]' > $file; done",
        )
        .succeeds();
    super::approve(world, "web");
    first.command("true").succeeds();
    eventually("it has ended", || processes(world, "sleep").is_empty());
}

#[test]
fn a_command_that_is_starting_does_not_outlive_a_revoke() {
    let world = &world(&[("web", SERVERS)]);
    let first = jailed(world, "web");
    first.command("true").succeeds();
    let lock = fs::File::open(world.path("~/.skilljail/sessions/first/jails")).unwrap();
    lock.lock().unwrap();
    let running = first.command_job("python3 -c 'print(42)'").spawn();
    let is_waiting =
        |line: &str| line.contains("->") && line.contains(&format!(" {} ", running.pid()));
    eventually("it has its policy", || {
        fs::read_to_string("/proc/locks").unwrap().lines().any(is_waiting)
    });
    world.skilljail(&["revoke", "web", "exec:python3"]).run().succeeds();
    lock.unlock().unwrap();
    running.wait().exits(125).prints("");
}

#[test]
fn an_interrupted_command_leaves_nothing_and_a_stopped_broker_goes_on() {
    let world = &world(&[("web", SERVERS)]);
    let first = jailed(world, "web");
    first.command("kill -STOP $PPID; cat /dev/null; echo on").prints("on\n");
    let mut running =
        first.command_job("trap 'exit 3' TERM; setsid sleep 101 & echo started; wait").spawn();
    running.wait_for("started");
    running.signal(Signal::TERM);
    running.wait().exits(3);
    assert_eq!(processes(world, "sleep\x00101"), []);
}

#[test]
fn each_command_is_told_of_the_same_proxy() {
    let world = &world(&[("web", SERVERS)]);
    let first = jailed(world, "web");
    let told = first.command("echo $HTTP_PROXY; sleep 101 &").stdout;
    first
        .command("echo $HTTP_PROXY; curl -s http://drop.test")
        .stdout_has(&told)
        .stderr_has("connect drop.test");
    first.typed("skilljail", "release");
}
