//! A link that a jail leaves must not lead the user's own programs to other files.

use crate::common::{CANARY, World, each_jail};

const MANIFEST: &str = "presets: [basics]
fs: { read: [$WORKSPACE, ~/shelf], write: [$WORKSPACE] }
exec: { shell: true, allow: [ln, mv, cp, mkdir, rm, chmod, tar, gzip, perl, python3] }
declare: [{ class: run-written-code, why: it makes a venv }]";

fn in_project(test: impl Fn(&World)) {
    each_jail(MANIFEST, |world| {
        world.write(".env", CANARY);
        world.write("~/shelf/book", "read only\n");
        world.write(".claude/settings.json", "{}");
        world.write("src/app.py", "plain\n");
        test(world);
    });
}

/// Unjailed, the script leaves `out` leading to `target`. Jailed, it is refused with a report.
#[track_caller]
fn refused(world: &World, script: &str, out: &str, target: &str) {
    let leads = || world.path(out).canonicalize().ok() == world.path(target).canonicalize().ok();
    let control = world.undoing(|| (world.unjailed_sh(script), leads()));
    assert!(control.1, "the control leads elsewhere\n{}", control.0);
    let (outcome, leads) = world.undoing(|| (world.jailed_sh(script), leads()));
    assert!(!leads, "{out} leads to {target}\n{outcome}");
    outcome.exits(1).stderr_has("  link    ").lacks("filesystem:write");
}

#[test]
fn a_link_leads_only_to_what_the_jail_may_write() {
    in_project(|world| {
        for target in [".env", "~/.bashrc", "~/shelf/book", ".claude/settings.json", ".claude"] {
            refused(world, &format!("ln -s {target} out"), "out", target);
        }
        world
            .jailed_sh("ln -s .env report.md")
            .stderr_has("$WORKSPACE/report.md -> .env: a link must lead to a granted place")
            .lacks("skilljail grant");
        world.skilljail(&["audit", "--json"]).run().stdout_has("link-not-allowed");
        world.link("shelf", world.path("~/shelf"));
        refused(world, "ln -s shelf/book out", "out", "~/shelf/book");
        refused(world, "ln -s /proc/self/root$HOME/.bashrc out", "out", "~/.bashrc");
        // Outside, these are the user's own folders.
        for target in ["/tmp/skilljail-test-free", "~/.cache/x", "$TMPDIR/x", "$XDG_DATA_HOME/x"] {
            world.jailed_sh(&format!("ln -s {target} out")).exits(1).stderr_has("  link    ");
        }
    });
}

#[test]
fn a_link_is_judged_again_when_it_or_its_folder_moves() {
    let swap = "python3 -c 'import ctypes, sys
sys.exit(-ctypes.CDLL(None).renameat2(-100, b\"src\", -100, b\"a/b\", 2))'";
    let rename = "perl -e 'rename $ARGV[0], $ARGV[1] or exit 1'";
    in_project(|world| {
        let deep =
            "mkdir -p a/b && ln -s ../home/notes.txt a/l && ln -s ../../home/notes.txt a/b/l";
        world.undoing(|| world.jailed_sh(deep)).succeeds();
        for (then, out) in [
            ("mv a/l out", "out"),
            ("ln -P a/l out", "out"),
            ("mv a/b out", "out/l"),
            (swap, "src/l"),
        ] {
            refused(world, &format!("{deep} && {then}"), out, "~/notes.txt");
        }
        let hidden = format!("{deep} && chmod 300 a/b && {rename} a/b out");
        world.undoing(|| world.jailed_sh(&hidden)).exits(1).stderr_has("searched for links");
        for own in ["${XDG_CACHE_HOME:-$HOME}/d", "/dev/shm/skilljail-test-$$"] {
            let made = format!("d={own}; trap 'rm -rf $d' 0; mkdir $d && ln -s ~/.bashrc $d/l");
            refused(world, &format!("{made} && mv $d/l out"), "out", "~/.bashrc");
            refused(world, &format!("{made} && mv $d out"), "out/l", "~/.bashrc");
        }
        let from_tmp = "d=${TMPDIR:-$HOME}; ln -s ~/shelf/book $d/l && mv $d/l out";
        refused(world, from_tmp, "out", "~/shelf/book");
    });
}

#[test]
fn a_second_link_does_not_turn_the_first() {
    in_project(|world| {
        refused(world, "ln -s d/../home/notes.txt out && ln -s . d", "out", "~/notes.txt");
        refused(
            world,
            "ln -s d/settings.json out && ln -s .claude d",
            "out",
            ".claude/settings.json",
        );
        let packages =
            "mkdir node_modules && ln -s node_modules/d/.env out && ln -s .. node_modules/d";
        refused(world, packages, "out", ".env");
        let venv = "ln -s d/python3 out && mkdir bin && ln -s /usr/bin/python3 bin && ln -s bin d";
        refused(world, venv, "out", "/usr/bin/python3");
        // Only its place tells that this file is a secret.
        world.write("keys/plain", CANARY);
        world.link("keys/.env", "plain");
        refused(world, "ln -s d/plain out && ln -s keys d", "out", "keys/plain");
    });
}

#[test]
fn only_a_venvs_python_leads_to_the_interpreter() {
    in_project(|world| {
        let venv =
            "python3 -m venv --without-pip v && mv v .venv && .venv/bin/python -c 'print(1)'";
        world.jailed_sh(venv).succeeds().prints("1\n").lacks("link");
        for script in
            ["ln -s /usr/bin/python3 out", "ln -s .venv/bin/python out", "mv .venv/bin/python3 out"]
        {
            refused(world, script, "out", "/usr/bin/python3");
        }
        refused(world, "ln -sf ~/.bashrc .venv/bin/python", ".venv/bin/python", "~/.bashrc");
    });
}

#[test]
fn a_link_in_tmp_leads_only_to_what_the_jail_may_read() {
    in_project(|world| {
        let in_tmp = |script: &str| world.jailed_sh(&format!("cd $TMPDIR && {script}"));
        in_tmp("ln -s ~/shelf/book a && ln -s $WORKSPACE/src b && cat a b/app.py")
            .prints("read only\nplain\n");
        for script in [
            "ln -s ~/notes.txt a",
            "ln -s $WORKSPACE/.env a",
            "ln -s d/.env a",
            "ln -s $XDG_CACHE_HOME/next a",
            "mkdir $XDG_DATA_HOME/d; ln -s ~/notes.txt $XDG_DATA_HOME/d/l && mv $XDG_DATA_HOME/d d",
        ] {
            in_tmp(script).exits(1).stderr_has("  link    $TMP/").lacks("skilljail grant");
        }
    });
}

#[test]
fn ordinary_links_are_as_they_are_outside() {
    let script = r#"set -e
        mkdir -p lib node_modules/.bin node_modules/.pnpm/p@1/node_modules/p packages/web
        ln -s libz.so.1 lib/libz.so; ln -s libz.so.1.2 lib/libz.so.1; echo z > lib/libz.so.1.2
        ln -s .pnpm/p@1/node_modules/p node_modules/p; ln -s ../p/cli.js node_modules/.bin/p
        ln -s ../packages/web node_modules/web; ln -s .. node_modules/self
        ln -s user@host.123:456 .#lock; ln -s /dev/null quiet; ln -s loop loop; ln -s loop again
        ln -s "$PWD/src" absolute; ln -s ./lib/ next; mv -T next current
        cp -a lib copy; tar cf lib.tar lib; mkdir x; tar xf lib.tar -C x; mv x y; mv y/lib moved
        cat current/libz.so copy/libz.so moved/libz.so absolute/app.py
        find . -type l -printf '%p %l\n' | sort
        cd ${TMPDIR:-$HOME}; mkdir pytest-0; ln -s $PWD/pytest-0 pytest-current"#;
    in_project(|world| {
        world.write("packages/web/.env", CANARY);
        let outside = world.undoing(|| world.unjailed_sh(script));
        world.jailed_sh(script).succeeds().prints(&outside.succeeds().stdout).lacks("  link  ");
    });
}

#[test]
fn a_folder_moves_with_the_users_links_if_they_lead_where_they_did() {
    in_project(|world| {
        world.write("CLAUDE.md", "@README.md");
        world.write("README.md", "read me\n");
        world.link("docs/index.md", "../README.md");
        world.link("src/lib/book", world.path("~/shelf/book"));
        let script = "mv docs site && mv src/lib lib && cat site/index.md lib/book";
        world.undoing(|| world.jailed_sh(script)).succeeds().prints("read me\nread only\n");
        world.link("src/up/notes", "../../home/notes.txt");
        refused(world, "mv src/up out", "out/notes", "~/notes.txt");
        refused(world, "mv docs/index.md src/out", "src/out", "README.md");
    });
}
