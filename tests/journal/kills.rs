//! After a SIGKILL at any moment, what was there before can be had back.

use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};

use super::{EDIT, Project, both_ways};
use crate::common::Running;

const WRECK: &str = "echo started; mv many moved; for file in moved/*; do echo lost > $file; done
    rm -r moved src; mkdir many src/ notes; rm notes.txt; mkdir notes.txt; chmod 500 notes.txt";

fn fill(project: &Project) {
    (0..60).for_each(|number| project.write(&format!("many/{number}"), number.to_string()));
}

/// A process and all that it has started.
fn family(pid: Pid) -> Vec<Pid> {
    let threads =
        std::fs::read_dir(format!("/proc/{}/task", pid.as_raw_pid())).into_iter().flatten();
    let lists = threads
        .flatten()
        .flat_map(|thread| std::fs::read_to_string(thread.path().join("children")));
    let children = lists.collect::<String>();
    let children = children.split_whitespace().filter_map(|id| Pid::from_raw(id.parse().ok()?));
    [pid].into_iter().chain(children.flat_map(family)).collect()
}

fn kill_later(running: Running, random: &mut fastrand::Rng, whom: impl Fn(Vec<Pid>) -> Vec<Pid>) {
    std::thread::sleep(Duration::from_micros(random.u64(..60_000)));
    let doomed = whom(family(running.pid()));
    // Stopped first, so that none has time to clean up after another.
    for signal in [Signal::STOP, Signal::KILL] {
        doomed.iter().for_each(|pid| _ = kill_process(*pid, signal));
    }
    running.wait();
}

#[test]
fn a_killed_command_and_a_killed_skilljail_lose_nothing() {
    both_ways(EDIT, |project| {
        fill(project);
        let (before, mut random) = (project.state(), fastrand::Rng::with_seed(1));
        for round in 0..9 {
            let mut running = project.job(&["sh", "-c", WRECK]).spawn();
            running.wait_for("started");
            let skilljail = usize::from(!project.has_broker);
            kill_later(running, &mut random, |all| match round % 3 {
                0 => all.last().copied().into_iter().collect(),
                1 => all.get(skilljail).copied().into_iter().collect(),
                _ => all,
            });
            if project.state() != before {
                project.undo(&[]).succeeds();
            }
            project.is(&before, &format!("in round {round}"));
        }
    });
}

#[test]
fn with_every_process_killed_later_work_is_still_told_from_the_steps() {
    let project = super::project();
    let mut running = project
        .job(&["sh", "-c", "echo x | tee notes.txt > src/main.c; echo done; sleep 50"])
        .spawn();
    running.wait_for("done");
    kill_later(running, &mut fastrand::Rng::with_seed(1), |all| all);
    assert!(project.steps()[0].cut_short);
    // The step is taken to have ended three seconds after its last sign of life.
    std::thread::sleep(Duration::from_millis(3100));
    project.write("notes.txt", "the user's\n");
    project.undo(&[]).exits(1).stdout_has("(cut short)").stdout_has("skip     notes.txt");
    assert_eq!(["notes.txt", "src/main.c"].map(|it| project.read(it)), ["the user's\n", "code\n"]);
}

#[test]
fn a_killed_undo_is_finished_by_the_next_and_can_be_undone_whole() {
    let project = super::project();
    fill(&project);
    let (before, mut random) = (project.state(), fastrand::Rng::with_seed(2));
    project.sh(WRECK).succeeds();
    let after = project.state();
    for round in 0..8 {
        for _ in 0..2 {
            if project.state() != before {
                kill_later(project.skilljail(&["undo", "--yes"]).spawn(), &mut random, |all| all);
            }
        }
        if project.state() != before || project.steps()[0].cut_short {
            project.undo(&[]).succeeds();
        }
        project.is(&before, &format!("in round {round}"));
        project.undo(&[]).succeeds();
        project.is(&after, &format!("after the redo of round {round}"));
    }
    project.unjailed_sh("chmod -R u+rwx .");
}
