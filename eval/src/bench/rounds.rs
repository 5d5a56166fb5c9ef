//! Paired rounds: every case runs once a round, so a change in load falls on all of them alike.

use std::num::NonZeroUsize;
use std::process::{Command, Stdio};
use std::time::Instant;

use super::watchdog;
use crate::Result;

/// One case's samples in the order of the rounds, or why it failed.
pub type Samples = std::result::Result<Vec<f64>, String>;

/// The order within a round is shuffled. A case that fails is left out from then on.
///
/// For each ten rounds, up to thirty, one more comes first and is not counted.
pub fn each<Case>(
    cases: &[Case],
    count: NonZeroUsize,
    mut sample: impl FnMut(&Case) -> Result<f64>,
) -> Vec<Samples> {
    let warm_up = (count.get() / 10).min(3);
    let mut random = fastrand::Rng::with_seed(1);
    let mut order: Vec<usize> = (0..cases.len()).collect();
    let mut all = vec![Ok(Vec::new()); cases.len()];
    for round in 0..warm_up + count.get() {
        random.shuffle(&mut order);
        for &case in &order {
            let Ok(samples) = &mut all[case] else { continue };
            match sample(&cases[case]) {
                Ok(value) => samples.extend((round >= warm_up).then_some(value)),
                Err(why) => all[case] = Err(why.to_string()),
            }
        }
    }
    all
}

/// The wall time of a command, which must succeed.
pub fn milliseconds(mut command: Command) -> Result<f64> {
    let start = Instant::now();
    output(&mut command)?;
    Ok(start.elapsed().as_secs_f64() * 1000.0)
}

/// What a command prints. It must succeed, and in time.
pub fn output(command: &mut Command) -> Result<String> {
    let (child, _watch) = watchdog::spawn(command.stdout(Stdio::piped()).stderr(Stdio::piped()))?;
    let output = child.wait_with_output()?;
    if !output.status.success() {
        return Err(failure(command, &output).into());
    }
    Ok(String::from_utf8(output.stdout)?)
}

/// The program, its status, and the end of what it said, on one line.
pub fn failure(command: &Command, output: &std::process::Output) -> String {
    let stderr = String::from_utf8_lossy(&output.stderr);
    let lines: Vec<&str> = stderr.lines().map(str::trim).filter(|it| !it.is_empty()).collect();
    let last = lines[lines.len().saturating_sub(3)..].join(" / ");
    let said: String = last.chars().filter(|c| !c.is_control()).take(400).collect();
    format!("{} ended with {}: {said}", command.get_program().display(), output.status)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn samples_stay_paired_by_round_and_leave_out_the_warm_up() {
        let mut calls = 0;
        let samples = each(&[0, 100], NonZeroUsize::new(10).unwrap(), |case| {
            let round = calls / 2;
            calls += 1;
            Ok(f64::from(case + round))
        });
        let expected = [1, 101].map(|first| (first..first + 10).map(f64::from).collect::<Vec<_>>());
        assert_eq!(samples, expected.map(Ok));
    }

    #[test]
    fn a_case_that_fails_is_tried_once_and_stops_no_other() {
        let mut calls = 0;
        let samples = each(&[false, true], NonZeroUsize::new(3).unwrap(), |&works| {
            calls += 1;
            if works { Ok(1.0) } else { Err("broken".into()) }
        });
        assert_eq!((samples, calls), (vec![Err("broken".into()), Ok(vec![1.0; 3])], 4));
    }

    #[test]
    fn a_command_that_fails_gives_no_time() {
        assert!(milliseconds(Command::new("false")).is_err());
    }
}
