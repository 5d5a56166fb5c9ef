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
pub use rules::{
    Finding, Privileges, asked_at_approval, broken_rule, check_approvable, findings, questions,
    remember,
};
pub use summary::summary;
