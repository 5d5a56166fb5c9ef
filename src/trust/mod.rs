//! What the user has accepted: locks, grants, and the rules for skills that meet in a session.

mod denied;
mod grant;
pub mod ledger;
mod lock;
mod rules;
mod summary;

pub use denied::{Denied, presets_for, recently_denied};
pub use grant::{Target, grant, with_rules};
pub use lock::{Changes, Lock, Status, is_locked, is_trusted, mark_trusted, status};
pub use rules::{Action, Finding, Privileges, asked_at_approval, broken_rule, findings, remember};
pub use summary::summary;

use crate::error::{Error, Result};

/// Fails with the first finding that strict mode has made a deny.
pub fn refuse_denied(findings: &[Finding]) -> Result<()> {
    match findings.iter().find(|finding| finding.action == Action::Deny) {
        Some(Finding { rule, text, .. }) => Err(Error::new(format!("{rule}: {text}")).help(
            "strict mode refuses what would be asked: narrow the manifest, or leave the mode",
        )),
        None => Ok(()),
    }
}
