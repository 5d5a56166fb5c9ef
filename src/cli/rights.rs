//! What a manifest asks for, in plain words: `check` prints it, and approval asks about it.

use std::collections::BTreeMap;

use miniserde::Serialize;

use super::{section, table, wrap};
use crate::manifest::{Limit, ProgramSpec};

use crate::policy::files::Kind;
use crate::policy::secrets::Secret;
use crate::state::ResolvedSkill;
use crate::text::Style;

#[derive(Serialize)]
pub struct Rights {
    presets: Vec<String>,
    read: Vec<PathRight>,
    write: Vec<PathRight>,
    programs: Vec<ProgramRight>,
    tools: Vec<String>,
    uses: Vec<String>,
    hosts: Vec<String>,
    private: Vec<String>,
    listen: Vec<u16>,
    variables: Vec<String>,
    secrets: Vec<SecretRight>,
    llm: Option<String>,
    limits: BTreeMap<String, u64>,
}

#[derive(Serialize)]
struct PathRight {
    rule: String,
    path: String,
}

#[derive(Serialize)]
struct ProgramRight {
    name: String,
    path: String,
    preset: Option<String>,
}

#[derive(Serialize)]
struct SecretRight {
    env: String,
    hosts: Vec<String>,
    /// The variable or the command that has the value. None if the user has no such secret.
    source: Option<String>,
}

impl SecretRight {
    fn of(secret: &Secret) -> Self {
        let hosts = secret.places.iter().map(ToString::to_string).collect();
        let source = secret.source.as_ref().map(ToString::to_string);
        Self { env: secret.name.clone(), hosts, source }
    }

    fn line(&self) -> String {
        let source = self.source.as_ref().map_or("not set".to_owned(), |it| format!("from {it}"));
        format!("{} for {}  ({source})", self.env, self.hosts.join(", "))
    }
}

impl Rights {
    pub fn of(resolved: &ResolvedSkill) -> Self {
        let (policy, manifest) = (&resolved.policy, &resolved.manifest);
        let paths = |kind| {
            let rules = policy.resolution.rules.iter().filter(move |(_, grant)| grant.kind == kind);
            rules.map(|(rule, grant)| PathRight {
                rule: rule.value.to_string(),
                path: grant.to_string(),
            })
        };
        let skill = PathRight {
            rule: "$SKILL".to_owned(),
            path: resolved.context.skill.display().to_string(),
        };
        let mut read: Vec<_> = paths(Kind::Read).filter(|right| right.rule != skill.rule).collect();
        read.insert(0, skill);
        let programs = policy.programs.listed.iter().map(|program| ProgramRight {
            name: program.name.clone(),
            path: program.path.display().to_string(),
            preset: program.preset.clone(),
        });
        Self {
            presets: manifest.presets.iter().map(|rule| rule.value.clone()).collect(),
            read,
            write: paths(Kind::Write).collect(),
            programs: programs.collect(),
            tools: policy.tools.allow.clone(),
            uses: resolved.used.iter().map(|(name, _)| name.clone()).collect(),
            hosts: policy.net.rules().collect(),
            private: policy.net.private().collect(),
            listen: policy.net.listen().to_vec(),
            variables: manifest.variables.iter().map(|rule| rule.value.clone()).collect(),
            secrets: policy.secrets.iter().map(SecretRight::of).collect(),
            llm: policy.models.route.as_ref().map(|route| route.backend.to_string()),
            limits: Limit::ALL
                .map(|limit| (limit.name().to_owned(), policy.limits.get(limit)))
                .into(),
        }
    }

    pub fn render(&self, resolved: &ResolvedSkill, style: Style) -> String {
        let paths = |rights: &[PathRight]| {
            let line = |PathRight { rule, path }: &PathRight| {
                if rule == path { rule.clone() } else { format!("{rule}  ({path})") }
            };
            rights.iter().map(line).collect()
        };
        let limits = Limit::ALL.map(|limit| {
            format!("{} {}", limit.name(), limit.format(resolved.policy.limits.get(limit)))
        });
        let published = |port| format!("localhost:{port}, open to every program on this machine");
        let sections = [
            ("read", paths(&self.read)),
            ("write", paths(&self.write)),
            ("uses", wrap(&self.uses, "  ")),
            ("tools", wrap(&self.tools, "  ")),
            ("run", self.program_lines(resolved)),
            ("reach", self.hosts.clone()),
            ("private", self.private.clone()),
            ("listen", self.listen.iter().map(published).collect()),
            ("variables", wrap(&self.variables, "  ")),
            ("secrets", self.secrets.iter().map(SecretRight::line).collect()),
            ("llm", self.llm.iter().cloned().collect()),
            ("limits", vec![limits.join(", ")]),
        ];
        let mut rows = Vec::new();
        for (label, mut lines) in sections {
            if lines.is_empty() && ["write", "run", "reach"].contains(&label) {
                lines.push("nothing".to_owned());
            }
            let labels = std::iter::once(label).chain(std::iter::repeat(""));
            rows.extend(labels.zip(lines).map(|(label, line)| [label.to_owned(), line]));
        }
        let risks = section(&style.yellow("Risks"), resolved.risk().lines());
        format!("{}\n{}{risks}", style.bold("Rights"), table(rows))
    }

    /// The manifest's own programs, then what each preset expands to.
    fn program_lines(&self, resolved: &ResolvedSkill) -> Vec<String> {
        if resolved.manifest.programs.iter().any(|rule| rule.value == ProgramSpec::Any) {
            return vec![format!("any of the {} installed programs", self.programs.len())];
        }
        let mut groups: BTreeMap<Option<&String>, Vec<String>> = BTreeMap::new();
        for program in &self.programs {
            groups.entry(program.preset.as_ref()).or_default().push(program.name.clone());
        }
        let lines = |(preset, mut names): (Option<&String>, Vec<String>)| {
            names[0].insert_str(0, &preset.map_or(String::new(), |preset| format!("{preset}: ")));
            wrap(&names, "  ")
        };
        groups.into_iter().flat_map(lines).collect()
    }
}
