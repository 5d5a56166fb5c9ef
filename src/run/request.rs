//! From a skill's name to its policy on this host: the steps that every command shares.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::error::{Error, OrCannot, Result};
use crate::harness::claude_code::install::is_our_command_skill;
use crate::harness::claude_code::{Named, Shelves};
use crate::jail::os::Kernel;
use crate::jail::{Backend, Chooser};
use crate::manifest::{self, Base, Loaded, Manifest, PathSpec, Rule, baseline};
use crate::policy::{Action, Context, Policy, Risk};
use crate::skill::{Bundle, Skill, hash};
use crate::state::{self, Config, State};

pub struct Request {
    pub skill: Skill,
    pub bundle: Bundle,
    /// The skill's own manifest, which is what a lock records.
    pub loaded: Loaded,
    pub baseline: Vec<Manifest>,
    /// The skills that it `uses`, each with the name that the manifest has for it.
    pub used: Vec<(String, Skill)>,
    /// The three above, joined.
    pub manifest: Manifest,
    pub state: State,
    pub config: Config,
    pub context: Context,
    pub policy: Arc<Policy>,
    /// With `--learn`, the policy as the manifest has it.
    pub before_learning: Option<Arc<Policy>>,
}

/// Where a command works, and for whom. Its paths are canonical.
#[derive(Clone)]
pub struct Site {
    pub home: PathBuf,
    pub workspace: PathBuf,
    pub state: State,
    /// `$TMP`, if it is not to be a new folder.
    pub tmp: Option<PathBuf>,
    /// The agent's session, if the command is one of its own.
    pub session: Option<String>,
    /// The workspace as it was given.
    spelt: PathBuf,
}

impl Site {
    /// With no workspace, it is the current folder.
    pub fn new(workspace: Option<&Path>) -> Result<Self> {
        let spelt = workspace.unwrap_or(Path::new(".")).to_owned();
        let workspace = spelt
            .canonicalize()
            .or_cannot(format_args!("open the workspace `{}`", spelt.display()))?;
        if !workspace.is_dir() {
            return Err(Error::new(format!("the workspace `{}` is not a folder", spelt.display())));
        }
        let home = state::home()?;
        Ok(Self { state: State::locate(&home)?, home, workspace, tmp: None, session: None, spelt })
    }

    pub fn shelves(&self) -> Result<Shelves> {
        Shelves::new(&self.home, &self.workspace)
    }

    /// The installed skills, but for SkillJail's own.
    pub fn skills(&self) -> Result<Vec<Skill>> {
        let shelves = self.shelves()?;
        let ours = shelves.config.join("skills/skilljail");
        let is_ours = |skill: &Skill| skill.place == ours && is_our_command_skill(&shelves);
        Ok(shelves.all().into_iter().filter(|skill| !is_ours(skill)).collect())
    }

    /// By its name alone: a folder of that name in the workspace is not an installed skill.
    fn installed(&self, name: &str) -> Result<Skill> {
        match self.shelves()?.named(name, None)? {
            Named::Installed { skill, .. } => Ok(skill),
            Named::Bundled => {
                Err(Error::new(format!("`{name}` is built into Claude Code, and has no files")))
            }
        }
    }
}

impl Request {
    /// The request of a skill in a workspace. Nothing is hashed, and no lock is read.
    pub fn of(skill: Skill, workspace: &Path) -> Result<Self> {
        let site = Site::new(Some(workspace))?;
        let loaded = manifest::load(&skill, None, &site.state)?;
        Self::new(skill, loaded, &site)
    }

    pub fn new(skill: Skill, loaded: Loaded, site: &Site) -> Result<Self> {
        Self::build(skill, |_| Ok(loaded), site)
    }

    pub fn resolve(
        skill: &Path,
        workspace: Option<&Path>,
        manifest: Option<&Path>,
    ) -> Result<Self> {
        let site = Site::new(workspace)?;
        let skill = site.shelves()?.open(skill)?;
        Self::build(skill, |skill| manifest::load(skill, manifest, &site.state), &site)
    }

    pub fn build(
        skill: Skill,
        load: impl FnOnce(&Skill) -> Result<Loaded>,
        site: &Site,
    ) -> Result<Self> {
        let state = site.state.clone();
        let mut context = Context::new(&skill, &site.workspace, &site.home, &state)?;
        context.tmp = site.tmp.clone().unwrap_or(context.tmp);
        context.session = site.session.clone();
        context.spellings.extend(Some(site.spelt.clone()).filter(|path| path.is_absolute()));
        let loaded = load(&skill)?;
        let config = state.config()?;
        let baseline = baseline::load(&state, &site.workspace)?;
        let mut manifest = baseline.iter().try_fold(loaded.manifest.clone(), Manifest::join)?;
        let mut bundle = skill.bundle()?;
        let mut used = Vec::new();
        for rule in &loaded.manifest.uses {
            let other = site.installed(&rule.value).map_err(|error| error.at(&rule.origin))?;
            let rest = globset::escape(other.root.to_string_lossy().trim_start_matches('/'));
            let value = PathSpec { base: Base::Root, rest };
            manifest.read.push(Rule { value, origin: rule.origin.clone(), preset: None });
            bundle.store_links.extend(other.bundle()?.store_links);
            context.spellings.push(other.place.clone());
            used.push((rule.value.clone(), other));
        }
        let policy = Policy::resolve(&manifest, &bundle, &context, &state);
        let policy = policy.map_err(|error| {
            match error.origin.clone().filter(|_| baseline.iter().any(|it| it.is_cause_of(&error)))
            {
                Some(at) => baseline::with_mend(error, Path::new(&at.source.name)),
                None => error,
            }
        })?;
        let (policy, before_learning) = (Arc::new(policy), None);
        Ok(Self {
            skill,
            bundle,
            loaded,
            baseline,
            used,
            manifest,
            state,
            config,
            context,
            policy,
            before_learning,
        })
    }

    /// Adds the shell that a harness starts each command with, if any program may run.
    pub fn with_shell(mut self) -> Result<Self> {
        let has_bash = self.policy.programs.listed.iter().any(|program| program.name == "bash");
        if !self.manifest.programs.is_empty() && !has_bash {
            let shell = manifest::parse("the session's shell", "exec: { allow: [bash] }")?;
            self.manifest.programs.extend(shell.programs);
            self.policy = self.policy_of(&self.manifest)?;
        }
        Ok(self)
    }

    /// Lets any installed program start. Files and network stay as they are.
    pub fn learn(&mut self) -> Result<()> {
        let mut manifest = self.manifest.clone();
        manifest.programs.extend(manifest::parse("--learn", "exec: { allow: ['*'] }")?.programs);
        let wider = self.policy_of(&manifest)?;
        self.before_learning = Some(std::mem::replace(&mut self.policy, wider));
        Ok(())
    }

    fn policy_of(&self, manifest: &Manifest) -> Result<Arc<Policy>> {
        Policy::resolve(manifest, &self.bundle, &self.context, &self.state).map(Arc::new)
    }

    /// The hash of all that decides the rights: the manifest, the baseline and where the used
    /// skills are. [`Self::with_shell`] leaves it as it is.
    pub fn manifest_sha256(&self) -> String {
        let manifests = std::iter::once(&self.loaded.manifest).chain(&self.baseline);
        let used = hash::sha256(self.used.iter().map(|(_, skill)| &skill.root));
        let lines = |it: &Manifest| [it.lines(), self.policy.registries.lines(it)].concat();
        hash::sha256(manifests.map(|manifest| hash::sha256(lines(manifest))).chain([used]))
    }

    pub fn risk(&self) -> Risk {
        Risk::of(&self.manifest, &self.policy, &self.context)
    }

    /// The canonical path of a folder that a command can start in: the workspace, or a readable
    /// folder inside it.
    pub fn reachable(&self, folder: &Path) -> Option<PathBuf> {
        let (folder, workspace) = (folder.canonicalize().ok()?, &self.context.workspace);
        let is_readable = || self.policy.decide(Action::Read(&folder)).is_ok();
        let is_inside = folder.starts_with(workspace) && folder.is_dir() && is_readable();
        (is_inside || folder == *workspace).then_some(folder)
    }

    pub fn chooser(&self, asked: Option<Backend>) -> Chooser<'_> {
        Chooser {
            kernel: Kernel::probe(),
            asked,
            accepted: &self.config.accept,
            context: &self.context,
            learn: self.before_learning.is_some(),
        }
    }
}
