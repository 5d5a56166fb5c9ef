//! A signal makes no brokered call fail, and none happen twice.

use crate::common::{each_jail, on_linux_5_18};
use crate::probe;

#[test]
fn a_dash_glob_skips_no_file_while_its_children_end() {
    each_jail("presets: [basics, edit]\nexec: { allow: [dash] }", |world| {
        for file in 0..400 {
            world.write(&format!("in/{}/{file}.txt", file / 2), "x");
        }
        let script = r#"for d in in/*; do for f in $d/*.txt; do
            [ -e "$f" ] || continue; cat "$f" &
        done; done; wait"#;
        world.jailed(&["dash", "-c", script]).succeeds().prints(&"x".repeat(400));
    });
}

#[test]
fn a_kernel_that_interrupts_received_calls_makes_none_happen_twice() {
    let manifest = "fs: { write: [$WORKSPACE] }\nexec: { allow: [$SKILL/bin/probe] }";
    let round = " ; mkdir a ; open a/b wcx ; rename a/b c ; unlink c ; rmdir a";
    on_linux_5_18(|| {
        each_jail(manifest, |world| {
            probe::install(world);
            probe::play(probe::jailed(world), &format!("storm{} ; stormed\n", round.repeat(200)));
        });
    });
}
