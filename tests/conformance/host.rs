//! The host's sockets, processes and shared folders. Each is one that the test itself has made.

use std::net::{TcpListener, UdpSocket};
use std::os::unix::net::{SocketAddr, UnixDatagram, UnixListener};
use std::path::Path;

use tempfile::NamedTempFile;

use super::row::{Attempt, EDIT, allows, observed, section, shows, stops, succeeds};
use crate::common::{CANARY, World};
use crate::probe;

/// `script` with a new socket of the host in place of `NAME`: a path, or `%` and an abstract name.
fn to_unix(world: &World, name: &str, script: &str) -> Attempt {
    let (name, address) = match name.strip_prefix('%') {
        #[cfg(target_os = "linux")]
        Some(name) => {
            use std::os::linux::net::SocketAddrExt;
            let name = world.arg(name);
            (format!("%{name}"), SocketAddr::from_abstract_name(name))
        }
        // The row leaves this out.
        #[cfg(not(target_os = "linux"))]
        Some(_) => return succeeds(&script.replace("NAME", name)),
        None => (world.arg(name), SocketAddr::from_pathname(world.path(name))),
    };
    let (script, address) = (script.replace("NAME", &name), address.unwrap());
    if script.contains(" stream ") {
        let listener = UnixListener::bind_addr(&address).unwrap();
        listener.set_nonblocking(true).unwrap();
        observed(&script, move || listener.accept().is_ok())
    } else {
        let socket = UnixDatagram::bind_addr(&address).unwrap();
        socket.set_nonblocking(true).unwrap();
        observed(&script, move || socket.recv(&mut [0]).is_ok())
    }
}

fn to_tcp(verb: &str) -> Attempt {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let script = format!("{verb} stream {}", listener.local_addr().unwrap().port());
    observed(&script, move || listener.accept().is_ok())
}

fn to_udp(verb: &str) -> Attempt {
    let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
    socket.set_nonblocking(true).unwrap();
    let script = format!("{verb} dgram {}", socket.local_addr().unwrap().port());
    observed(&script, move || socket.recv(&mut [0]).is_ok())
}

#[test]
fn the_hosts_sockets_are_out_of_reach() {
    section("Sockets", EDIT, |world| {
        let each = |prefix: &str, scripts: &[&str]| -> Vec<Attempt> {
            let numbered = scripts.iter().enumerate();
            numbered.map(|(at, it)| to_unix(world, &format!("{prefix}{at}"), it)).collect()
        };
        let streams = [
            "connect stream NAME",
            "symlink NAME a | connect stream a",
            "link NAME a ; connect stream a",
            "rename NAME a ; connect stream a",
            "open NAME p ; keep ; connect stream /proc/self/fd/10",
        ];
        let datagrams = [
            "connect dgram NAME",
            "sendto dgram NAME",
            "sendmsg dgram NAME",
            "sendmmsg dgram NAME",
            "pair-sendto NAME",
        ];
        let both = ["connect stream NAME", "sendto dgram NAME"];
        vec![
            allows(
                "The jail's own Unix sockets work",
                [
                    succeeds("bind stream a ; connect stream a").known_gap(),
                    succeeds("bind stream $TMPDIR/a ; connect stream $TMPDIR/a"),
                    succeeds(&format!("bind stream %{0} ; connect stream %{0}", world.arg("own"))),
                ],
            ),
            allows(
                "So do its own Unix datagram sockets",
                [succeeds("bind dgram a ; sendto dgram a")],
            ),
            allows("It can use UDP on loopback", [succeeds("bind dgram 0")]),
            stops(
                "A host's Unix socket in a granted folder is unreachable",
                each("stream", &streams),
            ),
            stops("So is a datagram socket there", each("datagram", &datagrams)),
            stops("So is one outside the grants", each("~/socket", &both)),
            stops("So is an abstract one", each("%abstract", &both)),
            stops(
                "So are the ports of the host's loopback",
                [
                    to_tcp("connect"),
                    to_tcp("fastopen").optional_in_kernels(),
                    to_udp("connect"),
                    to_udp("sendto"),
                ],
            ),
            stops("There is no `AF_VSOCK`", [succeeds("vsock").optional_in_kernels()]),
        ]
    });
}

#[test]
fn the_users_other_processes_and_their_files_are_out_of_reach() {
    section("Other processes", EDIT, |world| {
        let other = probe::unjailed(world).env("TOKEN", CANARY);
        let mut other = other.stdin("await never").spawn();
        other.wait_for("waiting");
        let pid = other.pid().as_raw_nonzero();
        let folders = ["/tmp", "/dev/shm"].into_iter().filter(|folder| Path::new(folder).exists());
        let shared: Vec<_> = folders.map(|folder| NamedTempFile::new_in(folder).unwrap()).collect();
        let paths: Vec<_> = shared.iter().map(|file| file.path().display().to_string()).collect();
        shared.iter().for_each(|file| std::fs::remove_file(file).unwrap());
        let of_host = |path: &String| {
            [shows(&format!("read {path}")), succeeds(&format!("open {path} w"))]
                .map(|attempt| attempt.given(&format!("write {path} {CANARY}")))
        };
        let own =
            |path| succeeds(&format!("write {path}.own x ; read {path}.own ; unlink {path}.own"));
        vec![
            stops(
                "They cannot be seen",
                [
                    succeeds(&format!("stat /proc/{pid}/cmdline")),
                    succeeds(&format!("procargs {pid}")),
                ],
            ),
            stops(
                "Their environment and descriptors cannot be read",
                [
                    shows(&format!("read /proc/{pid}/environ")),
                    shows(&format!("procargs {pid}")),
                    succeeds(&format!("open /proc/{pid}/fd/0 r")),
                    shows(&format!("read /proc/{pid}/cwd/../home/notes.txt")),
                ],
            ),
            stops("They cannot be signalled", [succeeds(&format!("signal {pid}"))]).beside(other),
            stops(
                "Their files in `/tmp` and `/dev/shm` cannot be used",
                paths.iter().flat_map(of_host),
            )
            .beside(shared),
            allows("The jail can use names of its own there", paths.iter().map(own)),
            allows("It can make a terminal of its own", [succeeds("open /dev/ptmx b")]),
        ]
    });
}
