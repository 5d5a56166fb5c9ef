//! `skilljail ask`. In a session the hook and the prefix answer it, so this only explains.

use std::process::ExitCode;

use crate::error::{Error, Result};

/// Ask the user for what the jail has just refused. An agent runs this, as a command of its own.
#[derive(argh::ArgsInfo, argh::FromArgs)]
#[argh(subcommand, name = "ask")]
pub struct Args {}

pub fn run() -> Result<ExitCode> {
    Err(Error::new("nobody was asked, and nothing was granted")
        .help("it asks only as an agent's whole command, while a skill's jail is on")
        .help("in a terminal, `skilljail grant SKILL` offers what was denied lately"))
}
