//! `skilljail infer`: proposes a manifest from a skill's files.

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use miniserde::Serialize;

use super::{print, print_json, print_warning};
use crate::error::{Error, OrCannot, Result};

use crate::infer::proposal::{Decision, Named, Right, Risk};
use crate::infer::{self, Proposal};
use crate::manifest::{ManifestSource, SIDECAR};
use crate::skill::{Kind, Skill};
use crate::state::{Project, manifests};
use crate::text::{self, escape, quote};
use crate::textfile;

/// Propose a manifest from a skill's files: the safe tier live, and all else as comments.
#[derive(argh::ArgsInfo, argh::FromArgs)]
#[argh(subcommand, name = "infer")]
pub struct Args {
    /// drop what was seen only in prose
    #[argh(switch)]
    minimal: bool,

    /// save it as the skill's skilljail.yaml, unless the skill has a manifest
    #[argh(switch)]
    write: bool,

    /// print one JSON value
    #[argh(switch)]
    pub json: bool,

    /// a skill's folder, its SKILL.md, or an installed skill's name
    #[argh(positional)]
    skill: PathBuf,
}

#[derive(Serialize)]
struct Inferred {
    ok: bool,
    skill: String,
    manifest: String,
    safe: Vec<Right>,
    decisions: Vec<Decision>,
    risks: Vec<Risk>,
    notes: Vec<String>,
    named: Named,
    written: Option<String>,
}

pub fn run(args: &Args) -> Result<ExitCode> {
    let (skill, project) = super::open_local(&args.skill)?;
    let proposal = infer::propose(&skill, args.minimal)?;
    let manifest = proposal.manifest();
    let written = args.write.then(|| save(&skill, &manifest, &project)).transpose()?;
    if args.json {
        let Proposal { safe, decisions, risks, notes, named } = proposal;
        let skill = skill.name;
        print_json(&Inferred {
            ok: true,
            skill,
            manifest,
            safe,
            decisions,
            risks,
            notes,
            named,
            written,
        });
    } else {
        print(&manifest);
        written.inspect(|path| text::warn(&format!("Saved as {}.\n", escape(path))));
    }
    Ok(ExitCode::SUCCESS)
}

fn save(skill: &Skill, text: &str, project: &Project) -> Result<String> {
    if skill.kind == Kind::Command {
        return Err(Error::new("a command is one file, and has no folder for a manifest")
            .help(format!("use `skilljail approve {}`", quote(&skill.name))));
    }
    let path = skill.place.join(SIDECAR);
    let name = path.display().to_string();
    let compare = "run `infer` without `--write`, and copy the lines that you want";
    if textfile::is_present(&path) {
        if skill.read(SIDECAR, text.len()).is_ok_and(|old| old.text == text) {
            return Ok(name);
        }
        return Err(Error::new(format!("{name} exists, and is left as it is"))
            .help(compare)
            .help("or remove the file first"));
    }
    match manifests::load(skill, None, &project.state)?.source {
        source @ ManifestSource::Frontmatter(_) => {
            return Err(
                Error::new(format!("{name} would replace the manifest in {source}")).help(compare)
            );
        }
        source @ (ManifestSource::Declared(_) | ManifestSource::User(_)) => {
            print_warning(&Error::new(format!("the manifest in force is still {source}")));
        }
        _ => {}
    }
    let mut file = File::create_new(&path).or_cannot(format_args!("create {name}"))?;
    let written = file.write_all(text.as_bytes()).inspect_err(|_| _ = std::fs::remove_file(&path));
    written.or_cannot(format_args!("write {name}"))?;
    Ok(name)
}
