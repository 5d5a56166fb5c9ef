//! The limits of a run: the manifest's, or else the defaults.

use std::sync::LazyLock;

use musli::{Decode, Encode};

use crate::manifest::{self, Limit, Manifest};

#[derive(Clone, Debug, Default, Encode, Decode)]
pub struct Limits {
    /// In the order of `Limit`.
    values: Vec<u64>,
}

static DEFAULTS: LazyLock<Manifest> = LazyLock::new(|| {
    manifest::parse("limits.yaml", include_str!("../../profiles/limits.yaml"))
        .expect("the default limits")
});

impl Limits {
    pub fn resolve(manifest: &Manifest) -> Self {
        let mut values = vec![0; Limit::ALL.len()];
        for rule in DEFAULTS.limits.iter().chain(&manifest.limits) {
            let (limit, value) = rule.value;
            values[limit as usize] = value;
        }
        Self { values }
    }

    pub fn get(&self, limit: Limit) -> u64 {
        self.values.get(limit as usize).copied().unwrap_or(0)
    }

    /// The limits that are above their defaults.
    pub fn raised(&self) -> impl Iterator<Item = Limit> {
        let defaults = DEFAULTS.limits.iter().map(|rule| rule.value);
        defaults.filter(|(limit, default)| self.get(*limit) > *default).map(|(limit, _)| limit)
    }
}
