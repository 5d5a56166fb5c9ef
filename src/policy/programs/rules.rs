//! From a rule of the manifest to the files that it lists.

use super::profile::{PROFILE, is_named};
use super::search::{Found, names_in};
use super::{Program, Resolver, trust};
use crate::error::{Error, Result};
use crate::manifest::{Base, PathSpec, ProgramSpec, Rule};
use crate::paths::Resolved;

impl Resolver<'_> {
    pub(super) fn add_rule(&mut self, rule: &Rule<ProgramSpec>) -> Result<()> {
        match &rule.value {
            ProgramSpec::Any => {
                let folders = self.search.folders.iter().map(|folder| folder.real.clone());
                folders.collect::<Vec<_>>().iter().for_each(|folder| self.add_folder(folder, rule));
                Ok(())
            }
            ProgramSpec::Name(name) => self.add_name(name, rule),
            ProgramSpec::Path(spec) => self.add_path(spec, rule),
        }
    }

    fn add_name(&mut self, name: &str, rule: &Rule<ProgramSpec>) -> Result<()> {
        trust::check_name(name.as_ref())?;
        for (shims, missing) in &mut self.search.shims {
            if !missing.is_empty() && shims.join(name).exists() {
                self.programs.warnings.extend(missing.drain(..).map(|it| it.at(&rule.origin)));
            }
        }
        if name == "sh" {
            self.add_systems_shell(&rule.origin)?;
        }
        let found = self.search.all(name.as_ref()).find(|file| self.check_links(file).is_ok());
        match found {
            Some(file) => return self.list(name.to_owned(), &file, rule),
            None if rule.preset.is_some() => {}
            None => self.warn(
                format!("`{name}` is not installed"),
                "install it, or put it on PATH",
                &rule.origin,
            ),
        }
        Ok(())
    }

    fn add_path(&mut self, spec: &PathSpec, rule: &Rule<ProgramSpec>) -> Result<()> {
        let file = Found::at(&self.context.expand(spec))
            .ok_or_else(|| Error::new(format!("`{spec}` is a loop of links")))?;
        let is_bound = matches!(spec.base, Base::Skill | Base::Workspace);
        if is_bound && !file.path.starts_with(self.context.base(spec.base)) {
            self.check_way_out(&file)?;
        }
        self.check_links(&file)?;
        if self.search.shims.iter().any(|(shims, _)| file.path.starts_with(shims)) {
            return Err(Error::new(format!("`{spec}` is a version manager's shim"))
                .help("list the program by its name, which leads to the version that is in use"));
        }
        if file.is_folder() {
            self.add_folder(&Resolved { path: file.path, links: file.links, exists: true }, rule);
        } else if file.is_program() || file.facts.is_none() {
            self.list(spec.to_string(), &file, rule)?;
        } else {
            self.warn(
                format!("`{spec}` is not executable"),
                "list the interpreter that runs it, or chmod +x it",
                &rule.origin,
            );
        }
        Ok(())
    }

    /// The programs directly in a folder, less those that a rule of their own would be refused for.
    fn add_folder(&mut self, folder: &Resolved, rule: &Rule<ProgramSpec>) {
        for name in names_in(&folder.path) {
            if let Some(file) = Found::within(folder, &name).filter(Found::is_program) {
                let _ = self.list(name.to_string_lossy().into_owned(), &file, rule);
            }
        }
    }

    fn list(&mut self, name: String, file: &Found, rule: &Rule<ProgramSpec>) -> Result<()> {
        self.add(file, &rule.origin)?;
        let computes = |name| is_named(name, &PROFILE.interpreters);
        if (computes(file.name()) || computes(file.real_name()))
            && !self.programs.interpreters.contains(&name)
        {
            self.programs.interpreters.push(name.clone());
        }
        if self.programs.listed.iter().all(|it| it.name != name || it.path != file.path) {
            let (path, preset) = (file.path.clone(), rule.preset.clone());
            self.programs.listed.push(Program { name, path, preset });
        }
        Ok(())
    }
}
