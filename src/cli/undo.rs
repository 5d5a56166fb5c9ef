//! `skilljail undo`: puts back what a jail has changed.

use std::io::{self, IsTerminal, Read};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use miniserde::Serialize;

use super::terminal::{self, Terminal};
use super::{changes, finish, print, wrong_call};
use crate::error::{Error, OrCannot, Result};
use crate::journal::show::Restoration;
use crate::journal::{Journal, Step};
use crate::paths;
use crate::text::escape;
use crate::trust::ledger::standing;

/// How many rows of each kind the question has.
const ROWS: usize = 30;

/// Put back what the last run, or the last turn of a session, changed in this project.
#[derive(argh::ArgsInfo, argh::FromArgs)]
#[argh(
    subcommand,
    name = "undo",
    note = "An undo is a step too, so a second one takes it back. What someone else has changed since is skipped.",
    error_code(1, "a path was skipped, or nothing was undone")
)]
pub struct Args {
    /// restore without asking
    #[argh(switch, short = 'y')]
    yes: bool,

    /// the step with this id, in place of the last one
    #[argh(option)]
    step: Option<String>,

    /// replace a file even if the journal has no room for what it holds now
    #[argh(switch)]
    discard: bool,

    /// change nothing, and print one file as it was before the step
    #[argh(switch)]
    print: bool,

    /// the project (default: that of the current folder)
    #[argh(option)]
    workspace: Option<PathBuf>,

    /// print one JSON value
    #[argh(switch)]
    pub json: bool,

    /// restore only these files and folders, from the last step that changed one
    #[argh(positional)]
    paths: Vec<PathBuf>,
}

#[derive(Serialize)]
struct Undone {
    ok: bool,
    /// False if it is only what would be done.
    done: bool,
    undo: Restoration,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    if args.print && (args.paths.len() != 1 || args.json) {
        return wrong_call("undo", "`--print` takes one path, and no `--json`", args.json);
    }
    terminal::refuse_agent("undo")?;
    let journal = changes::journal(args.workspace.as_deref())?;
    let named = |path: &PathBuf| {
        Journal::named(&paths::absolute(path).or_cannot("find the current folder")?)
    };
    let paths: Vec<PathBuf> = args.paths.iter().map(named).collect::<Result<_>>()?;
    let nothing = || {
        Error::new(format!("the journal has no such change in {}", journal.workspace().display()))
    };
    if args.print {
        let step = args.step.as_deref().map(|id| journal.step(id));
        let step = step.or_else(|| journal.last_step(None, &paths).transpose());
        return print_kept(&step.ok_or_else(nothing)??, &paths[0]);
    }
    let mut undo = journal.plan_undo(args.step.as_deref(), None, &paths)?.ok_or_else(nothing)?;
    let (heading, plan) = (journal.list(&undo.step).heading(), journal.restoration(&undo));
    if !args.yes && !plan.is_empty() {
        let shown = format!("{heading}\n{}", plan.plan(ROWS));
        let Some(terminal) = Terminal::open().filter(|_| !args.json) else {
            let text = shown + "Nothing was changed. To do that, pass `--yes`.\n";
            return finish(args.json, &Undone { ok: false, done: false, undo: plan }, &text, false);
        };
        if !terminal.confirm(&format!("{shown}Undo that?"))? {
            return Err(Error::new("nothing was undone"));
        }
    }
    if let Some(session) = undo.step.session() {
        standing::end_processes_and_wait(journal.state(), session);
        undo = journal.plan_undo(Some(&undo.step.id), None, &paths)?.ok_or_else(nothing)?;
    }
    journal.undo(&mut undo, None, args.discard)?;
    let undo = journal.restoration(&undo);
    let heading = if args.yes || undo.is_empty() { heading + "\n" } else { String::new() };
    let (ok, text) = (undo.skipped.is_empty(), heading + &undo.result(usize::MAX));
    finish(args.json, &Undone { ok, done: true, undo }, &text, ok)
}

/// Byte for byte, except to a terminal.
fn print_kept(step: &Step, path: &Path) -> Result<ExitCode> {
    let printing = format!("print {}", path.display());
    let mut copy = step.kept(path).or_cannot(&printing)?;
    if io::stdout().is_terminal() {
        let mut bytes = Vec::new();
        copy.read_to_end(&mut bytes).or_cannot(&printing)?;
        let line = |line: &str| Vec::from_iter(line.split('\t').map(escape)).join("\t") + "\n";
        print(&String::from_utf8_lossy(&bytes).lines().map(line).collect::<String>());
    } else {
        io::copy(&mut copy, &mut io::stdout()).or_cannot(&printing)?;
    }
    Ok(ExitCode::SUCCESS)
}
