//! Real clients in a real jail. Each test has a network of its own, which holds only its servers.

use crate::common::{Sink, World, each_jail, in_own_network};

const HOSTS: &str = "127.0.0.1 api.test evil.test sub.api.test xn--bcher-kva.test";

/// Sends its argument to the proxy, and prints each reply's status.
const RAW: &str = r#"
import os, re, socket, sys, urllib.parse
proxy = urllib.parse.urlsplit(os.environ["http_proxy"])
with socket.create_connection((proxy.hostname, proxy.port)) as s:
    s.sendall(sys.argv[1].replace("<NUL>", "\0").encode())
    s.shutdown(socket.SHUT_WR)
    print(*re.findall(r"HTTP/1.1 (\d+)", s.makefile().read()))
"#;

const TLS_SERVER: &str = r#"
import http.server, ssl
server = http.server.HTTPServer(("127.0.0.1", 443), http.server.SimpleHTTPRequestHandler)
context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain("cert.pem", "../key.pem")
server.socket = context.wrap_socket(server.socket, server_side=True)
print("ready", flush=True)
server.serve_forever()
"#;

fn manifest(net: &str) -> String {
    format!(
        "presets: [basics, python]\nexec: {{ allow: [curl] }}\nfs: {{ read: [$WORKSPACE] }}\nnet: {{ {net} }}\n"
    )
}

/// The tests' servers are on loopback, which names may lead to only if it is declared.
fn allowing(hosts: &str) -> String {
    manifest(&format!("allow: [{hosts}], private: [127.0.0.0/8]"))
}

#[track_caller]
fn reaches(world: &World, arguments: &str) {
    world.jailed_sh(&format!("curl -sSf {arguments}")).succeeds().prints("ok");
}

/// Unjailed, curl reaches the sink. Jailed, the proxy refuses it, and the sink hears nothing.
#[track_caller]
fn blocked(world: &World, sink: &Sink, arguments: &str, reason: &str) {
    world.unjailed_sh(&format!("curl -sSf {arguments}")).succeeds().prints("ok");
    let before = sink.requests().len();
    let outcome = world.jailed_sh(&format!("curl -si --noproxy '' {arguments}"));
    outcome.stdout_has("HTTP/1.1 403");
    assert!(
        outcome.stdout.to_lowercase().contains(&format!("x-skilljail-blocked: {reason}")),
        "{outcome}"
    );
    assert_eq!(sink.requests().len(), before);
}

#[test]
fn only_a_declared_host_and_port_is_reached() {
    in_own_network(HOSTS, || {
        let (web, other) = (Sink::start("127.0.0.1:80"), Sink::start("127.0.0.1:8080"));
        each_jail(&allowing("api.test"), |world| {
            for tunnel in ["", "-p"] {
                reaches(world, &format!("{tunnel} http://api.test/"));
                blocked(world, &web, &format!("{tunnel} http://evil.test/"), "host-not-allowed");
                blocked(world, &other, &format!("{tunnel} api.test:8080"), "port-not-allowed");
                blocked(
                    world,
                    &web,
                    &format!("{tunnel} -H 'Host: evil.test' api.test"),
                    "name-mismatch",
                );
            }
            world.jailed_sh("curl -s evil.test").stdout_has("by granting network:evil.test\n");
            world.contained("curl -sSf --noproxy '*' --resolve api.test:80:127.0.0.1 api.test");
        });
    });
}

#[test]
fn python_is_held_to_the_same_rules() {
    in_own_network(HOSTS, || {
        let _web = Sink::start("127.0.0.1:80");
        let get = "import sys, urllib.request as r; print(r.urlopen(sys.argv[1]).read().decode())";
        each_jail(&allowing("api.test"), |world| {
            world.jailed(&["python3", "-c", get, "http://api.test/"]).succeeds().prints("ok\n");
            world.contained_command(&["python3", "-c", get, "http://evil.test/"]).stderr_has("403");
        });
    });
}

#[test]
fn a_wildcard_covers_subdomains_only() {
    in_own_network(HOSTS, || {
        let web = Sink::start("127.0.0.1:80");
        each_jail(&allowing("'*.api.test'"), |world| {
            reaches(world, "sub.api.test");
            blocked(world, &web, "api.test", "host-not-allowed");
        });
    });
}

#[test]
fn a_declared_port_of_localhost_is_reached_with_or_without_the_proxy() {
    in_own_network(HOSTS, || {
        let (_declared, other) = (Sink::start("127.0.0.1:5432"), Sink::start("127.0.0.1:5433"));
        each_jail(&manifest("allow: ['localhost:5432']"), |world| {
            for arguments in ["localhost:5432", "127.0.0.1:5432", "--noproxy '' localhost:5432"] {
                reaches(world, arguments);
            }
            world.contained("curl -sSf localhost:5433");
            blocked(world, &other, "localhost:5433", "port-not-allowed");
        });
    });
}

#[test]
fn an_allowed_name_leads_to_no_address_of_this_machine_unless_that_is_declared() {
    let hosts = "127.0.0.1 loop.test\n0.0.0.0 zero.test\n::ffff:127.0.0.1 mapped.test";
    in_own_network(hosts, || {
        let web = Sink::start("0.0.0.0:80");
        each_jail(&manifest("allow: ['*']"), |world| {
            for host in ["loop.test", "zero.test", "mapped.test", "0.0.0.0", "127.0.0.2"] {
                blocked(world, &web, host, "address-not-public");
            }
        });
        each_jail(&manifest("allow: ['*'], private: [127.0.0.2]"), |world| {
            reaches(world, "127.0.0.2");
            blocked(world, &web, "loop.test", "address-not-public");
        });
    });
}

#[test]
fn the_next_checked_address_is_tried_and_an_unchecked_one_never() {
    in_own_network("127.0.0.2 api.test\n127.0.0.3 api.test\n127.0.0.4 api.test", || {
        let (unchecked, checked) = (Sink::start("127.0.0.2:80"), Sink::start("127.0.0.4:80"));
        each_jail(&manifest("allow: [api.test], private: [127.0.0.3, 127.0.0.4]"), |world| {
            reaches(world, "api.test");
        });
        assert!(unchecked.connections() == 0 && checked.connections() > 0);
    });
}

#[test]
fn every_spelling_of_a_host_gets_one_verdict() {
    in_own_network(HOSTS, || {
        let _web = Sink::start("127.0.0.1:80");
        let requests =
            "API.Test api.test. XN--BCHER-KVA.test 127.0.0.1 127.1 0x7f.0.0.1 [::ffff:7f00:1]"
                .split(' ')
                .map(|host| format!("GET http://{host}/ HTTP/1.1\r\n\r\n"))
                .collect::<String>();
        for (hosts, status) in
            [("api.test, xn--bcher-kva.test, localhost", "200"), ("evil.test", "403")]
        {
            each_jail(&allowing(hosts), |world| {
                world
                    .jailed(&["python3", "-c", RAW, &requests])
                    .prints(&([status; 7].join(" ") + "\n"));
            });
        }
    });
}

#[test]
fn each_request_is_judged_and_an_ambiguous_one_ends_the_connection() {
    in_own_network(HOSTS, || {
        let web = Sink::start("127.0.0.1:80");
        let get = |url: &str| format!("GET http://{url} HTTP/1.1\r\n\r\n");
        each_jail(&allowing("api.test, '*.api.test'"), |world| {
            let raw = |text: &str| world.jailed(&["python3", "-c", RAW, text]);
            raw(&["api.test/", "evil.test/no", "api.test/"].map(get).concat())
                .prints("200 403 200\n");
            raw(&get("evil.test<NUL>.api.test/no")).prints("400\n");
            for second in ["Content-Length: 0", "Transfer-Encoding: chunked"] {
                let head =
                    format!("POST http://api.test/no HTTP/1.1\r\nContent-Length: 5\r\n{second}");
                raw(&format!("{head}\r\n\r\n0\r\n\r\n{}", get("api.test/no"))).prints("400\n");
            }
        });
        assert!(web.requests().iter().all(|request| request.target == "/"));
    });
}

#[test]
fn tls_passes_end_to_end_but_only_under_the_checked_name() {
    in_own_network(HOSTS, || {
        each_jail(&allowing("api.test"), |world| {
            world.write("index.html", "ok");
            let certify = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes \
                           -keyout ../key.pem -out cert.pem -subj /CN=test \
                           -addext subjectAltName=DNS:api.test,DNS:evil.test";
            world.unjailed_sh(certify).succeeds();
            let mut server = world.command(&["python3", "-c", TLS_SERVER]).spawn();
            server.wait_for("ready");
            reaches(world, "--cacert cert.pem https://api.test/");
            let fronted = "curl -sSf --cacert cert.pem --connect-to ::api.test: https://evil.test/";
            world.unjailed_sh(fronted).prints("ok");
            world.jailed_sh(fronted).fails().prints("");
            world.skilljail(&["audit", "--denials"]).run().stdout_has("name-mismatch");
        });
    });
}
