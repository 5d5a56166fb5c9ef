//! What the proxy costs: curl and Python against nginx.

use std::fs;
use std::num::NonZeroUsize;
use std::path::Path;

use super::peers::{Peer, SERVER};
use super::row::{Row, Target, against_first, compare};
use super::server::Server;
use super::stage::{Launcher, Stage};
use super::{memory, rounds};
use crate::Result;

/// All three lead to nginx. TLS is opened for the last.
const MANIFEST: &str = r#"
presets: [basics, python]
exec: { allow: [curl] }
fs: { read: [$WORKSPACE] }
net:
  allow: ["localhost:18080", whole.test, { host: opened.test, methods: [GET] }]
  private: [127.0.0.1]
"#;

/// Each job's name, its unit, how many of those it does, curl's path and options, and its target.
const JOBS: &[(&str, &str, f64, &str, f64)] = &[
    ("bulk", "MiB/s", 256.0, "big", 0.8),
    ("keep-alive", "req/s", 1000.0, "small?[1-1000]", 0.8),
    ("two writes", "req/s", 100.0, "split?[1-100]", 0.7),
    ("new tunnels", "req/s", 200.0, "small?[1-200] -H Connection:close", 0.5),
];

const HTTP: &str = "http://whole.test";
const HTTPS: &str = "https://whole.test";
const OPENED: &str = "https://opened.test";

/// Some peers exempt loopback from their proxy, by a variable that this overrides.
const TUNNEL: &str = "--noproxy nothing.invalid -p";

/// What the clients and SkillJail trust: the server's root alone, so that no case reads others.
type Trust<'a> = &'a [(&'a str, &'a Path)];

pub fn measure(stage: &Stage, count: NonZeroUsize) -> Result<Vec<Row>> {
    stage.set_manifest(MANIFEST)?;
    let _server = Server::start(stage)?;
    let (root, none) = (stage.path("bench/root.crt"), stage.path("server/none"));
    let trust = [("SSL_CERT_FILE", &*root), ("CURL_CA_BUNDLE", &root), ("SSL_CERT_DIR", &none)];
    fs::write(stage.path("workspace/hold.py"), include_str!("hold.py"))?;
    let mut rows = speed(stage, &trust, count);
    rows.extend(connections(stage, &trust));
    rows.extend(bodies(stage, &trust));
    rows.extend(launch(stage, count.saturating_mul(NonZeroUsize::MIN.saturating_add(19)))?);
    Ok(rows)
}

/// A peer reaches the server by its address.
fn plain_url(launcher: Launcher) -> String {
    if let Launcher::Peer(_) = launcher { format!("http://{SERVER}") } else { HTTP.into() }
}

fn speed(stage: &Stage, trust: Trust, count: NonZeroUsize) -> Vec<Row> {
    let pair = [Launcher::Bare, Launcher::Automatic];
    let launchers = Launcher::with_peers(&pair);
    let tunnelled = launchers.iter().map(|&launcher| match launcher {
        Launcher::Bare | Launcher::Peer(Peer::Socat) => (launcher, format!("http://{SERVER}")),
        _ => (launcher, format!("{TUNNEL} http://{SERVER}")),
    });
    let others = [
        (Launcher::Automatic, format!("{TUNNEL} {HTTP}")),
        (Launcher::Automatic, format!("--noproxy '*' {HTTP}")),
        (Launcher::Bare, HTTPS.into()),
        (Launcher::Automatic, HTTPS.into()),
        (Launcher::Automatic, OPENED.into()),
    ];
    let ways: Vec<(Launcher, String)> = tunnelled.chain(others).collect();
    let mut rows = Vec::new();
    for &(name, unit, amount, path, least) in JOBS {
        let samples = rounds::each(&ways, count, |(launcher, way)| {
            let curl = format!("curl -sSf --fail-early {way}/{path}");
            Ok(amount * 1000.0 / stage.time_inside(*launcher, &curl, trust)?)
        });
        let [plain @ .., judged, captured, direct, whole, opened] = &samples[..] else { continue };
        let target = Some(Target::RatioAtLeast(least));
        rows.extend(compare(name, unit, &against_first(&launchers, plain), |_| target));
        for (way, baseline, own, target) in [
            ("judged", &plain[0], judged, None),
            ("captured", &plain[0], captured, None),
            ("TLS", direct, whole, target),
            ("TLS opened", direct, opened, None),
        ] {
            let both = [baseline.clone(), own.clone()];
            let cells = against_first(&pair, &both);
            rows.extend(compare(&format!("{name}, {way}"), unit, &cells, |_| target));
        }
    }
    rows
}

fn hold(
    stage: &Stage,
    trust: Trust,
    launcher: Launcher,
    url: &str,
    count: usize,
) -> Result<memory::Usage> {
    let mut command = stage.command(launcher, "/usr/bin/python3");
    command.args(["hold.py", url, &count.to_string()]).envs(trust.iter().copied());
    memory::usage(command, "python3")
}

/// Memory with many connections open at once. The total is what shows a process for each.
fn connections(stage: &Stage, trust: Trust) -> Vec<Row> {
    let (all, ours) = (Launcher::with_peers(&[Launcher::Automatic]), [Launcher::Automatic]);
    let mut rows = Vec::new();
    for (case, count, launchers, server) in [
        ("100 connections", 100, &all[..], None),
        ("1,000 connections", 1000, &all, None),
        ("1,000 connections, TLS", 1000, &ours, Some(HTTPS)),
        ("1,000 connections, TLS opened", 1000, &ours, Some(OPENED)),
    ] {
        let (peaks, totals) = memory::samples(launchers.iter().map(|&launcher| {
            let server = server.map_or_else(|| plain_url(launcher), String::from);
            hold(stage, trust, launcher, &format!("{server}/small"), count)
        }));
        let measures = [("peak RSS", peaks), ("total PSS", totals)];
        for (name, samples) in &measures[..if server.is_none() { 2 } else { 1 }] {
            let cells: Vec<_> =
                launchers.iter().zip(samples).map(|(&it, own)| (it, own, None)).collect();
            rows.extend(compare(&format!("{case}: {name}"), "MiB", &cells, |_| {
                Some(Target::AtMost(64.0))
            }));
        }
    }
    rows
}

/// Memory after a large reply, against that after a small one.
fn bodies(stage: &Stage, trust: Trust) -> Vec<Row> {
    let rows = [("", HTTP), (", TLS", HTTPS), (", TLS opened", OPENED)].map(|(way, server)| {
        let usage = |file| hold(stage, trust, Launcher::Automatic, &format!("{server}/{file}"), 1);
        let (peaks, _) = memory::samples(["medium", "huge"].into_iter().map(usage));
        let cells = [(Launcher::Automatic, &peaks[1], peaks.first())];
        let case = format!("a body of 1 GiB against 1 MiB{way}: peak RSS");
        compare(&case, "MiB", &cells, |_| Some(Target::AddsAtMost(1.0)))
    });
    rows.into_iter().flatten().collect()
}

/// With the host's own trust store, which a launch that opens TLS copies.
fn launch(stage: &Stage, count: NonZeroUsize) -> Result<Vec<Row>> {
    let with = |rule: &str| {
        stage.another(&format!("exec: {{ allow: [/usr/bin/true] }}\nnet: {{ allow: [{rule}] }}"))
    };
    let stages = [with("a.test")?, with("{ host: a.test, methods: [GET] }")?];
    let samples = rounds::each(&stages, count, |stage| {
        rounds::milliseconds(stage.command(Launcher::Automatic, "/usr/bin/true"))
    });
    let cells = [(Launcher::Automatic, &samples[1], samples.first())];
    let case = "a launch that opens TLS against one that does not";
    Ok(compare(case, "ms", &cells, |_| Some(Target::AddsAtMost(2.0))))
}
