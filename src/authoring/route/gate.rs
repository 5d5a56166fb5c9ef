//! Whether a candidate may replace the rules, and the replacing.

use std::fs;
use std::path::{Path, PathBuf};

use miniserde::Serialize;

use super::{Rules, Split, files};
use crate::authoring::strict_json::MAX_BYTES;
use crate::error::{Error, OrCannot, Result};
use crate::store::{LockedFolder, write_users_file};
use crate::textfile;

pub const MIN_GAIN: f64 = 0.05;

#[derive(Serialize)]
pub struct Gate {
    pub passed: bool,
    /// Why it did not pass.
    pub reasons: Vec<String>,
    pub cases: usize,
    pub correct_before: usize,
    pub correct_after: usize,
    pub gain: f64,
    /// The ids of the cases that were right and would be wrong.
    pub regressions: Vec<String>,
    pub candidate_sha256: String,
}

impl Gate {
    pub fn judge(split: &Split, current: &Rules, candidate: &Rules, min_gain: f64) -> Self {
        let holdout = &split.holdout;
        let (before, after) = (current.score(holdout).correct, candidate.score(holdout).correct);
        // One division, so that one case in twenty is exactly 0.05.
        let gain = (after as f64 - before as f64) / holdout.len() as f64;
        let worse = holdout.iter().filter(|it| current.is_right(it) && !candidate.is_right(it));
        let regressions: Vec<String> = worse.map(|case| case.id.clone()).collect();
        let mut reasons = Vec::new();
        if gain < min_gain {
            reasons.push(format!("the gain of {gain:.3} is below {min_gain}"));
        }
        if !regressions.is_empty() {
            reasons.push(format!("it breaks {}", crate::text::list(&regressions, 10)));
        }
        Self {
            passed: reasons.is_empty(),
            reasons,
            cases: holdout.len(),
            correct_before: before,
            correct_after: after,
            gain,
            regressions,
            candidate_sha256: candidate.sha256(),
        }
    }
}

/// Gates the candidate against the rules at `destination`, and then replaces them. Returns where
/// the old ones are kept.
pub fn promote(
    split: &Split,
    candidate: &Rules,
    destination: &Path,
    digest: &str,
    min_gain: f64,
) -> Result<PathBuf> {
    if !digest.eq_ignore_ascii_case(&candidate.sha256()) {
        return Err(Error::new("the approved digest is not the candidate's").help(
            "read the candidate, and approve the digest that `skilljail route gate` prints",
        ));
    }
    // Two promotions take turns, so that the second is judged against the first.
    let name = destination.display();
    let real = destination.canonicalize().or_cannot(format_args!("read {name}"))?;
    let folder = real.parent().unwrap_or(&real);
    let _turn = LockedFolder::wait_for(folder).or_cannot(format_args!("lock {name}"))?;

    let current = Rules::read(destination)?;
    if current.sha256() == candidate.sha256() {
        return Err(Error::new(format!("{name} already holds these rules")));
    }
    let gate = Gate::judge(split, &current, candidate, min_gain);
    if !gate.passed {
        return Err(Error::new(format!(
            "the candidate fails the gate: {}",
            gate.reasons.join("; ")
        )));
    }
    let old =
        textfile::read_bytes(destination, MAX_BYTES).or_cannot(format_args!("read {name}"))?;
    let mode = real.metadata().or_cannot(format_args!("read {name}"))?.permissions();
    let (previous, new) = (destination.with_added_extension("previous"), candidate.text());
    files::check_size(destination, &new)?;
    for (path, bytes) in [(&previous, &old[..]), (&real, new.as_bytes())] {
        let what = format!("write {}", path.display());
        write_users_file(path, bytes)?;
        fs::set_permissions(path, mode.clone()).or_cannot(what)?;
    }
    Ok(previous)
}
