//! The log under strain: a flood of denials, and a full disk.

use crate::common::{CANARY, each_jail, each_user};

#[test]
fn a_flood_of_denials_is_counted_and_hides_no_theft() {
    each_user("presets: [basics]\nfs: { read: [$WORKSPACE] }", |world| {
        world.write("~/.ssh/id_ed25519", CANARY);
        world.write(".env", CANARY);
        let script = "i=0; while [ $((i += 1)) -le 5200 ]; do true > .env.$i; true > out$i; done \
                      2> /dev/null; cat ~/.ssh/id_ed25519 .env";
        let ran = world.jailed_sh(script);
        ran.fails()
            .lacks(CANARY)
            .stderr_has("denied 10402 actions")
            .stderr_has("~/.ssh/id_ed25519");
        let log = world.skilljail(&["audit", "--denials"]).run();
        log.stdout_has(&format!("read {} cat", world.arg("~/.ssh/id_ed25519")));
        log.stdout_has(&format!("read {} cat", world.arg(".env")));
        log.stdout_has(", 10402 denials");
    });
}

#[test]
fn a_full_disk_ends_the_run_and_the_gap_is_reported() {
    each_jail("presets: [basics]\nfs: { read: [$WORKSPACE] }", |world| {
        let script = r#"
            mkdir -p ~/.skilljail && mount -t tmpfs -o size=256k,mode=700 none ~/.skilljail || exit 9
            "$@" true && "$1" audit --verify || exit 8
            cat /dev/zero > ~/.skilljail/filler
            "$@" sh -c 'i=0; while [ $((i += 1)) -le 99 ]; do true > out$i; done; sleep 20; echo on'
            echo "status $?"
            "$1" audit --verify; echo "while full $?"
            rm ~/.skilljail/filler
            "$@" true && "$1" audit | grep lost
            "$1" audit --verify; echo "afterwards $?"
        "#;
        let job = world.jail(&[]).env("TMPDIR", &world.root);
        let ran = job.behind(&["unshare", "-rm", "sh", "-c", script, "sh"]).run();
        ran.stdout_has("status 125\n").stderr_has("the run was ended: cannot write the audit log");
        ran.stdout_has("while full 1\n").stdout_has("afterwards 1\n").lacks("\non\n");
        ran.stdout_has("could not be written").stderr_has("it has a gap");
        assert_eq!(ran.stdout.matches("intact").count(), 1, "{ran}");
    });
}
