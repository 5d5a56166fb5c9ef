use super::*;

fn rules(text: &str) -> Vec<String> {
    summary(&parse("test.yaml", text).unwrap())
}

#[test]
fn every_key_becomes_its_rules_at_the_top_or_under_permissions() {
    let text = r#"
  version: 1
  fs: { read: ["~", "${WORKSPACE}/./a//b/"], write: [$TMP/*.pdf, /srv/out] }
  net: { allow: ["a.test:443", { host: b.test }], private: [10.1.0.0/16] }
  exec: { allow: [git, "[", "*", $SKILL/my bin], shell: no }
  env: { pass: [CI] }
  limits: { memory: 2G, time: 1.5h, cpu: null }
  declare: [{ class: ssh, why: it signs the release with your key }]"#;
    let expected = [
        "read ~",
        "read $WORKSPACE/a/b",
        "write $TMP/*.pdf",
        "write /srv/out",
        "host a.test:443",
        "host b.test",
        "private 10.1.0.0/16",
        "exec git",
        "exec [",
        "exec *",
        "exec $SKILL/my bin",
        "env CI",
        "declare ssh",
        "limit memory 2147483648",
        "limit time 5400",
    ];
    assert_eq!(rules(text), expected);
    assert_eq!(rules(&format!("version: 1\npermissions:{text}")), expected);
}

#[test]
fn the_flat_list_maps_onto_the_same_rules_and_repeats_are_harmless() {
    let flat = "capabilities: [filesystem:read:~/a:b, filesystem:write:/o, network:a.test:8, \
                exec:git, env:read:CI]\n";
    let keys = "fs: {read: [$HOME/a:b], write: [/o, /o/]}\nnet: {allow: [a.test:8]}\n\
                exec: {allow: [git]}\nenv: {pass: [CI]}\n";
    assert_eq!(rules(flat), ["read ~/a:b", "write /o", "host a.test:8", "exec git", "env CI"]);
    assert_eq!(rules(keys), rules(flat));
    assert_eq!(rules(&format!("{keys}{flat}")), rules(flat));
}

#[test]
fn what_is_absent_empty_or_false_grants_nothing() {
    for text in [
        "",
        "# only a comment",
        "---\n...\n",
        "permissions:",
        "permissions: []",
        "fs: []\nnet: {}\nexec: null\nenv:\nlimits: []",
        "fs: { read: ~, write: [] }\nexec: { shell: \"false\" }\npresets: []\ndeclare:",
        "secrets: []\nllm: false\ntools: { allow: [] }\nuses:\nnet: { listen: [] }",
        "net: { allow: [{ host: a.test, methods: [] }, { host: b.test, paths: null }] }",
    ] {
        assert_eq!(rules(text), [""; 0], "{text}");
    }
}

#[test]
fn a_fault_is_named_with_its_line() {
    for (text, words) in [
        ("fs: { wirte: [/a] }", "did you mean `write`?"),
        ("fs: { read: /a }", "write [\"/a\"]"),
        ("fs: { read: [~] }", "write \"~\" in quotes"),
        ("fs: { read: [./out] }", "`$WORKSPACE/out` or `$SKILL/out`"),
        ("fs: { read: [$WORKSPACE/a/../..] }", "holds `..`"),
        ("fs: { read: [\"$WORKSPACE/{..,a}/b\"] }", "holds `..`"),
        ("fs: { read: [~root/a] }", "another user's home"),
        ("fs: { read: [$WORKSPCE/a] }", "did you mean `$WORKSPACE`?"),
        ("fs: { read: [$HOMEBREW/a] }", "`$HOMEBREW/a` has no enforcement point"),
        ("fs: { read: [/home/$USER] }", "`/home/$USER` has no enforcement point"),
        ("fs: { read: [${HOME}/a] }", "put quotes round"),
        ("fs: { read: [\"/a/[b\"] }", "not a valid glob"),
        ("fs: { read: [\"/{{{{{{{{{{{{{{{{{{{{{{{{{{{{{{{{{\"] }", "32 pairs of braces"),
        ("fs: { read: ['$SKILL\\a'] }", "backslash"),
        ("fs: { read: [\"/a\\n/b\"] }", "invisible character"),
        ("fs: { read: [/caf\u{fffd}] }", "not UTF-8"),
        ("fs: { read: [\"\"] }", "empty"),
        ("net: { allow: [*.a.test] }", "put quotes round"),
        ("net: { allow: [localhost: 80] }", "no space after the colon"),
        ("exec: { allow: [“git”] }", "curly quotes"),
        ("exec: { allow: [git status] }", "does not see its arguments"),
        ("exec: { allow: [python*] }", "not by pattern"),
        ("exec: { allow: [/usr/bin/*] }", "not by pattern"),
        ("exec: { allow: [scripts/run] }", "$SKILL/scripts/run"),
        ("exec: { shell: bash }", "`true` or `false`"),
        ("env: { pass: [$CI] }", "the name alone"),
        ("presets: [pyhton]", "did you mean `python`?"),
        ("limits: { memory: 0 }", "is zero"),
        ("limits: { memroy: 1G }", "did you mean `memory`?"),
        ("declare: [ssh]", "class: NAME"),
        ("declare: [{ class: ssh }]", "no real reason"),
        ("{ later: 1, version: 2 }", "format version 2 is newer"),
        ("{ permissions: {}, limits: {} }", "stands beside `permissions`"),
        ("permissions: [filesystem:read, network:write]", "not a SkillJail manifest"),
        ("permissions: { contents: read }", "not a SkillJail manifest"),
        ("permissions: read-all", "not a SkillJail manifest"),
    ] {
        assert_fault(parse("test.yaml", &format!("# note\n\n{text}\n")), 3, words);
    }
}

#[test]
fn a_rule_that_nothing_enforces_is_refused_by_name() {
    for (text, rule) in
        [("tools: { allow: ['Bash(git:*)'] }", "Bash(git:*)"), ("env: { pass: [AWS_*] }", "AWS_*")]
    {
        assert_fault(parse("test.yaml", text), 1, &format!("`{rule}` has no enforcement point"));
    }
    for rule in ["mail:read", "env:read:AWS_*", "network:write", "filesystem:read"] {
        let result = parse("test.yaml", &format!("capabilities:\n- {rule}"));
        assert_fault(result, 2, &format!("`{rule}` has no enforcement point"));
    }
}

#[test]
fn a_rule_knows_the_preset_that_brought_it_and_ones_own_rule_comes_first() {
    let preset_of = |text: &str, name: &str| {
        let programs = parse("test.yaml", text).unwrap().programs;
        let mut found = programs.into_iter().filter(|rule| rule.value.to_string() == name);
        let rule = found.next().unwrap();
        assert!(found.next().is_none());
        rule.preset
    };
    assert_eq!(preset_of("presets: [basics, basics]", "zsh").unwrap(), "basics");
    assert_eq!(preset_of("exec: { shell: true }", "zsh").unwrap(), "shell");
    assert_eq!(preset_of("presets: [basics]\nexec: { allow: [ls] }", "ls"), None);
    assert_eq!(preset_of("exec: { shell: true }\ncapabilities: [exec:zsh]", "zsh"), None);
}

#[test]
fn every_preset_in_profiles_is_shipped_and_loads() {
    let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("profiles/presets");
    assert_eq!(folder.read_dir().unwrap().count(), presets::SHIPPED.len());
    for (name, _) in presets::SHIPPED {
        assert!(!rules(&format!("presets: [{name}]")).is_empty());
    }
}

#[test]
fn a_placeholder_is_not_a_reason() {
    let is_reason = |why| super::rules::reason("cloud-creds", why).is_ok();
    for why in [
        "",
        "...",
        "N/A",
        "needed",
        "xxxxxxxxxxxx",
        "cloud-creds",
        "TODO: fill this in",
        "<your reason here>",
    ] {
        assert!(!is_reason(why), "{why}");
    }
    assert!(is_reason("the CLI keeps\nits login there") && is_reason("登录信息存在那里"));
    for why in ["deploy", "git push", "S3", "部署", "读取密钥", "鍵", "вход"] {
        assert!(is_reason(why), "{why}");
    }
}

#[test]
fn limits_take_the_usual_units_and_nothing_doubtful() {
    for (limit, text, value) in [
        (Limit::Memory, "512 MiB", 512 << 20),
        (Limit::Tmp, "1.5g", 3 << 29),
        (Limit::Time, "90", 90),
        (Limit::Cpu, "30m", 1800),
        (Limit::OpenFiles, "4096", 4096),
    ] {
        assert_eq!(limit.parse(text).unwrap(), value);
    }
    for limit in Limit::ALL {
        for text in ["", "0", "-1", "1e3", "0x10", "4.096", "4,096", "1ms", "inf", &"9".repeat(400)]
        {
            assert!(limit.parse(text).is_err(), "{limit:?} {text}");
        }
    }
    assert!(Limit::Memory.parse("17179869184G").unwrap_err().message.contains("too large"));
    assert_eq!([Limit::Memory.format(2 << 30), Limit::Cpu.format(3600)], ["2G", "1h"]);
}

#[test]
fn a_limit_reads_back_as_it_was_printed() {
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..2000 {
        let limit = rng.choice(Limit::ALL).unwrap();
        let value = rng.u64(1..250) * rng.choice([1, 60, 3600, 86_400, 1 << 10, 1 << 20]).unwrap();
        assert_eq!(limit.parse(&limit.format(value)).unwrap(), value);
    }
}

#[test]
fn an_accepted_path_stays_under_its_base_and_reads_back_as_it_was_printed() {
    let pieces =
        ["/", "/", "/", ".", "..", "a", "é", "~", "*", "$", "$HOME", "${TMP}", "{", "}", " "];
    let mut rng = fastrand::Rng::with_seed(2);
    let mut accepted = 0;
    for _ in 0..20_000 {
        let text: String = (0..rng.usize(1..8)).map(|_| rng.choice(pieces).unwrap()).collect();
        let Ok(path) = PathSpec::parse(&text) else { continue };
        accepted += 1;
        let is_plain = |part| !matches!(part, "" | "." | "..");
        assert!(path.rest.is_empty() || path.rest.split('/').all(is_plain), "{text}");
        if !path.rest.ends_with(' ') {
            assert_eq!(PathSpec::parse(&path.to_string()).unwrap(), path);
        }
    }
    assert!(accepted > 1000);
}
