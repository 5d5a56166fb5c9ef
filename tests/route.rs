//! `skilljail route`, from the example's cases to promoted rules.

use miniserde::Deserialize;

use crate::common::{Outcome, World, each_user};

#[derive(Deserialize)]
struct Split {
    holdout: Vec<Case>,
}

#[derive(Deserialize)]
struct Case {
    id: String,
}

#[derive(Deserialize)]
struct Gate {
    candidate_sha256: String,
}

fn route(world: &World, line: &str) -> Outcome {
    world.skilljail(&["route"].into_iter().chain(line.split(' ')).collect::<Vec<_>>()).run()
}

fn with_example(test: impl Fn(&World)) {
    each_user("", |world| {
        world.import("examples/routing/.", ".");
        route(world, "split cases.json --out split.json").succeeds();
        test(world);
    });
}

fn held_out(world: &World) -> Vec<String> {
    let split: Split = miniserde::json::from_str(&world.read("split.json")).unwrap();
    split.holdout.into_iter().map(|case| case.id).collect()
}

fn case(id: &str, text: &str, label: &str) -> String {
    format!(r#"{{"id": "{id}", "text": "{text}", "label": "{label}"}}"#)
}

fn cases(items: &[String]) -> String {
    format!(r#"{{"version": 1, "cases": [{}]}}"#, items.join(","))
}

fn split(development: &[String], holdout: &[String]) -> String {
    let (development, holdout) = (development.join(","), holdout.join(","));
    format!(r#"{{"version": 1, "development": [{development}], "holdout": [{holdout}]}}"#)
}

/// One-word rules, all for the label `yes`.
fn rules(words: &[&str]) -> String {
    let rule = |word| format!(r#"{{"terms": ["{word}"], "label": "yes"}}"#);
    let rules: Vec<String> = words.iter().map(rule).collect();
    format!(r#"{{"version": 1, "rules": [{}]}}"#, rules.join(","))
}

#[test]
fn the_example_mends_an_earlier_wrong_rule_and_is_promoted_only_with_its_digest() {
    with_example(|world| {
        let old = world.read("rules.json");
        route(world, "evaluate split.json rules.json").stdout_has("went to csv-profile");
        route(world, "propose split.json rules.json --out new.json").succeeds();
        route(world, "evaluate split.json new.json").succeeds().lacks("went to csv-profile");
        let gate = route(world, "gate split.json rules.json new.json --json");
        gate.succeeds().stdout_has(r#""cases":5,"correct_before":4,"correct_after":5"#);
        let digest = gate.json::<Gate>().candidate_sha256;
        world.unjailed_sh("sha256sum new.json || shasum -a 256 new.json").stdout_has(&digest);

        let promote = |file: &str| {
            let to = "--promote-to rules.json --approve-digest";
            route(world, &format!("promote split.json {file} {to} {digest}"))
        };
        world.write("edited.json", world.read("new.json").replace("contents", "content"));
        promote("edited.json").exits(1).stderr_has("digest is not the candidate's");
        assert!(world.read("rules.json") == old && !world.exists("rules.json.previous"));
        world.write(
            "saved.json",
            format!("\u{feff}{}", world.read("new.json").replace('\n', "\r\n")),
        );
        promote("saved.json").succeeds();
        promote("new.json").exits(1).stderr_has("already holds");
        assert_eq!(world.read("rules.json"), world.read("new.json"));
        assert_eq!(world.read("rules.json.previous"), old);

        world.unjailed_sh("mkdir real && mv rules.json.previous real/rules.json").succeeds();
        world.unjailed_sh("ln -sf real/rules.json rules.json").succeeds();
        promote("new.json").succeeds();
        assert_eq!(world.read("real/rules.json"), world.read("new.json"));
        assert_eq!(world.read("rules.json.previous"), old);
    });
}

#[test]
fn four_rotations_hold_out_each_case_once_and_keep_a_group_together() {
    with_example(|world| {
        let (first, mut all) = (world.read("split.json"), Vec::new());
        assert_eq!(held_out(world), ["csv-1", "csv-7", "toc-7", "rel-1", "rel-6"]);
        for _ in 0..4 {
            let ids = held_out(world);
            // By their own fingerprints these two would part.
            assert_eq!(ids.contains(&"toc-2".into()), ids.contains(&"toc-3".into()));
            all.extend(ids);
            route(world, "rotate split.json").succeeds();
        }
        assert_eq!((all.len(), std::collections::HashSet::<_>::from_iter(&all).len()), (30, 30));
        let saved = world.read("cases.json").replace('\n', "\r\n");
        world.write("cases.json", format!("\u{feff}{saved}"));
        route(world, "split cases.json --out split.json").succeeds();
        assert_eq!(world.read("split.json"), first);
    });
}

#[test]
fn the_gate_needs_a_twentieth_and_no_regression_and_promotion_cannot_skip_it() {
    each_user("", |world| {
        let numbered = |n: usize| case(&format!("c{n}"), &format!("w{n}"), "yes");
        let judge = |held: usize, words: &[&str]| {
            let holdout: Vec<String> = (1..=held).map(numbered).collect();
            world.write("split.json", split(&[numbered(0)], &holdout));
            world.write("new.json", rules(words));
            route(world, "gate split.json rules.json new.json --json")
        };
        world.write("rules.json", rules(&["w1", "w2"]));
        judge(20, &["w1", "w2", "W3"]).succeeds();
        judge(21, &["w1", "w2", "w3"]).exits(1).stdout_has("below 0.05");
        route(world, "gate split.json rules.json new.json --min-gain 0.04").succeeds();
        let broken = judge(20, &["w2", "w3", "w4", "w5"]);
        let gate: Gate = broken.exits(1).stdout_has(r#""regressions":["c1"]"#).json();
        let promote = "promote split.json new.json --promote-to rules.json --approve-digest";
        route(world, &format!("{promote} {}", gate.candidate_sha256)).exits(1).stderr_has("c1");
        assert_eq!(world.read("rules.json"), rules(&["w1", "w2"]));
    });
}

#[test]
fn a_proposal_learns_only_from_two_different_development_texts_of_one_label() {
    each_user("", |world| {
        let development = [
            case("a", "the good mixed once", "no"),
            case("b", "The  GOOD mixed once", "no"),
            case("c", "the good mixed held", " no "),
            case("d", "mixed", "yes"),
        ];
        world.write("split.json", split(&development, &[case("e", "held", "no")]));
        world.write("rules.json", rules(&["good", "mixed"]));
        route(world, "propose split.json rules.json --out new.json").stdout_has("4 of 4 correct");
        let written: String = world.read("new.json").split_whitespace().collect();
        let expected = r#"[{"terms":["good"],"label":"no"},{"terms":["mixed"],"label":"yes"}]}"#;
        assert!(written.ends_with(expected), "{written}");
    });
}

#[test]
fn a_leak_is_listed_and_stops_the_gate() {
    with_example(|world| {
        let grouped = |id| case(id, id, "x").replace('}', r#", "group": "g"}"#);
        for (first, second, listed) in [
            (
                case("a", "Stra\u{df}e \u{fb01}", "x"),
                case("b", " \u{ff33}TRASSE  FI", "x"),
                ": b\n",
            ),
            (grouped("a"), grouped("b"), "groups on both sides: g\n"),
        ] {
            world.write("split.json", split(&[first], &[second]));
            route(world, "audit split.json").exits(1).stdout_has(listed);
            route(world, "gate split.json rules.json rules.json").exits(1).stderr_has("leaks");
        }
    });
}

#[test]
fn bad_input_is_named_and_no_file_is_lost() {
    with_example(|world| {
        let files = || ["cases.json", "rules.json", "split.json"].map(|name| world.read(name));
        let before = files();
        for (text, cause) in [
            (r#"{"version": 1, "cases": [}"#.to_owned(), "malformed JSON"),
            (r#"{"cases": []}"#.to_owned(), "`version` is missing"),
            (r#"{"version": 2, "later": []}"#.to_owned(), "format version 2"),
            (cases(&[case("a", "b", "x"), case("a", "c", "x")]), "duplicate id `a`"),
            (
                cases(&[case("a", "Hi", "x"), case("b", "hi ", "y")]),
                "conflicting labels: `a` and `b`",
            ),
            (cases(&[case("a", " ", "x")]), "this text is empty"),
            (cases(&[case("a", "a", "x")]), "the holdout is empty"),
        ] {
            world.write("bad.json", text);
            route(world, "split bad.json --out split.json").exits(1).stderr_has(cause);
        }
        world.write("bad.json", split(&[case("a", "a", "x")], &[]));
        route(world, "gate bad.json rules.json rules.json").exits(1).stderr_has("holdout is empty");
        route(world, "split bad.json --out new.json --rotation 4").exits(2);
        world.write(
            "bad.json",
            r#"{"version": 1, "rotation": 4, "development": [], "holdout": []}"#,
        );
        route(world, "audit bad.json").exits(1).stderr_has("expected 0, 1, 2 or 3");
        world.write("bad.json", rules(&["two words"]));
        route(world, "evaluate split.json bad.json").exits(1).stderr_has("not one word");
        route(world, "split cases.json --out cases.json").exits(1).stderr_has("left as it is");
        route(world, "propose split.json rules.json --out split.json").exits(1);
        route(world, "propose split.json rules.json --out ./rules.json").exits(1);
        route(world, "gate split.json rules.json rules.json --min-gain nan").exits(2);
        assert_eq!(files(), before);
    });
}
