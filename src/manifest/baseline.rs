//! The baseline: the manifests that the user writes for every skill, everywhere or in one project.
//! The grants to one skill in one project have the same form.

use std::sync::Arc;

use super::{Manifest, read};
use crate::error::{Error, Result, Source};
use crate::yaml;

pub fn parse(file: &Arc<Source>) -> Result<Manifest> {
    let manifest = read::file(&yaml::parse_source(file)?)?;
    match manifest.uses.first() {
        Some(rule) => {
            Err(Error::new("only a skill's own manifest can have `uses`: no lock pins these")
                .at(&rule.origin))
        }
        None => Ok(manifest),
    }
}

impl Manifest {
    /// With the rules of another added. Where both set a limit, this one's holds.
    pub fn join(self, other: &Self) -> Result<Self> {
        other.written.iter().try_fold(self, read::join)
    }

    /// Whether an error points into the file that this was read from.
    pub fn is_cause_of(&self, error: &Error) -> bool {
        let both = self.written.as_ref().zip(error.origin.as_ref());
        both.is_some_and(|(root, at)| Arc::ptr_eq(&root.origin.source, &at.source))
    }
}
