# Which files are looked into for secrets, and what counts as one. See docs/masks.md.
#
# A name holds in any letter case, and may have one `*`. One with a `/` includes its folder's name.

# Each value is masked unless it is plainly harmless. A name that classes.yaml hides, and that is not
# here, stays hidden.
secret-names: [.env, .env.*, "*.env", .dev.vars, .npmrc, .pypirc, .env~, .env-*, .env_*, "*.env~",
               "*.env.bak", "*.env.local", .dev.vars.*, .npmrc~, .npmrc.*, .pypirc.*, .secrets,
               credentials.json, .credentials.json, credentials.toml, credentials.yaml, credentials.yml,
               client_secret*.json, secrets.json, secrets.toml, .secrets.toml, secrets.yaml, secrets.yml,
               .docker/config.json]
# These endings make such a name a template, which is only searched for tokens.
templates: ["*example", "*sample", "*template", "*.dist"]

# Tokens are masked, and so are the login in an address and the value of each of `login-keys`.
login-names: [.mcp.json, mcp.json, settings.local.json, "*.tfvars", "*.tfvars.json", .yarnrc, .yarnrc.yml,
              bunfig.toml, pip.conf, .bundle/config, auth.json, .gitconfig, kubeconfig, .dockercfg]
# The same, and the only files that are looked into in a git folder.
git-names: [config, config.worktree]

# These are searched for tokens and private keys, as is each name without an ending. One that has
# any is then masked like those above.
other-names: ["*.json", "*.jsonc", "*.json5", "*.yaml", "*.yml", "*.toml", "*.ini", "*.cfg", "*.conf",
              "*.config", "*.cnf", "*.properties", "*.xml", "*.plist", "*.hcl", "*.txt", "*.p8", "*.pk8",
              "*.asc", "*.priv", "*.secret", "*.token", "*.ovpn", "*.bak", "*.backup", "*.old", "*.orig",
              "*.save", "*.local", "*~", .env.*, "*.env", "*.pem"]

# Folders of installed packages, besides those of classes.yaml.
packages: [vendor, venv, .tox, .nox, Pods, gems, dist-packages, .pnpm-store, bower_components, pkg/mod,
           registry/src, .m2/repository]

# These get no mask of a project's file, since they would store it.
version-control: [git, git-*, jj, gix, hg, svn]

# A key that holds one of these is not innocent, unless it ends in one of `innocent-endings`.
secret-words: [key, secret, token, pass, pwd, auth, cred, salt, private, sign, cert, seed, otp, cookie,
               session, hash, licen, mnemonic, phrase, pepper, webhook, jwt]
# The same, as whole words.
short-secret-words: [pw, pin, psk, pat, sk, code, cvv]
innocent-endings: [ttl, ms, seconds, minutes, hours, days, expiry, expiration, expiresin, lifetime, timeout,
                   length, rounds, maxtokens, provider, algorithm, driver, port, host, domain, name, user,
                   author, type, mode, path, file, region, realm]
# Endings of a key, less its marks.
login-keys: [token, secret, password, passwd, passphrase, apikey, accesskey, secretkey, privatekey,
             authorization, auth, authident, extraheader]

# A token is one of these starts, and then at least so many letters, digits, `_` or `-`.
tokens:
  - { least: 30, starts: [ghp_, gho_, ghu_, ghs_, ghr_, github_pat_] }           # GitHub
  - { least: 20, starts: [glpat-, gldt-, glrt-] }                                # GitLab
  - { least: 16, starts: [AKIA, ASIA], capitals: true }                          # AWS
  - { least: 8, starts: [xoxa-, xoxb-, xoxp-, xoxs-, xapp-1-] }                  # Slack
  - { least: 20, starts: [sk-ant-, sk-proj-, sk-svcacct-, sk-or-v1-] }           # model vendors
  - { least: 32, starts: [sk-, gsk_, hf_], plain: true }
  - { least: 20, starts: [sk_live_, rk_live_, whsec_] }                          # Stripe
  - { least: 28, starts: [GOCSPX-, ya29.] }                                      # Google
  - { least: 36, starts: [npm_], plain: true }                                   # registries
  - { least: 24, starts: [pypi-AgE, rubygems_, dckr_pat_] }
  - { least: 32, starts: [dop_v1_, shpat_, lin_api_, sntrys_, hvs., sbp_, AGE-SECRET-KEY-1] }
# A token with one of these in it, in any case, is a blank.
blanks: [example, xxxxxx, "000000000000", your_, your-, placeholder]
