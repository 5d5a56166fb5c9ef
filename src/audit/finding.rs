//! One denial, as a report shows it.

use std::path::PathBuf;

use crate::policy::files::Cause;
use crate::policy::files::classes::{BYTECODE, RUN_WRITTEN_CODE};
use crate::policy::net::Refusal;
use crate::policy::{Context, Denial, Policy, Remedy};
use crate::text::clip;

/// The texts are not escaped.
pub struct Finding {
    pub verb: &'static str,
    pub subject: String,
    pub why: String,
    pub target: Target,
    /// The program that tried it, if that is known.
    pub by: String,
    pub harmless: Harmless,
}

/// What a remedy is worked out from. That looks at the host's files, so it is done only for the few
/// findings that are shown.
pub enum Target {
    File {
        path: PathBuf,
        write: bool,
        denial: Denial,
    },
    /// With its name on `PATH`, if it has one.
    Program {
        path: PathBuf,
        name: Option<String>,
        denial: Denial,
    },
    Other(Denial),
    Known(Option<Remedy>),
}

/// Whether programs try this as a matter of course.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Harmless {
    No,
    UnlessFailed,
    Yes,
}

impl Finding {
    pub fn new(verb: &'static str, subject: String, why: String, target: Target) -> Self {
        Self { verb, subject, why, target, by: String::new(), harmless: Harmless::No }
    }

    pub fn connection(host: &str, port: u16, denial: &Denial) -> Self {
        let (verb, subject) = match denial {
            Denial::Net(Refusal::Request { method, path, .. }) => {
                ("request", clip(&format!("{method} {host}:{port}{path}"), 512))
            }
            Denial::Net(Refusal::Ambiguous(_)) => ("request", format!("{host}:{port}")),
            _ if port == 0 => ("connect", "a request".to_owned()),
            _ => ("connect", format!("{host}:{port}")),
        };
        Self::new(verb, subject, denial.to_string(), Target::Other(denial.clone()))
    }

    pub fn lookup(name: &str, denial: &Denial) -> Self {
        let subject = if name.is_empty() { "a name" } else { name }.to_owned();
        Self { verb: "resolve", subject, ..Self::connection(name, 0, denial) }
    }

    fn cause(&self) -> Option<&Cause> {
        match &self.target {
            Target::File { denial: Denial::Guarded(cause), .. }
            | Target::Program { denial: Denial::Guarded(cause), .. } => Some(cause),
            _ => None,
        }
    }

    /// Whether it touches a class, or what is never grantable.
    pub fn is_guarded(&self) -> bool {
        self.cause().is_some()
    }

    /// The class of files that it touches. Code that is written and run is a use of files, not a
    /// kind, and every Python tries to write bytecode.
    pub fn class(&self) -> Option<&str> {
        match self.cause()? {
            Cause::Class(class) if class != RUN_WRITTEN_CODE && class != BYTECODE => Some(class),
            _ => None,
        }
    }

    /// Whether it may have changed the command's result.
    pub fn is_likely(&self, has_failed: bool) -> bool {
        self.harmless == Harmless::No || self.harmless == Harmless::UnlessFailed && has_failed
    }

    pub fn remedy(&self, policy: &Policy, context: &Context) -> Option<Remedy> {
        match &self.target {
            Target::File { path, write, denial } => {
                Remedy::file(path, *write, &self.by, denial, policy, context)
            }
            Target::Program { path, name, denial } => {
                Remedy::program(path, name.as_deref(), &self.by, denial, policy, context)
            }
            Target::Other(denial) => Remedy::of(denial, policy, context),
            Target::Known(remedy) => remedy.clone(),
        }
    }
}
