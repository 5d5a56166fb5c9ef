//! Socket addresses, as the bytes that a caller gives and the kernel takes.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use rustix::io::Errno;

pub struct Address {
    pub bytes: Vec<u8>,
    pub place: Place,
}

pub enum Place {
    File(Vec<u8>),
    Abstract(Vec<u8>),
    Internet(SocketAddr),
    /// Netlink, or the address that undoes a connection.
    Other,
}

impl Address {
    pub fn parse(bytes: Vec<u8>) -> Result<Self, Errno> {
        let (family, rest) = bytes.split_first_chunk().ok_or(Errno::INVAL)?;
        let internet = |address: Option<IpAddr>| {
            let address = address.ok_or(Errno::INVAL)?;
            Ok(Place::Internet(SocketAddr::new(address, u16::from_be_bytes([rest[0], rest[1]]))))
        };
        let place = match i32::from(u16::from_ne_bytes(*family)) {
            libc::AF_UNIX if bytes.len() > size_of::<libc::sockaddr_un>() => Err(Errno::INVAL),
            libc::AF_UNIX => Ok(match rest.split(|byte| *byte == 0).next() {
                Some(path) if !path.is_empty() => Place::File(path.to_vec()),
                _ => Place::Abstract(rest.to_vec()),
            }),
            libc::AF_INET => {
                internet(rest.get(2..).and_then(|it| it.first_chunk::<4>()).map(|it| (*it).into()))
            }
            libc::AF_INET6 => {
                internet(rest.get(6..).and_then(|it| it.first_chunk::<16>()).map(|it| (*it).into()))
            }
            libc::AF_NETLINK | libc::AF_UNSPEC => Ok(Place::Other),
            _ => Err(Errno::AFNOSUPPORT),
        }?;
        Ok(Self { bytes, place })
    }

    pub fn file(path: &[u8]) -> Self {
        let bytes = [&(libc::AF_UNIX as u16).to_ne_bytes(), path].concat();
        Self { bytes, place: Place::File(path.to_vec()) }
    }

    /// Puts a loopback address in the place of an internet address.
    pub fn set_port(&mut self, port: u16) {
        self.bytes[2..4].copy_from_slice(&port.to_be_bytes());
    }

    pub fn set_loopback(&mut self, loopback: IpAddr) {
        let Place::Internet(at) = &mut self.place else { return };
        match loopback {
            _ if at.is_ipv4() => self.bytes[4..8].copy_from_slice(&Ipv4Addr::LOCALHOST.octets()),
            IpAddr::V4(ip) => self.bytes[8..24].copy_from_slice(&ip.to_ipv6_mapped().octets()),
            IpAddr::V6(ip) => self.bytes[8..24].copy_from_slice(&ip.octets()),
        }
        at.set_ip(loopback);
    }
}
