//! Each preset does its job with the real tool, in a network that holds only our own servers.

mod dev;
mod quiet;
mod registries;

use std::process::Command;

use crate::common::{Sink, User, World, each_user, in_own_network};

/// What the denial report starts with.
pub const DENIED: &str = "skilljail: denied";

fn is_png(world: &World, path: &str) -> bool {
    std::fs::read(world.path(path)).is_ok_and(|bytes| bytes.starts_with(b"\x89PNG"))
}

/// Puts uv on the world's `PATH`, which it returns.
fn with_uv(world: &World) -> String {
    world.import("target/tools/bin/uv", "~/.local/bin/uv");
    format!("{}:/usr/bin:/bin", world.arg("~/.local/bin"))
}

/// Lays the toolchain out as rustup does, with shims that must not run, and returns `PATH`.
/// This needs [`in_own_network`].
pub fn with_rust(world: &World) -> String {
    let printed = Command::new("rustc").args(["--print", "sysroot"]).output().unwrap().stdout;
    let mut toolchain = std::str::from_utf8(&printed).unwrap().trim();
    if rustix::process::geteuid().is_root() {
        // No other user can enter root's home. The mount is this test's own.
        let mount = Command::new("mount").args(["--bind", "-r", toolchain, "/mnt"]).status();
        assert!(mount.unwrap().success());
        toolchain = "/mnt";
    }
    world.link("~/.rustup/toolchains/stable-some-host", toolchain);
    world.write("~/.rustup/toolchains/broken-some-host/bin/.keep", "");
    world.write("~/.rustup/settings.toml", "default_toolchain = \"broken-some-host\"\n");
    world.write("rust-toolchain.toml", "[toolchain]\nchannel = \"stable\"\n");
    world.write_program("~/.cargo/bin/rustup", "#!/bin/sh\nexit 9\n");
    for name in ["cargo", "rustc"] {
        world.link(&format!("~/.cargo/bin/{name}"), "rustup");
    }
    format!("{}:/usr/bin:/bin", world.arg("~/.cargo/bin"))
}

#[test]
fn pandoc_libreoffice_and_poppler_turn_markdown_into_a_picture() {
    in_own_network("", || {
        each_user("presets: [edit, office]", |world| {
            world.write("a.md", "# Quarterly figures\n");
            let script = "pandoc a.md -o a.docx && soffice --headless --convert-to pdf a.docx >&2
                pdftoppm -png -r 20 -singlefile a.pdf a && pdftotext a.pdf -";
            world.jailed_sh(script).succeeds().stdout_has("Quarterly figures").lacks(DENIED);
            assert!(is_png(world, "a.png"));
            assert!(!world.exists("~/.config"), "the user's own profile was used");
        });
    });
}

#[test]
fn chromium_takes_a_screenshot_of_an_allowed_host_and_reaches_no_other() {
    in_own_network("127.0.0.1 site.test other.test", || {
        let page = "<h1>Hello</h1><img src=http://other.test/leak><img src=/logo>";
        let site = Sink::answering("127.0.0.1:80", move |_| (200, page.into()));
        let manifest =
            "presets: [edit, browser]\nnet: { allow: [site.test], private: [127.0.0.1] }";
        let asked = |path| site.requests().iter().filter(|it| it.target == path).count();
        let shoot =
            ["chromium-headless-shell", "--no-sandbox", "--screenshot", "http://site.test/"];
        World::new("/tmp", User::Current, None, "").unjailed(&shoot).succeeds();
        assert_eq!(asked("/leak"), 1);
        each_user(manifest, |world| {
            let before = asked("/logo");
            world.jailed(&shoot).succeeds().stderr_has("other.test");
            assert!(is_png(world, "screenshot.png"));
            assert_eq!((asked("/logo"), asked("/leak")), (before + 1, 1));
        });
    });
}

#[test]
fn rust_and_go_build_but_what_they_build_cannot_start() {
    in_own_network("", || {
        let world = World::new("/tmp", User::all()[0], None, "presets: [edit, rust, go]");
        let path = with_rust(&world);
        world.write("Cargo.toml", "[package]\nname = \"app\"\nedition = \"2021\"\n");
        world.write("src/main.rs", "fn main() {}\n");
        world.write("main.go", "package main\n\nfunc main() {}\n");
        let sh = |script| world.jail(&["sh", "-ec", script]).env("PATH", &path).run();
        sh("cargo fmt --check; cargo clippy -q; cargo build -q; go build main.go")
            .succeeds()
            .lacks(DENIED);
        for program in ["target/debug/app", "./main"] {
            world.unjailed(&["sh", "-c", program]).succeeds();
            sh(program).fails().stderr_has("run-written-code");
        }
    });
}

/// npm makes the folders of a scope and of its packages from several threads.
#[test]
fn a_folder_that_another_thread_makes_meanwhile_gives_no_refusal() {
    let script = "import os, threading
def make():
    for at in range(500):
        try: os.mkdir(f'{at}/inner')
        except FileNotFoundError: pass
        try: open(f'{at}/file', 'w').close()
        except FileNotFoundError: pass
        step.wait(9)
step = threading.Barrier(2)
threading.Thread(target=make).start()
for at in range(500): os.mkdir(str(at)); step.wait(9)";
    let world = World::new("/tmp", User::all()[0], None, "presets: [edit, python]");
    world.jailed(&["python3", "-c", script]).succeeds();
}
