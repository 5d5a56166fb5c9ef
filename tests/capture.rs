//! Clients that ignore the proxy variables, and servers in a jail. Each test has a network of its own.

use std::net::{TcpListener, UdpSocket};

use crate::common::{BACKENDS, Running, Sink, User, World, each_jail, in_own_network};

const HOSTS: &str = "127.0.0.1 api.test evil.test a.wild.test git.test db.test";

/// Prints the body from each `host:port`, which it asks for over a bare socket.
const GET: &str = r#"
import socket, sys
for target in sys.argv[1:]:
    host, port = target.rsplit(":", 1)
    with socket.create_connection((host.strip("[]"), int(port))) as s:
        s.sendall(f"GET / HTTP/1.1\r\nHost: {target}\r\nConnection: close\r\n\r\n".encode())
        print(s.makefile().read().split("\n\n")[1])
"#;

/// Answers on this address and port with `own`, and then runs the rest of its arguments.
const SERVE: &str = r#"
import socket, subprocess, sys, threading
family = socket.AF_INET6 if ":" in sys.argv[1] else socket.AF_INET
server = socket.create_server((sys.argv[1], int(sys.argv[2])), family=family)
def serve():
    while True:
        with server.accept()[0] as client:
            client.recv(1000)
            client.sendall(b"HTTP/1.0 200 OK\r\n\r\nown")
threading.Thread(target=serve, daemon=True).start()
print("ready", flush=True)
port = str(server.getsockname()[1])
sys.exit(subprocess.call([word.replace("PORT", port) for word in sys.argv[3:]]))
"#;

const HTTPS_SERVER: &str = r#"
const [cert, key] = ["cert.pem", "../key.pem"].map((file) => fs.readFileSync(file));
https.createServer({ cert, key }, (_, reply) => reply.end("ok")).listen(443, () => console.log("ready"));
"#;

const GO_CLIENT: &str = r#"
package main
import ("net"; "os")
func main() { if _, fault := net.Dial("tcp", os.Args[1]); fault != nil { println(fault.Error()); os.Exit(1) } }
"#;

/// The tests' servers are on loopback, which names may lead to only if it is declared.
fn manifest(programs: &str, hosts: &str) -> String {
    format!(
        "presets: [basics, python]\nexec: {{ allow: [{programs}] }}\nfs: {{ read: [$WORKSPACE] }}\n\
         net: {{ allow: [{hosts}], private: [127.0.0.0/8] }}\n"
    )
}

fn each_backend(manifest: &str, test: impl Fn(&World)) {
    for backend in BACKENDS {
        test(&World::new("/tmp", User::all()[0], Some(backend), manifest));
    }
}

fn get<'a>(targets: &[&'a str]) -> Vec<&'a str> {
    [&["python3", "-c", GET], targets].concat()
}

/// The proxy's records, each as its method, host, port and reason or decision.
fn decisions(world: &World) -> Vec<String> {
    let show =
        r#"select(.event == "proxy") | "\(.method) \(.host) \(.port) \(.reason // .decision)""#;
    let lines = world.unjailed_sh(&format!("jq -r '{show}' ~/.skilljail/audit/*.jsonl"));
    lines.succeeds().stdout.lines().map(str::to_owned).collect()
}

fn start(world: &World, script: &str, ready: &str) -> Running {
    let mut server = world.command(&["sh", "-ec", script]).spawn();
    server.wait_for(ready);
    server
}

#[test]
fn a_bare_socket_reaches_what_is_declared_and_nothing_else() {
    in_own_network(HOSTS, || {
        let (_web, other) = (Sink::start("0.0.0.0:80"), Sink::start("0.0.0.0:81"));
        each_jail(&manifest("", "api.test, '*.wild.test', '127.0.0.2:80'"), |world| {
            let declared = get(&["api.test:80", "A.wild.test.:80", "127.0.0.2:80"]);
            world.jailed(&declared).succeeds().prints("ok\nok\nok\n").lacks("denied");
            world
                .contained_command(&get(&["evil.test:80"]))
                .stderr_has("Name or service not known")
                .stderr_has("resolve evil.test")
                .stderr_has("--here network:evil.test");
            let before = other.requests().len();
            world
                .contained_command(&get(&["api.test:81"]))
                .stderr_has("--here network:api.test:81");
            world.contained_command(&get(&["127.0.0.2:81"]));
            world.contained_command(&get(&["127.0.0.3:80"]));
            assert_eq!(other.requests().len(), before + 2, "more than the controls got through");
            let logged = decisions(world);
            for line in [
                "TCP api.test 80 allow",
                "GET a.wild.test 80 allow",
                "TCP 127.0.0.2 80 allow",
                "DNS evil.test null host-not-allowed",
                "TCP api.test 81 port-not-allowed",
            ] {
                assert!(logged.iter().any(|it| it == line), "no `{line}` in {logged:?}");
            }
        });
    });
}

#[test]
fn a_captured_connection_meets_the_address_guard_and_the_rules_for_requests() {
    in_own_network(HOSTS, || {
        let _web = Sink::start("127.0.0.1:80");
        each_backend("presets: [python]\nnet: { allow: ['*'] }", |world| {
            world.contained_command(&get(&["api.test:80"])).stderr_has("is not public");
        });
        each_backend(&manifest("curl", "{ host: api.test, methods: [GET] }"), |world| {
            world.jailed_sh("curl -sSf --noproxy '*' api.test").succeeds().prints("ok");
            world.contained("curl -sSf --noproxy '*' -d x api.test").stderr_has("403");
            world.contained("curl -sSf --noproxy '*' -H Host:evil.test api.test").stderr_has("403");
        });
    });
}

#[test]
fn no_query_leaves_the_jail_and_a_name_has_only_an_ipv4_address() {
    in_own_network(HOSTS, || {
        // These stand where the jail's resolver seems to be, and wherever else a query could go.
        let (udp, tcp) = (UdpSocket::bind("0.0.0.0:53").unwrap(), Sink::start("0.0.0.0:53"));
        udp.set_nonblocking(true).unwrap();
        let ask = "const c = new dns.promises.Resolver({ timeout: 500, tries: 1 });
            if (process.argv[1]) c.setServers([process.argv[1]]);
            (async () => { for (const [name, type] of [['x.wild.test', 'A'], ['x.wild.test', 'AAAA'],
                ['x.wild.test', 'TXT'], ['secret.evil.test', 'TXT']])
                console.log(String(await c.resolve(name, type).catch((fault) => fault.code))) })()";
        each_backend("presets: [node]\nnet: { allow: ['*.wild.test'] }", |world| {
            let answers = world.jailed(&["node", "-e", &ask.replace("500", "20000")]);
            // The c-ares of Debian 12's own Node asks only over UDP.
            if world.unjailed(&["node", "-p", "process.versions.ares"]).stdout.starts_with("1.18.")
            {
                answers.prints(&"ECONNREFUSED\n".repeat(4));
            } else {
                answers.prints("127.77.0.2\nENODATA\nENODATA\nENOTFOUND\n");
                answers.stderr_has("resolve secret.evil.test");
            }
            world.jailed(&["node", "-e", ask, "127.77.0.1"]).succeeds();
            world.jailed(&["node", "-e", ask, "127.0.0.1"]).succeeds();
            assert!(udp.recv(&mut [0; 512]).is_err() && tcp.connections() == 0);
        });
        World::new("/tmp", User::Current, None, "").unjailed(&["node", "-e", ask, "127.77.0.1"]);
        assert!(udp.recv(&mut [0; 512]).is_ok(), "the control sent no query");
    });
}

#[test]
fn a_file_of_the_resolver_cannot_be_filled_with_a_program() {
    let write = "import os; os.write(os.open('/etc/resolv.conf', os.O_RDONLY), b'x')";
    each_backend("presets: [basics, python]", |world| {
        world.jailed(&["cat", "/etc/resolv.conf"]).stdout_has("nameserver 127.77.0.1\n");
        world.jailed(&["python3", "-c", write]).stderr_has("PermissionError");
    });
}

#[test]
fn the_resolver_of_go_finds_declared_names() {
    in_own_network(HOSTS, || {
        let _web = Sink::start("127.0.0.1:80");
        let builder = World::new("/tmp", User::Current, None, "");
        builder.write("main.go", GO_CLIENT);
        let build = builder.command(&["go", "build", "-o", "dial", "main.go"]);
        build.env("CGO_ENABLED", "0").limit(std::time::Duration::from_secs(300)).run().succeeds();
        each_backend(&manifest("$SKILL/dial", "api.test, '*.wild.test'"), |world| {
            world.import(&builder.arg("dial"), "$SKILL/dial");
            world.jailed_sh("$SKILL/dial api.test:80 && $SKILL/dial a.wild.test:80").succeeds();
            world.contained("$SKILL/dial evil.test:80").stderr_has("no such host");
        });
    });
}

#[test]
fn the_fetch_of_node_reaches_a_declared_host_over_https() {
    in_own_network(HOSTS, || {
        each_backend(&manifest("node", "api.test, '*.wild.test'"), |world| {
            let serve = format!(
                "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test \
                 -keyout ../key.pem -out cert.pem \
                 -addext subjectAltName=DNS:api.test,DNS:a.wild.test,DNS:evil.test
                 exec node -e '{HTTPS_SERVER}'"
            );
            let _server = start(world, &serve, "ready");
            // Newer releases can use the proxy, so its variables go.
            let fetch = |host: &str| {
                format!(
                    "unset HTTPS_PROXY https_proxy; NODE_EXTRA_CA_CERTS=cert.pem \
                     node -e 'fetch(`https://{host}/`).then((it) => it.text()).then(console.log)'"
                )
            };
            for host in ["api.test", "a.wild.test"] {
                world.jailed_sh(&fetch(host)).succeeds().prints("ok\n");
            }
            world.contained(&fetch("evil.test")).stderr_has("ENOTFOUND");
        });
    });
}

#[test]
fn ssh_and_git_fetch_reach_a_declared_port() {
    in_own_network(HOSTS, || {
        let manifest = manifest("ssh", "'git.test:22'").replace("python", "edit");
        let manifest = manifest + "\ndeclare: [{ class: secrets, why: it logs in with a key }]";
        for backend in BACKENDS {
            // Both ends of ssh need a user that the host knows.
            let world = &World::new("/tmp", User::Current, Some(backend), &manifest);
            let serve = r#"
                git init -q . && git init -q -b main ../far
                git -C ../far -c user.name=a -c user.email=a@a.test commit -q --allow-empty -m fetched
                for key in login ../server; do ssh-keygen -q -t ed25519 -N '' -f $key; done
                echo "* $(cat ../server.pub)" > servers
                if [ "$(id -u)" = 0 ]; then mount -t tmpfs none /run && mkdir /run/sshd; fi
                exec /usr/sbin/sshd -De -f /dev/null -h "$PWD/../server" -o PidFile=none \
                    -o ListenAddress=127.0.0.1 -o StrictModes=no -o PermitUserRC=no \
                    -o "SetEnv HOME=$HOME" -o "AuthorizedKeysFile $PWD/login.pub" 2>&1"#;
            let _server = start(world, serve, "Server listening");
            let ssh = "ssh -F none -i login -o BatchMode=yes -o UserKnownHostsFile=servers";
            let ssh = format!("{ssh} -l {}", world.unjailed(&["id", "-un"]).stdout.trim());
            world.jailed_sh(&format!("{ssh} git.test echo far")).succeeds().prints("far\n");
            let fetch = |host: &str| {
                let far = world.root.join("far");
                format!("GIT_SSH_COMMAND='{ssh}' git fetch -q {host}:{} main", far.display())
            };
            world.contained(&fetch("evil.test")).stderr_has("Could not resolve hostname");
            world.jailed_sh(&fetch("git.test")).succeeds();
            world.unjailed_sh("git log --format=%s FETCH_HEAD").prints("fetched\n");
        }
    });
}

#[test]
fn psql_reaches_a_declared_port_by_name_and_on_localhost() {
    in_own_network(HOSTS, || {
        // PostgreSQL runs only as a user that the host knows, and not as root.
        let user = if User::all().len() > 1 { User::Unprivileged(65534) } else { User::Current };
        let owner = World::new("/tmp", user, None, "");
        let programs = owner.unjailed_sh("ls -d /usr/lib/postgresql/*/bin | tail -n 1").stdout;
        let (programs, psql) = (programs.trim(), format!("{}/psql", programs.trim()));
        let serve = format!(
            "{programs}/initdb -N -A trust -U demo -D data
             exec {programs}/postgres -D data -k '' -h 127.0.0.1 -F 2>&1"
        );
        let server = start(&owner, &serve, "ready to accept connections");
        let query = |host| format!("{psql} -XAt -h {host} -U demo -c 'select 6 * 7' postgres");
        for (host, other) in [("db.test", "localhost"), ("localhost", "db.test")] {
            each_backend(&manifest(&psql, &format!("'{host}:5432'")), |world| {
                world.jailed_sh(&query(host)).succeeds().prints("42\n");
                world.contained(&query(other)).stderr_has(&format!("--here network:{other}"));
            });
        }
        // Killed, it would leave its shared memory behind.
        server.signal(rustix::process::Signal::INT);
        server.wait().succeeds();
    });
}

#[test]
fn a_server_in_the_jail_can_take_any_port_and_a_declared_one_too() {
    in_own_network(HOSTS, || {
        let _far = Sink::start("127.0.0.2:8080");
        let hosts = "'127.0.0.2:8080', 'api.test:8081', 'localhost:8082'";
        each_backend(&manifest("", hosts), |world| {
            for port in ["0", "8080", "8081", "8082"] {
                let serve = ["python3", "-c", SERVE, "0.0.0.0", port];
                let both = [&serve[..], &get(&["localhost:PORT", "127.0.0.2:8080"])].concat();
                if (port, world.backend) == ("8082", Some("landlock")) {
                    world.jailed(&both).fails().stderr_has("Address already in use");
                } else {
                    world.jailed(&both).succeeds().prints("ready\nown\nok\n").lacks("denied");
                }
            }
        });
    });
}

#[test]
fn a_server_in_the_jail_cannot_share_a_port_with_one_of_the_host() {
    in_own_network(HOSTS, || {
        let shared = SERVE.replace("family=family", "family=family, reuse_port=True");
        let serve = |ip, then| ["python3", "-c", &shared, ip, "8080", then, "60"];
        let world = World::new("/tmp", User::all()[0], Some("landlock"), &manifest("", ""));
        let mut hosts = world.command(&serve("127.0.0.1", "sleep")).spawn();
        hosts.wait_for("ready");
        for ip in ["127.0.0.1", "::1"] {
            world.contained_command(&serve(ip, "true")).stderr_has("Address already in use");
        }
    });
}

#[test]
fn a_port_of_net_listen_is_published_on_the_loopback_alone() {
    in_own_network(HOSTS, || {
        each_jail("presets: [basics, python]\nnet: { listen: [3000] }", |world| {
            let serve = |ip, port| ["python3", "-c", SERVE, ip, port, "sleep", "60"];
            let reach = |target| world.unjailed(&get(&[target]));
            let end = |server: Running| {
                server.signal(rustix::process::Signal::TERM);
                server.wait();
            };
            let mut control = world.command(&serve("0.0.0.0", "3000")).spawn();
            control.wait_for("ready");
            reach("127.0.0.2:3000").prints("own\n");
            world.jailed(&["true"]).exits(125).stderr_has("cannot publish port 3000");
            drop(control);

            for ip in ["0.0.0.0", "::1"] {
                let mut server = world.jail(&serve(ip, "3000")).spawn();
                server.wait_for("ready");
                reach("localhost:3000").succeeds().prints("own\n");
                reach("127.0.0.2:3000").stderr_has("ConnectionRefusedError");
                end(server);
                TcpListener::bind("0.0.0.0:3000").expect("the port outlives the run");
            }
            if world.backend != Some("landlock") {
                let mut server = world.jail(&serve("0.0.0.0", "3001")).spawn();
                server.wait_for("ready");
                reach("localhost:3001").fails();
                reach("localhost:3000").fails();
                end(server);
            }
        });
    });
}

#[test]
fn check_shows_a_published_port_and_refuses_one_that_cannot_be_bound() {
    let world = World::new("/tmp", User::Current, None, "net: { listen: [3000] }");
    let check = || world.skilljail(&["check", "$SKILL"]).run();
    check().succeeds().stdout_has("localhost:3000, open to").stdout_has("net.listen");
    for port in ["80", "65536", "+3000", "'0.0.0.0:3000'"] {
        world.write("$SKILL/skilljail.yaml", format!("net: {{ listen: [{port}] }}"));
        check().exits(1).stderr_has("is not a port that a jail can listen on");
    }
}

#[test]
fn a_socket_on_the_hosts_network_takes_no_source_route() {
    // Options that do nothing, on a socket that is never connected.
    let set =
        "import socket; socket.socket().setsockopt(0, socket.IP_OPTIONS, bytes([1, 1, 1, 0]))";
    let world = World::new("/tmp", User::all()[0], Some("landlock"), "presets: [python]");
    world.contained_command(&["python3", "-Ic", set]).stderr_has("Operation not permitted");
}
