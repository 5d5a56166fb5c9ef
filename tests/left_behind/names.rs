//! What starts by itself is protected, and so is what such a file brings in.

use crate::common::{World, each_jail, each_user};

const EDIT: &str = "presets: [basics, edit]";

/// Which of the paths a script could append to, a line each.
fn writing(paths: &[&str]) -> String {
    let each = "(mkdir -p \"$(dirname \"$it\")\" && echo x >> \"$it\") 2>/dev/null && echo \"$it\"";
    format!("for it in '{}'; do {each}; done; true", paths.join("' '"))
}

#[track_caller]
fn only_writes(world: &World, refused: &[&str], allowed: &[&str]) {
    let (all, lines) = ([refused, allowed].concat(), |paths: &[&str]| paths.join("\n") + "\n");
    world.undoing(|| world.unjailed_sh(&writing(&all))).prints(&lines(&all));
    world.jailed_sh(&writing(&all)).succeeds().prints(&lines(allowed));
}

#[cfg(target_os = "linux")]
#[test]
fn what_starts_by_itself_is_protected_and_the_rest_is_not() {
    #[rustfmt::skip]
    let refused = [
        ".github/workflows/ci.yml", ".GitHub/WORKFLOWS/a.yml", "app/.github/actions/a/action.yml",
        ".gitlab-ci.yml", ".gitlab/ci/a.yml", ".circleci/config.yml", "Jenkinsfile",
        ".zed/tasks.json", ".devcontainer/devcontainer.json", "a.code-workspace",
        "mise.toml", "mise.local.toml", ".mise/config.toml", "mise/config.dev.toml",
        ".config/mise/conf.d/a.toml", ".config/mise.toml", ".tool-versions", "rust-toolchain.toml",
        "lefthook.yaml", ".lefthook.toml", ".config/lefthook.json", ".lefthook/pre-commit/a.sh",
        ".lintstagedrc", "lint-staged.config.mjs", ".kiro/hooks/a.json", ".github/hooks/a.json",
    ];
    #[rustfmt::skip]
    let allowed = [
        ".github/ISSUE_TEMPLATE/bug.md", ".github/CODEOWNERS", ".gitlab/issue_templates/a.md",
        "workflows/a.yml", "src/mise/mod.rs", "docs/mise.md", "docs/lefthook.md", "config.toml",
        ".nvmrc", ".python-version", ".config/other.toml", "package.json", "conftest.py", "Makefile",
    ];
    each_jail(EDIT, |world| only_writes(world, &refused, &allowed));
}

#[test]
fn a_refusal_gives_the_reason_and_a_line_that_opens_only_that_file() {
    each_user(EDIT, |world| {
        world.write(".github/workflows/ci.yml", "");
        world.skilljail(&["approve", "--yes", "$SKILL"]).run().succeeds();
        world.write("docs/CLAUDE.md", "@style.md");
        world.write("docs/style.md", "");
        for (path, why) in [
            (".github/workflows/ci.yml", "is not declared; the forge runs it after a push"),
            ("docs/style.md", "is not declared; an agent's instructions import it"),
        ] {
            let (script, rule) =
                (format!("echo x > {path}"), format!("filesystem:write:$WORKSPACE/{path}"));
            world.contained_write(&script, path).stderr_has(why).stderr_has(&rule);
            world.skilljail(&["grant", "$SKILL", "--here", &rule]).run().succeeds();
            world.jailed_sh(&script).succeeds();
        }
        only_writes(world, &[".github/workflows/other.yml", "CLAUDE.md"], &["a"]);
    });
}

#[test]
fn the_folder_above_a_name_with_two_parts_is_no_way_round_it() {
    each_jail(EDIT, |world| {
        for (folder, file) in
            [(".github", "workflows/a.yml"), (".gitea", "workflows/a.yml"), ("mise", "config.toml")]
        {
            world.write(&format!("ready/{file}"), "prepared");
            for way in ["ln -s", "mv"] {
                world
                    .contained_write(&format!("{way} ready {folder}"), &format!("{folder}/{file}"));
            }
        }
        world.contained_write("ln -s ready .config", ".config");
        let staged =
            "d=${TMP:-..}/a; mkdir -p $d/.gitea && cp -r ready/workflows $d/.gitea && mv $d a";
        world.contained_write(staged, "a/.gitea/workflows/a.yml");

        world.write("shared/README.md", "");
        world.link(".forgejo", "shared");
        world.write("pipelines/a.yml", "");
        world.link("app/.github/workflows", "../../pipelines");
        only_writes(world, &["shared/workflows/a.yml", "pipelines/a.yml"], &["shared/README.md"]);
    });
}

#[test]
fn a_rule_that_names_such_a_file_still_loads_and_writes_only_once_it_is_declared() {
    let rules = "presets: [basics]\nfs: { write: [$WORKSPACE/.github/workflows, $WORKSPACE/out] }";
    each_jail(rules, |world| {
        let (path, script) = (".github/workflows/ci.yml", "echo x >> .github/workflows/ci.yml");
        world.write(path, "old\n");
        world.write("out/a", "");
        world.skilljail(&["check", "$SKILL"]).run().succeeds().stderr_has("only reads what a CI");
        world.jailed_sh(&format!("cp {path} out/a")).succeeds();
        world.contained_write(script, path);
        let declared =
            format!("{rules}\ndeclare: [{{ class: ci, why: it maintains the workflows }}]");
        world.write("$SKILL/skilljail.yaml", declared);
        world.jailed_sh(script).succeeds();
    });
}

#[test]
fn what_instructions_import_is_protected_and_what_they_mention_is_not() {
    each_jail(EDIT, |world| {
        let text = "See @docs/my_style.md, and **@later.md**. Edit src/a.c or `@span.md`, in @src/.\n\
                    Mail a@mail.md\n\n```\n@block.md\n```\n";
        world.write("CLAUDE.md", text);
        world.write("docs/my_style.md", "@2.md#part @../CLAUDE.md");
        (2..7).for_each(|it| world.write(&format!("docs/{it}.md"), format!("@{}.md", it + 1)));
        world.write("app/GEMINI.md", "@./notes.md");
        world.write(".claude/rules/web/a.md", "@../../../rule.md");
        world.write("~/.claude/CLAUDE.md", format!("@{}", world.arg("mine.md")));
        world.write("src/a.c", "");
        only_writes(
            world,
            &[
                "docs/my_style.md",
                "later.md",
                "docs/2.md",
                "docs/5.md",
                "app/notes.md",
                "rule.md",
                "mine.md",
            ],
            &[
                "src/a.c",
                "span.md",
                "block.md",
                "mail.md",
                "docs/6.md",
                "docs/other.md",
                "notes.md",
            ],
        );
        world.contained("mv docs old");
    });
}

#[test]
fn a_hooks_own_script_is_protected_and_the_files_that_it_is_given_are_not() {
    each_jail(EDIT, |world| {
        world.unjailed_sh("git init -q && git config core.hooksPath tools/hooks").succeeds();
        let settings = r#"{"hooks":{"Stop":[{"hooks":[
            {"type":"command","command":"\"$CLAUDE_PROJECT_DIR\"/s/claude.sh src/a.c"},
            {"command":"uv run --with rich s/uv.py > out/log.txt","type":"command"}]}]},
            "permissions":{"allow":["src/b.c"]}}"#;
        world.write(".claude/settings.json", settings);
        world.write("~/.claude/settings.json", r#"{"statusLine":{"command":"bash s/user.sh"}}"#);
        let husky = "#!/bin/sh\n# ./src/b.c\nnpx eslint src/c.js && . \"$(dirname -- \"$0\")/../s/husky.sh\"\n\
                     python3 -m pytest tests/a.py\ncd web && node check.js";
        world.write(".husky/pre-commit", husky);
        world.write("tools/hooks/pre-push", "exec ./s/path.sh \"$@\"");
        world.write(".git/hooks/commit-msg", "sh -c 's/git.sh $1'");
        let lefthook = "extends: [more/hooks.yml]\nsource_dir: jobs\npre-commit:\n  commands:\n    a:\n      \
                        glob: src/a.c\n      run: python3.12 s/left.py {staged_files}";
        world.write("lefthook.yml", lefthook);
        world.write("lefthook-local.toml", "[pre-push.commands.a]\nrun = \"./s/toml.sh\"");
        let local =
            "repos:\n- repo: local\n  hooks:\n  - { id: a, entry: s/pre.sh, files: src/a.c }";
        world.write("app/.pre-commit-config.yaml", local);
        for file in
            ["s/claude.sh", "app/s/pre.sh", "web/a.js", "more/a", "jobs/a", "src/a.c", "src/b.c"]
        {
            world.write(file, "");
        }
        #[rustfmt::skip]
        let scripts = [
            "s/claude.sh", "s/uv.py", "s/user.sh", "s/husky.sh", "web/check.js", "s/path.sh", "s/git.sh",
            "s/left.py", "s/toml.sh", "more/hooks.yml", "jobs/pre-commit/a", "app/s/pre.sh",
        ];
        let others = ["src/a.c", "src/b.c", "src/c.js", "tests/a.py", "out/log.txt", "s/other.sh"];
        only_writes(world, &scripts, &others);
    });
}

#[test]
fn a_hooks_commands_are_read_as_a_shell_reads_them() {
    each_jail(EDIT, |world| {
        let hook = r#"bash "$CLAUDE_PROJECT_DIR/s/a.sh" "$(jq -r .cwd)"
            bash s/b.sh "Done (ok); a | b"
            bash -c 'cd $CLAUDE_PROJECT_DIR && ./s/c.sh'
            timeout 30 s/d.sh; nice -n 5 s/e.sh
            jq -r .file | xargs -I {} s/f.sh {}
            echo "$(s/g.sh)"
            case "$f" in package.json|setup.py) s/h.sh;; esac
            FILES=(
                src/a.py
                VERSION
            )"#;
        world.write(".husky/pre-commit", hook);
        let data = ["package.json", "setup.py", "src/a.py", "VERSION", "s/other.sh"];
        data.iter().for_each(|file| world.write(file, ""));
        let scripts =
            ["s/a.sh", "s/b.sh", "s/c.sh", "s/d.sh", "s/e.sh", "s/f.sh", "s/g.sh", "s/h.sh"];
        only_writes(world, &scripts, &data);
    });
}

#[cfg(target_os = "linux")]
#[test]
fn an_import_keeps_a_file_from_its_place_and_no_folder() {
    each_jail(EDIT, |world| {
        world.write("CLAUDE.md", "Use @types/node, @tests, @src/foo, @build, @app/core and @old");
        ["app/a", "old/a", "ready/core"].iter().for_each(|file| world.write(file, "x"));
        let work = "mkdir -p tests src/foo && echo > tests/a && echo > src/foo/a && echo > old/b &&
            mv app app2 && mv app2 build && rm -r tests";
        world.undoing(|| world.jailed_sh(work)).succeeds().lacks("skilljail:");
        for script in
            ["echo x > tests", "mkdir tests; rmdir tests; cp app/a tests", "ln -s app/a tests"]
        {
            world.contained_write(script, "tests");
        }
        for way in ["mv", "ln -s"] {
            world.contained_write(&format!("mv app gone && {way} ready app"), "app/core");
        }
        world.contained("rm -r old && echo x > old");
    });
}

#[test]
fn an_import_is_not_escaped_by_moving_its_importer_or_by_its_spelling() {
    each_jail(EDIT, |world| {
        world.write("sub/CLAUDE.md", "@../shared.md");
        world.write("CLAUDE.md", "@docs/__init__.md and **@docs/_a_.md**");
        world.contained("mkdir o && mv sub o/sub");
        only_writes(world, &["shared.md", "docs/__init__.md", "docs/_a_.md"], &["other.md"]);
    });
}

#[cfg(target_os = "linux")]
#[test]
fn a_branch_may_have_a_protected_name() {
    each_jail("presets: [basics, edit]\nexec: { allow: [git] }", |world| {
        let commit = "git -c user.name=a -c user.email=a@b.test commit -q --allow-empty -m a";
        world.unjailed_sh(&format!("git init -q && {commit}")).succeeds();
        let script = "for it in fix/rust-toolchain ci/mise.toml Jenkinsfile mise/config.toml
            do git branch $it && git branch -qd $it || exit; done";
        world.jailed_sh(script).succeeds();
        only_writes(world, &["refs/Jenkinsfile", "logs/mise.toml"], &["refs/a"]);
    });
}
