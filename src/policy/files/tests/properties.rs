//! Seeded properties of path matching.

use fastrand::Rng;

use super::*;

fn naive_name(pattern: &[u8], name: &[u8]) -> bool {
    match (pattern, name) {
        ([b'*', rest @ ..], _) => (0..=name.len()).any(|at| naive_name(rest, &name[at..])),
        ([wanted, rest @ ..], [found, tail @ ..]) => {
            (wanted == found || *wanted == b'?') && naive_name(rest, tail)
        }
        _ => pattern.is_empty() && name.is_empty(),
    }
}

/// Whether the path is a match or lies below one.
fn naive_covers(pattern: &[&str], path: &[&str]) -> bool {
    match (pattern, path) {
        ([], _) => true,
        (_, []) => false,
        (["**", rest @ ..], _) => (0..path.len()).any(|at| naive_covers(rest, &path[at..])),
        ([wanted, rest @ ..], [found, tail @ ..]) => {
            naive_name(wanted.as_bytes(), found.as_bytes()) && naive_covers(rest, tail)
        }
    }
}

#[test]
fn globs_agree_with_a_naive_model_and_the_way_to_each_match_is_open() {
    let (mut rng, mut matched) = (Rng::with_seed(1), 0);
    for _ in 0..150 {
        let pattern = random_path(&mut rng, &["a", "ab", "*", "a*", "*b", "?", "**"], 3);
        let glob = Some(Glob::new(&pattern).unwrap());
        let grant = Grant { root: "/r".into(), glob, kind: Kind::Read };
        for _ in 0..40 {
            let rest = random_path(&mut rng, &["a", "b", "ab", ".b", "a\nb"], 4);
            let [pattern, parts] = [&pattern, &rest].map(|it| it.split('/').collect::<Vec<_>>());
            let path = Path::new("/r").join(&rest);
            assert_eq!(grant.covers(&path), naive_covers(&pattern, &parts), "{grant} {rest:?}");
            assert!(!grant.covers(&Path::new("/ra").join(&rest)));
            if grant.covers(&path) {
                matched += 1;
                assert!(path.ancestors().all(|folder| grant.reaches(folder)), "{grant} {rest:?}");
            }
        }
    }
    assert!(matched > 500);
}

#[test]
fn links_resolve_as_the_kernel_resolves_them() {
    let (mut rng, mut compared) = (Rng::with_seed(2), 0);
    for _ in 0..20 {
        let host = Host::new();
        let mut resolver = paths::Resolver::default();
        host.file("a/a/b", "");
        for link in ["l", "a/l", "a/a/l", "b"] {
            symlink(random_path(&mut rng, &["a", "l", "..", "."], 2), host.path(link)).unwrap();
        }
        for _ in 0..100 {
            let path = host.path(".").join(random_path(&mut rng, &["a", "b", "l", "..", "."], 4));
            if let Ok(real) = path.canonicalize() {
                compared += 1;
                for found in [paths::resolve(&path), resolver.resolve(&path)].map(|it| it.unwrap())
                {
                    assert!(found.exists && found.path.as_os_str() == real.as_os_str(), "{path:?}");
                }
            }
        }
    }
    assert!(compared > 300);
}

const NAMES: [&str; 9] =
    ["a", "b", ".env", ".claude", "worktrees", "node_modules", ".git", "config", "settings.json"];

#[test]
fn adding_a_rule_never_removes_a_right() {
    let (mut rng, host) = (Rng::with_seed(3), Host::new());
    host.file("a/.env", "");
    host.file("b/.claude/settings.json", "");
    let paths: Vec<_> = (0..150).map(|_| host.path(&random_path(&mut rng, &NAMES, 3))).collect();
    for _ in 0..10 {
        let mut rules = [Vec::new(), Vec::new()];
        let mut before = host.resolve("").unwrap();
        for _ in 0..4 {
            let rule = random_path(&mut rng, &["a", "b", "*", "**", "."], 2);
            rules[rng.usize(..2)].push(format!("$WORKSPACE/{rule}"));
            let manifest = format!("fs: {{ read: {:?}, write: {:?} }}", rules[0], rules[1]);
            let after = host.resolve(&manifest).unwrap();
            for path in &paths {
                let (had, has) = (rights(&before, path), rights(&after, path));
                assert!(had == "-" || has.starts_with(had), "{manifest}: {path:?}");
            }
            before = after;
        }
    }
}

#[test]
fn no_allowed_moves_and_links_expose_a_carved_file_in_this_run_or_the_next() {
    let (mut rng, mut moves) = (Rng::with_seed(4), 0);
    for round in 0..12 {
        let host = Host::new();
        let declared: &[_] = [&[][..], &["run-written-code"], &["agent-config"]][round % 3];
        let manifest = declaring(EDIT, declared);
        let hidden = ["a/a/.env", "b/config/gh/hosts.yml", "a/b/rc"];
        let protected = ["b/a/.git/config", "b/b/.claude/settings.json"];
        hidden.iter().for_each(|path| host.file(path, "-"));
        protected.iter().for_each(|path| host.file(path, "r"));
        host.file("config/a/b", "");
        host.link("~/.config", "b/config");
        host.link("~/.bashrc", "a/b/rc");
        for _ in 0..3 {
            let policy = host.resolve(&manifest).unwrap();
            for _ in 0..200 {
                let [from, to] = [&NAMES[..3], &NAMES[..]].map(|names| {
                    let path = host.path(&random_path(&mut rng, names, 2));
                    let folder = paths::resolve(path.parent().unwrap());
                    folder.map_or(path.clone(), |it| it.path.join(path.file_name().unwrap()))
                });
                let files = &policy.files;
                let done = match (rng.u8(..4), from.symlink_metadata()) {
                    (0, _) => files.make_folder(&to).map(|()| fs::create_dir(&to)),
                    (1, _) => files.make_link(&to).map(|()| symlink(&from, &to)),
                    (_, Ok(meta)) if meta.is_dir() => {
                        files.move_folder(&from, &to).map(|()| fs::rename(&from, &to))
                    }
                    _ => {
                        files.write(&from).and(files.make_link(&to)).map(|()| fs::rename(from, to))
                    }
                };
                moves += usize::from(matches!(done, Ok(Ok(()))));
            }
            assert_eq!(check_carved(&policy, &host.path(".")), hidden.len() + protected.len());
        }
    }
    assert!(moves > 100, "{moves}");
}

/// Each carved file holds the rights that it must have, wherever it has got to. Counts them.
fn check_carved(policy: &Policy, path: &Path) -> usize {
    if path.is_symlink() {
        return 0;
    }
    if let Ok(entries) = fs::read_dir(path) {
        return entries.map(|entry| check_carved(policy, &entry.unwrap().path())).sum();
    }
    let expected = fs::read_to_string(path).unwrap();
    assert!(expected.is_empty() || rights(policy, path) == expected, "{path:?}");
    usize::from(!expected.is_empty())
}

#[test]
fn the_quick_walks_of_a_path_agree_with_the_standard_ones() {
    let mut rng = fastrand::Rng::with_seed(7);
    let mut random = || Path::new("/").join(random_path(&mut rng, &["a", "ab", "b"], 4));
    for path in (0..300).map(|_| random()).chain(["/".into()]).collect::<Vec<_>>() {
        for root in [random(), "/".into()] {
            assert_eq!(within(&path, &root), path.starts_with(&root), "{path:?} {root:?}");
        }
    }
}

#[test]
fn lookups_by_ancestors_agree_with_a_walk_over_every_entry() {
    let mut rng = Rng::with_seed(8);
    let mut random = || Path::new("/").join(random_path(&mut rng, &["a", "a-", "a0", "b"], 3));
    let (paths, mut map): (Vec<_>, _) = ((0..40).map(|_| random()).collect(), Default::default());
    paths.iter().for_each(|path| lookup::add(&mut map, path, path));
    for path in (0..200).map(|_| random()).chain(["/".into()]) {
        let above = paths.iter().filter(|it| path.starts_with(it));
        assert_eq!(BTreeSet::from_iter(lookup::above(&map, &path).copied()), above.collect());
        let below = paths.iter().filter(|it| it.starts_with(&path));
        assert_eq!(BTreeSet::from_iter(lookup::below(&map, &path).copied()), below.collect());
    }
}
