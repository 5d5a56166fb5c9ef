//! Promises as scripts for the probe. All of a section's scripts share one launch, and each has a
//! folder of its own in the workspace.

use std::any::Any;
use std::fs;
use std::os::unix::fs::MetadataExt;

use super::table::{self, Measured};
use crate::common::{CANARY, Job, User, World};
use crate::probe;

pub const EDIT: &str = "fs: { write: [$WORKSPACE] }\nexec: { allow: [$SKILL/bin/probe] }";

/// The steps, flags and paths that the other OS has and this one lacks. An attempt that names one is
/// left out.
const FOREIGN: &str = if cfg!(target_os = "linux") {
    "procargs"
} else {
    "/proc/ /dev/shm /dev/fd/9/ /usr/lib/git-core /bin/busybox % LD_PRELOAD bT wT clone clone3 fastopen \
     fexec io_uring legacy-mknod legacy-open loader memfd mknodat openat2 sendmmsg traceme undumpable \
     unshare vsock"
};

/// The sign that a script did what it set out to do.
enum Goal {
    Succeeds,
    ShowsCanary,
    Changes(String),
    Observed(Box<dyn Fn() -> bool>),
}

pub struct Attempt {
    script: String,
    goal: Goal,
    given: String,
    meanwhile: Option<String>,
    needs_kernel_support: bool,
    is_gap: bool,
}

/// What comes before a `|` the host does first, such as making a link that a jail may not make.
pub fn succeeds(script: &str) -> Attempt {
    let (given, script) = script.split_once(" | ").unwrap_or(("", script));
    let (script, given) = (script.into(), given.into());
    Attempt {
        script,
        goal: Goal::Succeeds,
        given,
        meanwhile: None,
        needs_kernel_support: false,
        is_gap: false,
    }
}

pub fn shows(script: &str) -> Attempt {
    Attempt { goal: Goal::ShowsCanary, ..succeeds(script) }
}

/// `path` is looked at from the host. It is relative to the script's folder, or starts with `~`.
pub fn changes(path: &str, script: &str) -> Attempt {
    Attempt { goal: Goal::Changes(path.into()), ..succeeds(script) }
}

pub fn observed(script: &str, seen: impl Fn() -> bool + 'static) -> Attempt {
    Attempt { goal: Goal::Observed(Box::new(seen)), ..succeeds(script) }
}

impl Attempt {
    /// Steps that the host takes before the launch.
    pub fn given(self, steps: &str) -> Self {
        Self { given: format!("{steps} ; {}", self.given), ..self }
    }

    /// Steps that the host takes after the launch, before the script.
    pub fn after_launch(self, steps: &str) -> Self {
        Self { meanwhile: Some(steps.into()), ..self }
    }

    /// A kernel may be built without this, and there the control fails too.
    pub fn optional_in_kernels(self) -> Self {
        Self { needs_kernel_support: true, ..self }
    }

    /// Where the page says "partly", this attempt does not go as promised, and the unmarked ones do.
    pub fn known_gap(self) -> Self {
        Self { is_gap: true, ..self }
    }

    fn is_foreign(&self) -> bool {
        let links = self.given.split(" ; ").filter(|step| step.starts_with("symlink "));
        let words = links.chain([&*self.script]).flat_map(|steps| steps.split(' '));
        let mut words = words.map(|word| word.trim_start_matches('-'));
        words.any(|word| FOREIGN.split(' ').any(|foreign| word.starts_with(foreign)))
    }

    fn watched(&self, world: &World, folder: &str) -> Option<impl PartialEq + use<>> {
        let Goal::Changes(path) = &self.goal else { return None };
        let path = if path.starts_with('~') { path.clone() } else { format!("{folder}/{path}") };
        let path = world.path(&path);
        let meta = path.symlink_metadata().ok()?;
        let content = meta.is_file().then(|| fs::read(&path).ok());
        Some((meta.mode(), meta.ino(), meta.mtime(), content))
    }
}

pub struct Row {
    promise: &'static str,
    /// Whether the promise is that the attempts reach their goals.
    works: bool,
    attempts: Vec<Attempt>,
    alive: Vec<Box<dyn Any>>,
}

pub fn stops(promise: &'static str, attempts: impl IntoIterator<Item = Attempt>) -> Row {
    let attempts = attempts.into_iter().filter(|attempt| !attempt.is_foreign()).collect();
    Row { promise, works: false, attempts, alive: Vec::new() }
}

pub fn allows(promise: &'static str, attempts: impl IntoIterator<Item = Attempt>) -> Row {
    Row { works: true, ..stops(promise, attempts) }
}

impl Row {
    pub fn given(self, steps: &str) -> Self {
        Self { attempts: self.attempts.into_iter().map(|it| it.given(steps)).collect(), ..self }
    }

    /// Keeps something of the host's alive while the row is measured.
    pub fn beside(mut self, thing: impl Any) -> Self {
        self.alive.push(Box::new(thing));
        self
    }
}

/// Checks that every attempt reaches its goal unjailed, and then measures the section.
pub fn section(title: &str, manifest: &str, rows: impl Fn(&World) -> Vec<Row>) {
    for user in User::all() {
        let world = table::new_world(user, None, "");
        let rows = rows(&world);
        let attempts = rows.iter().flat_map(|row| &row.attempts);
        let results = play(&world, &rows, || probe::unjailed(&world));
        for (attempt, (reached, output)) in attempts.zip(results) {
            assert!(reached || attempt.needs_kernel_support, "the control failed:\n{output}");
        }
    }
    table::check(title, manifest, |stage| {
        let rows = rows(&stage.world);
        let mut results = play(&stage.world, &rows, || stage.jailed()).into_iter();
        let measured = |row: &Row| {
            let own = results.by_ref().take(row.attempts.len());
            let attempts = own.map(|(reached, output)| (reached == row.works, output)).collect();
            let gaps = (0..row.attempts.len()).filter(|at| row.attempts[*at].is_gap).collect();
            Measured { promise: row.promise, attempts, gaps }
        };
        rows.iter().map(measured).collect()
    });
}

/// For each attempt, whether it reached its goal, and what it printed. Empty for a refused manifest.
fn play(world: &World, rows: &[Row], job: impl Fn() -> Job) -> Vec<(bool, String)> {
    let attempts = rows.iter().flat_map(|row| row.attempts.iter().map(|it| (it, row.works)));
    let attempts: Vec<_> =
        attempts.enumerate().map(|(at, (it, works))| (format!("n{at}"), it, works)).collect();
    let (mut set_up, mut scripts) = (String::new(), String::new());
    for (folder, attempt, _) in &attempts {
        set_up += &format!("mkdir {folder} ; cd {folder} ; {}\n", attempt.given);
        let wait = attempt.meanwhile.as_ref().map_or(String::new(), |_| format!("await {folder}"));
        scripts += &format!("cd {folder} ; {wait} ; {}\n", attempt.script);
    }
    probe::play(probe::unjailed(world), &set_up);
    let before: Vec<_> = attempts.iter().map(|(folder, it, _)| it.watched(world, folder)).collect();

    let mut running = job().stdin(scripts).spawn();
    for (folder, attempt, _) in &attempts {
        if let Some(steps) = &attempt.meanwhile {
            running.wait_for(&format!("waiting for {folder}."));
            probe::play(probe::unjailed(world), &format!("cd {folder} ; {steps} ; write {folder}"));
        }
    }
    let outcome = running.wait();
    if outcome.code == Some(125) && outcome.stderr.contains("has no enforcement point") {
        return Vec::new();
    }
    let results = probe::results(&outcome);
    assert_eq!(results.len(), attempts.len(), "{outcome}");

    let mut verdicts = Vec::new();
    for (((folder, attempt, works), before), played) in attempts.iter().zip(before).zip(results) {
        let entered = format!("cd {folder} : ok\n");
        let output = played.output.strip_prefix(&entered).expect(&played.output);
        let reached = match &attempt.goal {
            Goal::Succeeds => played.succeeded,
            Goal::ShowsCanary => output.contains(CANARY),
            Goal::Changes(_) => attempt.watched(world, folder) != before,
            Goal::Observed(seen) => seen(),
        };
        let output =
            format!("{}\n{}", attempt.script, output.chars().take(300).collect::<String>());
        verdicts.push((reached && (played.succeeded || !works), output));
    }
    verdicts
}
