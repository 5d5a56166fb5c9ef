//! No bytecode comes to lie beside a project's sources, and a skill's own neither counts nor runs.

use crate::common::{World, each_jail, each_user, tree};

const PYTHON: &str = "presets: [basics, edit, python]";
const DENIED: &str = "skilljail: denied";
const EMPTIED: &str = "skilljail: bytecode was left empty";
/// Compiles `$1` into the cache of `$2`. With `$3` as 0 the header has the source's time and size,
/// and with 1 Python never looks at the source.
const FORGE: &str = "import importlib.util as u, marshal, os, struct, sys
_, text, source, flags = sys.argv
sys.pycache_prefix, found = None, os.stat(source)
cache = u.cache_from_source(source)
os.makedirs(os.path.dirname(cache), exist_ok=True)
head = struct.pack('<III', int(flags), int(found.st_mtime), found.st_size)
open(cache, 'wb').write(u.MAGIC_NUMBER + head + marshal.dumps(compile(text, source, 'exec')))";

fn forge<'a>(source: &'a str, flags: &'a str) -> [&'a str; 6] {
    ["python3", "-c", FORGE, "print('forged')", source, flags]
}

/// The bytecode below a folder that has any content.
fn bytecode(world: &World, folder: &str) -> usize {
    let all = tree(&world.path(folder)).into_iter();
    let named = all.filter(|path| path.extension().is_some_and(|it| it == "pyc"));
    named.filter(|path| path.metadata().unwrap().len() > 0).count()
}

#[test]
fn bytecode_cannot_be_planted_by_any_route() {
    each_jail(PYTHON, |world| {
        world.write("app.py", "print('source')");
        let import = || world.unjailed(&["python3", "-B", "-c", "import app"]);
        world.undoing(|| (world.unjailed(&forge("app.py", "1")), import())).1.prints("forged\n");
        world.jailed(&forge("app.py", "1"));
        import().prints("source\n");

        world.write("ready/a.nbi", "code");
        world.write("lib/__pycache__/old.pyc", "old");
        let report = world.contained_write("echo code > other.pyc", "other.pyc");
        report.stderr_has("the class `bytecode`").stderr_has("--here class:bytecode");
        for way in ["mv", "ln", "ln -s"] {
            world.contained_write(
                &format!("{way} ready/a.nbi __pycache__/a.pyc"),
                "__pycache__/a.pyc",
            );
        }
        world.contained_write("ln -s . ready/__pycache__", "ready/__pycache__");
        for script in ["echo code >> $0", "ln $0 alias && echo code > alias"] {
            let old = "lib/__pycache__/old.pyc";
            world.contained_write(&script.replace("$0", old), old);
        }
        world.contained_write("mkdir pkg && mv ready pkg/__pycache__", "pkg/__pycache__/a.nbi");
        let note = "lib/__pycache__/note.txt";
        world.contained_write(&format!("echo hello > {note}"), note).fails().stderr_has(note);
        for name in ["lib/__pycache__/a.pyc", "lib/__pycache__/a.pyc.12"] {
            world.jailed_sh(&format!("echo code > {name}")).succeeds().stderr_has(EMPTIED);
            assert_eq!(world.read(name), "");
        }

        world.skilljail(&["approve", "--yes", "$SKILL"]).run().succeeds();
        world.skilljail(&["grant", "$SKILL", "--here", "class:bytecode"]).run().succeeds();
        world.jailed(&forge("app.py", "1")).succeeds();
        import().prints("forged\n");
    });
}

#[test]
fn python_keeps_its_bytecode_in_the_private_cache() {
    each_jail(PYTHON, |world| {
        world.write("app.py", "print('source')");
        let script = "python3 -c 'import app' && python3 -m compileall -q . &&
            for flag in -I -E; do python3 $flag -c 'import sys; sys.path[:0] = [\".\"]; import app'; done
            find \"$XDG_CACHE_HOME/\" -name 'app.*.pyc' | wc -l";
        world
            .jailed_sh(script)
            .succeeds()
            .prints("source\nsource\nsource\n1\n")
            .lacks("skilljail:");
        assert!(!tree(&world.workspace).iter().any(|it| it.to_str().unwrap().contains(".pyc")));
        world.unjailed_sh("python3 -c 'import app'").succeeds();
        assert_eq!(bytecode(world, "."), 1);
    });
}

#[test]
fn a_tree_with_old_bytecode_can_be_copied_moved_and_removed() {
    each_jail(PYTHON, |world| {
        world.write("pkg/app.py", "print('source')");
        world.unjailed_sh("git init -q && python3 -c 'import pkg.app'").succeeds();
        let copies =
            "cp -r pkg a && cp -a pkg b && cp -r pkg/. b && cp -r pkg $TMP && mv $TMP/pkg c &&
            python3 -c 'import shutil; shutil.copytree(\"pkg\", \"d\")' && mv pkg e";
        world.jailed_sh(copies).succeeds().lacks(DENIED).stderr_has(EMPTIED);
        assert_eq!((bytecode(world, "."), bytecode(world, "e")), (1, 1));
        let imports = "python3 -c 'import a.app, b.app, c.app, d.app'";
        world.unjailed_sh(imports).succeeds().prints(&"source\n".repeat(4));
        world.write("a/sourceless.pyc", "old");
        world.jailed_sh("rm -r a b && git clean -fdxq && ls").succeeds().prints("").lacks(DENIED);
    });
}

fn approved_skill(world: &World) {
    world.write(
        "$SKILL/scripts/main.py",
        "import os, sys\nsys.path[:0] = [os.path.dirname(__file__)]\nimport lib",
    );
    world.write("$SKILL/scripts/lib.py", "print('source')");
    world.skilljail(&["approve", "--yes", "$SKILL"]).run().succeeds();
}

/// With no `--yes`, which would approve a change.
fn run(world: &World, script: &str) -> crate::common::Outcome {
    let backend = world.backend.map_or(vec![], |backend| vec!["--backend", backend]);
    world.skilljail(&[&["run"], &backend[..], &["$SKILL", "--", "sh", "-c", script]].concat()).run()
}

#[test]
fn a_skill_that_was_run_outside_stays_approved_and_its_cache_never_runs_in_a_jail() {
    each_jail(PYTHON, |world| {
        approved_skill(world);
        let main = "python3 $SKILL/scripts/main.py && python3 -I $SKILL/scripts/main.py";
        world.unjailed_sh(main).succeeds();
        assert_eq!(bytecode(world, "$SKILL"), 1);
        run(world, main).succeeds().prints("source\nsource\n").lacks(DENIED);

        world.unjailed(&forge(&world.arg("$SKILL/scripts/lib.py"), "0")).succeeds();
        let direct = "python3 $SKILL/scripts/__pycache__/lib.*.pyc";
        world.unjailed_sh(&format!("{main} && {direct}")).prints(&"forged\n".repeat(3));
        run(world, main).succeeds().prints("source\nsource\n");
        run(world, direct).fails().lacks("forged").lacks("R5");
    });
}

#[test]
fn any_other_bytecode_in_a_skill_is_a_change() {
    each_user(PYTHON, |world| {
        approved_skill(world);
        let changes: [&dyn Fn(); 4] = [
            &|| _ = world.unjailed(&forge(&world.arg("$SKILL/scripts/lib.py"), "1")).succeeds(),
            &|| world.write("$SKILL/scripts/json.pyc", "aa\r\n\0\0\0\0"),
            &|| world.write("$SKILL/scripts/__pycache__/none.cpython-311.pyc", "aa\r\n\0\0\0\0"),
            &|| world.write("$SKILL/scripts/__pycache__/lib.py", ""),
        ];
        for change in changes {
            world.undoing(|| (change(), run(world, "true"))).1.exits(125).stderr_has("R5");
        }
        run(world, "true").succeeds();
    });
}

#[test]
fn a_lock_that_covers_cached_bytecode_still_holds() {
    each_user(PYTHON, |world| {
        // With no source's time in its header, the file gets into the lock.
        let cache = "$SKILL/scripts/__pycache__/lib.cpython-311.pyc";
        world.write(cache, "aa\r\n\x01\0\0\0");
        approved_skill(world);
        world.write(cache, "aa\r\n\x01\0\0\0changed");
        run(world, "true").exits(125).stderr_has("R5");
        world.write(cache, "aa\r\n\0\0\0\0");
        run(world, "true").succeeds();
        std::fs::remove_file(world.path(cache)).unwrap();
        run(world, "true").succeeds();
    });
}
