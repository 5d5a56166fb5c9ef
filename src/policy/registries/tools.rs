//! For each tool: which registries its settings name, and how its copy in the jail is told.

use std::collections::BTreeMap;
use std::path::Path;

use memchr::memmem;
use miniserde::{Deserialize, json};

use super::Learner;
use super::settings::{Settings, Tool, entries, holds_secret};
use super::url::{Url, without_logins};
use crate::error::{Error, Result};

const SPARSE: &str = "sparse+";

impl Learner<'_> {
    pub(super) fn learn(&mut self, settings: &Settings) -> Result<()> {
        match settings.tool.name.as_str() {
            "npm" => self.npm(settings),
            "pnpm" => self.pnpm(settings),
            "yarn" => self.yarn(settings),
            "bun" => self.bun(settings),
            "corepack" => self.corepack(),
            "poetry" => self.poetry(),
            "pip" => self.pip(settings),
            "uv" => self.uv(settings),
            "go" => self.go(settings),
            "maven" => self.maven(settings),
            "gradle" => self.gradle(settings),
            "gem" => self.gem(settings),
            _ => self.cargo(settings),
        }
    }

    /// A shell drops a variable with a name such as `@scope:registry`, so these go into a file.
    fn npm(&mut self, settings: &Settings) -> Result<()> {
        self.global_packages(settings);
        let (answer, mut file) = (settings.ask()?, String::new());
        let is_registry = |key: &str| key == "registry" || key.ends_with(":registry");
        for (key, value) in json_lines(&answer).filter(|(key, _)| is_registry(key)) {
            let url = self.allow(value)?;
            file += &format!("{key}={url}\n");
            let own = format!("//{}{}/", url.authority, url.path);
            for (from, key, value) in settings.entries() {
                let Some((scope, "_authToken" | "_auth")) = key.rsplit_once(':') else { continue };
                if !own.starts_with(&format!("{}/", scope.trim_end_matches('/'))) {
                    continue;
                }
                let name = value.strip_prefix("${").and_then(|rest| rest.strip_suffix('}'));
                let Some(value) = name.map_or(Some(value), |it| settings.var(it)) else { continue };
                if let Some(stand_in) = self.hold(&url, from, value, "")? {
                    let variable = format!("SKILLJAIL_NPM_LOGIN_{}", self.found.secrets.len());
                    file += &format!("{key}=${{{variable}}}\n");
                    self.set(&variable, stand_in);
                }
                break;
            }
        }
        if !file.lines().any(|line| line.starts_with("registry=")) {
            return Err(Error::new("npm does not tell"));
        }
        let kept = settings.entries().filter(|(_, key, _)| settings.tool.keeps(key));
        // The last line for a key counts, and the files come with the weightiest first.
        for (_, key, value) in Vec::from_iter(kept).into_iter().rev() {
            file += &format!("{key}={value}\n");
        }
        self.show_global_npmrc(settings);
        // pnpm and Yarn read the user's file, but not npm's global one.
        let path = self.write("registries", file);
        self.set("npm_config_userconfig", path);
        Ok(())
    }

    fn pip(&mut self, settings: &Settings) -> Result<()> {
        let answer = settings.ask()?;
        let get = |name| entries(&answer).find(|(key, _)| key == name).map_or("", |(_, it)| it);
        self.python = Url::parse(get("default")).zip(Some(get("download").to_owned()));
        let urls = self.indexes(get("index").split(' '), settings)?;
        let plain = get("index").split(' ').filter_map(Url::parse).filter(|url| !url.tls);
        self.set("PIP_TRUSTED_HOST", plain.map(|url| url.authority).collect::<Vec<_>>().join(" "));
        self.set("PIP_INDEX_URL", urls[0].clone());
        self.set("PIP_EXTRA_INDEX_URL", urls[1..].join(" "));
        Ok(())
    }

    fn uv(&mut self, settings: &Settings) -> Result<()> {
        let all: Vec<_> = settings.entries().collect();
        let vars = |names: [&'static str; 2]| names.into_iter().filter_map(|it| settings.var(it));
        let mut default = Vec::from_iter(vars(["UV_DEFAULT_INDEX", "UV_INDEX_URL"]));
        let mut extra = Vec::from_iter(
            vars(["UV_INDEX", "UV_EXTRA_INDEX_URL"]).flat_map(str::split_whitespace),
        );
        for (file, key, value) in &all {
            let is_set = |flag| all.contains(&(file, key.replace(".url", flag), "true"));
            match key.trim_start_matches("pip.").split('.').collect::<Vec<_>>()[..] {
                ["index-url"] => default.push(value),
                ["extra-index-url"] => extra.extend(value.split(['"', '\'']).skip(1).step_by(2)),
                ["index", _, "url"] if is_set(".default") => default.push(value),
                ["index", _, "url"] if is_set(".explicit") => drop(self.allow(value)?),
                ["index", _, "url"] => extra.push(value),
                _ => {}
            }
        }
        let help = if default.is_empty() { settings.ask()? } else { String::new() };
        default.extend(help.split("default: <").skip(1).filter_map(|it| it.split('>').next()));
        let first = *default.first().ok_or_else(|| Error::new("uv does not tell"))?;
        // A variable may give an index a name, as in `NAME=URL`.
        let urls = [first].into_iter().chain(extra);
        let urls =
            urls.map(|it| it.split_once("=http").map_or(it, |(name, _)| &it[name.len() + 1..]));
        let urls = self.indexes(urls, settings)?;
        if help.is_empty() {
            self.set("UV_DEFAULT_INDEX", urls[0].clone());
        } else if self.python.is_none() {
            self.warn(Error::new("without pip, the download host of uv's index is not known"));
        }
        self.set("UV_INDEX", urls[1..].join(" "));
        Ok(())
    }

    /// Allows Python indexes, and returns their addresses for the jail.
    fn indexes<'t>(
        &mut self,
        urls: impl Iterator<Item = &'t str>,
        settings: &Settings,
    ) -> Result<Vec<String>> {
        let index = |text| {
            let url = self.allow(text)?;
            if let Some((_, download)) = self.python.clone().filter(|(it, _)| it.host == url.host) {
                self.allow(&download)?;
            }
            self.with_login(&url, settings)
        };
        urls.map(index).collect()
    }

    fn go(&mut self, settings: &Settings) -> Result<()> {
        let answer = settings.ask()?;
        let modules = json_lines(&answer).find(|(name, _)| *name == "GOMODCACHE");
        // The downloads in Go's cache are laid out as a proxy's are.
        let modules = modules.map(|(_, it)| it).filter(|it| self.share(it.as_ref()));
        let cache = modules.map(|it| format!("file://{it}/cache/download"));
        for (name, value) in json_lines(&answer).filter(|(name, _)| *name != "GOMODCACHE") {
            let mut value = value.to_owned();
            if name == "GOFLAGS" {
                value += " -modcacherw";
            } else if name == "GONOPROXY" && !self.is_online {
                value = "none".to_owned();
            } else if name == "GOPROXY" {
                // `direct` fetches from each module's own host, which no setting names.
                let proxies = value.split([',', '|']).filter(|it| !["direct", "off"].contains(it));
                let proxy = |text| {
                    self.allow(&with_scheme(text)).and_then(|it| self.with_login(&it, settings))
                };
                let mut proxies = proxies.map(proxy).collect::<Result<Vec<_>>>()?;
                // The cache's lists of versions are old, so a proxy that can be reached comes first.
                let at = if self.is_online { proxies.len() } else { 0 };
                proxies.splice(at..at, cache.clone());
                value = proxies.join(",");
                if value.is_empty() {
                    return Err(Error::new("GOPROXY names no proxy"));
                }
            } else if name == "GOSUMDB" && value != "off" {
                // It is `NAME`, `NAME+KEY`, or either with an address after it.
                let address = value.split_once(' ').map(|(_, address)| address);
                self.allow(&with_scheme(address.or(value.split('+').next()).unwrap_or_default()))?;
            }
            self.set(name, value);
        }
        Ok(())
    }

    /// No variable can replace the default registry, so this goes into a file.
    fn cargo(&mut self, settings: &Settings) -> Result<()> {
        let users = self.users("CARGO_HOME", ".cargo");
        if !self.is_online {
            // Its index is the user's own, which a cargo that fetches would have to write.
            self.folder = "cargo-offline".into();
            self.set("CARGO_HOME", self.own(""));
            self.set("CARGO_CACHE_AUTO_CLEAN_FREQUENCY", "never".to_owned());
        }
        if self.share(&users) {
            self.link(&users, &settings.tool.links);
            if !self.is_online {
                self.link(&users, &settings.tool.offline_links);
            }
        }
        let (mut indexes, mut replacement) = (BTreeMap::new(), None);
        for (name, value) in &settings.vars {
            let name =
                name.strip_prefix("CARGO_REGISTRIES_").and_then(|it| it.strip_suffix("_INDEX"));
            indexes.extend(name.map(|it| (it.to_lowercase().replace('_', "-"), value.as_str())));
        }
        for (_, key, value) in settings.entries() {
            match key.split('.').collect::<Vec<_>>()[..] {
                ["source", "crates-io", "replace-with"] => {
                    replacement = replacement.or(Some(value))
                }
                ["source", name, "registry"] | ["registries", name, "index"] => {
                    indexes.entry(name.to_owned()).or_insert(value);
                }
                _ => {}
            }
        }
        // Fetching an index that is a git repository takes a POST.
        indexes.retain(|name, index| index.starts_with(SPARSE) && name != "crates-io");
        let mut file = "registry.global-credential-providers = [\"cargo:token\"]\n".to_owned();
        match replacement {
            None if !self.is_online => {}
            None => drop(self.crates(&settings.remember(default_index)?, settings)?),
            Some(name) if indexes.contains_key(name) => {
                file += &format!("source.crates-io.replace-with = {name:?}\n");
            }
            Some(name) => return Err(Error::new(format!("`{name}` is not a sparse index"))),
        }
        for (name, index) in indexes {
            let url = self.crates(index, settings)?;
            file += &format!("registries.{name:?}.index = \"{SPARSE}{url}\"\n");
            let variable =
                format!("CARGO_REGISTRIES_{}_TOKEN", name.to_uppercase().replace('-', "_"));
            let set = settings.var(&variable).map(|token| (format!("${variable}"), token));
            let saved =
                settings.entries().find(|(_, key, _)| *key == format!("registries.{name}.token"));
            if let Some((from, token)) = set.or(saved.map(|(file, _, it)| (file.to_owned(), it))) {
                let stand_in = self.hold(&url, &from, token, "")?;
                self.set(&variable, stand_in.unwrap_or_default());
            }
        }
        let config = settings
            .files
            .iter()
            .find(|(name, _)| name.ends_with("/config.toml") || name.ends_with("/config"));
        file.extend(
            config.filter(|_| self.has_fetched).map(|(_, it)| kept_tables(it, settings.tool)),
        );
        self.write("config.toml", file);
        Ok(())
    }

    /// Allows an index, and the download host that the user's cargo has heard from it.
    fn crates(&mut self, index: &str, settings: &Settings) -> Result<Url> {
        #[derive(Deserialize)]
        struct Config {
            dl: String,
        }
        let url = self.allow(index.trim_start_matches(SPARSE))?;
        let is_own = |file: &str| {
            let folder = file.strip_suffix("/config.json").and_then(|it| it.rsplit('/').next());
            folder
                .and_then(|it| it.rsplit_once('-'))
                .is_some_and(|(it, _)| it == url.host.to_string())
        };
        let configs = settings.files.iter().filter(|(file, _)| is_own(file));
        let configs: Vec<Config> = configs.filter_map(|(_, it)| json::from_str(it).ok()).collect();
        if configs.is_empty() && self.is_online {
            let unknown = format!("cargo has yet to learn the download host of {}", url.host);
            self.warn(
                Error::new(unknown).help("run `cargo fetch` in a project once, outside the jail"),
            );
        }
        configs.iter().try_for_each(|config| self.allow(&config.dl).map(drop))?;
        Ok(url)
    }
}

/// The tables of a TOML file, with only the settings that the profile keeps.
fn kept_tables(text: &str, tool: &Tool) -> String {
    let (mut kept, mut table, mut setting) = (String::new(), "", String::new());
    for line in text.lines().map(str::trim).filter(|line| !line.starts_with('#')) {
        if let Some(name) = line.strip_prefix('[').filter(|_| setting.is_empty()) {
            table = name.split(']').next().unwrap_or_default().trim();
            kept.extend(tool.keeps(&format!("{table}.")).then(|| format!("[{table}]\n")));
            continue;
        }
        // An array may go on over several lines.
        setting += &format!("{line}\n");
        if setting.matches('[').count() <= setting.matches(']').count() {
            let setting = std::mem::take(&mut setting);
            let Some((key, _)) = setting.split_once('=') else { continue };
            if tool.keeps(&format!("{table}.{}", key.trim())) && !holds_secret(&setting) {
                kept += &without_logins(&setting);
            }
        }
    }
    kept
}

/// The first address of a sparse index in cargo's own file.
fn default_index(cargo: &Path) -> Option<String> {
    let (bytes, start) = (std::fs::read(cargo).ok()?, format!("{SPARSE}https://"));
    memmem::find_iter(&bytes, &start).find_map(|at| {
        let host = bytes[at + start.len()..].split(|byte| *byte == b'/').next()?;
        Some(Url::parse(&format!("https://{}/", str::from_utf8(host).ok()?))?.to_string())
    })
}

/// The lines of a JSON object that are `"key": "text"`.
fn json_lines(text: &str) -> impl Iterator<Item = (&str, &str)> {
    text.lines().filter_map(|line| match line.split('"').collect::<Vec<_>>()[..] {
        [_, key, ": ", value, _] => Some((key, value)),
        _ => None,
    })
}

fn with_scheme(text: &str) -> String {
    if text.contains("://") { text.to_owned() } else { format!("https://{text}") }
}
