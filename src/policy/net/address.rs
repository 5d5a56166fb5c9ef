//! The address guard: which addresses are not public, in any spelling.

use std::net::{IpAddr, Ipv4Addr};
use std::sync::LazyLock;

use ipnet::{IpNet, Ipv6Net};
use miniserde::Deserialize;

use crate::profiles;

/// The kind of a public address that this machine has.
pub const OWN: &str = "this host's own";

profiles::embed!(static PROFILE: Profile = "addresses.yaml");

#[derive(Deserialize)]
struct Profile {
    non_public: Vec<Entry>,
    wrappers: Vec<String>,
}

#[derive(Deserialize)]
struct Entry {
    range: String,
    kind: String,
    alone: Option<bool>,
}

static TABLE: LazyLock<Table> = LazyLock::new(|| {
    let range = |entry: &'static Entry| Range {
        range: entry.range.parse().expect("a range"),
        kind: &entry.kind,
        alone: entry.alone == Some(true),
    };
    Table {
        non_public: PROFILE.non_public.iter().map(range).collect(),
        wrappers: PROFILE.wrappers.iter().map(|range| range.parse().expect("a range")).collect(),
    }
});

struct Table {
    non_public: Vec<Range>,
    wrappers: Vec<Ipv6Net>,
}

struct Range {
    range: IpNet,
    kind: &'static str,
    /// Only a declared range that lies inside this one opens it.
    alone: bool,
}

impl Table {
    fn find(&self, address: IpAddr) -> Option<&Range> {
        self.non_public.iter().find(|entry| entry.range.contains(&address))
    }

    /// The IPv4 address that a packet to this one ends up at, or else the address itself.
    fn unwrap(&self, address: IpAddr) -> IpAddr {
        let (IpAddr::V6(outer), None) = (address, self.find(address)) else { return address };
        self.wrappers.iter().find(|wrapper| wrapper.contains(&outer)).map_or(address, |wrapper| {
            Ipv4Addr::from_bits((outer.to_bits() >> (96 - wrapper.prefix_len())) as u32).into()
        })
    }
}

/// The address to declare and its kind, if `address` is neither public nor in `declared`.
pub fn guarded(
    address: IpAddr,
    own: &[IpAddr],
    declared: &[IpNet],
) -> Option<(IpAddr, &'static str)> {
    [address, TABLE.unwrap(address)].into_iter().find_map(|address| {
        let entry = TABLE.find(address);
        let kind = match entry {
            Some(entry) => entry.kind,
            None if own.contains(&address) => OWN,
            None => return None,
        };
        let opens = |range: &IpNet| {
            range.contains(&address)
                && entry.is_none_or(|entry| !entry.alone || entry.range.contains(range))
        };
        (!declared.iter().any(opens)).then_some((address, kind))
    })
}
