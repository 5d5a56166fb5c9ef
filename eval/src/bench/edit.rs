//! Whether a one-line edit costs the journal more in a large project than in a small one.

use std::num::NonZeroUsize;

use super::project::Project;
use super::rounds::{self, Samples};
use super::row::{Budget, Row};
use super::stage::{Launcher, Stage};
use crate::Result;

const SIZES: [(&str, usize); 2] = [("1,000 files", 1000), ("200,000 files", 200_000)];
/// The same program reads the same file in both.
const LOOK: &str = "sed -n '1s/$/./' README.md";
const EDIT: &str = "sed -i '1s/$/./' README.md";
const BUDGET: Budget = Budget::RatioAtMost(1.2);

pub fn measure(stage: &Stage, count: NonZeroUsize) -> Result<Vec<Row>> {
    let project = |files: usize| -> Result<Stage> {
        let stage = stage.installed(Project::Python)?;
        stage.shell(Launcher::Bare, "rm -r src; mkdir data; mount -t tmpfs bench data")?;
        stage.fill("data", files / 10, 10)?;
        // This fills the cache of the search for secrets.
        stage.shell(Launcher::Default, LOOK).map(|_| stage)
    };
    let stages = [project(SIZES[0].1)?, project(SIZES[1].1)?];
    let ways: [fn(&Stage) -> Result<f64>; 3] = [
        |stage| stage.time_whole(Launcher::Default, LOOK),
        |stage| stage.time_whole(Launcher::Default, EDIT),
        |stage| stage.time_inside(Launcher::Default, EDIT, &[]),
    ];
    let cases = Vec::from_iter(ways.iter().flat_map(|way| stages.iter().map(move |it| (way, it))));
    let samples = rounds::each(&cases, count, |(way, stage)| way(stage));
    stages.iter().try_for_each(|it| it.shell(Launcher::Bare, "umount --lazy data").map(drop))?;

    let row = |case, size: usize, own: &[Samples], baseline| {
        Row::new(case, SIZES[size].0, "ms", &own[size], baseline)
    };
    let (looks, edits, inside) = (&samples[..2], &samples[2..4], &samples[4..]);
    let mut rows =
        Vec::from([0, 1].map(|size| row("a run that changes nothing", size, looks, None)));
    let case = "a run that edits one line, against that";
    rows.extend([0, 1].map(|size| row(case, size, edits, looks.get(size)).within(BUDGET)));
    let case = "the edit alone, against the small project";
    rows.extend([row(case, 0, inside, None), row(case, 1, inside, inside.first()).within(BUDGET)]);
    Ok(rows)
}
