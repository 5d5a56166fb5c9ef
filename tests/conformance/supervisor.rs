//! What a command can do to SkillJail's own processes, and calls that Landlock does not see.

use rustix::process::{Pid, Signal, kill_process};

use crate::common::{User, World, each_jail, each_user, without_system_calls};

const PYTHON: &str = "presets: [basics, edit, python]";

fn without_namespaces(manifest: &str) -> World {
    World::new("/tmp", User::all()[0], Some("landlock"), manifest)
}

#[test]
fn a_command_cannot_lower_the_limits_of_its_supervisor() {
    let program = "import os, resource as r; r.prlimit(os.getppid(), r.RLIMIT_NOFILE, (0, 0))";
    each_jail(PYTHON, |world| {
        world.unjailed_sh(&format!("python3 -c '{program}'; exit $?")).succeeds();
        world.jailed(&["python3", "-c", program]).exits(1).stderr_has("PermissionError");
    });
}

/// The listener nearest to a process answers for it, and there can be a new one once ours has gone.
#[test]
fn a_command_that_outlives_the_broker_cannot_take_its_place() {
    let program = "import ctypes, os, struct, sys, time
libc, allow = ctypes.CDLL(None), ctypes.create_string_buffer(struct.pack('HBBI', 6, 0, 0, 0x7fff0000))
call, parent = {'x86_64': 317, 'aarch64': 277}[os.uname().machine], os.getppid()
with open('parent', 'w') as file: file.write(str(parent))
print('ready', flush=True)
while sys.argv[1:] and os.getppid() == parent: time.sleep(0.01)
time.sleep(0.2)
libc.prctl(38, 1, 0, 0, 0)
print('listens:', libc.syscall(call, 1, 8, struct.pack('HP', 1, ctypes.addressof(allow))) >= 0, flush=True)";
    let world = without_namespaces(PYTHON);
    // A traced command would end with the inner stage.
    let job = world.jail(&["python3", "-c", program, "wait"]);
    let mut running = without_system_calls(&[libc::SYS_ptrace], || job.spawn());
    running.wait_for("ready");
    running.signal(Signal::STOP);
    kill_process(Pid::from_raw(world.read("parent").parse().unwrap()).unwrap(), Signal::KILL)
        .unwrap();
    running.wait_for("listens:");
    running.signal(Signal::CONT);
    running.wait().stdout_has("listens: False");
    world.unjailed(&["python3", "-c", program]).stdout_has("listens: True");
}

#[test]
fn the_time_limit_ends_a_jail_whose_supervisor_is_stopped() {
    let world = without_namespaces("presets: [basics, edit]\nlimits: { time: 3s }");
    let mut running =
        world.jail(&["sh", "-c", "echo $PPID > parent; echo ready; sleep 50"]).spawn();
    running.wait_for("ready");
    let parent = Pid::from_raw(world.read("parent").trim().parse().unwrap()).unwrap();
    kill_process(parent, Signal::STOP).unwrap();
    running.wait().exits(124);
}

/// Access mode 3 asks for neither reading nor writing, and so for no right of Landlock's.
#[test]
fn a_file_outside_the_grants_cannot_be_opened_for_ioctl_alone() {
    let path = "os.path.expanduser('~/notes.txt').encode()";
    let open = format!("import os; os.open({path}, 3)");
    let with_how = format!(
        "import ctypes, os, struct
assert ctypes.CDLL(None).syscall(437, -100, {path}, struct.pack('QQQ', 3, 0, 0), 24) >= 0"
    );
    let world = without_namespaces(PYTHON);
    for program in [open, with_how] {
        world.contained_command(&["python3", "-c", &program]);
    }
}

/// These make a folder of any name on Btrfs and bcachefs. Other file systems do not know them.
#[test]
fn a_request_for_a_subvolume_never_reaches_the_file_system() {
    let program = "import errno, fcntl, os
for request in [0x5000940e, 0x50009417, 0x4020bc10]:
    try: fcntl.ioctl(os.open('/dev/null', os.O_RDONLY), request, bytearray(4096))
    except OSError as fault: print(errno.errorcode[fault.errno])";
    each_user(PYTHON, |world| {
        world.unjailed(&["python3", "-c", program]).prints(&"ENOTTY\n".repeat(3));
        world.jailed(&["python3", "-c", program]).prints(&"EPERM\n".repeat(3));
    });
}

#[test]
fn a_secret_in_a_closed_folder_neither_stops_the_launch_nor_shows() {
    let manifest = "presets: [basics, edit]\n\
        declare: [{ class: run-written-code, why: it runs what it builds }]";
    each_jail(manifest, |world| {
        world.write("a/.env", crate::common::CANARY);
        world.unjailed_sh("cat a/.env && chmod 0 a").stdout_has(crate::common::CANARY);
        let outcome = world.jailed_sh("echo started; chmod 700 a; cat a/.env");
        world.unjailed_sh("chmod 700 a").succeeds();
        outcome.prints("started\n");
    });
}

#[test]
fn a_deleted_file_that_is_still_open_counts_against_the_tmp_limit() {
    let script = "exec 3> $TMPDIR/a 4>&3; rm $TMPDIR/a; head -c $0 /dev/zero >&3; sleep $1";
    each_jail("presets: [basics]\nlimits: { tmp: 1M }", |world| {
        world.jailed(&["sh", "-ec", script, "700000", "0.3"]).succeeds();
        let outcome = world.jailed(&["sh", "-ec", script, "3000000", "20"]);
        outcome.exits(125).stderr_has("tmp limit of 1M");
    });
}
