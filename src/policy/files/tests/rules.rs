//! What a manifest grants, and what it cannot.

use super::*;

#[test]
fn an_empty_manifest_reads_the_skill_and_no_more() {
    let rows: &[(_, &[_])] = &[
        ("r", &["/skill/SKILL.md"]),
        ("rw", &["/runs/tmp/.env", "~/.skilljail/private/demo/cache"]),
        ("-", &["a", "~/a", "/skill2", "/runs/other", "~/.skilljail/private/other"]),
    ];
    Host::new().gives("", rows);
}

#[test]
fn a_denial_names_the_class_of_a_place_that_is_neither_there_nor_granted() {
    let host = Host::new();
    for manifest in ["", EDIT] {
        let denial = host.resolve(manifest).unwrap().decide(Action::Write(&host.path("~/.vimrc")));
        assert_eq!(denial, Err(Denial::Guarded(Cause::Class("shell-rc".to_owned()))));
    }
}

#[test]
fn a_broad_rule_has_the_classes_carved_out_at_any_depth() {
    let rows: &[(_, &[_])] = &[
        ("-", &[".env", "a/b/.ENV.local", "a/.ssh/config", "key.pem", "privkey.pem", ".envrc"]),
        ("r", &["CLAUDE.md", ".claude/x", "a/.vscode/tasks.json", "node_modules/a/.npmrc"]),
        ("rw", &[".env.example", "cert.pem", "tls/fullchain.pem", ".claude/worktrees/a/b", "env"]),
        ("-", &[".claude/worktrees/a/.env", ".ssh/cert.pem"]),
    ];
    Host::new().gives(EDIT, rows);
}

#[test]
fn a_rule_that_points_into_a_class_needs_that_class_declared() {
    let host = Host::new();
    host.link("~/innocent", "~/.aws");
    for (rule, class) in [
        ("read: [~/.aws/config]", "cloud-creds"),
        ("read: [~/innocent]", "cloud-creds"),
        ("read: ['$WORKSPACE/**/*.pem']", "secrets"),
        ("write: [$WORKSPACE/.git/hooks]", "git-hooks"),
        ("write: [~/.config/autostart/a.desktop]", "launch-agents"),
        ("write: [$WORKSPACE/node_modules]", "run-written-code"),
    ] {
        let manifest = format!("fs: {{ {rule} }}");
        host.refuses(&declaring(&manifest, &["history"]), &format!("`{class}`"));
        host.resolve(&declaring(&manifest, &[class])).unwrap();
    }
}

#[test]
fn no_declaration_grants_what_is_never_grantable() {
    let mut host = Host::working_in("home");
    host.set("PATH", "~/bin");
    host.link("~/.claude/skills/other", "~/code/other");
    let all: Vec<_> = classes::declarable().collect();
    let never = [
        "~/.claude/settings.json",
        "~/.claude.json",
        "~/code/other/SKILL.md",
        "~/new/.claude/settings.local.json",
        "~/bin/ls",
    ];
    let rows: &[(_, &[_])] =
        &[("r", &never), ("-", &["~/.skilljail/config.yaml"]), ("rw", &["~/.ssh/config"])];
    let policy = host.gives(&declaring(EDIT, &all), rows);
    for path in never.into_iter().chain(["$SKILL/a", "~/.skilljail"]) {
        host.refuses(&declaring(&format!("fs: {{ write: [{path}] }}"), &all), "never be granted");
    }
    let (from, to) = (&host.path("staged"), &host.path("new/.claude"));
    assert_eq!(policy.decide(Action::MoveFolder { from, to }), Err(Denial::Pinned));
    assert_eq!(policy.decide(Action::MakeLink(to)), Err(Denial::Pinned));
}

#[test]
fn a_skill_inside_the_workspace_stays_read_only() {
    let mut host = Host::new();
    host.context.skill = host.path("skills/demo");
    let policy = host.gives(EDIT, &[("r", &["skills/demo/a"]), ("rw", &["skills/other"])]);
    let (from, to) = (&host.path("skills"), &host.path("moved"));
    assert_eq!(policy.decide(Action::MoveFolder { from, to }), Err(Denial::Pinned));
}

#[test]
fn linked_dotfiles_are_guarded_in_their_repository() {
    let host = Host::new();
    for (link, target) in [
        ("~/.bashrc", "bash/rc"),
        ("~/.config", "config"),
        ("~/.claude", "claude"),
        ("~/.ssh/config", "ssh-config"),
        ("~/.pip/pip.conf", "pip.conf"),
    ] {
        host.link(link, target);
    }
    symlink("/dev/null", host.path("~/.bash_history")).unwrap();
    let rows: &[(_, &[_])] = &[
        (
            "-",
            &["bash/rc", "config/gh/hosts.yml", "claude/settings.json", "ssh-config", "pip.conf"],
        ),
        ("r", &["config/nvim/init.lua", "claude/CLAUDE.md"]),
        ("rw", &["config/htop/htoprc", "README.md"]),
    ];
    let policy = host.gives(EDIT, rows);
    assert!(policy.files.guards.under("/dev/null".as_ref()).is_empty());
    host.gives("fs: { write: [~/.config/tool] }", &[("rw", &["config/tool/a"])]);
}

#[test]
fn a_workspace_that_a_class_is_linked_to_is_in_that_class() {
    let host = Host::new();
    host.link("~/.gnupg", ".");
    host.refuses("fs: { read: [$WORKSPACE] }", "`secrets`");
}

#[test]
fn a_class_follows_the_variable_that_moves_it() {
    let mut host = Host::new();
    host.set("XDG_CONFIG_HOME", "settings");
    host.set("KUBECONFIG", "cluster.yaml");
    host.gives(EDIT, &[("-", &["settings/gh/hosts.yml", "cluster.yaml"]), ("rw", &["settings/a"])]);
}

#[test]
fn a_link_that_a_jail_could_have_planted_widens_no_rule() {
    let host = Host::new();
    for link in ["out", "~/data/out", "~/.skilljail/private/demo/out", "/skill/out"] {
        host.link(link, "~/Documents");
    }
    for rules in [
        "read: [$WORKSPACE/out]",
        "read: [$SKILL/out]",
        "read: [~/work/out]",
        "read: [~/.skilljail/private/demo/out]",
        "write: [~/data, ~/data/out]",
        "write: ['~/d*'], read: ['~/data/out/*.txt']",
    ] {
        host.refuses(&format!("fs: {{ {rules} }}"), "leads out of");
    }
    host.gives("fs: { read: [~/data/out] }", &[("r", &["~/Documents/a"])]);
}

#[test]
fn a_program_that_a_jail_could_have_written_brings_no_tree() {
    let host = Host::new();
    host.program("~/tool/bin/node");
    host.link("~/tool/lib/node_modules", "~/Documents");
    host.file("~/Documents/a", "");
    let listed = "exec: { allow: [~/tool/bin/node] }";
    host.gives(listed, &[("r", &["~/Documents/a"])]);
    for rule in ["~/tool", "'~/t*'"] {
        let manifest = format!("{listed}\nfs: {{ write: [{rule}] }}");
        host.gives(&declaring(&manifest, &["run-written-code"]), &[("-", &["~/Documents/a"])]);
    }
}

#[test]
fn a_link_that_leads_to_a_listed_program_is_not_writable() {
    let host = Host::new();
    host.program("~/apps/v1/tool");
    host.link("~/apps/current", "~/apps/v1");
    host.gives("fs: { write: ['~'] }", &[("rw", &["~/apps/current"])]);
    let listed = "fs: { write: ['~'] }\nexec: { allow: [~/apps/current/tool] }";
    host.gives(listed, &[("r", &["~/apps/current"]), ("rw", &["~/apps/v2"])]);
}

#[test]
fn no_part_of_a_toolchain_is_writable() {
    let host = Host::new();
    host.program("/opt/bin/perl");
    host.file("/opt/lib/perl5/site/a.pm", "");
    let rule = format!("fs: {{ write: [{}] }}", host.path("/opt/lib/perl5/site").display());
    host.resolve(&rule).unwrap();
    let perl = host.path("/opt/bin/perl");
    host.refuses(&format!("{rule}\nexec: {{ allow: [{}] }}", perl.display()), "run-written-code");
}

#[test]
fn what_is_written_runs_only_if_that_is_declared() {
    let host = Host::new();
    for path in [host.path("a.out"), host.path("/runs/tmp/node_modules/a.node")] {
        for action in [Action::Exec(&path), Action::Map(&path)] {
            assert!(host.resolve(EDIT).unwrap().decide(action).is_err());
            host.resolve(&declaring(EDIT, &["run-written-code"])).unwrap().decide(action).unwrap();
        }
    }
}

#[test]
fn a_glob_opens_only_the_folders_on_the_way_to_its_matches() {
    let host = Host::new();
    let rows: &[(_, &[_])] = &[("rw", &["out-1/a.pdf"]), ("-", &["out-1/a/b.pdf", "src/a.pdf"])];
    let policy = host.gives("fs: { write: ['$WORKSPACE/out*/*.pdf'] }", rows);
    for (folder, allowed) in [("out-1", true), ("src", false), ("out-1/a", false)] {
        let folder = &host.path(folder);
        for action in [Action::List(folder), Action::MakeFolder(folder)] {
            assert_eq!(policy.decide(action).is_ok(), allowed, "{action:?}");
        }
    }
    host.refuses("fs: { read: ['$WORKSPACE/{a/b,c}'] }", "between brackets");
}
