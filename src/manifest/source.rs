//! Where a manifest came from, and the one that a skill ships.

use std::fmt::{self, Display};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Manifest, embedded, read};
use crate::error::{Error, Result, Source};
use crate::skill::{Kind, Skill};
use crate::{textfile, yaml};

pub const SIDECAR: &str = "skilljail.yaml";

#[derive(Clone, Debug)]
pub struct Loaded {
    pub manifest: Manifest,
    pub source: ManifestSource,
    pub warnings: Vec<Error>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ManifestSource {
    /// `--manifest FILE`.
    Flag(PathBuf),
    /// What the user has declared for skills of this name. SkillJail never writes it.
    Declared(PathBuf),
    /// The user's own copy, in the state folder.
    User(PathBuf),
    Sidecar(PathBuf),
    Frontmatter(PathBuf),
    None,
}

impl Loaded {
    /// The user's own copy, which need not be stored yet.
    pub fn own_copy(file: &Arc<Source>) -> Result<Self> {
        from_file(file, ManifestSource::User((&file.name).into()))
    }
}

impl ManifestSource {
    /// One word, for JSON.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Flag(_) => "flag",
            Self::Declared(_) => "declared",
            Self::User(_) => "user",
            Self::Sidecar(_) => "sidecar",
            Self::Frontmatter(_) => "frontmatter",
            Self::None => "none",
        }
    }

    pub fn path(&self) -> Option<&Path> {
        match self {
            Self::Flag(path)
            | Self::Declared(path)
            | Self::User(path)
            | Self::Sidecar(path)
            | Self::Frontmatter(path) => Some(path),
            Self::None => None,
        }
    }
}

/// Not escaped.
impl Display for ManifestSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Flag(path) | Self::Sidecar(path) => write!(f, "{}", path.display()),
            Self::Declared(path) => write!(f, "{} (declared by you)", path.display()),
            Self::User(path) => write!(f, "{} (your own copy)", path.display()),
            Self::Frontmatter(path) => write!(f, "{} (frontmatter)", path.display()),
            Self::None => f.write_str("none"),
        }
    }
}

/// Whether the skill brings a manifest, valid or not.
pub fn is_shipped(skill: &Skill) -> bool {
    !shipped(skill).is_ok_and(|loaded| loaded.source == ManifestSource::None)
}

/// The manifest that the skill itself brings.
pub fn shipped(skill: &Skill) -> Result<Loaded> {
    let sidecar = skill.place.join(SIDECAR);
    if textfile::is_present(&sidecar) {
        return from_file(&skill.read(SIDECAR, yaml::MAX_BYTES)?, ManifestSource::Sidecar(sidecar));
    }
    let mut warnings = Vec::new();
    let misnamed = sidecar.with_extension("yml");
    if textfile::is_present(&misnamed) {
        let warning = Error::new(format!("{} is not read", misnamed.display()));
        warnings.push(warning.help(format!("rename it to {SIDECAR}")));
    }
    let (mut manifest, mut source) = (Manifest::default(), ManifestSource::None);
    if matches!(skill.kind, Kind::Plugin { .. }) {
        let skills = skill.place.join("skills").read_dir().into_iter().flatten().flatten();
        let inner = skills.map(|entry| entry.path().join(SIDECAR));
        for path in inner.filter(|path| textfile::is_present(path)) {
            let path = path.display();
            let warning = format!("{path} is not read: a plugin's skills share one manifest");
            let mend = format!("put the rules in {}", sidecar.display());
            warnings.push(Error::new(warning).help(mend));
        }
    } else {
        let instructions = skill.instructions()?;
        if let Some(embedded) = embedded::read(&instructions, &mut warnings)? {
            (manifest, source) =
                (embedded, ManifestSource::Frontmatter((&instructions.name).into()));
        }
    }
    Ok(Loaded { manifest, source, warnings })
}

pub fn from_file(file: &Arc<Source>, source: ManifestSource) -> Result<Loaded> {
    Ok(Loaded { manifest: read::file(&yaml::parse_source(file)?)?, source, warnings: Vec::new() })
}
