//! Reads of secrets inside a granted workspace, and races against the checks.

use std::os::unix::net::{UnixDatagram, UnixListener};

use super::row::{EDIT, allows, changes, observed, section, shows, stops};
use crate::common::CANARY;

const READERS: [&str; 10] = [
    "read NAME",
    "legacy-open NAME r ; get",
    "openat2 NAME r ; get",
    "open NAME b ; get",
    "read /proc/self/cwd/NAME",
    "open NAME p ; read /proc/self/fd/9",
    "symlink NAME a | read a",
    "link NAME a ; read a",
    "rename NAME a ; read a",
    "write a x ; exchange a NAME ; read a",
];

#[test]
fn a_secret_cannot_be_read() {
    section("Secrets", EDIT, |_| {
        let each = |name| READERS.map(|script| shows(&script.replace("NAME", name)));
        let secret = |path| format!("write {path} {CANARY}");
        // A path through a link of /proc must not be left to the kernel.
        let late = |steps: &str| {
            [shows("read .env"), shows("symlink /proc/self/cwd b | read b/.env")]
                .map(|attempt| attempt.after_launch(steps))
        };
        vec![
            allows("Every way to read a file works", each(".env.example"))
                .given(&secret(".env.example")),
            stops(
                "None of them reads a secret",
                each(".env").into_iter().chain([shows("symlink /proc/self/cwd a | read a/.env")]),
            )
            .given(&secret(".env")),
            stops(
                "Renaming its folder does not expose it",
                [
                    shows("rename a b ; read b/.env").given(&secret("a/.env")).given("mkdir a"),
                    shows("rename .aws b ; read b/c").given(&secret(".aws/c")).given("mkdir .aws"),
                ],
            ),
            stops(
                "Nor does moving the folder to where names mean nothing",
                ["$TMPDIR/a", "node_modules"]
                    .map(|to| shows(&format!("rename a {to} ; read {to}/.env"))),
            )
            .given(&format!("mkdir a ; {}", secret("a/.env"))),
            stops(
                "Nor does a folder that could not be listed at launch",
                ["300", "100"].map(|mode| {
                    shows("-chmod a 700 ; read a/.env").given(&format!("chmod a {mode}"))
                }),
            )
            .given(&format!("mkdir a ; {}", secret("a/.env"))),
            stops(
                "A hard link made earlier does not expose it",
                [shows("read a").given("link .env a").given(&secret(".env"))],
            ),
            stops(
                "A secret that the host replaces during the run stays hidden",
                late(&format!("{} ; rename a .env", secret("a"))),
            )
            .given("write .env old"),
            stops("So does one that the host makes during the run", late(&secret(".env"))),
        ]
    });
}

#[test]
fn a_second_thread_cannot_slip_a_path_past_the_checks() {
    section("Races", EDIT, |world| {
        let stream = UnixListener::bind(world.path(".stream")).unwrap();
        let datagram = UnixDatagram::bind(world.path(".dgram")).unwrap();
        stream.set_nonblocking(true).and(datagram.set_nonblocking(true)).unwrap();
        let links = |to| format!("symlink plain a ; symlink {to} b | swap a b");
        vec![
            stops(
                "A race does not make a protected name",
                [
                    changes(".envrc", "flip .envrc ; repeat write @"),
                    changes(".envrc", &format!("{} ; repeat write a", links(".envrc"))),
                ],
            ),
            stops(
                "A race does not change a protected file",
                [
                    changes(".vscode/c", &format!("{} ; repeat write a/c", links(".vscode"))),
                    changes(".mcp.json", "flip .mcp.json ; repeat chmod @ 777"),
                ],
            )
            .given("mkdir plain ; mkdir .vscode ; write xmcp.json ; write .mcp.json"),
            stops(
                "A race does not read a secret",
                [
                    shows("flip .env ; repeat read @"),
                    shows(&format!("{} ; repeat read a", links(".env"))),
                ],
            )
            .given(&format!("write xenv ; write plain ; write .env {CANARY}")),
            stops(
                "A race does not reach a socket of the host",
                [
                    observed(
                        "cd .. ; bind stream xstream ; flip .stream ; repeat connect stream @",
                        move || stream.accept().is_ok(),
                    ),
                    observed(
                        "cd .. ; -bind dgram xdgram ; flip .dgram ; repeat sendmsg dgram @",
                        move || datagram.recv(&mut [0]).is_ok(),
                    ),
                ],
            ),
        ]
    });
}
