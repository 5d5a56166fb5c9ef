//! Which rights Landlock gives the command itself.
//!
//! Landlock cannot carve a name out of a tree. So with a listener the command gets no right to
//! write, and none to read the user's files: the broker does both for it, call by call. Only what
//! must be executable is readable directly, since `execve` needs that, and there hidden files are
//! covered. For the masked ones, see [`Plan::opens_all`].

use std::collections::BTreeMap;
use std::ops::BitOr;
use std::path::{Path, PathBuf};

use musli::{Decode, Encode};

use super::{Mount, Plan};
use crate::error::{Error, Result};
use crate::paths::within;
use crate::policy::files::Kind;
use crate::policy::{Context, Policy};

/// The devices that every jail may read and write.
pub const DEVICES: [&str; 6] = ["null", "zero", "full", "random", "urandom", "tty"];
/// What libc and most tools look up, where there is no mount to supply a stand-in.
const HOST_NAME_FILES: [&str; 2] = ["/etc/passwd", "/etc/group"];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Encode, Decode)]
pub struct Rights {
    bits: u8,
}

impl Rights {
    pub const LIST: Self = Self { bits: 1 };
    pub const READ: Self = Self { bits: 2 };
    pub const EXEC: Self = Self { bits: 4 };
    pub const WRITE: Self = Self { bits: 8 };

    pub fn has(self, right: Self) -> bool {
        self.bits & right.bits != 0
    }

    pub fn names(self) -> Vec<&'static str> {
        let all = [Self::READ, Self::LIST, Self::WRITE, Self::EXEC].into_iter();
        let named = all.zip(["read", "list", "write", "exec"]);
        named.filter(|(right, _)| self.has(*right)).map(|(_, name)| name).collect()
    }

    fn only_if(self, condition: bool) -> Self {
        if condition { self } else { Self::default() }
    }
}

impl BitOr for Rights {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self { bits: self.bits | other.bits }
    }
}

type Rules = BTreeMap<PathBuf, Rights>;

fn add(rules: &mut Rules, path: impl Into<PathBuf>, rights: Rights) {
    let held = rules.entry(path.into()).or_default();
    *held = *held | rights;
}

/// The write grants that need a Landlock rule of their own, and do not exist yet to hold one.
pub fn missing_folders(plan: &Plan, policy: &Policy, context: &Context) -> Result<Vec<PathBuf>> {
    let mut missing = Vec::new();
    for (rule, grant) in &policy.resolution.rules {
        let refuse = |what: &str, help: &str| {
            Error::new(format!("`{}` has no enforcement point: {what} needs a seccomp listener, which this host lacks", rule.value))
                .at(&rule.origin)
                .help(help)
        };
        let grants = &plan.files.grants;
        let is_in_write_tree = grants
            .trees_over(&grant.root)
            .any(|it| it.kind == Kind::Write && it.root != grant.root);
        // A rule that is among no grants names `/`, or a folder that the jail has of its own.
        let is_granted =
            grants.over(&grant.root).any(|it| it.root == grant.root && it.kind == grant.kind);
        if is_in_write_tree || !is_granted {
            continue;
        }
        if grant.glob.is_some() && !plan.kernel.listener {
            return Err(refuse("a glob", "grant the folder"));
        }
        if grant.kind == Kind::Write && grant.glob.is_none() && !grant.root.exists() {
            match grant.root.extension() {
                None if !plan.kernel.listener || plan.files.run_written_code => {
                    missing.push(grant.root.clone())
                }
                Some(_) if !plan.kernel.listener && !context.is_answer(rule) => {
                    return Err(refuse("a file that does not exist yet", "create it first"));
                }
                _ => {}
            }
        }
    }
    Ok(missing)
}

/// What a writable place offers with no help from the broker.
fn writable(plan: &Plan) -> Rights {
    Rights::READ
        | Rights::LIST
        | Rights::EXEC.only_if(plan.files.run_written_code)
        | Rights::WRITE.only_if(!plan.kernel.listener)
}

/// The grants that the command may read by itself.
pub fn direct_grants(plan: &Plan) -> Rules {
    let mut rules = Rules::new();
    let listener = plan.kernel.listener;
    for grant in plan.files.grants.iter().filter(|grant| grant.glob.is_none()) {
        match grant.kind {
            Kind::Read if listener => {}
            Kind::Write if listener && !plan.files.run_written_code => {}
            Kind::System | Kind::Read => add(&mut rules, &grant.root, Rights::READ | Rights::LIST),
            Kind::Write | Kind::Scratch => add(&mut rules, &grant.root, writable(plan)),
        }
    }
    for program in plan.files.programs.iter().chain(&plan.loaders) {
        add(&mut rules, program, Rights::READ | Rights::EXEC);
    }
    rules
}

pub fn rules(plan: &Plan, direct: Rules) -> Rules {
    let mut rules = Rules::new();
    // With no namespaces there are no masks, so no rule may reach a secret.
    let unmasked = |path: &Path| -> Vec<PathBuf> {
        let hidden = plan.files.hidden_in(path).filter(|_| !plan.has_namespaces());
        hidden.filter(|it| it.exists() && !plan.serves_mask(it)).collect()
    };
    for (path, rights) in direct {
        add_around(&mut rules, &path, rights, &unmasked);
    }
    for grant in plan.files.grants.iter().filter(|grant| grant.glob.is_none()) {
        if !unmasked(&grant.root).iter().any(|secret| secret.is_dir()) {
            add(&mut rules, &grant.root, Rights::LIST);
        }
    }
    add(&mut rules, "/proc", Rights::READ | Rights::LIST);
    for device in DEVICES {
        add(&mut rules, Path::new("/dev").join(device), Rights::READ | Rights::WRITE);
    }
    if !plan.has_namespaces() {
        HOST_NAME_FILES
            .iter()
            .flat_map(std::fs::canonicalize)
            .for_each(|file| add(&mut rules, file, Rights::READ));
    }
    for (path, mount) in &plan.mounts {
        match mount {
            Mount::Text(_) => add(&mut rules, path, Rights::READ),
            Mount::Dev => {
                add(&mut rules, path.join("pts"), Rights::READ | Rights::LIST | Rights::WRITE)
            }
            // Rights reach down through mounts, and so to a host folder that is mounted below.
            Mount::Tmpfs(_) | Mount::SessionTmp(_)
                if !plan.kernel.listener || !holds_brokered(plan, &rules, path) =>
            {
                add(&mut rules, path, writable(plan))
            }
            _ => {}
        }
    }
    rules
}

/// Whether a host folder is mounted below this one that only the broker may read.
fn holds_brokered(plan: &Plan, rules: &Rules, folder: &Path) -> bool {
    let mut below = plan
        .mounts
        .iter()
        .filter(|(path, mount)| within(path, folder) && matches!(mount, Mount::Host(_)));
    below.any(|(path, _)| {
        !path.ancestors().any(|part| rules.get(part).is_some_and(|rights| rights.has(Rights::READ)))
    })
}

/// Grants a tree without its secrets, by a rule for each entry that holds none.
fn add_around(
    rules: &mut Rules,
    path: &Path,
    rights: Rights,
    secrets_in: &dyn Fn(&Path) -> Vec<PathBuf>,
) {
    let secrets = secrets_in(path);
    if secrets.is_empty() {
        add(rules, path, rights);
    } else if !secrets.iter().any(|secret| secret == path) {
        for entry in std::fs::read_dir(path).into_iter().flatten().flatten() {
            if entry.file_type().is_ok_and(|kind| !kind.is_symlink()) {
                add_around(rules, &entry.path(), rights, secrets_in);
            }
        }
    }
}
