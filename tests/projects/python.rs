//! pytest in a venv, under the default baseline.

use super::project;

#[test]
fn pytest_runs_in_a_venv_with_an_editable_install() {
    let world = project(&[
        ("pyproject.toml", "[project]\nname = 'app'\nversion = '1'\n"),
        ("src/app.py", "ANSWER = 42\n"),
        ("test_app.py", "import app\ndef test_it(): assert app.ANSWER == 42\n"),
    ]);
    world.import("target/wheels", "../wheels");
    let install =
        "/usr/bin/python3 -m venv --without-pip .venv; set /usr/share/python-wheels/pip-*.whl
        .venv/bin/python $1/pip install -q --no-compile --no-index --find-links ../wheels pytest
        set .venv/lib/python*/site-packages; echo $PWD/src > $1/__editable__.app.pth";
    world.unjailed(&["sh", "-ec", install]).succeeds();
    world.install_with_defaults();
    world.works_inside_and_after(". .venv/bin/activate; pytest -q", "1 passed", |job| job);
    world.as_skill("echo >> .venv/bin/pytest").run().fails().stderr_has("python-dev");
}

#[test]
fn only_the_project_preset_reads_poetrys_environments_and_only_this_projects() {
    let world = project(&[("services/api/pyproject.toml", "")]);
    world.write_program("~/tools/poetry", "#!/bin/sh\n");
    world.link("other", world.path("~/other"));
    let hash = "import base64, hashlib, os, sys
path = os.path.realpath(sys.argv[1]).encode()
print(base64.urlsafe_b64encode(hashlib.sha256(path).digest()).decode()[:8], end='')";
    let files = [".", "services/api", "other"].map(|folder| {
        let hash = world.unjailed(&["python3", "-c", hash, folder]).stdout;
        let file = format!("virtualenvs/my-pyapp-{hash}-py3.11/lib/a.py");
        world.write(&format!("~/.cache/pypoetry/{file}"), format!("{folder}\n"));
        file
    });
    let path = format!("{}:/usr/bin:/bin", world.arg("~/tools"));
    let script = format!(
        "for it in {}; do cat ~/.cache/pypoetry/$it $POETRY_CACHE_DIR/$it; done",
        files.join(" ")
    );
    let own = ".\n.\nservices/api\nservices/api\n";
    for (preset, shown) in [("python-dev", ""), ("python-project", own)] {
        let run = ["run", "--yes", "--allow", preset, "prose", "--", "sh", "-c", &script];
        world.skilljail(&run).env("PATH", &path).run().prints(shown);
    }
}
