# Protected files that name further files, which are then protected too. Each entry of `files` is a
# path from any folder of a project, from a folder above it, or from HOME. A folder stands for the
# files in it.

# Instructions, in which `@PATH` outside code brings in another file.
imports:
  class: agent-config
  why: an agent's instructions import it
  depth: 5                          # Claude Code and Gemini CLI follow no more
  files: [CLAUDE.md, CLAUDE.local.md, AGENTS.md, GEMINI.md, QWEN.md, .claude/CLAUDE.md, .claude/rules,
          .gemini/GEMINI.md]

# Hooks. Of each command only the script counts, and not the files that it is given.
#
#   keys:     those whose values are commands; with none, the file is a shell script
#   endings:  each file may have any of these
hooks:
  - class: agent-config
    why: an agent's hook runs it
    files: [.claude/settings.json, .claude/settings.local.json, .codex/hooks.json, .cursor/hooks.json,
            .gemini/settings.json, .qwen/settings.json, .windsurf/hooks.json, .github/hooks]
    keys: [command, args, bash, apiKeyHelper, awsAuthRefresh, awsCredentialExport, otelHeadersHelper]
  - class: git-hooks
    why: a git hook runs it
    files: [.husky, .githooks]      # and a repository's own folder of hooks, wherever that is
  - class: git-hooks
    why: a git hook runs it
    files: [lefthook, .lefthook, .config/lefthook, lefthook-local, .lefthook-local, .config/lefthook-local]
    endings: [.yml, .yaml, .toml, .json, .jsonc]
    keys: [run, rc, extends, lefthook]
    folder-keys: [source_dir, source_dir_local]   # these name a folder of scripts
  - class: git-hooks
    why: a git hook runs it
    files: [.pre-commit-config.yaml, .pre-commit-config.yml, prek.toml]
    keys: [entry]

# Words that come before a command's script. A version may follow a name, as in `python3.12`.
launchers: [exec, env, time, command, nohup, timeout, nice, xargs, setsid, stdbuf, sudo, ., source,
            sh, bash, dash, zsh, python, node, deno, bun, bunx, tsx, ts-node, ruby, perl, php, pwsh,
            npx, pnpm, yarn, uv, uvx, poetry, pipenv, pdm, bundle, mise, go, run]
# Their options that take a value.
valued-options: [--with, --python, --project, --group, --extra, --package, --config, --import, --loader,
                 --require, --signal, -o, -W, -X]
# After one of these comes a module's name or a program's text, and no script.
scriptless-options: [-m, -c, --eval]

# How a command spells the project's folder, and the hook's own.
project-folder: [$CLAUDE_PROJECT_DIR, "${CLAUDE_PROJECT_DIR}", "${CLAUDE_PROJECT_DIR:-.}",
                 $GEMINI_PROJECT_DIR, $CURSOR_PROJECT_DIR, $QWEN_PROJECT_DIR, $PWD,
                 $(git rev-parse --show-toplevel), "`git rev-parse --show-toplevel`"]
own-folder: ['$(dirname "$0")', '$(dirname -- "$0")', $(dirname $0)]
