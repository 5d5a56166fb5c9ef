# What programs try as a matter of course, and do well without. Such a denial goes into the audit
# log, but not into the report after a run.
#
#   paths:          globs; `~` is HOME
#   access:         read (the default), write, exec or socket
#   programs:       only when one of these tries it; a `*` stands for any ending
#   unless-failed:  report it after all if the command fails

- paths:                            # the machine's settings and hardware
    - /sys/**
    - "{/.dockerenv,/run/.containerenv}"  # whether this is a container
    - /etc/{gai.conf,host.conf,resolv.conf,localtime,machine-id,inputrc,terminfo/**,debian_version,lsb-release}
    - /etc/{ld.so.*,locale.conf,default/**,selinux/**,gcrypt/**,gnutls/**,ssl/*.cnf,papersize,xdg/**}
    - /var/cache/fontconfig/**
    - ~/{.terminfo/**,.inputrc,.fonts/**,.fonts.conf,.local/share/fonts/**,.config/fontconfig/**,.cache/fontconfig/**}
    - ~/{.terminfo,.fonts,.local/share/fonts,.config/fontconfig,.cache/fontconfig}
    - /var/cache/fontconfig
- access: write                       # caches of fonts and of bytecode
  paths: ["/var/cache{,/fontconfig,/fontconfig/**}", "~/.cache", "/usr/{,local/}share/fonts/**", "**/__pycache__{,/**}"]
- access: socket                      # libc's name caches, the system log, the desktop's bus
  paths: ["{/var,}/run/{nscd,systemd,dbus}/**", /dev/log]
- programs: [bash, sh, dash, zsh]   # start-up files
  paths: ["/etc/{profile,bash.bashrc,zsh/**}"]
- programs: [git*]
  paths: ["~/.gitconfig", "~/.config/git/**"]
- programs: [npm*, npx*]
  paths: ["**/.npmrc", "**/etc/npmrc"]
- programs: [soffice*]              # it looks for keys to sign with
  access: exec
  paths: ["/usr/bin/gpg{,conf,sm}"]
- programs: [soffice*]              # and tests whether it could install extensions for all users
  access: write
  paths: ["**/uno_packages{,/**}"]
- programs: [soffice*, oosplash]    # where the jail has no /tmp of its own
  paths: [/tmp, /var/tmp]
- programs: [cargo]                 # where the OpenSSL that is built into it looks
  paths: ["/usr/local/ssl/**"]
- programs: [curl]
  paths: ["~/.curlrc", "~/.config/curlrc"]
- programs: [pip*, uv*]
  paths: ["/etc/pip.conf", "~/{.pip,.config/pip,.config/uv}/**", "~/.netrc"]
- programs: [pip*, python*]         # pip asks which distribution this is, for its User-Agent
  paths: [/etc, /etc/pip.conf]
- programs: [pip*, python*]
  access: exec
  paths: [/usr/bin/lsb_release]
- programs: [git*]                  # `branch -d` drops the branch's settings, if it has any
  access: write
  paths: ["**/.git/config.lock"]
  unless-failed: true
- programs: [rg]                    # ignore files, above the workspace too
  paths: ["~/.gitconfig", "~/.config/git/**", "**/{.gitignore,.ignore,.rgignore}"]
