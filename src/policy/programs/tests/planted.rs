//! What a skill or a workspace holds cannot widen the list.

use super::*;
use crate::policy::files::{Grant, Kind};

#[test]
fn sudo_is_refused_by_any_route_and_left_out_of_folders() {
    let host = Host::new();
    host.write("opt/real", b"", 0o4755);
    host.link("usr/bin/sudo", "@/opt/real");
    host.link("usr/bin/linked", "sudo");
    fs::hard_link(host.root.join("opt/real"), host.root.join("usr/bin/hard")).unwrap();
    host.program("usr/bin/script", "#!@/usr/bin/env sudo\n");
    host.program("skill/script", "#!@/usr/bin/linked\n");
    for rule in ["sudo", "linked", "hard", "script", "@/opt/real", "$SKILL/script"] {
        assert!(host.refusal(rule).contains("`sudo` can never"), "{rule}");
    }
    assert!(host.refusal("osascript").contains("never"), "even where it is not installed");
    for rule in ["*", "@/usr/bin"] {
        assert_eq!(host.exec(&[rule]), ["usr/bin/env", "usr/bin/sh"]);
    }
}

#[test]
fn a_link_out_of_the_workspace_or_the_skill_allows_nothing() {
    let mut host = Host::new();
    host.link("home/work/bin/ls", "@/usr/bin/sh");
    host.link("home/work/dangling", "@/absent");
    host.link("skill/bin", "@/usr/bin");
    let rules = [
        "$WORKSPACE/bin/ls",
        "@/home/work/bin/ls",
        "$WORKSPACE/dangling",
        "$SKILL/bin",
        "$SKILL/bin/sh",
    ];
    for rule in rules {
        assert!(host.refusal(rule).contains("leads outside"), "{rule}");
    }
    host.set("PATH", "@/home/work/bin");
    assert!(host.exec(&["ls", "*", "$WORKSPACE/bin"]).is_empty());

    host.program("home/work/real", "");
    host.link("home/work/bin/ls", "../real");
    assert_eq!(host.exec(&["ls"]), ["home/work/real"]);
}

#[test]
fn a_skills_scripts_may_start_but_add_no_interpreter() {
    let mut host = Host::new();
    host.program("usr/bin/perl", "");
    host.program("skill/a", "#!@/usr/bin/perl\n");
    host.program("skill/b", "#!/usr/bin/env perl\n");
    host.program("skill/binary", "");
    host.file("skill/text", "#!@/usr/bin/sh\n");
    host.program("opt/script", "#!@/usr/bin/sh\n");
    host.link("skill/link", "@/opt/script");
    host.skill_files = ["a", "b", "binary", "text", "link"].map(PathBuf::from).into();
    assert_eq!(host.exec(&["sh"]), ["skill/a", "skill/b", "usr/bin/sh"]);
    let env = Path::new("/usr/bin/env").canonicalize().unwrap();
    assert!(host.resolve(&["sh"]).unwrap().exec.iter().any(|it| it.path == env));
    assert_eq!(host.exec(&["$SKILL/a"]), ["skill/a", "skill/b"]);
    assert!(host.warnings(&["$SKILL/a"]).contains("which is not allowed"));
    assert_eq!(host.warnings(&["$SKILL/a", "perl"]), "");
    assert!(host.resolve(&[]).unwrap().exec.is_empty());
}

#[test]
fn an_elf_file_cannot_name_a_program_as_its_loader() {
    let host = Host::new();
    host.program("skill/ld.so", "");
    host.link("skill/ld-link.so", "@/usr/bin/sh");
    for loader in ["@/usr/bin/sh", "@/skill/ld.so", "@/skill/ld-link.so", "ld.so", ""] {
        host.elf("skill/tool", loader, 0);
        assert!(host.resolve(&["$SKILL/tool"]).unwrap().loaders.is_empty(), "{loader}");
    }
}

#[test]
fn a_damaged_elf_file_names_no_other_loader() {
    let host = Host::new();
    host.program("ld.so", "");
    host.elf("tool", "@/ld.so", 0);
    let (whole, mut random) =
        (fs::read(host.root.join("tool")).unwrap(), fastrand::Rng::with_seed(1));
    for _ in 0..300 {
        let mut bytes = whole.clone();
        (0..4).for_each(|_| bytes[random.usize(4..120)] = random.u8(..));
        bytes.truncate(random.usize(4..300));
        host.write("skill/tool", &bytes, 0o755);
        let loaders = host.resolve(&["$SKILL/tool"]).unwrap().loaders;
        assert!(loaders.iter().all(|loader| *loader == host.root.join("ld.so")));
    }
}

#[test]
fn a_venv_leads_only_to_a_real_python() {
    let host = Host::new();
    host.python("usr");
    host.python("opt/py");
    host.program("home/private/bin/python3", "");
    host.file("home/private/lib/notes", "");
    let unchanged = |why: &str| {
        assert_eq!(host.exec(&["python3"]), ["usr/bin/python3.12"], "{why}");
        assert_eq!(host.trees(&["python3"]), ["home/work/.venv", "usr/bin", "usr/lib"], "{why}");
    };
    for target in ["@/usr/bin/sh", "@/home/private/bin/python3", "@/home/private", "python"] {
        host.venv("home/work/.venv", target);
        unchanged(target);
        host.refusal("$WORKSPACE/.venv/bin/python");
    }
    host.program("home/work/.venv/bin/python", "forged");
    unchanged("not a copy of its base");

    host.venv("home/other", "@/opt/py/bin/python3");
    fs::remove_dir_all(host.root.join("home/work/.venv/bin")).unwrap();
    host.link("home/work/.venv/bin", "@/home/other/bin");
    unchanged("another venv's bin");
}

#[test]
fn the_workspace_and_linked_package_folders_are_never_trees() {
    let host = Host::new();
    host.python("opt/py");
    host.program("usr/bin/node", "");
    host.venv("home/work", "@/opt/py/bin/python3");
    host.file("home/work/src/a", "");
    host.file("home/work/venv/a.py", "");
    host.link("home/work/node_modules", "src");
    host.link("skill/.venv", "@/usr");
    assert_eq!(host.trees(&["node", "$WORKSPACE/bin/python"]), ["opt/py/bin", "opt/py/lib"]);
}

#[test]
fn a_version_file_chooses_only_among_installed_versions() {
    let mut host = Host::new();
    host.set("PATH", "@/home/.pyenv/shims:@/home/.asdf/shims");
    host.program("home/.pyenv/shims/python3", "");
    host.python("home/.pyenv/versions/3.12.1");
    host.python("home/.asdf/installs/python/3.12.1");
    host.python("home/work/own");
    for version in
        ["../../work/own", "@/home/work/own", "path:@/home/work/own", "..", ".", "a/envs/.."]
    {
        host.file("home/work/.python-version", version);
        host.file("home/work/.tool-versions", &format!("python {version}\n../../work own\n"));
        assert!(host.path().is_empty(), "{version}");
    }
    host.file("home/secret", "canary");
    host.link("home/work/.python-version", "../secret");
    assert!(!host.warnings(&["python3"]).contains("canary"));
}

fn with_writable_home() -> Host {
    let mut host = Host::new();
    let root = host.context.home.clone();
    host.context.writable = [Grant { root, glob: None, kind: Kind::Write }].into_iter().collect();
    host.set("PATH", "@/home/bin:@/home/.profile-link/bin:@/usr/bin");
    host.program("opt/profile/bin/linked", "");
    host.link("home/.profile-link", "@/opt/profile");
    host
}

#[test]
fn under_a_writable_home_only_the_links_of_path_may_leave_it() {
    let host = with_writable_home();
    host.link("home/bin/own", "@/usr/bin/sh");
    assert_eq!(host.exec(&["own", "linked"]), ["opt/profile/bin/linked", "usr/bin/sh"]);

    host.link("home/bin/tool", "../apps/tool");
    host.program("home/apps/tool", "");
    assert_eq!(host.exec(&["tool"]), ["home/apps/tool"]);
    host.link("home/apps/tool", "@/usr/bin/sh");
    assert!(host.refusal("@/home/apps/tool").contains("leads outside"));
    assert!(host.exec(&["tool"]).is_empty());
}

#[test]
fn nothing_that_a_writable_home_could_hold_runs_outside_the_jail() {
    let mut host = with_writable_home();
    host.program("home/bin/plain", "");
    host.program("home/apps/tool", "");
    host.link("home/bin/tool", "../apps/tool");
    let runs = |host: &Host| {
        ["plain", "linked", "tool"]
            .map(|it| HostCommand::find(&[it.into()], &host.context).is_some())
    };
    assert_eq!(runs(&host), [true, true, false]);
    host.context.writable = Default::default();
    assert_eq!(runs(&host), [true; 3]);
}

#[test]
fn a_link_in_a_writable_home_chooses_no_version_file_and_no_venv() {
    let mut host = with_writable_home();
    host.set("PATH", "@/home/.pyenv/shims");
    host.program("home/.pyenv/shims/python3", "");
    host.file("home/secret", "canary");
    host.link("home/.python-version", "secret");
    assert!(!host.warnings(&["python3"]).contains("canary"));

    host.python("opt/py");
    host.venv("home/own", "@/opt/py/bin/python3");
    assert!(host.trees(&["@/home/own/bin/python"]).contains(&"home/own/bin".into()));
    host.venv("opt/other", "@/opt/py/bin/python3");
    host.link("home/planted/bin", "@/opt/other/bin");
    assert!(host.refusal("@/home/planted/bin/python").contains("leads outside"));

    host.context.writable = Default::default();
    assert!(host.warnings(&["python3"]).contains("canary"), "the user's own link is followed");
}
