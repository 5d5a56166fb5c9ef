//! A jail is ended before it fills a disk. The disk is a small tmpfs, whose floor is a tenth of it.

use crate::common::{Outcome, World, each_jail};

const MANIFEST: &str = "presets: [basics]
fs: { write: [$WORKSPACE] }
exec: { shell: true, allow: [perl, fallocate, sleep] }";

/// It pauses, so that a loaded machine still runs the watchdog.
const APPEND: &str = r#"perl -e 'open F, ">>", $ARGV[0] or die; unlink $ARGV[0] if $ARGV[1];
    select $x, $x, $x, 0.01 while syswrite F, "x" x 1e5; die "$!\n"'"#;

/// Runs `outer` with the disk at `point`. There `"$@" SCRIPT` runs a script in the jail.
fn on_disk(world: &World, point: &str, outer: &str) -> Outcome {
    let point = world.arg(point);
    let mount = format!(
        "mkdir -p {point}; mount -t tmpfs -o size=16m,nr_inodes=1000,mode=700 none {point}"
    );
    let outer = format!("cd $PWD; {outer}; echo status $?; stat -f -c 'left %a, %d.' {point}");
    world.jail(&["sh", "-c"]).behind(&["sh", "-c", &outer, "sh"]).after_mounting(&mount).run()
}

#[track_caller]
fn spares(world: &World, point: &str, script: &str) -> Outcome {
    world.write("~/script", script);
    let is_full = |it: &Outcome| it.stdout.contains("left 0,") || it.stdout.contains(", 0.");
    let outcome = on_disk(world, point, r#""$@" "$(cat ~/script)""#);
    assert!(!is_full(&outcome), "{outcome}");
    outcome.stderr_has(&format!("the disk at {}", world.arg(point))).lacks("status 0");
    outcome
}

#[test]
fn appending_ends_the_run_on_each_disk_that_the_jail_can_write() {
    each_jail(MANIFEST, |world| {
        on_disk(world, "", &format!("{APPEND} log")).stdout_has("left 0,");
        spares(world, "", &format!("{APPEND} log")).stdout_has("status 125");
        spares(world, "", &format!("{APPEND} log deleted")).stdout_has("status 125");
        spares(world, "mounted", &format!("{APPEND} mounted/log"));
        spares(world, "~/.skilljail", &format!("{APPEND} $XDG_DATA_HOME/log"));
    });
}

#[test]
fn taking_every_inode_ends_the_run() {
    let script = r#"perl -e 'select $x, $x, $x, 0.002 while open F, ">", ++$n'"#;
    each_jail(MANIFEST, |world| {
        on_disk(world, "", script).stdout_has(", 0.");
        spares(world, "", script).stdout_has("status 125").stderr_has("more files");
    });
}

#[test]
fn one_allocation_cannot_take_the_disk() {
    each_jail(MANIFEST, |world| {
        on_disk(world, "", "fallocate -l 16M big").stdout_has("left 0,");
        spares(world, "", "fallocate -l 16M big")
            .stderr_has("No space left")
            .lacks("skilljail grant");
        let twice =
            r#""$@" 'fallocate -l 10M big && fallocate -l 10M big && fallocate -p -l 9M big'"#;
        on_disk(world, "", twice).stdout_has("status 0");
    });
}

#[test]
fn on_a_disk_that_was_low_small_work_goes_on_and_filling_it_does_not() {
    each_jail(MANIFEST, |world| {
        let low = "fallocate -l 15M ~/../workspace/old";
        on_disk(world, "", &format!(r#"{low}; "$@" 'echo a > b; fallocate -l 8K c; sleep 0.1'"#))
            .stdout_has("status 0");
        world.write("~/script", format!("{} log", APPEND.replace("1e5", "1e4")));
        on_disk(world, "", &format!(r#"{low}; "$@" "$(cat ~/script)""#))
            .stdout_has("status 125")
            .lacks("left 0,");
    });
}

#[test]
fn another_programs_writing_ends_no_run_while_there_is_room() {
    let manifest = MANIFEST.replace("$WORKSPACE", "$WORKSPACE/out");
    let outer = r#"mkdir out; mkfifo ~/go
        "$@" 'echo a > out/a; echo started; read _; sleep 0.2' 0<> ~/go | {
            read _; fallocate -l SIZE other; echo 1<> ~/go; cat; }"#;
    each_jail(&manifest, |world| {
        let beside = |size| world.undoing(|| on_disk(world, "", &outer.replace("SIZE", size)));
        beside("15M").lacks("skilljail:").lacks("nearly full");
        beside("16200K").stderr_has("nearly full");
    });
}
