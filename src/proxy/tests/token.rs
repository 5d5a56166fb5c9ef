//! The proxy on a loopback that it shares with the whole host.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::*;
use crate::policy::config::ModelBackend;
use crate::policy::llm::{Api, Route};
use crate::policy::net::Host;

/// Also returns the login. The test's server is the model backend too, behind the path `/secret`.
fn guarded() -> (Rig, String) {
    let token = Token::new().unwrap();
    let login = token.login().to_owned();
    let adjust = |egress: &mut Egress, port| {
        let (api, (host, _)) =
            (Api::named("anthropic").unwrap(), Host::parse_with_port("a.test").unwrap());
        let backend = ModelBackend { api, tls: false, host, port, path: String::new(), key: None };
        let route = Route { backend, key: None, stand_in: String::new(), prefix: "/secret".into() };
        Arc::make_mut(&mut egress.policy.write().unwrap()).models.route = Some(route);
        egress.token = Some(token);
    };
    (Rig::adjusted(&["127.0.0.1"], &LOOPBACK[..1], |_| Role::Http, adjust), login)
}

fn showing(login: &str) -> String {
    format!("Proxy-Authorization: Basic {}\r\n", STANDARD.encode(login))
}

#[test]
fn without_the_token_nothing_is_looked_up_dialled_or_reported() {
    let (rig, login) = guarded();
    let wrong = [
        String::new(),
        showing(""),
        showing(Token::new().unwrap().login()),
        showing(&login[..login.len() - 1]),
        showing(&login).replace("Basic", "Bearer"),
        showing(&login).replace("Proxy-", ""),
    ];
    for start in
        ["GET http://a.test:PORT/", "CONNECT a.test:PORT", "CONNECT c.test:1", "POST /v1/messages"]
    {
        for header in &wrong {
            let reply = rest(&rig.send(&format!("{start} HTTP/1.1\r\n{header}\r\n")));
            let reply = String::from_utf8(reply).unwrap();
            assert!(reply.starts_with("HTTP/1.1 407"), "{start} {header}: {reply}");
            assert!(reply.contains("Proxy-Authenticate: Basic") && !reply.contains(&login));
        }
    }
    assert!(head(&rig.send("no request\r\n\r\n")).starts_with("HTTP/1.1 400"));
    assert!(rig.lookups.lock().unwrap().is_empty());
    assert_eq!(rig.finish(), [""; 0]);
}

#[test]
fn each_request_needs_the_token_which_reaches_no_server_and_no_report() {
    let (rig, login) = guarded();
    let request = rig.text("GET http://a.test:PORT/ HTTP/1.1\r\nHost: a.test:PORT\r\n");
    let client = rig.send(&format!("{request}{}\r\n", showing(&login)));
    let server = rig.accept();
    assert_eq!(head(&server), rig.text("GET / HTTP/1.1\r\nHost: a.test:PORT\r\n\r\n"));
    write(&server, OK);
    assert_eq!(head(&client), OK);
    write(&client, format!("{request}\r\n"));
    assert!(head(&client).starts_with("HTTP/1.1 407"));

    let unlisted = rig.send(&format!("CONNECT c.test:PORT HTTP/1.1\r\n{}\r\n", showing(&login)));
    assert!(head(&unlisted).starts_with("HTTP/1.1 403"));
    assert_eq!(rig.finish(), ["GET a.test allowed", "CONNECT c.test host-not-allowed"]);
}

#[test]
fn a_tunnel_shows_the_token_once() {
    let (rig, login) = guarded();
    let client = rig.send(&format!("CONNECT a.test:PORT HTTP/1.1\r\n{}\r\n", showing(&login)));
    assert!(head(&client).starts_with("HTTP/1.1 200"));
    write(&client, rig.text("GET /x HTTP/1.1\r\nHost: a.test:PORT\r\n\r\n"));
    assert!(head(&rig.accept()).starts_with("GET /x "));
}

#[test]
fn the_model_route_is_behind_its_own_secret_path() {
    let (rig, _) = guarded();
    let call =
        |path| rig.send(&format!("POST {path}/v1/messages HTTP/1.1\r\nContent-Length: 0\r\n\r\n"));
    assert!(head(&call("/guess")).starts_with("HTTP/1.1 407"));
    let _client = call("/secret");
    assert!(head(&rig.accept()).starts_with("POST /v1/messages "));
    assert_eq!(rig.finish(), ["POST a.test allowed"]);
}
