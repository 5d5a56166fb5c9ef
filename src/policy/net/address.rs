//! The address guard: which addresses are not public, in any spelling.

use std::net::{IpAddr, Ipv4Addr};

use ipnet::IpNet;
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
    /// Only a declared range that lies inside this one opens it.
    alone: Option<bool>,
}

fn range(text: &str) -> IpNet {
    text.parse().expect("profiles/addresses.yaml holds valid ranges")
}

fn non_public(address: IpAddr) -> Option<&'static Entry> {
    PROFILE.non_public.iter().find(|entry| range(&entry.range).contains(&address))
}

/// The IPv4 address that a packet to this one ends up at, or else the address itself.
fn unwrapped(address: IpAddr) -> IpAddr {
    let (IpAddr::V6(outer), None) = (address, non_public(address)) else { return address };
    let mut wrappers = PROFILE.wrappers.iter().map(|text| range(text));
    wrappers.find(|wrapper| wrapper.contains(&address)).map_or(address, |wrapper| {
        Ipv4Addr::from_bits((outer.to_bits() >> (96 - wrapper.prefix_len())) as u32).into()
    })
}

/// The address to declare and its kind, if `address` is neither public nor in `declared`.
pub fn guarded(
    address: IpAddr,
    own: &[IpAddr],
    declared: &[IpNet],
) -> Option<(IpAddr, &'static str)> {
    [address, unwrapped(address)].into_iter().find_map(|address| {
        let entry = non_public(address);
        let kind = match entry {
            Some(entry) => &entry.kind,
            None if own.contains(&address) => OWN,
            None => return None,
        };
        let bound = entry.filter(|entry| entry.alone == Some(true)).map(|it| range(&it.range));
        let opens = |it: &IpNet| it.contains(&address) && bound.is_none_or(|all| all.contains(it));
        (!declared.iter().any(opens)).then_some((address, kind))
    })
}
