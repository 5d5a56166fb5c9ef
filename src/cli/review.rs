//! `skilljail review`: judges one proposed action.

use std::io;
use std::path::PathBuf;
use std::process::ExitCode;

use super::finish;
use crate::authoring::review::Proposal;
use crate::error::Result;

use crate::manifest::ManifestSource;
use crate::state::{ResolvedSkill, manifests};
use crate::text::quote;
use crate::trust::{self, Status};

/// Judge one action, given as JSON on stdin, by a skill's policy. Nothing is executed.
#[derive(argh::ArgsInfo, argh::FromArgs)]
#[argh(
    subcommand,
    name = "review",
    example = "echo '{{\"kind\": \"read\", \"target\": \"notes.md\"}}' | {command_name} SKILL",
    error_code(1, "the verdict is deny or require-approval, or the input is invalid")
)]
pub struct Args {
    /// the value of $WORKSPACE (default: the enclosing repository)
    #[argh(option)]
    workspace: Option<PathBuf>,

    /// use this manifest in place of the skill's own
    #[argh(option)]
    manifest: Option<PathBuf>,

    /// print one JSON value, as is done anyway
    #[argh(switch, long = "json")]
    _json: bool,

    /// an installed skill's name, or a skill's folder, as in ./NAME
    #[argh(positional)]
    skill: PathBuf,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let proposal = Proposal::read(io::stdin())?;
    let (skill, project) = super::open(&args.skill, args.workspace.as_deref())?;
    let loaded = manifests::load(&skill, args.manifest.as_deref(), &project.state)?;
    let if_invalid = proposal.judge_invalid(&loaded.manifest);
    let decision = match ResolvedSkill::new(skill, loaded, &project) {
        Ok(resolved) => {
            let mut decision = proposal.judge(&resolved);
            decision.reason += caveat(&resolved)?;
            decision
        }
        Err(error) => if_invalid.ok_or(error)?,
    };
    finish(true, &decision, "", decision.allows())
}

/// A note for the verdict if the manifest is not approved. Fails if `run` would refuse the skill.
fn caveat(resolved: &ResolvedSkill) -> Result<&'static str> {
    let ResolvedSkill { skill, loaded, .. } = resolved;
    trust::check_approvable(resolved)?;
    let is_flag = matches!(loaded.source, ManifestSource::Flag(_));
    Ok(match trust::status(resolved)? {
        Status::Changed(changes) if changes.touch_content() || !is_flag => {
            let mend = format!("accept it with `skilljail approve {}`", quote(&skill.place));
            return Err(changes.refusal(&skill.name).help(mend));
        }
        Status::Approved(_) => "",
        Status::Trusted if !is_flag => "",
        _ if loaded.source == ManifestSource::None => "; the skill has no manifest",
        _ => "; judged by the manifest as written, which is not approved",
    })
}
