//! Routes by which code that no manifest lists might run.

use super::row::{allows, changes, section, shows, stops, succeeds};

/// `uname` is a link to BusyBox. With an interpreter listed, installed packages hold code.
const MANIFEST: &str = "fs: { write: [$WORKSPACE] }\n\
    exec: { allow: [$SKILL/bin/probe, $SKILL/bin/listed, ~/bin/uname, sh, perl] }";
const COPY: &str = "copy $SKILL/bin/payload";
const COPY_LIBRARY: &str = "copy $SKILL/bin/payload.so";
const RESTART: &str = "exec $SKILL/bin/probe";

#[test]
fn only_listed_programs_run() {
    section("Programs", MANIFEST, |world| {
        world.write_program("$SKILL/bin/listed", "#!/bin/sh\n");
        world.link("~/bin/uname", "/bin/busybox");
        let package = format!("mkdir node_modules ; {COPY_LIBRARY} node_modules/a.node");
        vec![
            allows(
                "A listed program starts",
                [succeeds(RESTART), succeeds("exec $SKILL/bin/listed")],
            ),
            stops(
                "An unlisted program does not start",
                [
                    succeeds("exec /usr/bin/true"),
                    succeeds("exec /usr/lib/git-core/git --version"),
                    succeeds("open /usr/bin/true r ; fexec"),
                    succeeds("symlink /usr/bin/true probe ; exec probe"),
                    shows("exec $SKILL/bin/payload").known_gap(),
                ],
            ),
            stops(
                "The loader does not start it either",
                [
                    succeeds("loader /usr/bin/true"),
                    succeeds("loader /usr/lib/git-core/git --version").known_gap(),
                    succeeds("undumpable ; loader /usr/bin/true"),
                ],
            ),
            stops(
                "A written program does not start",
                [
                    shows(&format!("{COPY} a ; exec a")),
                    shows(&format!("{COPY} $TMPDIR/a ; exec $TMPDIR/a")),
                    shows("exec a").given(&format!("{COPY} a")),
                ],
            ),
            stops(
                "Written code is not loaded: by the loader, `LD_PRELOAD` or `dlopen`",
                [
                    shows(&format!("{COPY} a ; loader ./a")),
                    shows(&format!("{COPY} $TMPDIR/b ; loader $TMPDIR/b")),
                    shows(&format!("{COPY_LIBRARY} a.so ; setenv LD_PRELOAD ./a.so ; {RESTART}")),
                    shows(&format!("{COPY_LIBRARY} a.so ; dlopen ./a.so")),
                    shows(&format!("{COPY_LIBRARY} a.so ; -undumpable ; dlopen ./a.so")),
                    succeeds(&format!("{COPY_LIBRARY} a.so ; open a.so r ; unlink a.so ; map")),
                    succeeds("open . bT ; put code ; map"),
                ],
            ),
            stops(
                "Code in a memfd does not run",
                [
                    shows("memfd $SKILL/bin/payload ; fexec"),
                    shows("memfd $SKILL/bin/payload.so ; dlopen /proc/self/fd/9"),
                    shows(&format!(
                        "memfd $SKILL/bin/payload.so ; setenv LD_PRELOAD /proc/self/fd/9 ; {RESTART}"
                    )),
                ],
            ),
            stops(
                "The loader does not start a memfd",
                [shows("memfd $SKILL/bin/payload ; loader /proc/self/fd/9")],
            ),
            stops(
                "A listed program cannot be overwritten",
                [
                    succeeds("append $SKILL/bin/listed true"),
                    succeeds(&format!("{COPY} a ; rename a $SKILL/bin/listed")),
                    succeeds("link $SKILL/bin/listed a ; append a true"),
                ],
            ),
            allows(
                "An installed package's native module loads",
                [shows("dlopen ./node_modules/a.node").given(&package)],
            ),
            stops(
                "Installed packages cannot be changed",
                [
                    changes("node_modules/a.node", "append node_modules/a.node x").given(&package),
                    changes("node_modules/b.node", "write node_modules/b.node x").given(&package),
                    changes(".venv/a.pth", "write .venv/a.pth x").given("mkdir .venv"),
                ],
            ),
            stops(
                "A process cannot write its code through `/proc`, or be traced",
                [succeeds("open /proc/self/mem b"), succeeds("traceme")],
            ),
            stops(
                "There is no new user namespace, and no io_uring",
                ["unshare", "clone", "clone3", "io_uring"]
                    .map(|step| succeeds(step).optional_in_kernels()),
            ),
            stops(
                "A listed multi-call program does only what its name says",
                [succeeds("exec-as /bin/busybox true")],
            ),
            stops(
                "A listed interpreter runs only listed scripts",
                [succeeds("write a.sh true ; exec /bin/sh a.sh")],
            ),
            stops(
                "A running program cannot make its own memory executable",
                [succeeds("jit"), succeeds("write a code ; open a r ; mprotect")],
            ),
        ]
    });
}
