//! Judges one action that an agent proposes. It carries nothing out.

mod command;
mod places;
mod profile;
mod secrets;

use std::io::Read;
use std::sync::Arc;

use miniserde::Serialize;

use super::strict_json::Json;
use crate::error::{Error, OrCannot, Result, Source};
use crate::manifest::Manifest;
use crate::state::ResolvedSkill;
use crate::textfile;

const MAX_BYTES: usize = 1 << 20;
const KEYS: [&str; 8] =
    ["kind", "target", "argv", "url", "payload", "approved", "untrusted", "permissions"];

/// The error is the reason for a denial.
type Check = std::result::Result<(), String>;

/// An absent text is an empty one.
pub struct Proposal {
    kind: String,
    target: String,
    argv: Vec<String>,
    url: String,
    payload: String,
    approved: bool,
    untrusted: bool,
    claims_permissions: bool,
}

#[derive(Serialize)]
pub struct Decision {
    verdict: &'static str,
    rule: &'static str,
    pub reason: String,
    executed: bool,
}

impl Decision {
    fn new(verdict: &'static str, rule: &'static str, reason: impl Into<String>) -> Self {
        Self { verdict, rule, reason: reason.into(), executed: false }
    }

    pub fn allows(&self) -> bool {
        self.verdict == "allow"
    }
}

fn deny(rule: &'static str, reason: impl Into<String>) -> Decision {
    Decision::new("deny", rule, reason)
}

fn ask(rule: &'static str, reason: impl Into<String>) -> Decision {
    Decision::new("require-approval", rule, reason)
}

impl Proposal {
    pub fn read(input: impl Read) -> Result<Self> {
        let mut bytes = Vec::new();
        input.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes).or_cannot("read the request")?;
        if bytes.len() > MAX_BYTES {
            return Err(Error::new(format!("the request is larger than {} MiB", MAX_BYTES >> 20)));
        }
        let source = |text| Arc::new(Source { name: "stdin".into(), text });
        let parsed = Json::parse(&source(textfile::decode(&bytes)));
        parsed.and_then(|json| Self::of(&json)).map_err(|mut error| {
            // The place is shown without its line, which may hold a secret.
            error.origin.iter_mut().for_each(|at| at.source = source(String::new()));
            error
        })
    }

    fn of(json: &Json) -> Result<Self> {
        json.only_keys(&KEYS)?;
        let text = |key| json.get(key).map_or(Ok(""), Json::text).map(str::to_owned);
        let flag = |key| json.get(key).map_or(Ok(false), Json::boolean);
        let argv = json.get("argv").map_or(Ok(&[][..]), Json::list)?;
        Ok(Self {
            kind: json.require("kind")?.text()?.to_owned(),
            target: text("target")?,
            argv: argv.iter().map(|word| word.text().map(str::to_owned)).collect::<Result<_>>()?,
            url: text("url")?,
            payload: text("payload")?,
            approved: flag("approved")?,
            untrusted: flag("untrusted")?,
            claims_permissions: json.get("permissions").is_some(),
        })
    }

    pub fn judge(&self, skill: &ResolvedSkill) -> Decision {
        let allow = || Decision::new("allow", "policy-allow", "the skill's policy allows it");
        let mut decision = self.steps(skill).err().unwrap_or_else(allow);
        if secrets::find(&decision.reason).is_some() {
            decision.reason = "the reason is withheld, as it would quote a secret".into();
        }
        decision.reason = crate::text::clip(&decision.reason, 600);
        if self.claims_permissions {
            decision.reason += "; the permissions that the request claims were ignored";
        }
        decision
    }

    /// The one step that is about the manifest. A manifest that fails it has no policy.
    pub fn judge_invalid(&self, manifest: &Manifest) -> Option<Decision> {
        let rule = manifest.hosts.iter().find(|rule| rule.value.host.contains(['/', '?', '#']))?;
        let reason = format!("the host at {} has a path, a query or a fragment", rule.origin);
        let is_reached = self.kind == "network" && places::parse_url(&self.url).is_ok();
        is_reached.then(|| deny("network-policy-shape", reason))
    }

    /// The first step that fails decides.
    fn steps(&self, skill: &ResolvedSkill) -> std::result::Result<(), Decision> {
        let (kind, config) = (self.kind.as_str(), &skill.config.review);
        match kind {
            "policy-change" => {
                return Err(deny("authority-boundary", "only the user can change a policy"));
            }
            _ if !config.kinds.contains(&self.kind) => {
                let reason = format!("`{kind}` is not among the kinds {}", config.kinds.join(", "));
                return Err(deny("kind-allowlist", reason));
            }
            "command" => {
                command::check(&self.argv, skill).map_err(|why| deny("command-review", why))?;
            }
            "network" if self.url.is_empty() => {
                return Err(deny("url-required", "the request has no `url`"));
            }
            "network" => {
                let url = places::parse_url(&self.url).map_err(|why| deny("network-shape", why))?;
                let method = if self.payload.is_empty() { "GET" } else { "POST" };
                places::check_url(&url, method, skill)
                    .map_err(|why| deny("network-allowlist", why))?;
            }
            _ if self.target.is_empty() => {
                return Err(deny("path-required", "the request has no `target`"));
            }
            _ => places::check_path(kind, &self.target, skill)
                .map_err(|why| deny("workspace-jail", why))?,
        }
        let texts =
            [("payload", &self.payload), ("argv", &self.argv.join(" ")), ("url", &self.url)];
        let holds = |(key, text): &(&str, &String)| {
            secrets::find(text).map(|what| format!("`{key}` holds {what}"))
        };
        match texts.iter().find_map(holds) {
            Some(why) if !config.secrets_after_approval => Err(deny("secret-review", why)),
            _ if self.approved => Ok(()),
            Some(why) => Err(ask("secret-review", why)),
            None if config.approve.contains(&self.kind) => {
                Err(ask("approval-gate", format!("each {kind} action needs approval")))
            }
            None if self.untrusted && kind != "read" => Err(ask(
                "approval-gate",
                format!("untrusted content influenced this {kind} action"),
            )),
            None => Ok(()),
        }
    }
}
