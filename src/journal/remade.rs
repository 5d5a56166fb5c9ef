//! Which folders hold installed packages or build output, and so are listed and not kept.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use miniserde::Deserialize;

use super::node::{self, Kind, Node};
use super::recorder::Recorder;
use super::segment::Segment;
use super::trees::Trees;
use super::{git, step, store};
use crate::profiles;

profiles::embed!(static PROFILE: Profile = "journal.yaml");

/// The most that is read of an ignore file or an index.
const MAX_BYTES: u64 = 256 << 20;

#[derive(Deserialize)]
struct Profile {
    remade: Vec<Remade>,
}

/// The profile explains each field.
#[derive(Deserialize)]
pub struct Remade {
    pub about: String,
    pub advice: String,
    #[serde(rename = "runs-later")]
    pub runs_later: bool,
    plain: bool,
    names: Vec<String>,
}

/// What a folder of this name usually holds.
pub fn by_name(folder: &Path) -> Option<&'static Remade> {
    let name = folder.file_name()?;
    PROFILE.remade.iter().find(|it| it.names.iter().any(|known| name == known.as_str()))
}

/// What was first kept of a path, with the folder of that segment.
type Originals = HashMap<PathBuf, (Node, PathBuf)>;

impl Recorder {
    /// In doubt the answer is no, which only costs room.
    pub(super) fn is_remade(&mut self, folder: &Path) -> bool {
        let Some(kind) = by_name(folder) else { return false };
        if let Some(known) = self.remade.get(folder) {
            return *known;
        }
        // A folder that is granted by itself is where the skill's results go.
        let is_inside = folder.parent().is_some_and(|parent| self.trees.hold(parent));
        let verdict = is_inside && git::inside(folder).is_none() && self.judge(folder, kind);
        *self.remade.entry(folder.to_owned()).or_insert(verdict)
    }

    fn judge(&self, folder: &Path, kind: &Remade) -> bool {
        let Ok(now) = self.trees.node(folder) else { return false };
        let session = self.header.session.as_deref();
        let mut steps = session.map_or(Vec::new(), |_| store::steps_in(&self.journal.project()));
        steps.retain(|it| it != self.step() && session.is_some_and(|id| step::belongs_to(it, id)));
        let (Some(own), Some(earlier)) = (originals(&[self.step().into()]), originals(&steps))
        else {
            return false;
        };
        let before_step = own.get(folder).map_or(&now, |(node, _)| node);
        if !matches!(
            (now.kind, before_step.kind),
            (Kind::Absent | Kind::Folder, Kind::Absent | Kind::Folder)
        ) {
            return false;
        }
        if !before_step.exists() && !kind.plain {
            return true;
        }
        // What the jail has since told git counts only for a folder that the jail has made.
        let is_new = !earlier.get(folder).map_or(before_step, |(node, _)| node).exists();
        let before_jail = own.into_iter().chain(earlier).filter(|_| !is_new);
        self.was_ignored(folder, &before_jail.collect()).unwrap_or(false)
    }

    /// Asks git, in a repository of our own that has the project's ignore files and its index.
    fn was_ignored(&self, folder: &Path, originals: &Originals) -> Option<bool> {
        let everywhere = Trees(vec!["/".into()]);
        let has_git = |top: &&Path| crate::textfile::is_present(&top.join(".git"));
        let top = folder.ancestors().skip(1).find(has_git)?;
        let (own, common) = git::folders(top)?;
        let (scratch, inner) = (self.journal.empty_repository()?, folder.strip_prefix(top).ok()?);
        fs::create_dir_all(scratch.join(inner)).ok()?;
        let ignores = inner.ancestors().map(|part| part.join(".gitignore"));
        let files = ignores.map(|file| (top.join(&file), file)).chain([
            (common.join("info/exclude"), ".git/info/exclude".into()),
            (own.join("index"), ".git/index".into()),
        ]);
        for (path, name) in files {
            let source = match originals.get(&path) {
                Some((node, _)) if !node.exists() => continue,
                Some((node, segment)) => step::open_copy(node, [segment.as_path()].into_iter()),
                None if !crate::textfile::is_present(&path) => continue,
                None => everywhere.open(&path),
            };
            let mut copy = File::create_new(scratch.join(name)).ok()?;
            io::copy(&mut source.ok()?.take(MAX_BYTES), &mut copy).ok()?;
        }
        // A virtual environment ignores all that is in itself, which git sees after a final `/`. But
        // there it would also take `build/*` for the folder, whatever exceptions follow.
        let own = fs::read_to_string(scratch.join(inner).join(".gitignore")).unwrap_or_default();
        let mut rules = own.lines().filter(|line| !line.starts_with('#'));
        let mut asked = Path::new(".").join(inner);
        if rules.next() == Some("*") && rules.next().is_none() {
            asked.push("");
        }
        // git says no to a folder that holds a tracked file.
        Some(self.journal.git(&scratch, &["check-ignore".as_ref(), asked.as_ref()], None).is_some())
    }
}

/// Of the paths that decide it. None if a step is damaged.
fn originals(steps: &[PathBuf]) -> Option<Originals> {
    let mut found = Originals::new();
    for folder in steps.iter().flat_map(|step| store::steps_in(step)) {
        for entry in Segment::read(&folder).ok()?.into_iter().flat_map(|it| it.entries) {
            let path = node::decode(&entry.path);
            let decides = by_name(&path).is_some()
                || [".gitignore", "exclude", "index"].iter().any(|name| path.ends_with(name));
            if decides {
                found.entry(path).or_insert((entry.before, folder.clone()));
            }
        }
    }
    Some(found)
}

impl Remade {
    /// Whether no one gives such a name to a folder of their own.
    pub fn is_only_for_tools(&self) -> bool {
        !self.plain
    }
}
