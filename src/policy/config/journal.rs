//! The `journal` section of the config.

use crate::error::Result;
use crate::manifest::Limit;
use crate::yaml::Node;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct JournalLimits {
    /// In bytes, for all projects together.
    pub size: u64,
    /// In seconds.
    pub age: u64,
}

impl Default for JournalLimits {
    fn default() -> Self {
        Self { size: 2 << 30, age: 14 * 24 * 3600 }
    }
}

impl JournalLimits {
    pub(super) fn read(node: &Node) -> Result<Self> {
        node.only_keys(&["size", "age"])?;
        let value = |key: &str, units: Limit, default| {
            let parse = |text| units.parse_as(&format!("journal.{key}"), text);
            node.get(key).map_or(Ok(default), |value| value.parse(parse))
        };
        let Self { size, age } = Self::default();
        Ok(Self { size: value("size", Limit::Tmp, size)?, age: value("age", Limit::Time, age)? })
    }
}
