//! What the user has accepted: locks, grants, questions, and the rules for skills that meet in a session.

mod denied;
mod grant;
pub mod ledger;
mod lock;
pub mod question;
mod revoke;
mod rules;
mod sources;
mod summary;

pub use denied::{Denied, presets_for, recently_denied};
pub use grant::{Target, grant};
pub use lock::{Changes, Lock, Status, is_locked, is_trusted, mark_trusted, status};
pub use revoke::revoke;
pub use rules::{
    Finding, Privileges, asked_at_approval, broken_rule, check_approvable, findings, questions,
    remember,
};
pub use sources::{Source, sources};
pub use summary::summary;
