use std::net::{Ipv4Addr, Ipv6Addr};
use std::sync::Arc;

use fastrand::Rng;

use super::*;
use crate::error::{Origin, Source};

pub fn resolve(allow: &[&str], private: &[&str]) -> Result<Net> {
    let source = Arc::new(Source { name: "skilljail.yaml".into(), text: String::new() });
    let rule = |(index, text): (usize, &&str)| Rule {
        value: text.to_string(),
        origin: Origin { source: source.clone(), line: index + 1, column: 1 },
        preset: None,
    };
    let rules = |texts: &[&str]| -> Vec<Rule> { texts.iter().enumerate().map(rule).collect() };
    let host = |Rule { value, origin, preset }: Rule| Rule { value: value.into(), origin, preset };
    let hosts = rules(allow).into_iter().map(host).collect();
    Net::resolve(&Manifest { hosts, private: rules(private), ..Manifest::default() })
}

fn host(text: &str) -> Host {
    Host::parse(text).unwrap()
}

fn verdict(allow: &[&str], name: &str, port: u16) -> &'static str {
    let net = resolve(allow, &[]).unwrap();
    net.connect(&host(name), port).map_or_else(|refusal| refusal.reason(), |()| "allowed")
}

fn dials(private: &[&str], address: &str) -> bool {
    let own = ["203.0.113.7".parse().unwrap(), "2001:db8::7".parse().unwrap()];
    let net = resolve(&["a.test"], private).unwrap();
    net.dial(&host("a.test"), 443, address.parse().unwrap(), &own).is_ok()
}

fn wrapped(address: Ipv4Addr) -> [String; 6] {
    let six_to_four = Ipv6Addr::from_bits(0x2002 << 112 | u128::from(address.to_bits()) << 80 | 1);
    let [plain, mapped, translated, compatible, nat64] =
        ["", "::ffff:", "::ffff:0:", "::", "64:ff9b::"].map(|prefix| format!("{prefix}{address}"));
    [plain, mapped, translated, compatible, nat64, six_to_four.to_string()]
}

#[test]
fn every_spelling_of_a_host_has_one_canonical_form() {
    for (canonical, spellings) in [
        ("api.test", &["API.Test", "api.test."][..]),
        ("xn--bcher-kva.test", &["XN--BCHER-KVA.test."]),
        ("127.0.0.1", &["127.1", "0x7f.0.0.1", "0X7F000001", "2130706433", "0177.0.1", "127.1."]),
        ("127.0.0.1", &["[::ffff:127.0.0.1]", "::ffff:7f00:1"]),
        ("0.0.0.0", &["0", "00.0x0"]),
        ("[::1]", &["::1", "[0:0:0:0:0:0:0:1]"]),
    ] {
        for spelling in spellings {
            assert_eq!(host(spelling).to_string(), canonical, "{spelling}");
        }
    }
}

#[test]
fn what_is_outside_the_dns_alphabet_is_no_host() {
    let names = "|.|a..test|.a.test|a.test..|evil.test\0.a.test|a.test\n|a b.test|a%2etest|u@a.test\
                 |a.test/|a.test\\|*.test|bücher.test|a\u{3002}test|\u{212a}.test";
    let numbers = "1.2.3.4.5|256.0.0.1|1.2.65536|4294967296|08.0.0.1|0x|a.1|+1.2.3.4|[127.0.0.1]\
                   |[a.test]|[::1|::1]|[[::1]]|[fe80::1%eth0]";
    let long = ["a".repeat(64), "a.".repeat(127) + "a"];
    for text in names.split('|').chain(numbers.split('|')).chain(long.iter().map(String::as_str)) {
        assert!(Host::parse(text).is_err(), "{text:?}");
    }
}

#[test]
fn a_parsed_host_reads_back_as_itself() {
    let pieces = ["a", "B", "0", "1", "0x", "7f", ".", ".", ":", "::", "[", "]", "-", "\0", "é"];
    let (mut rng, mut valid) = (Rng::with_seed(1), 0);
    for _ in 0..20_000 {
        let text: String = (0..rng.usize(1..7)).map(|_| rng.choice(pieces).unwrap()).collect();
        if let Ok(parsed) = Host::parse(&text) {
            assert_eq!(host(&parsed.to_string()), parsed, "{text:?}");
            assert!(!text.contains(['\0', 'é']), "{text:?}");
            valid += 1;
        }
    }
    assert!(valid > 1000);
}

#[test]
fn any_spelling_of_an_ipv4_address_is_that_address() {
    let mut rng = Rng::with_seed(2);
    for _ in 0..5000 {
        let (bits, leading) = (rng.u32(..), rng.usize(0..4));
        let bytes = bits.to_be_bytes().into_iter().take(leading).map(u32::from);
        let parts: Vec<String> = (bytes.chain([bits & u32::MAX >> (8 * leading)]))
            .map(|n| {
                [format!("{n}"), format!("0{n:o}"), format!("0x{n:X}")][rng.usize(..3)].clone()
            })
            .collect();
        assert_eq!(host(&parts.join(".")).address(), Some(Ipv4Addr::from_bits(bits).into()));
    }
}

#[test]
fn a_wildcard_matches_exactly_the_names_with_more_labels_before_its_domain() {
    let mut rng = Rng::with_seed(3);
    let mut labels = |most: usize| -> Vec<&str> {
        (0..rng.usize(1..=most)).map(|_| rng.choice(["a", "b", "ab", "a-b"]).unwrap()).collect()
    };
    for _ in 0..5000 {
        let (domain, name) = (labels(2), labels(4));
        let (rule, as_written) = (domain.join("."), name.join(".").to_uppercase() + ".");
        let below = name.len() > domain.len() && name.ends_with(&domain);
        assert_eq!(
            verdict(&[&format!("*.{rule}")], &as_written, 443) == "allowed",
            below,
            "{as_written}"
        );
        assert_eq!(
            verdict(&[&rule], &as_written, 443) == "allowed",
            name == domain,
            "{as_written}"
        );
    }
}

#[test]
fn a_rule_allows_only_its_own_ports() {
    let allow = ["a.test", "b.test:22", "127.1:5432", "*:8080"];
    for (name, port, expected) in [
        ("a.test", 80, "allowed"),
        ("a.test", 443, "allowed"),
        ("a.test", 22, "port-not-allowed"),
        ("b.test", 22, "allowed"),
        ("b.test", 443, "port-not-allowed"),
        ("localhost", 5432, "allowed"),
        ("::1", 5432, "allowed"),
        ("localhost", 8080, "port-not-allowed"),
        ("c.test", 8080, "allowed"),
    ] {
        assert_eq!(verdict(&allow, name, port), expected, "{name}:{port}");
    }
    assert_eq!(verdict(&[], "a.test", 443), "host-not-allowed");
}

#[test]
fn a_bad_rule_is_an_error_at_its_line() {
    let rules = "|https://a.test|a.test:0|a.test:65536|a.test:+1|a.test:|a.test:*|*a.test|a.*.test\
                 |*.*.test|*.|*.1.2.3.4|::1|10.0.0.0/8";
    for rule in rules.split('|') {
        assert_eq!(resolve(&["a.test", rule], &[]).unwrap_err().origin.unwrap().line, 2, "{rule}");
    }
    for range in ["", "a.test", "10.1.2.3/16", "10.0.0.0/33"] {
        assert_eq!(resolve(&[], &[range]).unwrap_err().origin.unwrap().line, 1, "{range}");
    }
}

#[test]
fn rules_are_shown_once_in_canonical_form_and_broad_ones_are_flagged() {
    let allow = ["A.test.", "a.test", "*.A.test:443", "*.test", "*", "[::1]:5432", "localhost"];
    let net = resolve(&allow, &["10.1.2.3"]).unwrap();
    let shown = ["a.test", "*.a.test:443", "*.test", "*", "localhost:5432", "localhost"];
    assert_eq!(net.rules().collect::<Vec<_>>(), shown);
    assert_eq!(net.localhost_ports(), [80, 443, 5432]);
    let broad = net.over_broad();
    let broad: Vec<_> = broad.iter().map(|line| line.split('`').nth(1).unwrap()).collect();
    assert_eq!(broad, ["*.test", "*", "localhost:5432", "localhost", "10.1.2.3/32"]);
}

#[test]
fn a_non_public_address_is_refused_in_every_wrapping() {
    let four = "0.0.0.0 127.0.0.1 127.9.9.9 10.0.0.1 172.31.255.255 192.168.0.1 100.64.0.1 \
                169.254.169.254 168.63.129.16 224.0.0.1 255.255.255.255 203.0.113.7";
    let six = ":: ::1 fe80::1 fc00::1 fd00:ec2::254 ff02::1 64:ff9b:1::1 2001::1 2001:db8::7";
    let four = four.split(' ').flat_map(|address| wrapped(address.parse().unwrap()));
    for address in four.chain(six.split(' ').map(String::from)) {
        assert!(!dials(&[], &address), "{address}");
    }
    let public = ["203.0.113.8", "172.32.0.0", "100.128.0.0"];
    for address in public.into_iter().flat_map(|address| wrapped(address.parse().unwrap())) {
        assert!(dials(&[], &address), "{address}");
    }
    assert!(dials(&[], "2001:db8::8"));
}

#[test]
fn wrapping_an_address_never_changes_its_verdict() {
    let mut rng = Rng::with_seed(4);
    for _ in 0..2000 {
        let address = Ipv4Addr::from_bits(rng.u32(..));
        let verdicts = wrapped(address).map(|address| dials(&["10.0.0.0/9"], &address));
        assert_eq!(verdicts, [verdicts[0]; 6], "{address}");
        assert!(!(verdicts[0] && (address.is_loopback() || address.is_multicast())), "{address}");
    }
}

#[test]
fn a_declared_range_opens_itself_but_not_the_metadata_address_inside_it() {
    assert!(dials(&["10.1.0.0/16"], "10.1.2.3") && !dials(&["10.1.0.0/16"], "10.2.0.1"));
    assert!(dials(&["203.0.113.7"], "203.0.113.7"));
    assert!(!dials(&["::/0"], "::ffff:10.0.0.1"));
    assert!(!dials(&["0.0.0.0/0"], "169.254.169.254"));
    assert!(dials(&["169.254.169.254"], "169.254.169.254"));
}

#[test]
fn a_localhost_rule_opens_loopback_to_no_other_name() {
    let net = resolve(&["localhost:80", "a.test"], &[]).unwrap();
    assert!(net.dial(&host("localhost"), 80, LOOPBACK[0], &[]).is_ok());
    let refusal = net.dial(&host("a.test"), 80, LOOPBACK[0], &[]).unwrap_err();
    assert_eq!(refusal.rules(), ["private:127.0.0.1"]);
}

#[test]
fn only_a_registry_that_is_just_read_may_be_at_a_private_address() {
    let dials = |allow: &str, host: &str, address: &str| {
        let manifest = crate::manifest::parse("test", &format!("net: {{ allow: [{allow}] }}"));
        let mut net = Net::resolve(&manifest.unwrap()).unwrap();
        net.add_registry("ours.test:443").unwrap();
        net.dial(&Host::parse(host).unwrap(), 443, address.parse().unwrap(), &[]).is_ok()
    };
    assert!(dials("theirs.test", "ours.test", "10.1.2.3"));
    assert!(!dials("theirs.test", "theirs.test", "10.1.2.3"));
    assert!(!dials("ours.test", "ours.test", "10.1.2.3"));
    for metadata in ["169.254.169.254", "100.100.100.200", "fd00:ec2::254"] {
        assert!(!dials("", "ours.test", metadata));
    }
}
