//! `skilljail audit`: prints the log, verifies its chain, or fails if it holds denials.

use std::io::{self, ErrorKind, Write};
use std::path::Path;
use std::process::ExitCode;

use miniserde::json;

use crate::audit::{self, Entry, Event, Summary};
use crate::error::{Error, OrCannot, Result};
use crate::state::{self, State};
use crate::text::{Style, count, escape};

/// Print the audit log, or check it.
#[derive(argh::ArgsInfo, argh::FromArgs)]
#[argh(subcommand, name = "audit")]
pub struct Args {
    /// print no records, and fail if the hash chain is broken
    #[argh(switch)]
    verify: bool,

    /// print only denials, and fail if there are any or the chain is broken
    #[argh(switch)]
    denials: bool,

    /// print one JSON value
    #[argh(switch)]
    pub json: bool,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let folder = State::locate(&state::home()?)?.root().join("audit");
    let summary = print(args, &folder)
        .or_cannot(format_args!("read the audit log in {}", folder.display()))?;
    let checked = args.verify || args.denials;
    if let Some(fault) = summary.fault.as_ref().filter(|_| !args.json) {
        let error = Error::new(format!("the audit log does not verify: {fault}"))
            .help(format!("move {} away to keep it and start a new log", folder.display()));
        if checked {
            return Err(error);
        }
        super::print_warning(&error);
    }
    let failed = checked && summary.fault.is_some() || args.denials && summary.denials > 0;
    Ok(ExitCode::from(u8::from(failed)))
}

fn print(args: &Args, folder: &Path) -> io::Result<Summary> {
    let style = Style::of(&io::stdout());
    // Nothing is printed before the log has been opened, so that an error can stand alone.
    let mut opening = Some("{\"records\":[");
    let summary = audit::read(folder, |entry, line| {
        let shown = if args.denials { entry.denials() > 0 } else { !args.verify };
        match (shown, args.json) {
            (false, _) => Ok(()),
            (true, true) => emit(&format!("{}\n{line}", opening.take().unwrap_or(","))),
            (true, false) => emit(&(describe(entry, style) + "\n")),
        }
    })?;
    if args.json {
        let (intact, rest) = (summary.fault.is_none(), json::to_string(&summary));
        emit(&format!("{}],\"intact\":{intact},{}\n", opening.unwrap_or(""), &rest[1..]))?;
    } else {
        emit(&(conclude(&summary, args.verify) + "\n"))?;
    }
    Ok(summary)
}

fn describe(entry: &Entry, style: Style) -> String {
    let number = entry.count.unwrap_or(0);
    let place = entry.host.as_ref().map(|host| match entry.port {
        Some(port) => format!("{host}:{port}"),
        None => host.clone(),
    });
    let through = entry.through.unwrap_or(0);
    let paths =
        format!("{} of step {}", count(number, "path"), entry.step.as_deref().unwrap_or("-"));
    let notes = [
        (Event::Change, paths.clone()),
        (Event::Undo, paths),
        (Event::Omitted, format!("{} counted only", count(number, "denial"))),
        (Event::Torn, format!("{} of a record dropped", count(number, "byte"))),
        (Event::Lost, format!("{} could not be written", count(number, "record"))),
        (Event::Pruned, format!("records up to {through}, with {}", count(number, "denial"))),
    ];
    let note = notes.into_iter().find(|(event, _)| event.name() == entry.event).map(|it| it.1);
    let note = note.or(entry.status.map(|status| format!("status {status}")));
    let reason = entry.reason.as_ref().map(|reason| format!("({reason})"));
    let parts = [&entry.method, &place, &entry.path, &entry.program, &entry.rule, &note, &reason];
    let what: Vec<String> = parts.into_iter().flatten().map(escape).collect();
    let word = format!("{:7}", escape(entry.decision.as_ref().unwrap_or(&entry.event)));
    let word = if entry.denials() > 0 { style.red(&word) } else { word };
    let skill = escape(entry.skill.as_deref().unwrap_or("-"));
    format!("{}  {word}  {skill}  {}", escape(&entry.ts), what.join(" "))
}

fn conclude(summary: &Summary, verify: bool) -> String {
    let mut text =
        format!("{}, {}", count(summary.count, "record"), count(summary.denials, "denial"));
    if summary.pruned > 0 {
        text += &format!("; {} rotated out", count(summary.pruned, "earlier record"));
    }
    if let (true, None, Some(head)) = (verify, &summary.fault, &summary.head) {
        text += &format!("; the chain is intact, and ends in {head}");
    }
    text
}

/// Discards output once its reader has gone, so that `| head` leaves the verdict as it is.
fn emit(text: &str) -> io::Result<()> {
    match io::stdout().write_all(text.as_bytes()) {
        Err(fault) if fault.kind() == ErrorKind::BrokenPipe => Ok(()),
        outcome => outcome,
    }
}
