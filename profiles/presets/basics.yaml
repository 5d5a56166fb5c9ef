# The shells and the small tools that scripts take for granted. Programs only: no file, no host.
version: 1
exec:
  shell: true
  allow: [
    # Files and folders.
    ls, cat, cp, mv, rm, ln, mkdir, rmdir, touch, chmod, mktemp, install, truncate, dd, unlink,
    stat, du, df, readlink, realpath, basename, dirname, pwd, mkfifo, sync, file,
    # Text.
    head, tail, wc, sort, uniq, cut, tr, tee, paste, join, comm, split, csplit, fold, fmt, nl, tac,
    rev, shuf, expand, unexpand, column, tsort, iconv, sed, awk,
    # What scripts compute with. Shells have some built in, but `xargs echo` needs the program.
    echo, printf, test, "[", "true", "false", expr, seq, "yes", numfmt, date, sleep, bc,
    # Starting other programs, which must be listed too.
    env, xargs, timeout, nice, nohup, which,
    # Finding and stopping what an earlier command has started.
    ps, pgrep, pkill, kill, setsid,
    # Facts that scripts branch on.
    uname, id, whoami, nproc, printenv, tty, getconf,
    # Searching and comparing.
    grep, egrep, fgrep, rg, find, diff, cmp, patch, jq,
    # Encodings and checksums.
    base64, base32, od, xxd, hexdump, cksum, md5sum, sha1sum, sha256sum, sha512sum,
    # macOS's own. Not shasum, which would bring Perl.
    md5, sw_vers,
    # Archives. tar starts the compressors.
    tar, gzip, gunzip, zcat, bzip2, xz, zip, unzip,
  ]
