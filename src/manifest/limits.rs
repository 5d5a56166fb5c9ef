//! The values of `limits`: sizes, durations and counts.

use super::Limit;
use crate::error::{Error, Result};

/// A unit's worth and its spellings, the one that we print first. The largest unit comes first.
type Units = &'static [(u64, &'static [&'static str])];

const SIZES: Units = &[
    (1 << 40, &["T", "TB", "Ti", "TiB"]),
    (1 << 30, &["G", "GB", "Gi", "GiB"]),
    (1 << 20, &["M", "MB", "Mi", "MiB"]),
    (1 << 10, &["K", "KB", "Ki", "KiB"]),
    (1, &["B", ""]),
];
const DURATIONS: Units =
    &[(86_400, &["d"]), (3600, &["h"]), (60, &["m", "min"]), (1, &["s", "sec", ""])];
const COUNTS: Units = &[(1, &[""])];

impl Limit {
    pub const ALL: [Self; 6] =
        [Self::Memory, Self::Processes, Self::OpenFiles, Self::Cpu, Self::Time, Self::Tmp];

    pub fn name(self) -> &'static str {
        match self {
            Self::Memory => "memory",
            Self::Processes => "processes",
            Self::OpenFiles => "open_files",
            Self::Cpu => "cpu",
            Self::Time => "time",
            Self::Tmp => "tmp",
        }
    }

    /// A value as a manifest would write it.
    pub fn format(self, value: u64) -> String {
        let unit = self
            .scale()
            .0
            .iter()
            .find(|(worth, _)| value >= *worth && value.is_multiple_of(*worth));
        unit.map_or("0".to_owned(), |(worth, names)| format!("{}{}", value / worth, names[0]))
    }

    pub(super) fn parse(self, text: &str) -> Result<u64> {
        self.parse_as(&format!("limits.{}", self.name()), text)
    }

    /// A value in this limit's units, for any key.
    pub fn parse_as(self, key: &str, text: &str) -> Result<u64> {
        let (units, most, expected) = self.scale();
        let fault = |fault: &str| Error::new(format!("`{key}: {text}` {fault}"));
        let invalid = || fault(&format!("is not {expected}"));
        let unit = text.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
        let number = &text[..text.len() - unit.len()];
        let is_unit = |name: &&str| name.eq_ignore_ascii_case(unit.trim_start());
        let (worth, _) =
            units.iter().find(|(_, names)| names.iter().any(is_unit)).ok_or_else(invalid)?;
        // A fraction of the smallest unit is more likely a separator of thousands, as in 4.096.
        if *worth == 1 && number.contains('.') {
            return Err(invalid());
        }
        // Both bounds are below 2^53, so every whole value is exact.
        let value = (number.parse::<f64>().map_err(|_| invalid())? * *worth as f64).round();
        if value < 1.0 {
            Err(fault("is zero")
                .help("a limit cannot be switched off: leave it out for the default"))
        } else if value > most as f64 {
            Err(fault("is too large").help(format!("the most is {}", self.format(most))))
        } else {
            Ok(value as u64)
        }
    }

    /// The units, the largest value, and what a value looks like.
    fn scale(self) -> (Units, u64, &'static str) {
        match self {
            Self::Memory | Self::Tmp => (SIZES, 1 << 50, "a size such as 512M or 2G"),
            Self::Cpu | Self::Time => {
                (DURATIONS, 3650 * 86_400, "a duration such as 90s, 30m or 2h")
            }
            Self::Processes | Self::OpenFiles => (COUNTS, 1 << 30, "a whole number such as 512"),
        }
    }
}
