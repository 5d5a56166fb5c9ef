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
