//! The search for secrets, its cache and its budget.

use std::cell::Cell;
use std::time::Duration;

use super::super::scan::{Search, Selection};
use super::*;

#[test]
fn every_name_of_a_secret_is_hidden() {
    let host = Host::new();
    host.file("a/.env", "");
    host.file("~/.aws/credentials", "");
    fs::hard_link(host.path("a/.env"), host.new_path("node_modules/copy")).unwrap();
    fs::hard_link(host.path("~/.aws/credentials"), host.path("notes")).unwrap();
    host.link("b/.env", "settings");
    host.link("c/.env", "/");
    host.gives(EDIT, &[("-", &["node_modules/copy", "notes", "settings"]), ("rw", &["other"])]);
}

#[test]
fn a_link_is_found_in_a_secret_folder_of_any_size() {
    let host = Host::new();
    let names: Vec<String> = (0..1_100).map(|number| format!("key{number}")).collect();
    names.iter().for_each(|name| host.link(&format!("~/.ssh/{name}"), name));
    host.gives(EDIT, &[("-", &names.iter().map(String::as_str).collect::<Vec<_>>())]);
}

#[test]
fn a_venv_named_like_a_secret_is_code() {
    let host = Host::new();
    for file in [".env/pyvenv.cfg", "a/.env/pyvenv.cfg", "b/.env/prod", ".ssh/pyvenv.cfg"] {
        host.file(file, "");
    }
    let hidden = ["b/.env/prod", ".ssh/pyvenv.cfg"];
    host.gives(EDIT, &[("r", &[".env/bin/python", "a/.env/bin/python"]), ("-", &hidden)]);
}

#[test]
#[cfg(target_os = "linux")]
fn a_secret_is_found_below_a_name_that_is_not_utf8() {
    use std::os::unix::ffi::OsStrExt;
    let host = Host::new();
    let folder = host.path(".").join(std::ffi::OsStr::from_bytes(b"a\xff\n"));
    fs::create_dir(&folder).unwrap();
    fs::write(folder.join(".env"), "").unwrap();
    let policy = host.resolve("fs: { read: ['$WORKSPACE/a*/*'] }").unwrap();
    assert!(policy.files.hidden_in(&folder).eq([folder.join(".env")]));
    assert_eq!(rights(&policy, &folder.join("b")), "r");
}

#[test]
fn a_folder_too_deep_to_search_is_hidden() {
    let host = Host::new();
    let name = "a".repeat(250);
    let deep = [name.as_str(); 9].join("/");
    host.file(&format!("inner/{deep}/.env"), "");
    fs::rename(host.path("inner"), host.new_path(&format!("{deep}/inner"))).unwrap();
    host.gives(EDIT, &[("-", &[&format!("{deep}/inner/{deep}/other")]), ("rw", &[&deep])]);
}

/// What a search for `.env` finds, and how many entries it had to look at.
fn search(host: &Host, budget: usize) -> Result<(Vec<PathBuf>, usize)> {
    let seen = Cell::new(0);
    let select = &|entry: &fs::DirEntry| {
        seen.set(seen.get() + 1);
        Selection { wanted: entry.file_name() == ".env", closed: false }
    };
    let search = Search { state: &host.state(), select, key: Vec::new(), skip: &|_| false, budget };
    Ok((search.run(&[host.path(".")])?.wanted, seen.get()))
}

#[test]
fn the_cache_hides_no_change_and_lifts_no_budget() {
    let host = Host::new();
    (0..1_200).for_each(|number| host.file(&format!("a/{}/{number}", number % 2), ""));
    assert!(search(&host, 1_202).unwrap_err().message.contains("too large"));
    // A listing is kept once its folder's last change is a tick of the clock behind.
    let is_cached = || {
        std::thread::sleep(Duration::from_millis(50));
        search(&host, 1_203).unwrap() == (Vec::new(), 0)
    };
    assert!((0..100).any(|_| is_cached()));
    assert!(search(&host, 1_202).unwrap_err().message.contains("too large"));

    let folder = fs::File::open(host.path("a/1")).unwrap();
    let modified = folder.metadata().unwrap().modified().unwrap();
    fs::rename(host.path("a/1/1"), host.path("a/1/.env")).unwrap();
    folder.set_modified(modified).unwrap();
    assert_eq!(search(&host, 1_203).unwrap(), (vec![host.path("a/1/.env")], 600));

    fs::rename(host.path("a/0"), host.path("a/0-")).unwrap();
    assert_eq!(search(&host, 1_203).unwrap().0, [host.path("a/1/.env")]);

    for cache in fs::read_dir(host.context.state.join("scans")).unwrap() {
        fs::write(cache.unwrap().path(), "damaged").unwrap();
    }
    assert_eq!(search(&host, 1_203).unwrap(), (vec![host.path("a/1/.env")], 1_203));
}
