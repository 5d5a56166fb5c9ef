//! The user's settings for one tool, and what the tool says under them.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::time::Duration;

use miniserde::Deserialize;

use super::url::{Url, without_logins};
use crate::error::{Error, Result};
use crate::paths;
use crate::policy::Context;
use crate::policy::environment::looks_secret;
use crate::policy::programs::HostCommand;
use crate::profiles::{self, List};
use crate::skill::hash::sha256;
use crate::store::{self, Store};
use crate::text::wildcard_matches;
use crate::textfile;

const MAX_BYTES: usize = 1 << 20;
const ANSWER_TIME: Duration = Duration::from_secs(20);

profiles::embed!(pub static TOOLS: Vec<Tool> = "registries.yaml");

/// The profile explains each field.
#[derive(Deserialize)]
pub struct Tool {
    pub name: String,
    ask: Vec<String>,
    variables: Vec<String>,
    files: Vec<String>,
    pub keep: List<String>,
    pub fetched: List<String>,
    pub starts: List<String>,
    pub links: List<String>,
    #[serde(rename = "offline-links")]
    pub offline_links: List<String>,
    pub jail: Option<BTreeMap<String, String>>,
}

impl Tool {
    /// Whether one of the user's settings, by its name, is passed on to the jail.
    pub fn keeps(&self, name: &str) -> bool {
        let (dropped, kept): (Vec<_>, Vec<_>) =
            self.keep.iter().partition(|it| it.starts_with('!'));
        kept.iter().any(|pattern| wildcard_matches(pattern, name))
            && !dropped.iter().any(|pattern| wildcard_matches(&pattern[1..], name))
    }
}

/// Whether any word of a setting names a credential, as in `-Dhttp.proxyPassword=`.
pub fn holds_secret(text: &str) -> bool {
    text.split(|it: char| !it.is_ascii_alphanumeric()).any(looks_secret)
}

pub struct Settings<'a> {
    pub tool: &'a Tool,
    command: HostCommand,
    context: &'a Context,
    state: &'a Store,
    pub vars: Vec<(String, String)>,
    /// Each file's path and text, the one that counts most first.
    pub files: Vec<(String, String)>,
}

impl<'a> Settings<'a> {
    /// None if the tool is not installed.
    pub fn read(tool: &'a Tool, context: &'a Context, state: &'a Store) -> Result<Option<Self>> {
        let Some(command) = HostCommand::find(&tool.ask, context) else { return Ok(None) };
        let prefix = command.program().ancestors().nth(2).unwrap_or(Path::new("/"));
        let mut files = Vec::new();
        for path in tool.files.iter().flat_map(|pattern| expand(pattern, prefix, context)) {
            let Some(real) = paths::resolve(&path).ok().filter(|real| real.exists) else {
                continue;
            };
            let name = context.abbreviate(&path);
            let mut places = real.links.iter().map(|link| &link.at).chain([&real.path]);
            if places.any(|place| context.may_be_planted(place)) {
                return Err(Error::new(format!("a skill could have written `{name}`")));
            }
            let file = textfile::read(&real.path, MAX_BYTES);
            files.extend(file.map(|file| (name, file.text.clone())));
        }
        let is_wanted = |name: &str| {
            tool.variables.iter().any(|pattern| wildcard_matches(pattern, name))
                || [format!("${{{name}}}"), format!("${{env.{name}}}")]
                    .iter()
                    .any(|used| files.iter().any(|(_, text)| text.contains(used)))
        };
        let vars = context.env.iter().filter_map(|(name, value)| name.to_str().zip(value.to_str()));
        let vars = vars.filter(|(name, value)| !value.is_empty() && is_wanted(name));
        let vars = vars.map(|(name, value)| (name.to_owned(), value.to_owned())).collect();
        Ok(Some(Self { tool, command, context, state, vars, files }))
    }

    pub fn var(&self, name: &str) -> Option<&str> {
        self.vars.iter().find(|(known, _)| known == name).map(|(_, value)| value.as_str())
    }

    /// The settings of all files, each with its file.
    pub fn entries(&self) -> impl Iterator<Item = (&str, String, &str)> {
        let files = self.files.iter().map(|(file, text)| (file.as_str(), text));
        files.flat_map(|(file, text)| entries(text).map(move |(key, value)| (file, key, value)))
    }

    /// Where a host's login is set, in an address or else in a netrc, and its `user:password`.
    pub fn login(&self, url: &Url) -> Option<(String, String)> {
        let vars = self.vars.iter().map(|(name, value)| (format!("${name}"), value));
        let mut texts = vars.chain(self.files.iter().map(|(file, text)| (file.clone(), text)));
        texts
            .find_map(|(from, text)| Some((from, url.login_in(text).or_else(|| netrc(text, url))?)))
    }

    /// What the tool's command prints.
    pub fn ask(&self) -> Result<String> {
        self.remember(|_| self.run())
    }

    /// What `find` makes of the tool's file, less any login. It is kept in the state folder until
    /// the tool or its settings change.
    pub fn remember(&self, find: impl FnOnce(&Path) -> Option<String>) -> Result<String> {
        let program = self.command.program();
        let facts = program.metadata().map(|it| (it.ino(), it.size(), it.mtime())).ok();
        let stamp =
            sha256([format!("{:?}", (program, facts, &self.tool.ask, &self.vars, &self.files))]);
        let (head, name) = (format!("1 {stamp}\n"), &self.tool.name);
        let kept = self.state.read_up_to(format!("registries/{name}"), MAX_BYTES).ok().flatten();
        if let Some(answer) = kept.as_ref().and_then(|file| file.text.strip_prefix(&head)) {
            return Ok(answer.to_owned());
        }
        let silent = || Error::new(format!("{} does not tell", program.display()));
        let answer = without_logins(&find(program).filter(|it| !it.is_empty()).ok_or_else(silent)?);
        // Without a copy, the next launch only asks again.
        if let Ok(folder) = self.state.folder("registries") {
            let _ = store::write_atomic(&folder.join(name), head + &answer);
        }
        Ok(answer)
    }

    /// Only the lines that name a registry are taken: the rest may hold any secret.
    fn run(&self) -> Option<String> {
        let vars = self.vars.iter().map(|(name, value)| (name.into(), value.into()));
        let home = (OsString::from("HOME"), self.context.home.clone().into());
        let mut child = self.command.command(vars.chain([home])).spawn().ok()?;
        let (stdout, (sender, receiver)) = (child.stdout.take()?, mpsc::channel());
        std::thread::spawn(move || {
            sender.send(std::io::read_to_string(stdout.take(MAX_BYTES as u64)))
        });
        let output = receiver.recv_timeout(ANSWER_TIME).inspect_err(|_| drop(child.kill()));
        let output = child.wait().ok()?.success().then_some(output.ok()?.ok()?)?;
        let is_wanted = |line: &&str| {
            let key = line
                .trim_start_matches([' ', '\t', '"'])
                .split(['"', ' '])
                .next()
                .unwrap_or_default();
            // The answer is stored, and flags such as `-ldflags=-X=main.token=...` hold secrets.
            key.starts_with("GO") && !(key == "GOFLAGS" && holds_secret(line))
                || ["registry", "index", "default", "download", "gems"]
                    .iter()
                    .any(|it| key.ends_with(it))
                || line.contains("default: <")
        };
        Some(output.lines().filter(is_wanted).map(|line| format!("{line}\n")).collect())
    }
}

fn expand(pattern: &str, prefix: &Path, context: &Context) -> Vec<PathBuf> {
    let (first, rest) = pattern.split_once('/').unwrap_or((pattern, ""));
    let start = match (first, first.strip_prefix('$').and_then(|name| context.var(name))) {
        (_, Some(value)) => Path::new("/").join(value),
        ("", _) => "/".into(),
        ("~", _) => context.home.clone(),
        ("{prefix}", _) => prefix.to_owned(),
        ("$CARGO_HOME", _) => context.home.join(".cargo"),
        ("$GRADLE_USER_HOME", _) => context.home.join(".gradle"),
        _ => return Vec::new(),
    };
    let Some((above, below)) = rest.split_once("/*/") else {
        return vec![start.join(rest).components().collect()];
    };
    let folders = start.join(above).read_dir().into_iter().flatten().flatten();
    let mut paths: Vec<PathBuf> = folders.map(|folder| folder.path().join(below)).collect();
    paths.sort();
    paths
}

/// The one-line settings of an INI or TOML file, as `table.key`. The tables of a TOML array are
/// numbered, as in `index.0.url`.
pub fn entries(text: &str) -> impl Iterator<Item = (String, &str)> {
    let (mut table, mut count) = (String::new(), 0..);
    text.lines().map(str::trim).filter_map(move |line| {
        if let Some((name, _)) = line.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
            table = match name.strip_prefix('[') {
                Some(name) => format!("{name}.{}.", count.next()?),
                None => format!("{name}."),
            };
            return None;
        }
        let (key, value) = line.split_once('=').filter(|_| !line.starts_with(['#', ';']))?;
        let value = value.trim();
        let quote = value.chars().next().filter(|first| ['"', '\''].contains(first));
        let value = quote.map_or(value.split(" #").next(), |quote| value.split(quote).nth(1))?;
        Some((format!("{table}{}", key.trim()).replace(['"', '\''], ""), value.trim()))
    })
}

fn netrc(text: &str, url: &Url) -> Option<String> {
    let words: Vec<&str> = text.split_whitespace().collect();
    let host = url.host.to_string();
    let at = words.windows(2).position(|pair| pair == ["machine", &host])?;
    let own = words[at + 2..].chunks_exact(2);
    let own = own.take_while(|pair| !["machine", "default"].contains(&pair[0]));
    let field = |name| own.clone().find(|pair| pair[0] == name).map(|pair| pair[1]);
    Some(format!("{}:{}", field("login").unwrap_or_default(), field("password")?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn settings_are_read_from_ini_and_toml() {
        let text = "//a.test/:_auth=YQ==\n; b = 1\n[source.\"c\"] # d\ne = 'f # g' # h\n\
                    [[index]]\nurl = \"i\"\n[[index]]\ndefault = true # j\n";
        let found: Vec<String> = entries(text).map(|(key, it)| format!("{key} {it}")).collect();
        let expected =
            ["//a.test/:_auth YQ==", "source.c.e f # g", "index.0.url i", "index.1.default true"];
        assert_eq!(found, expected);
    }

    #[test]
    fn a_netrc_gives_a_host_its_own_login_and_never_the_default() {
        let text = "machine a.test login me\nmachine b.test\n login you password yours\n\
                    default login all password general";
        let login = |url| netrc(text, &Url::parse(url).unwrap());
        assert_eq!(login("https://b.test:8443/x").unwrap(), "you:yours");
        assert_eq!([login("https://a.test"), login("https://c.test")], [None, None]);
    }
}
