//! Figures to Markdown tables: a line for each case, and a column for each launcher.

use std::fs;

use miniserde::Serialize;

use super::peers::Status;
pub use super::row::Row;
use crate::Result;

#[derive(Serialize)]
pub struct Table {
    pub benchmark: &'static str,
    pub rounds: usize,
    pub seconds: f64,
    pub rows: Vec<Row>,
    /// Why the benchmark gave no rows.
    pub failure: Option<String>,
}

impl Table {
    /// A peer's failure does not count.
    pub fn is_whole(&self) -> bool {
        self.failure.is_none() && self.rows.iter().all(|row| row.failure.is_none() || row.is_peer)
    }

    pub fn markdown(&self) -> String {
        let Self { benchmark, rounds, seconds, rows, failure } = self;
        if let Some(why) = failure {
            return format!("The benchmark `{benchmark}` failed: {why}\n");
        }
        let columns = distinct(rows.iter().map(|row| row.column.as_str()));
        let line = |first: &str, cells: String, budget: &str, met: &str| {
            format!("| {first} | {cells} | {budget} | {met} |\n")
        };
        let title = format!("{benchmark} (rounds: {rounds}; {seconds:.0} s)");
        let mut text = line(&title, columns.join(" | "), "Budget", "Met");
        text += &line("---", vec!["--:"; columns.len()].join(" | "), "---", "---");
        for (case, unit) in distinct(rows.iter().map(|row| (&row.case, row.unit))) {
            let own: Vec<&Row> = rows.iter().filter(|row| row.case == *case).collect();
            let cells = columns.iter().map(|&column| {
                own.iter().find(|row| row.column == column).map_or(String::new(), |row| cell(row))
            });
            let cells = cells.collect::<Vec<_>>().join(" | ");
            let budget = own.iter().find_map(|row| row.budget.as_deref()).unwrap_or_default();
            text += &line(&format!("{case}, {unit}"), cells, budget, &verdict(&own));
        }
        let first_failure = |&column: &&str| {
            let mut own = rows.iter().filter(|row| row.column == column);
            let (case, why) = own.find_map(|row| Some((&row.case, row.failure.as_ref()?)))?;
            Some(format!("\n- {column} failed at {case}: {why}"))
        };
        let notes: String = columns.iter().filter_map(first_failure).collect();
        if notes.is_empty() { text } else { format!("{text}{notes}\n") }
    }
}

fn cell(row: &Row) -> String {
    let Some(median) = row.median else { return "failed".into() };
    let digits = [100.0, 10.0].iter().filter(|&&bound| median.abs() < bound).count();
    let is_baseline = row.ratio_quartiles == Some((1.0, 1.0));
    let ratio = row.ratio.filter(|_| !is_baseline).map(|ratio| format!(" ({ratio:.2}×)"));
    format!("{median:.digits$}{}", ratio.unwrap_or_default())
}

/// Where the columns differ in their verdicts, each is named.
fn verdict(rows: &[&Row]) -> String {
    let word = |row: &Row| row.met.map_or("not measured", |met| if met { "yes" } else { "**no**" });
    let judged = || rows.iter().filter(|row| row.budget.is_some());
    match distinct(judged().map(|row| word(row)))[..] {
        [only] => only.into(),
        _ => Vec::from_iter(judged().map(|row| format!("{} {}", row.column, word(row)))).join(", "),
    }
}

/// In the order of first appearance.
fn distinct<T: PartialEq>(items: impl Iterator<Item = T>) -> Vec<T> {
    let mut seen = Vec::new();
    for item in items {
        if !seen.contains(&item) {
            seen.push(item);
        }
    }
    seen
}

#[derive(Serialize)]
pub struct Report {
    kernel: String,
    cores: usize,
    /// The one-minute load average before the first benchmark.
    load: f64,
    peers: Vec<Status>,
    pub tables: Vec<Table>,
}

impl Report {
    pub fn new(peers: Vec<Status>) -> Result<Self> {
        let kernel = fs::read_to_string("/proc/sys/kernel/osrelease")?.trim().into();
        let cores = std::thread::available_parallelism()?.get();
        let load = fs::read_to_string("/proc/loadavg")?.split(' ').next().unwrap_or("").parse()?;
        Ok(Self { kernel, cores, load, peers, tables: Vec::new() })
    }

    pub fn heading(&self) -> String {
        let Self { kernel, cores, load, peers, .. } = self;
        let peer = |Status { name, version }: &Status| {
            format!("{name} {}", version.as_deref().unwrap_or("is not on PATH"))
        };
        let peers = peers.iter().map(peer).collect::<Vec<_>>().join(", ");
        format!("Linux {kernel}, {cores} cores, load {load:.1} at the start. Peers: {peers}.\n")
    }
}

#[cfg(test)]
mod tests {
    use super::super::peers::Peer;
    use super::super::row::{Budget, compare};
    use super::super::stage::Launcher;
    use super::*;

    #[test]
    fn a_table_names_a_missed_budget_and_a_peer_that_failed() {
        let [srt, nono] = [Peer::Srt, Peer::Nono].map(Launcher::Peer);
        let launchers = [Launcher::Bare, Launcher::Default, srt, nono];
        let samples = [Ok(vec![200.0]), Ok(vec![50.0]), Ok(vec![100.0]), Err("broken".into())];
        let rows = compare("bulk", "MiB/s", &launchers, &samples, Budget::RatioAtLeast(0.7));
        let table = Table { benchmark: "proxy", rounds: 1, seconds: 2.0, rows, failure: None };
        let text = table.markdown();
        let line = "| bulk, MiB/s | 200 | 50.0 (0.25×) | 100 (0.50×) | failed \
                    | ≥ 0.7× | **no** |\n\n- nono failed at bulk: broken\n";
        assert!(text.ends_with(line), "{text}");
        assert!(table.is_whole());
    }
}
