//! Node's global packages, wherever the user has told npm to put them.

use std::path::PathBuf;

use super::{Resolver, header};
use crate::error::Origin;
use crate::policy::Context;

const MAX_SETTINGS: u64 = 1 << 20;

impl Resolver<'_> {
    /// Makes them readable, and passes on the two settings by which `npm root -g` and `require` find them.
    pub(super) fn add_global_packages(&mut self, origin: &Origin) {
        let context = self.context;
        if let Some(prefix) = prefix(context)
            && self.programs.add_fetched(&prefix.join("lib/node_modules"), false, origin, context)
        {
            self.programs.env.push(("npm_config_prefix".to_owned(), prefix.into()));
        }
        let Some(path) = context.var("NODE_PATH") else { return };
        // Any other folder needs a rule, as it may hold more than packages.
        for folder in std::env::split_paths(path).filter(|it| it.ends_with("node_modules")) {
            self.programs.add_fetched(&folder, false, origin, context);
        }
        self.programs.env.push(("NODE_PATH".to_owned(), path.to_owned()));
    }
}

fn prefix(context: &Context) -> Option<PathBuf> {
    if let Some(set) = context.var("npm_config_prefix").or(context.var("NPM_CONFIG_PREFIX")) {
        return Some(set.into());
    }
    let file = context.home.join(".npmrc").canonicalize().ok()?;
    let text = header::contents(&file, MAX_SETTINGS).filter(|_| !context.may_be_planted(&file))?;
    let text = String::from_utf8_lossy(&text);
    let mut settings = text.lines().filter_map(|line| line.split_once('='));
    let value =
        settings.rfind(|(key, _)| key.trim() == "prefix")?.1.trim().trim_matches(['"', '\'']);
    let in_home = ["~/", "${HOME}/"].into_iter().find_map(|home| value.strip_prefix(home));
    Some(in_home.map_or(value.into(), |rest| context.home.join(rest)))
}
