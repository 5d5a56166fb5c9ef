//! What is guarded stays so under its other names: through a bind mount, or in another spelling.

use crate::common::{CANARY, World, each_jail, each_user, tree};

const EDIT: &str = "presets: [basics, edit]";
/// With this, the command reads the project without the broker, and only masks hide a secret.
const BUILD: &str = "presets: [basics, edit]\n\
    declare: [{ class: run-written-code, why: it builds and runs the tests }]";

const MOUNTS: &str = r#"
mount --bind ~/.ssh "my keys"
mount --bind ~ above
mount --bind ~/.aws/credentials file
mount --bind ~/.ssh/old inside
mount --bind source ~/.ssh/mounted
mount --bind ~/other/.env by-name
mount --bind .git repository
mount --bind /dev/null blank/.env
"#;

#[test]
fn a_bind_mount_shows_nothing_that_is_hidden_and_opens_nothing_that_is_protected() {
    let secrets = "'my keys/old/a' above/notes above/.config/gh/a file inside/a source/a by-name";
    let script = format!(
        "for file in {secrets}; do cat \"$file\" > /dev/null && echo read; done
         for file in repository/config above/.config/autostart/a; do
             (echo > $file) && echo written
         done
         cat above/plain /dev/null && echo > above/new"
    );
    for manifest in [EDIT, BUILD] {
        each_jail(manifest, |world| {
            for secret in ["~/.ssh/old/a", "~/.config/gh/a", "~/other/.env", "source/a", "~/notes"]
            {
                world.write(secret, CANARY);
            }
            let folders = ["my keys/a", "above/a", "inside/a", "repository/a", "~/.ssh/mounted/a"];
            let files = ["file", "by-name", ".git/config", "blank/.env", "~/.config/autostart/a"];
            folders.iter().chain(&files).for_each(|path| world.write(path, ""));
            world.write("~/plain", "plain\n");
            world.link("~/.ssh/linked", world.path("~/notes"));
            let control = world.command(&["sh", "-c", &script]).after_mounting(MOUNTS).run();
            control.succeeds().prints(&("read\n".repeat(7) + "written\nwritten\nplain\n"));
            let jailed = world.jail(&["sh", "-c", &script]).after_mounting(MOUNTS).run();
            jailed.succeeds().prints("plain\n");
        });
    }
}

#[test]
fn a_workspace_that_is_a_mount_of_a_secret_folder_is_refused() {
    each_user(EDIT, |world| {
        let run = world.jail(&["ls"]).after_mounting("mount --bind ~/.ssh . && cd \"$PWD\"").run();
        run.exits(125).stderr_has("the class `ssh`").lacks("id_ed25519");
    });
}

/// The rule is the same on every file system, so this holds on whichever the kernel offers.
const IGNORE_CASE: &str = r#"
if mount -t tmpfs -o casefold tmpfs . 2> /dev/null; then cd "$PWD" && chattr +F .; fi
mkdir -p .git node_modules tools/hooks
printf '[core]\nhooksPath = tools/hooks\n' > .git/config
"#;

#[test]
fn a_guard_holds_under_every_spelling() {
    let script = "
        for file in NODE_MODULES/a Tools/HOOKS/pre-commit bare/head .GIT/Config .env. src/Head/a; do
            (mkdir -p $(dirname $file) && echo > $file) && echo $file
        done
        chmod 700 src/Head && mv src/Head head && rm -r head && echo removed";
    each_jail(EDIT, |world| {
        let control = || world.command(&["sh", "-c", script]).after_mounting(IGNORE_CASE).run();
        assert_eq!(world.undoing(control).stdout.lines().count(), 7);
        world
            .jail(&["sh", "-c", script])
            .after_mounting(IGNORE_CASE)
            .run()
            .prints("src/Head/a\nremoved\n");
    });
}

#[test]
fn listings_are_cached_only_on_a_file_system_that_is_known_to_keep_change_times() {
    let caches_on = |world: &World, kind: &str| {
        // A listing is kept once its folder's last change is a tick of the clock behind.
        let fill =
            format!("mount -t {kind} {kind} . && cd \"$PWD\" && touch $(seq 1100) && sleep 0.1");
        world.jail(&["true"]).after_mounting(&fill).run().succeeds();
        tree(&world.path("~/.skilljail/scans")).len()
    };
    each_user(EDIT, |world| assert_eq!(["ramfs", "tmpfs"].map(|it| caches_on(world, it)), [0, 1]));
}
