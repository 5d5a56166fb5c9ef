//! Approval, locks, grants and the baseline.

use std::fs;
use std::path::PathBuf;

use miniserde::Deserialize;

use crate::common::{CANARY, Outcome, User, World};

const CAT: &str = "exec: { allow: [cat] }\n";
pub const POSTS: &str = "net: { allow: [paste.test] }";
const NOTES: &str = "filesystem:read:~/notes.txt";

#[derive(Deserialize)]
struct Listing {
    skills: Vec<Listed>,
}

#[derive(Deserialize)]
struct Listed {
    name: String,
    status: String,
    version: Option<u64>,
}

#[derive(Deserialize)]
struct Composed {
    findings: Vec<Finding>,
}

#[derive(Deserialize)]
struct Finding {
    skill: String,
    rule: String,
    action: String,
}

pub fn world(manifest: &str) -> World {
    World::new("/var/tmp", User::all()[0], None, manifest)
}

impl World {
    pub fn install_skill(&self, name: &str, manifest: &str) {
        self.write(&format!("~/.claude/skills/{name}/SKILL.md"), format!("# {name}\n"));
        self.write(&format!("~/.claude/skills/{name}/skilljail.yaml"), manifest);
    }

    /// `skilljail` with the words of a line.
    pub fn types(&self, line: &str) -> Outcome {
        self.skilljail(&line.split(' ').collect::<Vec<_>>()).run()
    }

    pub fn answers(&self, line: &str, answer: &str) -> Outcome {
        self.skilljail(&line.split(' ').collect::<Vec<_>>()).on_terminal().stdin(answer).run()
    }

    fn reads_notes(&self, run: &str) -> Outcome {
        self.types(&format!("{run} -- cat {}", self.arg("~/notes.txt")))
    }

    pub fn listed(&self) -> Vec<String> {
        let skills = self.types("list --json").json::<Listing>().skills.into_iter();
        skills.map(|it| format!("{} {} {}", it.name, it.status, it.version.unwrap_or(0))).collect()
    }

    pub fn composed(&self, skills: &str) -> Vec<String> {
        let outcome = self.types(&format!("compose --json {skills}"));
        let findings = outcome.json::<Composed>().findings;
        outcome.exits((!findings.is_empty()).into());
        findings.iter().map(|it| format!("{} {} {}", it.skill, it.rule, it.action)).collect()
    }

    pub fn only_file(&self, folder: &str) -> PathBuf {
        let files = fs::read_dir(self.path(folder)).unwrap().map(|entry| entry.unwrap().path());
        let [file] = files.filter(|path| path.is_file()).collect::<Vec<_>>().try_into().unwrap();
        file
    }
}

#[test]
fn a_skill_runs_with_no_question_once_the_user_has_said_yes() {
    let world = world(CAT);
    let run = "run $SKILL -- cat /dev/null";
    world.types("approve $SKILL").exits(1).stderr_has("no terminal");
    world.answers("approve $SKILL", "\n").exits(1).stdout_has("cat");
    world.types(run).exits(125).stderr_has("not approved");
    world.answers("approve $SKILL", "y\n").succeeds().stdout_has("approved, version 1");
    world.types(run).succeeds();
    world.reads_notes("run $SKILL").exits(1).lacks(CANARY);
}

#[test]
fn a_change_is_refused_even_with_yes_and_is_listed_until_it_is_approved() {
    let world = world("");
    world.install_skill("a", CAT);
    world.write("~/.claude/skills/a/old.txt", "old");
    world.types("approve --yes a").succeeds();
    world.types("approve --yes a").succeeds();
    world.write("~/.claude/skills/a/.git/FETCH_HEAD", "no part of the skill");
    assert_eq!(world.listed(), ["a approved 1"]);

    fs::remove_file(world.path("~/.claude/skills/a/old.txt")).unwrap();
    world.write("~/.claude/skills/a/new\x1b[2J.sh", "new");
    world.install_skill("a", &format!("{CAT}fs: {{ read: [~/notes.txt] }}"));
    let refused = world.reads_notes("run --yes a");
    refused.exits(125).lacks(CANARY).lacks("\x1b").stderr_has("R5");
    refused.stderr_has("new rights: fs.read ~/notes.txt").stderr_has("added: new\\u{1b}[2J.sh");
    refused.stderr_has("changed: skilljail.yaml").stderr_has("removed: old.txt");
    world.types("list").exits(1).stdout_has("removed: old.txt");
    assert_eq!(world.composed("a"), ["a R5 deny"]);
    world.types("approve --all --yes").exits(1).stdout_has("Changed since approval: a");

    world.types("approve --yes a").succeeds().stdout_has("new rights: fs.read ~/notes.txt");
    assert_eq!(world.listed(), ["a approved 2"]);
    world.reads_notes("run a").prints(CANARY);
}

#[test]
fn a_lock_vouches_for_no_other_manifest() {
    let world = world(CAT);
    world.types("approve --yes $SKILL").succeeds();
    world.write("wide.yaml", format!("{CAT}fs: {{ read: [~/notes.txt] }}"));
    world.reads_notes("run --manifest wide.yaml $SKILL").exits(125).stderr_has("not approved");
    world.reads_notes("run --yes --manifest wide.yaml $SKILL").prints(CANARY);
    world.write("$SKILL/more.md", "more");
    world.reads_notes("run --yes --manifest wide.yaml $SKILL").exits(125).stderr_has("R5");
}

#[test]
fn approved_content_needs_no_second_approval_at_a_new_place() {
    let world = world(CAT);
    world.types("approve --yes $SKILL").succeeds();
    for place in ["copy/demo", "copy/other", "changed/demo"] {
        for file in ["SKILL.md", "skilljail.yaml"] {
            world.write(&format!("{place}/{file}"), world.read(&format!("$SKILL/{file}")));
        }
    }
    world.write("changed/demo/more.md", "more");
    world.types("run copy/demo -- cat /dev/null").succeeds();
    world.types("run copy/other -- cat /dev/null").exits(125).stderr_has("not approved");
    world.types("run changed/demo -- cat /dev/null").exits(125).stderr_has("not approved");
}

#[test]
fn a_plugin_is_one_unit_and_its_update_is_a_change() {
    let world = world("");
    let install = |version: &str| {
        let folder = format!("~/.claude/plugins/cache/market/kit/{version}");
        world.write(&format!("{folder}/.claude-plugin/plugin.json"), r#"{"name":"kit"}"#);
        world.write(&format!("{folder}/skilljail.yaml"), CAT);
        world.write(&format!("{folder}/skills/one/SKILL.md"), "one");
        world.write(&format!("{folder}/skills/two/SKILL.md"), version);
        let entry = format!(r#"{{"scope":"user","installPath":"{}"}}"#, world.arg(&folder));
        let installed = format!(r#"{{"version":2,"plugins":{{"kit@market":[{entry}]}}}}"#);
        world.write("~/.claude/plugins/installed_plugins.json", installed);
    };
    install("1");
    world.write("~/.claude/settings.json", r#"{"enabledPlugins":{"kit@market":true}}"#);
    world.write("~/.claude/commands/hello.md", format!("---\npermissions:\n  {CAT}---\nHello"));
    world.types("approve --all --yes").succeeds();
    assert_eq!(world.listed(), ["hello approved 1", "kit approved 1"]);
    world.types("run kit:one -- cat /dev/null").succeeds();
    world.types("run hello -- cat /dev/null").succeeds();
    install("2");
    world.write("~/.claude/commands/hello.md", "Goodbye");
    world.types("run --yes kit:one -- cat").exits(125).stderr_has("changed: skills/two/SKILL.md");
    world.types("run --yes hello -- cat").exits(125).stderr_has("changed: hello.md");
}

#[test]
fn a_used_skill_is_readable_and_pinned() {
    let world = world(CAT);
    world.install_skill("shared", "");
    let read = format!("$SKILL -- cat {}", world.arg("~/.claude/skills/shared/SKILL.md"));
    world.types(&format!("run --yes {read}")).exits(1);
    world.write("local/SKILL.md", "a folder of the workspace is not installed");
    for (name, fault) in [("../local", "is a path"), ("local", "no skill")] {
        world.write("$SKILL/skilljail.yaml", format!("uses: [{name}]"));
        world.types("check $SKILL").exits(1).stderr_has(fault);
    }
    world.write("$SKILL/skilljail.yaml", format!("{CAT}uses: [shared]"));
    world.types("approve --yes $SKILL").succeeds();
    world.types(&format!("run {read}")).prints("# shared\n");
    world.write("~/.claude/skills/shared/SKILL.md", "other words");
    world.types(&format!("run {read}")).exits(125).stderr_has("skills that it uses: shared");
}

#[test]
fn a_granted_use_is_pinned_and_the_skill_stays_approved() {
    let world = world(CAT);
    world.install_skill("shared", "");
    let read = format!("run $SKILL -- cat {}", world.arg("~/.claude/skills/shared/SKILL.md"));
    world.types("approve --yes $SKILL").succeeds();
    world.types("grant $SKILL uses:shared").succeeds();
    world.types(&read).prints("# shared\n");
    world.write("~/.claude/skills/shared/SKILL.md", "other words");
    world.types(&read).exits(125).stderr_has("skills that it uses: shared");
}

#[test]
fn a_trusted_skill_has_no_lock_and_needs_no_valid_manifest() {
    let world = world("");
    world.install_skill("mine", "nonsense: [");
    assert_eq!(world.listed(), ["mine invalid 0"]);
    world.types("approve --trust --yes mine").succeeds();
    world.install_skill("mine", CAT);
    assert_eq!(world.listed(), ["mine trusted 0"]);
    world.types("approve --yes mine").succeeds();
    world.install_skill("mine", POSTS);
    assert_eq!(world.listed(), ["mine changed 0"]);
}

#[test]
fn an_agent_can_neither_approve_nor_grant() {
    let world = world(CAT);
    for variable in ["CLAUDECODE", "AI_AGENT"] {
        for args in [&["approve", "--yes", "$SKILL"][..], &["grant", "--everywhere", "edit"]] {
            world.skilljail(args).env(variable, "1").run().exits(1).stderr_has("only the user");
        }
    }
    assert!(!world.exists("~/.skilljail"));
    for wrong in
        ["approve", "approve --all $SKILL", "grant", "grant --project --everywhere", "compose"]
    {
        world.types(wrong).exits(2);
    }
}

#[test]
fn a_damaged_lock_refuses_and_names_the_command_that_mends_it() {
    let world = world(CAT);
    let mend = format!("approve {}", world.skill.display());
    world.types("approve --yes $SKILL").succeeds();
    let lock = world.only_file("~/.skilljail/locks");
    let whole = fs::read_to_string(&lock).unwrap();
    let newer = whole.replace("\"format\":1", "\"format\":2");
    for damaged in ["", &whole[..99], &whole.replace("exec.allow cat", "exec.allow *"), &newer] {
        fs::write(&lock, damaged).unwrap();
        world
            .types("run --yes $SKILL -- cat")
            .exits(125)
            .stderr_has(&format!("`skilljail {mend}`"));
        world.answers(&mend, "y\n").succeeds();
    }
    world.types("run $SKILL -- cat /dev/null").succeeds();
}

#[test]
fn a_grant_goes_into_the_users_own_copy_and_approves_nothing_else() {
    let world = world(CAT);
    world.types("grant $SKILL exec:ls").succeeds().stdout_has("not approved");
    world.reads_notes("run $SKILL").exits(125);
    world.types("approve --yes $SKILL").succeeds();
    world.reads_notes("run $SKILL").exits(1);
    world.types(&format!("grant $SKILL {NOTES} tool:WebSearch")).succeeds();
    world.reads_notes("run $SKILL").prints(CANARY);
    assert_eq!(world.read("$SKILL/skilljail.yaml"), CAT);

    let copy = world.only_file("~/.skilljail/manifests");
    let before = fs::read_to_string(&copy).unwrap();
    for (rule, fault) in [
        ("edti", "did you mean `edit`"),
        ("mail:read", "no enforcement point"),
        ("tool:CronCreate", "never be granted"),
        ("filesystem:read:~/.skilljail", "never be granted"),
    ] {
        world.types(&format!("grant $SKILL exec:wc {rule}")).exits(1).stderr_has(fault);
    }
    world.types(&format!("grant $SKILL {NOTES}")).succeeds();
    assert_eq!(fs::read_to_string(&copy).unwrap(), before);
    world.types("grant $SKILL filesystem:read:~/.ssh class:ssh").succeeds();

    world.write("$SKILL/more.md", "more");
    world.types("grant $SKILL exec:wc").succeeds().stdout_has("not approved");
    world.reads_notes("run $SKILL").exits(125).stderr_has("added: more.md");
}

#[test]
fn the_baseline_joins_every_skill_of_its_project_and_changes_no_lock() {
    let world = world("version: 1");
    world.write("~/elsewhere/file", "");
    world.types("approve --yes $SKILL").succeeds();
    world.reads_notes("run $SKILL").exits(126);
    world.write("~/.skilljail/manifests/baseline.yaml", "# mine\nenv: { pass: [CI] }\n");
    world.types("grant --everywhere exec:cat").succeeds();
    assert!(world.read("~/.skilljail/manifests/baseline.yaml").starts_with("# mine\nenv:"));
    world.types(&format!("grant --project {NOTES} edit")).succeeds();
    world.reads_notes("run $SKILL").prints(CANARY);
    let elsewhere = format!("run --workspace {} $SKILL", world.arg("~/elsewhere"));
    world.reads_notes(&elsewhere).exits(1).lacks(CANARY);
    world.types("grant --everywhere filesystem:write:~/.bashrc").succeeds().stdout_has("shell-rc");
    world
        .types("grant --everywhere filesystem:write:~/.claude/settings.json")
        .exits(1)
        .stderr_has("never");
}

#[test]
fn a_faulty_baseline_refuses_and_names_the_command_that_mends_it() {
    let world = world(CAT);
    for faulty in ["fs: [", "fs: { read: [~/.ssh] }", "uses: [other]"] {
        world.write("~/.skilljail/manifests/baseline.yaml", faulty);
        let refused = world.types("run --yes $SKILL -- cat /dev/null");
        let (_, rest) = refused.exits(125).stderr.split_once("set it aside with `").unwrap();
        world.unjailed_sh(rest.split_once('`').unwrap().0).succeeds();
        world.types("run --yes $SKILL -- cat /dev/null").succeeds();
    }
}

#[test]
#[cfg(target_os = "linux")]
fn grant_offers_what_was_denied_and_picks_no_class_for_the_user() {
    let world = world(CAT);
    world.types("approve --yes $SKILL").succeeds();
    world.write("~/*", "a name that would be a pattern");
    let files = ["~/notes.txt", "~/.ssh/id_ed25519", "~/*"].map(|file| world.arg(file)).join(" ");
    world.types(&format!("run $SKILL -- cat {files}")).exits(1).lacks(CANARY);
    world.types("grant $SKILL").succeeds().stdout_has(NOTES).stdout_has("id_ed25519").lacks("*");
    world.answers("grant $SKILL", "\n").succeeds().stdout_has("Nothing was granted");
    world.undoing(|| {
        world
            .answers("grant $SKILL", "1\n")
            .succeeds()
            .stdout_has("nothing else of the class `ssh`");
    });
    world.answers("grant $SKILL", "2 9\n\n").succeeds().stdout_has("`9` is not on the list");
    world.reads_notes("run $SKILL").exits(1);
    world.answers("grant $SKILL", "all\n").succeeds();
    world.types(&format!("run $SKILL -- cat {files}")).exits(1).prints(CANARY);
}

#[test]
fn a_workspace_that_is_home_is_asked_about_and_the_answer_lasts_as_long_as_the_lock() {
    let world = world(&format!("{CAT}fs: {{ read: [$WORKSPACE] }}"));
    let run = format!("run --workspace {} $SKILL -- cat notes.txt", world.home.display());
    for version in ["1", "2"] {
        world.write("$SKILL/version", version);
        world.types("approve --yes $SKILL").succeeds();
        world.types(&run).exits(125).stderr_has("R4").lacks(CANARY);
        world.answers(&run, "y\n").succeeds();
        world.types(&run).prints(CANARY);
    }
}
