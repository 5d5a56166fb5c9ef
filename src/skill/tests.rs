use std::fs;
use std::os::unix::fs::symlink;

use super::*;

struct Scratch {
    root: PathBuf,
    _folder: tempfile::TempDir,
}

impl Scratch {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self { root: folder.path().canonicalize().unwrap(), _folder: folder }
    }

    fn path(&self, path: &str) -> PathBuf {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        path
    }

    fn skill(&self, folder: &str, name: &str) -> Skill {
        let text = format!("---\ndescription: loose: yes\nname: {name}\n---\n");
        fs::write(self.path(&format!("{folder}/SKILL.md")), text).unwrap();
        self.open(folder).unwrap()
    }

    fn open(&self, path: &str) -> Result<Skill> {
        Skill::folder(&self.root.join(path))
    }
}

#[test]
fn every_spelling_of_a_place_is_the_same_skill() {
    let scratch = Scratch::new();
    let skill = scratch.skill("a/pdf", "other");
    assert_eq!(skill.name, "pdf");
    for spelling in ["a/pdf/", "a//pdf/.", "a/pdf/../pdf"] {
        assert_eq!(scratch.open(spelling).unwrap().id(), skill.id(), "{spelling}");
    }
    assert_ne!(scratch.skill("b/pdf", "other").id(), skill.id());
    assert!(scratch.open("a").unwrap_err().message.contains("no SKILL.md"));
}

#[test]
fn an_id_is_a_safe_file_name_that_stays_the_same_between_releases() {
    let id = |name: &str| {
        Skill {
            name: name.into(),
            root: "/r".into(),
            place: "/p".into(),
            kind: Kind::Folder,
            destination: None,
        }
        .id()
    };
    assert_eq!(id("pdf"), "pdf-00d74baf14ea415c");
    assert_eq!(id("--.a b\né"), "_a_b__-00d74baf14ea415c");
    assert_eq!(id(&"x".repeat(255)).len(), 64 + 17);
}

#[test]
fn a_linked_folder_keeps_the_place_where_it_is_installed() {
    let scratch = Scratch::new();
    let real = scratch.skill("dotfiles/v1", "pdf");
    symlink(&real.root, scratch.path("skills/pdf")).unwrap();
    let skill = scratch.open("skills/pdf").unwrap();
    assert_eq!((&skill.root, &skill.place), (&real.root, &scratch.root.join("skills/pdf")));
}

#[test]
fn a_markets_plugin_keeps_its_id_through_an_update_and_every_kind_can_be_stored() {
    let scratch = Scratch::new();
    let [old, new] = ["1.0", "2.0"].map(|version| scratch.skill(version, "x"));
    let plugin = |at: &Skill, market| Skill::plugin(&at.place, market, "kit").unwrap();
    assert_eq!(plugin(&old, "shop").id(), plugin(&new, "shop").id());
    assert_ne!(plugin(&old, "shop").id(), plugin(&old, "other").id());
    assert_ne!(plugin(&old, INLINE).id(), plugin(&new, INLINE).id());
    let command = Skill::command(&old.place.join("SKILL.md"), "ns:c").unwrap();
    assert_eq!(command.bundle().unwrap().files, [command.root.file_name().unwrap()]);
    for skill in [plugin(&old, "shop"), command, new] {
        assert_eq!(skill.to_stored().open().unwrap(), skill);
    }
}

#[test]
fn a_bundle_sorts_its_links_into_inner_store_and_stray() {
    let scratch = Scratch::new();
    let skill = scratch.skill("s", "s");
    let store = scratch.root.join("store");
    for file in ["s/a/b", "s/a.txt", "store/one", "store/tree/leaf", "secret"] {
        fs::write(scratch.path(file), "").unwrap();
    }
    for (link, target) in [
        ("s/inner", "a/b"),
        ("s/loop", "loop"),
        ("s/one", "../store/one"),
        ("s/out", "../secret"),
        ("s/through", "../store/escape"),
        ("s/tree", "../store/tree"),
        ("s/whole", "../store"),
        ("store/escape", "../secret"),
        ("store/tree/again", "."),
    ] {
        symlink(target, scratch.path(link)).unwrap();
    }
    let bundle = Bundle::walk(&skill.root, &store, 100).unwrap();
    let files = ["SKILL.md", "a/b", "a.txt", "inner", "one", "tree/again", "tree/leaf"];
    assert_eq!(bundle.files, files.map(PathBuf::from));
    assert!(bundle.files.is_sorted());
    assert_eq!(bundle.store_links, [store.join("one"), store.join("tree")]);
    let stray = [("out", "secret"), ("through", "secret"), ("whole", "store")];
    assert_eq!(bundle.stray_links, stray.map(|(link, to)| (link.into(), scratch.root.join(to))));
}

#[test]
fn a_bundle_past_its_limits_is_refused() {
    let scratch = Scratch::new();
    let skill = scratch.skill("s", "s");
    scratch.path(&format!("s/{}file", "d/".repeat(64)));
    let walk = |most| Bundle::walk(&skill.root, Path::new(NIX_STORE), most);
    assert!(walk(65).is_ok());
    assert!(walk(64).unwrap_err().message.contains("more than 64 files and folders"));
    scratch.path(&format!("s/{}file", "d/".repeat(65)));
    assert!(skill.bundle().unwrap_err().message.contains("nested more than 64 deep"));
}
