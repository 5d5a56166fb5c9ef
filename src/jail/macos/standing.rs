//! Seatbelt has no namespaces for commands to share, so no jail stands.

use std::path::Path;

use crate::jail::{Chooser, Contents};
use crate::policy::Policy;

pub enum Member {}

impl Member {
    pub fn visit(_socket: &Path, _ports: &[u16]) -> Option<Self> {
        None
    }

    pub fn join(_socket: &Path, _: &Chooser, _: &Policy) -> Option<Self> {
        None
    }

    pub fn faults(&self) -> &[String] {
        match *self {}
    }

    pub fn publish(&self, _ports: &[u16]) -> Vec<String> {
        match *self {}
    }

    pub fn contents(&self) -> Contents {
        match *self {}
    }
}

pub fn end(_socket: &Path) {}
