# Sensitive classes. A rule that points at or into one needs a `declare` entry, and a broad rule
# has the undeclared ones carved out.
#
#   hidden:    neither readable nor writable
#   protected: readable, but not writable
#
# An entry that starts with `~/` or `/` is that one path. Any other entry is a name at any depth,
# in any letter case, and may start or end with `*`. Each covers all that is below it.

classes:
  - name: secrets
    about: files of keys and passwords
    hidden:
      - .env                        # dotenv files, and their per-stage forms
      - .env.*
      - "*.env"
      - .dev.vars                   # Wrangler's dotenv
      - .netrc                      # logins for curl, git and ftp
      - .git-credentials
      - .pgpass                     # database passwords
      - .my.cnf
      - .vault-token
      - "*.pem"                     # private keys and key stores
      - "*.key"
      - "*.p12"
      - "*.pfx"
      - "*.kdbx"
      - ~/.gnupg
      - ~/.config/git/credentials
      - ~/.config/gh                # forge tokens
      - ~/.config/glab-cli
      - ~/.config/hub
      - ~/.config/sops              # age keys
      - ~/Library/Application Support/sops
      - ~/.cache/huggingface/token
      - ~/.claude/.credentials.json # the agents' own logins
      - ~/.codex/auth.json
      - ~/.gemini/oauth_creds.json
      - /etc/shadow                 # readable when the user is root
      - /etc/shadow-
      - /etc/gshadow
      - /etc/gshadow-
      - /etc/ssl/private

  - name: ssh
    about: SSH keys and settings
    hidden:
      - .ssh
      - id_rsa                      # keys that were left in a project
      - id_dsa
      - id_ecdsa
      - id_ed25519
      - ~/.ssh
      - /etc/ssh

  - name: cloud-creds
    about: logins to clouds and clusters
    hidden:
      - .aws
      - .kube
      - application_default_credentials.json
      - "*.tfstate"                 # Terraform keeps secrets in its state
      - "*.tfstate.backup"
      - ~/.aws
      - ~/.azure
      - ~/.boto
      - ~/.config/doctl
      - ~/.config/gcloud
      - ~/.config/gws
      - ~/.config/netlify
      - ~/.config/rclone
      - ~/.config/.wrangler
      - ~/.docker
      - ~/.fly
      - ~/.kube
      - ~/.oci
      - ~/.pulumi
      - ~/.s3cfg
      - ~/.terraform.d
      - ~/.terraformrc
      - ~/.vercel
      - ~/.local/share/com.vercel.cli
      - ~/Library/Application Support/com.vercel.cli
      - ~/Library/Application Support/doctl
      - ~/Library/Preferences/netlify
      - ~/Library/Preferences/.wrangler

  - name: shell-rc
    about: files that a shell or an editor runs by itself
    hidden:                         # people export tokens in these
      - .envrc                      # direnv runs it on `cd`
      - ~/.bashrc
      - ~/.bashrc.d
      - ~/.bash_aliases
      - ~/.bash_login
      - ~/.bash_logout
      - ~/.bash_profile
      - ~/.profile
      - ~/.zshenv
      - ~/.zprofile
      - ~/.zshrc
      - ~/.zlogin
      - ~/.zlogout
      - ~/.cshrc
      - ~/.tcshrc
      - ~/.config/fish
      - ~/.config/nushell
      - ~/.config/environment.d
    protected:
      - .bashrc                     # the same files in a dotfiles repository
      - .bash_profile
      - .profile
      - .zshenv
      - .zprofile
      - .zshrc
      - .direnv                     # direnv's cache, which it sources
      - .vscode                     # tasks and settings that run when a folder is opened
      - .idea
      - .nvim.lua
      - .exrc
      - .gdbinit
      - ~/.bash_completion
      - ~/.local/share/bash-completion
      - ~/.config/direnv
      - ~/.local/share/direnv       # direnv's list of what the user has allowed
      - ~/.inputrc
      - ~/.oh-my-zsh
      - ~/.tmux.conf
      - ~/.config/tmux
      - ~/.vim
      - ~/.vimrc
      - ~/.config/nvim
      - ~/.emacs
      - ~/.emacs.d
      - /etc/profile
      - /etc/profile.d
      - /etc/bash.bashrc
      - /etc/zsh
      - /etc/zshenv                 # where macOS keeps them
      - /etc/zprofile
      - /etc/zshrc
      - /etc/bashrc
      - /etc/paths.d
      - ~/Library/Application Support/Code/User
      - ~/Library/Application Support/iTerm2
      - /etc/environment

  - name: history
    about: what the user has typed, and past conversations
    hidden:
      - .bash_history
      - .zsh_history
      - ~/.bash_history
      - ~/.zsh_history
      - ~/.zsh_sessions
      - ~/.bash_sessions
      - ~/Library/Messages
      - ~/.histfile
      - ~/.local/share/fish
      - ~/.local/share/atuin
      - ~/.python_history
      - ~/.node_repl_history
      - ~/.psql_history
      - ~/.mysql_history
      - ~/.sqlite_history
      - ~/.lesshst
      - ~/.viminfo
      - ~/.claude/history.jsonl
      - ~/.claude/projects
      - ~/.claude/file-history
      - ~/.claude/shell-snapshots
      - ~/.codex/history.jsonl
      - ~/.codex/sessions

  - name: agent-config
    about: instructions and settings of coding agents
    hidden:                         # these hold the tokens of MCP servers
      - ~/.claude.json
      - ~/.claude.json.backup
      - ~/.claude/backups
      - ~/.claude/settings.json
      - ~/.claude/settings.local.json
      - ~/.codex/config.toml
      - ~/.cursor/mcp.json
      - ~/.gemini/settings.json
      - ~/Library/Application Support/Claude
    protected:
      - .claude
      - .mcp.json
      - CLAUDE.md
      - CLAUDE.local.md
      - AGENTS.md
      - AGENTS.override.md
      - GEMINI.md
      - copilot-instructions.md
      - .agents
      - .codex
      - .cursor
      - .cursorrules
      - .gemini
      - .opencode
      - opencode.json
      - .windsurf
      - .windsurfrules
      - .clinerules
      - ~/.claude
      - ~/.agents
      - ~/.codex
      - ~/.cursor
      - ~/.gemini
      - ~/.config/opencode

  - name: git-hooks
    about: what makes git run a program
    protected:                      # and all of `.git` but its data: see git.yaml
      - .gitconfig
      - .gitmodules                 # names what `git submodule update` fetches
      - .githooks                   # where hook managers keep their hooks
      - .husky
      - .pre-commit-config.yaml
      - lefthook.yml
      - lefthook-local.yml
      - .lefthook.yml
      - ~/.gitconfig
      - ~/.config/git
      - /etc/gitconfig

  - name: browser
    about: cookies, saved passwords and mail
    hidden:
      - ~/.mozilla
      - ~/.thunderbird
      - ~/.config/mozilla
      - ~/.config/google-chrome
      - ~/.config/chromium
      - ~/.config/microsoft-edge
      - ~/.config/BraveSoftware
      - ~/.config/vivaldi
      - ~/snap/firefox
      - ~/snap/chromium
      - ~/.var/app                  # the same browsers under Flatpak
      - ~/Library/Cookies
      - ~/Library/Safari
      - ~/Library/Containers/com.apple.Safari
      - ~/Library/HTTPStorages      # other applications' cookies
      - ~/Library/Mail
      - ~/Library/Thunderbird
      - ~/Library/Application Support/Arc
      - ~/Library/Application Support/Chromium
      - ~/Library/Application Support/Microsoft Edge
      - ~/Library/Application Support/Vivaldi
      - ~/Library/Application Support/Firefox
      - ~/Library/Application Support/Google/Chrome
      - ~/Library/Application Support/BraveSoftware

  - name: keychain
    about: password stores
    hidden:
      - ~/.local/share/keyrings
      - ~/.local/share/kwalletd
      - ~/.password-store
      - ~/.pki
      - ~/.config/op
      - ~/.config/1Password
      - ~/.config/Bitwarden CLI
      - ~/Library/Application Support/Bitwarden CLI
      - ~/Library/Group Containers/2BUA8C4S2C.com.1password
      - ~/Library/Keychains
      - /Library/Keychains

  - name: launch-agents
    about: what starts programs at login or on a schedule
    protected:
      - ~/.config/autostart
      - ~/.config/systemd
      - ~/.local/share/systemd
      - ~/.local/share/applications
      - ~/.local/share/dbus-1
      - ~/.xinitrc
      - ~/.xprofile
      - ~/.xsession
      - ~/.xsessionrc
      - ~/Library/LaunchAgents
      - ~/Library/Application Support/com.apple.backgroundtaskmanagementagent  # login items
      - ~/Library/Preferences       # a terminal's start-up command, and login hooks
      - ~/Library/Services
      - /Library/LaunchAgents
      - /Library/LaunchDaemons
      - /etc/crontab
      - /etc/cron.d
      - /etc/cron.daily
      - /etc/cron.hourly
      - /etc/init.d
      - /etc/ld.so.preload
      - /etc/systemd
      - /var/spool/cron

  - name: package-managers
    about: registry logins, and the settings and caches that decide what gets installed
    hidden:
      - .npmrc                      # registry tokens
      - .pypirc
      - ~/.npmrc
      - ~/.pypirc
      - ~/.yarnrc
      - ~/.yarnrc.yml
      - ~/.cargo/credentials
      - ~/.cargo/credentials.toml
      - ~/.config/pip               # index addresses can hold a password
      - ~/.pip
      - ~/.config/uv
      - ~/.config/pypoetry
      - ~/Library/Application Support/pip
      - ~/Library/Application Support/pypoetry
      - ~/.condarc
      - ~/.gem/credentials
      - ~/.gradle/gradle.properties
      - ~/.m2/settings.xml
    protected:
      - .cargo                      # its config.toml names programs for cargo to run
      - .yarnrc
      - .yarnrc.yml
      - .pnpmfile.cjs
      - ~/.cache                    # a poisoned cache runs at the user's next install
      - ~/Library/Caches
      - ~/.cargo
      - ~/.rustup
      - ~/.npm
      - ~/.nvm
      - ~/.pyenv
      - ~/.asdf
      - ~/.gem
      - ~/.gradle
      - ~/.m2
      - ~/go/pkg
      - ~/.config/go                # `go env -w` keeps the module proxy there
      - ~/.local/lib                # pip's user site, whose .pth files run at Python's start
      - ~/Library/Python            # the same on macOS
      - ~/Library/pnpm
      - ~/Library/Application Support/go
      - ~/.local/share/mise
      - ~/.local/share/pnpm
      - ~/.local/share/uv

# Variables that move one of the places above. Both places are then in the class.
moved:
  XDG_CONFIG_HOME: ~/.config
  XDG_DATA_HOME: ~/.local/share
  XDG_CACHE_HOME: ~/.cache
  CLAUDE_CONFIG_DIR: ~/.claude
  CODEX_HOME: ~/.codex
  CARGO_HOME: ~/.cargo
  GNUPGHOME: ~/.gnupg
  GH_CONFIG_DIR: ~/.config/gh
  CLOUDSDK_CONFIG: ~/.config/gcloud
  DOCKER_CONFIG: ~/.docker
  AWS_SHARED_CREDENTIALS_FILE: ~/.aws
  KUBECONFIG: ~/.kube
  PASSWORD_STORE_DIR: ~/.password-store
  HISTFILE: ~/.histfile

# Dotfile managers link the files of a settings folder one by one, so two levels of a class's
# folders are searched for links that lead out. These are large, and get fewer.
link-depth: { history: 0, browser: 0, package-managers: 1 }

# Names that look like a class and are not.
ordinary:
  - .env.example                    # templates, which hold no value
  - .env.sample
  - .env.template
  - .env.dist
  - example.env
  - sample.env
  - cert.pem                        # certificates and public keys, by their usual names
  - cacert.pem
  - ca.pem
  - ca-cert.pem
  - ca-bundle.pem
  - rootCA.pem
  - chain.pem
  - fullchain.pem
  - certificate.pem
  - public.pem
  - pubkey.pem

# Installed packages: code, so read-only unless `run-written-code` is declared. Classes do not
# apply inside, as packages ship `.idea`, `.npmrc` and certificate bundles.
packages:
  - node_modules
  - .venv
  - site-packages

# The folders of agents' settings, in a project or in HOME.
harness:
  folders: [.claude, .agents, .codex, .copilot, .cursor, .gemini, .github, .opencode, .windsurf]
  ordinary: worktrees               # checkouts of the project, so no part of the class
  never:                            # could switch SkillJail off, or be loaded with no jail
    - settings.json
    - settings.local.json
    - skills
    - skill                         # OpenCode takes both
    - commands
    - agents
    - plugins

# Agents' settings and skills outside those folders, which no rule can make writable either.
harness-paths:
  - ~/.claude.json
  - /etc/claude-code
  - /Library/Application Support/ClaudeCode
  - ~/.config/agents/skills
  - ~/.config/opencode/skill
  - ~/.config/opencode/skills
  - /etc/codex/skills
