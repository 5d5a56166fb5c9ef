//! Node's global packages, and the settings of pnpm, Yarn and Bun. Each of those also reads the file
//! that is made from npm's.

use std::path::Path;

use super::Learner;
use super::settings::{Settings, holds_secret};
use super::url::without_logins;
use crate::error::Result;
use crate::paths::Link;
use crate::policy::programs::Derived;

const PNPM_HOME: &str =
    if cfg!(target_os = "macos") { "Library/pnpm" } else { ".local/share/pnpm" };

impl Learner<'_> {
    /// pnpm puts its store into the project if it cannot link from elsewhere, so it is given one. It
    /// refuses a `node_modules` that names another store, so that one is shown at the usual path.
    pub(super) fn pnpm(&mut self, settings: &Settings) -> Result<()> {
        let in_data = self.context.var("XDG_DATA_HOME").map(|data| Path::new(data).join("pnpm"));
        let users = self.context.var("PNPM_HOME").map(Into::into).or(in_data);
        let users = users.unwrap_or_else(|| self.context.home.join(PNPM_HOME));
        if self.share(&users) {
            self.link(&users, &settings.tool.links);
        }
        self.set("PNPM_HOME", self.own(""));
        let chosen = settings.entries().find(|(_, key, _)| key == "store-dir");
        let chosen = chosen.map(|(.., it)| self.context.home.join(it.trim_start_matches("~/")));
        let own = self.own("store");
        self.write("store/.keep", String::new());
        let at = chosen.unwrap_or(users.join("store"));
        self.programs.links.push(Link { at, target: own.clone().into() });
        self.set("npm_config_store_dir", own.clone());
        self.set("pnpm_config_store_dir", own);
        Ok(())
    }

    pub(super) fn corepack(&mut self) -> Result<()> {
        let users = self.users("COREPACK_HOME", ".cache/node/corepack");
        if self.share(&users) {
            self.set("COREPACK_HOME", self.own(""));
            self.link(&users, &self.tool.links);
        }
        Ok(())
    }

    /// Shares the packages under the user's own prefix, and passes on the two settings by which
    /// `npm root -g` and `require` find them.
    pub(super) fn global_packages(&mut self, settings: &Settings) {
        if !self.has_fetched {
            return;
        }
        let stored = || settings.entries().find(|it| it.1 == "prefix").map(|it| it.2);
        let set = settings.var("npm_config_prefix").or(settings.var("NPM_CONFIG_PREFIX"));
        if let Some(value) = set.or_else(stored) {
            let in_home = ["~/", "${HOME}/"].into_iter().find_map(|home| value.strip_prefix(home));
            let prefix = in_home.map_or(value.into(), |rest| self.context.home.join(rest));
            if self.read(&prefix.join("lib/node_modules"), false) {
                self.set("npm_config_prefix", prefix.to_string_lossy().into_owned());
            }
        }
        let Some(path) = self.context.var("NODE_PATH") else { return };
        // Any other folder needs a rule, as it may hold more than packages.
        for folder in std::env::split_paths(path).filter(|it| it.ends_with("node_modules")) {
            self.read(&folder, false);
        }
        self.set("NODE_PATH", path.to_string_lossy().into_owned());
    }

    /// Yarn 1 stops if the installation's own file is there and cannot be read. So that is readable,
    /// unless it may hold a login.
    pub(super) fn show_global_npmrc(&mut self, settings: &Settings) {
        for (name, text) in &settings.files {
            let path = Path::new(name);
            if path.ends_with("etc/npmrc")
                && path.canonicalize().is_ok_and(|real| real == path)
                && !holds_secret(text)
                && without_logins(text) == *text
            {
                let origin = self.rule.origin.clone();
                self.programs.read.push(Derived { path: path.into(), origin });
            }
        }
    }

    /// Yarn 1 has lines of `key "value"`, and later versions `key: value`.
    pub(super) fn yarn(&mut self, settings: &Settings) -> Result<()> {
        let get = |key: &str| {
            let mut lines = settings.files.iter().flat_map(|(_, text)| text.lines());
            let value = lines.find_map(|line| line.strip_prefix(key)?.strip_prefix([' ', ':']))?;
            Some(value.trim().trim_matches(['"', '\'']))
        };
        if let Some(registry) = settings.var("YARN_REGISTRY").or(get("registry")) {
            let url = self.allow(registry)?;
            self.set("YARN_REGISTRY", url.to_string());
        }
        let names = ["YARN_NPM_REGISTRY_SERVER", "YARN_NPM_AUTH_TOKEN"];
        self.registry(names, [get("npmRegistryServer"), get("npmAuthToken")], settings)
    }

    /// The setting is an address, or a table with `url` and `token`.
    pub(super) fn bun(&mut self, settings: &Settings) -> Result<()> {
        let get = |name: &str| settings.entries().find(|it| it.1 == name).map(|it| it.2);
        let plain = get("install.registry");
        let field = |name: &str| {
            let fields = plain.and_then(|it| it.strip_prefix('{')).unwrap_or_default().split(',');
            let inline = fields.filter_map(|it| it.split_once('=')).find(|it| it.0.trim() == name);
            let inline = inline.and_then(|(_, value)| value.split(['"', '\'']).nth(1));
            inline.or(get(&format!("install.registry.{name}")))
        };
        let names = ["BUN_CONFIG_REGISTRY", "BUN_CONFIG_TOKEN"];
        self.registry(names, [field("url").or(plain), field("token")], settings)
    }

    /// Passes on a registry and its token, from the user's variables of these names or else from a file.
    fn registry(
        &mut self,
        names: [&str; 2],
        stored: [Option<&str>; 2],
        settings: &Settings,
    ) -> Result<()> {
        let [registry, token] = [0, 1].map(|at| settings.var(names[at]).or(stored[at]));
        let Some(registry) = registry else { return Ok(()) };
        let url = self.allow(registry)?;
        self.set(names[0], url.to_string());
        let token = token.and_then(|it| match it.strip_prefix('$') {
            Some(name) => self.context.var(name.trim_matches(['{', '}']))?.to_str(),
            None => Some(it),
        });
        if let Some(token) = token {
            let from = format!("{}'s settings", self.tool.name);
            let stand_in = self.hold(&url, &from, token, "")?;
            self.set(names[1], stand_in.unwrap_or_default());
        }
        Ok(())
    }
}
