//! Serves clients that ignore the proxy variables.
//!
//! In a jail each allowed name has a stand-in address. The broker leads a connection for one, or for
//! a declared address, to our socket, and first writes where it was meant to go. The command could
//! forge that header, so it is judged like any other request.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use indexmap::IndexSet;
use tokio::io::AsyncReadExt;
use tokio::net::TcpStream;

use super::egress::{Egress, Target};
use super::{dns, tunnel};
use crate::policy::net::{Host, Net, Refusal};

/// The first of the stand-ins, which fill its /16. Being loopback, they lead nowhere by themselves.
pub const RESOLVER: Ipv4Addr = Ipv4Addr::new(127, 77, 0, 1);
const DNS_PORT: u16 = 53;
const MAX_NAMES: usize = 65_000;
const HEADER: usize = 18;
const HEADER_TIME: Duration = Duration::from_secs(60);

pub fn is_stand_in(address: IpAddr) -> bool {
    matches!(address, IpAddr::V4(address) if address.octets()[..2] == RESOLVER.octets()[..2])
}

/// What a captured connection starts with.
pub fn header(to: SocketAddr) -> Vec<u8> {
    let address = match to.ip() {
        IpAddr::V4(address) => address.to_ipv6_mapped(),
        IpAddr::V6(address) => address,
    };
    [&to.port().to_be_bytes()[..], &address.octets()].concat()
}

/// The lines of the jail's `/etc/hosts` for the names that rules spell out.
pub fn hosts_lines(net: &Net) -> String {
    let line = |(index, host)| format!("{} {host}\n", stand_in(index));
    Names::new(net).hosts().iter().enumerate().map(line).collect()
}

fn stand_in(index: usize) -> Ipv4Addr {
    Ipv4Addr::from_bits(RESOLVER.to_bits() + 1 + index as u32)
}

/// The names that have a stand-in. Each keeps it for the whole run.
pub struct Names(Mutex<IndexSet<Host>>);

impl Names {
    pub fn new(net: &Net) -> Self {
        Self(Mutex::new(net.exact_names().take(MAX_NAMES).cloned().collect()))
    }

    /// None once every stand-in is taken.
    pub fn address_of(&self, host: &Host) -> Option<Ipv4Addr> {
        let mut hosts = self.hosts();
        if hosts.len() < MAX_NAMES {
            hosts.insert(host.clone());
        }
        hosts.get_index_of(host).map(stand_in)
    }

    fn host_at(&self, address: IpAddr) -> Option<Host> {
        match address {
            IpAddr::V4(v4) if is_stand_in(address) => {
                let index = v4.to_bits().checked_sub(stand_in(0).to_bits())?;
                self.hosts().get_index(index as usize).cloned()
            }
            _ => Host::parse(&address.to_string()).ok(),
        }
    }

    fn hosts(&self) -> MutexGuard<'_, IndexSet<Host>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub async fn serve(egress: &Egress, mut stream: TcpStream) {
    let mut header = [0; HEADER];
    let Ok(Ok(_)) = tokio::time::timeout(HEADER_TIME, stream.read_exact(&mut header)).await else {
        return;
    };
    let [high, low, address @ ..] = header;
    let (address, port) = (Ipv6Addr::from(address).to_canonical(), u16::from_be_bytes([high, low]));
    if address == RESOLVER && port == DNS_PORT {
        let _ = dns::serve(egress, stream).await;
    } else if let Some(host) = egress.names.host_at(address) {
        tunnel::captured(egress, stream, Target::tunnel(host, port)).await;
    } else {
        egress.refuse_unparsed("TCP", &address.to_string(), Refusal::InvalidHost);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::policy::net::tests::resolve;

    #[test]
    fn the_hosts_file_and_the_proxy_agree_on_each_name() {
        let net =
            resolve(&["a.test", "*.c.test", "a.test:22", "192.0.2.1", "b.test"], &[]).unwrap();
        assert_eq!(hosts_lines(&net), "127.77.0.2 a.test\n127.77.0.3 b.test\n");
        let at = |last| Names::new(&net).host_at([127, 77, 0, last].into());
        assert_eq!([0, 1, 3, 4].map(at), [None, None, Host::parse("b.test").ok(), None]);
    }

    #[test]
    fn a_full_table_keeps_its_names_and_takes_no_more() {
        let names = Names::new(&Net::default());
        let host = |number| Host::parse(&format!("{number}.test")).unwrap();
        let last = (0..MAX_NAMES).map(|number| names.address_of(&host(number))).max().flatten();
        assert_eq!(names.host_at(last.unwrap().into()), Some(host(MAX_NAMES - 1)));
        assert_eq!(names.address_of(&host(MAX_NAMES)), None);
        assert_eq!(names.address_of(&host(0)), Some(stand_in(0)));
    }
}
