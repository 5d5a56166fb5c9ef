//! What an extractor reports about one text. It says what the text does, and grants nothing.

use std::ops::Range;

use miniserde::Deserialize;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Found {
    pub what: What,
    /// Bytes of the text that the extractor was given.
    pub span: Range<usize>,
}

/// Stands in a value for each part that is known only at run time.
pub const UNKNOWN: char = '\u{fffc}';

/// A path starts with `$SKILL`, `$TMP`, `~` or `/`, or else is relative to the working folder.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum What {
    /// A program and its arguments.
    Command(Vec<String>),
    /// Text that is handed to a shell.
    Shell(String),
    /// A URL or `host:port` that is called, or kept as an endpoint.
    Call(String),
    Read(String),
    Write(String),
    /// A variable that is read from the environment.
    Variable(String),
    /// A Python module or a Node package, which may need programs or hosts that it never names.
    Import(String),
    Step(Step),
    /// A tool of the harness.
    Tool(String),
    /// The name of a folder beside the skill.
    Sibling(String),
}

/// A step of a risky chain, such as download and run. Extractors report the first five, and the
/// others are told from a path or a program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub enum Step {
    Download,
    Upload,
    Encode,
    Decode,
    /// Runs text that is made at run time.
    Evaluate,
    /// Reads a file of any class of secrets. `scan` tells the next three apart.
    ReadsClass,
    /// A secret of the user's, as opposed to one of the project's.
    ReadsLogin,
    ReadsSecret,
    /// A private file that holds more than keys.
    ReadsSettings,
    Persists,
    Elevates,
}
