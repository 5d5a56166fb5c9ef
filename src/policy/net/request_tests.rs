use fastrand::Rng;

use super::*;

/// `SKILLJAIL_FUZZ` multiplies the rounds of the mutation loops, for a long run by hand.
pub fn rounds(usual: usize) -> usize {
    usual * std::env::var("SKILLJAIL_FUZZ").map_or(1, |times| times.parse().unwrap())
}

fn net(allow: &str) -> Result<Net> {
    Net::resolve(&crate::manifest::parse("test", &format!("net:\n  allow: [{allow}]"))?)
}

fn judge(net: &Net, method: &str, path: &str) -> std::result::Result<(), Refusal> {
    net.request(&Host::parse("a.test").unwrap(), 443, method, path)
}

fn verdict(allow: &str, method: &str, path: &str) -> &'static str {
    judge(&net(allow).unwrap(), method, path).map_or_else(|it| it.reason(), |()| "allowed")
}

fn mutate(rng: &mut Rng, text: &str, pieces: &str) -> String {
    let (pieces, mut text): (Vec<_>, Vec<_>) =
        (pieces.split('|').collect(), text.chars().collect());
    for _ in 0..rng.usize(1..5) {
        let from = rng.usize(..=text.len());
        let to = (from + rng.usize(..2)).min(text.len());
        text.splice(from..to, rng.choice(&pieces).unwrap().chars());
    }
    text.into_iter().collect()
}

const PATH_PIECES: &str =
    "|/|/|.|..|/../|%2e|%2E|%2f|%5c|\\|;|%3b|%25|%|2e|%20|%00|%c0%ae|%ef%bc%8e|é|*|**|?|#|\"|a|ok";

#[test]
fn a_pattern_matches_whole_segments() {
    for (pattern, matched, unmatched) in [
        ("/v1/models", "/v1/models /v1/%6Dodels", "/v1/models/ /v1/Models /v1/models2 /v1"),
        ("/repos/**", "/repos/ /repos/a /repos/a/b/ /repos/.a", "/repos /reposx/a /repos/a%2Fb"),
        ("/a/*/c", "/a/b/c /a/caf%C3%A9/c", "/a/c /a/b/b/c /a/b%2fb/c"),
        ("/a/**/c", "/a/c /a/b/b/c", "/a/bc /a/c/d"),
        ("/*.json", "/a.json /a.b.json", "/a/b.json /a.jsonp"),
        ("/@*%2F*", "/@a%2fb /%40a%2Fb", "/@a/b /@a%2fb%2fc"),
    ] {
        let rule = format!("{{ host: a.test, paths: ['{pattern}'] }}");
        for (paths, expected) in [(matched, "allowed"), (unmatched, "request-not-allowed")] {
            for path in paths.split(' ') {
                assert_eq!(verdict(&rule, "GET", path), expected, "{pattern} {path}");
            }
        }
    }
}

#[test]
fn rules_add_up_but_their_methods_and_paths_do_not_mix() {
    let two = "{ host: a.test, methods: [get] }, { host: '*.test', methods: [PUT], paths: [/a] }";
    for (method, path, expected) in [
        ("GET", "/any;thing//", "allowed"),
        ("PUT", "/a", "allowed"),
        ("PUT", "/b", "request-not-allowed"),
        ("HEAD", "/a", "request-not-allowed"),
        ("PUT", "/b/../a", "ambiguous-request"),
    ] {
        assert_eq!(verdict(two, method, path), expected, "{method} {path}");
    }
    let (net, host) =
        (net(&format!("{two}, 'a.test:80'")).unwrap(), Host::parse("a.test").unwrap());
    assert_eq!([80, 443, 22].map(|port| net.is_narrowed(&host, port)), [false, true, false]);
    assert_eq!(
        verdict("{ host: a.test, methods: [GET], paths: [] }", "GET", "/"),
        "host-not-allowed"
    );
}

#[test]
fn a_bad_method_or_pattern_is_an_error_at_its_line() {
    let methods = "*|GET POST|CONNECT|GET,PUT|".split('|').map(|text| ("methods", text));
    let paths = "v1|*|https://a.test/|/a?b=1|/a/../b|/a//b|/a**|/{a,b}|/%2a|/%|/a;b";
    for (key, text) in methods.chain(paths.split('|').map(|text| ("paths", text))) {
        let error = net(&format!("{{ host: a.test,\n    {key}: ['{text}'] }}")).unwrap_err();
        assert_eq!(error.origin.unwrap().line, 3, "{text}");
    }
}

/// Where a path leads on a server that decodes it `times` times and forgives everything.
fn lenient(path: &str, times: usize) -> Vec<String> {
    let mut path = path.to_lowercase();
    for _ in 0..times {
        let escapes = "%c0%ae=. %ef%bc%8e=. %2e=. %2f=/ %5c=\\ %3b=; %00=\0 %20=\t %25=%";
        for (escape, plain) in escapes.split(' ').filter_map(|pair| pair.split_once('=')) {
            path = path.replace(escape, plain);
        }
    }
    let mut segments = Vec::new();
    for segment in path.split(['?', '#', '\0']).next().unwrap().split(['/', '\\']) {
        match segment.split(';').next().unwrap().trim() {
            "" | "." => {}
            ".." => drop(segments.pop()),
            name => segments.push(name.to_owned()),
        }
    }
    segments
}

#[test]
fn no_server_finds_an_allowed_path_outside_its_rule() {
    let net = net("{ host: a.test, paths: ['/ok/*/**', '/ok/*%2F*/*'] }").unwrap();
    let (mut rng, mut allowed) = (Rng::with_seed(7), 0);
    for _ in 0..rounds(20_000) {
        let path = mutate(&mut rng, "/ok/a/b", PATH_PIECES);
        if judge(&net, "GET", &path).is_ok() {
            allowed += 1;
            for found in [0, 1, 2].map(|times| lenient(&path, times)) {
                assert!(found.len() > 1 && found[0] == "ok", "{path} is {found:?}");
            }
        }
    }
    assert!(allowed > 200, "{allowed}");
}

#[test]
fn the_suggested_line_allows_the_refused_request_and_holds_no_wildcard() {
    let narrow = net("{ host: a.test, methods: [GET], paths: [/only] }").unwrap();
    let (mut rng, mut suggested) = (Rng::with_seed(8), 0);
    for _ in 0..rounds(5000) {
        let path = mutate(&mut rng, "/a/b", PATH_PIECES);
        let method = rng.choice(["POST", "M-SEARCH", "post", "*", "NULL", "TRUE"]).unwrap();
        if let rules @ [line] = &judge(&narrow, method, &path).unwrap_err().rules()[..] {
            let wider = Net::resolve(&crate::manifest::of_rules("test", rules).unwrap()).unwrap();
            assert!(judge(&wider, method, &path).is_ok() && !line.contains('*'), "{line}");
            suggested += 1;
        }
    }
    assert!(suggested > 100, "{suggested}");
}

#[test]
fn a_damaged_rule_is_an_error_or_no_wider_than_it_reads() {
    let rule = "{ host: 'a.test:443', methods: [GET], paths: ['/ok/**'] }";
    let (mut rng, mut valid) = (Rng::with_seed(9), 0);
    for _ in 0..rounds(5000) {
        let text = mutate(&mut rng, rule, "|| |,|:|[|]|{|}|'|*|/|.|%|~|\n|\0|é|a|0|null");
        let Ok(net) = net(&text) else { continue };
        valid += 1;
        let says_get = text.contains("methods: [GET]");
        assert!(!(says_get && judge(&net, "POST", "/ok/a").is_ok()), "{text}");
        assert!(!(text.contains("paths: ['/ok/") && judge(&net, "GET", "/no").is_ok()), "{text}");
    }
    assert!(valid > 50, "{valid}");
}
