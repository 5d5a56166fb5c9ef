//! A skill's private folder is its own in each project.

use std::fs;

use crate::common::{Job, World, each_jail};

const MANIFEST: &str = "presets: [basics]";
const SHOW: &str = "cat $XDG_DATA_HOME/note || echo nothing";

fn in_project(world: &World, name: &str, script: &str) -> Job {
    world.write(&format!("~/{name}/file"), "");
    world.jail(&["sh", "-c", script]).dir(world.path(&format!("~/{name}")))
}

/// Leaves a note in `private/ID`, where 0.1.0 kept it for every project. Returns that folder.
fn stored_by_0_1_0(world: &World) -> String {
    world.jailed_sh("echo stored > $XDG_DATA_HOME/note").succeeds();
    let mut folders = fs::read_dir(world.path("~/.skilljail/private")).unwrap();
    let own = folders.next().unwrap().unwrap().path();
    fs::rename(&own, own.with_extension("")).unwrap();
    own.with_extension("").display().to_string()
}

#[test]
fn nothing_is_carried_from_one_project_to_another() {
    each_jail(MANIFEST, |world| {
        let keep = "for d in $XDG_CACHE_HOME $XDG_CONFIG_HOME $XDG_DATA_HOME $XDG_STATE_HOME
            do echo kept > $d/note; done; cd $XDG_DATA_HOME; pwd -P";
        let place = in_project(world, "one/app", keep).run().succeeds().stdout.trim().to_owned();
        let show = format!(
            "cat $XDG_CACHE_HOME/note $XDG_CONFIG_HOME/note $XDG_DATA_HOME/note $XDG_STATE_HOME/note {place}/note"
        );
        in_project(world, "one/app", &show).run().prints(&"kept\n".repeat(5));
        in_project(world, "two/app", &show).run().prints("");
    });
}

#[test]
fn what_0_1_0_stored_goes_to_the_first_project_that_runs_and_keeps_its_path() {
    each_jail(MANIFEST, |world| {
        let old = stored_by_0_1_0(world);
        world.skilljail(&["check", "$SKILL"]).run().succeeds();
        for told in [1, 0] {
            let script = format!("{SHOW}; cat {old}/data/note");
            let first = in_project(world, "first", &script).run();
            first.prints("stored\nstored\n");
            assert_eq!(first.stderr.matches("this project inherits").count(), told, "{first}");
            in_project(world, "second", &script).run().prints("nothing\n").lacks("inherits");
        }
    });
}

#[test]
fn of_launches_at_once_those_of_one_project_get_what_0_1_0_stored() {
    each_jail(MANIFEST, |world| {
        stored_by_0_1_0(world);
        let running =
            ["a", "b", "a", "b"].map(|name| in_project(world, name, SHOW)).map(Job::spawn);
        let seen = running.map(|it| it.wait().succeeds().stdout.clone()).concat();
        let either = ["stored\nnothing\n".repeat(2), "nothing\nstored\n".repeat(2)];
        assert!(either.contains(&seen), "{seen}");
    });
}
