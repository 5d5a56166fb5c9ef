//! A host in its one canonical spelling, so that the value that is checked is the one dialled.

use std::fmt::{self, Display};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use crate::error::{Error, Result};

const MAX_NAME: usize = 253;
const MAX_LABEL: usize = 63;
const LOCALHOST: &str = "localhost";

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Host(Kind);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Kind {
    /// In lower case and the DNS alphabet, with no trailing dot. No resolver reads it as a number.
    Name(String),
    /// Never IPv4-mapped.
    Address(IpAddr),
}

impl Host {
    pub fn parse(text: &str) -> Result<Self> {
        let invalid = |why: &str| Error::new(format!("`{text}` is not a host: {why}"));
        if text.contains([':', '[']) {
            let bare = text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
            let address = bare.unwrap_or(text).parse::<Ipv6Addr>();
            let address = address.map_err(|_| invalid("it is not a valid IPv6 address"))?;
            return Ok(Self(Kind::Address(address.to_canonical())));
        }
        // Clients map Unicode to ASCII in differing ways, and look-alike letters fool a reader.
        if !text.is_ascii() {
            return Err(invalid("it is not ASCII")
                .help("write an international name in its `xn--` form, as clients send it"));
        }
        let name = text.strip_suffix('.').unwrap_or(text).to_ascii_lowercase();
        if !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte)) {
            return Err(invalid("a name holds only letters, digits, `-`, `_` and `.`"));
        }
        if name.len() > MAX_NAME || name.split('.').any(|label| label.len() > MAX_LABEL) {
            return Err(invalid("it is longer than DNS allows"));
        }
        if name.split('.').any(str::is_empty) {
            return Err(invalid("a part of it is empty"));
        }
        if !name.rsplit('.').next().is_some_and(is_number) {
            return Ok(Self(Kind::Name(name)));
        }
        let address = ipv4(&name).ok_or_else(|| invalid("it is not a valid IPv4 address"))?;
        Ok(Self(Kind::Address(address.into())))
    }

    /// Parses `host` or `host:port`.
    pub fn parse_with_port(text: &str) -> Result<(Self, Option<u16>)> {
        let (host, port) = split_port(text)?;
        Ok((Self::parse(host)?, port))
    }

    pub fn localhost() -> Self {
        Self(Kind::Name(LOCALHOST.to_owned()))
    }

    pub fn name(&self) -> Option<&str> {
        match &self.0 {
            Kind::Name(name) => Some(name),
            Kind::Address(_) => None,
        }
    }

    pub fn address(&self) -> Option<IpAddr> {
        match self.0 {
            Kind::Name(_) => None,
            Kind::Address(address) => Some(address),
        }
    }

    /// Whether rules treat the two as one host.
    pub fn is_same(&self, other: &Self) -> bool {
        self == other || (self.is_localhost() && other.is_localhost())
    }

    /// Whether this is `localhost`, `127.0.0.1` or `::1`, which rules treat as one host.
    pub fn is_localhost(&self) -> bool {
        match &self.0 {
            Kind::Name(name) => name == LOCALHOST,
            Kind::Address(address) => LOOPBACK.contains(address),
        }
    }
}

/// What `localhost` stands for. No resolver is asked.
pub const LOOPBACK: [IpAddr; 2] =
    [IpAddr::V4(Ipv4Addr::LOCALHOST), IpAddr::V6(Ipv6Addr::LOCALHOST)];

impl Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Kind::Name(name) => f.write_str(name),
            Kind::Address(IpAddr::V4(address)) => address.fmt(f),
            Kind::Address(IpAddr::V6(address)) => write!(f, "[{address}]"),
        }
    }
}

pub(super) fn split_port(text: &str) -> Result<(&str, Option<u16>)> {
    let Some((host, port)) = text.rsplit_once(':').filter(|_| !text.ends_with(']')) else {
        return Ok((text, None));
    };
    if host.contains(':') && !host.ends_with(']') {
        return Err(Error::new(format!("`{text}` has more than one `:`"))
            .help("put an IPv6 address in brackets, as in `[2001:db8::1]:443`"));
    }
    match port.parse() {
        Ok(number @ 1..) if !port.starts_with('+') => Ok((host, Some(number))),
        _ => Err(Error::new(format!("`{port}` is not a port"))
            .help("a port is one number from 1 to 65535")),
    }
}

fn is_number(label: &str) -> bool {
    match label.strip_prefix("0x") {
        Some(digits) => digits.bytes().all(|byte| byte.is_ascii_hexdigit()),
        None => label.bytes().all(|byte| byte.is_ascii_digit()),
    }
}

/// Reads what `inet_aton` does: one to four numbers, decimal, octal or hexadecimal, of which the
/// last fills the remaining bytes.
fn ipv4(text: &str) -> Option<Ipv4Addr> {
    let number = |part: &str| match part.strip_prefix("0x") {
        Some(digits) => u32::from_str_radix(digits, 16).ok(),
        None => u32::from_str_radix(part, if part.starts_with('0') { 8 } else { 10 }).ok(),
    };
    let numbers: Vec<u32> = text.split('.').map(number).collect::<Option<_>>()?;
    let (last, leading) = numbers.split_last()?;
    let mut bytes = last.to_be_bytes();
    if leading.len() > 3 || bytes[..leading.len()].iter().any(|byte| *byte != 0) {
        return None;
    }
    for (byte, number) in bytes.iter_mut().zip(leading) {
        *byte = u8::try_from(*number).ok()?;
    }
    Some(bytes.into())
}
