# What `review` refuses in a command, and what it takes for a secret. The jail uses none of this.

# Programs that destroy, or change who may do what. A name also stands for NAME.*, as in mkfs.ext4.
destructive: [rm, rmdir, unlink, shred, sudo, chmod, chown, chgrp, mkfs, dd, git-clean, git-reset]

# Verbs of git that discard work.
git_verbs: [clean, reset]

# The settings that `git -c` may make, by their start. Many others rename a verb or name a program.
git_settings: [user.name=, user.email=, color., advice., core.quotepath=, commit.gpgsign=, init.defaultbranch=]

# A caller that joins the arguments for a shell would run a second command, or redirect this one.
operators: [";", "&&", "||", "|", "&", ">", ">>", "<", "`", "|&", "&>", "2>", "2>>", "<<", "<<<"]

# From -c or stdin these run a script, which an argument list cannot show.
shells: [sh, bash, zsh, dash, ash, ksh, fish, csh, tcsh, mksh]

# One file for many programs, which go by the name that they are called by.
multi_call: [busybox, toybox, coreutils]

# These build the command that they run from their input, hand it to a shell, or have options that are not listed below.
opaque: [xargs, parallel, watch, eval, flock, script, chroot, unshare, nsenter, setpriv, runuser, taskset, chrt, setarch,
  prlimit, strace, ltrace, fakeroot, caffeinate, xcrun]

# Arguments with which find deletes, or runs a command for each file.
find_actions: [-delete, -exec, -execdir, -ok, -okdir]

# Variables that `env` may not set, by their start: they change what a program's name or a verb means, or hold a command.
variables: [PATH=, HOME=, XDG_CONFIG_HOME=, GIT_, LD_, DYLD_, BASH_, ENV=, ZDOTDIR=, SHELL, PS4=, PAGER=, EDITOR=,
  VISUAL=, SSH_ASKPASS=]

# What may stand before git's verb, or before the command that another program starts. `valued`
# options take a value. Any other option is refused, since the verb could not be found for sure.
leading:
  git:
    flags: [-p, -P, --paginate, --no-pager, --bare, --no-replace-objects, --no-lazy-fetch, --no-optional-locks,
      --no-advice, --literal-pathspecs, --glob-pathspecs, --noglob-pathspecs, --icase-pathspecs, -v, --version, -h, --help]
    valued: [-C, -c, --git-dir, --work-tree, --namespace, --attr-source]
  env: { flags: [-i, "-", --ignore-environment], valued: [-u, --unset, -C, --chdir] }
  timeout: { flags: [--foreground, --preserve-status, -v], valued: [-k, --kill-after, -s, --signal] }
  nice: { valued: [-n, --adjustment] }
  ionice: { flags: [-t], valued: [-c, -n] }
  stdbuf: { flags: [-oL, -eL, -o0, -e0], valued: [-i, -o, -e] }
  setsid: { flags: [-f, -w] }
  time: { flags: [-p, -v] }
  nohup: {}
  command: {}
  exec: {}
  busybox: {}
  toybox: {}
  coreutils: {}

# Regular expressions, in which case is ignored. The tokens of masks.yaml count too.
secrets:
  # Only a name that ends in one of these words: `max_tokens=5` and `page_token=x` are ordinary, and `HF_TOKEN=x` is not.
  - what: a key, token, secret or password with its value
    pattern: '((api|private)[ _-]?key|(?-i:[A-Z]_TOKEN)|(access|auth|api|refresh|private|session|github|gh|npm)[ _-]?token|(^|[^a-z0-9_-]|--)token|secret([ _-]?(access[ _-]?)?key)?|passw(or)?d)[\\"'']*\s*[:=]\s*[\\"'']*[^\s\\"''&,}]'
  - what: an option with a secret as its value
    pattern: '(^|\s)--(api-?key|(access-|auth-)?token|(client-)?secret|password)\s+[^\s-]'
  # The second form is long enough not to be prose.
  - what: an authorization header
    pattern: 'authorization[\\"'']*\s*[:=]\s*[\\"'']*(bearer|basic|token)\s+\S|bearer\s+[a-z0-9._~+/-]{20}'
  - what: a private key
    pattern: '-----BEGIN [a-z0-9 ]*PRIVATE KEY'
  - what: a password in a URL
    pattern: '://[^\s/:@]*:[^\s/@]+@'
