//! The package registries that the user's own tools are set to use, which a `-dev` preset may read.
//! Nothing here comes from the skill or the workspace.

mod settings;
mod tools;
mod url;

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use rustix::fs::{Mode, OFlags};

use self::settings::{Settings, TOOLS};
use self::url::{Url, without_logins};
use super::Context;
use super::net::Net;
use super::secrets::{self, Held, Place, Secret, Source};
use crate::error::{Error, OrCannot, Result};
use crate::manifest::{Manifest, Rule};
use crate::store::Store;

#[derive(Clone, Debug, Default)]
pub struct Registries {
    /// Each tool's name, with a host and port that it reads from.
    places: Vec<(String, String)>,
    /// The tool, name and text of each file of settings for the jail. They hold no login.
    files: Vec<(String, &'static str, String)>,
    pub(super) env: Vec<(String, String)>,
    pub(super) secrets: Vec<Secret>,
    pub warnings: Vec<Error>,
}

impl Registries {
    /// Adds the registries to `net`. A tool that cannot tell gives a warning.
    pub fn resolve(manifest: &Manifest, net: &mut Net, context: &Context, state: &Store) -> Self {
        let (mut found, mut python) = (Self::default(), None);
        for rule in &manifest.registries {
            let Some(tool) = TOOLS.iter().find(|tool| tool.name == rule.value) else { continue };
            found.env.extend(tool.jail.clone().unwrap_or_default());
            let mut learner = Learner { found: &mut found, net, rule, context, python };
            let learnt = Settings::read(tool, context, state)
                .and_then(|settings| settings.map_or(Ok(()), |it| learner.learn(&it)));
            if let Err(cause) = learnt {
                learner.warn(Error::new(format!("cannot learn {}'s registry: {cause}", tool.name)));
            }
            python = learner.python;
        }
        found
    }

    /// The places that this manifest's own presets reach, each with its tool.
    pub fn of<'a>(&'a self, manifest: &'a Manifest) -> impl Iterator<Item = &'a (String, String)> {
        self.places
            .iter()
            .filter(|(tool, _)| manifest.registries.iter().any(|it| it.value == *tool))
    }

    /// What a lock records of them.
    pub fn lines(&self, manifest: &Manifest) -> Vec<String> {
        let line = |(tool, place): &(String, String)| {
            let is_own = |it: &Secret| {
                it.name == login_name(tool) && it.places.iter().any(|it| it.to_string() == *place)
            };
            let login = if self.secrets.iter().any(is_own) { " with your login" } else { "" };
            format!("{tool} registry {place}{login}")
        };
        let mut lines: Vec<String> = self.of(manifest).map(line).collect();
        lines.sort();
        lines
    }

    /// Puts the settings where the jail's tools look.
    pub fn write_settings(&self, context: &Context, state: &Store) -> Result<()> {
        for (tool, name, text) in &self.files {
            let folder = state.folder(&context.private)?.join(tool);
            replace(&folder, name, &context.run, text)
                .or_cannot(format_args!("write {}", folder.join(name).display()))?;
        }
        Ok(())
    }
}

/// A jail may be at work on the folder and on all in it, so no link is followed.
fn replace(folder: &Path, name: &str, draft: &str, text: &str) -> io::Result<()> {
    let _ = fs::create_dir(folder);
    let flags = OFlags::NOFOLLOW | OFlags::CLOEXEC;
    let folder = rustix::fs::open(folder, flags | OFlags::DIRECTORY, Mode::empty())?;
    let flags = flags | OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL;
    let file = rustix::fs::openat(&folder, draft, flags, Mode::RUSR | Mode::WUSR)?;
    File::from(file).write_all(text.as_bytes())?;
    Ok(rustix::fs::renameat(&folder, draft, &folder, name)?)
}

fn login_name(tool: &str) -> String {
    format!("{tool} login")
}

struct Learner<'a> {
    found: &'a mut Registries,
    net: &'a mut Net,
    /// It names the tool.
    rule: &'a Rule,
    context: &'a Context,
    /// Python's default index and its download host, which only pip can tell.
    python: Option<(Url, String)>,
}

impl Learner<'_> {
    fn allow(&mut self, text: &str) -> Result<Url> {
        let unfit = || Error::new(format!("`{}` is not a web address", without_logins(text)));
        let url = Url::parse(text).ok_or_else(unfit)?;
        let place = (self.rule.value.clone(), url.place());
        if !self.found.places.contains(&place) {
            self.net.add_registry(&place.1)?;
            self.found.places.push(place);
        }
        Ok(url)
    }

    /// Keeps the login that `from` sets outside the jail. Its stand-in begins with `start`.
    fn hold(&mut self, url: &Url, from: &str, login: &str, start: &str) -> Result<Option<String>> {
        let (name, place) = (login_name(&self.rule.value), url.place());
        if !self.net.is_read_only(&url.host, url.port) {
            let message = format!("your {name} is withheld: a rule allows writing to {place}");
            self.found.warnings.push(Error::new(message).at(&self.rule.origin));
            return Ok(None);
        }
        let stand_in = start.to_owned() + &secrets::stand_in(None, self.context)?;
        let source = Source::Setting { from: from.to_owned(), value: Held(login.to_owned()) };
        let (places, source) = (vec![Place::parse(&place, self.net)?], Some(source));
        self.found.secrets.push(Secret { name, places, source, stand_in: stand_in.clone() });
        Ok(Some(stand_in))
    }

    /// The address for the jail. One stand-in takes the place of both the user and the password.
    fn with_login(&mut self, url: &Url, settings: &Settings) -> Result<String> {
        let held = settings.login(url).map(|(from, it)| self.hold(url, &from, &it, "skilljail:"));
        Ok(held.transpose()?.flatten().map_or(url.to_string(), |login| url.with_login(&login)))
    }

    fn set(&mut self, name: &str, value: String) {
        self.found.env.extend((!value.is_empty()).then(|| (name.to_owned(), value)));
    }

    /// Returns the file's path, which is in the tool's own part of the private folder.
    fn write(&mut self, name: &'static str, text: String) -> String {
        let tool = &self.rule.value;
        self.found.files.push((tool.clone(), name, text));
        self.context.private.join(tool).join(name).to_string_lossy().into_owned()
    }

    fn warn(&mut self, warning: Error) {
        let mend = "`skilljail grant SKILL network:HOST` allows the host that a denial names";
        self.found.warnings.push(warning.at(&self.rule.origin).help(mend));
    }
}
