//! What ten times the files, secrets, rules or skills cost.

use std::fs;
use std::num::NonZeroUsize;

use super::project::Project;
use super::row::{Budget, Row};
use super::stage::{Launcher, Stage};
use super::{hooks, rounds, work};
use crate::Result;

const INSTRUCTIONS: &str = "Read the file, and write a short report for the user.\n\n\
    ```sh\ngrep -c error \"$FILE\" | sort > report.txt\n```\n\n";

pub fn measure(stage: &Stage, count: NonZeroUsize) -> Result<Vec<Row>> {
    let mut table = Table { stage, count, rows: Vec::new() };
    table.files()?;
    table.secrets()?;
    table.rules()?;
    table.skills()?;
    Ok(table.rows)
}

struct Table<'a> {
    stage: &'a Stage,
    count: NonZeroUsize,
    rows: Vec<Row>,
}

impl Table<'_> {
    /// Two stages, which `set_up` fills: to this size, and to ten times that.
    fn pair(
        &self,
        project: Project,
        size: usize,
        set_up: impl Fn(&Stage, usize) -> Result<()>,
    ) -> Result<[Stage; 2]> {
        let stage = |size| {
            let stage = self.stage.installed(project)?;
            set_up(&stage, size).map(|()| stage)
        };
        Ok([stage(size)?, stage(10 * size)?])
    }

    fn add(&mut self, case: &str, pair: &[Stage; 2], time: impl Fn(&Stage) -> Result<f64>) {
        // This fills the caches. A failure shows again in the rounds.
        pair.iter().for_each(|stage| drop(time(stage)));
        let samples = rounds::each(pair, self.count, time);
        let large = Row::new(case, "ten times as many", "ms", &samples[1], samples.first());
        self.rows.push(Row::new(case, "that many", "ms", &samples[0], None));
        self.rows.push(large.within(Budget::RatioAtMost(12.0)));
    }

    fn files(&mut self) -> Result<()> {
        let pair = self.pair(Project::Python, 100_000, |stage, files| {
            // On a disk, making and removing a million names takes longer than all the rounds.
            stage.shell(Launcher::Bare, "mkdir data; mount -t tmpfs -o nr_inodes=2m bench data")?;
            stage.fill("data", files / 10, 10)
        })?;
        self.add("100,000 files: launch", &pair, launch);
        self.add("100,000 files: first launch", &pair, |stage| {
            fs::remove_dir_all(stage.path("home/.skilljail/scans"))?;
            launch(stage)
        });
        let mut unpack = String::new();
        for (stage, files) in pair.iter().zip([2000, 20_000]) {
            stage.shell(Launcher::Bare, "umount --lazy data")?;
            unpack = work::small_files(stage, files)?;
        }
        self.add("2,000 files: unpacking", &pair, |it| work::time(it, Launcher::Default, &unpack));
        Ok(())
    }

    /// A Go project's baseline runs what it builds, so there each secret needs a mount.
    fn secrets(&mut self) -> Result<()> {
        for project in Project::ALL {
            let pair = self.pair(project, 400, |stage, secrets| {
                (0..secrets).try_for_each(|number| {
                    let folder = stage.workspace().join(format!("services/{number}"));
                    fs::create_dir_all(&folder)?;
                    Ok(fs::write(folder.join(".env"), "A=1\n")?)
                })
            })?;
            self.add(
                &format!("400 secrets in a {} project: launch", project.name()),
                &pair,
                launch,
            );
        }
        Ok(())
    }

    fn rules(&mut self) -> Result<()> {
        for (name, ending) in [("folders", ""), ("globs", "/*.csv")] {
            let pair = self.pair(Project::Python, 400, |stage, count| {
                let folder = |number| stage.path(&format!("home/data/{number}"));
                (0..count).map(folder).try_for_each(fs::create_dir_all)?;
                let rules: Vec<_> = (0..count).map(|it| format!("~/data/{it}{ending}")).collect();
                stage.set_manifest(&format!("presets: [basics]\nfs: {{ read: {rules:?} }}"))?;
                stage.shell(Launcher::Default, &format!("ls ~/data/{}", count - 1)).map(drop)
            })?;
            self.add(&format!("400 read rules for {name}: launch"), &pair, launch);
        }
        Ok(())
    }

    fn skills(&mut self) -> Result<()> {
        let pair = self.pair(Project::Python, 100, |stage, count| {
            let body = INSTRUCTIONS.repeat(40);
            (1..count).try_for_each(|number| stage.add_skill(&format!("other-{number}"), &body))
        })?;
        let run = |stage: &Stage, words: &str| {
            let script = format!("{:?} {words}", stage.binary());
            stage.time_inside(Launcher::Bare, &script, &[])
        };
        self.add("100 skills: `approve --all`", &pair, |stage| {
            stage.shell(
                Launcher::Bare,
                "find ~/.skilljail -name 'other-*' -prune -exec rm -r {} +",
            )?;
            run(stage, "approve --all --yes")
        });
        self.add("100 skills: `list`", &pair, |stage| run(stage, "list"));
        self.add("100 skills: `scan`", &pair, |stage| {
            run(stage, "scan $(ls ~/.claude/skills | grep other)")
        });
        self.add("100 skills: launch", &pair, launch);
        pair.iter().try_for_each(hooks::start_sessions)?;
        self.add("100 skills: hook for Read", &pair, |stage| {
            rounds::milliseconds(hooks::hook(stage, hooks::JAILED, "Read")?)
        });
        Ok(())
    }
}

fn launch(stage: &Stage) -> Result<f64> {
    rounds::milliseconds(stage.command(Launcher::Default, "/usr/bin/true"))
}
