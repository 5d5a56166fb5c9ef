//! One error type, which says what is wrong, where, and how to mend it.

use std::fmt::{self, Display, Write};
use std::sync::Arc;

use crate::text::{Style, clip, escape};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A file that errors can point into.
#[derive(Debug)]
pub struct Source {
    pub name: String,
    pub text: String,
}

/// A place in a file. Lines and columns count from 1.
#[derive(Clone, Debug)]
pub struct Origin {
    pub source: Arc<Source>,
    pub line: usize,
    pub column: usize,
}

impl Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.source.name, self.line, self.column)
    }
}

/// Its texts may hold anything that a skill wrote: they are escaped when rendered.
#[derive(Clone, Debug)]
pub struct Error {
    pub message: String,
    pub origin: Option<Origin>,
    pub help: Vec<String>,
}

impl Error {
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), origin: None, help: Vec::new() }
    }

    /// Points at a place, unless the error already points at a more exact one.
    pub fn at(mut self, origin: &Origin) -> Self {
        self.origin.get_or_insert_with(|| origin.clone());
        self
    }

    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.help.push(help.into());
        self
    }

    pub fn helps(self, lines: impl IntoIterator<Item = String>) -> Self {
        lines.into_iter().fold(self, Self::help)
    }

    /// An unknown name, with the nearest right one or else all of them.
    pub fn unknown<'a>(what: &str, name: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        let known: Vec<&str> = known.into_iter().collect();
        let help = match crate::text::nearest(name, known.iter().copied()) {
            Some(near) => format!("did you mean `{near}`?"),
            None => format!("use one of: {}", known.join(", ")),
        };
        Self::new(format!("unknown {what} `{name}`")).help(help)
    }

    pub fn render(&self, style: Style) -> String {
        self.render_as(&style.red("error"), style)
    }

    pub fn render_warning(&self, style: Style) -> String {
        self.render_as(&style.yellow("warning"), style)
    }

    fn render_as(&self, level: &str, style: Style) -> String {
        let mut out = format!("{level}: {}\n", style.bold(&clip(&self.message, 600)));
        let number = self.origin.as_ref().map_or(String::new(), |at| at.line.to_string());
        let pad = " ".repeat(number.len().max(1));
        if let Some(at) = &self.origin {
            let _ = writeln!(out, "{pad}{} {}", style.blue("-->"), escape(at.to_string()));
            if let Some(line) = at.source.text.lines().nth(at.line.saturating_sub(1)) {
                let bar = style.blue("|");
                let skip = at.column.saturating_sub(81);
                let shown: String = line.chars().skip(skip).collect();
                let before: String =
                    shown.chars().take(at.column.saturating_sub(skip + 1)).collect();
                let indent = " ".repeat(escape(before).chars().count());
                let _ = writeln!(out, "{pad} {bar}");
                let _ = writeln!(out, "{} {bar} {}", style.blue(&number), clip(&shown, 160));
                let _ = writeln!(out, "{pad} {bar} {indent}{}", style.red("^"));
            }
        }
        for help in &self.help {
            let _ = writeln!(out, "{pad} {} help: {}", style.blue("="), clip(help, 600));
        }
        out
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

/// Turns a system error into ours, saying what could not be done.
pub trait OrCannot<T> {
    /// `what` completes "cannot ...".
    fn or_cannot(self, what: impl Display) -> Result<T>;
}

impl<T, E: Display> OrCannot<T> for std::result::Result<T, E> {
    fn or_cannot(self, what: impl Display) -> Result<T> {
        self.map_err(|cause| Error::new(format!("cannot {what}: {cause}")))
    }
}
