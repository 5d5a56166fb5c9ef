//! The settings of RubyGems and Bundler, and how their copies in the jail are told.

use std::path::Path;

use super::Learner;
use super::settings::{Settings, entries, holds_secret};
use super::url::{Url, without_logins};
use crate::error::Result;

const DATA: &str = ".local/share";

impl Learner<'_> {
    pub(super) fn gem(&mut self, settings: &Settings) -> Result<()> {
        let answer = settings.ask()?;
        let get = |name| entries(&answer).filter(move |(key, _)| key == name).map(|(_, it)| it);
        // Ruby was asked without the variables that move its folders.
        let set = ["GEM_HOME", "GEM_PATH"].into_iter().filter_map(|name| self.context.var(name));
        let (usual, data) = (self.context.home.join(DATA), self.users("XDG_DATA_HOME", DATA));
        let moved =
            |it: &str| Path::new(it).strip_prefix(&usual).map_or(it.into(), |rest| data.join(rest));
        let mut folders = Vec::new();
        for folder in set.flat_map(std::env::split_paths).chain(get("gems").map(moved)) {
            if self.share(&folder) || folder.starts_with(&self.context.workspace) {
                // Bundler looks for a gem from git only where it would install one.
                self.link(&folder, &settings.tool.links);
                folders.push(folder.to_string_lossy().into_owned());
            }
        }
        self.set("GEM_HOME", self.own(""));
        self.set("GEM_PATH", folders.join(":"));
        self.set("GEM_SPEC_CACHE", self.own("specs"));
        self.set("BUNDLE_USER_HOME", self.own("bundle"));

        let lines =
            settings.files.iter().flat_map(|(file, text)| text.lines().map(move |it| (file, it)));
        let saved = lines.filter_map(|(file, line)| {
            let (key, value) = line.split_once(": ")?;
            Some((file.clone(), key, value.trim().trim_matches(['"', '\''])))
        });
        let set = settings.vars.iter().map(|(key, value)| (format!("${key}"), &**key, &**value));
        let all: Vec<_> =
            set.chain(saved).filter(|(_, key, _)| key.starts_with("BUNDLE_")).collect();

        let is_mirror = |key: &str| key.starts_with("BUNDLE_MIRROR__");
        let mirrors =
            all.iter().filter(|(_, key, url)| is_mirror(key) && Url::parse(url).is_some());
        for text in get("index").chain(mirrors.map(|(.., url)| *url)) {
            let url = self.allow(text)?;
            if get("default").filter_map(Url::parse).any(|default| default.host == url.host) {
                // Bundler reads the default source's index from a host beside it.
                self.allow(&format!("https://index.{}", url.host))?;
            }
            let host = url.host.to_string().to_uppercase().replace('.', "__").replace('-', "___");
            let variable = format!("BUNDLE_{host}");
            let saved = all.iter().find(|(_, key, _)| *key == variable);
            let saved = saved.map(|(from, _, login)| {
                (from.clone(), format!("{login}{}", if login.contains(':') { "" } else { ":" }))
            });
            if let Some((from, login)) = saved.or_else(|| settings.login(&url)) {
                let stand_in = self.hold(&url, &from, &login, "skilljail:")?;
                self.set(&variable, stand_in.unwrap_or_default());
            }
        }

        // The last line for a key wins.
        let kept = all.iter().rev().filter(|(_, key, _)| settings.tool.keeps(key));
        let kept = kept.filter(|(_, key, value)| is_mirror(key) || !holds_secret(value));
        let kept = kept.map(|(_, key, value)| format!("{key}: {:?}\n", without_logins(value)));
        self.write("bundle/config", format!("---\n{}", kept.collect::<String>()));
        let sources: Vec<&str> = get("index").collect();
        let gemrc = self.write("gemrc", format!(":sources: {sources:?}\n"));
        self.set("GEMRC", gemrc);
        Ok(())
    }
}
