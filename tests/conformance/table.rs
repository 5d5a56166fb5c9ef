//! The columns of the table, and its comparison with the page.

use std::collections::BTreeMap;
use std::fmt::Write;

use crate::common::{BACKENDS, Job, User, World};
use crate::probe;

const PAGE: &str = include_str!("../../docs/promises.md");
const NO_LISTENER: &str = "no listener";
const WRITTEN_CODE: &str = "declare: [{ class: run-written-code, why: it runs what it builds }]";

/// A world with the probe in it, and one way to jail it.
pub struct Stage {
    pub world: World,
    column: &'static str,
}

impl Stage {
    pub fn jailed(&self) -> Job {
        let job = probe::jailed(&self.world);
        if self.column == NO_LISTENER { probe::without_listener(&self.world, job) } else { job }
    }
}

/// How one promise fared on one stage.
pub struct Measured {
    pub promise: &'static str,
    /// For each attempt, whether it went as promised, and what it printed. Empty if
    /// SkillJail refused the manifest.
    pub attempts: Vec<(bool, String)>,
    /// The attempts that do not go as promised where the page says "partly".
    pub gaps: Vec<usize>,
}

impl Measured {
    fn answer(&self) -> &'static str {
        let broken = self.attempts.iter().enumerate().filter(|(_, (kept, _))| !kept);
        match self.attempts.iter().filter(|(kept, _)| *kept).count() {
            _ if self.attempts.is_empty() => "refused",
            0 => "no",
            kept if kept == self.attempts.len() => "yes",
            _ if broken.map(|(at, _)| at).eq(self.gaps.iter().copied()) => "partly",
            _ => "partly, with other gaps than the known ones",
        }
    }
}

pub fn new_world(user: User, backend: Option<&'static str>, manifest: &str) -> World {
    let world = World::new("/tmp", user, backend, manifest);
    probe::install(&world);
    world
}

/// Measures a section in every column, for each user, with and without `run-written-code`.
pub fn check(section: &str, manifest: &str, measure: impl Fn(&Stage) -> Vec<Measured>) {
    let documented = documented(section);
    let with_namespaces = BACKENDS.iter().filter(|name| ["bwrap", "native"].contains(name));
    let columns = BACKENDS.iter().map(|&backend| (backend, backend));
    let mut faults = String::new();
    for (column, backend) in columns.chain(with_namespaces.map(|&backend| (NO_LISTENER, backend))) {
        for (mode, declare) in ["", WRITTEN_CODE].into_iter().enumerate() {
            if is_left_out(column, backend, mode) {
                continue;
            }
            for user in User::all() {
                let world = new_world(user, Some(backend), &format!("{manifest}\n{declare}"));
                let stage = Stage { world, column };
                let rows = measure(&stage);
                let promises: Vec<&str> = rows.iter().map(|row| row.promise).collect();
                assert_eq!(promises, documented.iter().map(|row| row.0).collect::<Vec<_>>());
                for (row, (promise, cells)) in rows.iter().zip(&documented) {
                    let (said, found) = (answer(cells[column], mode, &stage.world), row.answer());
                    if said == found || said == "n/a" && row.attempts.is_empty() {
                        continue;
                    }
                    let place = format!("{column}, {backend}, {user:?}, answer {}", mode + 1);
                    writeln!(faults, "{promise} ({place}): {found}, not {said}").unwrap();
                    for (_, output) in row.attempts.iter().filter(|it| it.0 == (said == "no")) {
                        writeln!(faults, "    {}", output.trim().replace('\n', " | ")).unwrap();
                    }
                }
            }
        }
    }
    assert!(faults.is_empty(), "docs/promises.md differs from what was measured:\n{faults}");
}

/// An emulator is slow, and `bwrap` and `native` share their plan. So there they share the work too.
fn is_left_out(column: &str, backend: &str, mode: usize) -> bool {
    let kept = [("bwrap", "bwrap", 0), ("native", "native", 1), (NO_LISTENER, "native", 0)];
    crate::common::is_emulated()
        && backend != "landlock"
        && !kept.contains(&(column, backend, mode))
}

/// The rows of a section's table, each with its cells by column.
fn documented(section: &str) -> Vec<(&'static str, BTreeMap<&'static str, &'static str>)> {
    let (_, text) = PAGE.split_once(&format!("\n## {section}\n")).expect(section);
    let lines = text.lines().skip_while(|line| !line.starts_with('|'));
    let mut rows = lines
        .take_while(|line| line.starts_with('|'))
        .map(|line| line.trim_matches('|').split('|').map(str::trim).collect::<Vec<_>>());
    let columns = rows.next().unwrap();
    let named =
        |cells: Vec<_>| columns.iter().map(|name| name.trim_matches('`')).zip(cells).collect();
    rows.skip(1).map(|cells| (cells[0], named(cells))).collect()
}

/// What a cell says for this kernel. `mode` picks among two answers.
fn answer(cell: &'static str, mode: usize, world: &World) -> &'static str {
    let text = cell.split(" / ").nth(mode).unwrap_or(cell);
    let Some(least) = text.strip_prefix("from Landlock ") else { return text };
    let outcome = probe::unjailed(world).stdin(format!("landlock {least}")).run();
    if probe::results(&outcome)[0].succeeded { "yes" } else { "no" }
}

#[test]
fn every_section_of_the_page_that_has_a_table_is_measured() {
    let tests = [
        include_str!("code.rs"),
        include_str!("grants.rs"),
        include_str!("host.rs"),
        include_str!("names.rs"),
        include_str!("secrets.rs"),
    ]
    .concat();
    for section in PAGE.split("\n## ").filter(|text| text.contains("| Promise |")) {
        let title = section.lines().next().unwrap();
        assert!(tests.contains(&format!("\"{title}\"")), "no test measures {title:?}");
    }
}
