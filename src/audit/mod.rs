//! The audit log and the denial report.

mod attempt;
mod explain;
mod log;
mod read;
mod record;
mod report;
mod store;
#[cfg(test)]
mod tests;

pub use attempt::{Access, Attempt, Decision};
pub use explain::file_finding;
pub use log::Log;
pub use read::{Summary, read};
pub use record::{Entry, Event, Record, Verdict, timestamp};
pub use report::Report;
