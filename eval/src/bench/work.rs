//! What ordinary work costs inside a jail, timed in there so that the launch is left out.

use std::fs;
use std::num::NonZeroUsize;

use super::rounds;
use super::row::{Row, Target, against_first, compare};
use super::stage::{Launcher, Stage};
use crate::Result;

const MANIFEST: &str = "presets: [basics, edit, python]";

/// The pause lets git see that no file changed in the second that the index was written.
const COMMIT: &str = "
git init -q && sleep 1 && git add -A
git -c gc.auto=0 -c user.name=bench -c user.email=bench@example.test commit -qm files
git status && sync -f .
";

/// An archive such as people download: real source files, compressed.
const PACK_LIBRARY: &str = r#"
library=$(python3 -c 'import sysconfig; print(sysconfig.get_path("stdlib"))')
(cd "$library" && find . -name '*.py' -type f | tar cz -T -) > archive.tar.gz && sync -f .
"#;

pub fn measure(stage: &Stage, count: NonZeroUsize) -> Result<Vec<Row>> {
    let floors = [Launcher::Bare, Launcher::Bwrap];
    let every = Launcher::with_rivals(&[&floors[..], &Launcher::BACKENDS].concat());
    let few = Launcher::with_rivals(&[Launcher::Bare, Launcher::BACKENDS[0]]);
    let half = count.div_ceil(NonZeroUsize::MIN.saturating_add(1));

    let mut rows = Vec::new();
    let mut job = |case: &str, stage: Stage, script: &str, large: bool, most: f64| {
        let (launchers, count) = if large { (&few, half) } else { (&every, count) };
        let samples = rounds::each(launchers, count, |&launcher| {
            let time = stage.time_inside(launcher, script, &[]);
            let _ = fs::remove_dir_all(stage.path("workspace/unpacked"));
            time
        });
        let cells = against_first(launchers, &samples);
        rows.extend(compare(case, "ms", &cells, |_| Some(Target::RatioAtMost(most))));
    };
    let python = "for _ in {1..5}; do python3 -c pass; done";
    job("five starts of Python", stage.another(MANIFEST)?, python, false, 1.15);
    for (thousands, large) in [(20, false), (200, true)] {
        let case = format!("`git status`, {thousands},000 files");
        job(&case, repository(stage, thousands * 1000)?, "git status", large, 1.5);
    }
    for (thousands, large) in [(2, false), (20, true)] {
        let case = format!("unpacking {thousands},000 small files");
        job(&case, archive(stage, thousands * 1000)?, &unpack("archive.tar"), large, 2.0);
    }
    let stage = stage.another(MANIFEST)?;
    stage.shell(Launcher::Bare, PACK_LIBRARY)?;
    job("unpacking Python's library", stage, &unpack("archive.tar.gz"), false, 2.0);
    Ok(rows)
}

fn unpack(archive: &str) -> String {
    format!("mkdir unpacked; tar xf {archive} --no-same-owner -C unpacked")
}

/// Twenty files to a folder.
fn repository(stage: &Stage, files: usize) -> Result<Stage> {
    let stage = stage.another(MANIFEST)?;
    stage.fill(files / 20, 20)?;
    stage.shell(Launcher::Bare, COMMIT)?;
    Ok(stage)
}

/// Twenty files of 2,000 bytes to a folder.
fn archive(stage: &Stage, files: usize) -> Result<Stage> {
    let stage = stage.another(MANIFEST)?;
    stage.fill(files / 20, 20)?;
    let pack = "find src -name 0.txt -exec truncate -s 2000 {} +
                tar cf archive.tar --hard-dereference src; rm -r src; sync -f .";
    stage.shell(Launcher::Bare, pack)?;
    Ok(stage)
}
